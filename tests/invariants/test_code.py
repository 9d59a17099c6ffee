"""The invariants that judge symbols, at their limits and under both presets."""

import pytest

from invariants.samples import LEGACY, codes, duplicate, judged, mutant, symbol
from tracegate_contracts.evidence import Witness
from tracegate_envelope.check.ranking import ranked


@pytest.mark.parametrize(
    ("policy", "missing", "found"),
    [
        ("", [19, 20], []),
        ("coverage.min = 80.01", [19, 20], ["coverage-low (old)"]),
        ("coverage.min = 70", [11, 19, 20], []),
        ("", [11, 19, 20], ["coverage-low"]),
        ("", [18, 19, 20], ["coverage-low (old)"]),
        ("coverage.min = 0", range(11, 21), []),
        (LEGACY, range(13, 21), []),
        (LEGACY, [11], ["coverage-low"]),
    ],
)
def test_coverage(policy, missing, found):
    assert codes(policy, symbols=[symbol(missing=missing, base_complexity=1)]) == found


def test_a_new_function_has_no_old_debt():
    assert codes(symbols=[symbol(missing=[18, 19, 20])]) == ["coverage-low"]


@pytest.mark.parametrize(
    ("policy", "complexity", "on_base", "missing", "found"),
    [
        ("", 9, None, [19, 20], []),
        ("", 10, None, [], ["crap-high"]),
        ("crap.limit = 10.5", 10, None, [], []),
        # 25 * 0.2³ + 5
        ("crap.limit = 5.2", 5, None, [19, 20], ["crap-high"]),
        ("crap.limit = 5.21", 5, None, [19, 20], []),
        ("", 12, 12, [20], ["crap-high (old)"]),
        (LEGACY, 12, 12, [20], []),
        (LEGACY, 12, 13, [], []),
        (LEGACY, 12, 10, [], []),
        ("", 12, 10, [], ["crap-high (old)"]),
        (LEGACY, 13, 10, [], ["crap-high"]),
        (LEGACY, 10, 9, [], ["crap-high"]),
        # Over the limit for want of tests, and not by its complexity alone.
        (LEGACY, 7, 5, range(13, 21), []),
        (LEGACY, 12, None, [], ["crap-high"]),
        (LEGACY, 12, 12, [11], ["coverage-low", "crap-high"]),
    ],
)
def test_crap(policy, complexity, on_base, missing, found):
    assert codes(policy, symbols=[symbol(missing=missing, complexity=complexity, base_complexity=on_base)]) == found


@pytest.mark.parametrize("complexity", range(3, 10))
def test_the_coverage_that_a_remedy_asks_for_is_the_least_that_cures(complexity):
    [finding] = judged("coverage.min = 0", symbols=[symbol(missing=range(11, 21), complexity=complexity)]).findings
    least = next(cover for cover in range(101) if complexity**2 * (1 - cover / 100) ** 3 + complexity < 10)
    assert f"at least {least}% of it" in finding.remedy


@pytest.mark.parametrize(
    ("policy", "pair", "found"),
    [
        ("", duplicate(0.79), []),
        ("", duplicate(0.8), ["duplicate"]),
        ("duplication.limit = 0.9", duplicate(0.85), []),
        ("", duplicate(1, base_similarity=0.79), ["duplicate"]),
        ("", duplicate(1, base_similarity=0.8), []),
        ("", duplicate(1, waived=True), []),
    ],
)
def test_duplication(policy, pair, found):
    assert codes(policy, duplicates=[pair]) == found


@pytest.mark.parametrize(
    ("least", "statuses", "found"),
    [
        (100, "killed timeout suppressed", ""),
        (100, "killed survived uncovered undetermined", "survived uncovered undetermined"),
        (100, "killed undetermined", "undetermined"),
        (50, "killed survived", ""),
        (50.1, "killed survived", "survived"),
        (49.9, "killed survived", ""),
        (50, "suppressed survived", "survived"),
        # One without a result matters only if its survival would.
        (50, "killed undetermined", ""),
        (50, "killed survived undetermined", "undetermined"),
        ('"1%"', "survived", "survived"),
        (0, "survived undetermined", ""),
    ],
)
def test_discrimination(least, statuses, found):
    mutants = list(map(mutant, statuses.split()))
    assert codes(f"discrimination.min = {least}", mutants=mutants) == [f"mutant-{code}" for code in found.split()]


def test_kills_in_one_symbol_do_not_make_up_for_another():
    mutants = [mutant("survived"), *[mutant("killed", "other")] * 9]
    found = codes("discrimination.min = 50", symbols=[symbol(), symbol("other")], mutants=mutants)
    assert found == ["mutant-survived"]


@pytest.mark.parametrize(
    ("policy", "on_changed_line", "found"),
    [("", False, ["mutant-survived (old)"]), (LEGACY, False, []), (LEGACY, True, ["mutant-survived"])],
)
def test_legacy_demands_only_the_mutants_of_changed_lines(policy, on_changed_line, found):
    assert codes(policy, mutants=[mutant("survived", on_changed_line=on_changed_line)]) == found


def test_a_policy_that_demands_no_kill_needs_no_mutant():
    assert codes("discrimination.min = 0", symbols=[symbol(mutated=False)]) == []


def with_coverage(**fields):
    return symbol().coverage.model_copy(update=fields)


