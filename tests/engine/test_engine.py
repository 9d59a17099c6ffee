"""What the rest of the gate gets from the engine, with a simulated probe."""

import threading
from contextlib import ExitStack, closing

import pytest

from simulated_probe import A, B, C, both, when
from tracegate_validation.engine.clean_runner import CleanRunner
from tracegate_validation.engine.engine import HYPOTHESIS_STORAGE, Engine, start_plugin_runner
from tracegate_validation.engine.launcher import StartMode
from tracegate_validation.engine.previous_run import PreviousRun
from tracegate_validation.engine.runs import FilePatch, MutantResult, SuiteRun
from tracegate_validation.engine.targets import targets
from tracegate_validation.options import Options
from tracegate_validation.probe import notes
from tracegate_validation.probe.messages import Finished, Serving
from tracegate_validation.source.changed_code import read_changed_code

FEE = "def fee(grams):\n    return grams + 1\n\ndef tax(net):\n    return net * 3\n"
IN_FEE, IN_TAX = "`1` becomes `2`", "`3` becomes `4`"
RUNS_FEE = {"trace": 1, "arcs": [(0, 0, 1), (0, 1, 2)]}
STARTS_PROGRAM = (notes.PROGRAM, "sh", "sh -c fee")


@pytest.fixture
def start(probe, project, candidates_of):
    """Run the suite, in which A calls `fee` and nothing calls `tax`. The engine is to run the named mutants."""
    probe.env[HYPOTHESIS_STORAGE], probe.ends = "/examples", {A: RUNS_FEE}
    with ExitStack() as stack:

        def run(*mutants, script=None, patches=(), loads=True):
            loading = [Serving([]), *[(notes.LOADED, 0)] * loads]
            probe.script = both(when(loading, "original", test=None), script or probe.script)
            run.previous = PreviousRun()
            made = Engine(project.write({"fee.py": FEE}).checkout(), probe, ["fee.py"], Options(jobs=1), run.previous)
            engine = stack.enter_context(closing(made))
            engine.start_mutants([candidates_of(FEE)[name] for name in mutants], patches, ())
            run.clean = engine.run_suite()
            return engine

        yield run


def results(engine):
    return {candidate.description: result for candidate, result in engine.run_mutants()}


def test_each_mutant_gets_its_own_result_which_the_next_check_can_reuse(start, probe, candidates_of):
    engine = start(IN_TAX, IN_FEE, script=both(when("fails", "mutant"), when("skips", test=C)))
    assert results(engine) == {IN_TAX: MutantResult("uncovered"), IN_FEE: MutantResult("killed", A)}
    assert (start.previous.passed, start.previous.usage) == ([A, B], engine.baseline.usage)
    assert start.previous.results[candidates_of(FEE)[IN_FEE].id].killed_by == A
    assert (engine.sandboxes.level, engine.sandboxes.common, engine.finish()) == ("private", ["/examples"], None)


def test_without_a_sandbox_mutants_wait_for_the_suite(start, probe, monkeypatch):
    monkeypatch.setenv("TRACEGATE_ISOLATION", "none")
    assert results(start(IN_FEE, script=when("fails", "mutant"))) == {IN_FEE: MutantResult("killed", A)}
    assert probe.briefs[:3] == ["original all", "original all", "mutant a"]


def test_no_mutant_starts_while_the_author_has_a_failing_test(start, probe):
    start(IN_FEE, script=when("fails", "original"))
    assert (start.clean.blames_author, start.clean.problem, probe.count("control")) == (True, None, 0)


@pytest.mark.parametrize(("loads", "code"), [(True, None), (False, "other-copy")])
def test_tests_that_import_an_installed_copy_measure_nothing(start, probe, loads, code):
    (probe.repository / "fee.py").touch()
    start(script=when((notes.NAMESAKE, "fee", "/env/site-packages/fee.py")), loads=loads)
    assert (start.clean.problem and start.clean.problem.code) == code


def test_patches_of_one_id_are_run_once(start, probe, candidates_of):
    near = (candidates_of(FEE)[IN_FEE].symbol,)
    patches = [FilePatch(name, {"fee.py": FEE.replace("1", "7").encode()}, near) for name in "aab"]
    engine = start(script=when("fails", "mutant"), patches=patches[:1])
    assert dict(engine.run_patches(patches)) == dict.fromkeys(patches, MutantResult("killed", A))
    assert probe.count("mutant") == 2


def test_the_tests_of_a_function_and_of_a_mutant_are_known(start, candidates_of):
    engine, found = start(), candidates_of(FEE)
    for name, tests in ((IN_FEE, [[A]]), (IN_TAX, [])):
        assert engine.tests_running(found[name].symbol) == engine.tests_reaching(found[name]) == tests
    constant = candidates_of("\nRATE = 1\n")[IN_FEE]
    assert engine.tests_running(constant.symbol) == engine.tests_reaching(constant) == []


