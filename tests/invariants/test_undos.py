"""What follows from an undo's result."""

import pytest

from invariants.samples import judged, mutant
from tracegate_contracts.evidence import Rewrite, Witness

WITNESS = Witness(call="postage(20)", original="1", mutant="3")
SAME, LOOSE = Rewrite(mutants=["new"]), Rewrite(mutants=["new"], pure_parts_differ=True)


@pytest.mark.parametrize(
    ("status", "known", "new", "found"),
    [
        ("killed", {}, "killed", []),
        ("survived", {}, "killed", ["UNDETERMINED edit-unpinned"]),
        ("uncovered", {}, "killed", ["UNDETERMINED edit-unpinned"]),
        ("undetermined", {}, "killed", ["UNDETERMINED edit-undetermined"]),
        ("survived", {"witness": WITNESS}, "killed", ["FAIL edit-untested"]),
        ("survived", {"witness": WITNESS, "pinned_by": "test_old"}, "killed", []),
        ("survived", {"rewrite": SAME}, "killed", []),
        ("survived", {"rewrite": SAME}, "survived", ["UNDETERMINED edit-unpinned"]),
        ("survived", {"rewrite": SAME, "witness": WITNESS}, "killed", ["FAIL edit-untested"]),
        ("survived", {"rewrite": LOOSE, "searched": "recorded"}, "killed", ["UNDETERMINED edit-unpinned"]),
        ("survived", {"rewrite": LOOSE, "searched": "varied"}, "killed", []),
    ],
)
def test_the_finding_for_an_undo(status, known, new, found):
    """The policy lets one mutant in two survive, which must not lift an undo."""
    mutants = [mutant(status, operator="undo", **known), mutant(new, id="new"), mutant("killed", id="other")]
    findings = judged("discrimination.min = 50", mutants=mutants).findings
    assert [f"{each.verdict} {each.code}" for each in findings] == found


def test_an_edit_is_placed_in_its_file_whatever_that_is_called():
    undo = mutant("survived", operator="undo").model_copy(update={"symbol": "a::b.py::postage"})
    [finding] = judged(mutants=[undo]).findings
    assert finding.path == "a::b.py"
    assert "this edit to postage is" in finding.reason


@pytest.mark.parametrize(
    ("status", "kind", "found"),
    [
        ("survived", "setting", []),
        ("survived", None, ["edit-unpinned"]),
        ("uncovered", "setting", ["edit-unpinned"]),
    ],
)
def test_only_an_advisory_survivor_leaves_a_refactoring_tested(status, kind, found):
    mutants = [
        mutant("survived", operator="undo", rewrite=Rewrite(mutants=["new", "other"])),
        mutant(status, id="new", advisory_class=kind),
        mutant("killed", id="other"),
    ]
    assert [each.code for each in judged("discrimination.min = 50", mutants=mutants).findings] == found
