"""Marks the parts of a statement that a test can run past, so that their mutants need not meet that test.

One kind is an operand that `and`, `or` or `if … else` may skip. The other is a literal that a value is compared with:
it makes no difference to a test whose values are all far from it.
"""

import ast
import builtins
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

NEAR = "__tracegate_near__"
# In place of an arc's first line, it says that the second is a part's `key_of`.
PART = -(1 << 30)
PART_BITS = 10
# A comparison is watched this many times in a test. After that, each of its literals counts as met.
MOST_COMPARISONS = 2000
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


def mark(statement: ast.stmt, index: int, marker: Callable[[ast.expr, int], ast.expr]) -> None:
    """Put the markers in. `marker` makes the expression, worth None, that records an operand by its number."""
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
        return ast.copy_location(ast.BoolOp(ast.Or(), [marker(node, operands[node]), node]), node)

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
    key: Any = (index, literals)
    watcher = ast.Subscript(ast.Name(NEAR, ast.Load()), ast.Constant(key), ast.Load())
    call = ast.Call(watcher, [ast.Constant(None), value], [])
    for node in (call, watcher, watcher.value, watcher.slice, call.args[0]):
        vars(node).update(lineno=value.lineno, end_lineno=value.lineno, col_offset=0, end_col_offset=0)
    return call


class Recorder(Protocol):
    arcs: set[tuple[int, int, int]]
    on: bool


class Watchers(dict[tuple[int, Literals], Callable[[None, Any], Any]]):
    """Holds, for each comparison that has run since it was last emptied, the function that its values pass through."""

    # Like a watcher it returns its second argument, but with no Python frame.
    _silent: Callable[[None, Any], Any] = dict[None, None]().get

    def __init__(self, tracer: Recorder) -> None:
        super().__init__()
        self._tracer = tracer
        setattr(builtins, NEAR, self)

    def __missing__(self, key: tuple[int, Literals]) -> Callable[[None, Any], Any]:
        index, waiting, far, left = key[0], dict(key[1]), set[object](), MOST_COMPARISONS

        def watch(_: None, value: Any) -> Any:
            nonlocal left
            left -= 1
            is_plain = type(value) is str or type(value) is int
            if left > 0 and is_plain and value in far:
                return value
            for part, literal in list(waiting.items()):
                if left <= 0 or is_near(value, literal):
                    self._tracer.arcs.add((index, PART, part))
                    waiting.pop(part, None)
            far.update([value] * is_plain)
            if not waiting and self.get(key) is watch:
                self[key] = self._silent
            return value

        self[key] = watcher = watch if self._tracer.on else self._silent
        return watcher