@pytest.mark.parametrize(
    ("note", "trips", "runs"),
    [
        (STARTS_PROGRAM, True, ["mutant b"]),
        (STARTS_PROGRAM, False, ["mutant b"]),
        ((notes.INSPECTED, 0), True, ["mutant all"]),
        (None, True, []),
    ],
)
def test_a_function_that_runs_where_no_trace_shows_it_is_not_called_uncovered(
    start, probe, candidates_of, note, trips, runs
):
    probe.ends[B] = {"touched": [notes.PROGRAM] * (note == STARTS_PROGRAM)}
    engine = start(IN_TAX, script=both(when(note, "original", B), when("fails" * trips, "mutant", B)))
    fee, tax = (candidates_of(FEE)[name].symbol for name in (IN_FEE, IN_TAX))
    unseen = engine.ran_unseen([fee, tax])
    assert [brief for brief in probe.briefs if "mutant" in brief][:1] == runs
    if note and trips:
        assert (list(unseen), tax.id in unseen[tax].reason, f"yet {B} fails" in unseen[tax].evidence) == (
            [tax],
            True,
            True,
        )
        assert (results(engine)[IN_TAX].status, "trace" in results(engine)[IN_TAX].note) == ("undetermined", True)
    else:
        assert (unseen, results(engine)) == ({}, {IN_TAX: MutantResult("uncovered")})


def test_the_summary_has_each_outcome_and_the_repositorys_modules(start, probe):
    probe.finished = Finished(None, False, 0, [probe.real_path("lib/rates.py"), "/env/six.py"])
    outcomes = {A: "passed", B: "skipped", C: "passed"}
    assert start(script=when("skips", test=B)).summary() == SuiteRun(outcomes, frozenset({"lib/rates.py"}))


def test_further_runs_start_as_early_as_is_safe_and_in_a_sandbox(start, probe):
    engine = start()
    assert engine.rerunner().run_with({"tests/test_a.py": b""}, [A]) == {A: "passed"}
    runner = engine.plugin_runner()
    assert (runner.run("plugin.py", b"", [B], False, 9), runner.contends(B)) == (b"", False)
    assert [(run.mode, run.tests, run.job.sandbox.level, run.job.plain) for run in probe.runs[-2:]] == [
        (StartMode.BEFORE_IMPORT, [A], "private", False),
        (StartMode.AFTER_COLLECTION, [B], "private", False),
    ]


@pytest.mark.parametrize("cache", [True, False])
def test_hypothesis_keeps_its_files_out_of_the_work_tree(project, monkeypatch, cache):
    monkeypatch.setenv("TRACEGATE_ISOLATION", "none")
    with start_plugin_runner(project.checkout(), Options(cache=cache)) as runner:
        home = project.root.resolve() / ".git/tracegate/cache" if cache else runner.launcher.scratch.folder
        assert [runner.launcher.env[HYPOTHESIS_STORAGE]] == runner.sandboxes.common == [str(home / ".hypothesis")]
        assert ((home / ".hypothesis").is_dir(), runner.mode, runner.contends(A)) == (True, StartMode.FRESH, False)
    assert runner.launcher.stopped.is_set()


def test_the_probe_traces_changed_functions_and_the_classes_in_them_under_each_name_of_the_file(project):
    code = "@cache\ndef fee():\n    @final\n    class Inner: ...\nclass Outer: ...\n"
    project.write({"post/fee.py": code}).shell("ln -s fee.py post/alias.py; ln -s stamps.py post/other.py")
    checkout = project.checkout()
    target = targets(read_changed_code(checkout).symbols, checkout)["post/fee.py"]
    assert (target.path, target[2]) == (str(project.root.resolve() / "post/fee.py"), ["alias.py"])
    assert sorted(target.scopes) == [(1, "<module>", 1), (1, "fee", 2), (3, "Inner", 4), (5, "Outer", 5)]


def test_what_pytests_last_steps_object_to_ends_the_check(start, monkeypatch):
    engine = start()
    monkeypatch.setattr(CleanRunner, "exit_status", lambda runner: (4, "unused"))
    assert engine.finish().evidence == "unused"


def test_a_suite_that_breaks_off_starts_no_search(start, probe):
    start(IN_FEE, script=when("fills the disk", "original"))
    assert (start.clean.problem.code, probe.count("mutant")) == ("system-error", 0)


def test_mutants_and_likely_patches_start_while_the_suite_still_runs(probe, project, candidates_of, monkeypatch):
    def follow_all(runner, tests):
        finished = usual(runner, tests)
        assert both_ran.wait(10)
        return finished

    def script(run, test):
        if probe.count("mutant") == 2:
            both_ran.set()
        return both(when([Serving([]), (notes.LOADED, 0)], "original", test=None), when("fails", "mutant"))(run, test)

    usual, both_ran, mutant = CleanRunner._follow_all, threading.Event(), candidates_of(FEE)[IN_FEE]
    monkeypatch.setattr(CleanRunner, "_follow_all", follow_all)
    probe.env[HYPOTHESIS_STORAGE], probe.ends, probe.script = "/examples", {A: RUNS_FEE}, script
    patch = FilePatch("likely", {"fee.py": FEE.replace("1", "7").encode()}, (mutant.symbol,))
    checkout = project.write({"fee.py": FEE}).checkout()
    with closing(Engine(checkout, probe, ["fee.py"], Options(jobs=2), PreviousRun())) as engine:
        engine.start_mutants([mutant], (), [patch])
        assert engine.run_suite().problem is None
        assert [*results(engine).values(), *dict(engine.run_patches([patch])).values()] == [
            MutantResult("killed", A)
        ] * 2
    assert probe.count("mutant") == 2
