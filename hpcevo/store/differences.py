"""Whether two records are those of the same run, bit for bit."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hpcevo.store.block import Block, Ragged

_TIMINGS = {"cpu_seconds"}


def _shown(value: Any) -> str:
    # Python writes the digits that identify a float, and all NaNs alike, whose bits vary by processor.
    return repr(value.tolist() if isinstance(value, np.ndarray) else value)


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Each column of the first record that differs in the second, with both values. Timings may differ."""
    shown = [(name, _shown(first[name]), _shown(second[name])) for name in first if name not in _TIMINGS]
    return [(name, f"{a:.200}", f"{b:.200}") for name, a, b in shown if a != b]


def _identical(first: Any, second: Any) -> bool:
    if isinstance(first, Ragged):
        return _identical(first.offsets, second.offsets) and _identical(first.values, second.values)
    if first.dtype == object:
        return first.tolist() == second.tolist()
    return first.tobytes() == second.tobytes()


def first_difference(first: Block, second: Block) -> int | None:
    """The first row in which two blocks of the same runs and columns have different records."""
    if all(_identical(first[name], second[name]) for name in first.columns.keys() - _TIMINGS):
        return None
    rows = range(len(first))
    return next((row for row in rows if differences(first.record(row), second.record(row))), None)
