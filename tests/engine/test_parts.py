"""The engine's small rules: the order of tests, where a mutant lies, its variants, and what it says of trouble."""

import socket
import struct
import sysconfig
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from simulated_probe import A, B, C
from tracegate_contracts.errors import UsageError
from tracegate_validation.engine import isolation, ordering, problems, reach, variants
from tracegate_validation.engine.coverage_map import DEFAULTS, ENTRY, LINE, PART, CoverageMap, points
from tracegate_validation.engine.exclusive_lock import ExclusiveLock
from tracegate_validation.engine.isolation import Footprint, Sandboxes
from tracegate_validation.engine.leftovers import remove_leftovers
from tracegate_validation.engine.runs import NodeId
from tracegate_validation.engine.supervisor import parse_address
from tracegate_validation.probe import parts
from tracegate_validation.probe.job import Sandbox, Swap
from tracegate_validation.probe.messages import Ended

PYTHON = Path("/my env/python")
OTHER = "If that is not the project's interpreter, name the right one with --python."


def timed(**seconds):
    coverage = CoverageMap(positions={name: place for place, name in enumerate(seconds)})
    for name, each in seconds.items():
        coverage.add_test(Ended(name, "passed", each, None), frozenset())
    return coverage


def test_likely_killers_go_first_then_the_quickest_of_each_kind_then_the_suites_order():
    coverage = timed(a=5, b=4, c=3, d=2, e=1, f=9)
    assert ordering.likeliest_first([["b", "c", "a"], [], ["f", "d"]], ["e", "f"], coverage) == list("fdcab")
    many = timed(**{f"t{n}": 20 - n for n in range(14)})
    assert ordering.likeliest_first([[test] for test in many.tests()], [], many)[-3:] == ["t2", "t0", "t1"]


def test_the_quick_part_is_most_of_the_tests_in_a_fifth_of_the_time():
    assert ordering.quick_part(timed(a=2, slow=21, b=1, c=1, d=1)) == list("abcd")
    assert ordering.quick_part(timed(a=2, slow=19, b=1, c=1, d=1)) == []


def test_tests_are_found_by_their_files():
    tests = [
        NodeId(each) for each in ("rates/test_a.py::test_rates", "test_rates.py::a", "b.py::a", "test_rates.py::b")
    ]
    for path in ("post/rates.py", "post/_rates.py", "post/rates/__init__.py"):
        assert ordering.named_after(path, tests) == tests[1::2]
    assert ordering.in_first_files(tests) == [*tests[:2], tests[3]]
    assert NodeId("a[1].py::B::test[x::y]").function == "a[1].py::B::test"


def test_arcs_become_the_points_that_were_reached():
    arcs = [(0, 3, 4), (0, 4, -3), (0, -3, 5), (1, 0, 7), (1, 0, -8), (2, parts.PART, 9), (2, 1, 1)]
    assert points(arcs) == {(LINE, 0, 4), (LINE, 0, 5), (ENTRY, 1, 7), (DEFAULTS, 1, 8), (PART, 2, 9), (LINE, 2, 1)}


def test_the_coverage_map_groups_tests_by_their_way():
    coverage, way = CoverageMap(), frozenset({(0, 1, 2), (0, parts.PART, 5)})
    coverage.add_import(frozenset({(1, 1, 9)}))
    for test, arcs, outcome in ((A, way, "passed"), (B, frozenset({(1, 1, 3)}), None), (C, way, "failed")):
        coverage.add_test(Ended(test, outcome, 1, None), arcs)
    assert coverage.arcs == {(0, 1, 2), (1, 1, 3), (1, 1, 9)}
    assert coverage.reaching({(LINE, 0, 2), (LINE, 1, 3)}) == [[A, C], [B]]
    assert (coverage.in_files({1}), coverage.without_result([A, B, "new"])) == ({(LINE, 1, 3)}, [B, "new"])
    brings = [coverage.always_brings({point}, (PART, 0, 5)) for point in ((LINE, 0, 2), (LINE, 1, 3), (LINE, 1, 9))]
    assert (brings, coverage.seconds("new")) == ([True, False, False], 0)


@pytest.mark.parametrize(
    ("ended", "warms_up"),
    [
        ({"fixture_seconds": 0.05}, True),
        ({"fixture_seconds": 0.04}, False),
        ({"imported": 3, "seconds": 0.05}, True),
        ({"imported": 2, "seconds": 0.05}, False),
        ({"imported": 3, "seconds": 0.04}, False),
    ],
)
def test_which_tests_pay_for_the_others(ended, warms_up):
    coverage = CoverageMap()
    coverage.add_test(Ended(A, "passed", 0, None)._replace(**ended), frozenset())
    assert coverage.warming == [A] * warms_up


