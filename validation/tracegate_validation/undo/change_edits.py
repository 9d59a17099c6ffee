"""Splits the product code of a change into edits, and leaves out the symbols in which nothing changed but spelling."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from tracegate_contracts.evidence import Gap
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.mutation.boilerplate import boilerplate
from tracegate_validation.repo.trees import CommitOnDisk
from tracegate_validation.source.changed_code import ChangedCode
from tracegate_validation.source.definitions import definitions
from tracegate_validation.source.migrations import is_migration
from tracegate_validation.source.modules import Import
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.project import Project
from tracegate_validation.source.scopes import scopes_of
from tracegate_validation.source.statements import CodeStatement, Function
from tracegate_validation.source.symbols import ChangedSymbol
from tracegate_validation.source.syntax import is_prose, nodes_in
from tracegate_validation.undo.declarations import Declarations
from tracegate_validation.undo.edit import Edit, Splice
from tracegate_validation.undo.edit_maker import Block
from tracegate_validation.undo.imports import Imports
from tracegate_validation.undo.left_behind import left_behind
from tracegate_validation.undo.lint_fixes import dump
from tracegate_validation.undo.prose import Prose
from tracegate_validation.undo.renames import with_new_names
from tracegate_validation.undo.sides import Side, defined_name, identifiers
from tracegate_validation.undo.usage import is_registered
from tracegate_validation.undo.versions import SupportedVersions

TOO_DEEP = Gap(
    invariants=("discrimination",),
    code="past-limit",
    reason="The change could not be split into edits, so none was undone.",
    evidence="Some edited code is nested more than a hundred deep, as a very long chain of `elif` or `+` is.",
    remedy="Split that code up. If it is generated, have `exclude` in the base's policy name it.",
)


class ChangeEdits:
    """The edits of one change to the product's Python files."""

    def __init__(self, checkout: Checkout, code: ChangedCode) -> None:
        self.code = code
        self._is_legacy = checkout.policy.legacy
        before = _without_migrations(code.before)
        # A file that became a link, or no longer parses, was not deleted.
        before = {
            path: each for path, each in before.items() if path in code.after or path not in checkout.work.entries
        }
        after = _without_migrations(code.after)
        work = Project(checkout, checkout.work)
        base = Project(checkout, CommitOnDisk(checkout.base, checkout.work), work)
        prose = Prose(before.values(), after.values(), work)
        versions = SupportedVersions(checkout)
        self.work = Side(work, after, prose, versions)
        self.base = Side(base, before, prose, versions)
        self.edits: list[Edit] = []
        self.gaps: list[Gap] = []
        try:
            if before:
                self.base = Side(base, with_new_names(self.base, self.work), prose, versions)
                self.base.other, self.work.other = self.work, self.base
                self._arrivals = self._moved_statements()
                self.edits = list(map(_unless_boilerplate, self._edits()))
        except RecursionError:
            self.gaps.append(TOO_DEEP)

    @property
    def paths(self) -> list[str]:
        """The files in the work tree that have an edit which asks for a test."""
        return [edit.source.path for edit in self.edits if edit.asks and edit.source.path in self.work.sources]

    @cached_property
    def helpers(self) -> frozenset[str]:
        """The names of the functions that only one side has."""
        old, new = (
            {each.node.name for source in side.sources.values() for each in definitions(source)}
            for side in (self.base, self.work)
        )
        return frozenset(old ^ new)

    def _moved_statements(self) -> dict[ast.stmt, tuple[Source, ast.stmt]]:
        """Return what each top-level statement that came from another file was there, and tell both sides."""
        base, work = self.base, self.work
        gone, come = (_one_sided(*sides) for sides in ((base, work), (work, base)))
        moves = {
            come[key][1]: (base.sources[path], node)
            for key, (path, node) in gone.items()
            if key in come and come[key][0] != path and self._is_still_loaded(node, come[key][0])
        }
        base.moved = work.moved = frozenset(filter(None, map(defined_name, moves)))
        base.own_literals = work.own_literals = dict([*base.literals(work), *work.literals(base)])
        return moves

    def _is_still_loaded(self, node: ast.stmt, path: str) -> bool:
        """Tell whether the statement does as much in its new file, which it may not if nothing imports that."""
        return bool(defined_name(node) and not is_registered(node)) or self.work.usage.is_imported(path)

    def _edits(self) -> Iterator[Edit]:
        for path in sorted({*self.base.sources, *self.work.sources}):
            empty = Source.parse(path, b"")
            old, new = self.base.sources.get(path, empty), self.work.sources.get(path, empty)
            file = self._compared(old, new)
            if new is empty:
                yield self._deleted(file)
            elif old is empty:
                yield from self._created(file)
            else:
                yield from file.edits(Block(old.tree.body, new.tree.body, old.tree, new.tree))
                yield from Imports(file).edits()
            yield from self._left_behind(new)

    def _compared(self, old: Source, new: Source) -> Declarations:
        departures = frozenset(node for _, node in self._arrivals.values())
        return Declarations(
            self.base.form(old), self.work.form(new), self.helpers, self.base, self.work, self._arrivals, departures
        )

    def _deleted(self, file: Declarations) -> Edit:
        old = file.old.source
        lost = [node for node in old.tree.body if node not in file.departures and not file.old.is_idle(node)]
        asks = any(file.is_missed(node) if defined_name(node) else "__name__" not in identifiers(node) for node in lost)
        splice = Splice(0, 0, (old.text,))
        source = replace(file.new.source, encoding=old.encoding)
        return Edit(
            source, (splice,), f"{old.path}::<module>", 1, "the file is deleted", tuple(lost), old_source=old, asks=asks
        )

    def _created(self, file: Declarations) -> Iterator[Edit]:
        new = file.new.source
        block = Block([], new.tree.body, file.old.source.tree, new.tree)
        has_old_code = any(node in self._arrivals for node in new.tree.body)
        for node in new.tree.body:
            if node in self._arrivals:
                source, old = self._arrivals[node]
                yield from self._compared(source, new).of_pair(old, node)
            elif not (has_old_code and file.new.is_idle(node)):
                yield replace(file.edit(block, [Splice(0, 0, ())], [], [node]), asks=False)

    def _left_behind(self, new: Source) -> Iterator[Edit]:
        homes = defaultdict[Source, dict[ast.stmt, ast.stmt]](dict)
        for node in filter(self._arrivals.__contains__, new.tree.body):
            home, old = self._arrivals[node]
            homes[home][node] = old
        for home, moves in homes.items():
            yield from left_behind(self.base.form(home), self.work.form(new), moves)

    def symbols(self) -> list[ChangedSymbol]:
        """Return the changed symbols that have an edit, each with only the statements that its edits touch."""
        if self.gaps or not self.base.sources:
            return self.code.symbols
        by_path = defaultdict(list)
        for edit in self.edits:
            by_path[edit.source.path].append(edit)
        narrowed = {symbol: self._narrowed(symbol, by_path[symbol.source.path]) for symbol in self.code.symbols}
        kept = list(filter(None, narrowed.values()))
        return [found for symbol, each in narrowed.items() if (found := each or _for_its_imports(symbol, kept))]

    def _narrowed(self, symbol: ChangedSymbol, edits: Sequence[Edit]) -> ChangedSymbol | None:
        if symbol.source.path not in self.work.sources:
            return symbol
        if self._is_legacy and self._was_only_extracted(symbol):
            return None
        changed = self._edited_statements(symbol, edits)
        if symbol.definition is None:
            changed = _with_imports(symbol, changed)
        elif _is_edited_unseen(symbol, edits, changed):
            return symbol
        return replace(symbol, changed=tuple(changed)) if changed else None

    def _edited_statements(self, symbol: ChangedSymbol, edits: Sequence[Edit]) -> list[CodeStatement]:
        written = {line for edit in edits if not self._names_literal(edit) for line in edit.lines}
        return [each for each in symbol.changed if not written.isdisjoint(each.lines)]

    def _was_only_extracted(self, symbol: ChangedSymbol) -> bool:
        """Tell whether it is a one-line function whose every call stands where its expression stood on the base."""
        name = symbol.definition.qualified_name if symbol.definition else ""
        if self.work.own(symbol.source.path, name) not in self.work.formulas:
            return False
        return name in self._names_in_edits[0] and name not in self._names_in_edits[1]

    def _names_literal(self, edit: Edit) -> bool:
        """Tell whether the edit adds a constant that only takes the place of literals in otherwise unaltered code."""
        name = defined_name(edit.new[0]) if edit.new and not edit.old and not edit.asks else None
        owner = getattr(scopes_of(edit.source).scope(edit.new[0]), "name", "") if name else ""
        origins = {f".{name}", f".{owner}.{name}", self.work.own(edit.source.path, name or "")}
        if not name or origins.isdisjoint(self.work.own_literals) or name in self._names_in_edits[1]:
            return False
        return name in self._names_in_edits[0]

    @cached_property
    def _names_in_edits(self) -> tuple[set[str], set[str]]:
        """The names that the changed files read, and those that their edits do."""
        trees = [source.tree for source in self.work.sources.values()]
        return _read_in(trees), _read_in([node for edit in self.edits for node in edit.new])


