"""`hpcevo replay`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from hpcevo.core.errors import InputError


def _pairs(settings: list[str]) -> dict[str, str]:
    if malformed := [setting for setting in settings if "=" not in setting]:
        raise InputError(f"--where takes NAME=VALUE, as in population=50, not {malformed[0]!r}")
    return {name.strip(): value.strip() for name, _, value in (s.partition("=") for s in settings)}


def command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The sweep's directory.")],
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**62, help="The run's seed.", show_default="the cell's first")
    ] = None,
    algorithm: Annotated[str | None, typer.Option(help="Needed if the sweep has several.")] = None,
    problem: Annotated[str | None, typer.Option(help="Needed if the sweep has several.")] = None,
    slot: Annotated[
        str | None, typer.Option(help="The varied slot, as results show it.", show_default="baseline")
    ] = None,
    generator: Annotated[str | None, typer.Option(help="The generator in that slot.")] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="The value of a swept parameter.")
    ] = None,
    job: Annotated[
        str | None, typer.Option(metavar="FILE", help="The job file, if it and its data have moved.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="DIR",
            help="Where the table and the plot go.",
            show_default="DIR/replays",
        ),
    ] = None,
) -> None:
    """Rerun one stored run, confirm that its record is identical, and give its trace by generation."""
    from hpcevo.replay import replay
    from hpcevo.replay.selection import select_run
    from hpcevo.replay.trace import print_trace, save_trace
    from hpcevo.store import Reader

    named = {"algorithm": algorithm, "problem": problem, "slot": slot, "generator": generator}
    wanted = {name: value for name, value in named.items() if value is not None} | _pairs(where or [])
    with Reader(directory) as reader:
        cell, seed = select_run(reader, wanted, seed)
        with redirect_stdout(sys.stderr):  # a user's algorithm may print
            result = replay(reader, cell, seed, job)
    print(result.verdict(), file=sys.stderr)
    if result.history:
        try:
            table, plot = save_trace(result, output or reader.directory / "replays")
        finally:  # neither a read-only directory nor `| head` should cost the other
            print_trace(result)
        print(f"The trace is in {table} and {plot}", file=sys.stderr)
    raise typer.Exit(1 if result.differences else 0)
