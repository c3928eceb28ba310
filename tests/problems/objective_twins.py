"""The built-in objectives as their definitions read, and a short way to make the real ones."""

import math
from pathlib import Path

import numpy as np

from hpcevo.core.files import JobFiles
from hpcevo.problems import make_problems


def make_objective(name, directory=Path(), **options):
    (problem,) = make_problems({"name": name, **options}, "objective", JobFiles(directory))
    return problem


def three_peaks(x):
    a = [v >= 0.5 for v in x]
    negated = [not v for v in a]
    clauses = [a, [a[0], *negated], [a[0], *negated[:15], *a[15:]]]
    return max(sum(clause) / len(clause) for clause in clauses)


def ackley(x):
    radius = math.sqrt(sum(v * v for v in x) / len(x))
    ripple = sum(math.cos(2 * math.pi * v) for v in x) / len(x)
    return -20 * math.exp(-0.2 * radius) - math.exp(ripple) + 20 + math.e


def griewank(x):
    return (
        1 + sum(v * v for v in x) / 4000 - math.prod(math.cos(v / math.sqrt(i)) for i, v in enumerate(x, 1))
    )


FORMULAS = {
    "sphere": lambda x: sum(v * v for v in x),
    "rastrigin": lambda x: 10 * len(x) + sum(v * v - 10 * math.cos(2 * math.pi * v) for v in x),
    "rosenbrock": lambda x: sum(
        100 * (x[i + 1] - x[i] ** 2) ** 2 + (1 - x[i]) ** 2 for i in range(len(x) - 1)
    ),
    "ackley": ackley,
    "griewank": griewank,
    "onemax": lambda x: sum(v >= 0.5 for v in x),
}


def perceptron(weights, series, inputs, hidden, outputs):
    """The scores of a batch of weights, one set in each row."""
    windows = np.ascontiguousarray(np.lib.stride_tricks.sliding_window_view(series, inputs + outputs).T)
    first = weights[:, : (inputs + 1) * hidden].reshape(-1, hidden, inputs + 1)
    second = weights[:, (inputs + 1) * hidden :].reshape(-1, outputs, hidden + 1)
    activations = first[:, :, 1:] @ windows[:inputs]
    activations += first[:, :, :1]
    np.tanh(activations, out=activations)
    errors = np.tanh(second[:, :, 1:] @ activations + second[:, :, :1]) - windows[inputs:]
    return np.sqrt(np.einsum("kij,kij->k", errors, errors)) / errors[0].size
