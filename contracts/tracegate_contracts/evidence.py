"""Defines what the gate measured. It holds no judgment, so it can be judged again under another policy."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from fractions import Fraction
from typing import Literal, Self

from tracegate_contracts.change import Change
from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.model import Model
from tracegate_contracts.verdict import Verdict

# The code of the gap that a check leaves if it stops once it has failed.
STOPPED_EARLY = "stopped-early"


class Gap(Model):
    """Why something could not be measured, and the invariants that needed it."""

    invariants: tuple[str, ...]
    code: str
    reason: str
    evidence: str
    remedy: str
    path: str | None = None
    line: int | None = None

    @classmethod
    def of(cls, error: UnmeasurableError, invariants: Iterable[str], path: str | None = None) -> Self:
        return cls(
            invariants=tuple(invariants),
            code=error.code,
            reason=error.reason,
            evidence=error.evidence,
            remedy=error.remedy,
            path=path,
            line=error.line,
        )


class FailedTest(Model):
    """A test that failed in the clean run, with what reruns showed of the cause."""

    id: str
    path: str | None
    line: int | None
    message: str
    passed_again: bool = False
    fails_on_base: bool = False
    # It runs changed code, or is changed itself.
    runs_change: bool = True

    @property
    def is_the_authors(self) -> bool:
        """Whether the change is to blame: the test fails again, and did not fail on the base."""
        return not (self.passed_again or self.fails_on_base)

    @property
    def is_unrelated_chance(self) -> bool:
        """Whether the test is flaky, and has nothing to do with the change."""
        return self.passed_again and not self.runs_change


class Suite(Model):
    """The result of running the tests on the unaltered work tree."""

    passed: int
    skipped: int
    failures: tuple[FailedTest, ...] = ()


class Coverage(Model):
    """A symbol's statements and branches, and those that the tests missed."""

    statements: tuple[int, ...]
    missing_statements: tuple[int, ...]
    # From line, to line. A negative target is the function's exit.
    branches: tuple[tuple[int, int], ...]
    missing_branches: tuple[tuple[int, int], ...]
    # Lines that did not run because they are for another platform. They are not among `statements`.
    other_platform: tuple[int, ...] = ()

    @property
    def share(self) -> Fraction:
        """The part of the statements and branches that ran. With none to run, it is 1."""
        total = len(self.statements) + len(self.branches)
        missing = len(self.missing_statements) + len(self.missing_branches)
        return Fraction(total - missing, total) if total else Fraction(1)

    @property
    def shortfall(self) -> str:
        """What the tests did not run, in words."""
        lines = ", ".join(map(str, self.missing_statements))
        jumps = ", ".join(
            f"{start} to {end if end >= 1 else 'the exit'}"
            for start, end in self.missing_branches
            if start not in self.missing_statements and end not in self.missing_statements
        )
        parts = {"Lines never run": lines, "Branches never taken": jumps}
        return " ".join(f"{label}: {listed}." for label, listed in parts.items() if listed)

    def crap(self, complexity: int) -> Fraction:
        """Return the CRAP score of a function with this coverage and this complexity."""
        return complexity**2 * (1 - self.share) ** 3 + complexity

    def on(self, lines: Iterable[int]) -> "Coverage":
        """Return the coverage of these lines alone."""
        is_wanted = set(lines).__contains__
        return Coverage(
            statements=tuple(filter(is_wanted, self.statements)),
            missing_statements=tuple(filter(is_wanted, self.missing_statements)),
            branches=tuple(arc for arc in self.branches if is_wanted(arc[0])),
            missing_branches=tuple(arc for arc in self.missing_branches if is_wanted(arc[0])),
            other_platform=tuple(filter(is_wanted, self.other_platform)),
        )


