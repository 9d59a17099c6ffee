"""Decides what kind each file of a tree is from how it is used: who imports it, collects it or reads it."""

import ast
import posixpath
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from tracegate_contracts.change import Kind
from tracegate_validation.change.file_kinds import Kinds, data_role, is_named_as_test
from tracegate_validation.change.imports import DOTTED_NAME, ModuleFinder, imported_by, parse, project_roots
from tracegate_validation.change.named_paths import NamedPath, named_paths
from tracegate_validation.repo.trees import SYMLINK, Tree
from tracegate_validation.settings.pytest_settings import PytestSettings, upwards
from tracegate_validation.settings.text import decode

TESTING_FOLDER = re.compile(
    r"_?(\w+_)?test(s|ing)|test(s|ing)?_\w+|test(utils?|helpers?|support|lib|data|suite|app|project|kit)"
    r"|e2e|specs?|fixtures"
)
# These run the project's chores. What they import from the tests or the docs does not ship.
TOOLING = re.compile(r"(scripts|tools|bin|ci|\.[^/]+)/.*|(run_?tests?|tasks|fabfile|dodo|manage)\.py")
# Finds the files that are worth parsing.
IMPORT_TEXT = re.compile(rb"""from [\w.]+(?= import)|import (?:\([^)]*|.*\\\n.*|.*)|'\w+\.[\w.]+|"\w+\.[\w.]+""")
NOT_WHEN_IMPORTED = re.compile(r"(\w+\.)?TYPE_CHECKING|__name__ == '__main__'")
DEFINITION = re.compile(rb"^[ \t]*(?:async def|def|class) +(\w+)", re.M)


