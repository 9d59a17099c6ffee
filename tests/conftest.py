import copy
import gc
import os
import re
import shutil
import subprocess
import sys
from unittest import mock

import pytest
from hypothesis import settings

from golden import golden
from office import Calendar, Office
from pull_request import Forge
from tracegate_validation.engine import engine, isolation
from tracegate_validation.references import ReferenceSearch
from transcript import Transcript
from workbench import POSTAGE, STARTER, WEAK_TESTS, Project

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")
# As the command does. Most checks here run in this process, which holds thousands of collected tests.
gc.set_threshold(200_000)

FOREIGN = ("GIT_", "GITHUB_", "CI", "PYTEST_", "TRACEGATE_", "SSH_", "COVERAGE_", "FORCE_COLOR")
AGENTS = ("CLAUDE_", "CODEX_", "GEMINI_", "COPILOT_", "CURSOR_")


def pytest_collection_finish():
    # pytest and Hypothesis search the whole heap for garbage several times.
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def own_environment():
    """Keep the developer's settings and agents, and the CI's variables, out."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN + AGENTS)}
    own = {
        **dict.fromkeys(["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"], "Dev"),
        **dict.fromkeys(["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"], "dev@example.org"),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        # Each commit would start one more git, to look for housekeeping.
        "GIT_CONFIG_PARAMETERS": "'maintenance.auto=false'",
        "VIRTUAL_ENV": sys.prefix,
        # Where `python3` is one of pyenv's shims, it looks for its versions in the home folder.
        "PYENV_ROOT": os.environ.get("PYENV_ROOT", os.path.expanduser("~/.pyenv")),
        # Loading every installed plugin would double the cost of each sample project's run.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    with mock.patch.dict(os.environ, kept | own, clear=True):
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keep the developer's keys out, and the gate's state in the test's folder."""
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "home"


@pytest.fixture
def no_witnesses(monkeypatch):
    """Spare checks in this process the search for witnesses, where a test is only about the mutants' statuses."""
    monkeypatch.setattr("tracegate_validation.witness.in_check.needs_search", lambda *_: False)


@pytest.fixture(scope="session")
def try_canary_once():
    real, answers = isolation._try_canary, {}

    def remembered(launcher, sandbox):
        if (key := (launcher.python, sandbox.level)) not in answers:
            answers[key] = real(launcher, sandbox)
        return answers[key]

    return remembered


@pytest.fixture(autouse=True)
def only_what_matters(request, monkeypatch, try_canary_once):
    """Spare checks in this process what other tests are about. Commands in a process of their own do all of it."""
    folder, topic = request.path.parent.name, request.path.stem.removeprefix("test_")
    if folder not in {"references", "check", "end_to_end"}:
        # The type checker costs an eighth of a small check.
        monkeypatch.setattr(ReferenceSearch, "is_needed", lambda _: False)
    if folder not in {"engine", "check", "end_to_end"}:
        # The suite leaves no core idle, so the work that a check starts early on one is lost.
        monkeypatch.setattr(engine, "all_cores", lambda: 1)
    if topic not in {"macos", "interpreter", "doctor", "jobs"}:
        # Whether a level of isolation works here does not vary from check to check.
        monkeypatch.setattr(isolation, "_try_canary", try_canary_once)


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
