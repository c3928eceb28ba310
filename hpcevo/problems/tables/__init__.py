"""Reads columns of numbers from CSV, TSV, Excel and Parquet files, as people save them.

A format's reader finds the header and gives the cells below it. What they mean is decided in one place.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from hpcevo.core.errors import InputError, within
from hpcevo.problems.limits import MAX_FILE_BYTES, check_limit
from hpcevo.problems.tables.cells import Table
from hpcevo.problems.tables.header import choose_columns
from hpcevo.problems.tables.numbers import read_numbers
from hpcevo.problems.tables.spaces import check_spaces

_OTHER_FORMATS = {
    *(".xls", ".xlsb", ".ods", ".numbers"),
    *(".gz", ".zip"),
    *(".h5", ".npy", ".npz", ".feather", ".arff"),
}


def _read[T](
    path: Path, target: str | None, sheet: str | None, encoding: str, take: Callable[[Table], T]
) -> T:
    """What `take` makes of the table, while its file is open."""
    suffix = path.suffix.casefold()
    if suffix in _OTHER_FORMATS:
        raise InputError(f"cannot read {suffix} files; save the table as .csv, .xlsx or .parquet")
    if suffix in (".xlsx", ".xlsm"):
        from hpcevo.problems.tables.excel import read_excel

        return take(read_excel(path, target, sheet))
    if sheet is not None:
        raise InputError("only an Excel file has a `sheet`")
    if suffix in (".parquet", ".pq"):
        from hpcevo.problems.tables.parquet import read_parquet

        return read_parquet(path, take)
    from hpcevo.problems.tables.text import read_text

    return read_text(path, target, encoding, take)


def read_columns(
    path: Path,
    target: str | None,
    inputs: Sequence[str] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> tuple[list[str], np.ndarray]:
    """The names and values, of shape (columns, rows), of the target and then the inputs.

    Without `inputs` they are all the other columns, and without `target` the table must have only one.
    """

    def take(table: Table) -> tuple[list[str], np.ndarray]:
        chosen = choose_columns(table, target, inputs)
        check_spaces(table, chosen[0], named=target is not None)
        return [table.names[index] for index in chosen], read_numbers(table, chosen, decimal)

    with within(path.name):
        try:
            check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes")
            columns = _read(path, target, sheet, encoding, take)
        except OSError as error:
            raise InputError(f"cannot read it: {error.strerror or error}") from None
    pa.default_memory_pool().release_unused()
    return columns
