"""The invariants that judge symbols, at their limits and under both presets."""

import pytest

from invariants.samples import LEGACY, codes, duplicate, judged, mutant, symbol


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
        (LEGACY, 12, 11, [], ["crap-high"]),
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
