import base64
import json
import subprocess
import time

import pytest

from office import FAILING, GOOD, UNSURE, Office, faults, marked
from tracegate_envelope.check import evidence

OTHER = {"post/rates.txt": "unsure, and otherwise\n"}


def test_a_hand_off_is_queued_once_and_a_newer_change_supersedes_it(office):
    first = office.write(UNSURE).check().case
    assert office.check().decision == "escalate"
    assert office.queue() == [first]
    office.commit().shell("git checkout -qb second")
    office.write(OTHER).check()
    third = office.write({"more.txt": "x"}).check().case
    assert office.queue() == [first, third]
    office.write(FAILING).check()
    assert office.queue() == [first]


def test_a_full_queue_or_a_passed_deadline_defers_and_silence_allows_nothing(found, calendar):
    office = found("review.capacity = 1")
    first = office.commit(UNSURE).check().case
    office.shell("git checkout -qb second")
    assert (office.commit(OTHER).check().decision, office.queue()) == ("defer", [first])
    calendar.wait(days=400)
    assert office.check().decision == "escalate"
    office.shell("git checkout -q work")
    assert office.check().decision == "defer"
    assert office.review("approve").status == 0
    assert office.check().decision == "allow"


def test_an_approval_changes_the_decision_and_never_the_verdict_or_the_case(office):
    before = office.write(UNSURE).check()
    office.review("approve", before.case[:6])
    assert office.queue() == []
    after = office.check()
    assert (after.verdict, after.decision, after.case) == ("UNDETERMINED", "allow", before.case)


def test_a_fresh_clone_honours_a_signed_review_even_after_a_rebase(office):
    office.commit(UNSURE).review("approve")
    office.commit().on_main({"elsewhere.txt": "x"})
    office.shell("git rebase -q main")
    assert office.clone("ci").check().decision == "allow"


def test_a_merged_review_is_history_and_can_be_deleted(office):
    office.write(UNSURE).review("approve")
    office.commit().shell("git branch -f main")
    assert office.write(OTHER).check().authority.reviews[0].fault == "another-change"
    assert office.clone("ci").write(OTHER).check().authority.reviews == ()
    office.shell("git checkout -q .; git rm -rq .tracegate")
    assert office.check().change.files == ()


def edit_payload(office, calendar):
    (file,) = office.reviews()
    envelope = json.loads(file.read_text())
    payload = base64.b64decode(envelope["payload"]).replace(b"ana says so", b"ana insists")
    file.write_text(json.dumps(envelope | {"payload": base64.b64encode(payload).decode()}))


def add_cargo(office, calendar):
    (file,) = office.reviews()
    file.write_text(json.dumps(json.loads(file.read_text()) | {"cargo": "import os"}))


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (edit_payload, "edited"),
        (add_cargo, "malformed"),
        (lambda office, _: office.reviews()[0].unlink(), "no-file"),
        (lambda office, _: office.on_main({"tracegate.toml": office.policy(reviewers=["bo"])}), "unlisted-key"),
        (lambda office, _: office.on_main({"tracegate.toml": office.policy("crap.limit = 9")}), "another-policy"),
        (lambda office, _: office.write(OTHER), "another-change"),
        (lambda office, _: office.shell("chmod +x post/rates.txt"), "another-change"),
        (lambda office, _: office.shell("touch .git/flaky"), "unseen-finding"),
        (lambda _, calendar: calendar.wait(days=7), "expired"),
    ],
)
def test_a_spoilt_review_does_not_count_and_the_report_says_why(office, calendar, spoil, fault):
    office.write(UNSURE).review("approve")
    spoil(office, calendar)
    report = office.check()
    assert (report.decision, fault in faults(report)) == ("escalate", True)
    assert any("does not count" in note for note in report.notes)


