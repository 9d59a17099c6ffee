"""Mutates the text inside strings: prose, f-strings, SQL queries and regular expressions."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from tracegate_validation.mutation.edit import REWORD, Edit, brief, shared_ends
from tracegate_validation.mutation.operators import Span
from tracegate_validation.mutation.strings import FIELD, OUTSIDE, StringLiteral
from tracegate_validation.source.syntax import last_name

WHOLE_STRING = frozenset({"string.wrap", "string.lower", "string.upper"})
TOKEN = re.compile(r"\w+|\S")
FORMAT_SPEC = re.compile(r"(?<!=):(?![ds]\}$)[^:{}()\[\]'\"]+(?=\}$)")

OPERAND = r"(?:\w+\([^()]*\)|[\w.\1]+|'[^']*'|\?|%s|%\(\w+\)s|[:$@]\w+)"
CONDITION = re.compile(
    rf"\b(?:WHERE|AND|OR|HAVING)[\s(]+(?P<condition>{OPERAND}\s*"
    rf"(?:(?:[=<>]|[<>!]=|<>|I?LIKE\s)\s*{OPERAND}|IS\s+(?:NOT\s+)?NULL|(?:NOT\s+)?IN\s*\([^()]*\)))"
    r"(?=\s*(?:(?:AND|OR|GROUP|ORDER|LIMIT|RETURNING|UNION)\b|[);]|$))",
    re.IGNORECASE,
)
SQL_SWAPS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "DESC": "ASC", "DISTINCT": "ALL", "LEFT": "INNER"}
SQL_SWAP = re.compile(
    r"'[^']*'|(?P<word>(?<![-<>|@#])[<>]=?(?![<>=@])|\bDESC\b|(?<=SELECT )DISTINCT\b(?! ON)|\bLEFT(?= JOIN))",
    re.IGNORECASE,
)

PATTERN_TOKEN = (
    r"\\\0*.|\[\^?\]?(?:\\\0*.|[^\]\\])*\]|\(\?(?:P?<\w+>|<?[=!]|[a-zA-Z-]*[:>]?)|\{\{.*?\}\}"
    r"|(?P<count>[?*+]|\{\d+(?:,\d*)?\})(?P<lazy>[?+]?)|[^\0]"
)
NEVER = "(?!)"


class Rewrite(NamedTuple):
    """A string's spelling from `start` to `end` becomes `new`."""

    operator: str
    start: int
    end: int
    new: str
    words: str = ""
    # It takes a test at a boundary to kill, and not just one that uses this part of the text.
    is_sharp: bool = False


def string_edits(literal: StringLiteral, usual: Sequence[Edit], on_base: str | None) -> Iterator[Edit]:
    """Yield a string's edits, given the generic operators' and, if the string was edited, its old spelling."""
    edited = _edited_spans(on_base, literal.spelling) if on_base else None
    yield from _still_apt(literal, usual, is_edited=edited is not None)
    for rewrite in _rewrites(literal) if edited is None else _within(literal, edited):
        edit = _as_edit(literal, rewrite)
        # It takes over the id of the `string.wrap` that it stands in for, so that a waiver of that still holds.
        forms = (each.form for each in usual if each.operator == "string.wrap" and isinstance(each.node, ast.Constant))
        yield replace(edit, form=next(forms, "")) if rewrite.operator == REWORD else edit


def _still_apt(literal: StringLiteral, usual: Sequence[Edit], is_edited: bool) -> Iterator[Edit]:
    """Yield the generic edits that no rewrite of the text takes the place of."""
    is_rewritten = is_edited or literal.is_worded
    for edit in usual:
        is_kept = not is_rewritten and (edit.operator == "string.wrap" or not literal.is_sql)
        if is_kept or edit.operator not in WHOLE_STRING or literal.masked[edit.start - literal.start] == FIELD:
            yield edit


def _as_edit(literal: StringLiteral, rewrite: Rewrite) -> Edit:
    start, end = literal.start + rewrite.start, literal.start + rewrite.end
    # Counted in characters that are no layout, so that the id outlasts reformatting.
    place = len(re.sub(r"[\s\0\1]", "", literal.masked[: rewrite.start]))
    fields = len(re.findall(f"{FIELD}+", literal.masked[: rewrite.start]))
    old, form = literal.spelling[rewrite.start : rewrite.end], f"{place}:{fields}:{''.join(rewrite.new.split())}"
    return Edit(rewrite.operator, literal.node, literal.node, start, end, old, rewrite.new, form, rewrite.words)


def _rewrites(literal: StringLiteral) -> Iterator[Rewrite]:
    if literal.is_sql:
        yield from _of_query(literal)
    elif literal.pattern_call:
        yield from _of_pattern(literal, literal.pattern_call)
    elif literal.is_worded:
        yield from _reworded(literal, literal.words)
    elif isinstance(literal.node, ast.JoinedStr):
        yield from _of_fixed_text(literal)
    yield from _of_format_specs(literal)


def _edited_spans(old: str, new: str) -> list[Span] | None:
    """Return where the new spelling differs from the old, or None if it is another string altogether."""
    after = list(TOKEN.finditer(new))
    words = [token[0] for token in after]
    edited = _edited_indexes(TOKEN.findall(old), words)
    kept = sum(len(word) for index, word in enumerate(words) if index not in edited and word not in "'\"")
    spans = [after[index].span() for index in sorted(edited)]
    return spans if kept >= sum(end - start for start, end in spans) else None


def _edited_indexes(old: list[str], new: list[str]) -> set[int]:
    head, tail = shared_ends(old, new)
    steps = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail]).get_opcodes()
    return {head + index for action, _, _, start, end in steps if action != "equal" for index in range(start, end)}


