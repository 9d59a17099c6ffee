"""No fault gives a false PASS, a stray process, a traceback or a changed work tree."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import psutil
import pytest

from workbench import FEE, POSTAGE, STRONG_TESTS, codes

pytestmark = pytest.mark.usefixtures("no_witnesses")


def with_test(project, body, at_import=""):
    imports = "import ctypes, os, pathlib, subprocess, sys, time\nfrom post.fee import fee\nROOT = pathlib.Path.cwd()"
    return project.write(FEE, {"tests/test_fee.py": f"{imports}\n{at_import}\ndef test_it():\n    {body}\n"})


def strays(project):
    found = []
    for process in psutil.process_iter(["cwd", "status", "name"]):
        if (process.info["cwd"] or "").startswith(str(project.root)) and process.info["status"] != "zombie":
            found.append(process.info["name"])
    return found


def eventually(condition):
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.05)
    return False


@pytest.fixture
def temp(monkeypatch):
    # The gate would not use one with a long name.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setattr(tempfile, "tempdir", None)
        yield Path(folder)


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("ctypes.string_at(0)", "killed"),
        ("[b'x' * 10**8 for _ in range(40)] and time.sleep(60)", "killed"),
        ("any(iter(int, 1))", "timeout"),
    ],
    ids=["a segmentation fault", "eating memory", "an endless loop"],
)
def test_a_mutant_is_detected_by(project, fault, status):
    report = with_test(project, f"assert fee(1) == 2 or (fee(1) == 3 and {fault})").check()
    [mutant] = [mutant for mutant in report.mutants if "+ 2" in mutant.excerpt]
    assert report.verdict == "PASS"
    # Filling memory takes time on a core too, so either limit may come first.
    assert mutant.status == status or "10**8" in fault
    assert strays(project) == []


def test_a_test_may_print_without_end_and_read_standard_input(project):
    body = "[print('x' * 10**6) for _ in range(100)]; assert os.read(0, 1) == b'' and fee(1) == 2"
    assert with_test(project, body).check().verdict == "PASS"


def test_a_daemon_that_a_test_leaves_behind_is_ended(project):
    body = "subprocess.Popen(['sleep', '600'], start_new_session=True, close_fds=False); assert fee(1) == 2"
    assert with_test(project, body).check().verdict == "PASS"
    assert strays(project) == []


@pytest.mark.parametrize("ending", ["os._exit(0)", "__import__('pytest').exit('enough', 0)", "ctypes.string_at(0)"])
def test_a_suite_that_ends_early_is_undetermined(project, ending):
    report = with_test(project, ending).check()
    assert (report.verdict, codes(report)) == ("UNDETERMINED", ["suite-unfinished"])
    assert "test_it" in report.findings[0].reason


@pytest.mark.parametrize(
    ("tests", "evidence"),
    [("", "collected no tests"), ("import pytest\ndef test_it():\n    pytest.skip()", "were skipped")],
    ids=["none", "all skipped"],
)
def test_a_suite_in_which_no_test_runs_is_undetermined(project, tests, evidence):
    report = project.commit({"tests/test_stamps.py": tests}).write(FEE).check()
    [finding] = [each for each in report.findings if each.invariant == "tests"]
    assert (finding.verdict, finding.code, evidence in finding.evidence) == ("UNDETERMINED", "no-tests", True)


@pytest.mark.parametrize(
    ("fault", "verdict", "code"),
    [
        ("os.write(os.open('/dev/full', os.O_WRONLY), b'x')", "UNDETERMINED", "system-error"),
        ("raise OSError(28, 'as if the disk were full')", "FAIL", "test-failed"),
    ],
    ids=["a full disk", "its imitation"],
)
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="There is no /dev/full.")
def test_a_full_disk_is_not_the_changes_fault(project, fault, verdict, code):
    report = with_test(project, f"fee(1); {fault}").check()
    assert (report.verdict, codes(report, "tests")) == (verdict, [code])


def test_a_suite_that_hangs_is_undetermined(project):
    report = with_test(project.commit({"tracegate.toml": "tests.timeout = '1s'"}), "time.sleep(600)").check()
    assert (report.verdict, codes(report), strays(project)) == ("UNDETERMINED", ["suite-timeout"], [])


WAIT = "(ROOT / 'litter').touch() or subprocess.run(['sleep', '600'])"
STAGES = {"collection": ("pass", WAIT), "the clean run": (WAIT, ""), "a mutant": (f"fee(1) == 2 or {WAIT}", "")}


@pytest.mark.parametrize(("stage", "name"), [*product(STAGES, ["SIGINT", "SIGKILL"]), ("a mutant", "SIGTERM")])
def test_a_signal_leaves_nothing_behind(project, temp, stage, name):
    number = signal.Signals[name]

    def is_waiting():
        return "sleep" in strays(project)

    before = with_test(project, *STAGES[stage]).files()
    command = [sys.executable, "-P", "-m", "tracegate", "check"]
    with subprocess.Popen(command, cwd=project.root, stderr=subprocess.PIPE, start_new_session=True) as gate:
        assert eventually(is_waiting)
        os.killpg(gate.pid, number)
        said = gate.communicate(timeout=60)[1]
    assert gate.returncode in {128 + number, -signal.SIGKILL}
    assert b"Traceback" not in said
    assert eventually(lambda: not strays(project) and not any(temp.iterdir()))
    assert project.files() == before


@pytest.mark.parametrize("how", ["os.kill", "os.killpg"])
def test_a_mutant_may_not_signal_the_users_processes(project, how):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as users:
        time.sleep(0.02)  # A process's age is known to a hundredth of a second.
        report = with_test(project, f"{how}({users.pid}, 0 if fee(1) == 2 else 9)").check()
        assert users.poll() is None
    assert (report.verdict, codes(report)) == ("UNDETERMINED", ["mutant-undetermined"])
    assert "signal a process" in report.findings[0].evidence


def test_a_mutants_tests_may_end_what_they_started(project):
    # With no environment and no parent, as a server that has retitled itself, or an orphan that has ended.
    apart = "start_new_session=True, env={}"
    child = f"subprocess.Popen(['/bin/sleep', '600'], {apart})"
    daemon = f"subprocess.check_output('sleep 600 >/dev/null & echo $!', shell=True, {apart})"
    body = f"os.killpg({child}.pid, 9); os.kill(int({daemon}), 9); assert fee(1) == 2"
    assert with_test(project, body).check().verdict == "PASS"


def test_a_tests_mocks_are_not_called_by_the_guard_and_do_not_blind_it(project, monkeypatch):
    monkeypatch.setenv("TRACEGATE_ISOLATION", "none")
    project.write({"notes.md": "An hour of work."})
    patches = ("os.getcwd", "os.lstat", "os.path.realpath", "os.path.abspath", "builtins.open", "json.loads")
    body = (
        f"from unittest import mock; patches = [mock.patch(name) for name in {patches}]; "
        "mocks = [each.start() for each in patches]; os.listdir('.'); "
        "fee(1) == 2 or os.remove('notes.md'); "
        "mock.patch.stopall(); assert not any(each.called for each in mocks)"
    )
    before = with_test(project, body).files()
    assert codes(project.check()) == ["mutant-undetermined"]
    assert project.files() == before


@pytest.mark.parametrize(
    "script", ["echo '# note' >> post/stamps.py", "cp post/fee.py x; : > post/fee.py; mv x post/fee.py"]
)
def test_a_file_that_is_edited_during_the_check_leaves_it_undetermined(project, script):
    report = with_test(project, "assert fee(1) == 2", f"os.system({script!r})").check()
    assert (report.verdict, codes(report), report.change.known) == ("UNDETERMINED", ["edited-during-check"], False)


def test_two_checks_can_run_at_once(project):
    project.write(POSTAGE, STRONG_TESTS)
    command = [sys.executable, "-P", "-m", "tracegate", "check"]
    gates = [subprocess.Popen(command, cwd=project.root, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [gate.wait(timeout=120) for gate in gates] == [0, 0]


def test_a_check_that_cannot_write_is_undetermined(project):
    project.write(POSTAGE, STRONG_TESTS)
    command = f"trap '' XFSZ; ulimit -f 0; {sys.executable} -B -P -m tracegate check"
    done = subprocess.run(["bash", "-c", command], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 3
    assert done.stdout.startswith("UNDETERMINED")
    assert "Traceback" not in done.stderr


def test_bytecode_is_not_left_where_git_would_show_it(project, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    before = project.commit({".gitignore": None}).write(POSTAGE, STRONG_TESTS).files()
    assert project.check().verdict == "PASS"
    assert project.files() == before


LIMITS = {
    "size": "# " + "x" * 2_000_000,
    "nesting": "x = " + " + ".join(["y"] * 500),
    "mutants": f"x = {list(range(21_000))}",
}


@pytest.mark.parametrize("code", LIMITS.values(), ids=LIMITS)
def test_past_a_limit_the_answer_is_undetermined(project, code):
    report = project.write({"post/big.py": code}).check()
    assert report.invariants["discrimination"] == "UNDETERMINED"
    assert codes(report, "discrimination") == ["past-limit"]
