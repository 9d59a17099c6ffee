"""Puts the expression that a one-line function returns in the place of a call, so that extracting it is no edit."""

import ast
import copy
from collections.abc import Iterator, Sequence

from tracegate_validation.mutation.suppress.effects import ALTERS, PURE_BUILTINS
from tracegate_validation.source.syntax import is_prose, last_name, nodes_in

# They use a generator up at once, so it cannot matter whose variables it reads.
CONSUMERS = frozenset({"any", "all", "sum", "min", "max", "list", "set", "tuple", "dict", "sorted", "join"})
NEEDS_ITS_FUNCTION = (ast.Lambda, ast.NamedExpr, ast.Yield, ast.YieldFrom)


def returned_by(node: ast.stmt) -> ast.expr | None:
    """Return the expression of a function that does nothing but return it, and could as well stand in its caller."""
    if not isinstance(node, ast.FunctionDef) or node.decorator_list or not _takes_only_values(node.args):
        return None
    match [each for each in node.body if not is_prose(each)]:
        case [ast.Return(value=ast.expr() as value)] if _can_move(value):
            return value
    return None


def _takes_only_values(signature: ast.arguments) -> bool:
    return not (signature.vararg or signature.kwarg or signature.kwonlyargs or signature.defaults)


def _can_move(value: ast.expr) -> bool:
    nodes = list(ast.walk(value))
    consumed = {each for node in nodes if last_name(getattr(node, "func", None)) in CONSUMERS for each in _args(node)}
    is_lazy = any(isinstance(node, ast.GeneratorExp) and node not in consumed for node in nodes)
    return not is_lazy and not any(isinstance(node, NEEDS_ITS_FUNCTION) or _depends_on_place(node) for node in nodes)


def _args(node: ast.AST) -> list[ast.expr]:
    return list(getattr(node, "args", ()))


def _depends_on_place(node: ast.AST) -> bool:
    """Tell whether it means something else in a class, or in another function or module."""
    name = last_name(node)
    return name.startswith("__") or name in {"super", "locals", "globals", "vars", "eval"}


def applied(parameters: Sequence[str], value: ast.expr, arguments: Sequence[ast.expr]) -> ast.expr | None:
    """Return the value with the arguments for the parameters, unless that could alter what is computed or when."""
    if len(parameters) != len(arguments):
        return None
    given = dict(zip(parameters, arguments, strict=True))
    if not all(_is_as_good_later(each, name, value) for name, each in given.items()):
        return None
    if not _loop_variables(value).isdisjoint([*parameters, *_names_in(arguments)]):
        return None
    uses = (node for node in ast.walk(value) if isinstance(node, ast.Name) and node.id in given)
    return copy.deepcopy(value, {id(node): given[node.id] for node in uses})


def _is_as_good_later(argument: ast.expr, parameter: str, value: ast.expr) -> bool:
    """Tell whether it is all the same if the argument is read before the call, or wherever the value uses it."""
    if isinstance(argument, ast.Constant) or getattr(argument, "id", "").isidentifier():
        return True
    # An attribute may be missing where the value would have skipped it, and a call may alter it or a global.
    is_surely_read = any(getattr(each, "id", None) == parameter for each in _always_computed(value))
    return is_surely_read and _is_dotted(argument) and not any(map(_may_alter, ast.walk(value)))


def _is_dotted(node: ast.expr) -> bool:
    return _is_dotted(node.value) if isinstance(node, ast.Attribute) else isinstance(node, ast.Name)


def _may_alter(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Attribute(attr=method)):
            return bool(ALTERS.match(method.lstrip("_")))
    return isinstance(node, ast.Call) and last_name(node.func) not in PURE_BUILTINS


def _always_computed(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the parts that are computed first, up to one that may skip others or alter what they read."""
    for part in _in_order(node):
        if isinstance(part, ast.Call | ast.BoolOp | ast.IfExp | ast.comprehension):
            return
        yield part


def _in_order(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.BoolOp(values=[first, *_]) | ast.IfExp(test=first) | ast.comprehension(iter=first):
            parts: list[ast.AST] = [first]
        case ast.Compare(left=left, comparators=[first, *_]):
            parts = [left, first]
        case _:
            parts = list(getattr(node, "generators", None) or ast.iter_child_nodes(node))
    yield from (each for part in parts for each in _in_order(part))
    yield node


def _loop_variables(value: ast.expr) -> set[str]:
    return _names_in([node.target for node in ast.walk(value) if isinstance(node, ast.comprehension)])


def _names_in(nodes: Sequence[ast.expr]) -> set[str]:
    return {each.id for each in nodes_in(nodes) if isinstance(each, ast.Name)}
