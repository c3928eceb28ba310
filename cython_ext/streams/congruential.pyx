"""Linear congruential generators, x' = (a x + c) mod m.

A block of values comes from one state and a table of jumps, so that they need not wait for each other.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from hpcevo.kernels.streams.stream cimport Bank
from hpcevo.kernels.vectors.memory cimport address

import numpy as np


cdef extern from *:
    ctypedef unsigned long long uint128 "unsigned __int128"

cdef enum:
    BLOCK = 32
    MERSENNE = 0x7fffffff
    # A stuck generator must not hang nextInt(). A sound one passes this bound once in 2**64 draws at worst.
    MOST_REDRAWS = 64

cdef struct Rule:
    # The state i + 1 steps on is multipliers[i] * x + increments[i].
    uint64_t multipliers[BLOCK]
    uint64_t increments[BLOCK]
    uint64_t largest  # the modulus less one
    int dropped  # low bits of the state that are not output
    uint64_t least  # the smallest output
    double span

cdef struct State:
    uint64_t x
    const Rule* rule


cdef inline uint64_t jump(const Rule* rule, uint64_t x, int i) noexcept nogil:
    if rule.largest & (rule.largest + 1) == 0:
        return (rule.multipliers[i] * x + rule.increments[i]) & rule.largest
    return (<uint128>rule.multipliers[i] * x + rule.increments[i]) % (rule.largest + 1)


cdef Py_ssize_t fill(void* opaque, double* out, Py_ssize_t count) noexcept nogil:
    cdef State* state = <State*>opaque
    cdef Rule rule = state.rule[0]
    cdef uint64_t values[BLOCK]
    cdef uint64_t x = state.x
    cdef Py_ssize_t done = 0
    cdef int i
    while done < count:
        for i in range(BLOCK):
            values[i] = jump(&rule, x, i)
        x = values[BLOCK - 1]
        for i in range(BLOCK):
            # Poor constants can reach 0 from a nonzero state, and a wide one can round up to 1.
            out[done + i] = min(
                (max(values[i] >> rule.dropped, rule.least) - rule.least) / rule.span, 0.9999999999999999
            )
        done += BLOCK
    state.x = x
    return done


cdef inline uint32_t times(uint32_t a, uint32_t x) noexcept nogil:
    """a x mod (2**31 - 1), for a nonzero product."""
    cdef uint64_t product = <uint64_t>a * x
    product = (product & MERSENNE) + (product >> 31)
    return <uint32_t>((product & MERSENNE) + (product >> 31))


cdef Py_ssize_t fill_minimal_standard(void* opaque, double* out, Py_ssize_t count) noexcept nogil:
    """The same values as fill(), for the modulus 2**31 - 1 and no increment."""
    cdef State* state = <State*>opaque
    cdef uint32_t multipliers[BLOCK]
    cdef uint32_t x = state.x
    cdef Py_ssize_t done = 0
    cdef int i
    for i in range(BLOCK):
        multipliers[i] = state.rule.multipliers[i]
    while done < count:
        for i in range(BLOCK):
            out[done + i] = <int32_t>(times(multipliers[i], x) - 1) / (MERSENNE - 1.0)
        x = times(multipliers[BLOCK - 1], x)
        done += BLOCK
    state.x = x
    return done


cdef class CongruentialBank(Bank):
    cdef Rule rule

    def __init__(self, states, Py_ssize_t reserve, multiplier, increment, modulus, int dropped=0):
        """`states` is a uint64 for each lane."""
        cdef int i
        self.rule.multipliers[0] = multiplier
        self.rule.increments[0] = increment
        self.rule.largest = modulus - 1
        for i in range(1, BLOCK):
            self.rule.multipliers[i] = multiplier * self.rule.multipliers[i - 1] % modulus
            self.rule.increments[i] = jump(&self.rule, self.rule.increments[i - 1], 0)
        self.rule.dropped = dropped
        self.rule.least = 1 if increment == 0 else 0
        span = (modulus >> dropped) - self.rule.least
        self.rule.span = span
        self.bits = min(max(span.bit_length() - 1, 1), 53)
        self.source.fill = fill_minimal_standard if modulus == MERSENNE and increment == 0 else fill
        self.open_from(states, reserve, sizeof(State))
        for i in range(self.lanes):
            (<State*>self.streams[i].state).rule = &self.rule

    def natives(self, Py_ssize_t count):
        """The first lane's next outputs. Not to be mixed with other draws."""
        cdef State* state = <State*>self.streams[0].state
        values = np.empty(count, np.uint64)
        cdef uint64_t* out = <uint64_t*>address(values)
        cdef Py_ssize_t i
        for i in range(count):
            state.x = jump(&self.rule, state.x, 0)
            out[i] = state.x >> self.rule.dropped
        return values


cdef inline uint64_t java_jump(const Rule* rule, uint64_t x, int i) noexcept nogil:
    return (rule.multipliers[i] * x + rule.increments[i]) & 0xffffffffffffULL


cdef inline double java_double(const Rule* rule, uint64_t x, int i) noexcept nogil:
    """nextDouble(): 26 bits of one step, and 27 of the next."""
    cdef uint64_t bits = java_jump(rule, x, 2 * i) >> 22 << 27 | java_jump(rule, x, 2 * i + 1) >> 21
    return <int64_t>bits * (1.0 / 9007199254740992.0)


cdef Py_ssize_t java_fill(void* opaque, double* out, Py_ssize_t count) noexcept nogil:
    cdef State* state = <State*>opaque
    cdef Py_ssize_t done = 0
    cdef int size, i
    while done < count:
        size = min(count - done, BLOCK // 2)
        for i in range(size):
            out[done + i] = java_double(state.rule, state.x, i)
        state.x = java_jump(state.rule, state.x, 2 * size - 1)
        done += size
    return done


cdef double java_uniform(void* state) noexcept nogil:
    cdef double value = 0
    java_fill(state, &value, 1)
    return value


cdef int64_t java_below(void* opaque, int64_t limit) noexcept nogil:
    """nextInt(limit)."""
    cdef State* state = <State*>opaque
    cdef int64_t bits, value = 0
    cdef int _
    for _ in range(MOST_REDRAWS):
        state.x = java_jump(state.rule, state.x, 0)
        bits = state.x >> 17
        if limit & (limit - 1) == 0:
            return bits * limit >> 31
        value = <uint32_t>bits % <uint32_t>limit
        if bits - value + limit - 1 <= MERSENNE:
            break
    return value


cdef class JavaBank(CongruentialBank):
    """java.util.Random. Its native value is the leading 32 bits."""

    def __init__(self, states, Py_ssize_t reserve):
        super().__init__(states, reserve, 0x5deece66d, 11, 0x1000000000000, 16)
        self.bits = 53
        self.source.fill = java_fill
        self.source.uniform = java_uniform
        self.source.below = java_below
