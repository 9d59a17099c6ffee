"""Finds which tests a change to test code can bear on. It goes by words, so it errs towards too many, and is quick."""

import ast
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain

from tracegate_validation.integrity.sides import Sides
from tracegate_validation.integrity.tests.case_reader import SET_UP_MODULE, TEAR_DOWN_MODULE
from tracegate_validation.integrity.tests.fixtures import fixture_name, import_time_effects, is_autouse
from tracegate_validation.source.modules import Import, Module, bound_by, flattened, module_name, words
from tracegate_validation.source.statements import Function

# It stands for every test within a module's reach.
EVERYTHING = "*"
CHOOSING_HOOKS = ("pytest_collection_modifyitems", "pytest_ignore_collect", "collect_ignore", "collect_ignore_glob")
SWEEPING_NAMES = frozenset(
    {"pytestmark", "__test__", "pytest_plugins", *CHOOSING_HOOKS, *SET_UP_MODULE, *TEAR_DOWN_MODULE}
)


@dataclass
class Affected:
    """The names in one file whose meaning may have changed."""

    names: set[str] = field(default_factory=set)
    # The classes with an affected test, which classes in other files may inherit.
    holders: set[str] = field(default_factory=set)

    def includes(self, *names: str) -> bool:
        return not self.names.isdisjoint((EVERYTHING, *names))

    def includes_rows_of(self, *names: str) -> bool:
        """Tell whether the test's rows may have changed.

        If not, only the surroundings of this test changed, and they are the same for each of its rows.
        """
        return not self.names.isdisjoint(("pytestmark", *names))


@dataclass(frozen=True)
class Unit:
    """A piece of a test file's text, under the name that it defines."""

    name: str
    text: str
    holder: str = ""


def affected_files(sides: Sides, changed: Sequence[str]) -> dict[str, Affected]:
    """Return the affected names of each test file, following the changed files' names into those that use them."""
    units = cache(lambda path: (_units(sides.old.get(path)), _units(sides.new.get(path))))
    found = {path: _spread(Affected(_differing(*units(path))), chain(*units(path))) for path in changed}
    waiting = list(found)
    while waiting:
        source = waiting.pop()
        for path, offered in _readers(sides, source, found[source]):
            affected = found.setdefault(path, Affected())
            if not offered <= affected.names:
                affected.names |= offered
                _spread(affected, chain(*units(path)))
                waiting.append(path)
    return found


def _readers(sides: Sides, source: str, affected: Affected) -> Iterator[tuple[str, set[str]]]:
    """Yield the test files that may use an affected name of `source`, with those names."""
    offered = affected.names - _installed(sides, source)
    for path, text in sides.test_texts.items() if offered else ():
        if path != source and _reaches(source, path, text) and _may_use(offered | affected.holders, text):
            yield path, offered


def _reaches(source: str, path: str, text: str) -> bool:
    folder, name = posixpath.split(source)
    if name in {"conftest.py", "__init__.py"} and path.startswith(posixpath.join(folder, "")):
        return True
    return module_name(source) in text


def _may_use(names: set[str], text: str) -> bool:
    passes_on = "pytest_plugins" in text or "import *" in text
    return passes_on or EVERYTHING in names or not names.isdisjoint(words(text))


def _installed(sides: Sides, path: str) -> set[str]:
    """Return the names that the file imports from outside the repository. Other files do not get `pytest` from it."""
    nodes = chain(*(module.body for module in (sides.old.get(path), sides.new.get(path)) if module))
    imports = [node for node in nodes if isinstance(node, Import)]
    own = (node for node in imports if _is_from_repository(node, path, sides))
    return set(chain(*map(bound_by, imports))) - set(chain(*map(bound_by, own)))


def _is_from_repository(node: Import, path: str, sides: Sides) -> bool:
    return isinstance(node, ast.ImportFrom) and sides.new.find(node.module or "", path, node.level) is not None


def _differing(old: list[Unit], new: list[Unit]) -> set[str]:
    texts: dict[str, tuple[list[Unit], list[Unit]]] = {}
    for side, units in enumerate((old, new)):
        for unit in units:
            texts.setdefault(unit.name, ([], []))[side].append(unit)
    return {name for name, (before, after) in texts.items() if before != after}


def _spread(affected: Affected, units: Iterable[Unit]) -> Affected:
    mentions = {unit: words(unit.text) for unit in units}
    while (
        reached := {unit.name for unit, used in mentions.items() if not used.isdisjoint(affected.names)}
        - affected.names
    ):
        affected.names |= reached
    affected.holders |= {unit.holder for unit in mentions if unit.holder and unit.name in affected.names}
    return affected


def _units(module: Module | None) -> list[Unit]:
    if module is None:
        return []
    found = [Unit(EVERYTHING, module.text(node)) for node in import_time_effects(module)]
    return found + [unit for node in module.body for unit in _statement_units(module, node)]


def _statement_units(module: Module, node: ast.stmt) -> Iterator[Unit]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        source = "." * getattr(node, "level", 0) + (getattr(node, "module", "") or "")
        yield from (
            Unit(name, f"{source} {alias.name}") for name, alias in zip(bound_by(node), node.names, strict=True)
        )
    elif isinstance(node, ast.ClassDef):
        yield from _class_units(module, node)
    else:
        yield from (Unit(name, module.text(node)) for part in flattened([node]) for name in _names(part))


def _names(node: ast.AST) -> set[str]:
    names = {*bound_by(node), *filter(None, [fixture_name(node)])}
    return names | {EVERYTHING} if is_autouse(node) or names & SWEEPING_NAMES else names


def _class_units(module: Module, node: ast.ClassDef) -> Iterator[Unit]:
    """Yield each test of a class on its own, so that adding one does not make the others affected."""
    tests = [part for part in node.body if isinstance(part, Function) and part.name.startswith("test")]
    head = map(ast.unparse, (*node.decorator_list, *node.bases, *node.keywords))
    yield Unit(node.name, "\n".join([*head, *(module.text(part) for part in node.body if part not in tests)]))
    yield from (Unit(test.name, module.text(test), node.name) for test in tests)
