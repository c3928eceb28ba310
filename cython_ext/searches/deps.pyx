"""The swarm of DEPS, LibreOffice's hybrid of differential evolution and particle swarm optimisation."""

from libc.math cimport INFINITY, NAN, fmod, isfinite
from libc.string cimport memcpy

from hpcevo.kernels.objectives.objective cimport Evaluator
from hpcevo.kernels.streams.stream cimport Bank, Stream, below, refill, uniform
from hpcevo.kernels.vectors.blocks cimport PARTS, vectors
from hpcevo.kernels.vectors.memory cimport allocate, doubles, new_doubles
from hpcevo.kernels.vectors.simd cimport LANES, larger, less, load, splat, store, vec, where

import numpy as np


cdef inline double _next(Stream* stream, const double** cursor, Py_ssize_t certain) noexcept nogil:
    """The next uniform, of at least `certain` that will follow with no integer in between.

    A generator with its own rule for integers cannot fill ahead by itself, but it can fill that many.
    The caller keeps the stream's position in `cursor`, a register, and stores it back.
    """
    if cursor[0] == stream.end:
        stream.next = stream.end
        refill(stream, min(certain, stream.capacity))
        cursor[0] = stream.next
    cursor[0] += 1
    return (cursor[0] - 1)[0]


cdef inline bint _better(double violation, double cost, double other_violation, double other) noexcept nogil:
    return violation < other_violation or (violation == other_violation and cost < other)


cdef inline vec _reduced(vec value, vec amount) noexcept nogil:
    return where(less(value, amount), value, value - amount)


