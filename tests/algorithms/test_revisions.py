"""Digests of records, which are the same on x86-64 and Arm.

If one changes, stored sweeps could mix two versions: raise the algorithm's or generator's revision, which
changes the cell's key too, and only then update both values.
"""

import hashlib

import numpy as np
import pytest

from hpcevo.generators import BUILT_IN
from hpcevo.job.study import Study

SEEDED = [name for name in BUILT_IN if name not in ("lcg", "true-random")]
FUNCTIONS = ["add", "sub", "mul", "div", "sin", "cos", "exp", "log", "sqrt", "tanh", "square", "pow"]


def job(algorithm, problems, generators=None, **parameters):
    return {
        "algorithm": algorithm,
        "problems": problems,
        "seeds": 2,
        "parameters": parameters,
        "generators": generators or {},
    }


EVERY_GENERATOR = {"vary": SEEDED, "slots": [], "together": True}
SMALL = {"population": 30, "functions": FUNCTIONS}
OBJECTIVES = ["perceptron", "rastrigin", "ackley", "griewank", "rosenbrock"]
KNOWN = {
    "2af117d3181a6c8d 3a32425f8a424b01": job(
        "gpaes", ["lorenz-y"], EVERY_GENERATOR, max_generations=2, population=20
    ),
    "51cbaa8a16371a9c 3f7b9cb28139828e": job(
        "gpaes", ["nguyen-7", "keijzer-11"], max_generations=3, es_cycles=5, **SMALL
    ),
    "c48ce853981f5d60 4f2c2c6ce0e2961c": job(
        "gpaes", ["lorenz-z", "nguyen-5"], max_generations=4, tuner="least-squares", **SMALL
    ),
    "80e7e0f6548a0e39 04001dc1ea32bf01": job(
        "ga", ["onemax", "sat-3-peak", "rastrigin", "nlp"], population=32, max_generations=20
    ),
    "87c1f7bd75513134 ffd4e354715962cd": job(
        "deps", OBJECTIVES, {"baseline": "java-lcg"}, population=10, max_generations=8
    ),
    "7ada3b4baaa78e9c ade7052b596ce9c7": job("ge", ["koza-1", "keijzer-10"], max_generations=12),
}


def digest(study, runs):
    runner, hashed = study.runner(), hashlib.sha256()
    for run in runs:
        record = runner.run(*run)
        del record["cpu_seconds"]
        plain = {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in record.items()}
        hashed.update(repr(plain).encode())
    return f"{study.manifest.cells[-1].key} {hashed.hexdigest()[:16]}"


@pytest.mark.parametrize("expected", KNOWN)
def test_known_records(expected):
    study = Study.load(KNOWN[expected])
    assert digest(study, np.ndindex(len(study.manifest.cells), 2)) == expected


def test_known_random_programs():
    assert digest(Study.load("langdon-programs"), [(0, 0)]) == "52bc915eb9f64774 7135a9b506ad1e79"
