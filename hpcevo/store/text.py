"""Text as the files hold it: objects of HDF5's global heap, which h5py reads as variable-length strings.

HDF5's own routines handle one string at a time, which would be most of the cost of a gather, and they may
crash on a damaged heap. The layout is in the HDF5 File Format Specification, under "Global Heap".
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from hpcevo.core.record import Column
from hpcevo.store.block import Block, Ragged, offsets_of, sliced

REFERENCE = np.dtype([("length", "<u4"), ("address", "<u8"), ("index", "<u4")])
"""What a dataset holds for each string: the address of a collection, and the string's number in it."""
_WORD = 8
_HEAD = 2
"""The words before an object's text, which are its number and its length. A collection's head is as long."""
_SIGNATURE = int.from_bytes(b"GCOL\x01", "little")
_MOST_OBJECTS = 65_535
# For a length modulo 8: zeros up to the end of the word, and room for the next object's head.
_PADDING = np.array([bytes(-length % _WORD + _HEAD * _WORD) for length in range(_WORD)], object)


class Text(Ragged):
    """Strings as heap objects in 64-bit words, so that they can be sorted and copied without decoding."""

    def lengths(self) -> np.ndarray:
        if not len(self.values):
            return np.zeros(len(self), np.int64)
        return np.where(np.diff(self.offsets), self.values.take(self.offsets[:-1] + 1, mode="clip"), 0)


def _empty(rows: int) -> Text:
    return Text(np.empty(0, np.int64), np.zeros(rows + 1, np.int64))


def _offsets(lengths: np.ndarray) -> np.ndarray:
    """An empty string has no object."""
    return offsets_of(np.where(lengths, _HEAD + (lengths + _WORD - 1) // _WORD, 0))


def _encoded(column: Any) -> Any:
    if isinstance(column, Text):
        return column
    if isinstance(column, Ragged):
        return Ragged(_encoded(column.values), column.offsets)
    if column.dtype.kind not in "OU":
        return column
    strings = column.tolist()
    if not any(strings):
        return _empty(len(strings))
    utf8 = strings if isinstance(strings[0], bytes) else list(map(str.encode, strings))
    lengths = np.fromiter(map(len, utf8), np.int64, len(utf8))
    offsets, filled = _offsets(lengths), lengths > 0
    padded = zip(filter(None, utf8), _PADDING[lengths[filled] % _WORD].tolist(), strict=True)
    words = np.frombuffer(bytearray().join([_PADDING[0], *chain.from_iterable(padded)]), np.int64)
    words[offsets[:-1][filled] + 1] = lengths[filled]
    return Text(words[: offsets[-1]], offsets)


def _decoded(column: Any) -> Any:
    if not isinstance(column, Ragged):
        return column
    if not isinstance(column, Text):
        return Ragged(_decoded(column.values), column.offsets)
    if not len(column.values):
        return np.array([""], object).repeat(len(column))
    data, starts = column.values.tobytes(), (column.offsets[:-1] + _HEAD) * _WORD
    edges = zip(starts.tolist(), (starts + column.lengths()).tolist(), strict=True)
    return np.fromiter([data[start:stop].decode() for start, stop in edges], object, len(column))


def encoded(block: Block, columns: Mapping[str, Column]) -> Block:
    """With Text in place of the arrays of strings in these columns."""
    names = [name for name, column in columns.items() if column.dtype == "str" and name in block.columns]
    return Block(block.columns | {name: _encoded(block[name]) for name in names})


def decoded(block: Block) -> Block:
    return Block({name: _decoded(column) for name, column in block.columns.items()})


def _collection(text: Text, least_bytes: int) -> np.ndarray:
    end = _HEAD + len(text.values)
    words = np.zeros(max(end + _HEAD, least_bytes // _WORD), np.int64)
    words[:_HEAD] = _SIGNATURE, words.nbytes
    words[_HEAD:end] = text.values
    rows = np.flatnonzero(np.diff(text.offsets))
    words[_HEAD + text.offsets[rows]] = rows + 1
    words[end + 1] = (len(words) - end) * _WORD  # object 0 is the free space
    return words


def write_text(text: Text, write: Callable[[np.ndarray], int], least_bytes: int) -> np.ndarray:
    """Give `write` the collections, for which it returns addresses, and return the references to them."""
    references = np.zeros(len(text), REFERENCE)
    for start in range(0, len(text), _MOST_OBJECTS):
        part, own = sliced(text, start, start + _MOST_OBJECTS), references[start : start + _MOST_OBJECTS]
        if len(part.values):
            own["length"] = lengths = part.lengths()
            own["address"] = np.where(lengths, write(_collection(part, least_bytes)), 0)
            own["index"] = np.where(lengths, np.arange(1, len(part) + 1), 0)
    return references


def read_text(references: np.ndarray, collections: Sequence[np.ndarray]) -> Text:
    if not collections:
        return _empty(len(references))
    offsets = _offsets(references["length"].astype(np.int64))
    sizes = np.diff(np.append(offsets[:-1:_MOST_OBJECTS], offsets[-1]))
    objects = [words[_HEAD : _HEAD + size] for words, size in zip(collections, sizes[sizes > 0], strict=True)]
    return Text(np.concatenate(objects), offsets)
