import copy
import gc
import os
import re
import shutil
import subprocess
import sys

import pytest
from hypothesis import settings

from golden import golden
from office import Calendar, Office
from pull_request import Forge
from tracegate_validation.engine import isolation
from transcript import Transcript
from workbench import POSTAGE, STARTER, WEAK_TESTS, Project

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")
# As the command does. Most checks here run in this process, which holds thousands of collected tests.
gc.set_threshold(200_000)


@pytest.fixture(autouse=True)
def own_environment(tmp_path, monkeypatch):
    """Keep the developer's settings and the CI's variables out, and the gate's state in the test's folder."""
    for name in list(os.environ):
        if name.startswith(("GIT_", "GITHUB_", "CI", "PYTEST_", "TRACEGATE_", "SSH_", "COVERAGE_", "FORCE_COLOR")):
            monkeypatch.delenv(name)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Dev")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "dev@example.org")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    # Each commit would start one more git, to look for housekeeping.
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'maintenance.auto=false'")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    # Loading every installed plugin would double the cost of each sample project's run.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The developer's own agents and keys stay out."""
    for name in list(os.environ):
        if name.startswith(("CLAUDE_", "CODEX_", "GEMINI_", "COPILOT_", "CURSOR_")):
            monkeypatch.delenv(name)
    # Where `python3` is one of pyenv's shims, it looks for its versions in the home folder.
    monkeypatch.setenv("PYENV_ROOT", os.environ.get("PYENV_ROOT", os.path.expanduser("~/.pyenv")))
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def no_witnesses(monkeypatch):
    """Spare checks in this process the search for witnesses, where a test is only about the mutants' statuses."""
    monkeypatch.setattr("tracegate_validation.witness.in_check.needs_search", lambda *_: False)


@pytest.fixture(autouse=True)
def type_checker_only_where_it_matters(request, monkeypatch):
    """It costs an eighth of a small check. Commands, which run in a process of their own, always have it."""
    if request.path.parent.name not in {"references", "check", "end_to_end"}:
        monkeypatch.setattr("tracegate_validation.references.ReferenceSearch.is_needed", lambda _: False)


@pytest.fixture(autouse=True)
def several_jobs_only_where_they_matter(request, monkeypatch):
    """The suite leaves no core idle, so the work that a check starts early on one is lost."""
    if request.path.parent.name not in {"engine", "check", "end_to_end"}:
        monkeypatch.setattr("tracegate_validation.engine.engine.all_cores", lambda: 1)


@pytest.fixture(scope="session")
def canaries():
    return {}


@pytest.fixture(autouse=True)
def one_trial_of_each_sandbox(request, monkeypatch, canaries):
    """Whether a level works here does not vary from check to check. The tests of that trial make their own."""
    real = isolation._try_canary

    def remembered(launcher, sandbox):
        if (key := (launcher.python, sandbox.level)) not in canaries:
            canaries[key] = real(launcher, sandbox)
        return canaries[key]

    if request.path.stem.removeprefix("test_") not in {"isolation", "macos", "faults", "interpreter", "doctor", "jobs"}:
        monkeypatch.setattr(isolation, "_try_canary", remembered)


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    return tmp_path_factory.mktemp("originals")


@pytest.fixture
def project(tmp_path, originals):
    """A copy of one that is built at first use, when the test's environment is in place."""
    if not (originals / "post").exists():
        Project(originals / "post").commit(STARTER)
    return Project(tmp_path / "post", copy_of=originals / "post")


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for name in ("ana", "bo", "eve"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", folder / name], check=True)
    return folder


@pytest.fixture
def calendar(monkeypatch):
    return Calendar().install(monkeypatch)


@pytest.fixture
def found(tmp_path, keys, calendar):
    return Office(tmp_path / "post", keys).found


@pytest.fixture
def office(found):
    return found()


@pytest.fixture(scope="session")
def built():
    return []


@pytest.fixture
def forge(tmp_path, tmp_path_factory, built):
    """A copy of one that is built at first use, when the test's environment is in place."""
    if not built:
        built.append(Forge(tmp_path_factory.mktemp("original") / "forge").propose(POSTAGE, WEAK_TESTS))
    forge = copy.copy(built[0])
    forge.root = shutil.copytree(forge.root, tmp_path / "forge")
    return forge


@pytest.fixture
def expect(request):
    """Compare text with the file in `expected/` that is named after the test."""
    name = re.sub(r"[^\w.]+", "-", request.node.name.removeprefix("test_")).strip("-")

    def compare(text):
        assert text == golden(request.path.with_name("expected") / f"{name}.txt", text)

    return compare


@pytest.fixture
def screen(tmp_path, keys, monkeypatch):
    """An empty transcript, with git's clock and the user's login fixed."""
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2029-12-31T12:00:00Z")
    monkeypatch.setenv("LOGNAME", "dev")
    return Transcript({keys: "/keys", tmp_path: "/tmp", sys.executable: "/python"})
