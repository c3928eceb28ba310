"""`hpcevo.run` and `hpcevo.load`."""

import signal
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from hpcevo.core.durations import parse_duration
from hpcevo.core.errors import within
from hpcevo.execute.ending import STOPPED_STATUS
from hpcevo.execute.progress import say
from hpcevo.execute.request import Request
from hpcevo.execute.run import run_sweep
from hpcevo.job import JobLike

if TYPE_CHECKING:
    from hpcevo.api.results import Results


def load(directory: str | PathLike[str]) -> Results:
    """The sweep in `directory`, finished or not, with `.runs` and `.cells` as DataFrames.

    None of the code that the sweep names is run, unless you ask for that with `.report(trust=True)`.
    """
    from hpcevo.api import results

    return results.load(directory)


def _pass_on(number: int) -> None:
    """Give the program the signal that stopped the sweep, so that Ctrl-C is a KeyboardInterrupt again."""
    if not callable(signal.getsignal(number)):
        raise SystemExit(STOPPED_STATUS)
    signal.raise_signal(number)


def run(
    job: JobLike,
    output: str | PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | Sequence[str] = (),
    workers: int | None = None,
    threads: int | None = None,
    max_time: float | str | None = None,
) -> Results:
    """Run or resume a sweep, and return all that its directory then holds.

    Args:
        job: A job file, a bundled job's name, or a mapping with a job file's keys. A mapping may hold an
            algorithm's class or an objective function itself.
        output: The sweep's directory; by default `results/<job>`.
        overrides: Changes to the job, as in `{"parameters.population": 50}` or `["seeds=10"]`.
        workers: Concurrent runs a process; by default one a core.
        threads: Threads a run; by default one, unless runs are fewer than cores.
        max_time: Seconds, or text such as `"90m"`, after which to return with what is finished.

    Bad input raises `hpcevo.InputError`. A signal commits the finished runs, and then has its usual effect.
    Under mpiexec or srun, every rank must make the call, and each gets the results.
    """
    if isinstance(max_time, str):
        with within("max_time"):
            max_time = parse_duration(max_time)
    changes = list(overrides.items()) if isinstance(overrides, Mapping) else overrides
    ending = run_sweep(
        Request(job, output, [changes] if isinstance(changes, str) else changes, workers, threads, max_time)
    )
    if not ending.rank:
        say(ending.describe())
    if ending.signal:
        _pass_on(ending.signal)
    if ending.directory is None:
        raise InterruptedError("the sweep was stopped before it had opened its directory")
    return load(ending.directory)
