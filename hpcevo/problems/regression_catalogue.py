"""The regression problems that a job file can name or describe."""

from dataclasses import asdict, replace

from hpcevo.core.files import JobFiles
from hpcevo.problems.base import Recipe
from hpcevo.problems.regression import Regression
from hpcevo.problems.regression_sources import (
    FormulaOptions,
    OdeOptions,
    RegressionOptions,
    TableOptions,
    from_formula,
    from_ode,
    from_table,
)

_LORENZ = {"x": "16*(y - x)", "y": "x*(45.91 - z) - y", "z": "x*y - 4*z"}


def _lorenz(variable: str) -> Recipe:
    def build(label: str, options: RegressionOptions, files: JobFiles) -> list[Regression]:
        start = dict.fromkeys(_LORENZ, 1.0)
        system = OdeOptions(ode=_LORENZ, start=start, step=0.01, discard=1000, rows=600, **asdict(options))
        return [replace(from_ode(label, system)[list(_LORENZ).index(variable)], label=label)]

    return Recipe("regression", f"{variable}′ = {_LORENZ[variable]}, 600 rows", RegressionOptions, build)


def _sampled(
    formula: str, low: float, high: float, rows: int | None = None, step: float | None = None
) -> Recipe:
    """A formula in x, or in x and y, with the same range for both."""
    ranges = dict.fromkeys("xy" if "y" in formula else "x", (float(low), float(high)))

    def build(label: str, options: RegressionOptions, files: JobFiles) -> list[Regression]:
        sample = FormulaOptions(formula=formula, ranges=ranges, rows=rows, step=step, **asdict(options))
        return from_formula(label, sample)

    points = f"{rows} points" if rows else f"a grid of step {step}"
    return Recipe("regression", f"{formula}, {points} in [{low}, {high}]", RegressionOptions, build)


BUILT_IN = {
    **{f"lorenz-{variable}": _lorenz(variable) for variable in _LORENZ},
    # From McDermott et al., "Genetic programming needs better benchmarks", GECCO 2012.
    "koza-1": _sampled("x^4 + x^3 + x^2 + x", -1, 1, 20),
    "koza-2": _sampled("x^5 - 2*x^3 + x", -1, 1, 20),
    "koza-3": _sampled("x^6 - 2*x^4 + x^2", -1, 1, 20),
    "nguyen-1": _sampled("x^3 + x^2 + x", -1, 1, 20),
    "nguyen-2": _sampled("x^4 + x^3 + x^2 + x", -1, 1, 20),
    "nguyen-3": _sampled("x^5 + x^4 + x^3 + x^2 + x", -1, 1, 20),
    "nguyen-4": _sampled("x^6 + x^5 + x^4 + x^3 + x^2 + x", -1, 1, 20),
    "nguyen-5": _sampled("sin(x^2)*cos(x) - 1", -1, 1, 20),
    "nguyen-6": _sampled("sin(x) + sin(x + x^2)", -1, 1, 20),
    "nguyen-7": _sampled("log(x + 1) + log(x^2 + 1)", 0, 2, 20),
    "nguyen-8": _sampled("sqrt(x)", 0, 4, 20),
    "nguyen-9": _sampled("sin(x) + sin(y^2)", 0, 1, 100),
    "nguyen-10": _sampled("2*sin(x)*cos(y)", 0, 1, 100),
    "pagie-1": _sampled("1/(1 + x^-4) + 1/(1 + y^-4)", -5, 5, step=0.4),
    "keijzer-10": _sampled("x^y", 0, 1, 100),
    "keijzer-11": _sampled("x*y + sin((x - 1)*(y - 1))", -3, 3, 20),
    "keijzer-12": _sampled("x^4 - x^3 + y^2/2 - y", -3, 3, 20),
    "keijzer-13": _sampled("6*sin(x)*cos(y)", -3, 3, 20),
    "keijzer-14": _sampled("8/(2 + x^2 + y^2)", -3, 3, 20),
    "keijzer-15": _sampled("x^3/5 + y^3/2 - y - x", -3, 3, 20),
}
CUSTOM = {
    "data": Recipe("regression", "a table in a CSV, TSV, Excel or Parquet file", TableOptions, from_table),
    "formula": Recipe("regression", "a formula, sampled over ranges", FormulaOptions, from_formula),
    "ode": Recipe(
        "regression", "the derivatives of a system of differential equations", OdeOptions, from_ode
    ),
}
