"""Which cells are compared with which, for each factor."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from hpcevo.analysis.grouping import grouped, numbered
from hpcevo.analysis.pairing import Match
from hpcevo.core.errors import InputError, choose
from hpcevo.core.factors import ALGORITHM, PROBLEM, Factor
from hpcevo.core.manifest import Cell, Manifest

GENERATOR = Factor("generator")
"""The generators of all slots as one factor. A job changes a few slots at a time, and does not cross them."""
ABSENT = -1
"""The number of a cell's level of a factor that does not apply to it."""
MOST_PARTNERS = 8
"""Two algorithms may each sweep parameters of their own. A cell then meets this many of the other's."""


class Contrast(NamedTuple):
    """A level of a factor, and the reference that it is set against."""

    level: Any
    reference: Any
    slot: str = ""
    """Where the level is, if it is a generator."""
    seeded: tuple[str, ...] = ()
    """With a generator, the slots that get the seed."""


def factor_name(factor: Factor) -> str:
    """What `--by` calls it."""
    if factor.kind != "parameter":
        return factor.kind
    return f"parameter_{factor.name}" if factor.name in ("algorithm", "problem", "generator") else factor.name


def level_text(level: Any) -> str:
    if type(level) in (str, int):
        return str(level)
    return json.dumps(level, ensure_ascii=False, default=str)


def changes(cell: Cell, baseline: str) -> dict[str, str]:
    """The slots whose generator is not the baseline's, each with its generator."""
    return {slot: label for slot, label in cell.generators.items() if label != baseline}


def _crossed(ours: Sequence[int], theirs: Sequence[int]) -> Iterator[Match]:
    """Each with each, or with MOST_PARTNERS of them. All cells of a side are used about as often."""
    for shift in range(min(len(ours), len(theirs), MOST_PARTNERS)):
        for place in range(max(len(ours), len(theirs))):
            if len(ours) >= len(theirs):
                yield ours[place], theirs[(place + shift) % len(theirs)]
            else:
                yield ours[(place + shift) % len(ours)], theirs[place]


