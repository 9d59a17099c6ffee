"""The road from a change to its report."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.evidence import Evidence
from tracegate_contracts.refusal import LedgerError
from tracegate_contracts.report import Report
from tracegate_envelope.gathering import gather
from tracegate_envelope.invariants import judge
from tracegate_envelope.ledger import Ledger
from tracegate_envelope.reporting import build_report
from tracegate_envelope.ruling import Hearing, unrecorded
from tracegate_validation.checkout import Checkout
from tracegate_validation.git import Repository
from tracegate_validation.history import authors
from tracegate_validation.options import Options

if TYPE_CHECKING:
    from tracegate_contracts.mandate import Mandate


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


def rule_on(
    checkout: Checkout,
    evidence: Evidence,
    ledger: Ledger,
    terms: "Mandate | None",
    policy_file: Path | None,
    options: Options,
) -> Report:
    """The rest of the road, for a hook that has gathered the evidence itself. A FAIL spends a mandate's attempt."""
    if terms:
        from tracegate_envelope import governed

        evidence = governed.with_mandate(evidence, checkout, ledger, terms)
    return Hearing(ledger, checkout, evidence, _report(checkout, evidence, policy_file, options), spends=True).rule()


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
