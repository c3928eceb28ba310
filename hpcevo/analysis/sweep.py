"""The analysis of a whole sweep."""

from dataclasses import dataclass

from hpcevo.analysis.comparison import Comparison, adjust, compare, interact, with_seeds_needed
from hpcevo.analysis.design import Design, changes, is_replicated
from hpcevo.analysis.samples import Runs, Sample, make_samples
from hpcevo.analysis.summary import Summary, summarise
from hpcevo.manifest import Cell, Manifest

DEFAULT_MARGIN = 0.15
"""For generations to solve. Fitness has no natural scale, and so no default."""


@dataclass(eq=False)
class CellResult:
    index: int
    cell: Cell
    sample: Sample
    summary: Summary
    maximize: bool
    """Whether more of the measure is better."""
    is_baseline: bool
    is_combination: bool
    baseline: CellResult | None = None
    singles: list[CellResult] | None = None
    comparison: Comparison | None = None
    interaction: Comparison | None = None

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


def _cell_results(manifest: Manifest, runs: Runs) -> list[CellResult]:
    design = Design(manifest)
    results = []
    for index, (cell, sample) in enumerate(zip(manifest.cells, make_samples(manifest, runs), strict=True)):
        maximize = manifest.measure != "generations" and manifest.problems[cell.problem].maximize
        summary = summarise(sample, runs, maximize)
        is_baseline = not changes(cell, manifest.baseline)
        results.append(
            CellResult(index, cell, sample, summary, maximize, is_baseline, design.is_combination(cell))
        )
    for result in results:
        if not result.is_baseline and (place := design.baseline(result.cell)) is not None:
            result.baseline = results[place]
        if result.is_combination and (places := design.singles(result.cell)):
            result.singles = [results[place] for place in places]
    return results


def _judge(manifest: Manifest, results: list[CellResult], margin: float | None) -> None:
    for result in results:
        if result.baseline and is_replicated(result.cell, manifest):
            result.comparison = compare(result.sample, result.baseline.sample, result.maximize, margin)
        if result.baseline and result.singles:
            singles = [single.sample for single in result.singles]
            result.interaction = interact(
                result.sample, singles, result.baseline.sample, result.maximize, margin
            )
    family = _family(results)
    equivalences = sum(test.p_equivalence is not None for test in family)
    adjusted = iter(adjust(family))
    for result in results:
        if result.comparison and result.baseline:
            samples = result.sample, result.baseline.sample
            result.comparison = with_seeds_needed(next(adjusted), *samples, margin, equivalences)
        if result.interaction:
            result.interaction = next(adjusted)


def analyse(manifest: Manifest, runs: Runs) -> Analysis:
    """Summarise every cell, and compare each with its baseline."""
    margin = manifest.margin or (DEFAULT_MARGIN if manifest.measure == "generations" else None)
    results = _cell_results(manifest, runs)
    if not manifest.cull:  # a model may stop more of one generator's runs than of another's
        _judge(manifest, results, margin)
    return Analysis(manifest, runs, results, margin)
