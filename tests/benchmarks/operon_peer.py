"""Operon, through pyoperon, as a peer on regression problems.

Its settings are tuned for the Lorenz problems: 50 trees of at most 15 nodes with a weight on every leaf, 10
Levenberg–Marquardt steps for each tree, tournaments of 3, and its default fitness, R² after linear scaling.
Operon computes in float32, so it cannot reach a float64 tolerance alone: its best trees are refitted in
float64, off its clock.
"""

import math
import time

import numpy as np
import pyoperon as op
from scipy.optimize import least_squares

from hpcevo.expressions import ADD, CONSTANT, FUNCTIONS, MUL, VARIABLE
from hpcevo.kernels.trees.evaluator import TreeEvaluator, evaluate

NODE_TYPES = [getattr(op.NodeType, name.capitalize()) for name in FUNCTIONS]


def dataset(inputs, target):
    """Operon's table, and its variables in order, of which the last is the target."""
    table = op.Dataset(np.asfortranarray(np.vstack([inputs, target]).T))
    return table, sorted(table.Variables, key=lambda variable: variable.Index)


def from_operon(genotype, hashes):
    """Our tree and constants for one of Operon's. Its nodes, read backwards, are in prefix order."""
    tree, constants = [], []
    for node in reversed(genotype.Nodes):
        if node.IsLeaf:
            tree += (
                [MUL, CONSTANT, VARIABLE + hashes.index(node.HashValue)] if node.IsVariable else [CONSTANT]
            )
            constants.append(node.Value)
        else:
            tree.append(NODE_TYPES.index(node.Type))
    return tree, constants


def scaled(problem, tree, constants):
    """The tree with the factor and offset that Operon's fitness takes for granted."""
    values = np.nan_to_num(evaluate(tree, constants, problem.inputs), posinf=0, neginf=0)
    line = np.linalg.lstsq(np.c_[np.ones_like(values), values], problem.target)[0]
    return [ADD, CONSTANT, MUL, CONSTANT, *tree], [*line, *constants]


def search(problem, seed, functions, watch, population=50, max_length=15):
    """Evolve on one thread while `watch(cpu_seconds, tree, constants)` holds for each generation's best."""
    started = time.process_time()
    table, (*inputs, target) = dataset(problem.inputs, problem.target)
    hashes = [variable.Hash for variable in inputs]
    task = op.Problem(table)
    task.TrainingRange = task.TestRange = op.Range(0, table.Rows)
    task.Target, task.InputHashes = target, hashes
    types = [op.NodeType.Constant, op.NodeType.Variable, *(NODE_TYPES[FUNCTIONS.index(f)] for f in functions)]
    task.ConfigurePrimitiveSet(sum(int(kind) for kind in types))

    # Operon keeps pointers to its parts, so each needs a name here for as long as the search lasts.
    symbols, depth = task.PrimitiveSet, 10
    creator = op.BalancedTreeCreator(symbols, hashes, bias=0.0)
    weights = op.NormalCoefficientInitializer()
    weights.ParameterizeDistribution(0, 1)
    trees = op.UniformLengthTreeInitializer(creator)
    trees.ParameterizeDistribution(symbols.FunctionArityLimits()[0] + 1, min(10, max_length))
    trees.MinDepth, trees.MaxDepth = 1, 1000
    dispatch, metric = op.DispatchTable(), op.R2()
    evaluator = op.Evaluator(task, dispatch, metric, True)
    evaluator.Budget = 10**9
    optimizer = op.LMOptimizer(dispatch, task, max_iter=10, batch_size=0)
    tuner = op.CoefficientOptimizer(optimizer)
    comparison = op.SingleObjectiveComparison(0)
    selector = op.TournamentSelector(comparison)
    selector.TournamentSize = 3
    crossover = op.SubtreeCrossover(0.9, depth, max_length)
    jitters = [op.NormalOnePointMutation(), op.NormalMultiPointMutation()]
    for jitter in jitters:
        jitter.ParameterizeDistribution(0, 1)
    mutations = [
        *jitters,
        op.ChangeVariableMutation(hashes),
        op.ChangeFunctionMutation(symbols),
        op.InsertSubtreeMutation(creator, weights, depth, max_length),
        op.ReplaceSubtreeMutation(creator, weights, depth, max_length),
        op.RemoveSubtreeMutation(symbols),
    ]
    mutation = op.MultiMutation()
    for one in mutations:
        mutation.Add(one, 1.0)
    breeder = op.BasicOffspringGenerator(evaluator, crossover, mutation, selector, selector, tuner)
    reinserter = op.KeepBestReinserter(comparison)
    settings = op.GeneticAlgorithmConfig(
        generations=10**6, max_evaluations=10**9, local_iterations=10, population_size=population,
        pool_size=population, p_crossover=1.0, p_mutation=0.25, p_local=1.0, p_lamarck=1.0, epsilon=1e-5,
        seed=seed, max_time=10**6,
    )  # fmt: skip
    algorithm = op.GeneticProgrammingAlgorithm(settings, task, trees, weights, breeder, reinserter)

    def report():
        nonlocal started
        paused = time.process_time()
        best = scaled(problem, *from_operon(algorithm.BestModel.Genotype, hashes))
        if evaluator.Budget and not watch(paused - started, *best):
            evaluator.Budget = 0
        started += time.process_time() - paused

    rng = op.RandomGenerator(np.uint64(seed))
    algorithm.Run(rng, report, 1, False)


def refitted_error(problem, tree, constants):
    """The tree's error once its constants are refitted in float64."""
    evaluator = TreeEvaluator(problem.inputs, problem.target, len(tree)).prepare(tree)
    fit = least_squares(
        lambda c: evaluator.predict(c) - problem.target,
        constants,
        xtol=1e-15,
        ftol=1e-15,
        gtol=1e-15,
        max_nfev=30,
    )
    return evaluator.error(fit.x)


def time_to_solve(problem, seed, functions=("add", "sub", "mul"), tolerance=1e-7, budget=1.0):
    """The CPU seconds until Operon solves the problem, or infinity if it does not within the budget."""
    solved = math.inf

    def watch(seconds, tree, constants):
        nonlocal solved
        close = problem.error(tree, constants) <= max(tolerance, 1e-8 * problem.total_squares)
        if close and refitted_error(problem, tree, constants) <= tolerance:
            solved = seconds
        return solved == math.inf and seconds < budget

    search(problem, seed, functions, watch)
    return solved
