"""The section on anytime performance: run-time distributions, and expected running times."""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from hpcevo.analysis.anytime import Anytime, RunningTimes, read_anytime
from hpcevo.analysis.anytime_targets import PRECISIONS, TARGETS, has_traces
from hpcevo.analysis.design import ABSENT, GENERATOR, Design, factor_name
from hpcevo.analysis.grouping import grouped
from hpcevo.analysis.importance import Importance
from hpcevo.core.factors import ALGORITHM, Factor
from hpcevo.core.manifest import Manifest
from hpcevo.report.figures.anytime import Curves, distributions
from hpcevo.report.folder import Folder
from hpcevo.report.names import arrangement_name, printable, some, value_text
from hpcevo.report.numbers import count, number
from hpcevo.report.section import Section
from hpcevo.report.tables import Entry, Table, make_table
from hpcevo.store import Reader

MOST_LEVELS = 8
MOST_PANELS, PANELS_A_FIGURE = 48, 12
_COCO_COLUMNS = {f"1e{round(np.log10(PRECISIONS[place]))}": place for place in (5, 10, 15, 25, 35, 50)}
_QUANTILE_COLUMNS = {f"target {place + 1}": place for place in (10, 20, 30, 40, 50)}

Cells = dict[int, list[int]]
"""The cells of one problem that have runs, by the number of their level."""


def leading_factor(design: Design, found: Importance | None) -> Factor:
    """The algorithm if there are several, and otherwise the factor that explains most."""
    if ALGORITHM in design.factors or not design.factors:
        return ALGORITHM
    ranked = [term[0] for term in found.terms if len(term) == 1] if found else []
    return (ranked or design.factors)[0]


def _level_name(factor: Factor, place: int, manifest: Manifest) -> str:
    cell = manifest.cells[place]
    if factor == GENERATOR:
        return arrangement_name(cell, manifest)
    if factor == ALGORITHM:
        return printable(cell.algorithm)
    return f"{printable(factor_name(factor))} = {value_text(manifest.parameter(cell, factor.name))}"


def _time(times: RunningTimes, target: int) -> Entry:
    successes = times.successes[target]
    text = number(round(times.expected[target])) if successes else "∞"
    return Entry(text, notes=[f"{successes:,}/{times.runs:,}"] if successes < times.runs else [])


