"""Submits a sweep: checks its directory, copies the job into it, and queues the batch script."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from hpcevo.cluster.batch import BatchJob
from hpcevo.cluster.job_copy import job_file, take_snapshot
from hpcevo.cluster.profile import Profile
from hpcevo.cluster.slurm import QueuedJob
from hpcevo.cluster.submissions import Submission
from hpcevo.core.errors import InputError
from hpcevo.job.study import Study
from hpcevo.store import check


def prepare(
    study: Study, directory: Path, profile: Profile, options: Sequence[str]
) -> tuple[Submission, BatchJob]:
    """Raise InputError now for all that would otherwise fail after a wait in the queue. Writes nothing."""
    submission = Submission.latest(directory.absolute()).successor()
    check(directory, study.manifest)
    return submission, BatchJob(profile, submission, job_file(study, submission.copies), options)


def submit(study: Study, submission: Submission, batch: BatchJob) -> QueuedJob:
    """The new job. If there is none, nothing is left behind."""
    try:
        with ExitStack() as undo:
            for parent in reversed(submission.folder.parents):
                if not parent.exists():
                    parent.mkdir(exist_ok=True)
                    undo.callback(_remove_if_empty, parent)
            # Of two commands that race, only one can make this.
            submission.folder.mkdir()
            undo.callback(shutil.rmtree, submission.folder)
            take_snapshot(study, submission.copies)
            submission.script.write_text(batch.script())
            job = batch.submit()
            undo.pop_all()
        submission.record(job)
    except FileExistsError:
        raise InputError(f"{submission.directory} is being submitted by another command") from None
    except OSError as error:
        raise InputError(f"cannot copy the job to {submission.folder}: {error}") from None
    return job


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()
