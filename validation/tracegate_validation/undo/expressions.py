"""Splits an edited statement into the parts that can be undone one by one, such as arguments and rows."""

import ast
import re
import warnings
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from tracegate_validation.source.scopes import defaults
from tracegate_validation.source.statements import Clause, Function, form
from tracegate_validation.undo.edit import Splice, Step, steps, undone
from tracegate_validation.undo.normal_form import NormalForm

# These need no brackets, wherever they stand.
ATOMS = (ast.Name, ast.Constant, ast.Attribute, ast.Subscript, ast.Call, ast.List, ast.Dict, ast.Set, ast.JoinedStr)
ATOMS_TOO = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.Starred, ast.Slice)
BINDS_TIGHTLY = (
    ast.BinOp,
    ast.UnaryOp,
    ast.BoolOp,
    ast.Compare,
    ast.Attribute,
    ast.Await,
    ast.IfExp,
    ast.comprehension,
)
# The parts of these mean nothing apart.
WHOLE = (ast.JoinedStr, ast.Compare, ast.BinOp, ast.Lambda, ast.Slice, ast.pattern)
BEFORE_HEAD = {"elif": "if 0: pass\n", "except": "try: pass\n", "case": "match 0:\n "}
COMMENT = re.compile(r"#[^\r\n]*")

Row = tuple[ast.AST, ...]


class Part(NamedTuple):
    splice: Splice
    old: Row
    new: Row


class InseparableError(Exception):
    """The two nodes differ in a way that only replacing one by the other takes back."""


