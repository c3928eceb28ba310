"""Undoes OpenMP's binding of threads to cores.

With OMP_PROC_BIND or the like, an OpenMP library pins the thread that loads it to the first core. Every
worker would inherit that one core.
"""

import ctypes
import os
import re
from contextlib import suppress
from pathlib import Path

BINDING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY", "KMP_HW_SUBSET")
# GNU's, LLVM's and Intel's, also under the names that wheels give their own copies.
_LIBRARY = re.compile(r"/.*/lib[gi]?omp5?[-.][^/\n]*$", re.MULTILINE)


def _loaded_libraries() -> list[ctypes.CDLL]:
    libraries = []
    for path in set(_LIBRARY.findall(Path("/proc/self/maps").read_text(errors="surrogateescape"))):
        with suppress(OSError):  # its file has been replaced
            libraries.append(ctypes.CDLL(path, os.RTLD_NOLOAD))
    return [library for library in libraries if hasattr(library, "omp_get_num_places")]


def _places(library: ctypes.CDLL) -> list[set[int]]:
    """The sets of cores that it binds threads to."""
    places = []
    for place in range(library.omp_get_num_places()):
        cores = (ctypes.c_int * library.omp_get_place_num_procs(place))()
        library.omp_get_place_proc_ids(place, cores)
        places.append(set(cores))
    return places


def _former_affinity(library: ctypes.CDLL) -> set[int]:
    """The cores that this process had when the library was loaded.

    Its places may be only some of them, as with OMP_PLACES={0}, and of the rest it tells only the number.
    If the parent has that many, this process had the parent's.
    """
    listed = set[int]().union(*_places(library))
    inherited = os.sched_getaffinity(os.getppid())
    if listed < inherited and len(inherited) == library.omp_get_num_procs():
        return inherited
    return listed


def undo_binding() -> None:
    """Give the calling thread back the cores that OpenMP took from it, and no others."""
    if not any(name.startswith(BINDING_VARIABLES) for name in os.environ):
        return
    # Read first, since LLVM's library binds the thread when it is asked for its places.
    current = os.sched_getaffinity(0)
    cores = set(current)
    for library in _loaded_libraries():
        if current in _places(library):
            cores |= _former_affinity(library)
    os.sched_setaffinity(0, cores)
