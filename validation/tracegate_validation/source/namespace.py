"""Reads a module for the global names that it has when it runs, and for the code in it that must succeed."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from tracegate_validation.source.definitions import first_line
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import is_for_types, last_name

Node = TypeVar("Node", bound=ast.expr | ast.stmt)
Scope = Function | ast.ClassDef | ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
# Ways for a module to have names that no statement of its own shows.
MAKES_NAMES = re.compile(
    r"\b(globals|locals|vars)\(\)|(?<![\w.])exec\(|\bsys\.modules\b|\b__path__\b|^(def )?__getattr__\b|\bglobal_enum\b",
    re.M,
)
# Every match has one of these. The pattern is slow, so it is tried only on lines that do.
HINTS = ("globals()", "locals()", "vars()", "exec(", "sys.modules", "__path__", "__getattr__", "global_enum")
GLOBAL = re.compile(r"(^|[:;])\s*global\b", re.M)
LOOKUP_ERRORS = frozenset({"ImportError", "ModuleNotFoundError", "NameError", "AttributeError"})
FEATURE_TESTS = frozenset({"hasattr", "find_spec"})


class Namespace:
    """One module, as it behaves at run time and not as a type checker sees it."""

    def __init__(self, source: Source) -> None:
        self.source = source

    @cached_property
    def bound(self) -> frozenset[str]:
        nodes = self.nodes if "global" in self.source.text and GLOBAL.search(self.source.text) else ()
        declared = (node.names for node in nodes if isinstance(node, ast.Global))
        return frozenset(_bound_in(self.source.tree)).union(*declared)

    @cached_property
    def makes_names(self) -> bool:
        """Whether it may make names as it runs, which no type checker can see."""
        lines = self.source.lines if any(hint in self.source.text for hint in HINTS) else ()
        return any(MAKES_NAMES.search(line) for line in lines if any(hint in line for hint in HINTS))

    @cached_property
    def computes_exports(self) -> bool:
        """Whether its `__all__` is more than one list of strings."""
        uses = [node for node in self.nodes if isinstance(node, ast.Name) and node.id == "__all__"]
        values = (node.value for node in self.nodes if isinstance(node, ast.Assign) and node.targets == uses)
        return bool(uses) and not any(isinstance(value, ast.List | ast.Tuple) for value in values)

    @property
    def nodes(self) -> list[ast.AST]:
        return self.source.nodes

    @cached_property
    def needed(self) -> list[ast.AST]:
        """The nodes that run and must succeed. Of the names among them, only the global ones."""
        return list(_needed(self.source.tree, frozenset()))

    def needed_at(self, kind: type[Node], line: int) -> list[Node]:
        """Return the needed nodes of this kind that span the line."""
        found = (node for node in self.needed if isinstance(node, kind))
        return [node for node in found if node.lineno <= line <= (node.end_lineno or line)]

    def unbound(self, near: range | None = None) -> Iterator[ast.Name]:
        """Yield the uses of global names that neither the module nor Python defines. `import *` is not followed.

        Given `near`, it saves time by passing over the definitions that touch none of those lines.
        """
        needed = self.needed if near is None else _needed(self.source.tree, frozenset(), near)
        names = (node for node in needed if isinstance(node, ast.Name) and not self.makes_names)
        return (name for name in names if name.id not in self.bound and not hasattr(builtins, name.id))

    def spelling(self, node: ast.expr) -> str | None:
        """Return the dotted name that a chain of attributes has by way of the module's imports, as in `.rates.rate`."""
        if isinstance(node, ast.Attribute):
            return (owner := self.spelling(node.value)) and dotted_name(owner, node.attr)
        return self._imported.get(node.id) if isinstance(node, ast.Name) else None

    @cached_property
    def _imported(self) -> dict[str, str]:
        imports = (node for node in self.nodes if isinstance(node, ast.Import | ast.ImportFrom))
        return dict(_binding(node, alias) for node in imports for alias in node.names)


def dotted_name(owner: str, name: str) -> str:
    return f"{owner}{name}" if owner.endswith(".") or not owner else f"{owner}.{name}"


def imported_from(node: ast.Import | ast.ImportFrom) -> str:
    """Return what stands after `from`, with its dots."""
    return "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""


def _binding(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> tuple[str, str]:
    if isinstance(node, ast.Import) and not alias.asname:
        package = alias.name.partition(".")[0]
        return package, package
    return alias.asname or alias.name, dotted_name(imported_from(node), alias.name)


def _at_run_time(node: ast.AST) -> Iterator[ast.AST]:
    """Its children, less annotations and what else only a type checker reads."""
    skipped = [getattr(node, "annotation", None), getattr(node, "returns", None), *getattr(node, "type_params", ())]
    if is_for_types(node):
        skipped += vars(node)["body"]
    if type(node).__name__ == "TypeAlias":
        skipped.append(vars(node)["value"])
    return (child for child in ast.iter_child_nodes(node) if child not in skipped)


def _bound_in(scope: ast.AST) -> Iterator[str]:
    for child in _at_run_time(scope):
        yield from _binds(child)
        if not isinstance(child, Scope):
            yield from _bound_in(child)


def _binds(node: ast.AST) -> list[str]:
    match node:
        case ast.Name():
            return [] if isinstance(node.ctx, ast.Load) else [node.id]
        case ast.alias():
            return [node.asname or node.name.partition(".")[0]]
        case ast.arg():
            return [node.arg]
    # A definition, an `except … as`, a pattern or a type parameter.
    return [name for name in (getattr(node, "name", None), getattr(node, "rest", None)) if isinstance(name, str)]


def _needed(node: ast.AST, local: frozenset[str], near: range | None = None) -> Iterator[ast.AST]:
    if near and isinstance(node, Function | ast.ClassDef):
        if not _overlaps(node, near):
            return
        # A variable that the function loses may be used anywhere in it.
        near = None if isinstance(node, Function) else near
    if not (isinstance(node, ast.Name) and node.id in local):
        yield node
    optional, local = _optional(node), local.union(_locals(node))
    for child in _at_run_time(node):
        if child not in optional:
            yield from _needed(child, local, near)


def _overlaps(node: Function | ast.ClassDef, lines: range) -> bool:
    return first_line(node) < lines.stop and (node.end_lineno or node.lineno) >= lines.start


def _locals(node: ast.AST) -> Iterator[str]:
    """It errs towards too many, since to take a global name for a local one only loses a finding."""
    if isinstance(node, ast.ClassDef):
        yield from _bound_in(node)
        yield from (parameter.name for parameter in getattr(node, "type_params", ()))
    elif isinstance(node, Scope):
        yield from (name for inner in ast.walk(node) if inner is not node for name in _binds(inner))


def _optional(node: ast.AST) -> Sequence[ast.AST]:
    """The children that expect a name to be missing: under a `try` or `suppress` for that, or behind `hasattr`."""
    match node:
        case ast.Try() if _words(*(each.type for each in node.handlers)) & LOOKUP_ERRORS:
            return node.body
        case ast.With() if _words(*node.items) & LOOKUP_ERRORS:
            return node.body
        case ast.If() if _words(node.test) & FEATURE_TESTS:
            return [node.test, *node.body, *node.orelse]
        case ast.IfExp() | ast.BoolOp() if _words(node) & FEATURE_TESTS:
            return list(ast.iter_child_nodes(node))
    return []


def _words(*nodes: ast.AST | None) -> set[str]:
    return {last_name(part) for node in nodes if node for part in ast.walk(node)}
