"""Finds the names, keys and fields that a change brings into the product's code, or takes out of it."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

from tracegate_validation.integrity.signatures import defaults, is_default
from tracegate_validation.source.changed_code import ChangedCode
from tracegate_validation.source.modules import Definition, bound_by, string_of
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.syntax import is_prose, last_name

LOOKUPS_WITH_FALLBACK = frozenset({"get", "pop", "getattr", "hasattr", "setdefault"})
NameSource = Callable[[ast.AST], Iterable[str]]


class Vocabulary:
    """Tells which names the change spells, since a test may follow a change only in those."""

    def __init__(self, code: ChangedCode) -> None:
        self._code = code

    def is_introduced(self, name: str) -> bool:
        """Tell whether the change spells the name more often than the base did. `dueDate` counts as `due_date`."""
        return _folded(name) in self._introduced

    @cached_property
    def _introduced(self) -> set[str]:
        return set(map(_folded, self._gained(_spelt))) - {""}

    @cached_property
    def withdrawn(self) -> set[str]:
        """The definitions, attributes and keys that a changed file had and no longer has."""
        before, after = self._code.before, self._code.after
        kept = {path: set(_count({path: source}, _offered)) for path, source in after.items() if path in before}
        return {name for path in before for name in _count({path: before[path]}, _offered).keys() - kept.get(path, ())}

    @cached_property
    def required(self) -> set[str]:
        """The fields and keys that the change newly reads or declares, with no fallback for an input without them."""
        return self._gained(_needed) - self._gained(_optional)

    @cached_property
    def new_classes(self) -> set[str]:
        return self._gained(lambda node: [node.name] if isinstance(node, ast.ClassDef) else [])

    def _gained(self, read: NameSource) -> set[str]:
        return set(_count(self._code.after, read) - _count(self._code.before, read))


def _folded(name: str) -> str:
    return re.sub(r"[_ -]", "", name).lower()


def _count(sources: Mapping[str, Source], read: NameSource) -> Counter[str]:
    return Counter(name for source in sources.values() for node in _code_nodes(source.tree) for name in read(node))


def _code_nodes(tree: ast.AST) -> Iterator[ast.AST]:
    waiting = [tree]
    while waiting:
        if not is_prose(node := waiting.pop()):
            yield node
            waiting += ast.iter_child_nodes(node)


def _spelt(node: ast.AST) -> list[str]:
    if isinstance(node, ast.arg | ast.keyword):
        return [node.arg or ""]
    if isinstance(node, ast.Constant):
        return [string_of(node, {})]
    return [node.name if isinstance(node, Definition) else last_name(node)]


def _offered(node: ast.AST) -> Iterable[str]:
    match node:
        case ast.Module() | ast.ClassDef():
            return (name for part in node.body if not isinstance(part, ast.Expr) for name in bound_by(part))
        case ast.Attribute(ctx=ast.Store()) | ast.keyword() | ast.Constant():
            return _spelt(node)
    return ()


def _needed(node: ast.AST) -> Iterable[str]:
    match node:
        case ast.Attribute(ctx=ast.Load()):
            return [node.attr]
        case ast.Subscript(ctx=ast.Load()):
            return [string_of(node.slice, {})]
        case ast.ClassDef():
            return (name for part in _fields(node) for name in bound_by(part))
    return ()


def _optional(node: ast.AST) -> Iterable[str]:
    match node:
        case ast.arguments():
            return defaults(node)
        case ast.ClassDef():
            return _fields_with_defaults(node)
        case ast.Call() if last_name(node.func) in LOOKUPS_WITH_FALLBACK:
            return (string_of(arg, {}) for arg in node.args)
        case ast.Compare(ops=[ast.In() | ast.NotIn()]):
            return [string_of(node.left, {})]
    return ()


def _fields_with_defaults(node: ast.ClassDef) -> Iterable[str]:
    return (name for part in _fields(node) if part.value and is_default(part.value) for name in bound_by(part))


def _fields(node: ast.ClassDef) -> list[ast.Assign | ast.AnnAssign]:
    return [part for part in node.body if isinstance(part, ast.Assign | ast.AnnAssign)]
