"""Levenberg-Marquardt for one tree's constants, with slopes by forward differences."""

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy, memset

from hpcevo.kernels.trees.expansion cimport MOST_TERMS
from hpcevo.kernels.trees.factoring cimport PARTIAL_SUMS, Factor, dot
from hpcevo.kernels.trees.interpreter cimport CANDIDATE_BLOCK, Table, error, predict, rows_from
from hpcevo.kernels.trees.scorer cimport compute_coefficients, constant_row, deviation, score
from hpcevo.kernels.vectors.blocks cimport padded
from hpcevo.kernels.vectors.memory cimport new_doubles
from hpcevo.kernels.vectors.simd cimport LANES, load, store, vec

cdef enum:
    ROWS = 8 * PARTIAL_SUMS

cdef double NUDGE = 1.0 / (1 << 26)
# A step that gains less than this share of the error is the last.
cdef double LEAST_GAIN = 1e-4


cdef int candidates_to_descend(int max_constants) noexcept nogil:
    return padded(max_constants + 1, CANDIDATE_BLOCK)


cdef int equip_descent(Descent* descent, list owner, int max_constants) except -1:
    cdef Py_ssize_t line = candidates_to_descend(max_constants)
    descent.normal = new_doubles(owner, max_constants * line)
    descent.factored = new_doubles(owner, max_constants * line)
    descent.gradient = new_doubles(owner, line)
    descent.scales = new_doubles(owner, line)
    descent.trial = new_doubles(owner, line)
    descent.nudges = new_doubles(owner, line)
    descent.slopes = new_doubles(owner, ROWS * line)
    return 0