def _within(literal: StringLiteral, edited: list[Span]) -> Iterator[Rewrite]:
    """Yield the rewrites of the edited part. The edit's undo is the sharp test of it."""

    def is_edited(start: int, end: int) -> bool:
        return any(first < max(end, start + 1) and start < last for first, last in edited)

    def is_wanted(rewrite: Rewrite) -> bool:
        return rewrite.operator != REWORD and not rewrite.is_sharp and is_edited(rewrite.start, rewrite.end)

    found = list(filter(is_wanted, _rewrites(literal)))
    yield from found
    if not (found or literal.is_sql or literal.pattern_call):
        yield from _reworded(literal, [word for word in literal.words if is_edited(*word)])


def _reworded(literal: StringLiteral, words: list[Span]) -> Iterator[Rewrite]:
    if not words:
        return
    start, end = words[0][0], words[-1][1]
    between = (literal.spelling[left[1] : right[0]] for left, right in pairwise(words))
    new = "XX" + "".join(f"{gap}XX" for gap in between)
    if new != (old := literal.spelling[start:end]):
        yield Rewrite(REWORD, start, end, new, f"the text `{brief(old)}` is replaced by other words")


def _of_fixed_text(literal: StringLiteral) -> Iterator[Rewrite]:
    for found in re.finditer(f"[^{OUTSIDE}{FIELD}]+", literal.masked):
        if re.search(r"[\w/]", literal.spaced[found.start() : found.end()]):
            old = literal.spelling[found.start() : found.end()]
            yield Rewrite("string.text", *found.span(), f"XX{old}")


def _of_format_specs(literal: StringLiteral) -> Iterator[Rewrite]:
    for field in re.finditer(f"{FIELD}+", literal.masked):
        if spec := FORMAT_SPEC.search(literal.spelling, *field.span()):
            yield Rewrite("string.format", *spec.span(), "", f"the format `{spec[0]}` is dropped")


def _of_query(literal: StringLiteral) -> Iterator[Rewrite]:
    for found in CONDITION.finditer(literal.spaced):
        start, end = found.span("condition")
        old = literal.spelling[start:end]
        # The condition stays, since the query's parameters must still be used.
        if not re.fullmatch(r"1\s*=\s*1", old):
            yield Rewrite(
                "sql", start, end, f"({old} OR 1 = 1)", f"the query's condition `{brief(old)}` is always true"
            )
    for found in SQL_SWAP.finditer(literal.spaced):
        if word := found["word"]:
            new = SQL_SWAPS[word.upper()]
            yield Rewrite("sql", *found.span(), new, f"`{word}` becomes `{new}` in the query")


def _of_pattern(literal: StringLiteral, call: ast.Call) -> Iterator[Rewrite]:
    tokens = _pattern_tokens(literal, call)
    is_whole = last_name(call.func) == "fullmatch"
    for index, token in enumerate(tokens):
        # At an open end, a count often cannot alter whether the pattern is found.
        if token["count"] and index and (is_whole or 1 < index < len(tokens) - 1):
            yield from _of_count(literal, tokens[index - 1][0], token)
    yield from _of_alternatives(tokens)
    if tokens and tokens[-1][0] == "$" and _needs_its_end(literal, last_name(call.func)):
        yield Rewrite("pattern", *tokens[-1].span(), "", "the pattern's closing `$` is dropped", is_sharp=True)


def _pattern_tokens(literal: StringLiteral, call: ast.Call) -> list[re.Match[str]]:
    is_verbose = "(?x" in literal.masked or not {"X", "VERBOSE"}.isdisjoint(map(last_name, ast.walk(call)))
    ignored = r"(?P<ignored>#[^\r\n]*|\s+)|" if is_verbose else "(?P<ignored>(?!))|"
    return [each for each in re.finditer(ignored + PATTERN_TOKEN, literal.masked, re.DOTALL) if not each["ignored"]]


def _needs_its_end(literal: StringLiteral, function: str) -> bool:
    may_be_whole = function == "fullmatch" or (function == "compile" and "fullmatch" in literal.scopes.source.text)
    return not may_be_whole and ".*" not in literal.masked


def _of_count(literal: StringLiteral, item: str, token: re.Match[str]) -> Iterator[Rewrite]:
    count, span = token["count"], token.span()
    named = "the group before `" + count + "`" if item == ")" else f"`{brief(item.replace(OUTSIDE, ''))}{count}`"
    if count == "?" or (count == "+" and not item.endswith(("\\s", " "))):
        yield Rewrite("pattern", *span, "", f"{named} in the pattern matches exactly once")
    if isinstance(literal.node, ast.JoinedStr):
        return  # braces would be a field
    if count in {"?", "*"}:
        yield Rewrite("pattern", *span, "{0}", f"{named} in the pattern is left out")
    elif bounded := re.fullmatch(r"\{(\d+)(,\d+)?\}", count):
        yield Rewrite("pattern", *span, f"{{{bounded[1]},}}", f"{named} in the pattern has no upper limit", True)


def _of_alternatives(tokens: list[re.Match[str]]) -> Iterator[Rewrite]:
    """Make each alternative in turn match nothing."""
    groups: list[list[re.Match[str]]] = [[]]
    finished = []
    for token in tokens:
        if token[0].startswith("("):
            groups.append([])
        elif token[0] == ")" and len(groups) > 1:
            finished.append(groups.pop())
        elif token[0] == "|":
            groups[-1].append(token)
    for bars in filter(None, finished + groups):
        for number, bar in enumerate([bars[0], *bars], 1):
            new = f"{NEVER}|" if number == 1 else f"|{NEVER}"
            yield Rewrite("pattern", *bar.span(), new, f"alternative {number} in the pattern never matches")
