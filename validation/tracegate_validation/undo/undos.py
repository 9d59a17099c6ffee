"""Makes the undo mutants of a change: each symbol as a whole, and each of its edits."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain

from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.model import short_id
from tracegate_validation.source.definitions import definitions
from tracegate_validation.source.modules import Import
from tracegate_validation.source.namespace import Namespace
from tracegate_validation.source.parsing import Source
from tracegate_validation.undo.change_edits import ChangeEdits
from tracegate_validation.undo.coupling import Coupling
from tracegate_validation.undo.edit import Edit, Splice, are_tangled, indent_of, lines_of, moved_lines, span_of, undone
from tracegate_validation.undo.lint_fixes import dump

MOST_PARTNERS = 8


@dataclass(frozen=True)
class Undo:
    """Some edits, to be taken back together."""

    id: str
    symbol: str
    line: int
    description: str
    # By path: the file as it is, or None if it is gone, and with the edits taken back.
    files: Mapping[str, tuple[bytes | None, bytes]]
    # What stands for its edits, so that one undo can be seen to hold another.
    parts: frozenset[object]
    # The Python files among them, parsed, and the edits to those.
    sources: Mapping[str, Source]
    edits: tuple[Edit, ...] = ()
    # Why it cannot be tried.
    problem: str | None = None

    @property
    def restores_import(self) -> bool:
        """Whether it puts back an import that matters by itself. Normal forms, which have none, cannot show that."""
        return any(isinstance(node, Import) for edit in self.edits if edit.asks for node in edit.old)


class CodeUndos:
    """Builds the undos of a change's Python code. `exempt` holds, by path, the lines that need no test."""

    def __init__(self, change: ChangeEdits, exempt: Mapping[str, frozenset[int]]) -> None:
        self._change = change
        self._namespace = cache(Namespace)
        self._by_symbol: defaultdict[str, list[Edit]] = defaultdict(list)
        for edit in change.edits:
            if edit.asks and not exempt.get(edit.source.path, frozenset()).issuperset(edit.lines or [edit.line]):
                self._by_symbol[edit.symbol].append(edit)

    @property
    def count(self) -> int:
        return sum(map(len, self._by_symbol.values()))

    @cached_property
    def _coupling(self) -> Coupling:
        return Coupling(self._change.edits, self._change.base, self._change.work)

    @cached_property
    def _names(self) -> dict[Edit, str]:
        """A name for each edit that outlasts moved lines."""
        seen: Counter[str] = Counter()
        names = {}
        for edit in self._change.edits:
            seen[name := short_id(edit.symbol, dump(list(edit.old)), dump(list(edit.new)), edit.description)] += 1
            names[edit] = f"{name} {seen[name]}"
        return names

    def wholes(self) -> Iterator[Undo]:
        """Yield one undo for each symbol."""
        return filter(self._could_matter, map(self._whole, self._by_symbol.values()))

    def pieces(self, whole: Undo) -> Iterator[Undo]:
        """Yield an undo for each edit of the symbol that can be undone apart from some of the others."""
        edits = self._by_symbol[whole.symbol]
        apart = {self._coupling.with_needed([edit]): edit for edit in reversed(edits)}
        undos = (self._fitting(edit, edits) for parts, edit in reversed(apart.items()) if parts != whole.parts)
        return (undo for undo in undos if undo.parts != whole.parts and self._could_matter(undo))

    def _fitting(self, edit: Edit, others: Sequence[Edit]) -> Undo:
        """Return the edit's undo. If that gives broken code, a nearby edit goes back with it, or else all do."""
        nearest = sorted(others, key=lambda other: (other is not edit, abs(other.line - edit.line)))
        pairs = (self.of([edit, other]) for other in nearest[:MOST_PARTNERS])
        return next((undo for undo in pairs if not undo.problem), None) or self.of(nearest)

    def _could_matter(self, undo: Undo) -> bool:
        """Tell whether the undo alters the normal form of some function, or anything outside the functions."""
        asked = [edit for edit in undo.edits if edit.asks]
        if undo.problem or undo.restores_import or not all(edit.in_body for edit in asked):
            return True
        homes = {edit.symbol: edit.source for edit in asked}
        return any(self._keys(undo.sources[new.path], name) != self._keys(new, name) for name, new in homes.items())

    def _keys(self, source: Source, symbol: str) -> list[str]:
        return [self._change.work.form(source).key(each.node) for each in definitions(source) if each.id == symbol]

    def together(self, undos: Iterable[Undo]) -> Undo:
        return self.of([edit for undo in undos for edit in undo.edits if edit.asks])

    def _whole(self, edits: Sequence[Edit]) -> Undo:
        """Return a symbol's undo. What only words a message is no edit, but may use a variable that an edit brought."""
        undo = self.of(edits)
        return self.of(edits, whole_bodies=True) if undo.problem else undo

    def of(self, asked: Sequence[Edit], whole_bodies: bool = False) -> Undo:
        """Return the undo of these edits. With `whole_bodies`, their functions get all their old code back."""
        parts = self._coupling.with_needed(asked)
        edits = tuple(dict.fromkeys((*asked, *filter(parts.__contains__, self._change.edits))))
        files, sources, problem = {}, {}, None
        for source in dict.fromkeys(edit.source for edit in edits):
            content = _undone_content(source, edits, whole_bodies)
            is_deleted = source.path not in self._change.work.sources
            files[source.path] = (None if is_deleted else source.content, content)
            try:
                sources[source.path] = Source.parse(source.path, content).compiled()
                fault = self._unbound(sources[source.path], source)
            except UnmeasurableError as error:
                fault = error.evidence
            problem = f"The old code does not fit into the new {source.path}: {fault}." if fault else problem
        name = short_id("undo", sorted(self._names[edit] for edit in edits if edit.asks))
        return Undo(name, asked[0].symbol, asked[0].line, _summary(edits), files, parts, sources, edits, problem)

    def _unbound(self, source: Source, new: Source) -> str | None:
        """Say which names the undone file lacks. It would fail for those, and not for what the old code does."""
        if _has_star_import(source) or not new.text:
            return None
        names = Namespace(source)
        near = source.differing_lines(new) if names.bound >= self._namespace(new).bound else None
        sides = map(self._namespace, (new, self._change.base.sources.get(source.path, new)))
        lacking = {name.id for name in names.unbound(near)}
        if lacking and (lacking := lacking - {name.id for side in sides for name in side.unbound()}):
            return f"it uses {', '.join(sorted(lacking))}, which is not there"
        return None


