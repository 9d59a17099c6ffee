from oversight.history import evidence_of, record
from oversight.simulation import promoted
from tracegate_contracts.policy import Policy


def good(*span, **more):
    return [(evidence_of(number, **more), "good") for number in range(*span)]


def test_the_fifty_ninth_right_allow_earns_a_proposal_and_no_edit(found):
    office = found('mode = "observe"')
    assert "needs 59 more cases" in office.ask("policy", "promote").out
    *_, last = record(office, [*good(58), (evidence_of(58), None)])
    said = office.ask("policy", "promote")
    assert (said.status, "needs 1 more case," in said.out) == (1, True)
    assert office.signed("review", "audit", last, "--outcome", "good").status == 0
    files, said = office.files(), office.ask("policy", "promote")
    assert (said.status, '+ mode = "auto"' in said.out, office.files()) == (0, True, files)
    assert office.data("policy", "promote", "--sequential")["more_cases_needed"] == 72 - 59
    office.signed("review", "audit", last, "--outcome", "bad")
    assert office.data("policy", "promote")["more_cases_needed"] == 93 - 59


def test_fails_repeats_and_other_policy_versions_do_not_pad_the_count(office):
    record(office, good(2) * 2 + [(evidence_of("weak", covered=1), "bad")])
    record(office, good(10, 14), Policy(mode="observe"))
    assert office.data("policy", "promote")["n"] == 2


def test_a_target_of_nought_cannot_be_met(found):
    said = found("promotion.wrong-allows = 0").ask("policy", "promote")
    assert (said.status, "No number of cases" in said.out) == (1, True)


def test_a_gate_that_is_no_better_than_the_target_is_promoted_at_most_one_time_in_twenty():
    assert all(promoted(0.05, looks=[n]) <= 0.05 for n in (59, 100))
    assert promoted(0.05, looks=range(1, 301), sequential=True, teams=2000) <= 0.05
    # What the manual warns of.
    assert promoted(0.05, looks=range(1, 301), teams=2000) > 0.1


def test_a_good_gate_is_promoted():
    assert promoted(0.005, looks=range(1, 301), sequential=True, teams=1000) > 0.9
