"""What a sweep consists of, kept once with a spare copy for all its shards.

A journal is a description, and then a frame for each time that its writer added cells or seeds to the sweep,
or pieces to results.partial.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hpcevo.core.manifest import Manifest
from hpcevo.store import frames
from hpcevo.store.frames import Frame


@dataclass
class Description:
    number: int
    """Descriptions and files are numbered in the order in which they are written."""
    manifest: str
    launches: list[Frame]
    origins: dict[str, int]
    """The token of each writer that the sweep has had, with how many cells it knew."""
    partial: Frame | None = None
    """The index of results.partial, which has none of its own."""
    additions: list[str] = field(default_factory=list)
    """Manifests that have only new cells, and cells with more seeds."""
    appended: int = 0
    """How many frames followed it in its journal."""
    format: int = frames.FORMAT

    def whole_manifest(self) -> Manifest:
        manifests = [Manifest.from_json(text) for text in (self.manifest, *self.additions)]
        cells = {cell.key: cell for manifest in manifests for cell in manifest.cells}
        return replace(manifests[0], cells=list(cells.values()))


def read_journal(data: bytes) -> Description | None:
    """All up to the first frame that is not sound, as the last may be after a kill."""
    if not (found := frames.unpack(data, 0)):
        return None
    description = Description(**found[0]["description"])
    writer = next(reversed(description.origins))
    while found := frames.unpack(data, found[1]):
        frame = found[0]
        if frame["origin"] != writer:  # one that was suspended and replaced
            continue
        description.appended += 1
        if "manifest" in frame:
            description.additions.append(frame["manifest"])
            description.origins[writer] = frame["cells"]
        elif description.partial:
            description.partial["pieces"] += frame["pieces"]
            description.launches[-1] |= frame["launch"]
    return description


def append(paths: Sequence[Path], frame: Frame) -> None:
    data = frames.pack(frame)
    for path in paths:
        with path.open("ab") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
