"""Fuzzes the formula parser: pip install atheris; python -m tests.expressions.fuzz_parser -max_total_time=60

Whatever it finds belongs in test_parser.py.
"""

import sys

import numpy as np

from hpcevo.core.errors import InputError
from hpcevo.expressions import parser, to_python
from hpcevo.kernels.trees.evaluator import evaluate

NAMES = ["x", "y"]
POINTS = np.array([[0.5, -2, 0], [3, 0.25, 1]])


def check(text):
    """Text is refused briefly, or is a tree that survives printing and parsing."""
    try:
        formula = parser.parse(text, NAMES)
    except InputError as error:
        assert len(str(error)) < 400
        return
    again = parser.parse(to_python(*formula, NAMES), NAMES)
    assert again.tree == formula.tree
    assert np.array_equal(evaluate(*again, POINTS), evaluate(*formula, POINTS), equal_nan=True)


if __name__ == "__main__":
    import atheris

    for name in ("parse", "_syntax", "_operation", "_number", "_variable"):
        atheris.instrument_func(getattr(parser, name))
    atheris.Setup(sys.argv, lambda data: check(data.decode(errors="replace")))
    atheris.Fuzz()
