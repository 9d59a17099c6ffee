"""From what a validator printed to the verdict, with no process."""

import json

import pytest

from tracegate_contracts.change import Change, ChangedFile, FileVersion
from tracegate_contracts.errors import UnmeasurableError, UsageError
from tracegate_contracts.evidence import Answer, Evidence, FailedTest, Gap, Suite, ValidatorRun
from tracegate_contracts.policy_errors import validate_policy
from tracegate_envelope.invariants import judge
from tracegate_validation.validators.answers import read_answer
from tracegate_validation.validators.program import Output

JUDGE = {"name": "judge", "command": ["./judge"]}
SURE = [ValidatorRun(name="judge", answer=Answer(verdict="PASS", confidence=1))]


def policy_with(**keys):
    return validate_policy({"validators": [JUDGE | keys]}, "the test")


def evidence_of(runs, path="a.txt", kind="data", mode="100644", **measured):
    file = ChangedFile(path=path, kind=kind, before=None, after=FileVersion(mode=mode, blob="1"))
    clean = {"symbols": (), "suite": Suite(passed=1, skipped=0), "duplicates": (), "harness_edits": ()}
    return Evidence(change=Change(base="b", files=[file]), validators=runs, **clean | measured)


def judged(printed, status=0, **keys):
    policy, out = policy_with(**keys), printed if isinstance(printed, str) else json.dumps(printed)
    try:
        run = ValidatorRun(name="judge", answer=read_answer(policy.validators[0], Output(status, out, "")))
    except UnmeasurableError as error:
        run = ValidatorRun(name="judge", trouble=Gap.of(error, ["judge"]))
    return judge(evidence_of([run]), policy)


@pytest.mark.parametrize(
    "printed",
    ["", "PASS", "[]", "{}", '{"verdict": "PASS"}\n{"verdict": "FAIL"}', "[" * 10**5, {"verdict": "fine"}]
    + [{"verdict": "PASS", "confidence": bad} for bad in (1.5, -1, "0.9", True, float("nan"))]
    + [{"verdict": "PASS", "findings": "none"}],
    ids=lambda printed: str(printed)[:40],
)
def test_bad_output_is_undetermined(printed):
    assert [(each.verdict, each.code) for each in judged(printed).findings] == [
        ("UNDETERMINED", "validator-bad-output")
    ]


@pytest.mark.parametrize(
    ("printed", "status", "keys", "verdict"),
    [
        ({"verdict": "PASS", "findings": ["a remark"]}, 0, {}, "PASS"),
        ({"verdict": "PASS"}, 1, {}, "UNDETERMINED"),
        ({"verdict": "FAIL"}, 1, {}, "FAIL"),
        ({"verdict": "FAIL"}, -9, {}, "UNDETERMINED"),
        ({"verdict": "UNDETERMINED", "confidence": 1}, 0, {}, "UNDETERMINED"),
        ({"verdict": "PASS", "confidence": 0.8}, 0, {"min-confidence": 0.8}, "PASS"),
        ({"verdict": "PASS", "confidence": 0.79}, 0, {"min-confidence": 0.8}, "UNDETERMINED"),
        ({"verdict": "FAIL", "confidence": 0}, 0, {"min-confidence": 0.8}, "UNDETERMINED"),
        ({"verdict": "PASS"}, 0, {"min-confidence": 0.8}, "UNDETERMINED"),
        ({"verdict": "FAIL"}, 0, {"min-confidence": 0.8}, "FAIL"),
        ({"verdict": "FAIL"}, 0, {"reads": "exit-status"}, "PASS"),
        ("", 1, {"reads": "exit-status"}, "FAIL"),
        ("", 2, {"reads": "exit-status"}, "UNDETERMINED"),
    ],
)
def test_answers(printed, status, keys, verdict):
    assert judged(printed, status, **keys).invariants["judge"] == verdict


def test_findings_of_any_shape_are_shown_and_named_apart():
    said = [{"path": "a.py", "line": 3, "message": "Wrong \ud800type."}, "No.", {"rule": 7, "line": "x"}, None]
    findings = judged({"verdict": "FAIL", "findings": said}).findings
    assert (findings[0].path, findings[0].line, findings[0].reason) == ("a.py", 3, "Wrong ?type.")
    assert (findings[1].reason, findings[2].evidence) == ("No.", '{"rule": 7, "line": "x"}')
    assert len({finding.id for finding in findings}) == 4


def test_full_confidence_lifts_nothing_and_no_answer_is_no_pass():
    failing = Suite(passed=0, skipped=0, failures=[FailedTest(id="t", path=None, line=None, message="no")])
    assert judge(evidence_of(SURE, suite=failing), policy_with()).verdict == "FAIL"
    assert judge(evidence_of([]), policy_with()).invariants["judge"] == "UNDETERMINED"
    assert judge(evidence_of([]), policy_with(paths=["*.js"])).invariants["judge"] == "PASS"


@pytest.mark.parametrize(
    ("path", "mode", "paths", "verdict"),
    [
        ("web/app.js", "100644", ["*.js"], "PASS"),
        ("web/app.js", "100644", [], "UNDETERMINED"),
        ("web/app.go", "100644", ["*.js"], "UNDETERMINED"),
        ("web/app.js", "120000", ["web/"], "UNDETERMINED"),
        ("web/app.pyc", "100644", ["web/"], "UNDETERMINED"),
    ],
)
def test_only_source_that_its_paths_name_joins_the_domain(path, mode, paths, verdict):
    gap = Gap(invariants=["coverage"], code="outside-domain", path=path, reason="r", evidence="e", remedy="r")
    assert judge(evidence_of(SURE, path, "foreign", mode, gaps=[gap]), policy_with(paths=paths)).verdict == verdict


@pytest.mark.parametrize(
    ("validators", "message"),
    [
        ([JUDGE | {"name": "tests"}], "already an invariant 'tests'"),
        ([JUDGE, JUDGE], "already an invariant 'judge'"),
        ([JUDGE | {"paths": ["!"]}], "no gitignore pattern"),
        ([JUDGE | {"reads": "exit-status", "min-confidence": 0.5}], "states no confidence"),
    ],
)
def test_a_policy_that_cannot_work_is_refused(validators, message):
    with pytest.raises(UsageError, match=message):
        validate_policy({"validators": validators}, "the test")
