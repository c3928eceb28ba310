import subprocess

import pytest

from hpcevo.cluster.setup_lines import guarded

FILES = {
    "probing.sh": "command -v no-such-tool\nexport FOUND=$?\nprobe() { false; true; }\n",
    "tracing.sh": "set -E\nsource ./probing.sh\n",
    "failing.sh": "true\nfalse\n",
}


@pytest.fixture
def run(tmp_path):
    def call(lines):
        script = "\n".join([*guarded(lines), 'echo "launched $FOUND"'])
        for name, text in (FILES | {"batch.sh": script}).items():
            (tmp_path / name).write_text(text)
        return subprocess.run(["bash", "batch.sh"], cwd=tmp_path, capture_output=True, text=True)

    return call


@pytest.mark.parametrize(
    "lines",
    [
        ["source ./probing.sh"],
        ['eval "$(cat probing.sh)"'],
        [". ./tracing.sh", "probe", "FOUND=$(false; echo 1)"],
        ["if true; then", "  source ./probing.sh # the site's", "fi", "[ -f absent ] && source absent"],
    ],
)
def test_a_failure_inside_a_line_that_succeeds_is_no_failure(run, lines):
    done = run(lines)
    assert (done.returncode, done.stdout, done.stderr) == (0, "launched 1\n", "")


@pytest.mark.parametrize(
    "line", ["false", "source ./failing.sh", "source ./absent.sh", 'eval "$(cat failing.sh)"', "(exit 3)"]
)
def test_a_line_that_fails_is_named(run, line):
    done = run(["source ./probing.sh", "cd .", line, "echo after"])
    assert (done.returncode, done.stdout) == (2, "")
    assert f"set-up failed: {line}" in done.stderr
