"""The interpreter of interpreter.pxd.

A tree becomes three lists of steps. Those of constants alone are done once a candidate, with candidates in
the vector lanes. Those of data alone are done once a tree. The rest work on tiles that stay in the
first-level cache: a block of rows in the lanes, times as many candidates as fit, so that on a short table
they share each step's overhead.
"""

import numpy as np

from libc.math cimport INFINITY, isnan
from libc.string cimport memcpy

from hpcevo.kernels.trees.elementwise cimport TILE, along, apply_to_tile
from hpcevo.kernels.trees.tree cimport ADD, CONSTANT, DIV, MUL, POW, SIN, SUB, VARIABLE, Symbol, arity
from hpcevo.kernels.vectors.attributes cimport template
from hpcevo.kernels.vectors.blocks cimport PARTS, padded, sum_parts
from hpcevo.kernels.vectors.memory cimport allocate, doubles, new_doubles
from hpcevo.kernels.vectors.simd cimport LANES, less, load, splat, store, vec, where

cdef enum:
    FIRST_BLOCK = 32  # blocks of rows start short and double, so that hopeless candidates leave early
    BATCH = 128  # candidates at a time
    KEPT = 1 << 20  # values of constant-free subtrees that are kept from one call to the next

# Where a value lies. SHARED is a constant-free subtree's, and TEMPORARY a tile on the stack.
cdef enum:
    INPUT, SHARED, TEMPORARY, SCALAR, SPACES

# What a subtree depends on, as bits. It is also the list that its step goes to.
cdef enum:
    ON_DATA = 1
    ON_CONSTANTS = 2
    ON_BOTH = 3

cdef struct Place:
    int space
    int index

cdef struct Step:
    Symbol function
    Place a, b, out

cdef struct Subtree:
    Place place
    int depends
    Step* step  # the one that makes it, if any

cdef struct Workspace:
    double* base[SPACES]
    Py_ssize_t pitch[SPACES]
    Step* steps[ON_BOTH + 1]
    int step_count[ON_BOTH + 1]
    Place result
    int constants
    Subtree* stack
    double* shared
    Py_ssize_t shared_size
    bint keeps  # whether `shared` has room for whole columns, rather than a block of each
    Py_ssize_t kept_rows
    double* spare  # two tiles
    int* alive
    double* sums

cdef double[PARTS] LANE_NUMBERS = [0, 1, 2, 3, 4, 5, 6, 7]


