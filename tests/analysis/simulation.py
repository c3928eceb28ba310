"""Sweeps with made-up runs, whose truth is known."""

import dataclasses
from itertools import batched, product

import numpy as np

from hpcevo.analysis.looks import FirstPlan
from hpcevo.analysis.runs import Runs
from hpcevo.analysis.sweep import Source, analyse
from hpcevo.core.manifest import AlgorithmInfo, Cell, GeneratorInfo, Manifest, ProblemInfo
from hpcevo.core.record import STATUSES, Column
from hpcevo.store import Block, Writer

SOLVED, LIMIT, CULLED, FAILED = map(STATUSES.index, ("solved", "limit", "culled", "failed"))
SLOTS = ("init", "mutation", "control")
PAPER_SLOTS = (
    *("gp_init", "gp_regenerate", "gp_mutation", "gp_crossover", "gp_control"),
    *("es_init", "es_crossover", "es_new"),
)
PAPER_GENERATORS = ("minstd0", "true-random", "ranlux24", "minstd", "lorenz-x", "lorenz-y", "lorenz-z")


def cell(
    changes=None, seeds=100, problem="p", slots=SLOTS, seeded=None, parameters=None, algorithm="made-up"
):
    """A cell that has `rand` wherever `changes` names no other generator."""
    changes = changes or {}
    generators = dict.fromkeys(slots, "rand") | changes
    shown = list(dict.fromkeys([*(seeded or ()), *changes]))
    return Cell(
        key=repr((algorithm, problem, changes, seeded, parameters)),
        problem=problem,
        slot="+".join(shown) or "baseline",
        generator="+".join(generators[slot] for slot in shown) or "rand",
        parameters=parameters or {},
        generators=generators,
        seeded=list(seeded or slots),
        seeds=[[0, seeds]],
        algorithm=algorithm,
    )


def manifest_of(cells, maximize=False, symbols=None, **fields):
    """`maximize` is true for all problems, or names those that are maximised."""
    slots = list(dict.fromkeys(slot for each in cells for slot in each.generators))
    columns = {name: Column("str") for name in ("status", "solution", "message")}
    columns |= {name: Column("float64") for name in ("best_fitness", "cpu_seconds")}
    columns |= {
        name: Column("int64") for name in ("generations", "evaluations", *(f"draws_{s}" for s in slots))
    }
    manifest = Manifest(
        name="simulated",
        job={"seeds": cells[0].seeds[0][1], "algorithm": "gone:Algorithm"},
        job_source="",
        job_directory="/",
        algorithms={
            c.algorithm: AlgorithmInfo(
                c.algorithm, 1, "gone:Algorithm", [*c.generators], axes=[*c.parameters], columns=list(columns)
            )
            for c in cells
        },
        problems={
            c.problem: ProblemInfo(
                c.problem,
                maximize is True or c.problem in (maximize or ()),
                {},
                symbols or {"x": "x", "y": "y"},
            )
            for c in cells
        },
        generators={
            g: GeneratorInfo(g, 1, {}, g != "true-random") for c in cells for g in c.generators.values()
        },
        baseline="rand",
        seeding="all",
        axes=list(dict.fromkeys(axis for each in cells for axis in each.parameters)),
        columns=columns,
        cells=cells,
        measure="generations",
        margin=None,
        cull=None,
    )
    return dataclasses.replace(manifest, **fields)


def runs(lengths=None, cap=np.inf, **columns):
    """One cell's columns, from the generations that its runs would take without a cap, or their fitness."""
    lengths = np.asarray(np.ones(len(columns["best_fitness"])) if lengths is None else lengths)
    generations = np.minimum(lengths, cap).astype(np.int64)
    made = {
        "seed": np.arange(len(lengths)),
        "status": np.where(lengths <= cap, SOLVED, LIMIT),
        "generations": generations,
        "evaluations": 100 * generations,
        "best_fitness": np.where(lengths <= cap, 0.0, 1.0),
    }
    return {name: np.asarray(columns.get(name, values), values.dtype) for name, values in made.items()}


