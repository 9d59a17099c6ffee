"""Runs a function on unknown values, and lists what it does in order. Each question about a value gets a drawn answer.

Two versions that are given the same answers, and always do the same things, are one function written in two ways.
"""

import ast
import random
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tracegate_validation.mutation.suppress.effects import PURE_BUILTINS
from tracegate_validation.source.scopes import defaults
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import is_spread, last_name
from tracegate_validation.undo.lint_fixes import OPPOSITES, dump

STRING_METHODS = frozenset(name for name in dir(str) if not name.startswith("_"))
MOST_TURNS = 2
MOST_STEPS = 3000
MOST_DEPTH = 6
CHANCE_OF_RAISING = 0.1
EMPTY_CONTAINER = re.compile(r"collections\.((Counter|OrderedDict|deque)\(\)|defaultdict\((dict|int|list|set)\))")
CONSTANTS = {True: "True", False: "False", None: "None"}


@dataclass(eq=False)
class Collection:
    """A list, set or dictionary that the function is building. Once other code has it, it is only a `name`."""

    kind: str
    items: list[Any] = field(default_factory=list)
    name: str | None = None


Value = str | Collection


@dataclass
class World:
    """The answers of one run, which both versions share."""

    draw: random.Random
    bias: float
    _names: dict[Hashable, str] = field(default_factory=dict)
    _answers: dict[str, bool] = field(default_factory=dict)

    def name(self, *parts: Hashable) -> str:
        return self._names.setdefault(parts, f"#{len(self._names)}")

    def answer(self, question: str, chance: float | None = None) -> bool:
        if question not in self._answers:
            self._answers[question] = self.draw.random() < (chance or self.bias)
        return self._answers[question]


class Jump(Exception):
    """Leaves a block, by `return`, `raise`, `break` or `continue`."""

    def __init__(self, kind: type, value: Value = "") -> None:
        self.kind, self.value = kind, value


class CannotFollowError(Exception):
    """The function is too long, or does something that a dry run has no meaning for."""


def only_reads(call: ast.Call) -> bool:
    """Tell whether it calls a pure built-in or a string's method."""
    return getattr(call.func, "id", "") in PURE_BUILTINS or getattr(call.func, "attr", "") in STRING_METHODS


def helper_called(call: ast.Call, helpers: Mapping[str, Function]) -> Function | None:
    """Return the helper that the call is to, if it is to one."""
    match call.func:
        case ast.Name(id=name) | ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name):
            return helpers.get(name.rpartition(":")[2]) if "." not in name.rpartition(":")[2] else None
    return None


