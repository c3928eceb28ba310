"""Arranges cells by problem and setting, with slots as rows and generators as columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hpcevo.analysis.answers import CellResult
from hpcevo.analysis.grouping import grouped
from hpcevo.core.manifest import Manifest
from hpcevo.report.names import arrangement_name, own_axes, place_name, seeded_note, setting_name


def merged_labels(rows: Iterable[Mapping[str, CellResult]]) -> list[str]:
    """The labels of all the rows, in the order of the fullest."""
    return list(dict.fromkeys(label for row in sorted(rows, key=len, reverse=True) for label in row))


@dataclass(frozen=True)
class Group:
    """The cells of one problem at one setting."""

    title: str
    cells: list[CellResult]
    rows: dict[str, dict[str, CellResult]]
    """Each slot's cells by generator. Every row has its baseline, so one cell may be in many."""

    @property
    def is_lone(self) -> bool:
        """Whether it is a baseline with nothing to compare."""
        return len(self.cells) == 1 and self.cells[0].is_baseline and not self.rows

    @property
    def generators(self) -> list[str]:
        """The columns."""
        return merged_labels(self.rows.values())

    @property
    def others(self) -> list[CellResult]:
        """The cells that have no place in the rows, each after those that it is compared with."""
        placed = {result for row in self.rows.values() for result in row.values()}
        left = [result for result in self.cells if result not in placed or result.is_combination]
        left.sort(key=lambda result: not result.is_combination)
        related = (
            each for result in left for each in (result.baseline, *(result.singles or ()), result) if each
        )
        families = grouped(dict.fromkeys(related), lambda result: result.baseline or result)
        return [result for family in families.values() for result in family]


def _rows(results: list[CellResult], manifest: Manifest) -> dict[str, dict[str, CellResult]]:
    slots = [*results[0].cell.generators, "all"]
    rows: dict[str, dict[str, CellResult]] = {}
    for result in sorted(
        (r for r in results if r.cell.slot in slots), key=lambda r: slots.index(r.cell.slot)
    ):
        cell = result.cell
        implied = cell.generators if cell.slot == "all" else [cell.slot]
        row = rows.setdefault(cell.slot + seeded_note(cell, manifest, implied), {})
        if result.baseline:
            row[manifest.baseline] = result.baseline
        row[cell.generator] = result
    return rows


def make_groups(cells: Iterable[CellResult], manifest: Manifest) -> list[Group]:
    problems = {label: place for place, label in enumerate(manifest.problems)}
    ordered = sorted(cells, key=lambda result: problems[result.cell.problem])
    return [
        Group(place_name(results[0].cell, manifest), results, _rows(results, manifest))
        for results in grouped(ordered, lambda result: result.setting).values()
    ]


@dataclass(frozen=True)
class Sheet:
    """The cells of one figure: its panels by title, and each panel's cells by label."""

    title: str
    panels: dict[str, dict[str, CellResult]]

    @property
    def labels(self) -> list[str]:
        return merged_labels(self.panels.values())

    @property
    def cells(self) -> list[CellResult]:
        return list(dict.fromkeys(result for panel in self.panels.values() for result in panel.values()))


def by_problem(groups: Sequence[Group]) -> dict[str, list[Group]]:
    return grouped(groups, lambda group: group.cells[0].cell.problem)


def _panels(group: Group, manifest: Manifest) -> Iterator[tuple[str, dict[str, dict[str, CellResult]]]]:
    if group.rows:
        yield "", group.rows
    if others := {arrangement_name(result.cell, manifest): result for result in group.others}:
        yield "" if group.is_lone else ", combinations", {"": others}


def make_sheets(groups: Sequence[Group], manifest: Manifest) -> list[Sheet]:
    """One for a group's slots and one for its combinations, or one for all settings of a baseline alone."""
    sheets = []
    for problem, own in by_problem(groups).items():
        lone = {setting_name(g.cells[0].cell, manifest): g.cells[0] for g in own if g.is_lone}
        sheets += [Sheet(problem, {"": lone})] if lone else []
        sheets += [
            Sheet(group.title + suffix, panels)
            for group in own
            if not group.is_lone
            for suffix, panels in _panels(group, manifest)
        ]
    return [sheet for sheet in sheets if any(result.sample for result in sheet.cells)]


def axis_lines(
    groups: Sequence[Group], axis: str, manifest: Manifest
) -> dict[str, dict[str, list[CellResult]]]:
    """One problem's lines along an axis, by panel and label. Other factors make panels, or else lines."""
    lines: dict[str, dict[str, list[CellResult]]] = {}
    for group in groups:
        if axis not in own_axes(group.cells[0].cell, manifest):
            continue
        rest = setting_name(group.cells[0].cell, manifest, without=axis)
        for suffix, panels in _panels(group, manifest):
            for slot, cells in panels.items():
                title = "" if group.is_lone else ", ".join(filter(None, [slot or suffix[2:], rest]))
                for label, result in cells.items():
                    lines.setdefault(title, {}).setdefault(rest if group.is_lone else label, []).append(
                        result
                    )
    return lines