CALLED, SECOND = (ENTRY, 0, 1), (LINE, 0, 2)


@pytest.mark.parametrize(
    ("code", "edit", "reached", "too_late", "flags"),
    [
        ("def f():\n    return 1", "`1` becomes `2`", {SECOND}, {SECOND}, ""),
        ("def f():\n    return 1", "the body is emptied", {CALLED}, {CALLED}, ""),
        *(
            (code, "`1` becomes `2`", {SECOND}, {SECOND, CALLED}, "")
            for code in ("def f():\n    yield 1", "def f():\n    yield from g(1)", "async def f():\n    return 1")
        ),
        ("\nA = 1", "`1` becomes `2`", {SECOND}, {SECOND}, "at_load always_shared"),
        *(
            (code, "`1` becomes `2`", {CALLED, (DEFAULTS, 0, 1)}, {CALLED, (DEFAULTS, 0, 1)}, flags)
            for code, flags in {
                "def f(a=g(), b=1):\n    return b": "at_load",
                "def f(*, a, b=1):\n    return b": "at_load",
                "def f(b=g(1)):\n    return b": "at_load always_shared untraced",
                "@g(1)\ndef f(b=0):\n    return b": "at_load always_shared untraced",
            }.items()
        ),
    ],
)
def test_where_a_mutant_lies(candidates_of, code, edit, reached, too_late, flags):
    found = reach.of_mutant(candidates_of(code)[edit], {"fee.py": 0})
    assert (found.paths, found.points, found.too_late) == (("fee.py",), reached, too_late)
    assert [
        name for name in ("at_load", "always_shared", "untraced", "deletes") if getattr(found, name)
    ] == flags.split()


@pytest.mark.parametrize(
    ("edit", "numbers"),
    [
        ("`and` becomes `or`", []),
        ("`>` becomes `>=`", [1, 2]),
        ("`5` becomes `6`", [1, 2]),
        ("`==` becomes `!=`", []),
        ("`7` becomes `8`", [3]),
    ],
)
def test_which_parts_of_its_statement_hold_a_mutant(candidates_of, edit, numbers):
    candidate = candidates_of("def f(a):\n    return g(a and a > 5), a == 7")[edit]
    found = reach.of_mutant(candidate, {"fee.py": 0})
    held = [parts.parts_of(candidate.statement)[key - parts.key_of(2, 1)].node.col_offset for *_, key in found.parts]
    assert (found.marked, held) == ((PART, 0, parts.key_of(2, 0)), [{1: 19, 2: 23, 3: 32}[each] for each in numbers])


NESTED = 'class A:\r\n    @g\r\n    def f(self, n=3):\r\n        "Doc." \r\n        return 1\r\n\r\nB = 4\r\n'


def test_a_mutant_is_its_file_and_the_function_to_swap_in(candidates_of):
    mutant = variants.mutant(candidates_of(NESTED.replace("1", "9"))["`9` becomes `10`"])
    text = '    def f(self, n=3):\n        "Doc." \n        return 10\n'
    assert mutant.swaps == (Swap("fee.py", "f", 2, 3, text, [("class", "A")]),)
    assert (mutant.files, mutant.has_while_loop) == ({"fee.py": NESTED.replace("1", "10").encode()}, False)


@pytest.mark.parametrize(
    ("old", "new", "can_swap"),
    [
        ("return 1", "g()\r\n        return 2", True),
        *((old, new, False) for old, new in (("n=3", "n=2"), ("@g", "@h"), ("Doc", "Text"), ("B = 4", "B = 5"))),
        ("B = 4", "B = 4; g()", False),
        ("B = 4", "B = (", False),
    ],
)
def test_a_patch_is_swapped_in_only_if_it_lies_in_a_functions_body(candidates_of, old, new, can_swap):
    symbol = candidates_of(NESTED)["`1` becomes `2`"].symbol
    variant = variants.patched({"fee.py": NESTED.replace(old, new).encode()}, [symbol])
    assert (variant.symbols, [swap.text.endswith("g()\n        return 2\n") for swap in variant.swaps]) == (
        (symbol,),
        [True] * can_swap,
    )
    where = reach.of_patch(variant, {"fee.py": 0})
    assert (where.points, where.too_late) == ({(ENTRY, 0, 2)},) * 2
    assert (where.at_load, where.always_shared, where.untraced) == (not can_swap,) * 3


