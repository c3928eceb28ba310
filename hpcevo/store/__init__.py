"""A sweep's directory: immutable shards while it runs, and one results.h5 when it ends."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hpcevo.store.block import Block, Ragged
    from hpcevo.store.guards import check
    from hpcevo.store.launch import Launch
    from hpcevo.store.layout import Layout, StoreError
    from hpcevo.store.reader import Reader, finished_runs
    from hpcevo.store.writer import Writer

# Imported on first use, because workers make blocks and must not pay for h5py.
_HOMES = {
    "Block": "block",
    "Ragged": "block",
    "check": "guards",
    "Launch": "launch",
    "Layout": "layout",
    "StoreError": "layout",
    "Reader": "reader",
    "finished_runs": "reader",
    "Writer": "writer",
}
__all__ = ["Block", "Launch", "Layout", "Ragged", "Reader", "StoreError", "Writer", "check", "finished_runs"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hpcevo.store' has no attribute {name!r}")
    return getattr(import_module(f"hpcevo.store.{_HOMES[name]}"), name)
