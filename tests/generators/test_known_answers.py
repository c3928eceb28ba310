"""Every generator against its reference."""

import ctypes
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcevo.core.files import JobFiles
from hpcevo.generators import make_generator


def generator(name, **options):
    return make_generator({"name": name, **options}, JobFiles(Path()))


def natives(name, seed, count, **options):
    source = generator(name, **options)
    return source.natives(source.reference(seed), count).tolist()


@pytest.mark.parametrize(
    ("name", "seed", "value"),
    [
        ("minstd0", 1, 1043618065),
        ("minstd", 1, 399268537),
        ("ranlux24", 19780503, 9901578),
        ("ranlux24", 0, 9901578),
    ],
)
def test_ten_thousandth_value_of_the_cpp_standard(name, seed, value):
    assert natives(name, seed, 10_000)[-1] == value


@pytest.mark.parametrize("seed", [0, 1, 42, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 1, 3_000_000_000])
def test_rand_equals_the_c_library(seed):
    libc = ctypes.CDLL("libc.so.6")
    libc.srand(ctypes.c_uint(seed))
    assert natives("rand", seed, 2000) == [libc.rand() for _ in range(2000)]


def test_poor_controls():
    assert natives("ansi-lcg", 1, 5) == [16838, 5758, 10113, 17515, 31051]
    assert natives("randu", 1, 5) == [65539, 393225, 1769499, 7077969, 26542323]


@pytest.mark.parametrize(
    ("name", "least", "most"),
    [("minstd0", 1, 2**31 - 2), ("minstd", 1, 2**31 - 2), ("ansi-lcg", 0, 32767), ("randu", 1, 2**31 - 1)],
)
def test_a_uniform_is_one_native_value(name, least, most):
    expected = [(value - least) / (most - least + 1) for value in natives(name, 7, 3000)]
    assert generator(name).reference(7).uniforms(3000).tolist() == expected


@given(st.data(), st.sampled_from([2, 97, 256, 2**31 - 1, 2**32, 2**61 - 1, 2**63, 2**64 - 59, 2**64]))
def test_any_lcg_follows_its_recurrence(data, modulus):
    multiplier = data.draw(st.integers(1, modulus - 1))
    increment = data.draw(st.just(0) | st.integers(0, modulus - 1))
    state, expected = 1, []
    for _ in range(100):
        state = (multiplier * state + increment) % modulus
        expected.append(state)
    constants = {"multiplier": multiplier, "increment": increment, "modulus": modulus}
    assert natives("lcg", 1, 100, **constants) == expected
    least = int(increment == 0)
    uniforms = generator("lcg", **constants).reference(1).uniforms(100)
    assert uniforms == pytest.approx([max(v - least, 0) / (modulus - least) for v in expected], abs=1e-15)
    assert uniforms.max() < 1


def test_java():
    assert generator("java-lcg").reference(42).uniforms(2).tolist() == [
        0.7275636800328681,
        0.6832234717598454,
    ]
    bank = generator("java-lcg").reference(42)
    assert [bank.below(10) for _ in range(5)] == [0, 3, 8, 4, 0]
    # From OpenJDK 17: nextInt(16), nextDouble(), and nextInt(1500000000) three times, which redraws.
    bank = generator("java-lcg").reference(7)
    assert [bank.below(16), bank.uniform(), *(bank.below(1_500_000_000) for _ in range(3))] == [
        11,
        0.6385376565034628,
        20678044,
        747989380,
        1053566254,
    ]


@pytest.mark.parametrize(
    ("key", "block", "start"),
    [
        (bytes(32), 0, "76b8e0ada0f13d90405d6ae55386bd28"),
        (bytes(32), 1, "9f07e7be5551387a98ba977c732d080d"),
        (bytes(31) + b"\x01", 1, "3aeb5224ecf849929b9d828db1ced4dd"),
        (b"\x00\xff" + bytes(30), 2, "72d54dfbf12ec44b362692df94137f32"),
    ],
)
def test_chacha20_vectors_of_rfc_8439(key, block, start):
    words = natives("secure-random", int.from_bytes(key, "little"), 16 * block + 4)[-4:]
    assert np.array(words, "<u4").tobytes().hex() == start


@pytest.mark.parametrize(
    ("name", "bits"),
    [
        ("pcg64", np.random.PCG64),
        ("mt19937", np.random.MT19937),
        ("philox", np.random.Philox),
        ("sfc64", np.random.SFC64),
        ("numpy.random:PCG64DXSM", np.random.PCG64DXSM),
        ("numpy.random.PCG64DXSM", np.random.PCG64DXSM),
    ],
)
def test_numpy_generators_keep_their_own_rules(name, bits):
    assert natives(name, 5, 10) == bits(5).random_raw(10).tolist()
    bank, twin = generator(name).reference(5), np.random.Generator(bits(5))
    for limit in [1, 2, 7, 100, 1_500_000_000] * 20:
        assert bank.below(limit) == twin.integers(limit)
        assert bank.uniform() == twin.random()
        assert bank.uniforms(3).tolist() == twin.random(3).tolist()


def lorenz_step(*point):
    def slope(x, y, z):
        return np.array([16 * (y - x), x * (45.91 - z) - y, x * y - 4 * z])

    k1 = slope(*point)
    k2 = slope(*(point + 0.005 * k1))
    k3 = slope(*(point + 0.005 * k2))
    k4 = slope(*(point + 0.01 * k3))
    return point + 0.01 / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


STEPS = {
    "lorenz-x": lorenz_step,
    "lorenz-y": lorenz_step,
    "lorenz-z": lorenz_step,
    "logistic": lambda x, y, z: (4 * x * (1 - x), y, z),
    "lozi": lambda x, y, z: (1 - 1.7 * abs(x) + 0.5 * y, x, z),
    "burgers": lambda x, y, z: (0.75 * x - y * y, 1.75 * y + x * y, z),
    "tinkerbell": lambda x, y, z: (x * x - y * y + 0.9 * x - 0.6 * y, 2 * x * y + 2 * x + 0.5 * y, z),
    "delayed-logistic": lambda x, y, z: (2.27 * x * (1 - y), x, z),
}


@pytest.mark.parametrize("name", STEPS)
def test_chaotic_generators_follow_their_systems(name):
    family = generator(name).family
    point, expected = family._starts("3", 1)[0], []
    low, high = family.span
    for _ in range(600):
        point = STEPS[name](*point)
        expected.append(min(max((point[family.axis] - low) * (1 / (high - low)), 0), 1 - 2**-53))
    assert generator(name).reference(3).uniforms(600).tolist() == expected
    assert generator(name, stride=3).reference(3).uniforms(200).tolist() == expected[2::3]
    assert generator(name, zoom=4).reference(3).uniforms(600).tolist() == [u * 1e4 % 1 for u in expected]


def test_sine():
    values = 2 * generator("sine").reference(3).uniforms(5000) - 1
    phase = math.atan2(*generator("sine").family._starts("3", 1)[0, :2])
    assert values == pytest.approx(np.sin(np.arange(1, 5001) + phase), abs=1e-11)


def test_logistic_map_recovers_from_collapse():
    from hpcevo.kernels.streams.chaos import ChaosBank

    values = ChaosBank(np.array([[0.5, 0.3, 0]]), 512, "logistic", 0, 0, 1, 1, 0).uniforms(1000)
    assert len(set(values.tolist())) == 1000
