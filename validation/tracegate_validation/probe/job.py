"""Describes one run of tests. The gate saves the description in the job's folder, and the probe reads it."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from .unpatched import os

# The levels of isolation, best first.
PRIVATE = "private"
CONFINED = "confined"
NONE = "none"

# How a job may treat what it shares with other jobs and programs.
FREE = "free"  # the code is the user's own, so it acts as under plain pytest; what it does is only noted
ALONE = "alone"  # no other job is running; it may use what the clean run created, and the servers that it reached
BESIDE = "beside"  # other jobs are running; it gives up rather than touch anything shared


class Target(NamedTuple):
    """A changed file, and the scopes in it to trace: each one's first line, name and `def` line."""

    path: str
    scopes: list[tuple[int, str, int]]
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


class Sandbox(NamedTuple):
    """What a job may touch. The defaults confine nothing."""

    level: str = NONE
    access: str = FREE
    # Whether the kernel reports the job's connections to the gate.
    supervised: bool = False
    # Folders that get a throwaway overlay in a private view.
    overlaid: Sequence[str] = ()
    # Real files and folders that it may write, besides its own.
    writable: Sequence[str] = ()
    # Below `private`: files that Python opens as a copy of the job's own.
    copied: Sequence[str] = ()
    # The local addresses at which other programs listen, and the outside addresses that it may reach.
    listening: Sequence[str] = ()
    servers: Sequence[str] = ()
    # At `none`, or if it is unwatched: the commands that it may run.
    commands: Sequence[str] = ()
    # Whether a program that it starts could reach any server unseen.
    is_unwatched: bool = False


class Job(NamedTuple):
    folder: str
    temp: str
    repository: str
    targets: list[Target]
    # Real paths, and the files that hold what to find in their place; None if the path is to be missing.
    overlay: dict[str, str | None]
    sandbox: Sandbox = Sandbox()
    # When the check began, on the clock of `process_age.start_of`.
    began: int = 0
    swaps: Sequence[Swap] = ()
    trace: bool = False
    # Alter nothing that a test could notice: no speed-ups, and no edits to the code for tracing.
    plain: bool = False
    # A mutant or a control: it stops at its first failure, and nobody reads its tracebacks.
    trial: bool = False
    # Run the tests a second time in the same process.
    twice: bool = False
    # After its tests it serves forks. Those of them that are listed here are only set up, and not called.
    warms_up: Sequence[str] | None = None
    # A folder in which jobs that share one run of the suite claim their parts of it.
    claims: str | None = None
    # Run no more tests than this.
    limit: int | None = None
    # Wait for the gate's word before pytest's last steps, which may tear down what other forks need.
    waits: bool = False
    # A Python file whose `start(session, folder)` is called before the first test.
    plugin: str | None = None
    # Run no tests: enter the sandbox, and try to write this file.
    canary: str | None = None

    @property
    def scratch(self) -> str:
        return os.path.dirname(self.temp)

    def save(self) -> None:
        with open(os.path.join(self.folder, "job.json"), "w", encoding="ascii") as file:
            file.write(json.dumps(self._asdict()))


def load_job(folder: str) -> Job:
    with open(os.path.join(folder, "job.json"), "rb") as file:
        fields = json.load(file)
    fields["targets"] = [Target(*target) for target in fields["targets"]]
    fields["swaps"] = [Swap(*swap) for swap in fields["swaps"]]
    fields["sandbox"] = Sandbox(*fields["sandbox"])
    return Job(**fields)
