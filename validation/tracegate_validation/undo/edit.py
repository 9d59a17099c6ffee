"""Defines an edit, and the changes of text that take it back."""

import ast
import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from tracegate_validation.mutation.edit import shared_ends
from tracegate_validation.source.parsing import LINE, Source
from tracegate_validation.source.syntax import nodes_in

WIDTH = 60
Step = tuple[str, int, int, int, int]
LINE_END = re.compile(r"\r\n|\r|\n")


class Copy(NamedTuple):
    """Lines of the new file, to be put elsewhere or at another depth, with whatever else is undone in them."""

    start: int
    end: int
    indent: str = ""
    new_indent: str = ""


class Splice(NamedTuple):
    """Text to take the place of a stretch of the new file. `order` sorts several that go to one place."""

    start: int
    end: int
    pieces: tuple[str | Copy, ...]
    order: int = 0


@dataclass(frozen=True, eq=False)
class Edit:
    """One difference between the base's code and the new code."""

    # The new file; for a deleted one, an empty file at its path.
    source: Source
    splices: tuple[Splice, ...]
    symbol: str
    line: int
    # For people: "`@admin_only` is removed".
    description: str
    # What went and what came.
    old: tuple[ast.AST, ...] = ()
    new: tuple[ast.AST, ...] = ()
    old_source: Source | None = field(default=None, repr=False)
    # The function around it on each side, and whether it lies in that function's body.
    functions: tuple[ast.AST, ast.AST] | None = None
    in_body: bool = False
    # False for what needs no test of its own, and is put back only because other old code uses it.
    asks: bool = True
    # The new file's lines that it wrote. A deletion has none.
    lines: range = range(0)


def described(was: str, now: str) -> str:
    """Say in a few words how one text becomes another."""
    was, now = _shortened(" ".join(was.split()), " ".join(now.split()))
    if was and now:
        return f"`{was}` becomes `{now}`" if was != now else f"the white space in `{now}` changes"
    return f"`{was}` is removed" if was else f"`{now}` is added"


def _shortened(was: str, now: str) -> list[str]:
    """Cut two texts to size. Long ones are shown from just before where they part."""
    same = shared_ends(was, now)[0]
    if max(len(was), len(now)) > WIDTH and same > WIDTH // 2:
        start = was.rfind(" ", same - WIDTH // 2, same - 8) + 1 or same - WIDTH // 3
        was, now = f"…{was[start:]}", f"…{now[start:]}"
    return [text if len(text) <= WIDTH else text[: WIDTH - 1] + "…" for text in (was, now)]


def steps(old: Sequence[Hashable], new: Sequence[Hashable]) -> Sequence[Step]:
    """Return how to turn one list into the other: each action, with its range in the old list and in the new."""
    return SequenceMatcher(None, old, new, autojunk=False).get_opcodes()


def undone(text: str, splices: Iterable[Splice]) -> str:
    """Return the text with the splices made. One that lies inside another counts only where that is copied."""
    return _spliced(text, Copy(0, len(text)), sorted(dict.fromkeys(splices), key=_outermost_first))


def are_tangled(splices: Sequence[Splice]) -> bool:
    """Tell whether text goes in at the edge of lines that another splice indents, and so could lie on either side."""
    copies = (piece for splice in splices for piece in splice.pieces if isinstance(piece, Copy))
    edges = {place for copy in copies if copy.indent != copy.new_indent for place in (copy.start, copy.end)}
    return not edges.isdisjoint(map(_place_of_insertion, splices))


def _place_of_insertion(splice: Splice) -> int | None:
    return splice.start if splice.start == splice.end else None


def _outermost_first(splice: Splice) -> tuple[int, ...]:
    """Of two with one span, the one that copies it holds the other."""
    copies_itself = any(isinstance(each, Copy) and each[:2] == splice[:2] for each in splice.pieces)
    return splice.start, splice.end > splice.start, -splice.end, not copies_itself, splice.order


def _spliced(text: str, part: Copy, splices: Sequence[Splice]) -> str:
    pieces, position = [], part.start
    for splice in splices:
        if position <= splice.start and splice.end <= part.end:
            pieces.append(text[position : splice.start])
            others = [each for each in splices if each is not splice]
            pieces += (each if isinstance(each, str) else _copied(text, each, others) for each in splice.pieces)
            position = splice.end
    return "".join([*pieces, text[position : part.end]])


def _copied(text: str, part: Copy, splices: Sequence[Splice]) -> str:
    # Lines that go back elsewhere are also taken out where they stand, which must not empty the copy.
    inner = [each for each in splices if each.pieces or each.start > part.start or each.end < part.end]
    lines = LINE.findall(_spliced(text, part, inner))
    return ended("".join(_shifted(line, part.indent, part.new_indent) for line in lines), text)


def _shifted(line: str, indent: str, new_indent: str) -> str:
    return new_indent + line.removeprefix(indent) if line.strip() and line.startswith(indent) else line


def ended(lines: str, file: str) -> str:
    """Return the lines with a line end after the last, like the file's own."""
    return lines if lines.endswith(("\n", "\r")) else lines + line_end(file)


def line_end(file: str) -> str:
    return found[0] if (found := LINE_END.search(file)) else "\n"


def indent_of(source: Source, line: int) -> str:
    text = source.lines[line - 1]
    return text[: len(text) - len(text.lstrip(" \t\f"))]


def lines_of(nodes: Sequence[ast.AST]) -> range:
    """Return the lines that the nodes stand on, their decorators included."""
    decorated = (each for node in nodes for each in (node, *getattr(node, "decorator_list", ())))
    if not (placed := _placed(decorated) or _placed(nodes_in(nodes))):
        return range(0)
    return range(min(vars(each)["lineno"] for each in placed), max(vars(each)["end_lineno"] for each in placed) + 1)


def _placed(nodes: Iterable[ast.AST]) -> list[ast.AST]:
    return [each for each in nodes if hasattr(each, "lineno")]


def span_of(source: Source, lines: range) -> tuple[int, int]:
    return source.offset(lines.start), source.offset(lines.stop)


def string_lines(nodes: Iterable[ast.AST]) -> set[int]:
    """Return the lines that begin inside a string, where indentation is part of the text."""
    strings = (each for each in nodes_in(nodes) if isinstance(each, ast.Constant | ast.JoinedStr))
    return {line for each in strings for line in range(each.lineno + 1, (each.end_lineno or 0) + 1)}


def moved_lines(old: Source, lines: range, nodes: Iterable[ast.AST], new: Source, indent: str) -> str:
    """Return lines of the old file as they must be written in the new one, at this depth."""
    was, fixed = indent_of(old, lines.start), string_lines(nodes)
    text = "".join(
        old.lines[each - 1] if each in fixed else _shifted(old.lines[each - 1], was, indent) for each in lines
    )
    return ended(LINE_END.sub(line_end(new.text), text), new.text)
