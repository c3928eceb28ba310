"""The interpreter

The sum of squared errors of a tree for 100 sets of constants, with no reduction and no early abandon. Each
case is the mean over three random trees in which every function depends on both data and constants, so that
nothing can be computed once and reused. The peer is the fastest of three in that case. DEAP compiles the tree
for NumPy, which broadcasts over as many candidates at a time as suits the table's length. gplearn executes
one program a candidate. pyoperon's `EvaluateTrees` works in float32 and leaves the errors uncomputed; its
calls that compute them are slower. Only hpcevo's time includes preparing the tree.
"""

import operator
from functools import partial
from itertools import product

import numpy as np
import pyoperon as op
from deap import gp
from gplearn._program import _Program
from gplearn.functions import _Function

from hpcevo.expressions import CONSTANT, EXP, FUNCTIONS, SIN, VARIABLE, arity
from hpcevo.kernels.trees.evaluator import TreeEvaluator
from tests.benchmarks.harness import Row, side_by_side
from tests.benchmarks.operon_peer import dataset
from tests.trees import random_tree

CANDIDATES = 100
NUMPY = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "sin": np.sin, "exp": np.exp}
# Operators, unlike calls, let NumPy reuse its temporary arrays.
OPERATORS = NUMPY | {"add": operator.add, "sub": operator.sub, "mul": operator.mul}


def grown(rng, nodes, functions):
    """A tree whose lowest functions each join a constant and a variable."""
    symbol = FUNCTIONS.index(rng.choice(functions[:3] if nodes == 3 else functions))
    variable = VARIABLE + int(rng.integers(3))
    if nodes == 3:
        return [symbol, CONSTANT, variable]
    if arity(symbol) == 1 or nodes == 4:
        return [symbol if arity(symbol) == 1 else SIN, *grown(rng, nodes - 1, functions)]
    left = int(rng.choice([1, *range(3, nodes - 3, 1 if "sin" in functions else 2)]))
    first = random_tree(rng, 1) if left == 1 else grown(rng, left, functions)
    return [symbol, *first, *grown(rng, nodes - 1 - left, functions)]


def cases(nodes, functions):
    """Three trees and their constants, with values that float32 can hold."""
    rng = np.random.default_rng(nodes)
    probe = TreeEvaluator(rng.uniform(-1, 1, (3, 2000)), np.zeros(2000), nodes)
    found = []
    while len(found) < 3:
        tree = grown(rng, nodes, functions)
        constants = rng.uniform(-1, 1, (tree.count(CONSTANT), CANDIDATES))
        if ("sin" not in functions or {SIN, EXP} <= {*tree}) and probe.prepare(tree).errors(
            constants
        ).max() < 1e9:
            found.append((tree, constants))
    return found


def ours(tree, constants, inputs, target):
    evaluator, symbols = TreeEvaluator(inputs, target, len(tree)), np.array(tree, np.int32)
    return lambda: evaluator.prepare(symbols).errors(constants)


def nested(tree, leaf, call):
    """Fold a tree from its leaves up. `leaf` gets a variable's number, or None for the next constant."""
    symbols = iter(tree)

    def walk():
        symbol = next(symbols)
        if not arity(symbol):
            return leaf(None if symbol == CONSTANT else symbol - VARIABLE)
        return call(FUNCTIONS[symbol], *[walk() for _ in range(arity(symbol))])

    return walk()


