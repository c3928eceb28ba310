# For slow generators, which step many streams at once: one stream in each vector lane.

from hpcevo.kernels.vectors.blocks cimport vectors
from hpcevo.kernels.vectors.simd cimport LANES, store, vec, zip_high, zip_low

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
    for v in range(vectors(streams)):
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
