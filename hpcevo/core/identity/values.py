"""Hashes any Python value, by the protocol that pickles it."""

import copyreg
import hashlib
import inspect
import os
import random
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from operator import attrgetter
from pathlib import PurePath
from types import CellType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from hpcevo.core.identity.modules import is_installed
from hpcevo.core.identity.syntax import arguments_of, function_digest

_ATOMS = {type(None), bool, int, float, complex, str}


def is_users(module: Any) -> bool:
    """Whether a module is the running script, or comes from a file of the user's."""
    path = getattr(module, "__file__", None)
    return getattr(module, "__name__", "") == "__main__" or bool(path and not is_installed(path))


def home_of(value: FunctionType | type) -> ModuleType | None:
    """The module from which another process could import a function or class."""
    module = sys.modules.get(value.__module__)
    if module is None or module.__name__ == "__main__":
        return None
    try:
        return module if attrgetter(value.__qualname__)(module) is value else None
    except AttributeError:
        return None


def _is_generated(name: str, member: Any) -> bool:
    """Whether Python, `enum`, `namedtuple` or `dataclasses` put it into a class. That varies by version."""
    if not name.startswith("_"):
        return False
    function = getattr(member, "__func__", member)
    if not isinstance(function, FunctionType):
        return name.endswith("_") or name in ("_abc_impl", "_fields", "_field_defaults")
    code = getattr(inspect.unwrap(function), "__code__", function.__code__)
    return (
        name.startswith("__annotate")
        or is_installed(code.co_filename)
        or "__create_fn__" in code.co_qualname
        or function.__globals__.get("__name__", "").startswith("namedtuple_")
    )


def own_members(cls: type) -> dict[str, Any]:
    """What a class's body defines."""
    return {name: member for name, member in sorted(vars(cls).items()) if not _is_generated(name, member)}


def held_by(function: FunctionType) -> list[Any]:
    """The values that a function was given when it was defined."""
    cells = dict(sorted(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)))
    cells.pop("__class__", None)  # which `super()` needs
    return [function.__defaults__, function.__kwdefaults__, cells]


def _library_name(value: Any) -> str:
    """Without the submodule, which libraries change from one version to the next."""
    package = (getattr(value, "__module__", None) or "").partition(".")[0].lstrip("_")
    return f"{package}:{value.__qualname__}"


