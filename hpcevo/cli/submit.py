"""hpcevo submit"""

import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from hpcevo.cli.arguments import JobArgument, OutputOption, SetOption, ThreadsOption, WorkersOption


def command(
    job: JobArgument,
    profile: Annotated[Path, typer.Option(metavar="FILE", help="The site profile: partition, nodes, time.")],
    output: OutputOption = None,
    overrides: SetOption = None,
    workers: WorkersOption = None,
    threads: ThreadsOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the batch script, and submit nothing.")
    ] = False,
) -> None:
    """Submit a sweep to Slurm, as one job that requeues itself until it is complete. Prints the job's id."""
    from hpcevo.cluster.profile import read_profile
    from hpcevo.cluster.submit import prepare, submit
    from hpcevo.execute.request import Request
    from hpcevo.job.study import Study

    request = Request(job, output, overrides or (), workers, threads)
    site = read_profile(profile)
    with redirect_stdout(sys.stderr):  # the user's modules may print, and scripts read the id from there
        study = Study.load(request.job, request.overrides)
    directory = (output or study.default_output).expanduser()
    options = [f"--{name}={value}" for name, value in (("workers", workers), ("threads", threads)) if value]
    submission, batch = prepare(study, directory, site, options)
    if dry_run:
        print(batch.script(), end="")
        return
    queued = submit(study, submission, batch)
    print(queued.id, flush=True)
    print(
        *study.notes,
        f"Submitted job {queued.id}. It requeues itself until the sweep is complete, so you can log out.",
        f"  progress  {shlex.join(['hpcevo', 'status', str(directory)])}",
        f"  log       {shlex.join(['tail', '-F', str(submission.log)])}",
        f"  stop      {queued.cancel_command}",
        sep="\n",
        file=sys.stderr,
    )
