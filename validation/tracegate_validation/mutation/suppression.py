"""The rules under which no test has to kill a mutant."""

import ast

from tracegate_validation.mutation import declarations, messages
from tracegate_validation.mutation.edit import Edit
from tracegate_validation.mutation.flow import Flow
from tracegate_validation.mutation.outline import Outline


class Rules:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.flow = Flow(outline)

    def of(self, edit: Edit) -> str | None:
        """The name of the first rule that covers the edit."""
        return self._declaration(edit) or self._words(edit)

    def _declaration(self, edit: Edit) -> str | None:
        if declarations.is_annotation(self.outline, edit.node):
            return "annotation"
        if declarations.is_typing(self.outline, edit.subject):
            return "typing"
        if declarations.is_metadata(self.outline, edit):
            return "metadata"
        return "platform check" if declarations.is_platform_check(self.outline, edit) else None

    def _words(self, edit: Edit) -> str | None:
        subject = edit.subject
        if isinstance(subject, ast.expr) and self._loses_effect(edit):
            return None
        place = self.outline.call_of(subject) if edit.discards else None
        if place and self.outline.dotted(place[0].func) in messages.EXITS:
            return None  # without its message, the program exits with 0
        if place and messages.is_forwarded(self.outline, *place, subject):
            return "forwarded to an error"
        return None if isinstance(subject, ast.match_case) else self.flow.fate(subject)

    def _loses_effect(self, edit: Edit) -> bool:
        """Whether the edit skips or alters something that the expression does besides giving its value."""
        steers = isinstance(edit.node, ast.IfExp | ast.BoolOp | ast.JoinedStr)
        return (edit.discards or steers) and self.flow.acts(edit.subject)
