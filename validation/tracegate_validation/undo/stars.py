"""Finds the names whose meaning a `*` import alters, since it binds them without spelling them."""

import ast
import builtins
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from tracegate_validation.source.modules import Module, flattened
from tracegate_validation.source.namespace import dotted_name, imported_from
from tracegate_validation.source.statements import is_compound
from tracegate_validation.undo.imported import Imported
from tracegate_validation.undo.normal_form import NormalForm
from tracegate_validation.undo.sides import Side, defined_name


class Meaning(NamedTuple):
    """What a module's name may stand for."""

    origin: str | None
    # None for a built-in, and for what the file itself defines.
    imported: Imported | None = None
    # False if a library's `*` might bind it: the gate does not read libraries.
    is_sure: bool = True


@dataclass(frozen=True)
class Stars:
    """Answers for one version of a file."""

    form: NormalForm
    side: Side
    imports: list[Imported]

    def offered(self) -> set[str]:
        """Return the functions, classes and constants that the project's modules give the file by `*`."""
        modules = filter(None, map(self._module, Module(self.form.source).star_imports))
        found = ((defined_name(node), node) for module in modules for node in module.body)
        # Nobody takes a module's own variables, such as its logger, from the file that gathers it.
        return {name for name, node in found if name and (is_compound(node) or name.isupper())}

    def meanings(self, name: str) -> list[Meaning]:
        """Return the name's last sure meaning, and after it those that may hide it."""
        found = [Meaning(name)] if hasattr(builtins, name) else []
        for each in self._bindings(name):
            found = [each] if each.is_sure else [*found, each]
        return found

    @cached_property
    def _by_statement(self) -> dict[ast.AST, list[Imported]]:
        return {node: list(names) for node, names in groupby(self.imports, attrgetter("statement"))}

    def _bindings(self, name: str) -> Iterator[Meaning]:
        for node in flattened(self.form.source.tree.body):
            if defined_name(node) == name:
                yield Meaning(self.side.own(self.form.source.path, name))
            for each in self._by_statement.get(node, ()):
                if each.name == name:
                    yield Meaning(self.form.origin(each.meaning), each)
                elif each.name == "*":
                    yield from self._by_star(each, name)

    def _by_star(self, star: Imported, name: str) -> Iterator[Meaning]:
        module = self._module(star.statement)
        if not name.startswith("_") and (module is None or self._gives(module, name)):
            origin = self.form.origin(dotted_name(imported_from(star.statement), name))
            yield Meaning(origin, star, is_sure=module is not None)

    def _module(self, statement: ast.stmt) -> Module | None:
        assert isinstance(statement, ast.ImportFrom)
        modules = self.side.project.modules
        file = modules.imported_file(statement, self.form.source.path)
        return modules.get(file) if file else None

    def _gives(self, module: Module, name: str) -> bool:
        match module.statements_binding("__all__"):
            case [ast.Assign(value=ast.List(items) | ast.Tuple(items))] if all(
                isinstance(each, ast.Constant) for each in items
            ):
                return name in map(ast.literal_eval, items)
        return name in module.bindings or self.side.project.modules.definition(module.path, name) is not None


def imports_in(meanings: list[Meaning]) -> list[Imported]:
    return [each.imported for each in meanings if each.imported]


def may_differ(was: list[Meaning], now: list[Meaning]) -> bool:
    """Tell whether a `*` has a part in a name, and the name has a new meaning, or its old ones in a new order."""
    has_star = any(each.name == "*" for each in imports_in(was + now))
    # `in` uses the iterator up, so each must be found after the one before it.
    earlier = (each.origin for each in was)
    return has_star and bool(was) and not all(each.origin in earlier for each in now)
