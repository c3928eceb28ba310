"""The population of a generational genetic algorithm, as packed bit strings."""

from libc.math cimport INFINITY, NAN, isfinite
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from hpcevo.kernels.objectives.objective cimport Evaluator
from hpcevo.kernels.streams.stream cimport Bank, Stream, below, take, uniform
from hpcevo.kernels.vectors.bits cimport only_if
from hpcevo.kernels.vectors.memory cimport address, allocate, doubles, new_doubles
from hpcevo.kernels.vectors.simd cimport LANES, splat, store
from hpcevo.kernels.vectors.vector_math cimport vlog

import numpy as np

cdef enum:
    PROPORTIONATE, TOURNAMENT, TRUNCATION

cdef enum:
    ONE_POINT, TWO_POINT, UNIFORM

cdef enum:
    SPINS = 256  # of the roulette wheel, searched for together


cdef inline double _minus_log(double x) noexcept nogil:
    cdef double lanes[LANES]
    store(lanes, vlog(splat(x)))
    return 0.0 - lanes[0]


cdef inline uint64_t _coin_flips(Stream* stream, int64_t count) noexcept nogil:
    """A word whose lowest `count` bits each take one draw."""
    cdef const double* draws = take(stream, count)
    cdef uint64_t word = 0
    cdef int64_t bit
    for bit in range(count):
        word |= <uint64_t>(draws[bit] < 0.5) << bit
    return word


cdef inline uint64_t _from_bit(int64_t bit) noexcept nogil:
    """The bits of a word from this one up, where it may lie before or after the word."""
    return 0 if bit >= 64 else ~<uint64_t>0 << max(bit, 0)


