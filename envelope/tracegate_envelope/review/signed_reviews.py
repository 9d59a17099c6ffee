"""Decides which reviews count for a case, and says why the others do not."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from tracegate_contracts.attestation import Envelope
from tracegate_contracts.policy import Policy
from tracegate_contracts.record import Entry, Record
from tracegate_contracts.report import Report, ReviewSummary
from tracegate_contracts.review import Fault, ForgeSource, GivenReview, Outcome, Review
from tracegate_contracts.verdict import Finding, Verdict
from tracegate_envelope import clock
from tracegate_envelope.review.review_count import ReviewCount, beyond_review, quorum_of
from tracegate_envelope.review.ssh_signatures import fingerprint, verifies


def count_reviews(
    report: Report,
    policy: Policy,
    files: Mapping[str, GivenReview | None],
    in_ledger: Sequence[GivenReview],
    others: Sequence[GivenReview],
) -> ReviewCount:
    """Apply the same rules to every review, whatever its source. Among `files`, None stands for a malformed one."""
    in_files = list(filter(None, files.values()))
    # A review on a pull request can be dismissed, so only the forge can say that it still stands.
    known = [*in_files, *(given for given in _without(in_ledger, in_files) if not given.forge)]
    found = sorted([*known, *_without(others, known)], key=_when)
    checked = [(given, _why_not_genuine(given, report, policy)) for given in found]
    genuine = _faultless(checked)
    weighed = [(given, fault or _why_not_counted(given, genuine, in_files, report, policy)) for given, fault in checked]
    quorum = quorum_of(report, policy)
    weighed = _with_owners(weighed, quorum)
    counted = _faultless(weighed)
    return ReviewCount(
        quorum=quorum,
        supporting=_one_each(counted, policy),
        rejecting=tuple(given for given in counted if given.review.outcome is Outcome.REJECTED),
        summaries=(*_summaries(weighed), *_malformed(files)),
        new=_without(genuine, in_ledger),
    )


def _without(reviews: Iterable[GivenReview], others: Sequence[GivenReview]) -> tuple[GivenReview, ...]:
    return tuple(given for given in reviews if given not in others)


def _faultless(weighed: Iterable[tuple[GivenReview, Fault | None]]) -> list[GivenReview]:
    return [given for given, fault in weighed if not fault]


def _one_each(counted: Iterable[GivenReview], policy: Policy) -> tuple[GivenReview, ...]:
    """Keep each person's newest. Nothing ties a login to a key, so the two kinds do not add up to a quorum."""
    newest = {person(given.review.reviewer, policy): given for given in counted if given.review.outcome.permits}
    on_forge = tuple(given for given in newest.values() if given.forge)
    return max(_without(newest.values(), on_forge), on_forge, key=len)


def _with_owners(
    weighed: Sequence[tuple[GivenReview, Fault | None]], quorum: int
) -> list[tuple[GivenReview, Fault | None]]:
    """Count the approvals of those who own only some of the files once every file has its quorum."""
    unowned = [given.forge.unowned for given in _faultless(weighed) if given.forge and given.review.outcome.permits]
    waits = _awaited_owner(unowned, quorum)
    return [(given, fault or (waits if given.forge and given.forge.unowned else None)) for given, fault in weighed]


def _awaited_owner(unowned: Sequence[frozenset[str]], quorum: int) -> Fault | None:
    short = [path for path in set().union(*unowned) if sum(path not in paths for paths in unowned) < quorum]
    return Fault("other-owner", f"{min(short)} still needs the approval of an owner") if short else None


def from_record(record: Record) -> GivenReview:
    """Read a review back from its record in the ledger."""
    envelope = record.details["envelope"] and Envelope.model_validate(record.details["envelope"])
    # Where there is a signature, only what it covers is believed.
    review = Review.model_validate(envelope.statement.predicate if envelope else record.details["review"])
    source = record.details.get("source")
    return GivenReview(review, envelope, ForgeSource(source) if source else None)


def review_entry(case: Entry, given: GivenReview, **fields: object) -> Entry:
    """Make the ledger entry that records a review of this case."""
    review = given.review
    envelope = given.envelope and given.envelope.as_json()
    details: dict[str, object] = {"review": review.model_dump(mode="json"), "envelope": envelope}
    if given.forge:
        details["source"] = given.forge.url
    outcome = review.outcome.value
    facts = {"actor": review.reviewer, "reviews": {review.reviewer: outcome}, "details": details}
    return case.then(outcome, review.reason, **facts, **fields)


def person(reviewer: str, policy: Policy) -> str:
    """Return one identity for all of a reviewer's names, since two names for one key are one person."""
    return fingerprint(policy.reviewers.get(reviewer, "")) or reviewer.lower()


