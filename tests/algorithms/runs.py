"""One run in this process, with what a naive twin needs to repeat it."""

from hpcevo.generators.streams import Streams
from hpcevo.job.study import Study


def load(algorithm, problem, generator="pcg64", **parameters):
    job = {"algorithm": algorithm, "problems": [problem], "seeds": 1, "parameters": parameters}
    return Study.load(job | {"generators": {"baseline": generator}})


def run(study, seed=0):
    """The record, and the evaluations, best and mean of each generation."""
    runner = study.runner()
    record = runner.run(0, seed, keep_history=True)
    assert record["status"] != "failed", record["message"]
    return record, [row[:3] for row in runner.observer.history]


def twin_inputs(study, seed=0):
    """The problem, the parameters and fresh streams."""
    (problem,), (generator,) = study.problems.values(), study.generators.values()
    slots = study.manifest.slots
    return problem, study.cells.work[0].parameters, Streams(dict.fromkeys(slots, generator), seed, slots)


def draws(record):
    return {key.removeprefix("draws_"): count for key, count in record.items() if key.startswith("draws_")}
