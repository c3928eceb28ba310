"""The built-in objectives, and the recipe for a user's own."""

import math
import random
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Interval, Len

from hpcevo.core.errors import InputError, within
from hpcevo.core.files import JobFiles
from hpcevo.core.options import NoOptions
from hpcevo.problems.base import Recipe
from hpcevo.problems.objective import CompiledObjective, Objective
from hpcevo.problems.objective_python import PythonObjective

MAX_DIMENSIONS = 100_000
MAX_SERIES = 1_000_000

Dimensions = Annotated[int, Interval(ge=1, le=MAX_DIMENSIONS)]
Layer = Annotated[int, Interval(ge=1, le=1000)]
Bounds = tuple[float, float] | tuple[tuple[float, float], ...]
"""One [low, high] for all variables, or one for each."""


def _box(bounds: Bounds, dimensions: int | None) -> dict[str, Any]:
    """An Objective's `lower` and `upper`."""
    pairs = np.array(bounds, np.float64).reshape(-1, 2)
    if np.ndim(bounds) == 1 and bounds:
        if dimensions is None:
            raise InputError("give `dimensions`, or `bounds` with one [low, high] for each variable")
        pairs = pairs.repeat(dimensions, axis=0)
    if len(pairs) != (dimensions or len(pairs)) or not 1 <= len(pairs) <= MAX_DIMENSIONS:
        wanted = dimensions or f"1 to {MAX_DIMENSIONS:,}"
        raise InputError(f"bounds: {len(pairs):,} pairs are given for {wanted} dimensions")
    for low, high in pairs.tolist():
        if low >= high:
            cause = "reversed" if low > high else "equal"
            raise InputError(f"bounds: [{low:g}, {high:g}] are {cause}; write [low, high] with low < high")
        if max(-low, high) > 1e150:
            raise InputError(f"bounds: [{low:g}, {high:g}] reach past the limit of ±1e150")
    return {"lower": pairs[:, 0].copy(), "upper": pairs[:, 1].copy()}


def _benchmark(name: str, summary: str, size: int, reach: float, best_at: float = 0.0) -> Recipe:
    """A function with the minimum 0 where all coordinates are `best_at`, by default on ±reach."""

    @dataclass(frozen=True)
    class Options:
        dimensions: Annotated[int, Interval(ge=2 if name == "rosenbrock" else 1, le=MAX_DIMENSIONS)] = size
        bounds: Bounds = (-reach, reach)

    def build(label: str, options: Options, files: JobFiles) -> list[Objective]:
        box = _box(options.bounds, options.dimensions)
        holds_best = bool(np.all((box["lower"] <= best_at) & (best_at <= box["upper"])))
        centred = bool(np.all(box["lower"] == -box["upper"]))
        optimum = 0.0 if holds_best else None
        return [CompiledObjective(label=label, formula=name, optimum=optimum, centred=centred, **box)]

    return Recipe("objective", f"{summary}; {size} variables in ±{reach:g}", Options, build)


def _bit_string(formula: str, bits: int, optimum: float, label: str) -> list[Objective]:
    box = _box((0.0, 1.0), bits)
    return [
        CompiledObjective(
            label=label, formula=formula, maximize=True, optimum=optimum, binary=True, bits=1, **box
        )
    ]


@dataclass(frozen=True)
class OneMaxOptions:
    dimensions: Dimensions = 32


def _onemax(label: str, options: OneMaxOptions, files: JobFiles) -> list[Objective]:
    return _bit_string("onemax", options.dimensions, float(options.dimensions), label)


def _three_peaks(label: str, options: NoOptions, files: JobFiles) -> list[Objective]:
    return _bit_string("sat-3-peak", 30, 1.0, label)


def _nlp(label: str, options: NoOptions, files: JobFiles) -> list[Objective]:
    make = partial(CompiledObjective, label=label, formula="nlp", maximize=True, constrained=True)
    return [make(optimum=2 * 2.047 * 2.047, penalty=0.0, bits=11, **_box((0.0, 2.047), 2))]


@dataclass(frozen=True)
class PerceptronOptions:
    data: str | None = None
    column: str | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"
    length: Annotated[int, Interval(ge=2, le=MAX_SERIES)] | None = None
    """Of the generated series: 77 by default, as the paper's."""
    inputs: Layer = 20
    hidden: Layer = 23
    outputs: Layer = 3
    bounds: tuple[float, float] = (-1.0, 1.0)

    def __post_init__(self) -> None:
        if self.data is None and self.column is not None:
            raise InputError("`column` needs `data`, the file that holds it")
        if self.data is not None and self.length is not None:
            raise InputError("`length` is that of the generated series, so it cannot go with `data`")


