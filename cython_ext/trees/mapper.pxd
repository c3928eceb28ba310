# Maps a genome to a tree in two steps. The first finds only the choices, which is enough to recognise a
# formula that was seen before. The second spells the formula out and parses it.

from libc.stdint cimport int32_t, uint8_t, uint64_t

from hpcevo.kernels.trees.tree cimport Symbol

ctypedef uint8_t Codon

cpdef enum:
    CODON_VALUES = 256

cpdef enum Kind:
    END, OPEN, CLOSE, COMMA, NUMBER, NAME, CALL, INFIX

cdef struct Token:
    int32_t kind
    Symbol symbol

cdef struct Choice:
    const int32_t* body  # bytes, and negative values for non-terminals and the end
    const int32_t* rules  # its non-terminals, last first, as offsets into `picks`
    int32_t count
    int32_t first  # the first of them again, or 0

cdef struct Mapper:
    const int32_t* picks
    const Choice* choices
    const int32_t* columns
    const int32_t* moves
    const Token* words
    int width
    int wraps
    int max_nodes
    # What derive() leaves: the choice that each codon made, their number, and their hash.
    int32_t* taken
    int used
    uint64_t signature
    # What build() leaves.
    Symbol* tree
    int nodes
    double* constants
    int constant_count
    # Scratch.
    int32_t* pending
    const int32_t** places
    char* text
    Token* tokens
    const Token* token

# `tables` is a hpcevo.problems.grammars.compiler.CompiledGrammar, which is known to derive only formulas.
cdef Mapper* new_mapper(list owner, object tables, int max_codons, int wraps, int max_nodes) except NULL

# Both say whether the individual is still valid.
cdef bint derive(Mapper* mapper, const Codon* genome, int length) noexcept nogil
cdef bint build(Mapper* mapper) noexcept nogil

# The tree and constants that build() left, as lists.
cdef tuple built(const Mapper* mapper)
