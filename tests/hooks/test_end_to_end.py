"""The command in a process of its own, with the real measurement."""

import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from hooks.host import QUIET, Host, grant
from workbench import POSTAGE, STRONG_TESTS, WEAK_TESTS

HANGING_TEST = "import subprocess\n\ndef test_hangs():\n    subprocess.run(['sleep', '100'])\n"


class RealHost(Host):
    def answer(self, event):
        command = [sys.executable, "-P", "-X", "importtime", "-m", "tracegate", "check", "--hook", self.agent]
        done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True, timeout=200, check=True)
        self.imported = {line.rpartition(" ")[2] for line in done.stderr.splitlines()}
        return json.loads(done.stdout)


def test_weak_tests_are_blocked_and_exact_ones_released(project):
    Host(project).start()
    block = RealHost(project).stop(POSTAGE, WEAK_TESTS).block
    assert "1. post/postage.py:2" in block
    assert "+ if grams >= 20:" in block
    assert Host(project).stop(STRONG_TESTS, continued=True) == QUIET


def ring_the_alarm_once_a_test_hangs():
    """So that we wait for no clock. Returns the processes that hang."""
    for _ in range(1000):
        time.sleep(0.05)
        with suppress(psutil.NoSuchProcess):
            if hanging := [each for each in psutil.Process().children(recursive=True) if each.name() == "sleep"]:
                next(each for each in hanging[0].parents() if "--hook" in each.cmdline()).send_signal(signal.SIGALRM)
                return hanging
    raise TimeoutError


def test_at_the_deadline_the_stop_is_blocked_and_the_tests_are_ended(project):
    Host(project).start()
    with ThreadPoolExecutor() as pool:
        hanging = pool.submit(ring_the_alarm_once_a_test_hangs)
        assert "It ran out of time" in RealHost(project).stop(POSTAGE, {"tests/test_hangs.py": HANGING_TEST}).block
    # The last process in a sandbox takes a moment to die, since the kernel first takes its mounts down.
    _, left = psutil.wait_procs(hanging.result(), timeout=5)
    assert [each for each in left if each.is_running() and each.status() != psutil.STATUS_ZOMBIE] == []


def test_a_tool_call_loads_nothing_heavy(office):
    grant(office)
    Host(office).start()
    host = RealHost(office)
    for call, argument in ((host.edit, "post/stamps.txt"), (host.run, "git status")):
        assert call(argument) == ""
        assert "tracegate.hooks.edit_rules" in host.imported
        assert not host.imported & {"click", "pathlib", "pathspec", "pydantic", "sqlite3", "subprocess"}


@pytest.mark.usefixtures("no_witnesses")
@pytest.mark.parametrize(("attempts", "stops"), [(2, True), (1, False)])
def test_a_stop_finishes_only_the_survivors_that_it_shows_unless_a_person_comes_next(project, attempts, stops):
    code = "".join(f"def fee_{n}(grams):\n    return grams + {n}\n\n\n" for n in range(11))
    tests = "from post import fees\n\n\ndef test_fees():\n    assert all(vars(fees)[f'fee_{n}'](99) for n in range(11))"
    host = Host(project.commit({"tracegate.toml": f"mandates.attempts = {attempts}"})).started()
    heard = host.stop({"post/fees.py": code, "tests/test_fees.py": tests})
    assert "\n8. " in heard.block
    assert ("of its mutants, and the undos, still to run" in heard.block) == stops
