"""The system's entropy source, read in blocks."""

from libc.stdint cimport uint32_t

from hpcevo.kernels.streams.stream cimport Bank
from hpcevo.kernels.streams.words cimport WORD_BLOCK, words_to_uniforms


cdef extern from "<sys/random.h>":
    ssize_t getrandom(void* buffer, size_t size, unsigned int flags) nogil


cdef Py_ssize_t fill(void* _state, double* out, Py_ssize_t count) noexcept nogil:
    cdef uint32_t words[WORD_BLOCK]
    cdef Py_ssize_t done = 0, size
    while done < count:
        # Once the source has answered at all, only a signal can cut a read short.
        size = getrandom(words, min(count - done, <Py_ssize_t>WORD_BLOCK) * sizeof(uint32_t), 0)
        size = max(size, 0) // 4
        words_to_uniforms(words, out + done, size, 32)
        done += size
    return done


cdef class EntropyBank(Bank):
    def __init__(self, int lanes, Py_ssize_t reserve):
        cdef char probe
        if getrandom(&probe, 1, 0) != 1:
            raise OSError("the system's entropy source cannot be read")
        self.source.fill = fill
        self.bits = 32
        self.open(lanes, reserve, 0)
