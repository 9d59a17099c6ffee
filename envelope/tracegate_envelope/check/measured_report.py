"""Takes over a report from the CI job that ran the tests, once it has been checked against this job's checkout."""

from collections.abc import Container, Iterable
from pathlib import Path

from tracegate_contracts.change import Change, ChangedFile, Kind
from tracegate_contracts.errors import UnmeasurableError, UsageError
from tracegate_contracts.evidence import Evidence, Gap
from tracegate_contracts.policy import INVARIANTS
from tracegate_contracts.report import Report
from tracegate_contracts.verdict import Verdict
from tracegate_envelope.check.import_report import inconsistency, read_report
from tracegate_envelope.check.report import SUPPLIED, build_report
from tracegate_envelope.invariants import judge
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.repo.trees import CommitTree

RUN_AGAIN = "Run the whole pipeline again. If that does not help, see the log of the job that measures the change."


def measured_report(file: Path, checkout: Checkout) -> Report:
    """Return the report as it stood before any decision.

    One that is missing, edited, or for other code or another policy gives an UNDETERMINED that no review can lift.
    """
    try:
        return _checked(_read(file), checkout)
    except UnmeasurableError as error:
        unknown = Change(base=checkout.tip.commit, known=False)
        evidence = Evidence(change=unknown, folder=checkout.folder).adding(Gap.of(error, INVARIANTS))
        return build_report(evidence, judge(evidence, checkout.policy), checkout.policy)


def _read(file: Path) -> Report:
    try:
        return read_report(file)
    except UsageError as error:
        raise _unusable("The job that measures the change left no report.", str(error)) from None


def _checked(report: Report, checkout: Checkout) -> Report:
    _check_policy(report, checkout)
    if why := inconsistency(report, checkout):
        raise _unusable("The report does not add up.", f"{why.capitalize()}.")
    if report.change.known or report.verdict is Verdict.PASS:
        _check_files(report, checkout)
    fresh, mode = _judged_again(report, checkout), checkout.policy.mode
    supplied = (SUPPLIED[name].format("FILE") for name in report.supplied if name in SUPPLIED)
    kept = {"decision": fresh.decision, "mode": mode, "authority": None, "notes": (*supplied, *fresh.notes)}
    return report.model_copy(update=kept)


def _check_policy(report: Report, checkout: Checkout) -> None:
    if report.policy_version == checkout.policy.version:
        return
    if not report.change.known and report.findings:
        # That job never got as far as the policy.
        cause = report.findings[0]
        raise _unusable(f"In the job that measures the change: {cause.reason}", cause.evidence, cause.remedy)
    raise _unusable("The report was made under another policy.", f"The one on {checkout.base_name} has changed.")


def _check_files(report: Report, checkout: Checkout) -> None:
    """Hold the report's files against what HEAD commits, which is what a reviewer sees and a merge takes."""
    head = CommitTree(checkout.repository, "HEAD").entries
    differing = {path for path, entry in head.items() if checkout.work.entries.get(path) != entry}
    differing |= _misreported(report, checkout, head)
    if differing or not report.change.known or report.change.folder != checkout.folder:
        raise _unusable(
            "The report is not for the commit that is checked out.",
            "\n".join(["These differ:", *(sorted(differing)[:20] or ["the project's folder"])]),
            "If installing the project writes those files, have git ignore them. " + RUN_AGAIN,
        )


def _misreported(report: Report, checkout: Checkout, head: Container[str]) -> set[str]:
    committed = (file for file in checkout.change.files if file.before or file.path in head)
    differing = {path for path, *_ in _versions(committed) ^ _versions(report.change.entries)}
    return differing | {file.path for file in report.change.entries if file.after and file.path not in head}


def _versions(files: Iterable[ChangedFile]) -> set[tuple[str, object, object, bool]]:
    return {(file.path, file.before, file.after, file.kind is Kind.OUTSIDE) for file in files}


def _judged_again(report: Report, checkout: Checkout) -> Report:
    """Apply the policy here too, so that the other job cannot drop a finding, such as a red zone's."""
    stated = report.change
    if evidence := report.stored_evidence():
        change = Change(base=stated.base, files=stated.entries, known=stated.known)
        evidence = evidence.adding(change=change, folder=checkout.folder)
        fresh = build_report(evidence, judge(evidence, checkout.policy), checkout.policy)
        if _findings(fresh) <= _findings(report):
            return fresh
    raise _unusable(
        "The report does not add up.",
        "Its findings do not follow from its evidence. It was edited, or another version of tracegate made it.",
    )


def _findings(report: Report) -> set[tuple[str, str, str, Verdict, str | None]]:
    return {(each.id, each.invariant, each.code, each.verdict, each.path) for each in report.findings}


def _unusable(reason: str, evidence: str, remedy: str = RUN_AGAIN) -> UnmeasurableError:
    return UnmeasurableError("report-unusable", reason, evidence, remedy)
