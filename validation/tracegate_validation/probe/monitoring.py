"""Tracing on Python 3.12 and later, where events can be asked for in single code objects."""

import ast
import sys
from types import CodeType
from typing import Any

from .targets import Targets
from .tracing import FUNCTION, Tracer, nested_codes


class MonitoringTracer(Tracer):
    def __init__(self, targets: Targets) -> None:
        super().__init__(targets)
        self._monitoring: Any = vars(sys)["monitoring"]
        self._tool = next(tool for tool in (4, 3, 5, 2) if self._monitoring.get_tool(tool) is None)
        self._monitoring.use_tool_id(self._tool, "tracegate")
        self._codes: dict[int, tuple[CodeType, int]] = {}
        self._last: dict[int, int] = {}
        events = self._monitoring.events
        self._local_events = events.PY_START | events.LINE | events.PY_RETURN
        callbacks = {"PY_START": self._start, "LINE": self._line, "PY_RETURN": self._leave, "PY_UNWIND": self._leave}
        for event, callback in callbacks.items():
            self._monitoring.register_callback(self._tool, getattr(events, event), callback)

    def start(self) -> None:
        self._switch(True)

    def stop(self) -> None:
        self._switch(False)

    def _switch(self, on: bool) -> None:
        if on != self.on:
            self.on = on
            self._monitoring.set_events(self._tool, self._monitoring.events.PY_UNWIND * on)
            for code, _ in self._codes.values():
                self._monitoring.set_local_events(self._tool, code, self._local_events * on)

    def prepare(self, source: bytes, path: str) -> bytes | ast.Module:
        """From Python 3.14 a field without a value runs no code. To a gate on an older Python it is a statement."""
        if sys.version_info < (3, 14):
            return source
        tree = ast.parse(source, path)
        for owner in [node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]:
            owner.body = [each for statement in owner.body for each in _with_a_line_event(statement)]
        return tree

    def watch(self, code: CodeType, prepared: bool) -> None:
        for inner in nested_codes(code):
            if (index := self.targets.traced(inner)) is not None:
                self._codes[id(inner)] = inner, index
                self._monitoring.set_local_events(self._tool, inner, self._local_events * self.on)

    def _start(self, code: CodeType, offset: int) -> None:
        self._last[id(sys._getframe(1))] = -code.co_firstlineno
        if code.co_flags & FUNCTION:
            self.arcs.add((self._codes[id(code)][1], 0, code.co_firstlineno))

    def _line(self, code: CodeType, line: int) -> None:
        frame = id(sys._getframe(1))
        self.arcs.add((self._codes[id(code)][1], self._last.get(frame, -code.co_firstlineno), line))
        self._last[frame] = line

    def _leave(self, code: CodeType, offset: int, value: object) -> None:
        if id(code) in self._codes and (last := self._last.pop(id(sys._getframe(1)), None)):
            self.arcs.add((self._codes[id(code)][1], last, -code.co_firstlineno))


def _with_a_line_event(statement: ast.stmt) -> list[ast.stmt]:
    is_bare = isinstance(statement, ast.AnnAssign) and statement.value is None
    return [ast.copy_location(ast.Pass(), statement), statement] if is_bare else [statement]
