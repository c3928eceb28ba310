import math
import os
import random
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from hpcevo.core.errors import InputError
from hpcevo.expressions import to_python
from hpcevo.generators.streams import Streams
from hpcevo.job.study import Study
from hpcevo.kernels import AVAILABLE
from tests.problems.grammars import naive

RANGES = {name: [0.5, 2] for name in naive.NAMES}
PROBLEM = {"name": "p", "formula": "x*y + x1", "ranges": RANGES, "rows": 150, "held_out": 0.2}


def study(problem=PROBLEM, generator="pcg64", directory=None, **parameters):
    job = {"algorithm": "ge", "problems": [problem], "seeds": 1, "parameters": parameters}
    return Study.load(job | {"generators": {"baseline": generator}}, directory=directory)


@dataclass
class Member:
    genome: list
    used: int
    error: float
    birth: int
    solution: str


class NaiveRun:
    """Maps strings, evaluates every child in full, and looks through the population for its worst."""

    def __init__(self, rules, problem, parameters, streams):
        self.rules, self.problem, self.parameters = rules, problem, parameters
        init, self.selection, self.crossover, self.mutation = (
            streams.bank(slot) for slot in ("init", "selection", "crossover", "mutation")
        )
        low, high = parameters.min_initial_codons, parameters.max_initial_codons
        self.births = 0
        self.members = [
            self.born([init.below(256) for _ in range(low + init.below(high - low + 1))])
            for _ in range(parameters.population)
        ]

    def born(self, genome):
        self.births += 1
        derived = naive.derive(self.rules, genome, self.parameters.wraps)
        used = min(derived[1], len(genome)) if derived else len(genome)
        names = self.problem.names
        mapped = naive.map_genome(self.rules, genome, self.parameters.wraps, self.parameters.max_nodes, names)
        error = self.problem.error(*mapped[:2]) if mapped else math.inf
        return Member(
            genome, used, error, self.births, to_python(*mapped[:2], names) if error < math.inf else ""
        )

    def select(self):
        drawn = [self.selection.below(len(self.members)) for _ in range(self.parameters.tournament)]
        return min((self.members[index] for index in drawn), key=lambda member: member.error)

    def offer(self, genome):
        genome = genome[: self.parameters.max_codons]
        draw = None
        for place in range(len(genome)):
            if draw is None:
                draw, unchanged = self.mutation.uniform(), 1.0
            unchanged *= 1 - self.parameters.mutation_rate
            if draw >= unchanged:
                genome[place], draw = self.mutation.below(256), None
        child, worst = self.born(genome), max(self.members, key=lambda member: (member.error, -member.birth))
        if child.error <= worst.error and child.error < math.inf:
            self.members[self.members.index(worst)] = child

    def breed(self):
        for made in range(0, len(self.members), 2):
            a, b = self.select(), self.select()
            genomes = [a.genome, b.genome]
            if self.crossover.uniform() < self.parameters.crossover_rate:
                i, j = (1 + self.crossover.below(max(parent.used, 1)) for parent in (a, b))
                genomes = [a.genome[:i] + b.genome[j:], b.genome[:j] + a.genome[i:]]
            for genome in genomes[: len(self.members) - made]:
                self.offer(genome)

    def observed(self):
        errors = [member.error for member in self.members]
        finite = [error for error in errors if error < math.inf]
        sizes = np.mean([(len(member.genome), member.used) for member in self.members], axis=0)
        scores = [1 / (1 + error) for error in errors]
        mean = sum(finite) / len(finite) if finite else math.nan
        return self.births, min(errors), mean, *sizes, max(scores), np.mean(scores)


@pytest.mark.parametrize("seed", range(16))
def test_a_run_agrees_with_its_naive_twin(seed):
    rng = random.Random(seed)
    rules, generator = naive.random_rules(rng), rng.choice(["pcg64", "minstd", "java-lcg", "lorenz-z"])
    settings = {
        "population": rng.choice([2, 21, 40]),
        "tournament": rng.randint(1, 3),
        "wraps": rng.randint(0, 2),
    }
    settings |= {
        "max_codons": rng.choice([25, 500]),
        "max_nodes": 31,
        "mutation_rate": 0.05,
        "max_generations": 12,
    }
    job = study(PROBLEM, generator, grammar=naive.grammar_text(rules), **settings)
    runner = job.runner()
    runner.run(0, seed + 1)  # which must leave no trace
    record = runner.run(0, seed, keep_history=True)
    slots = job.manifest.slots
    streams = Streams(dict.fromkeys(slots, job.generators[generator]), seed, slots)
    twin = NaiveRun(rules, job.problems["p"], job.cells.work[0].parameters, streams)
    history = [twin.observed()]
    while len(history) < 12 and history[-1][1] > 1e-7:
        twin.breed()
        history.append(twin.observed())
    np.testing.assert_allclose(runner.observer.history, history, rtol=1e-13)
    best = min(twin.members, key=lambda member: (member.error, member.used))
    assert (record["best_fitness"], record["solution"]) == (best.error, best.solution)
    assert {slot: record[f"draws_{slot}"] for slot in slots} == streams.draws()


