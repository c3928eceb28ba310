"""The bundled jobs of Tsoy, Mateeva and Langdon, made small, from the command to the report."""

import html
import os
import subprocess
import sys

from hpcevo import load
from hpcevo.kernels import AVAILABLE


def report_of(hpcevo, tmp_path, job, *overrides):
    hpcevo("run", job, "-o", "out", *(word for override in overrides for word in ("--set", override)))
    hpcevo("report", "out")
    return html.unescape((tmp_path / "out/report.html").read_text())


def test_tsoy_names_the_best_size_for_the_budget(hpcevo, tmp_path):
    page = report_of(
        hpcevo, tmp_path, "tsoy-budget", "seeds=4", "problems=rastrigin", "sweep.population=[32, 512, 25600]"
    )
    assert "rastrigin: for a budget of 51,200 evaluations, the best population size is 512," in page
    runs = load(tmp_path / "out").runs
    assert len(runs) == 4 * 3
    assert (runs.evaluations == 51_200).all()


def test_mateeva_compares_the_two_generators(hpcevo, tmp_path):
    report_of(hpcevo, tmp_path, "mateeva-deps", "seeds=3", "parameters.max_generations=20")
    runs = load(tmp_path / "out").runs
    assert runs.generator.value_counts().to_dict() == {"java-lcg": 3, "secure-random": 3}
    assert runs.best_fitness.nunique() == 6


def test_langdon_flags_a_poor_generator_and_no_other(hpcevo, tmp_path):
    small = ("seeds=2", "problems=['boolean', 'cyclic']", "parameters.programs=3000", "parameters.length=40")
    generators = ('generators.vary=["lorenz-x", "mt19937"]', 'generators.slots=["operation"]')
    page = report_of(hpcevo, tmp_path, "langdon-programs", *small, *generators)
    assert "Convergence of outputs" in page
    assert "Convergence of functions" in page
    assert "Flagged: lorenz-x (operation) disagrees with the exact distances on boolean." in page
    assert "Flagged: pcg64" not in page
    assert "Flagged: mt19937" not in page


RECORDS = """
from tests.algorithms.runs import load, run

names = ("sphere", "rastrigin", "rosenbrock", "ackley", "griewank")
objectives = [{"name": name, "dimensions": 13} for name in names]
objectives += ["nlp", {"name": "perceptron", "length": 101}]
studies = [load("deps", problem, max_generations=30, cl=0.01, f_max=1.0) for problem in objectives]
objectives += ["onemax", "sat-3-peak"]
studies += [load("ga", problem, max_generations=9, mutation_rate=0.01) for problem in objectives]
studies += [load("random-programs", model, programs=500) for model in ("boolean", "bit-flip", "cyclic")]
for study in studies:
    record, history = run(study)
    del record["cpu_seconds"]
    print(history, [value.tolist() if hasattr(value, "tolist") else value for value in record.values()])
"""


def test_records_are_the_same_bits_on_each_instruction_set(pytestconfig):
    printed = {
        subprocess.check_output(
            [sys.executable, "-c", RECORDS], env=os.environ | {"HPCEVO_ISA": name}, cwd=pytestconfig.rootpath
        )
        for name in AVAILABLE
    }
    assert [len(text.splitlines()) for text in printed] == [19]
