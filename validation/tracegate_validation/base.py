"""Which commit a change is measured against."""

import shlex

from tracegate_contracts.errors import UnmeasurableError, UsageError
from tracegate_validation.git import Repository

DEFAULT_BASES = (
    "refs/remotes/origin/HEAD",
    "refs/heads/main",
    "refs/heads/master",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
)


def find_base(repository: Repository, ref: str | None) -> tuple[str, str]:
    """The base's name, and the commit at its tip."""
    for candidate in DEFAULT_BASES if ref is None else _readings(ref):
        if commit := repository.commit(candidate):
            return ref or candidate.split("/", 2)[2], commit
    if repository.commit("HEAD") is None:
        raise UsageError("This repository has no commit to compare with. Commit the starting point first.")
    if ref is None:
        raise UsageError("There is no origin/HEAD, main or master to compare with. Name the base with --base REF.")
    raise UsageError(f"The base {ref!r} is no commit in this repository. Check its spelling, or `git fetch` it first.")


def _readings(ref: str) -> tuple[str, ...]:
    # git would prefer a tag or a local branch that borrows the base's name.
    return (ref,) if ref.startswith("HEAD") else (f"refs/remotes/{ref}", f"refs/heads/{ref}", ref)


def merge_base(repository: Repository, name: str, tip: str) -> str:
    if found := repository.ask("merge-base", tip, "HEAD"):
        return found
    shallow = repository.ask("rev-parse", "--is-shallow-repository") == "true"
    raise UnmeasurableError(
        "no-merge-base",
        f"HEAD and {name} have no commit in common here, so the change cannot be told from the base.",
        f"`git merge-base {shlex.quote(name)} HEAD` finds nothing"
        + (", and the clone is shallow." if shallow else "."),
        "Run `git fetch --unshallow origin`, and check again."
        if shallow
        else "Name a base that this branch grew from with --base, or `git fetch` the missing history.",
    )
