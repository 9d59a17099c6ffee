"""One run of tests, as the gate describes it in the job's folder. Both sides read this file."""

import json
from typing import NamedTuple

from .unpatched import os

# How a job may treat what lies outside its own temporary folder.
FREE = "free"  # as plain pytest would; it is only written down
ALONE = "alone"  # no other job is running; it may alter what the clean run altered
BESIDE = "beside"  # other jobs are running; it gives up rather than touch anything that they share


class Target(NamedTuple):
    """A changed file, and the scopes in it to trace: the first line and the name of each one's code."""

    path: str
    scopes: list[tuple[int, str]]
    # The names of symbolic links to it.
    links: list[str]


class Swap(NamedTuple):
    """A function to replace in modules that are already loaded."""

    path: str
    name: str
    first_line: int
    def_line: int
    # Its source, from the `def` line on.
    text: str
    # "class" or "def", and a name, for each scope around it.
    parents: list[tuple[str, str]]


class Job(NamedTuple):
    folder: str
    repository: str
    targets: list[Target]
    # Real paths, and the files that hold what to load in their place.
    overlay: dict[str, str]
    # When the check began, on the clock of `kin.start_of`.
    began: int = 0
    swap: Swap | None = None
    guard: str = FREE
    trace: bool = False
    # Alter nothing that a test could notice: no speed-ups, and no edits to the code for tracing.
    plain: bool = False
    # A mutant or a control: it stops at its first failure, and nobody reads its tracebacks.
    trial: bool = False
    # Run the tests a second time in the same process.
    twice: bool = False
    # Run no more tests than this.
    limit: int | None = None

    @property
    def temp(self) -> str:
        return os.path.join(self.folder, "t")

    @property
    def scratch(self) -> str:
        return os.path.dirname(self.folder)

    def save(self) -> None:
        with open(os.path.join(self.folder, "job.json"), "w", encoding="ascii") as file:
            file.write(json.dumps(self._asdict()))


def load_job(folder: str) -> Job:
    with open(os.path.join(folder, "job.json"), "rb") as file:
        fields = json.load(file)
    fields["targets"] = [Target(path, list(map(tuple, scopes)), links) for path, scopes, links in fields["targets"]]
    fields["swap"] = fields["swap"] and Swap(*fields["swap"])
    return Job(**fields)
