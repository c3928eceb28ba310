"""GPA-ES: genetic programming, with an evolution strategy that tunes each tree's constants."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from annotated_types import Ge, Gt, Interval, MinLen

from hpcevo.algorithms.base import Algorithm, Outcome
from hpcevo.core.errors import InputError
from hpcevo.core.record import Column
from hpcevo.expressions import FUNCTIONS, to_python
from hpcevo.kernels.searches.gpaes import Search

if TYPE_CHECKING:
    from hpcevo.algorithms.observer import Observer
    from hpcevo.core.files import JobFiles
    from hpcevo.generators.streams import Streams
    from hpcevo.problems.regression import Regression

Function = Literal["add", "sub", "mul", "div", "sin", "cos", "exp", "log", "sqrt", "tanh", "square", "pow"]
Share = Annotated[float, Interval(ge=0, le=1)]
Depth = Annotated[int, Interval(ge=1, le=12)]

GP_SLOTS = ("gp_init", "gp_regenerate", "gp_mutation", "gp_crossover", "gp_control")
MOST_CANDIDATES = 10_000_000
# The most values that a slot's streams together make ahead of their use.
_MOST_AHEAD = 2_000_000
_TUNER_DEFAULTS = {
    "es": {"weights": False, "constant_range": 100.0},
    "least-squares": {"weights": True, "constant_range": 2.0},
}


@dataclass(frozen=True)
class GpaEsParameters:
    """None stands for a default that depends on the tuner or the problem."""

    population: Annotated[int, Interval(ge=2, le=20_000)] = 100
    max_generations: Annotated[int, Interval(ge=1, le=100_000_000)] = 2000
    tolerance: Annotated[float, Ge(0)] | None = None
    r2: Annotated[float, Interval(gt=0, le=1)] | None = None
    functions: Annotated[tuple[Function, ...], MinLen(1)] = ("add", "sub", "mul")
    max_nodes: Annotated[int, Interval(ge=3, le=255)] = 31
    min_depth: Depth = 2
    max_depth: Depth = 3
    graft_depth: Depth = 2
    regeneration_share: Share = 0.3
    mutation_share: Share = 0.5
    tuner: Literal["es", "least-squares"] = "es"
    weights: bool | None = None
    constant_range: Annotated[float, Gt(0), Interval(le=1e100)] | None = None
    es_population: Annotated[int, Interval(ge=1, le=10_000)] = 100
    es_cycles: Annotated[int, Interval(ge=0, le=100_000)] = 40
    es_replaced: Annotated[int, Ge(0)] = 10
    alpha_low: float = -1.0
    alpha_high: float = 2.0
    least_squares_steps: Annotated[int, Interval(ge=1, le=1000)] = 10

    def __post_init__(self) -> None:
        if self.es_replaced >= self.es_population:
            raise InputError(
                f"es_replaced ({self.es_replaced}) must be below es_population ({self.es_population})"
            )
        if self.population * self.es_population > MOST_CANDIDATES:
            raise InputError(f"population × es_population is over the limit of {MOST_CANDIDATES:,}")
        if self.min_depth > self.max_depth:
            raise InputError(f"min_depth ({self.min_depth}) is above max_depth ({self.max_depth})")
        if self.alpha_low > self.alpha_high:
            raise InputError(f"alpha_low ({self.alpha_low}) is above alpha_high ({self.alpha_high})")
        if self.regeneration_share + self.mutation_share > 1 + 1e-12:
            raise InputError("regeneration_share and mutation_share add up to more than 1")
        if len(set(self.functions)) < len(self.functions):
            raise InputError("functions: one is listed twice")
        if self.tolerance is not None and self.r2 is not None:
            raise InputError("give tolerance or r2, not both")


class GpaEs(Algorithm):
    """Genetic programming with an evolution strategy for the constants (Brandejsky)."""

    name = "gpaes"
    revision = 1
    slots = (*GP_SLOTS, "es_init", "es_crossover", "es_new")
    problem_kind = "regression"
    Parameters = GpaEsParameters
    margin_measure = "generations"
    columns: ClassVar = {"held_out_error": Column()}
    threaded = True

    problem: Regression
    parameters: GpaEsParameters

    @classmethod
    def resolve(cls, problem: Regression, parameters: GpaEsParameters, files: JobFiles) -> GpaEsParameters:
        defaults: dict = dict(_TUNER_DEFAULTS[parameters.tuner])
        if parameters.r2 is None:
            defaults["tolerance"] = problem.default_tolerance
        return dataclasses.replace(
            parameters, **{k: v for k, v in defaults.items() if getattr(parameters, k) is None}
        )

    def __init__(self, problem: Regression, parameters: GpaEsParameters, threads: int = 1) -> None:
        super().__init__(problem, parameters, threads)
        self.tolerance = problem.tolerance(parameters.tolerance or 0.0, parameters.r2)
        functions = [FUNCTIONS.index(name) for name in parameters.functions]
        self.search = Search(problem.inputs, problem.target, parameters, functions, self.tolerance, threads)

    def start(self, streams: Streams) -> None:
        """Begin a run, with one stream for each GP slot and, in each ES slot, one for each position."""
        p = self.parameters
        banks = {slot: streams.bank(slot) for slot in GP_SLOTS}
        if p.tuner == "least-squares":
            banks["es_init"] = streams.bank("es_init")
        else:
            constants = (p.max_nodes + 1) // 2
            draws_a_tree = {
                "es_init": p.es_population * constants,
                "es_crossover": p.es_population * p.es_cycles,
                "es_new": p.es_replaced * p.es_cycles * constants,
            }
            for slot, draws in draws_a_tree.items():
                ahead = min(2 * draws, _MOST_AHEAD // p.population)
                banks[slot] = streams.bank(slot, p.population, reserve=1, ahead=ahead)
        self.search.start(banks)

    def run(self, streams: Streams, observer: Observer) -> Outcome:
        search = self.search
        self.start(streams)
        for _ in range(self.parameters.max_generations):
            best, mean, size = search.step()
            if not observer(search.evaluations, best, mean, size) or best <= self.tolerance:
                break
        tree, constants, _ = search.member(0)
        error = self.problem.error(tree, constants)
        return Outcome(
            solved=error <= self.tolerance,
            generations=search.generation,
            evaluations=search.evaluations,
            best_fitness=error,
            solution=to_python(tree, constants, self.problem.names),
            extra={"held_out_error": self.problem.held_out_error(tree, constants)},
        )