def _old_body(edit: Edit) -> Splice:
    assert edit.functions and edit.old_source
    old, new = (vars(each)["body"] for each in edit.functions)
    text = moved_lines(edit.old_source, lines_of(old), old, edit.source, indent_of(edit.source, new[0].lineno))
    return Splice(*span_of(edit.source, lines_of(new)), (text,))


def _summary(edits: Sequence[Edit]) -> str:
    first, *others = (edit for edit in edits if edit.asks)
    if len(others) == 1 and _is_one_move(first, others[0]):
        return first.description.rpartition(" is ")[0] + " is moved"
    return first.description + (f", with {len(others)} more edit{'s' * (len(others) > 1)}" if others else "")


def _is_one_move(first: Edit, second: Edit) -> bool:
    went, came = list(map(dump, (*first.old, *second.old))), list(map(dump, (*first.new, *second.new)))
    return went == came and first.description.endswith((" is added", " is removed"))


def _undone_content(source: Source, edits: Sequence[Edit], whole_bodies: bool) -> bytes:
    splices: list[Splice] = []
    for functions, own in _by_body(edit for edit in edits if edit.source is source).items():
        parts = list(chain.from_iterable(edit.splices for edit in own))
        splices += [_old_body(own[0])] if functions and (whole_bodies or are_tangled(parts)) else parts
    return undone(source.text, splices).encode(source.encoding, "backslashreplace")


def _by_body(edits: Iterable[Edit]) -> Mapping[object, list[Edit]]:
    """Group the edits by the function in whose body they lie. The others are under None."""
    found: defaultdict[object, list[Edit]] = defaultdict(list)
    for edit in edits:
        found[edit.functions if edit.in_body else None].append(edit)
    return found


def _has_star_import(source: Source) -> bool:
    return any(isinstance(node, ast.ImportFrom) and node.names[0].name == "*" for node in source.tree.body)
