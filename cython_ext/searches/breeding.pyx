"""The genetic programming half of GPA-ES: growing, ranking, mutation and crossover."""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from hpcevo.kernels.streams.stream cimport below, uniform
from hpcevo.kernels.trees.tree cimport arity, subtree_length


cdef uint64_t rank_key(const Individual* individual, int position) noexcept nogil:
    """Orders by error in single precision, so that rounding noise decides nothing, then size, then position."""
    cdef float rounded = <float>individual.error
    cdef uint32_t bits = 0xffffffffU
    if individual.error < INFINITY:
        memcpy(&bits, &rounded, sizeof(bits))
    return <uint64_t>bits << 32 | <uint64_t>individual.length << POSITION_BITS | position


cdef int grow(
    const Breeder* breeder, Stream* stream, int depth, bint must_branch, int room, Symbol* out
) noexcept nogil:
    """Write a subtree of at most `depth` edges and `room` nodes, and return its length."""
    cdef int length = 1, left
    if depth == 0 or room < 3:
        out[0] = breeder.symbols[breeder.functions + below(stream, breeder.leaves)]
        return 1
    out[0] = breeder.symbols[below(stream, breeder.functions + (0 if must_branch else breeder.leaves))]
    for left in reversed(range(arity(out[0]))):
        length += grow(breeder, stream, depth - 1, False, room - length - left, out + length)
    return length


cdef void grow_individual(const Breeder* breeder, Stream* stream, Individual* child) noexcept nogil:
    cdef int depth = breeder.min_depth + below(stream, breeder.max_depth - breeder.min_depth + 1)
    child.length = grow(breeder, stream, depth, True, breeder.max_nodes, child.tree)


cdef void splice(
    const Breeder* breeder, const Individual* parent, int point, const Symbol* graft, Individual* child
) noexcept nogil:
    """Make the child its parent with `graft` at `point`, or a plain copy if that would be too large."""
    cdef int removed = subtree_length(parent.tree + point), added = subtree_length(graft)
    if parent.length - removed + added > breeder.max_nodes:
        removed = added = 0
    child.length = parent.length - removed + added
    memcpy(child.tree, parent.tree, point * sizeof(Symbol))
    memcpy(child.tree + point, graft, added * sizeof(Symbol))
    memcpy(
        child.tree + point + added,
        parent.tree + point + removed,
        (parent.length - point - removed) * sizeof(Symbol),
    )


cdef int common_points(
    const Breeder* breeder, const Symbol* first, int a, const Symbol* second, int b, int count
) noexcept nogil:
    """Add the paths below nodes `a` and `b` that both trees have, in prefix order, and return the new count."""
    cdef int argument
    breeder.first_points[count], breeder.second_points[count] = a, b
    count += 1
    for argument in range(min(arity(first[a]), arity(second[b]))):
        a += subtree_length(first + a) if argument else 1
        b += subtree_length(second + b) if argument else 1
        count = common_points(breeder, first, a, second, b, count)
    return count


cdef inline const Individual* select(
    const Breeder* breeder, const Individual* parents, const uint64_t* ranking, int population
) noexcept nogil:
    cdef int first = below(breeder.control, population)
    cdef int second = below(breeder.control, population)
    return parents + position_of(ranking[min(first, second)])


cdef void breed(
    const Breeder* breeder,
    const Individual* parents,
    const uint64_t* ranking,
    int population,
    bint symmetric,
    Individual* child,
) noexcept nogil:
    cdef double choice = uniform(breeder.control)
    cdef int point, donor_point, path
    if choice < breeder.regenerate_below:
        grow_individual(breeder, breeder.regenerate, child)
        return
    cdef const Individual* parent = select(breeder, parents, ranking, population)
    if choice < breeder.mutate_below:
        point = below(breeder.mutation, parent.length)
        grow(breeder, breeder.mutation, breeder.graft_depth, False, breeder.max_nodes, breeder.graft)
        splice(breeder, parent, point, breeder.graft, child)
        return
    cdef const Individual* donor = select(breeder, parents, ranking, population)
    if symmetric:
        path = below(breeder.crossover, common_points(breeder, parent.tree, 0, donor.tree, 0, 0))
        point, donor_point = breeder.first_points[path], breeder.second_points[path]
    else:
        point = below(breeder.crossover, parent.length)
        donor_point = below(breeder.crossover, donor.length)
    splice(breeder, parent, point, donor.tree + donor_point, child)