class Symbol(Model):
    """A changed function, or a file's changed top-level code, with its measurements."""

    id: str
    path: str
    line: int
    # Every line of each changed statement; for a deletion, of the statements beside it.
    changed_lines: tuple[int, ...]
    complexity: int
    base_complexity: int | None = None
    coverage: Coverage | None = None
    # Every one of its mutants has a status.
    mutated: bool = False
    # The base's coverage settings omit its file, so it has no coverage and needs none.
    omitted: bool = False
    # It is hand-written code in a database migration.
    in_migration: bool = False
    # Set if its mutants all die by crashing, and no test that runs it checks anything: the first few of those tests.
    only_run_by: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        name = self.id.removeprefix(f"{self.path}::")
        return self.id if name == "<module>" else name

    @property
    def crap(self) -> Fraction | None:
        return None if self.coverage is None else self.coverage.crap(self.complexity)


# The advisory classes of a value that the code only stores or hands on. `None` for `False` is a false value.
FALSE_VALUE, PAUSE, SETTING, LOGGING, NAME = HANDED_ON = "false value", "pause", "setting", "logging", "name"
DEFAULT_ARGUMENT = "default argument"


class Status(StrEnum):
    """What came of one mutant."""

    KILLED = "killed"
    TIMEOUT = "timeout"
    SURVIVED = "survived"
    UNCOVERED = "uncovered"
    SUPPRESSED = "suppressed"
    UNDETERMINED = "undetermined"


ALIVE = (Status.SURVIVED, Status.UNCOVERED)


class Isolation(StrEnum):
    """How the operating system confined the runs of altered code, from the best level to the worst."""

    PRIVATE = "private"
    CONFINED = "confined"
    NONE = "none"


class Witness(Model):
    """An input on which a mutant and the real code differ. All but `test` is text for people."""

    call: str
    original: str
    mutant: str
    # A whole pytest module that passes on the work tree and fails with the mutant's patch.
    test: str | None = None
    # `other` is anything but the function's result, its exception's type and its arguments' later state.
    differs_in: Literal["result", "exception", "arguments", "other"] = "other"
    # The test that already makes this call, and so lacks only an assertion.
    seen_in: str | None = None


class BehaviourDifference(Model):
    """A call that the base and the work tree answer differently."""

    symbol: str
    call: str
    before: str
    after: str


class UnmeasuredFile(Model):
    """A changed file that no invariant measured."""

    path: str
    reason: str


class Rewrite(Model):
    """Shows an edit to be a refactoring: both versions act alike, and the tests kill every mutant of the old one."""

    # The ids of the new version's mutants.
    mutants: tuple[str, ...]
    # They differ in pure built-ins, string methods or operators, so only a search can show that they agree.
    pure_parts_differ: bool = False


class Mutant(Model):
    id: str
    symbol: str
    line: int
    status: Status
    killed_by: str | None = None
    patch: str
    operator: str
    description: str
    # The patch's removed and added lines alone, for people.
    excerpt: str
    on_changed_line: bool
    # The rule that suppressed it, or why it has no result.
    note: str | None = None
    # For a survivor: the first few tests that ran it, and how many there were.
    ran_by: tuple[str, ...] = ()
    ran_by_count: int = 0
    # The class that it belongs to, if that is one whose survivors are seldom worth a test.
    advisory_class: str | None = None
    # For one of such a class: the ids of the mutants of no such class that alter the same value.
    twins: tuple[str, ...] = ()
    # A platform check in the same expression may have kept it from being evaluated.
    other_platform: bool = False
    # A survivor that is listed, and blocks nothing. It depends on the policy, so only a report sets it.
    advisory: bool = False
    witness: Witness | None = None
    # How far a search for a witness went without finding one: through the tests' own calls, or varied ones too.
    searched: Literal["no", "recorded", "varied"] = "no"
    # For a surviving undo: a test of the base's that it makes pass again, and that `integrity` shows to a reviewer.
    pinned_by: str | None = None
    rewrite: Rewrite | None = None


def without_repeats(mutants: Sequence[Mutant]) -> tuple[Mutant, ...]:
    """Suppress each mutant that is alive beside a twin. The test that the twin asks for usually kills both."""
    alive = {mutant.id for mutant in mutants if mutant.status in ALIVE}
    return tuple(_behind(each, alive) if each.id in alive else each for each in mutants)


