"""Makes an edit from the nodes that went and came: its place, its words, and the text that takes it back."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tracegate_validation.source.definitions import definitions
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.statements import Function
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
)
from tracegate_validation.undo.normal_form import NormalForm


class Block(NamedTuple):
    """A block on both sides, and the nodes that hold it."""

    old: list[ast.stmt]
    new: list[ast.stmt]
    old_owner: ast.AST
    new_owner: ast.AST


@dataclass(frozen=True)
class EditMaker:
    """Makes the edits between code of one old file and code of one new file."""

    old: NormalForm
    new: NormalForm

    def old_lines(self, nodes: Sequence[ast.AST], indent: str) -> str:
        return moved_lines(self.old.source, lines_of(nodes), nodes, self.new.source, indent)

    def place(self, block: Block, index: int) -> tuple[int, str, str]:
        """Return the offset before this statement of the new block, the line end that it lacks, and its depth."""
        source = self.new.source
        if not block.new:
            return (
                len(source.text),
                "" if source.text.endswith(("\n", "\r")) or not source.text else line_end(source.text),
                "",
            )
        line = lines_of([block.new[index]]).start if index < len(block.new) else lines_of(block.new).stop
        offset = source.offset(line)
        lead = line_end(source.text) if offset and source.text[offset - 1] not in "\r\n" else ""
        return offset, lead, indent_of(source, block.new[0].lineno)

    def restoring(self, block: Block, nodes: list[ast.stmt], index: int) -> Splice:
        offset, lead, indent = self.place(block, index)
        return Splice(offset, offset, (lead, self.old_lines(nodes, indent)), nodes[0].lineno)

    def removing(self, block: Block, node: ast.stmt) -> Splice:
        """Return the splice that takes a statement out. A `pass` stands in where the block might be left empty."""
        source = self.new.source
        is_last = len(block.new) == 1 or (node is block.new[0] and all(map(self.old.is_idle, block.old)))
        is_needed = is_last and not isinstance(block.new_owner, ast.Module)
        filler = ended(indent_of(source, node.lineno) + "pass", source.text)
        return Splice(*span_of(source, lines_of([node])), (filler,) if is_needed else ())

    def replacing(self, block: Block) -> Edit:
        source = self.new.source
        text = self.old_lines(block.old, indent_of(source, block.new[0].lineno))
        return self.edit(block, [Splice(*span_of(source, lines_of(block.new)), (text,))], block.old, block.new)

    def edit(
        self,
        block: Block,
        splices: Sequence[Splice],
        old: Sequence[ast.AST],
        new: Sequence[ast.AST],
        shown: tuple[Sequence[ast.AST], Sequence[ast.AST]] | None = None,
        lines: range | None = None,
    ) -> Edit:
        source = self.new.source
        lines = lines_of(shown[1] if shown else new) if lines is None else lines
        was, now = _function(self.old, block.old_owner), _function(self.new, block.new_owner)
        texts = (
            _text(side.source, nodes) for side, nodes in zip((self.old, self.new), shown or (old, new), strict=True)
        )
        return Edit(
            source=source,
            splices=tuple(splices),
            symbol=self.ids.get(now, f"{source.path}::<module>"),
            line=lines.start or max(1, min(len(source.lines), source.text.count("\n", 0, splices[0].start) + 1)),
            description=described(*texts),
            old=tuple(old),
            new=tuple(new),
            old_source=self.old.source,
            functions=(was, now) if was and now else None,
            in_body=now is not None,
            lines=lines,
        )

    @cached_property
    def ids(self) -> dict[ast.AST | None, str]:
        return {each.node: each.id for each in definitions(self.new.source)}


def _function(side: NormalForm, node: ast.AST) -> ast.AST | None:
    return next((each for each in (node, *side.scopes.ancestors(node)) if isinstance(each, Function)), None)


def _text(source: Source, nodes: Sequence[ast.AST]) -> str:
    placed = [each for each in nodes if hasattr(each, "lineno")]
    return source.text[source.span(placed[0])[0] : source.span(placed[-1])[1]] if placed else ""  # type: ignore[arg-type]
