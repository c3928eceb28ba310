# Expression trees are flat arrays of symbols in prefix order. Constants are numbered in that order too.

from libc.stdint cimport int32_t

ctypedef int32_t Symbol

# Functions of two arguments, of one, and leaves. Variable i is VARIABLE + i. hpcevo.expressions has the names.
cpdef enum:
    ADD, SUB, MUL, DIV, POW
    SIN, COS, EXP, LOG, SQRT, TANH, SQUARE
    CONSTANT
    VARIABLE


cdef inline int arity(Symbol symbol) noexcept nogil:
    # Without a branch, since a tree's symbols are unpredictable.
    return (symbol < SIN) + (symbol < CONSTANT)


cdef inline int subtree_length(const Symbol* root) noexcept nogil:
    cdef int length = 0, open_slots = 1
    while open_slots:
        open_slots += arity(root[length]) - 1
        length += 1
    return length
