"""From verdicts to decisions and exit statuses, and the records and mandates that go with them."""

from itertools import product

import pytest

from tracegate_contracts.decision import Decision, Situation, decide
from tracegate_contracts.mandate import Mandate, MandateState, Standing
from tracegate_contracts.record import Entry
from tracegate_contracts.refusal import DamagedLedgerError, LedgerError
from tracegate_contracts.report import Report
from tracegate_contracts.verdict import Finding, Judgment, Verdict, conjunction

WORDS = {"reason": "-", "evidence": "-", "remedy": "-"}


def finding(invariant, verdict, **words):
    return Finding(id="3fa91c", invariant=invariant, verdict=verdict, code="wrong", **WORDS | words)


@pytest.mark.parametrize(
    ("verdicts", "joint"),
    [("", "PASS"), ("PASS", "PASS"), ("PASS UNDETERMINED", "UNDETERMINED"), ("UNDETERMINED FAIL PASS", "FAIL")],
)
def test_nothing_offsets_a_fail_or_an_unknown(verdicts, joint):
    assert conjunction(map(Verdict, verdicts.split())) is Verdict(joint)


def test_each_invariant_has_the_verdict_of_its_own_findings():
    findings = finding("crap", "UNDETERMINED"), finding("tests", "FAIL")
    judgment = Judgment(in_force=("tests", "coverage", "crap"), findings=findings)
    assert judgment.verdict is Verdict.FAIL
    assert judgment.invariants == {"tests": "FAIL", "coverage": "PASS", "crap": "UNDETERMINED"}


@pytest.mark.parametrize("part", WORDS)
def test_every_finding_has_a_reason_evidence_and_a_remedy(part):
    with pytest.raises(ValueError, match=part):
        finding("tests", "FAIL", **{part: ""})


@pytest.mark.parametrize(
    ("verdict", "facts", "decision"),
    [
        ("PASS", "", "allow"),
        ("FAIL", "", "retry"),
        ("UNDETERMINED", "", "escalate"),
        ("PASS", "rejected unauthorised reviewed", "stop"),
        ("PASS", "unauthorised reviewed", "escalate"),
        ("FAIL", "unauthorised", "escalate"),
        ("UNDETERMINED", "unauthorised waiting", "escalate"),
        ("FAIL", "reviewed", "allow"),
        ("UNDETERMINED", "reviewed waiting", "allow"),
        ("FAIL", "waiting", "retry"),
        ("UNDETERMINED", "waiting", "defer"),
        ("PASS", "held waiting", "defer"),
        ("PASS", "held", "escalate"),
        ("PASS", "held reviewed", "allow"),
    ],
)
def test_the_decision_is_the_first_row_that_fits(verdict, facts, decision):
    assert decide(Verdict(verdict), Situation(**dict.fromkeys(facts.split(), True))) == decision


def test_without_a_mandate_or_a_review_the_verdict_alone_decides():
    assert Situation() == (False,) * 5
    assert {verdict: decide(verdict) for verdict in Verdict} == {
        "PASS": "allow",
        "FAIL": "retry",
        "UNDETERMINED": "escalate",
    }


def test_only_a_review_allows_what_did_not_pass():
    situations = [Situation(*facts) for facts in product([False, True], repeat=len(Situation._fields))]
    allowing = [s for s in situations for v in (Verdict.FAIL, Verdict.UNDETERMINED) if decide(v, s) == "allow"]
    assert {(s.reviewed, s.rejected, s.unauthorised) for s in allowing} == {(True, False, False)}


@pytest.mark.parametrize(
    ("decision", "status"), [("allow", 0), ("retry", 1), ("stop", 1), ("defer", 3), ("escalate", 3)]
)
def test_the_exit_status_follows_the_decision_unless_the_gate_only_observes(decision, status):
    reports = [Report.model_construct(decision=Decision(decision), mode=mode) for mode in ("auto", "observe", "off")]
    assert [report.exit_status for report in reports] == [status, 0, 0]


def test_a_later_entry_repeats_what_its_subject_is_but_not_what_was_done():
    first = Entry.model_construct(**{name: name for name in Entry.model_fields})
    later = first.then("approve", "Meant.", after="approved", branch="renamed")
    assert later.model_dump(exclude_defaults=True, warnings=False) == {
        **{name: name for name in ("subject", "case", "mandate", "root", "base", "change_digest", "policy_version")},
        **{name: name for name in ("verdict", "invariants", "attempts_left", "reviews_needed", "attachment")},
        "transition": "approve",
        "reason": "Meant.",
        "after": "approved",
        "branch": "renamed",
    }


def test_a_damaged_ledger_names_the_fault_and_the_way_out():
    error = DamagedLedgerError("record 7 was altered", 7)
    assert isinstance(error, LedgerError)
    assert (error.fault, error.seq) == ("record 7 was altered", 7)
    assert str(error) == (
        "The ledger is damaged: record 7 was altered. It allows nothing until it is restored, "
        "or a person runs `tracegate ledger set-aside --reason TEXT`."
    )


def test_a_mandate_reaches_its_artifacts_by_their_literal_names():
    mandate = Mandate.model_construct(scope=("shop/*.py",), expect={"pages/[id].md": None})
    assert mandate.reach == ("shop/*.py", "pages/[[]id].md")


def test_only_an_active_mandate_is_live():
    assert [state for state in MandateState if Standing.model_construct(state=state).live] == ["active"]
