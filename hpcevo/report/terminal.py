"""Prints a sweep's tables, or one screen on a large sweep. A table that is too wide continues below."""

import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from hpcevo.analysis.answers import Analysis
from hpcevo.analysis.design import GENERATOR
from hpcevo.analysis.reading import analyse_store
from hpcevo.report import findings, verdicts
from hpcevo.report.advice import seed_advice
from hpcevo.report.groups import make_groups
from hpcevo.report.names import printable
from hpcevo.report.tables import Entry, Table, legend, mean_tables
from hpcevo.store import Reader

GAP = 2
MOST_CELLS = 250
"""A larger sweep gets one screen in place of its tables."""
MOST_LEVELS = 20
"""In a table of verdicts."""
SCREEN_LINES = 22
"""With the command's last line and the prompt, they fill a terminal of 24."""
_PARAGRAPH_LINES = 4
_CAVEAT_LINES = 6
_STYLES = {"better": "bold blue", "worse": "bold dark_orange3", "header": "bold"}

Column = list[tuple[list[str], str]]
"""The lines and the style of each entry, all lines of one width."""


def _wrapped(text: str, width: int) -> list[str]:
    lines = [""]
    for word in text.split(" "):
        for piece in chop_cells(word, width):
            if lines[-1] and cell_len(f"{lines[-1]} {piece}") > width:
                lines.append("")
            lines[-1] = f"{lines[-1]} {piece}".lstrip()
    return lines


def _key_width(table: Table, room: int) -> int:
    """The most for one key. The keys share half the room, and the short ones leave more to the long."""
    texts = [table.header[: table.keys], *([entry.text for entry in row[: table.keys]] for row in table.rows)]
    widths = [max(map(cell_len, column)) + GAP for column in zip(*texts, strict=True)]
    width = room // (2 * table.keys)
    while width < max(widths) and sum(min(each, width + 1) for each in widths) <= room // 2:
        width += 1
    return width - GAP


