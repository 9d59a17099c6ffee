"""Which runs it takes to find what a fresh run of the whole suite would say of a mutant."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from simulated_probe import A, B, C, both, in_turn, when
from tracegate_contracts.evidence import Status
from tracegate_validation.engine import variants
from tracegate_validation.engine.baseline import StartState
from tracegate_validation.engine.coverage_map import LINE
from tracegate_validation.engine.edited_tests import EditedTests
from tracegate_validation.engine.isolation import Footprint
from tracegate_validation.engine.launcher import StartMode
from tracegate_validation.engine.memoized import Memoized
from tracegate_validation.engine.previous_run import EarlierResults, PreviousRun
from tracegate_validation.engine.runs import MutantResult, NodeId, Usage
from tracegate_validation.engine.scheduler import Scheduler
from tracegate_validation.engine.scout import Scout
from tracegate_validation.probe import notes
from tracegate_validation.probe.messages import CollectionFailed, Unable

FEE = "def fee(grams):\n    return grams + 1\n"
CONSTANT = "\nRATE = 1\n"
WARM, COLLECTED, EARLY, FRESH = StartMode
NOTHING_EDITED = EditedTests(frozenset(), frozenset())
RUNS_IT = {"trace": 1, "arcs": [(0, 1, 2)]}
# With these the suite is not small.
SLOW = 0.1


def edited(*tests):
    return EditedTests(frozenset(test.file for test in tests), frozenset(tuple(test.split("::")) for test in tests))


@pytest.fixture
def schedule():
    with ThreadPoolExecutor(2) as pool:
        yield lambda runner, previous=None, edits=NOTHING_EDITED: Scheduler(
            runner, {"fee.py": 0}, pool, previous or PreviousRun(), edits
        )


@pytest.fixture
def search_in(schedule, candidates_of):
    def search(runner, code=FEE, **more):
        if code == CONSTANT:
            runner.baseline.coverage.add_import(frozenset({(0, 1, 2)}))
        return schedule(runner, **more).for_mutant(candidates_of(code)["`1` becomes `2`"])

    return search


def modes(probe):
    return [run.mode for run in probe.runs if run.version == "mutant"]


def test_a_mutant_that_no_test_reaches_needs_no_run(probe, runner_for, search_in):
    search = search_in(runner_for(reaching=[]))
    assert (search.is_open, search.settle(), probe.runs) == (False, MutantResult("uncovered"), [])


@pytest.mark.parametrize(
    ("seconds", "runs"),
    [(0.001, ["mutant ac", "mutant all"]), (SLOW, ["mutant ac", "original ac"])],
    ids=["small", "large"],
)
def test_a_survivor_meets_those_that_reach_it_and_then_a_small_suite(probe, runner_for, search_in, seconds, runs):
    search = search_in(runner_for([A, C], seconds=seconds))
    assert search.is_open
    assert (search.settle(), search.is_reused) == (MutantResult("survived", ran_by=(A, C)), False)
    assert probe.briefs == runs
    assert probe.runs[0].job.swaps


def test_a_suite_of_one_test_is_run_once(probe, runner_for, search_in):
    probe.tests = [A]
    assert (search_in(runner_for()).settle().status, probe.briefs) == ("survived", ["mutant a"])


@pytest.mark.parametrize("cause", ["it is cached", "it cannot run twice", "a wide fixture runs it"])
def test_a_test_that_never_ran_the_code_may_kill_it_if(probe, runner_for, schedule, candidates_of, cause):
    again = iter([RUNS_IT, {}])
    probe.ends = {A: lambda run: next(again) if run.job.twice and cause == "it is cached" else {}}
    probe.script = both(when("fails", "mutant", C), when("fails", "original", only=lambda run: "twice" in cause))
    ends = {A: {"shared": [(0, 1, 2)]}} if "fixture" in cause else {}
    scheduler = schedule(runner_for([A], seconds=SLOW, ends=ends))
    assert scheduler.for_mutant(candidates_of(FEE)["`1` becomes `2`"]).settle() == MutantResult("killed", C)
    # The symbol's next mutant meets that test at once.
    probe.runs = []
    assert scheduler.for_mutant(candidates_of(FEE)["`+` becomes `-`"]).settle() == MutantResult("killed", C)
    assert probe.briefs[0] == ("mutant ca" if "fixture" in cause else "mutant ac")


def test_of_one_tests_rows_only_one_is_run_twice_and_only_once(probe, runner_for, schedule, candidates_of):
    probe.tests = [NodeId(f"t.py::test_x[{row}") for row in "abc"]
    probe.ends = dict.fromkeys(probe.tests, RUNS_IT)
    scheduler = schedule(runner_for(probe.tests, seconds=SLOW))
    for name in ("`1` becomes `2`", "`+` becomes `-`"):
        scheduler.for_mutant(candidates_of(FEE)[name]).settle()
    assert probe.briefs == ["mutant abc", "original a", "mutant abc"]


def test_earlier_killers_go_first_and_then_the_edited_tests(probe, runner_for, search_in):
    previous = PreviousRun(killers={"fee.py::fee": [C, "gone.py::test"]})
    search_in(runner_for(), previous=previous, edits=edited(B)).settle()
    assert probe.briefs[0] == "mutant cba"


def test_tests_that_contend_come_last(probe, runner_for, search_in):
    search_in(runner_for(ends={A: {"touched": [notes.SERVER]}})).settle()
    assert [(run.brief, run.alone) for run in probe.runs[:2]] == [("mutant bc", False), ("mutant a", True)]


@pytest.mark.parametrize(
    ("state", "mode"),
    [
        ({}, COLLECTED),
        ({"reached": frozenset({(LINE, 0, 2)})}, EARLY),
        ({"reached": frozenset({(LINE, 0, 9)})}, COLLECTED),
        ({"foreign": True}, EARLY),
    ],
)
def test_a_fork_is_used_only_if_a_swap_comes_soon_enough(probe, runner_for, search_in, state, mode):
    files = frozenset({probe.real_path("fee.py")})
    loaded = StartState(used_files=files, **{name: files if value is True else value for name, value in state.items()})
    probe.script = when("fails", "mutant")
    search_in(runner_for(modes={COLLECTED: loaded, EARLY: StartState(), FRESH: StartState()})).settle()
    assert (modes(probe), bool(probe.runs[0].job.swaps)) == ([mode], mode is COLLECTED)


def test_a_module_that_is_not_yet_loaded_needs_no_swap_and_one_that_is_needs_a_fresh_start(
    probe, runner_for, search_in
):
    loaded = StartState(used_files=frozenset({probe.real_path("fee.py")}))
    for states in (
        {COLLECTED: StartState(), FRESH: StartState()},
        {COLLECTED: loaded, EARLY: loaded, FRESH: StartState()},
    ):
        search_in(runner_for(modes=states), CONSTANT).settle()
    assert [(run.mode, run.brief, run.job.swaps) for run in probe.runs] == [
        (COLLECTED, "mutant all", []),
        (FRESH, "mutant all", []),
    ]


@pytest.mark.parametrize(("broken", "status"), [({COLLECTED}, "killed"), ({COLLECTED, EARLY, FRESH}, "undetermined")])
def test_a_mode_in_which_the_gate_cannot_run_it_gives_way_to_the_next(probe, runner_for, search_in, broken, status):
    probe.script = both(when(Unable("no"), test=None, only=lambda run: run.mode in broken), when("fails", "mutant"))
    result = search_in(runner_for()).settle()
    assert (result.status, modes(probe)) == (status, [COLLECTED, EARLY, FRESH][: len(broken) + 1])
    assert result.note == (None if status == "killed" else "The gate could not run it: no.")


def test_a_warm_start_whose_control_fails_gives_way_too(probe, runner_for, search_in):
    runner = runner_for()
    runner.warm_up.state = runner.state_at(COLLECTED)
    probe.script = both(when("fails", "mutant"), when("fails", "control", only=lambda run: run.mode is WARM))
    assert search_in(runner).settle() == MutantResult("killed", A)
    assert modes(probe) == [WARM, WARM, COLLECTED]


@pytest.mark.parametrize(("act", "status"), [(None, "survived"), ("fails", "killed")])
def test_a_test_that_needs_the_others_gets_its_turn_in_the_whole_suite(probe, runner_for, search_in, act, status):
    probe.script = both(when("fails", test=B, only=lambda run: run.tests is not None), when(act, "mutant", B))
    assert search_in(runner_for([B, C], seconds=SLOW)).settle().status == status
    assert [each for each in probe.briefs if "mutant" in each] == ["mutant bc", "mutant bc", "mutant c", "mutant all"]


def test_a_mode_in_which_the_suite_fails_is_not_tried_again_for_that_symbol(probe, runner_for, schedule, candidates_of):
    probe.script = when("fails", test=C, only=lambda run: run.mode is COLLECTED)
    scheduler = schedule(runner_for([A]))
    for name in ("`1` becomes `2`", "`+` becomes `-`"):
        probe.runs = []
        assert scheduler.for_mutant(candidates_of(FEE)[name]).settle().status == "survived"
    assert [(run.mode, run.brief) for run in probe.runs] == [(COLLECTED, "mutant a"), (EARLY, "mutant all")]


@pytest.mark.parametrize(
    ("script", "result"),
    [
        (when("fails"), MutantResult("undetermined", note=f"{A} also fails with no mutant (it fails)")),
        (both(when("fails"), when("raises", "mutant", B)), MutantResult("killed", B, crashed=True)),
        (
            when(CollectionFailed([]), test=None),
            MutantResult(
                "undetermined", note="Collection also fails with no mutant (the tests could not be collected)"
            ),
        ),
    ],
)
def test_a_test_that_fails_in_every_control_kills_nothing_and_clears_nothing(
    probe, runner_for, search_in, script, result
):
    probe.script = script
    note = result.note and f"{result.note}: it is flaky, not repeatable, or reads the source."
    assert search_in(runner_for([A])).settle() == replace(result, note=note)


def test_a_test_that_fails_anyway_is_never_run_and_leaves_its_mutants_open(probe, runner_for, search_in):
    note = f"Only {B} could still kill it, and that test fails."
    assert search_in(runner_for(left_out=frozenset({B}))).settle() == MutantResult("undetermined", note=note)
    assert [(run.brief, run.left_out) for run in probe.runs] == [("mutant ac", []), ("mutant all", [B])]
    assert search_in(runner_for([A], left_out=frozenset({B}))).settle().status == "survived"


def test_a_mutant_of_a_constant_meets_guesses_the_quick_tests_and_then_all(probe, runner_for, search_in):
    probe.tests = [NodeId(f"tests/test_{file}.py::test_{n}") for n, file in enumerate(["x", "x", "fee", "y", "z", "z"])]
    runner = runner_for([], ends={probe.tests[0]: {"seconds": 9}})
    assert search_in(runner, CONSTANT, edits=edited(probe.tests[3])).settle().status == "survived"
    assert probe.briefs == ["mutant 23", "mutant 145", "mutant all"]
    assert set(modes(probe)) == {EARLY}


@pytest.mark.parametrize(
    ("content", "is_read", "level", "status", "mode"),
    [
        (b"2", True, "confined", "survived", COLLECTED),
        (b"2", False, "private", "uncovered", FRESH),
        (b"2", False, "confined", "undetermined", FRESH),
        (None, True, "private", "survived", FRESH),
        (None, True, "confined", "undetermined", FRESH),
    ],
)
def test_other_files_are_seen_only_where_python_opens_them_or_in_a_view(
    probe, runner_for, schedule, content, is_read, level, status, mode
):
    runner = runner_for(level=level, usage=Usage(reads=frozenset([probe.real_path("rates.json")] * is_read)))
    result = schedule(runner).for_variant("it", variants.patched({"rates.json": content}, ())).settle()
    assert (result.status, modes(probe)) == (status, [mode])
    assert (result.note or "").startswith("The tests may not have seen") == (status == "undetermined")


@pytest.mark.parametrize(
    ("earlier", "changed", "baseline", "runs", "is_reused"),
    [
        (MutantResult("killed", A), {B}, {}, [], True),
        (MutantResult("timeout", A), set(), {}, [], True),
        (MutantResult("killed", A), {A}, {}, ["mutant ab", "mutant all"], False),
        (MutantResult("killed", C), set(), {}, ["mutant ab", "mutant all"], False),
        (MutantResult("killed", "gone.py::test"), set(), {}, ["mutant ab", "mutant all"], False),
        (MutantResult("killed", A), set(), {"ends": {A: {"outcome": "skipped"}}}, ["mutant ab", "mutant all"], False),
        (MutantResult("killed", A), set(), {"left_out": frozenset({A})}, ["mutant b", "mutant all"], False),
        (MutantResult("killed"), set(), {}, ["mutant ab", "mutant all"], False),
        (MutantResult("undetermined"), set(), {}, ["mutant ab", "mutant all"], False),
        (MutantResult(Status.SURVIVED), set(), {}, [], True),
        (MutantResult(Status.SURVIVED), {B, C}, {}, ["mutant b", "mutant c"], True),
    ],
)
def test_an_earlier_result_holds_only_as_far_as_its_tests_are_unchanged(
    probe, runner_for, schedule, candidates_of, earlier, changed, baseline, runs, is_reused
):
    candidate = candidates_of(FEE)["`1` becomes `2`"]
    previous = PreviousRun(earlier=EarlierResults({candidate.id: earlier}, lambda test: test not in changed))
    scheduler = schedule(runner_for([A, B], **baseline), previous)
    ((position, result),) = scheduler.settle([scheduler.for_mutant(candidate)])
    assert (position, probe.briefs, previous.reused, previous.results) == (0, runs, is_reused, {candidate.id: result})
    assert (result.status == earlier.status) == is_reused


def ended(scheduler, searches, **sandboxes):
    baseline = scheduler.runner.baseline
    scheduler.go_by(replace(baseline, usage=Usage(), sandboxes=replace(baseline.sandboxes, **sandboxes)), searches)


@pytest.mark.parametrize(
    ("level", "footprint", "stands"),
    [
        ("private", Footprint(created=frozenset("a")), True),
        ("confined", Footprint(servers=frozenset("a")), True),
        *(("confined", Footprint(**{kind: frozenset("a")}), False) for kind in ("created", "altered", "programs")),
    ],
)
def test_a_kill_beside_the_clean_run_stands_unless_the_two_could_collide(
    probe, runner_for, schedule, candidates_of, level, footprint, stands
):
    probe.script = when("fails", "mutant")
    scheduler = schedule(runner_for(level=level, usage=None))
    search = scheduler.for_mutant(candidates_of(FEE)["`1` becomes `2`"])
    assert [search.try_early(), search.try_early(), search.is_open] == [True, False, False]
    ended(scheduler, [search], footprint=footprint)
    assert search.settle() == MutantResult("killed", A)
    assert probe.briefs == ["mutant abc", "control abc"] * (2 - stands)


def test_beside_the_clean_run_only_a_kill_is_kept_and_no_test_is_met_twice(probe, runner_for, schedule, candidates_of):
    probe.script = in_turn([(notes.REFUSED, "write"), "fails"])
    scheduler = schedule(runner_for([A, B], usage=None))
    search = scheduler.for_mutant(candidates_of(FEE)["`1` becomes `2`"])
    assert [search.try_early(), search.try_early(), search.can_face_the_suite_early] == [True, False, False]
    ended(scheduler, [search])
    assert search.settle().status == "survived"
    assert probe.briefs == ["mutant ab", "mutant ab", "mutant all"]


@pytest.mark.parametrize(("act", "status"), [(None, "survived"), ("fails", "killed")])
def test_a_mutant_of_a_constant_faces_the_suite_beside_the_clean_run(
    probe, runner_for, schedule, candidates_of, act, status
):
    probe.script, runner = when(act, "mutant", C), runner_for([], usage=None)
    runner.baseline.coverage.add_import(frozenset({(0, 1, 2)}))
    scheduler = schedule(runner)
    search = scheduler.for_mutant(candidates_of(CONSTANT)["`1` becomes `2`"])
    turns = iter(range(20, 0, -1))
    scheduler.start_early([search], 1, lambda: bool(next(turns, 0)))
    scheduler.end_early(wholly=True)
    ended(scheduler, [search])
    assert (search.settle().status, probe.count("mutant"), probe.briefs[0]) == (status, 1, "mutant all")
    assert runner.baseline.coverage.scouted is None


def test_below_a_private_view_no_mutant_faces_the_suite_early(runner_for, search_in):
    assert not search_in(runner_for([], level="confined", usage=None), CONSTANT).can_face_the_suite_early


def test_a_scout_traces_the_edited_tests_before_the_clean_run_gets_there(probe, runner_for):
    probe.tests = [A, named := NodeId("tests/test_fee.py::test_n"), beside := NodeId(f"{C.file}::test_d"), C, B]
    runner = runner_for([], usage=None)
    runner.baseline.coverage.records.clear()
    probe.ends, probe.script = (
        {C: RUNS_IT | {"seconds": 3}, named: {"trace": 1}, beside: {"trace": 1}},
        when("fails", test=beside),
    )
    scout = Scout(runner, edited(C), ["fee.py"])
    assert [scout.has_edited_tests, scout.look(lambda: True), scout.look(lambda: True)] == [True, True, False]
    assert [(run.brief, run.job.trace, run.job.sandbox.access) for run in probe.runs] == [
        ("original cdn", True, "beside")
    ]
    assert (runner.baseline.coverage.reaching({(LINE, 0, 2)}), runner.baseline.coverage.seconds(C)) == ([[C]], 3)
    assert not Scout(runner_for(modes={FRESH: StartState()}), edited(C), []).look(lambda: True)


SLOW_FIXTURE = {"fixture_seconds": 1, "seconds": 1}


def test_a_scout_that_makes_way_goes_on_where_it_stopped(probe, runner_for):
    runner = runner_for([], usage=None)
    runner.baseline.coverage.records.clear()
    scout = Scout(runner, edited(A, B, C), [])
    for test in (A, B):
        assert scout.look(lambda test=test: test not in runner.baseline.coverage.scouted.records)
    assert probe.briefs == ["original abc", "original bc"]


def test_a_warm_up_sets_up_the_slow_fixtures_and_runs_nothing_of_the_change(probe, runner_for):
    probe.tests = [A, dear := NodeId(f"{A.file}::test_d"), near := NodeId(f"{A.file}::test_n"), B, C]
    ends = {
        A: SLOW_FIXTURE,
        dear: {"seconds": 0.03},
        B: {"imported": 3, "seconds": 1},
        C: SLOW_FIXTURE | {"touched": ["server"]},
    }
    runner = runner_for([A], ends=ends)
    probe.ends, probe.script = {near: RUNS_IT}, when((notes.LOADED, 0), test=None)
    probe.collected = {"arcs": [(0, 4, 5)], "used_files": ["/data"], "foreign": [0]}
    for _ in range(2):
        runner.warm_up.start(runner.baseline)
    assert [(run.brief, run.job.warms_up, run.job.trace) for run in probe.runs] == [("original anb", [A], True)]
    fee = probe.real_path("fee.py")
    assert runner.state_at(WARM) == StartState({(LINE, 0, 2), (LINE, 0, 5)}, {fee, "/data"}, {fee})
    assert (WARM in probe.servers, probe.runs[0].job.sandbox.access) == (True, "beside")
    runner.warm_up.close()
    assert WARM not in probe.servers


@pytest.mark.parametrize(("act", "obstacle"), [("fails", None), ((notes.REFUSED, "write"), None), (None, "a thread")])
def test_a_warm_up_that_meets_trouble_is_given_up_for_good(probe, runner_for, act, obstacle):
    runner = runner_for([], ends={A: SLOW_FIXTURE})
    probe.script, probe.collected = when(act), {"fork_obstacle": obstacle}
    runner.warm_up.start(runner.baseline)
    assert not runner.warm_up.renew(runner_for([], ends={B: SLOW_FIXTURE}).baseline, 100)
    assert (runner.state_at(WARM), probe.briefs) == (None, ["original a"])


def test_a_warm_up_is_renewed_only_where_that_pays(probe, runner_for):
    runner = runner_for([], ends={A: SLOW_FIXTURE})
    runner.warm_up.start(runner.baseline)
    complete = runner_for([], ends={A: SLOW_FIXTURE, B: SLOW_FIXTURE}).baseline
    assert [runner.warm_up.renew(complete, jobs) for jobs in (4, 5, 99)] == [False, True, False]
    assert probe.briefs == ["original a", "original ab"]
    runner.warm_up.close()


def test_a_warm_up_takes_the_four_slowest_tests_and_keeps_off_other_programs_ports(probe, runner_for):
    probe.tests = [NodeId(f"t{name}.py::test_{name}") for name in "abcde"]
    runner = runner_for([], ends={test: SLOW_FIXTURE | {"seconds": place} for place, test in enumerate(probe.tests, 1)})
    sandboxes = replace(runner.baseline.sandboxes, listening=["localhost:80"])
    runner.warm_up.start(replace(runner.baseline, sandboxes=sandboxes))
    assert [(run.brief, run.job.sandbox.listening) for run in probe.runs] == [("original bcde", ["localhost:80"])]
    runner.warm_up.close()


@pytest.mark.parametrize(
    ("level", "leaves_files", "is_used"),
    [("private", True, True), ("confined", False, True), ("confined", True, False)],
)
def test_forks_share_a_warm_ups_files_only_through_views_of_their_own(probe, runner_for, level, leaves_files, is_used):
    runner = runner_for([], level=level, ends={A: SLOW_FIXTURE})
    probe.script = lambda run, test: Path(run.job.temp, "made").touch() if leaves_files else None
    runner.warm_up.start(runner.baseline)
    assert (runner.state_at(WARM) is not None) == is_used
    runner.warm_up.close()


@pytest.mark.parametrize(("reached", "mode"), [(frozenset(), WARM), (frozenset({(LINE, 0, 2)}), COLLECTED)])
def test_tests_are_run_twice_in_a_warm_fork_unless_that_has_run_the_code(probe, runner_for, reached, mode):
    runner = runner_for([A])
    runner.warm_up.state, probe.ends = StartState(reached), {A: RUNS_IT}
    assert not Memoized(runner).is_any(frozenset({(LINE, 0, 2)}))
    assert [(run.mode, run.job.twice) for run in probe.runs] == [(mode, True)]


def test_beside_the_clean_run_a_mutant_meets_only_the_tests_that_reach_it_until_it_is_killed(
    probe, runner_for, search_in
):
    search = search_in(runner_for([B], usage=None), edits=edited(C))
    probe.script = when("fails", "mutant", B)
    assert [search.can_face_the_suite_early, search.try_early(), search.can_start_early] == [False, True, False]
    assert (probe.briefs[0], search.history.killers, search.history.indirect_killers) == ("mutant b", [B], [])


def test_a_constant_that_no_import_has_reached_does_not_face_the_suite_early(runner_for, schedule, candidates_of):
    runner = runner_for([], usage=None)
    search = schedule(runner).for_mutant(candidates_of(CONSTANT)["`1` becomes `2`"])
    assert not search.can_face_the_suite_early
    runner.baseline.coverage.add_import(frozenset({(0, 1, 2)}))
    assert search.can_face_the_suite_early


def test_a_test_in_which_a_mutant_hangs_is_not_tried_first_for_the_others(probe, runner_for, search_in):
    probe.script, search = when("hangs", "mutant"), search_in(runner_for([A]))
    assert (search.settle().status, search.history.killers) == ("timeout", [])


@pytest.mark.parametrize(("edits", "first"), [((C,), "original c"), ((), "mutant a")])
def test_the_edited_tests_are_scouted_before_any_mutant_starts(
    probe, runner_for, schedule, candidates_of, edits, first
):
    runner = runner_for([A], usage=None)
    del runner.baseline.coverage.records[C]
    probe.script, scheduler = when("fails", "mutant"), schedule(runner, edits=edited(*edits))
    scheduler.start_early([scheduler.for_mutant(candidates_of(FEE)["`1` becomes `2`"])], 1, lambda: True)
    scheduler.end_early(wholly=True)
    assert probe.briefs[0] == first


def test_an_idle_core_takes_a_constant_through_the_whole_suite(probe, runner_for, schedule, search_in):
    runner = runner_for([], usage=None)
    search, scheduler = search_in(runner, CONSTANT), schedule(runner)
    scheduler.start_early([search], 2, lambda: True)
    scheduler.end_early(wholly=True)
    assert (probe.briefs[-1], search.can_start_early) == ("mutant all", False)


def test_a_patchs_result_is_kept_under_its_name(probe, runner_for, schedule):
    scheduler = schedule(runner_for(), previous := PreviousRun())
    [(_, result)] = scheduler.settle([scheduler.for_variant("undo", variants.patched({"fee.py": b"old"}, []))])
    assert previous.results == {"undo": result}
