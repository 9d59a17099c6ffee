"""Finds what surrounds a test: the fixtures within its reach, and what their modules do when imported."""

import ast
import re
from collections.abc import Iterator, Sequence

from tracegate_validation.integrity.tests.names import CodeSide
from tracegate_validation.source.modules import Definition, Module, conftests_above, flattened
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import is_prose, last_name, nodes_in

EFFECT_AT_IMPORT = re.compile(
    r"skip|assert|patch|setattr|sys\.modules|globals\(|^\s*([\w.]+\.\w+ *=|\w+\(\)$)", re.I | re.M
)


def surroundings(module: Module, side: CodeSide) -> list[Module]:
    """Return the module, then each conftest.py above it, then the plugins that any of them names."""
    found = [module, *filter(None, map(side.modules.get, conftests_above(module.path)))]
    for each in found:
        plugins = (_test_module(dotted, each, side) for dotted in plugin_names(each))
        found += [plugin for plugin in plugins if plugin and plugin not in found]
    return found


def plugin_names(module: Module) -> list[str]:
    parts = nodes_in(module.bindings.get("pytest_plugins", []))
    return [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]


def _test_module(dotted: str, importer: Module, side: CodeSide, level: int = 0) -> Module | None:
    place = side.modules.find(dotted, importer.path, level)
    path = place and side.modules.file_at(place)
    return side.modules.get(path) if path and side.is_test(path) else None


def fixtures_of(module: Module, side: CodeSide, hops: int = 2) -> Iterator[tuple[Module, Function]]:
    """Yield the fixtures that the module defines, then those that it imports."""
    yield from ((module, node) for node in fixtures_in(module.body))
    for source, names in _imports_from_tests(module, side) if hops else ():
        yield from (pair for pair in fixtures_of(source, side, hops - 1) if names & {"*", pair[1].name})


def _imports_from_tests(module: Module, side: CodeSide) -> Iterator[tuple[Module, set[str]]]:
    for node in flattened(module.body):
        if isinstance(node, ast.ImportFrom) and (source := _test_module(node.module or "", module, side, node.level)):
            yield source, {alias.name for alias in node.names}


def fixtures_in(body: Sequence[ast.stmt]) -> list[Function]:
    return [node for node in flattened(body) if isinstance(node, Function) and fixture_name(node)]


def import_time_effects(module: Module) -> list[ast.stmt]:
    """Return the top-level statements that may skip the module, assert something, or replace something."""
    others = (node for node in module.body if not isinstance(node, Definition | ast.Import | ast.ImportFrom))
    return [node for node in others if EFFECT_AT_IMPORT.search(module.text(node)) and not _only_marks(node)]


def _only_marks(node: ast.stmt) -> bool:
    """Tell whether a statement only names a table of rows or a mark, which does nothing until a test uses it."""
    if not isinstance(node, ast.Assign) or not isinstance(node.targets[0], ast.Name):
        return is_prose(node)
    return not re.search(r"importorskip|patch|setattr", ast.unparse(getattr(node.value, "func", ast.Pass())))


def is_autouse(node: ast.AST) -> bool:
    option = fixture_option(node, "autouse")
    return bool(getattr(option, "value", option))


def _fixture_decorator(node: ast.AST) -> ast.expr | None:
    for decorator in getattr(node, "decorator_list", ()):
        if last_name(getattr(decorator, "func", decorator)).endswith("fixture"):
            found: ast.expr = decorator
            return found
    return None


def fixture_option(node: ast.AST, name: str) -> ast.expr | None:
    keywords = getattr(_fixture_decorator(node), "keywords", ())
    return next((keyword.value for keyword in keywords if keyword.arg == name), None)


def fixture_name(node: ast.AST) -> str | None:
    """Return the name by which tests ask for this fixture, or None if it is no fixture."""
    if not isinstance(node, Function) or _fixture_decorator(node) is None:
        return None
    return str(getattr(fixture_option(node, "name"), "value", node.name))
