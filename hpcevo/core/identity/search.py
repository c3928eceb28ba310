"""Follows a user's objects to the modules that they use, and to the data in those."""

import ast
import hashlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from types import FunctionType, ModuleType
from typing import Any

from hpcevo.core.identity.importing import find_sources, running_sources
from hpcevo.core.identity.module_values import HELD, Global
from hpcevo.core.identity.modules import Source, parse
from hpcevo.core.identity.syntax import source_digest
from hpcevo.core.identity.values import Hasher, held_by, home_of, own_members

OWN_STATE = "its own code or state"


def file_digest(source: Source) -> str:
    if source.path.suffix == ".py":
        return source_digest(source.content)
    return hashlib.sha256(source.content).hexdigest()[:16]


@lru_cache(maxsize=256)
def _names_used(content: bytes) -> set[str]:
    """Every name, attribute and string inside a function: what could refer to a global during a run."""
    functions = (node for node in ast.walk(parse(content)) if isinstance(node, ast.FunctionDef | ast.Lambda))
    nodes = [node for function in functions for node in ast.walk(function)]
    words = (getattr(node, field, None) for node in nodes for field in ("id", "attr", "name", "value"))
    return {word for word in words if isinstance(word, str)}


def _literals(body: Sequence[ast.stmt], prefix: str = "") -> dict[str, Any]:
    """The values that the source spells out, and so already covers."""
    found: dict[str, Any] = {}
    for node in body:
        if isinstance(node, ast.ClassDef):
            found |= _literals(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            with suppress(ValueError, TypeError):
                found[prefix + ast.unparse(targets[0])] = ast.literal_eval(node.value)
        elif isinstance(node, ast.FunctionDef):
            pairs = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
            with suppress(ValueError, TypeError):
                defaults = tuple(map(ast.literal_eval, node.args.defaults))
                keywords = {name.arg: ast.literal_eval(value) for name, value in pairs if value}
                found[prefix + node.name + HELD] = [defaults or None, keywords or None, {}]
    return found


def _data(
    module: str, members: Mapping[str, Any], used: set[str], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """The values in a module or class that a run may use, apart from the code that it defines."""
    for name, member in members.items():
        value: Any = member.__func__ if isinstance(member, classmethod | staticmethod) else member
        is_code = isinstance(value, FunctionType | type)
        if not (is_code and value.__module__ == module and value.__qualname__ == prefix + name):
            if (name in used or is_code) and not name.startswith("__") and not isinstance(value, property):
                yield prefix + name, value
        elif isinstance(value, type):
            yield from _data(module, own_members(value), used, f"{prefix}{name}.")
        else:
            yield prefix + name + HELD, held_by(value)


def _is_imported(place: Global, value: Any) -> bool:
    """Whether it is only there through an import statement, which the source shows."""
    if isinstance(value, ModuleType):
        return True
    origin = getattr(value, "__module__", None) if callable(value) else None
    if origin in (None, place.module, "__main__"):
        return False
    return getattr(sys.modules.get(origin), place.name, None) is value


class Search:
    """All that some functions, classes or other objects depend on."""

    def __init__(self, objects: Sequence[Any]) -> None:
        self.sources: dict[str, Source] = {}
        self.sizes: dict[Global, int] = {}
        """The bytes of each value that a module holds and that its source does not spell out."""
        self._modules: dict[str, ModuleType] = {}
        self._attributes: set[str] = set()
        hasher = Hasher()
        self.parts = {OWN_STATE: hasher(list(objects))}
        """A digest for each module and value, under the name that a message shows."""
        self.parts |= {f"`{name}`": digest for name, digest in hasher.named.items()}
        self._follow(hasher)
        for value in objects:  # a module that the job names counts even if it is installed
            home = home_of(value) if isinstance(value, FunctionType | type) else None
            if home and getattr(home, "__file__", None) and not home.__name__.startswith("hpcevo."):
                self.sources |= running_sources(home)
        visited: set[str] = set()
        while pending := sorted(self._modules.keys() - visited):
            visited.update(pending)
            for name in pending:
                self._visit(self._modules[name])
        self.parts |= {f"the module {name}": file_digest(source) for name, source in self.sources.items()}

    def _follow(self, hasher: Hasher) -> None:
        self._attributes |= hasher.attributes
        for name in sorted(hasher.imports):
            self.sources = find_sources(name) | self.sources
        for name, module in hasher.modules.items():
            if name not in self._modules:
                self._modules[name] = module
                self.sources |= running_sources(module)

    def _visit(self, module: ModuleType) -> None:
        source = self.sources[module.__name__]
        if source.path.suffix != ".py":
            return
        python = [other.content for other in self.sources.values() if other.path.suffix == ".py"]
        used = self._attributes.union(*map(_names_used, python))
        literals = _literals(parse(source.content).body)
        for name, value in _data(module.__name__, dict(vars(module)), used):
            place = Global(module.__name__, name)
            hasher = place.hasher()
            digest, size = hasher(value), hasher.size
            self._follow(hasher)
            spelled_out = name in literals and hasher(literals[name]) == digest
            if not spelled_out and not _is_imported(place, value):
                self.sizes[place] = size
                self.parts[place.part] = digest
