"""The invariants. Each turns evidence and a policy into findings, and does no I/O."""

from collections.abc import Callable, Iterable, Iterator

from tracegate_contracts.evidence import Evidence, Gap
from tracegate_contracts.model import short_id
from tracegate_contracts.policy import Policy
from tracegate_contracts.verdict import Finding, Judgment, Verdict
from tracegate_envelope.invariants import coverage, crap, discrimination, duplication, integrity, tests
from tracegate_envelope.invariants.unmeasured import NOT_MEASURED

INVARIANTS: dict[str, Callable[[Evidence, Policy], Iterable[Finding]]] = {
    "tests": tests.findings,
    "coverage": coverage.findings,
    "crap": crap.findings,
    "duplication": duplication.findings,
    "discrimination": discrimination.findings,
    "integrity": integrity.findings,
}


def judge(evidence: Evidence, policy: Policy) -> Judgment:
    names = dict.fromkeys([*INVARIANTS, *(name for gap in evidence.gaps for name in gap.invariants)])
    findings = [finding for name in names for finding in _findings(name, evidence, policy)]
    return Judgment(in_force=tuple(names), findings=tuple(findings))


def _findings(name: str, evidence: Evidence, policy: Policy) -> Iterator[Finding]:
    gaps = [gap for gap in evidence.gaps if name in gap.invariants]
    yield from (_unknown(name, gap) for gap in gaps)
    if name in INVARIANTS and not evidence.change.empty:
        for finding in INVARIANTS[name](evidence, policy):
            # A gap says why there is no figure, which is more use than hearing that there is none.
            if finding.code != NOT_MEASURED or not any(gap.path in {None, finding.path} for gap in gaps):
                yield finding


def _unknown(invariant: str, gap: Gap) -> Finding:
    return Finding(
        id=short_id(invariant, gap.code, gap.path),
        invariant=invariant,
        verdict=Verdict.UNDETERMINED,
        **gap.model_dump(exclude={"invariants"}),
    )
