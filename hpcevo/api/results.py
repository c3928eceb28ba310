"""A sweep's results as DataFrames."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hpcevo.analysis.importance import importance_records
from hpcevo.analysis.reading import analyse_store
from hpcevo.analysis.records import cell_records, level_records
from hpcevo.analysis.sweep import Question
from hpcevo.core.errors import choose
from hpcevo.export.frames import cell_frame, record_frame, run_frame
from hpcevo.export.table import scalar_columns
from hpcevo.store import Reader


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

    def compare(self, by: str, reference: Any = None, measure: str | None = None) -> pd.DataFrame:
        """Each level of a factor against a reference, as `hpcevo compare --json` gives them.

        Args:
            by: `algorithm`, `generator` or a swept parameter.
            reference: One of its levels; by default the first, or the baseline generator.
            measure: `dominance`, `anytime`, or a numeric column such as `evaluations`; by default the job's.
        """
        return record_frame(level_records(analyse_store(self._reader, Question(by, reference, measure))))

    def importance(self) -> pd.DataFrame:
        """The share of the variation that is due to each factor, each pair, other effects and the seed."""
        return record_frame(importance_records(analyse_store(self._reader)))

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
        from hpcevo.papers import papers_on
        from hpcevo.report.page import write_report

        directory = Path(output).expanduser() if output else self._reader.directory
        return write_report(self._reader, analyse_store(self._reader), directory, pdf, trust, papers_on)

    def __reduce__(self) -> tuple[Callable[..., Results], tuple[Path]]:
        return Results, (self.directory,)

    def __repr__(self) -> str:
        return f"<Results of {self.manifest.name!r}: {len(self.manifest.cells)} cells in {self.directory}>"


def load(directory: str | os.PathLike[str]) -> Results:
    """The results in a sweep's directory, whether it is finished, stopped or still running."""
    return Results(directory)
