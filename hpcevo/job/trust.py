"""Keeps a reader of a sweep from running the code that the sweep names, unless it is trusted."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from hpcevo.algorithms import BUILT_IN
from hpcevo.core.errors import InputError
from hpcevo.core.files import JobFiles
from hpcevo.core.manifest import Manifest
from hpcevo.job.objects import FilesAndObjects


class _WithoutCode(JobFiles):
    """A job reaches all of its code through `load`, so this one refusal covers every kind."""

    def load(self, reference: str) -> Any:
        if reference in BUILT_IN.values():
            return resolve_name(reference)
        raise InputError(
            f"{reference!r} is the sweep's own code, which runs only with --trust (in Python, trust=True)"
        )


def sweep_files(manifest: Manifest, trust: bool) -> JobFiles:
    """The files of a stored sweep's job. Without trust they give data, and no code but hpcevo's own."""
    directory = Path(manifest.job_directory)
    return FilesAndObjects(directory) if trust else _WithoutCode(directory)
