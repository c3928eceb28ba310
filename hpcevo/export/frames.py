"""Runs, cells and comparisons as pandas DataFrames."""

from typing import Any

import pandas as pd

from hpcevo.export.table import to_table
from hpcevo.store import Block, Reader

_TEXTS = ("verdict", "no_verdict_reason", "basis", "interaction_verdict", "level", "reference")


def run_frame(reader: Reader, block: Block) -> pd.DataFrame:
    """One row a run, with the number of its cell."""
    return to_table(reader, block).to_pandas().assign(cell=block["cell"])


def record_frame(records: list[dict[str, Any]]) -> pd.DataFrame:
    """A number that no record has is still a column of floats."""
    frame = pd.DataFrame(records)
    return frame.astype({name: float for name in frame if name not in _TEXTS and frame[name].isna().all()})


def cell_frame(records: list[dict[str, Any]]) -> pd.DataFrame:
    """One row a cell."""
    return record_frame(records).rename_axis("cell")
