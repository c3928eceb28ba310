"""The evolution strategy that tunes one tree's constants, with candidates in vector lanes.

The worst candidates are about to be replaced, so they are only a list of places, where the error is NaN.
Their replacements depend on nothing, so those of many cycles are drawn and scored at once, into a pool. One
enters the population only if it beats the worst of the others, which is rare once these have gathered.
"""

from libc.math cimport INFINITY, NAN

from hpcevo.kernels.streams.stream cimport SLACK, take_into
from hpcevo.kernels.trees.interpreter cimport CANDIDATE_BLOCK
from hpcevo.kernels.trees.scorer cimport constant_row, score
from hpcevo.kernels.vectors.bits cimport lowest_one
from hpcevo.kernels.vectors.blocks cimport padded
from hpcevo.kernels.vectors.memory cimport allocate, new_doubles
from hpcevo.kernels.vectors.simd cimport LANES, larger, load, smaller, splat, store, vec, where_less, zip_high, zip_low

cdef enum:
    MOST_CONSTANTS = 128
    POOL = 512
    LARGEST_TAKE = 1024

cdef struct Ranked:
    double error
    int place


cdef int candidates_needed(const Strategy* strategy) noexcept:
    """The trials, then the pool."""
    cdef int pool = max(strategy.replaced, <int>POOL)
    return padded(strategy.population, CANDIDATE_BLOCK) + padded(pool, CANDIDATE_BLOCK)