def test_a_control_computes_the_same_with_other_bytecode(candidates_of):
    code = "def f(a):\n    n: 'int' = a + 1\n    assert n != 7\n    if g(n):\n        raise E(f'{2}')\n    return 3\n"
    control = variants.control([candidates_of(code)["`1` becomes `2`"].symbol])
    assert (
        control.files["fee.py"].decode()
        == control.swaps[0].text
        == (
            "def f(a):\n    n: 'int' = ((a + (lambda: (1))()), 'control')[0]\n    assert n != 7\n"
            "    if ((g(n)), 'control')[0]:\n        raise ((E(f'{2}')), 'control')[0]\n    return (lambda: (3))()\n"
        )
    )


@pytest.mark.parametrize(
    "tripped",
    [
        "def f():\n    TRIP\n    return 1\n",
        "def f():\n    'Doc.'\n    TRIP\n    return 1\n",
        "def f(): TRIP; return 1\n",
        "def f():\n    TRIP\n    @g\n    def h(): ...\n    return 1\n",
    ],
)
def test_a_tripwire_raises_before_anything_else_runs(candidates_of, tripped):
    symbol = candidates_of(tripped.replace("    TRIP\n", "").replace("TRIP; ", ""))["`1` becomes `2`"].symbol
    assert variants.tripwire([symbol]).files == {"fee.py": tripped.replace("TRIP", variants.TRIPWIRE).encode()}


def said(error):
    return f"{error.code} | {error.reason} | {error.evidence} | {error.remedy}"


LOG = "\n".join(map(str, range(14)))


@pytest.mark.parametrize(
    ("error", "start", "end"),
    [
        (
            problems.did_not_start(PYTHON, "No module named '_pytest'\nmore", 1),
            "no-pytest | pytest is not installed in the project's Python, so no test could run. | /my env/python has",
            f"| Install it: '/my env/python' -m pip install pytest. {OTHER}",
        ),
        (
            problems.did_not_start(PYTHON, "No module named 'pytest_x.y'", 1),
            "pytest-failed | pytest stopped before it had collected the tests. | No module",
            f"| Install pytest_x.y for /my env/python, or fix the import. {OTHER}",
        ),
        (
            problems.did_not_start(PYTHON, LOG, 1),
            f"pytest-failed | pytest stopped before it had collected the tests. | {LOG[4:]} |",
            f"| Make `'/my env/python' -m pytest` work in the project's folder. {OTHER}",
        ),
        (
            problems.collection_failed(PYTHON, [(name, f"no {name}") for name in ("", "a", "a", "b", "c", "d")]),
            "collection-error | pytest could not collect the tests, a, a, .... | no \nno a\nno b\nno c | Make",
            OTHER,
        ),
        (
            problems.collection_failed(PYTHON, [("a", "x")] * 3),
            "collection-error | pytest could not collect a, a, a. | x |",
            "",
        ),
        (
            problems.no_tests(0),
            "no-tests | No test ran, so nothing shows that the change works. | pytest collected no",
            "`tests.args`.",
        ),
        (problems.timed_out(90, None), "suite-timeout | The suite did not finish within 90", "in the base's policy."),
        (
            problems.unfinished([], "why"),
            "suite-unfinished | The suite did not end properly. | why | Look there",
            "called.",
        ),
        (problems.unfinished(["a"], "why"), "suite-unfinished | a has no result. | why", ""),
        (problems.unfinished(["a", "b"], "why"), "suite-unfinished | a and 1 more have no result. | why", ""),
        (
            problems.fails_when_traced("é", "x"),
            "fails-when-traced | é fails",
            '`tests.args = ["--deselect", "é"]` in the base\'s policy.',
        ),
        (
            problems.exit_status(3, LOG),
            f"exit-status | No test failed, but pytest ends with status 3. | {LOG[4:]} | A plugin",
            "fix that.",
        ),
        (
            problems.exit_status(3, ""),
            "exit-status | No test failed, but pytest ends with status 3. | It printed nothing. |",
            "",
        ),
        (
            problems.ran_unseen("f", None),
            "unseen | f runs where the gate cannot trace it, so its coverage and its mutants are unknown. | "
            "No line of it was seen to run, yet the suite fails",
            "Otherwise a reviewer decides.",
        ),
        (
            problems.out_of_resources("a", "x"),
            "system-error | a could not run, since",
            "| x | Free some, and check again.",
        ),
    ],
    ids=lambda value: getattr(value, "code", ""),
)
def test_each_problem_says_what_happened_and_what_to_do(error, start, end):
    assert (said(error)[: len(start)], said(error).endswith(end)) == (start, True)


