"""Which stored runs count: those before the first missing seed of their cell, failed or not."""

import numpy as np

from hpcevo.analysis.samples import before_gaps
from hpcevo.core.manifest import Manifest


def counted_runs(manifest: Manifest, cells: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """A mark for each run, given each one's cell and seed in the store's order."""
    starts = np.searchsorted(cells, np.arange(len(manifest.cells) + 1))
    asked = [sum(stop - start for start, stop in cell.seeds) for cell in manifest.cells]
    stored, counted = np.diff(starts), np.ones(len(cells), bool)
    for place in np.flatnonzero((stored > 0) & (stored != asked)).tolist():
        rows = slice(starts[place], starts[place + 1])
        counted[rows] = before_gaps(seeds[rows], manifest.cells[place].seeds)
    return counted
