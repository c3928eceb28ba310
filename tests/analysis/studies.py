"""Simulated studies under the default measure. Tests repeat each a few times, and the benchmark many."""

import dataclasses
from itertools import product

import numpy as np

from tests.analysis.simulation import FAILED, LIMIT, SOLVED, analysed, cell, manifest_of, paired_lengths, runs

PLANNED = 30
LOOKS = (12, 20, PLANNED, 45, 70, 110, 180)
"""Two looks at the live sweep, one at its planned size, and four extensions."""


def has_finding(analysis):
    return any(test.differs or test.depends_on or test.costs_disagree for test in analysis.tests)


def awkward_runs(rng, cells, seeds):
    """With ties, censoring, long tails, failures, and luck that all the cells of a seed share."""
    lengths = paired_lengths(rng, [{"p": 3, "q": 64, "r": 200}[each.problem] for each in cells], seeds)
    status = np.where(rng.random(lengths.shape) < 0.02, FAILED, np.where(lengths <= 120, SOLVED, LIMIT))
    return [runs(n, 120, status=s, best_fitness=n**6) for n, s in zip(lengths, status, strict=True)]


def watched_study(rng, problems, generators, measure="dominance"):
    """Whether any look finds anything, where nothing has an effect."""
    changes = [{}, *({"init": name} for name in generators)]
    cells = [cell(change, PLANNED, problem) for problem, change in product(problems, changes)]
    by_cell = awkward_runs(rng, cells, LOOKS[-1])
    for seeds in LOOKS:
        asked = [dataclasses.replace(each, seeds=[[0, max(seeds, PLANNED)]]) for each in cells]
        so_far = [{name: values[:seeds] for name, values in own.items()} for own in by_cell]
        if has_finding(analysed(manifest_of(asked, measure=measure), so_far, planned=PLANNED)):
            return True
    return False


def slowed_study(rng, slowdown, problems, seeds, shared):
    """The analysis, where one generator takes `slowdown` times as long on every problem."""
    cells = [
        cell(change, seeds, f"p{number}") for number in range(problems) for change in ({}, {"init": "x"})
    ]
    lengths = paired_lengths(rng, [1000, 1000 * slowdown] * problems, seeds, shared)
    return analysed(manifest_of(cells, measure="dominance"), list(map(runs, lengths)))


def finds_slowdown(rng, shared=0.0):
    return any(test.verdict == "worse" for test in slowed_study(rng, 1.2, 10, 100, shared).tests)


def coverage(rng, slowdown, seeds, studies):
    """Of the intervals of A on single problems, and on their pool. For exponential times, A is known."""
    truth, single, pooled = 1 / (1 + slowdown), [], []
    for _ in range(studies):
        *own, overall = slowed_study(rng, slowdown, 5, seeds, shared=0.5).tests
        single += [test.effect.low <= truth <= test.effect.high for test in own]
        pooled.append(overall.effect.low <= truth <= overall.effect.high)
    return np.mean(single), np.mean(pooled)
