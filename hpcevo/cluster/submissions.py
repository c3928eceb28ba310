"""What a sweep directory remembers of its submissions: DIR/slurm/1, DIR/slurm/2 and so on."""

import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from hpcevo.cluster.slurm import JobState, QueuedJob, SlurmError, job_state
from hpcevo.core.errors import InputError
from hpcevo.store.layout import Layout

# A submission that has no job id after this many seconds was abandoned.
_SUBMITTING_SECONDS = 120


def _write_whole(path: Path, text: str) -> None:
    aside = path.with_suffix(".part")
    aside.write_text(text)
    aside.rename(path)


@dataclass(frozen=True)
class Submission:
    """Owns the paths of one submission."""

    directory: Path
    number: int

    @classmethod
    def latest(cls, directory: Path) -> Submission:
        """Number 0, which does not exist, if there has been none."""
        numbers = [int(path.name) for path in Layout(directory).slurm.glob("*") if path.name.isdecimal()]
        return cls(directory, max(numbers, default=0))

    @property
    def folder(self) -> Path:
        return Layout(self.directory).slurm / str(self.number)

    @property
    def copies(self) -> Path:
        return self.folder / "job"

    @property
    def script(self) -> Path:
        return self.folder / "batch.sh"

    @property
    def log(self) -> Path:
        return self.folder / "log.txt"

    @property
    def outcome(self) -> Path:
        """One line on how the latest launch ended, which outlasts Slurm's own memory of the job."""
        return self.folder / "outcome.txt"

    @property
    def _ticket(self) -> Path:
        return self.folder / "slurm.json"

    def note_too_short(self, minutes: int) -> bool:
        """Remember that no run finished within this limit, and return whether it is the longest such."""
        path = self.folder / "too-short.txt"
        if path.exists() and int(path.read_text()) >= minutes:
            return False
        _write_whole(path, str(minutes))
        return True

    def record(self, job: QueuedJob) -> None:
        """Remember the job that Slurm made of it."""
        _write_whole(self._ticket, json.dumps(asdict(job)))

    def _job(self, timeout: float) -> tuple[QueuedJob, JobState | None]:
        queued = QueuedJob(**json.loads(self._ticket.read_text()))
        job = job_state(queued.id, queued.clusters, timeout)
        # Ids are reused, and a directory may have come from another site.
        return queued, job if job and job.name == queued.name else None

    def successor(self) -> Submission:
        """The next submission. Raises InputError while this one is queued or running."""
        if self._ticket.exists():
            queued, job = self._job(timeout=60)
            if job and not job.ended:
                raise InputError(
                    f"{self.directory} is already submitted: job {queued.id} is {job.state}. "
                    f"Wait for it, or stop it with `{queued.cancel_command}`"
                )
        elif self.folder.exists() and time.time() - self.folder.stat().st_mtime < _SUBMITTING_SECONDS:
            raise InputError(f"{self.directory} is being submitted by another command")
        return Submission(self.directory, self.number + 1)

    def describe(self) -> str | None:
        """One line on the job, or None if it never reached Slurm."""
        if not self._ticket.exists():
            return None
        outcome = self.outcome.read_text().strip() if self.outcome.exists() else ""
        try:
            queued, job = self._job(timeout=10)
        except SlurmError as error:
            return f"unknown ({error})" + (f"; last launch: {outcome}" if outcome else "")
        text = f"job {queued.id} {job.state if job else 'has left the queue'}"
        if job and job.state == "PENDING" and job.reason:
            text += f" ({job.reason})"
        if job and job.restarts:
            text += f", requeued {job.restarts}×"
        return f"{text}: {outcome}" if outcome and (not job or job.ended) else text


def slurm_state(directory: Path) -> str | None:
    """One line on the directory's latest Slurm job, or None if it was never submitted."""
    return Submission.latest(Path(directory)).describe()
