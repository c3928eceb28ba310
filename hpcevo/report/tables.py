"""The report's tables as text, for the terminal, the page, CSV and LaTeX alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hpcevo.analysis.answers import Analysis, CellResult
from hpcevo.analysis.grouping import grouped
from hpcevo.report import numbers
from hpcevo.report.groups import Group, by_problem, merged_labels
from hpcevo.report.names import arrangement_name, own_axes, parameters_name, printable, value_text
from hpcevo.report.numbers import MARKS, NONE, count, interval, number, percent

MOST_AXIS_COLUMNS = 6
"""More swept parameters than this share one column."""
SPARE_HEADINGS = ("95% interval", "median", "adjusted p")
"""The columns that a narrow terminal can best do without, in that order."""


class Entry(NamedTuple):
    text: str
    verdict: str | None = None
    notes: Sequence[str] = ()

    @property
    def mark(self) -> str:
        return MARKS.get(self.verdict or "", "")


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    header: list[str]
    rows: list[list[Entry]]
    keys: int = 1
    """How many of the first columns say what a row is."""


def make_table(name: str, title: str, rows: Sequence[Mapping[str, str | Entry]], keys: int) -> Table:
    """From rows that each map the headings to their entries."""
    entries = [[e if isinstance(e, Entry) else Entry(printable(e)) for e in row.values()] for row in rows]
    return Table(name, printable(title), [printable(key) for key in rows[0]], entries, keys)


def _mean(result: CellResult | None) -> Entry:
    if result is None:
        return Entry("")
    notes = numbers.shortfalls(result) + numbers.verdict_note(result)
    return Entry(numbers.mean_text(result), result.verdict, notes)


def _setting(analysis: Analysis, result: CellResult) -> dict[str, str]:
    manifest, cell = analysis.manifest, result.cell
    entries = {"algorithm": printable(cell.algorithm)} if len(manifest.algorithms) > 1 else {}
    if len(manifest.axes) > MOST_AXIS_COLUMNS:
        return entries | {"setting": parameters_name(cell, manifest)}
    for axis in manifest.axes:
        value = value_text(manifest.parameter(cell, axis)) if axis in own_axes(cell, manifest) else NONE
        entries[f"{axis} "] = value  # the space keeps it apart from a column of the same name
    return entries


def runs_text(results: Sequence[CellResult]) -> str:
    sizes = [result.summary.runs for result in results]
    return ("" if min(sizes) == max(sizes) else f"{min(sizes):,} to ") + count(max(sizes), "run") + " a cell"


def measure_title(analysis: Analysis, results: Sequence[CellResult]) -> str:
    direction = f" ({'higher' if results[0].maximize else 'lower'} is better)"
    return numbers.measure_name(analysis) + ("" if analysis.timed else direction)


def _title(analysis: Analysis, results: Sequence[CellResult]) -> str:
    return f"{measure_title(analysis, results)}, mean ± standard error, {runs_text(results)}"


def _slot_table(analysis: Analysis, problem: str, groups: list[Group]) -> Table:
    generators = merged_labels(row for group in groups for row in group.rows.values())
    rows = [
        [*map(Entry, _setting(analysis, group.cells[0]).values()), Entry(slot)]
        + [_mean(row.get(label)) for label in generators]
        for group in groups
        for slot, row in group.rows.items()
    ]
    keys = [*_setting(analysis, groups[0].cells[0]), "slot"]
    shown = [result for group in groups for row in group.rows.values() for result in row.values()]
    title = printable(f"{problem}: {_title(analysis, shown)}")
    return Table(f"means-{problem}", title, [*map(printable, keys + generators)], rows, len(keys))


def _combination_table(analysis: Analysis, problem: str, results: list[CellResult]) -> Table:
    rows: list[dict[str, str | Entry]] = []
    for result in results:
        test, joint = result.comparison, result.interaction
        rows.append(
            {
                **_setting(analysis, result),
                "generators": arrangement_name(result.cell, analysis.manifest),
                "mean": _mean(result),
                "vs baseline": numbers.effect_text(test, bounds=False) if test else "",
                "vs parts": Entry(numbers.effect_text(joint, bounds=False), joint.verdict) if joint else "",
            }
        )
    title = f"{problem}, combinations: {_title(analysis, results)}"
    return make_table(f"combinations-{problem}", title, rows, len(rows[0]) - 3)


def _median(result: CellResult) -> str:
    summary = result.summary
    return numbers.at_least(
        number(summary.median, numbers.interval_digits(summary.mean)), summary.median_capped
    )


def _lone_table(analysis: Analysis, results: list[CellResult]) -> Table:
    rows: list[dict[str, str | Entry]] = [
        {
            "problem": result.cell.problem,
            **_setting(analysis, result),
            "mean": _mean(result),
            "95% interval": interval(result.summary.mean),
            "median": _median(result),
            "solved": f"{result.summary.solved}/{result.summary.runs}",
        }
        for result in results
    ]
    title = f"{analysis.manifest.baseline} in every slot: {_title(analysis, results)}"
    return make_table("means", title, rows, len(rows[0]) - 4)


def mean_tables(analysis: Analysis, groups: Sequence[Group]) -> list[Table]:
    """Each cell's mean and verdict: slots by generators, then combinations, then baselines alone."""
    tables = []
    for problem, own in by_problem(groups).items():
        if any(group.rows for group in own):
            tables.append(_slot_table(analysis, problem, own))
        if others := [result for group in own if not group.is_lone for result in group.others]:
            tables.append(_combination_table(analysis, problem, others))
    lone = grouped((group.cells[0] for group in groups if group.is_lone), lambda result: result.maximize)
    return tables + [_lone_table(analysis, results) for results in lone.values()]