class Design:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest, cells = manifest, manifest.cells
        self.settings = numbered(
            (cell.algorithm, cell.problem, json.dumps(cell.parameters, sort_keys=True)) for cell in cells
        )
        """A number for each cell, which those share that differ only in their generators."""
        self.changes = [changes(cell, manifest.baseline) for cell in cells]
        self._relatives = {self._key(place, changed): place for place, changed in enumerate(self.changes)}
        self._levels: dict[Factor, list[Any]] = {}
        self.numbers: dict[Factor, np.ndarray] = {}
        """For each factor, the number of each cell's level in the order of first appearance."""
        rows = [manifest.levels(cell) | {GENERATOR: self._arrangement(cell)} for cell in cells]
        for factor in (ALGORITHM, PROBLEM, *(Factor("parameter", axis) for axis in manifest.axes), GENERATOR):
            texts = [repr(row[factor]) if factor in row else None for row in rows]
            levels = {text: row[factor] for text, row in zip(texts, rows, strict=True) if text is not None}
            numbers: dict[str | None, int] = {text: number for number, text in enumerate(levels)}
            self._levels[factor] = list(levels.values())
            self.numbers[factor] = np.array([numbers.get(text, ABSENT) for text in texts])
        # Cells are matched on whole arrangements of generators, but a reference is one generator.
        labels = [label for changed in self.changes for label in changed.values()]
        self._levels[GENERATOR] = list(dict.fromkeys([manifest.baseline, *labels]))

    @staticmethod
    def _arrangement(cell: Cell) -> tuple[str, str, list[str]]:
        """The same for algorithms with other slots, as far as they have the slots that it names."""
        return cell.slot, cell.generator, cell.seeded if len(cell.seeded) < len(cell.generators) else []

    def _key(self, place: int, changed: Mapping[str, str]) -> tuple:
        return self.settings[place], frozenset(self._manifest.cells[place].seeded), frozenset(changed.items())

    def relative(self, place: int, changed: Mapping[str, str]) -> int | None:
        """The cell with this one's setting and seeded slots that makes these changes to the baseline."""
        return self._relatives.get(self._key(place, changed))

    def is_combination(self, place: int) -> bool:
        """Whether several slots are changed, other than by putting one generator in all of many slots."""
        changed, slots = self.changes[place], self._manifest.cells[place].generators
        together = len(changed) == len(slots) > 2 and len(set(changed.values())) == 1
        return len(changed) > 1 and not together

    @property
    def factors(self) -> list[Factor]:
        """Those that vary and can be compared, which the problem cannot."""
        return [factor for factor, levels in self._levels.items() if factor != PROBLEM and len(levels) > 1]

    def find_factor(self, name: str) -> Factor:
        names = {factor_name(factor): factor for factor in self.factors}
        if not names:
            raise InputError("this sweep varies no algorithm, parameter or generator, so it has no factor")
        valid = f"(valid: {', '.join(names)})"
        if name not in names and name.casefold() == "problem":
            raise InputError(f"problems are not compared with each other, as their scales differ {valid}")
        if name not in names and name in map(factor_name, self._levels):
            raise InputError(f"this sweep does not vary {name!r} {valid}")
        return names[choose(name, names, "factor")]

    def find_level(self, factor: Factor, wanted: Any) -> int:
        """The number of a level that is given as its value or as text, such as 0.5, "0.5" or "5e-1"."""
        levels, text = self._levels[factor], level_text(wanted.item() if hasattr(wanted, "item") else wanted)
        texts = [level_text(level) for level in levels]
        if text not in texts:
            with suppress(ValueError):
                return levels.index(json.loads(text))
        return texts.index(choose(text, texts, f"level of {factor_name(factor)}"))

    def _by_generator(self, reference: int | None) -> Iterator[tuple[Contrast, list[Match]]]:
        cells, baseline = self._manifest.cells, self._manifest.baseline
        label = self._levels[GENERATOR][reference or 0]

        def contrast(place: int, level: str) -> Contrast:
            seeded = cells[place].seeded if self._manifest.seeding == "varied" else ()
            return Contrast(level, label, cells[place].slot, tuple(seeded))

        found = []
        for place, changed in enumerate(self.changes):
            partner = self.relative(place, {} if label == baseline else dict.fromkeys(changed, label))
            if not changed or partner is None:
                continue
            if partner != place:
                found.append((contrast(place, cells[place].generator), (place, partner)))
            elif (plain := self.relative(place, {})) is not None:
                found.append((contrast(place, baseline), (plain, place)))
        for key, own in grouped(found, lambda each: each[0]).items():
            yield key, [match for _, match in own]

    def _others(self, factor: Factor) -> np.ndarray:
        """For each cell, the numbers of its levels of all other factors."""
        return np.array([numbers for other, numbers in self.numbers.items() if other != factor]).T

    def _by_algorithm(self, reference: int | None) -> Iterator[tuple[Contrast, list[Match]]]:
        """Cells are matched on the factors that apply to both algorithms."""
        labels, others = self._levels[ALGORITHM], self._others(ALGORITHM)
        by_level = grouped(range(len(others)), self.numbers[ALGORITHM].tolist().__getitem__)
        theirs = by_level.pop(reference or 0)

        def alike(places: list[int], shared: np.ndarray) -> dict[bytes, list[int]]:
            return grouped(places, lambda place: others[place, shared].tobytes())

        for level, ours in by_level.items():
            shared = (others[ours[0]] != ABSENT) & (others[theirs[0]] != ABSENT)
            partners, matches = alike(theirs, shared), list[Match]()
            for key, places in alike(ours, shared).items():
                matches += _crossed(places, partners.get(key, []))
            yield Contrast(labels[level], labels[reference or 0]), matches

    def _by_parameter(self, factor: Factor, reference: int | None) -> Iterator[tuple[Contrast, list[Match]]]:
        values, own = self._levels[factor], self.numbers[factor].tolist()
        keys = [row.tobytes() for row in self._others(factor)]
        places = [place for place, level in enumerate(own) if level != ABSENT]
        found: dict[tuple[int, int], list[Match]] = {}
        for alike in grouped(places, keys.__getitem__).values():
            # A value may resolve differently on each problem, so some may lack the sweep's first level.
            first = min(own[place] for place in alike) if reference is None else reference
            if partners := [place for place in alike if own[place] == first]:
                for place in alike:
                    if own[place] != first:
                        found.setdefault((own[place], first), []).append((place, partners[0]))
        for (level, first), matches in sorted(found.items()):
            yield Contrast(values[level], values[first]), matches

    def contrasts(self, factor: Factor, reference: int | None = None) -> list[tuple[Contrast, list[Match]]]:
        """Each level against the one of that number, or else the first, with all the matches that it has."""
        if factor == GENERATOR:
            found = self._by_generator(reference)
        elif factor == ALGORITHM:
            found = self._by_algorithm(reference)
        else:
            found = self._by_parameter(factor, reference)
        return [(contrast, matches) for contrast, matches in found if matches]
