"""The batch step of a submitted job: python -m hpcevo.cluster.supervisor SUBMISSION SRUN-COMMAND...

It runs one launch, and then requeues the job or ends it with a status that Slurm shows truthfully. Since it
is no rank, it can do so even when a rank has crashed.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hpcevo.cluster.slurm import SlurmError, call, job_state
from hpcevo.cluster.submissions import Submission
from hpcevo.errors import InputError
from hpcevo.plural import count
from hpcevo.store import finished_runs
from hpcevo.sweep.ending import STOPPED_STATUS

# Another launch would end the same way.
_FINAL = {
    0: "complete",
    1: "some runs failed, or the launch did; see the log",
    2: "bad input or set-up; see the log",
}


def _say(text: str) -> None:
    print(f"hpcevo: {time.strftime('%F %T')} {text}", file=sys.stderr, flush=True)


def _insist[T](request: Callable[[], T]) -> T:
    """A busy controller may not answer, and nobody is there to try again."""
    for pause in (2, 5, 10):
        with suppress(SlurmError):
            return request()
        time.sleep(pause)
    return request()


def _after_interruption(job_id: str, status: int, gained: int) -> str:
    """Requeue the job if that is right, and say what happened."""
    progress = f"after {count(gained, 'more run')}"
    job = _insist(lambda: job_state(job_id))
    if job is None or job.state != "RUNNING":  # scontrol would bring back even a cancelled job
        return f"ended by Slurm {progress}; unless Slurm requeues it, submit it again to resume"
    how, advice = "stopped", "unless it was preempted, a run needs more than the profile's `time`"
    if status != STOPPED_STATUS:
        how, advice = f"a rank or node died (status {status})", "see the log"
    if gained <= 0:
        return f"{how}, and not requeued because this launch finished no run; {advice}"
    _insist(lambda: call("scontrol", "requeue", job_id))
    return f"{how} {progress}, and requeued"


def supervise(submission: Submission, command: list[str]) -> int:
    job_id = os.environ["SLURM_JOB_ID"]
    _say(f"job {job_id}, launch {int(os.environ.get('SLURM_RESTART_COUNT', 0)) + 1}")
    submission.outcome.unlink(missing_ok=True)
    before = finished_runs(submission.directory)
    status = subprocess.call(command)
    status = 128 - status if status < 0 else status
    try:
        outcome = _FINAL.get(status) or _after_interruption(
            job_id, status, finished_runs(submission.directory) - before
        )
    except SlurmError as error:
        outcome = f"stopped, and could not requeue ({error}); submit it again to resume"
    _say(outcome)
    with suppress(OSError):  # a full disk must not hide the launch's own status
        submission.outcome.write_text(outcome + "\n")
    return status


def main() -> None:
    # Slurm signals the ranks itself, and ends them early if this process exits. Unlike SIG_IGN, a handler is
    # not inherited.
    for number in (signal.SIGTERM, signal.SIGUSR2):
        signal.signal(number, lambda *_: None)
    folder = Path(sys.argv[1])
    try:
        sys.exit(supervise(Submission(folder.parents[1], int(folder.name)), sys.argv[2:]))
    except InputError as error:  # the store cannot be read
        _say(str(error))
        sys.exit(2)


if __name__ == "__main__":
    main()
