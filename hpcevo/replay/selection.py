"""Finds the run that a user means by the values of its result columns."""

import json
from collections.abc import Mapping
from contextlib import suppress

from hpcevo.core.errors import InputError, choose, within
from hpcevo.store import Reader


def _spelled(value: object) -> str:
    """One spelling for each number and list, so that 0.50 finds 0.5."""
    for parse in (int, float, json.loads):
        with suppress(ValueError, RecursionError):
            parsed = parse(str(value).casefold())
            return json.dumps(int(parsed) if isinstance(parsed, float) and parsed.is_integer() else parsed)
    return str(value)


def _option(name: str) -> str:
    return f"--{name}" if name in ("algorithm", "problem", "slot", "generator") else f"--where {name}=VALUE"


def select_cell(reader: Reader, wanted: Mapping[str, str]) -> int:
    manifest = reader.manifest
    labels = {name: [_spelled(value) for value in values] for name, values in reader.labels.items()}
    columns = manifest.axis_columns()
    with within("--where"):
        wanted = {choose(columns.get(name, name), labels, "column"): value for name, value in wanted.items()}
    cells = list(range(len(manifest.cells)))
    if wanted.get("generator", manifest.baseline).casefold() == manifest.baseline.casefold():
        plain = [c for c in cells if set(manifest.cells[c].generators.values()) == {manifest.baseline}]
        if "generator" in wanted or "slot" not in wanted:
            cells = plain or cells
            # Tables repeat the one baseline cell in every slot's row.
            if manifest.seeding == "all" and plain and "slot" in wanted:
                choose(wanted.pop("slot"), ["baseline", "all", *manifest.slots], "slot")
    for name, value in wanted.items():
        chosen = choose(_spelled(value), dict.fromkeys(labels[name][cell] for cell in cells), name)
        cells = [cell for cell in cells if labels[name][cell] == chosen]
    for name, values in labels.items():
        if len(open_values := list(dict.fromkeys(values[cell] for cell in cells))) > 1:
            listed = ", ".join(open_values[:40]) + (", ..." if len(open_values) > 40 else "")
            raise InputError(f"several cells match; choose one with {_option(name)} (valid: {listed})")
    return cells[0]


def select_run(reader: Reader, wanted: Mapping[str, str], seed: int | None) -> tuple[int, int]:
    """The cell that has these values, and `seed` or else its first."""
    cell = select_cell(reader, wanted)
    stored = reader.stored
    seeds = [range(start, stop) for start, stop in stored[stored[:, 0] == cell, 1:].tolist()]
    if not seeds:
        raise InputError(f"{reader.describe(cell)} has no stored run yet")
    if seed is not None and not any(seed in span for span in seeds):
        listed = ", ".join(f"{span[0]}–{span[-1]}" if len(span) > 1 else str(span[0]) for span in seeds[:10])
        raise InputError(f"--seed: {reader.describe(cell)} has no run with seed {seed} (stored: {listed})")
    return cell, seeds[0][0] if seed is None else seed
