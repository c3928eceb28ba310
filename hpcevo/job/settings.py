"""A job's parameters at each point of its `[sweep]` axes."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

from hpcevo.core.errors import InputError, within
from hpcevo.core.options import field_name, validate
from hpcevo.job.schema import Job


def read_axes(job: Job, parameters: type) -> dict[str, list[Any]]:
    """The values of each swept parameter, under its own name."""
    with within("parameters"):
        fixed = {field_name(parameters, key) for key in job.parameters}
    axes: dict[str, list[Any]] = {}
    with within("sweep"):
        for key, values in job.sweep.items():
            name = field_name(parameters, key)
            if name in fixed or name in axes:
                raise InputError(f"{name} is given twice; keep it in one of [parameters] and [sweep]")
            if not isinstance(values, list) or not values:
                raise InputError(f"{name}: should be a list of one or more values, not {values!r:.80}")
            axes[name] = values
    return axes


def count_settings(axes: Mapping[str, list[Any]]) -> int:
    return math.prod(map(len, axes.values()))


def make_settings(job: Job, axes: Mapping[str, list[Any]], parameters: type) -> list[Any]:
    """An instance of `parameters` for each point, with the last axis changing fastest."""
    settings: list[Any] = []
    for point in itertools.product(*axes.values()):
        try:
            settings.append(validate(parameters, job.parameters | dict(zip(axes, point, strict=True))))
        except InputError as error:
            table = "sweep" if str(error).partition(":")[0] in axes else "parameters"
            raise InputError(f"{table}: {error}") from None
    return settings
