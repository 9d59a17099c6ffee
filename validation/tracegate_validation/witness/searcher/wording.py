"""Words a difference for people, and has it written as a test."""

import ast
import os
import re
from typing import Any

from .atoms import readable
from .comparison import Sighting
from .messages import DiffersIn, Found
from .offering import offered_test
from .running import Step
from .scripts import Passing, bound_by
from .snapshots import IT, Snapshot, described
from .switching import Switch, shared_start

LONGEST_CALL = 200
LONGEST_VALUE = 100
KINDS: dict[str, DiffersIn] = {"raises": "exception", "result": "result", "state": "arguments"}
ATTRIBUTE = re.compile(r"\.\w+$")
MOCKS_RECORD = re.compile(r"\.((call|await)_(args(_list)?|count)|(mock|method)_calls|called)\b")


class Wording:
    def __init__(self, sighting: Sighting, switch: Switch) -> None:
        self._script = script = sighting.script
        self._given = sighting.given
        self._difference = sighting.difference
        self._outcomes = sighting.ours, sighting.theirs
        self._switch = switch
        self._test_name = script.test.partition("[")[0].rpartition("::")[2]

    def found(self, seen_in: str | None) -> Found:
        difference = self._difference
        if not isinstance(difference.place, int):
            return self._inner(seen_in)
        ours, theirs = (outcome.steps[difference.place] for outcome in self._outcomes)
        later = range(ours.number + 1, len(self._script.statements))
        body = self._script.spelt_out(self._given._replace(off=self._given.off.union(later)))
        subject = {
            node.id
            for node in ast.walk(ast.parse(readable(difference.way) if difference.aspect == "state" else "_"))
            if isinstance(node, ast.Name)
        }
        body = _inlined(body, subject)
        last = next(
            node for statement in body for node in ast.walk(statement) if vars(node).get("number") == ours.number
        )
        stands_alone = not any(
            getattr(node, "id", None) in self._script.objects for each in body for node in ast.walk(each)
        )
        test = None
        is_harmless = stands_alone and not self._script.assigned_settings(self._given)
        if is_harmless and not (difference.is_hidden or difference.is_repeat or difference.aspect == "files"):
            test = offered_test(self._script, body, last, difference, ours)
        reached = next(
            (
                step.reached
                for step in reversed(self._outcomes[0].steps[: difference.place + 1])
                if step.reached is not None
            ),
            None,
        )
        original, other = _cut_pair(
            *(self._answer(step, side) for step, side in ((ours, difference.ours), (theirs, difference.theirs)))
        )
        rank = 0 if difference.is_hidden else 2 if test else 1
        call = self._call(body, last, stands_alone)
        only_looks = ours.reached is None and (reached is not None or not _has_call(last))
        kind = self._differs_in(last, only_looks)
        return Found(call, original, other, kind, self._symbol(reached), seen_in, test, rank)

    def _differs_in(self, last: Any, only_looks: bool) -> DiffersIn:
        """`only_looks` tells that the statement runs no altered code, and shows what an earlier one left behind."""
        difference = self._difference
        if difference.is_hidden or MOCKS_RECORD.search(f"{_one_line(last)} {readable(difference.way)}"):
            return "other"
        # An attribute of a result is an object's state, as what a constructor leaves in `self` is.
        is_held = difference.aspect in ("result", "state") and ATTRIBUTE.search(difference.way)
        if is_held or (only_looks and difference.aspect == "result"):
            return "arguments"
        is_assigned = difference.aspect == "state" and any(name in difference.way for name in bound_by(last))
        return "result" if is_assigned else KINDS.get(difference.aspect, "other")

    def _symbol(self, index: int | None) -> str:
        if index is None:
            return ""
        function = self._switch.altered[index]
        return f"{os.path.relpath(function.path, self._switch.heap.repository)}::{function.name}"

    def _call(self, body: list[ast.stmt], last: Any, stands_alone: bool) -> str:
        """Return the whole script if it is short. Otherwise return its last statement, and say where that is."""
        difference = self._difference
        final = _one_line(last)
        if difference.aspect == "result":
            final = shown_as(difference.way, last.value)
        elif difference.aspect == "state":
            way = readable(difference.way)
            is_plain = (
                isinstance(last, ast.Assign) and isinstance(last.targets[0], ast.Name) and last.targets[0].id in way
            )
            final = (
                _substituted(way, last.targets[0].id, last.value)
                if is_plain
                else f"{final}; {way}"
                if _acts(last)
                else way
            )
        is_flat = last is body[-1] and not any(hasattr(each, "body") for each in body)
        whole = "; ".join([*map(_one_line, body[:-1]), final])
        if is_flat and len(whole) <= LONGEST_CALL:
            return whole if stands_alone else f"{whole} in {self._test_name}"
        return f"{_cut(final, LONGEST_CALL)} in {self._test_name}{self._changes(final)}"

    def _changes(self, shown: str) -> str:
        """Say how the input differs from the test's, where the text that is shown does not."""
        script, given = self._script, self._given
        changes = []
        for slot, (was, now) in enumerate(zip(script.values, given.values, strict=True)):
            if (
                was is not now
                and script.slot_homes[slot] not in given.off
                and (text := ast.unparse(script.node_for(now))) not in shown
            ):
                old = (
                    script.settings[slot].spelling if slot < len(script.settings) else ast.unparse(script.node_for(was))
                )
                changes.append(f"{_cut(text, 80)} for {_cut(old, 30)}")
        for site, name, value in given.keywords:
            if isinstance(value, Passing):
                changes.append(f"{name} {'left out' if value is Passing.DROPPED else 'passed by name'}")
            elif (text := f"{name}={ast.unparse(script.node_for(value))}") not in shown:
                changes.append(f"{text} passed to {_cut(ast.unparse(script.calls[site].func), 30)}")
        return f" (with {', and '.join(changes)})" if changes else ""

    def _answer(self, step: Step, side: Snapshot) -> str:
        aspect = self._difference.aspect
        if aspect in ("raises", "message"):
            if step.raised:
                return f"raises {readable(step.raised.kind)}" + f"({step.raised.message!r})" * bool(step.raised.message)
            return described(step.result) if step.result else "no error"
        if aspect == "printed":
            return f"prints {side[1] if side[1] != repr('') else 'nothing'}"
        if aspect == "files":
            how = {"nothing": "as it was", "None": "deleted"}.get(side[1], f"with {side[1]}")
            return f"the file {self._difference.way!r} {how}"
        if aspect == "warns":
            return (
                f"warns {', '.join(f'{readable(kind)}({message!r})' for kind, message in step.warned)}"
                if step.warned
                else "no warning"
            )
        return described(side)

    def _inner(self, seen_in: str | None) -> Found:
        """Word a difference in one call of an altered function, which the test's statements do not show."""
        difference = self._difference
        key: Any = difference.place
        index, arguments, _ = key
        passed = ", ".join(
            _cut(described(value), 40)
            for name, value in arguments[2]
            if name not in ("self", "cls") and "." not in name
        )
        call = f"{self._switch.altered[index].name}({passed})"
        way, answers = readable(difference.way), [described(difference.ours), described(difference.theirs)]
        kind: DiffersIn = "result"
        if way == "raises":
            raised = ("raises" in dict(outcome.trail.outcomes[key][2]) for outcome in self._outcomes)
            answers = [f"raises {text}" if has else text for text, has in zip(answers, raised, strict=True)]
            kind = "exception"
        elif IT in way:
            call = way.replace(IT, call)
        elif way.startswith("yield "):
            number, _, rest = way[6:].partition(" ")
            call = f"list({call})[{''.join(filter(str.isdigit, number[:2]))}]{number.lstrip('0123456789')}{rest}"
        else:
            call, kind = f"{way} after {call}", "arguments"
        original, other = _cut_pair(*answers)
        where = f"{_cut(call, LONGEST_CALL)} in {self._test_name}{self._changes('')}"
        return Found(where, original, other, "other" if "._" in way else kind, self._symbol(index), seen_in, None, 0)


