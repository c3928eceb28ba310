"""The result columns that say which cell a run belongs to."""

import json
from typing import Any

import numpy as np

from hpcevo.core.manifest import Manifest


def _array(values: list[Any]) -> np.ndarray:
    kinds = set(map(type, values))
    if kinds - {int, float} == {type(None)} and len(kinds) > 1:
        return np.array(values, float)  # NaN where an algorithm lacks the parameter
    if kinds in ({bool}, {int}, {float}, {int, float}) and (numbers := np.array(values)).dtype != object:
        return numbers
    return np.array([v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in values], object)


def cell_labels(manifest: Manifest) -> dict[str, np.ndarray]:
    """The manifest's `label_columns` and each swept parameter, by cell. What is not a number is text."""
    labels = {name: [getattr(cell, name) for cell in manifest.cells] for name in manifest.label_columns}
    for axis, name in manifest.axis_columns().items():
        labels[name] = [manifest.parameter(cell, axis) for cell in manifest.cells]
    return {name: _array(values) for name, values in labels.items()}


def describe_cell(labels: dict[str, np.ndarray], cell: int) -> str:
    """A cell in words, from `cell_labels`."""
    own = {name: values[cell] for name, values in labels.items()}
    return ", ".join(f"{name} {value}" for name, value in own.items() if value == value and value != "")
