"""Reads a grammar in Backus-Naur form, whatever its terminals mean."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hpcevo.core.errors import InputError, choose, within
from hpcevo.expressions import TYPESET_SIGNS
from hpcevo.kernels.trees.mapper import CODON_VALUES

MAX_BYTES = 100_000
MAX_RULES = 1000

_PIECE = re.compile(
    r"""\s*+(?:
        (?P<comment>\#.*)
      | (?P<head><\s*+[^<>|\#]++>)\s*+::=
      | (?P<symbol><\s*+[^<>|\#]++>)
      | (?P<bar>\|)
      | (?P<quoted>"[^"<>|\#]*"|'[^'<>|\#]*')
      | (?P<plain>(?:(?!::=)[^<>|\#"'])++)
      | (?P<stray>\S.*)
    )""",
    re.VERBOSE,
)
_TYPESET = str.maketrans(TYPESET_SIGNS) | str.maketrans("⟨⟩“”‘’", "<>\"\"''")


@dataclass(frozen=True)
class Piece:
    """A non-terminal with its angle brackets, or terminal text without spaces."""

    text: str
    line: int

    @property
    def is_symbol(self) -> bool:
        return self.text.startswith("<")


Choice = tuple[Piece, ...]


@dataclass(frozen=True)
class Grammar:
    """Every symbol is defined and terminates."""

    rules: dict[str, list[Choice]]
    start: Piece
    order: list[str]
    """The symbols, each after all those of one of its choices."""

    def text(self) -> str:
        """Without comments, layout or predefined rules, and on one line, since result tables may hold it."""
        return "  ".join(
            f"{symbol} ::= " + " | ".join("".join(p.text for p in choice) or '""' for choice in choices)
            for symbol, choices in self.rules.items()
            if not any(piece.line == 0 for piece in choices[0])
        )


def _pieces(text: str) -> Iterator[tuple[str, Piece]]:
    for number, line in enumerate(text.translate(_TYPESET).replace("\r\n", "\n").split("\n"), 1):
        for match in _PIECE.finditer(line.rstrip()):
            kind = str(match.lastgroup)
            if kind == "stray":
                raise InputError(
                    f"line {number}: cannot read {match[kind]!r:.60}; a rule is '<name> ::= choice | choice'"
                )
            if kind != "comment":
                yield kind, Piece("".join(match[kind].strip("\"'").split()), number)


def _rules(text: str) -> tuple[dict[str, list[Choice]], dict[str, int]]:
    """Each symbol's choices, and the line of its rule. A further rule for a symbol adds choices."""
    rules: dict[str, list[list[Piece]]] = {}
    lines: dict[str, int] = {}
    head = ""
    for kind, piece in list(_pieces(text)):  # unreadable text is the likelier cause of any other fault
        if kind == "head":
            head = piece.text
            lines.setdefault(head, piece.line)
        if not head:
            raise InputError(
                f"line {piece.line}: expected a rule, '<name> ::= choice | choice', or a comment after '#'"
            )
        if kind in ("head", "bar"):
            rules.setdefault(head, []).append([])
        elif piece.text:
            _extend(rules[head][-1], piece)
        if len(rules) > MAX_RULES:
            raise InputError(f"line {piece.line}: more than the limit of {MAX_RULES:,} rules")
        if len(rules[head]) > CODON_VALUES:
            raise InputError(
                f"line {piece.line}: {head} has more choices than the {CODON_VALUES} values of a codon; "
                "spread them over several rules"
            )
    if not rules:
        raise InputError("line 1: there is no rule, such as '<e> ::= (<e> + <e>) | x'")
    return {symbol: list(map(tuple, choices)) for symbol, choices in rules.items()}, lines


def _extend(choice: list[Piece], piece: Piece) -> None:
    if choice and not (piece.is_symbol or choice[-1].is_symbol):
        if choice[-1].line == piece.line:
            piece = Piece(choice.pop().text + piece.text, piece.line)
        elif re.fullmatch(r"[\w.]+", choice[-1].text[-1] + piece.text[0]):
            raise InputError(f"line {piece.line}: it would continue the word before it; is a '|' missing?")
    choice.append(piece)


def _defined(piece: Piece, rules: Mapping[str, list[Choice]]) -> Piece:
    if not piece.is_symbol or piece.text in rules:
        return piece
    with within(f"line {piece.line}: {piece.text:.60} is undefined"):
        return Piece(choose(piece.text, rules, "symbol"), piece.line)


def _terminating(rules: Mapping[str, list[Choice]]) -> list[str]:
    """The symbols that can derive terminals alone, in the order in which that shows."""
    users = defaultdict(list)
    order = []
    for symbol, choices in rules.items():
        for choice in choices:
            waiting = {piece.text for piece in choice if piece.is_symbol}
            for other in waiting:
                users[other].append((symbol, waiting))
            if not waiting:
                order.append(symbol)
    for done in order:  # which grows meanwhile
        for symbol, waiting in users.pop(done, []):
            waiting.remove(done)
            if not waiting:
                order.append(symbol)
    return list(dict.fromkeys(order))


def _endless(rules: Mapping[str, list[Choice]], order: list[str]) -> str:
    """A symbol that is a cause of not terminating, rather than a mere user of one."""
    stuck = dict.fromkeys(rules.keys() - set(order), False)
    symbol = next(symbol for symbol in rules if symbol in stuck)
    while not stuck[symbol]:
        stuck[symbol] = True
        needed = [piece.text for choice in rules[symbol] for piece in choice if piece.text in stuck]
        symbol = next((other for other in needed if not stuck[other]), needed[0])
    return symbol


def parse_grammar(text: str, predefined: Mapping[str, list[Choice]] | None = None) -> Grammar:
    """The grammar in a text, or an InputError that names the line. Predefined pieces have the line 0."""
    if len(text) > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
    written, lines = _rules(text)
    own = {symbol.casefold() for symbol in written}
    known = written | {symbol: c for symbol, c in (predefined or {}).items() if symbol not in own}
    rules = {
        symbol: [tuple(_defined(piece, known) for piece in choice) for choice in choices]
        for symbol, choices in known.items()
    }
    order = _terminating(rules)
    if len(order) < len(rules):
        symbol = _endless(rules, order)
        raise InputError(
            f"line {lines[symbol]}: {symbol} is non-terminating: each of its choices expands without end"
        )
    return Grammar(rules, Piece(*next(iter(lines.items()))), order)
