"""What all problems share, and how a job file's entry becomes one."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from hpcevo.core.files import JobFiles


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """Sent whole to the workers, so it holds plain data and its module imports only NumPy."""

    kind: ClassVar[str]
    """Matched with an algorithm's `problem_kind`."""
    label: str
    maximize: bool = False
    optimum: float | None = None
    """The best value, where it is known. A bound that no solution may reach is not one."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Its name and resolved options, as JSON values, for reports and messages."""
    code: dict[str, str] | None = None
    released: Sequence[str] = ()
    """These two are for a user's function; see `ProblemInfo`."""

    def content(self) -> Sequence[Any]:
        """Everything that a result depends on, as arrays and JSON values. Labels and paths are not."""
        raise NotImplementedError

    def check_files(self) -> None:
        """Raise if a file that runs read is no longer what it was when the job was read."""

    def swap_arrays(self, twin: Callable[[np.ndarray], np.ndarray]) -> None:
        """Replace each array that may be large by its equal `twin`, so that its own memory is freed."""

    def symbols(self) -> Mapping[str, str]:
        """The user's own name for each variable of a `solution`."""
        return {}

    def fingerprint(self) -> str:
        """A hash of the content."""
        digest = hashlib.sha256(f"{self.kind} {self.maximize}".encode())
        for part in self.content():
            if isinstance(part, np.ndarray):
                digest.update(f"{part.dtype} {part.shape}".encode())
                digest.update(np.ascontiguousarray(part).data)
            else:
                digest.update(json.dumps(part, sort_keys=True).encode())
        return digest.hexdigest()[:16]


@dataclass(frozen=True)
class Recipe:
    """A way to make problems from a job file's entry."""

    kind: str
    summary: str
    Options: type
    """A frozen dataclass; see `hpcevo.core.options`."""
    build: Callable[[str, Any, JobFiles], Sequence[Problem]]
    """Called with the label and the options. Most recipes make one problem."""
