"""The sections that an algorithm adds to its own reports."""

import inspect
from typing import Any

from hpcevo.algorithms import find_algorithm
from hpcevo.algorithms.base import Algorithm, Exhibit
from hpcevo.analysis.reading import counted_rows, read_rows
from hpcevo.analysis.sweep import Analysis
from hpcevo.core.files import JobFiles
from hpcevo.report.numbers import number
from hpcevo.report.tables import Table, make_table
from hpcevo.store import Reader


def make_exhibits(
    reader: Reader, analysis: Analysis, records: list[dict[str, Any]], files: JobFiles
) -> list[Exhibit]:
    """From the runs that count. It calls the algorithm, if `files` will load it, so it may raise anything."""
    manifest = analysis.manifest
    algorithm = find_algorithm(manifest.algorithm.reference, files)
    rows = counted_rows(analysis)
    if inspect.getattr_static(algorithm, "exhibits") is vars(Algorithm)["exhibits"] or not len(rows):
        return []

    from hpcevo.export.frames import cell_frame, run_frame
    from hpcevo.export.table import scalar_columns

    problems = [manifest.problems[cell.problem] for cell in manifest.cells]
    cells = cell_frame(records).assign(
        maximize=[problem.maximize for problem in problems],
        parameters=[cell.parameters for cell in manifest.cells],
        problem_options=[problem.options for problem in problems],
    )
    runs = run_frame(reader, read_rows(reader, scalar_columns(reader), rows))
    return list(algorithm.exhibits(runs, cells, lambda name: list(read_rows(reader, [name], rows)[name])))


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
