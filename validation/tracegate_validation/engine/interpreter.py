"""The project's Python, and the environment in which it runs the tests."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tracegate_contracts.errors import UnmeasurableError, UsageError
from tracegate_validation.engine.managed_environments import managed_pythons
from tracegate_validation.repo.git import Repository, outside_any_repository

OLDEST = (3, 10)
CURE = (
    "Make a virtual environment named .venv with the project and pytest in it, or name the interpreter with --python."
)


def find_interpreter(chosen: Path | None, project_dir: Path, root: Path) -> Path:
    """Return the Python that runs the project's tests, if it is recent enough for the probe.

    Links are not resolved: a virtual environment is known by the path that its Python is called by.
    """
    python = _named(chosen) if chosen else next(filter(os.path.lexists, _candidates(project_dir, root)), None)
    if python is None:
        evidence = "The project has no virtual environment, none is active, and `python` is not on the path."
        raise UnmeasurableError("no-interpreter", "No Python was found to run the tests.", evidence, CURE)
    if (version := _version(python)) and version < OLDEST:
        raise UnmeasurableError(
            "no-interpreter",
            "Python {}.{} is too old: tracegate runs tests on {}.{} or later.".format(*version, *OLDEST),
            f"The project's interpreter is {python}.",
            "Make the project's environment again with a newer Python, or name another one with --python.",
        )
    return python.absolute()


def _candidates(project_dir: Path, root: Path) -> Iterator[Path]:
    """Yield the places to look, best first. It is lazy, since asking Poetry or Hatch takes most of a second."""
    # A member of a workspace shares the environment of a folder above it.
    for folder in (project_dir, *(parent for parent in project_dir.parents if parent.is_relative_to(root))):
        yield from (folder / name / "bin/python" for name in (".venv", "venv"))
    # conda's base environment is active in every shell, and so says nothing of this project.
    conda = os.environ.get("CONDA_DEFAULT_ENV") != "base" and os.environ.get("CONDA_PREFIX")
    yield from (Path(home, "bin/python") for home in (os.environ.get("VIRTUAL_ENV"), conda) if home)
    yield from managed_pythons(project_dir)
    yield from map(Path, filter(None, map(shutil.which, ("python", "python3"))))


def _version(python: Path) -> tuple[int, int] | None:
    """Return its major and minor version, from its real name where that tells. None if it does not start."""
    found = re.fullmatch(r"python(\d)\.(\d+)", Path(os.path.realpath(python)).name)
    with suppress(OSError, subprocess.SubprocessError):
        found = found or re.search(r"Python (\d)\.(\d+)", _banner(python))
    return (int(found[1]), int(found[2])) if found else None


def _banner(python: Path) -> str:
    done = subprocess.run([python, "-V"], stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    return os.fsdecode(done.stdout + done.stderr)


def _named(chosen: Path) -> Path:
    if found := shutil.which(chosen / "bin/python" if chosen.is_dir() else chosen):
        return Path(found).absolute()
    raise UsageError(f"--python {chosen} is no program. Name a Python interpreter or a virtual environment.")


def environment_for(python: Path, repository: Repository, folder: str) -> dict[str, str]:
    """Return the variables that the tests get: the caller's, with the project's environment first on the path."""
    env = outside_any_repository()
    # If the gate is itself under test, its own tests must not be taken for part of that run.
    # Empty and not unset, since the outer probe sets it in every child that lacks it.
    env["TRACEGATE_JOB"] = ""
    if any((python.parent.parent / mark).exists() for mark in ("pyvenv.cfg", "conda-meta")):
        env["PATH"] = os.pathsep.join([str(python.parent), env.get("PATH", os.defpath)])
    if not repository.ignored([os.path.join(folder, "package", "__pycache__", "module.cpython-311.pyc")]):
        env["PYTHONDONTWRITEBYTECODE"] = "1"
    return env
