"""The runs as Arrow tables, one row a run: what the exports and `Results.runs` are made from."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from hpcevo.core.record import STATUSES
from hpcevo.store import Block, Ragged, Reader


def _array(values: object, dtype: str) -> pa.Array:
    if isinstance(values, Ragged):
        return pa.LargeListArray.from_arrays(values.offsets, _array(values.values, dtype))
    return pa.array(values, pa.type_for_alias(dtype))


def scalar_columns(reader: Reader) -> list[str]:
    """The stored columns that have one value a run."""
    return [name for name, column in reader.manifest.columns.items() if not column.ragged]


def to_table(reader: Reader, block: Block) -> pa.Table:
    """`problem`, `slot`, `generator`, the swept parameters and `seed`, and then the block's columns."""
    columns = {name: pa.array(labels).take(block["cell"]) for name, labels in reader.labels.items()}
    columns |= {"seed": pa.array(block["seed"]), "status": pa.array(STATUSES).take(block["status"])}
    for name, column in reader.manifest.columns.items():
        if name in block.columns and name not in columns:
            columns[name] = _array(block[name], column.dtype)
    return pa.table(columns)


def tables(reader: Reader, columns: Iterable[str]) -> Iterator[pa.Table]:
    """All the runs, a few megabytes at a time. The first table is empty, so that there always is one."""
    columns = list(columns)
    yield to_table(reader, reader.read_cell(len(reader.manifest.cells), columns))
    for block in reader.blocks(columns):
        yield to_table(reader, block)
