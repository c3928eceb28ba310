"""What culling would have gained on runs that were left to finish, beside restarts at a fixed cut-off."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from hpcevo.algorithms.observer import EARLY_GENERATION
from hpcevo.algorithms.stop_rules.cull_model import FRUITLESS, Predictor
from hpcevo.culling.costs import Curve, stage_factors
from hpcevo.culling.runs import ProblemRuns

MIN_SUCCESSES = 20
"""Resampling fewer says too little about what other seeds would do."""
RESAMPLES = 2000
_MAX_GROUPS = 1000
_TAILS = (0.025, 0.975)


class Estimate(NamedTuple):
    """With its 95% interval. NaN is unknown."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Policy:
    """What came of one way to stop runs."""

    generation: int | None
    """At which it stops them."""
    stopped: int
    successes: int
    successes_lost: int
    cpu_seconds: float
    successes_per_cpu_hour: Estimate
    gain: Estimate
    """Its successes per CPU-hour over those of leaving all runs alone."""


@dataclass(frozen=True)
class Account:
    problem: str
    runs: int
    timed_runs: int
    """How many were done again, to see what stopping saves. With none, all generations cost the same."""
    unculled: Policy
    culled: Policy
    restart: Policy | None
    """At the cut-off that did best on the training runs, if the model has one."""
    restart_in_hindsight: Policy
    """At the one that does best on these very runs, which flatters it."""
    culled_over_restart: Estimate
    """Over the first of the two that there is."""
    training_cpu_seconds: float
    break_even_runs: Estimate
    """After how many culled runs the CPU time saved equals the training's. Infinity is never."""


def best_cut_off(runs: ProblemRuns, curve: Curve) -> int:
    """The generation after which giving up yields the most successes a second; the latest on ties."""
    order = np.argsort(runs.generations, kind="stable")
    generations, factors = runs.generations[order], stage_factors(runs, curve)[order]
    # Between two successes, a later cut-off only costs more.
    cut_offs = np.unique([*runs.generations[runs.solved], generations[-1]]).clip(1)[::-1]
    last = np.searchsorted(generations, cut_offs, side="right") - 1
    unfinished = factors.sum(axis=0) - factors.cumsum(axis=0)[last]
    seconds = runs.cpu_seconds[order].cumsum()[last] + (unfinished * curve.stages(cut_offs)).sum(axis=1)
    return int(cut_offs[np.argmax(runs.solved[order].cumsum()[last] / np.maximum(seconds, 1e-12))])


class _Totals(NamedTuple):
    """Sums over the runs themselves, and then over each resample of their seeds."""

    successes: np.ndarray
    seconds: np.ndarray

    @property
    def rate(self) -> np.ndarray:
        return 3600 * self.successes / self.seconds


class _Ledger:
    """Replays policies on one problem's runs. All share the same resamples, so comparisons are paired."""

    def __init__(self, runs: ProblemRuns, curve: Curve) -> None:
        self.runs, self.curve, self.factors = runs, curve, stage_factors(runs, curve)
        self.groups = runs.seed_groups(_MAX_GROUPS)
        count = self.groups.max() + 1
        drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        self.weights = np.vstack([np.ones(count), drawn])
        self.is_enough = len(np.unique(runs.seed[runs.solved])) >= MIN_SUCCESSES
        self.unculled = _Totals(self.sums(runs.solved), self.sums(runs.cpu_seconds))

    def sums(self, values: np.ndarray) -> np.ndarray:
        return self.weights @ np.bincount(self.groups, values)

    def estimate(self, values: np.ndarray) -> Estimate:
        if not self.is_enough or np.isnan(values[0]):
            return Estimate(float(values[0]), math.nan, math.nan)
        return Estimate(float(values[0]), *np.nanquantile(values, _TAILS, method="inverted_cdf").tolist())

    def rate(self, totals: _Totals) -> Estimate:
        count, hours = totals.successes[0], totals.seconds[0] / 3600
        if self.is_enough and count >= MIN_SUCCESSES:
            return self.estimate(totals.rate)
        # Poisson's exact interval, which is wide enough for a few successes and even for none.
        low, high = np.nan_to_num(gammaincinv([count, count + 1], _TAILS)) / hours
        return Estimate(float(count / hours), float(low), float(high))

    def policy(self, generation: int | None, chosen: np.ndarray | bool) -> tuple[Policy, _Totals]:
        """Stop the chosen runs at this generation, if they get past it."""
        runs = self.runs
        stopped = chosen & (runs.generations > (generation or 0))
        seconds = np.where(stopped, self.factors @ self.curve.stages(generation or 0), runs.cpu_seconds)
        totals = _Totals(self.sums(runs.solved & ~stopped), self.sums(seconds))
        policy = Policy(
            generation=generation,
            stopped=int(stopped.sum()),
            successes=int(totals.successes[0]),
            successes_lost=int(np.sum(runs.solved & stopped)),
            cpu_seconds=float(totals.seconds[0]),
            successes_per_cpu_hour=self.rate(totals),
            gain=self.estimate(totals.rate / self.unculled.rate),
        )
        return policy, totals

    def break_even(self, culled: _Totals, training_seconds: float) -> Estimate:
        """A culled run saves what its successes would cost without culling, less its own cost."""
        saved = self.unculled.seconds * (culled.successes / self.unculled.successes) - culled.seconds
        runs = np.ceil(training_seconds * self.sums(np.ones(len(self.runs))) / saved)
        return self.estimate(np.where(saved <= 0, math.inf, runs if training_seconds else math.nan))


def account(problem: str, runs: ProblemRuns, predictor: Predictor, curve: Curve) -> Account:
    """The worth of a predictor on runs that it was not trained on."""
    ledger = _Ledger(runs, curve)
    fruitless = predictor.rules.labels(runs.early, len(runs)) == FRUITLESS
    with np.errstate(divide="ignore", invalid="ignore"):
        culled, totals = ledger.policy(EARLY_GENERATION, fruitless)
        hindsight = ledger.policy(best_cut_off(runs, curve), True)
        rival = ledger.policy(predictor.restart_after, True) if predictor.restart_after else hindsight
        return Account(
            problem=problem,
            runs=len(runs),
            timed_runs=curve.timed_runs,
            unculled=ledger.policy(None, False)[0],
            culled=culled,
            restart=rival[0] if predictor.restart_after else None,
            restart_in_hindsight=hindsight[0],
            culled_over_restart=ledger.estimate(totals.rate / rival[1].rate),
            training_cpu_seconds=predictor.training_cpu_seconds,
            break_even_runs=ledger.break_even(totals, predictor.training_cpu_seconds),
        )