@pytest.mark.parametrize(("status", "ending"), [(-9, "was ended by SIGKILL"), (4, "ended with status 4")])
def test_a_silent_pytest_is_described_by_how_it_ended(status, ending):
    assert problems.did_not_start(PYTHON, "", status).evidence == f"It printed nothing, and {ending}."


@pytest.mark.parametrize(
    ("path", "name", "file", "copy"),
    [
        ("src/queue.py", "queue", "/env/lib/python3.11/site-packages/queue.py", "another copy"),
        ("src/queue.py", "queue", f"{sysconfig.get_path('stdlib')}/queue.py", None),
        ("src/queue.py", "queue", "/usr/lib64/python3.13t/queue.py", None),
        ("src/queue.py", "queue", "/repo/src/queue.so", "a compiled copy"),
        ("post/rates/__init__.py", "post.rates", "/env/post/rates/__init__.py", "another copy"),
        ("post/rates.py", "rates", "/env/rates.py", None),
        ("src/rates.py", "tax.rates", "/env/tax/rates.py", None),
    ],
)
def test_which_namesakes_are_another_copy(tmp_path, path, name, file, copy):
    (tmp_path / "post").mkdir()
    (tmp_path / "post/__init__.py").touch()
    error = problems.other_copy(tmp_path, [path], {name: file})
    about = (
        f"The tests import {copy} of {path}, so they say nothing about the change. | {name} was imported from {file}."
    )
    cure = problems.EDITABLE if copy == "another copy" else problems.WITHOUT_COMPILING
    assert (error and said(error)) == (copy and f"other-copy | {about} | {cure}")


def test_each_kind_of_job_may_do_only_what_it_must(tmp_path):
    made, inner, loose = map(str, (tmp_path, tmp_path / "inner", f"{tmp_path}-loose"))
    footprint = Footprint(frozenset({made, inner, loose}), frozenset({"/db"}), frozenset({"b:1", "a:1"}))
    listening = ["unix:/home/s", "unix:/homely/s", "localhost:1"]
    private = Sandboxes("private", "", True, ["/home"], listening, ["/common"], ["/first"], ["ls"], footprint)
    usual = Sandbox("private", "free", True, ["/home"], ["/common"], listening=listening)
    assert (private.clean, private.advice) == (usual._replace(servers=["unix:/home/s"]), "")
    assert private.beside == usual._replace(access="beside", commands=["ls"])
    assert private.alone == usual._replace(access="alone", commands=["ls"], servers=["a:1", "b:1"])
    for level, copied in (("confined", ["/db", loose]), ("none", ["/db"])):
        lower = replace(private, level=level)
        changes = {"level": level, "overlaid": (), "writable": ["/common", "/first", made], "copied": copied}
        assert (lower.alone, lower.clean.servers) == (private.alone._replace(**changes), [])
        assert lower.advice.startswith(f"The isolation here is `{level}`. To let such mutants run")


@pytest.mark.parametrize(
    ("levels", "works", "mounted", "level", "reason"),
    [
        (isolation.LEVELS, "private", "", "private", ""),
        (isolation.LEVELS, "confined", "", "confined", "`private` does not work here: no"),
        (isolation.LEVELS, "", "", "none", "`private` does not work here: no; `confined` does not work here: no"),
        (
            isolation.LEVELS,
            "private confined",
            "/data",
            "confined",
            "`private` does not work here: something is mounted in the work tree",
        ),
        (isolation.LEVELS[1:], "confined", "", "confined", "TRACEGATE_ISOLATION or the tests rule out a better level"),
    ],
)
def test_the_best_level_that_works_is_taken(probe, monkeypatch, tmp_path, levels, works, mounted, level, reason):
    answer = isolation.messages.Isolated(supervised=False)
    monkeypatch.setattr(isolation, "_try_canary", lambda _, sandbox: answer if sandbox.level in works else "no")
    monkeypatch.setattr(isolation, "_mount_points", lambda: [f"{probe.repository}{mounted}"] * bool(mounted))
    found = isolation.best_sandboxes(probe, levels, tmp_path / ".git", ["/common"])
    assert (found.level, found.reason, found.common, found.supervised) == (level, reason, ["/common"], False)
    if level == "private":
        assert {str(probe.repository), str(probe.scratch.folder), "/tmp"} <= {
            each.removeprefix("/private") for each in found.overlaid
        }
        assert str(Path.home()) not in found.overlaid


