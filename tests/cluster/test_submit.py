"""What submission does before Slurm comes into it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

DRY_RUN = ("submit", "job.toml", "--profile", "site.toml", "--dry-run")
SNAPSHOT = """
import sys
from pathlib import Path
from hpcevo.cluster.job_copy import take_snapshot
from hpcevo.job.study import Study
Path(sys.argv[2]).parent.mkdir(parents=True)
take_snapshot(Study.load(sys.argv[1], sys.argv[3:]), Path(sys.argv[2]).absolute())
"""


def snapshot(cwd, *arguments):
    """In a process of its own, as it imports the job's modules."""
    subprocess.run([sys.executable, "-P", "-c", SNAPSHOT, *arguments], cwd=cwd, check=True)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_a_dry_run_prints_the_script_and_needs_no_slurm(hpcevo, gate, tmp_path):
    (tmp_path / "site.toml").write_text(
        'account = "a b"\nnodes = 3\ncpus_per_task = 4\ntime = "2h"\nmpi = "pmix"\nsetup = "module load x"\n'
        "[directives]\nexclusive = true\nhold = false"
    )
    before = sorted(tmp_path.glob("[!_]*"))
    lines = hpcevo(*DRY_RUN, env={"PATH": str(Path(sys.executable).parent)}).stdout.splitlines()
    assert [line.removeprefix("#SBATCH --") for line in lines if line.startswith("#SBATCH")] == [
        "account='a b'",
        "cpus-per-task=4",
        "exclusive",
        "job-name=hpcevo-job",
        "nodes=3",
        "open-mode=append",
        f"output={tmp_path}/results/job/slurm/1/log.txt",
        "requeue",
        "signal=USR2@90",
        "time=120",
    ]
    assert "module load x" in lines
    assert "    srun --kill-on-bad-exit=1 --export=ALL --mpi=pmix --cpus-per-task=4 \\" in lines
    assert sorted(tmp_path.glob("[!_]*")) == before


@pytest.mark.parametrize(("least", "warning"), [(2, 30), (30, 90)])
def test_the_warning_suits_the_shortest_limit(hpcevo, gate, tmp_path, least, warning):
    (tmp_path / "site.toml").write_text(f'time = "12h"\n[directives]\ntime-min = {least}')
    assert f"#SBATCH --signal=USR2@{warning}\n" in hpcevo(*DRY_RUN).stdout


def test_without_slurm_nothing_is_left(hpcevo, gate, tmp_path):
    done = hpcevo(*DRY_RUN[:-1], env={"PATH": str(Path(sys.executable).parent)}, status=2)
    assert "no srun" in done.stderr
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("directory", "message"), [("a\ntouch ran", "control character"), (".", "something other than a sweep")]
)
def test_unfit_directories_are_refused(hpcevo, gate, directory, message):
    assert message in hpcevo(*DRY_RUN, "-o", directory, status=2).stderr


def test_the_copy_holds_data_from_anywhere_and_continues_the_original(hpcevo, tmp_path, records):
    places = ["data/a.csv", "../a.csv", str(tmp_path / "user/far/a.csv")]
    tables = [f'{{ name = "p{i}", data = "{place}", target = "y" }}' for i, place in enumerate(places)]
    job = (
        f'algorithm = "gpaes"\nseeds = 1\nproblems = [{", ".join(tables)}]\n[parameters]\nmax_generations = 2'
    )
    write(tmp_path / "user", {"study/job.toml": job})
    for i, place in enumerate(places):
        write(tmp_path / "user/study", {place: "x,y\n" + "".join(f"{x},{x * x + i}\n" for x in range(9))})
    hpcevo("run", "user/study/job.toml", "-o", "out", "--workers", 1)
    snapshot(tmp_path, "user/study/job.toml", "kept/copy", "seeds=2")
    shutil.rmtree(tmp_path / "user")
    assert "Finished 3 runs" in hpcevo("run", "kept/copy/job.toml", "-o", "out", "--workers", 1).stderr
    assert len(records("out")) == 1 + 6


def test_the_copy_holds_the_modules_that_the_job_imports(hpcevo, gate, tmp_path, records):
    write(
        tmp_path / "study",
        {
            "job.toml": 'algorithm = "gated:Gated"\nseeds = 2\n'
            'problems = [{ name = "f", function = "mine.bowl:f", bounds = [[-1, 1]] }]',
            "mine/bowl.py": "from pathlib import Path\nfrom helper import SCALE\n"
            "SHIFT = float(Path(__file__).with_name('shift.txt').read_text())\n"
            "def f(x):\n    from late import POWER\n    return SCALE * x[0] ** POWER + SHIFT",
            "mine/shift.txt": "5",
            "helper.py": "SCALE = 3",
            "late.py": "POWER = 2",
        },
    )
    hpcevo("run", "study/job.toml", "-o", "direct", "--workers", 1)
    # The copy lies inside the directory that it copies from, as it does by default.
    snapshot(tmp_path, "study/job.toml", "study/results/copy")
    for name in ("gated.py", "study/mine/bowl.py", "study/helper.py", "study/late.py"):
        (tmp_path / name).unlink()
    hpcevo("run", "study/results/copy/job.toml", "-o", "out", "--workers", 1)
    assert records("out") == records("direct")
