"""cAnt-MinerPB (Otero, Freitas and Johnson): a colony of ants in search of the best whole list of rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hpcevo.algorithms.stop_rules.rule_lists import Rule, RuleList, Term
from hpcevo.core.files import JobFiles
from hpcevo.generators import make_generator
from hpcevo.kernels.searches.ant import Ant

_DEPOSIT = 1 / 5


@dataclass(frozen=True)
class Settings:
    """The defaults are those of the authors' implementation, Myra."""

    ants: int = 5
    iterations: int = 500
    min_cases: int = 10
    may_stay_uncovered: float = 0.01
    retention: float = 0.9
    p_best: float = 0.05
    stagnation: int = 40
    initial_pheromone: float = 10.0
    seed: int = 0


class Found(NamedTuple):
    """What `Ant.build` returns."""

    quality: float
    labels: np.ndarray
    terms: np.ndarray

    def merit(self) -> tuple[float, int, int]:
        # Rounded, so that the order of the same rules' errors in their sum decides nothing.
        return round(self.quality, 12), -len(self.labels), -len(self.terms)


def reinforced(pheromone: np.ndarray, found: Found, best_quality: float, settings: Settings) -> np.ndarray:
    """The pheromone after evaporation and a deposit along `found`, within the MAX-MIN limits."""
    vertices = pheromone.shape[1]
    most = best_quality * _DEPOSIT / (1 - settings.retention)
    decision = settings.p_best ** (1 / vertices)
    least = min(most, most * (1 - decision) / ((vertices / 2 - 1) * decision)) if vertices > 2 else most
    missing = max(len(found.labels) - 1 - len(pheromone), 0)
    fresh = np.full((missing, *pheromone.shape[1:]), settings.initial_pheromone)
    result = np.concatenate([pheromone, fresh]) * settings.retention
    result[tuple(found.terms[:, :3].T)] += found.quality * _DEPOSIT
    return result.clip(least, most)


def _search(ant: Ant, attributes: int, settings: Settings) -> Found:
    bank = make_generator("pcg64", JobFiles(Path())).reference(settings.seed)
    pheromone = untrodden = np.empty((0, attributes + 1, attributes))
    best, stagnant, was_reset = None, 0, False
    for _ in range(settings.iterations):
        found = max((Found(*ant.build(pheromone, bank)) for _ in range(settings.ants)), key=Found.merit)
        stagnant += 1
        if best is None or found.merit() > best.merit():
            best, stagnant = found, 0
        pheromone = reinforced(pheromone, found, best.quality, settings)
        if stagnant == settings.stagnation:
            if was_reset:
                break
            pheromone, stagnant, was_reset = untrodden, 0, True
    assert best is not None
    return best


def threshold(below: float, above: float) -> float:
    """The midpoint, in as few digits (three or more) as keep it between the two."""
    middle = below / 2 + above / 2
    for digits in range(3, 18):
        if below < (short := float(f"{middle:.{digits}g}")) < above:
            return short
    return below


def rule_list(found: Found, values: np.ndarray, names: Sequence[str], classes: Sequence[str]) -> RuleList:
    """An ant's list, given its sorted values."""
    terms: list[list[Term]] = [[] for _ in found.labels]
    for rule, _, attribute, *places in found.terms.tolist():
        for sign, cut in ((">", places[:2]), ("<=", places[2:])):
            if cut[0] >= 0:
                terms[rule].append(Term(names[attribute], sign, threshold(*values[attribute, cut].tolist())))
    return RuleList(
        tuple(Rule(tuple(t), classes[label]) for t, label in zip(terms, found.labels, strict=True))
    )


def learn(
    columns: Mapping[str, np.ndarray], labels: np.ndarray, settings: Settings | None = None
) -> RuleList:
    """Rules that give the cases' labels from their columns of numbers, in which NaN is a missing value.

    Of classes that tie for a rule's majority, the first in the alphabet wins.
    """
    settings = settings or Settings()
    classes, numbers = np.unique(labels, return_inverse=True)
    values = np.array(list(columns.values()), float).reshape(len(columns), len(labels))
    ant = Ant(values, numbers, len(classes), settings.min_cases, settings.may_stay_uncovered)
    found = _search(ant, len(columns), settings)
    return rule_list(found, ant.sorted_values, list(columns), [str(name) for name in classes]).trimmed()
