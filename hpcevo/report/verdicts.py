"""Each factor's verdicts, as sentences and as tables."""

from collections.abc import Iterable, Sequence

from hpcevo.analysis.answers import Analysis, LevelResult
from hpcevo.analysis.comparison import Comparison
from hpcevo.analysis.design import GENERATOR, factor_name
from hpcevo.analysis.grouping import grouped
from hpcevo.analysis.suites import Pool, Tally, pools
from hpcevo.core.factors import ALGORITHM, PROBLEM, Factor
from hpcevo.core.plural import count
from hpcevo.report import numbers
from hpcevo.report.names import factor_names, level_name, listing, printable, some, value_text
from hpcevo.report.selection import clearest_first
from hpcevo.report.tables import Entry, Table, make_table

MOST_SENTENCES = 5
"""On one factor."""
MOST_COLUMNS = 8
"""With more problems, an overview has only their pool."""
MOST_DRIVERS = 3
TALLY_HEADING = "wins / ties / losses"


def reported(analysis: Analysis) -> dict[Factor, list[LevelResult]]:
    """Each factor's results, without those of generators that only repeat one cell's verdict."""
    factors = dict(analysis.factors)
    if GENERATOR in factors:
        factors[GENERATOR] = [result for result in factors[GENERATOR] if len(result.matches) > 1]
    return {factor: results for factor, results in factors.items() if results}


def shows_effect(result: LevelResult) -> bool:
    """An effect that depends on another factor is an effect, even if it cancels in the pool."""
    return result.comparison is not None and (result.differs or bool(result.comparison.depends_on))


def matters(analysis: Analysis, factor: Factor) -> bool:
    if factor == GENERATOR and any(result.differs for result in analysis.cells):
        return True
    return any(map(shows_effect, analysis.factors.get(factor, [])))


def factor_text(factor: Factor) -> str:
    return f"the {factor.kind}" if factor in (ALGORITHM, GENERATOR) else printable(factor_name(factor))


def level_text(analysis: Analysis, result: LevelResult) -> str:
    level = level_name(result, analysis.manifest)
    return f"{factor_text(result.factor)} = {level}" if result.factor.kind == "parameter" else level


def tally_text(tally: Tally) -> str:
    return " / ".join(f"{amount:,}" for amount in tally)


def _problems(results: Iterable[LevelResult]) -> list[str]:
    return [printable(str(result.problem)) for result in results]


def _spread_sentence(pool: Pool) -> str:
    """Which problems a pooled difference comes from. None is singled out where all look alike."""
    total = len(pool.problems)
    if drivers := _problems(pool.drivers()):
        return f"It comes mainly from {len(drivers):,} of the {total:,}: {some(drivers, MOST_DRIVERS)}."
    if not (agreeing := _problems(result for result, pull in pool.pulls().items() if pull > 0)):
        return ""
    start = f"As observed, it is {'ahead' if pool.test.gain else 'behind'} on"
    if len(agreeing) == total:
        start += " both" if total == 2 else f" all {total:,}"
        if PROBLEM not in pool.test.depends_on:
            return f"{start}."
    elif len(agreeing) <= MOST_DRIVERS:
        return f"{start} {listing(agreeing)}."
    else:
        start += f" {len(agreeing):,} of the {total:,}"
    return f"{start}, most of all on {listing(agreeing[: min(MOST_DRIVERS, total // 2)])}."


def _exceptions(pool: Pool) -> list[str]:
    """The problems that have a difference of their own, which the pool does not show."""
    sentences = []
    for verdict, own in grouped(clearest_first(pool.problems), lambda result: result.verdict).items():
        if own[0].differs and verdict != pool.test.verdict:
            sentences.append(f"It is {verdict} on {some(_problems(own), MOST_DRIVERS)}.")
    return sentences


