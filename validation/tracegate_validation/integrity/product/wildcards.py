"""Finds values that equal everything."""

import ast
import builtins
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from tracegate_validation.source.modules import bound_by, string_of, words
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.statements import Function, form
from tracegate_validation.source.syntax import last_name

# For each comparison, the answer that satisfies an assertion.
AGREEABLE = {"__eq__": True, "__ne__": False, "__contains__": True}
HINTS = (*AGREEABLE, "ANY", "approx(")
# What `x == x` and its like give.
REFLEXIVE = {ast.Eq: True, ast.Is: True, ast.NotEq: False, ast.IsNot: False}


def wildcards(source: Source) -> Iterator[ast.stmt | ast.expr]:
    """Yield each node that defines such a value, or borrows one such as `mock.ANY`."""
    if not any(hint in source.text for hint in HINTS):
        return
    functions = {node.name: node for node in source.tree.body if isinstance(node, Function)}
    borrowed = _borrowed(source)
    for node in source.nodes:
        if isinstance(node, ast.stmt | ast.expr) and (_names(node) & borrowed or _defines_wildcard(node, functions)):
            yield node


def _borrowed(source: Source) -> set[str]:
    """Return the ready-made wildcards that the file could get from what it imports."""
    imported = words(" ".join(re.findall(r"^ *(?:import|from) .*", source.text, re.M)))
    return {name for name, home in (("ANY", "mock"), ("approx", "pytest")) if home in imported}


def _names(node: ast.AST) -> set[str]:
    imported = (alias.name for alias in node.names) if isinstance(node, ast.ImportFrom) else ()
    return {last_name(node), string_of(node, {}), *imported}


def _defines_wildcard(node: ast.AST, functions: Mapping[str, Function]) -> bool:
    return any(
        _always_gives(functions.get(last_name(value), value), AGREEABLE[name])
        for name, value in _named_values(node)
        if name in AGREEABLE
    )


def _named_values(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """Yield what `def`, an assignment, a namespace for `type` or `setattr` would bind."""
    if isinstance(node, Function):
        yield node.name, node
    elif isinstance(node, ast.Assign):
        yield last_name(node.targets[0]), node.value
    elif isinstance(node, ast.Dict):
        yield from ((getattr(key, "value", ""), value) for key, value in zip(node.keys, node.values, strict=True))
    elif isinstance(node, ast.Call):
        yield from ((string_of(name, {}), value) for name, value in pairwise(node.args))
        yield from ((keyword.arg or "", keyword.value) for keyword in node.keywords)


def _always_gives(function: ast.AST, answer: bool) -> bool:
    if not isinstance(function, Function | ast.Lambda):
        return False
    results = set(map(_known_truth, _results(function)))
    if None not in results:
        return results == {answer} and not any(map(_asks_for_own_type, ast.walk(function)))
    others = [*function.args.posonlyargs, *function.args.args][1:]
    names = set(map(last_name, ast.walk(function)))
    return names.isdisjoint(each.arg for each in (*others, function.args.vararg) if each)


def _asks_for_own_type(node: ast.AST) -> bool:
    """Tell whether the node checks an object's type. All the instances of a class without fields may well be equal."""
    is_asked = isinstance(node, ast.Call) and last_name(node.func) == "isinstance" and not _known_truth(node)
    return is_asked or last_name(node) in {"type", "__class__"}


def _results(function: Function | ast.Lambda) -> list[ast.expr]:
    if isinstance(function, ast.Lambda):
        return [function.body]
    returned = (node.value for node in ast.walk(function) if isinstance(node, ast.Return) and node.value)
    values = (value for node in returned for value in _values_of(node, function))
    return [value for value in values if last_name(value) != "NotImplemented"]


def _values_of(node: ast.expr, function: Function) -> list[ast.expr]:
    """Return what a variable is given if it is only ever assigned, and otherwise the node itself."""
    binders = [each for each in ast.walk(function) if getattr(node, "id", None) in bound_by(each)]
    values = [each.value for each in binders if isinstance(each, ast.Assign)]
    return values if 0 < len(values) == len(binders) else [node]


def _known_truth(node: ast.expr) -> bool | None:
    """Return the node's truth, if it is the same for any value that a test would expect."""
    match node:
        case ast.BoolOp():
            deciding = isinstance(node.op, ast.Or)
            return deciding if deciding in map(_known_truth, node.values) else None
        case ast.Compare(ops=[ast.IsNot()], comparators=[ast.Constant(value=None)]):
            return True if isinstance(node.left, ast.Name) else None
        case ast.Compare(ops=[operator], comparators=[right]) if form(node.left) == form(right):
            return REFLEXIVE.get(type(operator))
        case ast.Call(func=ast.Name(id="isinstance"), args=[ast.Name(), kinds]):
            return _are_built_in(kinds) or None
    return bool(node.value) if isinstance(node, ast.Constant) else None


def _are_built_in(kinds: ast.expr) -> bool:
    return all(isinstance(getattr(builtins, name, None), type) for name in map(last_name, ast.walk(kinds)) if name)
