"""A Python file: its bytes, its text and its syntax tree."""

import ast
import io
import re
import sys
import tokenize
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, takewhile
from operator import eq
from typing import Self

from tracegate_contracts.errors import UnmeasurableError
from tracegate_validation.source.syntax import all_nodes

MAX_BYTES = 2_000_000
MAX_DEPTH = 200
# Not `str.splitlines`, which also breaks at form feeds, where Python does not.
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


@dataclass(frozen=True, eq=False)
class Source:
    path: str
    content: bytes = field(repr=False)
    # `text.encode(encoding)` gives `content` again: line ends are kept, and a BOM belongs to the encoding.
    encoding: str
    text: str = field(repr=False)
    tree: ast.Module = field(repr=False)

    @classmethod
    def parse(cls, path: str, content: bytes) -> Self:
        """Raises UnmeasurableError for a file that is not Python, or is past a limit."""
        if len(content) > MAX_BYTES:
            raise _past_limit(path, f"It has {len(content):,} bytes; the limit is {MAX_BYTES:,}.")
        try:
            encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(content, path)
            return cls(path, content, encoding, content.decode(encoding), tree)
        except (RecursionError, MemoryError):
            raise _past_limit(path, "Python's own parser gave up on its nesting.") from None
        except (SyntaxError, ValueError) as error:
            raise _unparsable(path, error) from None

    def checked(self) -> Self:
        """This source, if it compiles and is shallow enough for the tools that recurse through it."""
        level: list[ast.AST] = [self.tree]
        for _ in range(MAX_DEPTH):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        if level:
            raise _past_limit(self.path, f"Its syntax tree is nested more than {MAX_DEPTH} deep.")
        return self.compiled()

    def compiled(self) -> Self:
        """This source, if it compiles."""
        try:
            with warnings.catch_warnings(action="ignore"):
                compile(self.content, self.path, "exec", dont_inherit=True)
        except SyntaxError as error:
            raise _unparsable(self.path, error) from None
        return self

    @cached_property
    def lines(self) -> list[str]:
        """Each with its line end."""
        return LINE.findall(self.text)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return all_nodes(self.tree)

    def differing_lines(self, other: "Source") -> range:
        """Return the line numbers from just before the first difference to `other`, to just after the last."""
        same_start = sum(takewhile(bool, map(eq, self.lines, other.lines)))
        rests = (reversed(each.lines[same_start:]) for each in (self, other))
        same_end = sum(takewhile(bool, map(eq, *rests)))
        return range(same_start, len(self.lines) - same_end + 2)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.lines))]

    def offset(self, line: int, column: int = 0) -> int:
        """The index into `text` of a position as `ast` gives it, with the column in UTF-8 bytes."""
        before = self.lines[line - 1].encode()[:column].decode() if column else ""
        return self._line_starts[line - 1] + len(before)

    def span(self, node: ast.stmt | ast.expr) -> tuple[int, int]:
        end = self.offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return self.offset(node.lineno, node.col_offset), end


def _past_limit(path: str, evidence: str) -> UnmeasurableError:
    remedy = "Split it up. If it is generated, have `exclude` in the base's policy name it."
    return UnmeasurableError("past-limit", f"{path} is too large or too deep to measure.", evidence, remedy)


def _unparsable(path: str, error: SyntaxError | ValueError) -> UnmeasurableError:
    line = getattr(error, "lineno", None)
    shown = (getattr(error, "text", None) or "").strip()[:200]
    version = "{}.{}".format(*sys.version_info)
    return UnmeasurableError(
        "unparsable",
        f"{path} does not parse as Python {version}, so nothing in it could be measured.",
        f"{getattr(error, 'msg', error)}" + (f" at line {line}" if line else "") + (f": {shown}" if shown else ""),
        f"Fix the syntax. If it is valid in a Python newer than {version}, reinstall tracegate under that Python: "
        "`pipx reinstall --python python3.14 tracegate`.",
        line,
    )
