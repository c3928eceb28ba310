"""hpcevo doctor"""

import typer


def command() -> None:
    """Check the installation: instruction set, cores, MPI library and launcher, and Slurm.

    Under mpiexec or srun it shows the ranks and cores that a sweep would get on each host.
    """
    from hpcevo.execute.ranks import join_ranks, leave_ranks

    try:
        ranks = join_ranks()
        ranks.close()
    finally:
        leave_ranks()
    if ranks.rank:
        return
    from hpcevo.cluster.doctor import examine

    faults = 0
    for finding in examine(ranks):
        print(f"{finding.topic:<17}{finding.text}", flush=True)
        faults += finding.fault
    if faults:
        raise typer.Exit(2)
