"""Large arrays reach the workers through memory that a node holds once."""

import gc
import json
import pickle
import resource
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest

from hpcevo.core.errors import InputError
from hpcevo.core.files import JobFiles
from hpcevo.execute.parcel import LEAST_SHARED_BYTES, SharedMemory, pack
from hpcevo.problems import make_problems
from tests.execute.conftest import stored

TABLE = {
    "name": "t",
    "formula": "x*y",
    "ranges": {"x": [0, 1], "y": [1, 2]},
    "rows": 200_001,
    "held_out": 0.1,
}
JOB = """algorithm = "reader:Reader"
seeds = 12
problems = [{name = "t", formula = "x*y", ranges = {x = [0, 1], y = [1, 2]}, rows = 200_001, held_out = 0.1}]
"""
WHERE = '''
import os

def memory_of(array):
    """The name and number of the file that holds it."""
    for line in open("/proc/self/maps"):
        span, _, _, _, inode, *name = line.split()
        low, high = (int(end, 16) for end in span.split("-"))
        if low <= array.ctypes.data < high:
            return f"{name[:1]} {inode}"
'''
READER = f"""{WHERE}
import json
from hpcevo import Algorithm, Outcome

class Reader(Algorithm):
    name, slots, problem_kind = "reader", ("s",), "regression"

    def __init__(self, problem, parameters, threads):
        super().__init__(problem, parameters, threads)
        self.fingerprint = problem.fingerprint()
        problem.target[0] = -1

    def run(self, streams, observer):
        if streams.seed % 4 == 1:
            os._exit(1)
        arrays = [self.problem.inputs, self.problem.target, *self.problem.held_out]
        seen = [os.getppid(), self.fingerprint, *map(memory_of, arrays)]
        return Outcome(False, 1, 1, 0.0, json.dumps(seen))
"""
SCRIPT = f"""{WHERE}
import numpy as np, hpcevo

def objective_of(data):
    def objective(x):
        if os.getpid() != int(os.environ["SCRIPT"]):
            assert "memfd" in memory_of(data)
        return data[-1]
    return objective

os.environ["SCRIPT"] = str(os.getpid())
problem = dict(name="p", function=objective_of(np.arange(50_000.0)), dimensions=2, bounds=[0, 1])
job = dict(algorithm="ga", problems=[problem], seeds=2, parameters=dict(population=4, max_generations=2))
hpcevo.run(job, "out", workers=1)
print("memfd:hpcevo" in os.popen(f"ls -l /proc/{{os.getpid()}}/fd").read())
"""
TWO_RANKS = ("mpiexec", "-n", "2")
OUT_OF_REACH = "import hpcevo.execute.parcel as p\np.SharedMemory.find = lambda address: None\n"


def table(tmp_path):
    (problem,) = make_problems(TABLE, "regression", JobFiles(tmp_path))
    return problem


def holds_shared_memory():
    descriptors = [str(path.resolve()) for path in Path("/proc/self/fd").iterdir()]
    return "memfd:hpcevo" in " ".join(descriptors) + Path("/proc/self/maps").read_text()


@pytest.mark.parametrize(
    ("launcher", "site", "copies"),
    [
        pytest.param((), "", 1, id="local"),
        pytest.param(TWO_RANKS, "", 1, id="mpi", marks=pytest.mark.mpi),
        pytest.param(TWO_RANKS, OUT_OF_REACH, 2, id="ranks apart", marks=pytest.mark.mpi),
    ],
)
def test_workers_and_their_successors_read_one_copy_and_write_their_own(
    hpcevo, tmp_path, launcher, site, copies
):
    (tmp_path / "job.toml").write_text(JOB)
    (tmp_path / "reader.py").write_text(READER)
    (tmp_path / "sitecustomize.py").write_text(site)
    arguments = ("run", "job.toml", "-o", "out", "--workers", "1" if launcher else "2")
    hpcevo(*arguments, launcher=launcher, env={"PYTHONPATH": str(tmp_path)}, status=1)
    seen = [json.loads(text) for text in stored(tmp_path / "out", "solution").values() if text]
    assert len(seen) == 9
    assert len({rank for rank, *_ in seen}) == (2 if launcher else 1)
    assert {fingerprint for _, fingerprint, *_ in seen} == {table(tmp_path).fingerprint()}
    memories = {memory for row in seen for memory in row[2:]}
    assert len(memories) == copies
    assert all("memfd" in memory for memory in memories)


def test_what_a_scripts_objective_closes_over_is_shared_until_the_sweep_ends(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True) == "False\n"
    assert list(stored(tmp_path / "out", "best_fitness").values()) == [49_999, 49_999]


def test_the_master_gives_up_its_own_copy(tmp_path):
    problem = table(tmp_path)
    fingerprint, own = problem.fingerprint(), weakref.ref(problem.inputs)
    parcel = pack([problem], [problem])
    assert own() is None
    assert problem.fingerprint() == fingerprint
    assert len(pickle.dumps(parcel)) < 2000
    assert holds_shared_memory()
    del problem, parcel
    gc.collect()
    assert not holds_shared_memory()


def test_arrays_of_any_layout_arrive_as_they_were():
    square = np.arange(160_000.0).reshape(400, 400)
    frozen = square + 1
    frozen.flags.writeable = False
    odd = np.arange(LEAST_SHARED_BYTES + 1).astype("u1")
    arrays = [odd, square, square.T, square[::2, ::2], frozen, np.ones(9000, "i4,f8"), square[:0], square[0]]
    for sent, received in zip(arrays, pack(arrays).open(), strict=True):
        np.testing.assert_array_equal(received, sent, strict=True)
        assert received.flags.aligned
        assert received.flags.writeable == sent.flags.writeable


def test_small_work_needs_no_shared_memory():
    assert pack(np.zeros(LEAST_SHARED_BYTES - 1, "u1")).memory is None


def test_another_file_at_an_address_is_not_taken_for_the_memory():
    memory, other = SharedMemory.create(1), SharedMemory.create(1)
    assert SharedMemory.find(memory.address())
    assert SharedMemory.find(memory.address()._replace(path=other.address().path)) is None


def test_a_limit_on_files_is_named():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        with pytest.raises(InputError, match=r"0\.8 MB of data.*ulimit -f"):
            pack(np.zeros(100_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
