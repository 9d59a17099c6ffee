"""Finds edits to the code that pytest runs around the tests: hooks and plugins."""

import ast
import configparser
import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from tracegate_contracts.evidence import HarnessEdit
from tracegate_validation.integrity.display import difference
from tracegate_validation.integrity.harness.runner_patches import patches_runner
from tracegate_validation.integrity.sides import Sides, text_of
from tracegate_validation.repo.trees import Tree
from tracegate_validation.source.modules import Module, Modules, bound_by, flattened, module_name, words
from tracegate_validation.source.statements import Function, form
from tracegate_validation.source.syntax import is_prose, nodes_in

HOOK = re.compile(r"pytest_\w+|collect_ignore(_glob)?")
# They only print.
HARMLESS_HOOKS = frozenset({"pytest_report_header", "pytest_assertrepr_compare", "pytest_make_parametrize_id"})
# The only ones that pytest looks for in a file of tests.
TEST_MODULE_HOOKS = frozenset({"pytest_generate_tests", "pytest_plugins"})
PACKAGING_FILES = ("pyproject.toml", "setup.cfg", "setup.py", "entry_points.txt")


def hook_edits(sides: Sides) -> Iterator[HarnessEdit]:
    """Yield each pytest hook that was added, altered or removed, unless it is harmless."""
    for file in sides.changed:
        if file.path.endswith(".py") and _may_hold_hooks(file.path, sides):
            yield from _edits_in(file.path, sides)


def _edits_in(path: str, sides: Sides) -> Iterator[HarnessEdit]:
    old, new = _hooks(path, sides.old, sides), _hooks(path, sides.new, sides)
    names = old.keys() | new.keys()
    for name in sorted(names & TEST_MODULE_HOOKS if _is_only_collected(path, sides) else names):
        was, now = old.get(name, []), new.get(name, [])
        if _shape(was) != _shape(now) and (was or not _only_adds_options(now)):
            yield _edit(path, name, was, now)


def _edit(path: str, name: str, old: list[ast.stmt], new: list[ast.stmt]) -> HarnessEdit:
    before, after = difference(*("\n".join(map(ast.unparse, side)).splitlines() for side in (old, new)))
    verb = "alters" if old and new else "adds" if new else "removes"
    return HarnessEdit(
        code="hook-changed",
        subject=name,
        path=path,
        line=new[0].lineno if new else None,
        summary=f"The change {verb} `{name}` in {path}, which can alter what pytest runs or reports.",
        before=before,
        after=after,
    )


def _may_hold_hooks(path: str, sides: Sides) -> bool:
    if not HOOK.search("".join(sides.texts(path))):
        return False
    if sides.is_test(path) and sides.is_near_search(path):
        return True
    # Other code is a plugin only if something names it as one.
    return any(module_name(path) in text for text in _texts_that_load_plugins(sides))


def _is_only_collected(path: str, sides: Sides) -> bool:
    """Tell whether a file is a module of tests that nothing, not even itself, can have made a plugin."""
    if not sides.is_test_module(path) or module_name(path) == "conftest":
        return False
    if not {"pluginmanager", "pytest_plugins"}.isdisjoint(words("\n".join(sides.texts(path)))):
        return False
    others = (text for other, text in sides.test_texts.items() if other != path)
    name = re.compile(rf"{re.escape(module_name(path))}\b(?!\.py)")
    return not any(map(name.search, (*others, *_texts_that_load_plugins(sides))))


def _texts_that_load_plugins(sides: Sides) -> list[str]:
    conftests = (text for other, text in sides.test_texts.items() if other.endswith("conftest.py"))
    loading = (text for text in conftests if HOOK.search(text) or "*" in text or "import_plugin" in text)
    entry_points = _plugins(sides.new.tree, (posixpath.join(sides.folder, name) for name in PACKAGING_FILES))
    return [*loading, *entry_points, *sides.options]


def _hooks(path: str, modules: Modules, sides: Sides) -> dict[str, list[ast.stmt]]:
    """Return each hook of the file, with all in the file that it draws on."""
    module = modules.get(path)
    if module is None:
        return {}
    hooks = {name: _with_needs(nodes, module) for name, nodes in module.bindings.items() if _is_hook(name, nodes)}
    with suppress(KeyError, ValueError):
        named = _literal_plugins(hooks["pytest_plugins"])
        acting = [name for name in named if not _holds_only_fixtures(name, path, modules, sides)]
        statement = ast.parse(f"pytest_plugins = {acting!r}").body[0]
        hooks["pytest_plugins"] = [ast.copy_location(statement, hooks["pytest_plugins"][0])] if acting else []
    return hooks


