"""A site profile: what to ask of Slurm, and how to set up a job's shell."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Interval

from hpcevo.core.durations import parse_duration
from hpcevo.core.errors import InputError, within
from hpcevo.core.options import validate
from hpcevo.job import read_table

Count = Annotated[int, Interval(ge=1, le=1_000_000)]

_CLOCK = re.compile(r"(?:(\d+)-)?(\d+(?::\d+){0,2})")
_MEMORY = re.compile(r"(\d+(?:\.\d+)?) *(?:([KMGT])(?:I?B)?)?")
_MEGABYTES = {"K": 2**-10, "M": 1, "G": 2**10, "T": 2**20}
# These would break the requeueing, take messages from the log, or start several writers on one directory.
_RESERVED = (
    *("array", "error", "no-requeue", "output", "parsable"),
    *("quiet", "requeue", "signal", "test-only", "wait", "wrap"),
)
# What sbatch calls the keys that a profile has for itself.
_SBATCH_NAMES = {"tasks_per_node": "ntasks-per-node", "cpus_per_task": "cpus-per-task"}
_OWN_KEYS = ("partition", "account", "qos", "constraint", "nodes", *_SBATCH_NAMES, "mem", "time")


def minutes(time: str | int) -> int:
    """A time limit, as a duration such as 4h or in one of Slurm's forms, in whole minutes."""
    if clock := _CLOCK.fullmatch(str(time).strip()):
        days, parts = clock[1], [int(part) for part in clock[2].split(":")]
        units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
        seconds = int(days or 0) * 86400.0 + sum(p * unit for p, unit in zip(parts, units, strict=False))
    else:
        seconds = parse_duration(str(time))
    if seconds <= 0:
        raise InputError(f"should be above zero, not {time!r}")
    return math.ceil(seconds / 60)


def megabytes(memory: str | int) -> int:
    """An amount such as 16G or 1.5 GB. As for Slurm, a bare number is megabytes, and 0 is a whole node's."""
    if not (amount := _MEMORY.fullmatch(str(memory).strip().upper())):
        raise InputError(f'should be an amount such as "16G" or "500M", not {memory!r}')
    return math.ceil(float(amount[1]) * _MEGABYTES[amount[2] or "M"])


@dataclass(frozen=True)
class Profile:
    partition: str | None = None
    account: str | int | None = None
    qos: str | None = None
    constraint: str | None = None
    nodes: Count | None = None
    tasks_per_node: Count | None = None
    cpus_per_task: Count | None = None
    mem: str | int | None = None
    time: str | int | None = None
    mpi: str | None = None
    setup: str | tuple[str, ...] = ()
    directives: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.sbatch_options()

    @property
    def setup_lines(self) -> list[str]:
        return self.setup.splitlines() if isinstance(self.setup, str) else list(self.setup)

    @property
    def switched_off(self) -> list[str]:
        """The options that are set to false."""
        return [_option_name(key) for key, value in self.directives.items() if value is False]

    def sbatch_options(self) -> dict[str, Any]:
        """By their long names, with the time in minutes. True stands for an option without a value."""
        own = {key: getattr(self, key) for key in _OWN_KEYS}
        options = {_SBATCH_NAMES.get(key, key): value for key, value in own.items() if value is not None}
        with within("directives"):
            for key, value in self.directives.items():
                name = _option_name(key)
                if name in options:
                    raise InputError(f"{key} is given twice")
                if value is not False:
                    options[name] = value
        for name, value in options.items():
            with within(name):
                options[name] = _option_value(name, value)
        return options


def _option_name(key: str) -> str:
    name = key.removeprefix("--").replace("_", "-").lower()
    if not re.fullmatch(r"[a-z][a-z0-9-]+", name):
        raise InputError(f"{key!r} is not the long name of an sbatch option, such as mail-type")
    if name in ("mpi", "setup", "tasks-per-node"):
        raise InputError(f"{key} belongs above the line [directives]")
    if any(reserved.startswith(name) for reserved in _RESERVED):  # sbatch takes abbreviations
        raise InputError(f"{key} cannot be set, because `hpcevo submit` depends on it; remove that line")
    return name


def _option_value(name: str, value: Any) -> Any:
    if name in ("time", "time-min"):
        return minutes(value)
    if name in ("mem", "mem-per-cpu"):
        return megabytes(value)
    if name == "open-mode" and value != "append":
        raise InputError('should be "append", or each launch would erase the log of those before it')
    # The text after a line break would leave the #SBATCH comment, and run as a command.
    if not isinstance(value, str | int) or not str(value).isprintable() or value == "":
        raise InputError(f"should be one line of text, not {value!r:.80}")
    return value


def read_profile(path: Path) -> Profile:
    with within(str(path)):
        return validate(Profile, read_table(path.expanduser()))
