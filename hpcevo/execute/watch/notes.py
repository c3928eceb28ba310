"""What a launch leaves for `status` and for the next launch, beside the results. None of it is a result."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from hpcevo.core.durations import format_duration
from hpcevo.core.plural import count

FILE_NAME = "slow-runs.json"


@dataclass
class SlowRun:
    cell: str
    """Its key."""
    description: str
    seed: int
    seconds: float


@dataclass
class Notes:
    slow: list[SlowRun] = field(default_factory=list)
    """The runs that took far longer than their peers, and have no result."""
    longest: dict[str, float] = field(default_factory=dict)
    """For a cell's key, the seconds of the longest finished run with its problem and parameters."""
    failed_seeds: int = 0
    """How many of the first seeds failed in every cell, if that stopped the sweep."""

    @classmethod
    def read(cls, directory: Path) -> Notes:
        try:
            notes = cls(**json.loads((directory / FILE_NAME).read_bytes()))
            notes.slow = [SlowRun(**run) for run in notes.slow]  # type: ignore[arg-type]
        except OSError, ValueError, TypeError:
            return cls()
        return notes

    def write(self, directory: Path) -> None:
        path = directory / FILE_NAME
        with suppress(OSError):  # the store reports a failing disk
            if self == Notes():
                path.unlink(missing_ok=True)
            else:
                aside = path.with_suffix(".new")
                aside.write_text(json.dumps(asdict(self)))
                aside.replace(path)


def describe_slow_runs(runs: Sequence[SlowRun], most: int = 5) -> str:
    """A sentence that names the first few."""
    named = [f"seed {run.seed} of {run.description} ({format_duration(run.seconds)})" for run in runs[:most]]
    if len(runs) > most:
        named.append(f"and {len(runs) - most:,} more")
    verb = "takes far longer than its peers" if len(runs) == 1 else "take far longer than their peers"
    return f"{count(len(runs), 'run')} {verb}: {'; '.join(named)}."
