import pytest

from authority.office import Office, marked
from hooks.host import Host
from tracegate_envelope import gathering


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The developer's own agents and keys stay out."""
    for name in ("CLAUDE_PROJECT_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def measured(monkeypatch):
    """For each time that the tests would have run, the changed files. The evidence comes from marks in them."""
    runs = []

    def measure(checkout, options):
        runs.append([file.path for file in checkout.change.files])
        return marked(checkout, options)

    monkeypatch.setattr(gathering, "recalled_or_measured", measure)
    return runs


@pytest.fixture
def found(tmp_path, measured):
    return lambda policy="": Office(tmp_path / "post", keys=None).found(policy, reviewers=())


@pytest.fixture
def office(found):
    return found()


@pytest.fixture
def host(office):
    return Host(office)
