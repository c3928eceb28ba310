import sys

import hpcevo


class Mine(hpcevo.Algorithm):
    name = "mine"
    slots = ("a",)

    def run(self, streams, observer):
        return hpcevo.Outcome(False, 1, 1, self.problem([streams["a"].random()]))


problem = dict(name="p", function=lambda x: x[0] ** 2, bounds=[[0, 1]])  # noqa: C408
hpcevo.run({"algorithm": Mine, "problems": [problem], "seeds": int(sys.argv[1])}, "script")
