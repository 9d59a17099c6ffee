"""Lines that are written so as never to run. coverage.py counts them, but no sensible test could reach them."""

import ast

from tracegate_validation.definitions import Definition


def unreachable_lines(definition: Definition) -> set[int]:
    node = definition.node
    if _is_interface(definition) and all(_is_stub(statement.node) for statement in definition.body):
        return set(range(node.body[0].lineno, (node.end_lineno or node.lineno) + 1))
    return {line for statement in definition.body if _never_runs(statement.node) for line in statement.lines}


def _is_interface(definition: Definition) -> bool:
    """An abstract method, or a protocol's."""
    bases = [base for owner in definition.parents[-1:] for base in getattr(owner, "bases", ())]
    return "abstractmethod" in map(_name, definition.node.decorator_list) or "Protocol" in map(_name, bases)


def _is_stub(node: ast.AST) -> bool:
    return isinstance(node, ast.Raise) and _name(node.exc) == "NotImplementedError"


def _never_runs(node: ast.AST) -> bool:
    match node:
        case ast.match_case(body=[only], guard=None):
            return _never_runs(only)
        case ast.Expr(value=ast.Call(args=[ast.Name() | ast.Attribute()]) as call):
            return _name(call) == "assert_never"
    return False


def _name(node: ast.AST | None) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return _name(inner)
    return ""
