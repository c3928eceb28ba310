"""Examines the installation: kernels, cores, MPI and Slurm."""

import os
import platform
import re
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hpcevo import __version__
from hpcevo.cluster.batch import default_plugin
from hpcevo.cluster.slurm import SlurmError, call
from hpcevo.core.plural import count
from hpcevo.execute.ranks import Host, Ranks

_MOST_HOSTS = 16
_PROBE_SECONDS = 60
_PROBE = """
import sys
from hpcevo.core.errors import InputError
from hpcevo.execute.ranks import join_ranks
try:
    ranks = join_ranks()
except InputError as error:
    sys.exit(f"hpcevo: {error}")
ranks.close()
sys.exit(0 if ranks.size == 2 else "hpcevo: each of its ranks runs alone")
"""


class Finding(NamedTuple):
    topic: str
    text: str
    fault: bool = False
    """Whether something is broken, as opposed to just absent."""


def examine(ranks: Ranks) -> Iterator[Finding]:
    """On rank 0. Under a launcher this describes its ranks; otherwise it tries one."""
    from hpcevo import kernels

    yield Finding("hpcevo", f"{__version__} in {Path(__file__).parents[1]}")
    yield Finding("Python", f"{platform.python_version()} at {sys.executable}")
    yield Finding(
        "Instruction set", f"{kernels.INSTRUCTION_SET} (usable here: {', '.join(kernels.AVAILABLE)})"
    )
    yield from _hosts(ranks.hosts)
    yield Finding("Threads", "one a run, with a worker on each core; cores left over become OpenMP threads")
    if ranks.size > 1:
        yield Finding("MPI library", ranks.library)
        yield Finding("Launcher", f"started one world of {ranks.size} ranks")
    else:
        yield from _mpi()
        yield from _slurm()


def _hosts(ranks: list[Host]) -> Iterator[Finding]:
    by_name: dict[str, list[Host]] = defaultdict(list)
    for rank in ranks:
        by_name[rank.name].append(rank)
    for name, own in list(by_name.items())[:_MOST_HOSTS]:
        cores = count(sum(rank.cores for rank in own), "core")
        yield Finding("Host", f"{name}: {count(len(own), 'rank')}, {cores}, {own[0].instruction_set}")
    if len(by_name) > _MOST_HOSTS:
        sizes = Counter(map(len, by_name.values()))
        yield Finding(
            "All hosts", ", ".join(f"{n:,} with {count(size, 'rank')}" for size, n in sizes.items())
        )
    if len(ranks) == 1 and ranks[0].cores < (os.cpu_count() or 1):
        yield Finding("", f"the machine has {os.cpu_count()} cores, but binding or a quota allows no more")


def _mpi() -> Iterator[Finding]:
    try:
        import mpi4py

        mpi4py.rc.initialize = False  # some sites allow that only inside a job
        from mpi4py import MPI
    except ImportError, RuntimeError:
        cure = "for several machines, load your site's MPI module, or install the mpich extra"
        yield Finding("MPI library", f"none loads, and one machine needs none; {cure}")
        return
    vendor, version = MPI.get_vendor()
    maps = Path("/proc/self/maps").read_text().splitlines()
    library = next((line[line.index("/") :] for line in maps if "/libmpi" in line), "an unknown place")
    yield Finding("MPI library", f"{vendor} {'.'.join(map(str, version))} from {library}")
    yield from _launcher()


def _launcher() -> Iterator[Finding]:
    on_path, own = shutil.which("mpiexec"), shutil.which("mpiexec", path=Path(sys.executable).parent)
    if not (launcher := on_path or own):
        yield Finding("Launcher", "there is no mpiexec on the path; under Slurm, srun does without it")
        return
    failure = _try_launcher(launcher)
    if not failure:
        yield Finding("Launcher", f"{launcher} starts one world of 2 ranks")
    elif own and own != launcher and not _try_launcher(own):
        yield Finding("Launcher", f"{own} starts one world of 2 ranks")
        yield Finding("", f"{launcher} comes first on the path, and does not work: activate the environment")
    else:
        yield Finding("Launcher", f"{launcher} fails: {failure}", fault=True)


def _try_launcher(launcher: str) -> str:
    """Why it cannot start two ranks; empty if it can."""
    command = [launcher, "-n", "2", sys.executable, "-P", "-c", _PROBE]
    try:
        done = subprocess.run(
            command, input="", capture_output=True, text=True, errors="replace", timeout=_PROBE_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return getattr(error, "strerror", f"it did not finish within {_PROBE_SECONDS} s")
    if not done.returncode:
        return ""
    said = done.stderr + done.stdout
    if diagnosis := re.search("hpcevo: (.*)", said):
        return diagnosis[1]
    return " ".join(re.sub("[-=]{4,}", "", said).split())[:300] or f"exit status {done.returncode}"


def _slurm() -> Iterator[Finding]:
    commands = ("sbatch", "srun", "squeue", "scontrol")
    if missing := [name for name in commands if not shutil.which(name)]:
        absent = "not installed" if len(missing) == len(commands) else f"lacks {', '.join(missing)}"
        yield Finding("Slurm", f"{absent}; only `hpcevo submit` needs it")
        return
    try:
        lines = call("scontrol", "show", "config", timeout=10).splitlines()
        partitions = call("sinfo", "--noheader", "--format=%P (%D nodes, time limit %l)", timeout=10)
    except SlurmError as error:
        yield Finding("Slurm", f"installed, but {str(error).splitlines()[0]}")
        return
    config = {key.strip(): value.strip() for key, _, value in (line.partition("=") for line in lines)}
    yield Finding("Slurm", f"{config.get('SLURM_VERSION')}, cluster {config.get('ClusterName')}")
    yield Finding("Partitions", ", ".join(partitions.splitlines()))
    plugin = f"{default_plugin()}, which this environment's MPI needs" if default_plugin() else ""
    yield Finding(
        "srun --mpi", plugin or f"{config.get('MpiDefault')} by default; a profile's `mpi` changes it"
    )
