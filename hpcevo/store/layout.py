"""Every path in a sweep's directory, and how a file gets there whole or not at all."""

import errno
import itertools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hpcevo.core.errors import InputError

_SHARD = re.compile(r"(\d{8,})\.(runs|h5)")  # those of format 1 are HDF5 files
_LEASE = re.compile(r"lease\.(\d+)")
_UNFINISHED = re.compile(r"\.unfinished-[0-9a-f]{16}")
_UNSUPPORTED = {errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL}


class StoreError(InputError):
    """The directory cannot be read or written. What was committed is whole."""


def _numbered(directory: Path, pattern: re.Pattern[str]) -> dict[int, Path]:
    with suppress(FileNotFoundError, NotADirectoryError):
        matches = filter(None, (pattern.fullmatch(path.name) for path in directory.iterdir()))
        return dict(sorted((int(match[1]), directory / match[0]) for match in matches))
    return {}


class Layout:
    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self.directory = Path(directory)
        self.results = self.directory / "results.h5"
        self.partial = self.directory / "results.partial"
        """A results.h5 that grows with each commit, in place of shards."""
        self.shard_directory = self.directory / "shards"
        self.journals = [self.directory / "manifest.1", self.directory / "manifest.2"]
        self.damaged = self.directory / "damaged"
        self.slurm = self.directory / "slurm"
        """For all that a submission writes. It may exist before the sweep does."""

    @classmethod
    def around(cls, path: str | os.PathLike[str]) -> Layout:
        """For reading a directory, or a gathered file under any name."""
        if not os.path.isfile(path):  # noqa: PTH113 (it answers False where Path raises)
            return cls(path)
        layout = cls(Path(path).parent)
        if Path(path) != layout.results:
            layout = cls(path)  # a file has none of a directory's other files in it
            layout.directory, layout.results = Path(path).parent, Path(path)
        return layout

    def holds_sweep(self) -> bool:
        with suppress(OSError):
            return bool(self.data_files())
        return False

    def shard(self, number: int) -> Path:
        return self.shard_directory / f"{number:08d}.runs"

    def shards(self) -> dict[int, Path]:
        return _numbered(self.shard_directory, _SHARD)

    def data_files(self) -> list[Path]:
        # results.h5 is listed last, because a gather puts it in place before it deletes the others.
        return [*self.shards().values(), *filter(Path.exists, [*self.journals, self.partial, self.results])]

    def lease(self, number: int) -> Path:
        return self.directory / f"lease.{number}"

    def leases(self) -> dict[int, Path]:
        return _numbered(self.directory, _LEASE)

    def unfinished(self) -> list[Path]:
        """What killed writers left half written."""
        return [path for path in self.directory.iterdir() if _UNFINISHED.fullmatch(path.name)]

    def set_aside(self, path: Path) -> None:
        """Move a damaged file into `damaged`, under a name that no earlier one has."""
        self.damaged.mkdir(exist_ok=True)
        names = (self.damaged / f"{number}-{path.name}" for number in itertools.count(1))
        path.rename(next(name for name in names if not name.exists()))

    def strangers(self) -> list[str]:
        """The names in the directory that a sweep does not put there before its first commit."""
        own = {self.shard_directory.name, self.damaged.name, self.slurm.name, "lost+found"}
        names = (path.name for path in self.directory.iterdir())
        return sorted(n for n in names if not (n in own or n.startswith(".") or _LEASE.fullmatch(n)))

    @contextmanager
    def aside(self) -> Iterator[Path]:
        """A name to write a file under until it is whole. Readers never look at it."""
        path = self.directory / f".unfinished-{os.urandom(8).hex()}"
        try:
            yield path
        finally:
            with suppress(OSError):
                path.unlink()

    @contextmanager
    def explaining(self, action: str, path: Path | None = None) -> Iterator[None]:
        """Turn the system's refusal into a message."""
        try:
            yield
        except OSError as error:
            message = f"cannot {action} {path or self.directory}: {error.strerror or error}"
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                message += ". The committed runs are safe: make room, and repeat the command"
            raise StoreError(message) from None


def place(source: Path, target: Path) -> None:
    """Give a whole file its name, or raise FileExistsError. Links are atomic even on NFS and Lustre."""
    try:
        os.link(source, target)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        # FAT, and some network and cloud drives, have no hard links.
        if target.exists():
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target)) from None
        source.rename(target)


def sync_directory(directory: Path) -> None:
    """Make its new names survive a power cut, before anything that they replace is deleted."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
    finally:
        os.close(descriptor)
