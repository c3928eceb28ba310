from pathlib import Path

import pytest

from hpcevo import InputError
from hpcevo.cluster.profile import megabytes, minutes, read_profile

PROFILES = sorted((Path(__file__).parents[2] / "slurm").glob("*.toml"))


@pytest.fixture
def read(tmp_path):
    def call(text):
        (tmp_path / "site.toml").write_bytes(text.encode())
        return read_profile(tmp_path / "site.toml")

    return call


@pytest.mark.parametrize("path", PROFILES, ids=lambda path: path.stem)
def test_the_examples_are_valid(path):
    assert read_profile(path).sbatch_options()["time"] >= 30


def test_the_guide_s_example_is_valid(read):
    guide = (Path(__file__).parents[2] / "docs/cluster.md").read_text()
    assert read(guide.split("```toml")[1].split("```")[0]).sbatch_options()["mail-type"] == "END,FAIL"


def test_times_in_both_styles():
    given = {"4h": 240, "90s": 2, "1.5H": 90, 30: 30, "30": 30, "10:30": 11, "04:00:00": 240, "2-0": 2880}
    given |= {"1-12:30": 2190, "1-00:00:01": 1441}
    assert {time: minutes(time) for time in given} == given


def test_amounts_of_memory():
    given = {"16G": 16384, "1.5 gb": 1536, "2GiB": 2048, 500: 500, "0": 0, "1T": 2**20}
    assert {amount: megabytes(amount) for amount in given} == given


def test_a_profile_as_people_save_it(read):
    clean = read('time = "4h"\nsetup = ["a", "b"]\n[directives]\nmail-type = "END"')
    typed = read(
        '\ufeffTime = 04:00:00\r\nSetup = """\r\na\r\nb\r\n"""\r\n[Directives]\r\n--Mail_Type = "END"'
    )
    assert typed.sbatch_options() == clean.sbatch_options() == {"time": 240, "mail-type": "END"}
    assert typed.setup_lines == clean.setup_lines


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ntasks_per_node = 4", "did you mean 'tasks_per_node'"),
        ("nodes = 0", "nodes: should be greater"),
        ('time = "soon"', "time: a duration ends in"),
        ("time = 0", "time: should be above zero"),
        ('mem = "lots"', "mem: should be an amount"),
        ('partition = "a\\ntouch ran"', "partition: should be one line"),
        ('[directives]\n"x\\ntouch ran" = 1', "not the long name"),
        ('[directives]\narray = "1-4"', "array cannot be set"),
        ('[directives]\nerror = "err.txt"', "error cannot be set"),
        ('[directives]\nout = "out.txt"', "out cannot be set"),
        ('[directives]\nopen-mode = "truncate"', 'open-mode: should be "append"'),
        ("nodes = 1\n[directives]\nnodes = 2", "nodes is given twice"),
        ('[directives]\nsetup = ["module load mpi"]', "setup belongs above"),
        ('[directives]\nmpi = "pmix"', "mpi belongs above"),
        ("nodes =", "not valid TOML"),
    ],
)
def test_bad_profiles_name_the_key(read, text, message):
    with pytest.raises(InputError, match=f"site.toml: .*{message}"):
        read(text)
