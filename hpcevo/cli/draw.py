"""hpcevo draw"""

import sys
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from hpcevo.core.errors import InputError

_BLOCK = 65536


def _entry(text: str) -> Any:
    if not text.lstrip().startswith("{"):
        return text
    try:
        return tomllib.loads(f"entry = {text}")["entry"]
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"the generator is not a TOML table: {error}") from None


def command(
    generator: Annotated[str, typer.Argument(help="A name, or a table such as '{name=\"lozi\", stride=3}'.")],
    seed: Annotated[int, typer.Option(min=0, help="Used as the generator's own reference uses it.")] = 0,
    count: Annotated[int, typer.Option(min=0, help="How many values.")] = 10,
    native: Annotated[bool, typer.Option("--native", help="Print native integers, not uniforms.")] = False,
) -> None:
    """Print a generator's values, one a line."""
    from hpcevo.core.files import JobFiles
    from hpcevo.generators import make_generator

    source = make_generator(_entry(generator), JobFiles(Path.cwd()))
    bank = source.reference(seed)
    if not source.reproducible:
        print(f"{source.name} ignores the seed.", file=sys.stderr)
    for done in range(0, count, _BLOCK):
        size = min(_BLOCK, count - done)
        values = source.natives(bank, size) if native else bank.uniforms(size)
        print("\n".join(map(repr, values.tolist())))
