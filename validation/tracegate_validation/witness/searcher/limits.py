"""Keeps a script's run short and repeatable, and a varied one from acting outside its process.

The sandbox is what protects the user. These limits keep one try from spoiling the next, at any level of isolation.
"""

import inspect
import os
import resource
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .files import Journal

SECONDS = 3.0
NAP_SECONDS = 0.001
MORE_MEMORY = 1 << 30
WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
OUTWARD = frozenset({
    "subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "os.forkpty", "os.kill", "os.killpg",
    "socket.connect", "socket.sendto", "socket.bind", "socket.getaddrinfo", "socket.gethostbyname", "builtins.input",
})  # fmt: skip
# Events that alter a file, with how many of their first arguments are paths.
ALTERING = {
    "os.remove": 1, "os.rmdir": 1, "os.mkdir": 1, "os.chmod": 1, "os.chown": 1, "os.truncate": 1, "os.utime": 1,
    "os.rename": 2, "os.link": 2, "os.symlink": 2, "shutil.rmtree": 1,
}  # fmt: skip
WATCHED = OUTWARD | {"open", *ALTERING}
# The public `signal.signal` takes longer than many a run.
_set_handler = sys.modules["_signal"].signal
_set_timer, _real_path = signal.setitimer, os.path.realpath


class Abandoned(BaseException):
    """The run has gone on for too long, or was about to do what a search must not."""


@contextmanager
def dying_after(seconds: float) -> Iterator[None]:
    """End the process if the block takes longer."""
    _set_handler(signal.SIGALRM, sys.modules["_signal"].SIG_DFL)
    _set_timer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        _set_timer(signal.ITIMER_REAL, 0)


def _async_nap(delay: Any, result: Any = None) -> Any:
    return sys.modules["asyncio"].tasks.sleep(min(delay, NAP_SECONDS), result)


class Limits:
    def __init__(self) -> None:
        self.is_guarding = False
        self.journal = Journal()
        self._is_running = False
        # How many runs were stopped by the clock. A search that needed it would end otherwise on another machine.
        self.timeouts = 0
        self._temp = _real_path(tempfile.gettempdir()) + os.sep
        self._sleep = time.sleep
        sys.addaudithook(self._on_event)

    def bound_memory(self) -> None:
        """Make a huge allocation fail at once. Only a fork may ask for this, since it cannot be taken back."""
        with suppress(OSError, ValueError), open("/proc/self/statm") as file:
            most = int(file.read().split()[0]) * resource.getpagesize() + MORE_MEMORY
            resource.setrlimit(resource.RLIMIT_AS, (most, most))

    def begin(self, guarded: bool) -> None:
        self.is_guarding, self._is_running = guarded, True
        self._sleep = time.sleep
        if guarded and inspect.isbuiltin(self._sleep):
            time.sleep = self._nap
        if guarded and (asyncio := sys.modules.get("asyncio")) and asyncio.sleep is asyncio.tasks.sleep:
            vars(asyncio)["sleep"] = _async_nap
        _set_handler(signal.SIGALRM, self._on_alarm)
        _set_timer(signal.ITIMER_REAL, SECONDS, SECONDS)

    @contextmanager
    def guarding(self) -> Iterator[None]:
        before, self.is_guarding = self.is_guarding, True
        try:
            yield
        finally:
            self.is_guarding = before

    def _nap(self, seconds: Any, /) -> None:
        self._sleep(min(seconds, NAP_SECONDS))

    def end(self) -> None:
        _set_timer(signal.ITIMER_REAL, 0)
        time.sleep = self._sleep
        if (asyncio := sys.modules.get("asyncio")) and asyncio.sleep is _async_nap:
            vars(asyncio)["sleep"] = asyncio.tasks.sleep
        self.is_guarding = self._is_running = False
        self.journal.roll_back()

    def _on_alarm(self, number: int, frame: object) -> None:
        self.timeouts += 1
        raise Abandoned

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in WATCHED or not (self.is_guarding or self._is_running):
            return
        count = bool(arguments[2] & WRITING) if event == "open" else ALTERING.get(event, 0)
        if self.is_guarding and (event in OUTWARD or not all(map(self._is_scratch, arguments[:count]))):
            raise Abandoned
        for path in arguments[:count] if self._is_running else ():
            if not isinstance(path, int) and (name := _real_path(os.fsdecode(path))).startswith(self._temp):
                self.journal.add(name)

    def _is_scratch(self, path: Any) -> bool:
        if isinstance(path, int):
            return True
        name = _real_path(os.fsdecode(path))
        return name.startswith(self._temp) or name == os.devnull or "/__pycache__" in name
