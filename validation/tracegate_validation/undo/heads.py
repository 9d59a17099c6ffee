"""Makes the edits within one statement: to its parts, its head, its decorators and its clauses."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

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
        was, now = (
            self.old.source.text[slice(*head_span(self.old.source, old, lines[0]))],
            self.new.source.text[slice(*span)],
        )
        if isinstance(new, ast.If):
            was = ("el" if now.startswith("el") else "") + was.removeprefix("el")
        if was != now:
            old_parts, new_parts = (
                [part for part in head_parts(each) if part not in getattr(each, "decorator_list", ())]
                for each in (old, new)
            )
            edit = self._part(block, new, Splice(*span, (was,)), old_parts, new_parts)
            yield replace(
                edit,
                description=described(was, now),
                line=lines[1],
                lines=range(lines[1], lines[1] + now.count("\n") + 1),
            )

    def _decorators(self, block: Block) -> Iterator[Edit]:
        old, new = (
            [each for each in vars(node)["decorator_list"] if not side.is_idle(each)]
            for node, side in ((block.old_owner, self.old), (block.new_owner, self.new))
        )
        source, line = self.new.source, vars(block.new_owner)["lineno"]
        indent = indent_of(source, line)
        keys = [self.old.key(each) for each in old], [self.new.key(each) for each in new]
        actions = steps(*keys)
        for action, first, last, start, end in (
            [("replace", 0, len(old), 0, len(new))]
            if keys[0] != keys[1] and sorted(keys[0]) == sorted(keys[1])
            else actions
        ):
            if action == "equal":
                continue
            place = source.offset(new[start].lineno if start < len(new) else line)
            gone, come = old[first:last], new[start:end]
            restored = [
                Splice(
                    place,
                    place,
                    (ended(f"{indent}@{self.old.source.text[slice(*self.old.source.span(each))]}", source.text),),
                    each.lineno,
                )
                for each in gone
            ]
            removed = [Splice(*span_of(source, lines_of([each])), ()) for each in come]
            if len(gone) == len(come) == 1 and (
                parts := self._splitter.parts(ast.Expr(gone[0]), ast.Expr(come[0]), source.span(come[0]))
            ):
                yield from (self._part(block, block.new_owner, *part) for part in parts)
            elif gone and come:
                yield replace(self.edit(block, restored + removed, gone, come), in_body=False)
            else:
                for splice, each in zip(restored + removed, gone + come, strict=True):
                    edit = self.edit(
                        block,
                        [splice],
                        [each] * bool(gone),
                        [each] * bool(come),
                        lines=lines_of(come) or range(line, line + 1),
                    )
                    yield replace(edit, in_body=False, description=edit.description.replace("`", "`@", 1))

    def _other_branches(
        self, block: Block, gone: list[Branch], come: list[Branch], now: list[Branch], at: int
    ) -> Iterator[Edit]:
        source = self.new.source
        indent = indent_of(source, now[0].lines.start)
        place = source.offset(now[at].lines.start if at < len(now) else now[-1].lines.stop)
        lead = "" if source.text[:place].endswith(("\n", "\r")) else line_end(source.text)
        restored = [
            Splice(
                place,
                place,
                (lead, moved_lines(self.old.source, each.lines, each.body, source, indent)),
                each.lines.start,
            )
            for each in gone
        ]
        removed = [Splice(*span_of(source, each.lines), ()) for each in come]
        groups = [(restored + removed, gone, come)]
        if at == 0 and now[0].keyword == "If":
            # The clause after these is an `elif` on one side, and the `if` on the other.
            start = source.offset(now[len(come)].lines.start) + len(indent)
            groups[0][0].append(Splice(start, start + 2 * bool(come), ("el" * bool(gone),)))
        elif not (gone and come):
            groups = [
                ([splice], [each] * bool(gone), [each] * bool(come))
                for splice, each in zip(restored + removed, gone + come, strict=True)
            ]
        for splices, old, new in groups:
            old_nodes, new_nodes = (
                [node for each in side for node in (*(head_parts(each.head) if each.head else ()), *each.body)]
                for side in (old, new)
            )
            if (
                old_nodes
                and self.old.key([n for each in old for n in each.body]) == "None"
                and not new
                and old[0].keyword in {"else", "finally"}
            ):
                continue
            lines = range(new[0].lines.start, new[-1].lines.stop) if new else range(0)
            heads = (
                side.source.lines[found[0].lines.start - 1].strip() + " …" if found else ""
                for side, found in ((self.old, old), (self.new, new))
            )
            yield replace(self.edit(block, splices, old_nodes, new_nodes, lines=lines), description=described(*heads))
