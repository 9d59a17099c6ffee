"""The invariants. Each turns evidence and a policy into findings, and does no I/O."""

from collections.abc import Callable, Iterable, Iterator

from tracegate_contracts.evidence import Evidence
from tracegate_contracts.policy import Policy
from tracegate_contracts.verdict import Finding, Judgment
from tracegate_envelope.invariants import (
    coverage,
    crap,
    discrimination,
    duplication,
    integrity,
    mandate,
    tests,
    validators,
    zones,
)
from tracegate_envelope.invariants.unmeasured import NOT_MEASURED, unknown

INVARIANTS: dict[str, Callable[[Evidence, Policy], Iterable[Finding]]] = {
    "tests": tests.findings,
    "coverage": coverage.findings,
    "crap": crap.findings,
    "duplication": duplication.findings,
    "discrimination": discrimination.findings,
    "integrity": integrity.findings,
}
# These are in force only where there is a mandate or a zone, and they judge an empty change too.
CONDITIONAL = {"mandate": mandate, "zones": zones}


def judge(evidence: Evidence, policy: Policy) -> Judgment:
    evidence = validators.with_wider_domain(evidence, policy)
    conditional = (name for name, invariant in CONDITIONAL.items() if invariant.in_force(evidence, policy))
    lacking = (name for gap in evidence.gaps for name in gap.invariants)
    names = dict.fromkeys([*INVARIANTS, *conditional, *validators.in_force(policy), *lacking])
    findings = [finding for name in names for finding in _findings(name, evidence, policy)]
    return Judgment(in_force=tuple(names), findings=tuple(findings))


def _findings(name: str, evidence: Evidence, policy: Policy) -> Iterator[Finding]:
    gaps = [gap for gap in evidence.gaps if name in gap.invariants]
    yield from (unknown(name, gap) for gap in gaps)
    for finding in _judged(name, evidence, policy):
        # A gap says why there is no figure, which is more use than hearing that there is none.
        if finding.code != NOT_MEASURED or not any(gap.path in {None, finding.path} for gap in gaps):
            yield finding


def _judged(name: str, evidence: Evidence, policy: Policy) -> Iterable[Finding]:
    if name in CONDITIONAL:
        found: Iterable[Finding] = CONDITIONAL[name].findings(evidence, policy)
        return found
    if validator := validators.in_force(policy).get(name):
        return validators.findings(validator, evidence)
    return INVARIANTS[name](evidence, policy) if name in INVARIANTS and not evidence.change.empty else ()
