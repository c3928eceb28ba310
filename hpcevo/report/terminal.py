"""Prints a sweep's tables, and ends with its answer, where the eye rests. A large sweep gets that alone."""

import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.console import Console
from rich.text import Text

from hpcevo.analysis.answers import Analysis, LevelResult
from hpcevo.analysis.design import GENERATOR
from hpcevo.analysis.reading import analyse_store
from hpcevo.report import findings, verdicts
from hpcevo.report.advice import seed_advice
from hpcevo.report.answer import answer, unshown
from hpcevo.report.groups import make_groups
from hpcevo.report.names import printable
from hpcevo.report.tables import Table, legend, mean_tables
from hpcevo.report.terminal_table import fits, table_lines, wrapped
from hpcevo.store import Reader

MOST_CELLS = 250
"""A larger sweep gets one screen in place of its tables."""
MOST_LEVELS = 20
"""In a table of verdicts."""
SCREEN_LINES = 22
"""With the command's last line and the prompt, they fill a terminal of 24."""
_PARAGRAPH_LINES = 5
_CAVEAT_LINES = 6
_ANSWER_LINES = 16
"""Below the tables, which leaves a screen room for caveats and advice."""


def _paragraphs(sentences: Iterable[str], width: int) -> Iterator[Text]:
    for sentence in filter(None, sentences):
        yield from map(Text, wrapped(sentence, width))


def _overview(analysis: Analysis, results: list[LevelResult], width: int) -> Table:
    """It has a column for each problem only if they all fit."""
    table = verdicts.overview(analysis, results, MOST_LEVELS)
    return table if fits(table, width) else verdicts.overview(analysis, results, MOST_LEVELS, most_columns=1)


def _whole(analysis: Analysis, directory: Path, width: int) -> Iterator[Text]:
    means, levels = [], {}
    if any(result.summary.runs or result.sample.failed for result in analysis.cells):
        means = mean_tables(analysis, make_groups(analysis.cells, analysis.manifest))
        levels = verdicts.reported(analysis)
    for table in means:
        yield from table_lines(table, width)
    # The tables of means already have a verdict on each generator, so its pools get only their sentences.
    tabled = [results for factor, results in levels.items() if factor != GENERATOR]
    for results in tabled:
        if any(result.comparison for result in results):
            yield from table_lines(_overview(analysis, results, width), width)
    judged = [result for results in analysis.factors.values() for result in results]
    if any(legends := [legend(means, analysis), verdicts.legend(judged)]):
        yield from _paragraphs(legends, width)
        yield Text()
    if means and analysis.factors:
        yield from _answer(analysis, width, _ANSWER_LINES)
    else:  # the tables say all that there is to say
        yield from _headline(analysis, width)
    advice, command = seed_advice(analysis, directory)
    yield from _paragraphs([*findings.caveats(analysis), advice], width)
    if command:  # on one line, so that it can be pasted
        yield Text(f"  {command}")


def _fitted(sentences: Iterable[str], width: int, room: int, bullet: str = "") -> list[Text]:
    """The lines of as many sentences as there is room for. One that is very long is cut short."""
    lines: list[Text] = []
    for sentence in sentences:
        own = wrapped(sentence, width - len(bullet) - 1)
        if len(own) > _PARAGRAPH_LINES:
            own[_PARAGRAPH_LINES - 1 :] = [f"{own[_PARAGRAPH_LINES - 1]}…"]
        if len(lines) + len(own) > room:
            break
        lines += [Text(bullet + own[0]), *(Text(" " * len(bullet) + line) for line in own[1:])]
    return lines


def _headline(analysis: Analysis, width: int) -> list[Text]:
    return [
        Text(line.plain, "bold") for line in _fitted([findings.headline(analysis)], width, _PARAGRAPH_LINES)
    ]


def _answer(analysis: Analysis, width: int, room: int) -> list[Text]:
    """The headline, as many findings as there is room for, and what is still open."""
    found = answer(analysis, [])
    head, foot = _headline(analysis, width), _fitted(found.unshown, width, _PARAGRAPH_LINES, "- ")
    return head + _fitted(found.leading, width, room - len(head) - len(foot), "- ") + foot


def _screen(analysis: Analysis, directory: Path, width: int) -> list[Text]:
    foot = _fitted(findings.caveats(analysis), width, _CAVEAT_LINES)
    foot.append(Text(f"The {len(analysis.cells):,} cells are too many to print. For more:"))
    place = printable(shlex.quote(str(directory)))
    foot.append(Text(f"  hpcevo report {place} --json"))
    if analysis.factors:
        foot.append(Text(f"  hpcevo compare {place} --by FACTOR"))
    return _answer(analysis, width, SCREEN_LINES - len(foot)) + foot


def _print(lines: Iterable[Text]) -> None:
    console = Console(soft_wrap=True)
    text = Text("\n").join(lines)
    text.plain = text.plain.encode(console.encoding, "replace").decode(console.encoding)
    console.print(text)
    sys.stdout.flush()


def _terminal_width() -> int:
    """It is 80 in a pipe, since a launcher's pipe usually ends in a terminal."""
    return max(40, shutil.get_terminal_size().columns)


def print_analysis(analysis: Analysis, directory: Path) -> None:
    layout = _screen if len(analysis.cells) > MOST_CELLS else _whole
    _print(layout(analysis, directory, _terminal_width()))


def print_comparison(analysis: Analysis) -> None:
    """Print every test of the one factor that the analysis was asked about, and then its answer."""
    ((factor, results),), width = analysis.factors.items(), _terminal_width()
    reasons = dict.fromkeys(f"No verdict: {result.obstacle.value}." for result in results if result.obstacle)
    sentences = [*verdicts.sentences(analysis, factor, results), *unshown(analysis)]
    _print(
        [
            *table_lines(verdicts.tests_table(analysis, results, len(results)), width),
            *_paragraphs([verdicts.legend(results), *reasons, findings.progress(analysis)], width),
            Text(),
            *_fitted(sentences, width, SCREEN_LINES, "- "),
        ]
    )


def print_tables(directory: str | Path) -> None:
    """Print the means and verdicts of the sweep in `directory` to standard output."""
    with Reader(directory) as reader:
        print_analysis(analyse_store(reader), Path(directory))
