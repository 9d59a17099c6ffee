"""Telling the changed files from all others, under whatever path they are loaded."""

from types import CodeType

from .job import Target
from .unpatched import os


class Targets:
    def __init__(self, targets: list[Target]) -> None:
        self.paths = [target.path for target in targets]
        self._scopes = [set(target.scopes) for target in targets]
        self.names = {os.path.basename(path) for path in self.paths} | {name for each in targets for name in each.links}
        # Each file name met so far, and its target's index or -1.
        self.known: dict[str, int] = {}

    def index(self, filename: str) -> int | None:
        if filename not in self.known:
            path = os.path.realpath(filename) if filename.rpartition("/")[2] in self.names else None
            self.known[filename] = self.paths.index(path) if path in self.paths else -1
        return self.known[filename] if self.known[filename] >= 0 else None

    def scopes(self, filename: str) -> set[tuple[int, str]]:
        index = self.index(filename)
        return set() if index is None else self._scopes[index]

    def traced(self, code: CodeType) -> int | None:
        """The index of the code's file, if the code is one of the scopes to trace."""
        index = self.index(code.co_filename)
        return index if index is not None and (code.co_firstlineno, code.co_name) in self._scopes[index] else None
