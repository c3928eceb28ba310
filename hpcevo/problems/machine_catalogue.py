"""The model computers of `random-programs`."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from annotated_types import Interval

from hpcevo.core.errors import InputError
from hpcevo.core.files import JobFiles
from hpcevo.problems.base import Recipe
from hpcevo.problems.machine import Machine


@dataclass(frozen=True)
class MachineOptions:
    memory: Annotated[int, Interval(ge=1, le=65_536)] = 8
    outputs: Annotated[int, Interval(ge=1, le=16)] = 3
    inputs: Annotated[int, Interval(ge=0, le=4)] = 2
    protected: bool = False


def _build(model: str, label: str, options: MachineOptions, files: JobFiles) -> list[Machine]:
    machine = Machine(label=label, model=model, **vars(options))
    if machine.inputs > machine.memory:
        raise InputError(f"inputs: {machine.inputs} bits do not fit in a memory of {machine.memory}")
    if machine.outputs > machine.writable:
        raise InputError(
            f"outputs: {machine.outputs} bits do not fit in the {machine.writable} writable bits of memory"
        )
    return [machine]


BUILT_IN = {
    model: Recipe("machine", summary, MachineOptions, partial(_build, model))
    for model, summary in {
        "boolean": "Writes the AND, NAND, OR or NOR of two bits to a third",
        "bit-flip": "Flips one bit or does nothing, as a mutation does",
        "cyclic": "Adds 1 to a counter, subtracts 1 or does nothing",
    }.items()
}
CUSTOM: dict[str, Recipe] = {}
