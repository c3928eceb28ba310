"""Real runs of two plain-Python algorithms, from the job to a verdict on each factor."""

import html
import json

import pandas as pd

from hpcevo.api.results import load

ALGORITHMS = """
from dataclasses import dataclass
from hpcevo import Algorithm, Outcome

@dataclass(frozen=True)
class Settings:
    tries: int = 50
    colour: str = "red"

class Blind(Algorithm):
    name, slots, Parameters = "blind", ("search",), Settings

    def propose(self, best, point):
        return point

    def run(self, streams, observer):
        low, high, best = self.problem.lower, self.problem.upper, None
        for draw in streams["search"].random((self.parameters.tries, len(low))):
            point = low + draw * (high - low)
            point = point if best is None else self.propose(best, point)
            if best is None or self.problem(point) < self.problem(best):
                best = point
        return Outcome(False, self.parameters.tries, self.parameters.tries, self.problem(best))

class Climb(Blind):
    name = "climb"

    def propose(self, best, point):
        return best + 0.2 * point
"""
JOB = """
algorithms = ["two:Blind", "two:Climb"]
problems = [{ name = "sphere", dimensions = 8 }, { name = "griewank", dimensions = 8 }]
seeds = 20
sweep = { tries = [60, 240], colour = ["red", "blue"] }
"""
FIELDS = {"problem", "level", "reference", "measure", "effect", "effect_low", "effect_high", "p_adjusted"}


def test_each_factor_gets_the_right_verdict(hpcevo, tmp_path):
    (tmp_path / "two.py").write_text(ALGORITHMS)
    (tmp_path / "job.toml").write_text(JOB)
    printed = hpcevo("run", "job.toml", "-o", "out", "--workers", 1).stdout
    results = load(tmp_path / "out")
    truth = {"algorithm": ("climb", "better"), "tries": (240, "better"), "colour": ("blue", "equivalent")}
    for factor, expected in truth.items():
        found = results.compare(by=factor)
        assert list(found.problem) == ["sphere", "griewank", "all"]
        assert set(zip(found.level, found.verdict, strict=True)) == {expected}

    for text in (printed, html.unescape(results.report().read_text())):
        words = " ".join(text.split())
        assert "is shown for algorithm and tries. None is shown for colour." in words
        assert "Over 2 problems, climb is better than blind" in words
        assert "Changing colour changes nothing" in words

    listed = json.loads(hpcevo("compare", "out", "--by", "tries", "--reference", 240, "--json").stdout)
    assert listed[0].keys() >= FIELDS
    assert {(row["level"], row["verdict"]) for row in listed} == {(60, "worse")}
    frame = results.compare(by="tries", reference=240)
    pd.testing.assert_frame_equal(frame, pd.DataFrame(listed).astype(frame.dtypes))
    assert hpcevo("compare", "out", "--by", "algorithm").stdout.count("better +") == 3
    assert "valid: algorithm, tries, colour" in hpcevo("compare", "out", "--by", "problem", status=2).stderr
