"""Values that equal everything."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

from tracegate_validation.integrity.modules import last_name
from tracegate_validation.source import Source
from tracegate_validation.statements import Function

# For each comparison, the answer that satisfies an assertion of equality.
AGREEABLE = {"__eq__": True, "__ne__": False}
HINT = re.compile(r"__eq__|__ne__|\bANY\b")


def wildcards(source: Source) -> Iterator[ast.stmt | ast.expr]:
    for node in ast.walk(source.tree) if HINT.search(source.text) else ():
        if isinstance(node, ast.stmt | ast.expr) and (_is_any(node) or _defines_wildcard(node)):
            yield node


def _is_any(node: ast.AST) -> bool:
    if isinstance(node, ast.ImportFrom):
        return (node.module or "").endswith("mock") and any(alias.name == "ANY" for alias in node.names)
    return isinstance(node, ast.Attribute) and (last_name(node.value), node.attr) == ("mock", "ANY")


def _defines_wildcard(node: ast.AST) -> bool:
    return any(
        name in AGREEABLE and isinstance(value, Function | ast.Lambda) and _always_gives(value, AGREEABLE[name])
        for name, value in _named_values(node)
    )


def _named_values(node: ast.AST) -> Iterator[tuple[object, ast.AST]]:
    """What `def`, an assignment, a namespace for `type` or `setattr` would bind."""
    if isinstance(node, Function):
        yield node.name, node
    elif isinstance(node, ast.Assign):
        yield last_name(node.targets[0]), node.value
    elif isinstance(node, ast.Dict):
        yield from ((getattr(key, "value", None), value) for key, value in zip(node.keys, node.values, strict=True))
    elif isinstance(node, ast.Call):
        yield from ((getattr(name, "value", None), value) for name, value in pairwise(node.args))


def _always_gives(function: Function | ast.Lambda, answer: bool) -> bool:
    results = set(map(_known_truth, _results(function)))
    names = set(map(last_name, ast.walk(function)))
    if None not in results:
        return results == {answer} and names.isdisjoint({"isinstance", "type", "__class__"})
    others = [*function.args.posonlyargs, *function.args.args][1:]
    return names.isdisjoint(each.arg for each in (*others, function.args.vararg) if each)


def _results(function: Function | ast.Lambda) -> list[ast.expr]:
    if isinstance(function, ast.Lambda):
        return [function.body]
    returned = (node.value for node in ast.walk(function) if isinstance(node, ast.Return))
    return [value for value in returned if value and last_name(value) != "NotImplemented"]


def _known_truth(node: ast.expr) -> bool | None:
    if isinstance(node, ast.BoolOp):
        deciding = isinstance(node.op, ast.Or)
        return deciding if deciding in map(_known_truth, node.values) else None
    return bool(node.value) if isinstance(node, ast.Constant) else None