@dataclass(frozen=True)
class Splitter:
    old: NormalForm
    new: NormalForm

    def parts(self, old: Clause, new: Clause, span: tuple[int, int]) -> list[Part] | None:
        """Split a simple statement, or the head of a compound one, which has this span. None if it is one whole."""
        try:
            parts = list(self._children(old, new))
        except InseparableError:
            return None
        together = [[part.splice] for part in parts] + [[part.splice for part in parts]]
        return parts if parts and all(self._fits(new, span, splices) for splices in together) else None

    def _fits(self, node: Clause, span: tuple[int, int], splices: list[Splice]) -> bool:
        start, end = span
        moved = (each._replace(start=each.start - start, end=each.end - start) for each in splices)
        text = undone(self.new.source.text[start:end], moved)
        if isinstance(node, ast.Match):
            text += ":\n case _: pass"
        elif hasattr(node, "body"):
            text = next((lead for word, lead in BEFORE_HEAD.items() if text.startswith(word)), "") + f"{text}: pass"
        return _parses(text)

    def _node(self, old: ast.AST, new: ast.AST) -> list[Part]:
        if form(old) == form(new) or self.old.key(old) == self.new.key(new):
            return []
        try:
            return list(self._children(old, new)) or [self._replaced((old,), (new,))]
        except InseparableError:
            if not isinstance(old, ast.expr | ast.keyword) or not isinstance(new, ast.expr | ast.keyword):
                raise
        return [self._replaced((old,), (new,))]

    def _children(self, old: ast.AST, new: ast.AST) -> Iterator[Part]:
        if type(old) is not type(new) or isinstance(new, WHOLE):
            raise InseparableError
        if isinstance(new, ast.Call):
            yield from self._callee(vars(old)["func"], new.func)
        if (rows := _rows(new)) is not None:
            yield from self._rows(_rows(old) or [], rows, new, old)
        for name, value in ast.iter_fields(new):
            if name not in _row_fields(new) and not _is_block(new, name):
                yield from self._field(name, old, new, value)

    def _callee(self, old: ast.expr, new: ast.expr) -> list[Part]:
        """Another function takes other arguments, so only the object that a method is called on may differ."""
        if isinstance(old, ast.Attribute) and isinstance(new, ast.Attribute) and old.attr == new.attr:
            return self._node(old.value, new.value) if isinstance(new.value, ast.Call) else self._same(old, new)
        return self._same(old, new)

    def _same(self, old: ast.AST, new: ast.AST) -> list[Part]:
        if self._node(old, new):
            raise InseparableError
        return []

    def _field(self, name: str, old: ast.AST, new: ast.AST, value: object) -> Iterator[Part]:
        was = getattr(old, name)
        if name in {"annotation", "returns"}:
            yield from self._annotation(old, new, was, value)
        elif name != "names" and (pairs := _paired(was, value)) is not None:
            for pair in pairs:
                yield from self._node(*pair)
        elif name not in {"kind", "type_comment", "simple"} and form(was) != form(value):
            raise InseparableError

    def _annotation(self, old: ast.AST, new: ast.AST, was: object, now: object) -> Iterator[Part]:
        if self.old.annotation_key(old) != self.new.annotation_key(new):
            if not (isinstance(was, ast.expr) and isinstance(now, ast.expr)):
                raise InseparableError
            yield self._replaced((was,), (now,))

    def _rows(self, old: list[Row], new: list[Row], owner: ast.AST, was: ast.AST) -> Iterator[Part]:
        old = [row for row in old if not self.old.is_idle(row[0])]
        new = [row for row in new if not self.new.is_idle(row[0])]
        is_degenerate = isinstance(owner, ast.Tuple | ast.BoolOp | ast.Set) and min(len(old), len(new)) < 2
        if is_degenerate or _shape(owner) != _shape(was):
            raise InseparableError
        for step in self._steps(old, new):
            yield from self._step(step, old, new, owner)

    def _steps(self, old: list[Row], new: list[Row]) -> Sequence[Step]:
        before, after = [_identity(row, self.old) for row in old], [_identity(row, self.new) for row in new]
        if _are_reordered(before, after, actions := steps(before, after)):
            raise InseparableError
        return actions

    def _step(self, step: Step, old: list[Row], new: list[Row], owner: ast.AST) -> Iterator[Part]:
        action, first, last, start, end = step
        if last - first == end - start:
            for pair in zip(old[first:last], new[start:end], strict=True):
                yield from self._row(*pair, is_same=action == "equal")
        elif action == "replace":
            _refuse_brackets(self.new, [new[start][0], new[end - 1][-1]], sum(new, ()), owner)
            yield self._replaced(sum(old[first:last], ()), sum(new[start:end], ()))
        elif end - start == len(new) or (
            isinstance(owner, ast.Call) and _shifts(old[first:last] or new[start:end], new[end:])
        ):
            raise InseparableError
        elif action == "insert":
            yield from self._added(new, start, end)
        else:
            yield from self._removed(old[first:last], new, start, owner)

    def _row(self, old: Row, new: Row, is_same: bool) -> list[Part]:
        if len(old) != len(new) or not (is_same or (len(new) == 1 and isinstance(new[0], ast.expr))):
            return [self._replaced(old, new)]
        try:
            return [part for pair in zip(old, new, strict=True) for part in self._node(*pair)]
        except InseparableError:
            return [self._replaced(old, new)]

    def _added(self, new: list[Row], start: int, end: int) -> Iterator[Part]:
        """Each row takes with it the separator before it, or if it is among the first, the one after it."""
        spans = [_span(self.new, row) for row in new]
        for index in range(start, end):
            cut = (spans[index - 1][1], spans[index][1]) if start else (spans[index][0], spans[index + 1][0])
            yield Part(Splice(*cut, ()), (), new[index])

    def _removed(self, gone: list[Row], new: list[Row], start: int, owner: ast.AST) -> Iterator[Part]:
        spans = [_span(self.new, row) for row in new]
        separator = f" {type(owner.op).__name__.lower()} " if isinstance(owner, ast.BoolOp) else ", "
        _refuse_brackets(self.new, [new[start - 1][-1] if start else new[0][0]], sum(new, ()), owner)
        for order, row in enumerate(gone):
            text = self._text(row, owner)
            place, text = (spans[start - 1][1], separator + text) if start else (spans[0][0], text + separator)
            yield Part(Splice(place, place, (text,), order), row, ())

    def _replaced(self, old: Row, new: Row) -> Part:
        return Part(Splice(*_span(self.new, new), (self._text(old, self.new.scopes.parent[new[0]], new[0]),)), old, new)

    def _text(self, row: Row, parent: ast.AST, replaced: ast.AST | None = None) -> str:
        text = self.old.source.text[slice(*_span(self.old, row))]
        _refuse_brackets(self.old, [row[0], row[-1]] if len(row) > 1 else [], row, parent)
        if len(row) > 1 or not isinstance(row[0], ast.expr) or isinstance(row[0], ATOMS_TOO):
            return text
        is_broken = "\n" in text and not _parses(text)
        return f"({text})" if is_broken or _needs_brackets(row[0], parent, replaced) else text


