"""Recognises edits to a value that is only compared with constants, and compares as it did."""

import ast
import warnings

from tracegate_validation.mutation.edit import Edit
from tracegate_validation.source.scopes import Scopes
from tracegate_validation.source.syntax import last_name

NORMALISING = frozenset({"lower", "upper", "casefold", "strip"})
FALLBACKS = frozenset({("get", 1), ("getenv", 1), ("getenv", "default")})
STRING_OPERATORS = frozenset({"string.wrap", "string.lower", "string.upper"})
ASKS_IF_FOUND = frozenset({"== -1", "!= -1", "> -1", "< 0", ">= 0"})


def keeps_switch(scopes: Scopes, edit: Edit) -> bool:
    """Tell whether a fallback compares as it did: in `getenv("DEBUG", "no") == "yes"`, any other word does."""
    place = scopes.call_of(edit.subject)
    if not place or edit.operator not in STRING_OPERATORS or (last_name(place[0].func), place[1]) not in FALLBACKS:
        return False
    if not isinstance(subject := edit.subject, ast.Constant) or not isinstance(subject.value, str):
        return False
    old, new = (_is_among(scopes, place[0], value) for value in _before_and_after(scopes, subject, edit))
    return old is not None and old == new


def _before_and_after(scopes: Scopes, string: ast.Constant, edit: Edit) -> list[object]:
    (start, end), text = scopes.source.span(string), scopes.source.text
    spellings = text[start:end], text[start : edit.start] + edit.new + text[edit.end : end]
    with warnings.catch_warnings(action="ignore"):
        return [ast.literal_eval(f"({each})") for each in spellings]


def _is_among(scopes: Scopes, node: ast.AST, value: object) -> bool | None:
    """Whether the node, given that value, is one of the constants that it is compared with. None for any other use."""
    parent = scopes.parent[node]
    match parent, scopes.parent.get(parent):
        case ast.Attribute(attr=method), ast.Call(args=[]) as call if method in NORMALISING:
            return _is_among(scopes, call, getattr(value, method)())
        case ast.Compare(ops=[ast.Eq() | ast.NotEq()], comparators=[ast.Constant() as other]), _:
            return value == other.value
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[ast.Tuple() | ast.List() | ast.Set() as group]), _:
            return _is_in(value, group.elts)
    return None


def _is_in(value: object, options: list[ast.expr]) -> bool | None:
    constants = [each.value for each in options if isinstance(each, ast.Constant)]
    return value in constants if len(constants) == len(options) else None


def finds_from_either_end(scopes: Scopes, edit: Edit) -> bool:
    """Tell whether `find` and `rfind` swap where all that is asked is whether the text is there."""
    if {edit.old, edit.new} != {"find", "rfind"}:
        return False
    call = edit.node if isinstance(edit.node, ast.Call) else scopes.parent[edit.node]
    around = scopes.parent[call]
    return (
        isinstance(around, ast.Compare) and ast.unparse(around).removeprefix(f"{ast.unparse(call)} ") in ASKS_IF_FOUND
    )


def widens_characters(scopes: Scopes, edit: Edit) -> bool:
    """Tell whether `char in ",;"` or `set(",;")` comes to accept an `X` as well, which no sensible test tries."""
    match scopes.parent[edit.node]:
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[characters]):
            return characters is edit.node and edit.operator == "string.wrap"
        case ast.Call(func=ast.Name(id="set" | "frozenset"), args=[characters]):
            return characters is edit.node and edit.operator == "string.wrap"
    return False
