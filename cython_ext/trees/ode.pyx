"""Integrates a system of ordinary differential equations that are given as trees."""

import numpy as np

from hpcevo.kernels.trees.interpreter cimport CANDIDATE_BLOCK, apply
from hpcevo.kernels.trees.tree cimport CONSTANT, VARIABLE, Symbol, arity
from hpcevo.kernels.vectors.memory cimport address, doubles, new_doubles
from hpcevo.kernels.vectors.simd cimport LANES, splat, store


cdef struct System:
    int size
    int nodes
    const Symbol* trees  # one after another
    const double* constants_end
    double* stack


cdef void slopes(const System* system, const double* state, double* out) noexcept nogil:
    """One point at a time, so the lanes all hold the same value."""
    cdef const double* constant = system.constants_end
    cdef double* top = system.stack
    cdef double* first
    cdef Symbol symbol
    cdef int i, k
    for i in range(system.nodes - 1, -1, -1):
        symbol, first = system.trees[i], top
        top += (1 - arity(symbol)) * CANDIDATE_BLOCK
        if symbol == CONSTANT:
            constant -= 1
        if symbol < CONSTANT:
            apply(symbol, first, top, top, CANDIDATE_BLOCK)
        else:
            for k in range(CANDIDATE_BLOCK // LANES):
                store(top + k * LANES, splat(constant[0] if symbol == CONSTANT else state[symbol - VARIABLE]))
    for i in range(system.size):
        out[i] = (top - i * CANDIDATE_BLOCK)[0]


cdef void advance(const System* system, double* state, double step, double* scratch) noexcept nogil:
    """One step of the classical Runge-Kutta method."""
    cdef int n = system.size, i, stage
    cdef double* k = scratch + n
    slopes(system, state, k)
    for stage in range(3):
        for i in range(n):
            scratch[i] = state[i] + (step if stage == 2 else step / 2) * k[stage * n + i]
        slopes(system, scratch, k + (stage + 1) * n)
    for i in range(n):
        state[i] += step / 6 * (k[i] + 2 * k[n + i] + 2 * k[2 * n + i] + k[3 * n + i])


def integrate(equations, start, double step, Py_ssize_t discard, Py_ssize_t rows):
    """The states after `discard`, `discard` + 1, ... steps, as an array of shape (variables, rows).

    `equations` has the parsed tree and constants of each variable's derivative.
    """
    trees = np.array([symbol for tree, _ in equations for symbol in tree], np.int32)
    constants = np.array([constant for _, some in equations for constant in some], float)
    current = np.array(start, float).reshape(len(equations))
    path = np.empty((len(equations), rows))
    cdef list memory = []
    cdef System system
    system.size, system.nodes, system.trees = len(equations), len(trees), <Symbol*>address(trees)
    system.constants_end = doubles(constants) + len(constants)
    system.stack = new_doubles(memory, (system.nodes + 1) * CANDIDATE_BLOCK)
    cdef double* scratch = new_doubles(memory, 5 * system.size)
    cdef double* state = doubles(current)
    cdef double* out = doubles(path)
    cdef Py_ssize_t row, i
    with nogil:
        for row in range(-discard, rows):
            if row >= 0:
                for i in range(system.size):
                    out[i * rows + row] = state[i]
            advance(&system, state, step, scratch)
    return path
