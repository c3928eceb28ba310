# One tree's error for many candidates: from its reduced form if it has one, and otherwise row by row.

from hpcevo.kernels.trees.expansion cimport FIRST_INPUT, MOST_TERMS, Expansion, Step
from hpcevo.kernels.trees.factoring cimport Factor
from hpcevo.kernels.trees.interpreter cimport Interpreter, Table, apply, errors
from hpcevo.kernels.trees.tree cimport ADD, MUL, SUB, Symbol
from hpcevo.kernels.vectors.simd cimport LANES, load, splat, store, vec

cdef struct Scorer:
    Interpreter* interpreter
    const Symbol* tree
    int length
    int constants
    bint reduced
    bint interpreting  # whether the interpreter holds this tree
    # A row for each operand of the coefficients' program, and in it a place for each candidate.
    double* operands
    Py_ssize_t stride
    double* scratch
    Expansion expansion
    Factor factor

cdef Scorer* new_scorer(list owner, const Table* table, int max_nodes, int candidates) except NULL
cdef void load_tree(Scorer* scorer, const Symbol* tree, int length, int constants) noexcept nogil
cdef Interpreter* interpreter_of(Scorer* scorer) noexcept nogil


cdef inline double* constant_row(const Scorer* scorer, int constant) noexcept nogil:
    """Where callers put that constant of each candidate."""
    return scorer.operands + (FIRST_INPUT + constant) * scorer.stride


cdef inline void compute_coefficients(const Scorer* scorer, int first, int count) noexcept nogil:
    cdef double* operands = scorer.operands + first
    cdef const double* a
    cdef const double* b
    cdef double* out = operands + scorer.expansion.coefficients.inputs * scorer.stride
    cdef Step step
    cdef double sign
    cdef Py_ssize_t s, i
    for s in range(scorer.expansion.coefficients.length):
        step = scorer.expansion.coefficients.steps[s]
        a, b = operands + step.left * scorer.stride, operands + step.right * scorer.stride
        # The commonest steps are too short to pay for a call.
        if step.function == MUL:
            for i in range(count // LANES):
                store(out + i * LANES, load(a + i * LANES) * load(b + i * LANES))
        elif step.function == ADD or step.function == SUB:
            sign = 1.0 if step.function == ADD else -1.0
            for i in range(count // LANES):
                store(out + i * LANES, load(a + i * LANES) + sign * load(b + i * LANES))
        else:
            apply(step.function, a, b, out, count)
        out += scorer.stride


cdef inline vec deviation(const Factor* factor, int terms, int row, const vec* f) noexcept nogil:
    cdef vec total = f[row] - factor.upper[row][terms]
    cdef int j
    for j in range(row + 1, terms):
        total += factor.upper[row][j] * f[j]
    return total


cdef inline void reduced_errors(const Scorer* scorer, int terms, int first, int count, double* out) noexcept nogil:
    cdef const Factor* factor = &scorer.factor
    cdef const double* rows[MOST_TERMS]
    cdef vec f[MOST_TERMS]
    cdef vec total, part
    cdef Py_ssize_t i, row
    for row in range(terms):
        rows[row] = scorer.operands + factor.coefficients[row] * scorer.stride + first
    for i in range(count // LANES):
        for row in range(terms):
            f[row] = load(rows[row] + i * LANES)
        total = splat(factor.weights[terms])
        for row in range(terms):
            part = deviation(factor, terms, row, f)
            total += factor.weights[row] * part * part
        store(out + i * LANES, total)


cdef inline void score(Scorer* scorer, int first, int count, const double* bounds, double* out) noexcept nogil:
    """The errors of `count` candidates from place `first`, both multiples of CANDIDATE_BLOCK.

    An error that is not finite may come out as NaN. `bounds` is as for the interpreter.
    """
    if not scorer.reduced:
        errors(scorer.interpreter, constant_row(scorer, 0) + first, scorer.stride, count, bounds, out)
        return
    compute_coefficients(scorer, first, count)
    # A constant number of terms lets the compiler unroll them into registers.
    cdef int terms = scorer.factor.count
    if terms == 1:
        reduced_errors(scorer, 1, first, count, out)
    elif terms == 2:
        reduced_errors(scorer, 2, first, count, out)
    elif terms == 3:
        reduced_errors(scorer, 3, first, count, out)
    elif terms == 4:
        reduced_errors(scorer, 4, first, count, out)
    elif terms == 5:
        reduced_errors(scorer, 5, first, count, out)
    else:
        reduced_errors(scorer, terms, first, count, out)
