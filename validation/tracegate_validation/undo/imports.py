"""Finds the edits to a file's imports: a name that now means something else, or a module that is no longer loaded."""

import ast
import builtins
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from tracegate_validation.source.definitions import definitions
from tracegate_validation.source.modules import Import, bound_by
from tracegate_validation.source.namespace import dotted_name, imported_from
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import is_for_types, is_prose, nodes_in
from tracegate_validation.undo.declarations import Declarations
from tracegate_validation.undo.edit import Edit, Splice, described, ended, lines_of, span_of
from tracegate_validation.undo.edit_maker import Block
from tracegate_validation.undo.normal_form import NormalForm
from tracegate_validation.undo.sides import Side, defined_name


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


@dataclass(frozen=True)
class Imports:
    """Compares the imports of one file. A removed one that asks for nothing is still there for old code to use."""

    file: Declarations

    @cached_property
    def _old(self) -> list[Imported]:
        return imports_of(self.file.old)

    @cached_property
    def _new(self) -> list[Imported]:
        return imports_of(self.file.new)

    def edits(self) -> Iterator[Edit]:
        old, new = ({(each.scope, each.name, each.dotted) for each in side} for side in (self._old, self._new))
        for each in self._old:
            if (each.scope, each.name, each.dotted) not in new:
                yield from self._removed(each)
        for each in self._new:
            is_added = (each.scope, each.name, each.dotted) not in old
            if (is_added and self._alters_old_code(each)) or self._hides_another(each):
                yield self._without(each, "")

    def _removed(self, gone: Imported) -> Iterator[Edit]:
        file = self.file
        namesakes = self._namesakes(gone)
        meanings = set(map(file.new.origin, map(attrgetter("meaning"), namesakes)))
        if own := file.work.top_level.get((file.new.source.path, gone.name)):
            meanings.add(file.work.own(file.new.source.path, gone.name))
        if meanings and file.old.origin(gone.meaning) not in meanings:
            if self._is_read_as_before(gone.name):
                yield self._rebound(gone, namesakes[-1] if namesakes else None, own)
        elif (is_missed := self._is_missed(gone, bool(meanings))) or not meanings:
            yield from (replace(edit, asks=is_missed) for edit in self.restored(gone))

    def _namesakes(self, gone: Imported) -> list[Imported]:
        """Return the imports that may have taken its place. A `*` gives way to a new one, if its module stays."""
        found = [each for each in self._new if each.name == gone.name and each.scope in {gone.scope, ""}]
        if gone.name != "*":
            return found
        old = {each.dotted for each in self._old}
        return [each for each in found if each.dotted not in old and self.file.new.origin(gone.dotted)]

    def _hides_another(self, come: Imported) -> bool:
        """Tell whether old code now gets this import, by a name whose old meaning the file still has."""
        if come.name not in self._bound_twice or not self._has_old_reader(come):
            return False
        was, now = (list(_meanings(side, come.scope, come.name)) for side in (self.file.old, self.file.new))
        is_in_force = now[-1:] == [self.file.new.origin(come.meaning)]
        return is_in_force and bool(was) and was[-1] in set(now) - {now[-1]}

    def _has_old_reader(self, come: Imported) -> bool:
        if not come.scope:
            return self._is_read_as_before(come.name)
        versions = (_functions(side, come.scope) for side in (self.file.old, self.file.new))
        return all(any(getattr(node, "id", None) == come.name for node in nodes_in(each)) for each in versions)

    @cached_property
    def _bound_twice(self) -> set[str]:
        defined = filter(None, map(defined_name, self.file.new.source.tree.body))
        counts = Counter([*defined, *(each.name for each in self._new)])
        return {name for name, count in counts.items() if count > 1} - {"*"}

    def _is_missed(self, gone: Imported, is_bound: bool) -> bool:
        if not is_bound and hasattr(builtins, gone.name) and self.file.old.origin(gone.meaning) != gone.name:
            return self._is_read_as_before(gone.name) and not gone.dotted.startswith(("builtins.", "six.", "future."))
        is_still_loaded = any(each.dotted == gone.dotted for each in self._new)
        return not is_still_loaded and _is_for_effect(gone, self.file.old, self.file.base, self.file.work)

    def _alters_old_code(self, come: Imported) -> bool:
        file = self.file
        was_bound = come.name in file.old.scopes.imports or (file.old.source.path, come.name) in file.base.top_level
        if not was_bound and hasattr(builtins, come.name) and file.new.origin(come.meaning) != come.name:
            return self._is_read_as_before(come.name)
        was_loaded = any(each.dotted == come.dotted for each in self._old)
        return not was_loaded and _is_for_effect(come, file.new, file.work, file.base)

    def _is_read_as_before(self, name: str) -> bool:
        """Tell whether a line that the change left alone uses the name, or the file offers it to others."""
        old, new = self.file.old, self.file.new
        kept = set(map(str.strip, old.source.lines))
        reads = [
            node
            for node in new.scopes.parent
            if isinstance(node, ast.Name) and node.id == name and not new.is_local(node)
        ]
        return any(new.source.lines[node.lineno - 1].strip() in kept for node in reads) or not (
            reads or hasattr(builtins, name)
        )

    def _rebound(self, gone: Imported, come: Imported | None, own: ast.stmt | None) -> Edit:
        was = ast.unparse(gone.alone)
        if come:
            return replace(
                self._without(come, was), old=(gone.alone,), description=described(was, ast.unparse(come.alone))
            )
        assert own is not None
        source = self.file.new.source
        splice = Splice(*span_of(source, lines_of([own])), (ended(was, source.text),))
        edit = self.file.edit(self._block(own), [splice], [], [own])
        return replace(edit, old=(gone.alone,), description=described(was, source.lines[own.lineno - 1].strip() + " …"))

    def _without(self, come: Imported, instead: str) -> Edit:
        """Return the edit that brought this name, which the statement `instead` takes back."""
        source, statement = self.file.new.source, come.statement
        if len(statement.names) == 1:
            splices = [Splice(*source.span(statement), (instead or "pass",))]
        else:
            spans, index = [source.span(each) for each in statement.names], statement.names.index(come.alias)  # type: ignore[arg-type]
            cut = (spans[index - 1][1], spans[index][1]) if index else (spans[0][0], spans[1][0])
            end = source.span(statement)[1]
            splices = [Splice(end, end, (f"; {instead}",), index) if instead else Splice(*cut, ())]
        edit = self.file.edit(self._block(statement), splices, [], [], lines=lines_of([come.alias]))
        return replace(edit, description=described("", ast.unparse(come.alone)))

    def _block(self, statement: ast.stmt) -> Block:
        owner = self.file.new.scopes.parent[statement]
        return Block(
            [],
            [statement],
            self.file.old.source.tree,
            owner if not isinstance(owner, Function) else self.file.new.source.tree,
        )

    def restored(self, gone: Imported) -> Iterator[Edit]:
        """Yield the edit that puts the import back, after the last statement before it that is still there."""
        file = self.file
        functions = {each.qualified_name: each.node for each in definitions(file.new.source)}
        if gone.scope and gone.scope not in functions:
            return
        owner = functions[gone.scope] if gone.scope else file.new.source.tree
        was = file.old.scopes.scope(gone.statement)
        block = Block(vars(was)["body"], owner.body, was, owner)
        earlier = [each for each in block.old if each.lineno < gone.statement.lineno]
        offset, lead, indent = file.place(block, max(self._places_after(earlier, block), default=0))
        text = ast.unparse(gone.alone)
        splice = Splice(offset, offset, (lead, ended(indent + text, file.new.source.text)), gone.statement.lineno)
        yield replace(file.edit(block, [splice], [], []), old=(gone.alone,), description=described(text, ""))

    def _places_after(self, earlier: list[ast.stmt], block: Block) -> Iterator[int]:
        """Yield the place after each new statement that must come before an import which followed these."""
        file = self.file
        known = {file.identity(file.old, each) for each in earlier}
        is_top = all(isinstance(each, Import) or not defined_name(each) for each in earlier)
        for index, each in enumerate(block.new):
            is_known = file.identity(file.new, each) in known and not (is_top and defined_name(each))
            if is_known or _must_lead(each, index):
                yield index + 1


