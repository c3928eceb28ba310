"""A pickled value whose large arrays lie in shared memory, so that a node holds them once.

The memory is a file without a name, which Linux frees when its last user ends, even by `kill -9`.
"""

import ctypes
import mmap
import os
import pickle
import weakref
from collections.abc import Buffer, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hpcevo.core.errors import InputError

if TYPE_CHECKING:
    from hpcevo.problems.base import Problem

LEAST_SHARED_BYTES = 1 << 16
"""A smaller array stays in the pickle."""
_CACHE_LINE = 64
_MFD_CLOEXEC = 1


class Address(NamedTuple):
    """Where another process of the node finds a `SharedMemory`."""

    path: str
    status: os.stat_result


class SharedMemory:
    """Owns a descriptor of the memory. A mapping outlives it."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        weakref.finalize(self, os.close, descriptor)

    @classmethod
    def create(cls, size: int) -> SharedMemory:
        # Python from conda-forge has no os.memfd_create.
        descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(b"hpcevo", _MFD_CLOEXEC)
        if descriptor < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        memory = cls(descriptor)
        os.ftruncate(descriptor, size)
        return memory

    @classmethod
    def find(cls, address: Address) -> SharedMemory | None:
        """Another process's memory, or None if it is out of reach, as it is from another container."""
        with suppress(OSError):
            if os.path.samestat(Path(address.path).stat(), address.status):
                return cls(os.open(address.path, os.O_RDONLY))
        return None

    def address(self) -> Address:
        return Address(f"/proc/{os.getpid()}/fd/{self.descriptor}", os.fstat(self.descriptor))

    def read(self, start: int, length: int) -> bytearray:
        return bytearray(os.pread(self.descriptor, length, start))

    def write(self, start: int, data: Buffer) -> None:
        with open(self.descriptor, "wb", closefd=False) as file:
            file.seek(start)
            file.write(data)

    def view(self) -> memoryview:
        """A page that this process writes to becomes its own copy, which no other process sees."""
        return memoryview(mmap.mmap(self.descriptor, 0, access=mmap.ACCESS_COPY, trackfd=False))


@contextmanager
def explaining_shortage(size: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot put the job's {size / 1e6:,.1f} MB of data into shared memory: {error.strerror};"
            " check `ulimit -f` and `ulimit -v`"
        ) from None


class Parcel:
    """Pickling it leaves out its `memory`, which the receiver must get in another way."""

    def __init__(self, pickled: bytes, places: list[slice], memory: SharedMemory | None = None) -> None:
        self._pickled = pickled
        self._places = places
        self.memory = memory

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self._pickled, self._places)

    @property
    def shared_bytes(self) -> int:
        return self._places[-1].stop if self._places else 0

    def buffers(self) -> list[memoryview]:
        """The data of each large array."""
        if self.memory is None:
            return []
        with explaining_shortage(self.shared_bytes):
            view = self.memory.view()
        return [view[place] for place in self._places]

    def open(self) -> Any:
        return pickle.loads(self._pickled, buffers=self.buffers())


def _copy_to_shared_memory(pickled: bytes, sources: Sequence[memoryview]) -> Parcel:
    places, size = [], 0
    for source in sources:
        start = size + -size % _CACHE_LINE
        size = start + source.nbytes
        places.append(slice(start, size))
    with explaining_shortage(size):
        memory = SharedMemory.create(size)
        for place, source in zip(places, sources, strict=True):
            memory.write(place.start, source)
    return Parcel(pickled, places, memory)


def pack(value: Any, problems: Iterable[Problem] = ()) -> Parcel:
    """Those `problems` of the value give up their own large arrays, and read the shared ones."""
    # Workers import this module before they start to listen.
    import cloudpickle
    import numpy as np

    sources: list[memoryview] = []

    def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < LEAST_SHARED_BYTES:
            return True
        sources.append(buffer.raw())
        return False

    pickled = cloudpickle.dumps(value, buffer_callback=stays_in_pickle)
    if not sources:
        return Parcel(pickled, [])
    parcel = _copy_to_shared_memory(pickled, sources)
    shared = {id(source.obj): copy for source, copy in zip(sources, parcel.buffers(), strict=True)}

    def shared_twin(array: np.ndarray) -> np.ndarray:
        if id(array) not in shared:
            return array
        return np.frombuffer(shared[id(array)], array.dtype).reshape(array.shape)

    for problem in problems:
        problem.swap_arrays(shared_twin)
    return parcel
