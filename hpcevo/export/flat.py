"""CSV and Parquet: one row a run, written a few megabytes at a time."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from hpcevo.export.spreadsheet import DEFUSED, FORMULA
from hpcevo.export.table import scalar_columns, tables
from hpcevo.store import Reader


def _as_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    # Matching the start is much quicker than replacing, and hardly anything matches.
    if not pc.any(pc.match_substring_regex(values, FORMULA)).as_py():
        return values
    return pc.replace_substring_regex(values, FORMULA, DEFUSED)


def _for_spreadsheets(table: pa.Table) -> pa.Table:
    columns = [_as_text(column) if pa.types.is_string(column.type) else column for column in table.columns]
    return pa.table(columns, table.column_names)


def _overlapped(write: Callable[[pa.Table], object], pieces: Iterable[pa.Table]) -> None:
    """Write each table while the next is read. Arrow needs no interpreter for that."""
    with ThreadPoolExecutor(1) as thread:
        writing: Future[object] = thread.submit(lambda: None)
        for table in pieces:
            writing.result()
            writing = thread.submit(write, table)
        writing.result()


def write_csv(reader: Reader, file: BinaryIO) -> None:
    """Floats get the fewest digits that read back exactly. Ragged columns do not fit, and are left out."""
    pieces = map(_for_spreadsheets, tables(reader, scalar_columns(reader)))
    with pyarrow.csv.CSVWriter(file, next(pieces).schema) as writer:
        _overlapped(writer.write_table, pieces)


def write_parquet(reader: Reader, file: BinaryIO) -> None:
    """Ragged columns become lists, and the manifest goes in the file's metadata."""
    pieces = tables(reader, reader.manifest.columns)
    repetitive = [*reader.labels, "status", "message"]
    with pyarrow.parquet.ParquetWriter(file, next(pieces).schema, use_dictionary=repetitive) as writer:
        _overlapped(writer.write_table, pieces)
        writer.add_key_value_metadata({"hpcevo.core.manifest": reader.manifest.to_json()})
