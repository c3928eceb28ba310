# Operations on the bits of a word.

from libc.stdint cimport int64_t, uint64_t


cdef extern from *:
    int count_ones "__builtin_popcountll"(uint64_t word) noexcept nogil
    int lowest_one "__builtin_ctzll"(uint64_t word) noexcept nogil
    int leading_zeros "__builtin_clzll"(uint64_t word) noexcept nogil


cdef inline int64_t only_if(bint condition, int64_t value) noexcept nogil:
    """The value or 0, without a branch. It is for a comparison that the processor cannot predict."""
    return -<int64_t>condition & value