def test_the_default_grammar_solves_a_problem_and_the_record_describes_the_solution():
    job = study()
    problem, records = job.problems["p"], [job.runner().run(0, seed) for seed in range(20)]
    assert sum(record["status"] == "solved" for record in records) >= 5
    for record in records:
        assert (record["status"] == "solved") == (record["best_fitness"] <= 1e-7)
        assert record["evaluations"] == 200 * record["generations"]
        for column, (inputs, target) in {
            "best_fitness": (problem.inputs, problem.target),
            "held_out_error": problem.held_out,
        }.items():
            values = eval(record["solution"], vars(np) | dict(zip(problem.names, inputs, strict=True)))
            assert record[column] == pytest.approx(np.sum((values - target) ** 2), rel=1e-12, abs=1e-20)


@pytest.mark.parametrize("grammar", ["<e> ::= log(-x) | x/0", "<e> ::= " + "<d>" * 2000 + "\n<d> ::= 1 | 2"])
def test_a_run_without_any_valid_individual_ends_without_a_solution(grammar):
    record = study(grammar=grammar, max_generations=3).runner().run(0, 0)
    assert (record["status"], record["best_fitness"], record["solution"]) == ("limit", math.inf, "")
    assert math.isnan(record["held_out_error"])


@pytest.mark.parametrize("rate", [0.0, 0.05, 1.0])
def test_codons_mutate_at_the_stated_rate(rate):
    fixed = {"min_initial_codons": 40, "max_initial_codons": 40, "crossover_rate": 0.0, "max_generations": 51}
    record = study(grammar="<e> ::= x | y", mutation_rate=rate, **fixed).runner().run(0, 0)
    # A mutation takes two draws, and the end of a child one, unless its last codon mutated.
    assert record["draws_mutation"] / 10_000 == pytest.approx(2 * 40 * rate + 1 - rate, rel=0.02)


def test_a_cell_is_identified_by_its_grammar_and_not_by_the_file(tmp_path):
    def key(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return study(directory=tmp_path, grammar=name).manifest.cells[0].key

    inline = study(grammar="<e> ::= x | (<e>*y)").manifest.cells[0].key
    assert key("a.bnf", "\ufeff# mine\r\n<e> ::= x\r\n  | (<e> * y)\r\n") == inline
    assert key("a.bnf", "<e> ::= x | (<e>+y)") != inline
    with pytest.raises(InputError, match=r"grammar b\.bnf: line 2: <f> is undefined"):
        key("b.bnf", "<e> ::= x\n | <f>")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"grammar": "nowhere.bnf"}, "grammar: no such file"),
        ({"min_initial_codons": 30}, "ascending order"),
        ({"tolerance": 1.0, "r2": 0.9}, "not both"),
        ({"population": 1_000_000}, "above the limit"),
    ],
)
def test_bad_parameters_are_refused(parameters, message):
    with pytest.raises(InputError, match=message):
        study(**parameters)


SAME_BITS = """
from tests.algorithms.test_ge import study
runner = study(grammar="<e> ::= (<e><op><e>) | <f>(<e>) | <variable> | 0.<d> <op> ::= + | * | / | ^ "
               "<f> ::= sin | cos | exp | log | sqrt | tanh <d> ::= 1 | 7", max_generations=30).runner()
print([runner.run(0, seed) | {"cpu_seconds": 0} for seed in range(10)])
"""


def test_records_are_the_same_bits_on_every_instruction_set(request):
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", SAME_BITS],
            env=os.environ | {"HPCEVO_ISA": name},
            cwd=request.config.rootpath,
        )
        for name in AVAILABLE
    }
    assert len(outputs) == 1 and b"'limit'" in outputs.pop()
