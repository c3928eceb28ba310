# The contract between generators and kernels. A stream is a buffer of uniforms in [0, 1), which its
# generator fills in bulk, so that a draw is an inline load.

from libc.stdint cimport int64_t, uint64_t

cdef enum:
    # A generator may make this many values more than it is asked for, and a kernel may read (but not use)
    # as many past the end of what it took.
    SLACK = 48

cdef struct Source:
    # Writes at least `count` uniforms, and returns how many.
    Py_ssize_t (*fill)(void* state, double* out, Py_ssize_t count) noexcept nogil
    # Optional: the same for up to `width` streams at once, in vector lanes.
    Py_ssize_t (*fill_together)(void** states, double** outs, int streams, Py_ssize_t count) noexcept nogil
    int width
    # Optional, as a pair: the generator's own rules for single draws. Its streams then never fill ahead.
    double (*uniform)(void* state) noexcept nogil
    int64_t (*below)(void* state, int64_t limit) noexcept nogil

cdef struct Stream:
    double* next
    double* end
    double* buffer
    Py_ssize_t capacity
    uint64_t made
    const Source* source
    void* state
    void* padding  # a cache line each, since neighbours belong to other threads


cdef class Bank:
    cdef Stream* streams
    cdef readonly int lanes
    cdef Source source
    cdef list memory
    cdef readonly int bits  # how many of a uniform's leading bits the generator gives
    cdef int open(self, int lanes, Py_ssize_t reserve, Py_ssize_t state_size) except -1
    cdef int open_from(self, object starts, Py_ssize_t reserve, Py_ssize_t state_size) except -1


cdef void refill(Stream* stream, Py_ssize_t count) noexcept nogil
cdef const double* fill_elsewhere(Stream* stream, Py_ssize_t count, double* room) noexcept nogil
cdef void refill_together(Stream** streams, int count, Py_ssize_t more) noexcept nogil


cdef inline const double* take(Stream* stream, Py_ssize_t count) noexcept nogil:
    """The next `count` uniforms, at most the bank's `reserve`. They are valid until the next draw."""
    if stream.end - stream.next < count:
        refill(stream, count)
    stream.next += count
    return stream.next - count


cdef inline const double* take_into(Stream* stream, Py_ssize_t count, double* room) noexcept nogil:
    """The same for any count, made if need be in the caller's `room` of count + SLACK, which is in the cache."""
    if stream.end - stream.next < count:
        return fill_elsewhere(stream, count, room)
    return take(stream, count)


cdef inline double uniform(Stream* stream) noexcept nogil:
    if stream.next == stream.end:
        if stream.source.uniform != NULL:
            stream.made += 1
            return stream.source.uniform(stream.state)
        refill(stream, 1)
    stream.next += 1
    return (stream.next - 1)[0]


cdef inline int64_t below(Stream* stream, int64_t limit) noexcept nogil:
    """An integer in [0, limit), for a limit below 2**31."""
    if stream.source.below == NULL:
        return <int64_t>(uniform(stream) * limit)
    stream.made += 1
    return stream.source.below(stream.state, limit)
