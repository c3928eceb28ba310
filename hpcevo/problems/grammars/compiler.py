"""Turns a grammar's text into the tables that the mapper runs on, for one problem's variables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hpcevo.core.errors import InputError
from hpcevo.kernels.trees.mapper import CODON_VALUES, Kind
from hpcevo.problems.grammars.bnf import Choice, Grammar, Piece, parse_grammar
from hpcevo.problems.grammars.check import check_formulas
from hpcevo.problems.grammars.lexicon import Lexicon, Token

VARIABLE_SYMBOL = "<variable>"
MAX_SIZE = 1_000_000


@dataclass(frozen=True, eq=False)
class CompiledGrammar:
    """Rules of one choice use no codon, so they are written out where they occur. Choice 0 is the start."""

    text: str
    """See `Grammar.text`."""
    picks: np.ndarray
    """The choice that each rule takes for each codon."""
    choices: list[list[int]]
    """Each one's bytes, with ~rule for a non-terminal."""
    columns: np.ndarray
    """The column of `moves` for each byte."""
    moves: np.ndarray
    """The lexicon's next state, or 0 where a word ends."""
    tokens: np.ndarray
    """The kind and symbol of each state's word."""


def _variable_rules(names: Sequence[str]) -> dict[str, list[Choice]]:
    """<variable> is any of the problem's. Those too many for one codon are in groups, and take two."""
    choices: list[Choice] = [(Piece(name, 0),) for name in names]
    if len(choices) <= CODON_VALUES:
        return {VARIABLE_SYMBOL: choices} if choices else {}
    count = math.ceil(len(choices) / CODON_VALUES)
    groups = {f"<variable {index}>": choices[index::count] for index in range(count)}
    return {VARIABLE_SYMBOL: [(Piece(group, 0),) for group in groups], **groups}


def _written_out(grammar: Grammar, lexicon: Lexicon) -> tuple[np.ndarray, list[list[int]]]:
    branching = [symbol for symbol, choices in grammar.rules.items() if len(choices) > 1]
    codes = {symbol: [~rule] for rule, symbol in enumerate(branching)}
    size = 0

    def coded(choice: Choice) -> list[int]:
        nonlocal size
        result: list[int] = []
        for piece in choice:
            part = codes[piece.text] if piece.is_symbol else lexicon.spelled(piece.text)
            size += len(part)
            if size > MAX_SIZE:
                raise InputError(
                    f"line {piece.line}: the rules expand past the limit of {MAX_SIZE:,} symbols"
                )
            result += part
        return result

    for symbol in grammar.order:
        if symbol not in codes:
            codes[symbol] = coded(grammar.rules[symbol][0])
    picks = np.zeros((len(branching), CODON_VALUES), np.int32)
    choices = [codes[grammar.start.text]]
    for rule, symbol in enumerate(branching):
        picks[rule] = len(choices) + np.arange(CODON_VALUES) % len(grammar.rules[symbol])
        choices += map(coded, grammar.rules[symbol])
    return picks, choices


def _automaton(lexicon: Lexicon) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    letters = sorted(set().union(*lexicon.moves))
    columns = np.zeros(256, np.int32)
    columns[letters] = 1 + np.arange(len(letters))
    moves = np.zeros((len(lexicon.moves), len(letters) + 1), np.int32)
    for state, row in enumerate(lexicon.moves):
        for letter, target in row.items():
            moves[state, columns[letter]] = target
    return columns, moves, np.array([token or Token(Kind.END) for token in lexicon.tokens], np.int32)


@lru_cache(maxsize=16)
def compile_grammar(text: str, names: tuple[str, ...]) -> CompiledGrammar:
    """The tables of a grammar over these variables, or an InputError that names the line."""
    grammar = parse_grammar(text, _variable_rules(names))
    pieces = (piece for choices in grammar.rules.values() for choice in choices for piece in choice)
    lexicon = Lexicon(names, (piece.text for piece in pieces if not piece.is_symbol))
    check_formulas(grammar, lexicon)
    return CompiledGrammar(grammar.text(), *_written_out(grammar, lexicon), *_automaton(lexicon))
