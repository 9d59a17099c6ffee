"""What the runs of the code as it is show, and whose fault each failure is."""

import socket
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from simulated_probe import TESTS, A, B, C, both, in_turn, when
from tracegate_validation.engine.baseline import StartState
from tracegate_validation.engine.coverage_map import LINE
from tracegate_validation.engine.exclusive_lock import ExclusiveLock
from tracegate_validation.engine.isolation import LEVELS, Footprint, Sandboxes
from tracegate_validation.engine.launcher import StartMode
from tracegate_validation.engine.rerunner import JobRerunner
from tracegate_validation.engine.running_job import RunningJob
from tracegate_validation.engine.runs import Usage
from tracegate_validation.engine.suite_runner import SuiteRunner
from tracegate_validation.probe import notes
from tracegate_validation.probe.messages import CollectionFailed, Exited, Finished, Listed, Serving, Unable

WARM, COLLECTED, EARLY, FRESH = StartMode


@pytest.fixture
def suite(probe):
    """Run the suite under a script. The base differs in fee.py, and in whatever else is given."""
    with ExitStack() as stack:

        def run(script=None, levels=LEVELS, timeout=60, cores=1, base=None, progress=lambda *told: None):
            probe.script = script or probe.script
            run.runner = SuiteRunner(probe, levels, lambda allowed: Sandboxes(allowed[0]), timeout, progress, cores)
            return stack.enter_context(closing(run.runner)).confirmed(lambda: {"fee.py": b"old"} | (base or {}))

        yield run


def at_collection(*acts):
    return in_turn(list(acts), test=None)


def is_traced(run):
    return run.job.trace


def test_a_clean_run_keeps_what_mutants_need_to_know(probe, suite, tmp_path):
    fee, told = probe.real_path("fee.py"), []
    (litter := tmp_path / "litter").touch()
    probe.collected = {"arcs": [(0, 1, 2)], "used_files": ["/conftest.py"], "foreign": [0]}
    probe.ends = {B: {"trace": 1, "arcs": [(0, 4, 5)]}}
    probe.finished = Finished(None, False, 700, ["/m.py"], ["/data.json"], ["HOME"])
    script = both(
        at_collection(Serving(["/plugin.py", fee]), (notes.LOADED, 0)),
        when([(notes.INSPECTED, 0), (notes.NAMESAKE, "fee", "/env/fee.py"), (notes.CREATED, str(litter))]),
        when("skips", test=B),
    )
    clean = suite(script, progress=lambda *each: told.append(each))
    baseline = clean.baseline
    assert (clean.problem, clean.failures, baseline.plain, baseline.collection.tests) == (None, (), False, TESTS)
    assert baseline.collection.modes == {
        FRESH: StartState(),
        EARLY: StartState(used_files={"/plugin.py"}),
        COLLECTED: StartState({(LINE, 0, 2)}, {"/conftest.py", fee}, {fee}),
    }
    assert baseline.usage == Usage(700, {fee}, {fee}, {"/m.py"}, {"fee": "/env/fee.py"}, {"/data.json"}, {"HOME"})
    assert baseline.files_used == {fee, "/m.py", "/data.json"}
    assert (baseline.coverage.reaching({(LINE, 0, 5)}), baseline.coverage.in_suite_order([C, A])) == ([[B]], [A, C])
    assert (baseline.sandboxes.footprint, litter.exists()) == (Footprint(created={str(litter)}), False)
    assert [(run.mode, run.job.trace, run.job.sandbox.level) for run in probe.runs] == [
        (FRESH, True, "none"),
        (COLLECTED, True, "private"),
    ]
    assert told == [("Collecting the tests", 0, 0), *(("Running the tests", n, 3) for n in (1, 2, 3))]
    assert suite.runner.exit_problem() is None


@pytest.mark.parametrize(
    ("note", "read"), [((notes.PROGRAM, "sh", "sh -c x"), "/sh"), ((notes.READ, "/data"), "/data")]
)
def test_other_programs_may_have_read_any_variable(suite, note, read):
    usage = suite(when(note)).baseline.usage
    assert (usage.variables, [path.endswith(read) for path in usage.reads]) == (None, [True])


@pytest.mark.parametrize(
    ("obstacle", "note", "modes", "waits"),
    [
        (None, None, [COLLECTED, EARLY, FRESH], False),
        (None, (notes.ARC, 0, 1, 2), [COLLECTED, FRESH], False),
        (None, (notes.PROGRAM, "docker", "docker run"), [COLLECTED, EARLY, FRESH], True),
        ("a thread", None, [EARLY, FRESH], False),
        ("a thread", (notes.PROGRAM, "docker", "docker run"), [FRESH], False),
    ],
)
def test_which_starts_are_left_after_collection(probe, suite, obstacle, note, modes, waits):
    probe.collected = {"fork_obstacle": obstacle}
    baseline = suite(at_collection(Serving([]), *filter(None, [note]))).baseline
    assert (sorted(baseline.collection.modes), probe.runs[1].mode, probe.runs[1].job.waits) == (modes, modes[0], waits)
    assert baseline.sandboxes.commands == ["docker run"] * bool(note and note[0] == notes.PROGRAM)
    assert baseline.sandboxes.inherited == [probe.runs[0].job.temp]