class Hasher:
    """Gives the digest of a value, and notes the user's code that it meets on the way.

    What lies in a module of the user's counts by name, and the caller hashes that module. A function or
    class that no module holds counts by its source and by all that it reaches.
    """

    def __init__(self, folders: Iterable[str] = ()) -> None:
        self._folders = sorted(folders, key=len, reverse=True)
        """Cut from all text, so that a path beside a module stays the same when both move."""
        self._seen: dict[int, tuple[Any, str]] = {}
        self.modules: dict[str, ModuleType] = {}
        self.imports: set[str] = set()
        """The modules that functions import as they run."""
        self.attributes: set[str] = set()
        """The attributes that functions read, which may be those of a module."""
        self.named: dict[str, str] = {}
        """The digests of the globals that functions outside modules use."""
        self.size = 0
        """The bytes hashed."""

    def __call__(self, value: Any) -> str:
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "cycle"  # holding the value keeps its id from being reused
            digest = hashlib.sha256()
            for piece in self._pieces(value):
                data = piece.encode(errors="surrogatepass") if isinstance(piece, str) else piece
                self.size += len(data)
                digest.update(b"%d " % len(data))
                digest.update(data)
            self._seen[id(value)] = value, digest.hexdigest()[:16]
        return self._seen[id(value)][1]

    def _atoms(self, values: Iterable[Any]) -> str:
        text = ascii([hex(value) + "\0" if type(value) is int else value for value in values])
        for folder in self._folders:
            text = text.replace(ascii(folder)[1:-1], "")
        return text

    def _items(self, values: Any) -> Iterator[str]:
        if set(map(type, values)) <= _ATOMS:
            yield self._atoms(values)
        else:
            yield from map(self, values)

    def _pieces(self, value: Any) -> Iterator[Any]:
        kind = type(value)
        if kind in _ATOMS:
            yield self._atoms([value])
        elif kind in (bytes, bytearray):
            yield from ("bytes", value)
        elif kind in (list, tuple):
            yield kind.__name__
            yield from self._items(value)
        elif kind in (dict, MappingProxyType):
            yield from ("dict", self(list(value)), self(list(value.values())))
        elif isinstance(value, set | frozenset):
            yield from ("set", *sorted(map(self, value)))
        elif isinstance(value, np.ndarray | np.generic) and kind.__module__ == "numpy":
            yield from self._array(np.asarray(value))
        elif isinstance(value, PurePath):
            yield from ("path", self(str(value)))
        elif isinstance(value, ModuleType):
            yield self._module_name(value)
        elif isinstance(value, FunctionType | type):
            yield from self._code(value)
        else:
            yield from self._instance(value)

    def _array(self, array: np.ndarray) -> Iterator[Any]:
        yield f"array {array.dtype} {array.shape}"
        if array.dtype.hasobject:
            yield self(array.tolist())
        else:
            yield np.ascontiguousarray(array).reshape(-1).view(np.uint8).data

    def _module_name(self, module: ModuleType) -> str:
        if is_users(module) and module.__name__ != "__main__":
            self.modules[module.__name__] = module
        return module.__name__

    def _code(self, value: FunctionType | type) -> Iterator[str]:
        home = home_of(value)
        if home and is_users(home):
            yield from (self._module_name(home), value.__qualname__)
        elif isinstance(value, type):
            module = sys.modules.get(value.__module__)
            if home or (module and not is_users(module) and value.__module__ not in ("abc", "types")):
                yield _library_name(value)
            else:
                yield from ("class", value.__name__, self(value.__bases__), self(own_members(value)))
        elif home or is_installed(value.__code__.co_filename):
            # A library's decorator or factory may hold the user's function.
            yield from (_library_name(value), "" if home else self(held_by(value)))
        else:
            yield from self._function(value)

    def _function(self, function: FunctionType) -> Iterator[str]:
        yield from (function_digest(function), self(held_by(function)), self(vars(function)))
        self.imports.update(arguments_of(function.__code__, "IMPORT_NAME"))
        self.attributes.update(arguments_of(function.__code__, "LOAD_ATTR", "IMPORT_FROM"))
        for name in arguments_of(function.__code__, "LOAD_GLOBAL", "LOAD_NAME"):
            if name in function.__globals__ and not name.startswith("__"):
                self.named[name] = self(function.__globals__[name])
                yield self.named[name]

    def _instance(self, value: Any) -> Iterator[str]:
        yield self(type(value))
        # A generator's state moves with every draw, and the environment differs in every shell.
        generators = (random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator)
        if not isinstance(value, generators) and value is not os.environ:
            yield self(_state(value))


def _state(value: Any) -> Any:
    """What an instance is made of, or None for a lock, an open file and the like."""
    if isinstance(value, CellType):
        return value.cell_contents if value != CellType() else None
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, cached_property):
        return value.func
    if isinstance(value, classmethod | staticmethod):
        return value.__func__
    if hasattr(value, "__func__") and hasattr(value, "__self__"):
        return value.__func__, value.__self__
    attributes = getattr(value, "__dict__", {})
    if "__wrapped__" in attributes and not is_users(sys.modules.get(type(value).__module__)):
        return attributes["__wrapped__"]  # a library's cache or compiler adds nothing to the function
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        reduced: Any = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # each library refuses in its own way
        return None
    if isinstance(reduced, str):
        return reduced
    arguments, state, items, pairs = (list(reduced) + [None] * 3)[1:5]
    return arguments, state, list(items or ()), list(pairs or ())