cdef class Population:
    """Variable j is the `bits` bits from j * bits up, lowest first. Bits past the string's end stay 0.

    A merit is a value negated if the problem is to minimise, and minus infinity for the unfit: points with
    no finite value, and infeasible points if the problem gives those no score.
    """

    cdef Evaluator evaluator
    cdef list memory
    cdef Stream* selection_stream
    cdef Stream* crossover_stream
    cdef Stream* mutation_stream
    cdef int64_t size, dimensions, bits, length, words, elitism, tournament_size, survivors
    cdef int selection, crossover
    cdef double sign, infeasible_score, steps, crossover_rate, mutation_rate
    cdef double* lower
    cdef double* upper
    cdef uint64_t* genomes
    cdef uint64_t* children
    cdef uint64_t* champion
    cdef object merit_array
    cdef double* merits
    cdef double* violations
    cdef double* wheel
    cdef int64_t* parents
    cdef double record
    cdef readonly int64_t generation, best_generation

    def __init__(self, Evaluator evaluator, problem, p, Bank selection, Bank crossover, Bank mutation):
        """`p` is the resolved parameters."""
        self.evaluator = evaluator
        self.memory = [selection, crossover, mutation, problem]
        self.selection_stream, self.crossover_stream = selection.streams, crossover.streams
        self.mutation_stream = mutation.streams
        self.size, self.dimensions, self.bits = p.population, problem.dimensions, p.bits
        self.length = self.dimensions * self.bits
        self.words = (self.length + 63) // 64
        self.selection = ("proportionate", "tournament", "truncation").index(p.selection)
        self.crossover = ("one-point", "two-point", "uniform").index(p.crossover)
        self.elitism, self.tournament_size = p.elitism, p.tournament_size
        self.survivors = max(1, round(p.truncation_share * p.population))
        self.crossover_rate, self.mutation_rate = p.crossover_rate, p.mutation_rate
        self.sign = 1 if problem.maximize else -1
        self.infeasible_score = problem.infeasible_score
        self.steps = 1 << p.bits if problem.centred else (1 << p.bits) - 1
        self.lower, self.upper = doubles(problem.lower), doubles(problem.upper)
        # One more than the size, for the unused half of a last pair of children.
        self.genomes, self.children = self._strings(self.size + 1), self._strings(self.size + 1)
        self.champion = self._strings(1)
        self.parents = <int64_t*>allocate(self.memory, (self.size + 1) * sizeof(int64_t))
        self.merit_array = np.empty(self.size)
        self.merits = doubles(self.merit_array)
        self.violations = new_doubles(self.memory, self.size)
        self.wheel = new_doubles(self.memory, self.size)

    cdef uint64_t* _strings(self, int64_t count) except NULL:
        # The spare word lets _decode read eight bytes from any bit.
        return <uint64_t*>allocate(self.memory, (count * self.words + 1) * sizeof(uint64_t))

    def fill_randomly(self, Bank init):
        cdef int64_t i, w, words = self.words
        with nogil:
            for i in range(self.size):
                for w in range(words):
                    self.genomes[i * words + w] = _coin_flips(init.streams, min(64, self.length - 64 * w))

    def fill_with_single_ones(self):
        """Positions take turns. In sorted order, a ranking's ties would drop all the later ones."""
        cdef int64_t i, bit
        for i in range(self.size):
            bit = i % self.length * self.length // min(self.size, self.length)
            self.genomes[i * self.words + (bit >> 6)] = <uint64_t>1 << (bit & 63)

    def best(self):
        """The best value so far, and its point."""
        point = np.empty(self.dimensions)
        self._decode(self.champion, doubles(point))
        return self.sign * self.record, point

    def evaluate(self):
        """Score this generation. Returns its best value, and the mean value of the fit."""
        cdef int64_t i, best = 0, fit = 0
        cdef double total = 0, value, top = -INFINITY
        with nogil:
            self._score()
            for i in range(self.size):
                value = self.infeasible_score if self.violations[i] > 0 else self.merits[i]
                if isfinite(value):
                    self.merits[i] = self.sign * value
                    total += value
                    fit += 1
                else:
                    self.merits[i] = -INFINITY
                if self.merits[i] > top:
                    top, best = self.merits[i], i
        self.generation += 1
        if self.generation == 1 or top > self.record:
            self.record, self.best_generation = top, self.generation
            memcpy(self.champion, self.genomes + best * self.words, self.words * sizeof(uint64_t))
        return self.sign * top, total / fit if fit else NAN

    cdef void _decode(self, const uint64_t* genome, double* point) noexcept nogil:
        cdef int64_t j, bits = self.bits
        cdef uint64_t word, mask = (<uint64_t>1 << bits) - 1
        cdef const double* lower = self.lower
        cdef const double* upper = self.upper
        cdef double steps = self.steps
        for j in range(self.dimensions):
            memcpy(&word, <const char*>genome + (j * bits >> 3), 8)
            point[j] = <int64_t>(word >> (j * bits & 7) & mask)
        for j in range(self.dimensions):
            point[j] = min(upper[j], lower[j] + (upper[j] - lower[j]) * (point[j] / steps))

    cdef int _score(self) except -1 nogil:
        """Put the raw values in `merits`."""
        cdef int64_t i, count, done = 0
        cdef double* points = self.evaluator.points
        if self.evaluator.packed:
            for i in range(self.size):
                self.merits[i] = self.evaluator.score_bits(self.genomes + i * self.words)
            return 0
        while done < self.size:
            count = min(self.evaluator.batch, self.size - done)
            for i in range(count):
                self._decode(self.genomes + (done + i) * self.words, points + i * self.dimensions)
            self.evaluator.evaluate(count, self.merits + done, self.violations + done)
            done += count
        return 0

    def breed(self):
        """Replace the generation by its elite and its children."""
        cdef int64_t i, words = self.words, count = (self.size - self.elitism + 1) // 2 * 2
        cdef const int64_t* ranking = NULL
        if self.elitism or self.selection == TRUNCATION:
            order = np.argsort(-self.merit_array, kind="stable")
            ranking = <int64_t*>address(order)
        with nogil:
            for i in range(self.elitism):
                memcpy(self.children + i * words, self.genomes + ranking[i] * words, words * sizeof(uint64_t))
            self._select(count, ranking)
            for i in range(0, count, 2):
                self._cross(self.parents[i], self.parents[i + 1], self.children + (self.elitism + i) * words)
            if self.mutation_rate > 0:
                self._mutate()
        self.genomes, self.children = self.children, self.genomes

    cdef void _select(self, int64_t count, const int64_t* ranking) noexcept nogil:
        cdef Stream* stream = self.selection_stream
        cdef int64_t i, winner, rival
        if self.selection == PROPORTIONATE:
            self._build_wheel()
            for i in range((count + SPINS - 1) // SPINS):
                self._spin(self.parents + i * SPINS, min(<int64_t>SPINS, count - i * SPINS))
        elif self.selection == TRUNCATION:
            for i in range(count):
                self.parents[i] = ranking[below(stream, self.survivors)]
        else:
            for i in range(count):
                winner = below(stream, self.size)
                for _ in range(self.tournament_size - 1):
                    rival = below(stream, self.size)
                    winner += only_if(self.merits[rival] > self.merits[winner], rival - winner)
                self.parents[i] = winner

    cdef void _build_wheel(self) noexcept nogil:
        """Running sums of the weights: f, or 1 / (1 + f) to minimise, shifted if any f is negative."""
        cdef double least = 0, total = 0, value
        cdef int64_t i
        for i in range(self.size):
            value = self.sign * self.merits[i]
            if value < least and isfinite(value):
                least = value
        for i in range(self.size):
            value = self.sign * self.merits[i] - least
            if isfinite(value):
                total += value if self.sign > 0 else 1 / (1 + value)
            self.wheel[i] = total
        if not 0 < total < INFINITY:
            # Nothing tells the fit apart, so they get equal chances; all do if none is fit.
            total = 0
            for i in range(self.size):
                if isfinite(self.merits[i]):
                    total += 1
                self.wheel[i] = total
            if total == 0:
                for i in range(self.size):
                    self.wheel[i] = i + 1

    cdef void _spin(self, int64_t* chosen, int64_t count) noexcept nogil:
        """Binary searches in step with each other, so that their loads overlap and nothing branches."""
        cdef const double* draws = take(self.selection_stream, count)
        cdef const double* wheel = self.wheel
        cdef double total = wheel[self.size - 1]
        cdef int64_t i, half, span = self.size
        for i in range(count):
            chosen[i] = 0
        while span > 1:
            half = span // 2
            for i in range(count):
                chosen[i] += only_if(wheel[chosen[i] + half - 1] <= draws[i] * total, half)
            span -= half

    cdef inline void _cross(self, int64_t mother, int64_t father, uint64_t* pair) noexcept nogil:
        cdef Stream* stream = self.crossover_stream
        cdef int64_t w, words = self.words, start = 0, stop = 0, cuts = max(1, self.length - 1)
        cdef const uint64_t* a = self.genomes + mother * words
        cdef const uint64_t* b = self.genomes + father * words
        cdef uint64_t swap
        if uniform(stream) < self.crossover_rate:
            if self.crossover == UNIFORM:
                for w in range(words):
                    swap = (a[w] ^ b[w]) & _coin_flips(stream, min(64, self.length - 64 * w))
                    pair[w], pair[words + w] = a[w] ^ swap, b[w] ^ swap
                return
            start = 1 + below(stream, cuts)
            stop = 1 + below(stream, cuts) if self.crossover == TWO_POINT else self.length
        for w in range(words):
            swap = (a[w] ^ b[w]) & (_from_bit(start - 64 * w) ^ _from_bit(stop - 64 * w))
            pair[w], pair[words + w] = a[w] ^ swap, b[w] ^ swap

    cdef void _mutate(self) noexcept nogil:
        """Draw the gaps between flipped bits, through all the children in turn, not a coin for each."""
        cdef double rate = _minus_log(1 - self.mutation_rate), gap
        cdef int64_t child, bit, place = self.elitism * self.length, end = self.size * self.length
        while True:
            gap = _minus_log(1 - uniform(self.mutation_stream)) / rate
            if not gap < end - place:
                return
            place += <int64_t>gap
            child, bit = place // self.length, place % self.length
            self.children[child * self.words + (bit >> 6)] ^= <uint64_t>1 << (bit & 63)
            place += 1
