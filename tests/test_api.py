import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import hpcevo
from tests.execute.toy import Toy

JOB = {"algorithm": Toy, "problems": "sphere", "seeds": 4}

# It has no `if __name__ == "__main__"`, and its algorithm and objective exist nowhere else.
SCRIPT = """
import os, signal, sys, time
import hpcevo

class Guess(hpcevo.Algorithm):
    name = "guess"
    slots = ("search",)

    def run(self, streams, observer):
        if streams.seed == 9:
            os.kill(os.getppid(), int(sys.argv[1]))
            time.sleep(600)
        return hpcevo.Outcome(False, 1, 1, self.problem.function([streams["search"].random()]))

job = {"algorithm": Guess, "problems": [{"name": "p", "function": lambda x: 5 + x[0], "bounds": [[0, 1]]}]}
try:
    hpcevo.run(job)
except hpcevo.InputError as error:
    os.write(1, f"{error}\\n".encode())
for seeds in (3, 6, *[10] * len(sys.argv[1:])):
    try:
        runs = hpcevo.run(job, "out", overrides={"seeds": seeds}, workers=1).runs
    except KeyboardInterrupt:
        runs = hpcevo.load("out").runs
    os.write(1, f"{len(runs)} {runs.best_fitness.between(5, 6).all()}\\n".encode())
"""


def test_run_returns_what_load_does(tmp_path):
    handler = signal.getsignal(signal.SIGINT)
    results = hpcevo.run(JOB, output=tmp_path, overrides={"sweep.size": range(2, 4)}, workers=1, threads=3)
    assert results.runs["size"].tolist() == results.runs["evaluations"].tolist() == [2] * 4 + [3] * 4
    assert set(results.runs["solution"]) == {"threads=3"}
    assert len(results.cells) == 2
    assert results.runs.equals(hpcevo.load(tmp_path).runs)
    assert signal.getsignal(signal.SIGINT) is handler


def test_from_another_thread_and_with_a_time_limit(tmp_path, monkeypatch):
    with ThreadPoolExecutor() as executor:
        assert len(executor.submit(hpcevo.run, JOB, tmp_path).result().runs) == 4
        monkeypatch.setenv("TOY_FAULTS", "*=hang")
        stopped = executor.submit(hpcevo.run, JOB, tmp_path, overrides=["seeds=8"], max_time="0.5s")
        assert len(stopped.result().runs) == 4


def test_what_cannot_be_pickled_is_explained(tmp_path):
    class Holder(Toy):
        held = (value for value in ())

    with pytest.raises(hpcevo.InputError, match="cannot be sent to the workers"):
        hpcevo.run(JOB | {"algorithm": Holder}, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def script(tmp_path, *arguments, launcher=()):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [*launcher, sys.executable, "script.py", *map(str, arguments)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=180)
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, sorted(done.stdout.splitlines())


LINES = ["3 True", "6 True", "the key 'seeds' is missing"]


@pytest.mark.mpi
def test_every_rank_of_a_script_gets_the_results_or_the_error(tmp_path):
    assert script(tmp_path, launcher=("mpiexec", "-n", "2")) == (0, sorted(LINES * 2))


def test_a_signal_commits_and_then_has_its_usual_effect(tmp_path):
    assert script(tmp_path, int(signal.SIGINT)) == (0, sorted([*LINES, "9 True"]))
    assert script(tmp_path, int(signal.SIGTERM))[0] == 75
