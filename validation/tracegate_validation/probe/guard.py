"""Notes what a job does outside itself, and stops what its sandbox does not allow, by Python's audit events.

At the level `none` this is the only protection. At the others it tells the gate what the system would refuse anyway.
"""

import sys
from collections.abc import Callable
from typing import Any

from . import descriptors, network, notes
from .children import is_python
from .job import BESIDE, FREE, NONE, PRIVATE, Job
from .process_age import is_stranger
from .unpatched import os

WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
NOT_FILES = ("/dev/", "/proc/", "/sys/")
SQLITE_SIDE_FILES = ("-journal", "-wal", "-shm")


class Guard:
    def __init__(self, job: Job) -> None:
        self.use(job)
        self.handlers: dict[str, Callable[..., None]] = {
            "os.mkdir": lambda path, mode, folder: self._touch(path, folder, creates=True, alters=False),
            "os.symlink": lambda source, path, folder: self._touch(path, folder, creates=True, alters=False),
            "os.link": self._link,
            "os.remove": self._touch,
            "os.rmdir": self._touch,
            "os.rename": self._rename,
            "os.truncate": lambda path, length: self._touch(path, follow=True),
            "os.chmod": lambda path, mode, folder: self._touch(path, folder, follow=True),
            "os.chown": lambda path, user, group, folder: self._touch(path, folder, follow=True),
            "os.utime": lambda path, times, exact, folder: self._touch(path, folder, follow=True),
            "sqlite3.connect": self._database,
            "socket.bind": lambda _, address: self._socket(network.on_bind, address),
            "socket.connect": lambda _, address: self._socket(network.on_connect, address),
            "socket.sendto": lambda _, address: self._send(address),
            "subprocess.Popen": lambda program, args, cwd, env: self._program(program, args, cwd),
            "os.posix_spawn": lambda program, args, env: self._program(program, args),
            "os.exec": lambda program, args, env: self._program(program, args),
            "os.system": lambda command: self._program("sh", [command]),
            "ctypes.dlsym": lambda library, name: self._native_call(name),
            "os.kill": self._signal,
            "os.killpg": lambda group, number: self._signal(-group, number),
        }

    def use(self, job: Job) -> None:
        self.job = job
        self.notes = notes.Notes(job.folder)
        # What the job's processes have already noted: by path, whether they created it.
        self._known: dict[str, bool] = {}
        self._own = (f"{job.folder}/", f"{job.temp}/", *NOT_FILES)
        self.calls_native_code = False

    def on_write(self, path: Any, flags: int) -> None:
        self._touch(path, creates=bool(flags & os.O_CREAT), alters=not flags & os.O_EXCL, follow=True)

    def note_connections(self) -> None:
        """Look at the open sockets, which is the only way to see a native client's where the kernel reports none."""
        if not self.job.sandbox.supervised:
            for peer in descriptors.peers():
                if note := network.on_connect(self.job, network.address_of(peer)):
                    self.notes.add(*note)

    def _act_on(self, kind: str, detail: str, *more: str) -> None:
        self.notes.add(kind, detail, *more)
        if kind == notes.CONTENDS:
            # Nothing has been touched yet. The gate runs the job again, alone.
            os._exit(1)
        if kind == notes.REFUSED:
            raise PermissionError(f"tracegate does not let a mutant {detail}")

    def _socket(self, decide: Callable[[Job, str], network.Note | None], address: Any) -> None:
        if not self.job.sandbox.supervised and (note := decide(self.job, network.address_of(address))):
            self._act_on(*note)

    def _send(self, address: Any) -> None:
        if note := network.on_connect(self.job, network.address_of(address)):
            self._act_on(*note)

    def _program(self, program: Any, args: Any, cwd: Any = None) -> None:
        box, name = self.job.sandbox, os.fsdecode(program)
        if is_python(name):
            return
        words = [args] if isinstance(args, str | bytes) else args
        command = "\0".join(map(os.fsdecode, [os.path.abspath(cwd or "."), *words]))
        if box.access != FREE and (box.level == NONE or box.is_unwatched) and command not in box.commands:
            self._act_on(notes.REFUSED, f"run the program {name}")
        if box.access == BESIDE and box.level != PRIVATE and not box.supervised:
            self._act_on(notes.CONTENDS, name)
        self.notes.add(notes.PROGRAM, name, command)

    def _native_call(self, name: str) -> None:
        caller = sys._getframe()
        while caller.f_back and _is_machinery(caller.f_globals.get("__name__", "")):
            caller = caller.f_back
        # Libraries use `ctypes` for ends of their own, which no mutant steers.
        if "-packages/" not in caller.f_code.co_filename and caller.f_code.co_filename.startswith(self.job.repository):
            self.calls_native_code = True
            if self.job.sandbox.access != FREE and self.job.sandbox.level == NONE:
                self._act_on(notes.REFUSED, f"call the C function {name}")

    def _signal(self, target: int, number: int) -> None:
        # Signal 0 only asks whether the process is there.
        if number and self.job.sandbox.access != FREE and is_stranger(target, self.job.began):
            self._act_on(notes.REFUSED, "signal a process that the tests did not start")

    def _link(self, source: Any, path: Any, source_folder: int, folder: int) -> None:
        # A write through the new name would reach the old file.
        self._touch(source, source_folder)
        self._touch(path, folder, creates=True, alters=False)

    def _rename(self, source: Any, target: Any, source_folder: int, target_folder: int) -> None:
        self._touch(source, source_folder)
        self._touch(target, target_folder, creates=True)
        self._catch_up()
        if self._known.get(_resolve(os.fsdecode(source), source_folder, follow=False)) is False:
            # The user's file lives on under this name, which is therefore no leftover.
            self.notes.add(notes.ALTERED, _resolve(os.fsdecode(target), target_folder, follow=False))

    def _database(self, name: Any) -> None:
        if path := database_file(name):
            is_new = not os.path.exists(path)
            for ending in ("", *SQLITE_SIDE_FILES * is_new):
                self._touch(path + ending, creates=True, follow=True)

    def _touch(
        self, name: Any, folder: int = -1, creates: bool = False, alters: bool = True, follow: bool = False
    ) -> None:
        if self.job.sandbox.level == PRIVATE or isinstance(name, int) or os.fsdecode(name) == self.notes.path:
            return
        path = _resolve(os.fsdecode(name), folder, follow)
        if path in self._known or f"{path}/".startswith(self._own) or _is_cache(path):
            return
        exists = os.path.lexists(path)
        if alters if exists else creates:
            self._catch_up()
            if path not in self._known:
                self._act_on(*self._decide(path, exists))

    def _catch_up(self) -> None:
        for kind, path, *_ in self.notes.fresh():
            if kind in {notes.CREATED, notes.ALTERED}:
                self._known.setdefault(path, kind == notes.CREATED)

    def _decide(self, path: str, exists: bool) -> network.Note:
        box = self.job.sandbox
        if box.access == BESIDE:
            return notes.CONTENDS, path
        # With no sandbox to refuse it, a new file does no harm, since the gate removes it.
        if box.access == FREE or (box.level == NONE and not exists) or self._is_granted(path):
            return notes.ALTERED if exists else notes.CREATED, path
        return notes.REFUSED, f"{'alter or delete' if exists else 'create'} {path}"

    def _is_granted(self, path: str) -> bool:
        created = (each for each, is_new in self._known.items() if is_new)
        return f"{path}/".startswith(tuple(f"{each}/" for each in (*self.job.sandbox.writable, *created)))


def database_file(name: Any) -> str | None:
    """The file that `sqlite3.connect(name)` may write, if there is one."""
    text = os.fsdecode(name)
    if not text or any(mark in text for mark in (":memory:", "mode=memory", "mode=ro")):
        return None
    return text.removeprefix("file:").partition("?")[0] if text.startswith("file:") else text


def _is_machinery(module: str) -> bool:
    return module.partition(".")[0] in {"ctypes", __name__.partition(".")[0]}


def _is_cache(path: str) -> bool:
    _, in_cache, name = path.rpartition("/__pycache__")
    return (bool(in_cache) and (not name or ".pyc" in name)) or "/.hypothesis" in path


def _resolve(name: str, folder: int, follow: bool) -> str:
    if folder is not None and folder >= 0:
        name = os.path.join(descriptors.path_of(folder), name)
    head, tail = os.path.split(name.rstrip("/"))
    return os.path.realpath(name) if follow or tail in {"", ".", ".."} else os.path.join(os.path.realpath(head), tail)