@pytest.mark.parametrize(
    ("workers", "levels", "processes"),
    [(0, LEVELS, 3), (2, LEVELS, 2), (8, LEVELS, 3), (1, LEVELS, 1), (0, LEVELS[1:], 1)],
)
def test_the_suite_is_spread_as_the_project_spreads_it(probe, suite, workers, levels, processes):
    probe.collected = {"workers": workers}
    suite(levels=levels, cores=3)
    jobs = [run.job for run in probe.runs[1:]]
    assert len(jobs) == processes
    assert all(job.trace and (job.claims in job.sandbox.writable) == (processes > 1) for job in jobs)


@pytest.mark.parametrize(
    ("script", "code", "words"),
    [
        (when("hangs", test=B), "suite-timeout", f"It was running {B}."),
        (when("hangs", test=None), "suite-timeout", "It was still collecting the tests."),
        (when("dies", test=None), "pytest-failed", "It printed nothing, and ended with status None."),
        (when(CollectionFailed([["t.py", "boom"]]), test=None), "collection-error", "boom"),
        (when(Unable("no fork"), test=None), "suite-unfinished", "The tests could not be started: no fork."),
        (when("dies", test=B), "suite-unfinished", f"The test process ended abruptly in {B}."),
        (when(Finished(None, False, 0), test=B), "suite-unfinished", "pytest collected it, and never called it."),
        (when(Finished("Exit: enough", False, 0), test=B), "suite-unfinished", "Exit: enough"),
        (when("fills the disk"), "system-error", "it fills the disk"),
        (lambda run, test: test and "skips", "no-tests", "All 3 tests were skipped or expected to fail."),
    ],
)
def test_why_a_suite_gives_no_answer(suite, script, code, words):
    problem = suite(script, timeout=0.3 if code == "suite-timeout" else 60).problem
    assert (problem.code, problem.evidence) == (code, words)


@pytest.mark.parametrize(
    ("script", "marks", "runs"),
    [
        # For each failed test: whether it fails on the base, and whether it passed when it was run again.
        (when("fails", "original"), {A: (False, False)}, ["original a", "mutant a"]),
        (when("fails"), {A: (True, False)}, ["original a", "mutant a"]),
        (in_turn("fails"), {A: (False, True)}, ["original a", "original all", "original all"]),
        (
            both(in_turn("fails"), when("fails", "original", B)),
            {A: (False, True), B: (False, False)},
            ["original ab", "mutant b"],
        ),
        (
            both(in_turn("fails"), in_turn(None, "fails", test=B)),
            {A: (False, True), B: (False, True)},
            ["original a", "original all", "original all"],
        ),
        (
            when("fails", "original", only=lambda run: run.tests is None),
            {A: (False, False)},
            ["original a", "original all", "original all", "original all", "mutant all"],
        ),
        (
            when("fails", only=lambda run: run.tests is None),
            {A: (True, False)},
            ["original a", "original all", "original all", "original all", "mutant all"],
        ),
        (
            in_turn("fails", ["fails", (notes.CREATED, "/nowhere/it")]),
            {A: (False, True)},
            ["original a", "original a", "original all", "original all"],
        ),
    ],
)
def test_each_failure_is_marked_with_its_cause(probe, suite, script, marks, runs):
    clean = suite(script)
    assert {test.id: (test.fails_on_base, test.passed_again) for test in clean.failures} == marks
    assert {(test.path, test.line, test.message) for test in clean.failures} == {
        (test.file, 5, "it fails") for test in marks
    }
    assert (probe.briefs[2:], clean.baseline.left_out, clean.problem) == (runs, set(marks), None)
    assert clean.blames_author == ((False, False) in marks.values())


def test_a_new_test_cannot_have_failed_on_the_base(probe, suite):
    assert suite(when("fails"), base={A.file: None}).blames_author
    assert probe.count("mutant") == 0


@pytest.mark.parametrize("act", ["fails", "dies"])
@pytest.mark.parametrize(
    ("disturbs", "level"),
    [(lambda run: not run.job.plain, "private"), (lambda run: run.job.sandbox.level == "private", "confined")],
    ids=["a fork", "a view"],
)
def test_what_only_the_gates_own_ways_break_is_run_without_them(suite, act, disturbs, level):
    clean = suite(when(act, only=disturbs))
    assert (clean.failures, clean.problem, clean.baseline.plain, clean.baseline.sandboxes.level) == (
        (),
        None,
        True,
        level,
    )


def test_a_test_that_fails_whenever_it_is_traced_is_nobodys_failure(suite):
    clean = suite(when("fails", only=is_traced))
    assert (clean.failures, clean.problem.code, clean.problem.evidence) == ((), "fails-when-traced", "it fails")
    assert clean.problem.reason.startswith(A)


