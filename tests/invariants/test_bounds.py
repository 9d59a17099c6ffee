"""The invariants that people set: mandates, zones and validators."""

import pytest

from invariants.samples import JUDGE, change, codes, file, gap, judged, said, work
from tracegate_contracts.change import Kind
from tracegate_contracts.evidence import Remark

TWO = ("post.py", "tests/a.py")


@pytest.mark.parametrize(
    ("done", "found"),
    [
        (work(paths=()), []),
        (work(paths=("a.py", "post.py", "b.py")), ["outside-scope"] * 2),
        (work(links=[("post.py", "tests/a.py")]), []),
        (work(links=[("post.py", "pay.py")]), ["link-outside-scope"]),
        (work(scope=["**"], links=[("post.py", "/srv/pay.py")]), ["link-outside-scope"]),
        (work(paths=TWO, max_files=2, lines=9, max_lines=9), []),
        (work(paths=TWO, max_files=1), ["too-many-files"]),
        (work(lines=1, max_lines=0), ["too-many-lines"]),
        (work(paths=("a.py",), lapse=("void", "The plan changed.")), ["mandate-void"]),
    ],
)
def test_work_keeps_to_its_mandate(done, found):
    assert codes(mandate=done) == found


@pytest.mark.parametrize(
    ("policy", "found"),
    [('zones.red = ["post.py"]', ["red-zone"]), ('zones.red = ["pay.py"]', []), ('zones.yellow = ["post.py"]', [])],
)
def test_only_a_red_zone_is_a_finding(policy, found):
    assert codes(policy) == found


@pytest.mark.parametrize(
    ("least", "verdict", "confidence", "found"),
    [
        (0, "PASS", None, []),
        (0, "FAIL", None, ["validator-failed"]),
        (0.9, "PASS", 0.9, []),
        (0.9, "PASS", 0.89, ["validator-unsure"]),
        (0.9, "PASS", None, ["validator-unsure"]),
        (0.9, "FAIL", 0.9, ["validator-failed"]),
        (0.9, "FAIL", 0.89, ["validator-unsure"]),
        (0.9, "FAIL", None, ["validator-failed"]),
        (0.9, "UNDETERMINED", 0.1, ["validator-undetermined"]),
    ],
)
def test_an_answer_counts_if_it_is_sure_enough(least, verdict, confidence, found):
    assert codes(f"{JUDGE}min-confidence = {least}", validators=[said(verdict, confidence)]) == found


@pytest.mark.parametrize(("paths", "found"), [(["*.py"], ["not-measured"]), (["*.js"], [])])
def test_a_validator_must_answer_itself_if_it_had_a_file_to_judge(paths, found):
    assert codes(f"{JUDGE}paths = {paths}", validators=[said("PASS", name="other")]) == found


def test_a_remark_keeps_its_id_when_it_is_reworded_or_another_kind_is_mended():
    def ids(*remarks):
        return [finding.id for finding in judged(JUDGE, validators=[said("FAIL", None, *remarks)]).findings]

    remark = Remark(code="E1", path="a.js", line=1, reason="Bad.")
    other, first, second = ids(Remark(code="E2", path="a.js"), remark, remark)
    assert len({other, first, second}) == 3
    assert ids(Remark(code="E1", path="a.js", line=9, reason="Worse.")) == [first]


def beyond_the_gate(changed, paths=("*",), code="outside-domain"):
    found = gap("coverage", code=code, path=changed.path)
    return codes(f"{JUDGE}paths = {list(paths)}", change=change(changed), gaps=[found], validators=[said("PASS")])


@pytest.mark.parametrize("mode", ["100644", "100755"])
def test_a_validator_answers_for_the_foreign_source_that_it_names(mode):
    assert beyond_the_gate(file("a.js", Kind.FOREIGN, mode)) == []


@pytest.mark.parametrize("paths", [[], ["*.ts"]])
def test_but_not_for_what_it_does_not_name(paths):
    assert beyond_the_gate(file("a.js", Kind.FOREIGN), paths) == ["outside-domain"]


@pytest.mark.parametrize(
    "changed",
    [
        file("link.js", Kind.FOREIGN, "120000"),
        file("submodule", Kind.FOREIGN, "160000"),
        file("deleted.js", Kind.FOREIGN, None),
        file("a.py"),
        *(file(f"a.{end}", Kind.FOREIGN) for end in ["DLL", "dylib", "egg", "pth", "pyc", "pyd", "pyz", "so", "wasm"]),
    ],
    ids=lambda changed: changed.path,
)
def test_nor_for_what_is_no_foreign_source(changed):
    assert beyond_the_gate(changed) == ["outside-domain"]


def test_nor_for_a_gap_of_another_kind():
    assert beyond_the_gate(file("a.js", Kind.FOREIGN), code="unreadable") == ["unreadable"]
