"""Expression trees, as flat sequences of symbols in prefix order, and the text that they print as.

A symbol is a function, CONSTANT, or VARIABLE + i. The kernels number them, and this module names them.
"""

import keyword
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from hpcevo.kernels.trees.tree import (
    ADD,
    CONSTANT,
    COS,
    DIV,
    EXP,
    LOG,
    MUL,
    POW,
    SIN,
    SQRT,
    SQUARE,
    SUB,
    TANH,
    VARIABLE,
    argument_count,
)

arity: Callable[[int], int] = argument_count

_NAMES = {
    ADD: "add",
    SUB: "sub",
    MUL: "mul",
    DIV: "div",
    POW: "pow",
    SIN: "sin",
    COS: "cos",
    EXP: "exp",
    LOG: "log",
    SQRT: "sqrt",
    TANH: "tanh",
    SQUARE: "square",
}
_NUMPY_NAMES = {POW: "power", DIV: "divide"}
FUNCTIONS = tuple(_NAMES[symbol] for symbol in range(CONSTANT))
"""Each function's name, in the place of its symbol."""
CALLS = {name: symbol for symbol, name in (*_NAMES.items(), *_NUMPY_NAMES.items())} | {"ln": LOG}
"""The names by which a formula or a grammar may call a function."""
TYPESET_SIGNS = {"−": "-", "–": "-", "×": "*", "·": "*", "∗": "*", "÷": "/"}
"""What papers and word processors put in the place of the signs on a keyboard."""
# What a solution may refer to besides its variables, and what it is usually evaluated with.
_RESERVED = {*FUNCTIONS[SIN:], *_NUMPY_NAMES.values(), "inf", "nan", "np"}

_SUM, _PRODUCT, _ATOM = range(3)
_OPERATORS = {
    ADD: (" + ", _SUM, operator.add),
    SUB: (" - ", _SUM, operator.sub),
    MUL: ("*", _PRODUCT, operator.mul),
    DIV: ("/", _PRODUCT, operator.truediv),
}


class _Term(NamedTuple):
    text: str
    binding: int = _ATOM
    number: float | None = None
    """Its value, if Python computes it without NumPy."""


def _joined(symbol: int, left: _Term, right: _Term) -> _Term:
    # Python's own ** gives complex numbers and its / raises, where NumPy gives NaN and infinity.
    if symbol == POW or (symbol == DIV and left.number is not None and right.number == 0):
        return _Term(f"{_NUMPY_NAMES[symbol]}({left.text}, {right.text})")
    sign, binding, compute = _OPERATORS[symbol]
    first = f"({left.text})" if left.binding < binding else left.text
    # Even a + (b + c) keeps its brackets, since rounding depends on the order.
    second = f"({right.text})" if right.binding <= binding else right.text
    number = None if left.number is None or right.number is None else compute(left.number, right.number)
    return _Term(first + sign + second, binding, number)


def to_python(tree: Iterable[int], constants: Iterable[float], names: Sequence[str]) -> str:
    """The tree as a Python expression in `names` and NumPy's functions, which computes in the tree's order.

    It never starts with a sign, which a spreadsheet would take for a formula. Spare constants are ignored.
    """
    symbols = [int(symbol) for symbol in tree]
    numbers = [float(number) for number in constants][: symbols.count(CONSTANT)]
    stack: list[_Term] = []
    for symbol in reversed(symbols):
        if symbol >= VARIABLE:
            stack.append(_Term(names[symbol - VARIABLE]))
        elif symbol == CONSTANT:
            number = numbers.pop()
            text = f"({number!r})" if math.copysign(1, number) < 0 else repr(number)
            stack.append(_Term(text, number=number))
        elif symbol >= SIN:
            stack.append(_Term(f"{FUNCTIONS[symbol]}({stack.pop().text})"))
        else:
            stack.append(_joined(symbol, stack.pop(), stack.pop()))
    return stack.pop().text


def _is_safe(name: str) -> bool:
    """Whether a solution can use this name as it is."""
    return (
        name.isidentifier()
        and name[0].isalpha()
        and "·" not in name  # a letter to Python, but a product in a formula
        and unicodedata.is_normalized("NFKC", name)
        and not keyword.iskeyword(name)
        and name not in _RESERVED
    )


def safe_names(columns: Sequence[str]) -> tuple[str, ...]:
    """A distinct identifier for each of these distinct columns. One that is safe already keeps its name."""
    taken = set(filter(_is_safe, columns))
    names = []
    for column in columns:
        name = column
        if not _is_safe(column):
            letters = (c if _is_safe(f"x{c}") else "_" for c in unicodedata.normalize("NFKC", column))
            stem = re.sub("_+", "_", "".join(letters)).strip("_")
            if not _is_safe(stem):
                stem = f"{stem}_" if _is_safe(f"{stem}_") else f"x_{stem}"
            name, number = stem, 1
            while name in taken:
                number += 1
                name = f"{stem.rstrip('_')}_{number}"
            taken.add(name)
        names.append(name)
    return tuple(names)
