"""A failure counts as a kill only if the same run passes without the mutant."""

import pytest

from simulated_probe import TESTS, A, B, C, both, in_turn, when
from tracegate_validation.engine import mutant_runner, variants
from tracegate_validation.engine.job_monitor import End
from tracegate_validation.engine.launcher import Selection, StartMode
from tracegate_validation.engine.mutant_runner import Attempt, RunPlan, RunResult
from tracegate_validation.engine.runs import Usage
from tracegate_validation.probe import notes
from tracegate_validation.probe.messages import CollectionFailed, Unable

FEE = "def fee(grams):\n    return grams + 1\n"
SERVER = notes.SERVER, "localhost:5432"
CONTENDS = when([(notes.CONTENDS, "a port"), "dies"], test=B, only=lambda run: not run.alone)


def plan(tests=TESTS, mode=StartMode.AFTER_COLLECTION, swaps=True):
    return RunPlan(mode, Selection(tests), swaps)


@pytest.fixture
def mutant(candidates_of):
    return variants.mutant(candidates_of(FEE)["`1` becomes `2`"])


def stopped(note):
    return Attempt(RunResult.UNKNOWN, note=note)


@pytest.mark.parametrize(
    ("script", "attempt", "runs"),
    [
        (when(None), Attempt(RunResult.PASSED, passed=(A, B, C)), "m"),
        (when("fails", "mutant", B), Attempt(RunResult.KILLED, B), "mc"),
        (when("raises", "mutant", B), Attempt(RunResult.KILLED, B, crashed=True), "mc"),
        (when("fails", "control", C), Attempt(RunResult.PASSED, passed=(A, B, C)), "m"),
        (when(CollectionFailed([]), "mutant", None), Attempt(RunResult.KILLED, crashed=True), "mc"),
        (when("hangs", "mutant"), Attempt(RunResult.TIMED_OUT, A), "mc"),
        (when("dies", "mutant"), Attempt(RunResult.KILLED, A, "the test process crashed", crashed=True), "mmc"),
        (in_turn("dies"), Attempt(RunResult.PASSED, passed=(A, B, C)), "mm"),
        (when("fails", test=B), Attempt(RunResult.CONTROL_FAILED, B, "it fails"), "mcmc"),
        (
            both(when("fails", "mutant", B), when("raises", "control")),
            Attempt(RunResult.CONTROL_FAILED, A, "it raises"),
            "mcmc",
        ),
        (both(when("fails", "mutant"), when((notes.BYPASSED, 0), "control")), Attempt(RunResult.KILLED, A), "mc"),
        (
            both(when("fails", "mutant"), when(Unable("no swap"), "control", None)),
            Attempt(RunResult.UNFIT, note="The gate could not run it: no swap."),
            "mc",
        ),
        (when("fills the disk"), Attempt(RunResult.UNFIT, note="The gate could not run it: it fills the disk."), "m"),
        (when((notes.BYPASSED, 0)), stopped("The tests load this file in a way that the gate cannot reach."), "m"),
        (when([(notes.REFUSED, "run rm"), "fails"]), stopped("It was stopped as it was about to run rm."), "m"),
    ],
)
def test_what_one_attempt_shows(probe, runner_for, mutant, script, attempt, runs):
    probe.script = script
    assert runner_for().attempt(mutant, plan()) == attempt
    assert "".join(run.version[0] for run in probe.runs) == runs


@pytest.mark.parametrize("swaps", [True, False])
def test_a_job_gets_its_swaps_its_sandbox_and_the_clean_runs_manner(probe, runner_for, mutant, swaps):
    runner = runner_for(plain=True)
    runner.attempt(mutant, plan(swaps=swaps))
    ((mode, job, *_),) = probe.runs
    assert (mode, job.trial, job.plain, job.sandbox) == (
        StartMode.AFTER_COLLECTION,
        True,
        True,
        runner.baseline.sandboxes.beside,
    )
    assert [(swap.path, swap.text) for swap in job.swaps] == [
        (probe.real_path("fee.py"), FEE.replace("1", "2"))
    ] * swaps


