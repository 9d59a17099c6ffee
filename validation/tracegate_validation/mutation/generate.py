"""Makes every mutant of the changed symbols, each with its id and, if no test has to kill it, the reason."""

import ast
import warnings
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, groupby

from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.model import digest, short_id
from tracegate_validation.mutation.advisory import AdvisoryClasses
from tracegate_validation.mutation.boilerplate import boilerplate
from tracegate_validation.mutation.candidate import Candidate, Part
from tracegate_validation.mutation.edit import REWORD, Edit
from tracegate_validation.mutation.edited import edited_parts
from tracegate_validation.mutation.platforms import is_skipped_here
from tracegate_validation.mutation.removals import emptied, removals
from tracegate_validation.mutation.sites import sites
from tracegate_validation.mutation.skeletons import edits
from tracegate_validation.mutation.strings import StringLiteral, is_string
from tracegate_validation.mutation.suppress.pragmas import NO_COVER, NO_MUTATE, unmutated_lines
from tracegate_validation.mutation.suppress.rules import SuppressionRules
from tracegate_validation.mutation.text import string_edits
from tracegate_validation.source.definitions import Definition
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.scopes import scopes_of
from tracegate_validation.source.statements import CodeStatement, Function, head_lines
from tracegate_validation.source.symbols import ChangedSymbol
from tracegate_validation.source.waivers import waivers


def candidates(
    symbols: Sequence[ChangedSymbol], excluded: Mapping[str, frozenset[int]], changed_lines_only: bool
) -> list[Candidate]:
    """Return the symbols' mutants, or raise UnmeasurableError if one is too large to mutate.

    `excluded` holds, by path, the lines that coverage.py excludes.
    """
    found: list[Candidate] = []
    for source, group in groupby(symbols, lambda symbol: symbol.source):
        file = _File(source, excluded.get(source.path, frozenset()))
        for symbol in group:
            try:
                found += _waived(symbol, file.mutants(symbol, changed_lines_only))
            except RecursionError:
                raise _too_large(symbol) from None
    return [candidate for candidate in found if candidate.on_changed_line or not changed_lines_only]


def _too_large(symbol: ChangedSymbol) -> UnmeasurableError:
    return UnmeasurableError(
        "past-limit",
        f"{symbol.id} is too large to mutate.",
        "One of its expressions has hundreds of operands or arguments.",
        "Split the expression up. If the file is generated, have `exclude` in the base's policy name it.",
        symbol.line,
    )


def _waived(symbol: ChangedSymbol, mutants: list[Candidate]) -> list[Candidate]:
    reasons = waivers(symbol.source, symbol.definition)
    return [
        replace(each, suppressed=f"waived: {reasons[each.id]}") if each.id in reasons and not each.suppressed else each
        for each in mutants
    ]


