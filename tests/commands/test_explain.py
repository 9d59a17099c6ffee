"""What `explain` prints of a finding or a mutant of the last check."""

from invariants.samples import edit, symbol
from office import GOOD
from reports import advisory, altered
from tracegate_contracts.evidence import Evidence, Suite, Witness
from tracegate_envelope.check import evidence


def test_each_kind_of_id(office, screen, monkeypatch, expect):
    def measured(checkout, options):
        tested = Witness(
            call="postage(21)", original="3", mutant="1", test="def test_postage():\n    assert postage(21) == 3\n"
        )
        mutants = [
            altered(1, witness=tested),
            altered(2, witness=tested, operator="undo", description="the edit is undone"),
            altered(3, "killed", killed_by="test_postage"),
            altered(4, "suppressed", note="equivalent", id="0303f0f0f0"),
            altered(5, witness=tested.model_copy(update={"test": None})),
            *(altered(6 + number, searched=how) for number, how in enumerate(("no", "recorded", "varied"))),
            advisory(9),
        ]
        edits = [edit("test-lost", before="\n".join(f"assert {number}" for number in range(25)))]
        suite = Suite(passed=1, skipped=0)
        yield Evidence(
            change=checkout.change, symbols=[symbol()], suite=suite, mutants=mutants, harness_edits=edits, duplicates=()
        )

    monkeypatch.setattr(evidence, "cached_or_measured", measured)
    lost = next(each for each in office.write(GOOD).check().findings if each.code == "test-lost")
    names = [
        "[0101]",
        "0202",
        "03030",
        "0303F",
        "0505",
        "0606",
        "0707",
        "0808",
        "0909",
        "0303",
        "010",
        "0101 --format json",
    ]
    for name in names:
        screen.run(office, f"explain {name}")
    screen.run(office.write({"more.txt": ""}), f"explain {lost.id}")
    expect(str(screen))
