"""Chooses how a tree is scored."""

from hpcevo.kernels.trees.expansion cimport MOST_STEPS, expand
from hpcevo.kernels.trees.factoring cimport factor, new_factor_scratch
from hpcevo.kernels.trees.interpreter cimport CANDIDATE_BLOCK, new_interpreter, new_table, prepare
from hpcevo.kernels.vectors.blocks cimport padded
from hpcevo.kernels.vectors.memory cimport address, allocate, doubles, new_doubles

import numpy as np


cdef Scorer* new_scorer(list owner, const Table* table, int max_nodes, int candidates) except NULL:
    cdef Scorer* scorer = <Scorer*>allocate(owner, sizeof(Scorer))
    cdef int operands = FIRST_INPUT + (max_nodes + 1) // 2 + MOST_STEPS, i
    scorer.interpreter = new_interpreter(owner, table, max_nodes, candidates)
    scorer.stride = candidates
    scorer.operands = new_doubles(owner, operands * scorer.stride)
    scorer.scratch = new_factor_scratch(owner)
    for i in range(candidates):
        scorer.operands[i] = 1
    return scorer


cdef Interpreter* interpreter_of(Scorer* scorer) noexcept nogil:
    """The interpreter, ready for the loaded tree."""
    if not scorer.interpreting:
        prepare(scorer.interpreter, scorer.tree, scorer.length)
        scorer.interpreting = True
    return scorer.interpreter


cdef void load_tree(Scorer* scorer, const Symbol* tree, int length, int constants) noexcept nogil:
    cdef const Table* table = scorer.interpreter.table
    scorer.tree, scorer.length, scorer.constants = tree, length, constants
    scorer.interpreting = False
    scorer.reduced = (
        constants > 0
        and expand(tree, constants, table.variables, &scorer.expansion)
        and factor(&scorer.expansion, table, scorer.scratch, &scorer.factor)
    )
    if not scorer.reduced:
        interpreter_of(scorer)


def scores(tree, candidates, inputs, target):
    """For tests: the error of each row of constants, and whether the tree was reduced."""
    cdef list owner = []
    cdef int count = len(candidates), constants = candidates.shape[1], stride = padded(count, CANDIDATE_BLOCK), i, j
    symbols = np.array(tree, np.int32)
    cdef Scorer* scorer = new_scorer(owner, new_table(owner, inputs, target), len(tree), stride)
    load_tree(scorer, <Symbol*>address(symbols), len(tree), constants)
    for i in range(count):
        for j in range(constants):
            constant_row(scorer, j)[i] = candidates[i, j]
    result = np.empty(stride)
    score(scorer, 0, stride, NULL, doubles(result))
    return np.fmin(result[:count], np.inf), scorer.reduced
