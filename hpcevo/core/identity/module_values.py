"""Names, reads and hashes a value that one of the user's modules holds."""

from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from hpcevo.core.identity.modules import root_of
from hpcevo.core.identity.values import Hasher, held_by

HELD = "()"
"""Ends the name of the defaults and closure of a function, as in `fitness()`."""


class Global(NamedTuple):
    """A value that a module holds, such as `CONFIG` or `Search.step`."""

    module: str
    name: str

    @property
    def part(self) -> str:
        return f"`{self.module}.{self.name}`"

    def read(self) -> Any:
        value = attrgetter(self.name.removesuffix(HELD))(import_module(self.module))
        return held_by(getattr(value, "__func__", value)) if self.name.endswith(HELD) else value

    def write(self, value: Any) -> None:
        *path, name = self.name.split(".")
        module = import_module(self.module)
        setattr(attrgetter(".".join(path))(module) if path else module, name, value)

    def hasher(self) -> Hasher:
        folder = root_of(self.module, Path(import_module(self.module).__file__ or ""))
        return Hasher({str(folder), str(folder.resolve())} - {"/"})

    def digest(self) -> str:
        try:
            return self.hasher()(self.read())
        except AttributeError:  # it is made only when the module is first used
            return ""
