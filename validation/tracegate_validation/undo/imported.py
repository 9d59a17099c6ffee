"""Lists the names that a file imports, and the case in which each import runs."""

import ast
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tracegate_validation.source.definitions import definitions
from tracegate_validation.source.modules import Import, bound_by
from tracegate_validation.source.namespace import dotted_name, imported_from
from tracegate_validation.source.syntax import is_for_types
from tracegate_validation.undo.lint_fixes import condition, dump, negated
from tracegate_validation.undo.normal_form import NormalForm


class Imported(NamedTuple):
    """One name of an import statement."""

    statement: ast.Import | ast.ImportFrom
    alias: ast.alias
    # The function that it stands in; empty for the module.
    scope: str

    @property
    def alone(self) -> ast.stmt:
        """The statement, with no other name in it."""
        if isinstance(self.statement, ast.Import):
            return ast.Import([self.alias])
        return ast.ImportFrom(self.statement.module, [self.alias], self.statement.level)

    @property
    def name(self) -> str:
        return bound_by(self.alone)[0]

    @property
    def dotted(self) -> str:
        return dotted_name(imported_from(self.statement), self.alias.name)

    @property
    def meaning(self) -> str:
        """The dotted name of what `name` stands for: `import a.b` binds `a`."""
        return self.name if isinstance(self.statement, ast.Import) and not self.alias.asname else self.dotted


# The import that binds a name in each case.
Choice = dict[tuple[str, ...], Imported]


def imports_of(side: NormalForm) -> list[Imported]:
    """Return the names that the file imports when it runs."""
    scopes = side.scopes
    names = {each.node: each.qualified_name for each in definitions(side.source)}
    statements = (node for node in scopes.parent if isinstance(node, Import) and _runs(node, side))
    return [
        Imported(node, alias, names.get(scopes.scope(node), ""))  # type: ignore[arg-type]
        for node in statements
        for alias in node.names
    ]


def _runs(node: Import, side: NormalForm) -> bool:
    is_only_for_types = any(is_for_types(each) and node in vars(each)["body"] for each in side.scopes.ancestors(node))
    return imported_from(node) != "__future__" and not is_only_for_types


def choices(imports: list[Imported], side: NormalForm) -> dict[tuple[str, str], Choice]:
    """Group the imports by their scope and the name that they bind."""
    found: dict[tuple[str, str], Choice] = {}
    for each in imports:
        found.setdefault((each.scope, each.name), {})[tuple(_case_of(each, side))] = each
    return found


def traded(was: Choice, now: Choice) -> list[tuple[Imported, Imported]]:
    """Return the old and the new import of each case, if the same imports have only changed cases."""
    pairs = [(each, now[case]) for case, each in was.items() if case in now and each.dotted != now[case].dotted]
    return pairs if {gone.dotted for gone, _ in pairs} == {come.dotted for _, come in pairs} else []


def _case_of(imported: Imported, side: NormalForm) -> Iterator[str]:
    """Yield what must hold, and which errors must have been caught, for the import to run."""
    for inner, outer in pairwise([imported.statement, *side.scopes.ancestors(imported.statement)]):
        if isinstance(outer, ast.If):
            test = condition(side.tree(outer.test))
            yield dump(test if inner in outer.body else negated(test))
        elif isinstance(outer, ast.ExceptHandler):
            yield "except"
