"""Reads one test as pytest would run it: once for each row, after its set-up and fixtures."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from tracegate_validation.integrity.harness.runner_patches import tries_less
from tracegate_validation.integrity.signatures import defaults
from tracegate_validation.integrity.tests.fixtures import (
    fixture_name,
    fixture_option,
    fixtures_in,
    fixtures_of,
    import_time_effects,
    is_autouse,
    surroundings,
)
from tracegate_validation.integrity.tests.names import CodeSide
from tracegate_validation.integrity.tests.reader import StatementReader
from tracegate_validation.integrity.tests.rows import ParameterRow, combinations, listed, rows_of, table_of
from tracegate_validation.integrity.tests.spellings import TEMPORARY
from tracegate_validation.integrity.tests.swallowing import may_swallow
from tracegate_validation.integrity.tests.terms import Term, within
from tracegate_validation.integrity.tests.trace import DEFERRED, Class, Closure, Frame, State
from tracegate_validation.source.modules import Module, parameter_names
from tracegate_validation.source.statements import Function

SELF = Term("self")
SET_UP_MODULE = ("setUpModule", "setup_module", "setup_function")
SET_UP = ("setUpClass", "setup_class", "setUpTestData", "setup_method", "setUp", "asyncSetUp")
TEAR_DOWN = ("asyncTearDown", "tearDown", "teardown_method", "tearDownClass", "teardown_class")
TEAR_DOWN_MODULE = ("teardown_function", "tearDownModule", "teardown_module")
MAY_CHECK = re.compile(r"assert|raises|fail", re.I)


@dataclass(frozen=True, eq=False)
class Layout:
    """What is the same for every test of a module."""

    module: Module
    side: CodeSide

    @cached_property
    def fixtures(self) -> list[tuple[Module, Function]]:
        return [pair for each in surroundings(self.module, self.side) for pair in fixtures_of(each, self.side)]

    @cached_property
    def import_effects(self) -> list[tuple[Module, list[ast.stmt]]]:
        return [(each, import_time_effects(each)) for each in reversed(surroundings(self.module, self.side))]


class CaseReader(StatementReader):
    """Reads one test, with its marks, rows and fixtures, into a trace."""

    def __init__(self, layout: Layout, row_limit: int | None) -> None:
        super().__init__(layout.side)
        self.row_limit = row_limit
        self._layout = layout
        self._module = layout.module
        self._classes: list[Class] = []
        self._given: dict[str, Term] = {}
        self._made: dict[ast.AST, Term] = {}

    def read(self, names: tuple[str, ...]) -> frozenset[Term]:
        """Fill the trace, and return the test's marks."""
        test = self._locate(names)
        self._import()
        marks = self._marks(test)
        rows = self._rows(marks)
        start = self.trace.state
        for row in rows[: self.row_limit]:
            self.trace.state, self.attributes, self._given, self._made = start, {}, dict(row.values), {}
            self._read_row(test, [*marks, *row.marks])
        self._read_handed_over(start)
        every_mark = (*marks, *(mark for row in rows for mark in row.marks))
        return frozenset(mark for mark in every_mark if mark.name != "parametrize")

    def _locate(self, names: tuple[str, ...]) -> Closure:
        term = self.lookup(names[0], self.frame_of(self._module))
        for name in names[1:]:
            self.own_class = term.payload
            self._classes = [*term.payload.lineage, *self._classes]
            term = self.attribute(SELF, name)
        # The test's own classes are no part of its scenario.
        for each in self._classes:
            self.trace.sources.pop(each.node, None)
            self.trace.defined.pop(each.node, None)
        closure: Closure = term.payload
        return closure

    def _import(self) -> None:
        for module, import_effects in self._layout.import_effects:
            self.trace.sources.update(dict.fromkeys(import_effects, module))
            self.block(import_effects, Frame(module, self.frame_of(module)))

    def _marks(self, test: Closure) -> list[Term]:
        frames = [self.frame_of(self._module), *(each.frame for each in self._classes)]
        shared = [mark for frame in frames for mark in listed(self.own("pytestmark", frame))]
        with self.trace.aside(self.trace.state):
            own = list(self.values(test.node.decorator_list, test.frame))
        return [*own, *(mark for each in self._classes for mark in each.marks), *shared]

    def _rows(self, marks: list[Term]) -> list[ParameterRow]:
        tables = [table_of(mark) for mark in marks if mark.name == "parametrize" and mark.kind == "call"]
        if not all(tables):
            self.trace.stop("skip", *marks)
            return []
        self._may_be_empty(tables)
        return combinations(tables, self.side.is_base)

    def _may_be_empty(self, tables: list[list[ParameterRow]]) -> None:
        """Note a possible skip for each computed table, since pytest skips a test whose table is empty."""
        cells = (cell for table in tables for cell in within(*table[0].values.values()))
        self.trace.stops |= {Term("stop", cell, label="skip") for cell in cells if cell.kind == "each"}

    def _read_row(self, test: Closure, marks: list[Term]) -> None:
        self.trace.visit(test.frame.module, test.node)
        with self.trace.guarded(*(guard for mark in marks for guard in _wrapping(mark))):
            for mark in marks:
                self._apply(mark, test)
            self._set_up(marks)
            arguments = self._requested(test)
            self.trace.is_setting_up = False
            self.run(test, [], arguments)
            self.trace.is_setting_up = True
            self._run_methods(TEAR_DOWN)
            self._run_functions(TEAR_DOWN_MODULE)

    def _apply(self, mark: Term, test: Closure) -> None:
        self.stop_by_mark(mark)
        self.patch_by(mark, test.frame)
        if mark.dotted == "hypothesis.given":
            names = _parameters(test)[len(_parameters(test)) - len(mark.args) :]
            drawn = dict(zip(names, mark.args, strict=False)) | mark.keywords
            self._given |= {name: Term("each", strategy) for name, strategy in drawn.items()}
        elif mark.dotted == "hypothesis.example":
            self.trace.check(Term("row", mark))
        elif mark.name in {"expand", "data"}:
            for row in listed(mark.argument(0, "input")) if mark.name == "expand" else mark.args:
                self.trace.check(Term("row", row))
        elif mark.name == "filterwarnings" or not mark.dotted.startswith(("pytest.mark.", "unittest.skip")):
            self.trace.step(mark)

    def _set_up(self, marks: list[Term]) -> None:
        self._run_functions(SET_UP_MODULE)
        for name in self._unnamed_fixtures(marks):
            self._fixture(name)
        self._run_methods(SET_UP)

    def _unnamed_fixtures(self, marks: list[Term]) -> Iterator[str]:
        yield from (str(fixture_name(node)) for _, node in reversed(self._fixtures) if is_autouse(node))
        yield from (arg.text for mark in marks if mark.name == "usefixtures" for arg in mark.args)

    def _run_functions(self, names: tuple[str, ...]) -> None:
        for name in names:
            function = self.own(name, self.frame_of(self._module))
            if function and function.kind == "function":
                self.run(function.payload, [], {})

    def _run_methods(self, names: tuple[str, ...]) -> None:
        for name in names if self.own_class else ():
            method = self.attribute(SELF, name)
            if method.kind == "function":
                self.run(method.payload, [], {})

    @cached_property
    def _fixtures(self) -> list[tuple[Frame, Function]]:
        """The fixtures within the test's reach, the nearest first."""
        own = [(each.frame, node) for each in self._classes for node in fixtures_in(each.node.body)]
        return own + [(self.frame_of(module), node) for module, node in self._layout.fixtures]

    def _requested(self, closure: Closure) -> dict[str, Term]:
        return {name: self._fixture(name, closure.node) for name in _parameters(closure)}

    def _fixture(self, name: str, asker: ast.AST | None = None) -> Term:
        fixture = self._nearest(name, asker)
        # A row's value hides the fixture of its name, unless it is meant for that fixture.
        if name in self._given and not (fixture and "request" in parameter_names(fixture.node)):
            return self._given[name]
        if fixture is None:
            return TEMPORARY if name in {"tmp_path", "tmpdir"} else Term("fixture", label=name)
        if fixture.node not in self._made:
            # So that fixtures which ask for each other come to an end.
            self._made[fixture.node] = Term("fixture", label=name)
            self._made[fixture.node] = self._make(fixture, name)
        return self._made[fixture.node]

    def _nearest(self, name: str, asker: ast.AST | None) -> Closure | None:
        for frame, node in self._fixtures:
            if fixture_name(node) == name and node is not asker:
                return Closure(node, frame, SELF if frame.body_of else None)
        return None

    def _make(self, fixture: Closure, name: str) -> Term:
        self.trace.sources[fixture.node] = fixture.frame.module
        arguments = self._requested(fixture)
        if name in self._given:
            arguments["request"] = Term("request", self._given[name])
        elif params := fixture_option(fixture.node, "params"):
            for row in rows_of(["param"], self.value(params, fixture.frame), False):
                self._check_row(row, fixture)
        return self.run(fixture, [], arguments)

    def _check_row(self, row: ParameterRow, fixture: Closure) -> None:
        with self.trace.aside(self.trace.state):
            self.trace.visit(fixture.frame.module, fixture.node)
            for mark in row.marks:
                self.stop_by_mark(mark)
            self.trace.check(Term("row", *row.values.values()))

    def _read_handed_over(self, start: State) -> None:
        """Read the assertions in callbacks and fakes, which the test does not call itself."""
        seen: set[ast.AST] = set()
        while waiting := [term for node, term in self.trace.defined.items() if node not in seen]:
            seen.update(self.trace.defined)
            for closure in (closure for term in waiting for closure in self._functions_of(term)):
                if self._is_unread_checker(closure):
                    with self.trace.aside(replace(start, guards=frozenset({DEFERRED}))):
                        self.run(closure, [], {})

    def _is_unread_checker(self, closure: Closure) -> bool:
        is_unread = closure.node not in self.trace.called and not closure.node.name.startswith("test_")
        return is_unread and bool(MAY_CHECK.search(closure.frame.module.text(closure.node)))

    def _functions_of(self, term: Term) -> Iterator[Closure]:
        if term.kind == "function":
            yield term.payload
        elif term.payload not in self._classes:
            methods = (node for node in term.payload.node.body if isinstance(node, Function))
            yield from (Closure(node, term.payload.frame) for node in methods)


