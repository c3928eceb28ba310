"""A job's algorithms, each with the parts of `[parameters]` and `[sweep]` that apply to it."""

import dataclasses
import itertools
import json
import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from hpcevo.algorithms import describe_algorithm, find_algorithm
from hpcevo.algorithms.base import Algorithm
from hpcevo.algorithms.recording import record_columns
from hpcevo.core.entries import split_entry
from hpcevo.core.errors import InputError, choose, within
from hpcevo.core.files import JobFiles
from hpcevo.core.manifest import AlgorithmInfo, json_value, json_values
from hpcevo.core.options import field_name, validate
from hpcevo.core.record import Column
from hpcevo.job.schema import Job


@dataclass
class JobAlgorithm:
    """One of a job's algorithms."""

    label: str
    cls: type[Algorithm]
    info: AlgorithmInfo
    listed: bool
    """Whether it is from `algorithms`, so that messages must name it."""
    fixed: dict[str, Any]
    axes: dict[str, list[Any]] = field(default_factory=dict)
    """The values of each swept parameter."""
    _validated: dict[str, Any] = field(default_factory=dict)

    def explaining(self) -> AbstractContextManager[Any]:
        return within(self.label) if self.listed else nullcontext()

    def own_name(self, key: str) -> str | None:
        """Its parameter that a key of the job means, unless its own entry fixes that."""
        names = [field.name for field in dataclasses.fields(self.cls.Parameters)]
        if key.casefold() not in map(str.casefold, names):
            return None
        name = field_name(self.cls.Parameters, key)
        return None if name in self.info.options else name

    def count_settings(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def settings(self) -> list[dict[str, Any]]:
        """Each point of its axes, checked, with the last axis changing fastest."""
        points = [
            dict(zip(self.axes, point, strict=True)) for point in itertools.product(*self.axes.values())
        ]
        for point in points:
            self.parameters(point)
        return points

    def parameters(self, varied: Mapping[str, Any]) -> Any:
        """An instance of its `Parameters`, which is the same object for the same values."""
        key = json.dumps(varied, default=json_value)
        if key not in self._validated:
            with self.explaining():
                try:
                    self._validated[key] = validate(self.cls.Parameters, self.fixed | dict(varied))
                except InputError as error:
                    table = "sweep" if str(error).partition(":")[0] in varied else "parameters"
                    raise InputError(f"{table}: {error}") from None
        return self._validated[key]

    def described(self, trace: bool) -> AlgorithmInfo:
        defaults = {}
        for parameter in dataclasses.fields(self.cls.Parameters):
            if parameter.name in self.fixed or parameter.name in self.axes:
                make = parameter.default_factory
                default = parameter.default if make is dataclasses.MISSING else make()
                defaults[parameter.name] = None if default is dataclasses.MISSING else default
        columns = list(record_columns(self.cls, trace))
        return replace(self.info, axes=list(self.axes), columns=columns, defaults=json_values(defaults))


def _read_entry(entry: Any, files: JobFiles, listed: bool) -> JobAlgorithm:
    reference, label, table = split_entry(entry, "algorithm")
    cls = find_algorithm(reference, files)
    with within(label or cls.name):
        fixed = {field_name(cls.Parameters, key): value for key, value in table.items()}
    info = replace(describe_algorithm(cls, reference, files), options=json_values(fixed))
    return JobAlgorithm(label or cls.name, cls, info, listed, fixed)


def _distinct(algorithms: Sequence[JobAlgorithm], notes: list[str]) -> list[JobAlgorithm]:
    kept: list[JobAlgorithm] = []
    for new in algorithms:
        twin = next((old for old in kept if old.info.identity() == new.info.identity()), None)
        if twin and twin.cls is not new.cls:
            raise InputError(f"two classes have the name {new.cls.name!r}; give one its own `name`")
        if twin:
            notes.append(f"The algorithm {new.label!r} equals {twin.label!r}, and runs under that label.")
        elif new.label.casefold() in (old.label.casefold() for old in kept):
            raise InputError(f"two algorithms have the label {new.label!r}; give one its own `label`")
        elif kept and new.cls.problem_kind != kept[0].cls.problem_kind:
            kinds = [f"{one.label} takes {one.cls.problem_kind!r} problems" for one in (kept[0], new)]
            raise InputError(f"{' and '.join(kinds)}, so they cannot share a job")
        else:
            kept.append(new)
    return kept


def _takers(key: str, algorithms: Sequence[JobAlgorithm]) -> list[tuple[JobAlgorithm, str]]:
    """The algorithms that a key applies to, each with its own name for it."""
    choose(key, {f.name: None for one in algorithms for f in dataclasses.fields(one.cls.Parameters)}, "key")
    takers = [(one, name) for one in algorithms if (name := one.own_name(key))]
    if not takers:
        raise InputError(f"{key}: every algorithm that has it sets it in its own entry")
    return takers


def read_algorithms(job: Job, files: JobFiles, notes: list[str]) -> dict[str, JobAlgorithm]:
    """By label. `notes` gets what the user should be told."""
    listed = job.algorithms is not None
    with within("algorithms" if listed else "algorithm"):
        algorithms = _distinct(
            [_read_entry(entry, files, listed) for entry in job.algorithm_entries()], notes
        )
    with within("parameters"):
        for key, value in job.parameters.items():
            for algorithm, name in _takers(key, algorithms):
                if name in algorithm.fixed:
                    raise InputError(f"{name} is given twice")
                algorithm.fixed[name] = value
    with within("sweep"):
        for key, values in job.sweep.items():
            for algorithm, name in _takers(key, algorithms):
                if name in algorithm.fixed or name in algorithm.axes:
                    raise InputError(f"{name} is given twice; keep it in one of [parameters] and [sweep]")
                if not isinstance(values, list) or not values:
                    raise InputError(f"{name}: should be a list of one or more values, not {values!r:.80}")
                algorithm.axes[name] = values
    return {algorithm.label: algorithm for algorithm in algorithms}


def joint_columns(algorithms: Mapping[str, JobAlgorithm], trace: bool) -> dict[str, Column]:
    """The columns of all their records."""
    columns: dict[str, Column] = {}
    for label, algorithm in algorithms.items():
        for name, column in record_columns(algorithm.cls, trace).items():
            if columns.setdefault(name, column) != column:
                raise InputError(
                    f"algorithms: the column {name!r} of {label} has another type in an earlier one"
                )
    return columns
