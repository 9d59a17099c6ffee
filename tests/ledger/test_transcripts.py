"""What the ledger commands print, of a whole ledger and of a damaged one."""

import json

import pytest

from office import FAILING, GOOD
from tracegate_contracts.refusal import DamagedLedgerError
from tracegate_envelope.ledger.chain import ORIGIN, Head, canonical, check_against, hash_of, verify_export


def test_a_whole_ledger(found, screen, calendar, expect):
    office = found("coverage.min = 70", reviewers=())
    for command in ("show", "verify", "checkpoint"):
        screen.run(office, f"ledger {command}")
    office.write(GOOD).check()
    calendar.wait(days=2)
    excluded = json.dumps([f"folder{number}/" for number in range(9)])
    office.on_main({"tracegate.toml": f"crap.limit = 12\nexclude = {excluded}"}, "Loosen", "Cy <cy@example.org>")
    office.write(FAILING).check()
    (office.root.parent / "export").write_text(office.ask("ledger", "export").out)
    for command in (
        "show",
        "show --limit 1",
        "show --since 1d --decision retry",
        "show --since 2030-01-03T00:00+01:00 --actor cy --format json",
        "show --since yesterday",
        "verify",
        "verify --format json",
        "verify --file ../export",
        "verify --checkpoint 3",
        "checkpoint --format json",
        "set-aside --reason Why",
    ):
        screen.run(office, f"ledger {command}")
    expect(str(screen))


def test_a_damaged_ledger(found, screen, expect):
    office = found(reviewers=())
    office.write(GOOD).check()
    office.sql("UPDATE records SET body = 'x'")
    (office.root.parent / "export").write_text("{}\n")
    for command in ("show", "verify", "verify --format json", "verify --file ../export"):
        screen.run(office, f"ledger {command}")
    screen.check(office)
    screen.run(office, "ledger set-aside --reason 'The disk failed.'", typed="y\n")
    screen.ledger(office)
    for script in ("UPDATE latest SET state = 'x'", "UPDATE records SET subject = 'x'", "DELETE FROM records"):
        office.sql(script)
        screen.run(office, "ledger verify --format json")
    office.ledger.file.unlink()
    screen.run(office, "ledger set-aside --reason Gone --format json", typed="y\n")
    expect(str(screen))


def chained(*numbers, previous=ORIGIN):
    for seq in numbers:
        record = {"seq": seq, "previous": previous}
        previous = hash_of(canonical(record))
        yield json.dumps(record | {"hash": previous}).encode()


@pytest.mark.parametrize(
    ("lines", "first_bad", "fault"),
    [
        ([*chained(1, 3)], 2, "record 2 was dropped or moved: 3 is in its place"),
        ([*chained(1, previous="x")], 1, "record 1 was rewritten: record 1 does not follow from it"),
        ([*chained(1, 2), b" ", *chained(3)], 2, "record 2 was rewritten: record 3 does not follow from it"),
        ([*chained(1), b"[]"], 2, "record 2 was edited: it does not match its hash"),
    ],
)
def test_a_broken_chain_names_its_first_bad_record(lines, first_bad, fault):
    with pytest.raises(DamagedLedgerError) as raised:
        verify_export(lines)
    assert (raised.value.seq, raised.value.fault) == (first_bad, fault)


@pytest.mark.parametrize(
    ("hashes", "trail", "first_bad", "fault"),
    [
        (["aa", "xx", "yy"], ["a", "b", "c"], 2, "it was rewritten with fresh hashes from record 2 on"),
        (["aa"], ["a", "b", "c"], 2, "it is cut off from record 2 on, where the checkpoint has 3"),
        (["aa", "xx", "yy"], [], 3, "record 3 differs from the checkpoint, so it or an earlier one was rewritten"),
    ],
)
def test_a_checkpoint_shows_where_the_chain_leaves_it(hashes, trail, first_bad, fault):
    with pytest.raises(DamagedLedgerError) as raised:
        check_against(Head(3, "cc"), hashes, trail)
    assert (raised.value.seq, raised.value.fault) == (first_bad, fault)
