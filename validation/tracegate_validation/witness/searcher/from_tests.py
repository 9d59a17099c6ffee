"""Turns a test into a script: what the test does, with each assertion replaced by the values that it looks at."""

import ast
import copy
import keyword
from collections.abc import Iterator
from types import FrameType, MethodType
from typing import Any

from .scripts import DEFINITIONS, Script, as_optional, bound_by, copy_of
from .spelling import Names
from .switching import Function, first_line, parsed

# The methods through which a comparison is itself a call of the project.
COMPARING = frozenset({"__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__contains__", "__bool__"})
EXPECTING = ("raises", "warns", "deprecated_call", "assertRaises", "assertWarns", "catch_warnings", "subTest")
UNITTEST_OPERATORS = {
    "Equal": ast.Eq,
    "NotEqual": ast.NotEq,
    "In": ast.In,
    "NotIn": ast.NotIn,
    "Less": ast.Lt,
    "Greater": ast.Gt,
}
LONGEST_CONSTANT = 600
MOST_ROUNDS = 8
MOST_REPEATS = 6


def script_of_test(frame: FrameType, test: str, names: Names, keeps_comparisons: bool) -> Script | None:
    """Make the script of the test function that is about to run in `frame`."""
    code = frame.f_code
    nodes = (node for node, _ in parsed(code.co_filename).functions)
    node = next((each for each in nodes if each.name == code.co_name and first_line(each) == code.co_firstlineno), None)
    if node is None:
        return None
    given = dict(frame.f_locals)
    body = _Plain(keeps_comparisons).block(copy_of(node.body))
    if "self" in given:
        body = _OwnAttributes(given, names, _read(body)).block(body)
    bound = {name for statement in body for name in bound_by(statement)}
    constants = {
        name: value for name, value in frame.f_globals.items() if type(value) in (str, bytes, int, list, dict, tuple)
    }
    opening, objects, read = [], {}, _read(body)
    for name, value in (constants | given).items():
        if name in read and (name in given or name not in bound):
            source = names.written(value) if name != "self" else None
            if source and (name in given or len(source) < LONGEST_CONSTANT):
                opening += ast.parse(f"{name} = {source}").body
            elif name in given:
                objects[name] = value
    # What the test did before may come out otherwise the second time.
    repeatable = {ast.dump(each): each for each in body if _is_action(each)}
    # The last statement shows what a block prints as it ends.
    ending = [*as_optional(list(repeatable.values())[:MOST_REPEATS]), ast.Pass()]
    return Script(opening + body + ending, names, objects, test)


def _is_action(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Attribute()) | ast.Subscript()) | ast.Delete():
            return True
    return isinstance(statement, ast.Assign) and not isinstance(statement.targets[0], ast.Name | ast.Tuple)


def _read(body: list[ast.stmt]) -> set[str]:
    return {node.id for statement in body for node in ast.walk(statement) if isinstance(node, ast.Name)}


def _called(node: ast.AST) -> str:
    """Return the last name of what the node calls."""
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "attr", None) or getattr(function, "id", ""))


