"""Makes another process run the user's code as it was identified, whatever has been edited since."""

import os
import pickle
import signal
import sys
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hpcevo.core.errors import InputError
from hpcevo.core.identity.modules import PinnedFinder, Source
from hpcevo.core.processes import importing_again

if TYPE_CHECKING:
    from hpcevo.core.identity.module_values import Global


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
