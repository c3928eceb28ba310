"""`hpcevo run`"""

import atexit
import gc
import os
import signal
import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from hpcevo.cli.arguments import JobArgument, OutputOption, SetOption, ThreadsOption, WorkersOption
from hpcevo.core.errors import within


def command(
    job: JobArgument,
    output: OutputOption = None,
    overrides: SetOption = None,
    workers: WorkersOption = None,
    threads: ThreadsOption = None,
    max_time: Annotated[
        str | None, typer.Option(metavar="TIME", help="Stop resumably after this long, as in 90m.")
    ] = None,
) -> None:
    """Run or resume a sweep: on this machine's cores, or on the ranks of mpiexec or srun."""
    # Collecting while the libraries load, and again at exit, would be a fifth of a short sweep.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)

    from hpcevo.core.durations import parse_duration
    from hpcevo.core.environment import ONE_THREAD
    from hpcevo.execute.progress import say
    from hpcevo.execute.ranks import leave_ranks
    from hpcevo.execute.request import Request
    from hpcevo.execute.run import RelayedError, run_sweep

    os.environ.update(ONE_THREAD)  # before NumPy loads, and starts a thread for every core
    for warning in (signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(warning, signal.SIG_IGN)  # for when the sweep is over, and its tables are being printed
    with within("--max-time"):
        seconds = None if max_time is None else parse_duration(max_time)
    # Only rank 0 has a status to give: launchers kill the other ranks at the first that is not 0.
    try:
        with redirect_stdout(sys.stderr):  # a user's module may print as it is imported
            ending = run_sweep(Request(job, output, overrides or (), workers, threads, seconds))
    except RelayedError:
        return
    finally:
        leave_ranks()
    if ending.rank:
        return
    if ending.directory and not ending.stopped:
        from hpcevo.report.terminal import print_tables

        print_tables(ending.directory)
    say(ending.describe())
    raise typer.Exit(ending.status)
