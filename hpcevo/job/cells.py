"""Turns the rows that a plan asks for into cells."""

from collections.abc import Mapping
from typing import Any

from hpcevo.algorithms.runner import CellWork
from hpcevo.core.errors import InputError, within
from hpcevo.core.factors import Row
from hpcevo.core.files import JobFiles
from hpcevo.core.manifest import Cell, Manifest, json_values, key_maker
from hpcevo.generators import Generator
from hpcevo.job.algorithms import JobAlgorithm
from hpcevo.plans import Wanted
from hpcevo.problems.base import Problem

MAX_CELLS = 20_000


class CellMaker:
    """Numbers cells in the order in which they are first asked for. Rows that come to the same share one."""

    def __init__(
        self,
        manifest: Manifest,
        algorithms: Mapping[str, JobAlgorithm],
        problems: Mapping[str, Problem],
        generators: Mapping[str, Generator],
        files: JobFiles,
    ) -> None:
        self._algorithms, self._problems, self._generators, self._files = (
            algorithms,
            problems,
            generators,
            files,
        )
        self._key_of = key_maker(manifest)
        self._resolved: dict[tuple[str, int], tuple[Any, dict[str, Any]]] = {}
        self._numbers: dict[str, int] = {}
        self.work: list[CellWork] = []
        """What a worker needs of each cell."""

    def _parameters(self, row: Row) -> tuple[Any, dict[str, Any]]:
        """Resolved for the row's problem, and the same as JSON values."""
        algorithm = self._algorithms[row.algorithm]
        given = algorithm.parameters(row.parameters)
        key = row.problem, id(given)
        with algorithm.explaining(), within(f"parameters for {row.problem}"):
            if key not in self._resolved:
                resolved = algorithm.cls.resolve(self._problems[row.problem], given, self._files)
                self._resolved[key] = resolved, json_values(resolved)
            generators = {slot: self._generators[label] for slot, label in row.generators.labels.items()}
            algorithm.cls.check_generators(self._resolved[key][0], generators)
        return self._resolved[key]

    def add(self, wanted: Wanted) -> tuple[int, Cell]:
        """The cell's number, and the cell with just these seeds."""
        row, seeds = wanted
        parameters, plain = self._parameters(row)
        slot, generator, labels, seeded = row.generators
        fields = (
            row.problem,
            slot,
            generator,
            plain,
            labels,
            list(seeded),
            [[seeds.start, seeds.stop]],
            row.algorithm,
        )
        cell = Cell(self._key_of(Cell("", *fields)), *fields)
        number = self._numbers.setdefault(cell.key, len(self._numbers))
        if number == MAX_CELLS:
            raise InputError(f"the job exceeds the limit of {MAX_CELLS:,} cells; split it")
        if number == len(self.work):
            self.work.append(CellWork(row.algorithm, row.problem, parameters, tuple(labels.values()), seeded))
        return number, cell
