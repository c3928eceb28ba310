"""Another name for `hpcevo.papers.langdon.theory`, which the manual gave to users."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(import_module("hpcevo.papers.langdon.theory"), name)
