import random
from collections import Counter

import pytest

from hpcevo.expressions import to_python
from hpcevo.kernels.trees.mapper import map_genome
from hpcevo.problems.grammars.compiler import compile_grammar
from tests.problems.grammars import naive


def formula(grammar, genome=(0,), names=("x", "y"), wraps=0, max_nodes=255):
    mapped = map_genome(compile_grammar(grammar, names), bytes(genome), wraps, max_nodes)
    return mapped and to_python(mapped[0], mapped[1], names)


def test_agrees_with_the_naive_twin_on_random_grammars_and_genomes():
    rng, seen = random.Random(0), Counter()
    for _ in range(150):
        rules = naive.random_rules(rng)
        tables = compile_grammar(naive.grammar_text(rules), naive.NAMES)
        for _ in range(30):
            genome, wraps, nodes = rng.randbytes(rng.randint(1, 25)), rng.randint(0, 3), rng.choice([7, 255])
            expected = naive.map_genome(rules, genome, wraps, nodes)
            assert repr(map_genome(tables, genome, wraps, nodes)) == repr(expected), (rules, genome, wraps)
            seen["invalid" if not expected else "wrapped" if expected[2] > len(genome) else "plain"] += 1
    assert len(seen) == 3 and min(seen.values()) > 100


def test_wrapping_is_bounded():
    grammar = "<s> ::= <v>+<v>*<v>-<v>/<v>\n<v> ::= x | y"
    assert formula(grammar, [2, 5], wraps=1) is None
    assert formula(grammar, [2, 5], wraps=2) == "x + y*x - y/x"


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("-x**2", "power(x, 2.0)*(-1.0)"),
        ("2^-x^y*3", "power(2.0, power(x, y)*(-1.0))*3.0"),
        ("x-y-1", "x - y - 1.0"),
        ("np.sin(x[1]) + math.exp(x[:, 0])", "sin(y) + exp(x)"),
        ("Ln(X) × 007 − 1.5E+2", "log(x)*7.0 - 150.0"),
        ("\"x\" '+' y", "x + y"),
        ("1e999", None),
    ],
)
def test_formulas_read_as_in_python(written, read):
    assert formula(f"<e> ::= {written}") == read


def test_letter_case_counts_where_it_tells_variables_apart():
    assert formula("<e> ::= T/t + π", names=("t", "T", "π")) == "T/t + π"


def test_every_one_of_many_variables_can_be_chosen():
    names = tuple(f"v{i}" for i in range(300))
    genomes = ([group, codon] for group in range(2) for codon in range(150))
    assert {formula("<e> ::= <variable>", genome, names) for genome in genomes} == set(names)


def test_a_formula_may_be_deep_but_not_endless():
    grammar = f"<e> ::= {'(' * 20}<e>{')' * 20} | x"
    assert formula(grammar, [0] * 400 + [1]) == "x"
    assert formula(grammar, [0] * 420 + [1]) is None