def _effect_sentence(analysis: Analysis, result: LevelResult, test: Comparison, pool: Pool | None) -> str:
    level, reference = level_text(analysis, result), value_text(result.contrast.reference)
    if result.problem is None:
        problems = {analysis.cells[match[0]].cell.problem for match in result.matches}
        where = f"Over {count(len(problems), 'problem')}"
    else:
        where = f"On {printable(result.problem)}"
    exceptions = _exceptions(pool) if pool else []
    if not test.differs:
        sentence = (
            f"{where}, the effect of {level} against {reference} depends on {factor_names(test.depends_on)}."
        )
        return " ".join([sentence, *exceptions])
    remarks = [*filter(None, [numbers.cost_text(test)]), numbers.evidence([test])]
    if test.within_margin:
        remarks.append("within the margin")
    sentence = f"{where}, {level} is {test.verdict} than {reference}: {numbers.effect_text(test)}"
    sentence = ", ".join([sentence, *remarks]) + "."
    depends_on = test.depends_on
    if pool and (spread := _spread_sentence(pool)):
        sentence += f" {spread}"
        if pool.drivers():  # which says as much
            depends_on = tuple(factor for factor in depends_on if factor != PROBLEM)
    if depends_on:
        sentence += f" The effect depends on {factor_names(depends_on)}."
    return " ".join([sentence, *exceptions])


def _no_effect_sentence(analysis: Analysis, factor: Factor, results: Sequence[LevelResult]) -> str:
    subject = factor_text(factor)
    judged = [result.comparison for result in results if result.comparison]
    if not judged and (obstacle := results[0].obstacle):
        return f"There is no verdict on {subject}: {obstacle.value}."
    if len(judged) == len(results) and all(test.verdict == "equivalent" for test in judged):
        if all(test.identical for test in judged) or not analysis.margin:
            return f"Changing {subject} changes nothing: each run ends exactly as its partner does."
        return f"All levels of {subject} are equivalent within {numbers.margin_text(analysis)}."
    return f"No level of {subject} is shown to differ from {value_text(results[0].contrast.reference)}."


def sentences(analysis: Analysis, factor: Factor, results: Sequence[LevelResult]) -> list[str]:
    """The clearest effects of one factor. A problem is named only where it departs from the pool."""
    telling = [
        result
        for result in results
        if shows_effect(result) and not (result.overall and result.overall.verdict == result.verdict)
    ]
    telling = sorted(clearest_first(telling), key=lambda result: result.overall is not None)
    if telling:
        told, pooled = telling[:MOST_SENTENCES], pools(analysis.factors[factor])
        return [_effect_sentence(analysis, r, r.comparison, pooled.get(r)) for r in told if r.comparison]
    if matters(analysis, factor):  # single cells show it, and they have sentences of their own
        return []
    return [_no_effect_sentence(analysis, factor, results)]


def withheld(analysis: Analysis) -> list[str]:
    """Why some levels of a factor have no verdict. For generators, the caveats on cells say that."""
    notes = []
    for factor, results in analysis.factors.items():
        if factor != GENERATOR and any(result.comparison for result in results):
            for obstacle, own in grouped(results, lambda result: result.obstacle).items():
                if obstacle:
                    amount = count(len(own), "comparison")
                    notes.append(
                        f"There is no verdict in {amount} of {factor_text(factor)}: {obstacle.value}."
                    )
    return notes


def _dependences(test: Comparison) -> list[str]:
    return [f"depends on {factor_names([factor])}" for factor in test.depends_on]


def _verdict(result: LevelResult | None) -> Entry:
    if result is None:
        return Entry("")
    if not (test := result.comparison):
        return Entry("no verdict")
    effect = "identical runs" if test.identical else numbers.effect_text(test, bounds=False)
    return Entry(test.verdict, test.verdict, [effect, *_dependences(test)])


def _references(results: Sequence[LevelResult]) -> list[str]:
    """There is one, unless some problems lack the first level."""
    return list(dict.fromkeys(value_text(result.contrast.reference) for result in results))


def _keys(analysis: Analysis, result: LevelResult, references: Sequence[str]) -> dict[str, str]:
    # The space keeps a heading apart from a problem or a column of the same name.
    keys = {f"{factor_name(result.factor)} ": level_name(result, analysis.manifest)}
    if len(references) > 1:
        keys["against "] = value_text(result.contrast.reference)
    return keys


