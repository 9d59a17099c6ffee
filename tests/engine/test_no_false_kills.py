"""A failure that is not the mutant's doing kills nothing."""

from textwrap import dedent

import pytest

from tracegate_validation.engine import mutant_runner
from workbench import FEE, codes

pytestmark = pytest.mark.usefixtures("no_witnesses")
COMPLEMENT = {"post/fee.py": "def fee(grams):\n    return ~grams\n"}
# Each runs `fee`, checks nothing about it, and would fail for some other reason.
UNRELIABLE = {
    "passes only once": """
        def test_it():
            fee(1)
            (OUTSIDE / "labels").mkdir()
    """,
    "reads the constants": """
        def test_it():
            fee(1)
            assert 1 in fee.__code__.co_consts
    """,
    "depends on an earlier test": """
        STEPS = []

        def test_a():
            STEPS.append(1)

        def test_b():
            fee(1)
            assert STEPS
    """,
    "takes a lock file": """
        def test_it():
            (OUTSIDE / "lock").mkdir()
            time.sleep(0.1)
            fee(1)
            (OUTSIDE / "lock").rmdir()
    """,
    "takes a lock through a program": """
        def test_it():
            fee(1)
            subprocess.run("mkdir lock && sleep 0.1 && rmdir lock", shell=True, cwd=OUTSIDE, check=True)
    """,
    "binds a fixed address": """
        def test_it():
            with socket.socket(socket.AF_UNIX) as server:
                server.bind("\\0" + str(OUTSIDE)[-90:])
                time.sleep(0.1)
                fee(1)
    """,
}
IMPORTS = """\
import functools, pathlib, socket, subprocess, time
from post.fee import fee
OUTSIDE = pathlib.Path(__file__).parents[2]
"""
COLLIDING = ["passes only once", "takes a lock file", "takes a lock through a program", "binds a fixed address"]


@pytest.mark.parametrize("habit", [habit for habit in UNRELIABLE if habit not in COLLIDING])
def test_a_test_kills_nothing_that(project, habit):
    assert_no_kill(project, UNRELIABLE[habit], FEE, mutants=3, jobs=1)


def test_a_test_that_reads_the_bytecode_kills_nothing(project):
    tests = "def test_it():\n    fee(1)\n    assert fee.__code__.co_code == (lambda grams: grams).__code__.co_code\n"
    assert_no_kill(project, tests, {"post/fee.py": "def fee(grams):\n    return grams\n"}, mutants=1, jobs=1)


SLOW_AT_FIRST = """
    @functools.cache
    def warm_up():
        end = time.process_time() + 0.3
        while time.process_time() < end:
            pass

    def test_a():
        warm_up()

    def test_b():
        warm_up()
        fee(1)
"""


def test_a_test_that_is_slow_when_it_runs_first_kills_nothing(project, monkeypatch):
    # So that it need not burn the usual half second, in each of a dozen runs, to count as slow.
    monkeypatch.setattr(mutant_runner, "CPU_MARGIN", 0.1)
    assert_no_kill(project, SLOW_AT_FIRST, COMPLEMENT, mutants=2)


@pytest.mark.parametrize("habit", COLLIDING)
def test_in_no_sandbox_does_a_test_kill_that(project, habit, sandboxed):
    assert_no_kill(project, UNRELIABLE[habit], COMPLEMENT, mutants=2)


def test_nor_without_a_sandbox(project, isolate):
    isolate("none")
    assert_no_kill(project, UNRELIABLE["takes a lock file"], COMPLEMENT, mutants=2)


def assert_no_kill(project, tests, code, mutants, jobs=3):
    report = project.write(code, {"tests/test_fee.py": IMPORTS + dedent(tests)}).check(jobs=jobs)
    assert report.invariants["tests"] == "PASS"
    assert report.invariants["discrimination"] != "PASS"
    assert len(report.mutants) == mutants
    assert {mutant.status for mutant in report.mutants} <= {"survived", "undetermined"}


def test_a_mutant_that_only_waits_longer_survives(project):
    code = "import time\n\ndef pause():\n    time.sleep(0.01)\n"
    report = project.write(
        {"post/it.py": code, "tests/test_it.py": "from post.it import *\ndef test_it(): pause()"}
    ).check()
    assert [mutant.status for mutant in report.mutants if "1.01" in mutant.excerpt] == ["survived"]


def test_no_mutant_is_run_while_the_suite_fails(project):
    report = project.write({"post/stamps.py": "def stamps(letters, each):\n    return letters + each\n"}).check()
    assert (report.verdict, codes(report), report.mutants) == ("FAIL", ["suite-fails", "test-failed"], ())
    assert "assert 5 == 6" in report.findings[0].evidence


def test_running_out_of_disk_kills_nothing(project):
    tests = (
        IMPORTS
        + "def test_it():\n    if fee(1) != 2:\n"
        + "        with open('/dev/full', 'w') as file:\n            file.write('x')\n"
    )
    report = project.write(FEE, {"tests/test_fee.py": tests}).check()
    assert {mutant.status for mutant in report.mutants} == {"undetermined"}


# The tracer in this child cannot write down what it sees.
UNTRACEABLE = """
import resource, subprocess, sys
RAN = []
def test_it():
    RAN.append(fee(1))
    no_files = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    subprocess.run([sys.executable, "-Bc", "import post.fee"], preexec_fn=no_files, check=True)
"""


def test_a_test_that_fails_only_while_it_is_traced_is_no_fail(project):
    report = project.write(FEE, {"tests/test_fee.py": IMPORTS + UNTRACEABLE}).check()
    assert (report.verdict, codes(report)) == ("UNDETERMINED", ["fails-when-traced"])
    assert '"--deselect", "tests/test_fee.py::test_it"' in report.findings[0].remedy


def test_it_hides_no_test_that_fails_by_its_place_in_the_suite(project):
    tests = "def test_first():\n    RAN.append(1)\ndef test_second():\n    assert 1 not in RAN\n"
    report = project.write(FEE, {"tests/test_fee.py": IMPORTS + UNTRACEABLE + tests}).check()
    assert report.verdict == "FAIL"
    assert any("test_second" in finding.reason for finding in report.findings)
