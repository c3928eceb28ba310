"""Tables in Parquet files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from hpcevo.core.errors import InputError
from hpcevo.problems.limits import check_size
from hpcevo.problems.tables.cells import Cells, Table
from hpcevo.problems.tables.header import tidy

_LEAST_BATCH_ROWS = 1 << 17
"""Smaller row groups are read together."""


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers as float64, and anything else, or anything with gaps, as text."""
    if not column.null_count and (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
        return column.cast(pa.float64(), safe=False)
    try:
        return column.cast(pa.string()).fill_null("")
    except pa.ArrowException:
        return pa.chunked_array([pa.repeat(f"{column.type!s:.16}", len(column))])


@dataclass(frozen=True)
class _Columns:
    """Those of some row groups. Each is read when it is asked for, so that only one is in memory."""

    file: pyarrow.parquet.ParquetFile
    names: Sequence[str]
    groups: Sequence[int]

    def __getitem__(self, index: int) -> pa.ChunkedArray:
        name = self.names[index]
        namesakes = self.file.read_row_groups(self.groups, [name], use_threads=False)
        place = namesakes.schema.get_all_field_indices(name)[self.names[:index].count(name)]
        return _plain(namesakes.column(place))


def _table(file: pyarrow.parquet.ParquetFile) -> Table:
    # pandas adds a column for an index that has no name.
    stored = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    names = [tidy(name) or f"column {index + 1}" for index, name in enumerate(stored)]
    sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    check_size(sum(sizes), len(names))
    groups_at_once = max(1, _LEAST_BATCH_ROWS // max([1, *sizes]))

    def batches() -> Iterator[Cells]:
        first = 1
        for groups in batched(range(len(sizes)), groups_at_once, strict=False):
            rows = sum(sizes[group] for group in groups)
            yield Cells(names, _Columns(file, stored, groups), range(first, first + rows))
            first += rows

    return Table(names, sum(sizes), batches)


def read_parquet[T](path: Path, take: Callable[[Table], T]) -> T:
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            return take(_table(file))
    except pa.ArrowException as error:
        raise InputError(f"it is not a readable Parquet file ({error})") from None
