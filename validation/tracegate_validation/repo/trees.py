"""Lists and reads the files of a commit and of the work tree, behind one interface."""

import io
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

from tracegate_validation.repo.git import Repository, run_git

SYMLINK = "120000"
SUBMODULE = "160000"
# Where npm and its like install packages. An untracked one is a single entry, as a submodule is.
PACKAGE_FOLDER = "node_modules"
VIRTUALENV_PARTS = (
    "bin/",
    "include/",
    "lib/",
    "lib64",
    "share/",
    "etc/",
    "man/",
    "pyvenv.cfg",
    ".lock",
    "CACHEDIR.TAG",
)
# What Python and `pip install --editable` leave among the sources.
LEFTOVER = re.compile(r"__pycache__/.*\.pyc\Z|\.egg-info/(PKG-INFO|[\w-]+\.txt|(not-)?zip-safe)\Z", re.S)


class TreeEntry(NamedTuple):
    """A file's git mode and blob id."""

    mode: str
    blob: str


class Tree(Protocol):
    """A set of files that can be listed and read. Paths are relative to the repository's root."""

    @property
    def entries(self) -> Mapping[str, TreeEntry]: ...

    def read(self, path: str) -> bytes | None: ...


class CommitTree:
    """The files of one commit."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self.repository = repository
        self.commit = commit
        self._contents: dict[str, bytes] = {}

    @cached_property
    def entries(self) -> Mapping[str, TreeEntry]:
        found = {}
        for record in self.repository.records("ls-tree", "-r", "-z", "--full-tree", self.commit):
            details, path = record.split("\t", 1)
            mode, _, blob = details.split()
            found[path] = TreeEntry(mode, blob)
        return found

    def read(self, path: str) -> bytes | None:
        entry = self.entries.get(path)
        if entry is None or entry.mode == SUBMODULE:
            return None
        if path not in self._contents:
            self._contents[path] = self.repository.run("cat-file", "blob", entry.blob)
        return self._contents[path]

    def preload(self, paths: Iterable[str]) -> None:
        """Read these files with one run of git, where `read` would start it for each."""
        wanted = [path for path in paths if path not in self._contents and self.entries[path].mode != SUBMODULE]
        asked = "".join(f"{self.entries[path].blob}\n" for path in wanted).encode()
        answer = io.BytesIO(self.repository.run("cat-file", "--batch", stdin=asked) if wanted else b"")
        for path in wanted:
            if (size := answer.readline().split()[-1]) != b"missing":
                self._contents[path] = answer.read(int(size) + 1)[:-1]


@lru_cache(maxsize=4)
def shared_tree(repository: Repository, commit_id: str) -> CommitTree:
    """Return the files of a commit that one command may ask for several times. A ref would go stale, so give an id."""
    return CommitTree(repository, commit_id)


class CommitOnDisk:
    """A commit whose unchanged files are read from the work tree, for those who read many. Line ends may differ."""

    def __init__(self, commit: Tree, work: Tree) -> None:
        self._commit = commit
        self._work = work

    @property
    def entries(self) -> Mapping[str, TreeEntry]:
        return self._commit.entries

    def read(self, path: str) -> bytes | None:
        content = self._work.read(path) if path in self.entries and path not in self._changed else None
        return self._commit.read(path) if content is None else content

    @cached_property
    def _changed(self) -> set[str]:
        changed = {path for path, entry in self.entries.items() if entry != self._work.entries.get(path)}
        if isinstance(self._commit, CommitTree):
            self._commit.preload(path for path in changed if path.endswith(".py"))
        return changed


class WorkTree:
    """What `git add -A` would commit, found without writing to the index or trusting its flags."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._root = f"{repository.root}/"

    def read(self, path: str) -> bytes | None:
        try:
            return Path(self._root + path).read_bytes() if path in self.entries else None
        except (FileNotFoundError, IsADirectoryError):
            return None

    @cached_property
    def entries(self) -> Mapping[str, TreeEntry]:
        index, flagged, others = self._list()
        dirty = self.repository.records("diff-files", "-z", "--name-only", "--ignore-submodules=none")
        # Python files are always read, since a size and a time can be put back after an edit.
        python = (path for path in index if path.endswith(".py"))
        untracked, installed = _split_off_packages(self._worth_adding(others), index)
        doubtful = {*flagged, *dirty, *python, *untracked} - self._outside_sparse_checkout(flagged)
        found = {path: entry for path, entry in index.items() if path not in doubtful}
        found |= {folder: self._as_one_entry(paths) for folder, paths in installed.items()}
        return dict(sorted((found | self._examine(doubtful, index)).items()))

    def _list(self) -> tuple[dict[str, TreeEntry], set[str], list[str]]:
        """Return the index, those of its paths that have a flag, and the untracked paths that git does not ignore."""
        index, flagged, others = {}, set(), []
        for record in self.repository.records("ls-files", "-z", "--stage", "-v", "--others", "--exclude-standard"):
            if record.startswith("? "):
                others.append(record.removeprefix("? "))
                continue
            details, path = record.split("\t", 1)
            flag, mode, blob, _ = details.split()
            index[path] = TreeEntry(mode, blob)
            if flag != "H":  # assume-unchanged, skip-worktree or unmerged
                flagged.add(path)
        return index, flagged, others

    def _outside_sparse_checkout(self, flagged: set[str]) -> set[str]:
        if flagged and self.repository.ask("config", "--bool", "core.sparseCheckout") == "true":
            return {path for path in flagged if not os.path.lexists(self._root + path)}
        return set()

    def _worth_adding(self, paths: list[str]) -> Iterator[str]:
        installed = tuple(home + part for home in self._virtualenvs(paths) for part in VIRTUALENV_PARTS)
        for path in paths:
            if not (LEFTOVER.search(path) or path.startswith(installed) or self._is_linked_worktree(path)):
                yield path.removesuffix("/")

    def _as_one_entry(self, paths: list[str]) -> TreeEntry:
        """Let sizes and times stand for the content, since there may be tens of thousands of files."""
        stamps = []
        for path in paths:
            with suppress(OSError):
                status = os.lstat(self._root + path)
                stamps.append((path, status.st_size, status.st_ctime_ns))
        return TreeEntry(SUBMODULE, self.repository.blob_id(ascii(stamps).encode()))

    def _virtualenvs(self, paths: Iterable[str]) -> list[str]:
        homes = (path.removesuffix("pyvenv.cfg") for path in paths if path.endswith("/pyvenv.cfg"))
        return [home for home in homes if os.access(f"{self._root}{home}bin/python", os.X_OK)]

    def _is_linked_worktree(self, path: str) -> bool:
        if not path.endswith("/"):
            return False
        return Repository.around(self.repository.root / path).common_dir == self.repository.common_dir

    def _examine(self, paths: set[str], index: Mapping[str, TreeEntry]) -> dict[str, TreeEntry]:
        found, edited = {}, []
        for path in paths:
            if entry := self._as_on_disk(path, index.get(path)):
                found[path] = entry
                if entry.mode.startswith("100") and (path not in index or entry.blob != index[path].blob):
                    edited.append(path)
        for path, blob in zip(edited, self._as_git_would_store(edited), strict=True):
            if not path.endswith(".py") or self._only_line_ends_differ(path, blob):
                found[path] = found[path]._replace(blob=blob)
        return found

    def _as_on_disk(self, path: str, known: TreeEntry | None) -> TreeEntry | None:
        location = self._root + path
        try:
            mode = os.lstat(location).st_mode
        except (FileNotFoundError, NotADirectoryError):
            return None
        if stat.S_ISLNK(mode):
            return TreeEntry(SYMLINK, self.repository.blob_id(os.fsencode(os.readlink(location))))
        if stat.S_ISDIR(mode):
            return self._submodule(Path(location), known)
        if not stat.S_ISREG(mode):
            return None
        # Other files may be huge, and git hashes them anyway.
        blob = self.repository.blob_id(Path(location).read_bytes()) if path.endswith(".py") else ""
        return TreeEntry(self._file_mode(mode, known), blob)

    def _file_mode(self, mode: int, known: TreeEntry | None) -> str:
        on_disk = "100755" if mode & stat.S_IXUSR else "100644"
        recorded = known.mode if known and known.mode.startswith("100") else "100644"
        return on_disk if on_disk == recorded or self._keeps_modes else recorded

    @cached_property
    def _keeps_modes(self) -> bool:
        return self.repository.ask("config", "--bool", "core.fileMode") != "false"

    def _submodule(self, folder: Path, known: TreeEntry | None) -> TreeEntry | None:
        if not (folder / ".git").exists():
            return known if known and known.mode == SUBMODULE else None
        head = run_git(folder, "rev-parse", "HEAD").stdout.strip()
        if not run_git(folder, "status", "--porcelain").stdout:
            return TreeEntry(SUBMODULE, head.decode())
        inside = WorkTree(Repository.around(folder)).entries
        return TreeEntry(SUBMODULE, self.repository.blob_id(ascii(inside).encode()))

    def _as_git_would_store(self, paths: list[str]) -> list[str]:
        """Return blob ids after line-end conversion and filters, so that they are the same on every machine."""
        if not paths:
            return []
        quoted = (os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"') for path in paths)
        names = b"".join(b'"' + name.replace(b"\n", b"\\n") + b'"\n' for name in quoted)
        return self.repository.run("hash-object", "--stdin-paths", stdin=names).decode().split()

    def _only_line_ends_differ(self, path: str, blob: str) -> bool:
        """Say whether git's blob is the file on disk, but for its line ends.

        A clean filter must not stand between the gate and the code that runs.
        """
        return blob == self.repository.blob_id(Path(self._root + path).read_bytes().replace(b"\r\n", b"\n"))


def _split_off_packages(untracked: Iterable[str], tracked: Iterable[str]) -> tuple[list[str], dict[str, list[str]]]:
    """Return the other paths, and by folder those in a `node_modules` of which git tracks nothing."""
    vendored = set(map(_package_folder, tracked))
    others: list[str] = []
    installed: dict[str, list[str]] = {}
    for path in untracked:
        folder = _package_folder(path)
        (installed.setdefault(folder, []) if folder and folder not in vendored else others).append(path)
    return others, installed


def _package_folder(path: str) -> str | None:
    above, found, _ = f"/{path}".partition(f"/{PACKAGE_FOLDER}/")
    return f"{above}/{PACKAGE_FOLDER}"[1:] if found else None
