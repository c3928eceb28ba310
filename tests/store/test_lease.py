import os
import shutil
import signal
import socket
import time

import pytest

from hpcevo.store import Layout, StoreError, Writer, check, lease
from tests.store.children import Child
from tests.store.sweeps import block, contents, every_run, manifest, run, stored

JOB = manifest()


@pytest.fixture
def holder(tmp_path, monkeypatch):
    """Starts a writer, on this host or posing as another, which commits one more run at each SIGUSR1."""
    monkeypatch.setattr(lease, "HEARTBEAT_SECONDS", 0.05)
    children = []

    def hold(tell, host):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        if host:
            socket.gethostname = lambda: host
        with Writer(tmp_path / "sweep", JOB) as writer:
            for seed in range(6):
                writer.add(block(JOB, 0, [seed]))
                try:
                    tell(writer.commit())
                except StoreError as error:
                    tell(error)
                signal.sigwait([signal.SIGUSR1])

    def start(host=None):
        children.append(Child(lambda tell: hold(tell, host)))
        assert children[-1].lines.readline() == "None\n"
        return children[-1]

    yield start
    for child in children:
        if not child.lines.closed:
            child.kill()


@pytest.mark.parametrize("host", [None, "node7"])
def test_a_second_writer_is_refused(tmp_path, holder, host):
    child = holder(host)
    before = contents(tmp_path / "sweep/shards")
    for attempt in (Writer, check):
        with pytest.raises(
            StoreError, match=f"written by process {child.pid} on {host or socket.gethostname()}"
        ):
            attempt(tmp_path / "sweep", JOB)
    assert contents(tmp_path / "sweep/shards") == before
    assert [path.name for path in (tmp_path / "sweep").glob("lease.*")] == ["lease.1"]


def never():
    pytest.fail("it waited")


def test_a_dead_local_writer_is_replaced_at_once_even_as_a_zombie(tmp_path, holder):
    child = holder()
    os.kill(child.pid, signal.SIGKILL)
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    with Writer(tmp_path / "sweep", JOB, waiting=never) as writer:
        assert writer.finished == 1
    assert not Layout(tmp_path / "sweep").leases()


def test_a_lease_from_long_ago_is_not_watched(tmp_path, holder):
    holder("node7").kill()
    os.utime(tmp_path / "sweep/lease.1", (0, time.time() - 3600))
    with Writer(tmp_path / "sweep", JOB, waiting=never) as writer:
        assert writer.finished == 1


def test_a_copy_of_a_live_sweep_is_free(tmp_path, holder):
    holder()
    assert run(shutil.copytree(tmp_path / "sweep", tmp_path / "copy"), JOB) == 11


def test_a_silent_host_is_replaced_and_writes_nothing_if_it_wakes(tmp_path, holder, monkeypatch):
    monkeypatch.setattr(lease, "STALE_SECONDS", 0.3)
    child = holder("node7")
    os.kill(child.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, child.pid, os.WSTOPPED)
    assert run(tmp_path / "sweep", JOB) == 11
    os.kill(child.pid, signal.SIGCONT)
    os.kill(child.pid, signal.SIGUSR1)
    assert "taken over by another writer" in child.lines.readline()
    assert [path.name for path in (tmp_path / "sweep").iterdir()] == ["results.h5"]
    assert stored(tmp_path / "sweep") == every_run(JOB)


def test_of_writers_that_start_together_one_wins(tmp_path):
    """Each round's winner is killed, so that the next round races for a dead lease."""

    def race(tell):
        os.read(gate, 1)
        try:
            Writer(tmp_path, JOB)
            tell("won")
        except StoreError as error:
            tell("refused" if "is being written by" in str(error) else error)
        signal.pause()

    for _ in range(10):
        gate, opener = os.pipe()
        rivals = [Child(race) for _ in range(4)]
        os.write(opener, b"1234")
        outcomes = sorted(rival.lines.readline() for rival in rivals)
        for rival in rivals:
            rival.kill()
        os.close(gate)
        os.close(opener)
        assert outcomes == ["refused\n"] * 3 + ["won\n"]
