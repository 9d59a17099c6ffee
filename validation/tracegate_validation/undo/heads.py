"""Makes the edits within one statement: to its parts, its head, its decorators and its clauses."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import filterfalse
from typing import TypeVar

from tracegate_validation.source.parsing import Source
from tracegate_validation.source.statements import Clause, head_parts
from tracegate_validation.undo.clauses import Branch, head_span
from tracegate_validation.undo.edit import (
    Edit,
    Splice,
    described,
    ended,
    indent_of,
    line_end,
    lines_of,
    moved_lines,
    span_of,
    steps,
)
from tracegate_validation.undo.edit_maker import Block, EditMaker
from tracegate_validation.undo.expressions import Splitter

T = TypeVar("T")


class Heads(EditMaker):
    """Adds the edits that need no look into a block of statements."""

    @cached_property
    def _splitter(self) -> Splitter:
        return Splitter(self.old, self.new)

    def _part(
        self, block: Block, whole: ast.AST, splice: Splice, old: Sequence[ast.AST], new: Sequence[ast.AST]
    ) -> Edit:
        line = self.new.source.text.count("\n", 0, splice.start) + 1
        edit = self.edit(block, [splice], old, new, lines=lines_of(new) or range(line, line + 1))
        return replace(edit, in_body=edit.in_body and whole is not block.new_owner)

    def _head(self, block: Block, old: Clause, new: Clause, lines: tuple[int, int]) -> Iterator[Edit]:
        if self.old.head_key(old) == self.new.head_key(new):
            return
        span = head_span(self.new.source, new, lines[1])
        if parts := self._splitter.parts(old, new, span):
            yield from (self._part(block, new, *part) for part in parts)
            return
        was = self.old.source.text[slice(*head_span(self.old.source, old, lines[0]))]
        now = self.new.source.text[slice(*span)]
        if isinstance(new, ast.If):
            was = ("el" if now.startswith("el") else "") + was.removeprefix("el")
        if was != now:
            edit = self._part(block, new, Splice(*span, (was,)), _undecorated(old), _undecorated(new))
            yield replace(
                edit,
                description=described(was, now),
                line=lines[1],
                lines=range(lines[1], lines[1] + now.count("\n") + 1),
            )

    def _decorators(self, block: Block) -> Iterator[Edit]:
        old = list(filterfalse(self.old.is_idle, vars(block.old_owner)["decorator_list"]))
        new = list(filterfalse(self.new.is_idle, vars(block.new_owner)["decorator_list"]))
        was, now = list(map(self.old.key, old)), list(map(self.new.key, new))
        is_reordered = was != now and sorted(was) == sorted(now)
        actions = [("replace", 0, len(old), 0, len(new))] if is_reordered else steps(was, now)
        for action, first, last, start, end in actions:
            if action != "equal":
                line = new[start].lineno if start < len(new) else vars(block.new_owner)["lineno"]
                yield from self._other_decorators(block, old[first:last], new[start:end], line)

    def _other_decorators(self, block: Block, gone: list[ast.expr], come: list[ast.expr], at: int) -> Iterator[Edit]:
        source, line = self.new.source, vars(block.new_owner)["lineno"]
        splices = self._decorator_splices(gone, come, source.offset(at), indent_of(source, line))
        if len(gone) == len(come) == 1 and (
            parts := self._splitter.parts(ast.Expr(gone[0]), ast.Expr(come[0]), source.span(come[0]))
        ):
            yield from (self._part(block, block.new_owner, *part) for part in parts)
        elif gone and come:
            yield replace(self.edit(block, splices, gone, come), in_body=False)
        else:
            for group in _one_by_one(splices, gone, come):
                edit = self.edit(block, *group, lines=lines_of(come) or range(line, line + 1))
                yield replace(edit, in_body=False, description=edit.description.replace("`", "`@", 1))

    def _decorator_splices(self, gone: list[ast.expr], come: list[ast.expr], place: int, indent: str) -> list[Splice]:
        old, new = self.old.source, self.new.source
        restored = [
            Splice(place, place, (ended(f"{indent}@{old.text[slice(*old.span(each))]}", new.text),), each.lineno)
            for each in gone
        ]
        return restored + [Splice(*span_of(new, lines_of([each])), ()) for each in come]

    def _other_branches(
        self, block: Block, gone: list[Branch], come: list[Branch], now: list[Branch], at: int
    ) -> Iterator[Edit]:
        source = self.new.source
        indent = indent_of(source, now[0].lines.start)
        place = source.offset(now[at].lines.start if at < len(now) else now[-1].lines.stop)
        splices = self._branch_splices(gone, come, place, indent)
        groups = [(splices, gone, come)]
        if at == 0 and now[0].keyword == "If":
            # The clause after these is an `elif` on one side, and the `if` on the other.
            start = source.offset(now[len(come)].lines.start) + len(indent)
            splices.append(Splice(start, start + 2 * bool(come), ("el" * bool(gone),)))
        elif not (gone and come):
            groups = _one_by_one(splices, gone, come)
        for own, old, new in groups:
            if new or not self._is_empty_ending(old):
                yield self._branch_edit(block, own, old, new)

    def _branch_splices(self, gone: list[Branch], come: list[Branch], place: int, indent: str) -> list[Splice]:
        old, new = self.old.source, self.new.source
        lead = "" if new.text[:place].endswith(("\n", "\r")) else line_end(new.text)
        restored = [
            Splice(place, place, (lead, moved_lines(old, each.lines, each.body, new, indent)), each.lines.start)
            for each in gone
        ]
        return restored + [Splice(*span_of(new, each.lines), ()) for each in come]

    def _is_empty_ending(self, old: list[Branch]) -> bool:
        """Tell whether the base's clauses are an `else` or a `finally` that does nothing."""
        body = [node for each in old for node in each.body]
        return old[0].keyword in {"else", "finally"} and self.old.key(body) == "None"

    def _branch_edit(self, block: Block, splices: list[Splice], old: list[Branch], new: list[Branch]) -> Edit:
        lines = range(new[0].lines.start, new[-1].lines.stop) if new else range(0)
        edit = self.edit(block, splices, _nodes_of(old), _nodes_of(new), lines=lines)
        return replace(edit, description=described(_opening(self.old.source, old), _opening(self.new.source, new)))


def _undecorated(head: Clause) -> list[ast.AST]:
    return [part for part in head_parts(head) if part not in getattr(head, "decorator_list", ())]


def _nodes_of(found: list[Branch]) -> list[ast.AST]:
    return [node for each in found for node in (*(head_parts(each.head) if each.head else ()), *each.body)]


def _opening(source: Source, found: list[Branch]) -> str:
    return source.lines[found[0].lines.start - 1].strip() + " …" if found else ""


def _one_by_one(splices: list[Splice], gone: list[T], come: list[T]) -> list[tuple[list[Splice], list[T], list[T]]]:
    """Part an edit that only removes, or only adds, into one for each item."""
    return [
        ([splice], [each] * bool(gone), [each] * bool(come)) for splice, each in zip(splices, gone + come, strict=True)
    ]
