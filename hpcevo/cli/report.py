"""hpcevo report"""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The sweep's directory.")],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the cells as JSON, and write nothing.")
    ] = False,
    pdf: Annotated[bool, typer.Option("--pdf", help="Save each figure as PDF as well as SVG.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The directory to write to, if not DIR.")
    ] = None,
) -> None:
    """Say which differences are real: tables here, and DIR/report.html with its figures."""
    from hpcevo.analysis.reading import analyse_store
    from hpcevo.analysis.records import cell_records
    from hpcevo.store import Reader

    with Reader(directory) as reader:
        analysis = analyse_store(reader)
        if as_json:
            print(json.dumps(cell_records(analysis), indent=1, allow_nan=False))
            return

        from hpcevo.report.page import PAGE, write_report
        from hpcevo.report.terminal import print_analysis

        print_analysis(analysis, reader.directory)
        output = output or reader.directory
        for omission in write_report(reader, analysis, output, pdf):
            print(f"hpcevo: {omission}", file=sys.stderr)
        print(f"The full report is {output / PAGE}", file=sys.stderr)
