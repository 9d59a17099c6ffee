"""Finds the edits in a module's or a class's own statements, where definitions come, go and move."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations, starmap

from tracegate_validation.source.definitions import definitions
from tracegate_validation.source.modules import Import, Module, bound_by, flattened
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.statements import Function, is_compound
from tracegate_validation.source.syntax import is_prose, last_name, nodes_in
from tracegate_validation.undo.differences import Differences
from tracegate_validation.undo.edit import Copy, Edit, Splice, lines_of, span_of
from tracegate_validation.undo.edit_maker import Block
from tracegate_validation.undo.lint_fixes import dump
from tracegate_validation.undo.normal_form import NormalForm
from tracegate_validation.undo.pairing import Gap
from tracegate_validation.undo.sides import Side, defined_name
from tracegate_validation.undo.usage import calls_super, is_registered, is_special


@dataclass(frozen=True)
class Declarations(Differences):
    """Adds what only modules and classes have. An edit that does not ask stands for a definition that came or went."""

    base: Side
    work: Side
    # What each statement that came from another file was there, and those that left for one.
    arrivals: dict[ast.stmt, tuple[Source, ast.stmt]]
    departures: frozenset[ast.stmt]

    def of_gaps(self, block: Block, gaps: list[Gap]) -> Iterator[Edit]:
        around = (block.new_owner, *self.new.scopes.ancestors(block.new_owner))
        if any(isinstance(each, Function) for each in around):
            yield from super().of_gaps(block, gaps)
            return
        moves = self._moves(gaps)
        for was, (now, at) in moves.items():
            yield from self.of_pair(was, now)
            yield from self._reordered(block, was, now, at)
        moved = {*moves, *(new for new, _ in moves.values()), *self.departures}
        for gap in gaps:
            (gone, old), (come, new) = self._split(self.old, gap.old, moved), self._split(self.new, gap.new, moved)
            yield from (self._removed(block, each, gap.at) for each in gone)
            for each in come:
                yield from self._added(block, each)
            yield from self.of_gap(block, Gap(old, new, gap.at))

    def _split(
        self, side: NormalForm, nodes: list[ast.stmt], moved: set[ast.stmt]
    ) -> tuple[list[ast.stmt], list[ast.stmt]]:
        """Part the statements that did not just move into definitions and others."""
        left = [each for each in nodes if each not in moved]
        defining = [each for each in left if self._defines(side, each)]
        return defining, [each for each in left if each not in defining]

    def _defines(self, side: NormalForm, node: ast.stmt) -> bool:
        """Tell whether the statement does nothing but give names their one meaning."""
        if node in self.arrivals:
            return True
        is_definition = defined_name(node) is not None or (is_compound(node) and _holds_only_definitions(node))
        return is_definition and not self._is_shared(node)

    def _is_shared(self, node: ast.stmt) -> bool:
        """Tell whether both sides define one of its names, in the same module or class."""
        side = self.old if node in self.old.scopes.parent else self.new
        owner = getattr(side.scopes.scope(node), "name", None)
        names = {name for each in flattened([node]) if not isinstance(each, Import) for name in bound_by(each)}
        return not names.isdisjoint(self._names(self.old, owner) & self._names(self.new, owner))

    def _names(self, side: NormalForm, owner: str | None) -> set[str]:
        scope = side.scopes.classes.get(owner) if owner else side.source.tree
        nodes = flattened(scope.body) if scope else ()
        return {name for each in nodes if (name := defined_name(each)) and not _is_accessor(each)} - {"_"}

    def _moves(self, gaps: list[Gap]) -> dict[ast.stmt, tuple[ast.stmt, int]]:
        """Return, for each statement that has another place in the block, what it is now and where it stood."""
        come = defaultdict(list)
        for node in (each for gap in gaps for each in gap.new):
            come[self.identity(self.new, node)].append(node)
        gone = ((each, self.identity(self.old, each), gap.at) for gap in gaps for each in gap.old)
        return {each: (come[key].pop(0), at) for each, key, at in gone if come[key]}

    def _reordered(self, block: Block, old: ast.stmt, new: ast.stmt, at: int) -> Iterator[Edit]:
        index = block.new.index(new)
        between = block.new[at:index] if at <= index else block.new[index + 1 : at]
        if any(self._order_matters(new, other) for other in self._already_there(block, between)):
            offset, lead, _ = self.place(block, at)
            span = span_of(self.new.source, lines_of([new]))
            splices = [Splice(*span, ()), Splice(offset, offset, (lead, Copy(*span)), old.lineno)]
            edit = self.edit(block, splices, [], [], lines=range(new.lineno, new.lineno + 1))
            name = defined_name(new) or self.new.source.lines[new.lineno - 1].strip()
            yield replace(edit, description=f"`{name}` moves {'down' if at <= index else 'up'}")

    def _already_there(self, block: Block, nodes: Sequence[ast.stmt]) -> list[ast.stmt]:
        known = {self.identity(self.old, each) for each in block.old}
        return [each for each in nodes if self.identity(self.new, each) in known and not self.new.is_idle(each)]

    def _order_matters(self, one: ast.stmt, other: ast.stmt) -> bool:
        both = one, other
        if all(map(_acts_in_place, both)) or defined_name(one) == defined_name(other):
            return True
        if any(starmap(self._reads_at_once, permutations(both))):
            return True
        if any(is_compound(each) and defined_name(each) for each in both):
            return False
        if isinstance(owner := self.new.scopes.scope(one), ast.ClassDef):
            return _order_counts_in(owner, both)
        return not all(map(defined_name, both)) and all(map(_computes, both))

    def _reads_at_once(self, reader: ast.stmt, other: ast.stmt) -> bool:
        """Tell whether a simple statement needs the other's name as it runs, and not later in a lambda."""
        nodes = nodes_in([] if is_compound(reader) else [getattr(reader, "value", None) or reader])
        uses = (each for each in nodes if isinstance(each, ast.Name) and each.id == defined_name(other))
        return self.new.scopes.scope(reader) in map(self.new.scopes.scope, uses)

    def _removed(self, block: Block, node: ast.stmt, at: int) -> Edit:
        edit = self.edit(block, [self.restoring(block, [node], at)], [node], [])
        ids = (
            {each.node: each.qualified_name for each in definitions(self.old.source)}
            if isinstance(node, Function)
            else {}
        )
        symbol = f"{self.new.source.path}::{ids[node]}" if isinstance(node, Function) else edit.symbol
        return replace(edit, symbol=symbol, asks=self.is_missed(node))

    def is_missed(self, node: ast.stmt) -> bool:
        """Tell whether taking the definition away can alter what the rest of the program does."""
        owner, path = self.old.scopes.scope(node), self.old.source.path
        if not (name := defined_name(node)):
            return any(map(self.is_missed, _definitions_in(node)))
        if isinstance(owner, ast.ClassDef):
            return self._is_member_missed(node, name, owner)
        if name in self.new.scopes.imports or (_may_be_bound_unseen(self.new, name) and name in names_read(self.new)):
            return name in names_read(self.new) or path.endswith("__init__.py")
        return self.base.usage.is_used_unseen(node, name, owner, path)

    def _is_member_missed(self, node: ast.stmt, name: str, owner: ast.ClassDef) -> bool:
        now = self.new.scopes.classes.get(owner.name, owner)
        if any(
            dump(_without_prose(each)) == dump(_without_prose(node)) for each in self.work.usage.inherited(now, name)
        ):
            return False
        if _is_field(self.old, node, owner) or _is_accessor(node):
            return True
        return self.base.usage.is_used_unseen(node, name, owner, self.old.source.path)

    def _added(self, block: Block, node: ast.stmt) -> Iterator[Edit]:
        if node in self.arrivals:
            source, old = self.arrivals[node]
            yield from replace(self, old=self.base.form(source)).of_pair(old, node)
            return
        edit = self.edit(block, [self.removing(block, node)], [], [node])
        symbol = self.ids.get(node, edit.symbol)
        yield replace(edit, symbol=symbol, asks=self._alters_old_code(node))

    def _alters_old_code(self, node: ast.stmt) -> bool:
        if not (name := defined_name(node)):
            return any(map(self._alters_old_code, _definitions_in(node)))
        owner = self.new.scopes.scope(node)
        if not isinstance(owner, ast.ClassDef):
            return self._hides_another(name) and name in names_read(self.old)
        has_moved = isinstance(node, Function) and any(dump(each) == dump(node) for each in self._left_a_class)
        return not has_moved and self._alters_its_class(node, name, owner)

    def _hides_another(self, name: str) -> bool:
        """Tell whether the module's name may have been a built-in's or a `*`'s, or is a remaining import's."""
        imports = (
            [each for each in side.source.tree.body if isinstance(each, Import) and name in bound_by(each)]
            for side in (self.old, self.new)
        )
        return _may_be_bound_unseen(self.old, name) or all(imports)

    def _alters_its_class(self, node: ast.stmt, name: str, owner: ast.ClassDef) -> bool:
        usage = self.work.usage
        if _is_field(self.new, node, owner) or usage.overrides(owner, name):
            return True
        # What the change itself calls or reads is tested where it does so.
        is_helper = usage.is_read(name) and not (is_special(name) or calls_super(node, name))
        return not (is_helper or is_registered(node)) and usage.is_used_unseen(node, name, owner, self.new.source.path)

    @property
    def _left_a_class(self) -> list[ast.AST]:
        """The base's methods that their classes no longer have."""
        kept = {each.id for source in self.work.sources.values() for each in definitions(source)}
        return [
            each.node for source in self.base.sources.values() for each in definitions(source) if each.id not in kept
        ]


