# Finds the purest interval of one continuous attribute, by Fayyad and Irani's recursive splitting.
#
# A set of cases is a string of bits in the attribute's sorted order, so that 64 cases are counted at once.
# Information is in fixed point, so that equal splits tie exactly.

from libc.stdint cimport int32_t, int64_t, uint64_t

cpdef enum:
    MAX_CLASSES = 32
    BIT = 1 << 24  # one bit of information

cdef struct Attribute:
    const double* values  # ascending, with the missing ones last
    const int32_t* labels
    const uint64_t* members  # word w of class c's cases is members[w * classes + c]
    int present  # the number of values that are not missing
    int classes
    int min_cases
    const int64_t* n_log_n

# The places of the cases on either side of a threshold, or -1 where an interval is open.
cdef struct Cut:
    int32_t below, above

cdef struct Interval:
    Cut low, high
    int size  # 0 if there is no interval
    double entropy

cdef Interval purest_interval(const Attribute* attribute, const uint64_t* cases) noexcept nogil


cdef inline uint64_t within(const uint64_t* cases, int word, int start, int stop) noexcept nogil:
    """One word of a set, without the places outside [start, stop)."""
    cdef uint64_t bits = cases[word]
    if word == start >> 6:
        bits &= ~<uint64_t>0 << (start & 63)
    if word == stop >> 6:
        bits &= (<uint64_t>1 << (stop & 63)) - 1
    return bits
