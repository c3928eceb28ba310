"""Finds generators by name, with their options."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcevo.core.entries import split_entry
from hpcevo.core.errors import InputError, choose, within
from hpcevo.core.files import JobFiles
from hpcevo.core.options import validate
from hpcevo.generators import chaotic, congruential, numpy_bits, standard
from hpcevo.generators.family import DEFAULT_RESERVE, Bank, Family

BUILT_IN: dict[str, Family] = (
    standard.FAMILIES | congruential.FAMILIES | numpy_bits.FAMILIES | chaotic.FAMILIES
)


@dataclass(frozen=True)
class Generator:
    """A generator as a job names it."""

    name: str
    label: str
    options: dict[str, Any]
    family: Family = dataclasses.field(compare=False, repr=False)

    @property
    def revision(self) -> int:
        return self.family.revision

    @property
    def reproducible(self) -> bool:
        """False if it ignores seeds."""
        return self.family.reproducible

    def reference(self, seed: int, reserve: int = DEFAULT_RESERVE) -> Bank:
        """One stream, seeded as the generator's own reference implementation seeds it."""
        return self.family.reference(seed, reserve, **self.options)

    def natives(self, bank: Bank, count: int) -> np.ndarray:
        """The next native integers of a stream from `reference`."""
        if hasattr(bank, "natives"):
            return bank.natives(count)
        if not self.family.has_natives:
            raise InputError(f"{self.name} makes real numbers, and has no native integers")
        return (bank.uniforms(count) * 2**bank.bits).astype(np.uint64)


def make_generator(entry: str | Mapping[str, Any], files: JobFiles) -> Generator:
    """The generator of a job's entry: a name or import path, or a table of `name`, `label` and options."""
    name, label, table = split_entry(entry, "generator")
    label = label or (name if ":" in name or "." in name else name.casefold())
    if ":" in name or "." in name:
        name = name if ":" in name else ":".join(name.rsplit(".", 1))
        family: Family = numpy_bits.imported(name, files)
    else:
        name = choose(name, BUILT_IN, "generator")
        family = BUILT_IN[name]
    with within(label):
        return Generator(name, label, dataclasses.asdict(validate(family.Options, table)), family)
