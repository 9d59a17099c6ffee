"""Notes the temporary files that a run alters, so that they can be compared, and put back for the next run."""

import os
import shutil
from contextlib import suppress

LARGEST = 1_000_000
FOLDER = b"(a folder)"
# Bound here, where a test's mocks do not look.
_open = open

# Each altered file's path, and what it holds; None if it is missing.
Contents = tuple[tuple[str, bytes | None], ...]


class Journal:
    def __init__(self) -> None:
        self._before: dict[str, bytes | None] = {}

    def add(self, path: str) -> None:
        """The run is about to alter this file."""
        if path not in self._before and not (os.path.isfile(path) and os.path.getsize(path) > LARGEST):
            self._before[path] = _content(path)

    def altered(self) -> Contents:
        now = ((path, _content(path)) for path in list(self._before))
        return tuple((path, content) for path, content in now if content != self._before[path])

    def roll_back(self) -> None:
        for path, _ in sorted(self.altered()):
            with suppress(OSError):
                _restore(path, self._before[path])
        self._before.clear()


def _content(path: str) -> bytes | None:
    if not os.path.isfile(path):
        return FOLDER if os.path.isdir(path) else None
    with suppress(OSError), _open(path, "rb") as file:
        return file.read(LARGEST)
    return None


def _restore(path: str, content: bytes | None) -> None:
    if content is FOLDER:
        os.makedirs(path, exist_ok=True)
    elif content is not None:
        with _open(path, "wb") as file:
            file.write(content)
    elif os.path.isdir(path):
        shutil.rmtree(path)
    else:
        os.remove(path)