class FileUse:
    """The kinds of one tree's files. Each question reads only as much of the tree as it must."""

    def __init__(self, tree: Tree, by_name: Kinds, settings: PytestSettings, arguments: Iterable[str]) -> None:
        self._tree = tree
        self._by_name = by_name
        self._folder = by_name.folder
        self._settings = settings
        self._modules = ModuleFinder(tree, project_roots(settings, self._folder))
        named = (*settings.words("addopts"), *settings.words("testpaths"), *arguments)
        self._named = {posixpath.normpath(posixpath.join(self._folder, word.partition("::")[0])) for word in named}
        self._paths_named: dict[str, list[NamedPath]] = {}

    def kind(self, path: str, mode: str) -> Kind:
        kind = self._by_name.of(path, mode)
        if kind is Kind.OUTSIDE or self._by_name.is_excluded_by_policy(path, mode):
            return kind
        if path.endswith(".py"):
            return self._python_kind(path)
        if kind is Kind.EXCLUDED and self._in_imported_package(path):
            kind = self._by_name.unexcluded(path, mode)
        return kind if kind is Kind.TEST or mode == SYMLINK else self._data_kind(path, kind)

    def is_collected(self, path: str) -> bool:
        """Say whether the file is one of test functions. Doctests do not make it one."""
        if is_named_as_test(path, self._by_name.python_files):
            return True
        if path in self._named or posixpath.basename(path) == "tests.py":
            return self._defines_tests(path) or not DEFINITION.search(self._read(path))
        # `python_files = *.py` also collects the tests that a product module keeps beside its code.
        is_searched = is_named_as_test(path, self._settings.python_files)
        return is_searched and not self._is_in_package(path) and self._defines_tests(path)

    def is_product_data(self, path: str) -> bool:
        """Say whether a file that is not Python ships with the product, or product code names it."""
        role = data_role(path)
        if role in {"tooling", "media"}:
            return False
        if self._is_named_by(self._product, path, by_folder=role == "data") or "/templates/" in f"/{path}":
            return True
        return role == "data" and (self._is_in_package(path) or self._inner(path).startswith("src/"))

    def _python_kind(self, path: str) -> Kind:
        kind = self._unless_imported(path)
        if kind is not Kind.PRODUCT:
            return Kind.PRODUCT if path in self._imported else kind
        return Kind.TEST if self._is_test_support(path) else kind

    def _unless_imported(self, path: str) -> Kind:
        kind = self._by_name.of(path)
        return Kind.TEST if kind is Kind.PRODUCT and self.is_collected(path) else kind

    def _data_kind(self, path: str, kind: Kind) -> Kind:
        if path.endswith(".sql") and kind is Kind.FOREIGN and self._is_named_by(self._product, path):
            return Kind.DATA
        if kind is Kind.FOREIGN and not path.endswith(".sql"):
            return kind
        return Kind.TEST if self._is_test_data(path) else kind

    def _defines_tests(self, path: str) -> bool:
        prefixes = ("test", *(word.rstrip("*") for word in self._settings.words("python_functions")))
        return any(name.decode().startswith(prefixes) for name in DEFINITION.findall(self._read(path)))

    def _read(self, path: str) -> bytes:
        return self._tree.read(path) or b""

    def _inner(self, path: str) -> str:
        return path.removeprefix(f"{self._folder}/")

    def _is_in_package(self, path: str) -> bool:
        folders = (folder for folder in upwards(posixpath.dirname(path)) if len(folder) > len(self._folder))
        return any(self._modules.is_package(folder) and not self._is_for_testing(folder) for folder in folders)

    # What product code imports

    @cached_property
    def _python(self) -> dict[str, Kind]:
        """The kind of each Python file that no product code imports, before test support is told apart."""
        kinds = {path: self._unless_imported(path) for path in self._tree.entries if path.endswith(".py")}
        return {path: kind for path, kind in kinds.items() if kind is not Kind.OUTSIDE}

    @cached_property
    def _imported(self) -> set[str]:
        """The files that the product imports, although their names or folders do not say that they are product code."""
        product = {path for path, kind in self._python.items() if kind is Kind.PRODUCT and not self._support(path)}
        others = {path for path in self._python.keys() - product if not self._by_name.is_excluded_by_policy(path)}
        importers = [path for path in product if not TOOLING.fullmatch(self._inner(path))]
        found = self._reached(self._that_may_import(importers, others), others)
        whole = self._in_packages_of(found, others)
        return found | whole | self._reached(whole - found, others)

    def _in_packages_of(self, imported: set[str], others: set[str]) -> set[str]:
        """A framework loads the other modules of an application's package by their names."""
        packages = tuple(path.removesuffix("__init__.py") for path in imported if self._is_excluded_package(path))
        return {path for path in others if path.startswith(packages) and self._is_code_unless_excluded(path)}

    def _is_excluded_package(self, path: str) -> bool:
        return self._python[path] is Kind.EXCLUDED and self._inner(path).partition("/")[2] == "__init__.py"

    def _is_code_unless_excluded(self, path: str) -> bool:
        return self._by_name.unexcluded(path) is Kind.PRODUCT and not self.is_collected(path)

    def _in_imported_package(self, path: str) -> bool:
        first = posixpath.join(self._folder, self._inner(path).partition("/")[0], "__init__.py")
        return first in self._tree.entries and first in self._imported

    def _that_may_import(self, importers: Iterable[str], targets: Collection[str]) -> list[str]:
        """Return the importers whose imports spell a name that leads to the targets, and to no other Python file."""
        names = self._names_only_of(targets)
        spelt = {path: b" ".join(IMPORT_TEXT.findall(self._read(path))) for path in importers if names}
        return [path for path, text in spelt.items() if names.intersection(re.findall(r"\w+", text.decode("latin-1")))]

    def _names_only_of(self, targets: Collection[str]) -> set[str]:
        shared = {place for path in self._python.keys() - targets for place in upwards(path.removesuffix(".py"))}
        places = {place for path in targets for place in upwards(path.removesuffix(".py"))} - shared
        homes = shared.union(self._modules.roots)
        return {posixpath.basename(place) for place in places if posixpath.dirname(place) in homes}

    def _reached(self, importers: Iterable[str], targets: Collection[str]) -> set[str]:
        """Return the targets that the importers load, directly or through other targets."""
        found: set[str] = set()
        pending = list(importers)
        while pending:
            new = {path for path in self._loaded_by(pending.pop()) if path in targets} - found
            found |= new
            pending += new
        return found

    def _loaded_by(self, importer: str) -> Iterator[str]:
        for node in _run_when_imported(parse(self._read(importer))):
            for dotted, level, _ in imported_by(node):
                yield from self._modules.files_loaded(dotted, importer, level)
            if isinstance(node, ast.Constant) and self._names_a_module(node.value, importer):
                yield from self._modules.files_loaded(str(node.value).partition(":")[0], importer)

    def _names_a_module(self, value: object, importer: str) -> bool:
        """Say whether a string names one of the project's modules.

        Those under `tests` do not count: settings name the test runner in strings too, and the product never loads it.
        """
        if not isinstance(value, str) or not DOTTED_NAME.fullmatch(value) or "tests" in value.split("."):
            return False
        return self._modules.find(".".join(re.split("[.:]", value)[:2]), importer) is not None

    # Test support

    def _support(self, path: str) -> str | None:
        """Return the folder around the file that is named for testing and lies outside the shipped packages."""
        outermost_first = reversed(list(upwards(posixpath.dirname(path))))
        for folder in (each for each in outermost_first if len(each) > len(self._folder)):
            if self._is_for_testing(folder):
                return folder
            if self._modules.is_package(folder) or posixpath.basename(folder) in {"src", "lib"}:
                break
        return None

    def _is_for_testing(self, folder: str) -> bool:
        name = posixpath.basename(folder)
        return bool(TESTING_FOLDER.fullmatch(name)) and name != self._project_name

    @cached_property
    def _project_name(self) -> str:
        try:
            project = tomllib.loads(decode(self._read(posixpath.join(self._folder, "pyproject.toml"))))["project"]
            return str(project["name"]).lower().replace("-", "_")
        except (ValueError, KeyError, TypeError):
            return ""

    def _is_test_support(self, path: str) -> bool:
        folder = self._support(path)
        return folder is not None and folder in self._support_folders and path not in self._imported

    @cached_property
    def _support_folders(self) -> set[str]:
        """The support folders that hold tests, or that tests import.

        If they are all the code there is, they are the product.
        """
        code = {path for path, kind in self._python.items() if kind is Kind.PRODUCT}
        helpers = set(filter(self._support, code))
        tests = [path for path, kind in self._python.items() if kind is Kind.TEST]
        used = self._reached(self._that_may_import(tests, helpers), helpers) if code - helpers else ()
        return {folder for path in (*tests, *used) if (folder := self._support(path))}

    # Data

    @cached_property
    def _product(self) -> list[str]:
        paths = (path for path in self._python if self._python_kind(path) is Kind.PRODUCT)
        return [path for path in paths if not TOOLING.fullmatch(self._inner(path))]

    @cached_property
    def _tests(self) -> list[str]:
        return [path for path in self._python if self._python_kind(path) is Kind.TEST]

    def _is_test_data(self, path: str) -> bool:
        role, folder = data_role(path), self._support(path)
        if role == "tooling" or (role == "prose" and not folder) or "/templates/" in f"/{path}":
            return False
        is_read = path.endswith(".feature") or self._is_named_by(
            self._tests, path, by_folder=not self._is_illustration(path)
        )
        is_support = folder is not None and folder in self._support_folders
        return (is_read or is_support) and not self._is_named_by(self._product, path)

    def _is_illustration(self, path: str) -> bool:
        """Tests that go through the manual check its text, and expect nothing of its pictures."""
        return data_role(path) == "media" and self._inner(path).startswith("docs/")

    def _is_named_by(self, readers: Iterable[str], path: str, by_folder: bool = True) -> bool:
        names = [name.encode(errors="surrogateescape") for name in self._inner(path).split("/")]
        spelt = re.compile(rb"""['"/](%b)['"/]""" % b"|".join(map(re.escape, names)))
        return any(
            named.is_file(path) or (by_folder and self._holds_only_data(named.folder_of(path, reader)))
            for reader in readers
            if spelt.search(self._read(reader))
            for named in self._named_in(reader)
        )

    def _holds_only_data(self, folder: str | None) -> bool:
        """Say whether a folder has no product code in it.

        To name a folder of code, as for `sys.path`, is not to read the other files in it.
        """
        if folder is None:
            return False
        inside = (path for path, kind in self._python.items() if kind is Kind.PRODUCT and path.startswith(f"{folder}/"))
        return all(path.endswith("/__init__.py") for path in inside)

    def _named_in(self, reader: str) -> list[NamedPath]:
        if reader not in self._paths_named:
            self._paths_named[reader] = list(named_paths(parse(self._read(reader))))
        return self._paths_named[reader]


