"""Proves that everything a grammar derives is a formula, so that no run meets a malformed one.

A reader of formulas has few states, apart from its stack of open brackets. For each symbol and each state in
which the reader can meet it, this finds every state in which the reader can leave it. A symbol sees only the
innermost open bracket, which keeps the search finite.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from hpcevo.core.errors import InputError, choose, within
from hpcevo.expressions import ADD, CALLS, SUB, arity
from hpcevo.kernels.trees.mapper import Kind
from hpcevo.problems.grammars.bnf import Choice, Grammar
from hpcevo.problems.grammars.lexicon import OPERATORS, Lexicon, Token

MAX_STEPS = 150_000
_MAX_OPEN = 64
_OUTERMOST = -1
_SHOWN = 40
_WORD = re.compile(r"(?:np\.|math\.)?[^\W\d]\w*+(?:\[[:,\d]*+\]?)?|[^\w+\-*/^(),.]+")


class _Malformed(Exception):
    pass


class _State(NamedTuple):
    word: int
    """The lexicon's state."""
    wants_operand: bool
    brackets: tuple[int, ...]
    """How many commas each open one still needs."""


class _Item(NamedTuple):
    """A place in one choice of a symbol that was met in the state `entry`."""

    symbol: str
    entry: _State
    choice: int
    place: int
    state: _State


class _Example(NamedTuple):
    """The end of some text that leads to an item, and the line that put its latest two parts together."""

    text: str
    line: int


def _after_token(token: Token | None, state: _State) -> _State:
    if token is None:
        raise _Malformed("that is no whole number, variable or operation")
    brackets = state.brackets
    if state.wants_operand:
        if token.kind in (Kind.NUMBER, Kind.NAME):
            return _State(0, False, brackets)
        if token.kind in (Kind.OPEN, Kind.CALL):
            return _State(0, True, (*brackets, arity(token.symbol) - 1 if token.kind == Kind.CALL else 0))
        if token.kind == Kind.INFIX and token.symbol in (ADD, SUB):
            return _State(0, True, brackets)
        raise _Malformed("a value is missing")
    if token.kind == Kind.INFIX:
        return _State(0, True, brackets)
    if token.kind == Kind.COMMA and brackets[-1:] == (1,):
        return _State(0, True, (*brackets[:-1], 0))
    if token.kind == Kind.CLOSE and brackets[-1:] == (0,):
        return _State(0, False, brackets[:-1])
    if token.kind in (Kind.COMMA, Kind.CLOSE):
        raise _Malformed("the brackets do not pair up, or a function has the wrong number of arguments")
    raise _Malformed("an operator is missing")


def _after_text(text: str, state: _State, lexicon: Lexicon) -> _State:
    for letter in lexicon.spelled(text):
        if state.word and letter not in lexicon.moves[state.word]:
            state = _after_token(lexicon.tokens[state.word], state)
        word = lexicon.moves[state.word].get(letter)
        if word is None or not lexicon.moves[word]:
            state = _after_token(None if word is None else lexicon.tokens[word], state)
        else:
            state = _State(word, state.wants_operand, state.brackets)
    return state


