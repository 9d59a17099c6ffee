"""Which of a set of files a module imports."""

import ast
import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator

from tracegate_validation.integrity.modules import Modules, last_name, words
from tracegate_validation.source import Source

IMPORTERS = frozenset({"import_module", "__import__", "run_module"})
# A dotted name, the number of dots before it, and its line.
Imported = tuple[str, int, int]


class Imports:
    def __init__(self, files: Collection[str], loaded: Collection[str]) -> None:
        self._files = files
        self._loaded = loaded
        self._by_name = defaultdict(list)
        for path in files:
            self._by_name[posixpath.basename(_place(path))].append(path)

    def of(self, source: Source, modules: Modules) -> dict[str, int]:
        """Each of the files that the source imports or names by path, with a line that does."""
        if self._by_name.keys().isdisjoint(words(source.text)):
            return {}
        found = dict(self._named_by_path(source))
        for dotted, level, line in _imported_names(source.tree):
            for path in self._by_name.get(dotted.rpartition(".")[2], ()):
                if self._leads_to(path, dotted, modules.find(dotted, source.path, level)):
                    found.setdefault(path, line)
        return found

    def _leads_to(self, path: str, dotted: str, place: str | None) -> bool:
        if place is not None or dotted.partition(".")[0] in sys.stdlib_module_names:
            return _place(path) == place
        # It leads nowhere in the tree: to an installed package, unless `sys.path` was extended.
        return f"/{_place(path)}".endswith("/" + dotted.replace(".", "/")) and path in self._loaded

    def _named_by_path(self, source: Source) -> Iterator[tuple[str, int]]:
        for number, line in enumerate(source.lines, 1):
            paths = re.findall(r"""['"]([\w./-]+/\w+\.py)['"]""", line) if ".py" in line else ()
            yield from ((path, number) for path in paths if path in self._files)


def _place(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__")


def _imported_names(node: ast.AST) -> Iterator[Imported]:
    yield from _imported_by(node)
    is_for_types = isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING"
    for child in vars(node)["orelse"] if is_for_types else ast.iter_child_nodes(node):
        yield from _imported_names(child)


def _imported_by(node: ast.AST) -> Iterator[Imported]:
    match node:
        case ast.Import():
            yield from ((alias.name, 0, node.lineno) for alias in node.names)
        case ast.ImportFrom():
            module = node.module or ""
            yield module, node.level, node.lineno
            yield from ((f"{module}.{alias.name}".lstrip("."), node.level, node.lineno) for alias in node.names)
        case ast.Call(args=[ast.Constant(value=str(name)), *_]) if last_name(node.func) in IMPORTERS:
            yield name.lstrip("."), len(name) - len(name.lstrip(".")), node.lineno
