"""Tables in Parquet files."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from hpcevo.core.errors import InputError
from hpcevo.problems.limits import check_size
from hpcevo.problems.tables.cells import Cells
from hpcevo.problems.tables.header import tidy


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers as float64, and anything else, or anything with gaps, as text."""
    if not column.null_count and (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
        return column.cast(pa.float64(), safe=False)
    try:
        return column.cast(pa.string()).fill_null("")
    except pa.ArrowException:
        return pa.chunked_array([pa.repeat(f"{column.type!s:.16}", len(column))])


def read_parquet(path: Path) -> Cells:
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            # pandas adds a column for an index that has no name.
            names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
            check_size(file.metadata.num_rows, len(names))
            table = file.read(names, use_threads=False)
    except pa.ArrowException as error:
        raise InputError(f"it is not a readable Parquet file ({error})") from None
    names = [tidy(name) or f"column {index + 1}" for index, name in enumerate(table.column_names)]
    return Cells(names, [_plain(column) for column in table.columns], np.arange(table.num_rows) + 1)
