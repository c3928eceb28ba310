"""NumPy's bit generators, and any other class that has their interface."""

import sys
from typing import Any

import numpy as np

from hpcevo.core.errors import InputError
from hpcevo.core.files import JobFiles
from hpcevo.core.identity import hashed_revision
from hpcevo.core.identity.values import is_users
from hpcevo.generators.family import Bank, Family, hashed_words
from hpcevo.kernels.streams.numpy_source import NumpyBank


class _HashedSeed(np.random.SeedSequence):
    """Hands out our hash directly. Mixing it again would cost a run of 300 streams several milliseconds."""

    def __init__(self, key: str) -> None:
        self.key = key

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> np.ndarray:
        return hashed_words(self.key, 1, n_words, dtype)[0]


class NumpyBits(Family):
    def __init__(self, summary: str, bit_generator: type[np.random.BitGenerator]) -> None:
        self.summary = summary
        self.bit_generator = bit_generator

    def open(self, key: str, lanes: int, reserve: int, **options: Any) -> Bank:
        return NumpyBank([self.bit_generator(_HashedSeed(f"{key} {lane}")) for lane in range(lanes)], reserve)

    def reference(self, seed: int, reserve: int, **options: Any) -> Bank:
        return NumpyBank([self.bit_generator(seed)], reserve)


def _has_c_functions(generator: np.random.BitGenerator) -> bool:
    """A subclass in plain Python leaves these null, and a draw would crash."""
    interface = generator.ctypes
    return all((interface.next_uint64, interface.next_uint32, interface.next_double))


def imported(reference: str, files: JobFiles) -> NumpyBits:
    """The bit generator `module:Class`."""
    found = files.load(reference)
    if not (isinstance(found, type) and issubclass(found, np.random.BitGenerator)):
        raise InputError(f"{reference!r} is not a subclass of numpy.random.BitGenerator")
    family = NumpyBits(reference, found)
    if "revision" in vars(found):
        family.revision = vars(found)["revision"]
    elif is_users(sys.modules.get(found.__module__)):
        from hpcevo.core.identity.identify import identify

        family.code = identify([found], files.code)
        family.revision, family.released = hashed_revision(sorted(family.code.values())), ("1",)
    try:
        drawable = _has_c_functions(found(_HashedSeed("")))
    except Exception as error:  # the user's class may raise anything
        raise InputError(f"{reference!r} cannot be seeded: {type(error).__name__}: {error}") from None
    if not drawable:
        raise InputError(
            f"{reference!r} is plain Python, and NumPy draws only through a compiled interface;"
            " write it in Cython or C, or derive it from a compiled generator such as numpy.random.PCG64"
        )
    return family


FAMILIES: dict[str, Family] = {
    "pcg64": NumpyBits("NumPy's default, a permuted congruential generator", np.random.PCG64),
    "mt19937": NumpyBits("NumPy's Mersenne Twister", np.random.MT19937),
    "philox": NumpyBits("NumPy's counter-based Philox", np.random.Philox),
    "sfc64": NumpyBits("NumPy's Small Fast Chaotic generator", np.random.SFC64),
}
