"""What can keep a cell from being compared with its baseline."""

from enum import Enum


class Obstacle(Enum):
    """Each value is the reason, as a reader is told it."""

    CULLED = "a model culled runs, and may stop more of one generator's than of another's"
    NO_PAIRS = "no seed has a result both there and in the baseline"
    UNEQUAL_FAILURES = "runs fail more often on one side of the comparison, so those left are no fair sample"
    NO_DRAWS = "no finished run drew from a changed slot, so the generator was never tried"
    NOT_SEEDED = "no changed slot is both seeded and drawn from, so all runs try the same sequence"
