"""`hpcevo judge`"""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="A sweep run without culling, on seeds new to the model.")
    ],
    model: Annotated[Path, typer.Option("--model", "-m", metavar="FILE", help="What `hpcevo train` wrote.")],
    timing: Annotated[
        int,
        typer.Option(
            metavar="SECONDS",
            min=0,
            max=10**6,
            help="CPU time a problem for seeing what stopping a run saves.",
        ),
    ] = 5,
    trust: Annotated[
        bool, typer.Option("--trust", help="Run the code that the sweep names, to time its runs.")
    ] = False,
    json: Annotated[bool, typer.Option("--json", help="Print the accounts as JSON.")] = False,
) -> None:
    """Say whether culling with a model pays, in successes per CPU-hour, beside simple restarts."""
    from hpcevo.core.environment import ONE_THREAD

    os.environ.update(ONE_THREAD)  # before NumPy loads: its idle threads would count as the runs' time
    from hpcevo.algorithms.stop_rules.cull_model import read_model
    from hpcevo.culling.judging import judge
    from hpcevo.culling.statement import as_json, as_text

    accounts, notes = judge(read_model(model), directory, timing, trust)
    for note in notes:
        print(note, file=sys.stderr)
    print(as_json(accounts) if json else as_text(accounts))
