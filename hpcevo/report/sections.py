"""The sections of the page, in the order in which they are read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from matplotlib.figure import Figure

from hpcevo.analysis.sweep import Analysis, CellResult
from hpcevo.analysis.traces import MOST_RUNS, read_convergence
from hpcevo.core.errors import InputError
from hpcevo.generators import make_generator
from hpcevo.job.trust import sweep_files
from hpcevo.report import details, exhibits, tables
from hpcevo.report.figures import means, portraits, progress
from hpcevo.report.figures.heat_map import heat_map
from hpcevo.report.folder import Folder, SavedFigure, SavedTable
from hpcevo.report.layout import Sheet, axis_lines, by_problem, grouped, make_groups, make_sheets, printable
from hpcevo.report.numbers import count
from hpcevo.store import Reader

MOST_FIGURES = 24
"""Of one kind."""
MOST_PANELS = 16
MOST_LINES = 24
MOST_BARS = 100
MOST_PORTRAITS = 12
"""In one figure."""


@dataclass
class Section:
    title: str
    lead: str = ""
    """How to read it."""
    findings: list[str] = field(default_factory=list)
    figures: list[SavedFigure] = field(default_factory=list)
    tables: list[SavedTable] = field(default_factory=list)
    folded: bool = False
    """Whether its tables are closed at first."""


def _differs(results: Iterable[CellResult]) -> bool:
    return any(result.verdict in ("better", "worse") for result in results)


class Sections:
    """Makes each section, and saves its figures and tables."""

    def __init__(self, reader: Reader, analysis: Analysis, folder: Folder, trust: bool) -> None:
        self._reader, self._analysis, self._folder = reader, analysis, folder
        self._manifest = analysis.manifest
        self._files = sweep_files(self._manifest, trust)
        self._groups = make_groups(analysis)
        self._sheets = make_sheets(self._groups, self._manifest)
        self.omissions: list[str] = []
        """What could not be made, and why."""

    def _tables(self, made: Iterable[tables.Table | None]) -> list[SavedTable]:
        return [self._folder.table(table) for table in made if table]

    def _drawn(
        self,
        section: Section,
        name: str,
        subjects: Sequence[Any],
        draw: Callable[[Any], Figure | None],
        most_labels: int = 0,
    ) -> Section:
        """Add a figure for each subject that has few enough labels. They are sheets or groups."""
        fitting = [each for each in subjects if not most_labels or len(each.labels) <= most_labels]
        telling = sorted(range(len(fitting)), key=lambda place: not _differs(fitting[place].cells))
        shown = [fitting[place] for place in sorted(telling[:MOST_FIGURES])]
        for subject in shown:
            if figure := draw(subject):
                description = printable(f"{section.title}: {subject.title}")
                section.figures.append(self._folder.figure(f"{name}-{subject.title}", description, figure))
        if left_out := len(subjects) - len(shown):
            self.omissions.append(
                f"“{printable(section.title)}” leaves out {count(left_out, 'figure')}, as too many or too"
                " crowded. The tables have every cell."
            )
        return section

    def _means(self) -> Section:
        made = tables.mean_tables(self._analysis, self._groups) if self._sheets else []
        return Section("Means", tables.legend(made, self._analysis), tables=self._tables(made))

    def _heat_maps(self) -> Section:
        lead = (
            "Each box has a cell's mean, and below it the effect against the baseline. The colour shows the"
            " size of the gap, and the mark whether it is real: + better, − worse, = equivalent, ? undecided."
        )
        groups = [
            g for g in self._groups if any(r.comparison for row in g.rows.values() for r in row.values())
        ]
        return self._drawn(
            Section("Slots and generators", lead), "heat-map", groups, lambda g: heat_map(g, self._analysis)
        )

    def _bars(self) -> Section:
        lead = (
            "Each interval is for one mean alone, and a dotted line marks the baseline. Verdicts come from"
            " the paired tests, and not from whether intervals overlap."
        )
        sheets = [sheet for sheet in self._sheets if not all(result.is_baseline for result in sheet.cells)]
        section = Section("Means with their intervals", lead)
        return self._drawn(
            section, "bars", sheets, lambda sheet: means.bars(sheet, self._analysis), MOST_BARS
        )

    def _axis(self, axis: str) -> Section:
        def draw(sheet: Sheet) -> Figure | None:
            lines = axis_lines(problems[sheet.title], axis, self._manifest)
            shown = {
                name: dict(list(panel.items())[:MOST_LINES])
                for name, panel in list(lines.items())[:MOST_PANELS]
            }
            title = sheet.title + " (the first settings only)" * (shown != lines)
            return means.along_axis(title, axis, shown, self._analysis)

        problems = by_problem(self._groups)
        sheets = [
            Sheet(problem, {})
            for problem, own in problems.items()
            if any(r.sample for g in own for r in g.cells)
        ]
        return self._drawn(
            Section(f"Along {axis}", "Means with their 95% intervals."), f"along-{axis}", sheets, draw
        )

    def _solved(self) -> Section:
        section = Section("Share solved", "The share of a cell's runs that are solved by each generation.")
        sheets = [sheet for sheet in self._sheets if progress.has_solved_shares(sheet, self._analysis)]
        return self._drawn(
            section, "solved", sheets, lambda s: progress.solved_shares(s, self._analysis), MOST_LINES
        )

    def _convergence(self) -> Section:
        def draw(sheet: Sheet) -> Figure | None:
            return progress.convergence(sheet, read_convergence(self._reader, self._analysis, sheet.cells))

        lead = (
            f"The best fitness so far, over up to {MOST_RUNS} runs of each cell. A run that has ended keeps"
            " its last value. Where lines are few, a band holds the middle half of the runs."
        )
        sheets = self._sheets if "trace_best" in self._manifest.columns else []
        return self._drawn(Section("Convergence", lead), "convergence", sheets, draw, MOST_LINES)

    def _seeds(self) -> Section:
        lead = "The mean and its 95% interval as seeds are added"
        lead += ", for the cells whose verdicts are least settled." if self._analysis.comparisons else "."
        section = Section("How many seeds?", lead)
        return self._drawn(section, "seeds", self._sheets, lambda s: means.running_means(s, self._analysis))

    def _exhibits(self, records: list[dict[str, Any]]) -> list[Section]:
        sections = []
        try:
            for exhibit in exhibits.make_exhibits(self._reader, self._analysis, records, self._files):
                figures = (
                    [self._folder.figure(exhibit.name, exhibit.title, exhibit.figure)]
                    if exhibit.figure
                    else []
                )
                saved = self._tables([exhibits.exhibit_table(exhibit)])
                sections.append(Section(exhibit.title, "", list(exhibit.findings), figures, saved))
        except (Exception, SystemExit) as error:  # the user's code may be gone or broken
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            self.omissions.append(f"The algorithm's own sections, if it has any, are left out: {cause}")
        return sections

    def _portraits(self) -> Section:
        uniforms = {}
        for label, info in list(self._manifest.generators.items())[: MOST_FIGURES * MOST_PORTRAITS]:
            try:
                generator = make_generator({"name": info.name, **info.options}, self._files)
                if generator.revision != info.revision:
                    raise InputError("it has changed since the sweep ran")
                uniforms[label] = generator.reference(1).uniforms(portraits.DRAWS)
            except InputError as error:
                self.omissions.append(f"The generator {label} is not drawn: {error}")
        lead = (
            f"A histogram of {portraits.DRAWS:,} values from seed 1, and {portraits.POINTS:,} of them against"
            " the value before, with their correlation r. Independent uniform values fill the square evenly."
        )
        section, labels = Section("The generators", lead), list(uniforms)
        for start in range(0, len(labels), MOST_PORTRAITS):
            some = {label: uniforms[label] for label in labels[start : start + MOST_PORTRAITS]}
            description = printable(f"Histograms and lag plots of {', '.join(some)}")
            section.figures.append(self._folder.figure("generators", description, portraits.portraits(some)))
        return section

    def _solutions(self) -> Section:
        lead = "Formulas are expanded, and their constants rounded to six digits. " * any(
            info.symbols for info in self._manifest.problems.values()
        )
        lead += "The exports have every run's solution exactly."
        return Section(
            "Best solutions", lead, tables=self._tables(details.solution_tables(self._reader, self._analysis))
        )

    def _every_cell(self) -> Section:
        problems = grouped(
            (r for group in self._groups for r in group.cells), lambda result: result.cell.problem
        )
        kinds = tables.cell_table, tables.comparison_table
        made = [kind(self._analysis, *problem) for problem in problems.items() for kind in kinds]
        return Section("Every cell", tables=self._tables(made), folded=True)

    def results(self, records: list[dict[str, Any]]) -> list[Section]:
        """Those that have something to show."""
        sections = [
            self._heat_maps(),
            self._means(),
            self._bars(),
            *map(self._axis, self._manifest.axes),
            *self._exhibits(records),
            self._solved(),
            self._convergence(),
            self._seeds(),
            self._portraits(),
            Section("Draws by slot", tables=self._tables(details.draw_tables(self._analysis))),
            self._solutions(),
            Section("Failures", tables=self._tables(details.failure_tables(self._reader, self._analysis))),
            self._every_cell(),
        ]
        return [section for section in sections if section.figures or section.tables or section.findings]

    def provenance(self) -> list[SavedTable]:
        return self._tables(details.provenance_tables(self._manifest, self._reader.launches))
