"""What every kind of generator provides: streams from a hashed key, and one seeded as its reference is."""

from abc import ABC, abstractmethod
from hashlib import shake_128
from typing import Any

import numpy as np

from hpcevo.core.options import NoOptions
from hpcevo.kernels.streams.stream import Bank

__all__ = ["DEFAULT_RESERVE", "Bank", "Family", "hashed_words"]

DEFAULT_RESERVE = 512


def hashed_words(key: str, lanes: int, words: int, dtype: Any = np.uint64) -> np.ndarray:
    """A row of SHAKE-128 output for each lane. A lane's row does not depend on the number of lanes."""
    digest = shake_128(key.encode()).digest(lanes * words * np.dtype(dtype).itemsize)
    return np.ndarray((lanes, words), dtype, bytearray(digest))


class Family(ABC):
    """Its methods take the generator's options as keywords."""

    summary: str
    Options: type = NoOptions
    revision = 1
    """Raised by any change to the values, or to the seeding."""
    code: dict[str, str] | None = None
    released: tuple[str, ...] = ()
    """These two are for a user's class; see `GeneratorInfo`."""
    reproducible = True
    has_natives = True
    lockstep = False
    """Whether its streams are much cheaper when many are filled together."""

    @abstractmethod
    def open(self, key: str, lanes: int, reserve: int, **options: Any) -> Bank:
        """Streams whose states are a hash of the key and the lane."""

    def reference(self, seed: int, reserve: int, **options: Any) -> Bank:
        """One stream. This default is for generators whose source prescribes no seeding."""
        return self.open(str(seed), 1, reserve, **options)