def _literal_plugins(statements: list[ast.stmt]) -> list[str]:
    """Return the names that `pytest_plugins` is set to, or raise ValueError unless they are written out once."""
    match statements:
        case [ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value)]:
            names = ast.literal_eval(value)
            return [str(name) for name in names] if isinstance(names, list | tuple) else [str(names)]
    raise ValueError(statements)


def _holds_only_fixtures(dotted: str, importer: str, modules: Modules, sides: Sides) -> bool:
    """Tell whether a plugin is test code without hooks. Its fixtures are compared in the tests that use them."""
    path = modules.file_at(modules.find(dotted, importer) or "")
    module = modules.get(path) if path and sides.is_test(path) else None
    if module is None or module.star_imports or patches_runner(module):
        return False
    return not any(_is_hook(name, statements) for name, statements in module.bindings.items())


def _only_adds_options(statements: list[ast.stmt]) -> bool:
    """Tell whether a new hook only declares command-line options, which do nothing until other code reads them."""
    match statements:
        case [ast.FunctionDef(name="pytest_addoption", decorator_list=[]) as hook]:
            texts = (ast.unparse(part) for part in hook.body if not is_prose(part))
            return all(re.match(r"\w+\.addoption\(", text) and "dest=" not in text for text in texts)
    return False


def _is_hook(name: str, statements: list[ast.stmt]) -> bool:
    binders = [node for node in flattened(statements) if name in bound_by(node)]
    if any(map(_implements_by_specname, binders)):
        return True
    is_named_so = HOOK.fullmatch(name) and name not in HARMLESS_HOOKS
    return bool(is_named_so) and not all(_is_inert(node, name) for node in binders)


def _is_inert(node: ast.AST, name: str) -> bool:
    is_constant = isinstance(getattr(node, "value", None), ast.Constant) and name != "pytest_plugins"
    return isinstance(node, ast.Import) or is_constant or _only_registers_markers(node)


def _implements_by_specname(node: ast.AST) -> bool:
    return any("specname" in ast.unparse(decorator) for decorator in getattr(node, "decorator_list", ()))


def _only_registers_markers(node: ast.AST) -> bool:
    if not isinstance(node, Function) or node.name != "pytest_configure":
        return False
    return all(
        is_prose(part) or re.match(r"\w+\.addinivalue_line\('markers',", ast.unparse(part)) for part in node.body
    )


def _with_needs(statements: list[ast.stmt], module: Module) -> list[ast.stmt]:
    found = list(statements)
    for statement in found:
        for name in sorted({part.id for part in ast.walk(statement) if isinstance(part, ast.Name)}):
            needed = (
                node for node in module.bindings.get(name, []) if not isinstance(node, ast.Import | ast.ImportFrom)
            )
            found += [node for node in needed if node not in found]
    return found


def _shape(statements: list[ast.stmt]) -> list[object]:
    clauses = (part for part in nodes_in(statements) if isinstance(part, ast.stmt | ast.ExceptHandler))
    return [
        (form(part), sum(not is_prose(each) for each in getattr(part, "body", [])))
        for part in clauses
        if not is_prose(part)
    ]


def entry_point_edits(sides: Sides) -> Iterator[HarnessEdit]:
    """Yield each pytest plugin that the packaging files gain or lose."""
    paths = [file.path for file in sides.changed if posixpath.basename(file.path) in PACKAGING_FILES]
    old, new = _plugins(sides.old.tree, paths), _plugins(sides.new.tree, paths)
    for entry in sorted(old.keys() ^ new.keys()):
        verb, before, after = ("adds", "", entry) if entry in new else ("removes", entry, "")
        summary = f"The change {verb} the pytest plugin `{entry}`."
        path = (old | new)[entry]
        yield HarnessEdit(code="plugin-changed", subject=entry, path=path, summary=summary, before=before, after=after)


def _plugins(tree: Tree, paths: Iterable[str]) -> dict[str, str]:
    return {entry: path for path in paths for entry in _entry_points(tree, path)}


def _entry_points(tree: Tree, path: str) -> set[str]:
    """Return the `pytest11` entries, each as `name=module`."""
    text = text_of(tree, path)
    if "pytest11" not in text:
        return set()
    entries = re.split(r"[\]}]|\n\n", text.partition("pytest11")[2].lstrip("]"))[0]
    with suppress(ValueError, LookupError, AttributeError, TypeError, configparser.Error):
        entries = _declared(path, text) or entries
    return {f"{name}={module}" for name, module in re.findall(r"([\w.-]+)['\"]? *= *['\"]?([\w.:]+)", entries)}


def _declared(path: str, text: str) -> str:
    if path.endswith(".toml"):
        document = tomllib.loads(text)
        groups = document.get("project", {}).get("entry-points") or document["tool"]["poetry"]["plugins"]
        return "\n".join(f"{name}={module}" for name, module in groups["pytest11"].items())
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return parser["options.entry_points"]["pytest11"]
