"""Gives a user's function, class or object its identity, and pins its code for the workers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle

from hpcevo.core.identity.incidental import incidental
from hpcevo.core.identity.module_values import HELD, Global
from hpcevo.core.identity.pinning import PinnedCode
from hpcevo.core.identity.search import Search

MOST_SENT_BYTES = 32 << 20
"""A larger value in a module is not sent to the workers. They make their own, which must be equal."""

_before_trials: dict[tuple[str, str], str | None] = {}
"""For a part and the digest that hpcevo's own trial calls left it with, its digest before them, if any."""


def _pickled(place: Global, size: int) -> bytes | None:
    if size <= MOST_SENT_BYTES and not place.name.endswith(HELD):
        with suppress(Exception):  # each library refuses in its own way
            return cloudpickle.dumps(place.read())
    return None


def _undisturbed(parts: dict[str, str]) -> dict[str, str]:
    earlier = {name: _before_trials.get((name, digest), digest) for name, digest in parts.items()}
    return {name: digest for name, digest in earlier.items() if digest}


def identify(objects: Sequence[Any], code: PinnedCode) -> dict[str, str]:
    """A digest for each module and value that the objects depend on. It adds these to `code`."""
    search = Search(objects)
    parts = _undisturbed(search.parts)
    digests = {place: parts[place.part] for place in search.sizes if place.part in parts}
    for place in incidental(search.sources, digests):
        del digests[place], parts[place.part]
    code.sources |= search.sources
    for place, digest in digests.items():
        code.values.setdefault(place, (digest, _pickled(place, search.sizes[place])))
    return parts


@contextmanager
def trial_calls(objects: Sequence[Any]) -> Iterator[None]:
    """What calls made meanwhile do to a counter or a cache does not change the identity."""
    before = _undisturbed(Search(objects).parts)
    yield
    for name, digest in Search(objects).parts.items():
        if before.get(name) != digest:
            _before_trials[name, digest] = before.get(name)