cdef class Swarm:
    """Costs are values negated if the problem is to maximise, and infinite where a value is not finite."""

    cdef Evaluator evaluator
    cdef list memory
    cdef Stream* control
    cdef Stream* de
    cdef Stream* pso
    cdef Py_ssize_t size, dimensions
    cdef double sign, de_probability, f_min, f_range, cr, c1, c2, w, cl
    cdef double* lower
    cdef double* upper
    # A row for each agent. They hold unwrapped points, which may lie outside the bounds.
    cdef double* bests
    cdef double* positions
    cdef double* previous
    cdef double* trials
    cdef double* costs
    cdef double* violations
    cdef double* trial_costs
    cdef double* trial_violations
    cdef Py_ssize_t* order
    # A trial's draws, one of each for a coordinate.
    cdef double* first
    cdef double* second
    cdef Py_ssize_t champion

    def __init__(self, Evaluator evaluator, problem, p, Bank init, Bank control, Bank de, Bank pso):
        """Draw and evaluate the personal bests. `p` is the parameters."""
        self.evaluator = evaluator
        # No value is outside the bounds of the lanes past a point's end.
        lower, upper = np.append(problem.lower, [-1e300] * PARTS), np.append(problem.upper, [1e300] * PARTS)
        self.memory = [control, de, pso, lower, upper]
        self.control, self.de, self.pso = control.streams, de.streams, pso.streams
        self.size, self.dimensions = p.population, problem.dimensions
        self.sign = -1 if problem.maximize else 1
        self.de_probability, self.f_min, self.f_range = p.de_probability, p.f_min, p.f_max - p.f_min
        self.cr, self.c1, self.c2, self.w, self.cl = p.cr, p.c1, p.c2, p.w, p.cl
        self.lower, self.upper = doubles(lower), doubles(upper)
        cdef Py_ssize_t n = self.size, total = n * self.dimensions
        self.bests, self.trials = self._zeros(total), self._zeros(total)
        self.positions, self.previous = self._zeros(total), self._zeros(total)
        self.costs, self.violations = self._zeros(n), self._zeros(n)
        self.trial_costs, self.trial_violations = self._zeros(n), self._zeros(n)
        self.first, self.second = self._zeros(self.dimensions), self._zeros(self.dimensions)
        self.order = <Py_ssize_t*>allocate(self.memory, n * sizeof(Py_ssize_t))
        with nogil:
            self._scatter(init.streams)
            self._evaluate(self.bests, self.costs, self.violations)

    cdef double* _zeros(self, Py_ssize_t count) except NULL:
        return new_doubles(self.memory, count + PARTS)

    cdef void _scatter(self, Stream* stream) noexcept nogil:
        cdef Py_ssize_t i, j
        for i in range(self.size):
            for j in range(self.dimensions):
                self.bests[i * self.dimensions + j] = self._anywhere(j, uniform(stream))

    cdef inline double _anywhere(self, Py_ssize_t j, double u) noexcept nogil:
        return self.lower[j] + u * (self.upper[j] - self.lower[j])

    def cycle(self):
        """Give every agent one trial. Returns the best agent's value and violation, and the mean value."""
        cdef Py_ssize_t i
        cdef const double* leader
        cdef double mean
        with nogil:
            leader = self.bests + self._leader() * self.dimensions
            for i in range(self.size):
                if uniform(self.control) < self.de_probability:
                    self._evolve(i, leader)
                else:
                    self._fly(i, leader)
            self._evaluate(self.trials, self.trial_costs, self.trial_violations)
            mean = self._learn()
        return self.sign * self.costs[self.champion], self.violations[self.champion], self.sign * mean

    def best_point(self):
        """The best agent's point, within the bounds."""
        point = np.empty(self.dimensions + PARTS)
        self._wrap(self.bests + self.champion * self.dimensions, doubles(point))
        return point[:self.dimensions]

    cdef inline bint _ahead(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        return _better(self.violations[a], self.costs[a], self.violations[b], self.costs[b])

    cdef Py_ssize_t _leader(self) noexcept nogil:
        """The best of all agents but one, which a shuffle leaves out."""
        cdef Py_ssize_t i, j, leader = 0
        for i in range(self.size):
            self.order[i] = i
        for i in range(self.size - 1):
            j = i + below(self.control, self.size - i)
            self.order[i], self.order[j] = self.order[j], self.order[i]
            if i == 0 or self._ahead(self.order[i], leader):
                leader = self.order[i]
        return leader

    cdef void _evolve(self, Py_ssize_t agent, const double* leader) noexcept nogil:
        """A trial by differential evolution."""
        cdef Py_ssize_t j, count = self.dimensions
        cdef Stream* stream = self.de
        cdef const double* a = self.bests + below(stream, self.size) * count
        cdef const double* b = self.bests + below(stream, self.size) * count
        cdef const double* c = self.bests + below(stream, self.size) * count
        cdef const double* d = self.bests + below(stream, self.size) * count
        cdef Py_ssize_t forced = below(stream, count)
        cdef const double* cursor = stream.next
        cdef const double* own = self.bests + agent * count
        cdef double* trial = self.trials + agent * count
        cdef double* factors = self.first
        cdef double cr = self.cr, f_min = self.f_min, f_range = self.f_range, kept, moved
        # The draws come first, so that the arithmetic is a loop with no branch, which vectorises.
        for j in range(count):
            if j == forced or _next(stream, &cursor, count - j) < cr:
                factors[j] = _next(stream, &cursor, count - j)
            else:
                factors[j] = -1
        stream.next = <double*>cursor
        for j in range(count):
            trial[j] = leader[j] + (f_min + factors[j] * f_range) * (a[j] - b[j] + c[j] - d[j])
        for j in range(count):
            kept, moved = own[j], trial[j]
            trial[j] = kept if factors[j] < 0 else moved

    cdef void _fly(self, Py_ssize_t agent, const double* leader) noexcept nogil:
        """A trial by particle swarm optimisation, which also moves the agent."""
        cdef Py_ssize_t j, count = self.dimensions, least = 2 if self.cl > 0 else 3
        cdef Stream* stream = self.pso
        cdef const double* cursor = stream.next
        cdef const double* own = self.bests + agent * count
        cdef double* x = self.positions + agent * count
        cdef double* before = self.previous + agent * count
        cdef double* trial = self.trials + agent * count
        cdef double* r1 = self.first
        cdef double* r2 = self.second
        cdef double cl = self.cl, w = self.w, c1 = self.c1, c2 = self.c2, reach
        cdef bint fresh
        for j in range(count):
            fresh = _next(stream, &cursor, least * (count - j)) < cl
            r1[j] = _next(stream, &cursor, least * (count - j) - 1)
            r2[j] = -1 if fresh else _next(stream, &cursor, least * (count - j - 1) + 1)
        stream.next = <double*>cursor
        for j in range(count):
            trial[j] = w * (x[j] - before[j]) + c1 * r1[j] * (own[j] - x[j]) + c2 * r2[j] * (leader[j] - x[j])
        for j in range(count):
            reach = (self.upper[j] - self.lower[j]) / 2
            trial[j] = x[j] + max(-reach, min(reach, trial[j]))
        if cl > 0:
            for j in range(count):
                if r2[j] < 0:
                    trial[j] = self._anywhere(j, r1[j])
        memcpy(before, x, count * sizeof(double))
        memcpy(x, trial, count * sizeof(double))

    cdef void _wrap(self, const double* point, double* out) noexcept nogil:
        """Writes whole vectors, so `out` needs room past the point's end."""
        cdef Py_ssize_t j
        cdef vec x, low, high, excess, farthest = splat(-1)
        cdef double lanes[LANES]
        cdef int doubling
        for j in range(vectors(self.dimensions)):
            x, low, high = load(point + j * LANES), load(self.lower + j * LANES), load(self.upper + j * LANES)
            excess = larger(x - high, low - x)
            # Each subtraction is exact, so this is fmod for an excess below 16 ranges.
            for doubling in range(3, -1, -1):
                excess = _reduced(excess, (high - low) * <double>(1 << doubling))
            farthest = larger(excess - (high - low), farthest)
            store(out + j * LANES, where(less(high, x), low + excess, where(less(x, low), high - excess, x)))
        store(lanes, farthest)
        for j in range(LANES):
            if lanes[j] >= 0:
                self._wrap_from_afar(point, out)
                return

    cdef void _wrap_from_afar(self, const double* point, double* out) noexcept nogil:
        cdef Py_ssize_t j
        cdef double low, high
        for j in range(self.dimensions):
            low, high = self.lower[j], self.upper[j]
            if point[j] - high >= 16 * (high - low):
                out[j] = low + fmod(point[j] - high, high - low)
            elif low - point[j] >= 16 * (high - low):
                out[j] = high - fmod(low - point[j], high - low)

    cdef int _evaluate(self, const double* points, double* costs, double* violations) except -1 nogil:
        cdef Py_ssize_t i, count, done = 0
        while done < self.size:
            count = min(self.evaluator.batch, self.size - done)
            for i in range(count):
                self._wrap(points + (done + i) * self.dimensions, self.evaluator.points + i * self.dimensions)
            self.evaluator.evaluate(count, costs + done, violations + done)
            done += count
        for i in range(self.size):
            costs[i] = self.sign * costs[i] if isfinite(costs[i]) else INFINITY
        return 0

    cdef double _learn(self) noexcept nogil:
        """Keep each trial that is no worse, find the best agent, and return the mean of the finite costs."""
        cdef Py_ssize_t i, finite = 0, count = self.dimensions
        cdef double total = 0
        self.champion = 0
        for i in range(self.size):
            if not _better(self.violations[i], self.costs[i], self.trial_violations[i], self.trial_costs[i]):
                self.costs[i], self.violations[i] = self.trial_costs[i], self.trial_violations[i]
                memcpy(self.bests + i * count, self.trials + i * count, count * sizeof(double))
            if self._ahead(i, self.champion):
                self.champion = i
            if isfinite(self.costs[i]):
                total += self.costs[i]
                finite += 1
        return total / finite if finite else NAN
