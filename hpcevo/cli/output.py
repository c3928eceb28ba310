"""Standard output that says so when it cannot be written."""

import io
import os
import signal
import sys
from collections.abc import Buffer

from hpcevo.core.errors import InputError

_DESCRIPTOR = 1


class _Output(io.FileIO):
    """Fails once. Later writes are dropped, or Python would print the failure again as it exits."""

    failed = False

    def write(self, data: Buffer) -> int:
        if self.failed:
            return len(memoryview(data))
        try:
            return super().write(data)
        except BrokenPipeError:  # as under `| head`, where other programs end quietly too
            self.failed = True
            sys.exit(128 + signal.SIGPIPE)
        except OSError as error:
            self.failed = True
            raise InputError(f"cannot write to standard output: {error.strerror}") from None


def guard_standard_output() -> None:
    """Make a failed write to `sys.stdout` raise InputError."""
    original = sys.stdout
    if original is None:
        # It was closed, and the next file to be opened would take its place. Writes to this one fail.
        os.dup2(os.open(os.devnull, os.O_RDONLY), _DESCRIPTOR)
        original = sys.stderr
    sys.stdout = io.TextIOWrapper(
        io.BufferedWriter(_Output(_DESCRIPTOR, "w", closefd=False)),
        encoding=original.encoding,
        errors=original.errors,
        line_buffering=True,
    )
