"""Where exports go. One that fails leaves the earlier one, and none replaces a store's files."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from hpcevo.core.errors import InputError
from hpcevo.store.layout import Layout


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """`-` is standard output."""
    if path.resolve().suffix.casefold() == ".h5":
        raise InputError(f"{path} is named like a store's file; choose another name")
    with Layout(path).explaining("write"):
        if path.is_dir():
            raise InputError(f"{path} is a directory; name a file")
        standard = str(path) in ("-", "/dev/stdout")
        if standard or (path.exists() and not path.is_file()):  # a pipe or a device cannot be replaced
            with open(sys.stdout.fileno() if standard else path, "wb", closefd=not standard) as file:
                yield file
            return
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        with Layout(path.parent).aside() as aside:
            with aside.open("wb") as file:
                yield file
            aside.replace(path)


@contextmanager
def new_directory(path: Path, own_files: Sequence[str]) -> Iterator[Path]:
    """It may replace an earlier export: a directory whose files all match `own_files`."""
    with Layout(path).explaining("write"):
        if path.exists():
            files = (found for found in path.rglob("*") if not found.is_dir())
            if not path.is_dir() or not all(
                any(map(file.relative_to(path).match, own_files)) for file in files
            ):
                raise InputError(f"{path} holds something other than an earlier export; choose another name")
        path.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".export-", dir=path) as aside:
            earlier = [entry for entry in path.iterdir() if not entry.samefile(aside)]
            yield Path(aside)
            for entry in earlier:
                shutil.rmtree(entry)
            for entry in Path(aside).iterdir():
                entry.rename(path / entry.name)
