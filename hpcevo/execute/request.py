"""What a user asks of one launch."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from os import PathLike

from hpcevo.core.errors import InputError
from hpcevo.execute.cores import MAX_THREADS, MAX_WORKERS
from hpcevo.job import JobLike
from hpcevo.job.overrides import Override


@dataclass(frozen=True)
class Request:
    job: JobLike
    output: str | PathLike[str] | None = None
    overrides: Sequence[Override] = ()
    workers: int | None = None
    """Concurrent runs on each rank."""
    threads: int | None = None
    max_time: float | None = None
    """In seconds."""

    def __post_init__(self) -> None:
        if not isinstance(self.max_time, int | float | None) or not (
            self.max_time is None or self.max_time > 0
        ):
            raise InputError(
                f"max_time: should be seconds above zero or text such as '90m', not {self.max_time!r}"
            )
        for name, most in (("workers", MAX_WORKERS), ("threads", MAX_THREADS)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and 1 <= int(value) <= most):
                raise InputError(f"{name}: should be a whole number from 1 to {most:,}, not {value!r}")
