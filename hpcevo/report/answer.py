"""What a report leads with: what differs and by how much, and what is still open."""

from typing import NamedTuple

from hpcevo.analysis.answers import Analysis, LevelResult
from hpcevo.analysis.design import GENERATOR
from hpcevo.report import findings, numbers, verdicts
from hpcevo.report.names import printable, some

MOST_LEADING = 6


class Answer(NamedTuple):
    leading: list[str]
    unshown: list[str]
    """Which levels are equivalent, and which are still open."""
    further: list[str]


def _names(analysis: Analysis, results: list[LevelResult]) -> str:
    names = []
    for result in results:
        names.append(verdicts.level_text(analysis, result))
        if result.problem is not None and len(analysis.manifest.problems) > 1:
            names[-1] += f" on {printable(result.problem)}"
    return some(names)


def unshown(analysis: Analysis) -> list[str]:
    """The levels that show no effect, neither over all problems nor on any one."""
    results = [result for own in analysis.factors.values() for result in own]
    shown = {result.overall or result for result in results if verdicts.shows_effect(result)}
    others = [result for result in results if not result.overall and result not in shown]
    sentences = []
    if equivalent := [result for result in others if result.verdict == "equivalent"]:
        within = f" within {numbers.margin_text(analysis)}" if analysis.margin else ""
        sentences.append(f"Equivalent to the reference{within}: {_names(analysis, equivalent)}.")
    if undecided := [result for result in others if result.verdict == "undecided"]:
        sentences.append(f"Still open, as neither different nor equivalent: {_names(analysis, undecided)}.")
    return sentences


def answer(analysis: Analysis, exhibited: list[str]) -> Answer:
    """Single cells lead only if no pool of generators tells their story."""
    leading, further = findings.effects(analysis), []
    if any(map(verdicts.shows_effect, verdicts.reported(analysis).get(GENERATOR, []))):
        further += findings.differences(analysis)
    else:
        leading += findings.differences(analysis)
    leading += findings.interactions(analysis)
    if leading:
        further += findings.descriptions(analysis, exhibited)
    else:
        leading = findings.descriptions(analysis, exhibited)
    return Answer(leading[:MOST_LEADING], unshown(analysis), leading[MOST_LEADING:] + further)
