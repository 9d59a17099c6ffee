"""Finds the edits to a file's imports: a name that now means something else, or a module that is no longer loaded."""

import ast
import builtins
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

from tracegate_validation.source.definitions import definitions
from tracegate_validation.source.modules import Import
from tracegate_validation.source.namespace import imported_from
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import is_prose, nodes_in
from tracegate_validation.undo.declarations import Declarations, names_read
from tracegate_validation.undo.edit import Edit, Splice, described, ended, lines_of, span_of
from tracegate_validation.undo.edit_maker import Block
from tracegate_validation.undo.imported import Imported, choices, imports_of, traded
from tracegate_validation.undo.normal_form import NormalForm
from tracegate_validation.undo.sides import Side, defined_name
from tracegate_validation.undo.stars import Meaning, Stars, imports_in, may_differ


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
        found = [*self._come_and_gone(), *self._swapped()]
        yield from found
        taken = {line for edit in found if edit.asks for line in edit.lines}
        yield from (edit for edit in self._by_stars() if taken.isdisjoint(edit.lines))

    def _come_and_gone(self) -> Iterator[Edit]:
        old, new = ({(each.scope, each.name, each.dotted) for each in side} for side in (self._old, self._new))
        for each in self._old:
            if (each.scope, each.name, each.dotted) not in new:
                yield from self._removed(each)
        for each in self._new:
            is_added = (each.scope, each.name, each.dotted) not in old
            if (is_added and self._alters_old_code(each)) or self._hides_another(each):
                yield self._without(each, "")

    def _swapped(self) -> Iterator[Edit]:
        """Yield an edit for each name whose imports have traded cases, as a first choice and its fallback may."""
        old, new = choices(self._old, self.file.old), choices(self._new, self.file.new)
        for key, was in old.items():
            if parts := [self._rebound(gone, come, None) for gone, come in traded(was, new.get(key, {}))]:
                yield replace(parts[0], splices=tuple(splice for part in parts for splice in part.splices))

    def _by_stars(self) -> Iterator[Edit]:
        """Yield an edit for each import that has taken a name over from a `*`, or is one that has."""
        if all(each.name != "*" for each in (*self._old, *self._new)):
            return
        edits: dict[range, Edit] = {}
        for name, was, last in self._taken_over():
            if edit := self._given_back(name, was, last):
                first = edits.get(edit.lines, edit)
                edits[edit.lines] = replace(first, splices=tuple(dict.fromkeys(first.splices + edit.splices)))
        yield from edits.values()

    def _taken_over(self) -> Iterator[tuple[str, list[Meaning], Meaning]]:
        """Yield each name that old code relies on, with its old meanings and the new one that may hide them."""
        file = self.file
        old, new = Stars(file.old, file.base, self._old), Stars(file.new, file.work, self._new)
        read = names_read(file.old) & names_read(file.new)
        for name in sorted(read | old.offered()):
            was, now = old.meanings(name), new.meanings(name)
            if may_differ(was, now) and (name in read or now[-1].is_sure) and self._is_read_as_before(name):
                yield name, was, now[-1]

    def _given_back(self, name: str, was: list[Meaning], last: Meaning) -> Edit | None:
        """Return the edit that undoes `last`. What the file defines, or no longer does, is for `Declarations`."""
        if (come := last.imported) is None:
            return None
        is_added = all(each.dotted != come.dotted for each in self._old)
        old = imports_in(was)
        if not old or (is_added and not last.is_sure):
            is_hiding = is_added or (self.file.new.source.path, name) in self.file.work.top_level
            return self._without(come, "") if is_hiding else None
        end = self.file.new.source.span(come.statement)[1]
        splice = Splice(end, end, (f"; {_importing(name, old)}",))
        description = f"`{name}` now comes from `{ast.unparse(come.alone)}`"
        return replace(self._without(come, ""), splices=(splice,), description=description)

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


def _importing(name: str, imports: list[Imported]) -> str:
    """Return code that binds the name as these imports did, and if it can, no other."""
    if len(imports) == 1 and imports[0].name == "*":
        return f"from {imported_from(imports[0].statement)} import {name}"
    return "; ".join(ast.unparse(each.alone) for each in imports)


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
