"""Where a regression's rows come from: a table in a file, a formula, or differential equations."""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
from annotated_types import Interval, MinLen

from hpcevo.core.errors import InputError, choose, within
from hpcevo.core.files import JobFiles
from hpcevo.expressions import safe_names
from hpcevo.expressions.parser import Expression, parse
from hpcevo.kernels.trees.evaluator import evaluate
from hpcevo.kernels.trees.ode import integrate
from hpcevo.problems.limits import MAX_OPERATIONS, MAX_ROWS, check_limit, check_size
from hpcevo.problems.regression import Regression
from hpcevo.problems.sampling import normals, subset, uniforms

Rows = Annotated[int, Interval(ge=2, le=MAX_ROWS)]


@dataclass(frozen=True, kw_only=True)
class RegressionOptions:
    held_out: Annotated[float, Interval(ge=0, lt=1)] = 0.0
    """The share of the rows that the search never sees."""
    data_seed: Annotated[int, Interval(ge=0)] = 0
    """Decides those rows, and any sampled points and noise. A run's own seed never changes the data."""


@dataclass(frozen=True, kw_only=True)
class TableOptions(RegressionOptions):
    data: str
    target: Annotated[str, MinLen(1)]
    inputs: tuple[str, ...] | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"


@dataclass(frozen=True, kw_only=True)
class GeneratedOptions(RegressionOptions):
    parameters: dict[str, float] = field(default_factory=dict)
    """Names for numbers in the formulas."""
    noise: Annotated[float, Interval(ge=0)] = 0.0
    """The standard deviation of normal noise on the target."""


@dataclass(frozen=True, kw_only=True)
class FormulaOptions(GeneratedOptions):
    formula: str
    ranges: Annotated[dict[str, tuple[float, float]], MinLen(1)]
    rows: Rows | None = None
    """Uniform points: 100, unless there is a `step`."""
    step: Annotated[float, Interval(gt=0)] | None = None
    """The spacing of a grid, in their place."""

    def __post_init__(self) -> None:
        if self.rows and self.step:
            raise InputError("give `rows` for uniform points or `step` for a grid, not both")
        for name, (low, high) in self.ranges.items():
            if not 0 <= high - low < math.inf:
                raise InputError(f"ranges: {name}: expected [low, high], not [{low}, {high}]")


@dataclass(frozen=True, kw_only=True)
class OdeOptions(GeneratedOptions):
    ode: Annotated[dict[str, str], MinLen(1)]
    """Each variable's derivative."""
    start: dict[str, float]
    step: Annotated[float, Interval(gt=0)]
    rows: Rows
    discard: Annotated[int, Interval(ge=0, le=MAX_ROWS)] = 0
    """Steps before the first row."""

    def __post_init__(self) -> None:
        with within("start"):
            for name in sorted(self.start.keys() - self.ode.keys()):
                raise InputError(f"{name!r} should be written {choose(name, self.ode, 'variable')!r}")
            for name in sorted(self.ode.keys() - self.start.keys()):
                raise InputError(f"{name!r} has no value")


def _held_out_rows(options: RegressionOptions, rows: int) -> np.ndarray | None:
    count = max(1, round(options.held_out * rows)) if options.held_out else 0
    if rows - count < 2:
        raise InputError(f"a regression needs at least 2 rows to search on, not {rows - count}")
    return subset("held out", options.data_seed, count, rows) if count else None


def _underflows(problem: Regression) -> bool:
    """Whether a wrong formula's error could round to that of a right one."""
    spread_is_lost = not problem.total_squares and problem.target.min() < problem.target.max()
    return spread_is_lost or problem.default_tolerance < sys.float_info.min


def _regressions(
    columns: Sequence[str], inputs: np.ndarray, targets: Mapping[str, np.ndarray], options: RegressionOptions
) -> list[Regression]:
    """A problem for each label's target. They share their inputs."""
    held = _held_out_rows(options, inputs.shape[1])
    seen, unseen = (inputs, None) if held is None else (inputs.compress(~held, 1), inputs.compress(held, 1))
    problems = [
        Regression(
            label=label,
            names=safe_names(columns),
            columns=tuple(columns),
            inputs=seen,
            target=target if held is None else target[~held],
            held_out=None if unseen is None else (unseen, target[held]),
        )
        for label, target in targets.items()
    ]
    if any(problem.total_squares == math.inf for problem in problems):
        raise InputError("the target is so large that its squared errors overflow; scale it down")
    if any(map(_underflows, problems)):
        raise InputError("the target is so small that its squared errors underflow; scale it up")
    return problems


