"""Gives a user's function, class or object its identity, and pins its code for the workers."""

import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import cloudpickle

from hpcevo.core.identity.modules import Source
from hpcevo.core.identity.pinning import HELD, Global, PinnedCode
from hpcevo.core.identity.search import Search

MOST_SENT_BYTES = 32 << 20
"""A larger value in a module is not sent to the workers. They make their own, which must be equal."""

_AFRESH = (
    "import sys; sys.path[:] = sys.argv[1:]; from hpcevo.core.identity.pinning import digest_afresh as d; d()"
)
_before_trials: dict[tuple[str, str], str | None] = {}
"""For a part and the digest that hpcevo's own trial calls left it with, its digest before them, if any."""


@lru_cache(maxsize=64)
def _fresh_digests(
    sources: tuple[tuple[str, Source], ...], digests: tuple[tuple[Global, str], ...], attempt: int
) -> list[str]:
    """What a new process finds in these places, or nothing if it cannot import the modules."""
    task = pickle.dumps((dict(sources), [place for place, _ in digests]))
    command = [sys.executable, "-c", _AFRESH, *map(str, sys.path)]
    done = subprocess.run(
        command, input=task, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    )
    return pickle.loads(done.stdout) if done.stdout else []


def _volatile(sources: dict[str, Source], digests: dict[Global, str]) -> set[Global]:
    """The values that each import makes anew, such as the time or a scratch folder. They identify nothing."""
    task = tuple(sources.items()), tuple(digests.items())
    if not digests or _fresh_digests(*task, 1) in ([], list(digests.values())):
        return set()
    pairs = zip(digests, _fresh_digests(*task, 1), _fresh_digests(*task, 2), strict=False)
    return {place for place, first, second in pairs if first != second}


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
    for place in _volatile(search.sources, digests):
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
