"""Runs random programs on Langdon's model computers.

A bit of memory is a word whose bit c is its value when the inputs spell c, so that one word operation runs
an instruction on every input at once, and the word is that bit's truth table.
"""

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from hpcevo.kernels.streams.stream cimport Bank, Stream, below
from hpcevo.kernels.vectors.memory cimport address, allocate

import numpy as np

cdef enum:
    BOOLEAN, BIT_FLIP, CYCLIC

cdef struct Computer:
    uint64_t* memory
    uint64_t* writable
    int64_t size
    int64_t writable_size
    Stream* operation
    Stream* source
    Stream* destination


cdef inline void _boolean(Computer* c) noexcept nogil:
    """AND, NAND, OR or NOR, for operations 0 to 3."""
    cdef uint64_t operation = below(c.operation, 4)
    cdef uint64_t a = c.memory[below(c.source, c.size)]
    cdef uint64_t b = c.memory[below(c.source, c.size)]
    cdef uint64_t result = (a & b) | ((a | b) & -(operation >> 1))
    c.writable[below(c.destination, c.writable_size)] = result ^ -(operation & 1)


cdef inline void _bit_flip(Computer* c) noexcept nogil:
    """The choice of doing nothing flips a spare word past the end of the memory."""
    c.writable[below(c.destination, c.writable_size + 1)] ^= ~<uint64_t>0


cdef inline void _cyclic(Computer* c, int outputs) noexcept nogil:
    """Add 1, subtract 1 or do nothing, for operations 0 to 2. No carry comes down from above the outputs."""
    cdef uint64_t operation = below(c.operation, 3)
    cdef uint64_t carry = -<uint64_t>(operation < 2), old
    cdef int bit
    for bit in range(outputs):
        old = c.writable[bit]
        c.writable[bit] = old ^ carry
        carry &= old ^ -(operation & 1)


def sample(machine, lengths, int64_t programs, Bank operation, Bank source, Bank destination):
    """Count the outputs and the functions of random programs after each of the ascending `lengths`.

    Returns two arrays with a row for each length. The first counts each value of the outputs when all
    inputs are 0, and the second each truth table of the first output.
    """
    cdef int model = ("boolean", "bit-flip", "cyclic").index(machine.model)
    cdef int outputs = machine.outputs, inputs = machine.inputs, cases = 1 << inputs, bit
    cdef int64_t stops = len(lengths), stop, done, value
    cdef const int64_t* ends = <int64_t*>address(lengths)
    cdef uint64_t[4] columns = [0xAAAA, 0xCCCC, 0xF0F0, 0xFF00]
    output_array = np.zeros((stops, 1 << outputs), np.int64)
    function_array = np.zeros((stops, 1 << cases), np.int64)
    cdef int64_t* output_counts = <int64_t*>address(output_array)
    cdef int64_t* function_counts = <int64_t*>address(function_array)
    cdef list owner = []
    cdef Computer c
    c.size, c.writable_size = machine.memory, machine.writable
    c.memory = <uint64_t*>allocate(owner, (c.size + 1) * sizeof(uint64_t))
    c.writable = c.memory + c.size - c.writable_size
    c.operation, c.source, c.destination = operation.streams, source.streams, destination.streams
    with nogil:
        for _ in range(programs):
            memset(c.memory, 0, c.size * sizeof(uint64_t))
            for bit in range(inputs):
                c.memory[bit] = columns[bit]
            done = 0
            for stop in range(stops):
                while done < ends[stop]:
                    if model == BOOLEAN:
                        _boolean(&c)
                    elif model == BIT_FLIP:
                        _bit_flip(&c)
                    else:
                        _cyclic(&c, outputs)
                    done += 1
                value = 0
                for bit in range(outputs):
                    value |= (c.writable[bit] & 1) << bit
                output_counts[(stop << outputs) + value] += 1
                function_counts[(stop << cases) + (c.writable[0] & ((<uint64_t>1 << cases) - 1))] += 1
    return output_array, function_array
