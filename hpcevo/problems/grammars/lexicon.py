"""The words of formulas, as an automaton over bytes that both the grammar's check and the mapper run."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hpcevo.expressions import ADD, CALLS, CONSTANT, DIV, MUL, POW, SUB, VARIABLE
from hpcevo.kernels.trees.mapper import Kind

OPERATORS = {"+": ADD, "-": SUB, "*": MUL, "/": DIV, "**": POW, "^": POW}
_DIGITS = "0123456789"
# The states that read a number such as 1.5e-3: what leads on from each, and whether a number may end there.
_NUMBER = {
    "start": ({_DIGITS: "whole", ".": "point"}, False),
    "whole": ({_DIGITS: "whole", ".": "fraction", "eE": "e"}, True),
    "point": ({_DIGITS: "fraction"}, False),
    "fraction": ({_DIGITS: "fraction", "eE": "e"}, True),
    "e": ({_DIGITS: "exponent", "+-": "sign"}, False),
    "sign": ({_DIGITS: "exponent"}, False),
    "exponent": ({_DIGITS: "exponent"}, True),
}


class Token(NamedTuple):
    kind: int
    symbol: int = 0


class Lexicon:
    """From state 0, a word goes on for as long as its state has a move for the next byte."""

    def __init__(self, names: Sequence[str], terminals: Iterable[str]) -> None:
        self.names = names
        self._folds = len({name.lower() for name in names}) == len(names)
        states = list(_NUMBER)
        self.moves = [
            {ord(letter): states.index(to) for letters, to in moves.items() for letter in letters}
            for moves, _ in _NUMBER.values()
        ]
        self.tokens = [Token(Kind.NUMBER, CONSTANT) if ends else None for _, ends in _NUMBER.values()]
        """The word that has been read in each state, if it is whole."""
        self.words = {self.spelled(word): token for word, token in _words(names).items()}
        letters = set(b"".join(map(self.spelled, terminals)))
        for word, token in self.words.items():
            if letters.issuperset(word):
                self._add(word, token)

    def spelled(self, text: str) -> bytes:
        """Text as the automaton reads it: in lower case, unless only case tells two variables apart."""
        return (text.lower() if self._folds else text).encode(errors="replace")

    def _add(self, word: bytes, token: Token) -> None:
        state = 0
        for letter in word:
            state = self.moves[state].setdefault(letter, len(self.moves))
            if state == len(self.moves):
                self.moves.append({})
                self.tokens.append(None)
        self.tokens[state] = token


def _words(names: Sequence[str]) -> dict[str, Token]:
    words = {"(": Token(Kind.OPEN), ")": Token(Kind.CLOSE), ",": Token(Kind.COMMA)}
    words |= {sign: Token(Kind.INFIX, symbol) for sign, symbol in OPERATORS.items()}
    for module in ("", "np.", "math."):
        words |= {f"{module}{name}(": Token(Kind.CALL, symbol) for name, symbol in CALLS.items()}
    for index, name in enumerate(names):
        words |= dict.fromkeys((name, f"x[{index}]", f"x[:,{index}]"), Token(Kind.NAME, VARIABLE + index))
    return words
