"""`hpcevo export`"""

import signal
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hpcevo.core.errors import InputError


class Format(StrEnum):
    CSV = "csv"
    PARQUET = "parquet"
    IOH = "ioh"


def _implied(output: Path | None) -> Format:
    return Format.PARQUET if output and output.suffix.casefold() in (".parquet", ".pq") else Format.CSV


def command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The sweep's directory.")],
    form: Annotated[
        Format | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="ioh is IOHanalyzer's.",
            show_default="csv, or by the ending of PATH",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="Where to write.",
            show_default="standard output, DIR/runs.parquet or DIR/ioh",
        ),
    ] = None,
) -> None:
    """Write the runs for other programs, one row a run."""
    from hpcevo.export import destination, flat, ioh
    from hpcevo.store import Reader

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly under `| head`
    form = form or _implied(output)
    if str(output) == "-" and form is Format.IOH:
        raise InputError("--output: IOHanalyzer's format is a directory, and cannot go to standard output")
    with Reader(directory) as reader:
        if form is Format.IOH:
            output = output or reader.directory / "ioh"
            with destination.new_directory(output, ioh.FILES) as folder:
                ioh.write_ioh(reader, folder)
            if "trace_best" not in reader.manifest.columns:
                print(
                    "This sweep has final results alone; for convergence, run with trace = true.",
                    file=sys.stderr,
                )
        else:
            output = output or (reader.directory / "runs.parquet" if form is Format.PARQUET else Path("-"))
            with destination.new_file(output) as file:
                (flat.write_csv if form is Format.CSV else flat.write_parquet)(reader, file)
    if str(output) != "-":
        print(f"Wrote {output}", file=sys.stderr)