class KindsByUse:
    """The kinds of a change's files. A file that the base has keeps its kind there, so no change can reclassify it."""

    def __init__(self, base: Tree, work: Tree, by_name: Kinds, settings: PytestSettings, args: Collection[str]) -> None:
        self._base = base
        self._by_name = by_name
        self._old, self._new = (FileUse(tree, by_name, settings, args) for tree in (base, work))

    def of(self, path: str, mode: str = "100644") -> Kind:
        return self._use(path).kind(path, mode)

    def is_collected(self, path: str) -> bool:
        """Say whether the file is one in which pytest looks for test functions."""
        return self._use(path).is_collected(path)

    def is_product_data(self, path: str) -> bool:
        """Say whether the file is a template, query or data file of the product's, on either side of the change."""
        return self.of(path) is Kind.DATA and (self._new.is_product_data(path) or self._old.is_product_data(path))

    def is_in_scope(self, path: str) -> bool:
        """Say whether the file lies in the project's folder, and the policy's own `exclude` does not name it."""
        return self._by_name.of(path) is not Kind.OUTSIDE and not self._by_name.is_excluded_by_policy(path)

    def _use(self, path: str) -> FileUse:
        return self._old if path in self._base.entries else self._new


def _run_when_imported(tree: ast.Module) -> Iterator[ast.AST]:
    """Yield every node but those that only a type checker reads, or that run only when the file is a script."""
    pending: list[ast.AST] = [tree]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, ast.If) and NOT_WHEN_IMPORTED.fullmatch(ast.unparse(node.test)):
            pending += node.orelse
        else:
            pending += ast.iter_child_nodes(node)
