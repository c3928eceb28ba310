"""Steady-state grammatical evolution, a generation at a time."""

from libc.math cimport INFINITY, NAN, nextafter
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset

from hpcevo.kernels.streams.stream cimport Bank, Stream, below, uniform
from hpcevo.kernels.trees.interpreter cimport Interpreter, error, new_interpreter, new_table, prepare
from hpcevo.kernels.trees.mapper cimport CODON_VALUES, Codon, Mapper, build, built, derive, new_mapper
from hpcevo.kernels.vectors.bits cimport only_if
from hpcevo.kernels.vectors.memory cimport allocate, new_doubles

cdef enum:
    MAX_REMEMBERED = 1 << 20

cdef struct Individual:
    Codon* genome
    int length
    int used  # the codons that its mapping read, each counted once; all of them if it did not end
    double error

# An entry of the heap that has the next individual to be replaced on top: the worst, and of those the oldest.
cdef struct Rank:
    double error
    int64_t birth
    Py_ssize_t index

cdef struct Memory:
    uint64_t signature
    double error


cdef inline bint goes_before(const Rank* a, const Rank* b) noexcept nogil:
    return (a.error > b.error) | ((a.error == b.error) & (a.birth < b.birth))


cdef inline void sift(Rank* heap, Py_ssize_t size, Py_ssize_t place, Rank rank) noexcept nogil:
    """Put `rank` at `place`, or as far below it as it belongs."""
    cdef Py_ssize_t child = 2 * place + 1
    while child < size:
        child += child + 1 < size and goes_before(heap + child + 1, heap + child)
        if goes_before(&rank, heap + child):
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = rank


cdef inline void splice(
    Individual* child, const Individual* head, int cut, const Individual* tail, int tail_cut, int max_codons
) noexcept nogil:
    child.length = min(cut + tail.length - tail_cut, max_codons)
    memcpy(child.genome, head.genome, cut)
    memcpy(child.genome + cut, tail.genome + tail_cut, child.length - cut)


