"""Runs the pyrefly type checker on a copy of the project's code, so that no setting or comment in it has a say."""

import json
import os
import subprocess
from collections.abc import Collection
from contextlib import ExitStack, closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from pyrefly.__main__ import get_pyrefly_bin

from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.model import short_id
from tracegate_validation.cache.files import read_sealed, trim, write_sealed
from tracegate_validation.engine.scratch import Scratch
from tracegate_validation.references.environment import Environment
from tracegate_validation.source.project import Project

TIME_LIMIT_SECONDS = 600
NICENESS = 5
SEAL = b"type errors 1"
MOST_FILES = 16
MOST_BYTES = 32_000_000
SETTINGS = {
    "enabled-ignores": [],
    "check-unannotated-defs": True,
    "infer-return-types": "checked",
    "skip-interpreter-query": True,
    "disable-search-path-heuristics": True,
    "disable-project-excludes-heuristics": True,
    "use-ignore-files": False,
}


class Diagnostic(NamedTuple):
    """One of the type checker's errors."""

    path: str
    line: int
    last_line: int
    kind: str
    message: str


class TypeCheck:
    """One run of the checker. It starts when this is made, and `stack` ends it."""

    def __init__(
        self, project: Project, paths: Collection[str], environment: Environment, cache: Path | None, stack: ExitStack
    ) -> None:
        self._paths = sorted(paths)
        self._cached = cache / _cache_key(project, self._paths, environment) if cache else None
        self._answer = b"[]" if not paths else read_sealed(self._cached, SEAL) if self._cached else None
        if self._answer is None:
            self._folder = stack.enter_context(closing(Scratch())).new_job_folders()[0]
            self._write_copy(project, environment)
            self._process = stack.enter_context(self._start())
            stack.callback(self._process.kill)
            # The suite takes longer, and so has first call on the cores.
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self._process.pid, NICENESS)

    def diagnostics(self) -> list[Diagnostic]:
        """Wait for the errors. Raises UnmeasurableError if the checker broke."""
        if self._answer is None:
            self._answer = json.dumps(self._wait()).encode()
            if self._cached:
                write_sealed(self._cached, SEAL, self._answer)
                trim(self._cached.parent, MOST_FILES, MOST_BYTES)
        return [Diagnostic(*each) for each in json.loads(self._answer)]

    def _write_copy(self, project: Project, environment: Environment) -> None:
        for path in project.importable:
            file = self._folder / "code" / _checker_path(path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(project.text(path).encode())
        roots = [self._folder / "code" / _checker_path(root) for root in project.import_roots]
        settings = SETTINGS | {
            "project-includes": [f"code/{_checker_path(path)}" for path in self._paths],
            "search-path": [str(root) for root in roots if root.is_dir()],
            "site-package-path": list(map(str, environment.package_folders)),
            "python-version": environment.version,
        }
        # These values are spelt alike in JSON and in TOML.
        lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())
        (self._folder / "pyrefly.toml").write_bytes("".join(lines).encode(errors="replace"))

    def _start(self) -> subprocess.Popen[bytes]:
        command = [get_pyrefly_bin(), "check", "--config", "pyrefly.toml", "--summary=none", "--output=json:errors"]
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYREFLY_")}
        try:
            with (self._folder / "log").open("wb") as log:
                return subprocess.Popen(
                    command, cwd=self._folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
                )
        except OSError as error:
            raise _broken(str(error)) from None

    def _wait(self) -> list[Diagnostic]:
        try:
            status = self._process.wait(TIME_LIMIT_SECONDS)
            errors = json.loads((self._folder / "errors").read_bytes())["errors"]
        except (subprocess.TimeoutExpired, OSError, ValueError, KeyError) as error:
            raise _broken((self._folder / "log").read_text(errors="replace")[-1000:] or str(error)) from None
        if status not in ((0, 1) if errors else (0,)):
            raise _broken(f"Its exit status was {status}.")
        paths = {f"code/{_checker_path(path)}": path for path in self._paths}
        return [
            Diagnostic(paths[each["path"]], each["line"], each["stop_line"], each["name"], each["description"])
            for each in errors
            if each["path"] in paths
        ]


def _checker_path(path: str) -> str:
    """The checker takes UTF-8 names, and reads them as globs. No import can spell the characters that this escapes."""
    return "".join(each if each.isalnum() or each in "/._-" else f"%{ord(each):x}" for each in path)


def _cache_key(project: Project, paths: list[str], environment: Environment) -> str:
    files = {path: project.tree.entries[path].blob for path in project.importable}
    folders = [(str(folder), folder.stat().st_mtime_ns) for folder in environment.path]
    return short_id(
        version("pyrefly"), SETTINGS, files, project.import_roots, paths, environment.version, folders, length=40
    )


def _broken(evidence: str) -> UnmeasurableError:
    return UnmeasurableError(
        "type-checker-failed",
        "The type checker gave no answer, so code that uses what the change altered was not checked.",
        evidence.strip(),
        "Reinstall tracegate, which brings pyrefly with it, and check again. If it still fails, "
        "have a person review the change, and report the evidence as a bug.",
    )
