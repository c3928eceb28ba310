"""Finds the values that each import of a module makes anew, and that say only when or where it runs."""

import datetime
import os
import pickle
import subprocess
import sys
import time
from functools import lru_cache
from pathlib import PurePath
from tempfile import TemporaryDirectory
from typing import Any
from uuid import UUID

import psutil

from hpcevo.core.identity.module_values import Global
from hpcevo.core.identity.modules import Source

_AFRESH = (
    "import sys; sys.path[:] = sys.argv[1:]; from hpcevo.core.identity.pinning import digest_afresh as d; d()"
)


def _may_be_incidental(value: Any) -> bool:
    """Unseeded random numbers are new at each import too, but results depend on those."""
    if type(value) in (int, float):
        age = time.time() - psutil.Process().create_time() + 1
        return value == os.getpid() or any(
            now - age <= value <= now for now in (time.time(), time.monotonic())
        )
    return isinstance(value, str | PurePath | TemporaryDirectory | datetime.datetime | UUID)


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


def incidental(sources: dict[str, Source], digests: dict[Global, str]) -> set[Global]:
    """Such as the time or a scratch folder. Two fresh imports tell them from what a script has set."""
    suspects = {place: digest for place, digest in digests.items() if _may_be_incidental(place.read())}
    task = tuple(sources.items()), tuple(suspects.items())
    if not suspects or _fresh_digests(*task, 1) in ([], list(suspects.values())):
        return set()
    pairs = zip(suspects, _fresh_digests(*task, 1), _fresh_digests(*task, 2), strict=False)
    return {place for place, first, second in pairs if first != second}
