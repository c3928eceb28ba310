from helper import label

from hpcevo import Algorithm, Outcome


def bowl(x):
    return float(x @ x)


class Mine(Algorithm):
    name = "mine"
    slots = ("a",)

    def run(self, streams, observer):
        return Outcome(False, 1, 1, streams["a"].random(), label({"name": "x"}))
