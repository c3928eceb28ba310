"""A model computer, whose random programs are sampled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hpcevo.problems.base import Problem

MODELS = ("boolean", "bit-flip", "cyclic")


@dataclass(frozen=True, eq=False, kw_only=True)
class Machine(Problem):
    """Its memory starts at zero, but for the inputs in the lowest bits.

    The outputs are the lowest bits that a program may write.
    """

    kind = "machine"
    model: str
    memory: int
    outputs: int
    inputs: int
    protected: bool
    """Whether the inputs are read-only."""

    @property
    def writable(self) -> int:
        return self.memory - self.inputs if self.protected else self.memory

    def content(self) -> Sequence[Any]:
        return [self.model, self.memory, self.outputs, self.inputs, self.protected]
