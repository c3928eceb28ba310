"""The mapping of grammatical evolution: leftmost derivation, codon modulo choices, bounded wrapping."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdlib cimport strtod
from libc.string cimport memcpy, memmove

from hpcevo.kernels.trees.tree cimport CONSTANT, MUL, POW, SIN, SUB
from hpcevo.kernels.vectors.bits cimport only_if
from hpcevo.kernels.vectors.memory cimport address, allocate, new_doubles

cdef enum:
    MAX_TEXT = 16384  # a longer formula is invalid
    COPIED = 4  # a choice's first non-terminals are copied without looking at their number
    NON_TERMINAL = -1
    BODY_END = -2

# How tightly operators bind, as in Python.
cdef enum:
    SUM, PRODUCT, SIGN, POWER

cdef uint64_t MIXER = 0x9E3779B97F4A7C15


cdef const int32_t* kept(list owner, object values) except NULL:
    owner.append(np.ascontiguousarray(values, np.int32))
    return <int32_t*>address(owner[len(owner) - 1])


cdef const Choice* new_choices(list owner, list coded) except NULL:
    cdef Choice* choices = <Choice*>allocate(owner, len(coded) * sizeof(Choice))
    cdef Py_ssize_t i
    cdef list flat = [], starts = []
    for i, codes in enumerate(coded):
        rules = [CODON_VALUES * ~code for code in reversed(codes) if code < 0]
        choices[i].count, choices[i].first = len(rules), rules[len(rules) - 1] if rules else 0
        starts.append(len(flat))
        flat += rules + [max(code, NON_TERMINAL) for code in codes] + [BODY_END]
    cdef const int32_t* first = kept(owner, flat + [0] * COPIED)
    for i in range(len(coded)):
        choices[i].rules = first + <Py_ssize_t>starts[i]
        choices[i].body = choices[i].rules + choices[i].count
    return choices


cdef Mapper* new_mapper(list owner, object tables, int max_codons, int wraps, int max_nodes) except NULL:
    cdef Mapper* mapper = <Mapper*>allocate(owner, sizeof(Mapper))
    cdef Py_ssize_t reads = max_codons * (wraps + 1) + 1
    mapper.picks, mapper.choices = kept(owner, tables.picks), new_choices(owner, tables.choices)
    mapper.columns, mapper.moves = kept(owner, tables.columns), kept(owner, tables.moves)
    mapper.words, mapper.width = <const Token*>kept(owner, tables.tokens), tables.moves.shape[1]
    mapper.wraps, mapper.max_nodes = wraps, max_nodes
    mapper.taken = <int32_t*>allocate(owner, reads * sizeof(int32_t))
    mapper.pending = <int32_t*>allocate(owner, (reads + COPIED + 1) * sizeof(int32_t)) + 1
    mapper.places = <const int32_t**>allocate(owner, reads * sizeof(void*))
    mapper.text = <char*>allocate(owner, MAX_TEXT + 1)
    mapper.tokens = <Token*>allocate(owner, (MAX_TEXT + 1) * sizeof(Token))
    # A sign can make two nodes, of which one is a constant.
    mapper.tree = <Symbol*>allocate(owner, 2 * MAX_TEXT * sizeof(Symbol))
    mapper.constants = new_doubles(owner, 2 * MAX_TEXT)
    return mapper


cdef bint derive(Mapper* mapper, const Codon* genome, int length) noexcept nogil:
    cdef const Choice* choices = mapper.choices
    cdef const int32_t* picks = mapper.picks
    cdef int32_t* pending = mapper.pending
    cdef int32_t* taken = mapper.taken
    cdef Py_ssize_t reads = length * (mapper.wraps + 1), used = 0, position = 0, depth = 0, pick = 0, count
    cdef int32_t rule, waiting
    cdef uint64_t signature = MIXER
    while True:
        count = choices[pick].count
        # Each pending non-terminal needs a codon, so a hopeless genome shows long before its last wrap.
        if used + depth + count > reads:
            return False
        # Reading the next rule back from the stack would wait for the copy below.
        waiting = pending[depth - 1]
        rule = choices[pick].first | only_if(count == 0, waiting)
        memcpy(pending + depth, choices[pick].rules, COPIED * sizeof(int32_t))
        if count > COPIED:
            memcpy(pending + depth, choices[pick].rules, count * sizeof(int32_t))
        depth += count - 1
        if depth < 0:
            mapper.used, mapper.signature = used, signature
            return True
        pick = picks[rule + genome[position]]
        taken[used] = pick
        used += 1
        position = 0 if position + 1 == length else position + 1
        signature = (signature ^ pick) * MIXER
        signature ^= signature >> 32


cdef inline bint spell(Mapper* mapper) noexcept nogil:
    """Write out the formula of the choices that were taken."""
    cdef const int32_t* place = mapper.choices[0].body
    cdef const int32_t** places = mapper.places
    cdef const int32_t* taken = mapper.taken
    cdef char* text = mapper.text
    cdef Py_ssize_t size = 0, depth = 0
    while size <= MAX_TEXT:
        if place[0] >= 0:
            text[size] = <char>place[0]
            size += 1
            place += 1
        elif place[0] == NON_TERMINAL:
            places[depth] = place + 1
            depth += 1
            place = mapper.choices[taken[0]].body
            taken += 1
        elif depth:
            depth -= 1
            place = places[depth]
        else:
            text[size] = 0
            return True
    return False


cdef inline double number(const char* start, const char* end) noexcept nogil:
    """A short number is a quotient of two exact integers, which rounds as strtod() does, only sooner."""
    cdef const char* letter = start
    cdef double digits = 0, scale = 0
    while letter < end:
        if letter[0] == c'.':
            scale = 1
        elif c'0' <= letter[0] <= c'9' and end - start <= 15:
            digits = 10 * digits + (letter[0] - c'0')
            scale *= 10
        else:
            return strtod(start, NULL)
        letter += 1
    return digits / scale if scale else digits


cdef inline bint scan(Mapper* mapper) noexcept nogil:
    """Split the formula into tokens. Its numbers go to the upper half of `constants`."""
    cdef const char* letter = mapper.text
    cdef const char* start
    cdef Token* token = mapper.tokens
    cdef int state, following, numbers = 0, leaves = 0
    while letter[0]:
        start, state = letter, 0
        while True:
            following = mapper.moves[state * mapper.width + mapper.columns[<uint8_t>letter[0]]]
            if not following:
                break
            state = following
            letter += 1
        token[0] = mapper.words[state]
        leaves += token.kind == NUMBER or token.kind == NAME
        if token.kind == NUMBER:
            token.symbol = MAX_TEXT + numbers
            mapper.constants[token.symbol] = number(start, letter)
            numbers += 1
            if mapper.constants[token.symbol] == INFINITY:
                return False
        token += 1
    token.kind = END
    return leaves <= mapper.max_nodes


cdef inline void insert(Mapper* mapper, int place, Symbol symbol) noexcept nogil:
    if place < mapper.nodes:
        memmove(mapper.tree + place + 1, mapper.tree + place, (mapper.nodes - place) * sizeof(Symbol))
    mapper.tree[place] = symbol
    mapper.nodes += 1


cdef inline void add_constant(Mapper* mapper, double value) noexcept nogil:
    insert(mapper, mapper.nodes, CONSTANT)
    mapper.constants[mapper.constant_count] = value
    mapper.constant_count += 1


cdef inline void negate(Mapper* mapper, int start) noexcept nogil:
    if mapper.tree[start] == CONSTANT:
        mapper.constants[mapper.constant_count - 1] *= -1
    else:
        add_constant(mapper, -1)
        insert(mapper, start, MUL)


cdef inline int binding(Symbol operator) noexcept nogil:
    return SUM if operator <= SUB else POWER if operator == POW else PRODUCT


cdef void parse(Mapper* mapper, int loosest) noexcept nogil:
    """Add to the tree an operand, and what follows it with operators that bind at least as `loosest` does."""
    cdef Token token = mapper.token[0]
    cdef int start = mapper.nodes
    mapper.token += 1
    if token.kind == NAME:
        insert(mapper, start, token.symbol)
    elif token.kind == NUMBER:
        add_constant(mapper, mapper.constants[token.symbol])
    elif token.kind == INFIX:
        parse(mapper, SIGN)
        if token.symbol == SUB:
            negate(mapper, start)
    else:
        if token.kind == CALL:
            insert(mapper, start, token.symbol)
            if token.symbol < SIN:
                parse(mapper, SUM)
                mapper.token += 1
        parse(mapper, SUM)
        mapper.token += 1
    while mapper.token.kind == INFIX and binding(mapper.token.symbol) >= loosest:
        token = mapper.token[0]
        mapper.token += 1
        parse(mapper, SIGN if token.symbol == POW else binding(token.symbol) + 1)
        insert(mapper, start, token.symbol)


cdef bint build(Mapper* mapper) noexcept nogil:
    if not (spell(mapper) and scan(mapper)):
        return False
    mapper.token, mapper.nodes, mapper.constant_count = mapper.tokens, 0, 0
    parse(mapper, SUM)
    return mapper.nodes <= mapper.max_nodes


cdef tuple built(const Mapper* mapper):
    cdef int i
    return (
        [mapper.tree[i] for i in range(mapper.nodes)],
        [mapper.constants[i] for i in range(mapper.constant_count)],
    )


def map_genome(tables, bytes genome, int wraps, int max_nodes):
    """A genome's tree, constants and number of codons read, or None if it is invalid."""
    cdef list memory = []
    cdef Mapper* mapper = new_mapper(memory, tables, len(genome), wraps, max_nodes)
    if derive(mapper, genome, len(genome)) and build(mapper):
        return (*built(mapper), mapper.used)
    return None
