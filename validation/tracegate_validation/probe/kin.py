"""Telling a check's own processes from the user's, by what Linux shows of them."""

from contextlib import suppress

from .unpatched import os, read

EVERY_PROCESS = -1


def is_stranger(target: int, marker: str) -> bool:
    """`target` is a process or, if negative, a group, as for `os.kill`. What cannot be seen is no stranger."""
    if target == EVERY_PROCESS:
        return True
    try:
        return target != 0 and os.getsid(abs(target)) != os.getsid(0) and not _descends_from_marked(abs(target), marker)
    except OSError:
        return False


def _descends_from_marked(pid: int, marker: str) -> bool:
    """A child may have been given an environment of its own, and one that has ended shows none."""
    while pid:
        with suppress(PermissionError, ProcessLookupError):
            if f"{marker}=".encode() in read(f"/proc/{pid}/environ"):
                return True
        # The program's name comes before the state and the parent, and may hold anything.
        pid = int(read(f"/proc/{pid}/stat").rpartition(b")")[2].split()[1])
    return False
