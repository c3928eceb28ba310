"""A sweep's results as DataFrames."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hpcevo.analysis.reading import analyse_store
from hpcevo.analysis.records import cell_records
from hpcevo.errors import choose
from hpcevo.export.table import scalar_columns, to_table
from hpcevo.store import Block, Reader

_TEXTS = ("verdict", "no_verdict_reason", "basis", "interaction_verdict")


def run_frame(reader: Reader, block: Block) -> pd.DataFrame:
    """One row a run, with the number of its cell."""
    return to_table(reader, block).to_pandas().assign(cell=block["cell"])


def cell_frame(records: list[dict[str, Any]]) -> pd.DataFrame:
    """One row a cell. A number that no cell has is still a column of floats."""
    frame = pd.DataFrame(records).rename_axis("cell")
    return frame.astype({name: float for name in frame if name not in _TEXTS and frame[name].isna().all()})


class Results:
    """A sweep as it was when it was loaded. Each table is read when it is first used."""

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self.directory = Path(directory).expanduser().absolute()
        self._reader = Reader(self.directory)
        self.manifest = self._reader.manifest

    @cached_property
    def runs(self) -> pd.DataFrame:
        """Every stored run, by cell and then seed. Its `cell` is a row of `cells`."""
        return run_frame(self._reader, self._reader.read(scalar_columns(self._reader)))

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Each cell's statistics and verdict, as `hpcevo report --json` gives them."""
        return cell_frame(cell_records(analyse_store(self._reader)))

    def arrays(self, column: str) -> list[np.ndarray]:
        """A column that holds an array for each row of `runs`, such as `trace_best`."""
        ragged = [name for name, kind in self.manifest.columns.items() if kind.ragged]
        column = choose(column, ragged, "column of arrays")
        return list(self._reader.read([column])[column])

    def report(
        self, output: str | os.PathLike[str] | None = None, *, pdf: bool = False, trust: bool = False
    ) -> Path:
        """Write the page of `hpcevo report` to the sweep's directory or to `output`, and return its path.

        Only with `trust` does it run the code that the sweep names, for its exhibits and generators' plots.
        """
        from hpcevo.report.page import write_report

        directory = Path(output).expanduser() if output else self._reader.directory
        return write_report(self._reader, analyse_store(self._reader), directory, pdf, trust)

    def __reduce__(self) -> tuple[Callable[..., Results], tuple[Path]]:
        return Results, (self.directory,)

    def __repr__(self) -> str:
        return f"<Results of {self.manifest.name!r}: {len(self.manifest.cells)} cells in {self.directory}>"


def load(directory: str | os.PathLike[str]) -> Results:
    """The results in a sweep's directory, whether it is finished, stopped or still running."""
    return Results(directory)