def _definitions_in(node: ast.stmt) -> list[ast.stmt]:
    return [each for each in flattened([node]) if isinstance(each, ast.stmt) and defined_name(each)]


def _is_field(side: NormalForm, node: ast.stmt, owner: ast.ClassDef) -> bool:
    is_enum = any(last_name(each).endswith(("Enum", "Flag", "Choices")) for each in owner.bases)
    return isinstance(side.tree(node), ast.AnnAssign) or (is_enum and not is_compound(node))


def _is_accessor(node: ast.AST) -> bool:
    return any(last_name(each) in {"setter", "deleter"} for each in getattr(node, "decorator_list", ()))


def names_read(side: NormalForm) -> set[str]:
    return {node.id for node in side.scopes.parent if isinstance(node, ast.Name) and not side.is_local(node)}


def _may_be_bound_unseen(side: NormalForm, name: str) -> bool:
    module = Module(side.source)
    return hasattr(builtins, name) or bool(module.star_imports and name not in module.bindings)


def _without_prose(node: ast.stmt) -> list[object]:
    return [
        getattr(node, "args", None),
        getattr(node, "decorator_list", None),
        *(each for each in getattr(node, "body", [node]) if not is_prose(each)),
    ]


def _holds_only_definitions(node: ast.stmt) -> bool:
    simple = (each for each in flattened([node]) if isinstance(each, ast.stmt) and not is_compound(each))
    return all(defined_name(each) or isinstance(each, Import | ast.Pass) for each in simple)


def _order_counts_in(owner: ast.ClassDef, statements: Sequence[ast.stmt]) -> bool:
    """Tell whether the class may list these members in their order, as enums, dataclasses and forms do."""
    is_listed = any(last_name(each).endswith(("Enum", "Flag", "Tuple")) for each in owner.bases)
    are_fields = all(isinstance(getattr(each, "value", None), ast.Call) for each in statements)
    return bool(owner.decorator_list) or is_listed or are_fields


def _computes(statement: ast.stmt) -> bool:
    return any(isinstance(node, ast.Call | ast.Subscript) for node in ast.walk(statement))


def _acts_in_place(statement: ast.stmt) -> bool:
    return is_registered(statement) or not defined_name(statement)
