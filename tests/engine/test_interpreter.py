"""Finding the Python that runs a project's tests."""

import os

import pytest

from tracegate_contracts.errors import UnmeasurableError, UsageError
from tracegate_validation.engine.interpreter import environment_for, find_interpreter
from tracegate_validation.engine.managed_environments import managed_pythons


@pytest.fixture(autouse=True)
def nothing_active(monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV"):
        monkeypatch.delenv(name, raising=False)


def program(file, script):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)
    return file


def environment(home, version="3.12.1", with_pytest=True):
    (home / "lib/python3/site-packages" / ("pytest" if with_pytest else "other")).mkdir(parents=True)
    return program(home / "bin/python", f"echo Python {version}")


@pytest.mark.parametrize(
    "files",
    [
        {"poetry.lock": ""},
        {"pyproject.toml": "[tool.poetry]"},
        {"pyproject.toml": "[tool.hatch.envs.hatch-test]"},
        {"environment.yaml": "name: post"},
        {".pdm-python": "../envs/post/bin/python"},
        {"environment.yml": "\ufeffname: 'post'  # ours\r\ndependencies: [pytest]\r\n".encode()},
    ],
)
def test_an_environment_outside_the_project_is_found_through_its_manager(project, tmp_path, home, monkeypatch, files):
    wanted, envs = environment(tmp_path / "envs/post"), tmp_path / "envs"
    environment(envs / "base", with_pytest=False)
    program(tmp_path / "path/poetry", f'[ "$*" = "--no-plugins env info --path" ] && echo {envs}/post')
    program(tmp_path / "path/hatch", f"echo {envs}/base; [ $3 = default ] || echo {envs}/post")
    project.write(files, {home / ".conda/environments.txt": f"{envs}/base\n{envs}/post\n"})
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.setenv("CONDA_PREFIX", str(envs / "base"))
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert find_interpreter(None, project.root, project.root).samefile(wanted)
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "chosen")
    assert find_interpreter(None, project.root, project.root) == envs / "base/bin/python"


def test_a_member_of_a_workspace_uses_the_nearest_environment_above_it(tmp_path):
    wanted = environment(tmp_path / "python/.venv")
    environment(tmp_path / ".venv")
    assert find_interpreter(None, tmp_path / "python/packages/api", tmp_path) == wanted


def test_the_python_on_the_path_is_the_last_resort(tmp_path, monkeypatch):
    (tmp_path / "poetry.lock").touch()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UnmeasurableError, match="No Python was found"):
        find_interpreter(None, tmp_path, tmp_path)
    (tmp_path / "python3").touch(0o755)
    assert find_interpreter(None, tmp_path, tmp_path) == tmp_path / "python3"
    (tmp_path / "python").touch(0o755)
    assert find_interpreter(None, tmp_path, tmp_path) == tmp_path / "python"


def test_an_environment_without_pytest_comes_after_one_that_has_it(tmp_path, monkeypatch):
    bare, full = environment(tmp_path / "bare", with_pytest=False), environment(tmp_path / "full")
    (tmp_path / ".pdm-python").write_text(str(bare))
    (tmp_path / "poetry.lock").touch()
    monkeypatch.setenv("PATH", str(program(tmp_path / "path/poetry", f"echo {tmp_path}/full").parent))
    assert list(managed_pythons(tmp_path)) == [full, bare]


@pytest.mark.parametrize("mark", ["pyvenv.cfg", "conda-meta", None])
def test_the_tests_find_their_environments_programs_first(project, tmp_path, monkeypatch, mark):
    python, path = environment(tmp_path / "env"), os.environ["PATH"]
    (tmp_path / "env" / str(mark)).touch()
    monkeypatch.setenv("TRACEGATE_JOB", "an outer check's")
    env = environment_for(python, project.checkout().repository, "")
    assert (env["PATH"], env["TRACEGATE_JOB"]) == (f"{python.parent}:{path}" if mark else path, "")


@pytest.mark.parametrize(
    ("ignored", "writes"), [("__pycache__/", True), ("*.pyc", True), ("/api/**/*.py[cod]", True), ("/web/", False)]
)
def test_the_tests_leave_bytecode_only_where_git_ignores_it(project, tmp_path, monkeypatch, ignored, writes):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    repository = project.write({".gitignore": ignored}).checkout().repository
    assert environment_for(tmp_path, repository, "api").get("PYTHONDONTWRITEBYTECODE") == (None if writes else "1")


def test_an_old_python_is_called_too_old(project, tmp_path):
    project.write({"post/new.py": "RATE = 2\n"})
    report = project.check(python=environment(tmp_path / "old", "3.9.18"))
    assert report.verdict == "UNDETERMINED"
    assert report.findings[0].reason == "Python 3.9 is too old: tracegate runs tests on 3.10 or later."


def test_what_is_wrong_with_the_interpreter_is_said(tmp_path, screen, monkeypatch, expect):
    def fault(chosen=None):
        with pytest.raises(UnmeasurableError) as raised:
            find_interpreter(chosen, tmp_path, tmp_path)
        screen.note(*(getattr(raised.value, part) for part in ("code", "reason", "evidence", "remedy")))

    monkeypatch.setenv("PATH", "")
    fault()
    fault(program(tmp_path / "old", "echo Python 2.7.18 >&2"))
    fault(program(tmp_path / "python3.9", "exit 1"))
    expect(str(screen))
    with pytest.raises(UsageError, match="is no program"):
        find_interpreter(tmp_path, tmp_path, tmp_path)


def test_a_folders_own_environment_comes_before_the_active_one(tmp_path, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    for name in ("active", "venv", ".venv"):
        wanted = environment(tmp_path / name, "3.10.0")
        assert (
            find_interpreter(None, tmp_path, tmp_path)
            == find_interpreter(tmp_path / name, tmp_path, tmp_path)
            == wanted
        )


def test_each_of_hatchs_usual_environments_is_asked_for(tmp_path, monkeypatch):
    names = ["default", "hatch-test", "test", "tests"]
    wanted = [environment(tmp_path / name) for name in names]
    (tmp_path / "hatch.toml").touch()
    monkeypatch.setenv("PATH", str(program(tmp_path / "path/hatch", '[ "$1 $2" = "env find" ] && echo $3').parent))
    assert list(managed_pythons(tmp_path)) == wanted