def _functions(side: NormalForm, qualified_name: str) -> list[Function]:
    return [each.node for each in definitions(side.source) if each.qualified_name == qualified_name]


def _meanings(side: NormalForm, scope: str, name: str) -> Iterator[str | None]:
    """Yield what the module, and then the function, binds the name to without a condition. The last one is in force."""
    for owner in (side.source.tree, *_functions(side, scope)):
        for node in vars(owner)["body"]:
            if isinstance(node, Import):
                found = (Imported(node, alias, scope) for alias in node.names)
                yield from (side.origin(each.meaning) for each in found if each.name == name)
            elif defined_name(node) == name:
                yield f"{side.source.path}:{name}"


def _is_for_effect(imported: Imported, form: NormalForm, side: Side, other: Side) -> bool:
    """Tell whether nothing uses the imported name, and loading its module may matter to the side that lacks it."""
    source, modules = form.source, side.project.modules
    if any(getattr(node, "id", None) == imported.name for node in form.scopes.parent):
        return False
    level = getattr(imported.statement, "level", 0)
    dotted = imported.dotted[level:]
    if not (files := list(modules.files_loaded(dotted, source.path, level))):
        return _may_set_a_library_up(imported, source.lines[imported.alias.lineno - 1])
    is_module = modules.find(dotted, source.path, level) is not None
    is_on_both_sides = files[-1] in other.project.tree.entries
    is_loaded_anyway = other.usage.is_imported(files[-1]) and not (is_module and is_on_both_sides)
    return not is_loaded_anyway and (is_module or is_on_both_sides) and side.usage.acts_when_imported(files[-1])


def _may_set_a_library_up(imported: Imported, line: str) -> bool:
    dotted = imported.dotted
    is_marked = "noqa" in line or dotted in {"readline", "rlcompleter"}
    is_submodule = "." in dotted and dotted.partition(".")[0] not in sys.stdlib_module_names
    return isinstance(imported.statement, ast.Import) and (is_marked or is_submodule)


def _must_lead(statement: ast.stmt, index: int) -> bool:
    is_docstring = index == 0 and is_prose(statement)
    return is_docstring or (isinstance(statement, Import) and imported_from(statement) == "__future__")