cdef void add_reduced_rows(Descent* descent, Scorer* scorer, const double* constants) noexcept nogil:
    """Candidate j has constant j nudged, and the one after them none."""
    cdef const Factor* factor = &scorer.factor
    cdef int size = scorer.constants, width = candidates_to_descend(size), row, i, j
    cdef vec f[MOST_TERMS]
    cdef double* slopes
    cdef double here, weighted
    for j in range(size):
        for i in range(width):
            constant_row(scorer, j)[i] = constants[j] + (descent.nudges[j] if i == j else 0)
    compute_coefficients(scorer, 0, width)
    for i in range(width // LANES):
        for row in range(factor.count):
            f[row] = load(scorer.operands + factor.coefficients[row] * scorer.stride + i * LANES)
        for row in range(factor.count):
            store(descent.slopes + row * width + i * LANES, deviation(factor, factor.count, row, f))
    for row in range(factor.count):
        slopes = descent.slopes + row * width
        here = slopes[size]
        for i in range(width // LANES):
            store(slopes + i * LANES, load(slopes + i * LANES) - here)
        for j in range(size):
            weighted = factor.weights[row] * slopes[j]
            descent.gradient[j] += weighted * here
            for i in range(j // LANES + 1):
                store(
                    descent.normal + j * width + i * LANES,
                    load(descent.normal + j * width + i * LANES) + weighted * load(slopes + i * LANES),
                )


cdef void add_table_rows(Descent* descent, Scorer* scorer, const double* constants) noexcept nogil:
    cdef const Table* table = scorer.interpreter.table
    cdef int size = scorer.constants, width = candidates_to_descend(size), rows, count, i, j
    cdef double* here = descent.slopes + size * ROWS
    cdef double* slopes
    cdef const double* target
    cdef Py_ssize_t start = 0
    memcpy(descent.trial, constants, size * sizeof(double))
    while start < table.rows:
        rows, count = min(table.rows - start, <Py_ssize_t>ROWS), min(table.stride - start, <Py_ssize_t>ROWS)
        predict(scorer.interpreter, constants, start, count, here)
        for j in range(size):
            slopes = descent.slopes + j * ROWS
            descent.trial[j] += descent.nudges[j]
            predict(scorer.interpreter, descent.trial, start, count, slopes)
            descent.trial[j] = constants[j]
            for i in range(count):
                slopes[i] = slopes[i] - here[i] if i < rows else 0
        target = rows_from(table, start).target
        for i in range(count):
            here[i] -= target[i]
        for j in range(size):
            descent.gradient[j] += dot(descent.slopes + j * ROWS, here, count)
            for i in range(j + 1):
                descent.normal[j * width + i] += dot(descent.slopes + j * ROWS, descent.slopes + i * ROWS, count)
        start += ROWS


cdef void linearise(Descent* descent, Scorer* scorer, const double* constants) noexcept nogil:
    """The lower triangle of J'J, and J'r, with each constant measured in its nudge."""
    cdef int size = scorer.constants, j
    memset(descent.normal, 0, size * candidates_to_descend(size) * sizeof(double))
    for j in range(size):
        descent.gradient[j] = 0
        descent.nudges[j] = (constants[j] + NUDGE * max(fabs(constants[j]), 1e-3)) - constants[j]
    if scorer.reduced:
        add_reduced_rows(descent, scorer, constants)
    else:
        add_table_rows(descent, scorer, constants)


cdef void take_step(Descent* descent, int size, double damping, const double* constants) noexcept nogil:
    """Solve the damped normal equations by Cholesky's method, and put the new constants in `trial`."""
    cdef int width = candidates_to_descend(size), i, j, k
    cdef double* lower = descent.factored
    cdef double* step = descent.trial
    cdef double total
    for i in range(size):
        for j in range(i + 1):
            total = descent.normal[i * width + j] * (1 + damping if i == j else 1)
            for k in range(j):
                total -= lower[i * width + k] * lower[j * width + k]
            if j < i:
                lower[i * width + j] = total * descent.scales[j]
            else:
                # A constant without effect stays where it is.
                descent.scales[i] = 1 / sqrt(total) if total > 0 else 0
        total = descent.gradient[i]
        for k in range(i):
            total -= lower[i * width + k] * step[k]
        step[i] = total * descent.scales[i]
    for i in reversed(range(size)):
        total = step[i]
        for k in range(i + 1, size):
            total -= lower[k * width + i] * step[k]
        step[i] = total * descent.scales[i]
    for i in range(size):
        step[i] = constants[i] - step[i] * descent.nudges[i]


cdef double error_at(Scorer* scorer, const double* constants, double bound) noexcept nogil:
    cdef double errors[CANDIDATE_BLOCK]
    cdef int j, i
    if not scorer.reduced:
        return error(scorer.interpreter, constants, bound)
    for j in range(scorer.constants):
        for i in range(CANDIDATE_BLOCK):
            constant_row(scorer, j)[i] = constants[j]
    score(scorer, 0, CANDIDATE_BLOCK, NULL, errors)
    return errors[0] if errors[0] < INFINITY else INFINITY


cdef double descend(Descent* descent, Scorer* scorer, double* constants, int64_t* evaluations) noexcept nogil:
    cdef double least = error_at(scorer, constants, INFINITY), tried, gain
    # No constants can do better than the best linear fit of the tree's terms.
    cdef double floor = scorer.factor.weights[scorer.factor.count] if scorer.reduced else 0
    cdef double damping = 1e-6
    cdef bint moved = True
    cdef int _
    evaluations[0] += 1
    for _ in range(descent.steps):
        if not floor * (1 + 1e-8) < least < INFINITY:
            break
        if moved:
            linearise(descent, scorer, constants)
            evaluations[0] += scorer.constants
        take_step(descent, scorer.constants, damping, constants)
        tried = error_at(scorer, descent.trial, least)
        evaluations[0] += 1
        moved = tried < least
        if not moved:
            damping = max(100 * damping, 1e-4)
            continue
        gain, least = least - tried, tried
        memcpy(constants, descent.trial, scorer.constants * sizeof(double))
        damping = max(damping / 30, 1e-12)
        if gain < LEAST_GAIN * least:
            break
    return least
