"""Records arcs between lines, in changed code only, as coverage.py's own tracers would."""

import ast
from collections.abc import Iterator
from types import CodeType

from . import flags, markers, parts
from .targets import Scope, Targets

# The target's index, and the two lines. (index, 0, first line) says that a function was entered.
# With `parts.PART` in the middle it names a part of a statement.
Arc = tuple[int, int, int]
FUNCTION = 0x2  # CO_NEWLOCALS


def nested_codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_codes(constant)


def _functions(node: ast.AST) -> Iterator[markers.Function]:
    for block in ("body", "handlers", "cases", "orelse", "finalbody"):
        for child in getattr(node, block, ()):
            if isinstance(child, markers.Function):
                yield child
            yield from _functions(child)


class Tracer:
    def __init__(self, targets: Targets) -> None:
        self.targets = targets
        self.arcs: set[Arc] = set()
        self.on = False
        # Only coverage needs them. To tell which tests reach a line, they would make the first test look special.
        self.wants_branches = True
        markers.Seen(self)
        self._watcher = parts.Watcher(self)

    def start(self) -> None:
        self.on = True

    def stop(self) -> None:
        self.on = False

    def start_over(self, arcs: set[Arc]) -> None:
        """Record into `arcs` from now on."""
        self.arcs = arcs
        self._watcher.counts.clear()
        flags.raise_all()

    def prepare(self, source: bytes, path: str) -> ast.Module:
        """What to compile for a target. Its changed functions get markers, where those can stand in for tracing."""
        tree, scopes = ast.parse(source, path), self.targets.scopes(path)
        for function in list(_functions(tree)):
            if scope := scopes.get((min(part.lineno for part in (function, *function.decorator_list)), function.name)):
                if markers.can_mark(function):
                    markers.mark(function, *scope)
                else:
                    self.prepare_traced(function)
        if (1, "<module>") in scopes:
            self.prepare_traced(tree)
        return tree

    def prepare_traced(self, scope: ast.Module | markers.Function) -> None:
        """Make ready a module, or a function without markers."""

    def traced(self, code: CodeType) -> Scope | None:
        return None if markers.is_marked(code) else self.targets.traced(code)

    def watch(self, code: CodeType, prepared: bool) -> None:
        """A target's code is about to be run."""

    def take(self, lasting: bool = False) -> set[Arc]:
        """The arcs since the last call. `lasting` says that what began meanwhile may go on in later tests."""
        arcs = self.arcs
        self.start_over(set())
        # A copy, since another thread may still be adding to the set.
        return arcs.copy()
