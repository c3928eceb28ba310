"""The ChaCha20 key stream of RFC 8439 with a zero nonce. The block counter carries into the nonce."""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from hpcevo.kernels.streams.stream cimport Bank
from hpcevo.kernels.streams.words cimport words_to_uniforms

cdef enum:
    BLOCKS = 16  # made side by side, in vector lanes
    WORDS = 16 * BLOCKS

cdef struct State:
    uint32_t key[8]
    uint64_t counter
    Py_ssize_t left
    char padding[16]  # so that the words start on a cache line
    uint32_t words[WORDS]

cdef uint32_t[4] TAG = [0x61707865, 0x3320646e, 0x79622d32, 0x6b206574]


cdef inline void mix(uint32_t* x, int a, int b, int d, int turn) noexcept nogil:
    cdef uint32_t mixed
    cdef int i
    for i in range(BLOCKS):
        x[a * BLOCKS + i] += x[b * BLOCKS + i]
        mixed = x[d * BLOCKS + i] ^ x[a * BLOCKS + i]
        x[d * BLOCKS + i] = mixed << turn | mixed >> (32 - turn)


cdef inline void quarter_round(uint32_t* x, int a, int b, int c, int d) noexcept nogil:
    mix(x, a, b, d, 16)
    mix(x, c, d, b, 12)
    mix(x, a, b, d, 8)
    mix(x, c, d, b, 7)


cdef void make_blocks(State* state) noexcept nogil:
    cdef uint32_t start[WORDS]
    cdef uint32_t x[WORDS]
    cdef int block, word, _, i
    for block in range(BLOCKS):
        for word in range(12):
            start[word * BLOCKS + block] = TAG[word] if word < 4 else state.key[word - 4]
        start[12 * BLOCKS + block] = <uint32_t>(state.counter + block)
        start[13 * BLOCKS + block] = <uint32_t>((state.counter + block) >> 32)
        start[14 * BLOCKS + block] = start[15 * BLOCKS + block] = 0
    memcpy(x, start, sizeof(x))
    for _ in range(10):
        for i in range(4):
            quarter_round(x, i, 4 + i, 8 + i, 12 + i)
        for i in range(4):
            quarter_round(x, i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4)
    for block in range(BLOCKS):
        for word in range(16):
            state.words[16 * block + word] = x[word * BLOCKS + block] + start[word * BLOCKS + block]
    state.counter += BLOCKS
    state.left = WORDS


cdef Py_ssize_t fill(void* opaque, double* out, Py_ssize_t count) noexcept nogil:
    cdef State* state = <State*>opaque
    cdef Py_ssize_t done = 0, size
    while done < count:
        if state.left == 0:
            make_blocks(state)
        size = min(count - done, state.left)
        words_to_uniforms(state.words + WORDS - state.left, out + done, size, 32)
        state.left -= size
        done += size
    return done


cdef class ChaChaBank(Bank):
    def __init__(self, keys, Py_ssize_t reserve):
        """`keys` has a row of 8 words for each lane."""
        self.source.fill = fill
        self.bits = 32
        self.open_from(keys, reserve, sizeof(State))