def is_author(reviewer: str, report: Report, policy: Policy) -> bool:
    """Return whether the reviewer, under any of their names, wrote a part of the change."""
    aliases = (name for name in policy.reviewers if person(name, policy) == person(reviewer, policy))
    return any(name.lower() in report.change.authors for name in (reviewer, *aliases))


def signature_fault(envelope: Envelope | None, signer: str, policy: Policy) -> Fault | None:
    """Say why the policy does not accept this signature, or the lack of one, from this signer."""
    if envelope is None:
        return Fault("unsigned", "it is not signed, and the policy lists reviewers") if policy.reviewers else None
    if signer in policy.reviewers and verifies(envelope.message, envelope.signature, policy.reviewers[signer]):
        return None
    if not verifies(envelope.message, envelope.signature, None):
        return Fault("edited", "it was edited after it was signed, so the signature is not valid")
    return Fault("unlisted-key", f"its key is not listed for {signer} in the base's policy, or was removed")


def _why_not_genuine(given: GivenReview, report: Report, policy: Policy) -> Fault | None:
    """Say why this is not a review of this case by someone who may review it."""
    review = given.review
    if fault := given.forge.fault if given.forge else signature_fault(given.envelope, review.reviewer, policy):
        return fault
    earlier_case = "" if given.forge else f" (case {review.case})"
    if review.change_digest != report.change.digest:
        return Fault("another-change", "it is for another change" + earlier_case)
    if review.policy_version != report.policy_version:
        return Fault("another-policy", "it was given under another policy version" + earlier_case)
    if policy.review.independent and is_author(review.reviewer, report, policy):
        return Fault("author", "the reviewer is an author of the change, and the policy asks for independent reviews")
    return None


def _why_not_counted(
    given: GivenReview, genuine: Sequence[GivenReview], in_files: Sequence[GivenReview], report: Report, policy: Policy
) -> Fault | None:
    """Say why a genuine review no longer counts. A rejection never expires, since silence must not allow anything."""
    review = given.review
    own = [
        other.review for other in genuine if person(other.review.reviewer, policy) == person(review.reviewer, policy)
    ]
    if not review.outcome.permits:
        return (
            Fault("withdrawn", "its author withdrew it") if any(review.id in each.withdraws for each in own) else None
        )
    if given.envelope and given not in in_files:
        return Fault("no-file", "its file is not in .tracegate/approvals/ as it was signed, so it would not reach CI")
    return _why_lapsed(review, own, policy) or _why_not_enough(review, report, policy)


def _why_lapsed(review: Review, own: Sequence[Review], policy: Policy) -> Fault | None:
    if any(each.outcome is Outcome.REJECTED and each.time >= review.time for each in own):
        return Fault("reversed", "its author rejected the case afterwards")
    expiry = min(review.expires, clock.later(review.time, policy.review.expires))
    return Fault("expired", f"it expired at {clock.shown(expiry)}") if clock.now() >= expiry else None


def _why_not_enough(review: Review, report: Report, policy: Policy) -> Fault | None:
    if why := beyond_review(report, policy):
        return Fault("beyond-review", why)
    if unseen := [finding.id for finding in report.findings if not was_seen(finding, review.findings)]:
        return Fault("unseen-finding", f"the reviewer never saw finding {', '.join(unseen[:5])}")
    if report.verdict is Verdict.FAIL and review.outcome is Outcome.APPROVED:
        return Fault("needs-override", "an approval does not allow a FAIL; that takes an override")
    return None


def was_seen(finding: Finding, seen: Mapping[str, Verdict]) -> bool:
    """Return whether the reviewer saw this finding. One that has gone from UNDETERMINED to FAIL is new."""
    return seen.get(finding.id) in {finding.verdict, Verdict.FAIL}


def _when(given: GivenReview) -> datetime:
    return given.review.time


def _summaries(weighed: Iterable[tuple[GivenReview, Fault | None]]) -> Iterator[ReviewSummary]:
    for given, fault in weighed:
        review = given.review
        if review.outcome is not Outcome.WITHDRAWN or fault:
            yield ReviewSummary(
                **review.model_dump(include={"reviewer", "outcome", "reason", "unless"}),
                counts=not fault,
                fault=fault and fault.code,
                explanation=fault and fault.explanation,
                source=given.forge.url if given.forge else None,
            )


def _malformed(files: Mapping[str, GivenReview | None]) -> Iterator[ReviewSummary]:
    for path in (path for path, given in files.items() if not given):
        explanation = f"{path} is malformed: it was edited, or a newer tracegate wrote it. It is judged as a plain file"
        yield ReviewSummary(
            reviewer=None, outcome=None, reason=None, counts=False, fault="malformed", explanation=explanation
        )
