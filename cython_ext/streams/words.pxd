# For generators whose native values are the leading bits of 32-bit words.

from libc.stdint cimport int32_t, uint32_t

cdef enum:
    WORD_BLOCK = 512


cdef inline void words_to_uniforms(const uint32_t* words, double* out, Py_ssize_t count, int bits) noexcept nogil:
    # Signed conversion is the one that every instruction set has in vector form.
    cdef Py_ssize_t i
    if bits == 31:
        for i in range(count):
            out[i] = <int32_t>(words[i] >> 1) * (1.0 / 2147483648.0)
    else:
        for i in range(count):
            out[i] = <int32_t>(words[i] ^ 0x80000000U) * (1.0 / 4294967296.0) + 0.5