def _behind(mutant: Mutant, alive: set[str]) -> Mutant:
    if alive.isdisjoint(mutant.twins):
        return mutant
    unsearched = {"witness": None, "searched": "no", "ran_by": (), "ran_by_count": 0}
    return mutant.model_copy(update={"status": Status.SUPPRESSED, "note": "same test", **unsearched})


class Duplicate(Model):
    """A changed function, and another function that is like it."""

    id: str
    symbol: str
    other: str
    other_line: int
    similarity: float
    # How alike the two were on the base, if both were there.
    base_similarity: float | None = None
    waived: bool = False


class BrokenReference(Model):
    """A file's uses of one name that will fail when they run, and did not on the base."""

    id: str
    path: str
    name: str
    lines: tuple[int, ...]
    # The first of those lines.
    excerpt: str
    # What is wrong with the use; empty where the name is simply undefined.
    problem: str = ""
    waived: bool = False


class HarnessEdit(Model):
    """An edit to something that judges the change: a test, a setting, a hook, the policy."""

    code: str
    # What was edited, in terms that outlast rewording and moved lines. It names the finding.
    subject: str
    path: str | None = None
    line: int | None = None
    summary: str
    before: str = ""
    after: str = ""
    note: str = ""


class MandatedWork(Model):
    """A mandate's terms, and the work that was done under it."""

    id: str
    scope: tuple[str, ...]
    max_files: int | None = None
    max_lines: int | None = None
    # If it is no longer valid: its state, and why.
    lapse: tuple[str, str] | None = None
    # The files that were changed under it.
    paths: tuple[str, ...] | None = None
    # Those of them that are links, each with where it leads: from the repository's root, or an absolute path.
    links: tuple[tuple[str, str], ...] = ()
    # Added and removed. Counted only under a cap.
    lines: int = 0
    # Each expected artifact that is `missing`, `empty` or `untouched`, with that word.
    lacking: tuple[tuple[str, str], ...] = ()


class Remark(Model):
    """One of a validator's findings, in its own words. What it left out is empty."""

    code: str = ""
    path: str | None = None
    line: int | None = None
    reason: str = ""
    evidence: str = ""
    remedy: str = ""


class Answer(Model):
    verdict: Verdict
    confidence: float | None = None
    remarks: tuple[Remark, ...] = ()


class ValidatorRun(Model):
    """What a validator said, or why it said nothing that counts."""

    name: str
    answer: Answer | None = None
    # Not among the evidence's gaps, since it means nothing to a policy without this validator.
    trouble: Gap | None = None


class Evidence(Model):
    """All that was measured of one change. `None` stands for "not measured", and never passes."""

    change: Change
    symbols: tuple[Symbol, ...] | None = None
    suite: Suite | None = None
    mutants: tuple[Mutant, ...] = ()
    duplicates: tuple[Duplicate, ...] | None = None
    harness_edits: tuple[HarnessEdit, ...] | None = None
    # Looked for only once the suite has run.
    broken_references: tuple[BrokenReference, ...] = ()
    gaps: tuple[Gap, ...] = ()
    # The project's folder, which the policy's patterns are relative to.
    folder: str = ""
    mandate: MandatedWork | None = None
    validators: tuple[ValidatorRun, ...] = ()
    # None if nothing was run.
    isolation: Isolation | None = None
    not_measured: tuple[UnmeasuredFile, ...] = ()
    differences: tuple[BehaviourDifference, ...] = ()
    # It is an earlier check's, from the cache.
    reused: bool = False
    # How many mutants' results are an earlier check's, though the suite ran.
    reused_mutants: int = 0

    def adding(self, *gaps: Gap, **measured: object) -> Self:
        """Return a copy with these gaps added and these fields replaced."""
        return self.model_copy(update={**measured, "gaps": (*self.gaps, *gaps)})
