"""The error for bad input, and look-ups that raise it with the nearest valid name."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input or set-up. Commands print the message alone, and exit with status 2."""


@contextmanager
def within(where: str) -> Iterator[None]:
    """Put the key or file that is being read in front of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def choose(name: str, names: Iterable[str], what: str) -> str:
    """The one of `names` that equals `name`, ignoring letter case."""
    names = list(names)
    if name in names:
        return name
    folded = {known.casefold(): known for known in names}
    if name.casefold() in folded:
        return folded[name.casefold()]
    message = f"unknown {what} {name!r}"
    if not folded:
        raise InputError(f"{message}; none is taken here")
    for nearest in get_close_matches(name.casefold(), folded, n=1, cutoff=0.4):
        message += f"; did you mean {folded[nearest]!r}?"
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    raise InputError(f"{message} (valid: {listed})")
