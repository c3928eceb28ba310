"""The store, status and exports

The sweep is `brandejsky-slots` with 2,000 or 20,000 seeds. Records of real runs are repeated to fill it, and
the real writer commits them 100 seeds at a time. The resume is `hpcevo run` with more seeds, timed until it
starts its runs; its memory is that of the master. The exports' peer reads results.h5 with h5py, and writes
with pandas. Commands are timed by the wall clock, start-up included, with the files in the page cache.
"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from hpcevo.job.study import Study
from hpcevo.store import Block, Layout, Writer, check
from tests.benchmarks.harness import HPCEVO, Row, measure_command

JOB = "brandejsky-slots"
GATHER = """
import sys
from hpcevo.store import Reader, Writer
with Reader(sys.argv[1], verify=False) as reader:
    manifest = reader.manifest
with Writer(sys.argv[1], manifest) as writer:
    writer.gather()
"""
PANDAS = """
import sys, h5py, pandas
with h5py.File(sys.argv[1] + "/results.h5") as file:
    runs = {name: (d.asstr() if d.dtype.kind in "SO" else d)[:] for name, d in file["runs"].items()}
getattr(pandas.DataFrame(runs), sys.argv[2])(sys.argv[3], index=False)
"""


def sample():
    study = Study.load(JOB)
    runner, cells = study.runner(), range(0, len(study.manifest.cells), 10)
    return Block.from_records(study.manifest.columns, cells, cells, [runner.run(cell, 0) for cell in cells])


def like_the_study(records, cells, seeds, chance):
    block = records.take(chance.integers(len(records), size=len(seeds) * cells))
    block["cell"][:] = np.arange(cells).repeat(len(seeds))
    block["seed"][:] = np.tile(seeds, cells)
    block["cpu_seconds"][:], block["best_fitness"][:] = chance.random((2, len(block)))
    return block


def fill(directory, seeds, records, first_seed=0, gather=False):
    """Returns the master's CPU seconds a run, and the most files that there were."""
    job = Study.load(JOB, [f"seeds={seeds}"]).manifest
    cells, chance, cost, files = len(job.cells), np.random.default_rng(0), 0.0, 0
    with Writer(directory, job) as writer:
        for first in range(first_seed, seeds, 100):
            block = like_the_study(records, cells, range(first, first + 100), chance)
            started = time.process_time()
            writer.add(block)
            writer.commit()
            cost += time.process_time() - started
            files = max(files, len(Layout(directory).data_files()))
        if gather:
            writer.gather()
    return cost / (cells * seeds), files


def resume(directory, seeds, case):
    started = time.perf_counter()
    command = [HPCEVO, "run", JOB, "-o", directory, f"--set=seeds={seeds}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as master:
        next(line for line in master.stderr if "already stored" in line)
        wall = time.perf_counter() - started
        shards = Layout(directory).shards()
        while Layout(directory).shards() == shards:  # its memory counts until it has committed
            time.sleep(0.1)
        peak = int(Path(f"/proc/{master.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
        os.kill(master.pid, signal.SIGTERM)
        master.communicate()
    yield Row("resume", case, "s", wall, target=5, peak_mb=peak)
    yield Row("resume, master's memory", case, "MB", peak, target=300)


def quick(feature, case, *arguments):
    usage = min((measure_command(HPCEVO, *arguments) for _ in range(3)), key=lambda usage: usage.wall)
    return Row(feature, case, "s", usage.wall, target=0.5, peak_mb=usage.peak_mb)


def gather(directory, case):
    usage = measure_command(sys.executable, "-c", GATHER, directory)
    return Row("gather", case, "s", usage.wall, peak_mb=usage.peak_mb)


def extend(directory, records):
    """All that the store does for 1% more seeds: open and check it, commit and gather. The least of three."""
    times = []
    for seeds in (20_000, 20_200, 20_400):
        started = time.perf_counter()
        fill(directory, seeds + 200, records, first_seed=seeds, gather=True)
        times.append(time.perf_counter() - started)
    return Row("add 1% and gather", "3,420,000 runs", "s", min(times), target=5)


def losses(directory, records):
    """The worst of 200 flipped bytes, and a copy that is 1% short."""
    job, runs = Study.load(JOB, ["seeds=117"]).manifest, 171 * 117
    with Writer(directory, job) as writer:
        writer.add(like_the_study(records, len(job.cells), range(117), np.random.default_rng(0)))
        writer.gather()
    results = writer.layout.results
    whole = results.read_bytes()

    def lost(content):
        results.write_bytes(content)
        return 100 - 100 * check(directory, job).finished / runs

    def flipped(place):
        return whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :]

    places = np.random.default_rng(0).integers(len(whole), size=200).tolist()
    case, unit = f"{runs:,} runs", "% of runs lost"
    yield Row("a flipped byte, worst of 200", case, unit, max(lost(flipped(p)) for p in places), target=10)
    yield Row("a copy cut 1% short", case, unit, lost(whole[: len(whole) * 99 // 100]), target=10)


def exports(directory, case, with_peer):
    for form in ("csv", "parquet", "ioh"):
        path = directory / f"export.{form}"
        usage = measure_command(HPCEVO, "export", directory, "--format", form, "-o", path)
        peer = {}
        if with_peer and form != "ioh":
            wall = measure_command(sys.executable, "-c", PANDAS, directory, f"to_{form}", path).wall
            peer = {"peer_name": "h5py + pandas", "peer": wall, "target": 2}
        yield Row(f"export {form}", case, "s", usage.wall, peak_mb=usage.peak_mb, **peer)
        if path.is_file():
            path.unlink()


def measure(scratch):
    yield quick("--help", "", "--help")
    records, study, tenfold = sample(), scratch / "study", scratch / "tenfold"
    yield from losses(scratch / "damaged", records)
    fill(study, 2000, records)
    yield gather(study, "342,000 runs")
    yield from exports(study, "342,000 runs", with_peer=True)
    cost, files = fill(tenfold, 20_000, records)
    yield Row("commit and compact", "3,420,000 runs", "µs a run", cost * 1e6)
    yield Row("files", "3,420,000 runs", "files", files, target=999)
    yield quick("status", "3,420,000 runs in shards", "status", tenfold)
    yield from resume(tenfold, 21_000, "3,420,000 runs in shards")
    yield gather(tenfold, "3,420,000 runs")
    yield quick("status", "3,420,000 runs, gathered", "status", tenfold)
    yield from exports(tenfold, "3,420,000 runs", with_peer=False)
    yield extend(tenfold, records)
    yield from resume(tenfold, 22_000, "3,420,000 runs, gathered")
