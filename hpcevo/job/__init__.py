"""Reads a job from a file, a bundled name or a mapping, and checks its keys and types."""

import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from os import PathLike
from pathlib import Path
from typing import Any

from hpcevo.core.errors import InputError, choose, within
from hpcevo.core.files import JobFiles
from hpcevo.core.textfile import read_text
from hpcevo.job.objects import FilesAndObjects
from hpcevo.job.overrides import Override, apply_override, parse_override
from hpcevo.job.schema import Job, validate_job

MAX_FILE_BYTES = 1_000_000

JobLike = str | PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class JobSource:
    """A checked job, and where it came from."""

    job: Job
    name: str
    source: str
    """Its bundled name or absolute path; empty for a mapping."""
    files: JobFiles


def bundled_jobs() -> dict[str, Path]:
    """The job files that ship with the package, by name."""
    return {path.stem: path for path in sorted(Path(str(resources.files("hpcevo.jobs"))).glob("*.toml"))}


def _locate(job: str) -> tuple[Path, str]:
    """The file that `job` means, and what to call it from any directory."""
    path = Path(job).expanduser()
    with suppress(OSError):
        if path.exists() and not path.is_dir():
            return path.absolute(), str(path.absolute())
    if path.name != job:
        raise InputError(f"no such job file: {job}")
    bundled = bundled_jobs()
    nearby = [file.name for file in Path().glob("*.toml") if file.name != "pyproject.toml"]
    name = choose(job, [*bundled, *nearby], "job")
    return (bundled[name], name) if name in bundled else _locate(name)


def read_table(path: Path) -> dict[str, Any]:
    """A TOML file's content. The caller names the file in errors."""
    text = read_text(path, MAX_FILE_BYTES)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid TOML: {error}") from None


def read_job(job: JobLike, overrides: Sequence[Override] = (), directory: Path | None = None) -> JobSource:
    """The job, with each `KEY=VALUE` of `overrides` applied.

    Its paths start from `directory`; by default that of its file, or the current one for a mapping.
    """
    if isinstance(job, Mapping):
        files = FilesAndObjects(directory or Path.cwd())
        table, name, source = files.plain(job), "", ""
    else:
        path, source = _locate(str(job))
        files = FilesAndObjects(directory or path.parent)
        with within(str(job)):
            table, name = read_table(path), path.stem
    for override in overrides:
        with within(f"--set {override:.80}" if isinstance(override, str) else f"overrides: {override[0]}"):
            key, value = parse_override(override) if isinstance(override, str) else override
            apply_override(table, key, files.plain(value))
    checked = validate_job(table)
    name = name or (checked.algorithm or "algorithms").rpartition(":")[2].casefold()
    return JobSource(checked, name, source, files)
