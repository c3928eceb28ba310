"""Small sweeps whose every record follows from its cell and seed, so that tests know what to expect."""

import itertools
import zlib

import numpy as np

from hpcevo.core.manifest import AlgorithmInfo, Cell, GeneratorInfo, Manifest, ProblemInfo
from hpcevo.core.record import Column, failed_record
from hpcevo.store import Block, Reader, Writer

COLUMNS = {
    "status": Column("str"),
    "generations": Column("int64"),
    "evaluations": Column("int64"),
    "best_fitness": Column("float64"),
    "solution": Column("str"),
    "cpu_seconds": Column("float64"),
    "message": Column("str"),
    "draws_search": Column("int64"),
    "histogram": Column("int64", ragged=True),
}


def manifest(seeds=6, first_seed=0, problems=("p",), vary=("minstd",), sweep=None, **parameters):
    sweep, fixed = sweep or {}, {"population": 10, "rate": 0.5} | parameters
    settings = [
        fixed | dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values())
    ]
    cells = [
        Cell(
            key=f"{problem} {generator} {sorted(setting.items())}",
            problem=problem,
            slot="baseline" if generator == "rand" else "search",
            generator=generator,
            parameters=setting,
            generators={"search": generator},
            seeded=["search"],
            seeds=[[first_seed, first_seed + seeds]],
            algorithm="toy",
        )
        for problem, setting, generator in itertools.product(problems, settings, ("rand", *vary))
    ]
    return Manifest(
        name="toy",
        job={"algorithm": "toy", "seeds": seeds, "parameters": parameters},
        job_source="",
        job_directory="",
        algorithms={
            "toy": AlgorithmInfo(
                "toy",
                1,
                "toy",
                ["search"],
                axes=list(sweep),
                defaults=dict.fromkeys(parameters),
                columns=list(COLUMNS),
            )
        },
        problems={name: ProblemInfo(f"hash-{name}", False, {"name": name}, {}) for name in problems},
        generators={name: GeneratorInfo(name, 1, {}, True) for name in ("rand", *vary)},
        baseline="rand",
        seeding="all",
        axes=list(sweep),
        columns=COLUMNS,
        cells=cells,
        measure="generations",
        margin=None,
        cull=None,
    )


def record(cell, seed):
    number = zlib.crc32(f"{cell.key} {seed}".encode())
    return {
        "status": "solved" if number % 3 else "limit",
        "generations": number % 100,
        "evaluations": number,
        "best_fitness": number / 7e9,
        "solution": f"x * {number} + é",
        "cpu_seconds": 0.25,
        "message": "" if number % 5 else "a note",
        "draws_search": number * 1000,
        "histogram": np.arange(number % 4) + seed,
    }


def block(job, cell, seeds, failing=None):
    records = [
        failed_record(COLUMNS, failing) if failing else record(job.cells[cell], seed) for seed in seeds
    ]
    return Block.from_records(job.columns, cell, seeds, records)


def run(directory, job, gather=True, batch=3, committed=lambda cell, seeds: None):
    """Do what is missing, with a commit for each batch, and return how many runs that was."""
    with Writer(directory, job) as writer:
        for cell, missing in enumerate(writer.missing):
            seeds = [seed for span in missing for seed in span]
            for start in range(0, len(seeds), batch):
                writer.add(block(job, cell, seeds[start : start + batch]))
                writer.commit()
                committed(cell, seeds[start : start + batch])
        if gather:
            writer.gather()
        return writer.launch.runs


def stored(directory):
    """The cell and seed of each stored run, after checking its record."""
    with Reader(directory) as reader:
        runs = reader.read()
        for row in range(len(runs)):
            found = runs.record(row)
            np.testing.assert_equal(
                found, found | record(reader.manifest.cells[found["cell"]], found["seed"])
            )
        return list(zip(runs["cell"].tolist(), runs["seed"].tolist(), strict=True))


def every_run(job):
    return [(index, seed) for index, cell in enumerate(job.cells) for seed in range(*cell.seeds[0])]


def contents(directory):
    """All that a refused command must leave as it is."""
    paths = [directory, *directory.rglob("*")]
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


def flip(path, position):
    content = bytearray(path.read_bytes())
    content[position] ^= 0x10
    path.write_bytes(content)
