"""`hpcevo compare`"""

import json
from pathlib import Path
from typing import Annotated

import typer


def command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The sweep's directory.")],
    by: Annotated[str, typer.Option(metavar="FACTOR", help="algorithm, generator or a swept parameter.")],
    reference: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="The level to compare with.", show_default="the first")
    ] = None,
    measure: Annotated[
        str | None,
        typer.Option(
            metavar="M",
            help="dominance, evaluations, anytime or any numeric column.",
            show_default="the job's",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
) -> None:
    """Say which levels of one factor are better or worse than a reference."""
    from hpcevo.analysis.reading import analyse_store
    from hpcevo.analysis.records import level_records
    from hpcevo.analysis.sweep import Question
    from hpcevo.store import Reader

    with Reader(directory) as reader:
        analysis = analyse_store(reader, Question(by, reference, measure))
    if as_json:
        print(json.dumps(level_records(analysis), indent=1, allow_nan=False))
        return

    from hpcevo.report.terminal import print_comparison

    print_comparison(analysis)