class _Plain:
    """Takes the checks out of a test's statements."""

    def __init__(self, keeps_comparisons: bool) -> None:
        self._keeps_comparisons = keeps_comparisons
        # Names that only checks bind, such as `excinfo`.
        self._gone: set[str] = set()

    def block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        plain = []
        for statement in body:
            for each in self._statement(statement):
                if not self._gone or self._gone.isdisjoint(_read([each])):
                    plain.append(each)
                else:
                    self._gone.update(bound_by(each))
        return plain

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        match node:
            case ast.Assert(test=test):
                return [ast.Expr(each) for each in self._looked_at(test)]
            case ast.Expr(value=call) if _called(call) in ("skip", "xfail", "skipTest"):
                return [ast.Return(None)]
            case ast.Expr(value=ast.Call() as call):
                return [ast.Expr(each) for each in self._of_call(call)]
            case ast.Assign(value=ast.Call() as call) if _called(call).startswith(EXPECTING):
                self._gone.update(bound_by(node))
                return [ast.Expr(each) for each in self._of_call(call)]
            case ast.Raise() | ast.Pass() | ast.Global() | ast.Expr(value=ast.Constant()):
                return []
            case ast.Try():
                return self.block([*node.body, *node.orelse, *node.finalbody])
        return self._compound(node)

    def _compound(self, node: ast.stmt) -> list[ast.stmt]:
        if isinstance(node, ast.With):
            checks = [item for item in node.items if _called(item.context_expr).startswith(EXPECTING)]
            self._gone.update(item.optional_vars.id for item in checks if isinstance(item.optional_vars, ast.Name))
            node.items = [item for item in node.items if item not in checks]
            if not node.items:
                return self.block(node.body)
        if isinstance(node, ast.For) and isinstance(node.iter, ast.List | ast.Tuple) and not _has_jump(node):
            # One round after the other, so that any of them can be written down by itself.
            rounds = ([ast.Assign([node.target], row, lineno=0), *node.body] for row in node.iter.elts[:MOST_ROUNDS])
            return self.block([each for statements in rounds for each in copy_of(statements)])
        if not isinstance(node, DEFINITIONS) and "body" in vars(node):
            vars(node)["body"] = self.block(vars(node)["body"]) or [ast.Pass()]
            vars(node).update({"orelse": self.block(vars(node)["orelse"])} if "orelse" in vars(node) else {})
        return [node]

    def _of_call(self, call: ast.Call) -> Iterator[ast.expr]:
        name, arguments = _called(call), call.args
        if name.startswith(EXPECTING):
            skipped = 2 if "Regex" in name else 1
            if len(arguments) > skipped:
                yield ast.Call(arguments[skipped], arguments[skipped + 1 :], call.keywords)
        elif name.startswith("assert_") and isinstance(call.func, ast.Attribute) and "call" in name:
            yield call.func.value
        elif self._keeps_comparisons and name[6:] in UNITTEST_OPERATORS and len(arguments) > 1:
            yield ast.Compare(arguments[0], [UNITTEST_OPERATORS[name[6:]]()], [arguments[1]])
        elif name.startswith("assert") and name[6:7].isupper():
            yield from (each for argument in arguments[:2] for each in self._looked_at(argument))
        elif name not in ("fail", "simplefilter", "print"):
            yield call

    def _looked_at(self, node: ast.expr) -> Iterator[ast.expr]:
        parts: list[ast.expr]
        match node:
            case ast.BoolOp(values=parts) | ast.Tuple(elts=parts):
                pass
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                parts = [operand]
            case ast.Compare() if not self._keeps_comparisons:
                parts = [node.left, *node.comparators]
            case ast.Call(args=[first, *_]) if _called(node) in ("isinstance", "approx"):
                parts = [first]
            case _:
                yield from [node] if _read([ast.Expr(node)]) else []
                return
        yield from (each for part in parts for each in self._looked_at(part))


def _has_jump(loop: ast.For) -> bool:
    return any(isinstance(node, ast.Break | ast.Continue | ast.Starred) for node in ast.walk(loop))


class _OwnAttributes(ast.NodeTransformer):
    """Replaces `self.cart` by `cart`, so that a test of a class can stand without its instance."""

    def __init__(self, given: dict[str, Any], names: Names, taken: set[str]) -> None:
        self._given = given
        self._names = names
        self._taken = taken | set(given)
        self._stored: set[str] = set()
        self._helpers: dict[str, Function] = {}

    def block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        nodes = (node for statement in body for node in ast.walk(statement) if isinstance(node, ast.Attribute))
        self._stored = {node.attr for node in nodes if not isinstance(node.ctx, ast.Load)}
        visited = [self.visit(statement) for statement in body]
        return [*self._helpers.values(), *visited]

    def _copy_helper(self, name: str, method: MethodType) -> bool:
        """Make a function of one of the class's own short methods, and tell whether that could be done."""
        code = getattr(method, "__code__", None)
        if name in self._helpers or code is None or code.co_filename != self._names.values["__file__"]:
            return name in self._helpers
        nodes = (node for node, _ in parsed(code.co_filename).functions if first_line(node) == code.co_firstlineno)
        helper = copy.deepcopy(next(nodes, None))
        if not helper or helper.decorator_list or len(helper.body) > 2 or not isinstance(helper.body[-1], ast.Return):
            return False
        del helper.args.args[:1]
        # A helper with the name of one of the test's variables would be hidden by it.
        helper.name = f"make_{name}" if name in self._taken or name in self._names.values else name
        self._helpers[name] = helper
        self.generic_visit(helper)
        return True

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        return node if any(each.arg == "self" for each in node.args.args) else self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if not (isinstance(node.value, ast.Name) and node.value.id == "self") or node.attr in self._stored:
            return self.generic_visit(node)
        value = getattr(self._given["self"], node.attr, node)
        if isinstance(value, MethodType):
            return ast.Name(self._helpers[node.attr].name, ast.Load()) if self._copy_helper(node.attr, value) else node
        if value is node:
            return node
        if isinstance(value, type) and (source := self._names.written(value)):
            return ast.parse(source, mode="eval").body
        is_taken = node.attr in self._taken or node.attr in self._names.values or keyword.iskeyword(node.attr)
        name = f"own_{node.attr}" if is_taken else node.attr
        self._given[name] = value
        return ast.Name(name, ast.Load())
