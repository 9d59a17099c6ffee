"""Gets the probe into the Python programs that tests start, even with an environment of their own making."""

import os as real_os
import re
import sys
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from .job import Job
from .switches import letting_probe_in
from .unpatched import os, read

BOOT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "boot")
JOB_VARIABLE = "TRACEGATE_JOB"


def _is_boot(folder: str) -> bool:
    return folder.split(os.sep)[-3:] == BOOT.split(os.sep)[-3:]


def _is_interpreter(program: str) -> bool:
    return bool(re.fullmatch(r"python[\d.]*t?", os.path.basename(program)))


def is_python(program: str) -> bool:
    if os.path.basename(program).startswith("python"):
        return True
    path = program if "/" in program else os.path.join(os.path.dirname(sys.executable), program)
    try:
        first_line = read(path, 512).partition(b"\n")[0]
    except (OSError, ValueError):
        return False
    return first_line.startswith(b"#!") and b"python" in first_line


def with_probe(env: Mapping[str, str], folder: str) -> dict[str, str]:
    path = env.get("PYTHONPATH", "")
    if BOOT not in path.split(os.pathsep):
        path = BOOT + (path and os.pathsep + path)
    return {JOB_VARIABLE: folder, **env, "PYTHONPATH": path}


class Children:
    def __init__(self) -> None:
        self.folder = ""
        # gevent and others start programs through these.
        for name in ("execve", "posix_spawn", "posix_spawnp"):
            if hasattr(real_os, name):
                setattr(real_os, name, self._with_environment(getattr(real_os, name)))
        self._hook_popen()

    def _with_environment(self, usual: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(usual)
        def start(*args: Any, **options: Any) -> Any:
            if len(args) == 3 and isinstance(args[1], list | tuple) and isinstance(args[2], Mapping):
                args = (args[0], *self._prepare(args[1], args[2]))
            return usual(*args, **options)

        if usual in real_os.supports_fd:
            real_os.supports_fd.add(start)
        return start

    def _hook_popen(self) -> None:
        import subprocess

        usual = subprocess.Popen._execute_child  # type: ignore[attr-defined]

        def execute_child(popen: Any, args: Any, program: Any, *rest: Any) -> None:
            preexec, close, passed, cwd, env, *others = rest
            args, env = self._prepare(args, env)
            usual(popen, args, program, preexec, close, passed, cwd, env, *others)

        subprocess.Popen._execute_child = execute_child  # type: ignore[attr-defined]

    def use(self, job: Job) -> None:
        self.folder = job.folder
        # An outer gate's folder would hand over to itself for ever, since only this one's leaves the path.
        path = (entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if not _is_boot(entry))
        os.environ.update(with_probe({"PYTHONPATH": os.pathsep.join(path)}, job.folder))

    def _prepare(self, args: Any, env: Any) -> tuple[Any, Any]:
        is_one_word = isinstance(args, str | bytes | os.PathLike)
        words = [args] if is_one_word else list(args)
        if words and _may_start_python(os.fsdecode(words[0])):
            words, isolated = letting_probe_in(words) if _is_interpreter(os.fsdecode(words[0])) else (words, False)
            env = self._environment(os.environ if env is None else env, isolated)
        return args if is_one_word else words, env

    def _environment(self, env: Any, isolated: bool) -> dict[str, str]:
        variables = {os.fsdecode(name): os.fsdecode(value) for name, value in env.items()}
        if isolated:
            variables = {name: value for name, value in variables.items() if not name.startswith("PYTHON")}
        # A copy of the environment from before the fork names the job that this one was forked from.
        if os.path.dirname(variables.get(JOB_VARIABLE, "")) == os.path.dirname(self.folder):
            del variables[JOB_VARIABLE]
        return with_probe(variables, self.folder)


def _may_start_python(program: str) -> bool:
    """It may be a whole command line, for a shell."""
    return is_python(program) or "python" in program