@pytest.mark.parametrize(
    ("notes", "finished", "keeps_folders", "left"),
    [
        ("created:d created:d/f created:file created:link created:gone", True, False, "kept kept/f"),
        ("created:d created:d/f", False, True, "d file kept kept/f link"),
        ("created:file altered:kept/f", False, False, "d d/f file kept kept/f link"),
        ("created:file altered:kept/f", True, False, "d d/f kept kept/f link"),
        ("created:d created:file altered:d/f altered:file", True, False, "d d/f file kept kept/f link"),
        ("created:d altered:d2", True, False, "file kept kept/f link"),
    ],
)
def test_a_job_takes_with_it_only_what_it_created(tmp_path, notes, finished, keeps_folders, left):
    root = tmp_path / "world"
    for name in ("d/f", "kept/f", "file"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    (root / "link").symlink_to("kept")
    remove_leftovers(
        [(kind, str(root / name)) for kind, name in (each.split(":") for each in notes.split())],
        finished,
        keeps_folders,
    )
    assert sorted(str(path.relative_to(root)) for path in root.rglob("*")) == left.split()


@pytest.mark.parametrize(
    ("family", "rest", "address"),
    [
        (socket.AF_INET, b"\1\2\x0a\0\0\x07", "10.0.0.7:258"),
        (socket.AF_INET, b"\1\2\x0a\0\0", None),
        (socket.AF_INET6, b"\0\x50\xff\xff\xff\xff" + bytes(15) + b"\2", "::2:80"),
        (socket.AF_INET6, b"\0\x50" + bytes(19), None),
        (socket.AF_UNIX, b"s\0junk", "unix:/nowhere/s"),
        (socket.AF_UNIX, b"\0a\0b\0\0", "unix:@a\0b"),
        (socket.AF_UNIX, b"", None),
        (99, bytes(30), None),
    ],
)
def test_the_kernels_addresses_are_spelt_as_the_guard_spells_them(tmp_path, family, rest, address):
    (tmp_path / "cwd").symlink_to("/nowhere")
    assert parse_address(struct.pack("H", family) + rest, str(tmp_path / "cwd")) == address


@pytest.mark.parametrize(
    ("first", "second", "must_wait"),
    [(False, False, False), (False, True, True), (True, False, True), (True, True, True)],
)
def test_a_job_that_runs_alone_has_no_other_beside_it(first, second, must_wait):
    lock, entered = ExclusiveLock(), threading.Event()

    def enter():
        with lock.take(second):
            entered.set()

    with lock.take(first):
        threading.Thread(target=enter, daemon=True).start()
        assert entered.wait(0.03 if must_wait else 10) != must_wait
    assert entered.wait(10)


def test_a_tests_id_gives_its_file_and_its_function():
    test = NodeId("tests/[v2]/test_a.py::TestA::test_it[x::y]")
    assert (test.file, test.function) == ("tests/[v2]/test_a.py", "tests/[v2]/test_a.py::TestA::test_it")


@pytest.mark.parametrize(("best", "levels"), [("", "private confined none"), ("confined", "confined none")])
def test_a_variable_rules_out_the_better_levels(monkeypatch, best, levels):
    monkeypatch.setenv("TRACEGATE_ISOLATION", best)
    assert list(isolation.allowed_levels()) == levels.split()
    monkeypatch.setenv("TRACEGATE_ISOLATION", "off")
    with pytest.raises(UsageError, match="not 'off'"):
        isolation.allowed_levels()


@pytest.mark.parametrize(("arcs", "is_narrowed"), [({(0, 1, 2), (0, parts.PART, 7)}, True), ({(0, 1, 2)}, False)])
def test_parts_narrow_the_tests_only_if_all_that_ran_the_line_marked_them(arcs, is_narrowed):
    coverage, line, part = CoverageMap(), frozenset({(LINE, 0, 2)}), (PART, 0, 8)
    coverage.add_test(Ended(A, "passed", 0, None), frozenset(arcs))
    where = reach.Reach(("fee.py",), line, line, marked=(PART, 0, 7), parts=(part,))
    assert where.narrowing(coverage) == [line, *[{part}] * is_narrowed]


def test_one_overlay_serves_the_folders_within_it_unless_it_would_hide_a_mount():
    folders = {"/", "/tmp", "/tmp/a", "/tmp2", "/home", "/home/me", "/home/me/.git"}
    assert isolation._outermost(folders, ["/", "/tmp", "/home/shared"]) == ["/home/me", "/tmp", "/tmp2"]
