"""Orders the tests that a mutant meets, with the likeliest killers first."""

import posixpath
from bisect import bisect
from collections.abc import Iterable, Sequence
from itertools import accumulate

from tracegate_validation.engine.coverage_map import CoverageMap
from tracegate_validation.engine.runs import NodeId

# How many tests, each with another way through the changed code, go ahead of the suite's order.
VANGUARD = 12
# A job that starts before the import collects each file that it needs, so it tries a few files first.
FIRST_FILES = 2
# The share of the suite's time that its quick part may take, and the share of its tests that this must hold.
QUICK_SHARE, MOST_OF = 0.2, 0.8


def likeliest_first(groups: Sequence[list[NodeId]], likely: Iterable[NodeId], coverage: CoverageMap) -> list[NodeId]:
    quickest = sorted((min(group, key=coverage.seconds) for group in groups if group), key=coverage.seconds)
    # The rest keep the suite's order, in which wide fixtures are set up the fewest times.
    rest = coverage.in_suite_order(test for group in groups for test in group)
    reaching = set(rest)
    return list(dict.fromkeys([*(test for test in likely if test in reaching), *quickest[:VANGUARD], *rest]))


def named_after(path: str, tests: Iterable[NodeId]) -> list[NodeId]:
    """The tests in files such as `test_rates.py`, for `rates.py`."""
    stem = posixpath.basename(posixpath.splitext(path)[0].removesuffix("/__init__")).strip("_")
    return [test for test in tests if stem in posixpath.basename(test.file)]


def quick_part(coverage: CoverageMap) -> list[NodeId]:
    """Most of the suite, if a few slow tests take nearly all of its time. Otherwise nothing."""
    tests = sorted(coverage.tests(), key=coverage.seconds)
    budget = QUICK_SHARE * sum(map(coverage.seconds, tests))
    count = bisect(list(accumulate(map(coverage.seconds, tests))), budget)
    return coverage.in_suite_order(tests[:count]) if count >= MOST_OF * len(tests) else []


def in_first_files(tests: Sequence[NodeId]) -> list[NodeId]:
    files = list(dict.fromkeys(test.file for test in tests))[:FIRST_FILES]
    return [test for test in tests if test.file in files]
