"""`python climb.py DIR WORKERS` runs a plan that adds cells and seeds, and prints what it was told."""

import json
import sys

import hpcevo
from hpcevo.core.factors import Row
from hpcevo.job import study
from hpcevo.plans import Plan, Wanted

STEPS = 30


class Climb(Plan):
    """Each result decides the next population, and how many further seeds that gets. It asks three ahead."""

    columns = ("best_fitness", "evaluations")

    def __init__(self, job, levels, problems):
        self._arrangement = levels["toy"].arrangements[0]
        self._seeds = {}
        self._next = [(1, 2), (2, 2), (3, 2)]
        self.told = []

    def ask(self):
        wanted = []
        for size, more in self._next:
            start = self._seeds.get(size, 0)
            self._seeds[size] = start + more
            wanted.append(
                Wanted(Row("toy", "sphere", {"size": size}, self._arrangement), range(start, start + more))
            )
        self._next = []
        return wanted

    def tell(self, wanted, runs):
        size = wanted.row.parameters["size"]
        assert runs["seed"].tolist() == list(wanted.seeds) and set(runs["evaluations"]) <= {size, 0}
        self.told.append([size, runs["seed"].tolist()])
        if len(self.told) <= STEPS:
            luck = int(sum(runs["best_fitness"] > 1.5)) + len(self.told) + size
            self._next = [(1 + luck % 12, 1 + luck % 4)]


def make_plan(*arguments):
    plans.append(Climb(*arguments))
    return plans[-1]


if __name__ == "__main__":
    plans = []
    study.make_plan = make_plan
    job = {"algorithm": "toy:Toy", "problems": ["sphere"], "seeds": 1, "sweep": {"size": [1]}}
    hpcevo.run(job, sys.argv[1], workers=int(sys.argv[2]))
    if plans:  # on rank 0
        print(json.dumps(plans[0].told))
