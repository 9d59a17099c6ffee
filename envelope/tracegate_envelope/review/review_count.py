"""Defines the result of counting a case's reviews, how many it needs, and whether any could help."""

from typing import TYPE_CHECKING, NamedTuple

from tracegate_contracts.evidence import STOPPED_EARLY
from tracegate_contracts.policy import Policy
from tracegate_contracts.report import Report, ReviewSummary
from tracegate_contracts.verdict import Finding, Verdict
from tracegate_envelope.invariants.zones import RED_ZONE

if TYPE_CHECKING:
    from tracegate_contracts.review import GivenReview

# The ledger's transitions that hold a review. They are the values of `Outcome`, which a plain check does not import.
REVIEWED = ("approved", "overridden", "rejected", "withdrawn")
ONE_SHARD = "one-shard"
SHARDS_INCOMPLETE = "shards-incomplete"
# By a finding's code: why the check may not have found all that a reviewer would have to see.
PARTIAL = {
    STOPPED_EARLY: "the check stopped at its first failures, which hides what else fails",
    ONE_SHARD: "it is one shard of a check, and the others may hold what fails",
    SHARDS_INCOMPLETE: "a shard of the check is missing, and may hold what fails",
}


class ReviewCount(NamedTuple):
    """The reviews of a case that count, for and against, and a summary of every review."""

    # How many reviewers it takes to resolve the case.
    quorum: int
    # The newest approval or override of each reviewer that covers every finding.
    supporting: tuple["GivenReview", ...] = ()
    rejecting: tuple["GivenReview", ...] = ()
    summaries: tuple[ReviewSummary, ...] = ()
    # Genuine reviews of this case that the ledger does not hold yet.
    new: tuple["GivenReview", ...] = ()

    @property
    def reviewed(self) -> bool:
        """Whether enough reviewers have approved or overridden."""
        return len(self.supporting) >= self.quorum

    @property
    def settled(self) -> bool:
        """Whether the reviews decide the case, either way."""
        return self.reviewed or bool(self.rejecting)

    @property
    def outcomes(self) -> dict[str, str]:
        """The outcome of each review that counts, by reviewer."""
        return {given.review.reviewer: given.review.outcome.value for given in (*self.supporting, *self.rejecting)}


class ForgeReviews(NamedTuple):
    """What was read from a pull request."""

    reviews: tuple["GivenReview", ...] = ()
    # Why nothing may be allowed, such as a page of reviews that could not be read.
    problem: str | None = None


def quorum_of(report: Report, policy: Policy) -> int:
    """Return how many reviewers the case needs: the policy's quorum in a red zone, and otherwise one."""
    return policy.zones.quorum if any(finding.code == RED_ZONE for finding in report.findings) else 1


def beyond_review(report: Report, policy: Policy) -> str | None:
    """Say why no review could allow this case, if none could."""
    if not report.change.known:
        return "the gate could not tell which code it judged, so there is nothing to bind a review to"
    return next(filter(None, (_unliftable(finding, policy) for finding in report.findings)), None)


def _unliftable(finding: Finding, policy: Policy) -> str | None:
    if finding.invariant == "mandate":
        return f"`{finding.code}` is a finding of the mandate, and only a new mandate can allow it"
    if finding.verdict is Verdict.FAIL and finding.invariant in policy.hard:
        return f"`{finding.code}` is a FAIL of {finding.invariant}, which the policy makes hard"
    return PARTIAL.get(finding.code)
