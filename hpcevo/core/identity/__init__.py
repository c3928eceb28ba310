"""The identity of a user's code, by which a sweep never mixes two versions of it.

An object's identity is its source, and the value of everything that the source can reach: globals, closures,
defaults, attributes and arguments. Libraries count by name. No bytecode is hashed where there is source, so
the version of Python plays no part.
"""

import zlib
from collections.abc import Iterable

FIRST_HASHED_REVISION = 10**9
"""Revisions from here up are hashes of code."""


def hashed_revision(evidence: Iterable[str]) -> int:
    return FIRST_HASHED_REVISION + zlib.crc32(" ".join(evidence).encode())
