"""Verdicts

Error rates and power of the whole analysis, on the simulated studies of tests/analysis/studies.py.
"""

import numpy as np

from tests.analysis.studies import coverage, finds_slowdown, watched_study
from tests.benchmarks.harness import Row

STUDIES = 400


def measure(scratch):
    rng = np.random.default_rng(0)
    for name, problems, generators in (
        ("1 comparison", "q", "a"),
        ("3 problems × 2 generators", "pqr", "ab"),
    ):
        for basis in ("dominance", "generations"):
            false = np.mean([watched_study(rng, problems, generators, basis) for _ in range(STUDIES)])
            yield Row("false findings in 7 looks", f"{name}, {basis}", "%", 100 * false, target=5)
    for name, shared in (("independent", 0.0), ("correlated by seed", 0.5)):
        missed = 1 - np.mean([finds_slowdown(rng, shared) for _ in range(STUDIES)])
        yield Row("20% slowdown missed", f"10 problems, 100 seeds, {name}", "%", 100 * missed, target=20)
    for slowdown, seeds in ((1, 15), (1.5, 30), (9, 30)):
        for name, share in zip(
            ("one problem", "pooled"), coverage(rng, slowdown, seeds, STUDIES), strict=True
        ):
            case = f"A = {1 / (1 + slowdown):g}, {seeds} seeds, {name}"
            yield Row("intervals that miss", case, "%", 100 * (1 - share), target=7)