def _title(analysis: Analysis, results: Sequence[LevelResult]) -> str:
    tests = [result.comparison for result in results if result.comparison]
    pooled = dict.fromkeys(factor for test in tests for factor in test.p_dependence if factor != PROBLEM)
    subject, measure = factor_text(results[0].factor), numbers.tested_name(analysis)
    title = f"The effect of {subject} on {measure}, against {some(_references(results))}"
    return f"{title}, pooled over {factor_names(pooled)}" if pooled else title


def _shortened(title: str, shown: int, total: int) -> str:
    return title if shown >= total else f"{title}: the clearest {shown:,} of {total:,} rows"


def overview(
    analysis: Analysis, results: Sequence[LevelResult], most_rows: int, most_columns: int = MOST_COLUMNS
) -> Table:
    """One factor's verdicts, with its levels as rows and the problems as columns."""
    by_level = grouped(results, lambda result: repr(result.contrast))
    levels = list(by_level.values())
    references = _references(results)
    title = _shortened(_title(analysis, results), most_rows, len(levels))
    if len(levels) > most_rows:
        clearest = dict.fromkeys(repr(result.contrast) for result in clearest_first(results))
        levels = [by_level[key] for key in clearest][:most_rows]
    problems = list(dict.fromkeys(result.problem for level in levels for result in level))
    problems.sort(key=lambda problem: problem is None)
    if len(problems) > most_columns + 1:
        problems = [None] if None in problems else problems[:MOST_COLUMNS]
    pooled = pools(analysis.factors[results[0].factor]) if problems == [None] else {}
    rows: list[dict[str, str | Entry]] = []
    for level in levels:
        found = {result.problem: result for result in level}
        verdicts = {name or "all problems": _verdict(found.get(name)) for name in problems}
        if pooled:
            pool = pooled.get(level[-1])
            verdicts[TALLY_HEADING] = Entry(tally_text(pool.shown) if pool else "")
        rows.append({**_keys(analysis, level[0], references), **verdicts})
    keys = len(_keys(analysis, results[0], references))
    return make_table(f"verdicts-{factor_name(results[0].factor)}", title, rows, keys)


def tests_table(analysis: Analysis, results: Sequence[LevelResult], most_rows: int) -> Table:
    """One factor's tests, with a row for each level on each problem."""
    references = _references(results)
    title = _shortened(_title(analysis, results), most_rows, len(results))
    if len(results) > most_rows:
        results = sorted(clearest_first(results), key=lambda result: result.overall is not None)[:most_rows]
    rows: list[dict[str, str | Entry]] = []
    for result in results:
        row: dict[str, str | Entry] = {
            **_keys(analysis, result, references),
            "problem": result.problem or "all",
        }
        verdict, effect, p = Entry("no verdict"), Entry(numbers.NONE), numbers.NONE
        if test := result.comparison:
            verdict, p = Entry(test.verdict, test.verdict), numbers.p_value(test.p_adjusted)
            effect = Entry(numbers.effect_text(test), notes=_dependences(test))
        rows.append(row | {"verdict": verdict, "effect (95% interval)": effect, "adjusted p": p})
    return make_table(f"tests-{factor_name(results[0].factor)}", title, rows, len(rows[0]) - 3)


def legend(results: Sequence[LevelResult]) -> str:
    """Explains the effects that these results have."""
    meanings = {
        "dominance": "A is the chance that a run of the level beats one of the reference; 0.5 is no effect.",
        "ratio": "An effect of 2× is twice the reference's mean.",
        "difference": "A plain number is the difference of the means.",
        "success": "“Solved” is the difference in the success rate.",
        "wins": "Net wins are the share of paired runs that the level wins, less the share that it loses.",
    }
    bases = {result.comparison.basis for result in results if result.comparison}
    return " ".join(meaning for basis, meaning in meanings.items() if basis in bases)
