"""Takes the rows out of a tree's error, by a QR factorisation of its columns with the target appended.

Modified Gram-Schmidt gives as accurate an R as Householder's method. Normal equations would lose the digits
that a tolerance of 1e-7 needs.
"""

from libc.math cimport INFINITY, sqrt

from hpcevo.kernels.trees.expansion cimport FIRST_INPUT, MOST_STEPS, ONE, Program, Step, Term
from hpcevo.kernels.trees.interpreter cimport Rows, apply, rows_from
from hpcevo.kernels.vectors.memory cimport new_doubles

cdef enum:
    # Below a block's rows stands the triangle of the blocks before.
    CARRIED = MOST_TERMS + 1
    HEIGHT = FACTOR_ROWS + CARRIED

cdef struct Block:
    Rows source
    const Program* program
    double* operands
    Py_ssize_t start
    int rows
    int padded


cdef double* new_factor_scratch(list owner) except NULL:
    """A column of ones, one for each step, and the matrix."""
    cdef double* scratch = new_doubles(owner, (1 + MOST_STEPS + CARRIED) * HEIGHT)
    cdef int i
    for i in range(HEIGHT):
        scratch[i] = 1
    return scratch


cdef inline double* column(const Block* block, int operand) noexcept nogil:
    if operand == ONE:
        return block.operands
    if operand < block.program.inputs:
        return <double*>block.source.inputs + (operand - FIRST_INPUT) * block.source.pitch
    return block.operands + (1 + operand - block.program.inputs) * HEIGHT


cdef inline void scale(const double* a, double times, double* out, int count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count // LANES):
        store(out + i * LANES, times * load(a + i * LANES))


cdef inline void subtract(const double* a, double times, const double* b, double* out, int count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count // LANES):
        store(out + i * LANES, load(a + i * LANES) - times * load(b + i * LANES))


cdef void fill_matrix(const Expansion* expansion, const Block* block, int count, double* matrix) noexcept nogil:
    """The terms that have a coefficient, then the target less the other terms."""
    cdef const double* rest = block.source.target
    cdef const double* source
    cdef const Step* step
    cdef Term term
    cdef double sign
    cdef Py_ssize_t i, row, place = 0
    for i in range(block.program.length):
        step = block.program.steps + i
        apply(
            step.function,
            column(block, step.left),
            column(block, step.right),
            column(block, block.program.inputs + i),
            block.padded,
        )
    for i in range(expansion.count):
        term = expansion.terms[i]
        source, sign = column(block, term.column), -1 if term.negative else 1
        if term.coefficient == ONE:
            subtract(rest, sign, source, matrix + count * HEIGHT, block.padded)
            rest = matrix + count * HEIGHT
        else:
            scale(source, sign, matrix + place * HEIGHT, block.padded)
            place += 1
    if rest != matrix + count * HEIGHT:
        scale(rest, 1, matrix + count * HEIGHT, block.padded)
    for i in range(count + 1):
        for row in range(block.rows, block.padded):
            matrix[i * HEIGHT + row] = 0


cdef void append_triangle(const Factor* earlier, double* below) noexcept nogil:
    cdef double length
    cdef int row, i
    for row in range(CARRIED):
        length = sqrt(earlier.weights[row]) if row <= earlier.count else 0
        for i in range(earlier.count + 1):
            below[i * HEIGHT + row] = length * earlier.upper[row][i] if i > row else length if i == row else 0


cdef bint orthogonalise(double* matrix, int height, Factor* out) noexcept nogil:
    cdef double* pivot
    cdef double weight
    cdef int i, j
    for i in range(out.count + 1):
        pivot = matrix + i * HEIGHT
        weight = out.weights[i] = dot(pivot, pivot, height)
        if not weight < INFINITY or (0 < weight < 1e-280 and i < out.count):
            return False
        for j in range(i + 1, out.count + 1):
            out.upper[i][j] = dot(pivot, matrix + j * HEIGHT, height) / weight if weight > 0 else 0
            subtract(matrix + j * HEIGHT, out.upper[i][j], pivot, matrix + j * HEIGHT, height)
    return True


cdef bint factor(const Expansion* expansion, const Table* table, double* scratch, Factor* out) noexcept nogil:
    cdef double* matrix = scratch + (1 + MOST_STEPS) * HEIGHT
    cdef Block block = Block(rows_from(table, 0), &expansion.columns, scratch, 0, 0, 0)
    cdef int i
    out.count = 0
    for i in range(expansion.count):
        if expansion.terms[i].coefficient != ONE:
            out.coefficients[out.count] = expansion.terms[i].coefficient
            out.count += 1
    while block.start < table.rows:
        block.source = rows_from(table, block.start)
        block.rows = min(table.rows - block.start, <Py_ssize_t>FACTOR_ROWS)
        block.padded = min(table.stride - block.start, <Py_ssize_t>FACTOR_ROWS)
        fill_matrix(expansion, &block, out.count, matrix)
        if block.start:
            append_triangle(out, matrix + block.padded)
        if not orthogonalise(matrix, block.padded + (CARRIED if block.start else 0), out):
            return False
        block.start += FACTOR_ROWS
    return True
