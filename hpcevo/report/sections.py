"""The sections of the page, in the order in which they are read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from matplotlib.figure import Figure

from hpcevo.algorithms import find_algorithm
from hpcevo.analysis.answers import Analysis
from hpcevo.analysis.grouping import grouped
from hpcevo.analysis.importance import importance
from hpcevo.analysis.traces import MOST_RUNS, read_convergence
from hpcevo.core.errors import InputError
from hpcevo.core.factors import Factor
from hpcevo.generators import make_generator
from hpcevo.job.trust import sweep_files
from hpcevo.report import details, exhibits, tables, verdicts
from hpcevo.report.anytime import anytime_section, leading_factor
from hpcevo.report.background import in_background
from hpcevo.report.figures import means, portraits, progress
from hpcevo.report.figures.boxes import boxes
from hpcevo.report.figures.heat_map import heat_map
from hpcevo.report.folder import Folder, SavedTable
from hpcevo.report.groups import Sheet, axis_lines, by_problem, make_groups, make_sheets
from hpcevo.report.importance import importance_section
from hpcevo.report.names import own_axes, printable
from hpcevo.report.numbers import count
from hpcevo.report.section import Section
from hpcevo.report.selection import FULL, SHORT, along, is_large, shown_cells
from hpcevo.report.suites import suite_section
from hpcevo.store import Reader

MOST_LINES = 24
MOST_BARS = 100
MOST_PORTRAITS = 12
"""In one figure."""


class Sections:
    """Makes each section, and saves its figures and tables."""

    def __init__(
        self, reader: Reader, analysis: Analysis, folder: Folder, trust: bool, papers: exhibits.Papers
    ) -> None:
        self._reader, self._analysis, self._folder, self._papers = reader, analysis, folder, papers
        self._manifest = analysis.manifest
        self._files = sweep_files(self._manifest, trust)
        self._limits = SHORT if is_large(analysis) else FULL
        self._cells = shown_cells(analysis)
        self._groups = make_groups(self._cells, self._manifest)
        self._sheets = make_sheets(self._groups, self._manifest)
        everything = grouped(analysis.cells, lambda result: result.cell.problem)
        self._problems = {problem: everything[problem] for problem in by_problem(self._groups)}
        """All the cells of each problem that is shown."""
        self.abridgement = ""
        if is_large(analysis):
            self.abridgement = (
                f"The verdicts rest on all {len(analysis.cells):,} cells. The tables and figures of single"
                f" cells show {len(self._cells):,} of them, and prefer those that differ from their baseline."
            )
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
        telling = sorted(
            range(len(fitting)), key=lambda place: not any(r.differs for r in fitting[place].cells)
        )
        shown = [fitting[place] for place in sorted(telling[: self._limits.figures])]
        for subject in shown:
            if figure := draw(subject):
                description = printable(f"{section.title}: {subject.title}")
                section.figures.append(self._folder.figure(f"{name}-{subject.title}", description, figure))
        if (left_out := len(subjects) - len(shown)) and not self.abridgement:
            self.omissions.append(
                f"“{printable(section.title)}” leaves out {count(left_out, 'figure')}, as too many or too"
                " crowded. The tables have every cell."
            )
        return section

    def _verdicts(self) -> Section:
        factors = [
            own for own in verdicts.reported(self._analysis).values() if any(r.comparison for r in own)
        ]
        lead = (
            "Each level is set against a reference, on runs that agree in the seed and in all other factors. "
        )
        lead += verdicts.legend([result for own in factors for result in own])
        made = [verdicts.overview(self._analysis, own, self._limits.rows) for own in factors]
        return Section("Verdicts by factor", lead, tables=self._tables(made))

    def _every_level(self) -> Section:
        factors = verdicts.reported(self._analysis).values()
        made = [verdicts.tests_table(self._analysis, own, self._limits.rows) for own in factors]
        return Section("Every level", tables=self._tables(made), folded=True)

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
        # Settings of one algorithm alone have the figures along their axes.
        sheets = [
            sheet
            for sheet in self._sheets
            if len(self._manifest.algorithms) > 1 or not all(result.is_baseline for result in sheet.cells)
        ]
        section = Section("Means with their intervals", lead)
        return self._drawn(
            section, "bars", sheets, lambda sheet: means.bars(sheet, self._analysis), MOST_BARS
        )

    def _boxes(self) -> Section:
        lead = "A box holds the middle half of a cell's runs, with their median. Its whiskers span them all."
        section = Section("The runs", lead)
        return self._drawn(section, "runs", self._sheets, lambda s: boxes(s, self._analysis), MOST_BARS)

    def _axis(self, axis: str) -> Section:
        def draw(sheet: Sheet) -> Figure | None:
            cells = along(problems[sheet.title], axis, self._manifest, MOST_LINES)
            lines = axis_lines(make_groups(cells, self._manifest), axis, self._manifest)
            shown = {
                name: dict(list(panel.items())[:MOST_LINES])
                for name, panel in list(lines.items())[: self._limits.panels]
            }
            is_whole = shown == lines and len(cells) == len(problems[sheet.title])
            title = sheet.title if is_whole else f"{sheet.title} (some of its cells)"
            return means.along_axis(title, axis, shown, self._analysis)

        # Thousands of generators would not fit either, so only those that are shown elsewhere are drawn.
        arrangements = {(result.cell.slot, result.cell.generator) for result in self._cells}
        problems = {
            problem: [
                result
                for result in results
                if axis in own_axes(result.cell, self._manifest)
                and (result.cell.slot, result.cell.generator) in arrangements
            ]
            for problem, results in self._problems.items()
        }
        sheets = [Sheet(problem, {}) for problem, own in problems.items() if any(r.sample for r in own)]
        section = Section(f"Along {axis}", "Means with their 95% intervals.")
        return self._drawn(section, f"along-{axis}", sheets, draw)

    def _axes(self) -> list[Section]:
        """Where not all fit, those that have an effect come first."""
        axes = self._manifest.axes
        if len(axes) > self._limits.axes:
            axes = sorted(axes, key=lambda a: not verdicts.matters(self._analysis, Factor("parameter", a)))
        return [self._axis(axis) for axis in axes[: self._limits.axes]]

    def _solved(self) -> Section:
        section = Section("Share solved", "The share of a cell's runs that are solved within each cost.")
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

    def _exhibits(self, label: str, records: list[dict[str, Any]]) -> list[Section]:
        several = len(self._manifest.algorithms) > 1
        sections = []
        try:
            algorithm = find_algorithm(self._manifest.algorithms[label].reference, self._files)
            arguments = self._reader, self._analysis, records, label, algorithm, self._papers
            for exhibit in exhibits.make_exhibits(*arguments):
                section = Section(exhibit.title, findings=list(exhibit.findings))
                if several:
                    exhibit = replace(
                        exhibit, name=f"{exhibit.name}-{label}", title=f"{exhibit.title} ({label})"
                    )
                    section = Section(
                        exhibit.title, findings=[f"{label}: {text}" for text in exhibit.findings]
                    )
                if exhibit.figure:
                    section.figures.append(self._folder.figure(exhibit.name, exhibit.title, exhibit.figure))
                section.tables = self._tables([exhibits.exhibit_table(exhibit)])
                sections.append(section)
        except (Exception, SystemExit) as error:  # the user's code may be gone or broken
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            omission = f"The algorithm's own sections, if it has any, are left out: {cause}"
            if omission not in self.omissions:
                self.omissions.append(omission)
        return sections

    def _portraits(self) -> Section:
        uniforms = {}
        used = {label for result in self._cells for label in result.cell.generators.values()}
        infos = [(label, info) for label, info in self._manifest.generators.items() if label in used]
        for label, info in infos[: self._limits.figures * MOST_PORTRAITS]:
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
        lead = "The exports have every run's solution exactly."
        if any(info.symbols for info in self._manifest.problems.values()):
            lead = f"Formulas are expanded, and their constants rounded to six digits. {lead}"
        made = details.solution_tables(self._reader, self._analysis, self._problems)
        return Section("Best solutions", lead, tables=self._tables(made))

    def _every_cell(self) -> Section:
        problems = grouped(
            (r for group in self._groups for r in group.cells), lambda result: result.cell.problem
        )
        kinds = tables.cell_table, tables.comparison_table
        made = [kind(self._analysis, *problem) for problem in problems.items() for kind in kinds]
        return Section(
            "The cells shown" if self.abridgement else "Every cell", tables=self._tables(made), folded=True
        )

    def _appendices(self) -> list[Section]:
        return [
            self._portraits(),
            Section("Draws by slot", tables=self._tables(details.draw_tables(self._analysis, self._cells))),
            self._solutions(),
            Section("Failures", tables=self._tables(details.failure_tables(self._reader, self._analysis))),
            self._every_level(),
            self._every_cell(),
        ]

    def _of_each_cell(self) -> tuple[list[Section], list[str]]:
        """The sections that take longest to draw, and what they leave out."""
        before = len(self.omissions)
        sections = [self._bars(), self._boxes(), self._solved(), self._seeds()]
        omitted, self.omissions[before:] = self.omissions[before:], []
        return sections, omitted

    def results(self, records: list[dict[str, Any]]) -> list[Section]:
        """Those that have something to show."""
        algorithms = list(self._manifest.algorithms)[: FULL.figures]
        with in_background(self._of_each_cell) as of_each_cell:
            design = self._analysis.design
            shares = importance(self._analysis, design)
            leading = leading_factor(design, shares)
            overview = [
                self._verdicts(),
                suite_section(self._analysis, self._limits, self._folder),
                self._heat_maps(),
                importance_section(self._analysis, shares, self._folder),
                self._means(),
            ]
            specific = [
                *self._axes(),
                *(one for label in algorithms for one in self._exhibits(label, records)),
            ]
            traced = [
                anytime_section(self._reader, design, leading, list(self._problems), self._folder),
                self._convergence(),
            ]
            appendices = self._appendices()
            (intervals, spreads, solved, seeds), omitted = of_each_cell()
        self.omissions += omitted
        sections = [*overview, intervals, spreads, *specific, solved, *traced, seeds, *appendices]
        return [section for section in sections if section.figures or section.tables or section.findings]

    def provenance(self) -> list[SavedTable]:
        return self._tables(details.provenance_tables(self._manifest, self._cells, self._reader.launches))
