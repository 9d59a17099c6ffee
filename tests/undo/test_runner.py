"""Which undos are run, and what is said of each. A stand-in for the engine runs the tests in this process."""

from types import SimpleNamespace

import pytest

from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.evidence import HarnessEdit, Status
from tracegate_validation.engine.runs import MutantResult
from tracegate_validation.mutation.generate import candidates
from tracegate_validation.source.changed_code import read_changed_code
from tracegate_validation.undo import runner
from tracegate_validation.undo.change_edits import ChangeEdits

PATH, TEST = "post/m.py", "tests/test_m.py::test_it"
PAIR = "def f():\n    return {}, {}\n"
TWO = "def f():\n    return {}\n\ndef g():\n    return {}\n"


class Suite:
    """Its one test is an expression over the module's names, and `data` for the text of post/rates.json."""

    def __init__(self, checkout, claim):
        self.checkout, self.claim, self.patches, self.reruns = checkout, claim, [], []

    def holds(self, claim, files):
        code, data = (files.get(path) or self.checkout.work.read(path) for path in (PATH, "post/rates.json"))
        names = {"data": data}
        try:
            exec(code or "", names)
            return eval(claim, names)
        except Exception:
            return False

    def run_patches(self, patches):
        self.patches += patches
        survived, killed = MutantResult(Status.SURVIVED, ran_by=tuple("abcd")), MutantResult(Status.KILLED, TEST)
        return [(patch, survived if self.holds(self.claim, patch.files) else killed) for patch in patches]

    def summary(self):
        return SimpleNamespace(outcomes={f"{TEST}[1]": "passed", "tests/test_m.py::test_other": "passed"})

    def rerunner(self):
        return self

    def run_with(self, files, tests):
        self.reruns.append(tests)
        return {test: "passed" if self.holds(files["tests/test_m.py"], files) else "failed" for test in tests}


@pytest.fixture
def undos(project):
    def run(before, after, claim, handed_over=()):
        before, after = ({PATH: side} if isinstance(side, str) else side for side in (before, after))
        checkout = project.commit(before).write(after).checkout()
        code, run.suite, run.told = read_changed_code(checkout), Suite(checkout, claim), []
        edits = ChangeEdits(checkout, code)
        run.runner = runner.UndoRunner(
            checkout, run.suite, edits, code.symbols, {}, lambda *told: run.told.append(told)
        )
        run.others = candidates(code.symbols, {}, False)
        return [run.runner.evidence(*each, run.others, handed_over) for each in run.runner.run()]

    return run


def outline(mutants):
    return sorted((each.status, *(line[2:].strip() for line in each.excerpt.splitlines()[-1:])) for each in mutants)


def test_a_survivor_speaks_for_the_smaller_undos_within_it(undos):
    [undo] = undos(PAIR.format(1, 2), PAIR.format(3, 4), "f()")
    assert (undo.symbol, undo.line, undo.operator, undo.on_changed_line) == (f"{PATH}::f", 2, "undo", True)
    assert (undo.status, undo.ran_by, undo.ran_by_count, undo.rewrite) == ("survived", tuple("abc"), 4, None)
    assert undo.patch.startswith(f"diff --git a/{PATH} b/{PATH}\n")
    assert undo.excerpt == "- return 3, 4\n+ return 1, 2"
    assert "-    return 3, 4\n+    return 1, 2\n" in undo.patch and "`3`" in undo.description
    assert (len(undos.suite.patches), undos.told) == (1, [("Undoing edits", 1, 1)])


def test_a_killed_undo_is_taken_apart(undos):
    found = undos(PAIR.format(1, 2), PAIR.format(3, 4), "f()[0] == 3")
    assert outline(found) == [("killed", "return 1, 2"), ("killed", "return 1, 4"), ("survived", "return 3, 2")]
    assert {each.killed_by for each in found} == {TEST, None}
    first, likely = ([patch.id for patch in patches] for patches in undos.runner.first_patches())
    assert (len(first), first + likely) == (1, [patch.id for patch in undos.suite.patches])
    assert {patch.near[0].id for patch in undos.suite.patches} == {f"{PATH}::f"}


@pytest.mark.parametrize(("claim", "statuses"), [("f() == g()", ["survived"]), ("f() == g() == 2", ["killed"] * 2)])
def test_undos_that_fail_only_without_each_other_survive_as_one(undos, claim, statuses):
    assert [each.status for each in undos(TWO.format(1, 1), TWO.format(2, 2), claim)] == statuses


def test_an_undo_that_does_not_fit_is_not_run(undos):
    code = "def f():\n    return {}\n"
    before = {"post/old/n.py": "from . import rates\n" + code.format("rates.A"), PATH: "A = 1\n"}
    [undo] = undos(before, {"post/old/n.py": "from . import rates\n", PATH: "A = 1\n" + code.format(1)}, "f()")
    assert (undo.status, undos.suite.patches, undos.runner.first_patches()) == ("undetermined", [], ([], []))
    assert undo.note.endswith("it uses rates, which is not there.")


