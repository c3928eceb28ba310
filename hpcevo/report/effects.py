"""Chooses the effects that a forest plot shows."""

from collections.abc import Sequence

from hpcevo.analysis.answers import Analysis, LevelResult
from hpcevo.analysis.suites import Pool
from hpcevo.report import verdicts
from hpcevo.report.figures.forest import Effect, forest
from hpcevo.report.folder import Folder, SavedFigure
from hpcevo.report.names import level_name, printable, value_text
from hpcevo.report.selection import clearest_first

MOST_EFFECTS = 24
MOST_PROBLEMS = 30
_LEGEND = (
    "A mark is an effect and its line the 95% interval. A diamond pools problems, and a grey band is the"
    " margin of equivalence. Intervals are not adjusted for their number, while verdicts are."
)


def legend(analysis: Analysis) -> str:
    results = [result for own in analysis.factors.values() for result in own]
    return f"{verdicts.legend(results)} {_LEGEND}"


def _shares_scale(result: LevelResult) -> bool:
    """Whether it is a whole result, or one problem's that can stand on the axis of its pool."""
    if not (result.overall and result.overall.comparison and result.comparison):
        return True
    return result.comparison.basis == result.overall.comparison.basis


def _departs(result: LevelResult) -> bool:
    return result.overall is None or (result.differs and result.verdict != result.overall.verdict)


def _chosen(results: Sequence[LevelResult]) -> list[LevelResult]:
    """If not all fit, each factor has its clearest effect, and the other rows go to the clearest of all."""
    if len(results) <= MOST_EFFECTS:
        return list(results)
    clearest = clearest_first(results)
    firsts = {result.factor: result for result in reversed(clearest)}
    kept = list(dict.fromkeys([*clearest_first(firsts.values()), *clearest]))[:MOST_EFFECTS]
    return clearest_first(kept)


def _effect(analysis: Analysis, result: LevelResult, names_pools: bool) -> Effect:
    assert result.comparison
    heading = f"{verdicts.factor_text(result.factor)}, against {value_text(result.contrast.reference)}"
    name = level_name(result, analysis.manifest)
    if result.problem is not None and len(analysis.manifest.problems) > 1:
        name += f" on {printable(result.problem)}"
    elif result.problem is None and names_pools:
        name += " on all problems"
    return Effect(heading, name, result.comparison, result.problem is None, result.problem)


def answer_figure(analysis: Analysis, folder: Folder) -> SavedFigure | None:
    """Every effect if they fit. Otherwise a problem has a row only where it departs from its pool."""
    judged = [result for results in analysis.factors.values() for result in results if result.comparison]
    results = [result for result in judged if _departs(result) or _shares_scale(result)]
    if len(results) > MOST_EFFECTS:
        results = [result for result in judged if _departs(result)]
    if not (shown := _chosen(results)):
        return None
    title = "Each level against its reference"
    if len(shown) < len(results):
        title += f": the clearest {len(shown)} of {len(results):,} effects"
    names_pools = any(result.overall for result in shown)
    effects = [_effect(analysis, result, names_pools) for result in shown]
    return folder.figure("effects", title, forest(title, effects, analysis))


def problems_figure(analysis: Analysis, pool: Pool, folder: Folder) -> SavedFigure | None:
    """One pool's effect on each problem. Of many problems, it has those at both ends."""
    results = [result for result in pool.pulls() if _shares_scale(result)]
    if len(results) < 2:
        return None
    subject = verdicts.level_text(analysis, pool.overall)
    title = f"{subject} against {value_text(pool.overall.contrast.reference)}, by problem"
    if len(results) > MOST_PROBLEMS:
        half = MOST_PROBLEMS // 2
        title += f": the {half} at each end of {len(results):,}"
        results = results[:half] + results[-half:]
    effects = [Effect("", "all problems", pool.test, True, None)]
    effects += [Effect("", str(each.problem), pool.problems[each], False, each.problem) for each in results]
    return folder.figure(f"by-problem-{subject}", title, forest(title, effects, analysis))
