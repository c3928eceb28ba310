"""Measures how a run's cost grows with its generations, by doing some of a sweep's runs again."""

import time
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from hpcevo.algorithms.observer import EARLY_GENERATION, Observer
from hpcevo.algorithms.runner import Runner
from hpcevo.core.manifest import Manifest
from hpcevo.culling.costs import Curve, even_curve
from hpcevo.culling.runs import ProblemRuns
from hpcevo.job.study import Study
from hpcevo.store.recognition import continuing

MAX_RUNS = 200


class _Stopwatch(Observer):
    """Notes the CPU time after each generation, and stops the run at a deadline."""

    def __init__(self, *arguments: Any, deadline: float) -> None:
        super().__init__(*arguments)
        self.deadline = deadline
        self.marks = [time.process_time()]

    def __call__(self, *values: Any, **named: Any) -> bool:
        self.marks.append(time.process_time())
        self.culled = not super().__call__(*values, **named) or self.marks[-1] > self.deadline
        return not self.culled


class _Timer:
    """Does the runs of a store's cells, as far as the study still has them."""

    def __init__(self, study: Study, manifest: Manifest, budget: float) -> None:
        places = {cell.key: place for place, cell in enumerate(continuing(manifest, study.manifest).cells)}
        self.places = np.array([places.get(cell.key, -1) for cell in manifest.cells])
        self.deadline = time.process_time() + budget
        work = replace(study.work(), trace=False, stop_rule=None)
        # Workers reuse an instance too, and a new one's first run is dearer.
        self._runner_for = lru_cache(maxsize=4)(lambda place: Runner(work))

    def run(self, stored_cell: int, seed: int) -> tuple[np.ndarray, bool]:
        """The seconds of each generation, and whether the run came to its end."""
        place = int(self.places[stored_cell])
        runner = self._runner_for(place)
        record = runner.run(place, seed, make_observer=partial(_Stopwatch, deadline=self.deadline))
        seconds = np.diff(runner.observer.marks if isinstance(runner.observer, _Stopwatch) else [0.0])
        # A stopped run is written up like any other, so that belongs with the set-up.
        seconds[:1] += max(record["cpu_seconds"] - seconds.sum(), 0)
        return seconds, record["status"] in ("solved", "limit")


def _mean_curve(samples: list[np.ndarray], longest: int) -> Curve:
    """Each generation costs its mean over the runs that reached it; later ones, as the last half did."""
    places = np.concatenate([np.arange(len(sample)) for sample in samples])
    means = np.bincount(places, np.concatenate(samples)) / np.bincount(places)
    end = max(longest, len(means) + 1)
    beyond = means[len(means) // 2 :].mean() * (end - len(means))
    return Curve(np.r_[1 : len(means) + 1, end], np.append(means, beyond).cumsum())


def timed_curve(study: Study, manifest: Manifest, runs: ProblemRuns, budget: float) -> Curve:
    """The curve of as many runs as `budget` CPU seconds allow, or the even one if those tell too little."""
    timer = _Timer(study, manifest, budget)
    samples, then, now = [], 0.0, 0.0
    for row in np.random.default_rng(0).permutation(np.flatnonzero(timer.places[runs.cell] >= 0))[:MAX_RUNS]:
        # Some algorithms cannot be stopped soon, so a run starts only if its first generations fit.
        first_generations = (
            runs.cpu_seconds[row] * EARLY_GENERATION / max(runs.generations[row], EARLY_GENERATION)
        )
        if time.process_time() + first_generations >= timer.deadline:
            break
        seconds, ended = timer.run(runs.cell[row], int(runs.seed[row]))
        samples.append(seconds)
        if ended:
            then, now = then + runs.cpu_seconds[row], now + seconds.sum()
    if max(map(len, samples), default=0) <= EARLY_GENERATION:
        return even_curve(runs)
    curve = _mean_curve(samples, int(runs.generations.max()))
    # The sweep may have run on a faster or a slower machine.
    scale = then / now if now else runs.cpu_seconds.sum() / curve(runs.generations).sum()
    return Curve(curve.generations, curve.seconds * scale, len(samples))
