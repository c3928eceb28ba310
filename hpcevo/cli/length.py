"""`hpcevo length`: the length at which random programs' outputs are near uniform."""

import json
from typing import Annotated

import typer


def command(
    model: Annotated[
        str | None, typer.Argument(help="boolean, bit-flip (a GA's mutation) or cyclic. By default, all.")
    ] = None,
    memory: Annotated[int, typer.Option(help="Writable bits of memory, N.")] = 8,
    outputs: Annotated[int | None, typer.Option(help="Output bits, m. By default, all the memory.")] = None,
    distance: Annotated[float, typer.Option(help="The total variation distance from uniform.")] = 0.1,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
) -> None:
    """Print how long random programs must be for their outputs to be within a distance of uniform."""
    from hpcevo.papers.langdon.theory import MAX_COUNTER, MODELS, length_needed

    possible = [name for name in MODELS if name != "cyclic" or (outputs or memory) <= MAX_COUNTER]
    rows = [length_needed(name, memory, outputs, distance) for name in ([model] if model else possible)]
    if as_json:
        print(json.dumps(rows, default=vars))
        return
    from rich import print as show
    from rich.table import Column, Table

    headings = ("least (exact)", "enough (bound)", "paper's rule for 0.1")
    table = Table("model", *(Column(text, justify="right", overflow="fold") for text in headings), box=None)
    for row in rows:
        table.add_row(row.model, *("-" if n is None else f"{n:,}" for n in (row.exact, row.bound, row.paper)))
    show(table)
