"""A node's memory

`hpcevo run` does four short runs on a Parquet or CSV table of 5,000,000 rows and 4 columns, which is 160 MB
of numbers. The figure is the largest sum of PSS over all the command's processes, sampled every 50 ms. PSS
counts a page that n processes share as 1/n in each. It misses the moment in which the master copies the table
into shared memory, when the node holds it twice. The peak is the resident size of the largest process.
"""

import subprocess
import time
from contextlib import suppress

import numpy as np
import psutil
import pyarrow.csv
import pyarrow.parquet

from tests.benchmarks.harness import HPCEVO, Row, measure_command

JOB = """algorithm = "{algorithm}"
seeds = 4
problems = [{{name = "t", data = "{data}", target = "y"}}]
parameters = {{max_generations = 2, {parameters}}}
"""
GE = ("ge", "population = 20")
ES = ("gpaes", "population = 4, es_population = 8, es_replaced = 1, es_cycles = 1")
LEAST_SQUARES = ("gpaes", 'population = 4, tuner = "least-squares"')
CASES = {
    "ge, Parquet, 3 workers": (GE, "t.parquet", (), "3"),
    "ge, CSV, 3 workers": (GE, "t.csv", (), "3"),
    "ge, Parquet, 2 ranks of 2 workers": (GE, "t.parquet", ("mpiexec", "-n", "2"), "2"),
    "gpaes, Parquet, 3 workers": (ES, "t.parquet", (), "3"),
    "gpaes with least squares, Parquet, 3 workers": (LEAST_SQUARES, "t.parquet", (), "3"),
}


def largest_total_mb(command):
    largest = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                largest = max(largest, sum(member.memory_full_info().pss for member in family))
            time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"{command} exited with {process.returncode}")
    return largest / 2**20


def measure(scratch):
    values = np.random.default_rng(0).integers(0, 200, (4, 5_000_000)).astype(float)
    table = pyarrow.table(dict(zip("abcy", values, strict=True)))
    pyarrow.parquet.write_table(table, scratch / "t.parquet")
    pyarrow.csv.write_csv(table, scratch / "t.csv")
    for number, (case, ((algorithm, parameters), data, launcher, workers)) in enumerate(CASES.items()):
        (job := scratch / "job.toml").write_text(
            JOB.format(algorithm=algorithm, data=data, parameters=parameters)
        )
        command = [*launcher, HPCEVO, "run", job, "--workers", workers, "-o"]
        total = largest_total_mb([*command, scratch / f"sampled{number}"])
        usage = measure_command(*command, scratch / f"measured{number}")
        yield Row("a node's memory", case, "MB", total, peak_mb=usage.peak_mb)
