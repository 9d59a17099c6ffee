"""Which tests a change to test code can bear on. It goes by words, so it errs towards too many, and is quick."""

import ast
import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tracegate_validation.integrity.case_reader import SET_UP_MODULE
from tracegate_validation.integrity.fixtures import fixture_name, import_time_acts, is_autouse
from tracegate_validation.integrity.modules import Module, bound_by, flattened, words
from tracegate_validation.integrity.sides import Sides
from tracegate_validation.statements import Function

# It stands for every test within a module's reach.
EVERYTHING = "*"
SWEEPING_NAMES = frozenset({"pytestmark", "__test__", "pytest_plugins", *SET_UP_MODULE})


@dataclass
class Affected:
    """The names in one file whose meaning may have changed."""

    names: set[str] = field(default_factory=set)
    # The classes with an affected test, which classes in other files may inherit.
    holders: set[str] = field(default_factory=set)

    def includes(self, *names: str) -> bool:
        return not self.names.isdisjoint((EVERYTHING, *names))


@dataclass(frozen=True)
class Unit:
    name: str
    text: str
    holder: str = ""


def affected_files(sides: Sides, changed: Iterable[str]) -> dict[str, Affected]:
    units = {path: [_units(modules.get(path)) for modules in (sides.old, sides.new)] for path in changed}
    found = {path: _spread(Affected(_differing(*pair)), [*pair[0], *pair[1]]) for path, pair in units.items()}
    waiting = list(found)
    while waiting:
        source = waiting.pop()
        for path, offered in _readers(sides, source, found[source]):
            if path not in units:
                units[path] = [_units(sides.new.get(path))]
            affected = found.setdefault(path, Affected())
            if not offered <= affected.names:
                affected.names |= offered
                _spread(affected, [unit for side in units[path] for unit in side])
                waiting.append(path)
    return found


def _readers(sides: Sides, source: str, affected: Affected) -> Iterator[tuple[str, set[str]]]:
    """The test files that may use an affected name of `source`, with those names."""
    folder, name = posixpath.split(source)
    stem = posixpath.basename(folder) if name == "__init__.py" else name.removesuffix(".py")
    below = posixpath.join(folder, "") if name in {"conftest.py", "__init__.py"} else None
    offered = affected.names - _installed(sides, source)
    for path, text in sides.test_texts.items() if offered else ():
        if path != source and (stem in text or (below is not None and path.startswith(below))):
            passes_on = "pytest_plugins" in text or "import *" in text
            if passes_on or EVERYTHING in offered or (offered | affected.holders) & words(text):
                yield path, offered


def _installed(sides: Sides, path: str) -> set[str]:
    """What the file imports from outside the repository. Other files do not get `pytest` from it."""
    modules = filter(None, (sides.old.get(path), sides.new.get(path)))
    imports = [node for module in modules for node in module.body if isinstance(node, ast.Import | ast.ImportFrom)]
    own = [
        node
        for node in imports
        if isinstance(node, ast.ImportFrom) and sides.new.find(node.module or "", path, node.level)
    ]
    return {name for node in imports if node not in own for name in bound_by(node)}


def _differing(old: list[Unit], new: list[Unit]) -> set[str]:
    texts: dict[str, tuple[list[Unit], list[Unit]]] = {}
    for side, units in enumerate((old, new)):
        for unit in units:
            texts.setdefault(unit.name, ([], []))[side].append(unit)
    return {name for name, (before, after) in texts.items() if before != after}


def _spread(affected: Affected, units: list[Unit]) -> Affected:
    mentions = [(unit, words(unit.text)) for unit in units]
    while reached := {
        unit.name for unit, used in mentions if unit.name not in affected.names and used & affected.names
    }:
        affected.names |= reached
    affected.holders |= {unit.holder for unit in units if unit.holder and unit.name in affected.names}
    return affected


def _units(module: Module | None) -> list[Unit]:
    if module is None:
        return []
    found = [Unit(EVERYTHING, module.text(node)) for node in import_time_acts(module)]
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
    """Each test on its own, so that adding one to a class does not make us read the others."""
    tests = [part for part in node.body if isinstance(part, Function) and part.name.startswith("test")]
    head = map(ast.unparse, (*node.decorator_list, *node.bases, *node.keywords))
    yield Unit(node.name, "\n".join([*head, *(module.text(part) for part in node.body if part not in tests)]))
    yield from (Unit(test.name, module.text(test), node.name) for test in tests)
