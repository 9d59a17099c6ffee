"""Marks the parts of a statement that a test can run past, so that their mutants need not meet that test.

One kind is an operand that `and`, `or` or `if … else` may skip. The other is a literal that a value is compared with:
it makes no difference to a test whose values are all far from it.
"""

import ast
import builtins
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from . import flags

NEAR = "__tracegate_near__"
# In place of an arc's first line, it says that the second is a part's `key_of`.
PART = -(1 << 30)
PART_BITS, INDEX_BITS = 10, 20
# A comparison is watched this many times in a test. After that, each of its literals counts as met.
MOST_COMPARISONS = 100
# What these hold runs at another time than their statement, or has no reliable place in the source.
OPAQUE = (ast.Lambda, ast.GeneratorExp, ast.JoinedStr, ast.stmt, ast.ExceptHandler)
NUMBERS = (int, float, bool)

Literals = tuple[tuple[int, Any], ...]


class Part(NamedTuple):
    """An operand, or with its `comparison` a literal."""

    node: ast.expr
    comparison: ast.Compare | None = None


def key_of(line: int, number: int) -> int:
    """Name a part by its statement's line and its place in `parts_of`, from 1. Number 0 shows that it was marked."""
    return line << PART_BITS | number


def parts_of(statement: ast.stmt) -> list[Part]:
    """List the parts of a simple statement or of a compound one's head, each before those inside it."""
    if isinstance(statement, ast.Assert | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return []
    return list(_parts_within(statement))[: (1 << PART_BITS) - 1]


def _parts_within(statement: ast.stmt) -> Iterator[Part]:
    for node in _heads(statement):
        if isinstance(node, ast.BoolOp):
            yield from map(Part, node.values[1:])
        elif isinstance(node, ast.IfExp):
            yield from map(Part, (node.body, node.orelse))
        elif isinstance(node, ast.Compare):
            yield from [Part(literal, node) for literal in _literals(node)]


def _literals(comparison: ast.Compare) -> Sequence[ast.expr]:
    match comparison:
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[ast.Tuple() | ast.List() | ast.Set() as group]):
            found, kinds = group.elts, {int, float, str}
        case ast.Compare(ops=[ast.Eq() | ast.NotEq()]):
            found, kinds = comparison.comparators, {int, float, str}
        case ast.Compare(ops=[ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()]):
            found, kinds = comparison.comparators, {int, float}
        case _:
            return ()
    return found if all(isinstance(each, ast.Constant) and type(each.value) in kinds for each in found) else ()


def is_near(value: Any, literal: str | float) -> bool:
    """Tell whether the value may compare otherwise with a literal that is near this one. It runs no user's code."""
    if type(literal) is str:
        return type(value) is not str or value.casefold().strip("x") == literal.casefold().strip("x")
    return all(type(value) is not kind for kind in NUMBERS) or bool(literal - 1 <= value <= literal + 1)  # type: ignore[operator]


def mark(statement: ast.stmt, index: int, marker: Callable[[int], ast.expr]) -> None:
    """Put the markers in. `marker` makes the false expression that records an operand, from its number."""
    operands: dict[ast.AST, int] = {}
    compared: dict[ast.Compare, Literals] = {}
    for number, (node, comparison) in enumerate(parts_of(statement), 1):
        if comparison:
            literal = key_of(statement.lineno, number), vars(node)["value"]
            compared[comparison] = (*compared.get(comparison, ()), literal)
        else:
            operands[node] = number

    def marked(node: ast.expr) -> ast.expr:
        if node not in operands:
            return node
        flags.placed(before := marker(operands[node]), node.lineno)
        return ast.copy_location(ast.BoolOp(ast.Or(), [before, node]), node)

    for each in list(_heads(statement)) if operands else ():
        if isinstance(each, ast.BoolOp):
            each.values = list(map(marked, each.values))
        elif isinstance(each, ast.IfExp):
            each.body, each.orelse = marked(each.body), marked(each.orelse)
    for comparison, literals in compared.items():
        comparison.left = _watched(comparison.left, index, literals)


def _heads(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, OPAQUE) and type(child).__name__ != "TemplateStr":
            yield child
            yield from _heads(child)


def _watched(value: ast.expr, index: int, literals: Literals) -> ast.expr:
    # Below zero, where no marker's key is.
    key = -((literals[0][0] << INDEX_BITS | value.col_offset) << INDEX_BITS | index)
    constants: list[Any] = [key, index, literals]
    call = ast.Call(ast.Name(NEAR, ast.Load()), [*map(ast.Constant, constants), value], [])
    choice = ast.IfExp(flags.flag_for(key), call, value)
    flags.placed(choice, value.lineno)
    return choice


class Recorder(Protocol):
    arcs: set[tuple[int, int, int]]
    on: bool


class Watcher:
    """Gets the values that are compared with literals, and records each literal that one comes near."""

    def __init__(self, tracer: Recorder) -> None:
        self._tracer = tracer
        # By comparison: how often it has been made in this test.
        self.counts: dict[int, int] = {}
        setattr(builtins, NEAR, self._see)

    def _see(self, key: int, index: int, literals: Literals, value: Any) -> Any:
        count = self.counts[key] = self.counts.get(key, 0) + 1
        is_last = count >= MOST_COMPARISONS or not self._tracer.on
        for part, literal in literals if self._tracer.on else ():
            if is_last or is_near(value, literal):
                self._tracer.arcs.add((index, PART, part))
        if is_last:
            flags.lower(key)
        return value