def _keys(analysis: Analysis, result: CellResult) -> dict[str, str]:
    return {**_setting(analysis, result), "generators": arrangement_name(result.cell, analysis.manifest)}


def cell_table(analysis: Analysis, problem: str, results: Sequence[CellResult]) -> Table:
    """All that is estimated for each cell."""
    rows: list[dict[str, str | Entry]] = []
    for result in results:
        summary = result.summary
        success, low, high = map(percent, summary.success)
        rows.append(
            {
                **_keys(analysis, result),
                "runs": f"{summary.runs:,}",
                "solved (95% interval)": f"{success} ({low} to {high})" if summary.runs else NONE,
                "mean": _mean(result),
                "95% interval": interval(summary.mean),
                "median": _median(result),
                "evaluations to success": number(summary.evaluations_to_success),
            }
        )
    title = f"{problem}: {measure_title(analysis, results)} in each cell"
    return make_table(f"cells-{problem}", title, rows, len(rows[0]) - 6)


def comparison_table(analysis: Analysis, problem: str, results: Sequence[CellResult]) -> Table | None:
    """Each test against the baseline, and of a combination against its parts."""
    rows: list[dict[str, str | Entry]] = [
        {
            **_keys(analysis, result),
            "against": against,
            "pairs": f"{test.pairs:,}",
            "effect (95% interval)": numbers.effect_text(test),
            "adjusted p": numbers.p_value(test.p_adjusted),
            "adjusted p, equivalence": numbers.p_value(test.p_equivalence_adjusted),
            "verdict": Entry(test.verdict, test.verdict),
            "seeds needed": number(test.seeds_needed) if test.seeds_needed else "",
        }
        for result in results
        for against, test in (("baseline", result.comparison), ("its parts", result.interaction))
        if test
    ]
    title = f"{problem}: tests paired by seed, with Holm's adjustment over the whole report"
    return make_table(f"comparisons-{problem}", title, rows, len(rows[0]) - 6) if rows else None


def legend(tables: Sequence[Table], analysis: Analysis) -> str:
    """Explains the marks that these tables use."""
    entries = [entry for table in tables for row in table.rows for entry in row]
    parts = []
    if analysis.comparisons and tables:
        equivalent = f" = equivalent within {numbers.margin_text(analysis)}," if analysis.margin else ""
        baseline = printable(analysis.manifest.baseline)
        parts.append(f"Against {baseline}: + better, − worse,{equivalent} unmarked undecided.")
    if any(result.interaction for result in analysis.cells):
        parts.append("“vs parts” sets a combination against what its single changes predict.")
    if any(entry.text.startswith("≥") for entry in entries):
        parts.append("The sign ≥ marks a capped value, in which unsolved runs count at the limit.")
    return " ".join(parts)
