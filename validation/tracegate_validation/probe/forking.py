"""Serving forks of this process, as it stands, to the gate."""

import gc
import socket
import stat
import sys
import tempfile
import threading
from contextlib import suppress

from .unpatched import os

# Allocators' helper threads, which are restarted in a child.
HARMLESS_THREADS = ("jemalloc_bg_thd",)


def can_fork() -> bool:
    """Whether a fork would be a whole copy. Threads are not copied, and a child process would be shared."""
    return hasattr(os, "fork") and threading.active_count() == 1 and not _has_children() and not _has_native_threads()


def _has_children() -> bool:
    if not hasattr(os, "waitid"):
        return False
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _has_native_threads() -> bool:
    if not _other_threads():
        return False
    # A library that is ready for forks, as OpenBLAS is, stops its threads at the first one.
    if (pid := fork()) == 0:
        os._exit(0)
    _wait_for(pid)
    return bool(_other_threads())


def _wait_for(pid: int) -> None:
    # If the project ignores SIGCHLD, the wait ends in this error.
    with suppress(ChildProcessError):
        os.waitpid(pid, 0)


def _other_threads() -> list[str]:
    names = []
    with suppress(OSError):
        for task in set(os.listdir("/proc/self/task")) - {str(os.getpid())}:
            with open(f"/proc/self/task/{task}/comm", encoding="utf-8", errors="replace") as file:
                names.append(file.read().strip())
    return [name for name in names if name not in HARMLESS_THREADS]


def fork() -> int:
    import random
    import warnings

    # `random` reseeds itself in a child, which would undo a seed that the project set at import.
    state = random.getstate()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        pid = os.fork()
    random.setstate(state)
    return pid


def serve(requests: socket.socket) -> int | None:
    """Returns, in each fork, the descriptor of its channel. Returns None here once the gate has no more to ask."""
    # The collector would otherwise touch, and so copy, every page in every fork.
    gc.freeze()
    while descriptors := socket.recv_fds(requests, 1, 1)[1]:
        if fork() == 0:
            os.setsid()
            requests.close()
            os.set_inheritable(descriptors[0], False)
            return descriptors[0]
        os.close(descriptors[0])
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    return None


def serve_aside(requests: socket.socket, others: list[socket.socket]) -> int | None:
    """Leave a copy of this process to serve, and return None at once. Returns a descriptor in that copy's forks."""
    if pid := fork():
        _wait_for(pid)
        return None
    # Twice, so that the server is no child of a process whose tests may wait for all of theirs.
    if fork():
        os._exit(0)
    for other in others:
        other.close()
    own_files(None)
    descriptor = serve(requests)
    if descriptor is None:
        os._exit(0)
    return descriptor


def own_files(log: os.stat_result | None) -> None:
    """Stop sharing unnamed files, such as pytest's captures, with other forks. Silence what goes to `log`."""
    sys.stdout.flush()
    copies: dict[int, int] = {}
    for descriptor, details in _open_files():
        if log and os.path.samestat(details, log):
            copies.setdefault(details.st_ino, os.open(os.devnull, os.O_WRONLY))
        elif details.st_nlink == 0 and details.st_ino not in copies:
            copies[details.st_ino] = _copy(descriptor, details.st_size)
        if details.st_ino in copies:
            os.dup2(copies[details.st_ino], descriptor, os.get_inheritable(descriptor))
    for copy in copies.values():
        os.close(copy)


def _open_files() -> list[tuple[int, os.stat_result]]:
    found = []
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            found.append((descriptor, os.fstat(descriptor)))
    return [(descriptor, details) for descriptor, details in found if stat.S_ISREG(details.st_mode)]


def _copy(descriptor: int, size: int) -> int:
    copy, name = tempfile.mkstemp()
    os.unlink(name)
    if size:
        os.write(copy, os.pread(descriptor, size, 0))
        os.lseek(copy, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
    return copy
