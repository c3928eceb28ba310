"""What the workers are sent before their first run."""

import pickle
import sys
from typing import TYPE_CHECKING, NamedTuple

from hpcevo.core.errors import InputError
from hpcevo.execute.messages import SetUp
from hpcevo.execute.parcel import pack
from hpcevo.execute.ranks import Ranks
from hpcevo.execute.workers.pool import Pool

if TYPE_CHECKING:
    from hpcevo.job.study import Study


def make_set_up(study: Study) -> SetUp:
    try:
        code = pickle.dumps(study.files.code) if study.files.has_loaded else b""
        work = pack(study.work(), study.problems.values())
    except Exception as error:  # pickling runs the user's code too
        raise InputError(f"the algorithm or a problem cannot be sent to the workers: {error}") from None
    return SetUp(sys.path, sys.argv, work, code, study.job.timeout_seconds())


class Division(NamedTuple):
    """What the master broadcasts after `Begin`."""

    by_rank: list[tuple[int, int]]
    """Each rank's workers, and the threads of each."""
    set_up: SetUp

    def start_workers(self, ranks: Ranks, pool: Pool) -> None:
        """Every rank calls this."""
        ranks.share(self.set_up.work)
        first = sum(workers for workers, _ in self.by_rank[: ranks.rank])
        workers, threads = self.by_rank[ranks.rank]
        pool.set_up(range(first, first + workers), self.set_up._replace(threads=threads))