def _read_in(trees: Sequence[ast.AST]) -> set[str]:
    nodes = (node for node in nodes_in(trees) if isinstance(getattr(node, "ctx", None), ast.Load))
    return {getattr(node, "id", "") or getattr(node, "attr", "") for node in nodes}


def _is_import(statement: CodeStatement) -> bool:
    return isinstance(statement.node, Import)


def _for_its_imports(symbol: ChangedSymbol, kept: Sequence[ChangedSymbol]) -> ChangedSymbol | None:
    """Return a module's new imports, if they serve other changed code in it."""
    imports = tuple(filter(_is_import, symbol.changed))
    is_needed = not symbol.definition and imports and any(each.source is symbol.source for each in kept)
    return replace(symbol, changed=imports) if is_needed else None


def _one_sided(side: Side, other: Side) -> dict[str, tuple[str, ast.stmt]]:
    """Return the top-level statements that the same file lacks on the other side, each by its name or its code."""
    found = [
        (key, path, node)
        for path, source in side.sources.items()
        for known in [_keyed(other.sources[path]) if path in other.sources else {}]
        for key, node in _keyed(source).items()
        if key not in known
    ]
    counts = Counter(key for key, _, _ in found)
    return {key: (path, node) for key, path, node in found if counts[key] == 1}