cdef inline void copy_padded(
    const double* source, Py_ssize_t count, double* out, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t i
    memcpy(out, source, count * sizeof(double))
    for i in range(count, size):
        out[i] = source[count - 1]


cdef Table* new_table(list owner, object inputs, object target) except NULL:
    inputs, target = np.ascontiguousarray(inputs, float), np.ascontiguousarray(target, float)
    if inputs.ndim != 2 or target.shape != inputs.shape[1:] or not target.size:
        raise ValueError("expected inputs of shape (variables, rows), and a target for each row")
    cdef Table* table = <Table*>allocate(owner, sizeof(Table))
    table.variables, table.rows = inputs.shape
    table.stride = padded(table.rows, ROW_BLOCK)
    owner += [inputs, target]
    table.given = Rows(doubles(inputs), table.rows, doubles(target))
    cdef Py_ssize_t wanted = max(<int>COPIED_VALUES // (table.variables + 1), <int>LONGEST_BLOCK)
    cdef Py_ssize_t first = max(table.rows - wanted, 0) // ROW_BLOCK * ROW_BLOCK
    cdef Py_ssize_t count = table.rows - first, pitch = table.stride - first
    cdef double* columns = new_doubles(owner, (table.variables + 1) * pitch)
    cdef int i
    for i in range(table.variables):
        copy_padded(table.given.inputs + i * table.rows + first, count, columns + i * pitch, pitch)
    copy_padded(table.given.target + first, count, columns + table.variables * pitch, pitch)
    table.copied = Rows(columns, pitch, columns + table.variables * pitch)
    table.first_copied = first
    return table


cdef Interpreter* new_interpreter(
    list owner, const Table* table, int max_nodes, int max_candidates
) except NULL:
    cdef Interpreter* interpreter = <Interpreter*>allocate(owner, sizeof(Interpreter))
    cdef Workspace* work = <Workspace*>allocate(owner, sizeof(Workspace))
    cdef Py_ssize_t leaves = max_nodes // 2 + 1
    cdef Py_ssize_t batch = padded(min(max(max_candidates, 1), <int>BATCH), CANDIDATE_BLOCK)
    cdef int depends
    interpreter.table, interpreter.workspace = table, work
    for depends in range(ON_DATA, ON_BOTH + 1):
        work.steps[depends] = <Step*>allocate(owner, max_nodes * sizeof(Step))
    work.stack = <Subtree*>allocate(owner, leaves * sizeof(Subtree))
    work.shared_size = max(leaves * <int>TILE, min(leaves * table.stride, <Py_ssize_t>KEPT))
    work.shared = new_doubles(owner, work.shared_size)
    work.base[TEMPORARY], work.pitch[TEMPORARY] = new_doubles(owner, leaves * TILE), TILE
    work.base[SCALAR], work.pitch[SCALAR] = new_doubles(owner, max_nodes * batch), batch
    work.spare = new_doubles(owner, 2 * TILE)
    work.alive = <int*>allocate(owner, batch * sizeof(int))
    work.sums = new_doubles(owner, batch * PARTS)
    return interpreter


cdef void apply(
    Symbol function, const double* a, const double* b, double* out, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t size, i = 0
    while i < count:
        size = min(count - i, <Py_ssize_t>TILE)
        apply_to_tile(function, a + i, (b if function < SIN else a) + i, out + i, size)
        i += size


cdef inline Place place(int space, int index) noexcept nogil:
    cdef Place made
    made.space, made.index = space, index
    return made


cdef inline Place share(Subtree* subtree, int* shared) noexcept nogil:
    """Where a step that has constants finds this subtree. A constant-free one must outlast the stack."""
    if subtree.depends == ON_DATA and subtree.step != NULL:
        subtree.place = subtree.step.out = place(SHARED, shared[0])
        shared[0] += 1
    return subtree.place


cdef inline Step* add_step(Workspace* work, int depends, Symbol function, Place a, Place b) noexcept nogil:
    cdef Step* step = work.steps[depends] + work.step_count[depends]
    work.step_count[depends] += 1
    step.function, step.a, step.b = function, a, b
    return step


cdef void prepare(Interpreter* interpreter, const Symbol* tree, int length) noexcept nogil:
    cdef Workspace* work = <Workspace*>interpreter.workspace
    cdef Subtree* top = work.stack - 1
    cdef Subtree* first
    cdef Step* step
    cdef int i, depends, constant = 0, shared = 0
    for i in range(length):
        if tree[i] == CONSTANT:
            constant += 1
    work.constants = constant
    work.step_count[ON_DATA] = work.step_count[ON_CONSTANTS] = work.step_count[ON_BOTH] = 0
    for i in range(length - 1, -1, -1):
        if tree[i] >= VARIABLE:
            top += 1
            top.place, top.depends, top.step = place(INPUT, tree[i] - VARIABLE), ON_DATA, NULL
        elif tree[i] == CONSTANT:
            top += 1
            constant -= 1
            top.place, top.depends, top.step = place(SCALAR, constant), ON_CONSTANTS, NULL
        else:
            first = top
            top -= arity(tree[i]) - 1
            depends = first.depends | top.depends
            if depends == ON_BOTH:
                share(first, &shared)
                share(top, &shared)
            step = add_step(work, depends, tree[i], first.place, top.place)
            if depends == ON_CONSTANTS:
                step.out = place(SCALAR, work.constants + work.step_count[ON_CONSTANTS] - 1)
            else:
                step.out = place(TEMPORARY, top - work.stack)
            top.place, top.depends, top.step = step.out, depends, step
    work.result = share(top, &shared)
    if top.depends == ON_CONSTANTS:
        # The step CONSTANT spreads a scalar over the rows.
        work.result = place(TEMPORARY, 0)
        add_step(work, ON_BOTH, CONSTANT, top.place, work.result).out = work.result
    work.keeps = shared * interpreter.table.stride <= work.shared_size
    work.pitch[SHARED] = interpreter.table.stride if work.keeps else TILE
    work.kept_rows = 0


cdef inline double* at(const Workspace* work, Place place) noexcept nogil:
    return work.base[place.space] + place.index * work.pitch[place.space]


cdef inline void run_once(const Workspace* work, int depends, Py_ssize_t count) noexcept nogil:
    cdef const Step* step
    cdef int i
    for i in range(work.step_count[depends]):
        step = work.steps[depends] + i
        apply_to_tile(step.function, at(work, step.a), at(work, step.b), at(work, step.out), count)


cdef inline void set_constants(
    const Workspace* work, const double* constants, Py_ssize_t stride, int count
) noexcept nogil:
    cdef int j
    cdef double* out
    for j in range(work.constants):
        out = at(work, place(SCALAR, j))
        if count == 1:
            store(out, splat(constants[j * stride]))
        else:
            copy_padded(constants + j * stride, count, out, padded(count, LANES))
    run_once(work, ON_CONSTANTS, padded(count, LANES))


cdef inline void set_rows(
    const Table* table, Workspace* work, Py_ssize_t start, Py_ssize_t rows
) noexcept nogil:
    cdef Rows source = rows_from(table, start)
    work.base[INPUT], work.pitch[INPUT] = <double*>source.inputs, source.pitch
    work.base[SHARED] = work.shared + start if work.keeps else work.shared
    if start + rows > work.kept_rows:
        run_once(work, ON_DATA, rows)
        if work.keeps and start <= work.kept_rows:
            work.kept_rows = start + rows


cdef inline template across(
    Symbol function, const Workspace* work, const Step* step, const int* group, int count, Py_ssize_t rows
) noexcept nogil:
    """A step of two arguments, for each candidate of a tile."""
    cdef const double* a = at(work, step.a)
    cdef const double* b = at(work, step.b)
    cdef double* out = at(work, step.out)
    cdef Py_ssize_t a_step = rows if step.a.space == TEMPORARY else 0
    cdef Py_ssize_t b_step = rows if step.b.space == TEMPORARY else 0
    cdef int i
    if step.a.space == SCALAR:
        for i in range(count):
            along(function, a + group[i], True, b + i * b_step, False, out + i * rows, rows)
    elif step.b.space == SCALAR:
        for i in range(count):
            along(function, a + i * a_step, False, b + group[i], True, out + i * rows, rows)
    else:
        for i in range(count):
            along(function, a + i * a_step, False, b + i * b_step, False, out + i * rows, rows)


cdef const double* spread(
    const Workspace* work, Place source, double* out, const int* group, int count, Py_ssize_t rows
) noexcept nogil:
    """A value as a whole tile, which is written to `out` unless it is one already."""
    cdef const double* values = at(work, source)
    cdef int i
    if source.space == TEMPORARY:
        return values
    for i in range(count):
        if source.space == SCALAR:
            along(CONSTANT, values + group[i], True, values, True, out + i * rows, rows)
        else:
            along(CONSTANT, values, False, values, True, out + i * rows, rows)
    return out


cdef void run_tile(const Workspace* work, const int* group, int count, Py_ssize_t rows) noexcept nogil:
    cdef const double* a
    cdef const double* b
    cdef const Step* step
    cdef int i
    for i in range(work.step_count[ON_BOTH]):
        step = work.steps[ON_BOTH] + i
        if step.function == ADD:
            across(ADD, work, step, group, count, rows)
        elif step.function == SUB:
            across(SUB, work, step, group, count, rows)
        elif step.function == MUL:
            across(MUL, work, step, group, count, rows)
        elif step.function == DIV:
            across(DIV, work, step, group, count, rows)
        elif step.function == POW:
            a = spread(work, step.a, work.spare, group, count, rows)
            b = spread(work, step.b, work.spare + TILE, group, count, rows)
            apply_to_tile(POW, a, b, at(work, step.out), count * rows)
        elif step.function == CONSTANT:
            spread(work, step.a, at(work, step.out), group, count, rows)
        else:
            apply_to_tile(step.function, at(work, step.a), NULL, at(work, step.out), count * rows)


cdef inline vec squared_miss(const double* values, const double* target, Py_ssize_t row) noexcept nogil:
    cdef vec miss = load(values + row) - load(target + row)
    return miss * miss


cdef inline template add_squares(
    double* sums, bint fresh, const double* values, const double* target, Py_ssize_t rows
) noexcept nogil:
    """Adds the rows' squared errors to the partial sums."""
    cdef vec[PARTS] partial
    cdef vec square
    cdef Py_ssize_t i, row = 0
    cdef int k
    for k in range(PARTS // LANES):
        partial[k] = splat(0) if fresh else load(sums + k * LANES)
    # Every block of rows starts at a multiple of 4 * PARTS, so the order does not depend on their lengths.
    while row + 4 * PARTS <= rows:
        for k in range(PARTS // LANES):
            i = row + k * LANES
            square = squared_miss(values, target, i) + squared_miss(values, target, i + PARTS)
            i += 2 * PARTS
            partial[k] += square + (squared_miss(values, target, i) + squared_miss(values, target, i + PARTS))
        row += 4 * PARTS
    while row < rows:
        for k in range(PARTS // LANES):
            square = squared_miss(values, target, row + k * LANES)
            partial[k] += where(less(load(LANE_NUMBERS + k * LANES), splat(rows - row)), square, splat(0))
        row += PARTS
    for k in range(PARTS // LANES):
        store(sums + k * LANES, partial[k])


cdef inline template batch_errors(
    Interpreter* interpreter, int count, const double* bounds, double* out
) noexcept nogil:
    """The errors of the candidates whose constants are set."""
    cdef const Table* table = interpreter.table
    cdef Workspace* work = <Workspace*>interpreter.workspace
    cdef Py_ssize_t start = 0, block = TILE if bounds == NULL else FIRST_BLOCK, rows, width
    cdef int i, candidate, first, group, survivors, alive = 0
    cdef const double* values
    cdef const double* target
    cdef double* sums
    cdef double total
    for i in range(count):
        work.alive[alive] = i
        alive += bounds == NULL or not isnan(bounds[i])
    while alive and start < table.rows:
        rows = min(block, table.rows - start)
        width = padded(rows, PARTS)
        set_rows(table, work, start, width)
        target = rows_from(table, start).target
        first = survivors = 0
        while first < alive:
            group = 1 if count == 1 else min(<int>TILE // <int>width, alive - first)
            run_tile(work, work.alive + first, group, width)
            values = at(work, work.result)
            for i in range(first, first + group):
                candidate = work.alive[i]
                sums = work.sums + candidate * PARTS
                add_squares(sums, start == 0, values, target, rows)
                total = sum_parts(sums)
                out[candidate] = total if total < INFINITY else INFINITY
                work.alive[survivors] = candidate
                survivors += total < (INFINITY if bounds == NULL else bounds[candidate])
                if work.result.space == TEMPORARY:
                    values += width
            first += group
        alive = survivors
        start += rows
        block = min(2 * block, <Py_ssize_t>TILE)


cdef double error(Interpreter* interpreter, const double* constants, double bound) noexcept nogil:
    cdef double total = INFINITY
    set_constants(<Workspace*>interpreter.workspace, constants, 1, 1)
    batch_errors(interpreter, 1, &bound if bound < INFINITY else NULL, &total)
    return total


cdef void errors(
    Interpreter* interpreter,
    const double* constants,
    Py_ssize_t stride,
    int count,
    const double* bounds,
    double* out,
) noexcept nogil:
    cdef Workspace* work = <Workspace*>interpreter.workspace
    cdef int first = 0, size
    while first < count:
        size = min(count - first, <int>work.pitch[SCALAR])
        set_constants(work, constants + first, stride, size)
        batch_errors(interpreter, size, bounds if bounds == NULL else bounds + first, out + first)
        first += size


cdef void predict(
    Interpreter* interpreter, const double* constants, Py_ssize_t start, Py_ssize_t count, double* out
) noexcept nogil:
    cdef Workspace* work = <Workspace*>interpreter.workspace
    cdef Py_ssize_t done = 0, rows
    cdef int only = 0
    set_constants(work, constants, 1, 1)
    while done < count:
        rows = min(count - done, <Py_ssize_t>TILE)
        set_rows(interpreter.table, work, start + done, rows)
        run_tile(work, &only, 1, rows)
        memcpy(out + done, at(work, work.result), rows * sizeof(double))
        done += rows
