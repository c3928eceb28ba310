# Arrays in blocks of a fixed size, whatever the width of the vectors.

from hpcevo.kernels.vectors.simd cimport LANES

cdef enum:
    # Term i of a sum goes to part i % PARTS on every instruction set, so that all give the same bits.
    PARTS = 8


cdef inline double sum_parts(const double* parts) noexcept nogil:
    return ((parts[0] + parts[4]) + (parts[2] + parts[6])) + ((parts[1] + parts[5]) + (parts[3] + parts[7]))


cdef inline Py_ssize_t padded(Py_ssize_t count, Py_ssize_t block) noexcept nogil:
    """The count rounded up to a multiple of `block`, which is a power of two."""
    return (count + block - 1) & -block


cdef inline Py_ssize_t vectors(Py_ssize_t count) noexcept nogil:
    """The number of vectors that hold `count` values."""
    return (count + LANES - 1) // LANES
