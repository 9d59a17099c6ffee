"""The projects of the history benchmark: their clones, their environments, and the commits to replay."""

import ast
import csv
import json
import re
import shutil
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from running import ENV, run, timed
from tracegate_validation.source.syntax import is_prose

HERE = Path(__file__).parent
MAX_CHANGED_LINES = 150
IGNORED = "/.venv/\n__pycache__/\n.pytest_cache/\n"


@dataclass(frozen=True)
class Project:
    """One table of history.toml, and the folder of its clone. The project itself is never built or installed."""

    name: str
    root: Path
    repository: str
    until: str
    commits: int
    code: list[str]
    application: bool = False
    stretch: int = 0
    tests: list[str] = field(default_factory=lambda: ["tests"])
    args: list[str] = field(default_factory=list)
    path: str = "."
    needs: list[str] = field(default_factory=list)
    requirements: str = ""
    python: str = "3.11"
    env: dict[str, str] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)

    @property
    def pytest(self) -> list[object]:
        return [self.root / ".venv/bin/python", "-m", "pytest", "-q", "-p", "no:cacheprovider", *self.args]

    @property
    def environment(self) -> dict[str, str]:
        return ENV | self.env

    @property
    def policy(self) -> Path:
        return self.root.with_suffix(".toml")

    def git(self, *args: str) -> str:
        return run("git", *args, cwd=self.root)

    def prepare(self, clones: Path | None) -> None:
        """Make the clone, its environment and its policy, unless they are there."""
        if not self.root.exists():
            source = clones / self.name if clones else f"https://github.com/{self.repository}"
            run("git", "clone", "--quiet", "--no-checkout", source, self.root)
            (self.root / ".git/info").mkdir(exist_ok=True)
            (self.root / ".git/info/exclude").write_text(IGNORED)
        site = self.root / f".venv/lib/python{self.python}/site-packages"
        if not (site / "project.pth").exists():
            self._install(site)
        self.policy.write_text(f'preset = "legacy"\ntests.args = {json.dumps(self.args)}\n')

    def _install(self, site: Path) -> None:
        self.check_out(self.until)
        run(f"python{self.python}", "-m", "venv", "--without-pip", self.root / ".venv")
        pip = [sys.executable, "-m", "pip", "--python", self.root / ".venv/bin/python"]
        listed = ["-r", self.requirements] if self.requirements else []
        run(*pip, "install", "pytest", *self.needs, *listed, cwd=self.root)
        for name, text in self.modules.items():
            (site / f"{name}.py").write_text(text)
        (site / "project.pth").write_text(f"{self.root / self.path}\n")
        # So that the first timed run finds its bytecode as the later ones do.
        timed(self.pytest, self.root, self.environment)

    def check_out(self, commit: str, without_tests: bool = False) -> None:
        """Make `commit` the work tree, with nothing that an earlier check stored."""
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        self.git("clean", "--quiet", "--force", "-d")
        shutil.rmtree(self.root / ".git/tracegate", ignore_errors=True)
        # Otherwise the gate would miss its ledger, and take that for damage.
        (self.root / ".git/tracegate-clone").unlink(missing_ok=True)
        if without_tests:
            self.git("restore", "--source", "HEAD^", "--staged", "--worktree", "--", *self.tests)

    def was_just_checked(self, commit: str) -> bool:
        is_there = self.git("rev-parse", "HEAD").startswith(commit) and not self.git("status", "--porcelain")
        return is_there and (self.root / ".git/tracegate").exists()

    def changes_tests(self, commit: str) -> bool:
        return bool(self.git("diff", "--name-only", f"{commit}^", commit, "--", *self.tests))

    def selected(self) -> Iterator[str]:
        """Yield the newest commits of the first-parent line that make a small change to the tested code."""
        candidates = self.git("rev-list", "--first-parent", self.until, "--", *self.code).split()
        return islice(filter(self._is_small_change, candidates), self.commits)

    def _is_small_change(self, commit: str) -> bool:
        """Tell whether it changes at most MAX_CHANGED_LINES of product code, all of it in the tested folders."""
        product = ["*.py", ":!docs", ":!examples", *(f":!{folder}" for folder in self.tests)]
        listing = self.git("diff", "--numstat", "--no-renames", f"{commit}^", commit, "--", *product)
        rows = [line.split("\t") for line in listing.splitlines()]
        paths = [path for _, _, path in rows]
        return (
            sum(int(added) + int(removed) for added, removed, _ in rows) <= MAX_CHANGED_LINES
            and all(path.startswith(tuple(f"{folder}/" for folder in self.code)) for path in paths)
            and any(self._code(f"{commit}^", path) != self._code(commit, path) for path in paths)
        )

    def _code(self, commit: str, path: str) -> str:
        """Return the file's syntax tree without docstrings and the version number, which alone are no change."""
        text = self.git("show", f"{commit}:{path}") if self.git("ls-tree", commit, path) else ""
        tree = ast.parse(re.sub(r"(?m)^__version__ = .*", "", text))
        for node in ast.walk(tree):
            if isinstance(body := getattr(node, "body", None), list):
                node.body = [each for each in body if not is_prose(each)]
        return ast.dump(tree)


class Commit(NamedTuple):
    """One row of history.csv. The label is `fix`, `keeps` (behaviour) or `other`."""

    project: Project
    id: str
    label: str
    # How many commits of the first-parent line, ending with this one, make up the change.
    span: int = 1

    @property
    def key(self) -> str:
        return self.id if self.span == 1 else f"{self.id}~{self.span}"

    @property
    def name(self) -> str:
        return f"{self.project.name}:{self.key}"


def projects(folder: Path) -> dict[str, Project]:
    tables = tomllib.loads((HERE / "history.toml").read_text())
    return {name: Project(name, folder.resolve() / name, **table) for name, table in tables.items()}


def labelled_commits(known: dict[str, Project]) -> list[Commit]:
    with (HERE / "history.csv").open(newline="") as file:
        return [Commit(known[row["project"]], row["commit"], row["label"]) for row in csv.DictReader(file)]


def stretches(known: dict[str, Project]) -> list[Commit]:
    """Return, for each project that has a `stretch`, its last commits taken as one change."""
    return [Commit(each, each.until[:10], "other", each.stretch) for each in known.values() if each.stretch]
