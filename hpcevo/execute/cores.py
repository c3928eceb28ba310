"""How many cores a process may use, and how they are divided into workers and threads."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hpcevo.core.openmp import undo_binding

MAX_WORKERS = 1024
MAX_THREADS = 1024
_OPEN_MPI_RANK = "OMPI_COMM_WORLD_RANK"


def _own_quota(group: Path) -> float:
    """The cores' worth of CPU time that one control group allows, in version 2 or version 1."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = [int(word) for name in names for word in (group / name).read_text().split()]
            if quota > 0:  # without a limit, it is "max" or -1
                return math.ceil(quota / period)
    return math.inf


def cpu_quota(root: Path = Path("/")) -> float:
    """The smallest quota of this process's control groups and of the groups above them, in cores."""
    try:
        memberships = (root / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines()
    except OSError:
        return math.inf
    quota = math.inf
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
            # In a container, the mount itself may be the group, and the path then leads nowhere.
            group = Path(path.lstrip("/"))
            quota = min(quota, *(_own_quota(mount / level) for level in (group, *group.parents)))
    return quota


def _node_allowance() -> float:
    """The cores that Slurm or a container grants on this node, which affinity may not show."""
    limits = [cpu_quota()]
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ["SLURM_CPUS_ON_NODE"]))
    return min(limits)


def own_affinity() -> set[int]:
    """The cores that this process was given, even if OpenMP has pinned it to one of them since."""
    undo_binding()
    return os.sched_getaffinity(0)


def share_cores(affinities: Sequence[set[int]], allowance: float = math.inf) -> list[int]:
    """The cores of each of a node's ranks. One that several may use goes to whichever has fewest."""
    users = Counter(core for affinity in affinities for core in affinity)
    shares = [0] * len(affinities)
    for core in sorted(users, key=users.__getitem__):
        candidates = (rank for rank, affinity in enumerate(affinities) if core in affinity)
        shares[min(candidates, key=shares.__getitem__)] += 1
    scale = min(1, allowance / len(users))
    return [max(1, int(share * scale + 1e-9)) for share in shares]


def allowed_cores(affinities: Sequence[set[int]] | None = None) -> list[int]:
    """The cores of each rank with these affinities on this node; by default, of this process alone."""
    return share_cores(affinities or [own_affinity()], _node_allowance())


def binding_notes() -> list[str]:
    """How to get the cores of this node that Open MPI's binding leaves idle, if there are any.

    A rank cannot tell the default binding from one that was asked for, so it overrides neither.
    """
    if _OPEN_MPI_RANK not in os.environ:
        return []
    import psutil  # type: ignore[import-untyped, unused-ignore]

    with suppress(psutil.Error, StopIteration):  # other processes may be hidden, or may have ended
        launcher = next(
            above for above in psutil.Process().parents() if _OPEN_MPI_RANK not in above.environ()
        )
        ranks = [child for child in launcher.children() if _OPEN_MPI_RANK in child.environ()]
        used = sum(allowed_cores([set(rank.cpu_affinity()) for rank in ranks]))
        (offered,) = allowed_cores([set(launcher.cpu_affinity())])
        if used < offered:
            return [
                f"Open MPI has bound the ranks to {used} of this node's {offered} cores;"
                " to use them all, start with `mpiexec --bind-to none`"
            ]
    return []


def divide_cores(
    cores: Sequence[int], runs: int, threaded: bool, workers: int | None = None, threads: int | None = None
) -> list[tuple[int, int]]:
    """The workers, and the threads of each, for ranks with these cores.

    Runs side by side scale better than threads, so by default threads take only the cores left over.
    """
    fixed_threads = threads if threaded else 1
    capacities = [workers or min(MAX_WORKERS, max(1, own // (fixed_threads or 1))) for own in cores]
    total = sum(capacities)
    division = []
    for own, capacity in zip(cores, capacities, strict=True):
        count = min(capacity, -(-runs * capacity // total))
        division.append((count, fixed_threads or (1 if workers or not count else own // count)))
    return division
