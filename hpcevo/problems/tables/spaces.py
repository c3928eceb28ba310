"""Refuses columns that are separated by spaces, which could pass for one column with grouped thousands."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hpcevo.problems.tables.cells import Cells, Table, as_numpy

SEPARATE = "separate the columns by commas, semicolons or tabs, not by spaces"
_TWO_NUMBERS = r'\d[."]? +"?[-+−]?[.,]?\d'


def _starts_with_row_labels(column: pa.ChunkedArray) -> bool:
    """Whether each cell's first word is a whole number above the one before, as row numbers and days are."""
    labels = pc.replace_substring_regex(pc.utf8_trim_whitespace(column), r"^(\d+) .*$", r"\1")
    if not pc.all(pc.match_substring_regex(labels, r"^\d+$")).as_py():
        return False
    return len(labels) > 1 and bool((np.diff(as_numpy(labels.cast(pa.float64()))) > 0).all())


def check_spaces(table: Table, index: int, named: bool) -> None:
    """Raise InputError if a table's only column may be several. `named` is whether the job gave its name."""
    if sum(map(bool, table.names)) > 1:
        return
    texts = [cells for cells in table.batches() if cells.columns[index].type == pa.string()]
    column = pa.chunked_array(
        [chunk for cells in texts for chunk in cells.columns[index].chunks], pa.string()
    )
    spaced = pc.match_substring_regex(column, _TWO_NUMBERS)
    if not pc.any(spaced).as_py():
        return
    several_names = " " in table.names[index] and not named
    if several_names or (pc.all(spaced).as_py() and _starts_with_row_labels(column)):
        position = pc.indices_nonzero(spaced)[0].as_py()
        cause = f"{str(column[position])!r:.40} looks like several columns; {SEPARATE}"
        cells = Cells(table.names, [], np.concatenate([cells.rows for cells in texts]))
        raise cells.fault(position, index, f"{cause}. If the spaces group thousands, take them out")