def from_table(label: str, options: TableOptions, files: JobFiles) -> list[Regression]:
    from hpcevo.problems.tables import read_columns

    with within("data"):
        path = files.path(options.data)
    names, values = read_columns(
        path, options.target, options.inputs, options.sheet, options.decimal, options.encoding
    )
    if len(names) < 2:
        raise InputError(f"there is no input column besides the target {names[0]!r}")
    return _regressions(names[1:], values[1:], {label: values[0]}, options)


def _variables(names: Iterable[str], options: GeneratedOptions) -> list[str]:
    """In alphabetical order, since the keys of a TOML table have none that a result may depend on."""
    names = sorted(names)
    for name in [*names, *options.parameters]:
        if not name.isidentifier():
            raise InputError(f"{name!r} cannot be a name in a formula; use letters, digits and _")
    for name in sorted(options.parameters.keys() & names):
        raise InputError(f"{name!r} is both a variable and a parameter")
    return names


def _check_work(formulas: Iterable[Expression], evaluations: int) -> None:
    nodes = sum(len(formula.tree) for formula in formulas)
    check_limit(nodes * evaluations, MAX_OPERATIONS, "operations (nodes × evaluations) to make the data")


def _target(
    formula: Expression, names: Sequence[str], inputs: np.ndarray, options: GeneratedOptions, of: str = ""
) -> np.ndarray:
    target = evaluate(*formula, inputs)
    finite = np.isfinite(target)
    if not finite.all():
        row = finite.argmin()
        point = ", ".join(f"{name} = {value:.6g}" for name, value in zip(names, inputs[:, row], strict=True))
        raise InputError(f"it gives {target[row]} in row {row + 1}, at {point:.200}")
    if options.noise:
        with np.errstate(over="ignore"):
            return target + options.noise * normals(f"noise {of}", options.data_seed, len(target))
    return target


def _points(names: Sequence[str], options: FormulaOptions, formula: Expression) -> np.ndarray:
    ranges = [options.ranges[name] for name in names]
    # The slack keeps a grid's last point, which rounding may put just past the end.
    counts = [
        int(min((high - low) / options.step + 1e-9, MAX_ROWS)) + 1 for low, high in ranges if options.step
    ]
    rows = math.prod(counts) if options.step else options.rows or 100
    check_size(rows, len(names) + 1)
    _check_work([formula], rows)
    points = np.empty((len(names), rows))
    for index, (low, high) in enumerate(ranges):
        if options.step:
            points[index] = low + options.step * (
                np.arange(rows) // math.prod(counts[index + 1 :]) % counts[index]
            )
        else:
            points[index] = low + (high - low) * uniforms(f"variable {index}", options.data_seed, rows)
    return points


def from_formula(label: str, options: FormulaOptions, files: JobFiles | None = None) -> list[Regression]:
    names = _variables(options.ranges, options)
    with within("formula"):
        formula = parse(options.formula, names, options.parameters)
    inputs = _points(names, options, formula)
    with within("formula"):
        target = _target(formula, names, inputs, options)
    return _regressions(names, inputs, {label: target}, options)


def from_ode(label: str, options: OdeOptions, files: JobFiles | None = None) -> list[Regression]:
    """A problem `<label>-<variable>` for each exact derivative, along one path."""
    names = _variables(options.ode, options)
    check_size(options.rows, 2 * len(names))
    equations = {}
    for name in names:
        with within(f"ode: {name}"):
            equations[name] = parse(options.ode[name], names, options.parameters)
            _check_work(equations.values(), 4 * (options.discard + options.rows))
    start = [options.start[name] for name in names]
    path = integrate(list(equations.values()), start, options.step, options.discard, options.rows)
    finite = np.isfinite(path).all(axis=0)
    if not finite.all():
        steps = options.discard + finite.argmin()
        raise InputError(
            f"the path is not finite after {steps} steps; try a smaller `step` or another `start`"
        )
    targets = {}
    for name, equation in equations.items():
        with within(f"ode: {name}"):
            targets[f"{label}-{name}"] = _target(equation, names, path, options, of=name)
    return _regressions(names, path, targets, options)
