"""Finds the parts of a sentence that other code holds or parses. The rest of it is only for people."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

from tracegate_validation.source.parsing import Source
from tracegate_validation.source.project import Project
from tracegate_validation.source.syntax import all_nodes

LITERAL = re.compile(r"""(['"])(?P<text>(?:\\.|(?!\1).)*)\1""")
SEARCHED_AFTER = re.compile(
    r"(\.(startswith|endswith|r?find|index|r?split|r?partition|replace|search|match|compile))\(+r?$"
)
SEARCHED_BEFORE = re.compile(r"\s+(not\s+)?in\s")
COMPARED_AFTER = re.compile(r"([=!]=|\bcase|\bin\s*[(\[{].*)\s*$")
COMPARED_BEFORE = re.compile(r"\s*([=!]=|:|\])")
NAMED = re.compile(r"\s*[A-Z_]+\s*=\s*[(\[{]?")
ABOUT_A_MESSAGE = re.compile(r"str\(|message|msg|args|err|exc|text|detail|reason|output", re.IGNORECASE)
PATTERN_SYNTAX = re.compile(r"\\.|[\^$.*+?()\[\]{}|]")
# A program reads these, whatever sentence they stand in.
STRUCTURE = re.compile(r"%(?:\(\w+\))?[-#+\d.]*[a-zA-Z]|\{[^{}]*\}|<[^<>]+>|\w+://\S+|\d+|[\r\n\t]")
LEAST_LENGTH = 4


class Prose:
    """The sentences that a change edits, and the product code that looks into them."""

    def __init__(self, before: Iterable[Source], after: Iterable[Source], project: Project) -> None:
        self._sides = before, after
        self._project = project

    def held_in(self, text: str) -> list[str]:
        """Return the parts of an edited text that the product looks for, or compares with."""
        if text not in self._edited:
            return []
        return sorted(part for part, is_whole in self._sought if (part == text if is_whole else part in text))

    @cached_property
    def _edited(self) -> set[str]:
        old, new = (Counter(text for source in side for text in texts(source.tree)) for side in self._sides)
        return set(old - new) | set(new - old)

    @cached_property
    def _sought(self) -> set[tuple[str, bool]]:
        lines = (line for path in self._project.product for line in self._project.text(path).splitlines())
        return {found for line in lines if len(line) < 500 for found in self._sought_on(line)}

    def _sought_on(self, line: str) -> Iterator[tuple[str, bool]]:
        """Yield each text that the line looks for, and whether it must be the whole string."""
        for found in LITERAL.finditer(line):
            before, text, after = line[: found.start()], found["text"], line[found.end() :]
            if SEARCHED_AFTER.search(before) or SEARCHED_BEFORE.match(after):
                yield from _searched_parts(text, before + after)
            elif COMPARED_AFTER.search(before) or COMPARED_BEFORE.match(after):
                yield text, True
            elif NAMED.match(before) and " " in text.strip() and not self._is_own_spelling(text):
                yield text, False

    def _is_own_spelling(self, text: str) -> bool:
        """Tell whether it is the edited text itself. Only the new one can be, since the work tree is searched."""
        return any(text in each for each in self._added)

    @cached_property
    def _added(self) -> set[str]:
        old, new = (Counter(text for source in side for text in texts(source.tree)) for side in self._sides)
        return set(new - old)


def texts(tree: ast.AST) -> Iterator[str]:
    """Yield the fixed text of every string in the tree."""
    return (node.value for node in all_nodes(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str))


def _searched_parts(pattern: str, around: str) -> Iterator[tuple[str, bool]]:
    for part in PATTERN_SYNTAX.split(pattern):
        if len(part) >= LEAST_LENGTH and (" " in part or ABOUT_A_MESSAGE.search(around)):
            yield part, False