class _File:
    """Makes the mutants of one file's symbols."""

    def __init__(self, source: Source, excluded: frozenset[int]) -> None:
        self.source = source
        self.excluded = excluded
        self.unmutated = unmutated_lines(source)
        self.scopes = scopes_of(source)
        self.boilerplate = boilerplate(source)
        self.rules = SuppressionRules(self.scopes)
        self.advisory = AdvisoryClasses(self.scopes, self.rules.flow.effects)
        self._line_starts = [0, *accumulate(map(len, source.lines))]

    def mutants(self, symbol: ChangedSymbol, changed_lines_only: bool) -> list[Candidate]:
        found: list[Candidate] = []
        seen: Counter[tuple[str, ...]] = Counter()
        for statement in symbol.judged:
            seen[statement.key] += 1
            if not changed_lines_only or _reaches(statement, symbol.edited_lines):
                name = digest(symbol.id, statement.key, seen[statement.key])
                found += _with_twins(list(self._of_statement(symbol, statement, name)))
        found.sort(key=lambda candidate: (candidate.start, candidate.end))
        return found + list(self._emptied(symbol, found))

    def _of_statement(
        self, symbol: ChangedSymbol, statement: CodeStatement, name: str
    ) -> Iterator[tuple[ast.AST, Candidate]]:
        """Yield each mutant of the statement, after the node whose value it alters."""
        lines = statement.lines
        for path, edit in self._edits(symbol, statement):
            touched = lines if isinstance(edit.node, ast.ExceptHandler) else self._lines(edit)
            exempt = head_lines(edit.subject) if isinstance(edit.subject, ast.match_case) else lines
            candidate = Candidate(
                id=short_id(name, path, "string.wrap" if edit.operator == REWORD else edit.operator, edit.form),
                symbol=symbol,
                operator=edit.operator,
                description=edit.description,
                start=edit.start,
                end=edit.end,
                replacement=edit.new,
                line=touched[0],
                part=Part.HEAD if isinstance(statement.node, Function) else Part.STATEMENT,
                statement_lines=lines,
                on_changed_line=not symbol.edited_lines.isdisjoint(touched),
                suppressed=self.rules.of(edit) or self._exemption(exempt, touched[0], vars(edit.node)["lineno"]),
                advisory_class=self.advisory.of(edit, edited_parts(symbol).old_spellings),
                other_platform=is_skipped_here(self.scopes, edit.node),
                statement=statement.node,
            )
            yield edit.subject, candidate

    def _edits(self, symbol: ChangedSymbol, statement: CodeStatement) -> Iterator[tuple[str, Edit]]:
        seen = set()
        for path, node in sites(symbol, statement.node):
            for edit in (*removals(self.source, node), *self._node_edits(symbol, node)):
                if (path, edit.form or edit.operator) not in seen and self._compiles(edit):
                    seen.add((path, edit.form or edit.operator))
                    yield path, edit

    def _node_edits(self, symbol: ChangedSymbol, node: ast.AST) -> Iterable[Edit]:
        usual = list(edits(self.source, node))
        if not is_string(node):
            return usual
        return string_edits(StringLiteral(self.scopes, node), usual, edited_parts(symbol).old_spellings.get(node))

    def _emptied(self, symbol: ChangedSymbol, others: list[Candidate]) -> Iterator[Candidate]:
        definition = symbol.definition
        if not definition or not (edit := emptied(self.source, definition.node)):
            return
        if any(_same_edit(edit, other) for other in others):  # the body is one call
            return
        yield Candidate(
            id=short_id(symbol.id, edit.operator),
            symbol=symbol,
            operator=edit.operator,
            description=edit.description,
            start=edit.start,
            end=edit.end,
            replacement=edit.new,
            line=symbol.line,
            part=Part.BODY,
            statement_lines=definition.head.lines,
            on_changed_line=symbol.is_new or _stands_in(symbol, others),
            suppressed=self.rules.of(edit) or self._body_exemption(definition),
        )

    def _body_exemption(self, definition: Definition) -> str | None:
        """That of the `def` line, or one that covers every statement."""
        inside = [self._exemption(each.lines, each.lines[0]) for each in definition.body]
        throughout = inside[0] if inside and all(inside) else None
        return self._exemption(definition.head.lines, definition.node.lineno) or throughout

    def _lines(self, edit: Edit) -> range:
        """The lines that the edit alters, leaving aside the white space at its ends."""
        old = self.source.text[edit.start : edit.end]
        start = edit.start + (len(old) - len(old.lstrip()) if old.strip() else 0)
        last = max(start, edit.start + len(old.rstrip()) - 1)
        return range(bisect_right(self._line_starts, start), bisect_right(self._line_starts, last) + 1)

    def _exemption(self, statement: range, *lines: int) -> str | None:
        if all(line in self.boilerplate for line in statement):
            return self.boilerplate[statement[0]]
        if not self.excluded.isdisjoint(statement):
            return NO_COVER
        return None if self.unmutated.isdisjoint(lines) else NO_MUTATE

    def _compiles(self, edit: Edit) -> bool:
        """An edit is known to parse. The file is compiled only for the few that its surroundings can forbid."""
        try:
            edit.new.encode(self.source.encoding)
            if self._depends_on_surroundings(edit):
                text = self.source.text[: edit.start] + edit.new + self.source.text[edit.end :]
                with warnings.catch_warnings(action="ignore"):
                    compile(text.encode(self.source.encoding), self.source.path, "exec", dont_inherit=True)
        except (SyntaxError, ValueError):
            return False
        return True

    def _depends_on_surroundings(self, edit: Edit) -> bool:
        around = {type(each) for each in self.scopes.ancestors(edit.node)}
        if isinstance(edit.node, ast.Break):
            return ast.TryStar in around or not isinstance(self.scopes.scope(edit.node), Function)
        if ast.MatchMapping in around or (ast.MatchValue in around and isinstance(edit.node, ast.UnaryOp)):
            return True
        return self._may_clash(edit)

    def _may_clash(self, edit: Edit) -> bool:
        """With a keyword of its new name, with the dot in `0x1.real`, or with a `nonlocal` that it leaves unbound."""
        if edit.operator == "argument.keyword":
            return any(str(each.arg).endswith("XX") for each in vars(edit.node).get("keywords", ()))
        if edit.operator == "number":
            return self.source.text.startswith(".", edit.end)
        if edit.operator not in {"match", "except.raise"} and ":=" not in edit.old:
            return False
        return any(isinstance(node, ast.Nonlocal) for node in ast.walk(self.scopes.scope(edit.node)))


def _with_twins(mutants: list[tuple[ast.AST, Candidate]]) -> list[Candidate]:
    blocking = defaultdict(list)
    for subject, each in mutants:
        if each.on_changed_line and not (each.advisory_class or each.suppressed):
            blocking[subject].append(each.id)
    return [replace(each, twins=tuple(blocking[subject])) if each.advisory_class else each for subject, each in mutants]


def _reaches(statement: CodeStatement, lines: frozenset[int]) -> bool:
    node = statement.node
    # Dropping a case alters lines below the head.
    own = range(node.lineno, (node.end_lineno or 0) + 1) if isinstance(node, ast.Match) else statement.lines
    return not lines.isdisjoint(own)


def _stands_in(symbol: ChangedSymbol, others: list[Candidate]) -> bool:
    """Tell whether the emptied body is all that can show a test of the changed lines."""
    only_moved = symbol.before is None and all(isinstance(each.node, Function) for each in symbol.changed)
    return not only_moved and not any(other.on_changed_line for other in others)


def _same_edit(edit: Edit, other: Candidate) -> bool:
    return (edit.start, edit.end, edit.new) == (other.start, other.end, other.replacement)
