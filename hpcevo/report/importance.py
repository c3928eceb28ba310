"""The section on each factor's share of the variation."""

from hpcevo.analysis.answers import Analysis
from hpcevo.analysis.importance import Importance, term_name
from hpcevo.report.figures.importance import Bar, share_bars
from hpcevo.report.folder import Folder
from hpcevo.report.numbers import count, tested_name
from hpcevo.report.section import Section
from hpcevo.report.tables import make_table

MOST_BARS = 12
_LEAD = (
    "The runs on each problem are ranked, and the variance of their ranks is split among the factors. A pair"
    " has what neither explains alone, and the seed has what differs within a cell. Each share is corrected"
    " for chance. Shares describe the levels in this sweep, and are not tests."
)


def _bars(found: Importance, most: int) -> list[Bar]:
    terms = [Bar(term_name(t), "main" if len(t) == 1 else "pair", share) for t, share in found.terms.items()]
    bars, rest = terms[:most], terms[most:]
    if rest:
        bars.append(Bar(count(len(rest), "smaller term"), "other", sum(bar.share for bar in rest)))
    if round(found.other, 3):
        bars.append(Bar("other effects", "other", found.other))
    return [*bars, Bar("seed", "seed", found.seed)]


def importance_section(analysis: Analysis, found: Importance | None, folder: Folder) -> Section:
    """It is empty under a stop rule, which may stop more of one level's runs."""
    section = Section("Importance", _LEAD, folded=True)
    if found and not analysis.obstacle:
        title = f"Shares of the variation, with runs ranked by {tested_name(analysis)}"
        section.figures.append(folder.figure("importance", title, share_bars(title, _bars(found, MOST_BARS))))
        rows = [{"source": bar.name, "share": bar.text} for bar in _bars(found, len(found.terms))]
        section.tables.append(folder.table(make_table("importance", title, rows, 1)))
    return section
