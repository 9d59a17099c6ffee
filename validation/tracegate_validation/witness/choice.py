"""Chooses the few tests that a search starts from."""

import re
import zlib
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from itertools import chain, zip_longest

WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
COMMON = frozenset({"test", "self", "init", "module", "src", "the", "none", "true", "false", "return", "not", "and"})


def chosen_tests(groups: Sequence[Sequence[str]], about: str, most: int, edited: Container[str]) -> list[str]:
    """Return the change's own tests and others in turns. The tests of one group take the same way through the code."""
    sides = ([[test for test in group if (test in edited) is own] for group in groups] for own in (True, False))
    own, others = (_most_unlike(side, _words(about)) for side in sides)
    return [*own[:1], *_in_turns([own[1:], others])][:most]


def _most_unlike(groups: Iterable[Sequence[str]], words: set[str]) -> list[str]:
    """Order the tests so that each is unlike those before it, and those come first whose names have the words."""

    def order(test: str) -> tuple[int, int]:
        return -len(words & _words(test.partition("[")[0])), zlib.crc32(test.encode(errors="replace"))

    ways = sorted((sorted(group, key=order) for group in groups if group), key=lambda group: order(group[0]))
    by_function = defaultdict(list)
    for test in _in_turns(ways):
        by_function[test.partition("[")[0]].append(test)
    return list(dict.fromkeys(_in_turns(by_function.values())))


def _in_turns(lists: Iterable[list[str]]) -> list[str]:
    return [test for test in chain.from_iterable(zip_longest(*lists)) if test]


def _words(text: str) -> set[str]:
    return {word.lower().rstrip("s") for word in WORD.findall(text)} - COMMON