def test_a_control_serves_every_run_that_starts_as_it_did(probe, runner_for, mutant, candidates_of):
    runner = runner_for()

    def controls(killer, how=None, variant=mutant):
        probe.script, probe.runs = when("fails", "mutant", killer), []
        assert runner.attempt(variant, how or plan()).result is RunResult.KILLED
        return [run.job.limit for run in probe.runs if run.version == "control"]

    assert [controls(B), controls(B), controls(A), controls(C)] == [[2], [], [], [3]]
    assert (
        controls(B, plan([B, A])) == controls(A, plan(swaps=False)) == controls(A, plan(None, StartMode.FRESH)) == [1]
    )
    assert controls(A, variant=variants.mutant(candidates_of(FEE.replace("fee", "tax"))["`1` becomes `2`"])) == [1]
    # Where the start costs most, it goes on to the end. Other files are collected in another start.
    early = StartMode.BEFORE_IMPORT
    assert [controls(A, plan(mode=early)), controls(C, plan(mode=early))] == [[3], []]
    assert controls(A, plan([A, B], early)) == [2]
    runner.forget_controls()
    assert controls(A) == [1]


def test_a_control_that_goes_on_may_fail_after_the_killer(probe, runner_for, mutant):
    probe.script = both(when("fails", "mutant"), when("fails", "control", B))
    assert runner_for().attempt(mutant, plan(mode=StartMode.BEFORE_IMPORT)) == Attempt(RunResult.KILLED, A)


@pytest.mark.parametrize(
    ("seconds", "needs_the_others", "runs"),
    [
        (0.04, False, ["mutant abc", "control abc"]),
        (1, False, ["mutant abc", "mutant c", "control c"]),
        (1, True, ["mutant abc", "mutant c", "control abc"]),
    ],
)
def test_after_a_long_run_the_killer_is_tried_alone(probe, runner_for, mutant, seconds, needs_the_others, runs):
    probe.ends = {test: {"seconds": seconds} for test in (A, B)}
    probe.script = when("fails", "mutant", C, only=lambda run: len(run.tests) > 1 or not needs_the_others)
    assert runner_for().attempt(mutant, plan()) == Attempt(RunResult.KILLED, C)
    assert probe.briefs == runs


@pytest.mark.parametrize(("seconds", "runs"), [(0.019, "mc"), (0.5, "mcm")])
def test_a_mutant_whose_control_was_slow_too_gets_more_time(probe, runner_for, mutant, seconds, runs):
    probe.script, probe.ends = when("hangs", "mutant"), {A: {"seconds": seconds}}
    assert runner_for().attempt(mutant, plan()) == Attempt(RunResult.TIMED_OUT, A)
    assert "".join(run.version[0] for run in probe.runs) == runs


def test_the_limits_of_a_mutant_and_of_its_control(probe, runner_for, candidates_of, monkeypatch):
    seen, follow = [], mutant_runner.follow

    def noting(running, limits):
        seen.append((round(limits.usual(A), 3), round(limits.usual(None), 3), limits.cpu_margin, limits.memory_bytes))
        return follow(running, limits)

    monkeypatch.setattr(mutant_runner, "follow", noting)
    probe.script = when("fails", "mutant")
    runner = runner_for(seconds=0.5, ends={B: {"fixture_seconds": 2}}, usage=Usage(peak_bytes=100))
    loop = candidates_of("def fee(n):\n    while n:\n        n -= 1\n")["`1` becomes `2`"]
    for candidate in (loop, candidates_of(FEE)["`1` becomes `2`"]):
        runner.attempt(variants.mutant(candidate), plan())
    assert seen == [(2.5, 0.1, 0.15, 2**30 + 200), (5.5, 3.1, 0.5, 2**31 + 200), (2.5, 0.1, 0.5, 2**30 + 200)]


