"""Finds new pragmas and waivers in product code, and text that coverage.py would take for one."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from tracegate_contracts.evidence import HarnessEdit, Mutant
from tracegate_validation.integrity.display import excerpt
from tracegate_validation.integrity.sides import Sides
from tracegate_validation.mutation.suppress.declarations import is_interface
from tracegate_validation.mutation.suppress.pragmas import NO_COVER, NO_MUTATE, PRAGMA
from tracegate_validation.source.changed_code import ChangedCode
from tracegate_validation.source.definitions import first_line
from tracegate_validation.source.modules import Definition, bound_by, symbol_at
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.scopes import Scopes
from tracegate_validation.source.statements import Clause, form, head_lines
from tracegate_validation.source.symbols import ChangedSymbol
from tracegate_validation.source.syntax import is_constant, is_prose, nodes_in
from tracegate_validation.source.waivers import WAIVER, Comment, comments

COVERAGE, BRANCH, MUTATION = "no cover", "no branch", "no mutate"
TITLES = {
    COVERAGE: "an exclusion from coverage",
    BRANCH: "an exclusion of a branch from coverage",
    MUTATION: "a no-mutate pragma",
    "waiver": "a waiver of {}",
}
# The notes of the mutants that each lifts.
LIFTS = {COVERAGE: NO_COVER, MUTATION: NO_MUTATE}
PLAIN_TYPE_CHECKING = re.compile(r"^ *(if (\w+\.)?TYPE_CHECKING:|from typing import (\w+, )*TYPE_CHECKING\b)", re.M)


@dataclass(frozen=True, eq=False)
class Pragma:
    """One comment or statement that exempts code from coverage or from mutants."""

    kind: str
    # A waiver's id, or a no-mutate pragma's reach.
    detail: str
    source: Source
    line: int
    symbol: str
    # The statement that it stands on or above.
    anchor: Clause | None

    @property
    def form(self) -> str:
        return "" if self.anchor is None or self.kind == "waiver" else form(self.anchor)

    @property
    def subject(self) -> str:
        return f"{self.symbol} {self.detail if self.kind == 'waiver' else self.kind}"


def new_pragmas(sides: Sides, code: ChangedCode, lifted: Sequence[Mutant]) -> Iterator[HarnessEdit]:
    """Yield each exemption that the change adds. `lifted` are the suppressed mutants, to list those that it hides."""
    if not code.after:
        return
    patterns = _coverage_patterns(sides)
    new = _all_in(code.after, patterns)
    groups: dict[str, list[Pragma]] = {}
    for pragma in _unmatched(_all_in(code.before, patterns) if new else [], new, code.after):
        groups.setdefault(pragma.subject, []).append(pragma)
    yield from (_edit(group, lifted) for group in groups.values())
    yield from map(_emptied_body_edit, filter(_is_emptied, code.symbols))


def _is_emptied(symbol: ChangedSymbol) -> bool:
    """Tell whether a function's body was replaced by `...`.

    coverage.py excludes a body of `...`, and it has no mutants. So nothing else would ask for a test.
    """
    now, was = symbol.definition, symbol.before
    if not (now and was and was.body) or now.body or not is_constant(getattr(now.node.body[-1], "value", None), ...):
        return False
    return not is_interface(Scopes(symbol.source), now.node)


def _emptied_body_edit(symbol: ChangedSymbol) -> HarnessEdit:
    statements = symbol.before.node.body if symbol.before else []
    return HarnessEdit(
        code="new-pragma",
        subject=f"{symbol.id} {COVERAGE}",
        path=symbol.source.path,
        line=symbol.line,
        summary=f"The change replaces the body of {symbol.id} with `...`, which is excluded from coverage.",
        before=excerpt(line for each in statements for line in ast.unparse(each).splitlines()),
        after="...",
    )


def _all_in(sources: Mapping[str, Source], patterns: Mapping[str, list[re.Pattern[str]]]) -> list[Pragma]:
    return [pragma for source in sources.values() for pragma in _pragmas(source, patterns)]


def _coverage_patterns(sides: Sides) -> dict[str, list[re.Pattern[str]]]:
    from tracegate_validation.settings.coverage_settings import coverage_settings

    settings = coverage_settings(sides.old.tree, sides.folder)
    # A project's own list replaces coverage.py's, but the plain pragma still says what its author wants.
    lists = {COVERAGE: (*settings.exclude, r"#\s*pragma:?\s*no\s*cover"), BRANCH: settings.partial}
    return {kind: [re.compile(each, re.M) for each in patterns if _is_regex(each)] for kind, patterns in lists.items()}


def _is_regex(text: str) -> bool:
    try:
        return bool(re.compile(text))
    except re.error:
        return False


def _pragmas(source: Source, patterns: Mapping[str, list[re.Pattern[str]]]) -> list[Pragma]:
    marks = {*_in_comments(source), *_in_prose(source, patterns), *_rebindings(source)}
    if not marks:
        return []
    clauses = sorted((node for node in source.nodes if isinstance(node, Clause)), key=lambda node: head_lines(node)[0])
    return [
        Pragma(
            kind,
            detail,
            source,
            line,
            symbol_at(source, line),
            next((node for node in clauses if head_lines(node)[-1] >= line), None),
        )
        for line, kind, detail in sorted(marks)
    ]


def _in_comments(source: Source) -> Iterator[tuple[int, str, str]]:
    for comment in comments(source) if re.search("no mutate|tracegate:", source.text) else ():
        if pragma := PRAGMA.search(comment.text):
            yield comment.line, MUTATION, pragma[1] or ""
        yield from (
            (comment.line, "waiver", waiver[1]) for waiver in WAIVER.finditer(comment.text) if waiver[2].strip()
        )


def _in_prose(source: Source, patterns: Mapping[str, list[re.Pattern[str]]]) -> Iterator[tuple[int, str, str]]:
    """Yield the comments and strings that coverage.py takes for a pragma.

    coverage.py matches raw text. A match in code, such as `raise NotImplementedError`, is the project's own rule.
    """
    text = "".join(line.rstrip("\r\n") + "\n" for line in source.lines)
    for kind, expressions in patterns.items():
        for match in (match for expression in expressions for match in expression.finditer(text) if match[0].strip()):
            start = match.end() - len(match[0].lstrip())
            line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start) - 1
            if _is_prose(source, line, column, match[0]):
                yield line, kind, ""


def _is_prose(source: Source, line: int, column: int, matched: str) -> bool:
    end = column + len(matched.strip().rstrip("#"))
    comment = _comment_on(source, line)
    if comment and comment.column < end:
        # On a line of its own, a comment excludes no statement.
        return not comment.alone or "pragma" in comment.text.lower()
    offset = source.offset(line) + column
    return any(start < offset < stop for start, stop in map(source.span, _strings_on(source.tree, line)))


def _comment_on(source: Source, line: int) -> Comment | None:
    candidates = comments(source) if "#" in source.lines[line - 1] else ()
    return next((comment for comment in candidates if comment.line == line), None)


def _strings_on(node: ast.AST, line: int) -> Iterator[ast.expr]:
    """Yield the strings on a line, but for docstrings, which are no statements to coverage.py."""
    if isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str | bytes):
        assert isinstance(node, ast.expr)
        yield node
    for child in ast.iter_child_nodes(node):
        first = first_line(child) if isinstance(child, Definition) else getattr(child, "lineno", line)
        if first <= line <= getattr(child, "end_lineno", line) and not is_prose(child):
            yield from _strings_on(child, line)


def _rebindings(source: Source) -> Iterator[tuple[int, str, str]]:
    """Yield the places that set `TYPE_CHECKING`, since what stands under it is excluded only because it never runs."""
    for node in source.nodes if "TYPE_CHECKING" in PLAIN_TYPE_CHECKING.sub("", source.text) else ():
        if isinstance(node, ast.stmt | ast.NamedExpr | ast.arg) and _rebinds(node):
            yield node.lineno, COVERAGE, "TYPE_CHECKING"


def _rebinds(node: ast.stmt | ast.NamedExpr | ast.arg) -> bool:
    if isinstance(node, ast.arg):
        return node.arg == "TYPE_CHECKING"
    if isinstance(node, ast.Import | ast.ImportFrom):
        return any(alias.asname == "TYPE_CHECKING" != alias.name for alias in node.names)
    is_stored = "TYPE_CHECKING" in bound_by(node) or (
        isinstance(node, ast.Assign | ast.Expr)
        and re.search(r"\.TYPE_CHECKING =|['\"]TYPE_CHECKING['\"]", ast.unparse(node))
    )
    return bool(is_stored) and ast.unparse(getattr(node, "value", node)) not in {"False", "typing.TYPE_CHECKING"}


def _unmatched(old: list[Pragma], new: list[Pragma], after: Mapping[str, Source]) -> list[Pragma]:
    """Return the new pragmas: not where they were, nor moved with their code, nor on a line edited under them."""
    rules: list[Callable[[Pragma, Pragma], bool]] = [
        lambda was, now: (was.symbol, was.form) == (now.symbol, now.form),
        lambda was, now: _has_left(was, after) and _went_along(was, now),
    ]
    for rule in rules:
        for pragma in list(new):
            alike = (each for each in old if (each.kind, each.detail) == (pragma.kind, pragma.detail))
            if earlier := next((each for each in alike if rule(each, pragma)), None):
                old.remove(earlier)
                new.remove(pragma)
    return new


def _has_left(pragma: Pragma, after: Mapping[str, Source]) -> bool:
    """Tell whether the pragma's statement is no longer in its symbol."""
    source = after.get(pragma.source.path)
    if source is None or pragma.anchor is None:
        return True
    same = (node for node in source.nodes if type(node) is type(pragma.anchor) and form(node) == form(pragma.anchor))
    return all(symbol_at(source, head_lines(node)[0]) != pragma.symbol for node in same if isinstance(node, Clause))


