"""Typed tables of a job file: frozen dataclasses, validated on the master only.

Workers receive the finished instances, so they never import pydantic. Bounds are written as
`Annotated[int, Interval(ge=1, le=100)]`. A rule between fields is a `__post_init__` that raises InputError.
"""

import dataclasses
import json
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, cast, get_args, get_origin, get_type_hints

from hpcevo.core.errors import InputError, choose, within


@dataclasses.dataclass(frozen=True)
class NoOptions:
    """For whatever takes none."""


@cache
def _fields(cls: type) -> dict[str, tuple[Any, Any]]:
    """Each field's type, and its validator."""
    from pydantic import ConfigDict, TypeAdapter

    hints = get_type_hints(cls, include_extras=True)
    config = ConfigDict(strict=True, allow_inf_nan=False)
    return {
        f.name: (hints[f.name], TypeAdapter(hints[f.name], config=config)) for f in dataclasses.fields(cls)
    }


def _spelled(hint: Any, value: Any) -> Any:
    """`value` with its choices in their declared letter case."""
    if get_origin(hint) is Annotated:
        return _spelled(get_args(hint)[0], value)
    if get_origin(hint) is Literal and isinstance(value, str):
        return choose(value, map(str, get_args(hint)), "value")
    if get_origin(hint) is tuple and isinstance(value, list | tuple):
        return [_spelled(get_args(hint)[0], item) for item in value]
    return value


def _plain(value: Any) -> Any:
    """What JSON makes of a date from TOML, or of a path, range or NumPy value from Python."""
    if isinstance(value, range):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def field_name(cls: type, key: str) -> str:
    """The field of `cls` that a user's key means."""
    return choose(str(key), (field.name for field in dataclasses.fields(cls)), "key")


def validate[T](cls: type[T], table: Mapping[str, Any]) -> T:
    """Build the dataclass `cls` from a user's table, or raise an InputError that names the key."""
    from pydantic import ValidationError

    values = {}
    for key, value in table.items():
        name = field_name(cls, key)
        if name in values:
            raise InputError(f"{name} is given twice")
        hint, adapter = _fields(cast(type, cls))[name]
        with within(name):
            try:
                # JSON's strict rules are TOML's: a list may be a tuple, but "5" and true are not numbers.
                values[name] = adapter.validate_json(json.dumps(_spelled(hint, value), default=_plain))
            except ValidationError as error:
                reasons = dict.fromkeys(e["msg"].removeprefix("Input ") for e in error.errors())
                raise InputError(f"{' or '.join(list(reasons)[:3])}, not {value!r:.80}") from None
    for field in dataclasses.fields(cls):  # type: ignore[arg-type]
        if field.name not in values and field.default is field.default_factory is dataclasses.MISSING:
            raise InputError(f"the key {field.name!r} is missing")
    return cls(**values)
