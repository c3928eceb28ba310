"""Makes another process run the user's code as it was identified, whatever has been edited since."""

import os
import pickle
import signal
import sys
from dataclasses import dataclass, field
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from hpcevo.core.errors import InputError
from hpcevo.core.identity.modules import PinnedFinder, Source, root_of
from hpcevo.core.identity.values import Hasher, held_by
from hpcevo.core.processes import importing_again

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


@dataclass
class PinnedCode:
    """The user's modules, and the data in them."""

    sources: dict[str, Source] = field(default_factory=dict)
    values: dict[Global, tuple[str, bytes | None]] = field(default_factory=dict)
    """Each one's digest, and its pickle if it can be sent."""

    def install(self) -> None:
        """Call it before this process has imported any of the modules."""
        sys.meta_path.insert(0, PinnedFinder(self.sources))
        for place, (digest, pickled) in self.values.items():
            if place.digest() == digest:
                continue
            if pickled is None:
                raise InputError(
                    f"{place.part} is not what it was when the sweep began, and cannot be sent to the"
                    " workers. If that changes no result, declare a `revision`"
                )
            place.write(pickle.loads(pickled))


def digest_afresh() -> None:
    """The program that shows what a fresh import gives. It reads its task from standard input."""
    sources, places = pickle.load(sys.stdin.buffer)
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the modules may print
    importing_again.set()
    try:
        PinnedCode(sources).install()
        with output:
            pickle.dump([place.digest() for place in places], output)
    finally:
        os.killpg(0, signal.SIGKILL)  # with any thread or program that an import started
