# How the optimisers' kernels evaluate points, whether the objective is compiled or a user's Python.

from libc.stdint cimport uint64_t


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
