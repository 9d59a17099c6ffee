import pytest

from invariants.samples import reference
from oversight.history import case_of, evidence_of, record
from tracegate_contracts.evidence import Answer, Duplicate, Gap, HarnessEdit, ValidatorRun
from tracegate_contracts.policy import Policy
from tracegate_envelope.oversight.case_history import read_histories
from tracegate_envelope.oversight.comparison import split
from tracegate_envelope.oversight.rejudging import Skip, rejudge

JUDGE = {"name": "judge", "command": ["./judge"]}


def gap(code, invariant="tests", path=None):
    return Gap(invariants=[invariant], code=code, path=path, reason="r", evidence="e", remedy="r")


def compared(office, rules, *flags):
    (office.root.parent / "candidate.toml").write_text(rules)
    return office.ask("policy", "compare", "../candidate.toml", *flags)


def sealed(office):
    return {history.case for history in split(read_histories(office.ledger))[1]}


def test_wins_losses_and_ties_are_scored_on_the_open_cases_alone(office, stats):
    kinds = [(8, "bad")] * 12 + [(8, "good")] * 4 + [(10, "good")] * 4
    names = record(office, [(evidence_of(name, covered), outcome) for name, (covered, outcome) in enumerate(kinds)])
    hidden = sealed(office)
    scores = [score for name, score in zip(names, [1] * 12 + [-1] * 4 + [0] * 4, strict=True) if name not in hidden]
    result = compared(office, "coverage.min = 90\npromotion.margin = 0.9", "--format", "json").json
    assert [result[key] for key in ("wins", "losses", "ties", "sealed")] == [9, 3, 3, 5]
    assert result["p"] == pytest.approx(stats.binomtest(9, 12).pvalue)
    assert result["lower_bound"] == pytest.approx(6 / 17 - stats.sem(scores))
    assert (result["result"], result["current"]["wrong_allows"]) == ("superior", 9)
    assert hidden.isdisjoint(result["won"] + result["lost"])
    assert "is non-inferior" in compared(office, "coverage.min = 70").out


def test_the_seal_is_fixed_and_opens_once_for_each_candidate(office):
    record(office, [(evidence_of(name, 8), "good") for name in range(8)])
    first = sealed(office)
    record(office, [(evidence_of(name, 8), "good") for name in range(12)], Policy(mode="observe"))
    assert (len(first), len(sealed(office))) == (2, 3)
    digests = {each.case: each.check.change_digest for each in read_histories(office.ledger)}
    assert {digests[case] for case in first} < {digests[case] for case in sealed(office)}
    result = compared(office, "coverage.min = 90", "--final", "--format", "json").json
    assert (set(result["lost"]), result["result"]) == (sealed(office), "not shown")
    again = compared(office, "# reworded\n[coverage]\nmin = 90", "--final")
    assert (again.status, again.out, "already read" in again.err) == (1, "", True)
    assert "read for 1 candidate before" in compared(office, "coverage.min = 91", "--final").out
    assert len(office.data("ledger", "show", "--transition", "unsealed")) == 2


def test_skips_are_never_scored_and_are_shown_for_each_policy(office):
    broken = [(evidence_of(name, gaps=[gap("suite-timeout")]), "good") for name in range(4)]
    record(office, broken + [(evidence_of(name), "good") for name in range(4, 8)])
    result = compared(office, '[[validators]]\nname = "new"\ncommand = ["x"]', "--format", "json").json
    assert (result["current"]["skipped"]["value"], result["candidate"]["skipped"]["value"]) == (0.5, 1)
    assert (result["n"], result["lower_bound"], result["result"]) == (0, None, "not measured")


def test_a_check_after_the_person_decided_is_not_used(office):
    record(office, [(evidence_of("one", covered=1), "bad"), (evidence_of("one", covered=10), None)])
    (history,) = read_histories(office.ledger)
    assert rejudge(history.stored(office.ledger), Policy()) == "FAIL"


def test_too_few_sealed_cases_do_not_use_up_the_final_reading(office):
    record(office, [(evidence_of(name), "good") for name in range(4)])
    said = compared(office, "coverage.min = 90", "--final")
    assert (said.status, "there are 1" in said.err) == (1, True)
    assert office.data("ledger", "show", "--transition", "unsealed") == []


def test_a_bad_candidate_is_a_wrong_call(office):
    assert compared(office, "coverage.mn = 1").status == office.ask("policy", "compare", "absent.toml").status == 2


UNSURE = {"validators": [ValidatorRun(name="judge", answer=Answer(verdict="PASS", confidence=0.6))]}
CRASHED = {"validators": [ValidatorRun(name="judge", trouble=gap("validator-crashed", "judge"))]}
ALIKE = {"duplicates": [Duplicate(id="d", symbol="post/a.py::f", other="old/b.py::g", other_line=1, similarity=0.9)]}
STOPPED = {"covered": 7, "gaps": [gap("stopped-early")]}


@pytest.mark.parametrize(
    ("then", "measured", "candidate", "expected"),
    [
        ({}, {"covered": 1}, {"preset": "legacy"}, "PASS"),
        ({}, {"covered": 1}, {"exclude": ["post/"]}, "PASS"),
        ({}, ALIKE, {"exclude": ["old/"]}, "PASS"),
        ({}, ALIKE, {"duplication": {"limit": 0.7}}, "FAIL"),
        ({}, {"broken_references": [reference(1)]}, {}, "FAIL"),
        ({}, {"broken_references": [reference(1)]}, {"exclude": ["label.py"]}, "PASS"),
        ({}, {"harness_edits": [HarnessEdit(code="test-removed", subject="t", summary="Gone.")]}, {}, "UNDETERMINED"),
        ({}, STOPPED, {}, "FAIL"),
        ({}, STOPPED, {"coverage": {"min": 70}}, Skip.STOPPED),
        ({}, {}, {"duplication": {"limit": 0.6}}, Skip.DUPLICATES),
        ({}, {}, {"tests": {"args": ["-x"]}}, Skip.TESTS),
        ({"preset": "legacy"}, {}, {}, Skip.MUTANTS),
        ({"exclude": ["post/"]}, {"kind": "excluded", "symbols": ()}, {}, Skip.EXCLUDED),
        ({"validators": [JUDGE]}, UNSURE, {"validators": [JUDGE | {"min-confidence": 0.7}]}, "UNDETERMINED"),
        ({"validators": [JUDGE]}, UNSURE, {"validators": [JUDGE | {"command": ["./other"]}]}, Skip.VALIDATOR),
        ({"validators": [JUDGE]}, CRASHED, {"validators": [JUDGE], "mode": "off"}, Skip.MACHINERY),
        ({"validators": [JUDGE]}, CRASHED, {}, "PASS"),
    ],
)
def test_a_case_is_judged_again_only_on_evidence_that_it_has(then, measured, candidate, expected):
    case = case_of(evidence_of("one", **measured), Policy.model_validate(then))
    assert rejudge(case, Policy.model_validate(candidate)) == expected
    assert rejudge(case._replace(evidence=None), Policy()) == Skip.NO_EVIDENCE
