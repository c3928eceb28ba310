"""Learns a model from a sweep, and says how well it predicts runs that it has not seen."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from hpcevo.algorithms.observer import EARLY_GENERATION
from hpcevo.algorithms.stop_rules.cull_model import (
    FRUITFUL,
    FRUITLESS,
    PREFIX,
    Model,
    Predictor,
    model_text,
)
from hpcevo.algorithms.stop_rules.rule_lists import Rule, RuleList
from hpcevo.core.errors import InputError, choose, within
from hpcevo.core.spans import joined
from hpcevo.culling.accounting import best_cut_off
from hpcevo.culling.antminer import Settings, learn
from hpcevo.culling.costs import even_curve
from hpcevo.culling.runs import ProblemRuns, Sweep
from hpcevo.execute.cores import allowed_cores

FOLDS = 10
MAX_RULES = 1000
_KEEP_ALL = RuleList((Rule((), FRUITFUL),))


@dataclass(frozen=True)
class Training:
    """One problem's predictor, and the runs that it was learnt from."""

    predictor: Predictor
    runs: ProblemRuns
    fold_accuracies: list[tuple[int, int]]
    """The runs that were predicted rightly, and all runs, of each fold."""

    def remarks(self) -> list[str]:
        """What each rule decides of the training runs."""
        rules = self.predictor.rules
        deciders = rules.deciders(self.runs.early, len(self.runs))
        decided = np.bincount(deciders, minlength=len(rules.rules))
        solved = np.bincount(deciders[self.runs.solved], minlength=len(rules.rules))
        return [f"{good} of {count} solved" for good, count in zip(solved, decided, strict=True)]

    def findings(self) -> Iterator[str]:
        count, solved = len(self.runs), int(self.runs.solved.sum())
        yield f"{count:,} runs were still going at generation {EARLY_GENERATION}, and {solved:,} were solved."
        if self.fold_accuracies:
            right, sizes = np.array(self.fold_accuracies).T
            error = np.std(right / sizes, ddof=1) / math.sqrt(len(sizes))
            yield (
                f"Accuracy {right.sum() / count:.1%} ± {error:.1%} "
                f"({len(sizes)}-fold cross-validation by seed); "
                f"majority class {max(solved, count - solved) / count:.1%}."
            )
        if len(self.predictor.rules.rules) == 1:
            fate = "no run" if self.predictor.rules == _KEEP_ALL else "every run"
            yield f"The rules tell no runs apart: they stop {fate} at generation {EARLY_GENERATION}."


def _labels(runs: ProblemRuns) -> np.ndarray:
    return np.where(runs.solved, FRUITFUL, FRUITLESS)


def _learn(runs: ProblemRuns, names: Sequence[str], settings: Settings) -> RuleList:
    columns = {name: runs.early[name] for name in names}
    return learn(columns, _labels(runs), settings) if len(runs) else _KEEP_ALL


def _fold(
    runs: ProblemRuns, held_out: np.ndarray, names: Sequence[str], settings: Settings
) -> tuple[int, int]:
    rules, test = _learn(runs.only(~held_out), names, settings), runs.only(held_out)
    return int(np.sum(rules.labels(test.early, len(test)) == _labels(test))), len(test)


def _train(sweep: Sweep, label: str, names: Sequence[str], min_runs: int | None) -> Training:
    everything = sweep.runs[label]
    runs = everything.only(everything.going)
    # Otherwise lists would grow with the noise in a large sweep, and the time with its square.
    settings = Settings(min_cases=min_runs or max(Settings.min_cases, len(runs) // MAX_RULES))
    folds = runs.seed_groups(FOLDS)
    masks = [folds == fold for fold in np.unique(folds)] if folds.any() else []
    with ThreadPoolExecutor(allowed_cores()[0]) as pool:
        rules = pool.submit(_learn, runs, names, settings)
        accuracies = list(pool.map(lambda mask: _fold(runs, mask, names, settings), masks))
    predictor = Predictor(
        rules=rules.result(),
        fingerprint=sweep.manifest.problems[label].fingerprint,
        trained_seeds=joined(s for cell in sweep.manifest.cells if cell.problem == label for s in cell.seeds),
        training_cpu_seconds=float(f"{everything.cpu_seconds.sum():.6g}"),
        # A timed curve would make the model differ from one training to the next.
        restart_after=best_cut_off(everything, even_curve(everything)),
    )
    return Training(predictor, runs, accuracies)


def _changes(sweep: Sweep, wanted: Sequence[str]) -> list[str]:
    """The early changes to learn from: those that are wanted, or all that the algorithm reported."""
    going = [runs.only(runs.going) for runs in sweep.runs.values()]
    if not any(map(len, going)):
        raise InputError(f"no run went on past generation {EARLY_GENERATION}, so there is nothing to predict")
    known = [name for name in going[0].early if any((~np.isnan(runs.early[name])).any() for runs in going)]
    if not known:
        raise InputError(f"the algorithm reported nothing to its observer at generation {EARLY_GENERATION}")
    with within("--use"):
        chosen = {choose(PREFIX + name.removeprefix(PREFIX), known, "early change") for name in wanted}
    return [name for name in known if name in chosen or not wanted]


def train(sweep: Sweep, wanted: Sequence[str] = (), min_runs: int | None = None) -> dict[str, Training]:
    """Each problem's training, from the runs of all its cells."""
    names = _changes(sweep, wanted)
    return {label: _train(sweep, label, names, min_runs) for label in sweep.runs}


def trained_text(algorithm: str, trainings: dict[str, Training]) -> str:
    """The model's file, with what is known of each problem and rule in comments."""
    model = Model(algorithm, {label: training.predictor for label, training in trainings.items()})
    findings = {label: list(training.findings()) for label, training in trainings.items()}
    return model_text(model, findings, {label: training.remarks() for label, training in trainings.items()})
