"""Streams that draw from NumPy bit generators, through their C interface."""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t, uint32_t, uint64_t

from hpcevo.kernels.streams.bitgen cimport bitgen_t
from hpcevo.kernels.streams.stream cimport Bank

cdef enum:
    MOST_REDRAWS = 64


cdef Py_ssize_t fill(void* state, double* out, Py_ssize_t count) noexcept nogil:
    cdef bitgen_t source = (<bitgen_t*>state)[0]
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = source.next_double(source.state)
    return count


cdef double next_uniform(void* state) noexcept nogil:
    return (<bitgen_t*>state).next_double((<bitgen_t*>state).state)


cdef int64_t next_below(void* state, int64_t limit) noexcept nogil:
    """Generator.integers(limit): Lemire's method, with a bound on redraws."""
    cdef bitgen_t* source = <bitgen_t*>state
    cdef uint64_t product = 0
    cdef int _
    if limit == 1:
        return 0
    for _ in range(MOST_REDRAWS):
        product = <uint64_t>source.next_uint32(source.state) * limit
        if <uint32_t>product >= limit or <uint32_t>product >= <uint32_t>-limit % <uint32_t>limit:
            break
    return product >> 32


cdef class NumpyBank(Bank):
    cdef readonly list generators

    def __init__(self, list generators, Py_ssize_t reserve):
        cdef int lane
        self.generators = generators
        self.source.fill = fill
        self.source.uniform = next_uniform
        self.source.below = next_below
        self.bits = 53
        self.open(len(generators), reserve, sizeof(bitgen_t))
        for lane in range(self.lanes):
            (<bitgen_t*>self.streams[lane].state)[0] = (
                <bitgen_t*>PyCapsule_GetPointer(generators[lane].capsule, "BitGenerator")
            )[0]

    def natives(self, count):
        """The first lane's next raw values."""
        return self.generators[0].random_raw(count)
