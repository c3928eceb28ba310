"""Lengths of time, as users write and read them."""

import re

from hpcevo.core.errors import InputError

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d+\.?\d*|\.\d+)\s*([dhms])\s*"


def parse_duration(text: str) -> float:
    """The seconds in text such as `90m`, `1.5h` or `1h30m`."""
    spelled = text.strip().casefold()
    if len(spelled) > 40 or not re.fullmatch(f"({_PART})+", spelled):
        raise InputError(f"a duration ends in s, m or h, as in 30s, 90m or 1.5h, not {text!r:.80}")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, spelled))
    if not seconds:
        raise InputError("a duration must be longer than zero")
    return seconds


def format_duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.1f}s" if seconds < 9.95 else f"{seconds:.0f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"
