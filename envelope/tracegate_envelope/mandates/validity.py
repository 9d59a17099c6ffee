"""Checks whether the terms under which a mandate was granted still hold."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tracegate_contracts.attestation import Envelope
from tracegate_contracts.errors import UsageError
from tracegate_contracts.mandate import Mandate, MandateState
from tracegate_contracts.policy import Policy
from tracegate_envelope import clock
from tracegate_envelope.review.policy_log import altering, differences, policy_at, policy_paths
from tracegate_envelope.review.signed_reviews import signature_fault
from tracegate_validation.change import history
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.change.mandated_work import plan_hash
from tracegate_validation.repo.git import Repository


class Lapse(NamedTuple):
    """Why a mandate no longer holds."""

    reason: str
    differences: tuple[str, ...] = ()
    state: MandateState = MandateState.VOID


def find_lapse(mandate: Mandate, envelope: Envelope | None, repository: Repository | None) -> Lapse | None:
    """Return the first reason why a mandate no longer holds. With no work tree to look at, only time is checked."""
    if clock.now() >= mandate.expires_at:
        return Lapse(f"It expired at {clock.shown(mandate.expires_at)}.", state=MandateState.EXPIRED)
    return next(_lapses(mandate, envelope, repository), None) if repository else None


def files_behind(mandate: Mandate, repository: Repository) -> list[Path]:
    """List the files that a mandate depends on. While none of them changes, only the clock can make it lapse."""
    name = mandate.base_name
    refs = [f"refs/heads/{name}", f"refs/remotes/{name}", repository.full_name(name) or "HEAD"]
    worktree = history.worktree_name(repository)
    own = [f"worktrees/{worktree}/{file}" if worktree else file for file in ("HEAD", "logs/HEAD")]
    in_git = [*refs, *(f"logs/{ref}" for ref in refs), *own, "packed-refs", "reftable/tables.list"]
    plans = [root / mandate.plan for root in (repository.root, Path(mandate.root))] if mandate.plan else []
    policies = [repository.root / path for path in policy_paths(mandate.folder)]
    return [*policies, *plans, *(repository.common_dir / file for file in in_git)]


def read_plan(root: Path, plan: str) -> str | None:
    """Return the hash of a plan, or None if it cannot be read."""
    try:
        return plan_hash((root / plan).read_bytes())
    except OSError:
        return None


def _lapses(mandate: Mandate, envelope: Envelope | None, repository: Repository) -> Iterator[Lapse]:
    base = f"on {mandate.base_name}"
    try:
        checkout = Checkout.within(repository, repository.root / mandate.folder, mandate.base_name)
    except UsageError as error:
        yield Lapse(f"The policy {base} can no longer be read.", tuple(map(str.strip, str(error).splitlines())))
        return
    if checkout.policy.version != mandate.policy_version:
        yield _policy_lapse(mandate, checkout.policy, base)
    if envelope and Mandate.model_validate(envelope.statement.predicate) != mandate:
        yield Lapse("Its terms are not those that were signed.")
    if fault := signature_fault(envelope, mandate.granted_by, checkout.policy):
        yield Lapse(f"Its grant does not count: {fault.explanation}.")
    yield from _in_work_tree(mandate, checkout)
    span = _since(mandate, repository, checkout.tip.commit)
    yield from (*_committed_policies(mandate, repository, span), *_committed_plans(mandate, repository, span))


def _in_work_tree(mandate: Mandate, checkout: Checkout) -> Iterator[Lapse]:
    policy = policy_at(checkout.work, mandate.folder)
    if policy is None or policy.version not in {mandate.policy_version, mandate.work_policy_version}:
        yield _policy_lapse(mandate, policy, "in the work tree")
    if mandate.plan and _plan_now(mandate, mandate.plan, checkout.repository) != mandate.plan_hash:
        yield Lapse(f"The plan {mandate.plan} was edited or removed after the grant.")


def _plan_now(mandate: Mandate, plan: str, repository: Repository) -> str | None:
    """Hash the plan. A linked work tree lacks one that was never committed, so there the original is read."""
    found = read_plan(repository.root, plan)
    elsewhere = history.worktree_name(repository) != mandate.worktree
    return read_plan(Path(mandate.root), plan) if elsewhere and found in {None, mandate.plan_hash} else found


def _committed_policies(mandate: Mandate, repository: Repository, span: list[str]) -> Iterator[Lapse]:
    """Find edits to the policy in history, since one may have been reverted or reset before anyone looked."""
    touching = history.commits(repository, span, policy_paths(mandate.folder))
    for commit, policy in altering(repository, touching[::-1], lambda tree: policy_at(tree, mandate.folder)):
        if policy is None or policy.version != mandate.policy_version:
            yield _policy_lapse(mandate, policy, f"in {commit}")


def _committed_plans(mandate: Mandate, repository: Repository, span: list[str]) -> Iterator[Lapse]:
    if (plan := mandate.plan) and not plan.startswith("/"):
        touching = history.commits(repository, span, [plan])
        for commit, found in altering(repository, touching[::-1], lambda tree: plan_hash(tree.read(plan))):
            if found not in {None, mandate.plan_hash}:
                yield Lapse(f"The plan {plan} was edited in {commit}.")


def _since(mandate: Mandate, repository: Repository, tip: str) -> list[str]:
    """List revisions for all that HEAD and the base have been since the grant."""
    visited = []
    for ref, length in mandate.reflogs.items():
        # Each work tree has a HEAD of its own.
        if ref != "HEAD" or history.worktree_name(repository) == mandate.worktree:
            entries = history.reflog(repository, ref)
            visited += entries[: max(len(entries) - length, 0)]
    return [tip, "HEAD", *visited, f"^{mandate.tip}", f"^{mandate.head}"]


def _policy_lapse(mandate: Mandate, policy: Policy | None, where: str) -> Lapse:
    if policy is None:
        return Lapse(f"The policy was made invalid {where}.")
    changed = differences(Policy.model_validate(mandate.policy), policy)
    return Lapse(f"The policy changed {where}.", tuple(changed or ["The gate's own rules were revised."]))
