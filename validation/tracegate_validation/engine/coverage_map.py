"""Records what the clean run showed: which tests ran which changed lines, and what they cost."""

import threading
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from tracegate_validation.engine.runs import NodeId, Outcome
from tracegate_validation.probe import parts
from tracegate_validation.probe.messages import Arcs, Ended
from tracegate_validation.probe.tracing import Arc

# A kind, a target's index and a line.
Point = tuple[str, int, int]
LINE = "line"
ENTRY = "entry"  # the function that starts at the line was called
DEFAULTS = "defaults"  # its defaults were looked at
PART = "part"  # in place of a line it has the key of a part of a statement, which was met
SLOW_SECONDS = 0.04


def arcs_in(listed: Arcs) -> frozenset[Arc]:
    return frozenset((index, start, end) for index, start, end in listed)


def points(arcs: Iterable[Arc]) -> frozenset[Point]:
    return frozenset(
        (PART if start == parts.PART else LINE if start else ENTRY if end > 0 else DEFAULTS, index, abs(end))
        for index, start, end in arcs
        if end > 0 or not start
    )


class Traces:
    """Gives the arcs of each test of one job, which sends them only the first time that they occur."""

    def __init__(self) -> None:
        self._known = {0: frozenset[Arc]()}

    def of(self, ended: Ended) -> frozenset[Arc]:
        if ended.arcs is not None:
            self._known[ended.trace] = arcs_in(ended.arcs)
        return self._known[ended.trace]


class RecordedTest(NamedTuple):
    outcome: Outcome | None
    seconds: float
    runs_change: bool
    # The kinds of note that it left about the world outside its job.
    touched: frozenset[str]


@dataclass
class CoverageMap:
    """The clean run's thread writes it while mutants already read it."""

    # The order in which the tests were collected.
    positions: dict[NodeId, int] = field(default_factory=dict)
    records: dict[NodeId, RecordedTest] = field(default_factory=dict)
    # Between lines, for coverage.
    arcs: set[Arc] = field(default_factory=set)
    at_import: frozenset[Point] = frozenset()
    # Reached in a fixture wider than a function, or in a child that outlives its test: other tests may see it.
    shared: frozenset[Point] = frozenset()
    fixture_seconds: float = 0.0
    # Tests that were the first to need a slow fixture or slow imports. Every job would pay for those again.
    warming: list[NodeId] = field(default_factory=list)
    # What a scout has found out about tests that the clean run has yet to come to. It is no evidence.
    scouted: "CoverageMap | None" = None
    # For each way through the changed code: its points, and the tests that take it.
    _groups: dict[frozenset[Arc], tuple[frozenset[Point], list[NodeId]]] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def add_import(self, arcs: frozenset[Arc]) -> None:
        self._add_arcs(arcs)
        self.at_import |= points(arcs)

    def _add_arcs(self, arcs: frozenset[Arc]) -> None:
        self.arcs.update(arc for arc in arcs if arc[1] != parts.PART)

    def add_test(self, ended: Ended, arcs: frozenset[Arc]) -> None:
        test = NodeId(ended.id)
        with self._lock:
            if arcs not in self._groups:
                self._groups[arcs] = points(arcs), []
                self._add_arcs(arcs)
            self.shared |= points(arcs_in(ended.shared))
            self.fixture_seconds += ended.fixture_seconds
            warms_up = ended.fixture_seconds > SLOW_SECONDS or (ended.imported > 2 and ended.seconds > SLOW_SECONDS)
            self.records[test] = RecordedTest(
                ended.outcome,
                ended.seconds,
                bool(arcs),
                frozenset(ended.touched),
            )
            self.warming += [test] * warms_up
            self._groups[arcs][1].append(test)

    def reaching(self, wanted: Set[Point]) -> list[list[NodeId]]:
        """The tests that reach any of the points, grouped by their way through the changed code."""
        with self._lock:
            groups = [list(tests) for reached, tests in self._groups.values() if not wanted.isdisjoint(reached)]
        return groups + scouted.reaching(wanted) if (scouted := self.scouted) else groups

    def always_brings(self, wanted: Set[Point], other: Point) -> bool:
        """Tell whether all that reached any of the points reached the other one too."""
        with self._lock:
            ways = [self.at_import, *(reached for reached, _ in self._groups.values())]
        return all(other in way or wanted.isdisjoint(way) for way in ways)

    def in_files(self, indexes: Set[int]) -> set[Point]:
        with self._lock:
            return {point for reached, _ in self._groups.values() for point in reached if point[1] in indexes}

    def tests(self) -> list[NodeId]:
        with self._lock:
            return list(self.records)

    def in_suite_order(self, tests: Iterable[NodeId]) -> list[NodeId]:
        return sorted(tests, key=lambda test: self.positions.get(test, len(self.positions)))

    def outcomes(self) -> list[Outcome | None]:
        return [record.outcome for record in self.records.values()]

    def without_result(self, tests: Iterable[NodeId]) -> list[NodeId]:
        return [test for test in tests if test not in self.records or self.records[test].outcome is None]

    def seconds(self, test: NodeId) -> float:
        record = self.records.get(test) or (scouted.records.get(test) if (scouted := self.scouted) else None)
        return record.seconds if record else 0.0
