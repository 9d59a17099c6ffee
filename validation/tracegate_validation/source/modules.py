"""The Python files of a tree: what each binds, and which one an import means."""

import ast
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from tracegate_contracts.errors import UnmeasurableError
from tracegate_validation.change.imports import ModuleFinder
from tracegate_validation.repo.trees import Tree
from tracegate_validation.settings.pytest_settings import upwards
from tracegate_validation.source.definitions import definitions, first_line
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.statements import BLOCKS, Function
from tracegate_validation.source.syntax import last_name

MAX_HOPS = 8
WORD = re.compile(r"\w+")
Definition = ast.ClassDef | Function
Import = ast.Import | ast.ImportFrom


def words(text: str) -> set[str]:
    return set(WORD.findall(text))


def conftests_above(path: str) -> list[str]:
    """Where pytest would look for the file's conftest.py, nearest first."""
    return [posixpath.join(folder, "conftest.py") for folder in upwards(posixpath.dirname(path))]


def parameter_names(node: Function) -> list[str]:
    return [parameter.arg for parameter in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)]


def module_name(path: str) -> str:
    """The last name by which the file is imported."""
    return posixpath.basename(place_of(path))


def place_of(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__")


def string_of(node: ast.AST, constants: Mapping[str, str]) -> str:
    """The string that a literal, a constant's name or a sum of them spells."""
    match node:
        case ast.BinOp(op=ast.Add()):
            return string_of(node.left, constants) + string_of(node.right, constants)
        case ast.Name(id=name):
            return constants.get(name, "")
        case ast.Constant(value=str(text)):
            return text
        case ast.Constant(value=bytes(raw)):
            return raw.decode("latin-1")
    return ""


def string_constants(tree: ast.Module) -> dict[str, str]:
    return {last_name(node.targets[0]): string_of(node.value, {}) for node in tree.body if isinstance(node, ast.Assign)}


def symbol_at(source: Source, line: int) -> str:
    for definition in reversed(definitions(source)):
        if first_line(definition.node) <= line <= (definition.node.end_lineno or 0):
            return definition.id
    return f"{source.path}::<module>"


def flattened(body: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """The statements of one scope, with those under its `if`, `try` and the like."""
    for node in body:
        yield node
        if not isinstance(node, Definition):
            for block in BLOCKS:
                yield from flattened(getattr(node, block, ()))


def bound_by(node: ast.AST) -> list[str]:
    """The names that one statement binds or alters, its blocks aside."""
    if isinstance(node, Definition):
        return [node.name]
    if isinstance(node, Import):
        return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    return [name for target in _targets(node) for name in _roots(target)]


def _targets(node: ast.AST) -> list[ast.expr | None]:
    if isinstance(node, ast.Expr):
        return [node.value.func] if isinstance(node.value, ast.Call) else []
    return getattr(node, "targets", None) or [getattr(node, "target", None)]


def _roots(target: ast.AST | None) -> list[str]:
    if isinstance(target, ast.Attribute | ast.Subscript | ast.Starred):
        return _roots(target.value)
    if isinstance(target, ast.Tuple | ast.List):
        return [name for part in target.elts for name in _roots(part)]
    return [target.id] if isinstance(target, ast.Name) else []


def bindings(body: Sequence[ast.stmt]) -> dict[str, list[ast.stmt]]:
    """For each name, the statements of the scope that have a part in its value."""
    found: dict[str, list[ast.stmt]] = {}
    for statement in body:
        for name in dict.fromkeys(name for node in flattened([statement]) for name in bound_by(node)):
            found.setdefault(name, []).append(statement)
    return found


class Module:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.path = source.path
        self.body = source.tree.body

    @cached_property
    def bindings(self) -> dict[str, list[ast.stmt]]:
        return bindings(self.body)

    @cached_property
    def star_imports(self) -> list[ast.ImportFrom]:
        nodes = flattened(self.bindings.get("*", []))
        return [node for node in nodes if isinstance(node, ast.ImportFrom) and node.names[0].name == "*"]

    def statements_binding(self, name: str) -> list[ast.AST]:
        return [node for node in flattened(self.bindings.get(name, [])) if name in bound_by(node)]

    def text(self, node: ast.stmt) -> str:
        start = first_line(node) if isinstance(node, Definition) else node.lineno
        return "".join(self.source.lines[start - 1 : node.end_lineno])


class Modules(ModuleFinder):
    """Files are parsed when they are first asked for. One that does not parse is as good as absent."""

    def __init__(self, tree: Tree, roots: Sequence[str], twin: "Modules | None" = None) -> None:
        super().__init__(tree, roots)
        # The other side of the change, which has already read the files that are the same.
        self._twin = twin
        self._parsed: dict[str, Module | None] = {}

    def get(self, path: str) -> Module | None:
        if self._twin and self._twin.tree.entries.get(path) == self.tree.entries.get(path):
            return self._twin.get(path)
        if path not in self._parsed:
            self._parsed[path] = self._parse(path)
        return self._parsed[path]

    def _parse(self, path: str) -> Module | None:
        content = self.tree.read(path)
        try:
            return None if content is None else Module(Source.parse(path, content))
        except UnmeasurableError:
            return None

    def definition(self, path: str, name: str, hops: int = MAX_HOPS) -> tuple[str, str] | None:
        """Follow imports from a name that `path` offers to the file that defines it, and its name there."""
        module = self.get(path) if hops else None
        if module is None:
            return None
        nodes = module.statements_binding(name)
        if not all(isinstance(node, Import | ast.Expr) for node in nodes):
            return path, name
        for node in (*nodes, *module.star_imports):
            if isinstance(node, ast.ImportFrom) and (found := self._imported_definition(node, path, name, hops)):
                return found
        return None

    def _imported_definition(self, node: ast.ImportFrom, path: str, name: str, hops: int) -> tuple[str, str] | None:
        file = self.imported_file(node, path)
        return self.definition(file, _original_name(node, name), hops - 1) if file else None

    def imported_file(self, node: ast.ImportFrom, importer: str) -> str | None:
        """Return the file that a `from` import takes its names from."""
        place = self.find(node.module or "", importer, node.level)
        return None if place is None else self.file_at(place)


def _original_name(node: ast.ImportFrom, name: str) -> str:
    return next((alias.name for alias in node.names if alias.asname == name), name)
