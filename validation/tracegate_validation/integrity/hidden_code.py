"""Code that runs as part of the product while the gate does not measure it."""

import ast
import posixpath
import sys
from collections.abc import Iterator

from pathspec import GitIgnoreSpec

from tracegate_contracts.change import Kind
from tracegate_contracts.evidence import HarnessEdit
from tracegate_validation.changed_code import ChangedCode
from tracegate_validation.integrity.modules import Modules
from tracegate_validation.integrity.sides import Sides, text_of
from tracegate_validation.pytest_settings import upwards
from tracegate_validation.source import Source
from tracegate_validation.trees import Tree

INSTALLED = frozenset({"site-packages", "dist-packages", ".eggs", "__pypackages__"})
# Build tools write these, and projects ignore them.
GENERATED = frozenset({"_version.py", "version.py", "__version__.py"})
IMPORTERS = frozenset({"import_module", "__import__", "run_module"})


def hidden_code(sides: Sides, code: ChangedCode, loaded: frozenset[str] | None) -> Iterator[HarnessEdit]:
    ignored = _ignored(sides, loaded or frozenset())
    for path in ignored:
        if not _is_ignored_by(sides.old.tree, path):
            summary = f"The suite loads {path}, which git ignores here but the base's .gitignore files do not."
            yield HarnessEdit(
                code="ignored-code", subject=path, path=path, summary=summary, note="The gate cannot see what is in it."
            )
    unjudged = (
        [path for path in sides.new.tree.entries if path.endswith(".py") and _is_unjudged(path, sides)]
        if code.after
        else []
    )
    unjudged += [
        path for path in ignored if posixpath.basename(path) not in GENERATED and _is_ignored_by(sides.old.tree, path)
    ]
    yield from _new_imports(sides, code, set(unjudged), loaded)


def _ignored(sides: Sides, loaded: frozenset[str]) -> list[str]:
    entries = sides.new.tree.entries
    unlisted = [path for path in loaded if path not in entries and INSTALLED.isdisjoint(path.split("/"))]
    # A folder that is an entry itself is a submodule or a link.
    own = [path for path in unlisted if not any(folder in entries for folder in upwards(path))]
    repository = sides.checkout.repository
    return sorted(path for path in repository.ignored(own) if (repository.root / path).is_file())


def _is_ignored_by(tree: Tree, path: str) -> bool:
    """By the tree's own .gitignore files. Nothing can bring back a file whose folder is ignored."""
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


def _is_unjudged(path: str, sides: Sides) -> bool:
    return sides.checkout.kinds.of(path) in {Kind.TEST, Kind.EXCLUDED}


def _new_imports(
    sides: Sides, code: ChangedCode, unjudged: set[str], loaded: frozenset[str] | None
) -> Iterator[HarnessEdit]:
    new = [
        (source, *found) for source in code.after.values() for found in _imports(source, sides.new, unjudged, loaded)
    ]
    sources = code.before.values() if new else ()
    old = {(source.path, target) for source in sources for target, _ in _imports(source, sides.old, unjudged, loaded)}
    moved = {target for path, target in old if path not in code.after}
    firsts = {(source.path, target): (source, line) for source, target, line in reversed(new)}
    for (path, target), (source, line) in sorted(firsts.items()):
        if (path, target) not in old and target not in moved:
            yield HarnessEdit(
                code="unjudged-import",
                subject=target,
                path=path,
                line=line,
                summary=f"{path} now imports {target}, which is test, excluded or ignored code that the gate does not measure.",
                after=source.lines[line - 1].strip(),
            )


def _imports(
    source: Source, modules: Modules, unjudged: set[str], loaded: frozenset[str] | None
) -> Iterator[tuple[str, int]]:
    """The unjudged files that the source imports, each with a line that does."""
    by_name: dict[str, list[str]] = {}
    for path in unjudged:
        by_name.setdefault(posixpath.basename(_place(path)), []).append(path)
    for dotted, level, line in _imported_names(source.tree) if unjudged else ():
        inner = dotted.replace(".", "/")
        place = modules.find(dotted, source.path, level)
        for path in by_name.get(posixpath.basename(inner), ()):
            # Where the import leads nowhere in the tree, `sys.path` may have been extended, or a package is installed.
            is_reached = place is None and f"/{_place(path)}".endswith(f"/{inner}") and path in (loaded or ())
            if _place(path) == place or (is_reached and dotted.partition(".")[0] not in sys.stdlib_module_names):
                yield path, line
    for node in ast.walk(source.tree) if ".py" in source.text else ():
        if (
            isinstance(node, ast.Constant)
            and isinstance(node.value, str)
            and node.value in unjudged
            and "/" in node.value
        ):
            yield node.value, node.lineno


def _place(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__")


def _imported_names(node: ast.AST) -> Iterator[tuple[str, int, int]]:
    if isinstance(node, ast.Import):
        yield from ((alias.name, 0, node.lineno) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        names = [node.module or "", *(f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names)]
        yield from ((name, node.level, node.lineno) for name in names)
    elif isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in IMPORTERS:
        names = [arg.value for arg in node.args[:1] if isinstance(arg, ast.Constant) and isinstance(arg.value, str)]
        yield from ((name.lstrip("."), len(name) - len(name.lstrip(".")), node.lineno) for name in names)
    only_for_types = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
    for child in getattr(node, "orelse", []) if only_for_types else ast.iter_child_nodes(node):
        yield from _imported_names(child)
