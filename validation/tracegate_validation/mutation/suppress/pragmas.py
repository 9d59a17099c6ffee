"""Finds the lines that `# pragma: no mutate` exempts, in the spellings that mutmut reads."""

import ast
import re
from collections.abc import Iterator

from tracegate_validation.source.parsing import Source
from tracegate_validation.source.statements import Clause, head_lines, is_compound
from tracegate_validation.source.waivers import Comment, comments

PRAGMA = re.compile(r"# pragma:.*?no mutate[:\s]*(?:(block|start|end)(?![^\s,]))?")
# The notes of the mutants on exempted lines.
NO_COVER = "excluded from coverage"
NO_MUTATE = "no-mutate pragma"


def unmutated_lines(source: Source) -> frozenset[int]:
    if "no mutate" not in source.text:
        return frozenset()
    return frozenset(line for lines in _exempted(source) for line in lines)


def _exempted(source: Source) -> Iterator[range]:
    statements = {lines[-1]: lines for lines in _simple_statements(source)}
    pragmas = [(comment, found[1]) for comment in comments(source) if (found := PRAGMA.search(comment.text))]
    for comment, kind in pragmas:
        yield statements.get(comment.line, range(comment.line, comment.line + 1))
        if kind == "block":
            yield _block(source, comment)
    yield from _selections([(comment.line, kind) for comment, kind in pragmas if comment.alone])


def _selections(marks: list[tuple[int, str]]) -> Iterator[range]:
    """From a `start` to the next `end`. One that is never closed exempts nothing."""
    opened = None
    for line, kind in marks:
        if kind == "start":
            opened = opened or line
        elif kind == "end":
            yield range(opened or line, line)
            opened = None


def _simple_statements(source: Source) -> Iterator[range]:
    return (head_lines(node) for node in source.nodes if isinstance(node, Clause) and not is_compound(node))


def _block(source: Source, comment: Comment) -> range:
    """After a head, the block that it opens. On a line of its own, the rest of the block that it stands in."""
    for parent in source.nodes:
        for block in (getattr(parent, name, None) for name in ("body", "orelse", "finalbody")):
            if isinstance(block, list) and block and _governs(source, comment, block):
                first = comment.line if comment.alone or block is not vars(parent)["body"] else _head(parent, comment)
                return range(first, block[-1].end_lineno + 1)
    return range(0)


def _head(parent: ast.AST, comment: Comment) -> int:
    return head_lines(parent)[0] if isinstance(parent, Clause) else comment.line


def _governs(source: Source, comment: Comment, block: list[ast.stmt]) -> bool:
    """Whether the next code after the comment starts the block or, for a comment alone, any statement of it."""
    later = enumerate(source.lines[comment.line :], comment.line + 1)
    following = next((number for number, line in later if line.strip()[:1] not in {"", "#"}), 0)
    if comment.alone:
        return any(head_lines(node)[0] == following for node in block)
    return head_lines(block[0])[0] == following
