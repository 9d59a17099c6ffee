"""Tells whether an undo only rewrites its functions: whether anything that acts came, went or changed its order."""

import ast
import random
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Literal

from tracegate_validation.mutation.suppress.effects import PURE_BUILTINS
from tracegate_validation.source.definitions import Definition, definitions_by_id
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.statements import BLOCKS, Function
from tracegate_validation.source.syntax import is_constant, is_private, last_name, nodes_in
from tracegate_validation.undo.change_edits import ChangeEdits
from tracegate_validation.undo.dry_run import (
    STRING_METHODS,
    CannotFollowError,
    DryRun,
    World,
    helper_called,
    only_reads,
)
from tracegate_validation.undo.edit import Edit
from tracegate_validation.undo.lint_fixes import dump
from tracegate_validation.undo.undos import Undo

# The tokens of `list(…)`, `len(…) > 0` and the like, which code can often do without.
SPARE = frozenset({"Call", "Name", "None", "Compare", "Gt", "NotEq", "0x0", "'len'", "'list'", "'tuple'", "'bool'"})
RUNS = 300
# Most runs answer yes half of the time. The others reach the end of a long chain of `elif`, or of nested `if`.
BIASES = (0.5, 0.5, 0.15, 0.85, 0.04)
BUILDS = frozenset({"append", "add", "extend", "items", "keys", "values"})
FRESH = (ast.List, ast.Set, ast.Dict, ast.ListComp, ast.SetComp, ast.DictComp)
FRAMES = (ast.With, ast.AsyncWith, ast.Try, ast.Await, ast.Yield, ast.YieldFrom, ast.Raise, ast.Delete, ast.Assert)

Helpers = Mapping[str, Function]
Likeness = Literal["same", "pure parts differ"]


def likeness(undo: Undo, change: ChangeEdits) -> Likeness | None:
    """Return how alike the two versions act, with the helpers that came or went inlined. None is not enough."""
    asked = [edit for edit in undo.edits if edit.asks]
    if not _lies_in_functions(undo, asked):
        return None
    names, reshaped = _compared_and_reshaped(asked)
    private = reshaped - change.helpers
    if not names or not all(map(is_private, private)):
        return None
    old = _Version(change, {**change.work.sources, **undo.sources}, change.helpers | private)
    new = _Version(change, change.work.sources, change.helpers | private)
    return _likeness_of(names, old, new) if private <= old.helpers.keys() & new.helpers.keys() else None


def _lies_in_functions(undo: Undo, asked: Sequence[Edit]) -> bool:
    return not (undo.problem or undo.restores_import) and all(edit.functions for edit in asked)


def _compared_and_reshaped(edits: Sequence[Edit]) -> tuple[list[str], set[str]]:
    """Return the ids of the functions to compare, and the names of those to judge by way of their callers.

    The latter have another signature.
    """
    reshaped = {edit.symbol for edit in edits if not edit.in_body}
    compared = list(dict.fromkeys(edit.symbol for edit in edits if edit.symbol not in reshaped))
    return compared, {name.rpartition("::")[2].rpartition(".")[2] for name in reshaped}


def _likeness_of(names: list[str], old: "_Version", new: "_Version") -> Likeness | None:
    if not old.functions.keys() >= set(names):
        return None
    pairs = [(old.tree(name), new.tree(name)) for name in names]
    if not (pairs := [pair for pair in pairs if not _do_the_same(*pair, old.helpers, new.helpers)]):
        return "same"
    is_alike = all(_differ_in_pure_parts(*pair, old.helpers, new.helpers) for pair in pairs)
    return "pure parts differ" if is_alike else None


def _differ_in_pure_parts(old: Function, new: Function, old_helpers: Helpers, new_helpers: Helpers) -> bool:
    """Tell whether the versions have the same acts, and pure parts can account for a dry run's telling them apart."""
    acts = _acts(old, old_helpers)
    if acts != _acts(new, new_helpers) or _is_adjusted(old, new):
        return False
    sides = (_in_order(each.body, helpers, frozenset()) for each, helpers in ((old, old_helpers), (new, new_helpers)))
    was, now = (
        Counter(last_name(each.func) for each in side if isinstance(each, ast.Call) and only_reads(each))
        for side in sides
    )
    return was != now or not acts[0]


def _is_adjusted(old: Function, new: Function) -> bool:
    """Tell whether something was only added, taken away or swapped for its like. That is no rewrite."""
    was, now = (re.findall(r"'[^']*'|\w+", dump(each.body)) for each in (old, new))
    shapes = ([type(node) for node in ast.walk(each) if isinstance(node, ast.expr | ast.stmt)] for each in (old, new))
    if next(shapes) == next(shapes):
        return was != now
    shorter, longer = sorted((was, now), key=len)
    rest = iter(longer)
    return all(token in rest for token in shorter) and not SPARE.issuperset(Counter(longer) - Counter(shorter))


