"""One generation of GPA-ES: breed on one thread, then tune the trees' constants on all."""

from cython.parallel cimport prange, threadid
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from hpcevo.kernels.searches.breeding cimport Breeder, Individual, breed, grow_individual, position_of, rank_key
from hpcevo.kernels.searches.least_squares cimport Descent, candidates_to_descend, descend, equip_descent
from hpcevo.kernels.searches.strategy cimport Strategy, candidates_needed, equip, evolve
from hpcevo.kernels.streams.stream cimport Bank, Stream, refill_together, uniform
from hpcevo.kernels.trees.interpreter cimport Table, error, new_table
from hpcevo.kernels.trees.scorer cimport Scorer, interpreter_of, load_tree, new_scorer
from hpcevo.kernels.trees.tree cimport CONSTANT, MUL, VARIABLE, Symbol
from hpcevo.kernels.vectors.memory cimport address, allocate, new_doubles

import numpy as np

cdef struct Tuner:
    Scorer* scorer
    Strategy strategy
    Descent descent
    Symbol* weighted
    int64_t evaluations


cdef inline int express(const Individual* individual, bint weights, Symbol* out) noexcept nogil:
    """Write the tree that is tuned, in which each variable may have a weight, and return its length."""
    cdef int length = 0, i
    for i in range(individual.length):
        if weights and individual.tree[i] >= VARIABLE:
            out[length], out[length + 1] = MUL, CONSTANT
            length += 2
        out[length] = individual.tree[i]
        length += 1
    return length


