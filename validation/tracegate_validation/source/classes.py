"""Answers what attributes the project's classes have. Classes go by their bare names, so namesakes count as one."""

import ast
import builtins
import datetime
import decimal
import io
import pathlib
import re
from collections.abc import Iterable, Iterator
from functools import cache

from tracegate_validation.source.modules import bound_by, flattened
from tracegate_validation.source.project import Project
from tracegate_validation.source.syntax import all_nodes, is_constant, last_name, nodes_in

# Bases and decorators from outside the project that give a class no attribute that a type checker overlooks.
PLAIN = frozenset({"ABC", "ABCMeta", "Enum", "IntEnum", "StrEnum", "Generic", "NamedTuple", "dataclass", "final"})
MAKES_ATTRIBUTES = frozenset({"setattr", "__setattr__", "__dict__", "vars", "__getattr__", "__getattribute__"})
# Written in C, or handed around so widely that an object of unknown type may well be one.
COMMON_TYPES = (datetime.datetime, datetime.timedelta, decimal.Decimal, io.TextIOWrapper, io.BytesIO, pathlib.Path)


@cache
def common_attributes() -> frozenset[str]:
    """Return the attributes of Python's everyday types."""
    built_in = (each for each in vars(builtins).values() if isinstance(each, type))
    return frozenset(name for each in (*built_in, *COMMON_TYPES, re.Match, re.Pattern) for name in dir(each))


def members(classes: Iterable[ast.ClassDef]) -> set[str]:
    """Return the names that the classes' bodies define, or that their methods assign."""
    return {name for node in classes for name in (*declared([node]), *assigned_attributes(all_nodes(node)))}


def assigned_attributes(nodes: Iterable[ast.AST]) -> Iterator[str]:
    return (node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store))


def declared(classes: Iterable[ast.ClassDef]) -> set[str]:
    """Return the names that the classes' bodies define."""
    return {name for node in classes for statement in flattened(node.body) for name in bound_by(statement)}


def _base_names(node: ast.ClassDef) -> list[str]:
    return [last_name(base.value if isinstance(base, ast.Subscript) else base) for base in node.bases]


class Classes:
    def __init__(self, project: Project) -> None:
        self._project = project

    def named(self, name: str) -> list[ast.ClassDef]:
        return [node for node in self.near(f"class {name}") if node.name == name]

    def near(self, word: str) -> Iterator[ast.ClassDef]:
        """Yield the classes of the files whose text has the word."""
        return (node for node in self._project.nodes_near(word) if isinstance(node, ast.ClassDef))

    def lineage(self, *names: str) -> list[ast.ClassDef]:
        """Return the classes of these names, and their ancestors in the project."""
        found: dict[str, list[ast.ClassDef]] = {}
        pending = list(names)
        while pending:
            if (name := pending.pop()) and name not in found:
                found[name] = self.named(name)
                pending += (base for node in found[name] for base in _base_names(node))
        return [node for nodes in found.values() for node in nodes]

    def family(self, name: str) -> list[ast.ClassDef]:
        """Return every class that an instance of this one may belong to: its subclasses, and all their ancestors."""
        names = [name]
        for parent in names:
            names += {node.name for node in self.near(parent) if parent in _base_names(node)}.difference(names)
        return self.lineage(*names)

    def is_plain(self, classes: list[ast.ClassDef]) -> bool:
        """Say whether the classes' source shows all their attributes, with no framework to add others."""
        # In `class Field(forms.Field)` the base is another class of the same name.
        own = (node.name for node in classes if node.name not in _base_names(node))
        known = PLAIN.union(vars(builtins), own)
        return not self.make_attributes(classes) and all(known.issuperset(_outside_help(node)) for node in classes)

    def make_attributes(self, classes: list[ast.ClassDef]) -> bool:
        """Say whether any of the classes sets or answers for attributes whose names it computes."""
        nodes = nodes_in(classes)
        return any((last_name(node) or getattr(node, "name", "")) in MAKES_ATTRIBUTES for node in nodes)

    def is_set_from_outside(self, attribute: str) -> bool:
        """Say whether some code gives an object other than `self` this attribute."""
        return any(_sets_from_outside(node, attribute) for node in self._project.nodes_near(attribute))


def _outside_help(node: ast.ClassDef) -> list[str]:
    others = (*node.decorator_list, *(keyword.value for keyword in node.keywords))
    return [*_base_names(node), *(last_name(getattr(each, "func", each)) for each in others)]


def _sets_from_outside(node: ast.AST, attribute: str) -> bool:
    match node:
        case ast.Attribute(ctx=ast.Store()):
            return node.attr == attribute and last_name(node.value) != "self"
        case ast.Call(func=ast.Name(id="setattr"), args=[_, name, _]):
            return is_constant(name, attribute)
    return False
