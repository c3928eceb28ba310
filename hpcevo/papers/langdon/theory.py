"""What is known without sampling about the distance of random programs' outputs from uniform.

Every distance is a total variation distance, and `memory` counts the writable bits alone.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hpcevo.core.errors import InputError, choose
from hpcevo.problems.machine import MODELS

MAX_MEMORY = 10**9
MAX_COUNTER = 64
"""The most outputs of a cyclic machine."""
MAX_EXACT = {"boolean": 128, "bit-flip": 128, "cyclic": 16}
"""The most outputs for which an exact length is worked out."""


@dataclass(frozen=True)
class Walk:
    """The random walk that a machine's outputs make, one step for each instruction."""

    model: str
    memory: int
    outputs: int

    @property
    def _flip(self) -> float:
        """The chance that an instruction inverts a given bit, unless the machine is cyclic."""
        return 1 / (2 * self.memory if self.model == "boolean" else self.memory + 1)

    def _distribution(self, lengths: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """A row for each length, of each class's chance for one of its outputs; and the classes' sizes."""
        m = self.outputs
        if self.model == "cyclic":
            eigenvalues = (1 + 2 * np.cos(2 * np.pi * np.fft.rfftfreq(2**m))) / 3
            chances = np.fft.irfft(eigenvalues ** np.array(lengths, float)[:, None])
            return chances.clip(0, 1), np.ones(2**m)
        # Outputs with as many ones are equally likely. Stepping that number gives what the sum of
        # Krawtchouk polynomials does, without its cancellation.
        ones = np.arange(m + 1)
        step = np.diag((m - ones[:-1]) * self._flip, 1) + np.diag(ones[1:] * self._flip, -1)
        step += np.eye(m + 1) * (1 - m * self._flip)
        sizes = np.array([float(math.comb(m, w)) for w in ones])
        masses = np.array([np.linalg.matrix_power(step, int(length))[0] for length in lengths])
        return masses / masses.sum(axis=1, keepdims=True) / sizes, sizes

    def exact(self, lengths: Sequence[int]) -> np.ndarray:
        """The true distance at each length."""
        chances, sizes = self._distribution(lengths)
        return np.abs(chances - 0.5**self.outputs) @ sizes / 2

    def expected(self, lengths: Sequence[int], programs: int) -> np.ndarray:
        """The mean distance of a sample of this many programs, which lies above the true one."""
        chances, sizes = self._distribution(lengths)
        return _mean_gap(chances, 0.5**self.outputs, programs) @ sizes / 2

    def noise_floor(self, programs: int) -> float:
        """The mean distance of a sample of perfectly uniform outputs."""
        share = 0.5**self.outputs
        return float(_mean_gap(np.array(share), share, programs)) / share / 2

    def bound(self, length: int) -> float:
        """An upper bound on the distance: the paper's, but our own for the cyclic machine."""
        if self.model != "cyclic":
            exponent = self.outputs * math.exp(-4 * self._flip * length)
            return min(1.0, math.sqrt(math.expm1(min(exponent, 2)) / 2))
        if length == 0:
            return 1.0
        # The squared distance is at most a quarter of the sum of the eigenvalues to the power 2l. The j-th
        # from either end is below exp(-(2πj/M)²/3) if it is positive, and no negative one is below -1/3.
        decay = 2 * length * (2 * math.pi / 2**self.outputs) ** 2 / 3
        positive = 2 * math.exp(-decay) / -math.expm1(-3 * decay)
        return min(1.0, math.sqrt(positive + 2**self.outputs * 9.0**-length) / 2)

    def rule(self) -> int | None:
        """The paper's length for a distance of 0.1: N(ln m + 4)/2, or (N + 1)(ln m + 4)/4 for bit flips."""
        return None if self.model == "cyclic" else math.ceil((math.log(self.outputs) + 4) / (4 * self._flip))


def _mean_gap(chances: np.ndarray, target: float, trials: int) -> np.ndarray:
    """The mean of |X/trials - target| for a binomial X."""
    from scipy.stats import binom

    edge = math.floor(target * trials)
    under = binom.cdf(edge - 1, trials - 1, chances) if trials > 1 else 0.0
    return chances - target + 2 * (target * binom.cdf(edge, trials, chances) - chances * under)


@dataclass(frozen=True)
class Lengths:
    """Program lengths at which the outputs are within a wanted distance of uniform."""

    model: str
    bound: int
    """The least at which the bound proves it."""
    exact: int | None
    """The least at which it is true, unless the outputs are too many to work that out."""
    paper: int | None
    """By the paper's rule, which is for a distance of 0.1 alone."""


def _least(enough: Callable[[int], bool]) -> int:
    low, high = -1, 0
    while not enough(high):
        low, high = high, 2 * high + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def length_needed(model: str, memory: int, outputs: int | None = None, distance: float = 0.1) -> Lengths:
    """How long random programs must be for `outputs` bits, by default all, to be near enough to uniform."""
    model = choose(model, MODELS, "model")
    outputs = memory if outputs is None else outputs
    if not 1 <= memory <= MAX_MEMORY:
        raise InputError(f"memory: should be from 1 to {MAX_MEMORY:,} bits, not {memory}")
    if not 1 <= outputs <= memory:
        raise InputError(f"outputs: should be from 1 to the memory's {memory:,} bits, not {outputs}")
    if model == "cyclic" and outputs > MAX_COUNTER:
        raise InputError(f"outputs: the cyclic machine may have at most {MAX_COUNTER}, not {outputs:,}")
    if not 1e-9 <= distance < 1:
        raise InputError(f"distance: should be at least 1e-9 and below 1, not {distance:g}")
    walk = Walk(model, memory, outputs)
    bound = _least(lambda length: walk.bound(length) <= distance)
    exact = None
    if outputs <= MAX_EXACT[model]:
        exact = _least(lambda length: length >= bound or walk.exact([length])[0] <= distance)
    return Lengths(model, bound, exact, walk.rule() if distance == 0.1 else None)
