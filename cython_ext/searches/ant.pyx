"""One ant of cAnt-MinerPB, which builds a whole list of rules."""

import numpy as np

from libc.math cimport log2, pow, sqrt
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from hpcevo.kernels.searches.intervals cimport BIT, MAX_CLASSES, Attribute, Cut, Interval, purest_interval, within
from hpcevo.kernels.streams.stream cimport Bank, Stream, uniform
from hpcevo.kernels.vectors.bits cimport lowest_one
from hpcevo.kernels.vectors.memory cimport address, allocate, doubles, new_doubles

# C4.5's confidence factor, and the normal deviate that leaves that share above it.
cdef double CONFIDENCE = 0.25
cdef double DEVIATE = 0.6744897501960817

# The cases that the first terms of a rule cover.
cdef struct Coverage:
    int32_t* cases
    int size
    int counts[<int>MAX_CLASSES]

# A row of what build() returns. `source` is the rule's previous attribute, or their number at its start.
cdef struct Term:
    int32_t rule, source, attribute
    Cut low, high


cdef double pessimistic_errors(double cases, double errors) noexcept nogil:
    """C4.5's upper confidence limit for a rule's number of errors."""
    if errors == 0:
        return cases * (1 - pow(CONFIDENCE, 1 / cases))
    cdef double square = DEVIATE * DEVIATE
    errors += 0.5
    cdef double spread = DEVIATE * sqrt(errors * (1 - errors / cases) + square / 4)
    return cases * (errors + square / 2 + spread) / (cases + square)


cdef inline void flip(uint64_t* bits, int place) noexcept nogil:
    bits[place >> 6] ^= <uint64_t>1 << (place & 63)


def _packed(flags):
    """Flags of shape (attributes, cases, sets) as words of shape (attributes, words, sets)."""
    padded = np.pad(flags, ((0, 0), (0, 64 - flags.shape[1] % 64), (0, 0))).transpose(0, 2, 1)
    words = np.ascontiguousarray(np.packbits(padded, axis=2, bitorder="little")).view("<u8")
    return words.transpose(0, 2, 1)


