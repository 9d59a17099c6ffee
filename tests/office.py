"""A project with reviewers, a clock and a real ledger, whose evidence comes from marks in its text files.

Authority takes evidence as given, so these tests spare themselves a pytest run for each check.
"""

import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tracegate_contracts.evidence import Evidence, FailedTest, HarnessEdit, Suite
from tracegate_envelope import clock
from tracegate_envelope.check import evidence
from tracegate_envelope.ledger import Ledger
from tracegate_envelope.review.actions import ReviewActions
from tracegate_validation.repo.git import Repository
from workbench import Project

GOOD = {"post/rates.txt": "fine\n"}
UNSURE = {"post/rates.txt": "unsure\n"}
FAILING = {"post/rates.txt": "broken\n"}


def marked(checkout, options):
    """A file that says `broken` fails a test, and one that says `unsure` needs a person."""
    texts = {file.path: checkout.work.read(file.path) or b"" for file in checkout.change.files}
    failures = [
        FailedTest(id=path, path=path, line=len(texts[path].splitlines()), message="no")
        for path in texts
        if b"broken" in texts[path]
    ]
    unsure = [path for path in texts if b"unsure" in texts[path]]
    # What the suite finds on one day and not on another.
    unsure += ["tests/flaky.py"] * (checkout.repository.common_dir / "flaky").exists()
    edits = [HarnessEdit(code="test-lost", subject=path, path=path, summary="A test is gone.") for path in unsure]
    suite = Suite(passed=1, skipped=0, failures=failures)
    yield Evidence(change=checkout.change, symbols=(), suite=suite, duplicates=(), harness_edits=edits)


class Calendar:
    def __init__(self):
        self.moment = datetime(2030, 1, 1, tzinfo=UTC)

    def now(self):
        self.moment += timedelta(microseconds=1)
        return self.moment

    def wait(self, **span):
        self.moment += timedelta(**span)

    def install(self, monkeypatch):
        monkeypatch.setattr(clock, "now", self.now)
        monkeypatch.setattr(evidence, "cached_or_measured", marked)
        return self


class Office(Project):
    def __init__(self, root, keys):
        self.root, self.keys, self.python = root, keys, Path(sys.executable)

    def found(self, policy="", reviewers=("ana", "bo")):
        """Commit a policy on `main`, and start the branch `work`."""
        self.root.mkdir(parents=True)
        self.write({"post/stamps.txt": "red\n", "tracegate.toml": self.policy(policy, reviewers)})
        self.shell("git init -q -b main && git add -A && git commit -qm start && git checkout -qb work")
        return self

    def policy(self, rules="", reviewers=("ana", "bo")):
        lines = (f'"{name}@example.org" = "{(self.keys / f"{name}.pub").read_text().strip()}"' for name in reviewers)
        return "\n".join([rules, "[reviewers]", *lines, ""])

    def on_main(self, files, message="step", author="Dev <dev@example.org>"):
        """Commit on the base branch, without touching this work tree."""
        main = Office(self.root.with_name("main"), self.keys)
        if not main.root.exists():
            self.shell(f"git worktree add -q {main.root} main")
        main.write(files).shell(f"git add -A && git commit -qm '{message}' --author '{author}'")
        return main

    def clone(self, name, branch="work"):
        self.shell(f"git clone -q -b {branch} . ../{name}")
        clone = Office(self.root.with_name(name), self.keys)
        clone.shell("git branch -f main origin/main || true; git remote set-head origin main")
        return clone

    def signed(self, *args, by="ana"):
        return self.ask(*args, "--key", self.keys / by)

    def review(self, verb, case=None, *args, by="ana"):
        return self.signed("review", verb, case or self.check().case, "--reason", f"{by} says so", *args, by=by)

    def grant(self, *args, scope="post"):
        said = self.signed("mandate", "grant", "--to", "bot", "--scope", scope, *args, "--format", "json")
        assert said.status == 0, said.err
        return said.json["id"]

    def queue(self):
        return [waiting["case"] for waiting in self.data("review", "list")]

    def opened(self, case):
        return ReviewActions(Repository.around(self.root), self.ledger).open(case)

    def reviews(self):
        return sorted(self.root.glob(".tracegate/approvals/*"))

    @property
    def ledger(self):
        return Ledger(Repository.around(self.root))

    def sql(self, script):
        with closing(sqlite3.connect(self.ledger.file)) as database:
            database.executescript(script)


def faults(report):
    return {review.fault for review in report.authority.reviews}
