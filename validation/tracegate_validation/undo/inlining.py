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
    for part in _operands(node):
        yield from _evaluated(part)
    yield node


def _operands(node: ast.AST) -> list[ast.AST]:
    match node:
        case ast.Call(ast.Name()):
            return [*node.args, *node.keywords]
        case ast.Call(ast.Attribute(first)) | ast.Call(first):
            return [first, *node.args, *node.keywords]
    parts = ast.iter_child_nodes(node) if isinstance(node, IN_ORDER) else ()
    return [part for part in parts if isinstance(part, ast.expr)]


def _is_at_hand(node: ast.AST, name: str) -> bool:
    """Tell whether it is a constant or another local variable, whose value nothing that is called can alter."""
    is_other_local = isinstance(node, ast.Name) and node.id != name and node.id.isidentifier()
    return is_other_local or isinstance(node, ast.Constant | ast.keyword)
