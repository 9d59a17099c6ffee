"""Guesses which statement that came is an edit of which that went."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tracegate_validation.source.statements import Function, form, is_compound
from tracegate_validation.source.syntax import last_name, nodes_in
from tracegate_validation.undo.sides import defined_name, identifiers

LEAST_ALIKE = 0.5
# Past this many pairs of statements in one place, they are paired in order.
MOST_PAIRS = 900
WRAPPERS = (ast.With, ast.AsyncWith, ast.Try, ast.If, ast.For, ast.While)


class Gap(NamedTuple):
    """Statements that went and came in one place. `at` is the index in the new block where they stand."""

    old: list[ast.stmt]
    new: list[ast.stmt]
    at: int


def likest(gap: Gap) -> tuple[int, int] | None:
    """Return the places of the two statements of which one is likeliest to be an edit of the other."""
    if len(gap.old) * len(gap.new) > MOST_PAIRS:
        middle = min(len(gap.old), len(gap.new)) // 2
        return middle, middle
    score, first, second = max(_scored_pairs(gap), default=(0, 0, 0))
    return (-first, -second) if score >= LEAST_ALIKE or (score and len(gap.old) == len(gap.new) == 1) else None


def _scored_pairs(gap: Gap) -> Iterator[tuple[float, int, int]]:
    """Yield the likeness of each possible pair. Its places are negated, so that the earliest wins a tie."""
    was, now = ([set(identifiers(each)) | {type(each).__name__} for each in side] for side in (gap.old, gap.new))
    for first, old in enumerate(gap.old):
        for second, new in enumerate(gap.new):
            if are_of_a_kind(old, new) and _is_self_contained(old, new, gap):
                yield _likeness(old, new, was[first], now[second]), -first, -second


def _is_self_contained(old: ast.stmt, new: ast.stmt, gap: Gap) -> bool:
    """Tell whether the pair stands apart from its neighbours, unlike `found = []` before a loop that fills it."""
    if isinstance(old, ast.If) and isinstance(new, ast.If) and bool(old.orelse) != bool(new.orelse):
        return len(gap.old) == len(gap.new)
    others = [each for each in (*gap.old, *gap.new) if each not in (old, new)]
    return is_compound(old) or not _share_variables(old, new, others)


def _share_variables(old: ast.stmt, new: ast.stmt, others: list[ast.stmt]) -> bool:
    touched = {name for each in others for name in _touched(each)}
    differing = set(identifiers(old)) ^ set(identifiers(new))
    return bool(_assigned([old, new]) & touched or _assigned(others) & differing)


def stands_alone(node: ast.stmt, others: list[ast.stmt], helpers: frozenset[str]) -> bool:
    """Tell whether it is a guard or a call that nothing on the other side could have taken the place of."""
    if not (kinds := _replacements(node)) or not helpers.isdisjoint(identifiers(node)):
        return False
    called = last_name(getattr(getattr(node, "value", None), "func", None)) or None
    return not any(
        isinstance(each, kinds) or last_name(each) in helpers or last_name(each) == called for each in nodes_in(others)
    )


def _replacements(node: ast.stmt) -> tuple[type[ast.AST], ...]:
    """Return the kinds of code that could do the work of a call or a guard. Other statements have none."""
    match node:
        case ast.Expr():
            return ast.Expr, ast.With, ast.AugAssign
        case ast.Assert() | ast.If(body=[*_, ast.Raise() | ast.Return()], orelse=[]):
            return ast.If, ast.IfExp, ast.BoolOp, ast.Try, ast.Assert, ast.Match
    return ()


def are_of_a_kind(old: ast.stmt, new: ast.stmt) -> bool:
    """Tell whether the two can be compared part by part."""
    if isinstance(old, Function) and isinstance(new, Function):
        return old.name == new.name
    if isinstance(old, ast.Assign | ast.AnnAssign) and isinstance(new, ast.Assign | ast.AnnAssign):
        return True
    return type(old) is type(new) and getattr(old, "name", None) == getattr(new, "name", None)


def _likeness(old: ast.stmt, new: ast.stmt, was: set[str], now: set[str]) -> float:
    has_same_head = form(old) == form(new) or (defined_name(old) and defined_name(old) == defined_name(new))
    return 2 * len(was & now) / (len(was) + len(now)) + LEAST_ALIKE * bool(has_same_head or isinstance(old, ast.Return))


def _assigned(nodes: Sequence[ast.AST]) -> set[str]:
    names = (each for each in nodes_in(nodes) if isinstance(each, ast.Name))
    return {each.id for each in names if isinstance(each.ctx, ast.Store)}


def _touched(node: ast.stmt) -> set[str]:
    """Return the variables that the statement assigns, or may fill."""
    owners = (each.value for each in ast.walk(node) if isinstance(each, ast.Attribute | ast.Subscript))
    return _assigned([node]) | (
        {last_name(each) for each in owners} if isinstance(node, ast.For | ast.While) else set()
    )


def wraps(outer: list[ast.stmt], inner: list[ast.stmt]) -> bool:
    """Tell whether `outer` is one compound statement whose body is much like `inner`."""
    if len(outer) != 1 or not isinstance(outer[0], WRAPPERS) or len(body := outer[0].body) != len(inner):
        return False
    # Otherwise it is the same statement, which has at most gained or lost a first clause.
    if len(inner) == 1 and _heads(inner[0]) & _heads(outer[0]):
        return False
    return all(map(are_of_a_kind, body, inner)) and all(map(_share_half_their_names, body, inner))


def _heads(node: ast.stmt) -> set[str]:
    """Return the statement's head, with that of each `elif`."""
    match node:
        case ast.If(orelse=[ast.If() as following]):
            return {form(node)} | _heads(following)
    return {form(node)}


def _share_half_their_names(one: ast.stmt, other: ast.stmt) -> bool:
    first, second = set(identifiers(one)), set(identifiers(other))
    return 2 * len(first & second) >= len(first | second)
