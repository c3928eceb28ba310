"""Tries a user's objective at a few points, and finds what tells it from an edited version."""

import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hpcevo.core.errors import InputError
from hpcevo.core.identity.data_files import WatchedFile, noting_reads
from hpcevo.core.identity.identify import identify, trial_calls
from hpcevo.core.identity.pinning import PinnedCode
from hpcevo.core.identity.released import released_digests
from hpcevo.core.identity.syntax import digest_text
from hpcevo.core.processes import end_if_forked, ending_leftovers_at_exit
from hpcevo.problems.objective_python import PythonObjective

_GOLDEN_RATIO = 0.6180339887498949
_read_by: dict[tuple[str, ...], set[Path]] = {}
"""The files that some code has read. It is kept, since a function may read them on its first call alone."""


def _try(problem: PythonObjective, point: np.ndarray) -> str | BaseException:
    process = os.getpid()
    try:
        # Rounded, since another machine's mathematics library may differ in the last bits.
        answer = f"{problem(point):.9g} {problem.violation(point):.9g}"
    except (Exception, SystemExit) as error:  # the user's code may raise anything
        end_if_forked(process, error)
        return error
    end_if_forked(process)
    return answer


def _answers(problem: PythonObjective) -> list[str]:
    """At three fixed points, or none if the function is noisy. They show most changes of hidden data."""
    shares = (np.arange(1, 3 * problem.dimensions + 1) * _GOLDEN_RATIO % 1).reshape(3, -1)
    points = problem.lower + shares * (problem.upper - problem.lower)
    with redirect_stdout(sys.stderr), np.errstate(all="ignore"), ending_leftovers_at_exit():
        tries = [[_try(problem, point) for point in points] for _ in range(2)]
    if all(isinstance(answer, BaseException) for answer in tries[0]):
        error = tries[0][0]
        raise InputError(f"it fails at each of three trial points: {type(error).__name__}: {error}")
    first, again = ([answer if isinstance(answer, str) else "error" for answer in one] for one in tries)
    return first if first == again else []


def _released(
    problem: PythonObjective, references: Sequence[str], data: set[Path], answers: list[str]
) -> list[str]:
    modules, _, names = zip(*(reference.partition(":") for reference in references), strict=True)
    return [
        replace(problem, evidence=[digests, [*names, *answers]]).fingerprint()
        for digests in released_digests(modules, data)
    ]


def identified(
    problem: PythonObjective,
    references: Sequence[str],
    data: set[Path],
    revision: int | None,
    pinned: PinnedCode,
) -> PythonObjective:
    """The problem with its identity. `data` has the files that the job lists."""
    functions: list[Any] = [problem.function, *problem.conditions]
    if revision is None:
        code = identify(functions, pinned)
        read = _read_by.setdefault(tuple(code.values()), set())
        with trial_calls(functions), noting_reads(read):
            answers = _answers(problem)
        released = _released(problem, references, data, answers)
        if answers:
            code["its answers at three trial points"] = digest_text(" ".join(answers))
        else:
            data = data | set(filter(Path.is_file, read))
    else:
        _answers(problem)
        code, released = {"its revision": f"{problem.label} {revision}"}, []
    files = [WatchedFile(path) for path in sorted({path.resolve() for path in data})]
    for file in files:
        name = f"the file {file.path.name}"
        code[name] = code.get(name, "") + file.digest[:16]
    return replace(problem, data=files, code=code, released=released, evidence=sorted(code.values()))
