"""Gathers the values that may matter to the altered code: its constants, and what its names and patterns stand for."""

import ast
import enum
import re
import sys
from collections.abc import Iterator
from random import Random
from typing import Any

from .atoms import LITERALS
from .switching import Switch, names_in

LONGEST = 60
MOST_STAND_INS = 2
CATEGORIES = {"CATEGORY_DIGIT": "0190٣", "CATEGORY_SPACE": "  \t\n\xa0", "CATEGORY_WORD": "aZ_1é"}
SAMPLES: dict[str, Any] = {
    "bool": True,
    "int": 1,
    "float": 1.5,
    "str": "a",
    "bytes": b"a",
    "list": ["a"],
    "dict": {"a": 1},
}
OTHERS = "aZ1 -_./\n"


class Values:
    """Each list is in a fixed order, and has a value once for each time that it should be drawn."""

    def __init__(self, switch: Switch) -> None:
        self.all: list[Any] = []
        self.patterns: list[str] = []
        nodes = [*switch.nodes, *(each.node for each in switch.altered)]
        self.names = {name for node in nodes for name in names_in(node)}
        self.near_names: set[str] = set()
        for node in (each for root in nodes for each in _walk(root)):
            is_near = getattr(node, "lineno", 0) in switch.lines
            if isinstance(node, ast.Constant):
                self.add(node.value, 4 if is_near else 1)
            elif is_near and isinstance(node, ast.Name | ast.Attribute):
                self.near_names |= names_in(node)
        near = (each for root in nodes for each in ast.walk(root) if getattr(each, "lineno", 0) in switch.lines)
        self.passes_keywords_on = any(isinstance(each, ast.keyword) and each.arg is None for each in near)
        for function in switch.altered:
            self._add_named(vars(switch.heap.modules[function.path]), [scope.name for scope in function.parents[:1]])
        # What the two versions disagree on comes first, and then what stands beside it.
        ours, *theirs = [_constants(node) for node in switch.nodes] or [[]]
        differing = [each for other in theirs for each in (*ours, *other) if ours.count(each) != other.count(each)]
        beside = [each for node in nodes[:1] for each in _constants(node, switch.lines)]
        self.telling = list({repr(each): each for each in (*differing, *beside) if "XX" not in str(each)}.values())[:6]
        self.all += self.telling * 3
        self._classes = switch.classes
        self.mentions_none = any(value is None for value in self.all)

    def _add_named(self, module: dict[str, Any], classes: list[str]) -> None:
        owners = [module, *(vars(module[name]) for name in classes if isinstance(module.get(name), type))]
        for name, value in (item for owner in owners for item in list(owner.items())):
            if name in self.names and not name.startswith("__"):
                self.add(value, 3 if name in self.near_names else 1)

    def add(self, value: Any, weight: int = 1, depth: int = 0) -> None:
        if isinstance(value, enum.EnumMeta):
            self.all += list(value)[:20]
        elif isinstance(value, re.Pattern):
            self.patterns += [value.pattern] * weight if isinstance(value.pattern, str) else []
        elif type(value) in (list, tuple, set, frozenset, dict) and depth < 2:
            items = sorted(value, key=repr) if isinstance(value, set | frozenset) else list(value)
            for item in [*items[:40], *(list(value.values())[:10] if isinstance(value, dict) else ())]:
                self.add(item, 1, depth + 1)
        elif type(value) in LITERALS or isinstance(value, enum.Enum):
            self._add_atom(value, weight)

    def _add_atom(self, value: Any, weight: int) -> None:
        if isinstance(value, str) and re.search(r"\\[dswb]|\[.+\]|\(.*\||[.)][*+?]", value):
            self.patterns += [value] * weight
        # A mutant's own marked text would make a test that nobody wants.
        if not isinstance(value, str | bytes) or (len(value) <= LONGEST and "XX" not in repr(value)):
            self.all += [value] * weight

    def stand_ins(self, kind: type) -> list[type]:
        """Return a few of the class's relatives that inherit an altered attribute, or hold an object that does."""
        if not self._classes or self._has_altered(kind):
            return []
        family: list[type] = [base for base in kind.__mro__ if _package(base) == _package(kind)][-1:]
        for member in family:
            subclasses: list[type] = type.__subclasses__(member)
            family += [each for each in subclasses if each not in family]
        public = (each for each in family if _package(each) == _package(kind) and each.__qualname__.isalnum())
        return [each for each in public if self._has_altered(each)][:MOST_STAND_INS]

    def _has_altered(self, kind: type) -> bool:
        members = {name: member for base in reversed(kind.__mro__) for name, member in vars(base).items()}
        kinds: list[type] = [kind, *map(type, members.values())]
        return any(base in self._classes for each in kinds for base in each.__mro__)

    def of_type(self, *kinds: type) -> list[Any]:
        return [value for value in self.all if type(value) in kinds]


def _package(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def _constants(node: ast.AST, lines: range | None = None) -> list[Any]:
    found = (each for each in _walk(node) if isinstance(each, ast.Constant) and len(str(each.value)) <= LONGEST)
    return [each.value for each in found if lines is None or each.lineno in lines]


def _walk(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes that act: none of a docstring, an annotation or an error's message."""
    yield node
    for child in ast.iter_child_nodes(node):
        is_docstring = isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)
        if not (is_docstring or isinstance(child, ast.Raise) or child is getattr(node, "returns", None)):
            yield from _walk(child)


def matching(pattern: str, random: Random) -> str:
    """Return a string that the pattern is likely to match."""
    parser = sys.modules.get("re._parser") or sys.modules["sre_parse"]
    try:
        return _sample(parser.parse(pattern), random)[:200]
    except Exception:
        return pattern[:LONGEST]


def _sample(items: Any, random: Random) -> str:
    return "".join(_sample_one(str(operator), argument, random) for operator, argument in items)


def _sample_one(operator: str, argument: Any, random: Random) -> str:
    if operator in ("LITERAL", "RANGE"):
        return chr(argument if operator == "LITERAL" else random.choice([*argument, random.randint(*argument)]))
    if operator == "IN":
        return random.choice(OTHERS) if str(argument[0][0]) == "NEGATE" else _sample([random.choice(argument)], random)
    if operator.endswith("_REPEAT"):
        least, most, inner = argument
        count = random.choice([least, least, least + 1, least + 2, most if most < 70 else least + 1])
        return "".join(_sample(inner, random) for _ in range(min(count, most)))
    if operator in ("SUBPATTERN", "BRANCH"):
        return _sample(argument[-1] if operator == "SUBPATTERN" else random.choice(argument[1]), random)
    if operator in ("ANY", "NOT_LITERAL", "CATEGORY"):
        return random.choice(CATEGORIES.get(str(argument), OTHERS))
    return ""
