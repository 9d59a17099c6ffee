"""Code that can keep an error from failing the test."""

import ast
from collections.abc import Mapping, Sequence

from tracegate_validation.integrity.modules import flattened
from tracegate_validation.integrity.terms import NONE, Term
from tracegate_validation.statements import Function

FAILING = ("raise", "pytest.fail(", "self.fail(", "assert False")


def swallowed_by(node: ast.Try | ast.TryStar, caught: Mapping[ast.ExceptHandler, Term]) -> list[Term]:
    """The kinds of error that get no further. NONE stands for every kind."""
    kinds = [kind for handler, kind in caught.items() if not _fails_again(handler)]
    return [*kinds, NONE] if _can_leave(node.finalbody) else kinds


def _fails_again(handler: ast.ExceptHandler) -> bool:
    last = ast.unparse(handler.body[-1])
    return last.startswith(FAILING) and "skip" not in last.lower() and not _can_leave(handler.body)


def _can_leave(block: Sequence[ast.stmt]) -> bool:
    return any(isinstance(node, ast.Return | ast.Break | ast.Continue) for node in flattened(block))


def may_swallow(definition: ast.AST) -> bool:
    """Whether a context manager or decorator of the tests can."""
    return "suppress(" in ast.unparse(definition) or any(map(_swallows, ast.walk(definition)))


def _swallows(node: ast.AST) -> bool:
    if isinstance(node, Function) and node.name.endswith("exit__"):
        results = (part.value for part in ast.walk(node) if isinstance(part, ast.Return))
        return any(result.value if isinstance(result, ast.Constant) else result for result in results)
    return isinstance(node, ast.ExceptHandler) and not _fails_again(node)
