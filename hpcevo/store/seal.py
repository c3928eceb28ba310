"""The line of text that starts each file: its format, its size and a checksum of all the rest.

It lies in HDF5's user block, which HDF5 skips. So damage is found before HDF5, which may crash on it, parses
anything.
"""

import os
import re
import zlib
from dataclasses import dataclass
from typing import BinaryIO

FORMAT_VERSION = 1
SIZE = 512
_LINE = re.compile(rb"hpcevo format (\d+) size (\d+) crc32 ([0-9a-f]{8}) seal ([0-9a-f]{8})\n")


@dataclass(frozen=True)
class Seal:
    version: int
    size: int
    checksum: int

    def line(self) -> bytes:
        facts = f"hpcevo format {self.version} size {self.size} crc32 {self.checksum:08x}".encode()
        return facts + f" seal {zlib.crc32(facts):08x}\n".encode()


def checksum(file: BinaryIO) -> int:
    total, position = 0, SIZE
    while piece := os.pread(file.fileno(), 1 << 20, position):
        total, position = zlib.crc32(piece, total), position + len(piece)
    return total


def size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def write_seal(file: BinaryIO) -> None:
    os.pwrite(file.fileno(), Seal(FORMAT_VERSION, size(file), checksum(file)).line(), 0)


def read_seal(file: BinaryIO) -> Seal | None:
    """The file's seal, if it has a sound one."""
    match = _LINE.fullmatch(os.pread(file.fileno(), SIZE, 0).rstrip(b"\0"))
    if match is None:
        return None
    seal = Seal(int(match[1]), int(match[2]), int(match[3], 16))
    return seal if seal.line() == match[0] else None
