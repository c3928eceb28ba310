"""What a sweep shows, in plain sentences."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest

from hpcevo.analysis.answers import Analysis, CellResult
from hpcevo.analysis.comparison import Comparison
from hpcevo.analysis.design import GENERATOR, changes
from hpcevo.analysis.grouping import grouped
from hpcevo.analysis.obstacles import Obstacle
from hpcevo.report import numbers, verdicts
from hpcevo.report.names import (
    MOST_NAMED,
    arrangement_name,
    factor_names,
    listing,
    place_name,
    printable,
    setting_name,
    some,
)
from hpcevo.report.numbers import count, interval, number
from hpcevo.report.selection import clearest_first

MOST_LISTED = 10
_EFFECTS = {
    "dominance": "The chance that one of its runs beats one of the baseline's is",
    "ratio": "Its mean {unit}, as a multiple of the baseline's, are",
    "difference": "Its mean {unit} differs by",
    "success": "Most runs of one side are unsolved, and its success rate differs by",
    "wins": "Some values are not finite or too large to average, and its seeds won less lost come to",
}


def _shortened[T](items: Sequence[T], sentence: Callable[[T], str], noun: str) -> list[str]:
    if len(items) <= MOST_LISTED + 1:
        return [*map(sentence, items)]
    return [*map(sentence, items[:MOST_LISTED]), f"The report has {len(items) - MOST_LISTED:,} more {noun}."]


def _factors_headline(analysis: Analysis) -> list[str]:
    """It leaves to the tally of cells a generator that is the only factor."""
    judged = [factor for factor, own in analysis.factors.items() if any(each.comparison for each in own)]
    if analysis.comparisons and GENERATOR not in judged:
        judged.append(GENERATOR)
    found = [factor for factor in judged if verdicts.matters(analysis, factor)]
    if not found:
        return ["No difference is shown."] if judged else []
    if judged == [GENERATOR] and any(result.differs for result in analysis.cells):
        return []
    sentences = [f"An effect on {numbers.tested_name(analysis)} is shown for {factor_names(found)}."]
    if others := [factor for factor in judged if factor not in found]:
        sentences.append(f"None is shown for {factor_names(others)}.")
    return sentences


def _cells_headline(analysis: Analysis, opening: str) -> str:
    tally = Counter(test.verdict for test in analysis.comparisons)
    names = {"equivalent": "equivalent"}
    if analysis.margin:
        names["equivalent"] += f" within {numbers.margin_text(analysis)}"
    parts = [
        f"{tally[verdict]:,} {'is' if tally[verdict] == 1 else 'are'} {names.get(verdict, verdict)}"
        for verdict in ("better", "worse", "equivalent", "undecided")
        if tally[verdict]
    ]
    cells, baseline = count(tally.total(), "cell"), printable(analysis.manifest.baseline)
    return f"{opening} {cells} compared with {baseline}, {listing(parts)}."


def headline(analysis: Analysis) -> str:
    """The whole sweep in a sentence or three."""
    runs = sum(result.summary.runs for result in analysis.cells)
    if not runs:
        return "There is no result to report yet."
    sentences = _factors_headline(analysis)
    if analysis.comparisons:
        follows_effect = sentences and any(verdicts.matters(analysis, each) for each in analysis.factors)
        sentences.append(_cells_headline(analysis, "Taken singly, of" if follows_effect else "Of"))
    if sentences:
        return " ".join(sentences)
    solved = sum(result.summary.solved for result in analysis.cells)
    size = f"{count(runs, 'run')} in {count(len(analysis.cells), 'cell')}"
    start = f"Of {size}, {solved:,} ended solved" if solved or analysis.timed else f"The sweep has {size}"
    return f"{start}. Nothing is compared."


def effects(analysis: Analysis) -> list[str]:
    """Each factor's clearest finding, those with an effect first, and then each one's next."""
    factors = sorted(verdicts.reported(analysis).items(), key=lambda f: not verdicts.matters(analysis, f[0]))
    by_factor = [verdicts.sentences(analysis, *factor) for factor in factors]
    return [sentence for rank in zip_longest(*by_factor) for sentence in rank if sentence]


def _effect_at(analysis: Analysis, result: CellResult, test: Comparison) -> str:
    capped = test.basis == "ratio" and any(each and each.summary.capped for each in (result, result.baseline))
    small = test.within_margin and test.verdict != "equivalent"
    remarks = [
        text for text, applies in (("between capped means", capped), ("within the margin", small)) if applies
    ]
    remarks += filter(None, [numbers.cost_text(test)])
    place = place_name(result.cell, analysis.manifest)
    return f"{numbers.effect_text(test)} on {place}" + (f" ({', '.join(remarks)})" if remarks else "")


def _difference(analysis: Analysis, found: list[tuple[CellResult, Comparison]]) -> str:
    (result, test), manifest = found[0], analysis.manifest
    baseline = printable(manifest.baseline)
    within = f" within {numbers.margin_text(analysis)}" if analysis.margin else ", with identical runs"
    relation = {
        "equivalent": f"equivalent to {baseline}{within}",
        "undecided": f"not shown to differ from {baseline}",
    }.get(test.verdict, f"{test.verdict} than {baseline} ({numbers.evidence([test for _, test in found])})")
    sizes = [_effect_at(analysis, *each) for each in found[:MOST_NAMED]]
    sentences = [
        f"Using {arrangement_name(result.cell, manifest)} is {relation}.",
        f"{_EFFECTS[test.basis].format(unit=numbers.unit_name(analysis))} {listing(sizes)}.",
    ]
    if more := len(found) - len(sizes):
        sentences.append(f"It is also {test.verdict} in {count(more, 'more cell')}.")
    if changes(result.cell, manifest.baseline).keys() - result.cell.seeded:
        sentences.append("A changed slot is not seeded, so this holds for one sequence of its generator.")
    return " ".join(sentences)


def differences(analysis: Analysis) -> list[str]:
    """The arrangements that are better or worse somewhere, the clearest first, or all if they are few."""
    found = [(result, result.comparison) for result in clearest_first(analysis.cells) if result.comparison]
    if len(found) > MOST_NAMED:
        found = [(result, test) for result, test in found if test.verdict in ("better", "worse")]
    alike = grouped(
        found,
        lambda each: (arrangement_name(each[0].cell, analysis.manifest), each[1].verdict, each[1].basis),
    )
    return _shortened(list(alike.values()), partial(_difference, analysis), "differences")


def _why_untested(result: CellResult) -> str:
    if not result.singles:
        return "the sweep lacks one of them"
    if len(result.tried) < 2:
        return "runs drew from only one of its slots"
    return "their means cannot be compared"


def _interaction(analysis: Analysis, results: list[CellResult]) -> str:
    manifest = analysis.manifest
    start = f"The joint effect of {arrangement_name(results[0].cell, manifest)}"
    parts = f"the {'product' if analysis.timed else 'sum'} of the single effects"
    places = [place_name(result.cell, manifest) for result in results]
    if not (tests := [result.interaction for result in results if result.interaction]):
        return f"{start} is not tested against {parts} on {some(places)}: {_why_untested(results[0])}."
    relation = {
        "equivalent": f"equals {parts} within {numbers.margin_text(analysis)}",
        "undecided": f"is not shown to differ from {parts}, nor to equal it",
    }.get(tests[0].verdict, f"is {tests[0].verdict} than {parts} ({numbers.evidence(tests)})")
    sizes = [f"{numbers.effect_text(test)} on {place}" for test, place in zip(tests, places, strict=True)]
    return f"{start} {relation}. Against that, it is {some(sizes)}."


def interactions(analysis: Analysis) -> list[str]:
    """Whether each combination does what its single changes predict."""
    alike = grouped(
        (
            result
            for result in analysis.cells
            if result.is_combination and (result.comparison or result.interaction)
        ),
        lambda r: (
            arrangement_name(r.cell, analysis.manifest),
            r.interaction.verdict if r.interaction else _why_untested(r),
        ),
    )
    ordered = sorted(
        alike.values(), key=lambda own: min(r.interaction.p if r.interaction else 2 for r in own)
    )
    return _shortened(ordered, partial(_interaction, analysis), "combinations")


def _level(analysis: Analysis, results: list[CellResult]) -> str:
    def loss(result: CellResult) -> tuple[float, float]:
        # A low limit lowers a capped mean, so the share solved comes first.
        unsolved = 1 - (result.summary.success.value or 0) if analysis.timed else 0
        mean = result.summary.mean.value or 0
        return unsolved, -mean if result.maximize else mean

    best = min(results, key=loss)
    summary, manifest = best.summary, analysis.manifest
    start = f"On {printable(best.cell.problem)}, {printable(manifest.baseline)}"
    if analysis.timed and not any(result.summary.solved for result in results):
        return f"{start} solved none of its {count(sum(result.summary.runs for result in results), 'run')}."
    mean = number(summary.mean.value, numbers.interval_digits(summary.mean))
    unit = numbers.unit_name(analysis)
    if not analysis.timed:
        mean = f"{mean} in {unit}"
    else:
        mean = f"at least {mean} {unit}" if summary.capped else f"{mean} {unit}"
    bounds = "" if summary.mean.low is None else f" ({interval(summary.mean)})"
    solved = f", with {summary.solved:,} of {count(summary.runs, 'run')} solved" if summary.solved else ""
    outcome = f"averages {mean}{bounds}{solved}"
    if len(results) == 1:
        return f"{start} {outcome}."
    where = f"{setting_name(best.cell, manifest)} (the best as observed, which is not a verdict)"
    return f"On {printable(best.cell.problem)}, {where} {outcome}."


def levels(analysis: Analysis) -> list[str]:
    """How the baseline does on each problem."""
    baselines = [
        result
        for result in analysis.cells
        if result.is_baseline
        and result.summary.mean.value is not None
        and len(result.cell.seeded) == len(result.cell.generators)
    ]
    problems = grouped(baselines, lambda result: result.cell.problem).values()
    return _shortened(list(problems), partial(_level, analysis), "problems")


def descriptions(analysis: Analysis, exhibited: list[str]) -> list[str]:
    """An algorithm's own findings, if it has any, or else the baseline's levels."""
    return _shortened(exhibited, str, "findings") or levels(analysis)


def progress(analysis: Analysis) -> str:
    """Empty once the sweep is finished."""
    asked, stored = sum(result.asked for result in analysis.cells), len(analysis.runs.seed)
    waiting = sum(result.sample.waiting for result in analysis.cells)
    left_out = f" Quick runs finish first, so it leaves out {count(waiting, 'run')} beyond a missing seed."
    unfinished = f"The sweep is unfinished, with {stored:,} of {count(asked, 'run')}."
    return "" if stored >= asked else unfinished + (left_out if waiting else "")


def _untried(analysis: Analysis) -> list[str]:
    """The changed slots that nothing drew from. A cell that changes others too has a verdict on those."""
    manifest, notes = analysis.manifest, []
    slots = grouped(((slot, r) for r in analysis.cells for slot in r.untried), lambda each: each[0])
    for slot, found in slots.items():
        labels = list(dict.fromkeys(printable(result.cell.generators[slot]) for _, result in found))
        places = list(dict.fromkeys(place_name(result.cell, manifest) for _, result in found))
        notes.append(
            f"There is no verdict on {some(labels)} in the slot {printable(slot)} on {some(places)}:"
            " no finished run drew from that slot."
        )
    return notes


def _withheld(analysis: Analysis, obstacle: Obstacle) -> list[str]:
    """The cells that this keeps from a verdict."""
    manifest = analysis.manifest
    results = [result for result in analysis.cells if result.obstacle is obstacle and result.sample]
    names = [f"{arrangement_name(r.cell, manifest)} on {place_name(r.cell, manifest)}" for r in results]
    return [f"There is no verdict on {some(names)}: {obstacle.value}."] if names else []


def _disagreements(analysis: Analysis) -> list[str]:
    """Where counting generations would tell another story than counting evaluations."""
    manifest = analysis.manifest
    named: dict[Comparison, str] = {}
    for level in (result for results in analysis.factors.values() for result in results):
        if level.comparison and level.comparison.costs_disagree:
            where = printable(level.problem) if level.problem else "all problems"
            named[level.comparison] = f"{verdicts.level_text(analysis, level)} on {where}"
    for cell in analysis.cells:
        if cell.comparison and cell.comparison.costs_disagree:
            named[cell.comparison] = (
                f"{arrangement_name(cell.cell, manifest)} on {place_name(cell.cell, manifest)}"
            )
    if not named:
        return []
    test = min(named, key=lambda test: test.costs.p if test.costs else 1)
    assert test.costs
    more = f" They also disagree in {count(len(named) - 1, 'more comparison')}." if len(named) > 1 else ""
    generations, evaluations = map(numbers.ratio_text, test.costs[:2])
    takes = f"takes {generations} the generations, but {evaluations} the evaluations"
    return [f"Generations and evaluations disagree: {named[test]} {takes}.{more}"]


def caveats(analysis: Analysis) -> list[str]:
    """What a reader must know before trusting the tables."""
    manifest, cells = analysis.manifest, analysis.cells
    notes = [progress(analysis)]
    if failed := sum(result.sample.failed for result in cells):
        notes.append(f"{count(failed, 'run')} failed. Means leave failed runs out, and tests rank them last.")
    if non_finite := sum(result.summary.non_finite for result in cells):
        notes.append(
            f"{count(non_finite, 'run')} ended without a finite fitness."
            " Means leave such runs out, while medians and tests rank them last."
        )
    if analysis.obstacle:
        notes.append(f"This report gives no verdicts: {analysis.obstacle.value}.")
    if manifest.seeding == "varied":
        notes.append(
            "Slots that are not seeded keep seed 0, and each result holds for that seed alone."
            " Compare only cells that are seeded alike."
        )
    notes += _disagreements(analysis)
    notes += _untried(analysis)
    for obstacle in (Obstacle.NOT_SEEDED, Obstacle.NO_PAIRS):
        notes += _withheld(analysis, obstacle)
    notes += verdicts.withheld(analysis)
    if unseeded := [printable(label) for label, info in manifest.generators.items() if not info.reproducible]:
        notes.append(f"Seeds are ignored by {some(unseeded)}, whose runs cannot be repeated.")
    return list(filter(None, notes))
