"""Reads what the event behind a GitHub or GitLab job says of the base and the branch."""

import json
import os
import re
from pathlib import Path
from typing import Any

from tracegate_contracts.errors import UsageError
from tracegate_contracts.policy import dotted
from tracegate_validation.repo.git import Repository

COMMIT_ID = re.compile(r"(?!0+$)([0-9a-f]{40}|[0-9a-f]{64})")
UPSTREAM = "upstream"


def event_bases(repository: Repository) -> list[str]:
    """Return commit ids and `REMOTE/BRANCH` names, best first; none outside CI, or for an event with no base."""
    env = os.environ.get
    if (env("GITHUB_EVENT_NAME") or env("GITHUB_BASE_REF")) and _is_checked_out(repository, env("GITHUB_WORKSPACE")):
        found = _github(repository)
    elif _is_checked_out(repository, env("CI_PROJECT_DIR")):
        found = _gitlab(repository)
    else:
        found = []
    return list(filter(None, found))


def event_branch(repository: Repository) -> str | None:
    """Return the branch that a CI job is for, whose checkout is detached. A fork's has its owner in front."""
    env = os.environ.get
    if env("GITHUB_EVENT_NAME") and _is_checked_out(repository, env("GITHUB_WORKSPACE")):
        event = github_event()
        is_fork = event.get("pull_request.head.repo.id") != event.get("pull_request.base.repo.id")
        return event.get("pull_request.head.label" if is_fork else "pull_request.head.ref") or env("GITHUB_REF_NAME")
    if env("CI_PROJECT_DIR") and _is_checked_out(repository, env("CI_PROJECT_DIR")):
        branch = env("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME") or env("CI_COMMIT_BRANCH")
        is_fork = env("CI_MERGE_REQUEST_SOURCE_PROJECT_ID") != env("CI_MERGE_REQUEST_PROJECT_ID")
        return f"{env('CI_MERGE_REQUEST_SOURCE_PROJECT_PATH')}:{branch}" if is_fork else branch
    return None


def _is_checked_out(repository: Repository, workspace: str | None) -> bool:
    """Tell whether the event is about this repository, and not one that a test suite made on the runner."""
    return not workspace or repository.root.is_relative_to(Path(workspace).resolve())


def _github(repository: Repository) -> list[str | None]:
    name, event = os.environ.get("GITHUB_EVENT_NAME"), github_event()
    if name == "merge_group":
        return [_commit_id(event.get("merge_group.base_sha")), _remote(event.get("merge_group.base_ref"))]
    if name == "push":
        ref = event.get("ref") or os.environ.get("GITHUB_REF")
        return _push(_remote(ref), _remote(event.get("repository.default_branch")), event.get("before"))
    target = _remote(os.environ.get("GITHUB_BASE_REF") or event.get("pull_request.base.ref"))
    if not (target or name in {"pull_request", "pull_request_target"}):
        return []
    # The payload's base.sha can be older than the commit that GitHub merged into.
    merged_into = _github_merge(repository, name, _commit_id(event.get("pull_request.head.sha")))
    return [merged_into] if merged_into else [target, _commit_id(event.get("pull_request.base.sha"))]


def _github_merge(repository: Repository, name: str | None, source: str | None) -> str | None:
    """Return the commit that the pull request was merged into, if HEAD is GitHub's trial merge."""
    head, parents = head_and_parents(repository)
    is_event_commit = head == os.environ.get("GITHUB_SHA")
    if is_event_commit and name == "pull_request_target":
        raise UsageError(
            "On pull_request_target the base is checked out and not the pull request, so there is nothing to judge. "
            "Run the gate on pull_request, where the change's code gets no secrets."
        )
    is_trial = len(parents) == 2 and head != source and (is_event_commit or parents[1] == source)
    return parents[0] if is_trial else None


def github_event() -> dict[str, Any]:
    """Return the event's payload, with its values under dotted keys."""
    if not (file := os.environ.get("GITHUB_EVENT_PATH")):
        return {}
    try:
        return dict(dotted(json.loads(Path(file).read_bytes())))
    except (OSError, ValueError, AttributeError) as error:
        raise UsageError(
            f"GitHub's event in {file} cannot be read ({error}), so the base is unknown. Name it with --base REF."
        ) from None


def _gitlab(repository: Repository) -> list[str | None]:
    env = os.environ.get
    if bases := _gitlab_merge_request(repository):
        return bases
    if env("CI_COMMIT_BEFORE_SHA") and env("CI_PIPELINE_SOURCE", "push") == "push":
        branch = _remote(env("CI_COMMIT_BRANCH") or env("CI_COMMIT_TAG"))
        return _push(branch, _remote(env("CI_DEFAULT_BRANCH")), env("CI_COMMIT_BEFORE_SHA"))
    return [_remote(env("CI_DEFAULT_BRANCH"))]


def _gitlab_merge_request(repository: Repository) -> list[str | None]:
    env = os.environ.get
    target = _remote(env("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"))
    fork_point = _commit_id(env("CI_MERGE_REQUEST_DIFF_BASE_SHA"))
    if env("CI_MERGE_REQUEST_EVENT_TYPE") in {"merged_result", "merge_train"} and (tip := _gitlab_merge(repository)):
        return [tip]
    if env("CI_MERGE_REQUEST_PROJECT_ID") not in {None, env("CI_PROJECT_ID")}:
        # The pipeline runs in a fork, whose branches are the contributor's own. The template fetches the real target.
        target = f"{UPSTREAM}/{env('CI_MERGE_REQUEST_TARGET_BRANCH_NAME')}"
        if fork_point and not repository.commit(f"refs/remotes/{target}"):
            return [fork_point]
    if not (target or fork_point):
        return []
    # The branch is preferred for its policy, which may be newer than the one where the work began.
    return [None if _is_behind(repository, target, fork_point) else target, fork_point]


def _gitlab_merge(repository: Repository) -> str | None:
    head, parents = head_and_parents(repository)
    if len(parents) == 2 and head != os.environ.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"):
        return parents[0]
    return _commit_id(os.environ.get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA"))


def _is_behind(repository: Repository, branch: str | None, commit: str | None) -> bool:
    """Tell whether the branch is an old copy, as on a runner that keeps its clone."""
    tip = branch and repository.commit(f"refs/remotes/{branch}")
    return bool(tip and commit and tip != commit and repository.ask("merge-base", tip, commit) == tip)


def _push(branch: str | None, default: str | None, before: object) -> list[str | None]:
    if branch and default and branch != default:
        # Measured from its own last push, a branch would write its own policy, and pass by pushing again.
        return [default]
    if (commit := _commit_id(before)) or not (branch and default):
        return [commit or default]
    raise UsageError("This push created the default branch, so it has no base. Name one with --base REF.")


def head_and_parents(repository: Repository) -> tuple[str | None, list[str]]:
    """Return HEAD and its parents, read from the commit itself, since a shallow clone hides them."""
    header = (repository.ask("cat-file", "commit", "HEAD") or "").partition("\n\n")[0]
    return repository.commit("HEAD"), re.findall(r"^parent (\w+)$", header, re.M)


def _commit_id(value: object) -> str | None:
    return value if isinstance(value, str) and COMMIT_ID.fullmatch(value) else None


def _remote(branch: object) -> str | None:
    return f"origin/{branch.removeprefix('refs/heads/')}" if branch and isinstance(branch, str) else None
