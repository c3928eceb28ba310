"""The canonical genetic algorithm of Tsoy's study of population sizes."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from annotated_types import Interval

from hpcevo.algorithms.base import Algorithm, Outcome
from hpcevo.core.errors import InputError
from hpcevo.core.record import Column
from hpcevo.problems.objective import Objective

if TYPE_CHECKING:
    from hpcevo.algorithms.observer import Observer
    from hpcevo.core.files import JobFiles
    from hpcevo.generators.streams import Streams

MAX_BITS = 2_000_000_000
"""Of a whole population, which is held twice."""

Probability = Annotated[float, Interval(ge=0, le=1)]


@dataclass(frozen=True)
class GaParameters:
    population: Annotated[int, Interval(ge=2, le=1_000_000)] = 256
    max_generations: Annotated[int, Interval(ge=1, le=10**9)] | None = None
    max_evaluations: Annotated[int, Interval(ge=1, le=10**15)] | None = None
    selection: Literal["proportionate", "tournament", "truncation"] = "proportionate"
    tournament_size: Annotated[int, Interval(ge=1, le=1000)] = 2
    truncation_share: Annotated[float, Interval(gt=0, le=1)] = 0.5
    crossover: Literal["one-point", "two-point", "uniform"] = "one-point"
    crossover_rate: Probability = 0.9
    mutation_rate: Probability = 0.0
    elitism: Annotated[int, Interval(ge=0)] = 0
    init: Literal["auto", "random", "single-one"] = "auto"
    bits: Annotated[int, Interval(ge=1, le=52)] | None = None
    tolerance: Annotated[float, Interval(ge=0)] = 1e-9

    def __post_init__(self) -> None:
        if self.generations < 1:
            raise InputError(
                f"max_evaluations: the budget of {self.max_evaluations:,} is below the population size "
                f"of {self.population:,}"
            )
        if self.elitism >= self.population:
            raise InputError(
                f"elitism: {self.elitism:,} leaves no child in a population of {self.population:,}"
            )

    @property
    def generations(self) -> int:
        """How many a run may have. The first population is the first of them."""
        if self.max_evaluations is None:
            return self.max_generations or 200
        affordable = self.max_evaluations // self.population
        return min(affordable, self.max_generations or affordable)


class CanonicalGa(Algorithm):
    """A generational genetic algorithm on bit strings (Tsoy)."""

    name = "ga"
    revision = 1
    slots = ("init", "selection", "crossover", "mutation")
    Parameters = GaParameters
    columns: ClassVar = {"best_generation": Column("int64")}

    def __init__(self, problem: Objective, parameters: GaParameters, threads: int = 1) -> None:
        super().__init__(problem, parameters, threads)
        self._evaluator = problem.evaluator()

    @classmethod
    def resolve(cls, problem: Objective, parameters: GaParameters, files: JobFiles) -> GaParameters:
        bits = 1 if problem.binary else parameters.bits or problem.bits
        if (total := parameters.population * problem.dimensions * bits) > MAX_BITS:
            raise InputError(f"population × dimensions × bits is {total:,}, and the limit is {MAX_BITS:,}")
        init = parameters.init
        if init == "auto":
            init = "single-one" if getattr(problem, "formula", None) == "onemax" else "random"
        return dataclasses.replace(parameters, bits=bits, init=init)

    def run(self, streams: Streams, observer: Observer) -> Outcome:
        from hpcevo.kernels.searches.ga import Population

        problem, p = self.problem, self.parameters
        population = Population(self._evaluator, problem, p, *map(streams.bank, self.slots[1:]))
        if p.init == "random":
            population.fill_randomly(streams.bank("init"))
        else:
            population.fill_with_single_ones()
        last = p.generations
        for generation in range(1, last + 1):
            best, mean = population.evaluate()
            solved = problem.solved(best, p.tolerance)
            if not observer(generation * p.population, best, mean) or solved or generation == last:
                break
            population.breed()
        best, point = population.best()
        solution = str((point.astype(int) if problem.binary else point).tolist())
        extra = {"best_generation": population.best_generation}
        return Outcome(solved, generation, generation * p.population, best, solution, extra)