def _column(table: Table, place: int, room: int, key_width: int) -> Column:
    entries = [Entry(table.header[place], "header"), *(row[place] for row in table.rows)]
    is_key, marked = place < table.keys, any(entry.mark for entry in entries)
    blocks = []
    for entry in entries:
        if is_key:  # indented, so that a long name does not pass for two rows
            first, *more = _wrapped(entry.text, key_width)
            rest = [" " * GAP + line for line in more]
        else:
            first, *rest = (
                _wrapped(entry.text, room // 3) if entry.verdict == "header" else [entry.text, *entry.notes]
            )
        if marked:
            first, rest = f"{first} {entry.mark:1}", [f"{line}  " for line in rest]
        blocks.append([first, *rest])
    width = max(cell_len(line) for block in blocks for line in block)

    def padded(line: str) -> str:
        space = " " * (width - cell_len(line))
        return line + space if is_key else space + line

    styles = [_STYLES.get(entry.verdict or "", "") for entry in entries]
    return [([*map(padded, block)], style) for block, style in zip(blocks, styles, strict=True)]


def _width(*columns: Column) -> int:
    return sum(cell_len(column[0][0][0]) + GAP for column in columns) - GAP


def _parts(table: Table, width: int) -> list[list[Column]]:
    """The columns in runs that fit the width, each starting with those that name the rows."""
    key_width = _key_width(table, width)
    columns = [_column(table, place, width, key_width) for place in range(len(table.header))]
    parts = [columns[: table.keys]]
    for column in columns[table.keys :]:
        if len(parts[-1]) > table.keys and _width(*parts[-1], column) > width:
            parts.append(columns[: table.keys])
        parts[-1].append(column)
    return parts


def _lines(columns: list[Column]) -> Iterator[Text]:
    blanks = [" " * _width(column) for column in columns]
    for place, row in enumerate(zip(*columns, strict=True)):
        for texts in zip_longest(*(lines for lines, _ in row)):
            pieces = zip(texts, blanks, row, strict=True)
            line = Text(" " * GAP).join(Text(text or blank, style) for text, blank, (_, style) in pieces)
            line.rstrip()
            yield line
        if place == 0:
            yield Text("─" * _width(*columns), "dim")


def _table(table: Table, width: int) -> Iterator[Text]:
    yield from (Text(line, "bold") for line in _wrapped(table.title, width))
    for part in _parts(table, width):
        yield from _lines(part)
        yield Text()


def _paragraphs(sentences: Iterable[str], width: int) -> Iterator[Text]:
    for sentence in filter(None, sentences):
        yield from map(Text, _wrapped(sentence, width))


def _whole(analysis: Analysis, directory: Path, width: int) -> Iterator[Text]:
    means, levels = [], {}
    if any(result.summary.runs or result.sample.failed for result in analysis.cells):
        means = mean_tables(analysis, make_groups(analysis.cells, analysis.manifest))
        levels = verdicts.reported(analysis)
    for table in means:
        yield from _table(table, width)
    # The tables of means already have a verdict on each generator, so its pools get only their sentences.
    tabled = [results for factor, results in levels.items() if factor != GENERATOR]
    for results in tabled:
        if any(result.comparison for result in results):
            yield from _table(verdicts.overview(analysis, results, MOST_LEVELS), width)
    advice, command = seed_advice(analysis, directory)
    legends = [legend(means, analysis), verdicts.legend([r for results in tabled for r in results])]
    yield from _paragraphs([*legends, findings.headline(analysis)], width)
    yield from _paragraphs(findings.effects(analysis) if levels else [], width)
    yield from _paragraphs([*findings.interactions(analysis), *findings.caveats(analysis), advice], width)
    if command:  # on one line, so that it can be pasted
        yield Text(f"  {command}")


def _fitted(sentences: Iterable[str], width: int, room: int, bullet: str = "") -> list[Text]:
    """The lines of as many sentences as there is room for. One that is very long is cut short."""
    lines: list[Text] = []
    for sentence in sentences:
        own = _wrapped(sentence, width - len(bullet) - 1)
        if len(own) > _PARAGRAPH_LINES:
            own[_PARAGRAPH_LINES - 1 :] = [f"{own[_PARAGRAPH_LINES - 1]}…"]
        if len(lines) + len(own) > room:
            break
        lines += [Text(bullet + own[0]), *(Text(" " * len(bullet) + line) for line in own[1:])]
    return lines


def _screen(analysis: Analysis, directory: Path, width: int) -> list[Text]:
    head = _fitted([findings.headline(analysis)], width, _PARAGRAPH_LINES)
    for line in head:
        line.stylize("bold")
    foot = _fitted(findings.caveats(analysis), width, _CAVEAT_LINES)
    foot.append(Text(f"The {len(analysis.cells):,} cells are too many to print. For more:"))
    place = printable(shlex.quote(str(directory)))
    foot.append(Text(f"  hpcevo report {place} --json"))
    if analysis.factors:
        foot.append(Text(f"  hpcevo compare {place} --by FACTOR"))
    room = SCREEN_LINES - len(head) - len(foot)
    return head + _fitted(findings.statements(analysis, []), width, room, "- ") + foot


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
    """Print every test of the one factor that the analysis was asked about."""
    (results,), width = analysis.factors.values(), _terminal_width()
    reasons = dict.fromkeys(f"No verdict: {result.obstacle.value}." for result in results if result.obstacle)
    sentences = [verdicts.legend(results), *reasons, findings.progress(analysis)]
    _print(
        [
            *_table(verdicts.tests_table(analysis, results, len(results)), width),
            *_paragraphs(sentences, width),
        ]
    )


def print_tables(directory: str | Path) -> None:
    """Print the means and verdicts of the sweep in `directory` to standard output."""
    with Reader(directory) as reader:
        print_analysis(analyse_store(reader), Path(directory))
