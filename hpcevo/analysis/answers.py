"""What an analysis holds: a result for each cell, and for each level of each factor."""

from dataclasses import dataclass

import numpy as np

from hpcevo.analysis.comparison import Comparison
from hpcevo.analysis.design import Contrast, Design
from hpcevo.analysis.measures import Measure
from hpcevo.analysis.obstacles import Obstacle
from hpcevo.analysis.pairing import Match
from hpcevo.analysis.runs import Runs
from hpcevo.analysis.samples import Sample
from hpcevo.analysis.summary import Summary
from hpcevo.core.factors import Factor
from hpcevo.core.manifest import Cell, Manifest

Draws = dict[str, float | None]
"""The mean number of values that a cell's runs take from each slot. None without the slot or runs."""


@dataclass(eq=False, slots=True, kw_only=True)
class Judged:
    """What has a comparison, or else a reason why it has none."""

    comparison: Comparison | None = None
    obstacle: Obstacle | None = None

    @property
    def verdict(self) -> str | None:
        return self.comparison.verdict if self.comparison else None

    @property
    def differs(self) -> bool:
        return self.comparison is not None and self.comparison.differs


@dataclass(eq=False, slots=True)
class CellResult(Judged):
    """A cell, which is compared with its baseline."""

    index: int
    cell: Cell
    setting: int
    """Cells that differ only in their generators have the same number."""
    sample: Sample
    summary: Summary
    draws: Draws
    changed: list[str]
    """The slots whose generator is not the baseline's."""
    is_combination: bool
    baseline: CellResult | None = None
    singles: list[CellResult] | None = None
    interaction: Comparison | None = None

    @property
    def maximize(self) -> bool:
        return self.sample.maximize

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
        return "baseline" if self.is_baseline else super().verdict

    @property
    def asked(self) -> int:
        """The number of seeds that the job asks for."""
        return sum(stop - start for start, stop in self.cell.seeds)


@dataclass(eq=False, slots=True)
class LevelResult(Judged):
    """A level of a factor, which is compared with the reference."""

    factor: Factor
    contrast: Contrast
    problem: str | None
    """None if it pools several."""
    matches: list[Match]
    """Those that it pools. They leave out any that could not be judged alone for want of draws or seeding."""
    overall: LevelResult | None = None
    """The same contrast with the problems pooled, if this is one of them."""


@dataclass(frozen=True)
class Analysis:
    manifest: Manifest
    design: Design
    measure: Measure
    cells: list[CellResult]
    factors: dict[Factor, list[LevelResult]]
    """Each factor that varies, but for the problem."""
    tests: list[Comparison]
    """All that Holm's procedure adjusts over."""
    obstacle: Obstacle | None
    """What keeps the whole sweep from verdicts."""

    @property
    def timed(self) -> bool:
        """Whether cells' means are of a cost to solve."""
        return self.measure.timed

    @property
    def runs(self) -> Runs:
        return self.measure.runs

    @property
    def margin(self) -> float | None:
        return self.measure.margin

    @property
    def order(self) -> np.ndarray:
        """For each row of `runs`, a rank within its problem. Lower is better, and failed runs are last."""
        return self.measure.order

    @property
    def comparisons(self) -> list[Comparison]:
        """Those of single cells with their baselines."""
        return [result.comparison for result in self.cells if result.comparison]
