"""What belongs to one paper alone: its figures, theory and findings, in one module or folder each."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from hpcevo.algorithms import BUILT_IN
from hpcevo.algorithms.base import Algorithm

if TYPE_CHECKING:
    from hpcevo.report.exhibits import Paper


class _Entry(NamedTuple):
    exhibits: str
    """Where its function is. That is imported on demand, since it needs pandas."""
    algorithm: str
    axis: str | None = None
    """The parameter that must be swept."""


_PAPERS = (
    _Entry("hpcevo.papers.tsoy:population_exhibits", "ga", "population"),
    _Entry("hpcevo.papers.langdon.exhibits:program_exhibits", "random-programs"),
)


def papers_on(algorithm: type[Algorithm], axes: Sequence[str]) -> list[Paper]:
    """Those that are about this algorithm, or one that it derives from, when these parameters are swept."""
    lineage = {f"{cls.__module__}:{cls.__qualname__}" for cls in algorithm.__mro__}
    return [
        resolve_name(paper.exhibits)
        for paper in _PAPERS
        if BUILT_IN[paper.algorithm] in lineage and paper.axis in (None, *axes)
    ]