cdef class Ant:
    """Serves one table, from one thread."""

    cdef list memory
    cdef readonly object sorted_values
    cdef int attribute_count, case_count, classes, words, min_cases
    cdef double may_stay
    cdef Attribute* attributes
    cdef const int32_t* order  # each attribute's cases, sorted
    cdef const int32_t* places  # the inverse
    cdef const uint64_t* everything
    cdef uint64_t* uncovered  # in each attribute's order
    cdef uint64_t* scratch
    cdef Coverage all_cases
    cdef Coverage* coverage  # after each number of terms; that of none has no `cases`
    cdef Interval* firsts
    cdef double* appeal
    cdef object terms, labels
    cdef Term* term_rows
    cdef int32_t* rule_labels
    cdef int term_count, rule_count

    def __init__(self, values, labels, int classes, int min_cases, double may_stay):
        """`values` is (attributes, cases) with NaN for missing, and `labels` are below `classes`."""
        if not 0 < classes <= MAX_CLASSES or min_cases < 1 or not len(labels):
            raise ValueError(f"expected some cases of at most {MAX_CLASSES} classes")
        self.attribute_count, self.case_count = values.shape
        self.classes, self.min_cases, self.may_stay = classes, min_cases, may_stay * self.case_count
        self.words = self.case_count // 64 + 1
        self.memory = []
        self.sort(values, np.asarray(labels))
        self.make_room()

    cdef void* kept(self, array, dtype) except NULL:
        self.memory.append(np.ascontiguousarray(array, dtype))
        return address(self.memory[len(self.memory) - 1])

    cdef sort(self, values, labels):
        cdef int a, c
        order = np.argsort(values, axis=1, kind="stable")
        self.sorted_values = np.take_along_axis(values, order, axis=1)
        present = ~np.isnan(self.sorted_values)[:, :, None]
        members = _packed(present & (labels[order][:, :, None] == np.arange(self.classes)))
        sizes = np.arange(self.case_count + 1)
        n_log_n = np.rint(sizes * np.log2(np.maximum(sizes, 1)) * <int>BIT)
        cdef const int64_t* table = <int64_t*>self.kept(n_log_n, np.int64)
        self.order = <int32_t*>self.kept(order, np.int32)
        self.places = <int32_t*>self.kept(np.argsort(order, axis=1), np.int32)
        self.everything = <uint64_t*>self.kept(_packed(np.ones_like(present)), np.uint64)
        self.attributes = <Attribute*>allocate(self.memory, self.attribute_count * sizeof(Attribute))
        for a in range(self.attribute_count):
            self.attributes[a] = Attribute(
                <double*>self.kept(self.sorted_values[a], float),
                <int32_t*>self.kept(labels[order[a]], np.int32),
                <uint64_t*>self.kept(members[a], np.uint64),
                present[a].sum(),
                self.classes,
                self.min_cases,
                table,
            )
        self.all_cases.size = self.case_count
        for c in range(self.classes):
            self.all_cases.counts[c] = np.count_nonzero(labels == c)

    cdef make_room(self):
        cdef Py_ssize_t depth, count = self.attribute_count, rules = self.case_count // self.min_cases + 2
        self.uncovered = <uint64_t*>allocate(self.memory, count * self.words * sizeof(uint64_t))
        self.scratch = <uint64_t*>allocate(self.memory, self.words * sizeof(uint64_t))
        self.coverage = <Coverage*>allocate(self.memory, (count + 1) * sizeof(Coverage))
        for depth in range(1, count + 1):
            self.coverage[depth].cases = <int32_t*>allocate(self.memory, self.case_count * sizeof(int32_t))
        self.firsts = <Interval*>allocate(self.memory, count * sizeof(Interval))
        self.appeal = new_doubles(self.memory, count)
        self.terms = np.zeros((rules * count, sizeof(Term) // sizeof(int32_t)), np.int32)
        self.labels = np.zeros(rules, np.int32)
        self.term_rows, self.rule_labels = <Term*>address(self.terms), <int32_t*>address(self.labels)

    cdef inline int majority(self, const Coverage* coverage) noexcept nogil:
        cdef int c, most = 0
        for c in range(self.classes):
            if coverage.counts[c] > coverage.counts[most]:
                most = c
        return most

    cdef inline int errors(self, const Coverage* coverage) noexcept nogil:
        return coverage.size - coverage.counts[self.majority(coverage)]

    cdef double quality(self, const Coverage* coverage) noexcept nogil:
        """Sensitivity times specificity, among the cases that earlier rules left."""
        cdef int label = self.majority(coverage)
        cdef double positives = self.coverage[0].counts[label], negatives = self.coverage[0].size - positives
        return coverage.counts[label] * (negatives - self.errors(coverage)) / (positives * negatives)

    cdef int choose(self, const double* pheromone, Stream* stream) noexcept nogil:
        """An attribute by roulette, which is then used up; or -1. Without pheromone, all edges have alike."""
        cdef double total = 0
        cdef int a, chosen = -1
        for a in range(self.attribute_count):
            total += self.appeal[a] * (pheromone[a] if pheromone else 1)
        if total == 0:
            return -1
        total *= uniform(stream)
        for a in range(self.attribute_count):
            if self.appeal[a] > 0 and total >= 0:
                chosen = a
                total -= self.appeal[a] * (pheromone[a] if pheromone else 1)
        self.appeal[chosen] = 0
        return chosen

    cdef bint narrow(self, int depth, int a, Interval* interval) noexcept nogil:
        """Find the attribute's interval among the cases at `depth`, and make its cases those of the next."""
        cdef const uint64_t* cases = self.uncovered + a * self.words
        cdef Py_ssize_t i, row = <Py_ssize_t>a * self.case_count
        interval[0] = self.firsts[a]
        if depth:
            memset(self.scratch, 0, self.words * sizeof(uint64_t))
            for i in range(self.coverage[depth].size):
                flip(self.scratch, self.places[row + self.coverage[depth].cases[i]])
            cases = self.scratch
            interval[0] = purest_interval(self.attributes + a, cases)
        if interval.size:
            self.gather(a, cases, interval, self.coverage + depth + 1)
        return interval.size

    cdef void gather(
        self, int a, const uint64_t* cases, const Interval* interval, Coverage* out
    ) noexcept nogil:
        cdef int word, place, start = max(interval.low.above, 0)
        cdef int stop = interval.high.below + 1 if interval.high.below >= 0 else self.attributes[a].present
        cdef uint64_t bits
        out.size = 0
        memset(out.counts, 0, self.classes * sizeof(int))
        for word in range(start >> 6, (stop + 63) >> 6):
            bits = within(cases, word, start, stop)
            while bits:
                place = 64 * word + lowest_one(bits)
                bits &= bits - 1
                out.cases[out.size] = self.order[<Py_ssize_t>a * self.case_count + place]
                out.counts[self.attributes[a].labels[place]] += 1
                out.size += 1

    cdef int grow(self, const double* pheromone, Stream* stream) noexcept nogil:
        """Write the next rule's terms after those so far, and return their number."""
        cdef int a, depth = 0, source = self.attribute_count
        cdef Interval interval
        cdef Term* term
        for a in range(self.attribute_count):
            self.firsts[a] = purest_interval(self.attributes + a, self.uncovered + a * self.words)
            self.appeal[a] = log2(self.classes) - self.firsts[a].entropy
            if self.appeal[a] < 1.0 / <int>BIT:
                self.appeal[a] = 0
        while self.coverage[depth].size >= 2 * self.min_cases and self.errors(self.coverage + depth):
            a = self.choose(pheromone + source * self.attribute_count if pheromone else NULL, stream)
            if a < 0:
                break
            if self.narrow(depth, a, &interval):
                term = self.term_rows + self.term_count + depth
                term.rule, term.source, term.attribute = self.rule_count, source, a
                term.low, term.high = interval.low, interval.high
                depth, source = depth + 1, a
        return depth

    cdef int prune(self, int depth) noexcept nogil:
        while depth > 1 and self.quality(self.coverage + depth - 1) >= self.quality(self.coverage + depth):
            depth -= 1
        return depth

    cdef void cover(self, const Coverage* coverage) noexcept nogil:
        cdef Py_ssize_t a, i, c
        for a in range(self.attribute_count):
            for i in range(coverage.size):
                flip(self.uncovered + a * self.words, self.places[a * self.case_count + coverage.cases[i]])
        self.coverage[0].size -= coverage.size
        for c in range(self.classes):
            self.coverage[0].counts[c] -= coverage.counts[c]

    cdef double walk(self, const double* pheromone, int levels, Stream* stream) noexcept nogil:
        """Build a list, and return its pessimistic number of errors."""
        cdef Py_ssize_t edges = (self.attribute_count + 1) * self.attribute_count
        cdef double errors = 0
        cdef int depth
        cdef const double* trails
        memcpy(self.uncovered, self.everything, self.attribute_count * self.words * sizeof(uint64_t))
        self.coverage[0] = self.all_cases
        self.term_count = self.rule_count = 0
        while True:
            depth = 0
            if self.coverage[0].size > self.may_stay:
                trails = pheromone + self.rule_count * edges if self.rule_count < levels else NULL
                depth = self.prune(self.grow(trails, stream))
            errors += pessimistic_errors(self.coverage[depth].size, self.errors(self.coverage + depth))
            self.rule_labels[self.rule_count] = self.majority(self.coverage + depth)
            self.rule_count += 1
            self.term_count += depth
            if not depth:
                return errors
            self.cover(self.coverage + depth)

    def build(self, pheromone, Bank bank):
        """A list's quality, the label of each rule, and a row for each term.

        `pheromone` is (rule positions, attributes + 1, attributes). A row has the rule, the edge, and the
        places in `sorted_values` on either side of the lower and the upper threshold.
        """
        if pheromone.shape[1:] != (self.attribute_count + 1, self.attribute_count):
            raise ValueError("the pheromone has the wrong shape")
        cdef const double* trails = doubles(pheromone)
        cdef int levels = len(pheromone)
        cdef double errors
        with nogil:
            errors = self.walk(trails, levels, bank.streams)
        labels, terms = self.labels[:self.rule_count].copy(), self.terms[:self.term_count].copy()
        return 1 - errors / self.case_count, labels, terms
