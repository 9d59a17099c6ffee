"""Records in the ledger who changed the policy, and why."""

import json
import posixpath
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import TypeVar

from tracegate_contracts.errors import UnmeasurableError, UsageError
from tracegate_contracts.policy import Policy
from tracegate_contracts.record import Entry
from tracegate_envelope.ledger.transaction import Transaction
from tracegate_envelope.review.cases import written
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.change.history import Commit, commits
from tracegate_validation.paths import POLICY_FILES
from tracegate_validation.repo.git import Repository
from tracegate_validation.repo.trees import Tree, shared_tree
from tracegate_validation.settings.policy_file import policy_in
from tracegate_validation.settings.pytest_settings import upwards

T = TypeVar("T")
MOST_COMMITS = 50
# A new ledger, as each CI run has, does not pay for a long search.
MOST_COMMITS_AT_FIRST = 2


def note_policy(transaction: Transaction, checkout: Checkout) -> None:
    """Record the base's policy, if it is not the one that the ledger last saw there."""
    policy, subject = checkout.policy, f"policy/{checkout.base_name}:{checkout.folder}"
    last = transaction.latest(subject)
    if policy.version == (last.policy_version if last else Policy().version):
        return
    seen = Entry(
        subject=subject,
        transition="policy-changed" if last else "policy-seen",
        after=policy.version,
        reason=f"The policy on {checkout.base_name} is new to this ledger.",
        base=checkout.tip.commit,
        policy_version=policy.version,
        details={
            "policy": written(policy),
            "differences": differences(Policy.model_validate(last.details["policy"] if last else {}), policy),
        },
    )
    transaction.append(_attributed(seen, _edits(checkout, since=last.base if last else None)))


def _edits(checkout: Checkout, since: str | None) -> list[Commit]:
    repository, folder = checkout.repository, checkout.folder
    span, most = ([f"^{since}"], MOST_COMMITS) if since else ([], MOST_COMMITS_AT_FIRST)
    try:
        touching = commits(repository, [checkout.tip.commit, *span], policy_paths(folder), most)
        edits = [commit for commit, _ in altering(repository, touching, lambda tree: policy_at(tree, folder))]
    except UnmeasurableError:
        # A partial clone may lack the history. The change is still recorded, with no author.
        return []
    # The first commit of a shallow clone only seems to add everything.
    return [commit for commit in edits if commit.parent or not (repository.common_dir / "shallow").exists()]


def _attributed(entry: Entry, edits: list[Commit]) -> Entry:
    """Take the entry's actor and reason from the commits' authors and messages."""
    facts = {
        "actor": ", ".join(dict.fromkeys(commit.author for commit in edits)),
        "reason": "\n".join(commit.message for commit in edits),
        "details": entry.details | {"commits": [commit.id for commit in edits]},
    }
    return entry.model_copy(update=facts) if edits else entry


def policy_version_at(checkout: Checkout, time: datetime, head: str) -> str:
    """Return the version of the policy that the base had when the commit `head` was reviewed; "" if it was invalid."""
    repository = checkout.repository
    paths = (f":(literal){path}" for folder in upwards(checkout.folder) for path in policy_paths(folder))
    edits = repository.run("rev-list", "--first-parent", "--timestamp", checkout.tip.commit, "--", *paths)
    for seconds, commit in map(str.split, edits.decode().splitlines()):
        # What the reviewed commit builds on was there before it, whatever a committer's clock says.
        if int(seconds) < time.timestamp() or repository.ask("merge-base", "--is-ancestor", commit, head) is not None:
            try:
                return Checkout.within(repository, checkout.project_dir, commit).policy.version
            except UsageError:
                return ""
    return Policy().version


def policy_paths(folder: str) -> list[str]:
    """Return the files that may hold the policy of the project in this folder."""
    return [posixpath.join(folder, name) for name in POLICY_FILES]


def policy_at(tree: Tree, folder: str) -> Policy | None:
    """Return the policy in this tree, or None if it is invalid."""
    try:
        return policy_in(tree, folder, "").policy
    except UsageError:
        return None


def altering(repository: Repository, among: Iterable[Commit], read: Callable[[Tree], T]) -> Iterator[tuple[Commit, T]]:
    """Yield each commit that changes what `read` finds, with the new value."""
    for commit in among:
        after = read(shared_tree(repository, commit.id))
        if commit.parent is None or after != read(shared_tree(repository, commit.parent)):
            yield commit, after


def differences(old: Policy, new: Policy) -> list[str]:
    """List the settings that differ, each as `key: old -> new`."""
    before, after = old.values(), new.values()
    return [
        f"{key}: {_shown(before.get(key))} -> {_shown(after.get(key))}"
        for key in sorted(before.keys() | after.keys())
        # An empty table and none at all are the same.
        if before.get(key, {}) != after.get(key, {})
    ]


def _shown(value: object) -> str:
    if value is None:
        return "(none)"
    return f"{value:g}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
