"""The analysis of a whole sweep: which comparisons it makes, and which of them it cannot."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hpcevo.analysis.adjustment import adjust
from hpcevo.analysis.answers import Analysis, CellResult, Draws, Judged, LevelResult
from hpcevo.analysis.comparison import Comparison, compare, interact
from hpcevo.analysis.design import GENERATOR, Design, factor_name
from hpcevo.analysis.grouping import grouped
from hpcevo.analysis.intervals import ALPHA
from hpcevo.analysis.looks import FirstPlan
from hpcevo.analysis.measures import Measure, ValueReader, make_measure
from hpcevo.analysis.obstacles import Obstacle
from hpcevo.analysis.pairing import Match, Pairing
from hpcevo.analysis.runs import Runs
from hpcevo.analysis.samples import Sample, make_samples
from hpcevo.analysis.summary import summarise
from hpcevo.core.errors import InputError
from hpcevo.core.factors import Factor
from hpcevo.core.manifest import Manifest
from hpcevo.core.measures import find_measure

DrawReader = Callable[[Sequence[Sample]], list[Draws]]


class Question(NamedTuple):
    """The factor to compare, with a reference and a measure if they are not the sweep's own."""

    by: str
    reference: Any = None
    measure: str | None = None


def _cell_results(
    manifest: Manifest, design: Design, measure: Measure, read_draws: DrawReader
) -> list[CellResult]:
    samples = make_samples(manifest, measure, design.settings)
    columns = manifest.cells, design.settings, samples, summarise(samples, measure.runs), read_draws(samples)
    results = [
        CellResult(place, *fields, list(design.changes[place]), design.is_combination(place))
        for place, fields in enumerate(zip(*columns, strict=True))
    ]
    for place, result in enumerate(results):
        if not result.is_baseline and (baseline := design.relative(place, {})) is not None:
            result.baseline = results[baseline]
        if result.is_combination:
            singles = [design.relative(place, dict([change])) for change in design.changes[place].items()]
            if None not in singles:
                result.singles = [results[single] for single in singles if single is not None]
    return results


def _is_random(result: CellResult, slot: str, manifest: Manifest) -> bool:
    """Whether the slot's values differ from run to run.

    A slot that is not seeded repeats one sequence. Any two uses of a sequence differ in their luck, and
    enough seeds would make that look like an effect.
    """
    return slot in result.cell.seeded or not manifest.generators[result.cell.generators[slot]].reproducible


def _is_replicated(result: CellResult, manifest: Manifest) -> bool:
    """Whether all that its runs draw differs from run to run."""
    if len(result.cell.seeded) == len(result.cell.generators):
        return True
    return all(_is_random(result, slot, manifest) for slot, mean in result.draws.items() if mean)


