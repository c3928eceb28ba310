"""The batch step of a sweep's job: python -m hpcevo.cluster.supervisor --directory=DIR SRUN-COMMAND...

It runs one launch, and then requeues the job or ends it with a status that Slurm shows truthfully. Since it
is no rank, it can do so even when a rank has crashed.
"""

import os
import signal
import subprocess
import sys
import time
from argparse import REMAINDER, ArgumentParser
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hpcevo.cluster.slurm import SlurmError, control_job, job_state
from hpcevo.cluster.submissions import Submission
from hpcevo.cluster.tally import BAD_INPUT_STATUS, Tally, conclusion, made_progress
from hpcevo.core.errors import InputError
from hpcevo.core.plural import count
from hpcevo.execute.ending import STOPPED_STATUS

_RETRY_PAUSES = (2, 5, 10)


def _say(text: str) -> None:
    print(f"hpcevo: {time.strftime('%F %T')} {text}", file=sys.stderr, flush=True)


def _insist[T](request: Callable[[], T]) -> T:
    """A busy controller may not answer, and nobody is there to try again."""
    for pause in _RETRY_PAUSES:
        with suppress(SlurmError):
            return request()
        time.sleep(pause)
    return request()


@dataclass(frozen=True)
class Supervisor:
    job_id: str
    directory: Path
    submission: Submission | None
    """None for a batch script of the user's own."""
    full_minutes: int | None
    """The profile's `time`, if its `time-min` lets Slurm grant less."""

    def _requeue(self, *settings: str) -> None:
        _insist(lambda: control_job("requeue", self.job_id))
        if not settings:
            return
        try:  # Slurm lets a user raise a limit only while the job is pending
            _insist(lambda: control_job("update", f"JobId={self.job_id}", *settings))
        except SlurmError as error:
            _say(f"the next launch keeps the shortened time limit ({error})")

    def _after_interruption(self, status: int, before: Tally, after: Tally) -> str:
        """Requeue the job if that is right, and say what happened."""
        progress = f"after {count(after.finished - before.finished, 'more run')}"
        job = _insist(lambda: job_state(self.job_id))
        if job is None or not job.allocated:  # scontrol would bring back even a cancelled job
            return f"ended by Slurm {progress}; unless Slurm requeues it, submit it again to resume"
        stopped = status == STOPPED_STATUS
        how = "stopped" if stopped else f"a rank or node died (status {status})"
        granted, full = job.minutes or 0, self.full_minutes or 0
        shortened = 0 < granted < full
        # A requeued job keeps the limit that it was granted, so it could only ever shrink.
        settings = [f"TimeLimit={full}"] if shortened else []
        if made_progress(status, before, after):
            self._requeue(*settings)
            return f"{how} {progress}, and requeued"
        if stopped and shortened and self.submission and self.submission.note_too_short(granted):
            least = min(2 * granted, full)
            self._requeue(*settings, f"TimeMin={least}")
            return f"stopped with no run finished in {granted} min, and requeued for at least {least} min"
        advice = "see the log"
        if stopped:
            limit = f"its limit of {granted} min" if granted else "its time limit"
            advice = f"unless it was preempted, a run needs more than {limit}"
        return f"{how}, and not requeued because this launch finished no run; {advice}"

    def _launch(self, command: list[str]) -> tuple[int, str]:
        before = Tally.read(self.directory)
        status = subprocess.call(command)
        if status < 0:
            status = 128 - status
        after = Tally.read(self.directory)
        if final := conclusion(status, before, after):
            return final
        status = status or STOPPED_STATUS
        try:
            return status, self._after_interruption(status, before, after)
        except SlurmError as error:
            return status, f"stopped, and could not requeue ({error}); submit it again to resume"

    def run(self, command: list[str]) -> int:
        """Do one launch, and return the job's exit status."""
        _say(f"job {self.job_id}, launch {int(os.environ.get('SLURM_RESTART_COUNT', 0)) + 1}")
        if self.submission:
            self.submission.outcome.unlink(missing_ok=True)
        try:
            status, outcome = self._launch(command)
        except (InputError, OSError) as error:  # the store cannot be read, or there is no srun
            status, outcome = BAD_INPUT_STATUS, str(error)
        _say(outcome)
        if self.submission:
            with suppress(OSError):  # a full disk must not hide the launch's own status
                self.submission.outcome.write_text(outcome + "\n")
        return status


def main() -> None:
    # Slurm signals the ranks itself, and ends them early if this process exits. Unlike SIG_IGN, a handler is
    # not inherited.
    for number in (signal.SIGTERM, signal.SIGUSR2):
        signal.signal(number, lambda *_: None)
    parser = ArgumentParser(description="Run one launch of a sweep, and requeue its Slurm job if need be.")
    parser.add_argument("--directory", type=Path, required=True, help="the sweep's directory")
    parser.add_argument("--submission", type=int, help="the number that `hpcevo submit` gave it")
    parser.add_argument("--full-minutes", type=int, help="the time limit, if --time-min may shorten it")
    parser.add_argument("command", nargs=REMAINDER, help="srun and its arguments")
    given = parser.parse_args()
    if "SLURM_JOB_ID" not in os.environ or not given.command:
        parser.error("this runs a command inside a Slurm job; submit its batch script with sbatch")
    directory = given.directory.expanduser()
    submission = Submission(directory, given.submission) if given.submission else None
    supervisor = Supervisor(os.environ["SLURM_JOB_ID"], directory, submission, given.full_minutes)
    sys.exit(supervisor.run(given.command))


if __name__ == "__main__":
    main()
