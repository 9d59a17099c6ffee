"""The macOS level, against a simulation: this machine's Python is told that it is a Mac, with a stand-in C library."""

import sys

import pytest

from tracegate_validation.probe.job import ALONE, CONFINED, Job, Sandbox
from tracegate_validation.probe.sandbox import macos
from workbench import TESTED_FEE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It simulates a Mac on Linux.")

# The profile's rules on writing are carried out by Landlock, if at all. There is no `waitid` and no `proc_pidinfo`.
PRETEND = """
import ctypes, os, re, sys

def sandbox_init(profile, flags, error):
    if {enforces}:
        from _tracegate_probe.sandbox import landlock
        landlock.restrict(re.findall(r'allow file-write. .subpath "(.*)"', profile.decode()))
    return 0

class Library(ctypes.CDLL):
    sandbox_init = staticmethod(sandbox_init)

ctypes.CDLL = Library
del os.waitid
import sysconfig; sysconfig.get_config_vars()
sys.platform = "darwin"
"""


def on_a_mac(project, enforces):
    project.with_bare_pytest(sys.executable, "../env")
    site = next((project.root.parent / "env").glob("lib/*/site-packages"))
    (site / "pretend.py").write_text(PRETEND.format(enforces=enforces))
    (site / "pretend.pth").write_text("import pretend")
    return project.write(TESTED_FEE)


@pytest.mark.parametrize("level", ["confined"], indirect=True)
@pytest.mark.parametrize(("enforces", "found"), [(True, "confined"), (False, "none")])
def test_the_sandbox_counts_only_if_it_refuses_a_write(project, level, monkeypatch, enforces, found):
    monkeypatch.delenv("TRACEGATE_ISOLATION")
    report = on_a_mac(project, enforces).check()
    assert (report.isolation, report.verdict) == (found, "PASS")


def test_a_process_whose_threads_cannot_be_counted_is_not_forked(project):
    said = on_a_mac(project, enforces=False).ask("doctor", "--base", "main", "--python", project.python).out
    assert "a native thread" in " ".join(said.split())


def test_a_profile_allows_only_the_jobs_own_files_and_the_suites_servers():
    box = Sandbox(
        CONFINED, ALONE, writable=['/a "b"'], listening=["localhost:5432", "localhost:80"], servers=["localhost:5432"]
    )
    rules = macos.profile(Job("/job", "/temp", "/repo", [], {}, box)).splitlines()
    assert [rule for rule in rules if "file-write" in rule] == [
        "(deny file-write*)",
        *(f'(allow file-write* (subpath "{path}"))' for path in ("/dev", "/job", "/temp", r"/a \"b\"")),
    ]
    # The last rule that matches decides.
    last = {port: [rule for rule in rules if f"localhost:{port}" in rule][-1] for port in (5432, 80)}
    assert (last[5432][:6], last[80][:5]) == ("(allow", "(deny")
