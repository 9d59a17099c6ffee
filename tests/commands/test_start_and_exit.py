"""How the command starts and ends, on a system that interrupts it, loses its output or cannot run it."""

import json
import os
import subprocess
import sys
from functools import partial

import pytest

MAIN = "from tracegate.__main__ import main; main()"
CTRL_C_AT_IMPORT = """
import signal, sys

class Named:
    def __set_name__(self, owner, name):
        signal.raise_signal(signal.SIGINT)

class Finalized:
    def __init__(self, last_act):
        self.last_act = last_act

    def __del__(self):
        self.last_act()

class Finder:
    def find_spec(self, name, *args):
        if name == {!r}:
            {}

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
"""
AS_WINDOWS = """
import os, signal, sys, sysconfig
sysconfig.get_config_vars()
sys.platform = "win32"
sys.modules["fcntl"] = None
del os.fork, signal.SIGHUP, signal.SIGALRM, signal.setitimer
"""


@pytest.fixture
def python(office):
    def run(code, *args, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        return subprocess.run([sys.executable, "-P", "-c", code, *args], cwd=office.root, text=True, **streams)

    return run


@pytest.mark.parametrize(
    ("module", "how"),
    [
        ("tracegate.platforms", "signal.raise_signal(signal.SIGINT)"),
        ("click", "signal.raise_signal(signal.SIGINT)"),
        # Python 3.11 wraps this one in a RuntimeError.
        ("pydantic", "type('Any', (), {'field': Named()})"),
        # Python drops this one.
        ("pydantic", "Finalized(lambda: signal.raise_signal(signal.SIGINT)); print('Went on.', file=sys.stderr)"),
    ],
)
def test_ctrl_c_during_start_up_shows_no_traceback(python, module, how):
    done = python(CTRL_C_AT_IMPORT.format(module, how) + MAIN, "check")
    assert (done.returncode, done.stderr) == (130, "tracegate: Interrupted; nothing was judged.\n")


def test_another_error_that_python_drops_is_still_shown(python):
    done = python(CTRL_C_AT_IMPORT.format("click", "Finalized(lambda: 1 / 0)") + MAIN, "--version")
    assert (done.returncode, "ZeroDivisionError" in done.stderr) == (0, True)


@pytest.mark.parametrize("format_name", ["text", "json"])
def test_a_closed_pipe_leaves_the_status_and_the_files_as_they_would_be(python, tmp_path, format_name):
    reader, writer = os.pipe()
    os.close(reader)
    done = python(MAIN, "check", "--format", format_name, "--output", f"json:{tmp_path}/report.json", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads((tmp_path / "report.json").read_text())["verdict"] == "PASS"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="only Linux has a disk that is always full")
@pytest.mark.parametrize(("command", "status"), [("check", 0), ("policy show", 3)])
def test_a_full_disk_is_named_and_changes_no_decision(python, command, status):
    with open("/dev/full", "w") as full:
        done = python(MAIN, *command.split(), stdout=full)
    said = "tracegate: Standard output could not be written: No space left on device.\n"
    assert (done.returncode, done.stderr) == (status, said)


def test_closed_streams_change_no_status(python):
    assert python(MAIN, "check", preexec_fn=partial(os.closerange, 1, 3)).returncode == 0


def test_on_windows_the_command_says_to_use_wsl(python):
    done = python(AS_WINDOWS + MAIN, "check")
    assert (done.returncode, "use WSL" in done.stderr, done.stderr.count("\n")) == (2, True, 1)


def test_on_windows_the_hook_says_to_use_wsl_and_does_not_trap_the_agent(python, office):
    def stop(continued):
        event = {"hook_event_name": "Stop", "cwd": str(office.root), "stop_hook_active": continued}
        done = python(AS_WINDOWS + MAIN, "check", "--hook", "claude", input=json.dumps(event))
        assert (done.returncode, done.stderr, "use WSL" in done.stdout) == (0, "", True)
        return json.loads(done.stdout).get("decision")

    assert (stop(False), stop(True)) == ("block", None)


def test_on_windows_the_api_says_to_use_wsl(python):
    call = "try: check()\nexcept UsageError as error: print(error)"
    done = python(f"import asyncio{AS_WINDOWS}from tracegate import UsageError, check\n{call}")
    assert ("use WSL" in done.stdout, done.stderr) == (True, "")
