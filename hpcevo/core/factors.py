"""A cell is a row of factors: its algorithm, its problem, each varied parameter and each slot's generator."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple


class Factor(NamedTuple):
    """Something that can differ between cells."""

    kind: Literal["algorithm", "problem", "parameter", "generator"]
    name: str = ""
    """That of the parameter, or of the generator's slot."""


ALGORITHM, PROBLEM = Factor("algorithm"), Factor("problem")


class Arrangement(NamedTuple):
    """Which generator fills each of an algorithm's slots, and which slots get the run's seed."""

    slot: str
    generator: str
    """With `slot`, what results call it."""
    labels: dict[str, str]
    """The label of each slot's generator."""
    seeded: tuple[str, ...]


class Row(NamedTuple):
    """A cell as a plan names it. The job supplies the parameters that are not varied."""

    algorithm: str
    problem: str
    parameters: Mapping[str, Any]
    generators: Arrangement
