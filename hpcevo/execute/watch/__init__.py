"""Watches a launch for slow runs and for nothing but failures, and carries both over to the next launch."""

import json
from dataclasses import replace
from pathlib import Path

from hpcevo.core.manifest import Manifest
from hpcevo.execute.watch.early_failure import EarlyFailure
from hpcevo.execute.watch.notes import Notes, SlowRun
from hpcevo.execute.watch.slow_runs import SlowRuns
from hpcevo.store.labels import cell_labels, describe_cell


class Watch:
    def __init__(self, manifest: Manifest, directory: Path, has_result: bool) -> None:
        self._manifest, self._directory = manifest, directory
        self._saved = notes = Notes.read(directory)
        places = {cell.key: place for place, cell in enumerate(manifest.cells)}
        self._first_peer: dict[str, int] = {}
        self.slow = SlowRuns([])
        self.note_new_cells()
        self.slow.longest = {self.slow.groups[places[k]]: s for k, s in notes.longest.items() if k in places}
        self.slow.seconds = {
            (places[run.cell], run.seed): run.seconds for run in notes.slow if run.cell in places
        }
        self.failure = EarlyFailure(manifest.job["first_seed"], len(manifest.cells), notes.failed_seeds)
        self.failure.has_result = has_result

    def note_new_cells(self) -> None:
        """A cell's group is the first cell with its algorithm, problem and parameters."""
        groups = self.slow.groups
        for cell in self._manifest.cells[len(groups) :]:
            setting = json.dumps([cell.algorithm, cell.problem, cell.parameters])
            groups.append(self._first_peer.setdefault(setting, len(groups)))

    def _describe(self, cell: int) -> str:
        return describe_cell(cell_labels(replace(self._manifest, cells=[self._manifest.cells[cell]])), 0)

    def slow_runs(self) -> list[SlowRun]:
        """Longest first."""
        manifest = self._manifest
        runs = [
            SlowRun(manifest.cells[cell].key, self._describe(cell), seed, round(seconds, 1))
            for (cell, seed), seconds in self.slow.seconds.items()
        ]
        return sorted(runs, key=lambda run: -run.seconds)

    def save(self, unfinished: bool = True) -> None:
        self.slow.forget_the_ordinary()
        notes = Notes(self.slow_runs())
        if unfinished or notes.slow:
            notes.longest = {
                self._manifest.cells[cell].key: seconds for cell, seconds in self.slow.longest.items()
            }
            notes.failed_seeds = self.failure.seeds if self.failure.found else self._saved.failed_seeds
        if notes != self._saved:
            notes.write(self._directory)
            self._saved = notes
