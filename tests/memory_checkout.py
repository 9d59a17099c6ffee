"""A change without git, so that a table of hundreds of cases takes a second."""

import hashlib
from pathlib import Path

from tracegate_validation.change.checkout import Checkout
from tracegate_validation.repo.git import Repository
from tracegate_validation.repo.trees import TreeEntry
from tracegate_validation.settings.policy_file import policy_in
from workbench import as_saved


class MemoryTree:
    commit = "0" * 40

    def __init__(self, files):
        self.files = {path: as_saved(content) for path, content in files.items() if content is not None}
        self.entries = {path: TreeEntry("100644", hashlib.sha1(text).hexdigest()) for path, text in self.files.items()}

    def read(self, path):
        return self.files.get(path)


def memory_checkout(base, change, folder=""):
    """Both are sets of files, as `Project.write` takes them."""
    old, new = MemoryTree(base), MemoryTree(base | change)
    checkout = Checkout(Repository(Path(), Path(), "sha1"), folder, "main", old, policy_in(old, folder, ""), new)
    vars(checkout)["base"] = old
    return checkout
