"""Numbers and verdicts as text."""

import math
from collections.abc import Sequence

from hpcevo.analysis.answers import Analysis, CellResult
from hpcevo.analysis.comparison import Comparison
from hpcevo.analysis.intervals import Estimate
from hpcevo.analysis.obstacles import Obstacle
from hpcevo.core.plural import count as count  # the page's template reaches it through this module

NONE = "–"
_UNITS = {"best_fitness": "best fitness", "cpu_seconds": "CPU seconds", "anytime": "anytime score"}
MARKS = {"better": "+", "worse": "−", "equivalent": "="}


def _decade(value: float) -> int:
    return math.floor(math.log10(abs(value))) if value else 0


def number(value: float | None, digits: int = 3, exact: bool = True) -> str:
    """To `digits` significant digits, or to the unit below a million. An `exact` integer has no decimals."""
    if value is None or not math.isfinite(value):
        return NONE
    if value == 0 or 1e-3 <= abs(value) < 1e6:
        decimals = 0 if exact and value % 1 == 0 else max(0, digits - 1 - _decade(value))
        return f"{value:z,.{decimals}f}"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{mantissa}e{int(exponent)}"


def _digits(value: float, error: float) -> int:
    """The significant digits of `value` that reach the second digit of its error."""
    return min(10, max(2, _decade(value) - _decade(error) + 2)) if error and math.isfinite(error) else 6


def with_error(value: float | None, error: float | None) -> str:
    """A value and its standard error, to the error's second digit."""
    if value is None or error is None:
        return number(value, 4)
    if 1e-4 <= error < 1e5 and abs(value) < 1e6:
        decimals = max(0, 1 - _decade(error))
        return f"{value:.{decimals}f}±{error:.{decimals}f}"
    return f"{number(value, _digits(value, error))}±{number(error, 2)}"


def interval_digits(estimate: Estimate) -> int:
    """Enough significant digits to tell its bounds apart."""
    _, low, high = estimate
    return 4 if low is None or high is None else max(3, _digits(max(abs(low), abs(high)), high - low))


def interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return NONE
    return " to ".join(number(bound, interval_digits(estimate)) for bound in estimate[1:])


def percent(share: float | None) -> str:
    """Never 0% or 100% unless it is exactly that."""
    if share is None:
        return NONE
    nearest_end = min(share, 1 - share)
    return f"{share:.{max(0, -2 - _decade(nearest_end)) if nearest_end > 0 else 0}%}"


def p_value(p: float | None) -> str:
    return NONE if p is None else "<0.0001" if p < 1e-4 else f"{p:.2g}"


def evidence(tests: Sequence[Comparison]) -> str:
    """The largest of their adjusted p-values."""
    p = p_value(max(test.p_adjusted for test in tests))
    if p.startswith("<"):
        return f"adjusted p < {p[1:]}"
    return f"adjusted p {'≤' if len(tests) > 1 else '='} {p}"


def at_least(text: str, capped: bool) -> str:
    return f"≥{text}" if capped else text


def mean_text(result: CellResult) -> str:
    """The mean with its standard error, marked if it is capped."""
    summary = result.summary
    return at_least(with_error(summary.mean.value, summary.standard_error), summary.capped)


def shortfalls(result: CellResult) -> list[str]:
    """What keeps a cell's mean from telling the whole story."""
    summary = result.summary
    unsolved = summary.runs - summary.solved if summary.capped else 0
    counts = {
        "unsolved": unsolved - summary.culled if unsolved else 0,
        "culled": summary.culled,
        "not finite": summary.non_finite,
        "failed": result.sample.failed,
    }
    return [f"{amount} {name}" for name, amount in counts.items() if amount]


def verdict_note(result: CellResult) -> list[str]:
    """Keeps a mean without a verdict from passing for an undecided one. A stop rule withholds them all."""
    if result.sample and result.obstacle not in (None, Obstacle.STOP_RULE):
        return ["no verdict"]
    return []


def _with_bounds(values: list[str], unit: str, bounds: bool) -> str:
    return values[0] + unit + (f" ({values[1]} to {values[2]})" if bounds and len(values) == 3 else "")


def ratio_text(ratio: Estimate, bounds: bool = True) -> str:
    return _with_bounds([f"{x:.2f}" if x < 100 else number(x) for x in ratio if x is not None], "×", bounds)


def effect_text(test: Comparison, bounds: bool = True) -> str:
    """The effect with its unit, and its interval in brackets."""
    if test.effect.value is None:
        return NONE
    if test.basis == "ratio":
        return ratio_text(test.effect, bounds)
    if test.basis == "dominance":
        values, unit = [f"{x:.2f}" for x in test.effect if x is not None], ""
        values[0] = f"A={values[0]}"
    elif test.basis == "difference":
        values, unit = [("+" if x > 0 else "") + number(x) for x in test.effect if x is not None], ""
    else:
        values = [f"{x:+.0%}" if abs(x) >= 0.1 else f"{x:+.1%}" for x in test.effect if x is not None]
        unit = " solved" if test.basis == "success" else " net wins"
    return _with_bounds(values, unit, bounds)


def cost_text(test: Comparison) -> str:
    """What A means in evaluations, where most runs are solved. It is empty otherwise."""
    if test.basis != "dominance" or not test.costs or test.costs.evaluations.value is None:
        return ""
    return f"{ratio_text(test.costs.evaluations)} the evaluations"


def unit_name(analysis: Analysis) -> str:
    """What cells' means count."""
    return _UNITS.get(analysis.measure.shown, analysis.measure.shown)


def measure_name(analysis: Analysis) -> str:
    """What cells' means are of."""
    return f"{unit_name(analysis)} to solve" if analysis.timed else unit_name(analysis)


def tested_name(analysis: Analysis) -> str:
    """What verdicts are about."""
    return "performance" if analysis.measure.is_dominance else measure_name(analysis)


def margin_text(analysis: Analysis) -> str:
    margin = analysis.margin or 0
    if analysis.measure.is_dominance:
        return f"A=0.5±{margin:g}"
    return f"±{100 * margin:g}%" if analysis.timed else f"±{margin:g}"
