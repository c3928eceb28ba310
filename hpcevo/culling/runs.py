"""The runs of an unculled sweep, by problem, as training and accounting need them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpcevo.algorithms.observer import EARLY_GENERATION
from hpcevo.algorithms.stop_rules.cull_model import early_columns
from hpcevo.core.errors import InputError
from hpcevo.core.manifest import Manifest
from hpcevo.core.record import STATUSES
from hpcevo.store import Reader


@dataclass(frozen=True)
class ProblemRuns:
    """One problem's runs, from all its cells. Each array has a value for each run."""

    cell: np.ndarray
    seed: np.ndarray
    solved: np.ndarray
    generations: np.ndarray
    cpu_seconds: np.ndarray
    early: dict[str, np.ndarray]
    """By the names that rules use."""

    def __len__(self) -> int:
        return len(self.seed)

    @property
    def going(self) -> np.ndarray:
        """Which runs were still going when a model would have been asked."""
        return self.generations > EARLY_GENERATION

    def only(self, chosen: np.ndarray) -> ProblemRuns:
        arrays = (self.cell, self.seed, self.solved, self.generations, self.cpu_seconds)
        cell, seed, solved, generations, cpu_seconds = (array[chosen] for array in arrays)
        early = {name: column[chosen] for name, column in self.early.items()}
        return ProblemRuns(cell, seed, solved, generations, cpu_seconds, early)

    def seed_groups(self, most: int) -> np.ndarray:
        """A group for each run, numbered from 0. Runs that share a seed are alike, so they stay together."""
        return np.unique(self.seed, return_inverse=True)[1] % most


@dataclass(frozen=True)
class Sweep:
    manifest: Manifest
    runs: dict[str, ProblemRuns]
    """Of each problem that has any."""
    notes: list[str]


def read_sweep(directory: Path) -> Sweep:
    """The runs that did not fail."""
    with Reader(directory) as reader:
        manifest = reader.manifest
        if manifest.cull:
            raise InputError(
                f"{directory} was culled, so nobody knows how its stopped runs would have ended; "
                "use a sweep without `cull`"
            )
        names = early_columns(manifest)
        block = reader.read(["generations", "cpu_seconds", *names])
    solved, usable = block["status"] == STATUSES.index("solved"), block["status"] != STATUSES.index("failed")
    if not usable.any():
        raise InputError(f"{directory} has no finished runs")
    early = {name.casefold(): block[name] for name in names}
    everything = ProblemRuns(
        block["cell"], block["seed"], solved, block["generations"], block["cpu_seconds"], early
    )
    owners = np.array([cell.problem for cell in manifest.cells], object)
    chosen = {label: usable & (owners == label)[block["cell"]] for label in manifest.problems}
    asked = sum(stop - start for cell in manifest.cells for start, stop in cell.seeds)
    left_out = asked - int(usable.sum())
    notes = [f"{left_out:,} of the sweep's {asked:,} runs failed or are not done, and are left out."]
    runs = {label: everything.only(mask) for label, mask in chosen.items() if mask.any()}
    return Sweep(manifest, runs, notes if left_out else [])
