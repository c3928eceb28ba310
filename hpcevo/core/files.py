"""The files and Python modules that a job refers to."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hpcevo.core.errors import InputError, choose, within
from hpcevo.core.identity.pinning import PinnedCode


@dataclass
class JobFiles:
    """Finds them relative to the job file, and remembers them for the workers and for a submission."""

    directory: Path
    used: dict[str, Path] = field(default_factory=dict)
    code: PinnedCode = field(default_factory=PinnedCode)
    has_loaded: bool = False
    """Whether the job names any Python code that is not built in."""

    def path(self, name: str) -> Path:
        """The existing file that the job calls `name`."""
        path = self.used.get(name) or self.directory / Path(name).expanduser()
        if not path.is_file():
            raise InputError(f"no such file: {path}")
        self.used[name] = path
        return path

    def load(self, reference: str) -> Any:
        """The object that `module:name` refers to. Modules beside the job file come first."""
        from hpcevo.core.identity.importing import find_sources, import_current

        self.has_loaded = True
        module_name, _, name = reference.partition(":")
        module_name = module_name.removesuffix(".py")
        if str(self.directory) not in sys.path:
            sys.path.insert(0, str(self.directory))
        try:
            module = import_current(module_name)
        except InputError:
            raise
        except Exception as error:  # importing runs the user's code, which may raise anything
            raise InputError(f"cannot load {reference!r}: {type(error).__name__}: {error}") from None
        found = module
        with within(f"cannot load {reference!r}"):
            for part in name.split("."):
                if not hasattr(found, part):
                    part = choose(part, (key for key in dir(found) if not key.startswith("_")), "name")
                found = getattr(found, part)
        self.code.sources |= find_sources(module_name) | self.code.sources
        return found
