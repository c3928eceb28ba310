"""`--set KEY=VALUE`: TOML values, in which strings need no quotes."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from hpcevo.core.errors import InputError, choose
from hpcevo.core.options import field_name
from hpcevo.job.schema import Job

# A quoted string, or else bare text between punctuation, with the `=` that follows it if it is a key.
_WORD = re.compile(r"""("(?:[^"\\]|\\.)*"|'[^']*')|((?![\s"'])(?:\([^()]*\)|[^\[\]{},=])+)(=?)""")
# Fixing a parameter stops sweeping it, and the other way round.
_RIVALS = {"parameters": "sweep", "sweep": "parameters"}
_ALTERNATIVES = {"algorithm": "algorithms", "algorithms": "algorithm"}

Override = str | tuple[str, Any]
"""`KEY=VALUE` as a user types it, or a key and a value from Python."""


def _toml(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except ValueError, RecursionError:
        return None


def _scalar(text: str) -> Any:
    value = _toml(text.casefold() if text.casefold() in ("true", "false") else text)
    return text if value is None or "#" in text.split('"')[0].split("'")[0] else value


def _quote(word: re.Match[str]) -> str:
    if word[1] or word[3]:
        return word[0]
    value = _scalar(word[2].strip())
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else word[2]


def parse_value(text: str) -> Any:
    """What follows the `=`. A list may leave out its brackets."""
    text = text.strip()
    bracketed = text.startswith(("[", "{"))
    if not bracketed and ("," not in text or "(" in text or _toml(text) is not None):
        return _scalar(text)
    value = _toml(_WORD.sub(_quote, text if bracketed else f"[{text}]"))
    if value is None:
        raise InputError("the value is not a valid list or table")
    return value


def _anchored(value: Any) -> Any:
    """`value` with the names of existing files made absolute, since a shell's user means those here."""
    if isinstance(value, list):
        return [_anchored(item) for item in value]
    if isinstance(value, dict):
        return {key: item if key in ("name", "label") else _anchored(item) for key, item in value.items()}
    looks_like_file = isinstance(value, str) and re.fullmatch(r"[^\0]{1,250}[./]\w+", value)
    return str(Path(value).absolute()) if looks_like_file and Path(value).is_file() else value


def _place(parent: dict[str, Any] | list[Any], key: str) -> Any:
    """Where `key` points: a table's key in any letter case, or a list's entry by position, label or name."""
    if isinstance(parent, dict):
        return next((known for known in parent if known.casefold() == key.casefold()), key)
    if key.isdecimal() and int(key) < len(parent):
        return int(key)
    labels = [str(e.get("label", e.get("name")) if isinstance(e, dict) else e) for e in parent]
    return labels.index(choose(key, labels, "entry"))


def parse_override(override: str) -> tuple[str, Any]:
    key, equals, text = override.partition("=")
    if not equals:
        raise InputError("write it as KEY=VALUE, such as seeds=100 or parameters.population=50")
    return key, parse_value(text)


def apply_override(table: dict[str, Any], dotted: str, value: Any) -> None:
    """Change a job's table in place."""
    keys = [key.strip() for key in dotted.split(".")]
    keys[0] = field_name(Job, keys[0])
    parent: Any = table
    for key in keys[:-1]:
        place = _place(parent, key)
        child = parent.get(place, {}) if isinstance(parent, dict) else parent[place]
        if isinstance(child, str) and parent is not table:
            child = {"name": child}
        if not isinstance(child, dict | list):
            raise InputError(f"{key} is not a table")
        parent[place] = parent = child
    parent[_place(parent, keys[-1])] = value if keys[-1] in ("name", "label") else _anchored(value)
    if len(keys) == 1 and keys[0] in _ALTERNATIVES:
        table.pop(_place(table, _ALTERNATIVES[keys[0]]), None)
    if len(keys) == 2 and keys[0] in _RIVALS:
        rival = table.get(_place(table, _RIVALS[keys[0]]))
        if isinstance(rival, dict):
            rival.pop(_place(rival, keys[1]), None)
