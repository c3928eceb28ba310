"""What a sweep shows, in plain sentences."""

from collections import Counter
from collections.abc import Sequence

from hpcevo.analysis.comparison import Comparison
from hpcevo.analysis.design import changes
from hpcevo.analysis.obstacles import Obstacle
from hpcevo.analysis.sweep import Analysis, CellResult
from hpcevo.report import numbers
from hpcevo.report.layout import arrangement_name, grouped, place_name, printable, setting_name
from hpcevo.report.numbers import count, interval, number

MOST_LISTED = 10
MOST_PLACES = 4
_EFFECTS = {
    "ratio": "Its mean generations, as a multiple of the baseline's, are",
    "difference": "Its mean best fitness differs by",
    "success": "Most runs of one side are unsolved, and its success rate differs by",
    "wins": "Some fitness is not finite or too large to average, and its seeds won less lost come to",
}


def _listing(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _some(words: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    if len(words) > MOST_PLACES:
        words = [*words[:MOST_PLACES], f"{len(words) - MOST_PLACES:,} more"]
    return _listing(words)


def _shortened(sentences: list[str], noun: str) -> list[str]:
    if len(sentences) <= MOST_LISTED + 1:
        return sentences
    return [*sentences[:MOST_LISTED], f"The report has {len(sentences) - MOST_LISTED:,} more {noun}."]


def headline(analysis: Analysis) -> str:
    """The whole sweep in one sentence."""
    runs = sum(result.summary.runs for result in analysis.cells)
    if not runs:
        return "There is no result to report yet."
    if not analysis.comparisons:
        solved = sum(result.summary.solved for result in analysis.cells)
        size = f"{count(runs, 'run')} in {count(len(analysis.cells), 'cell')}"
        start = f"Of {size}, {solved:,} ended solved" if solved or analysis.timed else f"The sweep has {size}"
        return f"{start}. No generators are compared."
    tally = Counter(test.verdict for test in analysis.comparisons)
    names = {"equivalent": f"equivalent within {numbers.margin_text(analysis)}"}
    parts = [
        f"{tally[verdict]:,} {'is' if tally[verdict] == 1 else 'are'} {names.get(verdict, verdict)}"
        for verdict in ("better", "worse", "equivalent", "undecided")
        if tally[verdict]
    ]
    start = "" if tally["better"] or tally["worse"] else "No difference is shown. "
    cells, baseline = count(tally.total(), "cell"), printable(analysis.manifest.baseline)
    return f"{start}Of {cells} compared with {baseline}, {_listing(parts)}."


def _evidence(tests: Sequence[Comparison]) -> str:
    p = numbers.p_value(max(test.p_adjusted for test in tests))
    return (
        f"adjusted p < {p[1:]}" if p.startswith("<") else f"adjusted p {'≤' if len(tests) > 1 else '='} {p}"
    )


def _effect_at(analysis: Analysis, result: CellResult, test: Comparison) -> str:
    capped = test.basis == "ratio" and any(each and each.summary.capped for each in (result, result.baseline))
    small = test.within_margin and test.verdict != "equivalent"
    remarks = ["between capped means"] * capped + ["within the margin"] * small
    place = place_name(result.cell, analysis.manifest)
    return f"{numbers.effect_text(test)} on {place}" + (f" ({', '.join(remarks)})" if remarks else "")


def _difference(analysis: Analysis, found: list[tuple[CellResult, Comparison]]) -> str:
    (result, test), manifest = found[0], analysis.manifest
    baseline = printable(manifest.baseline)
    relation = {
        "equivalent": f"equivalent to {baseline} within {numbers.margin_text(analysis)}",
        "undecided": f"not shown to differ from {baseline}",
    }.get(test.verdict, f"{test.verdict} than {baseline} ({_evidence([test for _, test in found])})")
    effects = [_effect_at(analysis, *each) for each in found[:MOST_PLACES]]
    sentences = [
        f"Using {arrangement_name(result.cell, manifest)} is {relation}.",
        f"{_EFFECTS[test.basis]} {_listing(effects)}.",
    ]
    if more := len(found) - len(effects):
        sentences.append(f"It is also {test.verdict} in {count(more, 'more cell')}.")
    if changes(result.cell, manifest.baseline).keys() - result.cell.seeded:
        sentences.append("A changed slot is not seeded, so this holds for one sequence of its generator.")
    return " ".join(sentences)


def differences(analysis: Analysis) -> list[str]:
    """The arrangements that are better or worse somewhere, the clearest first, or all if they are few."""
    found = [(result, result.comparison) for result in analysis.cells if result.comparison]
    if len(found) > MOST_PLACES:
        found = [(result, test) for result, test in found if test.verdict in ("better", "worse")]
    alike = grouped(
        found,
        lambda each: (arrangement_name(each[0].cell, analysis.manifest), each[1].verdict, each[1].basis),
    )
    ordered = sorted(alike.values(), key=lambda some: min(test.p for _, test in some))
    return _shortened([_difference(analysis, some) for some in ordered], "differences")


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
        return f"{start} is not tested against {parts} on {_some(places)}: {_why_untested(results[0])}."
    relation = {
        "equivalent": f"equals {parts} within {numbers.margin_text(analysis)}",
        "undecided": f"is not shown to differ from {parts}, nor to equal it",
    }.get(tests[0].verdict, f"is {tests[0].verdict} than {parts} ({_evidence(tests)})")
    effects = [f"{numbers.effect_text(test)} on {place}" for test, place in zip(tests, places, strict=True)]
    return f"{start} {relation}. Against that, it is {_some(effects)}."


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
        alike.values(), key=lambda some: min(r.interaction.p if r.interaction else 2 for r in some)
    )
    return _shortened([_interaction(analysis, some) for some in ordered], "combinations")


def _level(analysis: Analysis, results: list[CellResult]) -> str:
    best = (max if results[0].maximize else min)(results, key=lambda result: result.summary.mean.value or 0)
    summary, manifest = best.summary, analysis.manifest
    start = f"On {printable(best.cell.problem)}, {printable(manifest.baseline)}"
    if analysis.timed and not any(result.summary.solved for result in results):
        return f"{start} solved none of its {count(sum(result.summary.runs for result in results), 'run')}."
    mean = number(summary.mean.value, numbers.interval_digits(summary.mean))
    mean = (
        f"{'at least ' * summary.capped}{mean} generations" if analysis.timed else f"a best fitness of {mean}"
    )
    bounds = "" if summary.mean.low is None else f" ({interval(summary.mean)})"
    solved = f", with {summary.solved:,} of {count(summary.runs, 'run')} solved" if summary.solved else ""
    outcome = f"averages {mean}{bounds}{solved}"
    if len(results) == 1:
        return f"{start} {outcome}."
    where = setting_name(best.cell, manifest.axes)
    return f"{start} has its best mean at {where} (not tested against other settings): it {outcome}."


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
    return _shortened([_level(analysis, results) for results in problems], "problems")


def statements(analysis: Analysis, exhibited: list[str]) -> list[str]:
    """The findings. An algorithm's own, if it has any, take the place of the baseline's levels."""
    return (
        differences(analysis)
        + interactions(analysis)
        + (_shortened(exhibited, "findings") or levels(analysis))
    )


def _progress(analysis: Analysis) -> str:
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
            f"There is no verdict on {_some(labels)} in the slot {printable(slot)} on {_some(places)}:"
            " no finished run drew from that slot."
        )
    return notes


