"""hpcevo plan"""

import os
import sys
from typing import Annotated

import typer

from hpcevo.cli.arguments import JobArgument, OutputOption, SetOption
from hpcevo.core.durations import parse_duration
from hpcevo.core.errors import within


def command(
    job: JobArgument,
    output: OutputOption = None,
    overrides: SetOption = None,
    pilot: Annotated[
        str, typer.Option(metavar="TIME", help="How long to sample runs for, on one core.")
    ] = "5s",
    cores_per_node: Annotated[int, typer.Option(min=1, max=4096, help="Of the cluster's nodes.")] = 64,
) -> None:
    """Estimate a job's core-hours and disk space from a short pilot, and suggest an allocation.

    With -o, the runs that the directory already holds are left out. Nothing is written to it.
    """
    from hpcevo.core.environment import ONE_THREAD

    os.environ.update(ONE_THREAD)  # as a worker has it, and before NumPy loads
    from hpcevo.cluster.pilot import run_pilot
    from hpcevo.cluster.plan import describe_pilot, describe_size
    from hpcevo.job.study import Study
    from hpcevo.store import check

    with within("--pilot"):
        seconds = parse_duration(pilot)
    study = Study.load(job, overrides or ())
    missing = (
        check(output, study.manifest).missing
        if output
        else [[study.job.seed_range()]] * len(study.manifest.cells)
    )
    runs = [sum(map(len, ranges)) for ranges in missing]
    print(describe_size(study, runs), flush=True)
    if not any(runs):
        return
    done = run_pilot(study, missing, seconds)
    print(*describe_pilot(study, runs, done, cores_per_node), sep="\n")
    failures = [s.record["message"] for s in done.runs if s.record and s.record["status"] == "failed"]
    if failures:
        print(
            f"hpcevo: {len(failures):,} of the pilot's runs failed; the first with {failures[0]}",
            file=sys.stderr,
        )
        raise typer.Exit(1)
