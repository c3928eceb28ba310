"""hpcevo report"""

import atexit
import gc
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
    trust: Annotated[
        bool, typer.Option("--trust", help="Run the code that the sweep names, for its exhibits and plots.")
    ] = False,
) -> None:
    """Say which differences are real: tables here, and DIR/report.html with its figures."""
    gc.set_threshold(100_000)  # the objects of many cells all stay in use, so collecting them finds nothing
    atexit.register(gc.freeze)

    from hpcevo.analysis.reading import analyse_store
    from hpcevo.analysis.records import cell_records
    from hpcevo.store import Reader

    with Reader(directory) as reader:
        analysis = analyse_store(reader)
        if as_json:
            print(json.dumps(cell_records(analysis), indent=1, allow_nan=False))
            return

        from hpcevo.papers import papers_on
        from hpcevo.report.page import write_report
        from hpcevo.report.terminal import print_analysis

        print_analysis(analysis, reader.directory)
        page = write_report(reader, analysis, output or reader.directory, pdf, trust, papers_on)
        print(f"The full report is {page}", file=sys.stderr)
