import random
import re

import pytest

from hpcevo.core.errors import InputError
from hpcevo.kernels.trees.mapper import map_genome
from hpcevo.problems.grammars.compiler import compile_grammar
from tests.problems.grammars import naive

CLEAN = "<e> ::= (<e><op><e>) | x | y\n<op> ::= + | *"
DOUBLING = "".join(f"<a{i}> ::= <a{i + 1}>+<a{i + 1}>\n" for i in range(60)) + "<a60> ::= x"


@pytest.mark.parametrize(
    ("grammar", "message"),
    [
        ("<e> ::= x\n\n  | <e><opp><e>\n<op> ::= +", "line 3: <opp> is undefined.*did you mean '<op>'"),
        ("<e> ::= x | <a>\n<a> ::= <a>+x", "line 2: <a> is non-terminating"),
        ("<e> ::= <a>\n<a> ::= (<b>)\n<b> ::= <b>*<b> | -<b>", "line 3: <b> is non-terminating"),
        ("<e> ::= x\n<unused> ::= <unused>", "line 2: <unused> is non-terminating"),
        ("# title\n<e> ::= x\n | sine(<e>)", "line 3: unknown operation 'sine'; did you mean 'sin'"),
        ("<e> ::= x | <f>(<e>)\n<f> ::= sin | tan", "line 2: unknown operation or variable 'tan'"),
        ("<e> ::= x | <e><op><e>\n<op> ::= + | %", "line 2: unknown operation '%'"),
        ("<e> ::= x | <e><op><e>\n<op> ::= + | and", "line 2: unknown operation or variable 'and'"),
        ("<e> ::= x | <e><op><e>\n<op> ::= + | //", "line 2: .*'x//'"),
        ("<e> ::= x | xor(<e>,<e>)", "line 1: unknown operation 'xor'"),
        ("<e> ::= x\n<unused> ::= foo(x)", "line 2: unknown operation 'foo'"),
        ("<e> ::= <v>\n<v> ::= x | z", "line 2: unknown operation or variable 'z'"),
        ("<e> ::= x[<i>]\n<i> ::= 0 | 2", "line 1: .*'x\\[2'"),
        ("<e> ::= <v> | <e><e>\n<v> ::= x | y", "line 1: .*'xx', where an operator is missing"),
        ("<e> ::= x\n | (<e>", "line 2: .*a bracket stays open"),
        ("<e> ::= x\n | <e>)", "line 2: .*brackets do not pair up"),
        ("<e> ::= x\n | pow(<e>)", "line 2: .*wrong number of arguments"),
        ("<e> ::= x\n | sin(<e>,<e>)", "line 2: .*wrong number of arguments"),
        ("<e> ::= x\n | <e>+", "line 2: .*a value is missing"),
        ("<e> ::= <d>\n<d> ::= 1 | <d>.<d>", "line 2: .*'1.1."),
        ("<e> ::= ", "line 1: .*a value is missing"),
        ("", "line 1: there is no rule"),
        ("<e> = x", "line 1: expected a rule"),
        ("<e> ::= x\n<op ::= +", "line 2: cannot read"),
        ("<e> ::= x\nop ::= +", "line 2: cannot read"),
        ("<e> ::= x < y", "line 1: cannot read"),
        ("<e> ::= " + "|".join(map(str, range(257))), "line 1: <e> has more choices than the 256"),
        ("".join(f"<r{i}> ::= x\n" for i in range(1001)), "line 1001: more than the limit of 1,000 rules"),
        ("<e> ::= x" + "+x" * 50_000, "larger than the limit"),
        (DOUBLING, "line 4\\d: the rules expand past the limit"),
        # Found by fuzz(): each was accepted, and its plain form was not.
        ("<e> ::= x\n<\x0c> ::= y", "line 2: cannot read"),
        ("<e> ::= x\n<f> ::= cos | s\nuare", "line 3: .*is a '\\|' missing"),
        ("<e> ::= x\n<f> ::= p\n,", "line 2: unknown operation or variable 'p'"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_grammar_is_refused_with_its_line(grammar, message):
    with pytest.raises(InputError, match=message):
        compile_grammar(grammar, ("x", "y"))


@pytest.mark.parametrize(
    "grammar",
    [
        CLEAN.replace("\n", "\r\n\r\n"),
        "# A title\n<e> ::= ( <e> <op> <e> )  # it's <odd> | here\n\t| x |\n y\n<op>::=+|*\n",
        "<e> ::= '(' <E> <Op> <E> \")\" | 'x' | 'y'  <op> ::= '+' | '*'",
        "<e> ::= (<e><op><e>)\n<op> ::= + | *\n<e> ::= x | y",
        "⟨e⟩ ::= (⟨e⟩⟨op⟩⟨e⟩) | “x” | y\n⟨op⟩ ::= + | ×",
    ],
)
def test_layout_does_not_change_a_grammar(grammar):
    assert compile_grammar(grammar, ("x", "y")).text == CLEAN.replace("\n", "  ")


def mutated(text, rng):
    scraps = [*"<>|()[]\"'#,.+-*^ \n\r\0\x0cxe19İ\ud800", "::=", "<e0>", "<op>", "<d>", "<variable>", "sin"]
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(text))
        text = text[:start] + rng.choice(["", rng.choice(scraps)]) + text[start + rng.choice([0, 1, 4]) :]
    return text


def fuzz(seed):
    """A damaged grammar is refused with one of its lines, or else derives only what Python reads alike."""
    rng = random.Random(seed)
    text = mutated(naive.grammar_text(naive.random_rules(rng)), rng)
    try:
        tables = compile_grammar(text, naive.NAMES)
    except InputError as error:
        assert 1 <= int(re.match(r"line (\d+): ", str(error))[1]) <= text.count("\n") + 1
        return False
    assert compile_grammar(tables.text, naive.NAMES).text == tables.text
    numbers = {}
    plain = re.sub("<.*?>", lambda m: f"<s{numbers.setdefault(m[0], len(numbers))}>", tables.text)
    rules = dict(line.replace('""', "").lower().split(" ::= ") for line in plain.split("  "))
    rules = {symbol: choices.split(" | ") for symbol, choices in rules.items()}
    if "<variable>" in numbers:
        rules.setdefault(f"<s{numbers['<variable>']}>", naive.NAMES)
    for genome in (rng.randbytes(20) for _ in range(10)):
        assert map_genome(tables, genome, 1, 255) == naive.map_genome(rules, genome, 1, 255)
    return True


def test_fuzzed_grammars_are_refused_or_sound():
    accepted = sum(map(fuzz, range(1000)))
    assert 50 < accepted < 950
