"""The report: the one thing that a check hands to its caller."""

from typing import Literal

from pydantic import Field

from tracegate_contracts.decision import Decision
from tracegate_contracts.evidence import Mutant
from tracegate_contracts.model import Model
from tracegate_contracts.verdict import Finding, Verdict

EXIT_STATUS = {Decision.ALLOW: 0, Decision.RETRY: 1, Decision.STOP: 1, Decision.DEFER: 3, Decision.ESCALATE: 3}


class ChangeSummary(Model):
    base: str
    digest: str
    files: tuple[str, ...]
    # Changed files outside the project's folder.
    not_judged: tuple[str, ...] = ()


class SymbolSummary(Model):
    id: str
    line: int
    complexity: int | None
    coverage: float | None
    crap: float | None


class SuiteSummary(Model):
    passed: int
    failed: int
    skipped: int


class Report(Model):
    schema_: Literal["tracegate.report/1"] = Field(default="tracegate.report/1", alias="schema")
    verdict: Verdict
    decision: Decision
    mode: Literal["auto", "observe", "off"]
    case: str
    policy_version: str
    change: ChangeSummary
    invariants: dict[str, Verdict]
    tests: SuiteSummary | None
    symbols: tuple[SymbolSummary, ...]
    findings: tuple[Finding, ...]
    mutants: tuple[Mutant, ...]
    # What a reader must know to weigh the verdict, such as a policy that the caller supplied.
    notes: tuple[str, ...] = ()

    @property
    def exit_status(self) -> int:
        return EXIT_STATUS[self.decision] if self.mode == "auto" else 0
