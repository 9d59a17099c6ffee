"""Opens what a check works on: the repository, the project's folder, the base, the policy and the change."""

import posixpath
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from tracegate_contracts.change import Change, ChangedFile, FileVersion, Kind
from tracegate_contracts.errors import UsageError
from tracegate_contracts.policy import Policy
from tracegate_validation.change.file_kinds import Kinds
from tracegate_validation.change.file_use import KindsByUse
from tracegate_validation.paths import POLICY_FILES
from tracegate_validation.repo.approvals import is_review
from tracegate_validation.repo.base import find_base, merge_base
from tracegate_validation.repo.git import Repository
from tracegate_validation.repo.trees import CommitOnDisk, CommitTree, Tree, TreeEntry, WorkTree, shared_tree
from tracegate_validation.settings.policy_file import LoadedPolicy, policy_from, policy_in
from tracegate_validation.settings.pytest_settings import pytest_settings, upwards

BASE_POLICY_CURE = (
    "The policy is read from the base, so no change can fix it from inside: "
    "an administrator merges the repair, or runs the gate with --policy FILE."
)


@dataclass(frozen=True)
class Checkout:
    """One project in one work tree, with its base, its policy and its change."""

    repository: Repository
    # The project's folder, relative to the repository's root; "" for the root itself.
    folder: str
    base_name: str
    # The base's tip, which the policy comes from.
    tip: CommitTree
    loaded_policy: LoadedPolicy
    work: WorkTree = field(repr=False)
    # A commit that the change runs from in place of the merge-base, such as a mandate's.
    pinned: str | None = None

    @classmethod
    def open(cls, path: Path, base: str | None = None, policy_file: Path | None = None) -> Self:
        """Open the project at `path`. The policy is the base's, unless a file is given."""
        return cls.within(Repository.around(path), path, base, policy_file)

    @classmethod
    def within(cls, repository: Repository, path: Path, base: str | None, policy_file: Path | None = None) -> Self:
        """Open the project at `path`, in a repository that is already known."""
        name, commit = find_base(repository, base)
        tip = shared_tree(repository, commit)
        folder = _project_folder(repository, tip, path)
        loaded = policy_from(policy_file) if policy_file else _base_policy(tip, folder, name)
        return cls(repository, folder, name, tip, loaded, WorkTree(repository))

    @classmethod
    def with_defaults(cls, repository: Repository, path: Path) -> Self:
        """Open the project with no base and the default policy, so that its tests can be tried when those are wrong."""
        nothing = CommitTree(repository, repository.empty_tree)
        folder = _project_folder(repository, nothing, path)
        return cls(repository, folder, "HEAD", nothing, LoadedPolicy(Policy()), WorkTree(repository))

    @property
    def policy(self) -> Policy:
        return self.loaded_policy.policy

    @property
    def policy_edited(self) -> bool:
        """Whether the work tree holds another policy than the one in force."""
        try:
            return policy_in(self.work, self.folder, "in the work tree").policy != self.policy
        except UsageError:
            return True

    @property
    def project_dir(self) -> Path:
        return self.repository.root / self.folder

    @cached_property
    def base(self) -> CommitTree:
        """The merge-base, which the change runs from."""
        commit = self.pinned or merge_base(self.repository, self.base_name, self.tip.commit)
        return self.tip if commit == self.tip.commit else CommitTree(self.repository, commit)

    @cached_property
    def kinds(self) -> KindsByUse:
        settings = pytest_settings(self.base, self.folder)
        by_name = Kinds(self.folder, self.policy.exclude, settings.python_files)
        return KindsByUse(CommitOnDisk(self.base, self.work), self.work, by_name, settings, self.policy.tests.args)

    @cached_property
    def change(self) -> Change:
        before, after = self.base.entries, self.work.entries
        files = [
            ChangedFile(
                path=path,
                kind=self.kinds.of(path, (after.get(path) or before[path]).mode),
                before=_version(before.get(path)),
                after=_version(after.get(path)),
            )
            for path in sorted(before.keys() | after.keys())
            if before.get(path) != after.get(path) and not is_review(path, self.base, self.work)
        ]
        return Change(base=self.base.commit, files=tuple(files))

    def python_files(self, tree: Tree, kind: Kind) -> list[str]:
        return [path for path in tree.entries if path.endswith(".py") and self.kinds.of(path) is kind]


def _version(entry: TreeEntry | None) -> FileVersion | None:
    return FileVersion(mode=entry.mode, blob=entry.blob) if entry else None


def _project_folder(repository: Repository, tip: Tree, path: Path) -> str:
    for folder in upwards(repository.inside(path)):
        if _holds_project(tip, folder) or any((repository.root / folder / name).is_file() for name in POLICY_FILES):
            return folder
    return ""


def _holds_project(tree: Tree, folder: str) -> bool:
    return any(posixpath.join(folder, name) in tree.entries for name in POLICY_FILES)


def _base_policy(tip: Tree, folder: str, base_name: str) -> LoadedPolicy:
    # A project that the change itself starts is still under the policy of the folder around it.
    home = next((parent for parent in upwards(folder) if _holds_project(tip, parent)), "")
    try:
        return policy_in(tip, home, f"on {base_name}")
    except UsageError as error:
        raise UsageError(f"{error}\n{BASE_POLICY_CURE}") from None
