from libc.stdint cimport uint64_t

from hpcevo.kernels.streams.stream cimport Stream
from hpcevo.kernels.trees.scorer cimport Scorer

cdef struct Strategy:
    int population
    int cycles
    int replaced
    double constant_low
    double constant_span
    double alpha_low
    double alpha_span
    # One thread's workspace.
    int width
    int pool
    double* constants
    double* errors
    double* trial_errors
    double* places
    double* uniforms
    double* alphas
    int* worst
    uint64_t* is_worst  # the same places, as bits

cdef int candidates_needed(const Strategy* strategy) noexcept
cdef int equip(Strategy* strategy, list owner, int max_constants) except -1

# Tunes the scorer's tree. Returns the least error, and writes the constants that have it.
cdef double evolve(
    Strategy* strategy, Scorer* scorer, Stream* init, Stream* crossover, Stream* new, double* best
) noexcept nogil
