import math
import pickle
import subprocess
import sys

import pytest

from hpcevo.algorithms.stop_rules.cull_model import model_text, parse_model, read_model
from hpcevo.core.errors import InputError
from hpcevo.job.study import Study

CLEAN = """\
algorithm: ge

problem: koza-1
trained_seeds: 0-99, 200
IF early_best > -2.0 AND early_best <= -0.5 AND early_size >= 3.0 THEN fruitful
IF early_mean < 0.0 THEN fruitless
ELSE fruitful
"""


@pytest.mark.parametrize(
    ("best", "mean", "size", "goes_on"),
    [
        (-0.5, -1, 3, True),
        (-2, -1, 3, False),
        (-1, -1, math.nan, False),
        (0, math.nan, 0, True),
        (0, 0, 0, True),
    ],
)
def test_the_first_rule_that_holds_decides(best, mean, size, goes_on):
    judge = pickle.loads(pickle.dumps(parse_model(CLEAN))).judge("koza-1")
    assert judge({"best": best, "mean": mean, "size": size}) is goes_on


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", '  # it\'s "a" note\r\r'),
        CLEAN.upper().replace("KOZA", "koza").replace(" GE", " ge"),
        CLEAN.replace(" ", "\t ").replace("koza-1", '"koza-1"').replace("0-99", "50-99,0 - 49"),
        CLEAN.replace("early_best > -2.0 AND early_best <= -0.5", "−2<early_best≤-5e-1"),
    ],
)
def test_a_model_as_people_save_it_is_the_same_model(tmp_path, text):
    (tmp_path / "model.txt").write_bytes(text.encode())
    model = read_model(tmp_path / "model.txt")
    assert model == parse_model(CLEAN) and model.fingerprint == parse_model(CLEAN).fingerprint


def test_the_hash_follows_the_rules():
    edits = [("", ""), ("-0.5", "-0.6"), ("< 0.0", "<= 0.0"), ("ELSE fruitful", "ELSE fruitless")]
    assert len({parse_model(CLEAN.replace(*edit)).fingerprint for edit in edits}) == len(edits)


@pytest.mark.parametrize("label", ["koza-1", 'a "b" # c: \\', " ELSE\nx ", "π\u2028"])
def test_any_label_survives_the_text(label):
    model = parse_model(CLEAN)
    model.predictors[label] = model.predictors.pop("koza-1")
    assert parse_model(model_text(model, {label: ["a finding"]}, {label: ["a", "b", "c"]})) == model


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("THEN fruitless", "THEN fruitles", "line 6: unknown class 'fruitles'; did you mean 'fruitless'"),
        ("< 0.0", "< 0,5", "line 6: 'early_mean < 0,5' does not compare"),
        ("< 0.0", "< nan", "line 6: .* does not compare"),
        ("< 0.0", "= 0", "line 6: .* does not compare"),
        ("< 0.0", "< 0 OR early_size > 1", "line 6: .* does not compare"),
        (" THEN fruitless", "", "line 6: expected 'IF"),
        ("ELSE fruitful", "", "must end with 'ELSE"),
        ("IF early_mean < 0.0 THEN", "ELSE", "line 7: no run reaches this rule"),
        ("problem: koza-1", "", "line 4: a 'problem: NAME' line must come before"),
        ("ELSE fruitful", "ELSE fruitful\nproblem: koza-1", "line 8: .* given twice"),
        ("trained_seeds", "trained_seed", "line 4: unknown key"),
        ("0-99", "99-0", "line 4: trained_seeds takes"),
        ("algorithm: ge", "", "needs an 'algorithm: NAME' line"),
        ("algorithm: ge", "#" * 2_000_000, "larger than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_model_is_refused_with_its_line(tmp_path, old, new, message):
    (tmp_path / "model.txt").write_text(CLEAN.replace(old, new))
    with pytest.raises(InputError, match=f"model.txt: .*{message}"):
        read_model(tmp_path / "model.txt")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("algorithm: ge", "algorithm: ga", "for the algorithm 'ga', not 'ge'"),
        ("koza-1", "koza-2", "no rules for this problem"),
        ("early_mean", "early_mien", "did you mean 'early_mean'"),
        ("0-99", "0-100", "seeds 100 overlap .* first_seed=201"),
        ("200", "199-300", "seeds 199 overlap"),
        ("koza-1", "koza-1\nfingerprint: 00ff", "trained on other data"),
    ],
)
def test_a_job_refuses_a_model_that_does_not_suit_it(tmp_path, old, new, message):
    job = {"algorithm": "ge", "problems": ["koza-1"], "first_seed": 100, "seeds": 100, "cull": "model.txt"}
    (tmp_path / "model.txt").write_text(CLEAN)
    assert Study.load(job, directory=tmp_path).manifest.cull == parse_model(CLEAN).fingerprint
    (tmp_path / "model.txt").write_text(CLEAN.replace(old, new))
    with pytest.raises(InputError, match=message):
        Study.load(job, directory=tmp_path)


def test_workers_import_nothing_heavy():
    code = "import sys, hpcevo.algorithms.stop_rules.cull_model, hpcevo.algorithms.ge; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "scipy", "pydantic", "h5py"} & set(modules.split())
