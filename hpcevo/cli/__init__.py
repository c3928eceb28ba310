"""The `hpcevo` command. Each command's module imports what it needs only when it is called."""

import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from hpcevo import __version__
from hpcevo.cli.output import guard_standard_output
from hpcevo.core.errors import InputError

# The module hpcevo.cli.<name> defines each, as the function `command`.
COMMANDS = (
    "run",
    "submit",
    "plan",
    "status",
    "report",
    "compare",
    "export",
    "replay",
    "merge",
    "train",
    "judge",
    "draw",
    "length",
    "list",
    "doctor",
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"hpcevo {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Measure how random number generators and parameters influence evolutionary algorithms.

    Exit status: 0 complete, 1 some runs failed, 2 bad input or set-up, 75 stopped early and resumable.
    """


def _run_command() -> None:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_options)
    for name in [name for name in COMMANDS if name in sys.argv[1:2]] or COMMANDS:
        app.command(name)(import_module(f"hpcevo.cli.{name}").command)
    try:
        app(prog_name="hpcevo")
    finally:
        sys.stdout.flush()


def _fail(message: str) -> NoReturn:
    print(f"hpcevo: {message}", file=sys.stderr)
    sys.exit(2)


def main() -> None:
    """Run the command that the arguments name."""
    guard_standard_output()
    try:
        _run_command()
    except InputError as error:
        _fail(str(error))
    except MemoryError as error:
        detail = f" ({error})" if str(error) else ""
        _fail(f"out of memory{detail}; allow the command more, or ask for less")
