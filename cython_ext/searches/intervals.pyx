"""The discretisation of intervals.pxd."""

from libc.math cimport INFINITY, log2, pow
from libc.stdint cimport INT64_MAX
from libc.string cimport memcpy, memset

from hpcevo.kernels.vectors.attributes cimport template
from hpcevo.kernels.vectors.bits cimport count_ones, leading_zeros, lowest_one

cdef enum:
    ROUNDING = 16  # more than the table's rounding can add to a sum

# Some cases that lie next to each other in the sorted order.
cdef struct Span:
    Cut low, high
    int size
    int counts[<int>MAX_CLASSES]


cdef inline int64_t information(const Attribute* attribute, const Span* span) noexcept nogil:
    """The entropy of its classes, times its size."""
    cdef int64_t total = attribute.n_log_n[span.size]
    cdef int c
    for c in range(attribute.classes):
        total -= attribute.n_log_n[span.counts[c]]
    return total


cdef inline double entropy(const Attribute* attribute, const Span* span) noexcept nogil:
    return information(attribute, span) / (<double>span.size * <int>BIT)


cdef inline int diversity(const Attribute* attribute, const Span* span) noexcept nogil:
    cdef int c, total = 0
    for c in range(attribute.classes):
        total += span.counts[c] > 0
    return total


cdef inline int64_t split_cost(
    const int64_t* n_log_n, const Span* span, const int* left, int classes
) noexcept nogil:
    """The information that is left in the two sides."""
    cdef int64_t total = 0
    cdef int c, size = 0
    for c in range(classes):
        size += left[c]
        total -= n_log_n[left[c]] + n_log_n[span.counts[c] - left[c]]
    return total + n_log_n[size] + n_log_n[span.size - size]


cdef inline bint passes_over(
    const Attribute* attribute, const Span* span, int* left, int word, uint64_t bits, int64_t least
) noexcept nogil:
    """Count a word's cases of two classes at once, if no split among them can cost less than `least`.

    None is better than the one that has all the word's cases of one class on the left, and none of the other.
    """
    cdef int first = count_ones(bits & attribute.members[2 * word]), second = count_ones(bits) - first
    cdef int[2] one = [left[0] + first, left[1]]
    cdef int[2] other = [left[0], left[1] + second]
    cdef const int64_t* table = attribute.n_log_n
    if min(split_cost(table, span, one, 2), split_cost(table, span, other, 2)) - <int>ROUNDING < least:
        return False
    left[0], left[1] = one[0], other[1]
    return True


cdef inline template best_split(
    const Attribute* attribute, const uint64_t* cases, const Span* span, int64_t least, Span* lower,
    int classes,
) noexcept nogil:
    """The lower side of the first split of least cost, or a size of 0 if none costs less than `least`."""
    cdef int start = max(span.low.above, 0)
    cdef int stop = span.high.below + 1 if span.high.below >= 0 else attribute.present
    cdef int fewest = attribute.min_cases, most = span.size - attribute.min_cases
    cdef int[<int>MAX_CLASSES] left
    cdef int word, place, previous = -1, size = 0
    cdef uint64_t bits
    cdef int64_t cost
    cdef const double* values = attribute.values
    memset(left, 0, classes * sizeof(int))
    lower.low, lower.size = span.low, 0
    for word in range(start >> 6, (stop + 63) >> 6):
        bits = within(cases, word, start, stop)
        if bits and classes == 2 and passes_over(attribute, span, left, word, bits, least):
            size, previous = left[0] + left[1], 64 * word + 63 - leading_zeros(bits)
            continue
        while bits:
            place = 64 * word + lowest_one(bits)
            bits &= bits - 1
            cost = split_cost(attribute.n_log_n, span, left, classes)
            if cost < least and fewest <= size <= most and values[previous] < values[place]:
                least, lower.size, lower.high = cost, size, Cut(previous, place)
                memcpy(lower.counts, left, classes * sizeof(int))
            if classes == 2:
                left[0], left[1] = left[0] + 1 - attribute.labels[place], left[1] + attribute.labels[place]
            else:
                left[attribute.labels[place]] += 1
            size, previous = size + 1, place


cdef bint split(
    const Attribute* attribute, const uint64_t* cases, const Span* span, bint tested, Span* lower, Span* upper
) noexcept nogil:
    """Split a span in two, if it is large enough and, when `tested`, that shortens its description."""
    cdef int c, kinds = diversity(attribute, span)
    if span.size < 2 * attribute.min_cases or (tested and kinds < 2):
        return False
    # The test is cost + (each side's kinds * entropy) < allowed, so no costlier split is worth finding.
    cdef double allowed = (span.size + kinds) * entropy(attribute, span)
    allowed -= log2(span.size - 1) + log2(pow(3, kinds) - 2)
    cdef int64_t least = <int64_t>(allowed * <int>BIT) + <int>ROUNDING if tested else INT64_MAX
    if attribute.classes == 2:
        best_split(attribute, cases, span, least, lower, 2)
    else:
        best_split(attribute, cases, span, least, lower, attribute.classes)
    if not lower.size:
        return False
    upper.low, upper.high, upper.size = lower.high, span.high, span.size - lower.size
    for c in range(attribute.classes):
        upper.counts[c] = span.counts[c] - lower.counts[c]
    return not tested or allowed > (
        (lower.size + diversity(attribute, lower)) * entropy(attribute, lower)
        + (upper.size + diversity(attribute, upper)) * entropy(attribute, upper)
    )


cdef void search(
    const Attribute* attribute, const uint64_t* cases, const Span* span, bint tested, Interval* purest
) noexcept nogil:
    cdef Span lower, upper
    cdef double found
    if split(attribute, cases, span, tested, &lower, &upper):
        search(attribute, cases, &lower, True, purest)
        search(attribute, cases, &upper, True, purest)
    elif tested:
        found = entropy(attribute, span)
        if found < purest.entropy or (found == purest.entropy and span.size > purest.size):
            purest.low, purest.high, purest.size, purest.entropy = span.low, span.high, span.size, found


cdef Interval purest_interval(const Attribute* attribute, const uint64_t* cases) noexcept nogil:
    cdef Span whole
    cdef int c, word, count
    whole.low = whole.high = Cut(-1, -1)
    whole.size = 0
    for c in range(attribute.classes):
        count = 0
        for word in range((attribute.present + 63) >> 6):
            count += count_ones(cases[word] & attribute.members[word * attribute.classes + c])
        whole.counts[c] = count
        whole.size += count
    cdef Interval purest
    purest.low, purest.high, purest.size, purest.entropy = whole.low, whole.high, 0, INFINITY
    search(attribute, cases, &whole, False, &purest)
    return purest
