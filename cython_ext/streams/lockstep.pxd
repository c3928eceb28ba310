# For slow generators, which step many streams at once: one stream in each vector lane.

from hpcevo.kernels.vectors.simd cimport LANES, store, vec


cdef extern from *:
    """
    #if LANES == 8
    #define ZIP_ORDER(o) o, o + 8, o + 1, o + 9, o + 2, o + 10, o + 3, o + 11
    #elif LANES == 4
    #define ZIP_ORDER(o) o, o + 4, o + 1, o + 5
    #else
    #define ZIP_ORDER(o) o, o + 2
    #endif
    #ifdef __clang__
    #define ZIP(a, b, o) __builtin_shufflevector(a, b, ZIP_ORDER(o))
    #else
    #define ZIP(a, b, o) __builtin_shuffle(a, b, (ivec){ZIP_ORDER(o)})
    #endif
    #define zip_low(a, b) ZIP(a, b, 0)
    #define zip_high(a, b) ZIP(a, b, LANES / 2)
    """
    vec zip_low(vec a, vec b) noexcept nogil
    vec zip_high(vec a, vec b) noexcept nogil

cdef enum:
    # Vectors in flight, which hide each other's latency.
    VECTORS = 4
    # Values that each stream makes before they are dealt out.
    ROUND = 48


cdef inline void deal(const vec* made, double** outs, int streams, Py_ssize_t offset) noexcept nogil:
    """Give each stream its ROUND values, of which made[v * ROUND + i] holds the i-th for vector v."""
    cdef vec square[LANES]
    cdef vec zipped[LANES]
    cdef int v, tile, i, size
    for v in range((streams + LANES - 1) // LANES):
        for tile in range(ROUND // LANES):
            for i in range(LANES):
                square[i] = made[v * ROUND + tile * LANES + i]
            # log2(LANES) perfect shuffles transpose a square.
            size = 1
            while size < LANES:
                for i in range(LANES // 2):
                    zipped[2 * i] = zip_low(square[i], square[i + LANES // 2])
                    zipped[2 * i + 1] = zip_high(square[i], square[i + LANES // 2])
                for i in range(LANES):
                    square[i] = zipped[i]
                size *= 2
            for i in range(LANES):
                if v * LANES + i < streams:
                    store(outs[v * LANES + i] + offset + tile * LANES, square[i])
