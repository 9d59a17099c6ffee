"""Recognises edits to a value that only says "nothing": `None`, `False`, zero, or an empty string or container."""

import ast
import re

from tracegate_validation.mutation.edit import Edit
from tracegate_validation.source.scopes import Scopes
from tracegate_validation.source.syntax import is_constant, last_name

CONTAINERS = frozenset({"set", "frozenset", "dict", "list", "tuple"})
# Their keywords are data, such as the fields of a query, so leaving one out gives no default.
TAKES_DATA = re.compile(r"dict|SimpleNamespace|Q|replace|evolve|partial|render\w*|(get|filter|update|exclude)\w*")
# They use an argument only where they find nothing, and without it they raise.
FALLS_BACK = frozenset({"pop", "next", "anext", "setdefault", "max", "min", "sum", "reduce"})
# Nearly every object that is asked for one of these has it.
INTERPRETERS_ATTRIBUTE = re.compile(r"co_\w+|__(kw)?defaults__|__(name|qualname|doc|module)__")


def stays_false(scopes: Scopes, edit: Edit) -> bool:
    """Tell whether one false value takes the place of another."""
    if edit.operator not in {"assignment", "argument.removal"} or not _is_false(edit.subject):
        return False
    place = scopes.call_of(edit.subject)
    return _leaves_false_default(scopes, *place, edit.subject) if place and edit.drops_argument else True


def _is_false(node: ast.AST) -> bool:
    return not node.value if isinstance(node, ast.Constant) else _is_empty_container(node)


def _is_empty_container(node: ast.AST) -> bool:
    match node:
        case ast.List(elts=[]) | ast.Tuple(elts=[]) | ast.Dict(keys=[]):
            return True
        case ast.Call(func=ast.Name(id=name), args=[], keywords=[]):
            return name in CONTAINERS
    return False


def _leaves_false_default(scopes: Scopes, call: ast.Call, slot: str | int, value: ast.AST) -> bool:
    name = last_name(call.func)
    if slot == 1 and name in {"get", "getenv", "setdefault"}:
        return is_constant(value, False) or scopes.is_only_tested(call)
    if name in {"StringIO", "BytesIO"}:
        return True
    # After a positional argument, the others would move up.
    is_last = isinstance(slot, str) or slot == len(call.args) - 1
    is_option = is_last and name not in FALLS_BACK and not TAKES_DATA.fullmatch(name)
    return is_option and _is_empty_container(value)


def alters_placeholder(scopes: Scopes, edit: Edit) -> bool:
    """Tell whether the edit is to a value that only stands in for one that is missing."""
    match scopes.call_of(edit.subject):
        case ast.Call(func=ast.Name(id="getattr"), args=[_, ast.Constant(value=str(name)), _]), 2:
            return bool(INTERPRETERS_ATTRIBUTE.fullmatch(name))
    if edit.operator != "string.wrap" or not is_constant(edit.subject, "", b""):
        return False
    parent = scopes.parent[edit.subject]
    if isinstance(parent, ast.Tuple):
        return not isinstance(scopes.parent[parent], ast.Compare | ast.Return)
    # As in `parse(text or "")`, where the callee is only spared a `None`.
    return isinstance(parent, ast.BoolOp) and scopes.call_of(parent) is not None
