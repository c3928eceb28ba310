"""Lets a job from Python hold classes and functions where a job file names them as `module:name`."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hpcevo.core.errors import InputError
from hpcevo.core.files import JobFiles

MAX_LIST_LENGTH = 1_000_000


@dataclass
class FilesAndObjects(JobFiles):
    objects: dict[str, Any] = field(default_factory=dict)

    def load(self, reference: str) -> Any:
        if reference in self.objects:
            self.has_loaded = True
            return self.objects[reference]
        # `--set algorithm=mine:Mine` on a job that lies elsewhere means the module here.
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        return super().load(reference)

    def plain(self, value: Any) -> Any:
        """A copy of `value` that a job file could hold."""
        if isinstance(value, Mapping):
            return {str(key): self.plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple | range):
            if len(value) > MAX_LIST_LENGTH:
                raise InputError(f"a list in a job may have at most {MAX_LIST_LENGTH:,} entries")
            return [self.plain(item) for item in value]
        return self._remember(value) if callable(value) else value

    def _remember(self, given: Any) -> str:
        named = given if hasattr(given, "__qualname__") else type(given)
        reference = f"{getattr(named, '__module__', '')}:{named.__qualname__}"
        while self.objects.setdefault(reference, given) is not given:  # all lambdas have one name
            reference += "_"
        return reference
