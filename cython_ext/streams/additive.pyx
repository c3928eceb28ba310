"""glibc's rand(): r[i] = r[i - 3] + r[i - 31] modulo 2**32, less its lowest bit. The period is over 2**34."""

from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from hpcevo.kernels.streams.stream cimport Bank
from hpcevo.kernels.streams.words cimport WORD_BLOCK, words_to_uniforms


cdef extern from *:
    # Left to itself, the compiler tries to hold all 31 words in registers or vectors, at twice the cost.
    ctypedef uint32_t stored_word "volatile uint32_t"

cdef enum:
    LAG = 31
    STEP = 24  # a multiple of the short lag and of the vector width


cdef Py_ssize_t fill(void* state, double* out, Py_ssize_t count) noexcept nogil:
    cdef uint32_t window[1 + LAG + WORD_BLOCK + STEP]
    cdef uint32_t* past = window + 1
    cdef stored_word* words = past
    cdef uint32_t a, b, c
    cdef Py_ssize_t done = 0, size, i, j
    while done < count:
        memcpy(past, state, LAG * sizeof(uint32_t))
        a, b, c = past[LAG - 3], past[LAG - 2], past[LAG - 1]
        size = 0
        while size < min(count - done, <Py_ssize_t>WORD_BLOCK):
            for j in range(STEP // 3):
                i = size + 3 * j
                a += words[i]
                b += words[i + 1]
                c += words[i + 2]
                words[LAG + i], words[LAG + i + 1], words[LAG + i + 2] = a, b, c
            size += STEP
        words_to_uniforms(past + LAG, out + done, size, 31)
        memcpy(state, past + size, LAG * sizeof(uint32_t))
        done += size
    return done


cdef class AdditiveBank(Bank):
    def __init__(self, states, Py_ssize_t reserve):
        """`states` has a row of the last 31 words, oldest first, for each lane."""
        self.source.fill = fill
        self.bits = 31
        self.open_from(states, reserve, LAG * sizeof(uint32_t))
