"""Presents a stream as a NumPy bit generator, for algorithms in plain Python."""

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.stdint cimport uint32_t, uint64_t

from hpcevo.kernels.streams.bitgen cimport bitgen_t
from hpcevo.kernels.streams.stream cimport Bank, Stream, uniform

cdef enum:
    # A stream is stuck if one value comes REPEATS times in WATCH draws. Then RELIEF of the next are replaced.
    WATCH = 4096
    REPEATS = 32
    RELIEF = 64

cdef struct Sink:
    Stream* stream
    int bits
    bitgen_t* own_words  # of a generator that is NumPy's already
    uint64_t count
    double watched
    int repeats
    bint stuck


cdef double next_double(void* opaque) noexcept nogil:
    """NumPy redraws without a bound, so a stream that is stuck in a short cycle gets a rare way out."""
    cdef Sink* sink = <Sink*>opaque
    cdef double value = uniform(sink.stream)
    cdef uint64_t place = sink.count % WATCH
    if place == 0:
        sink.stuck, sink.watched, sink.repeats = sink.repeats >= REPEATS, value, 0
    sink.count += 1
    sink.repeats += value == sink.watched
    if sink.stuck and place < RELIEF:
        return (sink.count * sink.count * 0x9e3779b97f4a7c15ULL >> 11) * (1.0 / 9007199254740992.0)
    return value


cdef uint64_t leading_bits(Sink* sink, int wanted) noexcept nogil:
    cdef uint64_t word = 0
    cdef int size
    while wanted:
        size = min(wanted, sink.bits)
        word = word << size | <uint64_t>(next_double(sink) * (1ULL << size))
        wanted -= size
    return word


cdef uint64_t next_uint64(void* opaque) noexcept nogil:
    cdef Sink* sink = <Sink*>opaque
    if sink.own_words == NULL:
        return leading_bits(sink, 64)
    sink.stream.made += 1
    return sink.own_words.next_uint64(sink.own_words.state)


cdef uint32_t next_uint32(void* opaque) noexcept nogil:
    cdef Sink* sink = <Sink*>opaque
    if sink.own_words == NULL:
        return <uint32_t>leading_bits(sink, 32)
    sink.stream.made += 1
    return sink.own_words.next_uint32(sink.own_words.state)


cdef class BitSink:
    """Has the `capsule` that numpy.random.Generator draws through."""

    cdef Bank bank
    cdef Sink sink
    cdef bitgen_t interface
    cdef readonly object capsule

    def __init__(self, Bank bank):
        self.bank = bank
        self.sink.stream = bank.streams
        self.sink.bits = bank.bits
        for generator in getattr(bank, "generators", ()):
            self.sink.own_words = <bitgen_t*>PyCapsule_GetPointer(generator.capsule, "BitGenerator")
        self.interface = bitgen_t(&self.sink, next_uint64, next_uint32, next_double, next_uint64)
        self.capsule = PyCapsule_New(&self.interface, "BitGenerator", NULL)