def test_an_undo_outside_the_bodies_is_near_no_function(undos):
    undos("def f(a=1):\n    return a\n", "def f(a=2):\n    return a\n", "f()")
    assert [patch.near for patch in undos.suite.patches] == [()]


def test_a_data_file_is_undone_row_by_row(undos):
    before, after = ({"post/rates.json": f'{{"a": {a},\n"b": {b}}}'} for a, b in ((1, 2), (3, 4)))
    found = undos(before, after, "b'3' in data")
    assert sorted((each.status, each.line) for each in found) == [("killed", 1), ("killed", 1), ("survived", 2)]
    assert len({patch.id for patch in undos.suite.patches}) == 3


def test_a_patch_keeps_its_name_through_a_comment_elsewhere(undos):
    names = []
    for comment in ("", "# Why.\n"):
        undos(PAIR.format(1, 2), comment + PAIR.format(3, 2), "f()")
        names += [patch.id for patch in undos.suite.patches]
    assert names[0] == names[1]


@pytest.mark.parametrize(
    ("code", "old_claim", "pinned_by"),
    [
        *(
            (code, "f()[0] == 1", f"{TEST}[1]")
            for code in ("assertion-changed", "assertion-disabled", "subject-replaced", "test-adapted", "test-skipped")
        ),
        ("test-removed", "f()[0] == 9", None),
        ("test-removed", "f()[1] == 2", None),
        ("hook-changed", "f()[0] == 1", None),
    ],
)
def test_a_test_of_the_base_that_a_reviewer_sees_may_speak_for_an_undo(undos, code, old_claim, pinned_by):
    shown = [HarnessEdit(code=code, subject=test, summary="") for test in (TEST, "tests/test_gone.py::test_it")]
    before, after = ({PATH: PAIR.format(n, 2), "tests/test_m.py": claim} for n, claim in ((1, old_claim), (3, "f()")))
    [undo] = undos(before, after, "f()", shown)
    assert undo.pinned_by == pinned_by
    assert undos.suite.reruns[:1] == [[f"{TEST}[1]", TEST]] * (code != "hook-changed")


LONG = "def f(a, b):\n    if a > b + 0.5:\n        return a\n    return b\n\ndef g():\n    return 1\n"
TESTED = "(f(1, 0), f(0, 1), f(0.5, 0), f(0.4, 0)) == (1, 1, 0, 0)"
THROUGH_HELPER = "def f(a, b):\n    return _pick(a, b)\n\ndef _pick(a, b):\n"
THROUGH_HELPER += "    if not a > b + 0.5:\n        return b\n    else:\n        return a\n\ndef g():\n    return 1\n"


@pytest.mark.parametrize(("claim", "is_rewrite"), [(TESTED, True), ("f(1, 0) == 1", False)])
def test_a_rewrite_counts_only_if_the_old_code_was_tested(undos, claim, is_rewrite):
    [undo] = undos(LONG, THROUGH_HELPER, claim)
    assert bool(undo.rewrite) == is_rewrite
    if is_rewrite:
        new = [each.id for each in undos.others if each.on_changed_line and not each.suppressed]
        assert (list(undo.rewrite.mutants), undo.rewrite.pure_parts_differ) == (new, False)


def test_a_rewrite_whose_pure_parts_differ_is_marked_and_has_only_its_own_mutants(undos):
    before = "def f(a):\n    n = 0\n    for x in a:\n        n += x\n    return n\n\ndef g():\n    return 1\n"
    rewritten, edited = undos(before, "def f(a):\n    return sum(a)\n\ndef g():\n    return 2\n", "f([2, 3]) == 5")
    assert (rewritten.rewrite.pure_parts_differ, edited.rewrite) == (True, None)
    own = [each for each in undos.others if each.symbol.id == rewritten.symbol and each.on_changed_line]
    assert list(rewritten.rewrite.mutants) == [each.id for each in own if not each.suppressed]
    assert len({patch.id for patch in undos.suite.patches}) == len(undos.suite.patches) > 2


@pytest.mark.parametrize(("few", "likely"), [(2, 2), (1, 0)])
def test_only_a_small_changes_pieces_are_made_in_advance(undos, monkeypatch, few, likely):
    monkeypatch.setattr(runner, "FEW_EDITS", few)
    monkeypatch.setattr(runner, "MAX_EDITS", 2)
    undos(PAIR.format(1, 2), PAIR.format(3, 4), "f()")
    assert len(undos.runner.first_patches()[1]) == likely


def test_too_many_edits_are_refused(undos, monkeypatch):
    monkeypatch.setattr(runner, "MAX_EDITS", 1)
    with pytest.raises(UnmeasurableError, match="too many edits") as raised:
        undos(PAIR.format(1, 2), PAIR.format(3, 4), "f()")
    assert (raised.value.code, raised.value.evidence) == ("past-limit", "It makes 2 edits to old code; the limit is 1.")
