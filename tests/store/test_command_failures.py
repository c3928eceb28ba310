"""A command that cannot print, or runs out of memory, says so in one line."""

import os
import subprocess
import sys

import pytest

from tests.store.sweeps import manifest, run

COMMANDS = ["--version", "--help", "list", "status sweep --json", "export sweep", "draw minstd"]


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
@pytest.mark.parametrize("command", COMMANDS)
def test_an_unusable_standard_output(tmp_path, hpcevo, command, redirection):
    run(tmp_path / "sweep", manifest(seeds=1))
    done = hpcevo(*command.split(), launcher=["sh", "-c", f'exec "$@" {redirection}', "sh"], status=2)
    assert done.stderr.startswith("hpcevo: cannot write")
    assert done.stderr.count("\n") == 1


def test_a_pipe_without_a_reader_ends_the_command_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(["hpcevo", "--help"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_too_little_memory():
    script = (
        "import numpy, hpcevo.cli, hpcevo.cli.list\n"
        "hpcevo.cli.list.command = lambda: numpy.empty(1 << 50)\n"
        "hpcevo.cli.main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "list"], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("hpcevo: out of memory (Unable to allocate 8.00 PiB")
    assert done.stderr.count("\n") == 1
