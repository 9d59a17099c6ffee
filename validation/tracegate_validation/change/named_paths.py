"""Finds the files and folders that Python code names, as in `HERE / "spec" / "cases.json"` or `open("rates.csv")`."""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from tracegate_validation.settings.pytest_settings import upwards

# A bare word is a path only as an argument of one of these.
TAKES_PATHS = re.compile(r"(?i).*(path|dir|folder|file|glob|open|walk|loader|scenarios|resource).*|join")
TEMPORARY = re.compile(r"(?i)te?mp(?!l)|pytester|testdir")
PATH_CHARACTERS = re.compile(r"[\w*.@+ /-]{1,200}")


class NamedPath(NamedTuple):
    """The literal end of a path, with `*` for what is computed."""

    pattern: str
    line: int

    def covers(self, path: str, reader: str) -> bool:
        """Say whether the file at `path` is the one that `reader` names here, or lies in the folder that it names."""
        return self.is_file(path) or self.folder_of(path, reader) is not None

    def is_file(self, path: str) -> bool:
        wanted = self.pattern.split("/")
        is_specific = bool(posixpath.splitext(self.pattern)[0].strip("*/"))
        return is_specific and _matches(path.split("/")[-len(wanted) :], wanted)

    def folder_of(self, path: str, reader: str) -> str | None:
        """Return the named folder that holds `path`. It is looked for beside the reader, and above it."""
        wanted = self.pattern.partition("*")[0].rpartition("/")[0] if "*" in self.pattern else self.pattern
        folders = (posixpath.join(home, wanted) for home in upwards(posixpath.dirname(reader)))
        return next((folder for folder in folders if wanted and path.startswith(f"{folder}/")), None)


def named_paths(tree: ast.Module) -> Iterator[NamedPath]:
    """Yield each path that the module spells, less those under a temporary folder."""
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        pieces = _pieces(node)
        literals = [piece for piece in pieces if _text(piece) is not None]
        if literals and (pattern := _pattern(pieces)):
            yield NamedPath(pattern, literals[0].lineno)
        if literals:
            pending += _computed_parts(node, pieces)
        elif not isinstance(node, ast.JoinedStr):
            pending += ast.iter_child_nodes(node)


def _computed_parts(path: ast.AST, pieces: Sequence[ast.expr]) -> list[ast.expr]:
    while isinstance(path, ast.BinOp):
        path = path.left
    joiner = [path.func] if isinstance(path, ast.Call) and path not in pieces else []
    return [piece for piece in pieces if _text(piece) is None] + joiner


def _matches(names: list[str], patterns: list[str]) -> bool:
    return len(names) == len(patterns) and all(map(fnmatchcase, names, patterns))


def _pieces(node: ast.AST) -> list[ast.expr]:
    """Return the expressions that the node joins into a path; none if it does not look like one."""
    match node:
        case ast.BinOp(op=ast.Div()):
            return [*(_pieces(node.left) or [node.left]), node.right]
        case ast.Call(func=ast.Attribute(attr="join" | "joinpath") | ast.Name(id="join" | "Path")):
            return node.args
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[only]) if TAKES_PATHS.fullmatch(name):
            return [only] if _text(only) else []
        case ast.expr() if re.search(r"\w[/.]|[/.]\w", _text(node) or ""):
            return [node]
    return []


def _text(node: ast.AST) -> str | None:
    if isinstance(node, ast.JoinedStr):
        return "".join(_text(part) or "*" for part in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _pattern(pieces: list[ast.expr]) -> str:
    first = pieces[0]
    if _text(first) is None and TEMPORARY.search(getattr(first, "id", "") or getattr(first, "attr", "")):
        return ""
    text = "/".join(_text(piece) or "*" for piece in pieces)
    # One that starts with a slash is a URL's path, or lies outside the project.
    if text.startswith("/") or not PATH_CHARACTERS.fullmatch(text):
        return ""
    return re.sub(r"^((\*+|\.\.?)(/|$))+", "", posixpath.normpath(text))