cdef int equip(Strategy* strategy, list owner, int max_constants) except -1:
    cdef int i
    strategy.width = padded(strategy.population, CANDIDATE_BLOCK)
    strategy.pool = candidates_needed(strategy) - strategy.width
    strategy.constants = new_doubles(owner, max_constants * strategy.width)
    strategy.errors = new_doubles(owner, strategy.width)
    strategy.trial_errors = new_doubles(owner, strategy.width + strategy.pool)
    strategy.places = new_doubles(owner, strategy.width)
    strategy.worst = <int*>allocate(owner, strategy.replaced * sizeof(int))
    strategy.is_worst = <uint64_t*>allocate(owner, (strategy.width // 64 + 1) * sizeof(uint64_t))
    strategy.uniforms = new_doubles(owner, LARGEST_TAKE + SLACK)
    strategy.alphas = new_doubles(owner, LARGEST_TAKE + strategy.width + 2 * SLACK)
    for i in range(strategy.width):
        strategy.places[i] = i
    return 0


cdef inline vec least(vec values) noexcept nogil:
    """In every lane."""
    cdef int size = 1
    while size < LANES:
        values = smaller(zip_low(values, values), zip_high(values, values))
        size *= 2
    return values


cdef inline double first_lane(vec values) noexcept nogil:
    return (<double*>&values)[0]


cdef inline Ranked first_of(vec errors, vec places) noexcept nogil:
    """The least error of all lanes, and the least place that has it."""
    cdef vec error = least(errors)
    return Ranked(first_lane(error), <int>first_lane(least(where_less(error, errors, splat(1e9), places))))


cdef inline bint precedes(Ranked a, Ranked b) noexcept nogil:
    return a.error < b.error or (a.error == b.error and a.place < b.place)


cdef inline Ranked find_last(const Strategy* strategy) noexcept nogil:
    """The worst candidate that is not listed as such."""
    cdef vec highest = splat(-1), place = splat(0), errors
    cdef Py_ssize_t i
    # Backwards, so that the highest place wins a tie.
    for i in reversed(range(strategy.width // LANES)):
        errors = load(strategy.errors + i * LANES)
        place = where_less(highest, errors, load(strategy.places + i * LANES), place)
        highest = larger(errors, highest)
    cdef Ranked negated = first_of(-highest, -place)
    return Ranked(-negated.error, -negated.place)


cdef inline void draw(
    const Strategy* strategy, Scorer* scorer, int constants, Stream* stream, int first, int count
) noexcept nogil:
    """Draw and score candidates for the scorer's places from `first`."""
    cdef double low = strategy.constant_low, span = strategy.constant_span
    cdef const double* uniforms
    cdef double* row
    cdef Py_ssize_t done = 0, size, i, j
    while done < count:
        size = min(count - done, LARGEST_TAKE // constants)
        uniforms = take_into(stream, size * constants, strategy.uniforms)
        for j in range(constants):
            row = constant_row(scorer, j) + first + done
            for i in range(size):
                row[i] = low + span * uniforms[i * constants + j]
        done += size
    row = strategy.trial_errors + first
    score(scorer, first, padded(count, CANDIDATE_BLOCK), NULL, row)
    for i in range(padded(count, CANDIDATE_BLOCK) // LANES):
        store(row + i * LANES, smaller(load(row + i * LANES), splat(INFINITY)))


cdef inline void set_error(Strategy* strategy, size_t place, double error) noexcept nogil:
    """As a whole vector, since a load of one would stall on a narrower store."""
    cdef size_t at = place - place % LANES
    cdef vec offset = load(strategy.places + at) - <double>place
    store(strategy.errors + at, where_less(offset * offset, splat(0.5), splat(error), load(strategy.errors + at)))


cdef inline void flip(Strategy* strategy, size_t place) noexcept nogil:
    strategy.is_worst[place // 64] ^= 1ULL << place % 64


cdef inline void list_worst(Strategy* strategy) noexcept nogil:
    cdef Py_ssize_t word = 0, r
    cdef uint64_t bits = strategy.is_worst[0]
    for r in range(strategy.replaced):
        while bits == 0:
            word += 1
            bits = strategy.is_worst[word]
        strategy.worst[r] = 64 * word + lowest_one(bits)
        bits &= bits - 1


cdef inline Ranked admit(
    Strategy* strategy, const Scorer* scorer, int constants, int first, double highest, Ranked best
) noexcept nogil:
    """Give the worst places the candidates from `first`, list the worst anew, and return the best."""
    cdef Ranked last = Ranked(highest, -1), entrant
    cdef int* worst = strategy.worst
    cdef bint changed = False
    cdef Py_ssize_t r, j
    for r in range(strategy.replaced):
        entrant = Ranked(strategy.trial_errors[first + r], worst[r])
        if entrant.error > last.error:
            continue
        if last.place < 0:
            last = find_last(strategy)
        if not precedes(entrant, last):
            continue
        for j in range(constants):
            strategy.constants[j * strategy.width + entrant.place] = constant_row(scorer, j)[first + r]
        set_error(strategy, entrant.place, entrant.error)
        set_error(strategy, last.place, NAN)
        flip(strategy, entrant.place)
        flip(strategy, last.place)
        last = find_last(strategy)
        changed = True
        if precedes(entrant, best):
            best = entrant
    if changed:
        list_worst(strategy)
    return best


cdef inline void make_trials(
    const Strategy* strategy, const Scorer* scorer, int constants, const double* uniforms, int leader
) noexcept nogil:
    cdef double low = strategy.alpha_low, span = strategy.alpha_span
    cdef const double* current = strategy.constants
    cdef double* trials = constant_row(scorer, 0)
    cdef Py_ssize_t stride = scorer.stride, width = strategy.width, i
    cdef vec alpha, value
    cdef double best[MOST_CONSTANTS]
    cdef Py_ssize_t j
    for j in range(constants):
        best[j] = current[j * width + leader]
    for i in range(width // LANES):
        alpha = low + span * load(uniforms + i * LANES)
        for j in range(constants):
            value = load(current + j * width + i * LANES)
            store(trials + j * stride + i * LANES, value + alpha * (best[j] - value))


cdef inline Ranked keep_better(Strategy* strategy, const Scorer* scorer, int constants, double* highest) noexcept nogil:
    """Let each trial replace its candidate if it is better. Gives the best, and the highest error."""
    cdef double* current = strategy.constants
    cdef double* errors = strategy.errors
    cdef double* kept
    cdef const double* trials = constant_row(scorer, 0)
    cdef const double* trial_errors = strategy.trial_errors
    cdef const double* places = strategy.places
    cdef Py_ssize_t stride = scorer.stride, width = strategy.width, i, at
    cdef vec low = splat(INFINITY), high = splat(-1), place = splat(1e9), tried, before, error
    cdef Py_ssize_t j
    for i in range(width // LANES):
        at = i * LANES
        tried, before = load(trial_errors + at), load(errors + at)
        error = smaller(tried, before)
        store(errors + at, error)
        for j in range(constants):
            kept = current + j * width + at
            store(kept, where_less(tried, before, load(trials + j * stride + at), load(kept)))
        place = where_less(error, low, load(places + at), place)
        low = smaller(error, low)
        high = larger(error, high)
    highest[0] = -first_lane(least(-high))
    cdef Ranked best = first_of(low, place)
    if best.error == INFINITY:
        best.place = 0
        while errors[best.place] != INFINITY:
            best.place += 1
    return best


cdef inline double evolve_sized(
    Strategy* strategy, Scorer* scorer, int constants, Stream* init, Stream* crossover, Stream* new, double* result
) noexcept nogil:
    cdef int kept = strategy.population - strategy.replaced, cycle, i, j
    cdef int unused = 0, entrants = 0, drawn = 0
    cdef const double* uniforms = NULL
    cdef double highest = 0
    draw(strategy, scorer, constants, init, 0, strategy.population)
    for j in range(constants):
        for i in range(strategy.width):
            strategy.constants[j * strategy.width + i] = constant_row(scorer, j)[i]
    for i in range(strategy.width):
        strategy.errors[i] = strategy.trial_errors[i] if i < kept else NAN
    for i in range(strategy.width // 64 + 1):
        strategy.is_worst[i] = 0
    for i in range(kept, strategy.population):
        flip(strategy, i)
    list_worst(strategy)
    cdef Ranked best = keep_better(strategy, scorer, constants, &highest)
    best = admit(strategy, scorer, constants, kept, highest, best)
    for cycle in range(strategy.cycles):
        if unused == 0 and strategy.replaced:
            unused = min(strategy.cycles - cycle, strategy.pool // strategy.replaced)
            entrants = strategy.width
            draw(strategy, scorer, constants, new, entrants, unused * strategy.replaced)
        if drawn == 0:
            drawn = min(strategy.cycles - cycle, max(LARGEST_TAKE // strategy.population, 1))
            uniforms = take_into(crossover, drawn * strategy.population, strategy.alphas)
        make_trials(strategy, scorer, constants, uniforms, best.place)
        uniforms += strategy.population
        drawn -= 1
        score(scorer, 0, strategy.width, strategy.errors, strategy.trial_errors)
        best = keep_better(strategy, scorer, constants, &highest)
        best = admit(strategy, scorer, constants, entrants, highest, best)
        entrants += strategy.replaced
        unused -= 1
    for j in range(constants):
        result[j] = strategy.constants[j * strategy.width + best.place]
    return best.error


cdef double evolve(
    Strategy* strategy, Scorer* scorer, Stream* init, Stream* crossover, Stream* new, double* best
) noexcept nogil:
    # A constant number of constants lets the compiler unroll them.
    if scorer.constants == 1:
        return evolve_sized(strategy, scorer, 1, init, crossover, new, best)
    if scorer.constants == 2:
        return evolve_sized(strategy, scorer, 2, init, crossover, new, best)
    if scorer.constants == 3:
        return evolve_sized(strategy, scorer, 3, init, crossover, new, best)
    if scorer.constants == 4:
        return evolve_sized(strategy, scorer, 4, init, crossover, new, best)
    return evolve_sized(strategy, scorer, scorer.constants, init, crossover, new, best)
