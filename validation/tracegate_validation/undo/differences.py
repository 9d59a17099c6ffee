"""Finds the edits between two versions of a block of statements."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any

from tracegate_validation.source.statements import Function, is_compound
from tracegate_validation.source.syntax import last_name
from tracegate_validation.undo.clauses import Branch, branches, owns_its_lines
from tracegate_validation.undo.edit import (
    Copy,
    Edit,
    Splice,
    ended,
    indent_of,
    line_end,
    lines_of,
    moved_lines,
    span_of,
    steps,
    string_lines,
)
from tracegate_validation.undo.edit_maker import Block
from tracegate_validation.undo.heads import Heads
from tracegate_validation.undo.lint_fixes import dump
from tracegate_validation.undo.normal_form import NormalForm
from tracegate_validation.undo.pairing import Gap, are_of_a_kind, likest, stands_alone, wraps
from tracegate_validation.undo.sides import defined_name


@dataclass(frozen=True)
class Differences(Heads):
    """Compares code of one old file with code of one new file."""

    # The functions that only one side has.
    helpers: frozenset[str]

    def edits(self, block: Block) -> Iterator[Edit]:
        """Yield the block's edits."""
        if not (owns_its_lines(self.old.source, block.old) and owns_its_lines(self.new.source, block.new)):
            yield from self._crowded(block)
            return
        pairs, gaps = self.aligned(block)
        for old, new in pairs:
            yield from self.of_pair(old, new)
        yield from self.of_gaps(block, gaps)

    def _crowded(self, block: Block) -> Iterator[Edit]:
        """Several statements share a line, so they are replaced together."""
        if self.old.key(block.old) == self.new.key(block.new):
            return
        source = self.new.source
        first = block.new[0] if block.new else None
        if first is None or owns_its_lines(source, [first]):
            indent, lead, start = (
                (indent_of(source, first.lineno) if first else ""),
                "",
                span_of(source, lines_of(block.new) or range(1, 1))[0],
            )
        else:
            indent, lead, start = indent_of(source, first.lineno) + "    ", line_end(source.text), source.span(first)[0]
        written = (self._statement_text(each, indent) for each in block.old)
        end = span_of(source, lines_of(block.new))[1] if first else 0
        yield self.edit(block, [Splice(start, end, (lead, *written))], block.old, block.new)

    def _statement_text(self, node: ast.stmt, indent: str) -> str:
        if is_compound(node):
            return self.old_lines([node], indent)
        return ended(indent + self.old.source.text[slice(*self.old.source.span(node))], self.new.source.text)

    def aligned(self, block: Block) -> tuple[list[tuple[ast.stmt, ast.stmt]], list[Gap]]:
        """Match the statements by their text or name, and what is left of them by their normal forms."""
        pairs: list[tuple[ast.stmt, ast.stmt]] = []
        gaps: list[Gap] = []
        keys = (
            [self.identity(side, each) for each in nodes]
            for side, nodes in ((self.old, block.old), (self.new, block.new))
        )
        for action, first, last, start, end in steps(*keys):
            if action == "equal":
                pairs += zip(block.old[first:last], block.new[start:end], strict=True)
            else:
                gaps += self._unlike(block, block.old[first:last], block.new[start:end], end)
        return pairs, gaps

    def identity(self, side: NormalForm, node: ast.stmt) -> str:
        is_in_function = isinstance(side.scopes.scope(node), Function)
        if (name := defined_name(node)) and (is_compound(node) or not is_in_function):
            roles = {last_name(each) for each in getattr(node, "decorator_list", ())} & {
                "setter",
                "deleter",
                "overload",
            }
            return f"{name} {sorted(roles)} {isinstance(node, Function)} {isinstance(node, ast.ClassDef)}"
        return dump(node)

    def _unlike(self, block: Block, old: list[ast.stmt], new: list[ast.stmt], end: int) -> Iterator[Gap]:
        old, new = list(filterfalse(self.old.is_idle, old)), list(filterfalse(self.new.is_idle, new))
        if old and new:
            actions = steps(list(map(self.old.key, old)), list(map(self.new.key, new)))
        else:
            actions = steps([""] * len(old), [""] * len(new))
        for action, first, last, start, stop in actions:
            if action != "equal":
                at = block.new.index(new[start]) if start < len(new) else end
                yield Gap(old[first:last], new[start:stop], at)

    def of_gaps(self, block: Block, gaps: list[Gap]) -> Iterator[Edit]:
        """Yield the edits in the places where statements went or came."""
        if gaps and self.old.key(block.old) != self.new.key(block.new):
            for gap in gaps:
                yield from self.of_gap(block, gap)

    def of_gap(self, block: Block, gap: Gap) -> Iterator[Edit]:
        if self.old.key(gap.old) == self.new.key(gap.new):
            return
        if inner := list(self._wrapped(block, gap)):
            yield from inner
        elif best := likest(gap):
            first, second = best
            after = block.new.index(gap.new[second]) + 1
            yield from self.of_gap(block, Gap(gap.old[:first], gap.new[:second], gap.at))
            yield from self.of_pair(gap.old[first], gap.new[second])
            yield from self.of_gap(block, Gap(gap.old[first + 1 :], gap.new[second + 1 :], after))
        else:
            yield from self._unpaired(block, gap)

    def _unpaired(self, block: Block, gap: Gap) -> Iterator[Edit]:
        old, new = self._rewritten(gap)
        restored = {each: self.restoring(block, [each], self._place(block, gap, each, old, new)) for each in gap.old}
        if old:
            removed = (Splice(*span_of(self.new.source, lines_of([each])), ()) for each in new)
            yield self.edit(block, [*map(restored.__getitem__, old), *removed], old, new)
        yield from (self.edit(block, [restored[each]], [each], []) for each in gap.old if each not in old)
        yield from (self.edit(block, [self.removing(block, each)], [], [each]) for each in gap.new if each not in new)

    def _rewritten(self, gap: Gap) -> tuple[list[ast.stmt], list[ast.stmt]]:
        """Return the old statements and the new ones that may have taken their place."""
        old = [each for each in gap.old if gap.new and not stands_alone(each, gap.new, self.helpers)]
        new = [each for each in gap.new if gap.old and not stands_alone(each, gap.old, self.helpers)]
        return (old, new) if old and new else ([], [])

    def _place(self, block: Block, gap: Gap, node: ast.stmt, old: list[ast.stmt], new: list[ast.stmt]) -> int:
        """Return where a statement goes back: before, in place of or after the ones that replaced its neighbours."""
        if not old or node.lineno < old[0].lineno:
            return gap.at
        return block.new.index(new[0]) if node.lineno <= old[-1].lineno else block.new.index(gap.new[-1]) + 1

    def _wrapped(self, block: Block, gap: Gap) -> Iterator[Edit]:
        """Yield the edit that puts statements under a new head or takes them out of one, and the edits to them."""
        old, new = self.old.source, self.new.source
        if not (gap.old and gap.new) or string_lines([*gap.old, *gap.new]):
            return
        if wraps(gap.new, gap.old) and owns_its_lines(new, body := vars(gap.new[0])["body"]):
            copy = Copy(
                *span_of(new, lines_of(body)), indent_of(new, body[0].lineno), indent_of(new, gap.new[0].lineno)
            )
            splice = Splice(*span_of(new, lines_of(gap.new)), (copy,))
            yield self.edit(block, [splice], [], _shell(gap.new[0]), shown=((), gap.new))
            yield from self.edits(block._replace(old=gap.old, new=body))
        elif wraps(gap.old, gap.new) and owns_its_lines(old, body := vars(gap.old[0])["body"]):
            whole, inner, indent = lines_of(gap.old), lines_of(body), indent_of(new, gap.new[0].lineno)
            deeper = indent + indent_of(old, inner.start).removeprefix(indent_of(old, whole.start))
            rest = branches(old, gap.old[0])[1:]
            tail = moved_lines(old, range(rest[0].lines.start, whole.stop), (), new, indent) if rest else ""
            span = span_of(new, lines_of(gap.new))
            pieces = (
                moved_lines(old, range(whole.start, inner.start), (), new, indent),
                Copy(*span, indent, deeper),
                tail,
            )
            yield self.edit(
                block, [Splice(*span, pieces)], _shell(gap.old[0]), [], shown=(gap.old, ()), lines=lines_of(gap.new)
            )
            yield from self.edits(block._replace(old=body, new=gap.new))

    def of_pair(self, old: ast.stmt, new: ast.stmt) -> Iterator[Edit]:
        """Yield the edits that make one statement into the other."""
        if self._is_unaltered(old, new):
            return
        block = Block([old], [new], self.old.scopes.parent[old], self.new.scopes.parent[new])
        if not are_of_a_kind(old, new):
            yield self.replacing(block)
        elif isinstance(new, Function | ast.ClassDef):
            block = Block(vars(old)["body"], new.body, old, new)
            yield from self._decorators(block)
            yield from self._head(block, old, new, (old.lineno, new.lineno))
            yield from self.edits(block)
        elif is_compound(new):
            yield from self._branches(block, old, new)
        elif self.old.key(old) != self.new.key(new):
            parts = self._splitter.parts(old, new, self.new.source.span(new))
            yield from (self._part(block, new, *part) for part in parts) if parts else [self.replacing(block)]

    def _is_unaltered(self, old: ast.stmt, new: ast.stmt) -> bool:
        was, now = (
            side.source.lines[lines.start - 1 : lines.stop - 1]
            for side, lines in ((self.old, lines_of([old])), (self.new, lines_of([new])))
        )
        if was == now or (self.old.is_idle(old) and self.new.is_idle(new)):
            return True
        return not isinstance(new, ast.ClassDef) and (dump(old) == dump(new) or self.old.key(old) == self.new.key(new))

    def _branches(self, block: Block, old: ast.stmt, new: ast.stmt) -> Iterator[Edit]:
        was, now = branches(self.old.source, old), branches(self.new.source, new)
        if isinstance(old, ast.Match):
            yield from self._head(block, old, new, (old.lineno, new.lineno))
        actions = steps(_branch_keys(self.old, was), _branch_keys(self.new, now))
        if self._is_rearranged(was, now, actions):
            yield self.replacing(block)
            return
        for _, first, last, start, end in actions:
            gone, come = was[first:last], now[start:end]
            while gone and come and gone[0].keyword == come[0].keyword:
                yield from self._branch(block, gone.pop(0), come.pop(0))
                start += 1
            if gone or come:
                yield from self._other_branches(block, gone, come, now, start)

    def _is_rearranged(self, was: list[Branch], now: list[Branch], actions: Sequence[Any]) -> bool:
        """Tell whether a clause's work went to another clause, or the first clause is another."""
        old, new = ([side.key(each.body) for each in found] for side, found in ((self.old, was), (self.new, now)))
        is_swapped = len(old) == len(new) and any(
            key != other and key in new for key, other in zip(old, new, strict=True)
        )
        return is_swapped or (actions[0][0] in {"insert", "delete"} and now[0].keyword not in {"case", "If"})

    def _branch(self, block: Block, old: Branch, new: Branch) -> Iterator[Edit]:
        if old.head and new.head:
            yield from self._head(block, old.head, new.head, (old.lines.start, new.lines.start))
        yield from self.edits(block._replace(old=old.body, new=new.body))


def _shell(node: ast.stmt) -> list[ast.AST]:
    return [each for each in ast.iter_child_nodes(node) if each not in vars(node)["body"]]


def _branch_keys(side: NormalForm, found: list[Branch]) -> list[tuple[str, str]]:
    return [(each.keyword, side.head_key(each.head) if each.head else "") for each in found]