def test_a_key_that_the_change_itself_lists_does_not_count(office, tmp_path):
    forged = tmp_path / "forged.toml"
    forged.write_text(office.policy(reviewers=["eve"]))
    office.write(UNSURE, {"tracegate.toml": forged.read_text()})
    assert office.review("approve", by="eve").status == 1
    assert office.review("approve", office.check(policy=forged).case, "--policy", forged, by="eve").status == 0
    assert (office.check().decision, faults(office.check())) == ("escalate", {"unlisted-key"})


def test_only_an_override_lifts_a_fail(office):
    assert office.write(FAILING).review("approve").status == 1
    assert office.check().decision == "retry"
    office.review("override")
    assert office.check().decision == "allow"


def test_a_check_that_stopped_early_cannot_be_overridden(office, monkeypatch):
    def tests_alone(checkout, options):
        yield next(marked(checkout, options)).adding(harness_edits=None)

    monkeypatch.setattr(evidence, "cached_or_measured", tests_alone)
    said = office.review("override", office.write(FAILING).check(fail_fast=True).case)
    assert (said.status, "stopped at its first failures" in said.err) == (1, True)


def test_nothing_lifts_a_hard_fail(found):
    office = found('hard = ["tests"]').write(FAILING)
    said = office.review("override")
    assert (said.status, "hard" in said.err, office.reviews()) == (1, True, [])


def test_a_change_that_could_not_be_read_is_not_queued_and_cannot_be_approved(office):
    office.shell("git checkout -q --orphan apart && git commit -qm apart")
    report = office.check()
    assert (report.change.known, office.queue()) == (False, [])
    assert [office.review(verb, report.case).status for verb in ("approve", "override")] == [1, 1]


def test_a_rejection_stops_even_a_pass_until_its_author_withdraws_it(office, calendar):
    office.write(GOOD).review("reject", None, "--unless", "a changelog entry")
    office.review("approve", by="bo")
    for file in office.reviews():
        file.unlink()
    calendar.wait(days=30)
    report = office.check()
    assert (report.verdict, report.decision) == ("PASS", "stop")
    assert any("a changelog entry" in note for note in report.notes)
    assert f"review withdraw {report.case}" in office.ask("review", "show", report.case).out
    assert (office.review("withdraw", by="bo").status, office.review("withdraw").status) == (1, 0)
    assert office.check().decision == "allow"


def test_withdrawing_a_rejection_requeues_the_case_and_revives_no_earlier_approval(office):
    case = office.write(UNSURE).check().case
    for verb in ("approve", "reject", "withdraw"):
        office.review(verb, case)
    assert (office.queue(), office.check().decision) == ([case], "escalate")


def test_a_ledger_that_has_seen_a_rejections_file_keeps_it(office):
    office.write(GOOD).review("reject")
    clone = office.commit().clone("other")
    assert clone.check().decision == "stop"
    clone.shell("git rm -rq .tracegate")
    assert clone.check().decision == "stop"


def test_an_unsigned_review_needs_a_terminal_and_stays_in_its_clone(found):
    office = found(reviewers=())
    approve = ("review", "approve", office.commit(UNSURE).check().case, "--reason", "fine")
    assert (office.ask(*approve).status, office.ask(*approve, typed="no\n").status) == (1, 1)
    assert office.ask(*approve, typed="y\n").status == 0
    assert (office.check().decision, office.clone("ci").check().decision) == ("allow", "escalate")
    assert faults(office.write(OTHER).check()) == {"another-change"}


@pytest.mark.parametrize(
    "commit",
    ["git commit -qm a --author 'Ana <ANA@example.org>'", "git commit -qm a -m 'Co-authored-by: A <ana@example.org>'"],
)
def test_an_author_cannot_review_independently(found, commit):
    office = found("review.independent = true").write(UNSURE)
    office.shell(f"git add -A; {commit}")
    assert (office.review("approve").status, office.review("approve", by="bo").status) == (1, 0)
    office.shell("git add -A; git commit -qm review --author 'Bo <bo@example.org>'")
    assert office.clone("ci").check().decision == "allow"


