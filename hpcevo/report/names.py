"""What the report calls cells, settings and levels."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from hpcevo.analysis.answers import LevelResult
from hpcevo.analysis.design import GENERATOR, changes, factor_name, level_text
from hpcevo.core.factors import Factor
from hpcevo.core.manifest import Cell, Manifest

MOST_NAMED = 4


def printable(text: str) -> str:
    """A user's text without control characters, which steer terminals and are not allowed in SVG."""
    if text.isprintable():
        return text
    return "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in text)


def listing(words: Sequence[str]) -> str:
    if any(", " in word for word in words):
        return "; ".join(words)
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def some(words: Sequence[str], most: int = MOST_NAMED) -> str:
    """The first few, and how many more there are."""
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return listing(words)


def value_text(value: Any) -> str:
    """A parameter's value, cut short if it is as long as a grammar."""
    text = printable(level_text(value))
    return text if len(text) <= 100 else f"{text[:60]}…{text[-30:]}"


def own_axes(cell: Cell, manifest: Manifest) -> list[str]:
    """The swept parameters that apply to its algorithm."""
    return manifest.algorithms[cell.algorithm].axes


def parameters_name(cell: Cell, manifest: Manifest, without: str | None = None) -> str:
    axes = [axis for axis in own_axes(cell, manifest) if axis != without]
    return ", ".join(f"{axis} = {value_text(manifest.parameter(cell, axis))}" for axis in axes)


def setting_name(cell: Cell, manifest: Manifest, without: str | None = None) -> str:
    """The algorithm if there are several, and the swept parameters."""
    algorithm = printable(cell.algorithm) if len(manifest.algorithms) > 1 else ""
    return ", ".join(filter(None, [algorithm, parameters_name(cell, manifest, without)]))


def place_name(cell: Cell, manifest: Manifest) -> str:
    """The problem, and the setting if there are several."""
    return " with ".join(filter(None, [printable(cell.problem), setting_name(cell, manifest)]))


def seeded_note(cell: Cell, manifest: Manifest, implied: Iterable[str]) -> str:
    if manifest.seeding != "varied" or set(cell.seeded) == set(implied):
        return ""
    return f" (seeding {'all' if len(cell.seeded) == len(cell.generators) else ', '.join(cell.seeded)})"


def arrangement_name(cell: Cell, manifest: Manifest) -> str:
    """Which generators are where, as in `minstd in mutation and randu in init`."""
    changed = changes(cell, manifest.baseline)
    if not changed:
        return printable(manifest.baseline) + seeded_note(cell, manifest, cell.generators)
    name = " and ".join(f"{label} in {slot}" for slot, label in changed.items())
    if cell.slot == "all":
        name = f"{cell.generator} in every slot"
    implied = changed if len(changed) == 1 or cell.slot == "all" else ()
    return printable(name) + seeded_note(cell, manifest, implied)


def factor_names(factors: Iterable[Factor]) -> str:
    return some([printable(factor_name(factor)) for factor in factors], 2 * MOST_NAMED)


def level_name(result: LevelResult, manifest: Manifest) -> str:
    """As in `de`, `0.5` or `minstd in mutation`."""
    if result.factor != GENERATOR:
        return value_text(result.contrast.level)
    cell = manifest.cells[result.matches[0][0]]
    if changes(cell, manifest.baseline):
        return arrangement_name(cell, manifest)
    slot = result.contrast.slot
    return printable(f"{manifest.baseline} in {'every slot' if slot == 'all' else slot}")
