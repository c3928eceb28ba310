"""The built-in test functions, and the bridge to an objective in Python."""

from libc.math cimport M_PI, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from hpcevo.kernels.vectors.bits cimport count_ones
from hpcevo.kernels.vectors.blocks cimport PARTS, padded, sum_parts, vectors
from hpcevo.kernels.vectors.memory cimport doubles, new_doubles
from hpcevo.kernels.vectors.simd cimport LANES, load, splat, store, vec
from hpcevo.kernels.vectors.vector_math cimport vcos, vexp

import numpy as np

cdef enum:
    SPHERE, RASTRIGIN, ROSENBROCK, ACKLEY, GRIEWANK, NLP, ONEMAX, THREE_PEAKS

cdef enum:
    # The coordinates in a batch: few enough for the first cache, or many enough to spread a Python call.
    SMALL_BATCH = 1024
    LARGE_BATCH = 1 << 20

_NAMES = ("sphere", "rastrigin", "rosenbrock", "ackley", "griewank", "nlp", "onemax", "sat-3-peak")


cdef class Evaluator:
    """One run at a time may use it. A subclass defines `score`, or all of `evaluate`."""

    cdef int open(self, int dimensions, Py_ssize_t capacity) except -1:
        self.dimensions = dimensions
        self.batch = max(1, capacity // dimensions)
        self.memory = []
        self.points = new_doubles(self.memory, self.batch * dimensions + PARTS)
        return 0

    cdef int evaluate(self, Py_ssize_t count, double* values, double* violations) except -1 nogil:
        cdef Py_ssize_t i
        for i in range(count):
            values[i] = self.score(self.points + i * self.dimensions)
            violations[i] = 0
        return 0

    cdef double score(self, const double* point) noexcept nogil:
        return 0

    cdef double score_bits(self, const uint64_t* words) noexcept nogil:
        return 0

    def __call__(self, points):
        """The value and the violation of a point, or arrays of them for rows of points."""
        cdef Py_ssize_t count = points.size // self.dimensions, done = 0, step
        results = np.empty((2, count))
        cdef double* out = doubles(results)
        cdef const double* rows = doubles(points)
        # The GIL stays held, since a user's threads may share one problem.
        while done < count:
            step = min(self.batch, count - done)
            memcpy(self.points, rows + done * self.dimensions, step * self.dimensions * sizeof(double))
            self.evaluate(step, out + done, out + count + done)
            done += step
        return results if points.ndim == 2 else (out[0], out[1])


cdef inline double _exp(double x) noexcept nogil:
    cdef double lanes[LANES]
    store(lanes, vexp(splat(x)))
    return lanes[0]


cdef class Formula(Evaluator):
    """A test function by name. Each writes one term for a coordinate, and then sums them."""

    cdef int formula
    cdef double* terms
    cdef double* divisors

    def __init__(self, int dimensions, name):
        cdef int j
        self.open(dimensions, SMALL_BATCH)
        self.formula = _NAMES.index(name)
        self.packed = self.formula in (ONEMAX, THREE_PEAKS)
        self.terms = new_doubles(self.memory, padded(dimensions, PARTS))
        self.divisors = new_doubles(self.memory, padded(dimensions, PARTS))
        for j in range(padded(dimensions, PARTS)):
            self.divisors[j] = sqrt(j + 1)

    cdef int evaluate(self, Py_ssize_t count, double* values, double* violations) except -1 nogil:
        cdef Py_ssize_t i
        cdef double x, y
        if self.formula != NLP:
            return Evaluator.evaluate(self, count, values, violations)
        for i in range(count):
            x, y = self.points[2 * i], self.points[2 * i + 1]
            values[i] = x * x + y * y
            violations[i] = max(0.0, x - y) + max(0.0, y - (x * x + 1))
        return 0

    cdef double score(self, const double* point) noexcept nogil:
        if self.formula == SPHERE:
            return _sphere(point, self.dimensions, self.terms)
        if self.formula == RASTRIGIN:
            return _rastrigin(point, self.dimensions, self.terms)
        if self.formula == ROSENBROCK:
            return _rosenbrock(point, self.dimensions, self.terms)
        if self.formula == ACKLEY:
            return _ackley(point, self.dimensions, self.terms)
        if self.formula == GRIEWANK:
            return _griewank(point, self.dimensions, self.terms, self.divisors)
        cdef uint64_t* words = <uint64_t*>self.terms
        cdef int j
        memset(words, 0, (self.dimensions + 63) // 64 * 8)
        for j in range(self.dimensions):
            words[j >> 6] |= <uint64_t>(point[j] >= 0.5) << (j & 63)
        return self.score_bits(words)

    cdef double score_bits(self, const uint64_t* words) noexcept nogil:
        cdef int j, ones = 0
        for j in range((self.dimensions + 63) >> 6):
            ones += count_ones(words[j])
        if self.formula == ONEMAX:
            return ones
        # Each false peak's clause has 31 literals, of which a1 and its negation always give one.
        cdef int zeros = count_ones(~words[0] & 0x3FFFFFFE) + 1
        cdef int halves = count_ones((words[0] ^ <uint64_t>0x7FFF) & 0x3FFFFFFE) + 1
        return max(ones / 30.0, max(zeros, halves) / 31.0)


cdef inline double _total(const double* terms, int count) noexcept nogil:
    cdef double parts[PARTS]
    cdef int block, part
    for part in range(PARTS):
        parts[part] = 0
    for block in range(count // PARTS):
        for part in range(PARTS):
            parts[part] += terms[block * PARTS + part]
    cdef double total = sum_parts(parts)
    for part in range(count // PARTS * PARTS, count):
        total += terms[part]
    return total


cdef inline double _sphere(const double* point, int count, double* terms) noexcept nogil:
    cdef int j
    for j in range(count):
        terms[j] = point[j] * point[j]
    return _total(terms, count)


cdef inline double _rastrigin(const double* point, int count, double* terms) noexcept nogil:
    cdef int j
    cdef vec x
    for j in range(vectors(count)):
        x = load(point + j * LANES)
        store(terms + j * LANES, x * x + 10.0 * (1.0 - vcos(2 * M_PI * x)))
    return _total(terms, count)


cdef inline double _rosenbrock(const double* point, int count, double* terms) noexcept nogil:
    cdef int j
    cdef double valley
    for j in range(count - 1):
        valley = point[j + 1] - point[j] * point[j]
        terms[j] = 100 * (valley * valley) + (1 - point[j]) * (1 - point[j])
    return _total(terms, count - 1)


cdef inline double _ackley(const double* point, int count, double* terms) noexcept nogil:
    cdef double radius = sqrt(_sphere(point, count, terms) / count)
    cdef int j
    for j in range(vectors(count)):
        store(terms + j * LANES, vcos(2 * M_PI * load(point + j * LANES)))
    return 20 * (1 - _exp(-0.2 * radius)) + (_exp(1) - _exp(_total(terms, count) / count))


cdef inline double _griewank(
    const double* point, int count, double* terms, const double* divisors
) noexcept nogil:
    cdef double bowl = _sphere(point, count, terms) / 4000, product = 1
    cdef int j
    for j in range(vectors(count)):
        store(terms + j * LANES, vcos(load(point + j * LANES) / load(divisors + j * LANES)))
    for j in range(count):
        product *= terms[j]
    return bowl + (1 - product)


cdef class Callback(Evaluator):
    """Calls `function(points)` for the values and the violations of a batch."""

    cdef object function

    def __init__(self, int dimensions, function):
        self.open(dimensions, LARGE_BATCH)
        self.function = function

    cdef int evaluate(self, Py_ssize_t count, double* values, double* violations) except -1 nogil:
        with gil:
            points = np.empty((count, self.dimensions))
            memcpy(doubles(points), self.points, count * self.dimensions * sizeof(double))
            results = np.array(self.function(points), np.float64).reshape(2, count)
            memcpy(values, doubles(results), count * sizeof(double))
            memcpy(violations, doubles(results) + count, count * sizeof(double))
        return 0
