"""Says where an alteration lies, in terms of what the clean run traced."""

import ast
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from tracegate_validation.engine.coverage_map import DEFAULTS, ENTRY, LINE, PART, CoverageMap, Point
from tracegate_validation.engine.variants import Variant
from tracegate_validation.mutation.candidate import Candidate, Part
from tracegate_validation.probe import parts
from tracegate_validation.source.definitions import Definition, first_line
from tracegate_validation.source.parsing import Source

# These alter a comparison only where its two sides are equal.
BOUNDARIES = ({"<", "<="}, {">", ">="})


@dataclass(frozen=True)
class Reach:
    # The files that it alters.
    paths: tuple[str, ...]
    # The tests that reach these run it.
    points: frozenset[Point]
    # Had these been reached before the fork, a swap would come too late.
    too_late: frozenset[Point]
    # It is evaluated when its module is loaded, so no swap can bring it in.
    at_load: bool = False
    # What it evaluates to is seen by tests that reach none of the points.
    always_shared: bool = False
    # It may run although none of the points is reached.
    untraced: bool = False
    deletes: bool = False
    # The point that shows its statement to be marked, and the parts of that which it lies in, outermost first.
    marked: Point | None = None
    parts: tuple[Point, ...] = ()

    def narrowing(self, coverage: CoverageMap) -> list[frozenset[Point]]:
        """Return ever narrower points. Only a test that reaches the last can compute another value with the mutant."""
        is_marked = self.parts and self.marked and coverage.always_brings(self.points, self.marked)
        return [self.points, *(frozenset({part}) for part in self.parts if is_marked)]


def of_mutant(candidate: Candidate, indexes: Mapping[str, int]) -> Reach:
    definition, path = candidate.symbol.definition, candidate.symbol.source.path
    lines = frozenset((LINE, indexes[path], line) for line in candidate.statement_lines)
    if definition is None:
        return Reach((path,), lines, lines, at_load=True, always_shared=True)
    entry = frozenset({entry_of(definition, indexes)})
    if candidate.part is Part.HEAD:
        used = entry | {(DEFAULTS, indexes[path], first_line(definition.node))}
        has_effects = not _is_plain_default(candidate, definition)
        return Reach((path,), used, used, at_load=True, always_shared=has_effects, untraced=has_effects)
    points = entry if candidate.part is Part.BODY else lines
    # A generator that is already suspended keeps its code.
    too_late = points | entry if _suspends(definition) else points
    if not isinstance(statement := candidate.statement, ast.stmt):
        return Reach((path,), points, too_late)
    numbers = (0, *_parts_holding(candidate, statement))
    marked, *held = ((PART, indexes[path], parts.key_of(statement.lineno, number)) for number in numbers)
    return Reach((path,), points, too_late, marked=marked, parts=tuple(held))


def _parts_holding(candidate: Candidate, statement: ast.stmt) -> Iterator[int]:
    """Yield the number of each part of the statement without which the mutant makes no difference."""
    source = candidate.symbol.source
    for number, (node, comparison) in enumerate(parts.parts_of(statement), 1):
        if comparison is None:
            holds = _is_within(candidate, *source.span(node))
        else:
            holds = _stays_near(candidate, source, node) or _moves_boundary(candidate, source, comparison)
        if holds:
            yield number


def _is_within(candidate: Candidate, start: int, end: int) -> bool:
    return start <= candidate.start and candidate.end <= end


def _stays_near(candidate: Candidate, source: Source, literal: ast.expr) -> bool:
    start, end = source.span(literal)
    if _is_within(candidate, start, end):
        text = source.text[start : candidate.start] + candidate.replacement + source.text[candidate.end : end]
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            was, now = vars(literal)["value"], ast.literal_eval(f"({text})")
            return type(now) is type(was) and parts.is_near(now, was)
    return False


def _moves_boundary(candidate: Candidate, source: Source, comparison: ast.Compare) -> bool:
    between = source.span(comparison.left)[1], source.span(comparison.comparators[0])[0]
    old = source.text[candidate.start : candidate.end]
    return _is_within(candidate, *between) and {old, candidate.replacement} in BOUNDARIES


def of_patch(variant: Variant, indexes: Mapping[str, int]) -> Reach:
    entries = frozenset(entry_of(symbol.definition, indexes) for symbol in variant.symbols if symbol.definition)
    anywhere = not variant.swaps
    return Reach(
        tuple(variant.files),
        entries,
        entries,
        at_load=anywhere,
        always_shared=anywhere,
        untraced=anywhere,
        deletes=None in variant.files.values(),
    )


def entry_of(definition: Definition, indexes: Mapping[str, int]) -> Point:
    return ENTRY, indexes[definition.source.path], first_line(definition.node)


def _is_plain_default(candidate: Candidate, definition: Definition) -> bool:
    """A literal can neither raise nor have an effect, so only calls and introspection can tell that it changed."""
    arguments = definition.node.args
    for default in filter(None, [*arguments.defaults, *arguments.kw_defaults]):
        if _is_within(candidate, *definition.source.span(default)):
            return isinstance(default, ast.Constant)
    return False


def _suspends(definition: Definition) -> bool:
    node = definition.node
    return isinstance(node, ast.AsyncFunctionDef) or any(
        isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(node)
    )
