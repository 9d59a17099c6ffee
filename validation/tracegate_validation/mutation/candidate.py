"""Defines a mutant as it is before any test has run it."""

import ast
from dataclasses import dataclass
from enum import Enum, auto

from tracegate_validation.source.symbols import ChangedSymbol


class Part(Enum):
    """What a mutant alters, which decides when its code runs."""

    STATEMENT = auto()  # within one statement of a function's body or of a module
    BODY = auto()  # a function's whole body
    HEAD = auto()  # a function's defaults or decorators, which run when it is defined


@dataclass(frozen=True)
class Candidate:
    """A mutant that has no status yet."""

    id: str
    symbol: ChangedSymbol
    operator: str
    # For people: "`>` becomes `>=`".
    description: str
    # `replacement` takes the place of `symbol.source.text[start:end]`.
    start: int
    end: int
    replacement: str
    line: int
    part: Part
    # The lines of the statement or head that it alters. A test that runs none of them cannot run the mutant.
    statement_lines: range
    on_changed_line: bool
    # The rule or waiver under which no test has to kill it.
    suppressed: str | None = None
    # The class that it belongs to, if that is one whose survivors are seldom worth a test.
    advisory_class: str | None = None
    # For one of such a class: the ids of the mutants of no such class that alter the same value.
    twins: tuple[str, ...] = ()
    # A platform check in the same expression may keep it from being evaluated here.
    other_platform: bool = False
    # The statement or head that it alters; None for a whole body.
    statement: ast.AST | None = None

    @property
    def must_be_killed(self) -> bool:
        """Whether it counts as a survivor whatever else is found."""
        # A dropped argument may yet turn out to repeat a default.
        drops_argument = self.operator == "argument.removal" and not self.replacement
        return self.advisory_class is None and not (self.other_platform or drops_argument)

    @property
    def text(self) -> str:
        """The whole file with the mutant in it."""
        original = self.symbol.source.text
        return original[: self.start] + self.replacement + original[self.end :]
