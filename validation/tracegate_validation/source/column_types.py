"""Compares the column types of Django and SQLAlchemy, as a migration spells them."""

import ast
import math
import re

from tracegate_validation.source.syntax import last_name

# Column types between which values carry over, as long as they fit.
FAMILIES = {
    "text": re.compile(r"n?(var)?char|(auto)?string|unicode(text)?|text|slug|email|url|file|image"),
    "integer": re.compile(r"(positive)?(small|big)?(int|integer|auto)"),
    "decimal": re.compile(r"numeric|decimal"),
    "key": re.compile(r"foreignkey|onetoone"),
}
USUAL_LENGTHS = {"slug": 50, "url": 200, "email": 254, "file": 100, "image": 100}
SIZES = ("length", "max_length", "precision", "max_digits", "scale", "decimal_places")


def holds_all_values(old: ast.expr, new: ast.expr) -> bool:
    """Tell whether a column of the new type can hold every value of the old one."""
    was, now = (node if isinstance(node, ast.Call) else ast.Call(node, [], []) for node in (old, new))
    if _family(was) != _family(now):
        return False
    if _family(was) == "enum":
        return set(map(ast.dump, was.args)) <= set(map(ast.dump, now.args))
    return all(before <= after for before, after in zip(_room(was), _room(now), strict=True))


def _name(call: ast.Call) -> str:
    return last_name(call.func).lower().removesuffix("field")


def _family(call: ast.Call) -> str:
    return next((family for family, pattern in FAMILIES.items() if pattern.fullmatch(_name(call))), _name(call))


def _room(call: ast.Call) -> list[float]:
    """Return how much the type holds, in each way in which its family can be limited."""
    name, sizes = _name(call), _given_sizes(call)
    if _family(call) == "integer":
        return [("big" in name) - ("small" in name), "positive" not in name]
    if _family(call) == "decimal":
        # The digits before the point, and those after it.
        return [sizes[0] - sum(sizes[1:]), sum(sizes[1:])] if sizes else [math.inf, math.inf]
    return sizes[:1] or [USUAL_LENGTHS.get(name, math.inf)]


def _given_sizes(call: ast.Call) -> list[float]:
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    given = [*call.args, *map(keywords.get, SIZES)]
    return [each.value for each in given if isinstance(each, ast.Constant) and type(each.value) is int]
