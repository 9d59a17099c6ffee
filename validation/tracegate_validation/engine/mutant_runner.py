"""Runs a mutant, and makes sure by a control that a failure is the mutant's doing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from tracegate_validation.engine.baseline import Baseline, StartState
from tracegate_validation.engine.exclusive_lock import ExclusiveLock
from tracegate_validation.engine.job_monitor import FAILURES, End, JobResult, Limits, follow
from tracegate_validation.engine.launcher import Launcher, Selection, StartMode
from tracegate_validation.engine.runs import NodeId
from tracegate_validation.engine.variants import Variant, control
from tracegate_validation.engine.warm_up import WarmUp
from tracegate_validation.probe import notes
from tracegate_validation.probe.job import NONE, PRIVATE

MEMORY_MARGIN = 1 << 30
# The seconds on a core that a test may take beyond its due; fewer where an endless loop is the likely cause.
CPU_MARGIN = 0.5
LOOP_MARGIN = 0.15
# A control is not suspected of looping, and its time is what a mutant's is judged against.
CONTROL_SECONDS = 3.0
# What a start before the import costs, as a share of the first start, which also loads pytest and collects every file.
LATE_START = 0.25
# How often a mutant may have to run again, because its time was too short or a server's state was in doubt.
MOST_TRIES = 6
# The seconds of tests that are not worth a try at sparing a control.
LONG_RUN = 0.1

Tests = tuple[NodeId, ...]


class RunResult(Enum):
    KILLED = auto()
    TIMED_OUT = auto()
    PASSED = auto()
    CONTROL_FAILED = auto()  # `test` fails without the mutant too
    UNFIT = auto()  # this start mode cannot tell; a slower one might
    UNKNOWN = auto()  # no mode can tell
    NOT_NOW = auto()  # it must run alone, which it cannot before the clean run has ended


@dataclass(frozen=True)
class Attempt:
    result: RunResult
    test: NodeId | None = None
    note: str = ""
    passed: Tests = ()
    crashed: bool = False


@dataclass(frozen=True)
class RunPlan:
    mode: StartMode
    selection: Selection
    # Whether functions must be swapped into modules that are already loaded.
    swaps: bool = False


@dataclass
class MutantRunner:
    launcher: Launcher
    # It is replaced by the complete one when the clean run ends.
    baseline: Baseline
    turns: ExclusiveLock
    warm_up: WarmUp
    # Tests that turned out to need the machine to themselves, and modes in which starting up does.
    _contending: set[NodeId | StartMode] = field(default_factory=set)
    _controls: dict[tuple[str, ...], Variant] = field(default_factory=dict)
    # By symbols and way of running: the tests that passed in each control, in their order.
    _passed_controls: dict[object, list[Tests]] = field(default_factory=dict)
    # The longest that each test took in a control; None stands for starting up.
    _seconds: dict[NodeId | None, float] = field(default_factory=dict)
    # The tests that have passed in a control since a mutant last used a server, and those that pass twice in a row.
    _sound: set[NodeId | None] = field(default_factory=set)
    _repeatable: set[NodeId | None] = field(default_factory=set)

    def forget_controls(self) -> None:
        self._passed_controls.clear()

    def state_at(self, mode: StartMode) -> StartState | None:
        """None if no job can start in that mode."""
        return self.warm_up.state if mode is StartMode.AFTER_WARM_UP else self.baseline.collection.modes.get(mode)

    def contends(self, test: NodeId) -> bool:
        """A hint that saves a wasted start. A job that contends unforeseen gives up before it does any harm."""
        record, sandboxes = self.baseline.coverage.records.get(test), self.baseline.sandboxes
        harmless = {notes.PROGRAM} if sandboxes.supervised or sandboxes.level == PRIVATE else set()
        return test in self._contending or bool(record and record.touched - harmless)

    def attempt(self, mutant: Variant, plan: RunPlan) -> Attempt:
        """Run the mutant beside other jobs if that can tell, and alone otherwise."""
        beside = None
        if not self._needs_to_be_alone(plan):
            with self._turn(alone=False):
                beside = self._attempt(mutant, plan, alone=False)
            # A control can fail for want of the network, which no note shows.
            if beside.result not in {RunResult.NOT_NOW, RunResult.CONTROL_FAILED}:
                return beside
        if self.baseline.usage is None:
            return Attempt(RunResult.NOT_NOW, passed=beside.passed if beside else ())
        with self._turn(alone=True):
            alone = self._attempt(mutant, plan, alone=True)
        if beside and alone.result not in {RunResult.CONTROL_FAILED, RunResult.UNKNOWN}:
            self._contending.add(beside.test or plan.mode)
        return alone

    def trace_twice(self, plan: RunPlan) -> JobResult:
        """Run tests two times in one process, on the code as it is."""
        for alone in (self._needs_to_be_alone(plan), True):
            with self._turn(alone):
                result = self._run(Variant({}), plan, alone, patient=True, trace=True, twice=True)
            if alone or result.end is not End.CONTENDED:
                break
        return result

    def start_outweighs(self, mode: StartMode, tests: Sequence[NodeId] | None) -> bool:
        """Whether starting a job costs more than all of these tests, so that their order hardly matters."""
        if mode.is_collected or tests is None or any(map(self.contends, tests)):
            return False
        return sum(map(self.baseline.coverage.seconds, tests)) < LATE_START * self.baseline.collection.seconds

    def _needs_to_be_alone(self, plan: RunPlan) -> bool:
        # Without a sandbox, native code could collide unseen.
        if self.baseline.sandboxes.level == NONE or plan.mode in self._contending:
            return True
        # Nearly all that face the whole suite survive it, and so would get as far as any of its tests.
        tests = plan.selection.tests
        return any(map(self.contends, self.baseline.coverage.tests() if tests is None else tests[:1]))

    @contextmanager
    def _turn(self, alone: bool) -> Iterator[None]:
        # A private job without the network shares nothing with any other.
        is_apart = not alone and self.baseline.sandboxes.level == PRIVATE
        with nullcontext() if is_apart else self.turns.take(alone):
            yield

    def _attempt(self, mutant: Variant, plan: RunPlan, alone: bool) -> Attempt:
        for _ in range(MOST_TRIES):
            if attempt := self._try(mutant, plan, alone):
                return attempt
        return Attempt(RunResult.UNKNOWN, note="Each run of it failed in another way.")

    def _try(self, mutant: Variant, plan: RunPlan, alone: bool) -> Attempt | None:
        """Returns None if the mutant must run again."""
        usual, sound = dict(self._seconds), self._sound
        result = self._run(mutant, plan, alone)
        if result.end is End.CRASHED:
            # Once may be someone else's signal.
            sound, result = set(), self._run(mutant, plan, alone)
        if result.shared:
            self._sound = set()
        if result.end not in FAILURES:
            return self._without_failure(result)
        if settled := self._kill_by_culprit_alone(mutant, plan, result, alone):
            return settled
        if objection := (self._shared_control if result.shared else self._control)(mutant, plan, result, alone):
            return objection
        return self._detection(result, sound, usual)

    def _detection(
        self, result: JobResult, sound: set[NodeId | None], usual: dict[NodeId | None, float]
    ) -> Attempt | None:
        """Judge a failure that the control did not share. `sound` and `usual` are as they were before the run."""
        if result.shared and result.culprit not in sound and result.end is not End.CRASHED:
            # It may have tripped over what an earlier mutant left on the server, and cleared that away.
            return None
        if result.end is not End.TIMED_OUT:
            note = "" if result.end is End.FAILED else result.detail
            return Attempt(RunResult.KILLED, result.culprit, note, crashed=not result.by_check)
        # If the control was slow too, the mutant had too little time.
        was_fair = self._usual(result.culprit, self._seconds) <= 2 * self._usual(result.culprit, usual) + 0.02
        return Attempt(RunResult.TIMED_OUT, result.culprit) if was_fair else None

    def _kill_by_culprit_alone(self, mutant: Variant, plan: RunPlan, failed: JobResult, alone: bool) -> Attempt | None:
        """Try the failing test on its own, where a control would have to repeat a long run up to it."""
        if failed.end is not End.FAILED or failed.shared or failed.culprit is None:
            return None
        cost = failed.start_seconds + self._usual(failed.culprit, self._seconds)
        if sum(failed.passed.values()) < max(3 * cost, LONG_RUN):
            return None
        attempt = self._attempt(mutant, replace(plan, selection=Selection([failed.culprit])), alone)
        return attempt if attempt.result is RunResult.KILLED else None

    def _shared_control(self, mutant: Variant, plan: RunPlan, failed: JobResult, alone: bool) -> Attempt | None:
        """Prove that the server is in a state in which the tests pass. The first control may only clean it up."""
        objection = self._control(mutant, plan, failed, alone) and self._control(mutant, plan, failed, alone)
        if objection is None and failed.culprit not in self._repeatable:
            # A test that trips over its own leftovers would fail in every other run.
            objection = self._control(mutant, plan, failed, alone)
        if objection is None:
            self._repeatable.add(failed.culprit)
            self._sound = {*failed.passed, failed.culprit}
        return objection

    def _control(self, mutant: Variant, plan: RunPlan, failed: JobResult, alone: bool) -> Attempt | None:
        """Run what the mutant ran, up to where it failed. Returns None if that passes."""
        tests = (*failed.passed, failed.culprit) if failed.culprit else tuple(failed.passed)
        symbols = tuple(symbol.id for symbol in mutant.symbols)
        earlier = self._passed_controls.setdefault((symbols, plan.mode, plan.swaps, alone, _collected(plan)), [])
        if not failed.shared and _starts_one_of(earlier, tests):
            return None
        if symbols not in self._controls:
            self._controls[symbols] = control(mutant.symbols)
        limit = self._control_length(plan, failed, len(tests))
        result = self._run(self._controls[symbols], plan, alone, patient=True, limit=limit)
        passed = tuple(result.passed)
        if result.end in {End.PASSED, End.BYPASSED} or (tests and _starts_one_of([passed], tests)):
            earlier.append(passed)
            self._learn(result)
            return None
        return self._objection(result)

    def _control_length(self, plan: RunPlan, failed: JobResult, least: int) -> int:
        """Going on past the failure can cost little, and spares the next mutants a control of their own."""
        goes_on = not failed.shared and self.start_outweighs(plan.mode, plan.selection.tests)
        return len(plan.selection.tests or ()) if goes_on else least

    def _objection(self, control: JobResult) -> Attempt | None:
        if control.end in FAILURES:
            return Attempt(RunResult.CONTROL_FAILED, control.culprit, control.detail)
        return self._without_failure(JobResult(control.end, culprit=control.culprit, detail=control.detail))

    def _learn(self, result: JobResult) -> None:
        timings: list[tuple[NodeId | None, float]] = [(None, result.start_seconds), *result.passed.items()]
        for test, seconds in timings:
            if seconds > max(self._seconds.get(test, 0), 0.02):
                self._seconds[test] = seconds

    def _usual(self, test: NodeId | None, learnt: Mapping[NodeId | None, float]) -> float:
        coverage = self.baseline.coverage
        # Whichever test comes first sets up the wide fixtures.
        clean = self.baseline.collection.seconds if test is None else coverage.seconds(test) + coverage.fixture_seconds
        return max(clean, learnt.get(test, 0))

    def _run(self, variant: Variant, plan: RunPlan, alone: bool, patient: bool = False, **settings: Any) -> JobResult:
        baseline = self.baseline
        limits = Limits(
            usual=lambda test: self._usual(test, self._seconds) + CONTROL_SECONDS * patient,
            cpu_margin=LOOP_MARGIN if variant.has_while_loop and not patient else CPU_MARGIN,
            memory_bytes=2 * (baseline.usage.peak_bytes if baseline.usage else 0) + MEMORY_MARGIN * (1 + patient),
        )
        swaps = [swap._replace(path=self.launcher.real_path(swap.path)) for swap in variant.swaps] * plan.swaps
        sandbox = baseline.sandboxes.alone if alone else baseline.sandboxes.beside
        job = self.launcher.job(
            variant.files, sandbox=sandbox, swaps=swaps, trial=True, plain=baseline.plain, **settings
        )
        return follow(self.launcher.start(plan.mode, job, plan.selection), limits)

    def _without_failure(self, result: JobResult) -> Attempt:
        passed = tuple(result.passed)
        refusal = f"It was stopped as it was about to {result.detail}. {self.baseline.sandboxes.advice}".strip()
        return {
            End.PASSED: Attempt(RunResult.PASSED, passed=passed),
            End.CONTENDED: Attempt(RunResult.NOT_NOW, result.culprit, passed=passed),
            End.BROKEN: Attempt(RunResult.UNFIT, note=f"The gate could not run it: {result.detail}."),
            End.BYPASSED: Attempt(
                RunResult.UNKNOWN, note="The tests load this file in a way that the gate cannot reach."
            ),
            End.REFUSED: Attempt(RunResult.UNKNOWN, note=refusal),
        }[result.end]


def _collected(plan: RunPlan) -> object:
    """What the job collects, which can matter as much as what it runs."""
    tests = plan.selection.tests
    if plan.mode.is_collected or tests is None:
        return None
    return frozenset(test.file for test in tests)


def _starts_one_of(runs: list[Tests], tests: Tests) -> bool:
    return any(run[: len(tests)] == tests for run in runs)