def deap(tree, constants, inputs, target, together):
    primitives = gp.PrimitiveSet("tree", 3 + len(constants))
    for name, function in OPERATORS.items():
        primitives.addPrimitive(function, arity(FUNCTIONS.index(name)), name)
    numbers = iter(range(3, 3 + len(constants)))
    text = nested(
        tree, lambda i: f"ARG{next(numbers) if i is None else i}", lambda f, *a: f"{f}({', '.join(a)})"
    )
    function = gp.compile(gp.PrimitiveTree.from_string(text, primitives), primitives)
    groups = [[*inputs, *group[:, :, None]] for group in np.split(constants, CANDIDATES // together, axis=1)]

    def run():
        misses = (function(*arguments) - target for arguments in groups)
        return np.concatenate([np.einsum("ij,ij->i", miss, miss) for miss in misses])

    return run


def gplearn(tree, constants, inputs, target):
    functions = {name: _Function(f, name, arity(FUNCTIONS.index(name))) for name, f in NUMPY.items()}

    def program(values):
        nodes = nested(
            tree, lambda i: [next(values) if i is None else i], lambda f, *a: sum(a, [functions[f]])
        )
        return _Program([], {}, (2, 6), "grow", 3, (-1, 1), None, 0, 0, None, program=nodes)

    programs = [program(iter(column.tolist())) for column in constants.T]
    return lambda: np.array([(miss := p.execute(inputs.T) - target) @ miss for p in programs])


def operon(tree, constants, inputs, target):
    errors = ours(tree, constants[:, :1], inputs, target)()
    table, variables = dataset(inputs, target)

    def leaf(values, index):
        if index is None:
            return [op.Node.Constant(next(values))]
        node = op.Node.Variable(1.0)
        node.HashValue = variables[index].Hash
        return [node]

    def call(name, *arguments):
        return [
            *(node for nodes in reversed(arguments) for node in nodes),
            getattr(op.Node, name.capitalize())(),
        ]

    trees = [
        op.Tree(nested(tree, partial(leaf, iter(column.tolist())), call)).UpdateNodes()
        for column in constants.T
    ]
    rows, values = op.Range(0, len(target)), np.ones(CANDIDATES * len(target), np.float32)

    def run():
        op.EvaluateTrees(trees, table, rows, values, 1)

    run()
    assert np.allclose(np.sum((values[: len(target)] - target) ** 2), errors[0], rtol=1e-3)
    return run


def contestants(rows):
    yield "hpcevo", ours
    for together in {20: [100], 600: [100, 10]}.get(rows, [1]):
        yield "DEAP + NumPy", partial(deap, together=together)
    yield "gplearn", gplearn
    yield "pyoperon", operon


def repeated(runs, times):
    return lambda: [run() for _ in range(times) for run in runs]


def compare(nodes, functions, rows):
    inputs, (target,) = np.split(np.random.default_rng(0).uniform(-1, 1, (4, rows)), [3])
    trees = cases(nodes, functions)
    names, runs = zip(
        *((name, [make(*case, inputs, target) for case in trees]) for name, make in contestants(rows)),
        strict=True,
    )
    # A first pass checks that all compute the same, and leaves the race to those with a chance.
    results = []
    first = side_by_side(
        *(lambda some=some: results.append([run() for run in some]) for some in runs), repeats=1
    )
    for result in results:
        assert result[0] is None or np.allclose(result, results[0])
    racing = [i for i, seconds in enumerate(first) if i == 0 or seconds < 3 * min(first[1:]) or rows <= 600]
    times = max(1, 3000 // (rows + 100))
    seconds = side_by_side(*(repeated(runs[i], times) for i in racing), repeats=3)
    own, *others = (1e9 * s / (times * len(trees) * CANDIDATES) for s in seconds)
    peer, name = min(zip(others, (names[i] for i in racing[1:]), strict=True))
    case = f"{nodes} nodes of {' '.join(functions)}, {rows:,} rows"
    return Row("interpreter", case, "ns an evaluation", own, name, peer, target=2)


def growth():
    """The cost of a row as the table outgrows the caches."""
    tree, constants = cases(15, list(NUMPY))[0]
    for rows in (10_000, 100_000, 1_000_000):
        table = np.random.default_rng(0).uniform(-1, 1, (4, rows))
        (seconds,) = side_by_side(ours(tree, constants, table[:3], table[3]), repeats=2)
        yield Row(
            "interpreter",
            f"one tree of 15 nodes, {rows:,} rows",
            "ns a row",
            1e9 * seconds / rows / CANDIDATES,
        )


def measure(scratch):
    for functions, rows, nodes in product([list(NUMPY)[:3], list(NUMPY)], [20, 600, 100_000], [7, 15, 31]):
        yield compare(nodes, functions, rows)
    yield from growth()
