"""How many generations and evaluations one side takes for each of the other's, where most runs are solved."""

from typing import NamedTuple

import numpy as np

from hpcevo.analysis import paired
from hpcevo.analysis.intervals import Estimate, estimates
from hpcevo.analysis.pairing import Paired
from hpcevo.analysis.runs import SOLVED, Runs


class Costs(NamedTuple):
    """Ratios of what runs spent, unsolved ones included."""

    generations: Estimate
    evaluations: Estimate
    p: float
    """The smaller of the two unadjusted p-values."""

    @property
    def disagree(self) -> bool:
        """Whether their intervals lie apart, and not both on one side of 1."""
        lower, upper = sorted((self.generations, self.evaluations), key=lambda ratio: ratio.value or 0)
        if None in (*lower, *upper):
            return False
        (_, low, gap_start), (_, gap_end, high) = np.array([lower, upper], float)
        return bool(gap_start < gap_end and low <= 1 <= high)


@np.errstate(all="ignore")
def cost_ratios(runs: Paired, stored: Runs) -> list[Costs | None]:
    """None for a comparison in which some cell leaves most of its runs unsolved."""
    solved = stored.status[runs.rows] == SOLVED
    suited = np.flatnonzero((2 * solved.sum(axis=3) >= solved.shape[3]).all(axis=(1, 2)))
    found: list[Costs | None] = [None] * len(solved)
    if len(suited):
        rows, counted = runs.rows[suited], runs.present[suited][:, :, None]
        spent = (
            np.where(counted, column[rows], np.nan) for column in (stored.generations, stored.evaluations)
        )
        (generations, p), (evaluations, other_p) = (paired.pooled_ratio_test(each)[0] for each in spent)
        ratios = zip(
            estimates(generations), estimates(evaluations), np.fmin(p, other_p).tolist(), strict=True
        )
        for place, fields in zip(suited.tolist(), ratios, strict=True):
            found[place] = Costs(*fields)
    return found
