"""Removes the files that a job created, where no private view makes them vanish. It never writes to a file."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tracegate_validation.probe import notes


def remove_leftovers(noted: Sequence[Sequence[Any]], finished: bool, keep_folders: bool = False) -> None:
    """`finished` says that the job came to its own end."""
    altered, created = (_paths(noted, kind) for kind in (notes.ALTERED, notes.CREATED))
    if altered and not finished:
        # It may have been about to put a file of the user's back, from a copy that it had created.
        return
    for path in reversed(created):
        if not any(f"{each}/".startswith(f"{path}/") for each in altered):
            _remove(path, keep_folders)


def _paths(noted: Sequence[Sequence[Any]], wanted: str) -> list[str]:
    return [path for kind, path, *_ in noted if kind == wanted]


def _remove(path: str, keep_folders: bool) -> None:
    if os.path.islink(path) or not os.path.isdir(path):
        with suppress(OSError):
            os.unlink(path)
    elif not keep_folders:
        remove_tree(Path(path))


def remove_tree(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        # Overlays, and tests of permissions, leave folders that their owner may not enter.
        _unlock(folder)
        shutil.rmtree(folder, ignore_errors=True)


def _unlock(folder: Path) -> None:
    with suppress(OSError):
        folder.chmod(0o700)
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                _unlock(Path(entry.path))