def _joined(by_cell):
    columns = {name: np.concatenate([each[name] for each in by_cell]) for name in by_cell[0]}
    places = np.repeat(np.arange(len(by_cell), dtype=np.int32), [len(each["seed"]) for each in by_cell])
    return columns | {"cell": places, "status": columns["status"].astype(np.uint8)}


def analysed(manifest, by_cell, unused=(), question=None, planned=None):
    """Every run draws from all slots but the `unused`. The first plan had `planned` seeds, or all."""
    draws = {slot: float(slot not in unused) for slot in manifest.slots}
    plan = FirstPlan(None, range(planned) if planned else range(*manifest.cells[0].seeds[0]))
    joined = Runs(**_joined(by_cell))
    return analyse(Source(manifest, joined, lambda samples: [draws] * len(samples), None, plan), question)


def store(directory, manifest, by_cell, solution="16.000000000000213*(y - x) + (x - x)*(-41.27310550183374)"):
    """Write the runs as a sweep would."""
    with Writer(directory, manifest) as writer:
        for places in batched(range(len(by_cell)), 100, strict=False):
            columns = _joined([by_cell[place] for place in places])
            count = len(columns["seed"])
            columns |= {"cell": columns["cell"] + places[0], "cpu_seconds": np.full(count, 0.1)}
            columns |= {"solution": np.full(count, solution, object), "message": np.full(count, "", object)}
            columns |= {f"draws_{s}": columns["generations"] * (i + 1) for i, s in enumerate(manifest.slots)}
            if count:
                writer.add(Block(columns))
                writer.commit_if_due()
        writer.gather()
    return directory


def paired_lengths(rng, means, seeds, shared=0.5):
    """Geometric run lengths with these means. In the share `shared` of the seeds, cells share their luck."""
    luck = rng.exponential(size=(len(means), seeds))
    luck = np.where(rng.random(luck.shape) < shared, rng.exponential(size=seeds), luck)
    return np.floor(luck / -np.log1p(-1 / np.array(means, float))[:, None]) + 1


def paper_study(seeds):
    """The manifest and runs of 3 problems × 57 cells, with a few true effects."""
    effects = {
        ("gp_control", "lorenz-z"): 3.6,
        ("es_new", "lorenz-x"): 0.6,
        ("es_crossover", "lorenz-y"): 1.4,
    }
    changes = [(slot, label) for slot in PAPER_SLOTS for label in PAPER_GENERATORS]
    rng = np.random.default_rng(0)
    cells, by_cell = [], []
    for problem, mean in {"lorenz-x": 3.8, "lorenz-y": 64, "lorenz-z": 15.5}.items():
        cells += [cell(dict(c), seeds, problem, PAPER_SLOTS) for c in [[], *([c] for c in changes)]]
        means = [mean, *(mean * effects.get(change, 1) for change in changes)]
        by_cell += [runs(lengths, 1000) for lengths in paired_lengths(rng, means, seeds)]
    return manifest_of(cells), by_cell


def crossed_study(seeds, algorithms=1, problems=1, generators=1, **sizes):
    """A full grid of fitness, with that many levels of each factor. Each factor's later levels are worse."""
    rng = np.random.default_rng(0)
    cells, by_cell = [], []
    for levels in product(*map(range, (algorithms, problems, generators, *sizes.values()))):
        algorithm, problem, generator, *values = levels
        changes = {"init": f"g{generator}"} if generator else {}
        parameters = dict(zip(sizes, values, strict=True))
        cells.append(cell(changes, seeds, f"p{problem}", parameters=parameters, algorithm=f"a{algorithm}"))
        by_cell.append(runs(best_fitness=rng.lognormal(sum(map(bool, levels)), size=seeds)))
    return manifest_of(cells, measure="best_fitness"), by_cell
