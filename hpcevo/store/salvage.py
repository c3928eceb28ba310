"""Finds which runs of a damaged file still match their own checksums.

HDF5 may crash or spin on a damaged file, so a child process reads it first.
"""

import json
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from hpcevo.core.record import STATUSES
from hpcevo.store import seal
from hpcevo.store.part import Part, index_checksum, with_keys

_ATTEMPTS = 3
# How damage can end the child. Any other end, such as Ctrl-C, says nothing about the file.
_CRASHES = {-signal.SIGSEGV, -signal.SIGBUS, -signal.SIGABRT, -signal.SIGFPE, -signal.SIGXCPU}


def examine(file: BinaryIO) -> dict[str, Any]:
    """`foreign`, or the format's `version` and then `rows` and `counts` for `Part.keep_only`."""
    for _ in range(_ATTEMPTS):
        child = subprocess.run([sys.executable, "-P", "-m", __name__], stdin=file, capture_output=True)
        if child.returncode == 0 or child.returncode in _CRASHES:
            lines = child.stdout.split(b"\n")[:-1]
            return json.loads(lines[-1]) if lines else {}
    raise OSError(f"it is damaged, and the process that examines it ended with status {child.returncode}")


def _report(**findings: Any) -> None:
    print(json.dumps(findings), flush=True)


def _examine_here(file: BinaryIO) -> None:
    """Report after every step, since any may be the last."""
    with h5py.File(file, "r") as opened:
        if opened.attrs.get("format") != "hpcevo":
            _report(foreign=True)
            return
        _report(version=(version := int(opened.attrs["format_version"])))
        if version > seal.FORMAT_VERSION or index_checksum(opened) != opened["index/checksum"][()]:
            return
    part = Part(Path(), file)
    names = with_keys(part.description[0].columns)
    part.rows(names, 0, 0)
    rows, counts = [], np.zeros(len(STATUSES), np.int64)
    _report(version=version, rows=[], counts=counts.tolist())
    for start, stop, checksum in part.hdf5["index/pieces"][()].tolist():
        with suppress(Exception):  # damage surfaces as almost any error
            if (block := part.rows(names, start, stop)).checksum(0, len(block)) == checksum:
                rows.append([start, stop])
                counts += block.counts()
                _report(version=version, rows=rows, counts=counts.tolist())


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # h5py could turn a KeyboardInterrupt into another error
    with Path("/dev/stdin").open("rb", buffering=0) as damaged:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        seconds = 5 + seal.size(damaged) // 10_000_000
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 1))
        with suppress(Exception):
            _examine_here(damaged)
