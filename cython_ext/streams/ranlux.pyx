"""ranlux24: x[i] = x[i - 10] - x[i - 24] - borrow modulo 2**24, keeping 23 of each 223. The period is 2**570.

The recurrence is one long subtraction, so it holds for pairs of values too, as 48-bit words with lags 5 and 12.
223 such words are two blocks.
"""

from libc.stdint cimport int64_t

from hpcevo.kernels.streams.lockstep cimport ROUND, VECTORS, deal
from hpcevo.kernels.streams.stream cimport Bank
from hpcevo.kernels.vectors.simd cimport LANES, as_vec, ivec, splat, vec

cdef enum:
    SHORT_LAG = 5
    LAG = 12
    RING = 16
    BLOCK = 223
    KEPT = 23

cdef struct State:
    int64_t words[LAG]  # oldest first
    int64_t borrow  # 0 or -1

cdef struct Flock:
    ivec ring[RING * VECTORS]  # word i of vector v is at (i % RING) * VECTORS + v
    ivec borrow[VECTORS]
    size_t newest


cdef inline ivec* word(Flock* flock, size_t age) noexcept nogil:
    return flock.ring + (flock.newest - age) % RING * VECTORS


cdef inline void advance(Flock* flock, int vectors, int steps) noexcept nogil:
    cdef ivec borrow[VECTORS]
    cdef ivec difference
    cdef size_t newest = flock.newest
    cdef int _, v
    for v in range(vectors):
        borrow[v] = flock.borrow[v]
    for _ in range(steps):
        newest += 1
        for v in range(vectors):
            difference = (
                flock.ring[(newest - SHORT_LAG) % RING * VECTORS + v]
                - flock.ring[(newest - LAG) % RING * VECTORS + v]
                + borrow[v]
            )
            borrow[v] = difference >> 63
            flock.ring[newest % RING * VECTORS + v] = difference & 0xffffffffffffLL
    for v in range(vectors):
        flock.borrow[v] = borrow[v]
    flock.newest = newest


cdef inline void keep(Flock* flock, int vectors, int first, vec* made) noexcept nogil:
    """Make uniforms of the values from `first` on, among the 24 in the newest words."""
    cdef ivec digit
    cdef int i, v
    for i in range(first, first + KEPT):
        for v in range(vectors):
            digit = word(flock, LAG - 1 - i // 2)[v] >> (i % 2 * 24) & 0xffffff
            made[v * ROUND + i - first] = as_vec(digit << 28 | 0x3ff0000000000000LL) - 1.0


cdef inline void two_blocks(Flock* flock, int vectors, vec* made) noexcept nogil:
    advance(flock, vectors, LAG)
    keep(flock, vectors, 0, made)
    advance(flock, vectors, BLOCK // 2)  # the second block starts in the middle of a word
    keep(flock, vectors, 1, made + KEPT)
    advance(flock, vectors, BLOCK - BLOCK // 2 - LAG)


cdef Py_ssize_t fill_together(void** states, double** outs, int streams, Py_ssize_t count) noexcept nogil:
    cdef Flock flock
    cdef vec made[VECTORS * ROUND]
    cdef Py_ssize_t done = 0
    cdef int lane, i
    flock.newest = 0
    for i in range(VECTORS * ROUND):
        made[i] = splat(0)
    for lane in range(LANES if streams <= LANES else VECTORS * LANES):
        (<int64_t*>flock.borrow)[lane] = (<State*>states[lane % streams]).borrow
        for i in range(LAG):
            (<int64_t*>word(&flock, LAG - 1 - i))[lane] = (<State*>states[lane % streams]).words[i]
    while done < count:
        if streams <= LANES:
            two_blocks(&flock, 1, made)
        else:
            two_blocks(&flock, VECTORS, made)
        deal(made, outs, streams, done)
        done += 2 * KEPT
    for lane in range(streams):
        (<State*>states[lane]).borrow = (<int64_t*>flock.borrow)[lane]
        for i in range(LAG):
            (<State*>states[lane]).words[i] = (<int64_t*>word(&flock, LAG - 1 - i))[lane]
    return done


cdef Py_ssize_t fill(void* state, double* out, Py_ssize_t count) noexcept nogil:
    return fill_together(&state, &out, 1, count)


cdef class RanluxBank(Bank):
    def __init__(self, states, Py_ssize_t reserve):
        """`states` has a row of int64 for each lane: 12 words of 48 bits, oldest first, and minus the borrow."""
        self.source.fill = fill
        self.source.fill_together = fill_together
        self.source.width = VECTORS * LANES
        self.bits = 24
        self.open_from(states, reserve, sizeof(State))
