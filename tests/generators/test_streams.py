"""What holds for the streams of every generator."""

import copy
from pathlib import Path

import numpy as np
import pytest

from hpcevo.core.errors import InputError
from hpcevo.core.files import JobFiles
from hpcevo.generators import BUILT_IN, make_generator
from hpcevo.generators.streams import Streams

SEEDED = [name for name, family in BUILT_IN.items() if family.reproducible and name != "lcg"]


def streams(entry, seed=1, seeded=("a", "b")):
    generator = make_generator(entry, JobFiles(Path()))
    return Streams({"a": generator, "b": generator}, seed, seeded)


@pytest.mark.parametrize("name", SEEDED)
class TestEveryGenerator:
    def test_values_do_not_depend_on_how_they_are_taken(self, name):
        whole = streams(name).bank("a").uniforms(3000)
        pieces = streams(name)
        bank = pieces.bank("a", lanes=5, reserve=700)
        taken = [value for size in (1, 7, 700, 33, 1500, 758) for value in bank.uniforms(size)]
        assert [*taken, bank.uniform()] == whole.tolist()
        assert pieces.draws() == {"a": 3000, "b": 0}

    def test_seeds_slots_and_lanes_differ(self, name):
        banks = [streams(name, seed).bank(slot, 3) for seed in (0, 1) for slot in "ab"]
        assert len({tuple(bank.uniforms(4, lane)) for bank in banks for lane in range(3)}) == 12

    def test_streams_stay_in_range_and_keep_moving(self, name):
        bank = streams(name).bank("a", 40)
        for lane in range(40):
            values = bank.uniforms(10_000, lane)
            assert 0 <= values.min() < 0.2
            assert 0.8 < values.max() < 1
            assert len(set(values[-100:].tolist())) > 90

    def test_numpy_draws_the_same_uniforms(self, name):
        assert streams(name)["a"].random(5000).tolist() == streams(name).bank("a").uniforms(5000).tolist()


def test_only_seeded_slots_get_the_seed():
    varied, zero = streams("rand", 5, ["a"]), streams("rand", 0)
    assert varied["b"].random() == zero["b"].random()
    assert varied["a"].random() != zero["a"].random()


def test_neighbouring_seeds_are_uncorrelated():
    firsts = np.array([streams("minstd0", seed).bank("a").uniform() for seed in range(2000)])
    assert abs(np.corrcoef(firsts[1:], firsts[:-1])[0, 1]) < 0.08


def test_true_random_ignores_seeds_and_says_so():
    first, second = (streams("true-random").bank("a").uniforms(5000) for _ in range(2))
    assert not np.array_equal(first, second)
    assert 0.45 < first.mean() < 0.55
    assert "ignores seeds" in streams("true-random").message


def test_words_are_the_leading_bits_of_successive_uniforms():
    a, b, c = (streams("ansi-lcg").bank("a").uniforms(3) * 2**15).astype(int)
    assert streams("ansi-lcg")["a"].integers(2**32, dtype=np.uint32) == a << 17 | b << 2 | c >> 13


@pytest.mark.parametrize(("multiplier", "modulus"), [(1, 2), (1, 2**32), (2, 2**32), (6, 7)])
def test_a_stuck_generator_does_not_hang_numpy(multiplier, modulus):
    generator = streams({"name": "lcg", "multiplier": multiplier, "modulus": modulus})["a"]
    assert generator.integers(7, size=200).max() < 7
    assert sorted(generator.permutation(50)) == list(range(50))
    assert np.isfinite([generator.normal(size=50), generator.gamma(0.5, size=50)]).all()


def test_copies_and_children_draw_from_the_slot():
    from scipy.stats import qmc

    run = streams("minstd")
    drawn = [copy.deepcopy(run["a"]).random(), run["a"].spawn(1)[0].random()]
    assert drawn == streams("minstd")["a"].random(2).tolist()
    qmc.LatinHypercube(2, rng=run["b"]).random(4)
    assert run.draws()["b"] >= 8


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("ranlux", "did you mean 'ranlux24'"),
        ({"name": "lozi", "strid": 2}, "did you mean 'stride'"),
        ({"name": "lozi", "stride": 0}, "stride: should be greater"),
        ({"name": "rand", "stride": 2}, "unknown key 'stride'"),
        ({"name": "lcg", "multiplier": 5}, "'modulus' is missing"),
        ({"name": "lcg", "multiplier": 9, "modulus": 8}, "less than the modulus"),
        ("numpy.random:Generator", "not a subclass"),
        ("numpy.random:BitGenerator", "cannot be seeded"),
        ("nowhere:Bits", "cannot load"),
        ({"stride": 2}, "`name`"),
    ],
)
def test_bad_entries_name_the_cause(entry, cause):
    with pytest.raises(InputError, match=cause):
        streams(entry)


def test_draw(hpcevo):
    assert hpcevo("draw", "MINSTD", "--seed", 1, "--count", 2, "--native").stdout == "48271\n182605794\n"
    assert hpcevo("draw", "java-lcg", "--seed", 42, "--count", 1).stdout == "0.7275636800328681\n"
    assert len(hpcevo("draw", '{name = "lozi", stride = 2}').stdout.split()) == 10
    assert "no native" in hpcevo("draw", "lorenz-x", "--native", status=2).stderr
