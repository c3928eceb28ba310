"""Reruns one stored run, and compares the two records."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hpcevo.algorithms.observer import observed_names
from hpcevo.core.environment import clean_environment
from hpcevo.core.errors import InputError
from hpcevo.job.study import Study
from hpcevo.store import Reader
from hpcevo.store.differences import differences
from hpcevo.store.extension import conflicts
from hpcevo.store.recognition import continuing


@dataclass(frozen=True)
class Replay:
    cell: str
    """In words."""
    seed: int
    record: dict[str, Any]
    differences: list[tuple[str, str, str]]
    """Each column that differs, with its value now and its stored one."""
    names: tuple[str, ...]
    history: list[tuple[float, ...]]
    """The values of `names` for each generation."""

    def verdict(self) -> str:
        run = f"{self.cell}, seed {self.seed}"
        if self.differences:
            found = "".join(
                f"\n  {name} is {was} in the store, and {now} now" for name, now, was in self.differences
            )
            return f"{run}: the record DIFFERS from the stored one:{found}"
        record = self.record
        ending = f"after {record['generations']:,} generations, best fitness {record['best_fitness']!r}"
        outcome = record["message"] if record["status"] == "failed" else ending
        return f"{run}: the record is identical to the stored one ({record['status']}: {outcome})"


def _jobs(reader: Reader, job: str | None) -> Iterator[tuple[Any, Path | None]]:
    """Each job that may hold the cell, latest first, with where its files may be."""
    moved_to = None
    if job is not None:
        yield job, None
        moved_to = Path(job).absolute().parent
    distinct = {json.dumps([one.job, one.job_directory]): one for one in reversed(reader.launches)}
    for launch in distinct.values():
        yield launch.job, moved_to or Path(launch.job_directory)


def _find(reader: Reader, cell: int, job: str | None) -> tuple[Study, int]:
    """A study that has this very cell, and the cell's place in it."""
    stored = reader.manifest
    key, reasons = stored.cells[cell].key, []
    for table, directory in _jobs(reader, job):
        try:
            study = Study.load(table, directory=directory)
        except InputError as error:
            reasons.append(str(error))
            continue
        keys = [own.key for own in continuing(stored, study.manifest).cells]
        same_extras = study.manifest.cull == stored.cull and study.job.trace == (
            "trace_best" in stored.columns
        )
        if key in keys and same_extras:
            return study, keys.index(key)
        reasons += conflicts(stored, study.manifest, "in the store", "now")
    listed = "".join(f"\n  {reason}" for reason in dict.fromkeys(reasons))
    raise InputError(
        f"the run's job cannot be set up as it was:{listed}\n"
        "If its files have moved, name the job file with --job."
    )


def replay(reader: Reader, cell: int, seed: int, job: str | None = None) -> Replay:
    """Raises InputError if the run is not stored or cannot be repeated."""
    stored = reader.record(cell, seed)
    if stored is None:
        raise InputError(f"{reader.describe(cell)} has no run with seed {seed}")
    if generators := reader.manifest.irreproducible(reader.manifest.cells[cell]):
        raise InputError(
            f"this run cannot be replayed: {' and '.join(generators)} draws from the system's entropy, which"
            " ignores the seed, and those draws are not stored"
        )
    study, place = _find(reader, cell, job)
    runner = study.runner()
    with clean_environment():
        record = runner.run(place, seed, keep_history=True)
    history = runner.observer.history if runner.observer else None
    algorithm = study.algorithms[study.manifest.cells[place].algorithm].cls
    names = ("evaluations", *observed_names(algorithm.observed))
    return Replay(reader.describe(cell), seed, record, differences(record, stored), names, history or [])
