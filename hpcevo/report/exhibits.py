"""The sections that an algorithm, or a paper about it, adds to a report."""

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hpcevo.algorithms.base import Algorithm, Exhibit
from hpcevo.analysis.answers import Analysis
from hpcevo.analysis.reading import read_rows
from hpcevo.analysis.sweep import rivals
from hpcevo.report.numbers import number
from hpcevo.report.tables import Table, make_table
from hpcevo.store import Reader

if TYPE_CHECKING:
    import pandas as pd


class Evidence(NamedTuple):
    """One algorithm's runs that count. The first three are the arguments of `Algorithm.exhibits`."""

    runs: pd.DataFrame
    cells: pd.DataFrame
    read: Callable[[str], list[Any]]
    rivals: Callable[[str, Sequence[Sequence[int]]], list[list[int]]]
    """Given a measure and groups of rows of `cells`, those in each that cannot be told from its first."""


type Paper = Callable[[Evidence], list[Exhibit]]
type Papers = Callable[[type[Algorithm], Sequence[str]], list[Paper]]
"""Gives those that have something to say about an algorithm, when these parameters are swept."""


def _evidence(
    reader: Reader, analysis: Analysis, places: list[int], records: list[dict[str, Any]]
) -> Evidence:
    from hpcevo.export.frames import cell_frame, run_frame
    from hpcevo.export.table import scalar_columns

    results = [analysis.cells[place] for place in places]
    problems = [analysis.manifest.problems[result.cell.problem] for result in results]
    cells = cell_frame([records[place] for place in places]).assign(
        maximize=[problem.maximize for problem in problems],
        parameters=[result.cell.parameters for result in results],
        problem_options=[problem.options for problem in problems],
    )
    rows = np.concatenate([result.sample.rows for result in results])
    runs = run_frame(reader, read_rows(reader, scalar_columns(reader), rows))
    runs["cell"] = np.searchsorted(places, runs["cell"])
    own = {place: row for row, place in enumerate(places)}

    def own_rivals(measure: str, groups: Sequence[Sequence[int]]) -> list[list[int]]:
        found = rivals(analysis, measure, [[places[row] for row in group] for group in groups])
        return [[own[place] for place in group] for group in found]

    return Evidence(runs, cells, lambda name: list(read_rows(reader, [name], rows)[name]), own_rivals)


def make_exhibits(
    reader: Reader,
    analysis: Analysis,
    records: list[dict[str, Any]],
    label: str,
    algorithm: type[Algorithm],
    papers: Papers,
) -> list[Exhibit]:
    """From the cells of the algorithm with this label. It calls a user's code, so it may raise anything."""
    makers = papers(algorithm, analysis.manifest.algorithms[label].axes)
    if inspect.getattr_static(algorithm, "exhibits") is not vars(Algorithm)["exhibits"]:
        makers.append(lambda evidence: algorithm.exhibits(evidence.runs, evidence.cells, evidence.read))
    results = [result for result in analysis.cells if result.cell.algorithm == label]
    if not makers or not any(result.sample for result in results):
        return []
    evidence = _evidence(reader, analysis, [result.index for result in results], records)
    return [exhibit for make in makers for exhibit in make(evidence)]


def exhibit_table(exhibit: Exhibit) -> Table | None:
    if exhibit.table is None or exhibit.table.empty:
        return None
    frame = exhibit.table.reset_index() if any(exhibit.table.index.names) else exhibit.table
    rows = [
        {
            str(key): number(value, 4) if value is None or isinstance(value, float) else str(value)
            for key, value in row.items()
        }
        for row in frame.to_dict("records")
    ]
    numeric = [dtype.kind in "iuf" for dtype in frame.dtypes]
    return make_table(exhibit.name, exhibit.title, rows, max(1, [*numeric, True].index(True)))
