"""DEPS, the hybrid of differential evolution and particle swarm optimisation in LibreOffice's solver."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

from annotated_types import Interval

from hpcevo.algorithms.base import Algorithm, Outcome
from hpcevo.core.errors import InputError
from hpcevo.core.record import Column
from hpcevo.problems.objective import Objective

if TYPE_CHECKING:
    from hpcevo.algorithms.observer import Observer
    from hpcevo.core.files import JobFiles
    from hpcevo.generators import Generator
    from hpcevo.generators.streams import Streams

MAX_COORDINATES = 20_000_000
"""Of all agents together. Each takes 32 bytes."""

Probability = Annotated[float, Interval(ge=0, le=1)]
Coefficient = Annotated[float, Interval(ge=0, le=100)]
Cycles = Annotated[int, Interval(ge=1, le=10**9)]


@dataclass(frozen=True)
class DepsParameters:
    population: Annotated[int, Interval(ge=2, le=1_000_000)] = 70
    max_generations: Cycles = 2000
    max_evaluations: Annotated[int, Interval(ge=1, le=10**15)] | None = None
    de_probability: Probability = 0.5
    f_min: Coefficient = 0.5
    f_max: Coefficient = 0.5
    cr: Probability = 0.9
    c1: Coefficient = 1.494
    c2: Coefficient = 1.494
    w: Coefficient = 0.729
    cl: Probability = 0.0
    single_stream: bool = False
    tolerance: Annotated[float, Interval(ge=0)] = 0.0
    stagnation: Cycles | None = None
    stagnation_tolerance: Annotated[float, Interval(ge=0)] = 1e-6

    def __post_init__(self) -> None:
        if self.f_min > self.f_max:
            raise InputError(f"f_min: {self.f_min:g} is above f_max, which is {self.f_max:g}")
        if self.cycles < 1:
            raise InputError(
                f"max_evaluations: the budget of {self.max_evaluations:,} is below twice the population size "
                f"of {self.population:,}, which the start and one cycle need"
            )

    @property
    def cycles(self) -> int:
        if self.max_evaluations is None:
            return self.max_generations
        return min(self.max_generations, self.max_evaluations // self.population - 1)


class Deps(Algorithm):
    """LibreOffice's hybrid of differential evolution and particle swarm (Mateeva and others)."""

    name = "deps"
    revision = 1
    slots = ("init", "control", "de", "pso")
    Parameters = DepsParameters
    columns: ClassVar = {"violation": Column()}

    def __init__(self, problem: Objective, parameters: DepsParameters, threads: int = 1) -> None:
        super().__init__(problem, parameters, threads)
        self._evaluator = problem.evaluator()

    @classmethod
    def resolve(cls, problem: Objective, parameters: DepsParameters, files: JobFiles) -> DepsParameters:
        if problem.binary:
            raise InputError("deps takes real variables, and this problem is a bit string; `ga` takes those")
        if (total := parameters.population * problem.dimensions) > MAX_COORDINATES:
            raise InputError(f"population × dimensions is {total:,}, and the limit is {MAX_COORDINATES:,}")
        return parameters

    @classmethod
    def check_generators(cls, parameters: DepsParameters, generators: Mapping[str, Generator]) -> None:
        labels = sorted({generator.label for generator in generators.values()})
        if parameters.single_stream and len(labels) > 1:
            raise InputError(
                f"single_stream gives all slots one generator, so they cannot mix {' and '.join(labels)}; "
                "compare generators with `slots = []` and `together = true`"
            )

    def run(self, streams: Streams, observer: Observer) -> Outcome:
        from hpcevo.kernels.searches.deps import Swarm

        problem, p = self.problem, self.parameters
        banks = [streams.single(512)] * 4 if p.single_stream else map(streams.bank, self.slots)
        swarm = Swarm(self._evaluator, problem, p, *banks)
        mark, marked = (math.nan, math.nan), 0  # the value and violation at the last progress, and its cycle
        for cycle in range(1, p.cycles + 1):
            value, violation, mean = swarm.cycle()
            best = problem.infeasible_score if violation > 0 else value
            solved = violation == 0 and problem.solved(best, p.tolerance)
            if not observer(p.population * (cycle + 1), best, mean) or solved:
                break
            if p.stagnation:
                if violation != mark[1] or abs(value - mark[0]) > p.stagnation_tolerance:
                    mark, marked = (value, violation), cycle
                elif cycle - marked >= p.stagnation:
                    break
        solution = str(swarm.best_point().tolist())
        return Outcome(solved, cycle, p.population * (cycle + 1), best, solution, {"violation": violation})
