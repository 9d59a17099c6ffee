"""Works out the files that a mutant's patch leads to."""

import os
import tempfile
from pathlib import Path

from tracegate_validation.repo.git import run_git


def patched_files(patch: str, root: Path) -> dict[str, bytes | None] | None:
    """Return the contents that the patch gives the files under `root`, or None if it does not apply there."""
    content = patch.encode(errors="surrogateescape")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()

        def apply(*options: str) -> bytes | None:
            # The ceiling keeps git from taking a repository around the folder for its own.
            options = ("-c", "core.autocrlf=false", "apply", "--whitespace=nowarn", *options)
            done = run_git(folder, *options, stdin=content, GIT_CEILING_DIRECTORIES=str(folder.parent))
            return None if done.returncode else done.stdout

        paths = [os.fsdecode(row.split(b"\t", 2)[-1]) for row in (apply("--numstat", "-z") or b"").split(b"\0") if row]
        _copy(paths, root, folder)
        if not paths or apply() is None:
            return None
        return {path: (folder / path).read_bytes() if (folder / path).is_file() else None for path in paths}


def _copy(paths: list[str], root: Path, folder: Path) -> None:
    for path in paths:
        if (root / path).is_file() and (folder / path).resolve().is_relative_to(folder):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes((root / path).read_bytes())
