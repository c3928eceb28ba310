"""A stored formula, expanded and rounded for reading. SymPy gets a tree that we build, and never the text."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy

from hpcevo.core.errors import InputError
from hpcevo.expressions import ADD, CONSTANT, DIV, FUNCTIONS, MUL, POW, SQUARE, SUB, VARIABLE, arity
from hpcevo.expressions.parser import parse

DIGITS = 6
_MOST_NODES = 300
_MOST_TERMS = 300
_MOST_SQUARES = 8
"""Each may double the digits of a coefficient."""
_ARITHMETIC = {ADD: operator.add, SUB: operator.sub, DIV: operator.truediv}


def _product(left: Any, right: Any) -> Any:
    lefts, rights = sympy.Add.make_args(left), sympy.Add.make_args(right)
    if len(lefts) * len(rights) > _MOST_TERMS:
        raise OverflowError
    return sympy.Add(*(first * second for first in lefts for second in rights))


def _applied(symbol: int, arguments: list[Any]) -> Any:
    if symbol in (MUL, SQUARE):
        return _product(arguments[0], arguments[-1])
    if symbol in _ARITHMETIC:
        return _ARITHMETIC[symbol](*arguments)
    name = "power" if symbol == POW else FUNCTIONS[symbol]
    if all(argument.is_Number for argument in arguments):
        with np.errstate(all="raise", under="ignore"):
            return sympy.Float(float(getattr(np, name)(*map(float, arguments))))
    # SymPy knows nothing about this function, so it neither rewrites it nor evaluates it without bound.
    return sympy.Function(name)(*arguments)


def _expanded(tree: list[int], constants: list[float], names: Sequence[str]) -> Any:
    stack: list[Any] = []
    for symbol in reversed(tree):
        if symbol >= VARIABLE:
            stack.append(sympy.Symbol(names[symbol - VARIABLE]))
        elif symbol == CONSTANT:
            stack.append(sympy.Float(constants.pop()))
        else:
            stack.append(_applied(symbol, [stack.pop() for _ in range(arity(symbol))]))
    return stack.pop()


def _rounded(number: Any) -> Any:
    value = float(f"{float(number):.{DIGITS}g}")
    return sympy.Integer(int(value)) if value.is_integer() and abs(value) < 1e6 else sympy.Float(repr(value))


def simplify(solution: str, names: Sequence[str]) -> str:
    """The solution as a sum of terms, or as it is if it is no formula or would grow long."""
    try:
        tree, constants = parse(solution, names)
        if len(tree) > _MOST_NODES or tree.count(SQUARE) > _MOST_SQUARES:
            return solution
        formula = _expanded(tree, constants, names)
    except InputError, ArithmeticError:
        return solution
    text = sympy.sstr(formula.xreplace({n: _rounded(n) for n in formula.atoms(sympy.Float)}), full_prec=False)
    return solution if len(text) > max(200, len(solution)) or formula.has(sympy.zoo, sympy.nan) else text
