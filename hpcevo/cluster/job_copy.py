"""Copies a job and all that it uses, so that later edits change nothing in a sweep that waits or requeues."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import tomli_w

from hpcevo.core.identity.modules import is_installed, root_of
from hpcevo.job.study import Study

_CODE = (".py", ".so")


def job_file(study: Study, folder: Path) -> Path:
    return folder / f"{study.manifest.name}.toml"


def take_snapshot(study: Study, folder: Path) -> None:
    """Make `job_file(study, folder)`, an ordinary job file that has its data and modules beside it."""
    folder.mkdir()
    moved: dict[str, str] = {}
    for name, source in study.files.used.items():
        place = Path(name).expanduser()
        if place.is_absolute() or ".." in place.parts:
            place = Path("from-elsewhere", str(len(moved)), place.name)
            moved[name] = str(place)
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / place)
    job_file(study, folder).write_text(tomli_w.dumps(_renamed(study.manifest.job, moved)), "utf-8")
    for root in _import_roots(study):
        _copy_code(root, folder)


def _renamed(value: Any, moved: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {k: v if k in ("name", "label") else _renamed(v, moved) for k, v in value.items()}
    if isinstance(value, list):
        return [_renamed(item, moved) for item in value]
    return moved.get(value, value) if isinstance(value, str) else value


def _import_roots(study: Study) -> list[Path]:
    """The directories from which the job imports the user's own code, as opposed to installed packages."""
    sources = study.files.code.sources.items()
    roots = [
        root_of(name, source.path.absolute()) for name, source in sources if not is_installed(source.path)
    ]
    return sorted(set(roots), key=lambda root: (root != study.files.directory, root))


def _is_package(directory: Path) -> bool:
    imported = getattr(sys.modules.get(directory.name), "__path__", ())
    return (directory / "__init__.py").is_file() or str(directory) in imported


def _copy_code(source: Path, folder: Path) -> None:
    """Copy every module, since one may import another in mid-run.

    Anything else is linked: it may be huge, yet a module may look for it beside itself.
    """
    folder.mkdir(exist_ok=True)
    for entry in source.iterdir():
        copy = folder / entry.name
        if entry.name.startswith(".") or entry.name in ("__pycache__", "hpcevo") or copy.is_symlink():
            continue
        if folder.resolve().is_relative_to(entry.resolve()):
            continue  # the copy would hold itself
        if copy.is_dir() or (os.access(entry, os.R_OK | os.X_OK) and _is_package(entry)):
            _copy_code(entry, copy)
        elif not copy.exists():
            if entry.suffix in _CODE and entry.is_file():
                shutil.copyfile(entry, copy)
            else:
                copy.symlink_to(entry)
