"""The analysis of a whole sweep."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hpcevo.analysis.comparison import (
    Comparison,
    adjust,
    compare,
    fail_unequally,
    interact,
    with_seeds_needed,
)
from hpcevo.analysis.design import Design, changes, is_replicated
from hpcevo.analysis.obstacles import Obstacle
from hpcevo.analysis.samples import Runs, Sample, make_samples, pair
from hpcevo.analysis.summary import Summary, summarise
from hpcevo.core.manifest import Cell, Manifest

DEFAULT_MARGIN = 0.15
"""For generations to solve. Fitness has no natural scale, and so no default."""

Draws = dict[str, float | None]
"""The mean number of values that a cell's runs take from each slot, or None if it has no runs."""
DrawReader = Callable[[Sequence[Sample]], list[Draws]]


@dataclass(eq=False)
class CellResult:
    index: int
    cell: Cell
    sample: Sample
    summary: Summary
    draws: Draws
    maximize: bool
    """Whether more of the measure is better."""
    changed: list[str]
    """The slots whose generator is not the baseline's."""
    is_combination: bool
    baseline: CellResult | None = None
    singles: list[CellResult] | None = None
    comparison: Comparison | None = None
    interaction: Comparison | None = None
    obstacle: Obstacle | None = None
    """Why it has no comparison, unless it is a baseline."""

    @property
    def is_baseline(self) -> bool:
        return not self.changed

    @property
    def tried(self) -> list[str]:
        """The changed slots that its runs drew from."""
        return [slot for slot in self.changed if self.draws[slot]]

    @property
    def untried(self) -> list[str]:
        """The changed slots that its runs never drew from. A cell without runs has none."""
        return [slot for slot in self.changed if self.draws[slot] == 0]

    @property
    def verdict(self) -> str | None:
        return "baseline" if self.is_baseline else self.comparison.verdict if self.comparison else None

    @property
    def asked(self) -> int:
        """The number of seeds that the job asks for."""
        return sum(stop - start for start, stop in self.cell.seeds)


@dataclass(frozen=True)
class Analysis:
    manifest: Manifest
    runs: Runs
    cells: list[CellResult]
    margin: float | None

    @property
    def timed(self) -> bool:
        """Whether the measure is the time to solve."""
        return self.manifest.measure == "generations"

    @property
    def comparisons(self) -> list[Comparison]:
        return [result.comparison for result in self.cells if result.comparison]

    @property
    def tests(self) -> list[Comparison]:
        """All that Holm's procedure adjusts over."""
        return _family(self.cells)


def _family(results: list[CellResult]) -> list[Comparison]:
    return [test for result in results for test in (result.comparison, result.interaction) if test]


def _cell_results(manifest: Manifest, runs: Runs, read_draws: DrawReader) -> list[CellResult]:
    design = Design(manifest)
    samples = make_samples(manifest, runs)
    results = []
    for index, (cell, sample, draws) in enumerate(
        zip(manifest.cells, samples, read_draws(samples), strict=True)
    ):
        maximize = manifest.measure != "generations" and manifest.problems[cell.problem].maximize
        summary = summarise(sample, runs, maximize)
        changed = list(changes(cell, manifest.baseline))
        results.append(
            CellResult(index, cell, sample, summary, draws, maximize, changed, design.is_combination(cell))
        )
    for result in results:
        if not result.is_baseline and (place := design.baseline(result.cell)) is not None:
            result.baseline = results[place]
        if result.is_combination and (places := design.singles(result.cell)):
            result.singles = [results[place] for place in places]
    return results


def _obstacle(manifest: Manifest, result: CellResult) -> Obstacle | None:
    if manifest.cull:
        return Obstacle.CULLED
    if result.baseline and fail_unequally(result.sample, result.baseline.sample):
        return Obstacle.UNEQUAL_FAILURES
    if not result.baseline or not len(pair(result.sample, result.baseline.sample)[0]):
        return Obstacle.NO_PAIRS
    if not result.tried:
        return Obstacle.NO_DRAWS
    if not is_replicated(result.cell, result.tried, manifest):
        return Obstacle.NOT_SEEDED
    return None


def _interaction(result: CellResult, margin: float | None) -> Comparison | None:
    if not (result.baseline and result.singles):
        return None
    family = [result, *result.singles]
    if any(each.obstacle in (Obstacle.CULLED, Obstacle.UNEQUAL_FAILURES) for each in family):
        return None
    if len({slot for each in family for slot in each.tried}) < 2:  # it is one of its own parts
        return None
    singles = [single.sample for single in result.singles]
    return interact(result.sample, singles, result.baseline.sample, result.maximize, margin)


def _judge(manifest: Manifest, results: list[CellResult], margin: float | None) -> None:
    for result in results:
        if not result.is_baseline:
            result.obstacle = _obstacle(manifest, result)
    for result in results:
        if result.baseline and not result.obstacle:
            result.comparison = compare(result.sample, result.baseline.sample, result.maximize, margin)
        result.interaction = _interaction(result, margin)
    family = _family(results)
    equivalences = sum(test.p_equivalence is not None for test in family)
    adjusted = iter(adjust(family))
    for result in results:
        if result.comparison and result.baseline:
            samples = result.sample, result.baseline.sample
            result.comparison = with_seeds_needed(next(adjusted), *samples, margin, equivalences)
        if result.interaction:
            result.interaction = next(adjusted)


def analyse(manifest: Manifest, runs: Runs, read_draws: DrawReader) -> Analysis:
    """Summarise every cell, and compare each with its baseline.

    `read_draws` gives each sample's draws, whose columns are too many to hold in `runs`.
    """
    margin = manifest.margin or (DEFAULT_MARGIN if manifest.measure == "generations" else None)
    results = _cell_results(manifest, runs, read_draws)
    _judge(manifest, results, margin)
    return Analysis(manifest, runs, results, margin)
