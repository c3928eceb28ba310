"""Which cell is compared with which."""

from collections.abc import Collection, Mapping

from hpcevo.analysis.samples import setting
from hpcevo.core.manifest import Cell, Manifest


def changes(cell: Cell, baseline: str) -> dict[str, str]:
    """The slots whose generator is not the baseline's, each with its generator."""
    return {slot: label for slot, label in cell.generators.items() if label != baseline}


def is_replicated(cell: Cell, slots: Collection[str], manifest: Manifest) -> bool:
    """Whether its runs sample the generator of any of these slots.

    A slot that is not seeded repeats one sequence in every run. Any two sequences differ in their luck, and
    enough seeds would make that look like a difference between their generators.
    """
    return any(
        slot in cell.seeded or not manifest.generators[cell.generators[slot]].reproducible for slot in slots
    )


class Design:
    """Finds a cell's relatives: those with the same problem, parameters and seeded slots."""

    def __init__(self, manifest: Manifest) -> None:
        self._baseline = manifest.baseline
        self._places = {
            self._key(cell, changes(cell, manifest.baseline)): index
            for index, cell in enumerate(manifest.cells)
        }

    @staticmethod
    def _key(cell: Cell, changed: Mapping[str, str]) -> tuple:
        return setting(cell), frozenset(cell.seeded), frozenset(changed.items())

    def baseline(self, cell: Cell) -> int | None:
        """The relative with the baseline generator in every slot, which may be the cell itself."""
        return self._places.get(self._key(cell, {}))

    def is_combination(self, cell: Cell) -> bool:
        """Whether several slots are changed, other than by putting one generator in all of many slots."""
        changed = changes(cell, self._baseline)
        together = len(changed) == len(cell.generators) > 2 and len(set(changed.values())) == 1
        return len(changed) > 1 and not together

    def singles(self, cell: Cell) -> list[int] | None:
        """The relatives that each make one of the cell's changes, if the sweep has them all."""
        keys = [self._key(cell, dict([change])) for change in changes(cell, self._baseline).items()]
        return [self._places[key] for key in keys] if all(key in self._places for key in keys) else None