def shown_as(way: str, value: ast.expr) -> str:
    return _substituted(readable(way).replace(IT, "_tracegate_it"), "_tracegate_it", value)


def _substituted(source: str, name: str, value: ast.expr) -> str:
    return ast.unparse(_Substitution(name, value).visit(ast.parse(source)))


class _Substitution(ast.NodeTransformer):
    def __init__(self, name: str, value: ast.expr) -> None:
        self._name = name
        self._value = value

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._value if node.id == self._name else node


def _inlined(body: list[ast.stmt], kept: set[str]) -> list[ast.stmt]:
    """Put each value that is named only to be used once, in the next statement or as a literal, in its place."""
    for place in reversed(range(len(body) - 1)):
        match body[place]:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if name not in kept:
                uses = [
                    each for each in body[place + 1 :] for node in ast.walk(each) if getattr(node, "id", None) == name
                ]
                is_literal = not any(isinstance(node, ast.Call | ast.Name) for node in ast.walk(value))
                if (
                    len(uses) == 1
                    and (is_literal or uses[0] is body[place + 1])
                    and _is_simple_use(uses[0], name)
                    and len(ast.unparse(uses[0]) + ast.unparse(value)) < 100 + 100 * is_literal
                ):
                    _Substitution(name, value).visit(uses[0])
                    del body[place]
    return body


def _is_simple_use(statement: ast.stmt, name: str) -> bool:
    stores = (node for node in ast.walk(statement) if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load))
    is_stored_into = any(getattr(inner, "id", None) == name for node in stores for inner in ast.walk(node))
    return not (
        is_stored_into or any(hasattr(node, "body") or hasattr(node, "generators") for node in ast.walk(statement))
    )


def _has_call(statement: ast.AST) -> bool:
    return any(isinstance(node, ast.Call) for node in ast.walk(statement))


def _acts(statement: ast.stmt) -> bool:
    return not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Name))


def _one_line(statement: ast.stmt) -> str:
    first, *rest = ast.unparse(ast.fix_missing_locations(statement)).strip().split("\n")
    return first + " ..." * bool(rest)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def _cut_pair(one: str, other: str) -> tuple[str, str]:
    """Cut two long answers around the place where they part."""
    same = shared_start(one, other)
    if same > LONGEST_VALUE - 30 and max(len(one), len(other)) > LONGEST_VALUE:
        one, other = (f"{text[:20]}...{text[same - 25 :]}" for text in (one, other))
    return _cut(one, LONGEST_VALUE), _cut(other, LONGEST_VALUE)
