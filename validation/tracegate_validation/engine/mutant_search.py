"""Finds one mutant's status: what a fresh run of the whole suite would say, found with as little as it takes.

Each step returns the mutant's result, or None to leave it to the next step.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse

from tracegate_contracts.evidence import Status
from tracegate_validation.engine import ordering
from tracegate_validation.engine.baseline import Baseline
from tracegate_validation.engine.coverage_map import SLOW_SECONDS, CoverageMap, Point
from tracegate_validation.engine.kill_history import KillHistory
from tracegate_validation.engine.launcher import Selection, StartMode
from tracegate_validation.engine.memoized import Memoized
from tracegate_validation.engine.mutant_runner import Attempt, MutantRunner, RunPlan, RunResult
from tracegate_validation.engine.previous_run import EarlierResults
from tracegate_validation.engine.reach import Reach
from tracegate_validation.engine.runs import MutantResult, NodeId
from tracegate_validation.engine.variants import Variant
from tracegate_validation.probe.job import PRIVATE

# How many tests that fail in a control are set aside, one by one, before that approach is given up.
MOST_SET_ASIDE = 4
# A suite this small is as quick to run whole as to find out whether it needs to be.
SMALL_SUITE_TESTS = 20
SMALL_SUITE_SECONDS = 0.25
DETECTED = {RunResult.KILLED: Status.KILLED, RunResult.TIMED_OUT: Status.TIMEOUT}


@dataclass(eq=False)
class MutantSearch:
    id: str
    # A whole file for each of thousands of mutants would fill the memory, so it is built when it is needed.
    variant: Callable[[], Variant]
    reach: Reach
    indexes: Mapping[str, int]
    history: KillHistory
    runner: MutantRunner
    memoized: Memoized
    # The tests that the change added or edited.
    edited: Sequence[NodeId] = ()
    earlier: EarlierResults | None = None
    # A result found while the clean run was still going.
    early_result: MutantResult | None = None
    is_reused: bool = False
    # Held by whoever works on it.
    turn: threading.Lock = field(default_factory=threading.Lock)
    _passed: set[NodeId] = field(default_factory=set)
    # Whether the whole suite passed with it beside the clean run; None if that was not tried.
    _passed_suite: bool | None = None
    # A test that reaches the mutant could not be run on its own.
    _incomplete: bool = False
    # Modes in which the gate could not run it.
    _unfit: set[StartMode] = field(default_factory=set)

    @property
    def _baseline(self) -> Baseline:
        return self.runner.baseline

    @property
    def _coverage(self) -> CoverageMap:
        return self._baseline.coverage

    @property
    def _points(self) -> frozenset[Point]:
        """A test that reaches none of these computes all that it does without the mutant."""
        return self.reach.narrowing(self._coverage)[-1]

    @cached_property
    def _files(self) -> frozenset[str]:
        return frozenset(map(self.runner.launcher.real_path, self.reach.paths))

    @cached_property
    def _earlier_result(self) -> MutantResult | None:
        return self.earlier.results.get(self.id) if self.earlier else None

    @property
    def _modes(self) -> list[StartMode]:
        """The modes that bring the mutant in soon enough, quickest first."""
        if self._is_out_of_sight():
            return [StartMode.FRESH]
        return [mode for mode in StartMode if mode not in self._unfit and self._is_soon_enough(mode)]

    def _is_soon_enough(self, mode: StartMode) -> bool:
        if (state := self.runner.state_at(mode)) is None:
            return False
        is_too_late = self.reach.at_load or self._files & state.foreign or self.reach.too_late & state.reached
        return state.used_files.isdisjoint(self._files) or (mode.is_collected and not is_too_late)

    def _is_out_of_sight(self) -> bool:
        """Whether it alters what the tests may use without opening it in Python: a folder's names, or unread data."""
        others = [path for path in self.reach.paths if path not in self.indexes]
        return self.reach.deletes or not all(map(self._is_used, others))

    def _is_used(self, path: str) -> bool:
        return self.runner.launcher.real_path(path) in self._baseline.files_used

    @property
    def is_open(self) -> bool:
        """Whether tests will have to run for it."""
        return not (self.early_result or self._earlier_result or self._unreached())

    @property
    def can_start_early(self) -> bool:
        is_known = self.early_result or self._earlier_result or self._passed_suite
        return not (is_known or self._incomplete or self._is_out_of_sight())

    @property
    def can_face_the_suite_early(self) -> bool:
        """Whether it will need the whole suite unless a guess kills it, and can have that beside the clean run."""
        is_apart = self._baseline.sandboxes.level == PRIVATE and self._modes[0] is not StartMode.FRESH
        is_loaded = self.reach.untraced or not self.reach.points.isdisjoint(self._coverage.at_import)
        return self._passed_suite is None and self.can_start_early and is_apart and is_loaded and self._is_shared()

    def try_early(self) -> bool:
        """Meet the tests that the clean run has got through so far. Returns whether there was anything to do."""
        if not self.can_start_early:
            return False
        tests = self._guesses() if self._is_shared() else self._covering()
        waiting = [test for test in self._peaceful(tests) if test not in self._passed]
        # Each attempt costs a fork, so they grow longer as they grow less likely to kill.
        if len(waiting) <= len(self._passed) // 4:
            return False
        self.runner.warm_up.start(self._baseline)
        self._keep_early(self._meet(self._first_batch(waiting)))
        return True

    def face_the_suite_early(self) -> None:
        attempt = self._attempt(self._modes[0], Selection())
        self._passed_suite = attempt.result is RunResult.PASSED
        self._keep_early(self._result(attempt))

    def _keep_early(self, result: MutantResult | None) -> None:
        # Its sandbox may allow more once the clean run has shown what the tests need.
        self.early_result = result if result and result.status in DETECTED.values() else None

    def settle(self) -> MutantResult:
        """Find the result. The clean run must have ended."""
        with self.turn:
            self._incomplete = False
            return self._unreached() or self._standing_kill() or self._run_tests() or self._survivor()

    def _run_tests(self) -> MutantResult | None:
        if self._passed_suite:
            return None
        return self._meet_each(self._batches()) or (self._face_the_suite() if self._must_face_the_suite() else None)

    def try_with(self, tests: Sequence[NodeId]) -> MutantResult | None:
        """Run these tests, whatever the clean run traced. Returns None if they pass."""
        return self._meet(tests) or (self.try_afresh() if self._incomplete else None)

    def try_afresh(self) -> MutantResult | None:
        """Run the whole suite from a fresh start, whatever the clean run traced. Returns None if it passes."""
        return self._result(self._face_a_fresh_suite())

    def _unreached(self) -> MutantResult | None:
        if self.reach.untraced:
            is_reached = any(path not in self.indexes or self._is_used(path) for path in self.reach.paths)
        else:
            is_reached = bool(
                self.reach.points & self._coverage.at_import or self._coverage.reaching(self.reach.points)
            )
        return None if is_reached else MutantResult(Status.UNCOVERED)

    def _standing_kill(self) -> MutantResult | None:
        """A kill from beside the clean run or from an earlier check, if its killer has passed without the mutant."""
        result = self.early_result or self._earlier_result
        if result is None or result.status not in DETECTED.values():
            return None
        if result.killed_by is None:
            return self.early_result
        killer = NodeId(result.killed_by)
        if killer in self._baseline.left_out or killer not in self._coverage.records:
            return None
        if self.early_result:
            return result
        self.is_reused = self._is_as_before(killer)
        return result if self.is_reused else None

    def _is_as_before(self, killer: NodeId) -> bool:
        runs_it = self._is_shared() or killer in self._covering()
        return runs_it and self._is_unchanged(killer) and self._coverage.records[killer].outcome == "passed"

    def _is_unchanged(self, test: NodeId) -> bool:
        return self.earlier is not None and self.earlier.is_unchanged(test)

    @property
    def _survived_before(self) -> bool:
        """If so, only tests that have been edited since can kill it."""
        return self._earlier_result is not None and self._earlier_result.status is Status.SURVIVED

    def _survivor(self) -> MutantResult:
        covering = self._coverage.in_suite_order(self._reaching(self.reach.points))
        if failing := [test for test in covering if test in self._baseline.left_out]:
            return MutantResult(
                Status.UNDETERMINED, note=f"Only {failing[0]} could still kill it, and that test fails."
            )
        if self._is_out_of_sight() and self._baseline.sandboxes.level != PRIVATE:
            note = f"The tests may not have seen the altered files. {self._baseline.sandboxes.advice}"
            return MutantResult(Status.UNDETERMINED, note=note)
        if self.reach.untraced and not any(map(self._is_used, self.reach.paths)):
            return MutantResult(Status.UNCOVERED)
        self.is_reused = self._survived_before
        return MutantResult(Status.SURVIVED, ran_by=tuple(covering))

    def _is_shared(self) -> bool:
        return self.reach.always_shared or bool(self._points & (self._coverage.at_import | self._coverage.shared))

    def _reaching(self, points: frozenset[Point]) -> list[NodeId]:
        return [test for group in self._coverage.reaching(points) for test in group]

    def _covering(self) -> list[NodeId]:
        likely = (*self.history.killers, *self.edited)
        return ordering.likeliest_first(self._coverage.reaching(self._points), likely, self._coverage)

    def _batches(self) -> Iterator[list[NodeId]]:
        if not self._is_shared():
            tests = list(dict.fromkeys([*self._covering(), *self.history.indirect_killers]))
            yield from (self._first_batch(self._peaceful(tests)), self._peaceful(tests), tests)
        elif not self._is_small_suite():
            # Any test may see what it produced, so these are guesses, and the whole suite follows.
            yield ordering.in_first_files(self._guesses())
            if self._suite_seconds() > 4 * self._baseline.collection.seconds:
                yield self._peaceful(ordering.quick_part(self._coverage))

    def _guesses(self) -> list[NodeId]:
        coverage, paths = self._coverage, self.reach.paths
        in_files = coverage.in_files({self.indexes[path] for path in paths if path in self.indexes})
        nearby = ordering.likeliest_first(coverage.reaching(in_files), (), coverage)[: ordering.VANGUARD]
        related = [test for path in paths for test in ordering.named_after(path, coverage.tests())]
        killers = [test for test in self.history.killers if test in coverage.records]
        # A test that starts Python imports everything, and so reaches whatever runs at import.
        others = sorted([*self._covering(), *nearby, *related], key=lambda test: coverage.seconds(test) > SLOW_SECONDS)
        guesses = list(dict.fromkeys([*killers, *self.edited, *others]))
        return self._peaceful(guesses) or guesses

    def _first_batch(self, tests: list[NodeId]) -> list[NodeId]:
        return tests if self._modes[0].is_collected else ordering.in_first_files(tests)

    def _peaceful(self, tests: Iterable[NodeId]) -> list[NodeId]:
        return list(filterfalse(self.runner.contends, tests))

    def _meet_each(self, batches: Iterable[list[NodeId]]) -> MutantResult | None:
        return next(filter(None, map(self._meet, batches)), None)

    def _meet(self, tests: Sequence[NodeId]) -> MutantResult | None:
        tests = self._worth_meeting(tests)
        for _ in range(MOST_SET_ASIDE):
            waiting = [test for test in tests if test not in self._passed and test not in self.history.need_the_suite]
            mode = self._modes[0]
            attempt = self._attempt(mode, Selection(waiting)) if waiting else Attempt(RunResult.PASSED)
            self._passed.update(attempt.passed)
            if not self._set_aside(attempt, mode):
                self._incomplete |= not self._passed.issuperset(tests)
                return self._result(attempt)
        self._incomplete = True
        return None

    def _worth_meeting(self, tests: Sequence[NodeId]) -> Sequence[NodeId]:
        tests = [test for test in tests if test not in self._baseline.left_out]
        if self._survived_before:
            tests = list(filterfalse(self._is_unchanged, tests))
        # In the same order for every mutant, one control serves them all.
        return self._coverage.in_suite_order(tests) if self.runner.start_outweighs(self._modes[0], tests) else tests

    def _set_aside(self, attempt: Attempt, mode: StartMode) -> bool:
        """Give up the test or the mode that kept an attempt from telling. Returns whether to try again."""
        if attempt.result is RunResult.CONTROL_FAILED and mode is StartMode.AFTER_WARM_UP:
            self._unfit.add(mode)
            return True
        if attempt.result is RunResult.CONTROL_FAILED and attempt.test:
            self.history.need_the_suite.add(attempt.test)
            return True
        if attempt.result is RunResult.UNFIT and mode is not StartMode.FRESH:
            self._unfit.add(mode)
            return True
        return False

    def _result(self, attempt: Attempt) -> MutantResult | None:
        if attempt.result in DETECTED:
            if attempt.test and attempt.result is RunResult.KILLED:
                self.history.add_killer(attempt.test, is_indirect=attempt.test not in self._reaching(self.reach.points))
            return MutantResult(DETECTED[attempt.result], attempt.test, attempt.note or None, crashed=attempt.crashed)
        if attempt.result in {RunResult.UNKNOWN, RunResult.UNFIT}:
            return MutantResult(Status.UNDETERMINED, note=attempt.note)
        return None

    def _attempt(self, mode: StartMode, selection: Selection) -> Attempt:
        state = self.runner.state_at(mode)
        swaps = mode.is_collected and state is not None and not self._files.isdisjoint(state.used_files)
        return self.runner.attempt(self.variant(), RunPlan(mode, selection, swaps))

    def _is_small_suite(self) -> bool:
        return len(self._coverage.records) <= SMALL_SUITE_TESTS and self._suite_seconds() < SMALL_SUITE_SECONDS

    def _suite_seconds(self) -> float:
        return sum(record.seconds for record in self._coverage.records.values())

    def _must_face_the_suite(self) -> bool:
        if self._incomplete or self._is_shared():
            return True
        if len(self._passed) == len(self._coverage.records) == 1:
            return False
        return self._is_small_suite() or self.memoized.is_any(self._points)

    def _face_the_suite(self) -> MutantResult | None:
        if self._survived_before and not self._incomplete:
            result = self._meet(self._coverage.tests())
            if result or not self._incomplete:
                return result
        *quicker, _ = self._modes
        for mode in filterfalse(self.history.unfit.__contains__, quicker):
            attempt = self._attempt(mode, Selection(left_out=self._baseline.left_out))
            if attempt.result not in {RunResult.CONTROL_FAILED, RunResult.UNFIT}:
                return self._result(attempt)
            if attempt.result is RunResult.CONTROL_FAILED:
                self.history.unfit.add(mode)
        return self.try_afresh()

    def _face_a_fresh_suite(self) -> Attempt:
        """The last resort. A test whose control fails even here kills nothing, and no survivor is certain."""
        unreliable = self.history.unreliable
        for _ in range(MOST_SET_ASIDE):
            left_out = tuple(unreliable)
            attempt = self._attempt(StartMode.FRESH, Selection(left_out=(*left_out, *self._baseline.left_out)))
            if attempt.result is not RunResult.CONTROL_FAILED or attempt.test is None:
                break
            unreliable[attempt.test] = attempt.note
        if attempt.result is RunResult.CONTROL_FAILED or (attempt.result is RunResult.PASSED and left_out):
            test, how = next(iter(unreliable.items()), ("Collection", attempt.note))
            note = f"{test} also fails with no mutant ({how}): it is flaky, not repeatable, or reads the source."
            return replace(attempt, result=RunResult.UNKNOWN, note=f"{note} {self._baseline.sandboxes.advice}".strip())
        return attempt
