"""The command, as people and scripts call it."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from workbench import POSTAGE, STRONG_TESTS, WEAK_TESTS, codes


def test_a_fail_says_why_and_what_to_do_and_leaves_the_tree_as_it_was(project):
    files = project.write(POSTAGE, WEAK_TESTS).files()
    done = project.run("check", "--output", "json:../out/report.json")
    assert (done.returncode, done.stderr, project.files()) == (1, "", files)
    assert done.stdout.startswith("FAIL  4 mutants survive the tests.\n")
    for words in ("post/postage.py::postage", "+ if grams >= 20:", "passed: tests/test_postage.py::test_postage"):
        assert words in done.stdout
    report = json.loads((project.root.parent / "out/report.json").read_text())
    assert (report["schema"], report["verdict"], report["decision"]) == ("tracegate.report/1", "FAIL", "retry")
    assert report["symbols"] == [
        {"id": "post/postage.py::postage", "line": 1, "complexity": 2, "coverage": 1.0, "crap": 2.0}
    ]


def test_an_empty_change_passes_and_says_so(project):
    done = project.run("check", "--python", "/bin/false")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "PASS  The change is empty.")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--base", "nowhere"], "'nowhere' is no commit"),
        (["--policy", "missing.toml"], "missing.toml cannot be read"),
        (["--python", "missing"], "--python missing is no program"),
        (["--jobs", "0"], "--jobs"),
        (["--output", "report.json"], "is not FORMAT:FILE"),
        (["--output", "json:."], "is a folder"),
        (["--shard", "1/2", "--mandate", "any"], "Leave one out"),
    ],
)
def test_a_wrong_call_exits_2_with_its_cause(project, args, words):
    done = project.write(POSTAGE).run("check", *args)
    assert (done.returncode, done.stdout, words in done.stderr, "Traceback" in done.stderr) == (2, "", True, False)


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"post/broken.py": "def f(:\n"}, "unparsable"),
        ({"post/fast.c": "int f;"}, "outside-domain"),
        ({"tests/test_new.py": "import missing_package"}, "collection-error"),
    ],
)
def test_what_cannot_be_measured_is_undetermined(project, files, code):
    report = project.write(files).check()
    assert (report.verdict, report.exit_status, code in codes(report)) == ("UNDETERMINED", 3, True)


def test_a_crash_is_undetermined(project, monkeypatch):
    monkeypatch.setattr("tracegate_validation.measure.read_changed_code", lambda checkout: 1 / 0)
    report = project.write(POSTAGE, STRONG_TESTS).check()
    assert (report.verdict, codes(report)) == ("UNDETERMINED", ["internal-error"])


def test_fail_fast_stops_at_the_first_fail(project):
    report = project.write(POSTAGE).check(fail_fast=True)
    assert (report.verdict, report.mutants) == ("FAIL", ())
    assert codes(report) == ["coverage-low", "stopped-early"]


def test_users_text_cannot_steer_the_terminal(project):
    tests = "def test_it():\n    assert 0, '\\x1b[2J[bold]PASS[/bold]'\n"
    printed = project.write({"tests/test_it.py": tests}).ask("check").out
    assert ("\x1b" in printed, "[2J[bold]PASS[/bold]" in printed) == (False, True)


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_and_progress_unless_they_are_unwanted(project, monkeypatch, no_color, coloured):
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    project.write(POSTAGE, STRONG_TESTS)
    ours, theirs = pty.openpty()
    command, printed = [sys.executable, "-P", "-m", "tracegate", "check"], b""
    with subprocess.Popen(command, cwd=project.root, stdout=theirs, stderr=theirs), open(ours, "rb", 0) as screen:
        os.close(theirs)
        # Linux ends a terminal's output with an error.
        with suppress(OSError):
            while piece := screen.read(1 << 16):
                printed += piece
    assert (b"PASS" in printed, b"\x1b[" in printed, b"Reading the change" in printed) == (True, coloured, coloured)


def test_policy_show_gives_each_values_source(project):
    values = project.commit({"tracegate.toml": "coverage.min = 90"}).json("policy", "show")["values"]
    assert values["coverage.min"] == {"value": 90, "source": "tracegate.toml on main"}
    assert values["crap.limit"] == {"value": 10, "source": "default"}


def test_the_doctor_tells_a_sound_project_from_one_without_pytest(project):
    assert project.json("doctor")["ready"]
    project.shell(f"{sys.executable} -m venv --without-pip .venv")
    said = project.ask("doctor")
    assert (said.status, "-m pip install pytest" in said.out) == (1, True)


def test_the_doctor_knows_a_program_that_is_no_python(project):
    said = project.ask("doctor", "--python", "/bin/sh")
    assert (said.status, "-V` names no Python" in said.out) == (1, True)


@pytest.mark.parametrize(
    ("fault", "topic"),
    [
        ("echo 'coverage.min = []' > tracegate.toml && git add -A && git commit -qm step", "policy"),
        ("git branch -m main trunk", "base"),
        ("git checkout -q --orphan apart && git commit -qm apart", "base"),
    ],
    ids=["a broken policy", "no base", "no merge-base"],
)
def test_the_doctor_names_one_problem_once_and_goes_on_to_the_tests(project, fault, topic):
    project.shell(fault)
    checks = project.data("doctor", cwd="post")["checks"]
    assert [each["topic"] for each in checks if each["status"] == "problem"] == [topic]
    assert "runs 1 test" in [each["detail"] for each in checks]
