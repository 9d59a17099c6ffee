"""Puts a variable's value in the place of its one use, where that leaves the order of all effects as it is."""

import ast
import copy
from collections.abc import Iterator

IN_ORDER = (ast.Tuple, ast.List, ast.Set, ast.BinOp, ast.UnaryOp, ast.Subscript, ast.Attribute, ast.keyword, ast.Yield)


def inlined(name: str, value: ast.expr, statement: ast.stmt) -> ast.stmt | None:
    """Return the statement with the value for the name, or None unless the name is the first thing that it computes."""
    if not isinstance(statement, ast.Assign | ast.Return | ast.Expr) or statement.value is None:
        return None
    first = next((node for node in _evaluated(statement.value) if not _is_at_hand(node, name)), None)
    if not isinstance(first, ast.Name) or first.id != name:
        return None
    return copy.deepcopy(statement, {id(first): value})


def _evaluated(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the expression's parts as they are computed. One that may skip its own parts is not looked into."""
    if isinstance(node, ast.Call):
        owner = [node.func.value] if isinstance(node.func, ast.Attribute) else []
        callee = [] if isinstance(node.func, ast.Name | ast.Attribute) else [node.func]
        yield from (each for part in (*owner, *callee, *node.args, *node.keywords) for each in _evaluated(part))
    elif isinstance(node, IN_ORDER):
        parts = (part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
        yield from (each for part in parts for each in _evaluated(part))
    yield node


def _is_at_hand(node: ast.AST, name: str) -> bool:
    """Tell whether it is a constant or another local variable, whose value nothing that is called can alter."""
    is_other_local = isinstance(node, ast.Name) and node.id != name and node.id.isidentifier()
    return is_other_local or isinstance(node, ast.Constant | ast.keyword)
