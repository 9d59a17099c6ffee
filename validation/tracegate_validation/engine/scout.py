"""Traces the likeliest test files on an idle core, so that mutants need not wait for the clean run to get there."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing

from tracegate_validation.engine import ordering
from tracegate_validation.engine.coverage_map import CoverageMap, Traces
from tracegate_validation.engine.edited_tests import EditedTests
from tracegate_validation.engine.launcher import Selection, StartMode
from tracegate_validation.engine.mutant_runner import MutantRunner
from tracegate_validation.engine.runs import NodeId
from tracegate_validation.probe import messages

# Once it has found something, it makes way for the mutants after this long.
TURN_SECONDS = 0.5


class Scout:
    """`paths` are the files with mutants."""

    def __init__(self, runner: MutantRunner, edited: EditedTests, paths: Iterable[str]) -> None:
        self._runner = runner
        baseline = runner.baseline
        tests = baseline.collection.tests
        related = (test for path in paths for test in ordering.named_after(path, tests))
        self._waiting = list(dict.fromkeys([*edited.among(tests), *edited.in_files(tests), *related]))
        self.has_edited_tests = bool(edited.among(tests))
        self._found = baseline.coverage.scouted = CoverageMap()
        self._lock = threading.Lock()

    def look(self, is_worth_it: Callable[[], bool]) -> bool:
        """Trace some more tests. Returns whether there were any."""
        baseline = self._runner.baseline
        if StartMode.AFTER_COLLECTION not in baseline.collection.modes or not self._lock.acquire(blocking=False):
            return False
        try:
            tests = [test for test in self._waiting if test not in baseline.coverage.records]
            self._waiting = tests[self._trace(tests, is_worth_it) :] if tests else []
            return bool(tests)
        finally:
            self._lock.release()

    def _trace(self, tests: list[NodeId], is_worth_it: Callable[[], bool]) -> int:
        """Returns how many of the tests are dealt with. After any trouble that is all of them."""
        launcher, traces, done, has_found = self._runner.launcher, Traces(), 0, False
        job = launcher.job(sandbox=self._runner.baseline.sandboxes.beside, trace=True, trial=True)
        end = time.monotonic() + TURN_SECONDS
        with closing(launcher.start(StartMode.AFTER_COLLECTION, job, Selection(tests))) as running:
            for event in running.events():
                if isinstance(event, messages.Ended) and event.outcome != "failed":
                    self._found.add_test(event, arcs := traces.of(event))
                    done, has_found = done + 1, has_found or bool(arcs)
                if not is_worth_it() or (has_found and time.monotonic() > end):
                    return done
        return len(tests)
