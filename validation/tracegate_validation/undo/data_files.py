"""Makes the undos of the templates, queries and data that ship with the product."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tracegate_contracts.change import ChangedFile
from tracegate_contracts.model import short_id
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.change.file_kinds import data_role
from tracegate_validation.repo.trees import SYMLINK, Tree
from tracegate_validation.source.comments import without_comments
from tracegate_validation.undo.edit import described, steps
from tracegate_validation.undo.undos import Undo

MARKUP = frozenset({".html", ".htm", ".jinja", ".jinja2", ".j2", ".djhtml", ".mako", ".hbs", ".mustache"})
NOT_MARKUP = re.compile(r"\.(sql|py|sh|ya?ml|json|toml|ini|cfg|conf|js|csv|tf|env)\.\w+$")
TEMPLATE_COMMENT = re.compile(r"\{#.*?#\}|\{%-? *comment\b.*?endcomment *-?%\}", re.DOTALL)
# What a template does: its tags and expressions, its scripts, and what its forms send where.
ACTS = re.compile(
    r"\{\{.*?\}\}|\{%.*?%\}|\$\{.*?\}|\$\w+|%\(\w+\)\w|\{\w+\}|<%.*?%>|^[ \t]*%[^\n]*|<script\b.*?</script>"
    r"""|\s(?:action|method|hx-\w+|on[a-z]+)=(?:"[^"{]*"|'[^'{]*')|<(?:input|select|textarea)\b(?=[^>]*(\sname="[^"]*"))""",
    re.DOTALL | re.MULTILINE,
)
TRANSLATED = re.compile(r"""\{%-? *trans(late)? +(['"])((?!\2).)*\2 *-?%\}|\{\{ *_\((['"])((?!\4).)*\4\) *\}\}""")
LINE = re.compile(rb"[^\n]*\n|[^\n]+")
JSON_ROW = re.compile(rb"[^\n,]*(?:,\r?\n|[,\n])|[^\n,]+")
KEY = re.compile(rb"\w+")
# Past these, the file is undone only as a whole.
MOST_ROWS = 5000
MOST_HUNKS = 20

# Which rows of the new file give way to which of the old.
Hunk = tuple[int, int, int, int]


@dataclass(frozen=True)
class DataFile:
    """One of the product's files that is not Python, on both sides. `new` is None if the change deletes it."""

    path: str
    old: bytes
    new: bytes | None

    @property
    def is_unaltered(self) -> bool:
        """Whether the change touched only its comments, its layout or a template's text and markup."""
        return self.new is not None and self._meaning(self.old) == self._meaning(self.new)

    def whole(self) -> Undo:
        return self._undo(self._hunks, self.old)

    def pieces(self) -> Iterator[Undo]:
        """Yield an undo for each place in the file that can be taken back alone, or with the places after it."""
        waiting: list[Hunk] = []
        for hunk in self._hunks if 1 < len(self._hunks) <= MOST_HUNKS else ():
            waiting.append(hunk)
            content = self._without(waiting)
            if (meaning := self._meaning(content)) is not None and _tags_left_open(content) == _tags_left_open(
                self.old
            ):
                if meaning != self._meaning(self.new or b""):
                    yield self._undo(waiting, content)
                waiting = []

    def _without(self, hunks: Sequence[Hunk]) -> bytes:
        old, new = self._rows
        rows = list(new)
        for start, end, first, last in reversed(hunks):
            rows[start:end] = old[first:last]
        return b"".join(rows)

    def _undo(self, hunks: Sequence[Hunk], content: bytes) -> Undo:
        line, description = 1, "the file is deleted" if self.new is None else "the file is edited"
        if hunks and self.new is not None:
            start, end, first, last = hunks[0]
            texts = (
                b"".join(lines).decode(errors="backslashreplace")
                for lines in (self._rows[0][first:last], self._rows[1][start:end])
            )
            line = self.new.rstrip().count(b"\n", 0, sum(map(len, self._rows[1][:start]))) + 1
            description = described(*texts) + (f", with {len(hunks) - 1} more" if hunks[1:] else "")
        name = short_id("undo", self.path, content.hex(), (self.new or b"").hex())
        parts = frozenset((self.path, hunk) for hunk in hunks or [(0, 0, 0, 0)])
        return Undo(name, f"{self.path}::<file>", line, description, {self.path: (self.new, content)}, parts, {})

    @cached_property
    def _rows(self) -> tuple[list[bytes], list[bytes]]:
        row = JSON_ROW if self.path.endswith(".json") else LINE
        return row.findall(self.old), row.findall(self.new or b"")

    @cached_property
    def _hunks(self) -> list[Hunk]:
        old, new = self._rows
        if b"\0" in self.old or max(len(old), len(new)) > MOST_ROWS:
            return []
        found = steps([row.strip(b"\r\n") for row in new], [row.strip(b"\r\n") for row in old])
        return [hunk for action, *place in found if action != "equal" for hunk in self._row_by_row(*place)]

    def _row_by_row(self, start: int, end: int, first: int, last: int) -> Iterator[Hunk]:
        """Split a run of edited rows, pairing those that start with the same word."""
        old, new = (
            [KEY.findall(row)[:1] for row in rows] for rows in (self._rows[0][first:last], self._rows[1][start:end])
        )
        for action, one, two, three, four in steps(list(map(tuple, new)), list(map(tuple, old))):
            if action == "equal":
                yield from (
                    (start + one + n, start + one + n + 1, first + three + n, first + three + n + 1)
                    for n in range(two - one)
                )
            else:
                yield start + one, start + two, first + three, first + four

    def _meaning(self, content: bytes) -> object:
        """Return what a program makes of the file, or None if it is in a known format and does not parse."""
        suffix = posixpath.splitext(self.path)[1].lower()
        try:
            if suffix in {".json", ".toml"}:
                return repr(json.loads(content) if suffix == ".json" else tomllib.loads(content.decode("utf-8-sig")))
            text = content.decode("utf-8-sig").replace("\r\n", "\n")
        except (ValueError, RecursionError):
            return content if content in (self.old, self.new) or suffix not in {".json", ".toml"} else None
        return _acting_parts(text) if _is_template(self.path, suffix) else without_comments(self.path, text)


def _tags_left_open(content: bytes) -> int:
    opened = re.findall(
        rb"\{%-? *(?:if|for|block|with|macro|call|filter|autoescape|blocktrans\w*|spaceless)\b", content
    )
    return len(opened) - len(re.findall(rb"\{%-? *end", content))


def data_files(checkout: Checkout) -> Iterator[DataFile]:
    """Yield the product's old files that the change edits or deletes."""
    for file in checkout.change.files:
        is_documentation = data_role(file.path) == "prose" and not re.search("(templates|prompts)/", file.path)
        if (
            _is_old_file(file)
            and not is_documentation
            and checkout.kinds.is_product_data(file.path)
            and not _was_moved(file, checkout)
        ):
            new = checkout.work.read(file.path) if file.after else None
            yield DataFile(file.path, checkout.base.read(file.path) or b"", new)


def _is_old_file(file: ChangedFile) -> bool:
    return file.before is not None and all(side.mode != SYMLINK for side in (file.before, file.after) if side)


def _was_moved(file: ChangedFile, checkout: Checkout) -> bool:
    """Tell whether the file is gone along with every mention of its name."""
    if file.after:
        return False
    name = posixpath.basename(file.path).encode(errors="surrogateescape")
    was_named = _is_named(name, checkout.base, (each.path for each in checkout.change.files))
    return was_named and not _is_named(name, checkout.work, checkout.work.entries)


def _is_named(name: bytes, tree: Tree, paths: Iterable[str]) -> bool:
    return any(name in (tree.read(path) or b"") for path in paths if path.endswith((".py", *MARKUP)))


def _is_template(path: str, suffix: str) -> bool:
    is_text_template = suffix in {".txt", ".md"} and "/templates/" in f"/{path}"
    return (suffix in MARKUP or is_text_template) and not NOT_MARKUP.search(path)


def _acting_parts(template: str) -> list[list[str]]:
    acts = ACTS.finditer(TRANSLATED.sub("", TEMPLATE_COMMENT.sub("", template)))
    return [re.findall(r"""'[^']*'|"[^"]*"|\w+|\S""", found[1] or found[0]) for found in acts]
