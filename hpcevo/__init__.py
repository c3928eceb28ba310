"""Sweeps that measure how generators and parameters influence evolutionary algorithms."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that workers and `hpcevo --help` pay only for what they need.
_HOMES = {
    "run": "hpcevo.api",
    "load": "hpcevo.api",
    "Algorithm": "hpcevo.algorithms.base",
    "Column": "hpcevo.core.record",
    "Outcome": "hpcevo.algorithms.base",
    "InputError": "hpcevo.core.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hpcevo' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
