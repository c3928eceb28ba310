from libc.stdint cimport int64_t

from hpcevo.kernels.trees.scorer cimport Scorer

cdef struct Descent:
    int steps
    # One thread's workspace.
    double* normal
    double* factored
    double* gradient
    double* scales
    double* trial
    double* nudges
    double* slopes

cdef int candidates_to_descend(int max_constants) noexcept nogil
cdef int equip_descent(Descent* descent, list owner, int max_constants) except -1

# Improves `constants` in place, counts its evaluations, and returns the error.
cdef double descend(Descent* descent, Scorer* scorer, double* constants, int64_t* evaluations) noexcept nogil
