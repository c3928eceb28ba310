"""The names of what runs can be compared on."""

from collections.abc import Mapping

from hpcevo.core.errors import choose
from hpcevo.core.record import Column

DOMINANCE = "dominance"
ANYTIME = "anytime"
COSTS = ("generations", "evaluations", "cpu_seconds")


def find_measure(name: str, columns: Mapping[str, Column]) -> str:
    """The measure that a user means. Any column with one number a run is one."""
    numeric = [key for key, column in columns.items() if column.dtype != "str" and not column.ragged]
    return choose(name, dict.fromkeys([DOMINANCE, *COSTS, "best_fitness", ANYTIME, *numeric]), "measure")