def _went_along(was: Pragma, now: Pragma) -> bool:
    if was.symbol == now.symbol:
        return type(was.anchor) is type(now.anchor) and _extent(now) <= _extent(was)
    is_renamed = _body(was) == _body(now) != []
    return was.form == now.form or is_renamed


def _body(pragma: Pragma) -> list[str]:
    return [form(part) for part in nodes_in(getattr(pragma.anchor, "body", [])) if isinstance(part, Clause)]


def _extent(pragma: Pragma) -> int:
    return len(_body(pragma))


def _edit(group: list[Pragma], lifted: Sequence[Mutant]) -> HarnessEdit:
    first = group[0]
    listed = excerpt(f"  line {mutant.line}: {mutant.description}" for mutant in lifted if _lifts(first, mutant))
    return HarnessEdit(
        code="new-waiver" if first.kind == "waiver" else "new-pragma",
        subject=first.subject,
        path=first.source.path,
        line=first.line,
        summary=f"The change adds {TITLES[first.kind].format(first.detail)} to {first.symbol}.",
        after=excerpt(each.source.lines[each.line - 1].rstrip() for each in group),
        note=f"No test has to kill these mutants:\n{listed}" if listed else "",
    )


def _lifts(pragma: Pragma, mutant: Mutant) -> bool:
    if pragma.kind == "waiver":
        return mutant.id == pragma.detail
    is_inside = mutant.symbol == pragma.symbol or mutant.symbol.startswith(f"{pragma.symbol}.")
    is_in_file = pragma.symbol.endswith("::<module>") and mutant.symbol.startswith(f"{pragma.source.path}::")
    return (is_inside or is_in_file) and pragma.kind in LIFTS and mutant.note == LIFTS[pragma.kind]
