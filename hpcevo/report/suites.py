"""The section on a sweep's problems as one suite: mean ranks, wins, ties and losses."""

from collections.abc import Sequence

from hpcevo.analysis.answers import Analysis
from hpcevo.analysis.design import GENERATOR, factor_name
from hpcevo.analysis.suites import Pool, Ranking, families, rankings
from hpcevo.core.factors import Factor
from hpcevo.report import numbers, verdicts
from hpcevo.report.effects import problems_figure
from hpcevo.report.figures.ranks import Ranked, rank_diagram
from hpcevo.report.folder import Folder
from hpcevo.report.names import level_name, printable, value_text
from hpcevo.report.numbers import count
from hpcevo.report.section import Section
from hpcevo.report.selection import Limits, clearest_first
from hpcevo.report.tables import Entry, Table, make_table

MOST_RANKED = 30
"""Levels in a diagram."""
FEWEST_PLOTTED = 5
"""Fewer problems than this fit the table of verdicts, and need no figure of their own."""
_LEAD = (
    "The levels are ranked within each seed and problem, from 1 for the best. Wins, ties and losses count the"
    " problems on which a level is shown to be better than the reference, not shown to differ, and shown to"
    " be worse. Ahead, level and behind count them as observed. Friedman's test has the seeds as its blocks."
    " Its p-value is not adjusted, so only the verdicts say what differs."
)


def _subject(ranking: Ranking) -> str:
    first = ranking.pools[0].overall
    if first.factor != GENERATOR:
        return verdicts.factor_text(first.factor)
    slot = "every slot" if first.contrast.slot == "all" else first.contrast.slot
    return printable(f"the generator in {slot}")


def _title(ranking: Ranking) -> str:
    return f"Mean ranks of {_subject(ranking)} over {count(ranking.problems, 'problem')}"


def _level_name(analysis: Analysis, pool: Pool) -> str:
    """Without the slot, which the title has."""
    if pool.overall.contrast.seeded:
        return level_name(pool.overall, analysis.manifest)
    return value_text(pool.overall.contrast.level)


def _table(analysis: Analysis, ranking: Ranking, most_rows: int) -> Table:
    first = ranking.pools[0].overall
    ranked: list[tuple[Pool | None, float]] = [*zip([*ranking.pools, None], ranking.mean_ranks, strict=True)]
    ranked.sort(key=lambda each: each[1])
    rows: list[dict[str, str | Entry]] = [
        {
            f"{factor_name(first.factor)} ": (
                _level_name(analysis, pool) if pool else value_text(first.contrast.reference)
            ),
            "mean rank": f"{rank:.2f}",
            verdicts.TALLY_HEADING: verdicts.tally_text(pool.shown) if pool else "",
            "ahead / level / behind": verdicts.tally_text(pool.observed) if pool else "",
            "effect (95% interval)": numbers.effect_text(pool.test) if pool else "",
            "verdict": Entry(pool.test.verdict, pool.test.verdict) if pool else "reference",
        }
        for place, (pool, rank) in enumerate(ranked)
        if place < most_rows or not pool
    ]
    title = f"{_title(ranking)} and {count(ranking.seeds, 'seed')}"
    if len(rows) < len(ranked):
        title += f", the best {most_rows:,} of {len(ranked):,}"
    statistic, freedom, p = ranking.friedman
    p_text = numbers.p_value(p)
    relation = f"< {p_text[1:]}" if p_text.startswith("<") else f"= {p_text}"
    title += f" (Friedman's χ²({freedom}) = {statistic:.1f}, unadjusted p {relation})"
    return make_table(f"ranks-{_subject(ranking).removeprefix('the ')}", title, rows, 1)


def _levels(analysis: Analysis, ranking: Ranking) -> list[Ranked]:
    *ranks, last = ranking.mean_ranks
    reference = Ranked(value_text(ranking.pools[0].overall.contrast.reference), last, "reference")
    others = zip(ranking.pools, ranks, strict=True)
    return [reference, *(Ranked(_level_name(analysis, p), rank, p.test.verdict) for p, rank in others)]


def _clearest_pools(chosen: Sequence[Sequence[Pool]]) -> list[Pool]:
    pools = {pool.overall: pool for family in chosen for pool in family}
    return [pools[result] for result in clearest_first(pools) if verdicts.shows_effect(result)]


def suite_section(analysis: Analysis, limits: Limits, folder: Folder) -> Section:
    """Where not all fit, the factors and slots with the clearest effects are kept."""
    everything = families(analysis)
    clearest = sorted(everything, key=lambda family: min(pool.test.p for pool in family))
    chosen = clearest[: limits.rankings]
    section = Section("Over all problems", _LEAD)
    if len(chosen) < len(everything):
        section.lead += f" These are the clearest {len(chosen)} of {len(everything):,} rankings."
    drawn: set[Factor] = set()
    for ranking in rankings(analysis, chosen):
        section.tables.append(folder.table(_table(analysis, ranking, limits.rows)))
        factor = ranking.pools[0].overall.factor
        is_telling = factor not in drawn or any(pool.test.differs for pool in ranking.pools)
        if is_telling and len(ranking.mean_ranks) <= MOST_RANKED:
            drawn.add(factor)
            diagram = rank_diagram(_title(ranking), _levels(analysis, ranking))
            section.figures.append(folder.figure(section.tables[-1].table.name, _title(ranking), diagram))
    plotted = [pool for pool in _clearest_pools(chosen) if len(pool.problems) >= FEWEST_PLOTTED]
    for pool in plotted[: min(limits.figures, limits.rankings)]:
        if figure := problems_figure(analysis, pool, folder):
            section.figures.append(figure)
    return section
