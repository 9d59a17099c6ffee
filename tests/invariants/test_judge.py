"""Which invariants are in force, and what missing evidence comes to."""

import pytest

from invariants.samples import JUDGE, change, codes, gap, judged, said, symbol, work

ALWAYS = ("tests", "coverage", "crap", "duplication", "discrimination", "integrity")
NOTHING = dict.fromkeys(["symbols", "suite", "duplicates", "harness_edits"])


def unknowns(policy="", **measured):
    return [name for name, verdict in judged(policy, **measured).invariants.items() if verdict == "UNDETERMINED"]


def test_a_sound_change_passes_the_six_invariants():
    assert judged().invariants == dict.fromkeys(ALWAYS, "PASS")


@pytest.mark.parametrize(
    ("policy", "measured", "further"),
    [
        ("", {"mandate": work()}, ["mandate"]),
        ('zones.red = ["pay"]', {}, ["zones"]),
        ('zones.yellow = ["pay"]', {}, ["zones"]),
        (JUDGE, {"validators": [said("PASS")]}, ["judge"]),
        (f'mode = "off"\n{JUDGE}', {}, []),
    ],
)
def test_further_invariants_appear_when_in_force(policy, measured, further):
    assert judged(policy, **measured).invariants == dict.fromkeys([*ALWAYS, *further], "PASS")


@pytest.mark.parametrize(
    ("measured", "unknown"),
    [
        ({"suite": None}, ["tests"]),
        ({"symbols": None}, ["coverage", "crap", "duplication", "discrimination"]),
        ({"symbols": [symbol(coverage=None)]}, ["coverage", "crap"]),
        ({"symbols": [symbol(mutated=False)]}, ["discrimination"]),
        ({"duplicates": None}, ["duplication"]),
        ({"harness_edits": None}, ["integrity"]),
        ({"mandate": work(paths=None)}, ["mandate"]),
        ({"gaps": [gap("tests", "mandate", "unheard-of")]}, ["tests", "mandate", "unheard-of"]),
    ],
)
def test_no_evidence_no_pass(measured, unknown):
    assert unknowns(**measured) == unknown


def test_an_empty_change_needs_no_evidence_but_an_unknown_one_does():
    assert unknowns(JUDGE, change=change(), **NOTHING) == []
    assert unknowns(JUDGE, change=change(known=False), **NOTHING) == [*ALWAYS, "judge"]


def test_a_mandate_binds_an_empty_change_too():
    assert codes(change=change(), mandate=work(lacking=[("plan.md", "missing")])) == ["artifact-missing"]


@pytest.mark.parametrize(
    ("path", "found"), [(None, ["no-pytest"]), ("post.py", ["no-pytest"]), ("mail.py", ["no-pytest", "not-measured"])]
)
def test_a_gap_takes_the_place_of_the_missing_results_that_it_explains(path, found):
    assert codes(symbols=[symbol(mutated=False)], gaps=[gap("discrimination", path=path)]) == found


def test_a_gap_hides_no_fail():
    assert codes(symbols=[symbol(missing=[11, 12, 13])], gaps=[gap("coverage")]) == ["no-pytest", "coverage-low"]


def test_a_symbol_without_a_result_hides_no_other():
    symbols = [symbol("first", coverage=None), symbol(missing=[11, 12, 13])]
    assert codes(symbols=symbols) == ["not-measured", "coverage-low", "not-measured"]
