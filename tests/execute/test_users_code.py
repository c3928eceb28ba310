"""What a run may do to its worker: start programs, fork, leak, fail, and return odd things."""

import textwrap

import pytest

import hpcevo as api
from tests.execute.conftest import alive, stored, wait_for

RUN = ("run", "job.toml", "-o", "out", "--workers", 1)
MODULE = """
import multiprocessing, os, signal, subprocess, sys, time
import numpy as np
from hpcevo import Algorithm, Column, Outcome
KEPT = []

def note(pid):
    with open("pids", "a") as file:
        print(pid, file=file)

class Mine(Algorithm):
    name, slots = "mine", ("a",)
{members}
    def run(self, streams, observer):
        seed = streams.seed
{body}
        return Outcome(False, 1, os.getpid(), 0.0)
"""


@pytest.fixture
def mine(tmp_path):
    def write(body, members="", seeds=3):
        body, members = (textwrap.indent(textwrap.dedent(t), " " * n) for t, n in ((body, 8), (members, 4)))
        (tmp_path / "mine.py").write_text(MODULE.format(body=body, members=members))
        (tmp_path / "job.toml").write_text(f'algorithm = "mine:Mine"\nproblems = ["sphere"]\nseeds = {seeds}')

    return write


def noted(directory):
    path = directory / "pids"
    return list(map(int, path.read_text().split())) if path.exists() else []


def test_programs_get_default_signal_handling(hpcevo, mine):
    mine("""
        status = subprocess.check_output(["cat", "/proc/self/status"], text=True)
        masks = [int(line.split()[1], 16) for line in status.splitlines() if line[:6] in ("SigIgn", "SigBlk")]
        assert not any(mask >> (n - 1) & 1 for mask in masks for n in (1, 2, 10, 12, 15))
        child = multiprocessing.Process(target=time.sleep, args=[600])
        child.start(), child.terminate(), child.join()
        assert child.exitcode == -signal.SIGTERM
    """)
    hpcevo(*RUN)


def test_programs_end_with_their_run_and_a_constructors_live_on(hpcevo, mine, tmp_path):
    constructor = """
        def __init__(self, *arguments):
            self.server = subprocess.Popen(["sleep", "600"])
    """
    mine(
        """
        earlier = open("pids").read().split() if seed else []
        assert self.server.poll() is None and not any(os.path.exists(f"/proc/{pid}") for pid in earlier)
        if seed < 2:
            note(subprocess.Popen(["sleep", "600"]).pid)
            note(int(subprocess.check_output("setsid sleep 600 >/dev/null & echo $!", shell=True)))
        """,
        constructor,
        seeds=5,
    )
    hpcevo(*RUN)
    workers = stored(tmp_path / "out", "evaluations")
    assert workers[2] == workers[3] == workers[4]


@pytest.mark.parametrize("end", ["timeout", "terminate", "kill"])
def test_programs_end_with_their_worker(start, mine, tmp_path, end):
    mine('note((child := subprocess.Popen(["sleep", "600"])).pid), child.wait()', seeds=1)
    live = start(*(["--set", "timeout=0.5s"] if end == "timeout" else []))
    (program,) = wait_for(lambda: noted(tmp_path))
    if end != "timeout":
        getattr(live.process, end)()
    live.end()
    wait_for(lambda: not alive(program))


def test_a_run_whose_program_died_of_a_signal_to_the_whole_job_is_not_stored(hpcevo, mine, tmp_path):
    mine("""
        child = subprocess.Popen(["sleep", "0.1"])
        if not KEPT:
            KEPT.append(os.killpg(0, signal.SIGTERM))
        return Outcome(False, 1, 1, child.wait())
    """)
    hpcevo(*RUN)
    assert set(stored(tmp_path / "out", "best_fitness").values()) == {0}


def test_the_cpu_time_of_programs_counts(hpcevo, mine, tmp_path):
    mine("""
        spin = "import time\\nwhile time.process_time() < 0.3: pass"
        if seed == 1:
            subprocess.run([sys.executable, "-S", "-c", spin])
    """)
    hpcevo(*RUN)
    seconds = stored(tmp_path / "out", "cpu_seconds")
    assert seconds[1] >= 0.3 > seconds[2]


def test_a_forked_child_ends_as_it_would_in_a_script(hpcevo, mine, tmp_path):
    mine("""
        if child := os.fork():
            return Outcome(False, 1, 1, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        if seed:
            sys.exit(seed + 2)
    """)
    assert "Finished 3 runs" in hpcevo(*RUN).stderr
    assert stored(tmp_path / "out", "best_fitness") == {0: 0, 1: 3, 2: 4}


def test_an_objective_that_forks_does_not_double_the_master(hpcevo, tmp_path):
    source = "import os, sys\ndef f(x):\n    if not os.fork(): return 0\n    os.wait()\n    return x[0]"
    (tmp_path / "mine.py").write_text(source)
    problem = "problems={name=p, function='mine:f', bounds=[[0,1]]}"
    small = ("--set", "algorithm=deps", "--set", "parameters={population=4, max_generations=1}")
    assert hpcevo(*RUN, *small, "--set", "seeds=1", "--set", problem).stderr.count("Finished") == 1


@pytest.mark.parametrize(
    "leak",
    [
        "KEPT.append(np.empty(50_000_000, np.uint8)); time.sleep(0.006)",
        "KEPT.append(0)\nif len(KEPT) > 15: raise MemoryError",
        "KEPT.append(0)\nif len(KEPT) > 15: os.kill(os.getpid(), signal.SIGKILL)",
    ],
    ids=["in time", "at its limit", "killed"],
)
def test_a_worker_that_leaks_is_replaced_and_no_run_fails(hpcevo, mine, tmp_path, leak):
    mine(leak, seeds=20)
    hpcevo(*RUN)
    assert 2 <= len(set(stored(tmp_path / "out", "evaluations").values())) <= 4


def test_nothing_that_a_run_returns_harms_another(hpcevo, mine, tmp_path):
    mine(
        """
        values = [[os.fsdecode(b"caf\\xe9"), "a\\0b"], [], [None, b"x"], "one", ["x" * 10**8], ["ok"]]
        if seed == 6:
            raise ValueError("\\udce9\\0" * 10**6)
        return Outcome(False, 1, 1, 0.0, extra={"log": values[seed]})
        """,
        'columns = {"log": Column("str", ragged=True)}',
        seeds=7,
    )
    assert "2 runs failed" in hpcevo(*RUN, status=1).stderr
    logs = [list(log) for log in api.load(tmp_path / "out").arrays("log")]
    assert logs == [["caf?", "a b"], [], ["None", "b'x'"], ["one"], [], ["ok"], []]


def test_a_sweep_of_failures_stops_early_and_each_resume_goes_further(hpcevo, mine, tmp_path):
    mine("time.sleep(0.01)\nif seed < 50: outcom", seeds=100)
    for least in (20, 40):
        message = hpcevo(*RUN, status=1).stderr
        assert "Stopped early" in message and "NameError" in message
        assert least <= len(stored(tmp_path / "out")) < 100
    assert "Finished 100 runs" in hpcevo(*RUN, status=1).stderr


def test_quick_failures_do_not_stop_a_sweep_whose_results_take_longer(hpcevo, mine):
    mine("time.sleep(1) if seed == 0 else outcom", seeds=100)
    assert "Finished 100 runs" in hpcevo(*RUN[:-1], 2, status=1).stderr