cdef class Search:
    """The workspace for one cell's runs, and the state of the current one."""

    cdef list memory
    cdef object ranking_array, banks
    cdef uint64_t* ranking
    cdef Individual* current
    cdef Individual* previous
    cdef Breeder breeder
    cdef Tuner** tuners
    cdef Stream* es_init
    cdef Stream* es_crossover
    cdef Stream* es_new
    cdef Stream** short_streams
    cdef int population, threads, max_constants
    cdef bint least_squares, weights
    cdef double tolerance
    cdef readonly int generation
    cdef readonly int64_t evaluations

    def __init__(self, inputs, target, parameters, functions, double tolerance, int threads):
        self.memory = []
        self.population = parameters.population
        self.threads = min(threads, self.population)
        self.tolerance = tolerance
        self.least_squares = parameters.tuner == "least-squares"
        self.weights = parameters.weights
        self.max_constants = (parameters.max_nodes + 1) // 2
        self.ranking_array = np.empty(self.population, np.uint64)
        self.ranking = <uint64_t*>address(self.ranking_array)
        self.current = self.new_population(parameters.max_nodes)
        self.previous = self.new_population(parameters.max_nodes)
        self.short_streams = <Stream**>allocate(self.memory, self.population * sizeof(Stream*))
        self.set_up_breeder(parameters, functions, len(inputs))
        cdef Table* table = new_table(self.memory, inputs, target)
        self.tuners = <Tuner**>allocate(self.memory, self.threads * sizeof(Tuner*))
        for thread in range(self.threads):
            self.tuners[thread] = self.new_tuner(table, parameters)

    cdef Individual* new_population(self, int max_nodes) except NULL:
        cdef Individual* members = <Individual*>allocate(self.memory, self.population * sizeof(Individual))
        cdef Symbol* trees = <Symbol*>allocate(self.memory, self.population * max_nodes * sizeof(Symbol))
        cdef double* constants = new_doubles(self.memory, self.population * self.max_constants)
        cdef int i
        for i in range(self.population):
            members[i].tree = trees + i * max_nodes
            members[i].constants = constants + i * self.max_constants
        return members

    cdef set_up_breeder(self, parameters, functions, int variables):
        symbols = np.array([*functions, *range(VARIABLE, VARIABLE + variables), CONSTANT], np.int32)
        self.memory.append(symbols)
        cdef Breeder* breeder = &self.breeder
        breeder.symbols = <Symbol*>address(symbols)
        breeder.functions, breeder.leaves = len(functions), variables + 1
        breeder.max_nodes = parameters.max_nodes
        breeder.min_depth, breeder.max_depth = parameters.min_depth, parameters.max_depth
        breeder.graft_depth = parameters.graft_depth
        breeder.regenerate_below = parameters.regeneration_share
        breeder.mutate_below = parameters.regeneration_share + parameters.mutation_share
        breeder.graft = <Symbol*>allocate(self.memory, breeder.max_nodes * sizeof(Symbol))
        breeder.first_points = <int*>allocate(self.memory, breeder.max_nodes * sizeof(int))
        breeder.second_points = <int*>allocate(self.memory, breeder.max_nodes * sizeof(int))

    cdef Tuner* new_tuner(self, const Table* table, parameters) except NULL:
        cdef Tuner* tuner = <Tuner*>allocate(self.memory, sizeof(Tuner))
        cdef Strategy* strategy = &tuner.strategy
        cdef int nodes = self.breeder.max_nodes + 2 * self.max_constants * self.weights, candidates
        strategy.population, strategy.cycles = parameters.es_population, parameters.es_cycles
        strategy.replaced = parameters.es_replaced
        strategy.constant_low, strategy.constant_span = -parameters.constant_range, 2 * parameters.constant_range
        strategy.alpha_low, strategy.alpha_span = parameters.alpha_low, parameters.alpha_high - parameters.alpha_low
        tuner.descent.steps = parameters.least_squares_steps
        if self.least_squares:
            equip_descent(&tuner.descent, self.memory, self.max_constants)
            candidates = candidates_to_descend(self.max_constants)
        else:
            equip(strategy, self.memory, self.max_constants)
            candidates = candidates_needed(strategy)
        tuner.scorer = new_scorer(self.memory, table, nodes, candidates)
        tuner.weighted = <Symbol*>allocate(self.memory, nodes * sizeof(Symbol))
        return tuner

    def start(self, banks):
        """Begin a run on these banks, by slot."""
        self.banks = banks
        self.generation = self.evaluations = 0
        self.breeder.init = (<Bank?>banks["gp_init"]).streams
        self.breeder.regenerate = (<Bank?>banks["gp_regenerate"]).streams
        self.breeder.mutation = (<Bank?>banks["gp_mutation"]).streams
        self.breeder.crossover = (<Bank?>banks["gp_crossover"]).streams
        self.breeder.control = (<Bank?>banks["gp_control"]).streams
        self.es_init = (<Bank?>banks["es_init"]).streams
        if not self.least_squares:
            self.es_crossover = (<Bank?>banks["es_crossover"]).streams
            self.es_new = (<Bank?>banks["es_new"]).streams

    cdef void make_trees(self) noexcept nogil:
        """The best tree goes to position 0 unchanged, and the others are new."""
        cdef const Individual* elite
        cdef Individual* child
        cdef int position, i
        self.current, self.previous = self.previous, self.current
        for position in range(self.population):
            child = self.current + position
            if self.generation == 0:
                grow_individual(&self.breeder, self.breeder.init, child)
            elif position:
                breed(&self.breeder, self.previous, self.ranking, self.population, self.generation % 2, child)
            else:
                elite = self.previous + position_of(self.ranking[0])
                memcpy(child.tree, elite.tree, elite.length * sizeof(Symbol))
                memcpy(child.constants, elite.constants, elite.constant_count * sizeof(double))
                child.length, child.error = elite.length, elite.error
            child.constant_count = 0
            for i in range(child.length):
                if child.tree[i] == CONSTANT or (self.weights and child.tree[i] >= VARIABLE):
                    child.constant_count += 1

    cdef void draw_starts(self, int first) noexcept nogil:
        """Least squares takes so few values that one stream serves all positions, in turn."""
        cdef const Strategy* strategy = &self.tuners[0].strategy
        cdef int position, i
        for position in range(first, self.population):
            for i in range(self.current[position].constant_count):
                self.current[position].constants[i] = (
                    strategy.constant_low + strategy.constant_span * uniform(self.es_init)
                )

    cdef void fill_ahead(self, Stream* streams, int first, Py_ssize_t a_tree, Py_ssize_t a_constant) noexcept nogil:
        """Make the values that this generation will draw, for a generator that is faster on many streams."""
        cdef int width = streams.source.width, count = 0, position, constants, groups, group, start
        cdef Py_ssize_t more = 0, lack
        if width == 0:
            return
        for position in range(first, self.population):
            constants = self.current[position].constant_count
            lack = min(a_tree + a_constant * constants, streams.capacity // 2)
            lack -= streams[position].end - streams[position].next
            if constants and lack > 0:
                self.short_streams[count] = streams + position
                count += 1
                more = max(more, lack)
        groups = (count + width - 1) // width
        for group in prange(groups, num_threads=self.threads, schedule="dynamic"):
            start = group * count // groups
            refill_together(self.short_streams + start, (group + 1) * count // groups - start, more)

    cdef void tune(self, Tuner* tuner, int position, double contender) noexcept nogil:
        cdef Individual* individual = self.current + position
        cdef Scorer* scorer = tuner.scorer
        cdef int length = express(individual, self.weights, tuner.weighted)
        load_tree(scorer, tuner.weighted, length, individual.constant_count)
        if individual.constant_count == 0:
            individual.error = error(scorer.interpreter, individual.constants, INFINITY)
            tuner.evaluations += 1
        elif self.least_squares:
            individual.error = descend(&tuner.descent, scorer, individual.constants, &tuner.evaluations)
        else:
            individual.error = evolve(
                &tuner.strategy,
                scorer,
                self.es_init + position,
                self.es_crossover + position,
                self.es_new + position,
                individual.constants,
            )
            tuner.evaluations += <int64_t>tuner.strategy.population * (tuner.strategy.cycles + 1)
        # What may be reported is confirmed row by row.
        if scorer.reduced and individual.error <= contender:
            individual.error = error(interpreter_of(scorer), individual.constants, INFINITY)

    cdef void tune_all(self, int first) noexcept nogil:
        cdef const Strategy* strategy = &self.tuners[0].strategy
        cdef Py_ssize_t cycles = strategy.cycles
        cdef double contender = max(self.tolerance, 1.000001 * self.current.error) if first else INFINITY
        cdef int position
        if self.least_squares:
            self.draw_starts(first)
        else:
            self.fill_ahead(self.es_init, first, 0, strategy.population)
            self.fill_ahead(self.es_crossover, first, cycles * strategy.population, 0)
            self.fill_ahead(self.es_new, first, 0, cycles * strategy.replaced)
        # Streams belong to the position, so it does not matter which thread takes it.
        for position in prange(first, self.population, num_threads=self.threads, schedule="dynamic"):
            self.tune(self.tuners[threadid()], position, contender)

    def step(self):
        """Make the next generation. Returns the best error, the mean of the finite errors, and the mean size."""
        cdef double total = 0
        cdef int finite = 0, nodes = 0, i
        with nogil:
            self.make_trees()
            self.tune_all(self.generation > 0)
        self.generation += 1
        for i in range(self.threads):
            self.evaluations += self.tuners[i].evaluations
            self.tuners[i].evaluations = 0
        for i in range(self.population):
            self.ranking[i] = rank_key(self.current + i, i)
            nodes += self.current[i].length
            if self.current[i].error < INFINITY:
                total += self.current[i].error
                finite += 1
        self.ranking_array.sort()
        best = self.current[position_of(self.ranking[0])].error
        return best, total / finite if finite else NAN, nodes / <double>self.population

    def member(self, int rank):
        """The tree of that rank as it is evaluated, its constants and its error."""
        cdef const Individual* individual = self.current + position_of(self.ranking_array[rank])
        cdef Symbol* tree = self.tuners[0].weighted
        cdef int length = express(individual, self.weights, tree)
        return (
            [tree[i] for i in range(length)],
            [individual.constants[i] for i in range(individual.constant_count)],
            individual.error,
        )
