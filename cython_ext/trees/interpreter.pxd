# Evaluates any tree over a table, row by row. Every result is the same on all instruction sets.

from hpcevo.kernels.trees.tree cimport Symbol

cdef enum:
    # A table's columns are padded to a multiple of this by repeating the last row.
    ROW_BLOCK = 32
    # The most rows that may be read from one call of rows_from().
    LONGEST_BLOCK = 1024
    # About as many of a table's values are copied. A larger table's earlier rows are read where they lie.
    COPIED_VALUES = 1 << 19
    # Arrays of candidates are padded to a multiple of this; the padding may hold anything.
    CANDIDATE_BLOCK = 8

# A table from some row on.
cdef struct Rows:
    const double* inputs
    Py_ssize_t pitch  # variable i starts at inputs + i * pitch
    const double* target

cdef struct Table:
    Py_ssize_t rows
    Py_ssize_t stride  # the padded number of rows
    int variables
    Rows given  # the caller's arrays, which the workers of a node share
    Rows copied  # the last rows, aligned and padded
    Py_ssize_t first_copied

# One thread's workspace, which holds one prepared tree at a time.
cdef struct Interpreter:
    const Table* table
    void* workspace

# `owner` keeps `inputs`, of shape (variables, rows), and `target`, which must not change meanwhile.
cdef Table* new_table(list owner, object inputs, object target) except NULL
cdef Interpreter* new_interpreter(list owner, const Table* table, int max_nodes, int max_candidates) except NULL

# out[i] = function(a[i], b[i]) for a count that is a multiple of CANDIDATE_BLOCK. `out` may be `a` or `b`,
# and functions of one argument ignore `b`.
cdef void apply(Symbol function, const double* a, const double* b, double* out, Py_ssize_t count) noexcept nogil

cdef void prepare(Interpreter* interpreter, const Symbol* tree, int length) noexcept nogil

# The prepared tree's sum of squared errors, or infinity if that is not finite. It may stop early and return
# any value of at least `bound`, once the sum is sure to reach that.
cdef double error(Interpreter* interpreter, const double* constants, double bound) noexcept nogil

# The same bits as error() for many candidates. Constant j of candidate i is constants[j * stride + i].
# `bounds` may be NULL for none, and a candidate whose bound is NaN is not wanted: its `out` may be anything.
cdef void errors(
    Interpreter* interpreter,
    const double* constants,
    Py_ssize_t stride,
    int count,
    const double* bounds,
    double* out,
) noexcept nogil

# The prepared tree's values for `count` rows from `start`, both multiples of ROW_BLOCK.
cdef void predict(
    Interpreter* interpreter, const double* constants, Py_ssize_t start, Py_ssize_t count, double* out
) noexcept nogil


cdef inline Rows rows_from(const Table* table, Py_ssize_t start) noexcept nogil:
    cdef Rows rows = table.copied
    if start < table.first_copied:
        rows = table.given
    else:
        start -= table.first_copied
    rows.inputs += start
    rows.target += start
    return rows
