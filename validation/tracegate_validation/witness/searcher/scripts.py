"""Defines a script: statements that call the project, with literals that can be varied without compiling again."""

import ast
import copy
import enum
import pickle
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from .spelling import Names, UnwritableError

# The name under which a running script finds its run.
RUN = "_tracegate_run"
BLOCKS = ("body", "orelse", "finalbody")
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
NO_LITERAL: Any = object()


class Passing(enum.Enum):
    DROPPED = "the argument is left out"
    BY_NAME = "the last positional argument is passed under this name"


class Input(NamedTuple):
    """One way to run a script."""

    values: tuple[Any, ...]
    # Keyword arguments to set: the number of the call, the name, and a value, DROPPED or BY_NAME.
    keywords: tuple[tuple[int, str, Any], ...] = ()
    # The numbers of the statements to leave out.
    off: frozenset[int] = frozenset()


class Setting(NamedTuple):
    """An attribute outside the script that a search may give another value for one run."""

    owner: Any
    attribute: str
    value: Any
    spelling: str


def copy_of(body: list[ast.stmt]) -> list[ast.stmt]:
    """Copy the statements, several times as fast as `deepcopy`."""
    copied: list[ast.stmt] = pickle.loads(pickle.dumps(body))
    return copied


class Script:
    """Its nodes are numbered in place: a statement has `number`, a call `site` and a literal `slot`."""

    def __init__(self, body: list[ast.stmt], names: Names, objects: dict[str, Any], test: str) -> None:
        self.names = names
        # Live objects that it uses, and that cannot be written down.
        self.objects = objects
        self.test = test
        # Those of them that each run gets a copy of.
        self.copied: list[str] = []
        # Its first statements, and their slots, assign these.
        self.settings: list[Setting] = []
        self.body = body
        self.statements: list[ast.stmt] = []
        self.values: list[Any] = []
        self.calls: list[ast.Call] = []
        # By slot and by call: the number of the statement that it is in.
        self.slot_homes: list[int] = []
        self.call_homes: list[int] = []
        # The slots that hold a class that is called. They are varied apart from the literals.
        self.class_slots: list[int] = []
        everywhere = (node for statement in body for node in ast.walk(statement))
        self._assigned = {name for node in everywhere for name in _assigned_by(node)} | set(objects)
        self._number(body)
        self.locals = {name for statement in self.statements for name in bound_by(statement)} | set(objects)
        # The statements that run only if a search puts them in.
        self.optional = frozenset(
            each for node in body if "optional" in vars(node) for each in self.with_inner(vars(node)["number"])
        )
        self.mentioned = [sorted(_own_names(statement) & self.locals) for statement in self.statements]
        module = ast.fix_missing_locations(ast.Module(_Instrumented().block(copy_of(body)), []))
        self.code = compile(module, "<script>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)

    def _number(self, body: list[ast.stmt]) -> None:
        for statement in body:
            number = vars(statement)["number"] = len(self.statements)
            self.statements.append(statement)
            for part in _head(statement):
                self._find_slots(part, number)
            for block in _blocks(statement):
                self._number(block)

    def _find_slots(self, node: ast.AST, home: int) -> None:
        if isinstance(node, ast.JoinedStr | ast.pattern | ast.arg) or _is_docstring(node):
            return
        if (value := self._literal(node)) is not NO_LITERAL:
            self._add_slot(node, value, home)
            return
        if isinstance(node, ast.Call) and not (isinstance(node.func, ast.Name) and node.func.id == "super"):
            vars(node)["site"] = len(self.calls)
            self.calls.append(node)
            self.call_homes.append(home)
            self._find_class(node.func, home)
        for child in ast.iter_child_nodes(node):
            if child is not getattr(node, "annotation", None) and child is not getattr(node, "returns", None):
                self._find_slots(child, home)

    def _add_slot(self, node: ast.AST, value: Any, home: int) -> None:
        vars(node)["slot"] = len(self.values)
        self.values.append(value)
        self.slot_homes.append(home)

    def _find_class(self, callee: ast.expr, home: int) -> None:
        name = callee.id if isinstance(callee, ast.Name) else ""
        value = self.names.values.get(name)
        if isinstance(value, type) and value.__mro__[2:] and name not in self._assigned:
            self.class_slots.append(len(self.values))
            self._add_slot(callee, value, home)

    def _literal(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.expr) or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            return NO_LITERAL
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            owner = self.names.values.get(node.value.id)
            return owner.__members__.get(node.attr, NO_LITERAL) if isinstance(owner, enum.EnumMeta) else NO_LITERAL
        try:
            value = ast.literal_eval(node)
        except (ValueError, TypeError):
            return NO_LITERAL
        return NO_LITERAL if value is ... or self.names.is_private(ascii(value)) else value

    def with_settings(self, settings: list[Setting]) -> "Script":
        """Return a script that may begin by assigning the settings."""
        if not settings:
            return self
        lines = ast.parse("\n".join(f"{each.spelling} = {each.value!r}" for each in settings)).body
        script = Script(as_optional(lines) + copy_of(self.body), self.names, self.objects, self.test)
        script.copied, script.settings = self.copied, settings
        return script

    def assigned_settings(self, given: Input) -> list[Setting]:
        return [each for number, each in enumerate(self.settings) if number not in given.off]

    @property
    def as_written(self) -> Input:
        return Input(tuple(self.values), off=self.optional)

    def with_inner(self, number: int) -> set[int]:
        """Return the statement's number and those of the statements inside it."""
        return {vars(each)["number"] for each in ast.walk(self.statements[number]) if "number" in vars(each)}

    def needed_for(self, number: int, constants: set[str]) -> set[int]:
        """Return the statements that may bear on this one or show its effects: all that share an object with it.

        Of those that share one of the `constants`, whose values cannot be altered, only the assignment is needed.
        """
        groups = [self.with_inner(vars(statement)["number"]) for statement in self.body]
        names = [{name for each in group for name in self.mentioned[each]} for group in groups]
        chosen = [next(place for place, group in enumerate(groups) if number in group)]
        for place in chosen:
            linked = [other for other, each in enumerate(names) if (each & names[place]) - constants]
            for name in sorted(names[place] & constants):
                binding = (other for other in reversed(range(place)) if name in self._bound_in(groups[other]))
                linked += islice(binding, 1)
            chosen += [other for other in dict.fromkeys(linked) if other not in chosen]
        return {each for place in chosen for each in groups[place]}

    def _bound_in(self, numbers: set[int]) -> set[str]:
        return {name for number in numbers for name in bound_by(self.statements[number])}

    def spelt_out(self, given: Input) -> list[ast.stmt]:
        """Return the statements that run with this input, as plain Python."""
        return _SpeltOut(self, given).block(copy.deepcopy(self.body))

    def node_for(self, value: Any) -> ast.expr:
        if (source := self.names.written(value)) is None:
            raise UnwritableError
        return ast.parse(source, mode="eval").body


def as_optional(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Return copies of the statements that a script runs only if a search puts them in."""
    copies = copy.deepcopy(statements)
    for statement in copies:
        vars(statement)["optional"] = True
    return copies


def bound_by(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, DEFINITIONS):
        yield statement.name
    elif isinstance(statement, ast.Import | ast.ImportFrom):
        yield from (alias.asname or alias.name.partition(".")[0] for alias in statement.names)
    else:
        names = (node for part in _head(statement) for node in ast.walk(part) if isinstance(node, ast.Name))
        yield from (node.id for node in names if isinstance(node.ctx, ast.Store))


def _assigned_by(node: ast.AST) -> Iterable[str]:
    return [node.arg] if isinstance(node, ast.arg) else bound_by(node) if isinstance(node, ast.stmt) else ()


def _own_names(statement: ast.stmt) -> set[str]:
    nodes = (node for part in _head(statement) for node in ast.walk(part))
    return {node.id for node in nodes if isinstance(node, ast.Name)}.union(bound_by(statement))


def _blocks(statement: ast.stmt) -> list[list[ast.stmt]]:
    return (
        []
        if isinstance(statement, DEFINITIONS)
        else [vars(statement)[name] for name in BLOCKS if name in vars(statement)]
    )


def _head(statement: ast.stmt) -> list[ast.AST]:
    """Return the statement's parts, less the blocks of statements that are numbered by themselves."""
    inner = {id(each) for block in _blocks(statement) for each in block}
    return [child for child in ast.iter_child_nodes(statement) if id(child) not in inner]


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _of_run(name: str) -> ast.expr:
    return ast.Attribute(ast.Name(RUN, ast.Load()), name, ast.Load())


def _call_run(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(_of_run(name), list(arguments), [])


class _Rewriter(ast.NodeTransformer):
    def block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        results = [self.visit(statement) for statement in body]
        return [each for each in results if each]


class _Instrumented(_Rewriter):
    """Makes each literal, call and statement go through the run."""

    def visit(self, node: ast.AST) -> Any:
        marks = vars(node)
        if "slot" in marks:
            return _call_run("value", ast.Constant(marks["slot"]))
        if isinstance(node, ast.Nonlocal):
            # The script's own names are global.
            return ast.Global(node.names)
        self.generic_visit(node)
        if isinstance(node, ast.Call) and "site" in marks:
            node.func = _call_run("callee", ast.Constant(marks["site"]), node.func)
        return self._statement(node, marks["number"]) if isinstance(node, ast.stmt) and "number" in marks else node

    def _statement(self, node: ast.stmt, number: int) -> ast.stmt:
        if isinstance(node, ast.Return):
            node = ast.Expr(_call_run("stop"))
        elif isinstance(node, ast.Expr):
            node.value = _call_run("see", node.value, ast.Constant(isinstance(node.value, ast.Call)))
        if not _blocks(node):
            node = ast.With([ast.withitem(_call_run("step", ast.Constant(number)))], [node])
        return ast.If(ast.Compare(ast.Constant(number), [ast.NotIn()], [_of_run("off")]), [node], [])


class _SpeltOut(_Rewriter):
    def __init__(self, script: Script, given: Input) -> None:
        self._script = script
        self._given = given

    def visit(self, node: ast.AST) -> Any:
        marks, script, given = vars(node), self._script, self._given
        if marks.get("number") in given.off:
            return None
        if "slot" in marks:
            value = given.values[marks["slot"]]
            return node if value is script.values[marks["slot"]] else script.node_for(value)
        self.generic_visit(node)
        if isinstance(node, ast.Call):
            for _, name, value in (each for each in given.keywords if each[0] == marks.get("site")):
                node.keywords = [each for each in node.keywords if each.arg != name]
                if value is not Passing.DROPPED:
                    passed = node.args.pop() if value is Passing.BY_NAME else script.node_for(value)
                    node.keywords.append(ast.keyword(name, passed))
        if marks.get("body") == []:
            marks["body"] = [ast.Pass()]
        return node
