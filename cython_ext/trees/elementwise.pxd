# A tree's functions along arrays.

from hpcevo.kernels.trees.tree cimport ADD, COS, DIV, EXP, LOG, MUL, POW, SIN, SQRT, SQUARE, SUB, TANH, Symbol
from hpcevo.kernels.vectors.attributes cimport template
from hpcevo.kernels.vectors.simd cimport LANES, load, splat, store, vec
from hpcevo.kernels.vectors.vector_math cimport (
    begin_exp, begin_pow, begin_sine, begin_tanh, finish_exp, finish_pow, finish_sine, finish_tanh, vlog, vsqrt,
)

cdef enum:
    TILE = 512
    TILE_VECTORS = TILE // LANES


cdef inline template compute(Symbol function, vec a, vec b, double* out) noexcept nogil:
    """The short functions. CONSTANT gives its first argument."""
    if function == ADD:
        a = a + b
    elif function == SUB:
        a = a - b
    elif function == MUL:
        a = a * b
    elif function == DIV:
        a = a / b
    elif function == LOG:
        a = vlog(a)
    elif function == SQRT:
        a = vsqrt(a)
    store(out, a)


cdef inline template along(
    Symbol function, const double* a, bint scalar_a, const double* b, bint scalar_b, double* out,
    Py_ssize_t count,
) noexcept nogil:
    """One function along `count` values. A scalar argument is the same for all of them."""
    cdef vec x = splat(a[0] if scalar_a else 0), y = splat(b[0] if scalar_b else 0)
    cdef Py_ssize_t i = 0
    cdef int _
    while function <= MUL and i + 4 * LANES <= count:
        for _ in range(4):
            compute(function, x if scalar_a else load(a + i), y if scalar_b else load(b + i), out + i)
            i += LANES
    while i < count:
        compute(function, x if scalar_a else load(a + i), y if scalar_b else load(b + i), out + i)
        i += LANES


cdef inline template in_halves(
    Symbol function, const double* a, const double* b, double* out, Py_ssize_t count
) noexcept nogil:
    """A function that vector_math.pxd offers in two halves, along at most TILE values."""
    cdef vec firsts[TILE_VECTORS]
    cdef vec seconds[TILE_VECTORS]
    cdef vec x
    cdef Py_ssize_t i
    for i in range(count // LANES):
        if function == SIN or function == COS:
            firsts[i] = begin_sine(load(a + i * LANES), function == COS)
        elif function == EXP:
            firsts[i] = begin_exp(load(a + i * LANES), seconds + i)
        elif function == TANH:
            firsts[i] = begin_tanh(load(a + i * LANES), seconds + i)
        else:
            firsts[i] = begin_pow(load(a + i * LANES), seconds + i)
    for i in range(count // LANES):
        if function == SIN or function == COS:
            x = finish_sine(firsts[i])
        elif function == EXP:
            x = finish_exp(firsts[i], seconds[i])
        elif function == TANH:
            x = finish_tanh(load(a + i * LANES), firsts[i], seconds[i])
        else:
            x = finish_pow(load(a + i * LANES), load(b + i * LANES), firsts[i], seconds[i])
        store(out + i * LANES, x)


cdef inline void apply_to_tile(
    Symbol function, const double* a, const double* b, double* out, Py_ssize_t count
) noexcept nogil:
    """Each branch passes a constant, so that each function gets a loop of its own."""
    if function == ADD:
        along(ADD, a, False, b, False, out, count)
    elif function == SUB:
        along(SUB, a, False, b, False, out, count)
    elif function == MUL:
        along(MUL, a, False, b, False, out, count)
    elif function == DIV:
        along(DIV, a, False, b, False, out, count)
    elif function == SQUARE:
        along(MUL, a, False, a, False, out, count)
    elif function == LOG:
        along(LOG, a, False, a, False, out, count)
    elif function == SQRT:
        along(SQRT, a, False, a, False, out, count)
    elif function == SIN:
        in_halves(SIN, a, a, out, count)
    elif function == COS:
        in_halves(COS, a, a, out, count)
    elif function == EXP:
        in_halves(EXP, a, a, out, count)
    elif function == TANH:
        in_halves(TANH, a, a, out, count)
    else:
        in_halves(POW, a, b, out, count)
