"""Collects the tests, and runs them all on the code as it is, traced.

The first process only collects, on the real file system, since a process cannot leave a sandbox and its forks each
need their own. The clean run is a job like any other, and so is isolated where that cannot get in its way.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, wait
from dataclasses import replace
from functools import partial
from typing import Any

from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.evidence import FailedTest
from tracegate_validation.engine import problems
from tracegate_validation.engine.background import in_background
from tracegate_validation.engine.baseline import Baseline, CleanRun, Collection, StartState
from tracegate_validation.engine.coverage_map import CoverageMap, Traces, arcs_in
from tracegate_validation.engine.isolation import Footprint, Sandboxes
from tracegate_validation.engine.launcher import Launcher, Selection, StartMode
from tracegate_validation.engine.listening import listening_addresses
from tracegate_validation.engine.running_job import RunningJob
from tracegate_validation.engine.runs import NodeId, Usage
from tracegate_validation.options import Progress
from tracegate_validation.probe import messages, notes
from tracegate_validation.probe.job import CONFINED, PRIVATE


class CleanRunner:
    """`plain` does without forks and speed-ups. `sandboxes` may take a while, and is asked only after collection."""

    def __init__(
        self,
        launcher: Launcher,
        sandboxes: Callable[[], Sandboxes],
        timeout: float,
        progress: Progress,
        plain: bool,
        cores: int = 1,
    ) -> None:
        self.launcher = launcher
        self._sandboxes = sandboxes
        self._timeout = timeout
        self._progress = progress
        self._plain = plain
        self._cores = cores
        # Other threads watch these two, to start on the mutants early.
        self.baseline: Baseline | None = None
        self.failures: list[FailedTest] = []
        self._coverage = CoverageMap()
        self._collector: RunningJob | None = None
        self._runners: list[RunningJob] = []
        self._has_collected = False
        self._running_tests: dict[RunningJob, str | None] = {}
        self._exits: list[tuple[int, str]] = []
        self._started = time.monotonic()
        self._deadline = self._started + timeout

    @property
    def _jobs(self) -> list[RunningJob]:
        return [job for job in (self._collector, *self._runners) if job]

    @property
    def processes(self) -> int:
        """How many share the run of the tests."""
        return len(self._runners)

    def run(self) -> CleanRun:
        try:
            baseline = self._run_suite(None if self._plain else self._collect())
        except UnmeasurableError as error:
            return CleanRun(self.baseline, tuple(self.failures), error)
        return CleanRun(baseline, tuple(self.failures))

    def exit_status(self) -> tuple[int, str]:
        """Let pytest take its last steps. Returns its exit status, and the end of its output."""
        self._exits = self._exits or [(runner.let_finish() or 0, runner.log()) for runner in self._runners]
        return max(self._exits)

    def close(self) -> None:
        self.launcher.retire(StartMode.BEFORE_IMPORT)
        if self._runners and all(runner.finished for runner in self._runners):
            self.exit_status()
        self._end_collector()
        for job in reversed(self._jobs):
            job.close()

    def _end_collector(self) -> None:
        self.launcher.retire(StartMode.AFTER_COLLECTION)
        if self._collector:
            # It may have set up something, such as a container, that only its own last steps remove.
            if self._has_collected and _has_touched(self._collector):
                self._collector.let_finish()
            self._collector.kill()

    def _events(self, job: RunningJob) -> Iterator[messages.Event]:
        for event in job.events():
            if time.monotonic() > self._deadline:
                raise problems.timed_out(self._timeout, self._running_tests.get(job))
            if isinstance(event, messages.CollectionFailed):
                raise problems.collection_failed(self.launcher.python, event.errors)
            if isinstance(event, messages.Unable):
                raise problems.unfinished((), f"The tests could not be started: {event.reason}.")
            if event is not None:
                yield event

    def _collect(self) -> Collection:
        job = self.launcher.job(trace=True)
        self._collector = collector = self.launcher.start(StartMode.FRESH, job, Selection(), serve=True)
        collection = self._collected(collector, serves=True)
        self._has_collected = True
        if collection.fork_obstacle is None:
            return collection
        # Its threads, ports and locks would be in every other job's way.
        self._end_collector()
        if _has_touched(collector):
            # Its last steps may have removed what the earlier copy of it relies on.
            return replace(collection, modes={StartMode.FRESH: StartState()})
        return collection

    def _collected(self, job: RunningJob, serves: bool) -> Collection:
        self._progress("Collecting the tests", 0, 0)
        modes = {StartMode.FRESH: StartState()}
        for event in self._events(job):
            if isinstance(event, messages.Serving):
                # The changed module that is about to be loaded is listed already.
                used = _real(event.used_files).difference(target.path for target in self.launcher.targets)
                modes[StartMode.BEFORE_IMPORT] = StartState(used_files=used)
            elif isinstance(event, messages.Collected):
                if in_children := job.notes(notes.ARC):
                    # A child process ran changed code, perhaps before the first import. A fresh start repeats that.
                    modes.pop(StartMode.BEFORE_IMPORT, None)
                self._coverage.add_import(arcs_in([*event.arcs, *in_children]))
                if serves and event.fork_obstacle is None:
                    modes[StartMode.AFTER_COLLECTION] = self._state_after(event)
                seconds = time.monotonic() - self._started
                return Collection([*map(NodeId, event.tests)], seconds, modes, event.fork_obstacle, event.workers)
        job.let_finish(1)
        job.kill()
        raise problems.did_not_start(self.launcher.python, job.log(), job.process.poll() if job.process else None)

    def _state_after(self, collected: messages.Collected) -> StartState:
        used = _real(collected.used_files) | self._noted_files(notes.LOADED)
        foreign = frozenset(self.launcher.targets[index].path for index in collected.foreign)
        return StartState(self._coverage.at_import, used, foreign)

    def _run_suite(self, collection: Collection | None) -> Baseline:
        sandboxes = self._prepared_sandboxes()
        mode = min(collection.modes) if collection else StartMode.FRESH
        processes = min(collection.workers or self._cores, self._cores) if collection else 1
        self._start_runners(sandboxes, mode, processes)
        if collection is None or not mode.is_collected:
            own = self._collected(self._runners[0], serves=False)
            collection = replace(collection, tests=own.tests) if collection else own
        self._coverage.positions = {test: position for position, test in enumerate(collection.tests)}
        self.baseline = Baseline(collection, sandboxes, self._coverage, self._plain)
        finished = self._follow_all(collection.tests)
        if mode is StartMode.FRESH:
            self.exit_status()
        footprint = Footprint.of(self._jobs)
        # Mutants start from what a first run finds. Only Landlock needs the folders, to allow writes in them.
        self._runners[0].remove_leftovers(keep_folders=sandboxes.level == CONFINED)
        return replace(self.baseline, sandboxes=replace(sandboxes, footprint=footprint), usage=self._usage(finished))

    def _start_runners(self, sandboxes: Sandboxes, mode: StartMode, processes: int) -> None:
        is_apart = sandboxes.level == PRIVATE and not any(map(_has_touched, self._jobs))
        if processes > 1 and is_apart and mode.is_collected:
            self._start_side_by_side(sandboxes, processes)
        else:
            waits = mode is not StartMode.FRESH and not is_apart
            job = self.launcher.job(sandbox=sandboxes.clean, trace=True, plain=self._plain, waits=waits)
            self._runners.append(self.launcher.start(mode, job, Selection()))

    def _start_side_by_side(self, sandboxes: Sandboxes, processes: int) -> None:
        """Use several cores, as the project does. Each job has its own files and ports, and so can reach no server."""
        claims = str(self.launcher.scratch.new_job_folders()[0])
        sandbox = sandboxes.beside._replace(writable=[*sandboxes.beside.writable, claims])
        for _ in range(processes):
            job = self.launcher.job(sandbox=sandbox, trace=True, claims=claims)
            self._runners.append(self.launcher.start(StartMode.AFTER_COLLECTION, job, Selection()))

    def _prepared_sandboxes(self) -> Sandboxes:
        sandboxes = replace(self._sandboxes(), listening=listening_addresses())
        if self._collector is None:
            return sandboxes
        commands = [command for _, command in self._collector.notes(notes.PROGRAM)]
        return replace(sandboxes, inherited=[self._collector.job.temp], commands=commands)

    def _follow_all(self, tests: Sequence[NodeId]) -> list[messages.Finished]:
        followers = [in_background(partial(self._follow, runner, tests)) for runner in self._runners]
        wait(followers, return_when=FIRST_EXCEPTION)
        if error := next((each.exception() for each in followers if each.done() and each.exception()), None):
            self._deadline = 0
            wait(followers)
            raise error
        finished = [follower.result() for follower in followers]
        self._check(next(filter(None, (each.error for each in finished)), None), tests)
        return finished

    def _follow(self, runner: RunningJob, tests: Sequence[NodeId]) -> messages.Finished:
        traces, test = Traces(), None
        for event in self._events(runner):
            if isinstance(event, messages.Failed):
                self._note_failure(NodeId(test or ""), event)
            elif isinstance(event, messages.Finished):
                return event
            elif isinstance(event, messages.Ended):
                self._coverage.add_test(event, traces.of(event))
                self._progress("Running the tests", len(self._coverage.records), len(tests))
            self._running_tests[runner] = test = getattr(event, "next", test)
        place = test or "its last steps"
        raise problems.unfinished(self._coverage.without_result(tests), f"The test process ended abruptly in {place}.")

    def _note_failure(self, test: NodeId, failed: messages.Failed) -> None:
        if failed.cause == "resources":
            raise problems.out_of_resources(test, failed.message)
        line = None if failed.line is None else failed.line + 1
        self.failures.append(FailedTest(id=test, path=test.file, line=line, message=failed.message))

    def _check(self, error: str | None, tests: Sequence[NodeId]) -> None:
        if (missing := self._coverage.without_result(tests)) or (error and not self.failures):
            raise problems.unfinished(missing, error or "pytest collected it, and never called it.")
        if {"passed", "failed"}.isdisjoint(self._coverage.outcomes()):
            raise problems.no_tests(len(self._coverage.records))

    def _noted(self, kind: str) -> list[list[Any]]:
        return [note for job in self._jobs for note in job.notes(kind)]

    def _noted_files(self, kind: str) -> frozenset[str]:
        return frozenset(self.launcher.targets[index].path for [index] in self._noted(kind))

    def _usage(self, finished: Sequence[messages.Finished]) -> Usage:
        programs = filter(None, (shutil.which(program) for program, _ in self._noted(notes.PROGRAM)))
        in_children = [path for [path] in self._noted(notes.READ)]
        variables = frozenset().union(*(each.variables for each in finished))
        return Usage(
            peak_bytes=max(each.peak_bytes for each in finished),
            loaded=self._noted_files(notes.LOADED),
            inspected=self._noted_files(notes.INSPECTED),
            modules=frozenset().union(*(map(os.path.abspath, each.modules) for each in finished)),
            namesakes=dict(map(tuple, self._noted(notes.NAMESAKE))),
            reads=frozenset(in_children).union(programs, *(each.reads for each in finished)),
            variables=None if in_children or self._noted(notes.PROGRAM) else variables,
        )


def _has_touched(job: RunningJob) -> bool:
    return not notes.TOUCHES.isdisjoint(job.kinds_noted())


def _real(paths: Sequence[str]) -> frozenset[str]:
    return frozenset(map(os.path.realpath, paths))