cdef class Population:
    """Serves any number of runs, one after another."""

    cdef list memory
    cdef Mapper* mapper
    cdef Interpreter* interpreter
    cdef Individual* members  # followed by the two children
    cdef Rank* heap
    cdef Memory* remembered
    cdef Py_ssize_t slots
    cdef double* unchanged  # the chance that so many codons in a row do not mutate
    cdef int size, min_length, max_length, max_codons, tournament
    cdef double crossover_rate
    cdef tuple banks
    cdef Stream* selection
    cdef Stream* crossover
    cdef Stream* mutation
    cdef readonly int64_t evaluations
    cdef readonly int64_t interpreted
    """The evaluations that needed the data: those of valid formulas that were not remembered."""

    def __init__(self, tables, inputs, target, parameters):
        cdef Py_ssize_t i
        self.size, self.tournament = parameters.population, parameters.tournament
        self.min_length, self.max_length = parameters.min_initial_codons, parameters.max_initial_codons
        self.max_codons = parameters.max_codons
        self.crossover_rate = parameters.crossover_rate
        self.memory = memory = []
        self.mapper = new_mapper(memory, tables, self.max_codons, parameters.wraps, parameters.max_nodes)
        self.interpreter = new_interpreter(memory, new_table(memory, inputs, target), parameters.max_nodes, 1)
        self.members = <Individual*>allocate(memory, (self.size + 2) * sizeof(Individual))
        cdef Codon* genomes = <Codon*>allocate(memory, <Py_ssize_t>(self.size + 2) * self.max_codons)
        for i in range(self.size + 2):
            self.members[i].genome = genomes + i * self.max_codons
        self.heap = <Rank*>allocate(memory, self.size * sizeof(Rank))
        self.unchanged = new_doubles(memory, self.max_codons + 1)
        self.unchanged[0] = 1
        for i in range(self.max_codons):
            self.unchanged[i + 1] = self.unchanged[i] * (1 - parameters.mutation_rate)
        self.slots = min(1 << (32 * parameters.population).bit_length(), MAX_REMEMBERED)
        self.remembered = <Memory*>allocate(memory, self.slots * sizeof(Memory))

    def start(self, Bank init, Bank selection, Bank crossover, Bank mutation):
        """Make a run's first generation."""
        self.banks = (selection, crossover, mutation)
        self.selection, self.crossover, self.mutation = selection.streams, crossover.streams, mutation.streams
        self.evaluations = self.interpreted = 0
        with nogil:
            # Forgetting keeps a run's CPU time its own, whichever runs came before it.
            memset(self.remembered, 0, self.slots * sizeof(Memory))
            self.populate(init.streams)

    cdef void populate(self, Stream* init) noexcept nogil:
        cdef Individual* member
        cdef int i, j
        for i in range(self.size):
            member = self.members + i
            member.length = self.min_length + below(init, self.max_length - self.min_length + 1)
            for j in range(member.length):
                member.genome[j] = below(init, CODON_VALUES)
            self.evaluate(member, INFINITY)
        for i in range(self.size - 1, -1, -1):
            sift(self.heap, self.size, i, Rank(self.members[i].error, i, i))

    cdef inline void evaluate(self, Individual* member, double worst) noexcept nogil:
        """Find its error, or else any value that shows it to be above `worst`.

        The worst error never rises, so such a value stays good enough to remember.
        """
        cdef Mapper* mapper = self.mapper
        self.evaluations += 1
        if not derive(mapper, member.genome, member.length):
            member.used, member.error = member.length, INFINITY
            return
        cdef Memory* memory = self.remembered + (mapper.signature & (self.slots - 1))
        if memory.signature != mapper.signature:
            memory.signature, memory.error = mapper.signature, INFINITY
            if build(mapper):
                self.interpreted += 1
                prepare(self.interpreter, mapper.tree, mapper.nodes)
                worst = nextafter(worst, INFINITY)
                memory.error = error(self.interpreter, mapper.constants, worst)
        member.used, member.error = min(mapper.used, member.length), memory.error

    cdef inline const Individual* select(self) noexcept nogil:
        cdef const Individual* winner = self.members + below(self.selection, self.size)
        cdef const Individual* rival
        cdef int _
        for _ in range(self.tournament - 1):
            rival = self.members + below(self.selection, self.size)
            winner = rival if rival.error < winner.error else winner
        return winner

    cdef inline void mutate(self, Individual* child) noexcept nogil:
        """One draw gives the number of codons before the next that mutates, which saves a draw for each."""
        cdef int place = 0, left, skipped, half
        cdef double draw
        while place < child.length:
            draw, left, skipped = uniform(self.mutation), child.length - place, 0
            if draw < self.unchanged[left]:
                return
            while left > 1:
                half = left // 2
                skipped += only_if(draw < self.unchanged[skipped + half], half)
                left -= half
            child.genome[place + skipped] = below(self.mutation, CODON_VALUES)
            place += skipped + 1

    cdef inline void offer(self, Individual* child) noexcept nogil:
        """Let the child replace the worst member, if it is valid and no worse."""
        cdef Rank worst = self.heap[0]
        self.mutate(child)
        self.evaluate(child, worst.error)
        if child.error <= worst.error and child.error < INFINITY:
            child[0], self.members[worst.index] = self.members[worst.index], child[0]
            worst.error, worst.birth = self.members[worst.index].error, self.evaluations
            sift(self.heap, self.size, 0, worst)

    cdef inline void mate(self, bint twins) noexcept nogil:
        cdef const Individual* first = self.select()
        cdef const Individual* second = self.select()
        cdef Individual* children = self.members + self.size
        cdef int cut = first.length, other_cut = second.length
        if uniform(self.crossover) < self.crossover_rate:
            cut = 1 + below(self.crossover, max(first.used, 1))
            other_cut = 1 + below(self.crossover, max(second.used, 1))
        splice(children, first, cut, second, other_cut, self.max_codons)
        splice(children + 1, second, other_cut, first, cut, self.max_codons)
        self.offer(children)
        if twins:
            self.offer(children + 1)

    def breed(self):
        """Make as many children as there are members."""
        cdef int made
        with nogil:
            for made in range(0, self.size, 2):
                self.mate(made + 1 < self.size)

    cdef const Individual* fittest(self) noexcept:
        """The least error, then the fewest codons used, then the first."""
        cdef const Individual* best = self.members
        cdef const Individual* member
        for member in self.members[:self.size]:
            if member.error < best.error or (member.error == best.error and member.used < best.used):
                best = member
        return best

    def statistics(self):
        """Least and mean finite error, mean actual and effective length, best and mean 1/(1 + error)."""
        cdef double best = INFINITY, errors = 0, scores = 0
        cdef int64_t finite = 0, lengths = 0, used = 0
        cdef const Individual* member
        for member in self.members[:self.size]:
            lengths += member.length
            used += member.used
            if member.error < INFINITY:
                finite += 1
                best = min(best, member.error)
                errors += member.error
                scores += 1 / (1 + member.error)
        cdef double size = self.size, mean = errors / finite if finite else NAN
        return best, mean, lengths / size, used / size, 1 / (1 + best), scores / size

    def best(self):
        """The fittest member's tree and constants, or None if no member has a finite error."""
        cdef const Individual* member = self.fittest()
        if member.error == INFINITY:
            return None
        derive(self.mapper, member.genome, member.length)
        build(self.mapper)
        return built(self.mapper)