class _Search:
    def __init__(self, grammar: Grammar, lexicon: Lexicon) -> None:
        self.grammar, self.lexicon = grammar, lexicon
        self.examples: dict[_Item, _Example] = {}
        self.queue: deque[_Item] = deque()
        self.leads: dict[tuple[str, _State], str] = {}
        """Some text that comes before each symbol and entry."""
        self.callers: dict[tuple[str, _State], list[_Item]] = defaultdict(list)
        self.exits: dict[tuple[str, _State], dict[_State, _Example]] = defaultdict(dict)
        self.steps = 0

    def run(self) -> None:
        start, entry = self.grammar.start, _State(0, True, (_OUTERMOST,))
        self.enter(start.text, entry, _Example("", start.line))
        while self.queue:
            item = self.queue.popleft()
            choice = self.grammar.rules[item.symbol][item.choice]
            if item.place < len(choice):
                self.advance(item, choice)
            else:
                self.leave(item, (item.symbol, item.entry) == (start.text, entry))

    def add(self, item: _Item, text: str, line: int) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS + 20 * len(self.lexicon.names):
            raise InputError(f"line {line}: checking the grammar passes the limit of {MAX_STEPS:,} steps")
        if len(item.state.brackets) > _MAX_OPEN:
            raise self.refusal(item, text, line, "too many brackets stay open")
        if item not in self.examples:
            self.examples[item] = _Example(text[-_SHOWN:], line)
            self.queue.append(item)

    def refusal(self, item: _Item, text: str, line: int, reason: object) -> InputError:
        _refuse_unknown_words(self.grammar.rules.values(), self.lexicon)
        whole = self.leads[item.symbol, item.entry] + text
        shown = whole if len(whole) < _SHOWN else f"...{whole[-_SHOWN:]}"
        return InputError(f"line {line}: the grammar can derive {shown!r}, where {reason}")

    def enter(self, symbol: str, entry: _State, lead: _Example) -> None:
        if (symbol, entry) not in self.leads:
            self.leads[symbol, entry] = lead.text[-_SHOWN:]
            for index in range(len(self.grammar.rules[symbol])):
                self.add(_Item(symbol, entry, index, 0, entry), "", lead.line)

    def advance(self, item: _Item, choice: Choice) -> None:
        piece, (text, line) = choice[item.place], self.examples[item]
        # A lone word is rarely at fault itself, so the blame stays with the line that put it there.
        if item.place or not (piece.is_symbol or len(piece.text) == 1 or _WORD.fullmatch(piece.text)):
            line = piece.line or line
        if piece.is_symbol:
            entry = item.state._replace(brackets=item.state.brackets[-1:])
            self.callers[piece.text, entry].append(item)
            self.enter(piece.text, entry, _Example(self.leads[item.symbol, item.entry] + text, line))
            for state, example in self.exits[piece.text, entry].items():
                self.resume(item, state, example)
            return
        try:
            state = _after_text(piece.text, item.state, self.lexicon)
        except _Malformed as reason:
            raise self.refusal(item, text + piece.text, line, reason) from None
        self.add(item._replace(place=item.place + 1, state=state), text + piece.text, line)

    def resume(self, caller: _Item, state: _State, example: _Example) -> None:
        state = state._replace(brackets=caller.state.brackets[:-1] + state.brackets)
        item = caller._replace(place=caller.place + 1, state=state)
        self.add(item, self.examples[caller].text + example.text, example.line)

    def leave(self, item: _Item, may_end: bool) -> None:
        key, state, example = (item.symbol, item.entry), item.state, self.examples[item]
        if choice := self.grammar.rules[item.symbol][item.choice]:
            example = _Example(example.text, choice[-1].line or example.line)
        if may_end:
            try:
                _end(state, self.lexicon)
            except _Malformed as reason:
                raise self.refusal(item, *example, reason) from None
        if state not in self.exits[key]:
            self.exits[key][state] = example
            for caller in self.callers[key]:
                self.resume(caller, state, example)


def _end(state: _State, lexicon: Lexicon) -> None:
    if state.word:
        state = _after_token(lexicon.tokens[state.word], state)
    if state.wants_operand:
        raise _Malformed("a value is missing")
    if state.brackets != (_OUTERMOST,):
        raise _Malformed("a bracket stays open")


def _refuse_unknown_words(rules: Iterable[list[Choice]], lexicon: Lexicon) -> None:
    """Name the likeliest cause of a malformed formula, if it is a word that means nothing."""
    known = b" ".join(lexicon.words)
    for choice in (choice for choices in rules for choice in choices):
        for place, piece in enumerate(choice):
            if piece.is_symbol:
                continue
            for match in _WORD.finditer(piece.text):
                word, rest = lexicon.spelled(match[0]), piece.text[match.end() :]
                before = choice[max(place - 1, 0) : place] if match.start() == 0 else ()
                after = () if rest else choice[place + 1 : place + 2]
                joins = any(other.is_symbol for other in (*before, *after))
                if rest.startswith("("):
                    is_known = word + b"(" in lexicon.words or word in lexicon.words
                else:
                    is_known = not {word, word + b"("}.isdisjoint(lexicon.words)
                if not (is_known or (joins and word in known) or re.fullmatch(rb"[eE]\d*", word)):
                    with within(f"line {piece.line}"):
                        _refuse_word(match[0][:60], rest.startswith("("), lexicon)


def _refuse_word(word: str, is_called: bool, lexicon: Lexicon) -> None:
    if is_called or not word[0].isalpha():
        choose(word, [*CALLS, *OPERATORS], "operation")
    choose(word, [*lexicon.names, *CALLS], "operation or variable")


def check_formulas(grammar: Grammar, lexicon: Lexicon) -> None:
    """Raise an InputError that names the line, unless the grammar derives nothing but formulas."""
    search = _Search(grammar, lexicon)
    search.run()
    used = {symbol for symbol, _ in search.leads}
    _refuse_unknown_words((c for symbol, c in grammar.rules.items() if symbol not in used), lexicon)