class _Judge:
    """Makes each comparison once, however many results ask for it."""

    def __init__(self, manifest: Manifest, design: Design, measure: Measure, cells: list[CellResult]) -> None:
        self._manifest, self._design, self._cells = manifest, design, cells
        self._pairing = Pairing(measure, [result.sample for result in cells])
        self._made: dict[tuple[Match, ...], Comparison | Obstacle] = {}
        self._made_for: dict[Factor, list[tuple[Match, ...]]] = defaultdict(list)
        self._families: dict[CellResult, Match] = {}
        self.obstacle = Obstacle.STOP_RULE if manifest.cull else None

    def _unfit(self, factor: Factor, match: Match) -> Obstacle | None:
        """Why these two cells say nothing about the factor, whatever their results."""
        ours, theirs = self._cells[match[0]], self._cells[match[1]]
        if factor != GENERATOR:
            replicated = _is_replicated(ours, self._manifest) and _is_replicated(theirs, self._manifest)
            return None if replicated else Obstacle.PARTLY_SEEDED
        if not ours.sample:
            return None
        labels = ours.cell.generators
        tried = [slot for slot in labels if labels[slot] != theirs.cell.generators[slot] and ours.draws[slot]]
        if not tried:
            return Obstacle.NO_DRAWS
        return None if any(_is_random(ours, slot, self._manifest) for slot in tried) else Obstacle.NOT_SEEDED

    def _compare(
        self, pairing: Pairing, factor: Factor, keys: Sequence[Sequence[Match]]
    ) -> list[Comparison | Obstacle]:
        levels = {other: numbers for other, numbers in self._design.numbers.items() if other != factor}
        return compare(pairing, keys, levels)

    def _decide(self, factor: Factor, asked: Sequence[tuple[Judged, list[Match]]]) -> None:
        waiting = []
        for result, matches in asked:
            result.obstacle = self.obstacle or result.obstacle
            if not result.obstacle:
                waiting.append((result, tuple(matches)))
        new = [matches for _, matches in waiting if matches not in self._made]
        self._made.update(zip(new, self._compare(self._pairing, factor, new), strict=True))
        self._made_for[factor] += new
        for result, key in waiting:
            made = self._made[key]
            if isinstance(made, Obstacle):
                result.obstacle = made
            else:
                result.comparison = made

    def cells(self) -> None:
        """Compare each cell with its baseline, and each combination with its parts."""
        asked: list[tuple[Judged, list[Match]]] = []
        for result in self._cells:
            if result.baseline:
                match = result.index, result.baseline.index
                result.obstacle = self._unfit(GENERATOR, match)
                asked.append((result, [match]))
            elif not result.is_baseline:
                result.obstacle = self.obstacle or Obstacle.NO_PAIRS
        self._decide(GENERATOR, asked)
        self._families = families = {
            result: family for result in self._cells if (family := self._family(result))
        }
        tests = interact(self._pairing, list(families.values()))
        for result, test in zip(families, tests, strict=True):
            result.interaction = test

    def _family(self, result: CellResult) -> Match | None:
        if self.obstacle or not (result.baseline and result.singles):
            return None
        changed = [result, *result.singles]
        if len({slot for each in changed for slot in each.tried}) < 2:  # it is one of its own parts
            return None
        return tuple(each.index for each in (*changed, result.baseline))

    def levels(self, factor: Factor, reference: int | None) -> list[LevelResult]:
        """For each level, a result on each problem, and then one that pools them if they are several."""
        results = []
        for contrast, matches in self._design.contrasts(factor, reference):
            unfit = {match: self._unfit(factor, match) for match in matches}
            problems = grouped(matches, lambda match: self._cells[match[0]].cell.problem)
            own = [LevelResult(factor, contrast, *each) for each in problems.items()]
            if len(own) > 1:
                overall = LevelResult(factor, contrast, None, matches)
                for result in own:
                    result.overall = overall
                own.append(overall)
            for result in own:
                if fit := [match for match in result.matches if not unfit[match]]:
                    result.matches = fit
                else:
                    result.obstacle = unfit[result.matches[0]]
            results += own
        self._decide(factor, [(result, result.matches) for result in results])
        return results

    def add_planned(self, plan: FirstPlan) -> None:
        """Give each test that the first plan has its twin on that plan's seeds, if they are all done."""
        samples = [result.sample for result in self._cells]
        planned = samples[: plan.cells]
        done = (np.searchsorted(sample.prefix, [plan.seeds.start, plan.seeds.stop]) for sample in planned)
        if any(end - first < len(plan.seeds) for first, end in done):
            return
        is_extended = any(len(sample.prefix) > len(plan.seeds) for sample in planned)
        pairing = Pairing(self._pairing.measure, samples, plan.seeds) if is_extended else None
        pairs: list[tuple[Any, Any]] = []
        for factor, keys in self._made_for.items():
            keys = [key for key in keys if max(map(max, key)) < len(planned)]
            tests = [self._made[key] for key in keys]
            pairs += zip(tests, self._compare(pairing, factor, keys) if pairing else tests, strict=True)
        families = {result: cells for result, cells in self._families.items() if max(cells) < len(planned)}
        joint = [result.interaction for result in families]
        pairs += zip(joint, interact(pairing, list(families.values())) if pairing else joint, strict=True)
        for test, twin in pairs:
            if isinstance(test, Comparison) and isinstance(twin, Comparison):
                test.planned = twin

    def tests(self) -> list[Comparison]:
        made = [test for test in self._made.values() if isinstance(test, Comparison)]
        return made + [result.interaction for result in self._cells if result.interaction]


class Source(NamedTuple):
    """What an analysis takes from a sweep."""

    manifest: Manifest
    runs: Runs
    read_draws: DrawReader
    """Gives each sample's draws, whose columns are too many to hold in `runs`."""
    read_values: ValueReader
    first_plan: FirstPlan | None


def analyse(source: Source, question: Question | None = None) -> Analysis:
    """Summarise every cell, and judge every factor that varies.

    With a question, the result keeps only its factor. The adjustment is still over all, so its verdicts are
    the report's.
    """
    manifest, design = source.manifest, Design(source.manifest)
    kept, references, name = design.factors, {}, manifest.measure
    if question:
        name = find_measure(str(question.measure or name), manifest.columns)
        kept = [design.find_factor(str(question.by))]
        if question.reference is not None:
            references[kept[0]] = design.find_level(kept[0], question.reference)
    measure = make_measure(manifest, source.runs, name, source.read_values)
    cells = _cell_results(manifest, design, measure, source.read_draws)
    judge = _Judge(manifest, design, measure, cells)
    judge.cells()
    factors = {factor: judge.levels(factor, references.get(factor)) for factor in design.factors}
    if question and not factors[kept[0]]:
        raise InputError(f"no cell differs from one at the reference in {factor_name(kept[0])} alone")
    if source.first_plan:
        judge.add_planned(source.first_plan)
    tests = judge.tests()
    adjust(tests, measure.margin)
    factors = {factor: factors[factor] for factor in kept if factors[factor]}
    return Analysis(manifest, design, measure, cells, factors, tests, judge.obstacle)


def rivals(analysis: Analysis, measure: str, groups: Sequence[Sequence[int]]) -> list[list[int]]:
    """For each group of cells, those that the runs cannot tell from its first.

    The first may have been chosen for its results, so Bonferroni's correction is for all pairs in all groups.
    """
    manifest = analysis.manifest
    own = make_measure(manifest, analysis.runs, measure, partial(getattr, analysis.runs))
    samples = make_samples(manifest, own, [result.setting for result in analysis.cells])
    matches = [(cell, group[0]) for group in groups for cell in group[1:]]
    tests = compare(Pairing(own, samples), [[match] for match in matches])
    pairs = sum(len(group) * (len(group) - 1) // 2 for group in groups)
    apart = set()
    for match, test in zip(matches, tests, strict=True):
        is_fair = not analysis.obstacle and all(_is_replicated(analysis.cells[at], manifest) for at in match)
        if is_fair and isinstance(test, Comparison) and test.p * pairs <= ALPHA:
            apart.add(match)
    return [[cell for cell in group[1:] if (cell, group[0]) not in apart] for group in groups]