class DryRun:
    """One run of one version. `helpers` are followed into; every other call is something that the function does."""

    def __init__(self, world: World, helpers: Mapping[str, Function], reached: set[ast.AST]) -> None:
        self._world, self._helpers, self._reached = world, helpers, reached
        self._done: list[Hashable] = []
        # What it looked at since it last did something. The order of these makes no difference.
        self._seen: set[str] = set()
        self._variables: dict[str, Value] = {}
        self._shared: set[str] = set()
        self._guards = self._depth = self._steps = self._containers = 0

    def acts(self, function: Function) -> list[Hashable]:
        """Return all that the function does, and how it ends."""
        try:
            self._block(function.body)
            raise Jump(ast.Return, CONSTANTS[None])
        except Jump as end:
            self._guards = 0
            self._do(end.kind.__name__, end.value)
        return self._done

    def _name(self, *parts: Any) -> str:
        return self._world.name(*(self._plain(each) if isinstance(each, Collection) else each for each in parts))

    def _plain(self, built: Collection) -> str:
        return built.name or self._name(built.kind, *built.items)

    def _may_raise(self, act: str) -> str:
        if self._guards and self._world.answer(self._name("raises", act), CHANCE_OF_RAISING):
            raise Jump(ast.Raise, self._name("error", act))
        return act

    def _look(self, *parts: Any) -> str:
        self._seen.add(seen := self._name(len(self._done), *parts))
        return self._may_raise(seen)

    def _do(self, *parts: Any) -> str:
        act = self._name(len(self._done), *parts)
        for built in (each for each in parts if isinstance(each, Collection)):
            built.name = self._plain(built)
        self._done.append((frozenset(self._seen), act))
        self._seen.clear()
        return self._may_raise(act)

    def _is_true(self, value: Value) -> bool:
        if isinstance(value, Collection) and not value.name:
            return bool(value.items)
        if value in CONSTANTS.values():
            return value == CONSTANTS[True]
        return self._world.answer(self._name("true", len(self._done), value))

    def _block(self, block: Sequence[ast.stmt]) -> None:
        for node in block:
            self._reached.add(node)
            self._steps += 1
            if self._steps > MOST_STEPS:
                raise CannotFollowError
            self._method("_run_", node)(node)

    def _method(self, prefix: str, node: ast.AST) -> Callable[[Any], Any]:
        kind = type(node).__name__.removeprefix("Async").lower()
        found: Callable[[Any], Any] = getattr(self, prefix + kind, None) or getattr(self, prefix + "other")
        return found

    def _run_other(self, node: ast.stmt) -> None:
        if isinstance(node, ast.Break | ast.Continue):
            raise Jump(type(node))
        if isinstance(node, Function | ast.ClassDef):
            self._variables[node.name] = self._opaque(node)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            self._shared.update(node.names)
        elif isinstance(node, ast.Delete | ast.Assert):
            self._do(self._opaque(node))
        else:
            raise CannotFollowError

    def _run_expr(self, node: ast.Expr) -> None:
        self._value(node.value)

    def _run_return(self, node: ast.Return) -> None:
        raise Jump(ast.Return, self._value(node.value))

    def _run_raise(self, node: ast.Raise) -> None:
        raise Jump(ast.Raise, self._value(node.exc) if node.exc else self._variables.get(" error", "active error"))

    def _run_assign(self, node: ast.Assign) -> None:
        value = self._value(node.value)
        for target in node.targets:
            self._assign(target, value)

    def _run_augassign(self, node: ast.AugAssign) -> None:
        self._assign(
            node.target, self._do("in place", dump(node.op), self._value(node.target), self._value(node.value))
        )

    def _assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name) and target.id.isidentifier() and target.id not in self._shared:
            self._variables[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            for each, part in zip(target.elts, self._unpacked(value, target), strict=True):
                self._assign(each.value if isinstance(each, ast.Starred) else each, part)
        elif isinstance(target, ast.Subscript):
            self._store_item(self._value(target.value), self._value(target.slice), value)
        else:
            self._do("store", last_name(target), self._value(getattr(target, "value", None)), value)

    def _store_item(self, owner: Value, key: Value, value: Value) -> None:
        if isinstance(owner, Collection) and owner.kind == "Dict" and not owner.name:
            owner.items += [key, value]
        else:
            self._do("store", owner, key, value)

    def _unpacked(self, value: Value, target: ast.Tuple | ast.List) -> list[Value]:
        shape = tuple(isinstance(each, ast.Starred) for each in target.elts)
        if isinstance(value, Collection) and value.kind == "Tuple" and shape == (False,) * len(value.items):
            return value.items
        whole = self._look("unpack", value, shape)
        return [self._name(whole, index) for index in range(len(shape))]

    def _run_if(self, node: ast.If) -> None:
        self._block(node.body if self._is_true(self._value(node.test)) else node.orelse)

    def _run_for(self, node: ast.For) -> None:
        turns = (self._assign(node.target, item) for item in self._items(node.iter, type(node).__name__))  # type: ignore[func-returns-value]
        self._loop(turns, node)

    def _run_while(self, node: ast.While) -> None:
        self._loop(self._turns(node.test), node)

    def _turns(self, test: ast.expr) -> Iterator[None]:
        for _ in range(MOST_TURNS + 1):
            if not self._is_true(self._value(test)):
                return
            yield None
        raise Jump(ast.While, self._name("goes on", *sorted(map(self._name, self._variables.values()))))

    def _loop(self, turns: Iterator[None], node: ast.For | ast.While) -> None:
        for _ in turns:
            try:
                self._block(node.body)
            except Jump as jump:
                if jump.kind is ast.Break:
                    return
                if jump.kind is not ast.Continue:
                    raise
        self._block(node.orelse)

    def _items(self, node: ast.expr, kind: str) -> Iterator[Value]:
        source = self._value(node)
        if isinstance(source, Collection) and source.kind in {"List", "Tuple"} and not source.name:
            yield from list(source.items)
            return
        going = self._look(kind, source)
        for turn in range(MOST_TURNS):
            if not self._world.answer(self._name("more", going, turn), 0.7):
                return
            yield self._name("item", going, turn)

    def _run_with(self, node: ast.With) -> None:
        managers = [self._enter(node, item) for item in node.items]
        jump = self._guarded(node.body)
        error = jump.value if jump and jump.kind is ast.Raise else None
        ends = [self._do("leave", each, error) for each in reversed(managers)]
        if jump and not (error and "suppress" in dump(node.items) and self._is_true(ends[0])):
            raise jump

    def _enter(self, node: ast.With, item: ast.withitem) -> str:
        manager = self._do(type(node).__name__, self._value(item.context_expr))
        if item.optional_vars:
            self._assign(item.optional_vars, manager)
        return manager

    def _guarded(self, block: Sequence[ast.stmt]) -> Jump | None:
        """Run a block in which anything may raise, and return how it was left, unless it ran to its end."""
        self._guards += 1
        try:
            self._block(block)
        except Jump as jump:
            return jump
        finally:
            self._guards -= 1
        return None

    def _run_try(self, node: ast.Try) -> None:
        jump = self._guarded(node.body)
        rest = node.orelse if jump is None else self._handler(node, jump)
        if rest is not None and node.finalbody:
            jump = self._guarded(rest)
        elif rest is not None:
            jump = None
            self._block(rest)
        self._block(node.finalbody)
        if jump:
            raise jump

    def _handler(self, node: ast.Try, jump: Jump) -> list[ast.stmt] | None:
        for handler in node.handlers if jump.kind is ast.Raise else ():
            if handler.type is None or self._world.answer(self._name("caught", jump.value, dump(handler.type)), 0.5):
                self._variables |= {" error": jump.value, handler.name or "_": jump.value}
                return handler.body
        return None

    def _run_match(self, node: ast.Match) -> None:
        subject = self._value(node.subject)
        for case in node.cases:
            if self._matches(subject, case.pattern) and (case.guard is None or self._is_true(self._value(case.guard))):
                self._block(case.body)
                return

    def _matches(self, subject: Value, pattern: ast.pattern) -> bool:
        """Tell whether the pattern matches, and if it does bind its names."""
        match = self._name("case", subject, dump(pattern))
        if not ((isinstance(pattern, ast.MatchAs) and not pattern.pattern) or self._world.answer(match)):
            return False
        names = (getattr(each, "name", None) or getattr(each, "rest", None) for each in ast.walk(pattern))
        self._variables |= {name: self._name(match, name) for name in names if name}
        return True

    def _value(self, node: ast.AST | None) -> Value:
        if node is None:
            return CONSTANTS[None]
        self._reached.add(node)
        value: Value = self._method("_of_", node)(node)
        return value

    def _of_other(self, node: ast.expr) -> Value:
        parts = [
            self._name(*map(self._value, value))
            if isinstance(value, list)
            else self._value(value)
            if isinstance(value, ast.expr)
            else dump(value)
            for name, value in ast.iter_fields(node)
            if name != "ctx"
        ]
        acts = isinstance(node, ast.Await | ast.Yield | ast.YieldFrom)
        return (self._do if acts else self._look)(type(node).__name__, *parts)

    def _opaque(self, node: ast.AST) -> str:
        """Name code that runs later, by its text and the values that it can see."""
        names = sorted({each.id for each in ast.walk(node) if isinstance(each, ast.Name)})
        return self._name(dump(node), *(self._variables.get(name) for name in names))

    def _of_lambda(self, node: ast.Lambda) -> Value:
        return self._opaque(node)

    def _of_await(self, node: ast.Await) -> Value:
        if isinstance(node.value, ast.Call) and isinstance(
            helper := helper_called(node.value, self._helpers), ast.AsyncFunctionDef
        ):
            return self._followed(helper, node.value)
        return self._of_other(node)

    def _of_constant(self, node: ast.Constant) -> Value:
        return dump(node)

    def _of_name(self, node: ast.Name) -> Value:
        if node.id in self._variables:
            return self._variables[node.id]
        return self._name(node.id, len(self._done) if node.id in self._shared else None)

    def _of_namedexpr(self, node: ast.NamedExpr) -> Value:
        self._assign(node.target, value := self._value(node.value))
        return value

    def _of_ifexp(self, node: ast.IfExp) -> Value:
        return self._value(node.body if self._is_true(self._value(node.test)) else node.orelse)

    def _of_boolop(self, node: ast.BoolOp) -> Value:
        for each in node.values[:-1]:
            if self._is_true(value := self._value(each)) == isinstance(node.op, ast.Or):
                return value
        return self._value(node.values[-1])

    def _of_unaryop(self, node: ast.UnaryOp) -> Value:
        is_not = isinstance(node.op, ast.Not)
        return CONSTANTS[not self._is_true(self._value(node.operand))] if is_not else self._of_other(node)

    def _of_compare(self, node: ast.Compare) -> Value:
        left = self._value(node.left)
        for op, each in zip(node.ops, node.comparators, strict=True):
            right = self._value(each)
            if not self._holds(left, type(op), right):
                return CONSTANTS[False]
            left = right
        return CONSTANTS[True]

    def _holds(self, left: Value, op: type, right: Value) -> bool:
        if op in {ast.NotEq, ast.IsNot, ast.NotIn, ast.GtE, ast.LtE}:
            return not self._holds(left, {**OPPOSITES, ast.GtE: ast.Lt, ast.LtE: ast.Gt}[op], right)
        if op is ast.Gt:
            return self._holds(right, ast.Lt, left)
        if op is ast.Is and (
            left == right or not any(isinstance(each, str) and each[0] == "#" for each in (left, right))
        ):
            return left == right
        return self._world.answer(self._name(op.__name__, None if op is ast.Is else len(self._done), left, right))

    def _of_list(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        built = Collection(type(node).__name__, list(map(self._value, node.elts)))
        return self._plain(built) if any(isinstance(each, ast.Starred) for each in node.elts) else built

    _of_tuple = _of_set = _of_list

    def _of_dict(self, node: ast.Dict) -> Value:
        pairs = zip(node.keys, node.values, strict=True)
        return Collection("Dict", [self._value(each) if each else "**" for pair in pairs for each in pair])

    def _of_listcomp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
        built, outer = Collection(type(node).__name__.removesuffix("Comp")), dict(self._variables)
        parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        for _ in self._rounds(node.generators):
            built.items += map(self._value, parts)
        self._variables = outer
        return built

    _of_setcomp = _of_dictcomp = _of_generatorexp = _of_listcomp

    def _rounds(self, generators: Sequence[ast.comprehension]) -> Iterator[None]:
        if not generators:
            yield None
            return
        for item in self._items(generators[0].iter, "AsyncFor" if generators[0].is_async else "For"):
            self._assign(generators[0].target, item)
            if all(self._is_true(self._value(test)) for test in generators[0].ifs):
                yield from self._rounds(generators[1:])

    def _of_call(self, node: ast.Call) -> Value:
        if isinstance(helper := helper_called(node, self._helpers), ast.FunctionDef):
            return self._followed(helper, node)
        if EMPTY_CONTAINER.fullmatch(spelt := ast.unparse(node)):
            self._containers += 1
            return self._name(spelt, self._containers)
        method = getattr(node.func, "attr", None)
        owner = self._value(vars(node.func)["value"] if method else node.func)
        arguments = [
            *map(self._value, node.args),
            *(self._name(each.arg, self._value(each.value)) for each in node.keywords),
        ]
        if (known := self._of_known_call(node.func, owner, arguments)) is not None:
            return known
        is_error = last_name(node.func).endswith(("Error", "Exception"))
        return (self._look if only_reads(node) or is_error else self._do)("call", method, owner, *arguments)

    def _of_known_call(self, callee: ast.expr, owner: Value, arguments: list[Value]) -> Value | None:
        match dump(callee), arguments:
            case "Name('set')", []:
                return Collection("Set")
            case "Name('bool')", [value]:
                return CONSTANTS[self._is_true(value)]
            case _, [item] if (
                isinstance(owner, Collection)
                and not owner.name
                and (owner.kind, getattr(callee, "attr", None)) in {("List", "append"), ("Set", "add")}
            ):
                owner.items.append(item)
                return CONSTANTS[None]
        return None

    def _followed(self, helper: Function, call: ast.Call) -> Value:
        given = self._arguments(helper, call)
        outer, self._variables = self._variables, given
        self._depth += 1
        try:
            self._block(helper.body)
        except Jump as jump:
            if jump.kind is not ast.Return:
                raise
            return jump.value
        finally:
            self._variables = outer
            self._depth -= 1
        return CONSTANTS[None]

    def _arguments(self, helper: Function, call: ast.Call) -> dict[str, Value]:
        signature = helper.args
        if is_spread(call) or signature.vararg or signature.kwarg or self._depth >= MOST_DEPTH:
            raise CannotFollowError
        values = list(map(self._value, _positional(helper, call)))
        given = {each.arg: self._value(value) for each, value in defaults(signature).items()}
        given.update(zip((each.arg for each in (*signature.posonlyargs, *signature.args)), values, strict=False))
        return given | {each.arg or "": self._value(each.value) for each in call.keywords}


def _positional(helper: Function, call: ast.Call) -> list[ast.expr]:
    """Return the arguments that the helper gets by position, after the object if it is a method."""
    is_bound = isinstance(call.func, ast.Attribute) and "staticmethod" not in dump(helper.decorator_list)
    return [vars(call.func)["value"], *call.args] if is_bound else call.args
