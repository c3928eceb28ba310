"""One run's streams. Each one's state is a hash of the seed, the slot and the lane."""

from collections.abc import Collection, Mapping
from threading import RLock
from typing import Any

import numpy as np

from hpcevo.generators import Generator
from hpcevo.generators.family import DEFAULT_RESERVE, Bank
from hpcevo.kernels.streams.numpy_sink import BitSink


class _SlotBits(np.random.BitGenerator):
    """A slot's stream as NumPy's bit generator.

    Copies and spawned children are the stream itself, so that no draw escapes the generator under test.
    """

    # NumPy and SciPy look these up by name, so they can stand in for the base class's own.
    capsule: Any = None
    lock: Any = None

    def __init__(self, source: Any) -> None:
        self._source = source
        self.capsule = source.capsule
        self.lock = getattr(source, "lock", None) or RLock()

    @property
    def _seed_seq(self) -> _SlotBits:
        return self

    def spawn(self, n_children: int) -> list[Any]:
        return [self] * n_children

    def __deepcopy__(self, memo: dict) -> _SlotBits:
        return self


class Streams:
    """`streams[slot]` is a `numpy.random.Generator`. Kernels take banks instead."""

    def __init__(self, generators: Mapping[str, Generator], seed: int, seeded: Collection[str]) -> None:
        self._generators = generators
        self.seed = seed
        self._seeded = seeded
        self._banks: dict[str, Bank] = {}
        self._numpy: dict[str, np.random.Generator] = {}

    def bank(self, slot: str, lanes: int = 1, reserve: int = DEFAULT_RESERVE, ahead: int = 0) -> Bank:
        """A slot's streams, from which a kernel may take up to `reserve` values at once.

        `ahead` is the room that it would like for filling them together, where that pays.
        """
        if slot not in self._banks:
            generator = self._generators[slot]
            key = f"{self.seed if slot in self._seeded else 0} {slot}"
            room = max(reserve, DEFAULT_RESERVE if lanes == 1 else 1)
            if generator.family.lockstep:
                room = max(room, ahead)
            self._banks[slot] = generator.family.open(key, lanes, room, **generator.options)
        return self._banks[slot]

    def single(self, reserve: int = DEFAULT_RESERVE) -> Bank:
        """One stream for all slots, seeded as its generator's reference is. It counts as the first slot's."""
        slot, generator = next(iter(self._generators.items()))
        return self._banks.setdefault(slot, generator.reference(self.seed, max(reserve, DEFAULT_RESERVE)))

    def __getitem__(self, slot: str) -> np.random.Generator:
        if slot not in self._generators:
            raise KeyError(f"{slot} is not one of the algorithm's slots: {', '.join(self._generators)}")
        if slot not in self._numpy:
            self._numpy[slot] = np.random.Generator(_SlotBits(BitSink(self.bank(slot))))
        return self._numpy[slot]

    def draws(self) -> dict[str, int]:
        """The number of values used from each slot."""
        return {slot: self._banks[slot].draws() if slot in self._banks else 0 for slot in self._generators}

    @property
    def message(self) -> str:
        """What the run's record must say about its generators."""
        names = [g.name for g in self._generators.values() if not g.family.reproducible]
        return f"not reproducible: {', '.join(sorted(set(names)))} ignores seeds" if names else ""
