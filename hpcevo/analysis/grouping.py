"""Sorts things into groups of their like, and cuts groups into batches that fit in memory."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import batched

BATCH_VALUES = 100_000


def grouped[T, K: Hashable](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """In the order in which they first appear."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def numbered[K: Hashable](keys: Iterable[K]) -> list[int]:
    """For each key, how many distinct ones first appear before it does."""
    numbers: dict[K, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def batches[T](items: Iterable[T], values_each: int) -> Iterator[tuple[T, ...]]:
    return batched(items, max(1, BATCH_VALUES // max(1, values_each)), strict=False)