def test_the_extra_branches_of_an_old_function_must_be_taken_and_their_mutants_killed():
    grown = {"complexity": 12, "base_complexity": 11}
    half_taken = with_coverage(branches=((11, 12), (11, 13)), missing_branches=((11, 13),))
    assert codes(f"{LEGACY}\ncoverage.min = 0", symbols=[symbol(coverage=half_taken, **grown)]) == ["crap-high"]
    crap, _ = judged(LEGACY, symbols=[symbol(**grown)], mutants=[mutant("survived")]).findings
    assert "kill their mutants" in crap.remedy
    assert codes(LEGACY, symbols=[symbol(**grown)], mutants=[mutant("survived", advisory_class="setting")]) == []


def test_a_score_just_over_the_limit_is_not_printed_below_it():
    [finding] = judged("crap.limit = 9.6479", symbols=[symbol(missing=[19, 20], complexity=9)]).findings
    assert "score of 9.65; it must be below 9.6479" in finding.reason


@pytest.mark.parametrize(
    ("policy", "status", "kind", "difference", "found"),
    [
        ("", "survived", "setting", None, []),
        ("", "undetermined", "setting", None, []),
        ("", "uncovered", "setting", None, ["mutant-uncovered"]),
        ("discrimination.block-advisory = true", "survived", "setting", None, ["mutant-survived"]),
        ("", "survived", "setting", "other", []),
        ("", "survived", "setting", "exception", ["mutant-survived"]),
        ("", "survived", "letter case", "arguments", ["mutant-survived"]),
        *(("", "survived", kind, "arguments", []) for kind in ("setting", "pause", "logging")),
        ("", "survived", "false value", "arguments", []),
        ("", "survived", "false value", "result", ["mutant-survived"]),
    ],
)
def test_an_advisory_survivor_blocks_only_by_policy_or_with_a_witness(policy, status, kind, difference, found):
    witness = difference and Witness(call="f()", original="1", mutant="2", differs_in=difference)
    assert codes(policy, mutants=[mutant(status, advisory_class=kind, witness=witness)]) == found


def test_advisory_survivors_do_not_dilute_the_share():
    mutants = [mutant("survived"), *[mutant("survived", advisory_class="setting")] * 9]
    assert codes("discrimination.min = 50", mutants=mutants) == ["mutant-survived"]


@pytest.mark.parametrize(
    ("unrun", "on_changed_line", "asked_by"),
    [([11], True, ["coverage"]), ([], True, ["discrimination"]), ([19], False, [])],
)
def test_changed_code_for_another_platform_is_one_question_and_no_failure(unrun, on_changed_line, asked_by):
    mutants = [mutant("uncovered", other_platform=True, on_changed_line=on_changed_line)]
    found = judged(symbols=[symbol(coverage=with_coverage(other_platform=unrun))], mutants=mutants).findings
    assert [(each.invariant, each.verdict) for each in found] == [(name, "UNDETERMINED") for name in asked_by]


def test_untested_code_in_a_migration_is_one_question_and_no_failure():
    symbols = [symbol(missing=range(11, 21), complexity=4, in_migration=True)]
    [finding] = judged(symbols=symbols, mutants=[mutant("uncovered")]).findings
    assert (finding.code, finding.verdict) == ("migration-untested", "UNDETERMINED")


def test_a_symbol_that_the_coverage_settings_omit_needs_no_figure():
    assert codes(symbols=[symbol(coverage=None, omitted=True)]) == []


def test_findings_are_ranked_by_worth_and_symbols_take_turns():
    mutants = [
        mutant("survived", "<module>", id="column", operator="name"),
        mutant("survived", id="argument", operator="argument.removal", line=11),
        mutant("survived", id="boundary", operator="operator", line=12),
        mutant("survived", id="same line", operator="string.wrap", line=12),
        mutant("survived", "other", id="witnessed", witness=Witness(call="f()", original="1", mutant="2")),
        mutant("survived", "other", id="old", operator="body.removal", on_changed_line=False),
    ]
    found = judged(symbols=[symbol("<module>"), symbol(), symbol("other")], mutants=mutants).findings
    order = ["witnessed", "boundary", "same line", "column", "argument", "old"]
    assert [finding.id for finding in ranked(found, mutants)] == order


def test_an_old_function_that_did_not_grow_is_not_held_to_its_mutants_by_crap():
    same = symbol(complexity=12, base_complexity=12)
    assert codes(LEGACY, symbols=[same], mutants=[mutant("survived")]) == ["mutant-survived"]


@pytest.mark.parametrize(
    ("status", "on_changed_line", "excused"),
    [("killed", True, True), ("survived", False, True), ("survived", True, False)],
)
def test_only_a_survivor_on_a_changed_line_makes_a_grown_functions_score_new_debt(status, on_changed_line, excused):
    grown, mutants = symbol(complexity=12, base_complexity=11), [mutant(status, on_changed_line=on_changed_line)]
    assert codes(symbols=[grown], mutants=mutants)[0] == "crap-high" + " (old)" * excused


def test_a_mutant_in_a_statement_for_another_platform_is_not_demanded():
    unrun = symbol().coverage.model_copy(update={"other_platform": (12,)})
    assert codes(symbols=[symbol(coverage=unrun)], mutants=[mutant("uncovered", line=12)]) == ["other-platform"]
