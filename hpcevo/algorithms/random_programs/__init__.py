"""Samples random programs, to see how fast their outputs become uniform as they grow (Langdon)."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from annotated_types import Interval

from hpcevo.algorithms.base import Algorithm, Outcome
from hpcevo.core.errors import InputError
from hpcevo.core.record import Column

if TYPE_CHECKING:
    from hpcevo.algorithms.observer import Observer
    from hpcevo.core.files import JobFiles
    from hpcevo.generators.streams import Streams
    from hpcevo.problems.machine import Machine

MAX_COUNTS = 1 << 20
"""Of outputs, and of functions, over all the measured lengths."""

Length = Annotated[int, Interval(ge=1, le=10**9)]


def measured_lengths(length: int, every: int) -> np.ndarray:
    """The multiples of `every` below `length`, and that itself."""
    return np.append(np.arange(every, length, every, dtype=np.int64), length)


@dataclass(frozen=True)
class ProgramParameters:
    length: Length = 100
    programs: Annotated[int, Interval(ge=1, le=10**12)] = 100_000
    every: Length | None = None
    tolerance: Annotated[float, Interval(ge=0, le=1)] = 0.1


class RandomPrograms(Algorithm):
    """The outputs and functions of random programs, against their exact distribution (Langdon).

    The start of a random program is a random program, so one sample serves all the shorter lengths too.
    Each measured length counts as a generation.
    """

    name = "random-programs"
    revision = 1
    slots = ("operation", "source", "destination")
    problem_kind = "machine"
    Parameters = ProgramParameters
    columns: ClassVar = {
        "lengths": Column("int64", ragged=True),
        "distances": Column("float64", ragged=True),
        "output_counts": Column("int64", ragged=True),
        "function_counts": Column("int64", ragged=True),
        "constant_share": Column(),
    }

    @classmethod
    def resolve(cls, problem: Machine, parameters: ProgramParameters, files: JobFiles) -> ProgramParameters:
        most = MAX_COUNTS >> max(problem.outputs, 1 << problem.inputs)
        every = parameters.every or -(-parameters.length // min(100, most))
        if (count := -(-parameters.length // every)) > most:
            raise InputError(
                f"every: {every:,} gives {count:,} lengths to measure, and the limit for {problem.outputs} "
                f"outputs and {problem.inputs} inputs is {most:,}"
            )
        return dataclasses.replace(parameters, every=every)

    def run(self, streams: Streams, observer: Observer) -> Outcome:
        from hpcevo.kernels.searches.machines import sample

        p = self.parameters
        lengths = measured_lengths(p.length, p.every)
        outputs, functions = sample(self.problem, lengths, p.programs, *map(streams.bank, self.slots))
        values = outputs.shape[1]
        # Summed in integers, so that no bit depends on the order.
        distances = np.abs(outputs * values - p.programs).sum(axis=1) / (2.0 * p.programs * values)
        for done, distance in enumerate(distances.tolist(), 1):
            if not observer(done * p.programs, distance, size=int(lengths[done - 1])):
                break
        extra = {
            "lengths": lengths[:done],
            "distances": distances[:done],
            "output_counts": outputs[done - 1],
            "function_counts": functions[:done],
            "constant_share": functions[done - 1, [0, -1]].sum() / p.programs,
        }
        return Outcome(distance <= p.tolerance, done, done * p.programs, distance, extra=extra)
