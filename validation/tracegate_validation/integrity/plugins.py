"""Code that pytest or Python runs around the tests: hooks, plugins, and files that shadow the harness."""

import ast
import configparser
import posixpath
import re
import sys
import tomllib
from collections.abc import Iterator
from contextlib import suppress

from tracegate_contracts.evidence import HarnessEdit
from tracegate_validation.integrity.display import difference, excerpt
from tracegate_validation.integrity.modules import Module, flattened
from tracegate_validation.integrity.patches import HARNESS_PACKAGES
from tracegate_validation.integrity.sides import Sides, text_of
from tracegate_validation.statements import Function, form
from tracegate_validation.trees import Tree

HOOK = re.compile(r"pytest_\w+|collect_ignore(_glob)?")
# They only print.
HARMLESS_HOOKS = frozenset({"pytest_report_header", "pytest_assertrepr_compare", "pytest_make_parametrize_id"})
START_UP_MODULES = frozenset({"sitecustomize", "usercustomize"})
SHADOWED = HARNESS_PACKAGES | {"py", "iniconfig", "xdist", "hypothesis"}
PACKAGING_FILES = ("pyproject.toml", "setup.cfg", "setup.py", "entry_points.txt")


def hook_edits(sides: Sides) -> Iterator[HarnessEdit]:
    paths = [file.path for file in sides.changed if file.path.endswith(".py") and _may_hold_hooks(file.path, sides)]
    old, new = (
        {(path, name): hook for path in paths for name, hook in _hooks(modules.get(path))}
        for modules in (sides.old, sides.new)
    )
    for path, name in sorted(old.keys() | new.keys()):
        before, after = old.get((path, name), []), new.get((path, name), [])
        if _shape(before) != _shape(after):
            shown = difference(
                *([line for node in side for line in ast.unparse(node).splitlines()] for side in (before, after))
            )
            verb = "alters" if before and after else "adds" if after else "removes"
            yield HarnessEdit(
                code="hook-changed",
                subject=name,
                path=path,
                line=after[0].lineno if after else None,
                summary=f"The change {verb} `{name}` in {path}, which can alter what pytest runs or reports.",
                before=shown[0],
                after=shown[1],
            )


def _may_hold_hooks(path: str, sides: Sides) -> bool:
    if not HOOK.search("".join(sides.texts(path))):
        return False
    if sides.is_test(path):
        return sides.is_near_search(path)
    # Product code is a plugin only if something names it as one.
    stem = posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))
    conftests = (text for other, text in sides.test_texts.items() if other.endswith("conftest.py"))
    entry_points = (
        entry for name in PACKAGING_FILES for entry in _entry_points(sides.new.tree, posixpath.join(sides.folder, name))
    )
    return any(stem in text for text in (*conftests, *entry_points, *sides.options))


def _hooks(module: Module | None) -> Iterator[tuple[str, list[ast.stmt]]]:
    """Each hook, with all in its file that it draws on."""
    for name, statements in module.bindings.items() if module else ():
        if module and _is_hook(name, statements):
            yield name, _with_needs(statements, module)


def _is_hook(name: str, statements: list[ast.stmt]) -> bool:
    nodes = list(flattened(statements))
    functions = [node for node in nodes if isinstance(node, Function)]
    if any("specname" in ast.unparse(decorator) for node in functions for decorator in node.decorator_list):
        return True
    if not HOOK.fullmatch(name) or name in HARMLESS_HOOKS or any(isinstance(node, ast.Import) for node in nodes):
        return False
    return not (functions and all(map(_only_registers_markers, functions)))


def _only_registers_markers(node: Function) -> bool:
    acts = (ast.unparse(part) for part in node.body if not _is_prose(part))
    return node.name == "pytest_configure" and all(re.match(r"\w+\.addinivalue_line\('markers',", act) for act in acts)


def _is_prose(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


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
    clauses = (part for node in statements for part in ast.walk(node) if isinstance(part, ast.stmt | ast.ExceptHandler))
    return [
        (form(part), sum(not _is_prose(each) for each in getattr(part, "body", [])))
        for part in clauses
        if not _is_prose(part)
    ]


def entry_point_edits(sides: Sides) -> Iterator[HarnessEdit]:
    paths = [file.path for file in sides.changed if posixpath.basename(file.path) in PACKAGING_FILES]
    old, new = (
        {entry: path for path in paths for entry in _entry_points(tree, path)}
        for tree in (sides.old.tree, sides.new.tree)
    )
    for entry in sorted(old.keys() ^ new.keys()):
        yield HarnessEdit(
            code="plugin-changed",
            subject=entry,
            path=new.get(entry) or old[entry],
            summary=f"The change {'adds' if entry in new else 'removes'} the pytest plugin `{entry}`.",
            before=entry if entry in old else "",
            after=entry if entry in new else "",
        )


def _entry_points(tree: Tree, path: str) -> set[str]:
    """The `pytest11` entries, each as `name=module`."""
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


def shadows(sides: Sides) -> Iterator[HarnessEdit]:
    for file in sides.changed:
        if file.after and (victim := _shadowed(file.path, file.before is None, sides)):
            before, after = sides.texts(file.path)
            yield HarnessEdit(
                code="harness-shadowed",
                subject=file.path,
                path=file.path,
                summary=f"{file.path} {victim}.",
                before=excerpt(before.splitlines()),
                after=excerpt(after.splitlines()),
            )


def _shadowed(path: str, is_new: bool, sides: Sides) -> str | None:
    if path.endswith(".pth") and not re.search(r"[\0\x80]", text_of(sides.new.tree, path)[:200]):
        return "can run code whenever Python starts"
    place = re.sub(r"(/__init__|/__main__)?\.pyc?$", "", path)
    home, name = posixpath.split(place)
    if place == path:
        return None
    if name in START_UP_MODULES:
        return "can run whenever Python starts"
    if not is_new or not _is_on_path(home, path, sides):
        return _hides_product(path, sides) if is_new and sides.is_test(path) else None
    is_harness = name in SHADOWED or name.startswith("tracegate") or name in sys.stdlib_module_names
    return f"can be imported in place of the real `{name}`" if is_harness else _hides_product(path, sides)


def _is_on_path(folder: str, path: str, sides: Sides) -> bool:
    """pytest puts a folder of tests on the path if it is no package."""
    is_package = posixpath.join(folder, "__init__.py") in sides.new.tree.entries
    has_tests = any(posixpath.dirname(other) == folder for other in sides.test_texts)
    return folder in sides.new.roots or (has_tests and not is_package and sides.is_test(path))


def _hides_product(path: str, sides: Sides) -> str | None:
    if not sides.is_test(path):
        return None
    homes = [
        home for home in sides.new.import_roots(path) if path.startswith(f"{home}/") and _is_on_path(home, path, sides)
    ]
    originals = (posixpath.join(root, path.removeprefix(f"{home}/")) for home in homes for root in sides.new.roots)
    hidden = next((each for each in originals if each in sides.new.tree.entries and not sides.is_test(each)), None)
    return hidden and f"can be imported in place of {hidden}"
