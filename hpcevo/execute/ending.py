"""How a launch of a sweep ended."""

import signal as signals
from dataclasses import dataclass
from pathlib import Path

from hpcevo.core.durations import format_duration
from hpcevo.core.plural import count

CRASH_STATUS = 70
STOPPED_STATUS = 75


@dataclass(frozen=True)
class Ending:
    directory: Path | None
    """None if it was stopped before it had opened one."""
    stopped: bool
    """Whether it ended early."""
    signal: int | None
    """The signal that it got. Without one, a launch that stopped early ran out of time."""
    finished: int = 0
    """The runs that this launch recorded, failed ones included."""
    failed: int = 0
    failure: str = ""
    """The message of the first that failed."""
    left: int = 0
    seconds: float = 0.0
    gave_up: bool = False
    """Whether it ended because its first runs all failed."""
    slow: str = ""
    """A sentence on the slow runs that have no result."""
    rank: int = 0
    """That of the process that holds this."""

    @property
    def status(self) -> int:
        if self.stopped and not self.gave_up:
            return STOPPED_STATUS
        return 1 if self.failed else 0

    def describe(self) -> str:
        if self.directory is None:
            return "Stopped before the first run."
        lines = []
        if self.failed:
            lines.append(f"{count(self.failed, 'run')} failed; the first with {self.failure:.300}")
        done = f"{count(self.finished, 'run')} in {format_duration(self.seconds)}"
        if self.slow:
            lines.append(f"{self.slow} A resume does those last; the job key `timeout` ends such runs.")
        if self.gave_up:
            lines.append(
                f"Stopped early, because the first runs of every cell all failed; {self.left:,} are left."
                " The same command retries them, and goes further."
            )
        elif self.stopped:
            cause = signals.Signals(self.signal).name if self.signal else "the time limit"
            lines.append(
                f"Stopped by {cause} after {done}, with {self.left:,} left. The same command resumes."
            )
        elif self.failed:
            lines.append(f"Finished {done}. The same command retries those that failed.")
        else:
            lines.append(f"Finished {done}." if self.finished else "Nothing to do: every run is stored.")
        return "\n".join([*lines, f"Results are in {self.directory}"])
