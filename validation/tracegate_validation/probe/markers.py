"""Puts markers into changed functions, which record what runs at a fraction of a tracer's cost.

A marker is `if FLAG: __tracegate_seen__[KEY]` before a statement. The lookup records it, and lowers the flag for the
rest of the test. Where a branch is taken for the first time, the next line is traced, so that the arc is the one that
coverage.py would see.
"""

import ast
import builtins
import re
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any, Protocol

from . import flags, parts

MARKER = "__tracegate_seen__"
# A key packs a target's index, two line numbers, and which of these the second is.
LINE_BITS = 22
PLAIN, ENTRY, BRANCH, OPERAND = range(4)
# Libraries that compile a function from its bytecode would choke on a marker.
COMPILING = re.compile(r"jit|vectorize|compile|kernel|numba|cfunc")

Function = ast.FunctionDef | ast.AsyncFunctionDef
Choice = ast.If | ast.While | ast.For | ast.AsyncFor


class Recorder(parts.Recorder, Protocol):
    wants_branches: bool


def is_marked(code: CodeType) -> bool:
    return MARKER in code.co_names


class Seen:
    """Records each marker that is looked up."""

    # Bound here, since a test may patch them in `sys`.
    _set, _get, _frame = staticmethod(sys.settrace), staticmethod(sys.gettrace), staticmethod(sys._getframe)

    def __init__(self, tracer: Recorder) -> None:
        self._tracer = tracer
        # The markers of branches whose arcs are known.
        self._branches: set[int] = set()
        setattr(builtins, MARKER, self)

    def __getitem__(self, key: int) -> None:
        flags.lower(key)
        if self._tracer.on:
            index, line, other, kind = key >> 2 * LINE_BITS + 2, _line(key >> LINE_BITS + 2), _line(key >> 2), key & 3
            if line:
                self._tracer.arcs.add((index, parts.PART, parts.key_of(line, other if kind == OPERAND else 0)))
            if line and kind != OPERAND:
                self._tracer.arcs.add((index, -1, line))
            if kind == ENTRY:
                self._tracer.arcs.add((index, 0, other))
            elif kind == BRANCH and self._tracer.wants_branches and key not in self._branches:
                self._trace_next_line(self._frame(1), key, index, other)

    def _trace_next_line(self, frame: FrameType, key: int, index: int, head: int) -> None:
        outer, own = self._get(), frame.f_trace

        def step(frame: FrameType, event: str, arg: object) -> Any:
            if event == "line" and frame.f_lineno == head:
                return step
            if event in {"line", "return"}:
                end = frame.f_lineno if event == "line" else -frame.f_code.co_firstlineno
                self._tracer.arcs.add((index, head, end))
                self._branches.add(key)
            frame.f_trace = own
            self._set(outer)
            return own(frame, event, arg) if own else None

        frame.f_trace = step
        self._set(lambda frame, event, arg: None)


def _line(bits: int) -> int:
    return bits & (1 << LINE_BITS) - 1


def can_mark(function: Function) -> bool:
    """Whether markers can show every branch of it, and will do it no harm."""
    if any(COMPILING.search(ast.dump(decorator)) for decorator in function.decorator_list):
        return False
    return not any(isinstance(each, ast.Match | ast.ClassDef) or _shares_a_line(each) for each in _statements(function))


def _shares_a_line(statement: ast.stmt) -> bool:
    if not isinstance(statement, Choice):
        return False
    head = statement.test if isinstance(statement, ast.If | ast.While) else statement.iter
    return statement.body[0].lineno <= (head.end_lineno or 0)


def _statements(owner: ast.AST) -> Iterator[ast.stmt]:
    """Those of a function, without the bodies of the functions within it."""
    for child in ast.iter_child_nodes(owner):
        if isinstance(child, ast.stmt):
            yield child
        if isinstance(child, ast.stmt | ast.ExceptHandler) and not isinstance(child, Function):
            yield from _statements(child)