class _Version:
    """The functions of the changed files on one side, in their normal forms."""

    def __init__(self, change: ChangeEdits, sources: Mapping[str, Source], inlined: frozenset[str]) -> None:
        self._side = change.work
        self.functions = definitions_by_id(sources.values())
        named = [each for each in self.functions.values() if each.node.name in inlined]
        names = [each.node.name for each in named]
        self.helpers = {
            each.node.name: self.tree(each.id) for each in named if names.count(each.node.name) == 1 and _is_plain(each)
        }

    def tree(self, name: str) -> Function:
        definition = self.functions[name]
        tree: Function = self._side.form(definition.source).tree(definition.node)
        return tree


def _is_plain(helper: Definition) -> bool:
    """Tell whether calling the function is just running its body."""
    is_wrapped = any(last_name(each) not in {"staticmethod", "classmethod"} for each in helper.node.decorator_list)
    is_nested = any(isinstance(each, Function) for each in helper.parents)
    return not (
        is_wrapped or is_nested or any(isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(helper.node))
    )


def _do_the_same(old: Function, new: Function, old_helpers: Helpers, new_helpers: Helpers) -> bool:
    reached: set[ast.AST] = set()
    with suppress(CannotFollowError):
        for seed in range(RUNS):
            world = World(random.Random(seed), BIASES[seed % len(BIASES)])
            if DryRun(world, old_helpers, reached).acts(old) != DryRun(world, new_helpers, reached).acts(new):
                return False
        was, now = [old, *_entered(old_helpers, reached)], [new, *_entered(new_helpers, reached)]
        shared = _statements(was) & _statements(now)
        return all(reached.issuperset(_unshared(each.body, shared)) for each in (*was, *now))
    return False


def _entered(helpers: Helpers, reached: set[ast.AST]) -> list[Function]:
    return [each for each in helpers.values() if reached.intersection(each.body)]


def _statements(functions: list[Function]) -> set[str]:
    return {dump(node) for node in nodes_in(functions) if isinstance(node, ast.stmt)}


def _unshared(block: Sequence[ast.AST], shared: set[str]) -> Iterator[ast.AST]:
    """Yield the statements of each block that only one version has, and the operands of their conditions."""
    for node in block:
        if isinstance(node, ast.stmt):
            yield node
        if dump(node) not in shared and not isinstance(node, Function | ast.ClassDef):
            yield from (
                getattr(getattr(node, "test", None), "values", ())
                if isinstance(getattr(node, "test", None), ast.BoolOp)
                else ()
            )
            yield from (each for name in BLOCKS for each in _unshared(getattr(node, name, ()), shared))


def _acts(function: Function, helpers: Helpers) -> tuple[list[str], set[str]]:
    """Return what the function does in order, and the attributes, constants and outer names that it reads."""
    done, read = [], set()
    nodes = list(_in_order(function.body, helpers, frozenset()))
    own = {dump(each.targets[0]) for each in nodes if isinstance(each, ast.Assign) and isinstance(each.value, FRESH)}
    for node in nodes:
        if act := _act(node, helpers, own):
            done.append(act)
        else:
            read.add(_reading(node, helpers))
    return done, read - {""}


def _act(node: ast.AST, helpers: Helpers, own: set[str]) -> str | None:
    match node:
        case ast.Call() if not (only_reads(node) or helper_called(node, helpers) or _builds(node, own)):
            return _outline(node)
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store(), value=ast.Attribute()):
            return f"store {last_name(node)}"
        case ast.ExceptHandler():
            return f"except {dump(node.type)}"
    return type(node).__name__ if isinstance(node, FRAMES) else None


def _outline(call: ast.Call) -> str:
    values = (*call.args, *(word.value for word in call.keywords))
    fixed = [dump(each) if isinstance(each, ast.Constant) else "" for each in values]
    return f"{last_name(call.func)} {fixed} {[each.arg for each in call.keywords]}"


def _builds(call: ast.Call, own: set[str]) -> bool:
    """Tell whether the call fills one of the function's own collections, or lists what a dictionary holds."""
    name = last_name(call.func)
    return name in BUILDS and (not call.args or dump(getattr(call.func, "value", None)) in own)


def _reading(node: ast.AST, helpers: Helpers) -> str:
    name = last_name(node)
    if isinstance(node, ast.Constant):
        # A loop's start, or a flag, is part of what `sum` or `any` does.
        return "" if is_constant(node, 0, "", True, False) else dump(node)
    if name.rpartition(":")[2] in helpers or name in PURE_BUILTINS:
        return ""
    if isinstance(node, ast.Attribute):
        return "" if name in STRING_METHODS | BUILDS else name
    return "" if name.isidentifier() else name


def _in_order(nodes: Sequence[ast.AST], helpers: Helpers, open_: frozenset[str]) -> Iterator[ast.AST]:
    """Yield every node after its parts, with each helper's body at its call."""
    for node in nodes:
        parts = list(ast.iter_child_nodes(node))
        yield from _in_order(
            parts[::-1] if isinstance(node, ast.Assign | ast.ListComp | ast.GeneratorExp) else parts, helpers, open_
        )
        if isinstance(node, ast.Call) and (helper := helper_called(node, helpers)) and helper.name not in open_:
            yield from _in_order(helper.body, helpers, open_ | {helper.name})
        yield node