def _generated_series(length: int) -> np.ndarray:
    """A random walk with a slight upward drift, like a price. Python promises that it never changes."""
    draw = random.Random(0).random
    return np.array(list(accumulate(draw() + draw() + draw() - 1.4 for _ in range(length))))


def _series(options: PerceptronOptions, files: JobFiles) -> np.ndarray:
    if options.data is None:
        return _generated_series(options.length or 77)
    from hpcevo.problems.tables import read_columns

    with within("data"):
        path = files.path(options.data)
    return read_columns(path, options.column, (), options.sheet, options.decimal, options.encoding)[1][0]


def _perceptron(label: str, options: PerceptronOptions, files: JobFiles) -> list[Objective]:
    layers = (options.inputs, options.hidden, options.outputs)
    weights = (options.inputs + 1) * options.hidden + (options.hidden + 1) * options.outputs
    if weights > MAX_DIMENSIONS:
        raise InputError(f"the network has {weights:,} weights, and the limit is {MAX_DIMENSIONS:,}")
    box = _box(options.bounds, weights)
    series = _series(options, files)
    window = options.inputs + options.outputs
    if not window <= len(series) <= MAX_SERIES:
        raise InputError(
            f"the series has {len(series):,} values; it needs from {window} (inputs + outputs) "
            f"to {MAX_SERIES:,}"
        )
    span = float(series.max()) - float(series.min())
    if not 0 < span < math.inf:
        raise InputError(f"the series cannot be scaled, because the range of its values is {span:g}")
    scaled = (series - series.min()) / span - 0.5
    return [CompiledObjective(label=label, formula="perceptron", data=(scaled, *layers), **box)]


@dataclass(frozen=True)
class FunctionOptions:
    function: str
    bounds: Bounds
    dimensions: Dimensions | None = None
    constraints: Annotated[tuple[str, ...], Len(max_length=1000)] = ()
    maximize: bool = False
    optimum: float | None = None
    vectorized: bool = False
    files: tuple[str, ...] = ()
    """Files that the functions read."""
    revision: int | None = None
    """Stands for the functions' code and state."""


def _load(reference: str, files: JobFiles) -> Any:
    if ":" not in reference:
        raise InputError(f"write it as 'module:function', not {reference!r}")
    function = files.load(reference)
    if not callable(function):
        raise InputError(f"{reference!r} is not a function")
    return function


def _function(label: str, options: FunctionOptions, files: JobFiles) -> list[Objective]:
    from hpcevo.problems.objective_identity import identified

    box = _box(options.bounds, options.dimensions)
    references = (options.function, *options.constraints)
    functions: list[Any] = []
    for reference in references:
        with within("constraints" if functions else "function"):
            functions.append(_load(reference, files))
    problem = PythonObjective(
        label=label,
        maximize=options.maximize,
        optimum=options.optimum,
        constrained=bool(options.constraints),
        function=functions[0],
        conditions=functions[1:],
        vectorized=options.vectorized,
        **box,
    )
    data = {files.path(name) for name in options.files}
    return [identified(problem, references, data, options.revision, files.code)]


BUILT_IN = {
    "onemax": Recipe("objective", "Maximise the ones among 32 bits", OneMaxOptions, _onemax),
    "sat-3-peak": Recipe("objective", "Satisfy 30 bits, past two false peaks", NoOptions, _three_peaks),
    "nlp": Recipe("objective", "Maximise x1² + x2² with x1 ≤ x2 ≤ x1² + 1", NoOptions, _nlp),
    "sphere": _benchmark("sphere", "The sum of squares", 30, 5.12),
    "rastrigin": _benchmark("rastrigin", "A bowl with a lattice of local minima", 50, 5.12),
    "rosenbrock": _benchmark("rosenbrock", "A narrow curved valley", 30, 2.048, best_at=1.0),
    "ackley": _benchmark("ackley", "A funnel in a rippled plain", 30, 32.768),
    "griewank": _benchmark("griewank", "A wide bowl with coupled ripples", 30, 600.0),
    "perceptron": Recipe(
        "objective",
        "The weights of a 20-23-3 network that forecasts a series",
        PerceptronOptions,
        _perceptron,
    ),
}
CUSTOM = {"function": Recipe("objective", "A Python function of a point", FunctionOptions, _function)}
