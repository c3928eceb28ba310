"""Grammatical evolution, as Chennupati, Ryan and Azad set it up."""

import dataclasses
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

from annotated_types import Interval

from hpcevo.algorithms.base import Algorithm, Outcome
from hpcevo.algorithms.observer import Observer
from hpcevo.core.errors import InputError, within
from hpcevo.core.files import JobFiles
from hpcevo.core.record import Column
from hpcevo.core.textfile import read_text
from hpcevo.expressions import to_python
from hpcevo.kernels.searches.ge import Population
from hpcevo.problems.grammars.bnf import MAX_BYTES
from hpcevo.problems.grammars.compiler import compile_grammar
from hpcevo.problems.regression import Regression

if TYPE_CHECKING:
    from hpcevo.generators.streams import Streams

DEFAULT_GRAMMAR = """\
<e> ::= (<e><op><e>) | <variable> | <number>
<op> ::= + | - | * | /
<number> ::= <digit> | <digit>.<digit>
<digit> ::= 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9"""
MAX_POPULATION_CODONS = 200_000_000

Codons = Annotated[int, Interval(ge=1, le=10_000)]
Probability = Annotated[float, Interval(ge=0, le=1)]


@dataclass(frozen=True)
class GeParameters:
    grammar: str = DEFAULT_GRAMMAR
    """A file's name, or the grammar itself. Once resolved, always the latter."""
    population: Annotated[int, Interval(ge=2, le=1_000_000)] = 200
    max_generations: Annotated[int, Interval(ge=1, le=1_000_000_000)] = 120
    min_initial_codons: Codons = 15
    max_initial_codons: Codons = 25
    max_codons: Codons = 500
    wraps: Annotated[int, Interval(ge=0, le=100)] = 2
    max_nodes: Annotated[int, Interval(ge=1, le=4000)] = 255
    tournament: Annotated[int, Interval(ge=1, le=1000)] = 2
    crossover_rate: Probability = 0.9
    mutation_rate: Probability = 0.01
    tolerance: Annotated[float, Interval(ge=0)] | None = None
    r2: Annotated[float, Interval(gt=0, le=1)] | None = None

    def __post_init__(self) -> None:
        if not self.min_initial_codons <= self.max_initial_codons <= self.max_codons:
            raise InputError(
                "min_initial_codons, max_initial_codons and max_codons must be in ascending order, not "
                f"{self.min_initial_codons}, {self.max_initial_codons} and {self.max_codons}"
            )
        if self.population * self.max_codons > MAX_POPULATION_CODONS:
            raise InputError(f"population × max_codons is above the limit of {MAX_POPULATION_CODONS:,}")
        if self.tolerance is not None and self.r2 is not None:
            raise InputError("give tolerance or r2, not both")


class GrammaticalEvolution(Algorithm):
    """Evolves strings of codons, which a BNF grammar turns into formulas."""

    name = "ge"
    revision = 1
    slots = ("init", "selection", "crossover", "mutation")
    problem_kind = "regression"
    Parameters = GeParameters
    observed = ("effective_size", "best_score", "mean_score")
    columns: ClassVar = {"held_out_error": Column("float64")}

    def __init__(self, problem: Regression, parameters: GeParameters, threads: int = 1) -> None:
        super().__init__(problem, parameters, threads)
        tables = compile_grammar(parameters.grammar, problem.names)
        self.population = Population(tables, problem.inputs, problem.target, parameters)
        self.tolerance = problem.tolerance(parameters.tolerance or 0.0, parameters.r2)

    @classmethod
    def resolve(cls, problem: Regression, parameters: GeParameters, files: JobFiles) -> GeParameters:
        text = parameters.grammar
        with within("grammar"):
            path = None if "::=" in text or "\n" in text else files.path(text)
        with within(f"grammar {text}" if path else "grammar"):
            tables = compile_grammar(read_text(path, MAX_BYTES) if path else text, problem.names)
            # Workers get the plain form, which is sometimes the longer one.
            text = compile_grammar(tables.text, problem.names).text
        if parameters.tolerance is None and parameters.r2 is None:
            parameters = dataclasses.replace(parameters, tolerance=problem.default_tolerance)
        return dataclasses.replace(parameters, grammar=text)

    def run(self, streams: Streams, observer: Observer) -> Outcome:
        population, parameters = self.population, self.parameters
        population.start(*map(streams.bank, self.slots))
        generation = 1
        while True:
            best, *others = population.statistics()
            goes_on = observer(population.evaluations, best, *others)
            if best <= self.tolerance or not goes_on or generation == parameters.max_generations:
                break
            population.breed()
            generation += 1
        found = population.best()
        return Outcome(
            solved=best <= self.tolerance,
            generations=generation,
            evaluations=population.evaluations,
            best_fitness=best,
            solution=to_python(found[0], found[1], self.problem.names) if found else "",
            extra={"held_out_error": self.problem.held_out_error(*found) if found else math.nan},
        )
