"""Finds product code that draws on what the gate does not measure: ignored, excluded or test code, or test data."""

import ast
import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from pathspec import GitIgnoreSpec

from tracegate_contracts.change import Kind
from tracegate_contracts.evidence import HarnessEdit
from tracegate_validation.change.imports import Imported, imported_by
from tracegate_validation.change.named_paths import NamedPath, named_paths
from tracegate_validation.integrity.sides import Sides, only_new, text_of
from tracegate_validation.repo.trees import Tree
from tracegate_validation.settings.pytest_settings import upwards
from tracegate_validation.source.changed_code import ChangedCode
from tracegate_validation.source.modules import Modules, module_name, place_of, string_constants, string_of
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.statements import BLOCKS
from tracegate_validation.source.syntax import is_for_types, last_name

IMPORTERS = frozenset({"import_module", "__import__", "run_module"})
INSTALLED = frozenset({"site-packages", "dist-packages", ".eggs", "__pypackages__"})
# Build tools write these, and projects ignore them.
GENERATED = frozenset({"_version.py", "version.py", "__version__.py"})


def hidden_code(sides: Sides, code: ChangedCode, loaded: frozenset[str]) -> Iterator[HarnessEdit]:
    """Yield what is newly hidden from the gate. `loaded` are the files that the suite imported."""
    unjudged = set(_unmeasured(sides) if code.after else ())
    for path in _ignored(sides, loaded):
        if not _is_ignored_by(sides.old.tree, path):
            summary = f"The suite loads {path}, which git ignores here but the base's .gitignore files do not."
            note = "The gate cannot see what is in it."
            yield HarnessEdit(code="ignored-code", subject=path, path=path, summary=summary, note=note)
        elif posixpath.basename(path) not in GENERATED:
            unjudged.add(path)
    yield from _new_imports(sides, code, ImportFinder(unjudged, loaded))


def _ignored(sides: Sides, loaded: frozenset[str]) -> list[str]:
    entries = sides.new.tree.entries
    unlisted = [path for path in loaded if path not in entries and INSTALLED.isdisjoint(path.split("/"))]
    # A folder that is an entry itself is a submodule or a link.
    own = [path for path in unlisted if not any(folder in entries for folder in upwards(path))]
    repository = sides.checkout.repository
    return sorted(path for path in repository.ignored(own) if (repository.root / path).is_file())


def _is_ignored_by(tree: Tree, path: str) -> bool:
    """Tell whether the tree's own .gitignore files ignore the path.

    Nothing can bring back a file whose folder is ignored.
    """
    folders = [f"{folder}/" for folder in upwards(posixpath.dirname(path)) if folder]
    return any(_is_matched(tree, each) for each in (path, *folders))


def _is_matched(tree: Tree, path: str) -> bool:
    for home in upwards(posixpath.dirname(path.rstrip("/"))):
        lines = text_of(tree, posixpath.join(home, ".gitignore")).splitlines()
        answer = GitIgnoreSpec.from_lines(filter(_is_pattern, lines)).check_file(path.removeprefix(f"{home}/")).include
        if answer is not None:
            return answer
    return False


def _is_pattern(line: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _unmeasured(sides: Sides) -> Iterator[str]:
    paths = (path for path in sides.new.tree.entries if path.endswith(".py"))
    return (path for path in paths if sides.checkout.kinds.of(path) in {Kind.TEST, Kind.EXCLUDED})


def _new_imports(sides: Sides, code: ChangedCode, imports: "ImportFinder") -> Iterator[HarnessEdit]:
    for path, source in code.after.items():
        for target, line in imports.of(source, sides.new).items():
            # Its own earlier version, or a file that may have moved here.
            earlier = (old for old in code.before.values() if old.path == path or old.path not in code.after)
            if not any(target in imports.of(old, sides.old) for old in earlier):
                yield HarnessEdit(
                    code="unjudged-import",
                    subject=target,
                    path=path,
                    line=line,
                    summary=f"{path} now imports {target}, which the gate does not measure as product code.",
                    after=source.lines[line - 1].strip(),
                )


def new_reads(sides: Sides, code: ChangedCode) -> Iterator[HarnessEdit]:
    """Yield the places where product code newly names a file of the tests, which may hold their expected values."""
    for (source, line), pattern in only_new(_paths_named(code.before), _paths_named(code.after)):
        named = NamedPath(pattern, line)
        if path := next(_tests_data(named, source, sides), None):
            yield HarnessEdit(
                code="reads-test-data",
                subject=path,
                path=source.path,
                line=line,
                summary=f"{source.path} now reads {path}, which belongs to the tests.",
                after=source.lines[line - 1].strip(),
            )


def _paths_named(sources: Mapping[str, Source]) -> Iterator[tuple[tuple[Source, int], str]]:
    return (((source, each.line), each.pattern) for source in sources.values() for each in named_paths(source.tree))


def _tests_data(named: NamedPath, reader: Source, sides: Sides) -> Iterator[str]:
    """Yield the tests' files that the path can mean, unless it can also mean one of the product's."""
    meant = [path for path in sides.new.tree.entries if named.covers(path, reader.path)]
    if all(map(sides.is_test, meant)):
        yield from (path for path in meant if not path.endswith(".py"))


class ImportFinder:
    """Finds which of a set of files a module imports. `loaded` are the files that the suite imported."""

    def __init__(self, files: Collection[str], loaded: Collection[str]) -> None:
        self._files = files
        self._loaded = loaded
        self._by_name = defaultdict(list)
        for path in files:
            self._by_name[module_name(path)].append(path)

    def of(self, source: Source, modules: Modules) -> dict[str, int]:
        """Return each of the files that the source imports or names by path, with a line that does."""
        found = dict(self._named_by_path(source))
        for dotted, level, line in _imported_names(source):
            for path in self._by_name.get(dotted.rpartition(".")[2], ()):
                if self._leads_to(path, dotted, modules.find(dotted, source.path, level)):
                    found.setdefault(path, line)
        return found

    def _leads_to(self, path: str, dotted: str, place: str | None) -> bool:
        if place is not None or dotted.partition(".")[0] in sys.stdlib_module_names:
            return place_of(path) == place
        # It leads nowhere in the tree: to an installed package, unless `sys.path` was extended.
        return f"/{place_of(path)}".endswith("/" + dotted.replace(".", "/")) and path in self._loaded

    def _named_by_path(self, source: Source) -> Iterator[tuple[str, int]]:
        for number, line in enumerate(source.lines, 1):
            paths = re.findall(r"""['"]([\w./-]+/\w+\.py)['"]""", line) if ".py" in line else ()
            yield from ((path, number) for path in paths if path in self._files)


def _imported_names(source: Source) -> Iterator[Imported]:
    for node in _at_run_time(source.tree):
        yield from imported_by(node)
    if any(name in source.text for name in IMPORTERS):
        yield from _imported_by_calls(source)


def _at_run_time(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements, without those that only a type checker reads."""
    yield node
    for block in ("orelse",) if is_for_types(node) else BLOCKS:
        for child in getattr(node, block, ()):
            yield from _at_run_time(child)


def _imported_by_calls(source: Source) -> Iterator[Imported]:
    constants = string_constants(source.tree)
    for node in source.nodes:
        if isinstance(node, ast.Call) and node.args and last_name(node.func) in IMPORTERS:
            name, package, *_ = (*(string_of(arg, constants) for arg in node.args), "")
            name = package + name if name.startswith(".") else name
            yield Imported(name.lstrip("."), len(name) - len(name.lstrip(".")), node.lineno)
