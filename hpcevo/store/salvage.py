"""Tells what an HDF5 file is, and which pieces of a damaged one of format 1 still match their checksums.

HDF5 may crash or spin on a damaged file, so a child process reads it first.
"""

import json
import resource
import signal
import subprocess
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hpcevo.store import format1
from hpcevo.store.block import Block, Ragged
from hpcevo.store.format2 import checksum, size_of
from hpcevo.store.frames import Frame

_INDEX = ("launches", "index/summary", "index/stored", "index/failed", "index/pieces")
_ATTEMPTS = 3
# How damage can end the child. Any other end, such as Ctrl-C, says nothing about the file.
_CRASHES = {-signal.SIGSEGV, -signal.SIGBUS, -signal.SIGABRT, -signal.SIGFPE, -signal.SIGXCPU}


def _block_checksum(block: Block) -> int:
    total = 0
    for _, column in sorted(block.columns.items()):
        values = column
        if isinstance(column, Ragged):
            total, values = zlib.crc32(np.diff(column.offsets).data, total), column.values
        total = zlib.crc32(b"\0".join(values) if values.dtype == object else values.data, total)
    return total


def _findings(file: BinaryIO) -> Iterator[Frame]:
    """A finding after every step, since any may be the last."""
    hdf5 = format1.open_hdf5(file)
    if hdf5.attrs.get("format") != "hpcevo":
        yield {"foreign": True}
        return
    yield {"format": int(hdf5.attrs["format_version"])}
    if zlib.crc32(b"".join(bytes(hdf5[name][()]) for name in _INDEX)) != hdf5["index/checksum"][()]:
        return
    columns, sound = json.loads(hdf5["manifest"][()].tobytes())["columns"], list[list[int]]()
    yield {"pieces": sound}
    for start, stop, expected in hdf5["index/pieces"][()].tolist():
        with suppress(Exception):  # damage surfaces as almost any error
            if _block_checksum(format1.read_rows(hdf5.get, start, stop, columns)) == expected:
                sound.append([start, stop])
                yield {"pieces": sound}


def examine(file: BinaryIO) -> Frame:
    """What can be told of any file: `sound`, `foreign`, its `format`, and the rows of the sound `pieces`."""
    findings: Frame = {}
    if seal := format1.read_seal(file):
        findings["format"] = seal[0]
        if seal[1:] == (
            size_of(file),
            checksum(file, [(format1.SEAL_BYTES, size_of(file) - format1.SEAL_BYTES)]),
        ):
            return findings | {"sound": True}
    for _ in range(_ATTEMPTS):
        child = subprocess.run([sys.executable, "-P", "-m", __name__], stdin=file, capture_output=True)
        if child.returncode == 0 or child.returncode in _CRASHES:
            for line in child.stdout.split(b"\n")[:-1]:
                findings |= json.loads(line)
            return findings
    raise OSError(f"it is damaged, and the process that examines it ended with status {child.returncode}")


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # h5py could turn a KeyboardInterrupt into another error
    with Path("/dev/stdin").open("rb", buffering=0) as damaged:
        seconds = 5 + size_of(damaged) // 10_000_000
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 1))
        with suppress(Exception):
            for finding in _findings(damaged):
                print(json.dumps(finding), flush=True)
