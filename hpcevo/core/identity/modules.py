"""Finds the source files of a user's modules, and imports modules from sources that were read earlier."""

import ast
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from hpcevo.core.errors import InputError

_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib") + "/", str(Path(__file__).parents[2]) + "/")


@lru_cache(maxsize=256)
def parse(source: bytes | str) -> ast.Module:
    return ast.parse(source)


class Source(NamedTuple):
    """A module's file, and its content when it was read."""

    path: Path
    content: bytes


def is_installed(path: str | Path) -> bool:
    """Whether a file belongs to Python, hpcevo or an installed library, and so not to the user."""
    text = str(path)
    return text.startswith(_LIBRARY_FOLDERS) or "/site-packages/" in text or "/dist-packages/" in text


def root_of(module: str, path: Path) -> Path:
    """The folder that the module was imported from."""
    return path.parents[module.count(".") + (path.name.partition(".")[0] == "__init__")]


def read_source(path: Path) -> Source:
    try:
        content = path.read_bytes()
        if path.suffix == ".py":
            parse(content)
    except (SyntaxError, ValueError, OSError) as error:
        raise InputError(f"cannot read {path}: {type(error).__name__}: {error}") from None
    return Source(path, content)


def _imports(module: str, source: Source) -> Iterator[str]:
    """The dotted names in all of a module's import statements, those inside functions too."""
    package = module if source.path.name == "__init__.py" else module.rpartition(".")[0]
    for node in ast.walk(parse(source.content)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [package.rsplit(".", node.level - 1)[0]] if node.level else []
            yield from (".".join([*base, *filter(None, [node.module]), alias.name]) for alias in node.names)


def local_sources(root: Path, names: Iterable[str]) -> dict[str, Source]:
    """Those of the named modules that lie in `root`, and all that they import from there."""
    found: dict[str, Source] = {}
    pending = [name.split(".") for name in names]
    while pending:
        parts = pending.pop()
        for depth in range(1, len(parts) + 1):
            stem, name = root.joinpath(*parts[:depth]), ".".join(parts[:depth])
            for path in (stem / "__init__.py", stem.with_suffix(".py")):
                if name not in found and parts[0] != "hpcevo" and path.is_file():
                    found[name] = read_source(path)
                    pending += [imported.split(".") for imported in _imports(name, found[name])]
    return found


class PinnedLoader(SourceFileLoader):
    """Compiles the content that it is given, whatever the file or its cached bytecode hold by now."""

    def __init__(self, name: str, source: Source) -> None:
        super().__init__(name, str(source.path))
        self.source = source

    def get_code(self, fullname: str | None) -> CodeType:
        return self.source_to_code(self.source.content, self.path)


class PinnedFinder:
    """An entry for `sys.meta_path`."""

    def __init__(self, sources: Mapping[str, Source]) -> None:
        self._sources = sources

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        source = self._sources.get(name)
        if source is None or source.path.suffix != ".py":
            return None
        return spec_from_file_location(name, source.path, loader=PinnedLoader(name, source))


@contextmanager
def importing_from(sources: Mapping[str, Source]) -> Iterator[None]:
    finder = PinnedFinder(sources)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
