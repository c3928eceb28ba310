"""Talks to Slurm through squeue and scontrol alone, since many sites have no sacct."""

import os
import subprocess
from dataclasses import dataclass

from hpcevo.cluster.profile import minutes
from hpcevo.core.errors import InputError

_ENDED = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}
# The job has its nodes, and nobody has ended or requeued it. squeue shows a passing flag, such as SIGNALING
# after a warning, in place of RUNNING. All other states are those of a job that waits or is being cleared up.
_ALLOCATED = {"CONFIGURING", "RESIZING", "RUNNING", "SIGNALING", "STOPPED", "SUSPENDED"}
# A user's defaults for these commands filter and reshape what they print.
_PREFERENCES = ("SCONTROL_", "SINFO_", "SQUEUE_")
# A job's cluster is the one that took it, whichever the shell names now.
_JOB_PREFERENCES = (*_PREFERENCES, "SLURM_CLUSTERS")


class SlurmError(InputError):
    """One of Slurm's commands is missing, failed or did not answer."""


@dataclass(frozen=True)
class QueuedJob:
    id: str
    name: str
    clusters: str
    """The cluster that took it. Empty for the local one."""

    @property
    def cancel_command(self) -> str:
        return f"scancel --clusters={self.clusters} {self.id}" if self.clusters else f"scancel {self.id}"


@dataclass(frozen=True)
class JobState:
    state: str
    reason: str
    restarts: int
    minutes: int | None
    """Its time limit, if it has one."""
    name: str

    @property
    def allocated(self) -> bool:
        return self.state in _ALLOCATED

    @property
    def ended(self) -> bool:
        return self.state in _ENDED


def call(*command: str, timeout: float = 60, ignoring: tuple[str, ...] = _PREFERENCES) -> str:
    """What one of Slurm's commands prints, without the variables that start with any of `ignoring`."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ignoring)}
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=timeout, env=environment
        )
    except OSError as error:
        raise SlurmError(f"cannot run {command[0]}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{command[0]} did not answer within {timeout:g} s") from None
    if done.returncode:
        raise SlurmError(f"{command[0]} failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def control_job(*arguments: str) -> None:
    """Run scontrol on the cluster that this process is in."""
    call("scontrol", *arguments, ignoring=_JOB_PREFERENCES)


def job_state(job_id: str, clusters: str = "", timeout: float = 60) -> JobState | None:
    """A job's state, or None once Slurm has forgotten it, some minutes after its end."""
    options = ["--noheader", "--states=all", "--Format=State:|,Reason:|,RestartCnt:|,TimeLimit:|,Name:|"]
    if clusters:
        options.append(f"--clusters={clusters}")
    try:
        shown = call("squeue", f"--jobs={job_id}", *options, timeout=timeout, ignoring=_JOB_PREFERENCES)
    except SlurmError as error:
        if "Invalid job id" in str(error):
            return None
        raise
    for line in shown.splitlines():
        if "|" in line:
            state, reason, restarts, limit, name = line.removesuffix("|").split("|", 4)
            granted = minutes(limit) if limit[:1].isdecimal() else None  # or a word, such as UNLIMITED
            return JobState(state, "" if reason == "None" else reason, int(restarts), granted, name)
    return None
