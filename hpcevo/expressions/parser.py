"""Turns a formula into a tree and its constants. Python's parser reads the text, and nothing executes it."""

import ast
import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hpcevo.core.errors import InputError, choose
from hpcevo.expressions import (
    ADD,
    CALLS,
    CONSTANT,
    DIV,
    MUL,
    POW,
    SQUARE,
    SUB,
    TYPESET_SIGNS,
    VARIABLE,
    arity,
)

MAX_CHARACTERS = 100_000
MAX_DEPTH = 1000
"""Of operations. Python itself takes at most 200 levels of brackets."""

_OPERATORS = {ast.Add: ADD, ast.Sub: SUB, ast.Mult: MUL, ast.Div: DIV, ast.Pow: POW}
_NUMBERS = {"pi": math.pi, "π": math.pi, "e": math.e, "inf": math.inf, "nan": math.nan}
_SIGNS = str.maketrans(TYPESET_SIGNS | {"^": "**"})
_ALLOWED = f"numbers, variables, + - * / ** ^, brackets, {', '.join(CALLS)}"
_TOO_DEEP = f"the formula is nested too deeply; the limits are {MAX_DEPTH} operations and 200 brackets"
_HINT = "write every product with *, and decimals with a point"
_WORD = re.compile(r"(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|[^-+*/(), ]+", re.ASCII)


class Expression(NamedTuple):
    tree: list[int]
    constants: list[float]


def _syntax(text: str) -> tuple[ast.expr, list[str]]:
    """Python's tree for the text, in which the name `_i` stands for word i.

    Python never sees a user's word, so `lambda` can be a name, and no keyword or string can appear.
    """
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the formula has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}")
    words: list[str] = []

    def numbered(match: re.Match[str]) -> str:
        if not (match["number"] or match[0].isidentifier()):
            raise InputError(f"{match[0]!r:.40} is not allowed in a formula, which has {_ALLOWED}")
        words.append(match[0])
        return f" _{len(words) - 1} "

    try:
        source = _WORD.sub(numbered, " ".join(text.translate(_SIGNS).split()))
        return ast.parse(source.strip(), mode="eval").body, words
    except RecursionError, MemoryError:
        raise InputError(_TOO_DEEP) from None
    except SyntaxError as error:
        if "too many nested" in error.msg:
            raise InputError(_TOO_DEEP) from None
        cause = "its brackets do not match" if text.count("(") != text.count(")") else _HINT
        raise InputError(f"cannot read the formula {text!r:.80}: {cause}") from None


def _operation(node: ast.expr, words: list[str]) -> tuple[int, Sequence[ast.expr]]:
    """An inner node's symbol and arguments."""
    match node:
        case ast.BinOp(left, ast.Pow(), ast.Name(name)) if words[int(name[1:])] == "2":
            return SQUARE, [left]
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)], [left, right]
        case ast.UnaryOp(ast.USub(), operand):
            return MUL, [ast.Constant(-1), operand]
        case ast.Call(ast.Name(name), arguments, []) if (word := words[int(name[1:])]).isidentifier():
            symbol = CALLS[choose(word, CALLS, "function")]
            if len(arguments) != arity(symbol):
                raise InputError(f"{word} takes {arity(symbol)} argument(s), not {len(arguments)}")
            return symbol, arguments
    raise InputError(f"cannot read the formula: {_HINT}; it may have {_ALLOWED}")


def _number(node: ast.expr, words: list[str], numbers: Mapping[str, float]) -> float | None:
    """The value of a number, with or without a minus sign."""
    match node:
        case ast.Constant(int(value)):
            return float(value)
        case ast.Name(name):
            word = words[int(name[1:])]
            return numbers.get(word) if word.isidentifier() else float(word)
        case ast.UnaryOp(ast.USub(), ast.Name() as operand):
            number = _number(operand, words, numbers)
            return None if number is None else -number
    return None


def parse(text: str, names: Sequence[str], parameters: Mapping[str, float] | None = None) -> Expression:
    """The formula over the variables `names` and named numbers, or an InputError. It inverts `to_python`."""
    variables = {name: VARIABLE + index for index, name in enumerate(names)}
    numbers = {k: v for k, v in {**_NUMBERS, **(parameters or {})}.items() if k not in variables}
    root, words = _syntax(text)
    tree, constants = [], []
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise InputError(_TOO_DEEP)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.UAdd):
            pending.append((node.operand, depth + 1))
        elif (number := _number(node, words, numbers)) is not None:
            tree.append(CONSTANT)
            constants.append(number)
        elif isinstance(node, ast.Name):
            tree.append(_variable(words[int(node.id[1:])], variables, numbers))
        else:
            symbol, arguments = _operation(node, words)
            tree.append(symbol)
            pending.extend((argument, depth + 1) for argument in reversed(arguments))
    return Expression(tree, constants)


def _variable(word: str, variables: Mapping[str, int], numbers: Mapping[str, float]) -> int:
    if word not in variables:
        # Letter case counts, since M and m are often different things.
        nearest = choose(word, [*variables, *numbers], "name")
        raise InputError(f"unknown name {word!r}; did you mean {nearest!r}?")
    return variables[word]
