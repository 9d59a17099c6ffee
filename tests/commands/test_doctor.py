"""What `doctor` says of a project's base, policy, interpreter and tests."""

import re

import pytest

from office import Office


@pytest.fixture
def doctor(project, screen):
    def ask(*flags):
        said = Office(project.root, None).ask("doctor", *flags)
        text = re.sub(r"Python 3\.[\d.]+ at /\S+/bin/\S+", "PYTHON", said.out.partition("warning  hooks")[0])
        screen.note(re.sub(r"3\.\d+, and", "3.N, and", text) + said.out.splitlines()[-1])

    return ask


def test_a_project_in_several_states(project, doctor, screen, monkeypatch, expect):
    monkeypatch.setenv("TRACEGATE_ISOLATION", "none")
    doctor()
    failing = "import threading, time\nthreading.Thread(target=time.sleep, args=[9], daemon=True).start()\n"
    failing += "def test_a(): assert 0\ndef test_b(): pass\n"
    project.write({"tracegate.toml": "mode = 'observe'", "tests/test_stamps.py": failing})
    doctor()
    expect(str(screen))


def test_interpreters_that_do_not_fit(project, doctor, screen, tmp_path, expect):
    for name, script in {"old": "echo Python 3.9.1", "mute": "true"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
        doctor("--python", tmp_path / name)
    expect(str(screen))
