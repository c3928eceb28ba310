"""The paper's algorithm gives one record for a cell and a seed, however it is run."""

import subprocess
from shutil import which

import pytest

from hpcevo.kernels import AVAILABLE
from hpcevo.store import Reader
from tests.benchmarks.harness import measure_command

JOB = """
algorithm = "gpaes"
problems = ["lorenz-x", "lorenz-z"]
seeds = 4
trace = true
parameters.max_generations = 12

[generators]
baseline = "rand"
vary = ["minstd", "lorenz-z", "pcg64"]
slots = ["gp_control"]
together = true
"""


def bits(directory):
    with Reader(directory) as reader:
        columns = reader.read().columns
    del columns["cpu_seconds"]
    return {
        name: [row if isinstance(row, str) else row.tobytes() for row in values]
        for name, values in columns.items()
    }


def sweep(directory, *arguments, launcher=(), env=None):
    """Returns the memory of the largest process."""
    (directory / "bits.toml").write_text(JOB)
    command = [*launcher, "hpcevo", "run", "bits.toml", "-o", "out", *arguments]
    return measure_command(*command, cwd=directory, env=env or {}, stdin=subprocess.DEVNULL).peak_mb


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    directory = tmp_path_factory.mktemp("reference")
    sweep(directory, "--workers", 1, "--threads", 1)
    found = bits(directory / "out")
    assert len(set(found["best_fitness"])) > 20
    return found


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        pytest.param(
            ("--workers", 1, "--threads", 3), {"env": {"OMP_WAIT_POLICY": "passive"}}, id="3 threads"
        ),
        pytest.param(("--workers", 2), {}, id="2 workers"),
        pytest.param((), {"launcher": (which("mpiexec"), "-n", 3)}, id="3 ranks", marks=pytest.mark.mpi),
        *(pytest.param((), {"env": {"HPCEVO_ISA": name}}, id=name) for name in AVAILABLE[1:]),
    ],
)
def test_same_bits_in_little_memory(reference, tmp_path, arguments, options):
    assert sweep(tmp_path, *arguments, **options) < 150
    assert bits(tmp_path / "out") == reference


def test_same_bits_after_a_resume(reference, tmp_path):
    sweep(tmp_path, "--set", "first_seed=1", "--set", "seeds=2")
    sweep(tmp_path)
    assert bits(tmp_path / "out") == reference
