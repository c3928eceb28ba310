"""Hashes of source code that ignore comments, layout and the version of Python."""

import ast
import dis
import hashlib
import inspect
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from hpcevo.core.identity.modules import parse

_UNHASHED_FIELDS = ("ctx", "kind", "type_comment")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def digest_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def _plain(node: Any) -> Any:
    """The tree as lists. Empty fields are left out, since each version of Python adds some."""
    if isinstance(node, list):
        return [_plain(item) for item in node]
    if isinstance(node, ast.Constant):
        return [node.value]
    if not isinstance(node, ast.AST):
        return node
    fields = sorted(ast.iter_fields(node), key=lambda field: field[0])
    kept = [[name, _plain(value)] for name, value in fields if value and name not in _UNHASHED_FIELDS]
    return [type(node).__name__, *kept]


@lru_cache(maxsize=256)
def source_digest(source: bytes) -> str:
    return digest_text(ascii(_plain(parse(source))))


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of all that is defined inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def arguments_of(code: CodeType, *operations: str) -> list[str]:
    """The names that the code gives to these bytecode operations, sorted."""
    steps = (step for inner in nested_code(code) for step in dis.get_instructions(inner))
    return sorted({step.argval for step in steps if step.opname in operations})


def _behaviour(code: CodeType) -> str:
    """What compiled code does, without where it was written. It differs between versions of Python."""

    def constant(value: Any) -> Any:
        if isinstance(value, CodeType):
            return _behaviour(value)
        return sorted(map(ascii, value)) if isinstance(value, frozenset) else value

    return ascii([code.co_code, code.co_names, [constant(value) for value in code.co_consts]])


@lru_cache(maxsize=16)
def _behaviours(source: bytes | str) -> set[str]:
    return {_behaviour(code) for code in nested_code(compile(source, "", "exec", dont_inherit=True))}


def is_compiled_from(code: CodeType, source: bytes | str) -> bool:
    return _behaviour(code) in _behaviours(source)


def _holds(node: ast.expr, code: CodeType) -> bool:
    """Whether the last step that computes something lies within the node."""
    places = [step.positions for step in dis.get_instructions(code) if step.opname != "RETURN_VALUE"]
    place: Any = places[-1]
    start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
    return (
        start <= (place.lineno, place.col_offset or 0)
        and (place.end_lineno, place.end_col_offset or 0) <= end
    )


def _definition(code: CodeType, tree: ast.Module) -> Any:
    """The `def` or `lambda` that the code came from, or None."""
    found: list[Any] = []
    for node in ast.walk(tree):
        if isinstance(node, _DEFINITIONS) and getattr(node, "name", "<lambda>") == code.co_name:
            first = [*getattr(node, "decorator_list", ()), node][0]
            if first.lineno == code.co_firstlineno:
                found.append(node)
    if len(found) > 1:  # lambdas on one line, outermost first
        found = [node for node in found if _holds(node.body, code)]
    return found[-1] if found else None


def function_digest(function: FunctionType) -> str:
    """A hash of a function's parameters and body. Its bytecode stands in if its source is not to be had."""
    code = function.__code__
    try:
        source = "".join(inspect.findsource(code)[0])
        node = _definition(code, parse(source))
        if node and Path(code.co_filename).is_file() and not is_compiled_from(code, source):
            node = None  # the file was edited after the script began
    except OSError, SyntaxError:
        node = None
    if node is None:
        return digest_text(_behaviour(code))
    parameters = [argument.arg for argument in ast.walk(node.args) if isinstance(argument, ast.arg)]
    return digest_text(ascii([parameters, _plain(node.body)]))