def test_a_review_stops_counting_once_its_reviewer_turns_out_to_be_the_author(found):
    office = found("review.independent = true").write(UNSURE)
    office.review("approve")
    office.shell("git add -A; git commit -qm a --author 'Ana <ana@example.org>'")
    assert faults(office.check()) == {"author"}


def test_a_case_from_an_older_policy_is_refused(office):
    case = office.write(UNSURE).check().case
    office.on_main({"tracegate.toml": office.policy("crap.limit = 9")})
    said = office.review("approve", case)
    assert (said.status, "crap.limit: 10 -> 9" in said.err) == (1, True)


def test_a_key_in_ssh_agent_signs(office, keys, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("a")
    (folder / "ana.pub").write_text((keys / "ana.pub").read_text())
    monkeypatch.setenv("SSH_AUTH_SOCK", str(folder / "s"))
    approve = ("review", "approve", office.write(UNSURE).check().case, "--reason", "ok", "--key", folder / "ana.pub")
    with subprocess.Popen(["ssh-agent", "-D", "-a", folder / "s"], stdout=subprocess.PIPE) as agent:
        try:
            while not (folder / "s").exists() and agent.poll() is None:
                time.sleep(0.01)
            assert office.ask(*approve).status == 2
            subprocess.run(["ssh-add", "-q", keys / "ana"], check=True)
            assert office.ask(*approve).status == 0
        finally:
            agent.terminate()
    assert office.check().decision == "allow"


@pytest.fixture
def from_ci(office, tmp_path):
    office.commit(UNSURE).clone("ci").ask("check", "--output", f"json:{tmp_path / 'report.json'}")
    return tmp_path / "report.json"


def test_a_reviewer_approves_from_cis_report_without_checking_the_change_out(office, from_ci):
    reviewer = office.clone("reviewer", branch="main")
    case = reviewer.data("review", "import", from_ci)["case"]
    assert reviewer.queue() == [case]
    assert reviewer.data("review", "show", case)["diff"] == {"post/rates.txt": "@@ -0,0 +1 @@\n+unsure"}
    reviewer.review("approve", case)
    office.shell("cp -r ../reviewer/.tracegate .")
    assert office.check().decision == "allow"


@pytest.mark.parametrize(
    "forge",
    [
        lambda report: report["change"]["entries"][0]["after"].update(blob="e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"),
        lambda report: report["change"].update(files=["README.md"]),
        lambda report: report["change"].update(folder=".."),
        lambda report: report.update(case="0" * 12),
        lambda report: report.update(verdict="PASS"),
        lambda report: report.update(policy_version="sha256:0"),
    ],
)
def test_a_report_that_does_not_add_up_is_not_imported(office, from_ci, forge):
    forge(report := json.loads(from_ci.read_text()))
    from_ci.write_text(json.dumps(report))
    assert (office.ask("review", "import", from_ci).status, office.queue()) == (1, [])


def test_an_import_needs_the_content_that_the_digest_covers(office, from_ci):
    office.shell("git clone -q --no-local --single-branch -b main . ../reviewer")
    said = Office(office.root.with_name("reviewer"), office.keys).ask("review", "import", from_ci)
    assert (said.status, "git fetch" in said.err) == (1, True)


@pytest.mark.parametrize(
    "args", ["show 0000", "import tracegate.toml", "import gone.json", "approve 0000 --reason x", "reject 0000"]
)
def test_a_wrong_call_exits_2(office, args):
    assert office.ask("review", *args.split()).status == 2


def test_the_change_that_adopts_the_gate_is_told_how_it_gets_merged(office):
    office.shell("git checkout -q main; git rm -q tracegate.toml; git commit -qm none")
    report = office.write(UNSURE, {"tracegate.toml": office.policy()}).check()
    assert any("an administrator merges it" in note for note in report.notes)
