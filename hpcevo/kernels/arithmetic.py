"""Makes sure that the kernels compute as IEEE 754 says, which the same bits everywhere depend on."""

import ctypes
import sys

import numpy as np

from hpcevo.core.errors import InputError

_POINT = (0.3, -1.7, 2.9, 0.1, -4.3, 1.1, 3.7, -0.9, 2.3, -3.1, 0.7)
# A test function, a point, and the exact value there.
# That is text, since with flush-to-zero Python reads 1e-320 as 0.
_KNOWN_ANSWERS = (
    # These go wrong if operations are reordered or fused, or keep extra digits.
    ("rastrigin", _POINT, "149.08016994374944"),
    ("rosenbrock", _POINT, "76501.40000000001"),
    ("ackley", _POINT, "9.00954369208362"),
    ("griewank", _POINT, "1.0145422374864381"),
    ("nlp", (0.1, 0.7), "0.49999999999999994"),
    # This one does if tiny numbers are flushed to zero.
    ("sphere", (1e-160,), "1e-320"),
)
_SMALLEST_NORMAL = sys.float_info.min
_FE_DFL_ENV = ctypes.c_void_p(-1)


def keep_tiny_numbers() -> None:
    """Switch off flush-to-zero in this thread, which loading a library built with -ffast-math turns on."""
    if _SMALLEST_NORMAL / 2 == 0:
        ctypes.CDLL("libm.so.6").fesetenv(_FE_DFL_ENV)


def check_known_answers() -> None:
    """Raises InputError at a wrong answer. The kernels are built alike, so one module stands for all."""
    keep_tiny_numbers()  # before that module loads, so that it is refused if it flushes them itself
    from hpcevo.kernels.objectives.objective import Formula

    values = [Formula(len(point), name)(np.array(point))[0] for name, point, _ in _KNOWN_ANSWERS]
    keep_tiny_numbers()  # or repr() would flush them too
    for value, (name, _, known) in zip(values, _KNOWN_ANSWERS, strict=True):
        if repr(value) != known:
            raise InputError(
                f"the kernels compute wrong numbers ({name} gives {value!r} for {known}), as they do when"
                " a compiler or its wrapper forces fast maths; build them again with plain GCC or Clang:"
                " `make clean && CC=gcc make`, or `CC=gcc pip install .` in a fresh checkout"
            )
