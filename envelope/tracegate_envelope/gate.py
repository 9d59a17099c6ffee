"""The road from a change to its report."""

import traceback
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tracegate_contracts.change import Change
from tracegate_contracts.errors import UnmeasurableError, UsageError
from tracegate_contracts.evidence import Evidence, Gap
from tracegate_contracts.policy import Policy
from tracegate_contracts.refusal import LedgerError
from tracegate_contracts.report import Report
from tracegate_contracts.verdict import Verdict
from tracegate_envelope import tally
from tracegate_envelope.invariants import INVARIANTS, judge
from tracegate_envelope.ledger import Ledger
from tracegate_envelope.reporting import build_report
from tracegate_envelope.ruling import Hearing, unrecorded
from tracegate_validation.checkout import Checkout
from tracegate_validation.git import Repository
from tracegate_validation.history import authors
from tracegate_validation.measure import measure
from tracegate_validation.options import Options

if TYPE_CHECKING:
    from tracegate_contracts.mandate import Mandate

SWITCHED_OFF = Gap(
    invariants=tuple(INVARIANTS),
    code="mode-off",
    reason="The gate is off, so nothing was measured.",
    evidence='The policy says mode = "off".',
    remedy='Set mode to "observe" or "auto" in the base\'s policy.',
)
STOPPED_EARLY = UnmeasurableError(
    tally.STOPPED_EARLY,
    "The check stopped at the first FAIL.",
    "It was run with --fail-fast.",
    "Mend the FAIL and check again, or leave out --fail-fast to see everything.",
)


def run_gate(
    path: Path,
    base: str | None,
    policy_file: Path | None,
    options: Options,
    mandate: str | None = None,
    source: str = "command",
) -> Report:
    """A FAIL spends an attempt only if `mandate` is named; otherwise the work tree's applies, if there is one."""
    repository = Repository.around(path)
    ledger = Ledger(repository, source)
    try:
        terms, trouble = _governing(ledger, repository, mandate), None
    except LedgerError as error:
        terms, trouble = None, error
    if terms:
        from tracegate_envelope import governed, mandates

        checkout = mandates.checkout_for(terms, repository, path, base, policy_file)
        evidence = governed.with_mandate(gather(checkout, options), checkout, ledger, terms)
    else:
        checkout = Checkout.within(repository, path, base, policy_file)
        evidence = gather(checkout, options)
    report = _report(checkout, evidence, policy_file, options)
    if trouble:
        # A mandate may have gone unseen, so it would not do for the ledger to be back by now.
        return unrecorded(report, trouble)
    return Hearing(ledger, checkout, evidence, report, spends=mandate is not None).rule()


def _governing(ledger: Ledger, repository: Repository, named: str | None) -> "Mandate | None":
    with ledger.reading() as book:
        # Most repositories have never had a mandate, and need not load what deals with one.
        if named is None and not book.recent("granted", limit=1):
            return None
        from tracegate_envelope import mandates

        found = mandates.of_work_tree(book, repository) if named is None else mandates.standing_of(book, named)
    if found is None:
        return None
    # If git fails, it will again after the tests, and then that becomes a finding.
    with suppress(UnmeasurableError):
        mandates.revalidate(ledger, found.mandate.id, repository)
    return found.mandate


def _report(checkout: Checkout, evidence: Evidence, policy_file: Path | None, options: Options) -> Report:
    policy = checkout.policy
    independent = policy.review.independent and evidence.change.known
    supplied = {"policy": policy_file, "coverage": options.coverage_report}
    return build_report(
        evidence,
        judge(evidence, policy),
        policy,
        supplied={name: str(file) for name, file in supplied.items() if file},
        authors=sorted(authors(checkout)) if independent else (),
    )


def gather(checkout: Checkout, options: Options) -> Evidence:
    """All the evidence that can be had. Whatever breaks on the way becomes a gap in it."""
    return _measured(checkout, options).adding(folder=checkout.folder)


def _measured(checkout: Checkout, options: Options) -> Evidence:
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
