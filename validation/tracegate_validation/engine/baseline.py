"""Defines what the runs of the code as it is have shown. Every run of altered code goes by it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.evidence import FailedTest
from tracegate_validation.engine.coverage_map import CoverageMap, Point
from tracegate_validation.engine.isolation import Sandboxes
from tracegate_validation.engine.launcher import StartMode
from tracegate_validation.engine.runs import NodeId, Usage


@dataclass(frozen=True)
class StartState:
    """What a job already has behind it when it starts. Files are named by their real paths."""

    reached: frozenset[Point] = frozenset()
    # The repository's files that it has read or imported.
    used_files: frozenset[str] = frozenset()
    # Changed files with code that a swap cannot be trusted with.
    foreign: frozenset[str] = frozenset()

    def __or__(self, other: "StartState") -> "StartState":
        return StartState(
            self.reached | other.reached, self.used_files | other.used_files, self.foreign | other.foreign
        )


@dataclass(frozen=True)
class Collection:
    """The state of pytest once it has collected the tests."""

    tests: Sequence[NodeId]
    seconds: float
    # The modes in which a job can start.
    modes: Mapping[StartMode, StartState]
    fork_obstacle: str | None
    # How many processes the project's own settings would run the tests in; 0 for one on each core.
    workers: int


@dataclass(frozen=True)
class Baseline:
    collection: Collection
    sandboxes: Sandboxes
    coverage: CoverageMap
    # The tests pass only without the gate's speed-ups.
    plain: bool
    # None while the clean run is still going.
    usage: Usage | None = None
    # Tests that fail through no fault of the change, and so can judge no mutant.
    left_out: frozenset[NodeId] = frozenset()

    @cached_property
    def files_used(self) -> frozenset[str]:
        """The real paths of the files, other than installed ones, that the suite imported or opened in Python."""
        usage = self.usage or Usage()
        paths = (*usage.loaded, *usage.modules, *usage.reads)
        return frozenset(os.path.realpath(path) for path in paths if "-packages/" not in path)


@dataclass(frozen=True)
class CleanRun:
    """The result of one run of the whole suite on the code as it is."""

    # None if the tests could not be collected.
    baseline: Baseline | None
    failures: tuple[FailedTest, ...] = ()
    problem: UnmeasurableError | None = None

    @property
    def blames_author(self) -> bool:
        return any(test.is_the_authors for test in self.failures)