@pytest.mark.parametrize("act", ["fails", "dies"])
def test_what_breaks_only_side_by_side_is_no_failure(probe, suite, act):
    probe.collected = {"workers": 2}
    clean = suite(when(act, only=lambda run: run.job.claims), cores=2)
    assert (clean.failures, clean.problem, clean.baseline.plain) == ((), None, False)


def test_a_failure_that_only_a_plainer_run_gets_to_is_explained_too(suite):
    clean = suite(both(when("dies", only=lambda run: not run.job.plain and run.job.trace), when("fails", test=B)))
    assert [(test.id, test.fails_on_base) for test in clean.failures] == [(B, True)]


def test_a_rerun_gives_outcomes_only_if_it_ends_and_was_not_stopped(probe):
    modes = {EARLY: StartState(used_files=frozenset({probe.real_path("conftest.py")}))}
    rerunner = JobRerunner(probe, Sandboxes("private"), ExclusiveLock(), 0.05, modes)

    def outcomes(act, path="fee.py"):
        probe.script = when(act)
        return rerunner.run_with({path: b""}, [A, B])

    assert outcomes("fails") == {A: "failed", B: "passed"}
    assert outcomes((notes.REFUSED, "write"), "conftest.py") == {A: "passed", B: "passed"}
    assert [(run.mode, run.alone) for run in probe.runs] == [(EARLY, True), (FRESH, True)]
    assert [outcomes(act) for act in ("dies", "hangs", ["fails", (notes.REFUSED, "write")])] == [None] * 3


def test_a_copy_of_the_repository_is_collected_and_not_run(probe, tmp_path):
    probe.script, probe.project_dir = when(Listed({A: True}), test=None), probe.repository / "api"
    rerunner, export = JobRerunner(probe, Sandboxes("private"), ExclusiveLock(), 60), tmp_path.resolve() / "copy"
    assert (rerunner.collect_in(export), probe.runs) == ({}, [])
    (export / "api").mkdir(parents=True)
    assert rerunner.collect_in(export, [A.file]) == {A: True}
    ((mode, job, tests, *_),) = probe.runs
    assert (mode, tests, job.limit, job.targets, job.repository) == (FRESH, [A.file], 0, [], str(export))
    assert (job.sandbox.access, job.sandbox.writable) == ("alone", [str(export)])


@pytest.mark.parametrize(
    ("traced", "plain", "act", "problem"),
    [(0, 4, None, None), (4, 0, None, None), (4, 4, "fails", None), (1, 1, None, 1), (4, 1, None, 4)],
)
def test_pytests_last_steps_object_only_if_they_do_in_a_plain_run_too(
    probe, suite, monkeypatch, traced, plain, act, problem
):
    def steps(run, serve):
        *events, _ = usual(run, serve)
        Path(run.job.folder, "log").write_text("1 snapshot is unused")
        return [*events, Exited(traced if run.job.trace else plain)]

    def as_process(*arguments, **more):
        running = start(*arguments, **more)
        running.process = SimpleNamespace(pid=0, wait=int, poll=lambda: None)
        return running

    usual, start = probe._steps, probe.start
    monkeypatch.setattr(probe, "_steps", steps)
    monkeypatch.setattr(probe, "start", as_process)
    suite(when(act))
    found = suite.runner.exit_problem()
    wanted = problem and (f"No test failed, but pytest ends with status {problem}.", "1 snapshot is unused")
    assert (found and (found.reason, found.evidence)) == wanted


@pytest.mark.parametrize(
    "act", ["dies", CollectionFailed([["t.py", "boom"]])], ids=["pytest fails", "collection fails"]
)
def test_a_collection_that_only_the_gates_speed_ups_break_is_made_without_them(suite, act):
    clean = suite(when(act, test=None, only=lambda run: not run.job.plain))
    assert (clean.problem, clean.baseline.plain) == (None, True)


def test_a_suite_of_which_every_test_fails_has_run(suite):
    clean = suite(lambda run, test: test and "fails")
    assert (len(clean.failures), clean.problem) == (3, None)


@pytest.mark.parametrize(
    ("obstacle", "note", "finishing"),
    [(None, None, [1]), (None, (notes.PROGRAM, "a", "a"), [1, 0]), ("a thread", (notes.PROGRAM, "a", "a"), [0, 1, 0])],
)
def test_at_the_end_each_job_that_set_something_up_may_take_it_down(
    probe, suite, monkeypatch, obstacle, note, finishing
):
    let, probe.collected = [], {"fork_obstacle": obstacle}
    monkeypatch.setattr(RunningJob, "let_finish", lambda running: let.append(running.job))
    probe.servers |= {mode: socket.socket() for mode in (EARLY, COLLECTED)}
    suite(at_collection(Serving([]), *filter(None, [note])))
    jobs, before_the_end = [run.job for run in probe.runs], len(let)
    suite.runner.close()
    assert (list(map(jobs.index, let)), before_the_end) == (finishing, 2 * bool(obstacle))
    assert (probe.servers, [job for job in jobs if Path(job.folder).exists()]) == ({}, [])
