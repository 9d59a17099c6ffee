"""Reads a pull request's reviews from GitHub's REST API, and writes the comment."""

import os
import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from urllib.parse import quote

from pydantic import AwareDatetime

from tracegate.forge.api import Api
from tracegate.forge.pull_request import Account, ForgeReview, PullRequest, override_reason, variable
from tracegate_contracts.errors import UsageError
from tracegate_contracts.model import Model
from tracegate_contracts.review import Outcome
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.repo.ci_event import github_event, head_and_parents

# After one of these the diff is another, though GitHub may still give an older review the present head's id.
NEW_DIFF = ("head_ref_force_pushed", "base_ref_changed", "base_ref_force_pushed", "automatic_base_change_succeeded")
QUEUE_BRANCH = re.compile(r"gh-readonly-queue/.+/pr-(\d+)-\w+$")
# GitHub touches a review once more just after it is submitted.
SETTLING = timedelta(seconds=3)
NO_TEAMS = (
    "This job cannot see who is in a team, so their approvals do not count. "
    "It needs the secret `TRACEGATE_TOKEN`, which a fork's job never gets."
)
OWN_LOGIN = "github-actions[bot]"


class User(Model):
    id: int
    login: str
    type: str


class Branch(Model):
    ref: str
    sha: str


class Pull(Model):
    user: User | None
    head: Branch
    base: Branch


class Review(Model):
    user: User | None
    state: str
    body: str | None = None
    commit_id: str | None
    submitted_at: AwareDatetime | None = None
    html_url: str


class TimelineEvent(Model):
    event: str | None = None
    created_at: AwareDatetime | None = None
    updated_at: AwareDatetime | None = None
    html_url: str | None = None


class Commit(Model):
    # An address that belongs to no account gives null, or an empty object.
    author: dict[str, object] | None


class Membership(Model):
    state: str


class Permission(Model):
    permission: str


class Comment(Model):
    id: int
    user: User | None
    body: str = ""


class GitHub:
    """The pull request of the job's event: its own, or the one whose turn it is in the merge queue."""

    name = "github"
    how_to_approve = "approve this pull request"
    how_to_override = "approve with `/tracegate override` and a reason in the review's text, and not edit it"
    how_to_retry = "Re-run this job."

    def __init__(self) -> None:
        event = github_event()
        queued = QUEUE_BRANCH.search(str(event.get("merge_group.head_ref")))
        number = queued[1] if queued else event.get("pull_request.number") or event.get("number")
        if not str(number).isdecimal():
            raise UsageError("This job's event has no pull request. Run it on `pull_request` and `merge_group`.")
        self.target = None if queued else event.get("pull_request.base.ref")
        self._is_queued = bool(queued)
        url, token = os.environ.get("GITHUB_API_URL") or "https://api.github.com", os.environ.get("GITHUB_TOKEN")
        self._api = Api(url, token)
        # The job's own token cannot see who is in a team.
        team_token = os.environ.get("TRACEGATE_TOKEN")
        self._teams = Api(url, team_token or token)
        self.why_no_teams = None if team_token else NO_TEAMS
        self._repository = f"/repos/{variable('GITHUB_REPOSITORY')}"
        self._pull, self._issue = (f"{self._repository}/{kind}/{number}" for kind in ("pulls", "issues"))

    def pull_request(self) -> PullRequest:
        pull = self._api.get(self._pull, Pull)
        return PullRequest(pull.user.id if pull.user else None, pull.head.sha, pull.base.ref)

    def is_checked_out(self, pull: PullRequest, checkout: Checkout) -> bool:
        repository = checkout.repository
        head, parents = head_and_parents(repository)
        if not self._is_queued:
            return pull.head in {head, *parents[1:]}
        # A queue that squashes leaves a fork's head unfetched. GitHub takes a pull request out of it on any push.
        if not repository.commit(pull.head):
            return True
        merged = repository.ask("merge-tree", "--write-tree", "--end-of-options", checkout.tip.commit, pull.head)
        return merged == repository.ask("rev-parse", "HEAD^{tree}")

    def reviews(self, pull: PullRequest) -> list[ForgeReview]:
        reviews = _last_words(self._api.get_all(f"{self._pull}/reviews", list[Review]))
        events = self._api.get_all(f"{self._issue}/timeline", list[TimelineEvent]) if reviews else []
        return [
            ForgeReview(
                Account(review.user.id, review.user.login, is_bot=review.user.type != "User"),
                *_outcome(review, _was_edited(review, events)),
                time=review.submitted_at,
                url=review.html_url,
                is_current=review.commit_id == pull.head and _diff_is_older(events, review.submitted_at),
            )
            for review in reviews
            if review.user and review.submitted_at
        ]

    def contributors(self) -> set[int]:
        commits = self._api.get_all(f"{self._pull}/commits", list[Commit])
        ids = ((commit.author or {}).get("id") for commit in commits)
        return {number for number in ids if isinstance(number, int)}

    def is_member(self, account: Account, group: str) -> bool:
        organisation, _, team = map(quote, group.partition("/"))
        path = f"/orgs/{organisation}/teams/{team}/memberships/{quote(account.login)}"
        membership = self._teams.find(path, Membership) if team else None
        return membership is not None and membership.state == "active"

    def may_own_code(self, account: Account) -> bool:
        access = self._api.find(f"{self._repository}/collaborators/{quote(account.login)}/permission", Permission)
        return access is not None and access.permission in {"admin", "write"}

    def keep_comment(self, marker: str, text: str) -> None:
        comments = self._api.get_all(f"{self._issue}/comments", list[Comment])
        own = (each for each in comments if each.user and each.user.login == OWN_LOGIN and each.body.startswith(marker))
        if (comment := next(own, None)) is None:
            self._api.send("POST", f"{self._issue}/comments", {"body": text})
        elif comment.body != text:
            self._api.send("PATCH", f"{self._repository}/issues/comments/{comment.id}", {"body": text})


def _last_words(reviews: Iterable[Review]) -> list[Review]:
    """Keep each person's last review that is more than a comment. If that was dismissed, they have none."""
    decisive = (review for review in reviews if review.state not in {"COMMENTED", "PENDING"})
    last = {review.user.id: review for review in decisive if review.user}
    return [review for review in last.values() if review.state in {"APPROVED", "CHANGES_REQUESTED"}]


def _was_edited(review: Review, events: Iterable[TimelineEvent]) -> bool:
    """Tell whether the review's text changed after it was submitted. Only the timeline shows that."""
    updates = (event.updated_at for event in events if (event.event, event.html_url) == ("reviewed", review.html_url))
    return any(at and review.submitted_at and at - review.submitted_at > SETTLING for at in updates)


def _outcome(review: Review, was_edited: bool) -> tuple[Outcome, str]:
    """Return what the review says, and why. An edited one is no override, since anyone who can push can edit it."""
    text = (review.body or "").strip()
    if review.state != "APPROVED":
        return Outcome.REJECTED, text
    reason = None if was_edited else override_reason(text)
    return (Outcome.OVERRIDDEN, reason) if reason else (Outcome.APPROVED, text)


def _diff_is_older(events: list[TimelineEvent], moment: datetime) -> bool:
    return all(event.created_at and event.created_at < moment for event in events if event.event in NEW_DIFF)
