"""Small questions about a node of a syntax tree."""

import ast
from collections.abc import Iterable, Iterator


def all_nodes(tree: ast.AST) -> list[ast.AST]:
    """Return what `ast.walk` yields, in a third of its time. It is for whole files."""
    nodes = [tree]
    for node in nodes:
        for name in node._fields:
            value = getattr(node, name, None)
            if type(value) is list:
                nodes += [each for each in value if isinstance(each, ast.AST)]
            elif isinstance(value, ast.AST):
                nodes.append(value)
    return nodes


def nodes_in(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield these nodes and all that they hold."""
    return (node for root in roots for node in ast.walk(root))


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def is_spread(call: ast.Call) -> bool:
    """Whether the call passes `*args` or `**kwargs`."""
    return any(isinstance(each, ast.Starred) for each in call.args) or not all(each.arg for each in call.keywords)


def last_name(node: ast.AST | None) -> str:
    """`c` for `a.b.c` and for `c`; empty for any other node."""
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def is_constant(node: ast.AST | None, *values: object) -> bool:
    """Unlike `==`, it tells 0 from False."""
    return isinstance(node, ast.Constant) and any(type(v) is type(node.value) and v == node.value for v in values)


def is_prose(node: ast.AST) -> bool:
    """Whether the statement is a docstring, or another constant on its own."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def is_for_types(node: ast.AST) -> bool:
    """Whether it is an `if` whose body only a type checker reads."""
    return isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING"


def is_unimplemented(statement: ast.AST) -> bool:
    raised = getattr(statement, "exc", None)
    return last_name(getattr(raised, "func", raised)) == "NotImplementedError"