def _distinct_texts(values: Sequence[float]) -> list[str]:
    """With as many digits as it takes to tell them apart, within reason."""
    for digits in range(4, 13):
        texts = [number(value, digits) for value in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts


class _Levels:
    """The levels of one factor that are shown, each of which pools the cells that have it."""

    def __init__(self, anytime: Anytime, manifest: Manifest, factor: Factor, numbers: np.ndarray) -> None:
        self._anytime, self._factor = anytime, factor
        places = np.flatnonzero((anytime.runs > 0) & (numbers != ABSENT)).tolist()
        level_of = numbers.tolist().__getitem__
        problems = grouped(places, lambda place: manifest.cells[place].problem)
        self.problems = {problem: grouped(own, level_of) for problem, own in problems.items()}
        self.everywhere: Cells = dict(sorted(grouped(places, level_of).items()))
        self.shown = self._telling() if len(self.everywhere) > MOST_LEVELS else list(self.everywhere)
        self.names = [_level_name(factor, self.everywhere[level][0], manifest) for level in self.shown]
        self.common = [name for name, cells in self.problems.items() if cells.keys() >= set(self.shown)]
        """The problems on which they all have runs. A pool of others would favour some."""

    def _telling(self) -> list[int]:
        """The first, and those whose distributions lie furthest from its."""
        first, *others = self.everywhere
        curves = {level: self._anytime.distribution(cells) for level, cells in self.everywhere.items()}
        others.sort(key=lambda level: -np.abs(curves[level] - curves[first]).sum())
        return [first, *sorted(others[: MOST_LEVELS - 1])]

    def curves(self, problems: Sequence[str]) -> Curves:
        """Each problem has the same weight. Lines end with the largest of their budgets."""
        anytime = self._anytime
        end = np.searchsorted(anytime.steps, max(anytime.targets[name].budget for name in problems)) + 1
        return {
            place: np.mean([anytime.distribution(self.problems[name][level]) for name in problems], 0)[:end]
            for place, level in enumerate(self.shown)
            if level in self.problems[problems[0]]
        }

    def rows(self, problem: str, columns: dict[str, int]) -> list[dict[str, str | Entry]]:
        rows: list[dict[str, str | Entry]] = []
        for level, name in zip(self.shown, self.names, strict=True):
            if cells := self.problems[problem].get(level):
                times = self._anytime.running_times(cells)
                rows.append(self.keys(problem, name) | {k: _time(times, at) for k, at in columns.items()})
        return rows

    def keys(self, problem: str, level: str) -> dict[str, str | Entry]:
        return {
            "problem": problem,
            "setting" if self._factor.kind == "parameter" else self._factor.kind: level,
        }


def _tables(anytime: Anytime, levels: _Levels, problems: Sequence[str]) -> list[Table]:
    near, far = [], []
    for problem in problems:
        targets = anytime.targets[problem]
        if targets.optimum is not None:
            near += levels.rows(problem, _COCO_COLUMNS)
        else:
            texts = _distinct_texts(targets.fitness[list(_QUANTILE_COLUMNS.values())].tolist())
            far.append(levels.keys(problem, "(target)") | dict(zip(_QUANTILE_COLUMNS, texts, strict=True)))
            far += levels.rows(problem, _QUANTILE_COLUMNS)
    kinds = {
        "running-times": (near, "to come within each distance of the optimum"),
        "running-times-own-targets": (far, "to reach targets from the sweep's data"),
    }
    remark = "with the runs that succeed if not all do"
    return [
        make_table(name, f"Expected evaluations {goal}, {remark}", rows, 2)
        for name, (rows, goal) in kinds.items()
        if rows
    ]


def _lead(anytime: Anytime, levels: _Levels, design: Design, problems: Sequence[str]) -> str:
    own = [printable(name) for name in levels.problems if anytime.targets[name].optimum is None]
    parts = [
        f"Each line is the share of {TARGETS} targets that a run has reached, on average. A failed run"
        " reaches none. Higher and further left is better."
    ]
    if len(own) < len(levels.problems):
        parts.append("The targets are COCO's, from 1e2 to 1e-8 away from the optimum.")
    if own:
        parts.append(
            f"On {some(own)}, the optimum is unknown or out of reach, and the targets are quantiles of the"
            " values that the runs passed through."
        )
    if len(design.factors) > 1:
        parts.append("Each line and row pools the other factors.")
        if not anytime.runs.all():
            parts.append("Some cells have no runs yet, so lines may pool different settings.")
    if len(levels.everywhere) > len(levels.shown):
        parts.append(
            f"Of {len(levels.everywhere):,} levels, these are the first and those that differ most from it."
        )
    if len(problems) < len(levels.problems):
        parts.append(f"The panels and tables show {len(problems)} of {len(levels.problems):,} problems.")
    return " ".join([*parts, "The curves for a fixed budget are under “Convergence”."])


def anytime_section(
    reader: Reader, design: Design, factor: Factor, problems: Sequence[str], folder: Folder
) -> Section:
    """By level of the factor. The pool has all problems, and only the given ones are shown singly."""
    section = Section("Anytime performance")
    if not has_traces(reader.manifest):
        return section
    anytime = read_anytime(reader)
    levels = _Levels(anytime, reader.manifest, factor, design.numbers[factor])
    problems = [problem for problem in problems if problem in levels.problems][:MOST_PANELS]

    def draw(name: str, title: str, panels: dict[str, Curves]) -> None:
        figure = distributions(title, anytime.steps, levels.names, panels)
        section.figures.append(folder.figure(name, title, figure))

    if len(levels.common) > 1:
        title = f"Run-time distributions over {count(len(levels.common), 'problem')}"
        draw("run-times-all", title, {"": levels.curves(levels.common)})
    for batch in batched(problems, PANELS_A_FIGURE, strict=False):
        panels = {problem: levels.curves([problem]) for problem in batch}
        draw("run-times", "Run-time distributions by problem", panels)
    section.lead = _lead(anytime, levels, design, problems)
    section.tables = [folder.table(table) for table in _tables(anytime, levels, problems)]
    section.folded = len(problems) > 4
    return section
