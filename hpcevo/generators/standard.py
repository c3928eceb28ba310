"""The generators of the C and C++ libraries that are not congruential, and the cryptographic ones."""

from typing import Any

import numpy as np

from hpcevo.generators.family import Bank, Family, hashed_words
from hpcevo.kernels.streams.additive import AdditiveBank
from hpcevo.kernels.streams.chacha import ChaChaBank
from hpcevo.kernels.streams.entropy import EntropyBank
from hpcevo.kernels.streams.ranlux import RanluxBank


class Rand(Family):
    summary = "glibc's rand(), an additive feedback generator"

    def open(self, key: str, lanes: int, reserve: int, **options: Any) -> Bank:
        states = hashed_words(key, lanes, 31, np.uint32)
        states[:, 0] |= 1  # the full period needs an odd word
        return AdditiveBank(states, reserve)

    def reference(self, seed: int, reserve: int, **options: Any) -> Bank:
        words = [(seed + 2**31) % 2**32 - 2**31 or 1]  # srand() reads its seed as a signed int
        while len(words) < 31:
            words.append(16807 * words[-1] % (2**31 - 1))
        words += words[:3]
        for _ in range(310):
            words.append(words[-3] + words[-31])
        return AdditiveBank(np.array([[word % 2**32 for word in words[-31:]]], np.uint32), reserve)


class Ranlux24(Family):
    summary = "std::ranlux24, subtract with carry, keeping 23 of each 223 values"
    lockstep = True

    def open(self, key: str, lanes: int, reserve: int, **options: Any) -> Bank:
        states = hashed_words(key, lanes, 13, np.int64) & (2**48 - 1)
        states[:, 12] = 0
        return RanluxBank(states, reserve)

    def reference(self, seed: int, reserve: int, **options: Any) -> Bank:
        modulus = 2147483563
        start = (seed or 19780503) % modulus or 1
        digits = np.array([start * pow(40014, i + 1, modulus) % modulus % 2**24 for i in range(24)])
        words = digits[::2] | digits[1::2] << 24
        borrow = -1 if digits[-1] == 0 else 0
        return RanluxBank(np.array([[*words, borrow]]), reserve)


class TrueRandom(Family):
    summary = "the system's entropy source; it ignores seeds"
    reproducible = False

    def open(self, key: str, lanes: int, reserve: int, **options: Any) -> Bank:
        return EntropyBank(lanes, reserve)


class SecureRandom(Family):
    summary = "ChaCha20, a seedable stand-in for Java's SecureRandom"

    def open(self, key: str, lanes: int, reserve: int, **options: Any) -> Bank:
        return ChaChaBank(hashed_words(key, lanes, 8, np.uint32), reserve)

    def reference(self, seed: int, reserve: int, **options: Any) -> Bank:
        return ChaChaBank(np.frombuffer((seed % 2**256).to_bytes(32, "little"), np.uint32)[None], reserve)


FAMILIES: dict[str, Family] = {
    "rand": Rand(),
    "ranlux24": Ranlux24(),
    "true-random": TrueRandom(),
    "secure-random": SecureRandom(),
}