def _parameters(closure: Closure) -> list[str]:
    """Return the parameters that pytest fills in."""
    names = parameter_names(closure.node)[1 if closure.receiver else 0 :]
    return [name for name in names if name not in defaults(closure.node.args)]


def _wrapping(mark: Term) -> Iterator[Term]:
    """Yield a guard for a decorator that may keep the test's failure from showing, or its body from running."""
    if mark.kind in {"function", "Lambda", "either"} and not _calls_through(mark):
        yield Term("wrapped", mark)
    if mark.dotted == "hypothesis.settings":
        yield from (Term("wrapped", value) for name, value in mark.keywords.items() if tries_less(name, value.payload))
    if mark.name in {"flaky", "contextmanager"}:
        yield Term("wrapped", label=mark.name)


def _calls_through(decorator: Term) -> bool:
    """Tell whether a decorator of the tests plainly gives back the test, or a function that only wraps it."""
    if decorator.kind != "function":
        return False
    node = decorator.payload.node
    test = parameter_names(node)[:1]
    uses = (
        getattr(part, "func", None) or getattr(part, "value", None)
        for part in ast.walk(node)
        if isinstance(part, ast.Call | ast.Return)
    )
    is_branched = any(isinstance(part, ast.If | ast.IfExp) for part in ast.walk(node))
    return any([getattr(use, "id", None)] == test for use in uses) and not is_branched and not may_swallow(node)
