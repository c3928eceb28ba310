"""The mapping as the textbook has it, on strings and with Python's own parser; and random grammars."""

import ast
import re

from hpcevo.expressions import ADD, CONSTANT, DIV, FUNCTIONS, MUL, POW, SUB, VARIABLE

NAMES = ("x", "y", "x1", "x10")
OPERATORS = {ast.Add: ADD, ast.Sub: SUB, ast.Mult: MUL, ast.Div: DIV, ast.Pow: POW}


def grammar_text(rules):
    return "\n".join(f"{symbol} ::= {' | '.join(choices)}" for symbol, choices in rules.items())


def derive(rules, genome, wraps):
    """The formula and the number of codons read, or None."""
    text, used = next(iter(rules)), 0
    while leftmost := re.search(r"<\w+>", text):
        choices, pick = rules[leftmost[0]], 0
        if len(choices) > 1:
            if used == len(genome) * (wraps + 1):
                return None
            pick = genome[used % len(genome)] % len(choices)
            used += 1
        text = text.replace(leftmost[0], choices[pick], 1)
    return text, used


def _nodes(node, names):
    """Prefix order, with floats for constants. Raises ValueError or KeyError for what is no formula."""
    match node:
        case ast.Name():
            return [VARIABLE + names.index(node.id)]
        case ast.Constant(value=float()):
            return [node.value]
        case ast.BinOp():
            return [OPERATORS[type(node.op)], *_nodes(node.left, names), *_nodes(node.right, names)]
        case ast.UnaryOp(op=ast.UAdd()):
            return _nodes(node.operand, names)
        case ast.UnaryOp(op=ast.USub()):
            inner = _nodes(node.operand, names)
            return [-inner[0]] if isinstance(inner[0], float) else [MUL, *inner, -1.0]
        case ast.Call(func=ast.Name()):
            symbol = FUNCTIONS.index(node.func.id)
            if len(node.args) == (2 if symbol <= POW else 1):
                return [symbol, *(n for argument in node.args for n in _nodes(argument, names))]
    raise ValueError(ast.dump(node))


def parse(text, names):
    """The tree and constants of a formula."""
    text = "".join(text.split()).replace("^", "**")
    text = re.sub(
        r"(?<![\w.])(\d+\.?\d*|\.\d+)(e[+-]?\d+)?",
        lambda m: m[0] if m[2] or "." in m[0] else f"{m[0]}.",
        text,
    )
    nodes = _nodes(ast.parse(text, mode="eval").body, names)
    return [CONSTANT if isinstance(n, float) else n for n in nodes], [
        n for n in nodes if isinstance(n, float)
    ]


def map_genome(rules, genome, wraps, max_nodes, names=NAMES):
    derived = derive(rules, genome, wraps)
    if derived is None:
        return None
    tree, constants = parse(derived[0], names)
    valid = len(tree) <= max_nodes and float("inf") not in map(abs, constants)
    return (tree, constants, derived[1]) if valid else None


def random_rules(rng):
    """A valid grammar over NAMES, with rules of one choice, empty choices, and words in several parts."""
    symbols = [f"<e{i}>" for i in range(rng.randint(1, 4))]
    leaves = [
        "x",
        "y",
        "x1",
        "<v>",
        "<d>",
        "<d><d>.<d>",
        "<sign>.<d>e<sign><d><d><d>",
        "0.1234567890123456789",
    ]
    shapes = [
        "#<op>#", "(#<op>#)", "#+#*#-#/#**#", "<f>(#)", "<open>#<close>", "<sign>#", "-#", "<g>(#, #)",
        "(#)<tail>",
    ]  # fmt: skip

    def some(options):
        return rng.choices(options, k=rng.randint(1, 5))

    rules = {}
    for index, symbol in enumerate(symbols):
        inner = [re.sub("#", lambda _: rng.choice(symbols), shape) for shape in some(shapes)[1:]]
        later = symbols[index + 1 :]
        rules[symbol] = [*inner, *rng.choices([*leaves, *later * 3], k=rng.randint(1, 3))]
        rng.shuffle(rules[symbol])
    return rules | {
        "<op>": some(["+", "-", "*", "/", "**", "^"]),
        "<f>": some(FUNCTIONS[5:]),
        "<g>": some(FUNCTIONS[:5]),
        "<open>": some(["(", "sin(", "pow(x,"]),
        "<close>": some([")", "+1)"]),
        "<tail>": ["", "<op><e0><tail>"],
        "<sign>": some(["", "-", "+"]),
        "<v>": ["x<suffix>"],
        "<suffix>": some(["", "1", "10"]),
        "<d>": some("0123456789"),
    }
