from fractions import Fraction

import pytest

from tracegate_contracts.change import Change, ChangedFile, FileVersion, Kind
from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.evidence import (
    Coverage,
    Evidence,
    FailedTest,
    Gap,
    Mutant,
    Status,
    Symbol,
    Witness,
    without_repeats,
)
from tracegate_contracts.model import digest
from tracegate_contracts.patterns import judged_by, paths_in
from tracegate_contracts.policy import Validator
from tracegate_contracts.report import Report

VERSION = {"mode": "100644", "blob": "b10b"}
# Line 3 leads to 4, which never ran, and to the exit. Line 4 leads to 5 and 6.
PARTLY = Coverage(
    statements=(2, 3, 4, 5, 6),
    missing_statements=(4, 5),
    branches=((2, 1), (2, 3), (3, 4), (3, -1), (4, 5), (4, 6)),
    missing_branches=((2, 1), (3, 4), (3, -1), (4, 5), (4, 6)),
)


def file(path, kind=Kind.PRODUCT):
    return ChangedFile(path=path, kind=kind, before=None, after=FileVersion(**VERSION))


def change(*files, **fields):
    return Change(**{"base": "c0ffee", "files": files, **fields})


def symbol(name="Parcel.weigh", **fields):
    return Symbol(id=f"post.py::{name}", path="post.py", line=1, changed_lines=(), complexity=3, **fields)


def test_a_change_is_empty_only_if_it_is_known_to_be():
    assert [each.empty for each in (change(), change(file("a.py")), change(known=False))] == [True, False, False]


def test_a_digest_stands_for_the_files_whatever_their_order_kind_or_base():
    entries = [{"path": path, "before": None, "after": VERSION} for path in ("a.py", "b.py")]
    assert change(file("b.py"), file("a.py", Kind.TEST), base="rebased").digest == digest(True, entries)
    assert change(known=False).digest != change().digest


def test_a_change_lists_its_paths_by_kind():
    files = file("a.py"), file("a.md", Kind.DATA), file("a.js", Kind.FOREIGN)
    assert change(*files).paths(Kind.FOREIGN, Kind.PRODUCT) == ["a.py", "a.js"]


def test_statements_and_branches_count_together():
    assert (PARTLY.share, PARTLY.on([3]).share, PARTLY.on([]).share) == (Fraction(4, 11), Fraction(1, 3), 1)


def test_coverage_can_be_narrowed_to_some_lines():
    assert PARTLY.on(iter([2, 5])) == Coverage(
        statements=(2, 5), missing_statements=(5,), branches=((2, 1), (2, 3)), missing_branches=((2, 1),)
    )


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (range(9), "Lines never run: 4, 5. Branches never taken: 2 to 1, 3 to the exit."),
        ([5], "Lines never run: 5."),
        ([2], "Branches never taken: 2 to 1."),
        ([6], ""),
    ],
)
def test_the_shortfall_leaves_out_branches_that_a_missed_line_explains(lines, words):
    assert PARTLY.on(lines).shortfall == words


def test_crap_is_exact_and_unknown_without_coverage():
    assert (symbol(coverage=PARTLY.on([3])).crap, symbol().crap) == (Fraction(17, 3), None)


def test_only_a_module_is_named_with_its_file():
    assert (symbol().name, symbol("<module>").name) == ("Parcel.weigh", "post.py::<module>")


def test_an_error_becomes_a_gap_with_all_that_it_said():
    error = UnmeasurableError("no-pytest", "Why.", "Seen.", "Cure.", line=7)
    said = {"code": "no-pytest", "reason": "Why.", "evidence": "Seen.", "remedy": "Cure."}
    assert str(error) == "Why."
    assert Gap.of(error, iter(["tests"]), "a.py") == Gap(invariants=("tests",), path="a.py", line=7, **said)


def test_evidence_grows_and_keeps_its_gaps():
    old, new = (Gap.of(UnmeasurableError(code, "-", "-", "-"), ["tests"]) for code in ("old", "new"))
    grown = Evidence(change=change(), gaps=(old,)).adding(new, symbols=())
    assert grown == Evidence(change=change(), gaps=(old, new), symbols=())


@pytest.mark.parametrize(
    ("folder", "patterns", "named"),
    [
        ("", [], []),
        ("", ["/a.py"], ["a.py"]),
        ("", ["*.py", "!/a.py"], ["app/a.py", "app/docs/b.py"]),
        ("app", ["/a.py"], ["app/a.py"]),
        ("app", ["docs/"], ["app/docs/b.py"]),
    ],
)
def test_patterns_are_relative_to_the_project_and_reach_excluded_files(folder, patterns, named):
    top = file("a.py", Kind.OUTSIDE if folder else Kind.PRODUCT)
    evidence = Evidence(change=change(top, file("app/a.py"), file("app/docs/b.py", Kind.EXCLUDED)), folder=folder)
    assert paths_in(patterns, evidence) == named


@pytest.mark.parametrize(("paths", "judged"), [([], ["a.py", "web/a.js"]), (["*.js"], ["web/a.js"])])
def test_a_validator_without_paths_judges_every_file(paths, judged):
    evidence = Evidence(change=change(file("a.py"), file("web/a.js")))
    assert judged_by(Validator(name="judge", command=["./judge"], paths=paths), evidence) == judged


@pytest.mark.parametrize(
    ("passed_again", "runs_change", "unrelated"), [(True, False, True), (True, True, False), (False, False, False)]
)
def test_a_failure_is_unrelated_if_it_is_flaky_and_runs_no_changed_code(passed_again, runs_change, unrelated):
    test = FailedTest(id="t", path=None, line=None, message="", passed_again=passed_again, runs_change=runs_change)
    assert test.is_unrelated_chance is unrelated


def test_a_report_gives_its_evidence_back_with_its_mutants_if_it_can_be_read():
    words = {"patch": "", "operator": "number", "description": "", "excerpt": ""}
    mutants = (Mutant(id="3f", symbol="a.py::f", line=1, status="killed", on_changed_line=True, **words),)
    measured = Evidence(change=change(file("a.py")), mutants=mutants)

    def stored(evidence):
        return Report.model_construct(evidence=evidence, mutants=mutants).stored_evidence()

    assert stored(measured.model_dump(exclude={"mutants"})) == measured
    assert (stored(None), stored({"of": "a later version"})) == (None, None)


@pytest.mark.parametrize("twin", Status)
@pytest.mark.parametrize("own", Status)
def test_a_mutant_is_not_asked_for_while_it_and_its_twin_are_both_alive(own, twin):
    same = dict.fromkeys(["symbol", "patch", "operator", "description", "excerpt"], "") | {
        "line": 1,
        "on_changed_line": True,
    }
    found = {"witness": Witness(call="f()", original="1", mutant="2"), "searched": "varied", "ran_by": ("t",)}
    first = Mutant(id="a", status=twin, **same)
    second = Mutant(id="b", status=own, twins=("a", "elsewhere"), ran_by_count=1, **same, **found)
    repeat = Mutant(id="b", status="suppressed", note="same test", twins=second.twins, **same)
    is_repeat = {own, twin} <= {"survived", "uncovered"}
    assert without_repeats([first, second]) == (first, repeat if is_repeat else second)
