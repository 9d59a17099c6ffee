"""Finds the suite's own result: it tells the author's failures from the base's, from chance, and from the gate's."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.evidence import FailedTest
from tracegate_validation.engine import problems
from tracegate_validation.engine.background import in_background
from tracegate_validation.engine.baseline import CleanRun
from tracegate_validation.engine.clean_runner import CleanRunner
from tracegate_validation.engine.exclusive_lock import ExclusiveLock
from tracegate_validation.engine.isolation import Sandboxes
from tracegate_validation.engine.launcher import Launcher, Selection, StartMode
from tracegate_validation.engine.rerunner import JobRerunner, Rerun, hear_out
from tracegate_validation.engine.runs import NodeId
from tracegate_validation.options import Progress
from tracegate_validation.probe import notes
from tracegate_validation.probe.job import PRIVATE

# Tracing, a fork or a private view could have caused these, so a plainer run gets the last word.
DOUBTFUL = frozenset({"collection-error", "pytest-failed", "suite-unfinished"})

BaseFiles = Callable[[], Mapping[str, bytes | None]]


class SuiteRunner:
    """The clean run starts at once, in a thread of its own. `isolate` finds the best sandboxes among some levels."""

    def __init__(
        self,
        launcher: Launcher,
        levels: Sequence[str],
        isolate: Callable[[Sequence[str]], Sandboxes],
        timeout: float,
        progress: Progress,
        cores: int,
    ) -> None:
        self._launcher = launcher
        self._isolate_without_view = partial(isolate, [level for level in levels if level != PRIVATE])
        self._timeout = timeout
        self._progress = progress
        self._reruns = ExitStack()
        self.sandboxes = in_background(partial(isolate, levels))
        self.runner = CleanRunner(launcher, self.sandboxes.result, timeout, progress, plain=False, cores=cores)
        self.first = in_background(self.runner.run)

    def close(self) -> None:
        """The launcher must have been stopped."""
        for future in (self.first, self.sandboxes):
            future.exception()
        with self._reruns:
            self.runner.close()

    def confirmed(self, base_files: BaseFiles) -> CleanRun:
        """The clean run, with each failure marked by its cause. `base_files` gives the base's side of the change."""
        clean = self.first.result()
        if self.runner.processes > 1 and _is_doubtful(clean):
            # The tests may need a server, or each other.
            clean = self._run_again(plain=False)
        if clean.failures:
            self._progress("Confirming the failures", 0, 0)
            clean = self._explained(clean, base_files)
        elif _is_doubtful(clean):
            clean = self._plainer(clean, ())
            clean = self._explained(clean, base_files) if clean.failures else clean
        left_out = frozenset(NodeId(test.id) for test in clean.failures)
        return replace(clean, baseline=clean.baseline and replace(clean.baseline, left_out=left_out))

    def exit_problem(self) -> UnmeasurableError | None:
        """What pytest's last steps object to, such as an unused snapshot, though no test failed."""
        status, log = self.runner.exit_status()
        if status == 0 or self.runner.failures or self._run_plainly(None).exit_status == 0:
            return None
        return problems.exit_status(status, log)

    def _explained(self, clean: CleanRun, base_files: BaseFiles) -> CleanRun:
        failed = [NodeId(test.id) for test in clean.failures]
        rerun = self._run_plainly(failed, twice_if_it_touches=True)
        suspects: set[str] = {test for test in failed if rerun.outcomes.get(test, "failed") != "failed"}
        repeated = [test for test in failed if test not in suspects]
        on_base = self._failing_on_base(clean, base_files, repeated, whole=False)
        clean = _marked(clean, on_base, suspects)
        if not suspects or not on_base.issuperset(repeated):
            return clean
        return self._after_second_run(clean, base_files, suspects)

    def _after_second_run(self, clean: CleanRun, base_files: BaseFiles, suspects: set[str]) -> CleanRun:
        """The suspects pass on their own, so it was chance, the order of the tests, or the gate."""
        was_spread, second = self.runner.processes > 1, self._run_again(plain=False)
        stubborn = suspects & {test.id for test in second.failures}
        if not stubborn:
            # Side by side they had no network, which is the gate's doing and not chance.
            return _after_chance(_without(clean, suspects) if was_spread else clean, second)
        if real := stubborn & self._run_plainly(None).failed:
            return _marked(
                _after_chance(clean, second), self._failing_on_base(second, base_files, real, True), (), real
            )
        return self._without_interference(clean, second, stubborn)

    def _without_interference(self, first: CleanRun, second: CleanRun, disturbed: set[str]) -> CleanRun:
        plain = self._plainer(second, disturbed)
        if test := next((each for each in plain.failures if each.id in disturbed), None):
            return CleanRun(plain.baseline, problem=problems.fails_when_traced(test.id, test.message))
        return _after_chance(_without(first, disturbed), plain)

    def _plainer(self, troubled: CleanRun, disturbed: Collection[str]) -> CleanRun:
        """Run without forks and speed-ups, and if the trouble stays, without the private view as well."""
        clean = self._run_again(plain=True)
        persists = clean.problem or any(test.id in disturbed for test in clean.failures)
        # The first process has no view, so a view is not what kept it from collecting.
        if persists and troubled.baseline and troubled.baseline.sandboxes.level == PRIVATE:
            self.sandboxes = in_background(self._isolate_without_view)
            return self._run_again(plain=True)
        return clean

    def _run_again(self, plain: bool) -> CleanRun:
        self.runner.close()
        self.runner = CleanRunner(self._launcher, self.sandboxes.result, self._timeout, self._progress, plain)
        return self.runner.run()

    def _run_plainly(self, tests: Sequence[NodeId] | None, twice_if_it_touches: bool = False) -> Rerun:
        """Run the user's own code as they would: with no tracer and no sandbox."""
        started = self._launcher.start(StartMode.FRESH, self._launcher.job(plain=True), Selection(tests))
        running = self._reruns.enter_context(closing(started))
        rerun = hear_out(running, self._timeout)
        if twice_if_it_touches and rerun.failed and notes.CREATED in running.kinds_noted():
            # The clean run's files are gone, so only now can a test find what its first run left for the next.
            return self._run_plainly(tests)
        return rerun

    def _failing_on_base(self, clean: CleanRun, base_files: BaseFiles, tests: Collection[str], whole: bool) -> set[str]:
        old = _on_base(tests, files := base_files()) if tests else []
        if not old or clean.baseline is None:
            return set()
        rerunner = JobRerunner(self._launcher, clean.baseline.sandboxes, ExclusiveLock(), self._timeout)
        outcomes = rerunner.run_with(files, None if whole else old) or {}
        return {test for test in old if outcomes.get(test) == "failed"}


def _marked(clean: CleanRun, on_base: Collection[str], passed: Collection[str], real: Collection[str] = ()) -> CleanRun:
    def marked(test: FailedTest) -> FailedTest:
        passed_again = test.id not in real and (test.passed_again or test.id in passed)
        return test.model_copy(
            update={"fails_on_base": test.fails_on_base or test.id in on_base, "passed_again": passed_again}
        )

    return replace(clean, failures=tuple(map(marked, clean.failures)))


def _without(clean: CleanRun, tests: Collection[str]) -> CleanRun:
    return replace(clean, failures=tuple(test for test in clean.failures if test.id not in tests))


def _after_chance(first: CleanRun, second: CleanRun) -> CleanRun:
    """The second run, with the failures of both. What failed only in the second had passed in the first."""
    new = (test.model_copy(update={"passed_again": True}) for test in second.failures)
    return replace(second, failures=tuple({test.id: test for test in (*new, *first.failures)}.values()))


def _is_doubtful(clean: CleanRun) -> bool:
    return clean.problem is not None and clean.problem.code in DOUBTFUL


def _on_base(tests: Collection[str], base_files: Mapping[str, bytes | None]) -> list[str]:
    return [test for test in tests if base_files.get(NodeId(test).file, b"") is not None]