def _keyed(source: Source) -> Mapping[str, ast.stmt]:
    nodes = (node for node in source.tree.body if not isinstance(node, Import) and not is_prose(node))
    return {defined_name(node) or dump(node): node for node in nodes}


def _unless_boilerplate(edit: Edit) -> Edit:
    """Ask nothing for an edit that lies in boilerplate on both sides."""
    if not edit.asks or any(isinstance(node, Import) for node in edit.old) or _lets_an_error_through(edit):
        return edit
    sides = ((edit.old_source, edit.old), (edit.source, edit.new))
    answers = {_is_boilerplate(source, nodes) for source, nodes in sides if source and nodes}
    return replace(edit, asks=False) if answers == {True} else edit


def _lets_an_error_through(edit: Edit) -> bool:
    """Tell whether an old handler gains or loses its `raise`. Only one that comes with its handler changes nothing."""
    match *edit.old, *edit.new:
        case [ast.Raise(exc=None)]:
            return True
    return False


def _is_boilerplate(source: Source, nodes: Sequence[ast.AST]) -> bool:
    heads = list(map(scopes_of(source).statement, nodes))
    if any(isinstance(each, Function) and each.decorator_list and each not in nodes for each in heads):
        return False
    inner = (each for each in nodes_in(nodes) if isinstance(each, ast.stmt) and not is_prose(each))
    lines = _first_lines([*heads, *inner])
    return bool(lines) and lines <= boilerplate(source).keys()


def _first_lines(nodes: Sequence[ast.AST | None]) -> set[int]:
    return {vars(each)["lineno"] for each in nodes if hasattr(each, "lineno") and not isinstance(each, ast.Pass)}


def _without_migrations(sources: Mapping[str, Source]) -> dict[str, Source]:
    return {path: source for path, source in sources.items() if not is_migration(source)}


def _with_imports(symbol: ChangedSymbol, changed: list[CodeStatement]) -> list[CodeStatement]:
    return [each for each in symbol.changed if each in changed or (changed and _is_import(each))]


def _is_edited_unseen(symbol: ChangedSymbol, edits: Sequence[Edit], changed: list[CodeStatement]) -> bool:
    """Tell whether the function has an edit that no changed statement shows, such as a removal."""
    own = [edit for edit in edits if edit.symbol == symbol.id and edit.description]
    return any(not edit.lines or not changed for edit in own)
