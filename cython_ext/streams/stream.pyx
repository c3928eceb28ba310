"""Buffers for streams, and the base of every generator's bank of them."""

from libc.string cimport memcpy, memmove

from hpcevo.kernels.vectors.memory cimport address, allocate, doubles

import numpy as np

cdef enum:
    LARGEST_BLOCK = 512
    WIDEST = 64


cdef inline Py_ssize_t _compact(Stream* stream) noexcept nogil:
    """Move the unused values to the front, and return their number."""
    cdef Py_ssize_t left = stream.end - stream.next
    if left and stream.next != stream.buffer:
        memmove(stream.buffer, stream.next, left * sizeof(double))
    stream.next = stream.buffer
    stream.end = stream.buffer + left
    return left


cdef void refill(Stream* stream, Py_ssize_t count) noexcept nogil:
    """Make the stream hold at least `count` values."""
    cdef Py_ssize_t left = _compact(stream)
    cdef Py_ssize_t wanted = count - left, block
    if stream.source.below == NULL:
        # Blocks grow with use, so that a stream that draws little makes little.
        block = min(<Py_ssize_t>stream.made, <Py_ssize_t>LARGEST_BLOCK, stream.capacity)
        wanted = max(wanted, block - left)
    cdef Py_ssize_t made = stream.source.fill(stream.state, stream.end, wanted)
    stream.end += made
    stream.made += made


cdef const double* fill_elsewhere(Stream* stream, Py_ssize_t count, double* room) noexcept nogil:
    """Put the stream's next `count` values, more than it holds, in `room`."""
    cdef Py_ssize_t left = stream.end - stream.next
    memcpy(room, stream.next, left * sizeof(double))
    cdef Py_ssize_t made = stream.source.fill(stream.state, room + left, count - left)
    stream.made += made
    stream.next = stream.buffer
    stream.end = stream.buffer + (left + made - count)
    memcpy(stream.buffer, room + count, (left + made - count) * sizeof(double))
    return room


cdef void refill_together(Stream** streams, int count, Py_ssize_t more) noexcept nogil:
    """Add `more` values to each of up to `width` streams of one bank, which must all have room for them."""
    cdef void* states[WIDEST]
    cdef double* outs[WIDEST]
    cdef int i
    for i in range(count):
        _compact(streams[i])
        states[i] = streams[i].state
        outs[i] = streams[i].end
    cdef Py_ssize_t made = streams[0].source.fill_together(states, outs, count, more)
    for i in range(count):
        streams[i].end += made
        streams[i].made += made


cdef class Bank:
    """Independent streams of one generator. The Python methods serve `hpcevo draw` and tests."""

    cdef int open(self, int lanes, Py_ssize_t reserve, Py_ssize_t state_size) except -1:
        """Set up the streams, each with a zeroed state."""
        cdef Py_ssize_t capacity = (reserve + 7) & ~7
        cdef Py_ssize_t stride = capacity + 2 * SLACK + 8
        cdef int i
        state_size = (state_size + 63) & ~63
        self.lanes = lanes
        buffers = np.empty(lanes * stride + 8)  # unzeroed, so that only what is drawn costs time
        self.memory = [buffers]
        self.streams = <Stream*>allocate(self.memory, lanes * sizeof(Stream))
        cdef char* states = <char*>allocate(self.memory, lanes * state_size)
        cdef double* first = <double*>((<size_t>doubles(buffers) + 63) & ~<size_t>63)
        for i in range(lanes):
            self.streams[i].buffer = self.streams[i].next = self.streams[i].end = first + i * stride
            self.streams[i].capacity = capacity
            self.streams[i].source = &self.source
            self.streams[i].state = states + i * state_size
        return 0

    cdef int open_from(self, object starts, Py_ssize_t reserve, Py_ssize_t state_size) except -1:
        """Set up a stream for each row of the array `starts`, with a state that begins with that row."""
        cdef const char* rows = <char*>address(starts)
        cdef Py_ssize_t row_size = starts[0].nbytes
        cdef int lane
        if row_size > state_size:
            raise ValueError("a row is longer than the generator's state")
        self.open(len(starts), reserve, state_size)
        for lane in range(self.lanes):
            memcpy(self.streams[lane].state, rows + lane * row_size, row_size)
        return 0

    def draws(self):
        """The number of values used, over all lanes."""
        cdef uint64_t total = 0
        cdef int i
        for i in range(self.lanes):
            total += self.streams[i].made - (self.streams[i].end - self.streams[i].next)
        return total

    def uniforms(self, Py_ssize_t count, int lane=0):
        """A lane's next uniforms."""
        cdef Stream* stream = &self.streams[range(self.lanes)[lane]]
        values = np.empty(count)
        cdef double* out = doubles(values)
        cdef Py_ssize_t done = 0, step
        with nogil:
            while done < count:
                step = min(count - done, stream.capacity)
                memcpy(out + done, take(stream, step), step * sizeof(double))
                done += step
        return values

    def uniform(self, int lane=0):
        """A lane's next uniform."""
        return uniform(&self.streams[range(self.lanes)[lane]])

    def below(self, int64_t limit, int lane=0):
        """A lane's next integer in [0, limit)."""
        return below(&self.streams[range(self.lanes)[lane]], limit)
