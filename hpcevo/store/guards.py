"""Decides, without touching anything, whether a job may write to a directory."""

import os
from dataclasses import dataclass

import numpy as np

from hpcevo.core import spans
from hpcevo.core.errors import InputError
from hpcevo.core.manifest import Manifest
from hpcevo.store.contents import Contents
from hpcevo.store.extension import conflicts, extended, places_in
from hpcevo.store.layout import Layout, StoreError
from hpcevo.store.lease import dead_claims


@dataclass(frozen=True)
class Admission:
    """What a job finds in a directory."""

    manifest: Manifest
    """The store's, extended by the job's."""
    places: np.ndarray
    """Where each of the job's cells is in it."""
    missing: list[list[range]]
    """The seeds that each of the job's cells has still to run, failed ones included."""
    finished: int
    """How many of the job's runs have a result."""


def check_writable(layout: Layout) -> None:
    with layout.explaining("write to"):
        existing = next(path for path in (layout.directory, *layout.directory.parents) if path.exists())
        if not existing.is_dir():
            raise InputError(f"{existing} is a file, and results need a directory")
        if not os.access(existing, os.W_OK | os.X_OK):
            cause = (
                "Read-only file system" if os.statvfs(existing).f_flag & os.ST_RDONLY else "Permission denied"
            )
            raise StoreError(f"cannot write to {layout.directory}: {cause}")


def _check_vacant(contents: Contents) -> None:
    layout = contents.layout
    if contents.recognised or not layout.directory.exists():
        return
    if strangers := layout.strangers():
        listed = ", ".join(strangers[:3]) + (", ..." if len(strangers) > 3 else "")
        raise InputError(
            f"{layout.directory} holds something other than a sweep ({listed});"
            " choose a new or empty directory"
        )


def admit(contents: Contents, job: Manifest) -> Admission:
    """Raise InputError unless the directory is vacant, or holds a sweep that the job continues."""
    for name in job.columns:
        if name in job.own_columns or not name.isidentifier():
            raise InputError(f"an algorithm cannot have a column named {name!r}")
    _check_vacant(contents)
    manifest = job = Manifest.from_json(job.to_json())  # as it will read back: tuples become lists
    if contents.manifest is not None:
        if found := conflicts(contents.manifest, job, "there", "in this job"):
            raise InputError(
                f"{contents.layout.directory} holds a sweep that this job would change:\n  "
                + "\n  ".join(found)
                + "\nUndo the change, or choose another directory with -o."
            )
        manifest = extended(contents.manifest, job)
    places = places_in(manifest, job)
    asked = spans.asked_for(job.cells, places)
    missing = spans.difference(asked, contents.finished)
    seeds = spans.by_cell(missing, len(manifest.cells))
    finished = spans.count(asked) - spans.count(missing)
    return Admission(manifest, places, [seeds[index] for index in places], finished)


def check(directory: str | os.PathLike[str], job: Manifest) -> Admission:
    """Raise the InputError that a Writer would, and write nothing."""
    layout = Layout(directory)
    check_writable(layout)
    with layout.explaining("read"):
        dead_claims(layout)
        with Contents(layout) as contents:
            return admit(contents, job)
