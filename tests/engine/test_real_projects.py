"""Things that real projects do, none of which may change a verdict."""

import shutil
from pathlib import Path
from unittest import mock

import pytest

from tracegate_validation.engine import launcher
from workbench import POSTAGE, TESTED_FEE, codes

pytestmark = pytest.mark.usefixtures("no_witnesses")
CONFTESTS = {
    "an odd object in sys.modules": """
        import sys

        class Lazy:
            def __getattr__(self, name):
                if name == "__file__":
                    raise RuntimeError("woken")
                raise AttributeError(name)

        sys.modules["lazy"] = Lazy()
    """,
    "a native thread": """
        import ctypes

        libc = ctypes.CDLL(None)
        libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None)
    """,
    "an event loop": "import asyncio\nLOOP = asyncio.new_event_loop()\n",
}


@pytest.mark.parametrize("conftest", CONFTESTS.values(), ids=CONFTESTS)
def test_a_well_tested_change_passes_beside(project, conftest):
    assert project.commit({"tests/conftest.py": conftest}).write(TESTED_FEE).check().verdict == "PASS"


def test_code_that_catches_a_recursion_error_is_covered(project):
    code = "def depth(n):\n    try:\n        return depth(n)\n    except RecursionError:\n        return n\n"
    tests = "from post.deep import depth\ndef test_it():\n    assert depth(3) == 3\n"
    assert codes(project.write({"post/deep.py": code, "tests/test_deep.py": tests}).check(), "coverage") == []


@pytest.mark.parametrize("level", ["private"], indirect=True)
def test_code_that_runs_unseen_is_not_called_untested(project, level):
    tests = """
        import shutil, subprocess, sys

        def test_it():
            code = "import sys; sys.path.append('.'); from post.postage import postage; assert postage(1) == 1"
            subprocess.run([shutil.which("env"), "-i", sys.executable, "-IBc", code], check=True)
    """
    report = project.write(POSTAGE, {"tests/test_postage.py": tests}).check()
    assert (report.verdict, codes(report, "coverage")) == ("UNDETERMINED", ["unseen"])


# As a library that compiles functions does, it looks into one and runs a copy that no trace shows.
COMPILER = """
    def compiled(function):
        with open(function.__code__.co_filename) as file:
            exec(file.read(), names := {})
        return names[function.__name__]
"""


@pytest.mark.parametrize(
    ("claim", "found", "starts"), [("compiled(postage)(1) == 1", "unseen", 3), ("callable(postage)", "coverage-low", 1)]
)
def test_only_a_librarys_look_at_untested_code_costs_another_run(project, tmp_path, monkeypatch, claim, found, starts):
    # Installed, the probe lies among the libraries.
    site = tmp_path / "site-packages"
    probe = shutil.copytree(Path(launcher.BOOT).parent, site / "tracegate_validation/probe")
    monkeypatch.setattr(launcher, "BOOT", str(probe / "boot"))
    monkeypatch.setenv("PYTHONPATH", str(site))
    tests = f"""
        from compiler import compiled
        from post.postage import postage

        def test_it():
            assert {claim}
    """
    project.write(POSTAGE, {"../site-packages/compiler.py": COMPILER, "tests/test_postage.py": tests})
    with mock.patch.object(launcher.Launcher, "_spawn", autospec=True, side_effect=launcher.Launcher._spawn) as spawn:
        assert codes(project.check(), "coverage") == [found]
    assert sum(not call.args[1].canary for call in spawn.call_args_list) == starts


def test_untested_code_is_still_a_fail_where_the_tests_start_programs(project):
    tests = "import os, post.postage\ndef test_it():\n    assert os.system('true') == 0\n"
    assert codes(project.write(POSTAGE, {"tests/test_postage.py": tests}).check(), "coverage") == ["coverage-low"]
