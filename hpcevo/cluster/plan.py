"""Words a pilot's estimates. The suggestion is a site profile as it stands."""

import math
from collections.abc import Iterator, Sequence

from rich.filesize import decimal

from hpcevo.cluster.estimate import Cost, estimate_cost, estimate_disk, suggest
from hpcevo.cluster.pilot import Pilot
from hpcevo.core.durations import format_duration
from hpcevo.core.plural import count
from hpcevo.execute.cores import allowed_cores
from hpcevo.job.study import Study


def _hours(seconds: float) -> str:
    hours = seconds / 3600
    return f"{hours:,.{max(0, 1 - math.floor(math.log10(max(hours, 1e-6))))}f}"


def _core_hours(cost: Cost) -> str:
    if cost.error is None:
        return f"at least {_hours(cost.seconds)}: the runs are too long for this pilot; try --pilot 10m"
    share = 2 * cost.error / cost.seconds
    return f"{_hours(cost.seconds)} ± {share:.0%}"


def describe_size(study: Study, runs: Sequence[int]) -> str:
    cells, seeds = len(runs), study.job.seeds
    text = f"Runs        {cells * seeds:,} ({count(cells, 'cell')} × {count(seeds, 'seed')})"
    return text if sum(runs) == cells * seeds else f"{text}, of which {sum(runs):,} are still to do"


def describe_pilot(study: Study, runs: Sequence[int], pilot: Pilot, node_cores: int) -> Iterator[str]:
    """Lines on what so many runs of each cell will cost."""
    finished = [run for run in pilot.runs if run.record]
    records = [run.record for run in finished if run.record]
    cost = estimate_cost(pilot.runs, runs)
    about = "at least" if cost.error is None else "about"
    cells = count(len({run.cell for run in finished}), "cell")
    yield f"Pilot       {count(len(finished), 'run')} of {cells}; the longest took {cost.longest:.2g} s"
    yield f"Core-hours  {_core_hours(cost)}"
    if records:
        disk = estimate_disk(study.manifest, records, len(runs) * study.job.seeds)
        yield f"Disk        about {decimal(disk)}"
    yield f"Memory      up to {decimal(pilot.peak_bytes, precision=0)} a process"
    (cores,) = allowed_cores()
    here = format_duration(max(cost.seconds / min(cores, sum(runs)), cost.longest))
    yield f"Here        {about} {here} with `hpcevo run` on {count(cores, 'core')}"
    fit = suggest(cost, sum(runs), pilot.peak_bytes, node_cores)
    yield f"Slurm       {about} {format_duration(fit.seconds)} with `hpcevo submit` and this in the profile:"
    yield ""
    yield f"nodes = {fit.nodes}\ntasks_per_node = {fit.tasks_per_node}\ncpus_per_task = {fit.cpus_per_task}"
    yield f'mem = "{fit.gigabytes}G"\ntime = "{fit.minutes}m"'
