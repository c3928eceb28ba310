"""Refuses columns that are separated by spaces, which could pass for one column with grouped thousands."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hpcevo.problems.tables.cells import Cells, as_numpy

SEPARATE = "separate the columns by commas, semicolons or tabs, not by spaces"
_TWO_NUMBERS = r'\d[."]? +"?[-+−]?[.,]?\d'


def _starts_with_row_labels(column: pa.ChunkedArray) -> bool:
    """Whether each cell's first word is a whole number above the one before, as row numbers and days are."""
    labels = pc.replace_substring_regex(pc.utf8_trim_whitespace(column), r"^(\d+) .*$", r"\1")
    if not pc.all(pc.match_substring_regex(labels, r"^\d+$")).as_py():
        return False
    return len(labels) > 1 and bool((np.diff(as_numpy(labels.cast(pa.float64()))) > 0).all())


def check_spaces(cells: Cells, index: int, named: bool) -> None:
    """Raise InputError if a table's only column may be several. `named` is whether the job gave its name."""
    column = cells.columns[index]
    if sum(map(bool, cells.names)) > 1 or column.type != pa.string():
        return
    spaced = pc.match_substring_regex(column, _TWO_NUMBERS)
    if not pc.any(spaced).as_py():
        return
    several_names = " " in cells.names[index] and not named
    if several_names or (pc.all(spaced).as_py() and _starts_with_row_labels(column)):
        position = pc.indices_nonzero(spaced)[0].as_py()
        cause = f"{str(column[position])!r:.40} looks like several columns; {SEPARATE}"
        raise cells.fault(position, index, f"{cause}. If the spaces group thousands, take them out")
