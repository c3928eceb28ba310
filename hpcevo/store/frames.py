"""Frames: compressed JSON with a mark and a checksum, which can be found among any other bytes."""

import json
import struct
import zlib
from collections.abc import Iterator
from mmap import mmap
from typing import Any

FORMAT = 2
"""The version of the store's format."""
_MARK = b"\0hpcevo frame\0"  # no stored text has a zero in it
_HEAD = struct.Struct(f"<{len(_MARK)}sII")
Frame = dict[str, Any]


def pack(frame: Frame) -> bytes:
    body = zlib.compress(json.dumps(frame, separators=(",", ":")).encode(), 1)
    return _HEAD.pack(_MARK, len(body), zlib.crc32(body)) + body


def starts(data: bytes) -> bool:
    return data.startswith(_MARK)


def unpack(data: bytes | mmap, start: int) -> tuple[Frame, int] | None:
    """The frame that starts here and where it ends, if it is sound."""
    if start + _HEAD.size < len(data):
        mark, size, checksum = _HEAD.unpack_from(data, start)
        end = start + _HEAD.size + size
        if mark == _MARK and size and zlib.crc32(body := data[start + _HEAD.size : end]) == checksum:
            return json.loads(zlib.decompress(body)), end
    return None


def search(data: bytes | mmap) -> Iterator[Frame]:
    """Every sound frame."""
    start = -1
    while (start := data.find(_MARK, start + 1)) >= 0:
        if found := unpack(data, start):
            yield found[0]