def test_a_test_that_contends_runs_alone_from_then_on(probe, runner_for, mutant):
    probe.script, runner = CONTENDS, runner_for()
    for tests in (TESTS, [B], None, [A]):
        assert runner.attempt(mutant, plan(tests)).result is RunResult.PASSED
    assert [run.alone for run in probe.runs] == [False, True, True, True, False]


def test_a_start_that_contends_does_so_for_every_test(probe, runner_for, mutant):
    probe.script = when([(notes.CONTENDS, "a port"), "dies"], test=None, only=lambda run: not run.alone)
    runner = runner_for()
    for tests in ([A], [B]):
        runner.attempt(mutant, plan(tests))
    assert [run.alone for run in probe.runs] == [False, True, True]


def test_nothing_runs_alone_before_the_clean_run_has_ended(probe, runner_for, mutant):
    probe.script = CONTENDS
    assert runner_for(usage=None).attempt(mutant, plan()) == Attempt(RunResult.NOT_NOW, passed=(A,))
    assert runner_for(usage=None, level="none").attempt(mutant, plan()) == Attempt(RunResult.NOT_NOW)
    assert [run.alone for run in probe.runs] == [False]


def test_a_test_whose_control_fails_alone_too_is_not_taken_to_contend(probe, runner_for, mutant):
    probe.script, runner = when("fails"), runner_for()
    runner.attempt(mutant, plan())
    assert not runner.contends(A)


@pytest.mark.parametrize(
    ("level", "touched", "contends"),
    [("private", notes.PROGRAM, False), ("confined", notes.PROGRAM, True), ("private", notes.SERVER, True)],
)
def test_which_tests_are_known_to_contend(runner_for, level, touched, contends):
    runner = runner_for(level=level, ends={A: {"touched": [touched]}})
    assert (runner.contends(A), runner.contends(B), runner.contends("new")) == (contends, False, False)
    assert runner.start_outweighs(StartMode.FRESH, [A, B]) != contends


@pytest.mark.parametrize(
    ("script", "result", "runs"),
    [
        # The first failure may be an earlier mutant's doing, so it must come again after two controls.
        (when("fails", "mutant"), RunResult.KILLED, "mccmc"),
        (in_turn("fails", version="mutant"), RunResult.PASSED, "mccm"),
        (both(when("fails", "mutant"), in_turn("fails", version="control")), RunResult.KILLED, "mcccmc"),
        (both(when("fails", "mutant"), in_turn(None, "fails", version="control")), RunResult.CONTROL_FAILED, "mcc"),
        (when("dies", "mutant"), RunResult.KILLED, "mmcc"),
    ],
)
def test_with_a_server_a_kill_needs_a_state_that_is_known_to_be_sound(probe, runner_for, mutant, script, result, runs):
    probe.script = both(when(SERVER), script)
    assert runner_for(level="none").attempt(mutant, plan()).result is result
    assert "".join(run.version[0] for run in probe.runs) == runs


def test_a_mutant_that_fails_in_another_test_each_time_has_no_result(probe, runner_for, mutant):
    probe.tests = tests = [type(A)(f"t.py::test_{n}") for n in range(7)]
    probe.script = lambda run, test: (
        [SERVER, "fails"] if run.version == "mutant" and test == tests[probe.count("mutant")] else None
    )
    assert runner_for(level="none").attempt(mutant, plan(tests)) == stopped("Each run of it failed in another way.")


def test_tests_are_traced_twice_alone_if_they_contend(probe, runner_for):
    probe.script = CONTENDS
    result = runner_for().trace_twice(plan([A, B]))
    assert (result.end, len(result.traced)) == (End.PASSED, 4)
    assert [(run.version, run.alone, run.job.trace) for run in probe.runs] == [
        ("original", False, True),
        ("original", True, True),
    ]
