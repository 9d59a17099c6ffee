"""Keeps a process in which slow fixtures and imports are done, so that a mutant's fork need not repeat them.

It runs the user's own code outside any sandbox, since its forks each need their own. It gives up rather than touch
anything that it would share with them.
"""

import os
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing

from tracegate_validation.engine.baseline import Baseline, StartState
from tracegate_validation.engine.coverage_map import Point, Traces, arcs_in, points
from tracegate_validation.engine.launcher import Launcher, Selection, StartMode
from tracegate_validation.engine.running_job import RunningJob
from tracegate_validation.engine.runs import NodeId
from tracegate_validation.probe import messages, notes
from tracegate_validation.probe.job import BESIDE, PRIVATE, Sandbox

MOST_TESTS = 4
PATIENCE_SECONDS = 10


class WarmUp:
    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self.state: StartState | None = None
        self._tried: Sequence[NodeId] = ()
        self._jobs = ExitStack()
        self._lock = threading.Lock()

    def close(self) -> None:
        self._launcher.retire(StartMode.AFTER_WARM_UP)
        self._jobs.close()

    def start(self, baseline: Baseline) -> None:
        """Warm up, the first time that the clean run has shown a need for it."""
        with self._lock:
            if not self._tried:
                self._try(baseline, _payers(baseline))

    def renew(self, baseline: Baseline, jobs_to_come: int) -> bool:
        """Warm up again, if the rest of the clean run makes that pay. No job may be running. Returns whether it did."""
        payers, seconds = _payers(baseline), baseline.coverage.seconds
        gain = sum(seconds(test) for test in payers if test not in self._tried)
        is_worth_it = gain * jobs_to_come > 2 * sum(map(seconds, payers)) and (self.state or not self._tried)
        if is_worth_it:
            self._try(baseline, payers)
        return bool(is_worth_it)

    def _try(self, baseline: Baseline, payers: Sequence[NodeId]) -> None:
        if not payers or StartMode.AFTER_COLLECTION not in baseline.collection.modes:
            return
        self._tried = payers
        # What they would run of the change, a mutant could no longer get into.
        only_set_up = [test for test in payers if baseline.coverage.records[test].runs_change]
        tests = baseline.coverage.in_suite_order({*payers, *_stand_ins(baseline, only_set_up)})
        sandbox = Sandbox(access=BESIDE, listening=baseline.sandboxes.listening)
        job = self._launcher.job(sandbox=sandbox, trace=True, warms_up=only_set_up)
        running = self._launcher.start(StartMode.AFTER_COLLECTION, job, Selection(tests))
        self._jobs.enter_context(closing(running))
        state = self._heard(running, PATIENCE_SECONDS + 10 * sum(map(baseline.coverage.seconds, tests)))
        # Without a view of their own, its forks would share the files that its fixtures made.
        if state and (baseline.sandboxes.level == PRIVATE or not os.listdir(job.temp)):
            self._launcher.retire(StartMode.AFTER_WARM_UP)
            self._launcher.servers[StartMode.AFTER_WARM_UP] = running.server_socket()
            self.state = baseline.collection.modes[StartMode.AFTER_COLLECTION] | state
        else:
            running.kill()

    def _heard(self, running: RunningJob, seconds: float) -> StartState | None:
        """What the job itself has done. Its trace starts at the fork, and so lacks all that ran at import."""
        traces, reached, deadline = Traces(), frozenset[Point](), time.monotonic() + seconds
        for event in running.events():
            if isinstance(event, messages.Failed) or time.monotonic() > deadline:
                break
            if isinstance(event, messages.Ended):
                reached |= points(traces.of(event))
            elif isinstance(event, messages.Collected) and not event.fork_obstacle:
                return None if notes.REFUSED in running.kinds_noted() else self._state(running, event, reached)
        return None

    def _state(self, running: RunningJob, collected: messages.Collected, reached: frozenset[Point]) -> StartState:
        targets = self._launcher.targets
        loaded = (targets[index].path for [index] in running.notes(notes.LOADED))
        return StartState(
            reached | points(arcs_in(collected.arcs)),
            frozenset({*map(os.path.realpath, collected.used_files), *loaded}),
            frozenset(targets[index].path for index in collected.foreign),
        )


def _payers(baseline: Baseline) -> list[NodeId]:
    coverage = baseline.coverage
    harmless = [test for test in coverage.warming if _is_harmless(baseline, test)]
    return sorted(harmless, key=coverage.seconds, reverse=True)[:MOST_TESTS]


def _stand_ins(baseline: Baseline, payers: Sequence[NodeId]) -> list[NodeId]:
    """For each, the quickest test in its file that runs no changed code, which is likely to import the same."""
    coverage = baseline.coverage
    free = [
        test for test in coverage.tests() if not coverage.records[test].runs_change and _is_harmless(baseline, test)
    ]
    near = ([test for test in free if test.file == payer.file] for payer in payers)
    return [min(tests, key=coverage.seconds) for tests in near if tests]


def _is_harmless(baseline: Baseline, test: NodeId) -> bool:
    record = baseline.coverage.records[test]
    return record.outcome == "passed" and not record.touched and test not in baseline.left_out
