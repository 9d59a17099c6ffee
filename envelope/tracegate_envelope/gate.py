"""The road from a change to its report."""

import traceback
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from tracegate_contracts.change import Change
from tracegate_contracts.decision import decide
from tracegate_contracts.errors import UnmeasurableError, UsageError
from tracegate_contracts.evidence import Evidence, Gap
from tracegate_contracts.policy import Policy
from tracegate_contracts.report import Report
from tracegate_contracts.verdict import Verdict
from tracegate_envelope.invariants import INVARIANTS, judge
from tracegate_envelope.reporting import build_report
from tracegate_validation.checkout import Checkout
from tracegate_validation.measure import measure
from tracegate_validation.options import Options

SWITCHED_OFF = Gap(
    invariants=tuple(INVARIANTS),
    code="mode-off",
    reason="The gate is off, so nothing was measured.",
    evidence='The policy says mode = "off".',
    remedy='Set mode to "observe" or "auto" in the base\'s policy.',
)
STOPPED_EARLY = UnmeasurableError(
    "stopped-early",
    "The check stopped at the first FAIL.",
    "It was run with --fail-fast.",
    "Mend the FAIL and check again, or leave out --fail-fast to see everything.",
)


def run_gate(path: Path, base: str | None, policy_file: Path | None, options: Options) -> Report:
    checkout = Checkout.open(path, base, policy_file)
    evidence = gather(checkout, options)
    judgment = judge(evidence, checkout.policy)
    notes = _supplied(policy_file, options)
    return build_report(evidence, judgment, decide(judgment.verdict), checkout.policy, notes)


def gather(checkout: Checkout, options: Options) -> Evidence:
    """All the evidence that can be had. Whatever breaks on the way becomes a gap in it."""
    policy = checkout.policy
    evidence = Evidence(change=Change(base=checkout.tip.commit, known=False))
    try:
        evidence = Evidence(change=checkout.change)
        if policy.mode == "off":
            return evidence.adding(SWITCHED_OFF)
        with closing(measure(checkout, options)) as steps:
            for evidence in steps:
                if options.fail_fast and judge(evidence, policy).verdict is Verdict.FAIL:
                    return evidence.adding(*_left_unmeasured(evidence, policy))
        return evidence.adding(*_unenforced(evidence, policy))
    except UnmeasurableError as error:
        return evidence.adding(Gap.of(error, INVARIANTS))
    except UsageError:
        raise
    except Exception as error:
        return evidence.adding(Gap.of(explain_crash(error), INVARIANTS))


def explain_crash(error: Exception) -> UnmeasurableError:
    place = traceback.extract_tb(error.__traceback__)[-1]
    evidence = f"{type(error).__name__}: {error} (in {Path(place.filename).name}, line {place.lineno})"
    if isinstance(error, OSError):
        remedy = "Mend what the system reports, such as a full disk or a missing permission, and check again."
        return UnmeasurableError("system-error", "The system refused something that the gate needs.", evidence, remedy)
    remedy = "This is a fault in tracegate. Have a person review the change, and report the evidence as a bug."
    return UnmeasurableError("internal-error", "The gate crashed before it had measured everything.", evidence, remedy)


def _left_unmeasured(evidence: Evidence, policy: Policy) -> Iterator[Gap]:
    findings = judge(evidence, policy).findings
    if names := {finding.invariant: None for finding in findings if finding.code == "not-measured"}:
        yield Gap.of(STOPPED_EARLY, names)


def _unenforced(evidence: Evidence, policy: Policy) -> Iterator[Gap]:
    """A rule that the policy sets and this version cannot apply must not pass in silence."""
    for validator in () if evidence.change.empty else policy.validators:
        yield Gap(
            invariants=(validator.name,),
            code="validator-not-run",
            reason=f"The validator {validator.name} was not run.",
            evidence="The policy lists it, and this version of tracegate runs no validators.",
            remedy="Run it as a step of its own, and take it out of the base's policy.",
        )


def _supplied(policy_file: Path | None, options: Options) -> list[str]:
    notes = []
    if policy_file:
        notes.append(f"The caller supplied the policy (--policy {policy_file}); the base's was not applied.")
    if options.coverage_report:
        notes.append(f"The caller supplied the coverage (--coverage-report {options.coverage_report}).")
    return notes
