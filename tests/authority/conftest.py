import subprocess

import pytest

from authority.office import Calendar, Office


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
