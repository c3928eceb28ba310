"""Linear congruential generators: the well-known ones, and any other by its constants."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge

from hpcevo.core.errors import InputError
from hpcevo.core.options import NoOptions
from hpcevo.generators.family import Bank, Family, hashed_words
from hpcevo.kernels.streams.congruential import CongruentialBank, JavaBank


@dataclass(frozen=True, kw_only=True)
class Constants:
    multiplier: Annotated[int, Ge(1)]
    increment: Annotated[int, Ge(0)] = 0
    modulus: Annotated[int, Ge(2)]

    def __post_init__(self) -> None:
        if self.modulus > 2**64:
            raise InputError(f"modulus: the limit is 2**64, not {self.modulus}")
        for name in ("multiplier", "increment"):
            if getattr(self, name) >= self.modulus:
                raise InputError(f"{name}: should be less than the modulus, {self.modulus}")


class Congruential(Family):
    """With `constants` it is one fixed generator; without, the job gives them."""

    def __init__(self, summary: str, **constants: int) -> None:
        self.summary = summary
        self.constants = constants
        self.Options = NoOptions if constants else Constants

    def open(self, key: str, lanes: int, reserve: int, **options: Any) -> Bank:
        constants = self.constants | options
        modulus = constants["modulus"]
        states = [word % modulus for word in hashed_words(key, lanes, 1).ravel().tolist()]
        if not constants["increment"]:
            # A state that shares a factor with the modulus would have a shorter period.
            for lane in range(lanes):
                while math.gcd(states[lane], modulus) != 1:
                    states[lane] = (states[lane] + 1) % modulus
        return CongruentialBank(np.array(states, np.uint64), reserve, **constants)

    def reference(self, seed: int, reserve: int, **options: Any) -> Bank:
        constants = self.constants | options
        state = seed % constants["modulus"]
        if state == 0 and not constants["increment"]:
            state = 1  # as in C++, since 0 would never change
        return CongruentialBank(np.array([state], np.uint64), reserve, **constants)


class Java(Family):
    summary = "java.util.Random, with its own nextDouble and nextInt"

    def open(self, key: str, lanes: int, reserve: int, **options: Any) -> Bank:
        return JavaBank(hashed_words(key, lanes, 1) % 2**48, reserve)

    def reference(self, seed: int, reserve: int, **options: Any) -> Bank:
        return JavaBank(np.array([(seed ^ 0x5DEECE66D) % 2**48], np.uint64), reserve)


FAMILIES: dict[str, Family] = {
    "minstd0": Congruential("std::minstd_rand0", multiplier=16807, increment=0, modulus=2**31 - 1),
    "minstd": Congruential("std::minstd_rand", multiplier=48271, increment=0, modulus=2**31 - 1),
    "java-lcg": Java(),
    "ansi-lcg": Congruential(
        "the C standard's sample rand(), of 15 bits; a poor control",
        multiplier=1103515245,
        increment=12345,
        modulus=2**31,
        dropped=16,
    ),
    "randu": Congruential("IBM's RANDU; a poor control", multiplier=65539, increment=0, modulus=2**31),
    "lcg": Congruential("any linear congruential generator"),
}
