"""Judges a model on the sweep in a directory."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from hpcevo.algorithms.stop_rules.cull_model import Model
from hpcevo.core.errors import InputError
from hpcevo.core.manifest import Manifest
from hpcevo.culling.accounting import Account, account
from hpcevo.culling.costs import even_curve
from hpcevo.culling.runs import read_sweep
from hpcevo.culling.timing import timed_curve
from hpcevo.job import read_job
from hpcevo.job.study import Study, resolve
from hpcevo.job.trust import sweep_files


def _study(manifest: Manifest, trust: bool) -> Study:
    return resolve(replace(read_job(manifest.job), files=sweep_files(manifest, trust)))


def judge(
    model: Model, directory: Path, timing_budget: float, trust: bool = False
) -> tuple[list[Account], list[str]]:
    """Each problem's account, and notes. Raises InputError if the model has seen any of the sweep's seeds.

    Runs that need the sweep's own code are timed only with `trust`.
    """
    sweep = read_sweep(directory)
    model.check(sweep.manifest)
    accounts, notes, study = [], list(sweep.notes), None
    with redirect_stdout(sys.stderr):  # a user's algorithm may print
        try:
            study = _study(sweep.manifest, trust) if timing_budget else None
        except InputError as error:
            notes.append(f"No run can be timed, since the job cannot be set up: {error}")
        for label, runs in sweep.runs.items():
            curve = timed_curve(study, sweep.manifest, runs, timing_budget) if study else even_curve(runs)
            accounts.append(account(label, runs, model.predictor(label), curve))
    if study and not all(one.timed_runs for one in accounts):
        notes.append(
            "Runs are timed only if their data and code are as they were, and --timing is long enough."
        )
    return accounts, notes
