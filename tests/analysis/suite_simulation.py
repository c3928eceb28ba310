"""A suite of problems with made-up runs, whose truth is known."""

import numpy as np

from tests.analysis.simulation import LIMIT, cell, manifest_of, runs


def suite(shifts, seeds, shared=0.3, rng=None, measure="dominance"):
    """`shifts` has a row for each problem, with each generator's shift of the logarithm of its errors.

    The share `shared` of a run's variance is luck that its generator has with that seed on every problem.
    """
    rng, shifts = rng or np.random.default_rng(0), np.array(shifts, float)
    luck = np.sqrt(shared) * rng.normal(size=(shifts.shape[1], seeds))
    cells, by_cell = [], []
    for (problem, level), shift in np.ndenumerate(shifts):
        cells.append(cell({"init": f"g{level}"} if level else {}, seeds, f"f{problem}"))
        errors = np.exp(shift + luck[level] + np.sqrt(1 - shared) * rng.normal(size=seeds))
        by_cell.append(runs(best_fitness=errors * 10.0 ** (problem % 7), status=[LIMIT] * seeds))
    return manifest_of(cells, measure=measure), by_cell
