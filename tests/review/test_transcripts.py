"""What a reviewer reads, from the queue to the receipt, and what the ledger keeps of it."""

import json

import pytest

from office import FAILING, GOOD, UNSURE
from tracegate.review import case_view
from tracegate_contracts.verdict import Finding


def test_an_approval(office, screen, expect):
    screen.run(office, "review")
    case = screen.check(office.write(UNSURE, {"post/stamps.txt": None}))
    for command in ("review", "review --format json list", f"review show {case} --key ana"):
        screen.run(office, command)
    assert office.ask("review", "show", case[:4].upper()).status == 0
    assert office.ask("review", "show", case[:3]).status == 2
    screen.run(office, f"review show {case} --full --format json")
    screen.run(office, f"review approve {case} --key ana --reason 'It is meant.'")
    screen.run(office, "review list")
    screen.check(office.commit())
    screen.run(office, f"review show {case}")
    screen.ledger(office)
    expect(str(screen))


def test_refusals(found, screen, expect):
    office = found("review.independent = true")
    case = screen.check(office.write(FAILING))
    for command in (
        f"review approve {case} --reason ok",
        f"review approve {case} --reason ok --key eve",
        f"review approve {case} --reason ok --key missing",
        f"review approve {case} --reason ok --key ana",
        f"review approve {case} --reason ' ' --key ana",
        f"review withdraw {case} --reason ok --key ana",
        "review show nosuchcase",
        "review list --size 3",
        f"review override {case} --reason ok --key ana --format json",
    ):
        screen.run(office, command)
    screen.check(office)
    office.on_main({"tracegate.toml": office.policy("coverage.min = 72.5\nexclude = ['é']")})
    screen.run(office, f"review reject {case} --reason ok --key ana")
    screen.check(office)
    expect(str(screen))


def test_a_rejection_and_its_withdrawal(found, screen, expect):
    office = found(reviewers=())
    case = screen.check(office.write(UNSURE).commit())
    screen.run(office, f"review reject {case} --reason No")
    screen.run(office, f"review reject {case} --reason No", typed="n\n")
    screen.run(office, f"review reject {case} --reason 'Why?' --unless 'A test.'", typed=" Y\n")
    screen.check(office)
    screen.run(office, f"review show {case}")
    screen.run(office, f"review approve {case} --reason Fine", typed="yes\n")
    screen.run(office, f"review withdraw {case} --reason Sorry!", typed="y\n")
    screen.check(office)
    screen.run(office, f"review override {case} --reason Fine!", typed="y\n")
    screen.check(office)
    screen.check(office.write({"post/more.txt": "fine\n"}))
    screen.run(office, "ledger show")
    expect(str(screen))


def test_a_red_zone(found, screen, expect):
    office = found('zones = { red = ["rates.*"], quorum = 2 }')
    case = screen.check(office.write(GOOD).commit())
    screen.run(office, f"review approve {case} --reason ok --key ana")
    screen.check(office)
    screen.run(office, f"review show {case} --key bo")
    assert {"state": None, "reviews": None}.items() <= office.data("review", "show", case).items()
    screen.run(office, f"review reject {case} --reason no --key bo")
    screen.run(office, f"review show {case} --key ana")
    office.on_main({"tracegate.toml": office.policy('zones = { red = ["rates.*"], quorum = 2 }', ["ana"])})
    office.shell("rm -r .tracegate")
    screen.check(office)
    expect(str(screen))


def test_a_yellow_zone(found, screen, calendar, expect):
    office = found('zones = { yellow = ["post/"], notify = ["sh", "-c", "(cat; echo $TRACEGATE_CASE) > ../told"] }')
    case = screen.check(office.write(GOOD).commit())
    screen.note(office.shell("cat ../told"))
    screen.run(office, "review")
    screen.run(office, f"review show {case}")
    calendar.wait(days=1)
    screen.check(office)
    screen.run(office, "ledger show")
    expect(str(screen))


def test_notices_that_fail(found, screen, expect):
    office = found().write(GOOD, {"tell": "true\n"})
    for command in (["sh", "tell"], ["./missing"], ["false"], ["sh", "-c", "printf '%0300d!' 7 >&2; exit 4"]):
        office.on_main({"tracegate.toml": f'zones = {{ yellow = ["post/"], notify = {json.dumps(command)} }}'})
        screen.note(*(note.replace("0" * 298, "0…") for note in office.check().notes))
    screen.note(office.check().authority.reason)
    expect(str(screen))


def test_a_full_queue_and_a_deadline(found, screen, calendar, expect):
    office = found('review = { capacity = 1, deadline = "2h", expires = "1d" }')
    first = screen.check(office.write(UNSURE).commit())
    office.shell("git checkout -qb other main")
    second = screen.check(office.write({"post/other.txt": "unsure\n"}).commit())
    screen.run(office, "review")
    calendar.wait(hours=2)
    screen.run(office, "review")
    screen.run(office, f"review approve {first} --reason ok --key ana")
    office.shell("git checkout -q work && git branch -qD other")
    screen.run(office, f"review show {second}")
    calendar.wait(days=1)
    screen.check(office)
    calendar.wait(hours=2)
    screen.check(office)
    office.write({"post/rates.txt": "unsure again\n"})
    screen.run(office, f"review reject {first} --reason late --key bo --format json")
    expect(str(screen))


def test_an_import(office, screen, expect):
    report = office.write(UNSURE).commit().check().model_dump(mode="json")
    desk = office.clone("desk", "main")
    spoilt = {
        "verdict": {"verdict": "PASS"},
        "case": {"case": "other"},
        "policy": {"policy_version": "other"},
        "files": {"change": report["change"] | {"files": []}},
        "folder": {"change": report["change"] | {"folder": ".."}},
        "other": {"schema": "other"},
        "good": {},
    }
    for name, fields in spoilt.items():
        (desk.root.parent / f"{name}.json").write_text(json.dumps(report | fields))
        screen.run(desk, f"review import ../{name}.json")
    screen.run(desk, "review import ../missing.json")
    screen.ledger(desk)
    screen.run(desk, "review import ../good.json --format json")
    screen.run(desk, f"review show {report['case']}")
    screen.run(desk, f"review approve {report['case']} --reason ok --key bo")
    expect(str(screen))


def test_a_large_case(office, screen, expect):
    lines = "".join(f"\tline {number}\n" for number in range(1, 41))
    files = {f"post/{number:02}.txt": "unsure\n" if number < 6 else "fine\n" for number in range(13)}
    office.write(files, {"post/long.txt": f"start\n{lines}broken\n"}).shell("chmod +x post/00.txt")
    screen.run(office, f"review show {office.commit().check().case}")
    expect(str(screen))


@pytest.mark.parametrize(
    ("word", "codes"),
    [
        ("no longer check", "assertion-changed assertion-disabled doctest-changed snapshot-changed"),
        ("same thing", "test-adapted test-unreadable subject-replaced"),
        ("do without", "test-removed test-skipped"),
        ("own rules", "policy-changed"),
        ("tests run", "pytest-settings-changed coverage-settings-changed hook-changed plugin-changed harness-shadowed"),
        ("still block", "ci-changed agent-hooks-changed"),
        ("exempt", "new-pragma new-waiver"),
        ("could not measure", "outside-domain ignored-code unjudged-import reads-test-data"),
        ("in production", "test-aware-code equals-everything"),
        ("notice a bug", "mutant-undetermined"),
    ],
)
def test_each_kind_of_finding_puts_its_own_question(word, codes):
    assert all(word in case_view.question_of(Finding.model_construct(code=code)) for code in codes.split())
