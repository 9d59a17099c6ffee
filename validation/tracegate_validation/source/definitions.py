"""Every function in a file, however it is nested or decorated."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from tracegate_validation.source.parsing import Source
from tracegate_validation.source.statements import BLOCKS, CodeStatement, Function, form, statements


@dataclass(frozen=True, eq=False)
class Definition:
    source: Source
    node: Function
    # The classes and functions around it, outermost first.
    parents: tuple[ast.ClassDef | Function, ...]
    qualified_name: str
    # Which of the file's definitions of that name it is, from 1.
    ordinal: int

    @property
    def id(self) -> str:
        return f"{self.source.path}::{self.qualified_name}" + (f"#{self.ordinal}" if self.ordinal > 1 else "")

    @cached_property
    def head(self) -> CodeStatement:
        """Its decorators and signature."""
        return CodeStatement(self.node, (), form(self.node))

    @cached_property
    def body(self) -> list[CodeStatement]:
        return statements(self.node)

    @cached_property
    def fingerprint(self) -> tuple[object, ...]:
        """Equal for two definitions unless one is a change of the other."""
        return (self.qualified_name, self.head.form, *(statement.key for statement in self.body))


def definitions(source: Source) -> list[Definition]:
    found = []
    seen: Counter[str] = Counter()
    for node, parents in _functions(source.tree, ()):
        name = ".".join(scope.name for scope in (*parents, node))
        seen[name] += 1
        found.append(Definition(source, node, parents, name, seen[name]))
    return found


def definitions_by_id(sources: Iterable[Source]) -> dict[str, Definition]:
    return {each.id: each for source in sources for each in definitions(source)}


def _functions(
    node: ast.AST, parents: tuple[ast.ClassDef | Function, ...]
) -> Iterator[tuple[Function, tuple[ast.ClassDef | Function, ...]]]:
    for block in BLOCKS:
        for child in getattr(node, block, ()):
            if isinstance(child, Function):
                yield child, parents
            yield from _functions(child, (*parents, child) if isinstance(child, ast.ClassDef | Function) else parents)


def first_line(node: ast.ClassDef | Function) -> int:
    """The line that the compiled code starts on: its first decorator's."""
    return min(part.lineno for part in (node, *node.decorator_list))
