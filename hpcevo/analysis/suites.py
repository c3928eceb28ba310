"""How the levels of a factor rank over several problems, and which problems carry a pooled effect.

Nothing here is a finding of its own. The report's adjusted verdicts spend its whole error rate, so what is
said to differ follows from them alone.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from hpcevo.analysis.answers import Analysis, LevelResult
from hpcevo.analysis.comparison import Comparison
from hpcevo.analysis.dominance import midranks
from hpcevo.analysis.grouping import grouped, numbered
from hpcevo.analysis.paired import ROUNDING
from hpcevo.analysis.pairing import Match, Pairing
from hpcevo.core.factors import PROBLEM

NO_EFFECT = {"dominance": 0.5, "ratio": 1.0, "difference": 0.0, "success": 0.0, "wins": 0.0}
_SMALLEST_P = 1e-300


class Friedman(NamedTuple):
    statistic: float
    freedom: int
    p: float


class Tally(NamedTuple):
    """Numbers of problems."""

    wins: int
    ties: int
    losses: int


def friedman(values: np.ndarray) -> Friedman:
    """Friedman's test, corrected for ties, of a row for each block and a column for each level."""
    levels = values.shape[1]
    centred = midranks(values) - (levels + 1) / 2
    spread = (centred**2).sum()
    statistic = (levels - 1) * (centred.sum(axis=0) ** 2).sum() / spread if spread else 0.0
    return Friedman(float(statistic), levels - 1, float(special.chdtrc(levels - 1, statistic)))


def _direction(test: Comparison) -> int:
    """1 if the level is ahead as observed, −1 if it is behind, and 0 if it is level."""
    if test.effect.value is not None and abs(test.effect.value - NO_EFFECT[test.basis]) <= ROUNDING**2:
        return 0
    return 1 if test.gain else -1


def _tally(directions: Iterable[int]) -> Tally:
    counts = Counter(directions)
    return Tally(counts[1], counts[0], counts[-1])


@dataclass(frozen=True)
class Pool:
    """A level against its reference over several problems."""

    overall: LevelResult
    test: Comparison
    problems: dict[LevelResult, Comparison]
    """Its test on each problem that has one."""

    @property
    def shown(self) -> Tally:
        """By each problem's verdict. A tie is a problem on which no difference is shown."""
        return _tally(_direction(test) if test.differs else 0 for test in self.problems.values())

    @property
    def observed(self) -> Tally:
        """By the side on which each problem's estimate lies."""
        return _tally(map(_direction, self.problems.values()))

    def pulls(self) -> dict[LevelResult, float]:
        """How far each problem pulls the pool's way, the furthest first.

        Differences in fitness have no common scale, so they are measured in standard errors.
        """
        bases = {test.basis for test in self.problems.values()}
        has_scale = len(bases) == 1 and bases != {"difference"}
        pulls = {}
        for result, test in self.problems.items():
            if not has_scale:
                size = -special.ndtri(max(test.p, _SMALLEST_P) / 2)
            elif test.basis == "ratio":
                size = math.log(test.effect.value or 1)
            else:
                size = (test.effect.value or 0) - NO_EFFECT[test.basis]
            pulls[result] = abs(size) * _direction(test) * _direction(self.test)
        return dict(sorted(pulls.items(), key=lambda each: -each[1]))

    def drivers(self) -> list[LevelResult]:
        """The problems that show the pool's difference on their own, if they carry most of it.

        There are none unless the effect is shown to depend on the problem, and they are at most half of all.
        """
        if not self.test.differs or PROBLEM not in self.test.depends_on:
            return []
        pulls = self.pulls()
        own = [result for result in pulls if result.verdict == self.test.verdict]
        if 2 * len(own) <= len(pulls) and 2 * sum(pulls[result] for result in own) > sum(pulls.values()):
            return own
        return []


def pools(results: Iterable[LevelResult]) -> dict[LevelResult, Pool]:
    """Each of one factor's results that pools problems and has a verdict."""
    found = {}
    for overall, own in grouped(results, lambda result: result.overall).items():
        if overall and overall.comparison:
            tests = {result: result.comparison for result in own if result.comparison}
            found[overall] = Pool(overall, overall.comparison, tests)
    return found


def families(analysis: Analysis) -> list[list[Pool]]:
    """The pools that are ranked together: a factor's, which share a reference and any slot."""

    def shared(pool: Pool) -> str:
        contrast = pool.overall.contrast
        return repr((contrast.reference, contrast.slot, contrast.seeded))

    return [
        family
        for results in analysis.factors.values()
        for family in grouped(pools(results).values(), shared).values()
    ]


@dataclass(frozen=True)
class Ranking:
    """The levels are ranked within each seed, problem and setting of the other factors. The best has 1."""

    pools: Sequence[Pool]
    mean_ranks: list[float]
    """Of each pool's level, and last of the reference. Each problem has the same weight."""
    friedman: Friedman
    """Its blocks are the seeds, since runs with one seed share their streams on all problems."""
    problems: int
    seeds: int


def _blocks(family: Sequence[Pool]) -> list[Match]:
    """A cell of each level and last their reference, for each reference cell that meets all the levels."""
    partners = [grouped(pool.overall.matches, lambda match: match[1]) for pool in family]
    blocks = []
    for reference in partners[0]:
        if all(reference in own for own in partners):
            # An algorithm that sweeps a parameter of its own has several cells for one of the reference's.
            choices = [own[reference] for own in partners]
            for turn in range(max(map(len, choices))):
                blocks.append((*(own[turn % len(own)][0] for own in choices), reference))
    return blocks


def _ranking(analysis: Analysis, pairing: Pairing, family: Sequence[Pool]) -> Ranking | None:
    blocks = _blocks(family)
    problems = np.array(numbered(analysis.cells[block[0]].cell.problem for block in blocks), int)
    sizes = np.bincount(problems)
    if len(sizes) < 2 or not (batch := next(pairing.batches([blocks]), None)):
        return None
    order = analysis.order[batch[1].rows[0]]  # by block, level and seed
    by_seed = np.average(midranks(order.transpose(0, 2, 1)), axis=0, weights=1 / sizes[problems])
    test = friedman(by_seed.round(9))  # or the order of a sum would break ties
    return Ranking(family, by_seed.mean(axis=0).tolist(), test, len(sizes), len(by_seed))


def rankings(analysis: Analysis, chosen: Sequence[Sequence[Pool]]) -> list[Ranking]:
    """For those families whose levels all have runs with the same seeds, on two problems or more."""
    if not chosen:
        return []
    pairing = Pairing(analysis.measure, [result.sample for result in analysis.cells])
    return [ranking for family in chosen if (ranking := _ranking(analysis, pairing, family))]
