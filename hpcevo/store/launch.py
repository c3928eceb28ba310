"""Where, when and with what a sweep's runs were made."""

import os
import platform
import socket
import sys
import time
from dataclasses import dataclass, field
from typing import Any

_LIBRARIES = ("hpcevo", "numpy", "h5py", "mpi4py")


def _versions() -> dict[str, str]:
    loaded = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    return loaded | {"python": platform.python_version(), "libc": " ".join(platform.libc_ver())}


@dataclass
class Launch:
    """One start of a sweep. Its owner may change it at any time: each commit stores it anew."""

    hosts: list[str] = field(default_factory=lambda: [socket.gethostname()])
    instruction_sets: list[str] = field(default_factory=list)
    ranks: int = 1
    workers: int = 1
    """Concurrent runs, over all ranks."""
    threads: int = 1
    versions: dict[str, str] = field(default_factory=dict)
    """The writer adds those of Python, the C library and the libraries that are loaded."""
    slurm_job: str = field(default_factory=lambda: os.environ.get("SLURM_JOB_ID", ""))
    started: float = field(default_factory=time.time)
    """Seconds since 1970. The writer fills in the fields below."""
    updated: float = 0.0
    planned: int = 0
    """The runs that it had to do."""
    runs: int = 0
    cells: int = 0
    """Those that the sweep had at its start. Format 1 did not note them."""
    job: dict[str, Any] = field(default_factory=dict)
    job_directory: str = ""

    def note_commit(self, runs: int) -> None:
        self.versions = _versions() | self.versions
        self.updated = time.time()
        self.runs += runs
