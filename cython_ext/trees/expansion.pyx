"""Multiplies a tree out, so that what depends on its constants is apart from what depends on the data."""

from hpcevo.kernels.trees.tree cimport ADD, CONSTANT, DIV, MUL, SQUARE, SUB, VARIABLE, arity

cdef struct Sum:
    int count
    Term terms[MOST_TERMS + 1]

cdef struct Walk:
    const Symbol* next
    int constants_seen
    Expansion* out
    bint failed


cdef int operand(Walk* walk, Program* program, Symbol function, int left, int right) noexcept nogil:
    """The operand that holds function(left, right). Equal steps are shared, so that like terms can be joined."""
    cdef int i
    if (function == ADD or function == MUL) and left < right:
        left, right = right, left
    if (function == MUL or function == DIV) and right == ONE:
        return left
    for i in range(program.length):
        if program.steps[i].function == function and program.steps[i].left == left:
            if program.steps[i].right == right:
                return program.inputs + i
    if program.length == MOST_STEPS:
        walk.failed = True
        return ONE
    program.steps[program.length] = Step(function, left, right)
    program.length += 1
    return program.inputs + program.length - 1


cdef void add_term(Walk* walk, Sum* total, Term term) noexcept nogil:
    cdef Term* like
    cdef Symbol sign
    cdef int i
    for i in range(total.count):
        like = total.terms + i
        sign = ADD if like.negative == term.negative else SUB
        if like.coefficient == term.coefficient:
            like.column = operand(walk, &walk.out.columns, sign, like.column, term.column)
            return
        if like.column == term.column:
            like.coefficient = operand(walk, &walk.out.coefficients, sign, like.coefficient, term.coefficient)
            return
    if total.count == MOST_TERMS:
        walk.failed = True
        return
    total.terms[total.count] = term
    total.count += 1


cdef inline Term combined(Walk* walk, Symbol function, Term a, Term b) noexcept nogil:
    """The product or quotient."""
    return Term(
        operand(walk, &walk.out.coefficients, function, a.coefficient, b.coefficient),
        operand(walk, &walk.out.columns, function, a.column, b.column),
        a.negative != b.negative,
    )


cdef void multiply(Walk* walk, Symbol function, Sum* total, const Sum* other) noexcept nogil:
    cdef Sum product
    cdef int i, j
    product.count = 0
    for i in range(total.count):
        for j in range(other.count):
            add_term(walk, &product, combined(walk, function, total.terms[i], other.terms[j]))
            if walk.failed:
                return
    total.count = product.count
    for i in range(product.count):
        total.terms[i] = product.terms[i]


cdef void visit(Walk* walk, Sum* total) noexcept nogil:
    """Expand the next subtree."""
    cdef Symbol symbol = walk.next[0]
    cdef Sum second
    cdef Sum* other = total
    cdef int i
    walk.next += 1
    total.count = 1
    if symbol >= VARIABLE:
        total.terms[0] = Term(ONE, FIRST_INPUT + symbol - VARIABLE, False)
        return
    if symbol == CONSTANT:
        total.terms[0] = Term(FIRST_INPUT + walk.constants_seen, ONE, False)
        walk.constants_seen += 1
        return
    visit(walk, total)
    if arity(symbol) == 2 and not walk.failed:
        other = &second
        visit(walk, other)
    if walk.failed:
        return
    cdef Term* a = total.terms
    cdef Term* b = other.terms
    cdef bint plain = total.count == 1 and other.count == 1 and not a.negative and not b.negative
    if plain and a.coefficient == ONE and b.coefficient == ONE:
        a.column = operand(walk, &walk.out.columns, symbol, a.column, b.column)
    elif plain and a.column == ONE and b.column == ONE:
        a.coefficient = operand(walk, &walk.out.coefficients, symbol, a.coefficient, b.coefficient)
    elif symbol == ADD or symbol == SUB:
        for i in range(other.count):
            add_term(walk, total, Term(b[i].coefficient, b[i].column, b[i].negative != (symbol == SUB)))
    elif symbol == MUL or symbol == SQUARE:
        multiply(walk, MUL, total, other)
    elif symbol == DIV and other.count == 1:
        multiply(walk, DIV, total, other)
    else:
        walk.failed = True


cdef bint expand(const Symbol* tree, int constants, int variables, Expansion* out) noexcept nogil:
    cdef Walk walk = Walk(tree, 0, out, False)
    cdef Sum total
    cdef int i
    out.coefficients.inputs, out.coefficients.length = FIRST_INPUT + constants, 0
    out.columns.inputs, out.columns.length = FIRST_INPUT + variables, 0
    visit(&walk, &total)
    out.count = total.count
    for i in range(total.count):
        out.terms[i] = total.terms[i]
    return not walk.failed
