"""Models an agent's session: the base and the policy at its start, and the work that was there already."""

from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import Field

from tracegate_contracts.decision import Decision
from tracegate_contracts.mandate import Mandate
from tracegate_contracts.model import Model
from tracegate_contracts.policy import Policy
from tracegate_envelope.ledger import Ledger
from tracegate_envelope.review.cases import CaseState, subject_of, written
from tracegate_envelope.review.policy_log import policy_at, policy_paths
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.repo import session_snapshot
from tracegate_validation.repo.base import fork_point
from tracegate_validation.repo.git import Repository
from tracegate_validation.repo.session_snapshot import Files
from tracegate_validation.repo.trees import CommitTree, WorkTree, shared_tree
from tracegate_validation.settings.policy_file import LoadedPolicy


class PinnedPolicy(Model):
    """A policy as it was when a session started or a mandate was granted."""

    values: dict[str, Any]
    origin: str | None
    # The commit that it was read from.
    tip: str

    @classmethod
    def of(cls, checkout: Checkout) -> Self:
        return cls(values=written(checkout.policy), origin=checkout.loaded_policy.origin, tip=checkout.tip.commit)

    @property
    def loaded(self) -> LoadedPolicy:
        return LoadedPolicy(Policy.model_validate(self.values), self.origin)


class UnapprovedWork(Model):
    """An agent's work that no decision has allowed. A new session does not make it the user's."""

    format: Literal[1] = 1
    before: Files
    after: Files
    policy: PinnedPolicy
    # How often the remote's branch had moved when the session started.
    upstream_moves: int
    # None if it was never judged.
    case: str | None = None

    @classmethod
    def of(cls, checkout: Checkout, upstream_moves: int, case: str | None = None) -> Self | None:
        """Note a checkout's change as unapproved. An empty change gives None."""
        paths = [file.path for file in checkout.change.files]
        before, after = ({path: tree.entries.get(path) for path in paths} for tree in (checkout.base, checkout.work))
        work = cls(
            before=before, after=after, policy=PinnedPolicy.of(checkout), upstream_moves=upstream_moves, case=case
        )
        return work if paths else None

    def unless_allowed(self, ledger: Ledger) -> Self | None:
        """Return this work, or None if a reviewer or a check outside the hooks has allowed it since."""
        with ledger.reading() as transaction:
            record = self.case and transaction.latest(subject_of(self.case))
        reviewed = {CaseState.APPROVED, CaseState.OVERRIDDEN}
        return None if record and (record.after in reviewed or record.decision is Decision.ALLOW) else self

    def left_in(self, checkout: Checkout) -> Self | None:
        """Return what remains of this work: not the files that were put back, or rewritten and put on the base."""
        work, base = checkout.work.entries, checkout.base.entries
        before = {
            path: entry
            for path, entry in self.before.items()
            if work.get(path) != entry and (work.get(path) != base.get(path) or self._slipped_in(path, checkout))
        }
        after = {path: work.get(path) for path in before}
        return self.model_copy(update={"before": before, "after": after}) if before else None

    def _slipped_in(self, path: str, checkout: Checkout) -> bool:
        """Tell whether the agent's version is on the base, and did not come there by a fetch."""
        repository, version = checkout.repository, self.after[path]
        if checkout.base.entries.get(path) != version:
            return False
        upstream = session_snapshot.upstream_of(repository, checkout.base_name)
        fetched = session_snapshot.fetched_tip(repository, self.policy.tip, upstream, self.upstream_moves)
        return fetched == self.policy.tip or CommitTree(repository, fetched).entries.get(path) != version


class Session(Model):
    """What the hooks store for one session."""

    format: Literal[1] = 1
    folder: str
    base_name: str
    tip: str
    base: str
    branch: str | None
    # The remote's branch behind the base, and how often it had moved.
    upstream: str | None
    upstream_moves: int
    policy: PinnedPolicy
    # The work tree's fingerprint. None if the start was missed, and then nothing is taken for the user's.
    start: str | None
    # What the work is measured from, where that is not the base.
    found: Files
    inherited: UnapprovedWork | None

    # Blocks since the last `allow`. Under a mandate, its own attempts count instead.
    blocks: int = 0
    # The ids of the UNDETERMINED findings that the agent has had its chance at.
    shown: tuple[str, ...] = ()
    # For each subagent, the findings of each of its blocks.
    subagents: dict[str, list[str]] = Field(default_factory=dict)

    @classmethod
    def begin(cls, checkout: Checkout, inherited: UnapprovedWork | None, at_start: bool) -> Self:
        """Pin the base and the policy. Uncommitted work counts as the user's only if the session starts just now."""
        repository = checkout.repository
        inherited = inherited and inherited.left_in(checkout)
        upstream = session_snapshot.upstream_of(repository, checkout.base_name)
        users = session_snapshot.keep_uncommitted(checkout.work) if at_start else {}
        edits_policy = inherited and not inherited.before.keys().isdisjoint(policy_paths(checkout.folder))
        return cls(
            folder=checkout.folder,
            base_name=checkout.base_name,
            tip=checkout.tip.commit,
            base=checkout.base.commit,
            branch=repository.branch,
            upstream=upstream,
            upstream_moves=len(session_snapshot.moves_of(repository, upstream)),
            policy=inherited.policy if inherited and edits_policy else PinnedPolicy.of(checkout),
            start=session_snapshot.fingerprint(checkout.work) if at_start else None,
            found=users | (inherited.before if inherited else {}),
            inherited=inherited,
        )

    @property
    def users_files(self) -> list[str]:
        return [path for path in self.found if not (self.inherited and path in self.inherited.before)]

    def under(self, mandate: Mandate) -> Self:
        """Return the session with a mandate's policy, which may be newer than its own."""
        pinned = PinnedPolicy(values=mandate.policy, origin=self.policy.origin, tip=mandate.tip)
        return self.model_copy(update={"policy": pinned, "folder": mandate.folder, "base_name": mandate.base_name})

    def checkout(self, work: WorkTree, base: str | None = None) -> Checkout:
        """Open the agent's work, which is all that differs from what it found. `base` is a mandate's."""
        repository, loaded = work.repository, self.policy.loaded
        # Under the branch's name, the ledger would take an old policy for the branch's newest.
        name = self.base_name if self.policy_now(repository) == loaded.policy else self.policy.tip
        checkout = Checkout(repository, self.folder, name, shared_tree(repository, self.policy.tip), loaded, work)
        parent = base or self._base_now(repository)
        return replace(checkout, pinned=session_snapshot.commit_with(repository, parent, self._found_on(parent, work)))

    def policy_now(self, repository: Repository) -> Policy | None:
        """Read the policy that the base branch has by now."""
        tip = repository.commit(self.base_name)
        return policy_at(shared_tree(repository, tip), self.folder) if tip else None

    def _base_now(self, repository: Repository) -> str:
        """Move the base past what a pull has brought in, since that is not the agent's work."""
        tip = session_snapshot.fetched_tip(repository, self.tip, self.upstream, self.upstream_moves)
        return fork_point(repository, tip) or self.base

    def _found_on(self, parent: str, work: WorkTree) -> Files:
        if not self.found:
            return {}
        then, now = (CommitTree(work.repository, commit).entries for commit in (self.base, parent))
        # On another branch, the user's files are not gone but left behind.
        moved = work.repository.branch != self.branch
        return {
            path: entry
            for path, entry in self.found.items()
            if then.get(path) == now.get(path) != entry and not (moved and work.entries.get(path) == now.get(path))
        }
