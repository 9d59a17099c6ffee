"""No product code uses a name that the change took away. Untested code would otherwise break unseen."""

from collections.abc import Iterator

from tracegate_contracts.evidence import BrokenReference, Evidence
from tracegate_contracts.policy import Policy
from tracegate_contracts.verdict import Finding, Verdict


def in_force(evidence: Evidence, policy: Policy) -> bool:
    return bool(evidence.broken_references)


def findings(evidence: Evidence, policy: Policy) -> Iterator[Finding]:
    return (_broken(reference) for reference in evidence.broken_references if not reference.waived)


def _broken(reference: BrokenReference) -> Finding:
    first, *others = reference.lines
    more = f"\nAlso on lines: {', '.join(map(str, others))}." if others else ""
    return Finding(
        id=reference.id,
        invariant="references",
        verdict=Verdict.FAIL,
        code="broken-reference",
        path=reference.path,
        line=first,
        reason=f"{reference.path} uses `{reference.name}`, which this change leaves undefined there.",
        evidence=f"Line {first} will fail when it runs: {reference.excerpt}{more}",
        remedy="Import it from where it is now, use its new name, or bring it back. If something else provides it at "
        f"run time, put this in {reference.path} for a reviewer to confirm: # tracegate: waive {reference.id}: REASON",
    )
