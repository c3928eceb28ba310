"""Sets of seeds, as ranges."""

from collections.abc import Iterable, Sequence

Seeds = tuple[tuple[int, int], ...]
"""[start, stop) pairs."""


def joined(spans: Iterable[Sequence[int]]) -> Seeds:
    """The same seeds as the fewest ascending pairs."""
    result: list[tuple[int, int]] = []
    for start, stop in sorted(map(tuple, spans)):
        if result and start <= result[-1][1]:
            start, earlier_stop = result.pop()
            stop = max(stop, earlier_stop)
        result.append((start, stop))
    return tuple(result)
