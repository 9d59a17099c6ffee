"""The whole suite passes."""

from collections.abc import Iterator

from tracegate_contracts.evidence import Evidence, FailedTest
from tracegate_contracts.model import short_id
from tracegate_contracts.policy import Policy
from tracegate_contracts.verdict import Finding, Verdict
from tracegate_envelope.invariants.unmeasured import not_measured


def findings(evidence: Evidence, policy: Policy) -> Iterator[Finding]:
    if evidence.suite is None:
        yield not_measured("tests")
    else:
        yield from map(_failed, evidence.suite.failures)


def _failed(test: FailedTest) -> Finding:
    if test.passed_again:
        reason = f"{test.id} failed in the suite, and passed when it was run again."
        remedy = (
            "It is flaky, or an earlier test leaves something behind that breaks it. Make it hold in every run. "
            "If this change is not the cause, check again, and have `tests.args` in the base's policy deselect it."
        )
    else:
        reason = f"{test.id} failed."
        remedy = "Mend the code until the test passes. Change the test only if what it demands is no longer wanted."
    return Finding(
        id=short_id("tests", test.id),
        invariant="tests",
        verdict=Verdict.FAIL,
        code="test-failed",
        path=test.path,
        line=test.line,
        reason=reason,
        evidence=test.message or "pytest gave no message.",
        remedy=remedy,
    )
