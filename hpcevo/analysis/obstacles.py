"""What can keep a comparison from a verdict."""

from enum import Enum


class Obstacle(Enum):
    """Each value is the reason, as a reader is told it."""

    STOP_RULE = "a stop rule culled runs, and may stop more on one side of a comparison than on the other"
    NO_PAIRS = "no seed has a result in all of the cells compared"
    NO_DRAWS = "no finished run drew from a changed slot, so the generator was never tried"
    NOT_SEEDED = "no changed slot is both seeded and drawn from, so all runs try the same sequence"
    PARTLY_SEEDED = (
        "runs draw from a slot that is not seeded, so a difference may be that one sequence's luck"
    )
