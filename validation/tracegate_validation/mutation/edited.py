"""Compares an edited statement with its old version, so that only the edited rows and text are mutated."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache

from tracegate_validation.mutation.strings import is_string
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.scopes import targets
from tracegate_validation.source.statements import CodeStatement, form, head_parts, statements
from tracegate_validation.source.symbols import ChangedSymbol

# A list or dictionary that a module assigns is a table at any size. Inside a row or a function it takes this many.
TABLE_ROWS = 5
# Past this many statements of one shape, pairing them would cost more than it saves.
MAX_ALIKE = 30
SEQUENCES = (ast.List, ast.Tuple, ast.Set)


class EditedParts:
    """What stands as it did on the base, inside a symbol's edited statements."""

    def __init__(self, symbol: ChangedSymbol) -> None:
        # The keys, values and items of tables' unedited rows.
        self.old_rows: set[ast.AST] = set()
        # For each edited string, how it was written on the base.
        self.old_spellings: dict[ast.AST, str] = {}
        if base := symbol.origin.source if symbol.origin else symbol.base_source:
            for old, new in _counterparts(symbol, base):
                for before, after in zip(head_parts(old.node), head_parts(new.node), strict=False):
                    self._compare(base, before, after, TABLE_ROWS if symbol.definition else 1)

    def _compare(self, base: Source, old: ast.AST, new: ast.AST, least_rows: int) -> None:
        if is_string(old) and is_string(new):
            if form(old) != form(new):
                self.old_spellings[new] = base.text[slice(*base.span(old))]
        elif isinstance(old, (ast.Dict, *SEQUENCES)) and type(old) is type(new):
            self._compare_rows(base, _rows(old), _rows(new), least_rows)
        elif type(old) is type(new):
            for before, after in zip(ast.iter_child_nodes(old), ast.iter_child_nodes(new), strict=False):
                self._compare(base, before, after, least_rows)

    def _compare_rows(self, base: Source, old: list[list[ast.expr]], new: list[list[ast.expr]], least: int) -> None:
        unclaimed: defaultdict[str, list[list[ast.expr]]] = defaultdict(list)
        for row in old:
            unclaimed[form(row)].append(row)
        edited = []
        for row in new:
            if not (same := unclaimed[form(row)]):
                edited.append(row)
            elif same.pop() and len(new) >= least:
                self.old_rows.update(row)
        self._compare_edited(base, [row for rows in unclaimed.values() for row in rows], edited)

    def _compare_edited(self, base: Source, old: list[list[ast.expr]], new: list[list[ast.expr]]) -> None:
        """A dictionary's rows are paired by their keys. A list's have none, so they are paired in order."""
        gone: defaultdict[str, list[ast.expr]] = defaultdict(list)
        for *key, value in old:
            gone[form(key)].append(value)
        for *key, value in new:
            if earlier := gone[form(key)]:
                self._compare(base, earlier.pop(0), value, TABLE_ROWS)


@lru_cache(maxsize=4)
def edited_parts(symbol: ChangedSymbol) -> EditedParts:
    return EditedParts(symbol)


def _rows(table: ast.AST) -> list[list[ast.expr]]:
    if isinstance(table, ast.Dict):
        return [[key, value] if key else [value] for key, value in zip(table.keys, table.values, strict=True)]
    return [[item] for item in vars(table)["elts"]]


def _counterparts(symbol: ChangedSymbol, base: Source) -> Iterator[tuple[CodeStatement, CodeStatement]]:
    """Pair each statement that is gone with the changed one of its shape that is most like it."""
    by_shape = defaultdict(list)
    for statement in symbol.changed:
        by_shape[_shape(statement)].append(statement)
    for gone in _gone(symbol, base):
        if 0 < len(alike := by_shape[_shape(gone)]) <= MAX_ALIKE:
            closest = max(alike, key=lambda each: SequenceMatcher(None, gone.form, each.form).quick_ratio())
            alike.remove(closest)
            yield gone, closest


def _gone(symbol: ChangedSymbol, base: Source) -> list[CodeStatement]:
    if symbol.definition is None:
        old, new = statements(base.tree), statements(symbol.source.tree)
    else:
        earlier = symbol.before or symbol.origin
        old, new = earlier.body if earlier else [], symbol.definition.body
    kept = {statement.key for statement in new}
    return [statement for statement in old if statement.key not in kept]


def _shape(statement: CodeStatement) -> tuple[object, ...]:
    callee = getattr(getattr(statement.node, "value", None), "func", None)
    return statement.place, type(statement.node), form(targets(statement.node)), form(callee)
