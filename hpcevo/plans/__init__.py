"""Plans say which runs are wanted, given the results so far. They have no clock and no I/O."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from hpcevo.core.factors import Row
from hpcevo.store.block import Block


class Wanted(NamedTuple):
    """Some seeds of one cell."""

    row: Row
    seeds: range


class Plan(ABC):
    """A sweep asks its plan once at the start, and again after each `tell`. It ends when all is told.

    Results are told in the order in which they were asked for, however the runs finish. So a plan that
    depends on nothing else wants the same runs on any ranks. A resume makes the plan anew, and tells it the
    stored results in that same order.
    """

    columns: ClassVar[tuple[str, ...]] = ()
    """The columns that it decides from, besides `seed` and `status`. With none, it is told nothing."""

    @abstractmethod
    def ask(self) -> list[Wanted]:
        """The runs that it wants and has not asked for yet. Asking well ahead keeps the workers busy."""

    def tell(self, wanted: Wanted, runs: Block) -> None:  # noqa: B027
        """Take all the runs of something that it asked for, by seed. Failed runs are among them."""
