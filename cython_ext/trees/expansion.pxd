from hpcevo.kernels.trees.tree cimport Symbol

cdef enum:
    MOST_TERMS = 31
    MOST_STEPS = 96
    # Operand 0 of either program is the number 1. Then come the tree's constants, or the table's variables.
    ONE = 0
    FIRST_INPUT = 1

cdef struct Step:
    Symbol function
    int left
    int right

# Straight-line code, in which step i makes operand `inputs + i`.
cdef struct Program:
    int inputs
    int length
    Step steps[MOST_STEPS]

cdef struct Term:
    int coefficient
    int column
    bint negative

# A tree as a sum of terms, each a function of the constants times a function of the data.
cdef struct Expansion:
    Program coefficients
    Program columns
    int count
    Term terms[MOST_TERMS + 1]

# False if the tree has no such form, or only one of too many terms.
cdef bint expand(const Symbol* tree, int constants, int variables, Expansion* out) noexcept nogil
