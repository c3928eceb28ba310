"""What to do about the cells that are undecided."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from hpcevo.analysis.answers import Analysis
from hpcevo.analysis.comparison import Comparison
from hpcevo.analysis.power import FEWEST_PAIRS, POWER
from hpcevo.report import numbers
from hpcevo.report.names import printable


def _unsized(analysis: Analysis, undecided: Sequence[Comparison]) -> str:
    """Why no number of seeds can be given."""
    if not analysis.margin:
        return (
            "This measure has no default margin. Set “margin” in the job to the least difference that"
            " matters, and the report will test what is undecided for equivalence."
        )
    if all(test.pairs < FEWEST_PAIRS for test in undecided):
        return f"It takes {FEWEST_PAIRS} seeds or more to estimate how many would settle the undecided cells."
    if all(test.basis == "success" for test in undecided):
        return "The undecided cells are compared on success rate. A higher limit would let their means count."
    return "No practical number of seeds would resolve the margin in the undecided cells."


def seed_advice(analysis: Analysis, directory: Path) -> tuple[str, str]:
    """What would settle the undecided cells, and the command for it if more seeds would."""
    undecided = [(r, r.comparison) for r in analysis.cells if r.comparison and r.verdict == "undecided"]
    if not undecided:
        levels = [result.comparison for results in analysis.factors.values() for result in results]
        open_levels = [test for test in levels if test and test.verdict == "undecided"]
        return _unsized(analysis, open_levels) if open_levels and not analysis.margin else "", ""
    sized = [(test.seeds_needed, test.pairs, result.asked) for result, test in undecided if test.seeds_needed]
    if not sized:
        return _unsized(analysis, [test for _, test in undecided]), ""
    goal = f"{numbers.margin_text(analysis)} with {POWER:.0%} power"
    if all(needed <= pairs for needed, pairs, _ in sized):
        return (
            f"The undecided cells have the seeds to resolve {goal}, so their effects may be real but small.",
            "",
        )
    seeds = max(needed for needed, _, _ in sized)
    advice = f"Resolving {goal} in the undecided cells takes about {seeds:,} seeds."
    if all(needed <= asked for needed, _, asked in sized):
        return f"{advice} Finishing the sweep gives them.", ""
    return advice, printable(shlex.join(["hpcevo", "run", str(directory), "--set", f"seeds={seeds}"]))
