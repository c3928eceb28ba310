# How the optimisers' kernels evaluate points, whether the objective is compiled or a user's Python.

from libc.stdint cimport uint64_t

from hpcevo.kernels.vectors.simd cimport LANES

cdef enum:
    # Sums are kept in this many parts on every instruction set, so that all give the same bits.
    PARTS = 8


cdef class Evaluator:
    cdef int dimensions
    cdef Py_ssize_t batch
    cdef double* points  # room for `batch` rows, which the caller fills
    cdef bint packed  # whether `score_bits` works
    cdef list memory
    cdef int open(self, int dimensions, Py_ssize_t capacity) except -1
    # The values and total violations of the first `count` rows of `points`.
    cdef int evaluate(self, Py_ssize_t count, double* values, double* violations) except -1 nogil
    cdef double score(self, const double* point) noexcept nogil
    cdef double score_bits(self, const uint64_t* words) noexcept nogil


cdef inline Py_ssize_t padded(Py_ssize_t count) noexcept nogil:
    return (count + PARTS - 1) // PARTS * PARTS


cdef inline Py_ssize_t vectors(Py_ssize_t count) noexcept nogil:
    return (count + LANES - 1) // LANES


cdef inline double sum_parts(const double* parts) noexcept nogil:
    return ((parts[0] + parts[4]) + (parts[2] + parts[6])) + ((parts[1] + parts[5]) + (parts[3] + parts[7]))
