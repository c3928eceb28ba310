"""Reads the small text files that people write."""

from pathlib import Path

from hpcevo.core.errors import InputError


def read_text(path: Path, max_bytes: int) -> str:
    """A UTF-8 file's text, with any kind of line end as a newline. The caller names the file in errors."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"it is larger than the limit of {max_bytes:,} bytes")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it with that encoding") from None
