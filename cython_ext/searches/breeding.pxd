from libc.stdint cimport uint64_t

from hpcevo.kernels.streams.stream cimport Stream
from hpcevo.kernels.trees.tree cimport Symbol

cdef struct Individual:
    Symbol* tree
    int length
    int constant_count
    double* constants
    double error

cdef struct Breeder:
    const Symbol* symbols  # the functions, the variables, then CONSTANT
    int functions
    int leaves
    int max_nodes
    int min_depth
    int max_depth
    int graft_depth
    double regenerate_below
    double mutate_below
    Stream* init
    Stream* regenerate
    Stream* mutation
    Stream* crossover
    Stream* control
    # Scratch of max_nodes each.
    Symbol* graft
    int* first_points
    int* second_points

# The rank keys' low bits are positions.
cdef enum:
    POSITION_BITS = 20

cdef uint64_t rank_key(const Individual* individual, int position) noexcept nogil
cdef void grow_individual(const Breeder* breeder, Stream* stream, Individual* child) noexcept nogil
cdef void breed(
    const Breeder* breeder,
    const Individual* parents,
    const uint64_t* ranking,
    int population,
    bint symmetric,
    Individual* child,
) noexcept nogil


cdef inline int position_of(uint64_t key) noexcept nogil:
    return key & ((1 << POSITION_BITS) - 1)
