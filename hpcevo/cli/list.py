"""hpcevo list"""

import dataclasses
import json
from collections.abc import Iterable
from typing import Annotated

import typer

from hpcevo.core.errors import choose

Rows = Iterable[tuple[str, str]]


def _keys(options: type) -> str:
    """A table's keys, each with its default if it has one."""
    return ", ".join(
        field.name
        if field.default in (dataclasses.MISSING, None)
        else f"{field.name}={json.dumps(field.default, separators=(',', ':'))}"
        for field in dataclasses.fields(options)
    )


def _described(summary: str, options: type) -> str:
    return f"{summary}\n{keys}" if (keys := _keys(options)) else summary


def _algorithms() -> Rows:
    from pathlib import Path

    from hpcevo.algorithms import find_algorithm, references
    from hpcevo.core.files import JobFiles

    for name in references():
        algorithm = find_algorithm(name, JobFiles(Path.cwd()))
        summary = (algorithm.__doc__ or name).strip().splitlines()[0]
        facts = f"problems: {algorithm.problem_kind}; slots: {', '.join(algorithm.slots)}"
        yield name, _described(f"{summary}\n{facts}", algorithm.Parameters)


def _generators() -> Rows:
    from hpcevo.generators import BUILT_IN

    return ((name, _described(family.summary, family.Options)) for name, family in BUILT_IN.items())


def _problems() -> Rows:
    from hpcevo.problems import built_in_problems

    for name, recipe in built_in_problems().items():
        yield name, _described(f"{recipe.summary} ({recipe.kind})", recipe.Options)


def _jobs() -> Rows:
    from hpcevo.job import bundled_jobs

    for name, path in bundled_jobs().items():
        yield name, path.read_text(encoding="utf-8").partition("\n\n")[0].partition("\n")[0].lstrip("# ")


_SECTIONS = {"algorithms": _algorithms, "generators": _generators, "problems": _problems, "jobs": _jobs}


def command(
    section: Annotated[str | None, typer.Argument(help=f"Only one of: {', '.join(_SECTIONS)}.")] = None,
) -> None:
    """List the built-in algorithms, generators, problems and jobs, with their options."""
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(markup=False, highlight=False, emoji=False)
    for name in [choose(section, _SECTIONS, "section")] if section else _SECTIONS:
        table = Table(
            Column(name.capitalize(), no_wrap=True), Column(overflow="fold"), box=None, pad_edge=False
        )
        for row in _SECTIONS[name]():
            table.add_row(*row)
        console.print(table)
        console.print()
