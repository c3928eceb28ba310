"""How a job file names an algorithm, a problem or a generator."""

from collections.abc import Mapping
from typing import Any

from hpcevo.core.errors import InputError


def split_entry(entry: Any, what: str) -> tuple[str, str | None, dict[str, Any]]:
    """The name, label and options of a name, or of a table of them."""
    given = entry if isinstance(entry, Mapping) else {"name": entry}
    table = {str(key).casefold(): value for key, value in given.items()}
    name = table.pop("name", None)
    label = table.pop("label", None)
    if not isinstance(name, str) or not name or not isinstance(label, str | None):
        raise InputError(
            f"each {what} is a name, or a table with text for `name` and `label`, not {entry!r:.80}"
        )
    return name, label, table
