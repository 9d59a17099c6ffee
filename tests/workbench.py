"""Throwaway git projects, and the gate run on them."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple
from unittest import mock

import pytest

import tracegate
from tracegate import cli
from tracegate_validation.change.checkout import Checkout

PYTEST_PARTS = ("pytest", "pytest-*", "_pytest", "pluggy*", "iniconfig", "packaging", "pygments", "py.py")
STARTER = {
    ".gitignore": "__pycache__/\n",
    "pyproject.toml": """
        [project]
        name = "post"
        version = "1.0"

        [tool.pytest.ini_options]
        pythonpath = ["."]
    """,
    "post/__init__.py": "",
    "post/stamps.py": """
        def stamps(letters, each):
            return letters * each
    """,
    "tests/test_stamps.py": """
        from post.stamps import stamps


        def test_stamps():
            assert stamps(3, 2) == 6
    """,
}
FEE = {"post/fee.py": "def fee(grams):\n    return grams + 1\n"}
POSTAGE = {
    "post/postage.py": """
        def postage(grams):
            if grams > 20:
                return 3
            return 1
    """
}
# With its few mutants, for checks in which each costs a start of pytest.
TESTED_FEE = FEE | {"tests/test_fee.py": "from post.fee import fee\n\ndef test_fee():\n    assert fee(1) == 2\n"}
STRONG_TESTS = {
    "tests/test_postage.py": """
        from post.postage import postage


        def test_postage():
            assert (postage(20), postage(21)) == (1, 3)
    """
}
WEAK_TESTS = {
    "tests/test_postage.py": """
        from post.postage import postage


        def test_postage():
            assert postage(1) and postage(99)
    """
}


class Said(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Terminal(io.StringIO):
    def isatty(self):
        return True


def as_saved(content):
    return content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode()


class Project:
    """A repository whose tests run in this interpreter. `main` is the base; what is written after it, the change."""

    def __init__(self, root: Path, copy_of: Path | None = None):
        self.root = root
        self.python = Path(sys.executable)
        if copy_of:
            shutil.copytree(copy_of, root, ignore=shutil.ignore_patterns("*.sample"))
        else:
            root.mkdir(parents=True)
            self.shell("git init -q -b main")

    def write(self, *file_sets):
        """Text is dedented, bytes are written as they are, and None deletes the file."""
        for files in file_sets:
            for name, content in files.items():
                path = self.root / name
                if content is None:
                    path.unlink()
                    continue
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(as_saved(content))
        return self

    def commit(self, *file_sets):
        self.write(*file_sets).shell("git add -A && git commit -q --allow-empty -m step")
        return self

    def shell(self, script):
        done = subprocess.run(["bash", "-ec", script], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def with_bare_pytest(self, python, folder):
        """Run the tests in a new environment that holds pytest and nothing of the gate's."""
        self.shell(f"{python} -m venv --without-pip {folder}")
        site = next((self.root / folder).glob("lib/*/site-packages"))
        for pattern in PYTEST_PARTS:
            for part in Path(pytest.__file__).parents[1].glob(pattern):
                (site / part.name).symlink_to(part)
        self.python = (self.root / folder).resolve() / "bin/python"
        return self

    def checkout(self):
        return Checkout.open(self.root, "main")

    def check(self, **options):
        """The gate in this process, which saves its imports."""
        return tracegate.check(self.root, **{"base": "main", "python": self.python, **options})

    def run(self, *args, cwd=".", env=None, stdin=""):
        """The command, as a user runs it."""
        return subprocess.run(
            [sys.executable, "-P", "-m", "tracegate", *args],
            cwd=self.root / cwd,
            env=os.environ | (env or {}),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=300,
            start_new_session=True,
        )

    def ask(self, *args, cwd=".", typed=None):
        """The command, in this process. With `typed`, standard input is a terminal."""
        out, err, stdin = io.StringIO(), io.StringIO(), io.StringIO() if typed is None else Terminal(typed)
        with (
            mock.patch.multiple(sys, argv=["tracegate", *map(str, args)], stdin=stdin),
            mock.patch.object(signal, "signal"),
            chdir(self.root / cwd),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            try:
                cli.main()
            except SystemExit as end:
                return Said(end.code, out.getvalue(), err.getvalue())

    def data(self, *args, **options):
        return self.ask(*args, "--format", "json", **options).json

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--format", "json", **options).stdout)

    def files(self):
        """Every file that git does not ignore, with its content."""
        names = self.shell("git ls-files -z --cached --others --exclude-standard").split("\0")
        return {name: (self.root / name).read_bytes() for name in names if (self.root / name).is_file()}


def codes(report, invariant=None):
    return sorted({finding.code for finding in report.findings if invariant in {None, finding.invariant}})


def essence(report):
    """All of a report that does not depend on which test happened to kill a mutant first, or on the ledger."""
    varying = {"mutants": {"__all__": {"killed_by"}}, "evidence": {"reused", "reused_mutants"}}
    return report.model_dump(exclude={"authority": True, "notes": True, "supplied": True, **varying})
