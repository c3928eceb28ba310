"""The identities that format-1 sweeps hold, so that they resume with an unchanged module.

They are hashes of `ast.unparse`, which has quoted f-strings differently since Python 3.12.
"""

import ast
import hashlib
import sys
from _ast_unparse import Unparser  # type: ignore[import-not-found]
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from hpcevo.core.identity.importing import running_sources
from hpcevo.core.identity.modules import Source, parse


class _Python311Unparser(Unparser):
    """Python 3.11 allowed no backslash within an f-string's braces, and no reuse of its quotes."""

    _within_braces = False

    def _unparse_interpolation_value(self, inner: ast.expr) -> str:
        within = _WithinBraces()
        return Unparser._unparse_interpolation_value(within, inner)

    def _write_ftstring_inner(self, node: ast.expr, is_format_spec: bool = False) -> None:
        super()._write_ftstring_inner(node)

    def _ftstring_helper(self, parts: list[tuple[str, bool]]) -> None:
        if self._within_braces:
            return self._write_str_avoiding_backslashes("".join(text for text, _ in parts))
        quotes, texts = ["'", '"', '"""', "'''"], []
        for text, is_constant in parts:
            text, quotes = self._str_literal_helper(
                text, quote_types=quotes, escape_special_whitespace=is_constant
            )
            texts.append(text)
        self.write(quotes[0], *texts, quotes[0])


class _WithinBraces(_Python311Unparser):
    _within_braces = True

    def visit_Constant(self, node: Any) -> None:
        if isinstance(node.value, str):
            self._write_str_avoiding_backslashes(node.value)
        else:
            super().visit_Constant(node)


def unparse_as_311(tree: ast.AST) -> str:
    return _Python311Unparser().visit(tree)


def _digest(source: Source, unparse: Callable[[ast.AST], str]) -> str:
    content = unparse(parse(source.content)).encode() if source.path.suffix == ".py" else source.content
    return hashlib.sha256(content).hexdigest()


def released_digests(modules: Iterable[str], files: Iterable[Path] = ()) -> list[list[str]]:
    """The sorted digests of these modules and files, as Python 3.11 gave them and as later versions did."""
    sources = {path: Source(path, path.read_bytes()) for path in files}
    for name in modules:
        if name != "__main__" and getattr(sys.modules.get(name), "__file__", None):
            sources |= {source.path: source for source in running_sources(sys.modules[name]).values()}
    return [
        sorted(_digest(source, unparse) for source in sources.values())
        for unparse in (unparse_as_311, ast.unparse)
    ]