def _parses(text: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(ast.parse(text))
    except SyntaxError:
        return False


def _span(side: NormalForm, row: Row) -> tuple[int, int]:
    if not all(hasattr(each, "lineno") for each in row):
        raise InseparableError
    return side.source.span(row[0])[0], side.source.span(row[-1])[1]  # type: ignore[arg-type]


def _refuse_brackets(side: NormalForm, ends: list[ast.AST], siblings: Row, owner: ast.AST) -> None:
    """A node's span leaves out the brackets around it, so text that starts or ends there would be grouped wrongly."""
    if any(_has_own_brackets(side, node, siblings, owner) for node in ends):
        raise InseparableError


def _has_own_brackets(side: NormalForm, node: ast.AST, siblings: Row, owner: ast.AST) -> bool:
    def between(start: int, end: int) -> str:
        return COMMENT.sub("", side.source.text[start:end])

    at, (start, end) = siblings.index(node), _span(side, (node,))
    if at + 1 < len(siblings):
        return ")" in between(end, _span(side, siblings[at + 1 :])[0])
    if at:
        return "(" in between(_span(side, siblings[:at])[1], start)
    closing = between(end, _span(side, (owner,))[1]).count(")") if isinstance(owner, ast.expr) else 0
    # A lone generator takes the call's brackets for its own.
    return closing != isinstance(owner, ast.Call)


def _rows(node: ast.AST) -> list[Row] | None:
    """Return the parts of a node that has any number of them, in the order in which they are written."""
    match node:
        case ast.Call(args=first, keywords=second) | ast.ClassDef(bases=first, keywords=second):
            return [(each,) for each in sorted([*first, *second], key=attrgetter("lineno", "col_offset"))]
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items) | ast.BoolOp(values=items):
            return [(each,) for each in items]
        case ast.Dict() if None not in node.keys:
            return [(key, value) for key, value in zip(node.keys, node.values, strict=True) if key]
        case ast.arguments():
            return _parameter_rows(node)
    return None


def _parameter_rows(signature: ast.arguments) -> list[Row]:
    given = defaults(signature)
    listed = (*signature.posonlyargs, *signature.args, *signature.kwonlyargs)
    return [(each, given[each]) if each in given else (each,) for each in listed]


def _row_fields(node: ast.AST) -> Sequence[str]:
    if isinstance(node, ast.arguments):
        return node._fields
    return ("func", "args", "keywords", "bases", "elts", "values", "keys") if _rows(node) is not None else ()


def _shape(node: ast.AST) -> object:
    """Return what rows do not show: which parameters take what is left over, and which may be given by position."""
    if not isinstance(node, ast.arguments):
        return None
    return form([node.vararg, node.kwarg]), len(node.posonlyargs), bool(node.kwonlyargs) and node.kwonlyargs[0].arg


def _is_block(node: ast.AST, name: str) -> bool:
    is_head = name in {"decorator_list", "type_params"} or (name == "name" and isinstance(node, Function))
    return is_head or (isinstance(node, Clause) and name in {"body", "orelse", "finalbody", "handlers", "cases"})


def _identity(row: Row, side: NormalForm) -> str:
    name = getattr(row[0], "arg", None)
    return f"{name}=" if name else side.key(row[0])


def _shifts(rows: list[Row], later: list[Row]) -> bool:
    """Tell whether adding or removing these arguments moves others to another parameter."""
    return any(not isinstance(row[0], ast.keyword) for row in rows) and any(
        not isinstance(row[0], ast.keyword) for row in later
    )


def _paired(was: object, now: object) -> list[tuple[ast.AST, ast.AST]] | None:
    """Pair two nodes, or the items of two lists that are as long as each other."""
    if isinstance(was, ast.AST) and isinstance(now, ast.AST):
        return [(was, now)]
    if isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        return list(zip(was, now, strict=True))
    return None


def _are_reordered(before: Sequence[Hashable], after: Sequence[Hashable], actions: Sequence[Step]) -> bool:
    edits = [step for step in actions if step[0] != "equal"]
    gone = {key for _, first, last, _, _ in edits for key in before[first:last]}
    return any(not gone.isdisjoint(after[start:end]) for *_, start, end in edits)


def _needs_brackets(node: ast.expr, parent: ast.AST, replaced: ast.AST | None) -> bool:
    if isinstance(parent, ast.BoolOp) and isinstance(node, ast.Compare | ast.UnaryOp):
        return False
    heads = (getattr(parent, "func", None), getattr(parent, "value", None))
    is_head = replaced is not None and replaced in heads and isinstance(parent, ast.Call | ast.Subscript)
    is_operand = is_head or isinstance(parent, BINDS_TIGHTLY)
    return isinstance(node, ast.NamedExpr | ast.Yield) or (is_operand and not isinstance(node, ATOMS))
