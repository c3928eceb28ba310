"""`hpcevo train`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hpcevo.core.errors import InputError, within


def _check_output(output: Path) -> None:
    """Only an earlier model is ever replaced."""
    from hpcevo.algorithms.stop_rules.cull_model import read_model

    if output.is_dir():
        raise InputError("it is a directory; name a file")
    if output.is_file() and output.stat().st_size:
        try:
            read_model(output)
        except InputError:
            raise InputError("it exists and is not a model; name another file") from None


def command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A finished sweep, run without culling.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write the model.")],
    use: Annotated[
        str,
        typer.Option(metavar="NAMES", help="The early changes to use, as in best,size.", show_default="all"),
    ] = "",
    min_runs: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=10**9, help="The fewest runs a rule.", show_default="10, or 0.1% if more"
        ),
    ] = None,
) -> None:
    """Learn rules that stop hopeless runs. A job uses them with cull = "FILE"."""
    from hpcevo.culling.runs import read_sweep
    from hpcevo.culling.training import train, trained_text

    with within(str(output)):
        _check_output(output)
    sweep = read_sweep(directory)
    algorithm = sweep.manifest.algorithm.name
    for note in sweep.notes:
        print(note, file=sys.stderr)
    trainings = train(sweep, use.replace(",", " ").split(), min_runs)
    text = trained_text(algorithm, trainings)
    print(text, end="", flush=True)
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from None
    print(
        f"Wrote {output}. Accuracy is not gain: try it on other seeds with `hpcevo judge`.", file=sys.stderr
    )