def mark(function: Function, index: int, first_line: int) -> None:
    for statement in list(_statements(function)):
        if not isinstance(statement, Function):
            _mark_parts(statement, index)
            _mark_blocks(statement, index)
    docstring = function.body[: ast.get_docstring(function, clean=False) is not None]
    body = function.body[len(docstring) :]
    start = _place(next(filter(_runs, body), function.body[-1]))
    function.body = [*docstring, *_marked(body, index, ENTRY, first_line, start)]


def _mark_parts(statement: ast.stmt, index: int) -> None:
    parts.mark(statement, index, lambda number: _as_operand(_key(index, statement.lineno, OPERAND, number)))


def _mark_blocks(statement: ast.stmt, index: int) -> None:
    if isinstance(statement, Choice):
        statement.body = _marked(statement.body, index, BRANCH, statement.lineno, statement)
        statement.orelse = _marked(statement.orelse, index, BRANCH, statement.lineno, statement)
        return
    for name in ("body", "orelse", "finalbody"):
        if block := getattr(statement, name, None):
            setattr(statement, name, _marked(block, index))
    for handler in getattr(statement, "handlers", ()):
        handler.body = _marked(handler.body, index)
        if handler.type:
            # The line runs whenever an error is compared with it.
            flags.placed(marker := _as_operand(_key(index, handler.lineno)), handler.lineno)
            handler.type = ast.copy_location(ast.BoolOp(ast.Or(), [marker, handler.type]), handler.type)
        else:
            handler.body.insert(0, _marker(handler, index, handler.lineno))


def _marked(
    block: list[ast.stmt], index: int, kind: int = PLAIN, other: int = 0, head: ast.stmt | ast.expr | None = None
) -> list[ast.stmt]:
    """The block with a marker before each statement. The first stands at `head`, if there is one, and says more."""
    running = [statement for statement in block if _runs(statement)]
    first = running[0] if running and head else None
    marked: list[ast.stmt] = [_marker(head, index, _place(first).lineno if first else 0, kind, other)] if head else []
    for statement in block:
        if _runs(statement) and statement is not first:
            marked.append(_marker(_place(statement), index, _place(statement).lineno))
        marked += (_marker(_place(statement), index, line) for line in _later_lines(statement))
        marked.append(statement)
    return marked


def _later_lines(statement: ast.stmt) -> list[int]:
    """After a function's first decorator, each other one and its `def` count as statements."""
    if not isinstance(statement, Function):
        return []
    return [each.lineno for each in (*statement.decorator_list, statement)][1:]


def _runs(statement: ast.stmt) -> bool:
    is_bare = isinstance(statement, ast.AnnAssign) and statement.value is None
    return not (is_bare or isinstance(statement, ast.Global | ast.Nonlocal))


def _place(statement: ast.stmt) -> ast.stmt | ast.expr:
    return statement.decorator_list[0] if isinstance(statement, Function) and statement.decorator_list else statement


def _key(index: int, line: int, kind: int = PLAIN, other: int = 0) -> int:
    return ((index << LINE_BITS | line) << LINE_BITS | other) << 2 | kind


def _lookup(key: int) -> ast.expr:
    return ast.Subscript(ast.Name(MARKER, ast.Load()), ast.Constant(key), ast.Load())


def _as_operand(key: int) -> ast.expr:
    """A marker as an expression, which is false."""
    return ast.BoolOp(ast.And(), [flags.flag_for(key), _lookup(key)])


def _marker(
    place: ast.stmt | ast.expr | ast.ExceptHandler, index: int, line: int, kind: int = PLAIN, other: int = 0
) -> ast.stmt:
    key = _key(index, line, kind, other)
    marker = ast.If(flags.flag_for(key), [ast.Expr(_lookup(key))], [])
    flags.placed(marker, place.lineno)
    return marker
