from hpcevo.kernels.trees.expansion cimport MOST_TERMS, Expansion
from hpcevo.kernels.trees.interpreter cimport Table
from hpcevo.kernels.vectors.simd cimport LANES, load, splat, store, vec

cdef enum:
    # Rows are factored a block at a time, which keeps a block in the cache and memory apart from the table's size.
    FACTOR_ROWS = 640
    PARTIAL_SUMS = 32

# With f the terms' coefficients, a candidate's error is
#     residual + sum over i of weights[i] * (f[i] + sum over j > i of upper[i][j] * f[j] - upper[i][count])**2.
cdef struct Factor:
    int count
    int coefficients[MOST_TERMS]
    double weights[MOST_TERMS + 1]  # the last is the residual
    double upper[MOST_TERMS + 1][MOST_TERMS + 1]

cdef double* new_factor_scratch(list owner) except NULL
# False if a column is not finite or leaves the range where squares are exact enough.
cdef bint factor(const Expansion* expansion, const Table* table, double* scratch, Factor* out) noexcept nogil


cdef inline double dot(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    """Over a multiple of PARTIAL_SUMS, in an order that is the same for every vector width."""
    cdef vec sums[PARTIAL_SUMS]
    cdef double last[LANES]
    cdef Py_ssize_t block
    cdef int i, width = PARTIAL_SUMS // LANES
    for i in range(PARTIAL_SUMS // LANES):
        sums[i] = splat(0)
    for block in range(count // PARTIAL_SUMS):
        for i in range(PARTIAL_SUMS // LANES):
            sums[i] += load(a + block * PARTIAL_SUMS + i * LANES) * load(b + block * PARTIAL_SUMS + i * LANES)
    while width > 1:
        width //= 2
        for i in range(width):
            sums[i] += sums[i + width]
    store(last, sums[0])
    width = LANES
    while width > 1:
        width //= 2
        for i in range(width):
            last[i] += last[i + width]
    return last[0]