def _withheld(analysis: Analysis, obstacle: Obstacle) -> list[str]:
    """The cells that this keeps from a verdict."""
    manifest = analysis.manifest
    results = [result for result in analysis.cells if result.obstacle is obstacle and result.sample]
    names = [f"{arrangement_name(r.cell, manifest)} on {place_name(r.cell, manifest)}" for r in results]
    return [f"There is no verdict on {_some(names)}: {obstacle.value}."] if names else []


def caveats(analysis: Analysis) -> list[str]:
    """What a reader must know before trusting the tables."""
    manifest, cells = analysis.manifest, analysis.cells
    notes = [_progress(analysis)]
    if failed := sum(result.sample.failed for result in cells):
        notes.append(f"{count(failed, 'run')} failed. No mean or test includes a failed run.")
    if non_finite := sum(result.summary.non_finite for result in cells):
        notes.append(
            f"{count(non_finite, 'run')} ended without a finite fitness."
            " Means leave such runs out, while medians and tests rank them last."
        )
    if manifest.cull:
        notes.append(
            "A model culled runs. It may stop more of one generator's than of another's,"
            " so this report gives no verdicts."
        )
    if manifest.seeding == "varied":
        notes.append(
            "Slots that are not seeded keep seed 0, and each result holds for that seed alone."
            " Compare only cells that are seeded alike."
        )
    notes += _untried(analysis)
    for obstacle in (Obstacle.UNEQUAL_FAILURES, Obstacle.NOT_SEEDED, Obstacle.NO_PAIRS):
        notes += _withheld(analysis, obstacle)
    if unseeded := [printable(label) for label, info in manifest.generators.items() if not info.reproducible]:
        notes.append(f"Seeds are ignored by {_listing(unseeded)}, whose runs cannot be repeated.")
    return list(filter(None, notes))
