"""Random choices in a problem's data, which are the same on every machine and with every NumPy.

The data's hash guards a resume, and NumPy promises no such thing for its distributions. SHAKE128 does.
"""

import hashlib

import numpy as np

from hpcevo.expressions.parser import parse
from hpcevo.kernels.trees.evaluator import evaluate


def uniforms(purpose: str, seed: int, count: int) -> np.ndarray:
    """Values in [0, 1). Each purpose and seed has its own stream."""
    words = np.frombuffer(hashlib.shake_128(f"{purpose} {seed}".encode()).digest(8 * count), "<u8")
    return (words >> 11) * 2.0**-53


def normals(purpose: str, seed: int, count: int) -> np.ndarray:
    """Standard normal values, by Box and Muller's method."""
    pairs = uniforms(purpose, seed, 2 * count).reshape(count, 2).T
    return evaluate(*parse("sqrt(-2*log(1 - u)) * cos(2*pi*v)", ["u", "v"]), pairs)


def subset(purpose: str, seed: int, size: int, count: int) -> np.ndarray:
    """A mask that holds for `size` of `count` places."""
    mask = np.zeros(count, bool)
    mask[np.argsort(uniforms(purpose, seed, count), kind="stable")[:size]] = True
    return mask
