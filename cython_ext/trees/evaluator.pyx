"""The interpreter, for Python."""

from libc.math cimport INFINITY

from hpcevo.kernels.trees.interpreter cimport (
    COPIED_VALUES, Interpreter, Table, error, errors, new_interpreter, new_table, predict, prepare,
)
from hpcevo.kernels.trees.tree cimport CONSTANT, VARIABLE, Symbol, arity
from hpcevo.kernels.vectors.memory cimport address, doubles

import numpy as np

cdef enum:
    CANDIDATES = 128


cdef class TreeEvaluator:
    """An interpreter for Python, on a table that must not change. Call prepare() first, and from one thread."""

    cdef list memory
    cdef Interpreter* interpreter
    cdef int max_nodes
    cdef int constants

    def __init__(self, inputs, target, int max_nodes):
        self.memory = []
        cdef Table* table = new_table(self.memory, inputs, target)
        self.interpreter = new_interpreter(self.memory, table, max_nodes, CANDIDATES)
        self.max_nodes, self.constants = max_nodes, -1

    def prepare(self, tree):
        tree = np.ascontiguousarray(tree, np.int32)
        if not is_tree(<Symbol*>address(tree), tree.size, self.interpreter.table.variables):
            raise ValueError("not a tree over these variables")
        if tree.size > self.max_nodes:
            raise ValueError("the tree has too many nodes")
        prepare(self.interpreter, <Symbol*>address(tree), tree.size)
        self.constants = np.count_nonzero(tree == CONSTANT)
        return self

    cdef object checked(self, constants, int dimensions):
        constants = np.ascontiguousarray(constants, float)
        if constants.ndim != dimensions or not 0 <= self.constants <= len(constants):
            raise ValueError("expected a prepared tree, and a value for each of its constants")
        return constants

    def error(self, constants, double bound=INFINITY):
        constants = self.checked(constants, 1)
        cdef const double* values = doubles(constants)
        with nogil:
            bound = error(self.interpreter, values, bound)
        return bound

    def errors(self, constants, bounds=None):
        """The error of each column of `constants`."""
        constants = self.checked(constants, 2)
        cdef int count = constants.shape[1]
        cdef const double* limits = NULL
        if bounds is not None:
            bounds = np.ascontiguousarray(bounds, float).reshape(count)
            limits = doubles(bounds)
        result = np.empty(count)
        cdef const double* values = doubles(constants)
        cdef double* out = doubles(result)
        with nogil:
            errors(self.interpreter, values, count, count, limits, out)
        return result

    def predict(self, constants):
        constants = self.checked(constants, 1)
        result = np.empty(self.interpreter.table.stride)
        cdef const double* values = doubles(constants)
        cdef double* out = doubles(result)
        with nogil:
            predict(self.interpreter, values, 0, self.interpreter.table.stride, out)
        return result[:self.interpreter.table.rows]


cdef bint is_tree(const Symbol* tree, Py_ssize_t length, int variables) noexcept:
    cdef Py_ssize_t i, open_slots = 1
    for i in range(length):
        if open_slots == 0 or not 0 <= tree[i] < VARIABLE + variables:
            return False
        open_slots += arity(tree[i]) - 1
    return open_slots == 0


cdef TreeEvaluator for_one_tree(tree, inputs, target):
    """A prepared evaluator that copies only the columns that the tree uses, unless even those are large."""
    cdef dict used = {}
    symbols = [
        symbol if symbol < VARIABLE else VARIABLE + used.setdefault(symbol - VARIABLE, len(used))
        for symbol in np.asarray(tree).tolist()
    ]
    if len(used) * len(target) > COPIED_VALUES:
        return TreeEvaluator(inputs, target, len(symbols)).prepare(tree)
    return TreeEvaluator(inputs.take(list(used), axis=0), target, len(symbols)).prepare(symbols)


def sum_of_squares(tree, constants, inputs, target):
    """The tree's sum of squared errors, or infinity if that is not finite."""
    return for_one_tree(tree, inputs, target).error(constants)


def evaluate(tree, constants, inputs):
    """The tree's value in each column of `inputs`, an array of shape (variables, rows)."""
    return for_one_tree(tree, inputs, np.zeros(inputs.shape[1])).predict(constants)
