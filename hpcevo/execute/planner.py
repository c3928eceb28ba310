"""Tells a plan its results in the order in which it asked, and has the store note what it asks next."""

from collections import deque

import cloudpickle
import numpy as np

from hpcevo.execute.messages import Assignment, Batch, NewCell
from hpcevo.job.study import Study
from hpcevo.plans import Wanted
from hpcevo.store import Block, Reader, Writer
from hpcevo.store.block import FAILED, KEYS
from hpcevo.store.text import decoded

type ToDo = list[tuple[int, list[range]]]
"""Cells' numbers, each with seeds that are to be run."""


class Planner:
    def __init__(self, study: Study, writer: Writer) -> None:
        self._study, self._writer = study, writer
        self._columns = study.plan.columns
        self._untold: deque[tuple[Wanted, int]] = deque(study.first_wanted if self._columns else ())
        self._sent_at_start = len(study.cells.work)
        self._runs: dict[int, list[Block]] = {}
        """By cell, the plan's columns of the runs so far."""
        if self._columns:
            with Reader(writer.layout.directory) as reader:
                stored = reader.read(self._columns)
            self._stored = stored.take(np.flatnonzero(stored["status"] != FAILED))  # the others are retried

    @property
    def may_ask_more(self) -> bool:
        return bool(self._untold)

    def assignment(self, worker: int, batch: Batch) -> Assignment:
        """With the cell itself, if the plan added that after the workers' set-up was made."""
        if batch.cell < self._sent_at_start:
            return Assignment(worker, batch)
        return Assignment(
            worker, batch, NewCell(batch.cell, cloudpickle.dumps(self._study.cells.work[batch.cell]))
        )

    def _runs_of(self, cell: int) -> list[Block]:
        if cell not in self._runs:
            place = self._writer.place_of(cell)
            rows = np.arange(*np.searchsorted(self._stored["cell"], [place, place + 1]))
            stored = self._stored.take(rows)
            self._runs[cell] = [Block(stored.columns | {"cell": np.full(len(rows), cell, np.int32)})]
        return self._runs[cell]

    def note(self, block: Block) -> None:
        """Take finished runs of one cell."""
        if self._untold:
            whole = block.completed({name: self._study.manifest.columns[name] for name in self._columns})
            own = decoded(Block({name: whole[name] for name in (*KEYS, *self._columns)}))
            self._runs_of(int(block["cell"][0])).append(own)

    def _results(self, wanted: Wanted, cell: int) -> Block | None:
        """None while some are missing."""
        blocks = self._runs_of(cell)
        if sum(map(len, blocks)) < len(wanted.seeds):
            return None
        if len(blocks) > 1:
            blocks[:] = [Block.join(blocks).settled()]
        first, end = np.searchsorted(blocks[0]["seed"], [wanted.seeds.start, wanted.seeds.stop])
        return blocks[0].take(np.arange(first, end)) if end - first == len(wanted.seeds) else None

    def _ask(self) -> ToDo:
        known, cells = self._study.manifest.cells, []
        for wanted in self._study.plan.ask():
            number, cell = self._study.cells.add(wanted)
            if number == len(known):
                known.append(cell)
            self._untold.append((wanted, number))
            cells.append(cell)
        return self._writer.extend(cells) if cells else []

    def advance(self) -> ToDo:
        """Tell the plan all that it can be told. Returns what it then wants, less what the store has."""
        to_do: ToDo = []
        while self._untold and (runs := self._results(*self._untold[0])) is not None:
            self._study.plan.tell(self._untold.popleft()[0], runs)
            to_do += self._ask()
        return to_do
