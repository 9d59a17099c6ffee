"""Runs and times programs for the benchmarks, and stores their results."""

import json
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

# Bytecode caching stays on for every tool.
ENV = {name: value for name, value in os.environ.items() if name not in {"PYTHONDONTWRITEBYTECODE", "CI"}}
TIME_LIMIT = 90
STAGE = re.compile(r"^tracegate: ([\d.]+) s: (.+)\n", re.MULTILINE)


def run(*command: object, cwd: Path | None = None) -> str:
    """Return what the command prints. If it fails, stop with its message."""
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, env=ENV, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise SystemExit(f"`{' '.join(words)}` failed:\n{done.stderr}")
    return done.stdout


def timed(command: list[object], cwd: Path, env: Mapping[str, str] = ENV, limit: float = TIME_LIMIT) -> dict:
    """Run a command for at most `limit` seconds. Peak memory is that of the largest single process."""
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        timer = threading.Timer(limit, os.killpg, [process.pid, signal.SIGKILL])
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        finally:
            timer.cancel()
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        return {
            "status": process.returncode,
            "seconds": seconds,
            "megabytes": usage.ru_maxrss / 1024,
            "printed": output.read().decode(errors="replace"),
        }


def timed_check(command: list[object], cwd: Path, env: Mapping[str, str] = ENV, limit: float = TIME_LIMIT) -> dict:
    """Run the gate. `stages` has the seconds of each stage, and `searching` those of the search for witnesses."""
    run = timed(command, cwd, {**env, "TRACEGATE_DEBUG": "1"}, limit)
    stages = {stage: float(seconds) for seconds, stage in STAGE.findall(run["printed"])}
    searching = stages.get("Searching for inputs", 0.0)
    return run | {"stages": stages, "searching": searching, "printed": STAGE.sub("", run["printed"])}


def kept(file: Path, make: Callable[..., object], *args: object) -> Any:
    """Return the result that `file` holds, after making and storing it if the file is not there."""
    if not file.exists():
        content = json.dumps(make(*args))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content)
    return json.loads(file.read_text())
