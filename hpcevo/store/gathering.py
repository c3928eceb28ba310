"""When results.h5 is not sorted anew at the end of a launch, because that would take too long."""

import os

from hpcevo.core import spans
from hpcevo.core.manifest import Manifest
from hpcevo.store.contents import Contents
from hpcevo.store.piece import Piece, stored_runs
from hpcevo.store.results_file import has_room

EARLY_WORKERS = 500
EARLY_RUNS = 10_000_000
APPEND_FROM_BYTES = 256 << 20
APPEND_UP_TO_SHARE = 0.25


def gathers_early(workers: int, runs: int) -> bool:
    """Whether a new sweep fills results.h5 at each commit."""
    return workers >= EARLY_WORKERS and runs >= EARLY_RUNS


def appendable(contents: Contents, manifest: Manifest) -> list[Piece] | None:
    """The pieces that a large results.h5 lacks, if they are few and can be added to it in place."""
    layout, results = contents.layout, contents.files[0] if contents.files else None
    if not results or results.path != layout.results or not results.description or not results.pieces:
        return None
    if contents.damaged or layout.partial.exists() or not os.access(layout.results, os.W_OK):
        return None
    facts, added = layout.results.stat(), contents.pieces[len(results.pieces) :]
    if facts.st_nlink > 1 or layout.results.is_symlink():  # its other name may be a backup
        return None
    if (
        facts.st_size < APPEND_FROM_BYTES
        or sum(piece.size for piece in added) > APPEND_UP_TO_SHARE * facts.st_size
    ):
        return None
    if len(spans.intersection(stored_runs(results.pieces), stored_runs(added))):  # failures were retried
        return None
    return added if has_room(results.description.whole_manifest(), manifest) else None
