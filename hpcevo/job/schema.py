"""The keys of a job file, with their types, defaults and limits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from annotated_types import Interval, Len

from hpcevo.core.durations import parse_duration
from hpcevo.core.errors import InputError, within
from hpcevo.core.options import field_name, validate

MAX_ALGORITHMS = 1000
MAX_SEEDS = 10**9
MAX_FIRST_SEED = 10**15  # so that every seed is exact in a double, and so in a spreadsheet

Entry = str | dict[str, Any]
"""An algorithm, problem or generator: a name, or a table of `name`, `label` and options."""


@dataclass(frozen=True)
class Generators:
    baseline: Entry = "pcg64"
    vary: tuple[Entry, ...] = ()
    slots: str | tuple[str, ...] = "all"
    together: bool = False
    combinations: tuple[dict[str, Any], ...] = ()
    seeding: Literal["all", "varied"] = "all"


@dataclass(frozen=True, kw_only=True)
class _PlainKeys:
    algorithm: str | None = None
    algorithms: Annotated[tuple[Entry, ...], Len(max_length=MAX_ALGORITHMS)] | None = None
    problems: tuple[Entry, ...]
    seeds: Annotated[int, Interval(ge=1, le=MAX_SEEDS)]
    first_seed: Annotated[int, Interval(ge=0, le=MAX_FIRST_SEED)] = 0
    trace: bool = False
    measure: str | None = None
    margin: Annotated[float, Interval(gt=0)] | None = None
    cull: str | None = None
    timeout: str | Annotated[float, Interval(gt=0)] | None = None
    """Seconds, or text such as `10m`."""
    parameters: dict[str, Any] = field(default_factory=dict)
    sweep: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.algorithm is not None and self.algorithms is not None:
            raise InputError("give either `algorithm` or `algorithms`, not both")
        if self.algorithms == ():
            raise InputError("algorithms: the list is empty")
        if not self.problems:
            raise InputError("problems: the list is empty")
        with within("timeout"):
            self.timeout_seconds()

    def algorithm_entries(self) -> tuple[Entry, ...]:
        return self.algorithms or (self.algorithm or "",)

    def seed_range(self) -> range:
        return range(self.first_seed, self.first_seed + self.seeds)

    def timeout_seconds(self) -> float | None:
        return parse_duration(self.timeout) if isinstance(self.timeout, str) else self.timeout


@dataclass(frozen=True, kw_only=True)
class Job(_PlainKeys):
    generators: Generators = field(default_factory=Generators)


def _by_field(cls: type, table: Any, lists: tuple[str, ...]) -> dict[str, Any]:
    """The table under its fields' own names, with one entry standing for a list of one."""
    if not isinstance(table, Mapping):
        raise InputError(f"should be a table, not {table!r:.80}")
    named: dict[str, Any] = {}
    for key, value in table.items():
        name = field_name(cls, key)
        if name in named:
            raise InputError(f"{name} is given twice")
        named[name] = [value] if name in lists and isinstance(value, str | dict) else value
    return named


def validate_job(table: Mapping[str, Any]) -> Job:
    """The job that a user's table describes, or an InputError that names the key."""
    named = _by_field(Job, table, lists=("algorithms", "problems"))
    if named.get("algorithm") is None and named.get("algorithms") is None:
        raise InputError("the key 'algorithm' is missing")
    if isinstance(named.get("algorithm"), list | dict):
        raise InputError("algorithm: it is one name; a list or a table goes under `algorithms`")
    with within("generators"):
        given = _by_field(Generators, named.pop("generators", {}), lists=("vary", "combinations"))
        generators = validate(Generators, given)
    return Job(**vars(validate(_PlainKeys, named)), generators=generators)
