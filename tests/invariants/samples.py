"""Evidence of a change that passes, and pieces with which to spoil it."""

import tomllib

from tracegate_contracts.change import Change, ChangedFile, FileVersion, Kind
from tracegate_contracts.evidence import (
    Answer,
    BrokenReference,
    Coverage,
    Duplicate,
    Evidence,
    Gap,
    HarnessEdit,
    MandatedWork,
    Mutant,
    Suite,
    Symbol,
    ValidatorRun,
)
from tracegate_contracts.policy import Policy
from tracegate_envelope.invariants import judge

LEGACY = 'preset = "legacy"'
JUDGE = '[[validators]]\nname = "judge"\ncommand = ["./judge", "--all"]\n'


def file(path, kind=Kind.PRODUCT, mode="100644"):
    """With no mode, it was deleted."""
    return ChangedFile(path=path, kind=kind, before=None, after=mode and FileVersion(mode=mode, blob="b10b"))


def change(*files, known=True):
    return Change(base="c0ffee", files=files, known=known)


def symbol(name="postage", missing=(), **fields):
    """Ten statements, on lines 11 to 20, of which the first two were changed."""
    coverage = Coverage(statements=range(11, 21), missing_statements=missing, branches=(), missing_branches=())
    usual = {"path": "post.py", "line": 10, "changed_lines": (11, 12), "complexity": 1, "mutated": True}
    return Symbol(id=f"post.py::{name}", **usual | {"coverage": coverage} | fields)


def mutant(status, name="postage", **fields):
    usual = {"id": "3fa91c07be", "line": 11, "patch": "", "operator": "number", "on_changed_line": True}
    words = {"description": "`20` becomes `21`", "excerpt": "-  if grams > 20:\n+  if grams > 21:\n"}
    return Mutant(symbol=f"post.py::{name}", status=status, **usual | words | fields)


def duplicate(similarity=0.9, **fields):
    other = {"other": "mail.py::price", "other_line": 40}
    return Duplicate(id="d0091e", symbol="post.py::postage", similarity=similarity, **other, **fields)


def reference(*lines, **fields):
    return BrokenReference(id="b40ce9", path="label.py", name="post.rate", lines=lines, excerpt="post.rate()", **fields)


def edit(code, **fields):
    return HarnessEdit(code=code, subject="test_postage", summary="The change edits a test.", **fields)


def gap(*invariants, code="no-pytest", **fields):
    return Gap(invariants=invariants, code=code, reason="Why.", evidence="Seen.", remedy="Cure.", **fields)


def work(**fields):
    return MandatedWork(**{"id": "m1", "scope": ("post.py", "tests"), "paths": ("post.py",)} | fields)


def said(verdict, confidence=None, *remarks, name="judge"):
    return ValidatorRun(name=name, answer=Answer(verdict=verdict, confidence=confidence, remarks=remarks))


def judged(policy="", **measured):
    passing = {"symbols": [symbol()], "suite": Suite(passed=1, skipped=0), "duplicates": (), "harness_edits": ()}
    evidence = Evidence(**{"change": change(file("post.py"))} | passing | measured)
    return judge(evidence, Policy.model_validate(tomllib.loads(policy)))


def codes(policy="", **measured):
    """The code of each finding; that of old debt ends in `(old)`."""
    return [finding.code + " (old)" * finding.old_debt for finding in judged(policy, **measured).findings]
