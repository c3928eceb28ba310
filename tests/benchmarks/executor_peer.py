"""A sweep on mpi4py's MPIPoolExecutor, with hpcevo's own runs, store and tables.

mpiexec -n N python -m mpi4py.futures -m tests.benchmarks.executor_peer JOB DIR CHUNK_SIZE
"""

import sys
from itertools import islice, product

from mpi4py.futures import MPIPoolExecutor

from hpcevo.algorithms.runner import Runner

runner = None


def set_up(work):
    global runner
    runner = Runner(work)


def run(cell, seed):
    return runner.run(cell, seed)


def main(job, directory, chunk_size):
    from hpcevo.job.study import Study
    from hpcevo.report.terminal import print_tables
    from hpcevo.store import Block, Writer

    study = Study.load(job)
    runs = list(product(range(len(study.manifest.cells)), study.job.seed_range()))
    with (
        MPIPoolExecutor(initializer=set_up, initargs=[study.work()]) as executor,
        Writer(directory, study.manifest) as writer,
    ):
        records = executor.starmap(run, runs, chunksize=int(chunk_size))
        for first in range(0, len(runs), 1000):
            cells, seeds = zip(*runs[first : first + 1000], strict=True)
            writer.add(Block.from_records(study.manifest.columns, cells, seeds, list(islice(records, 1000))))
            writer.commit_if_due()
        writer.gather()
    print_tables(directory)


if __name__ == "__main__":
    main(*sys.argv[1:])
