"""The one interface between a sweep and an algorithm, built in or a user's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from hpcevo.core.options import NoOptions
from hpcevo.core.record import Column

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from hpcevo.algorithms.observer import Observer
    from hpcevo.core.files import JobFiles
    from hpcevo.generators import Generator
    from hpcevo.generators.streams import Streams


@dataclass(frozen=True)
class Outcome:
    """How a run ended. `extra` has a value for each of the algorithm's `columns`."""

    solved: bool
    generations: int
    evaluations: int
    best_fitness: float
    solution: str = ""
    extra: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Exhibit:
    """An algorithm's own section of the report. All its text is plain text."""

    name: str
    title: str
    findings: Sequence[str] = ()
    figure: Figure | None = None
    table: pd.DataFrame | None = None


class Algorithm(ABC):
    """An instance serves one cell in one worker, for any number of runs.

    A run must depend on nothing but the problem, the parameters and its streams.
    """

    name: ClassVar[str]
    revision: ClassVar[int]
    """Raised by any change to the results, so that one sweep never mixes two versions.

    If a class declares none, a hash of its code stands in.
    """
    slots: ClassVar[tuple[str, ...]]
    problem_kind: ClassVar[str] = "objective"
    """The `kind` of the problems that it takes."""
    Parameters: ClassVar[type] = NoOptions
    """A frozen dataclass; see `hpcevo.core.options`."""
    measure: ClassVar[str | None] = None
    """What reports compare, unless the job says otherwise. None leaves it to dominance."""
    margin_measure: ClassVar[str] = "best_fitness"
    """What a job's `margin` is a margin of, if nothing names a measure."""
    observed: ClassVar[tuple[str, ...]] = ()
    """Names of the values that it gives the observer after best, mean and size."""
    columns: ClassVar[Mapping[str, Column]] = {}
    threaded: ClassVar[bool] = False
    """Whether a run can use more than one thread."""

    def __init__(self, problem: Any, parameters: Any, threads: int = 1) -> None:
        self.problem = problem
        self.parameters = parameters
        self.threads = threads

    @classmethod
    def resolve(cls, problem: Any, parameters: Any, files: JobFiles) -> Any:
        """The parameters as they enter a cell's identity, with files read and open defaults filled.

        Called before anything is written. Raises InputError if they do not suit the problem.
        """
        return parameters

    @classmethod  # noqa: B027
    def check_generators(cls, parameters: Any, generators: Mapping[str, Generator]) -> None:
        """Raise InputError if these parameters cannot run with this generator in each slot."""

    @abstractmethod
    def run(self, streams: Streams, observer: Observer) -> Outcome:
        """Do one run. Call `observer` after each generation, and stop when it returns False."""

    @classmethod
    def exhibits(
        cls, runs: pd.DataFrame, cells: pd.DataFrame, read: Callable[[str], list[Any]]
    ) -> list[Exhibit]:
        """Further sections for the report.

        `runs` has the result columns and `cell`, the index of its row in `cells`. That row has `problem`,
        `slot`, `generator`, the swept parameters, `maximize`, and the dicts `parameters` and
        `problem_options`. `read(name)` gives a ragged column, an array for each row of `runs`.
        """
        return []
