"""Imports a user's module so that the source which is hashed is the source which runs."""

import sys
import time
from importlib import import_module, invalidate_caches
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType, ModuleType

from hpcevo.core.errors import InputError
from hpcevo.core.identity.modules import (
    PinnedLoader,
    Source,
    importing_from,
    is_installed,
    local_sources,
    read_source,
    root_of,
)
from hpcevo.core.identity.syntax import is_compiled_from


def find_sources(name: str) -> dict[str, Source]:
    """The files of a user's module and of those beside it that it imports. It imports nothing."""
    top = name.partition(".")[0]
    try:
        spec = find_spec(top) if top else None
    except ValueError:  # the running script, or a module made in memory
        return {}
    places = [*(spec.submodule_search_locations or filter(None, [spec.origin]))] if spec else []
    if not places or not Path(places[0]).is_absolute() or is_installed(places[0] + "/"):
        return {}
    return local_sources(Path(places[0]).parent, [name])


def import_current(name: str) -> ModuleType:
    """The module as its files are now. One that an earlier job imported is imported again after an edit."""
    invalidate_caches()
    sources = find_sources(name)
    loaders = {other: getattr(sys.modules.get(other), "__loader__", None) for other in sources}
    pinned = {other: loader for other, loader in loaders.items() if isinstance(loader, PinnedLoader)}
    if any(loader.source != sources[other] for other, loader in pinned.items()):
        for other in pinned:
            del sys.modules[other]
    with importing_from(sources):
        return import_module(name)


def _edited_since_import(module: ModuleType, source: Source) -> bool:
    import psutil

    if type(module.__loader__) is not SourceFileLoader:
        return False
    if not psutil.Process().create_time() < source.path.stat().st_mtime + 1 < time.time() + 2:
        return False
    members = list(vars(module).values())
    members += [member for cls in members if isinstance(cls, type) for member in vars(cls).values()]
    compiled = [member.__code__ for member in members if isinstance(member, FunctionType)]
    own = [code for code in compiled if code.co_filename == module.__file__]
    return not all(is_compiled_from(code, source.content) for code in own)


def running_sources(module: ModuleType) -> dict[str, Source]:
    """The source of an imported module, and of those beside it that it imports."""
    path = Path(module.__file__ or "")
    if is_installed(path) or path.suffix != ".py":
        return {module.__name__: read_source(path)}
    sources = local_sources(root_of(module.__name__, path), [module.__name__])
    sources.setdefault(module.__name__, read_source(path))
    for name, source in sources.items():
        loaded = sys.modules.get(name)
        if loaded and isinstance(loaded.__loader__, PinnedLoader):
            sources[name] = loaded.__loader__.source
        elif loaded and _edited_since_import(loaded, source):
            raise InputError(
                f"{source.path} was edited after it was imported; reload it with importlib.reload, or restart"
            )
    return sources
