"""Finds the best level of isolation that works here, and describes each job's sandbox at that level."""

import os
import re
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from tracegate_contracts.errors import UsageError
from tracegate_validation.engine.launcher import Launcher, Selection, StartMode
from tracegate_validation.engine.running_job import RunningJob
from tracegate_validation.probe import messages, notes
from tracegate_validation.probe.job import ALONE, BESIDE, CONFINED, FREE, NONE, PRIVATE, Sandbox
from tracegate_validation.probe.network import UNIX

LEVELS = (PRIVATE, CONFINED, NONE)
VARIABLE = "TRACEGATE_ISOLATION"
CANARY_SECONDS = 30
BETTER_LEVEL = (
    "To let such mutants run harmlessly, check on Linux with user namespaces allowed; `tracegate doctor` says what is "
    "in the way."
)
UNWATCHED = (
    "The gate cannot see what other programs connect to here, as happens inside a sandbox that watches that itself. "
    "Check outside it."
)


@dataclass(frozen=True)
class Footprint:
    """What the user's own code did outside its temporary folder. Altered code may do no more."""

    created: frozenset[str] = frozenset()
    altered: frozenset[str] = frozenset()
    servers: frozenset[str] = frozenset()
    programs: frozenset[str] = frozenset()

    @classmethod
    def of(cls, jobs: Sequence[RunningJob]) -> Self:
        kinds = (notes.CREATED, notes.ALTERED, notes.SERVER, notes.PROGRAM)
        return cls(*(frozenset(note[0] for job in jobs for note in job.notes(kind)) for kind in kinds))


@dataclass(frozen=True)
class Sandboxes:
    level: str
    # Why no better level works.
    reason: str = ""
    supervised: bool = False
    overlaid: Sequence[str] = ()
    listening: Sequence[str] = ()
    # Real folders that only the gate's jobs use, and any of them may write.
    common: Sequence[str] = ()
    # The temporary folder and the commands of the process that collected the tests, which its forks inherit or repeat.
    inherited: Sequence[str] = ()
    commands: Sequence[str] = ()
    footprint: Footprint = field(default_factory=Footprint)

    @property
    def advice(self) -> str:
        """How to get a level at which fewer mutants are stopped."""
        level = [] if self.level == PRIVATE else [f"The isolation here is `{self.level}`. {BETTER_LEVEL}"]
        return " ".join([*level, *[UNWATCHED] * (self.level != NONE and self._misses_connections)])

    @property
    def _misses_connections(self) -> bool:
        """Linux lets only one program supervise a process. The sandbox of macOS has its own rules for connections."""
        return sys.platform == "linux" and not self.supervised

    @property
    def _base(self) -> Sandbox:
        overlaid = self.overlaid if self.level == PRIVATE else ()
        return Sandbox(self.level, FREE, self.supervised, overlaid, self.common, listening=self.listening)

    @property
    def clean(self) -> Sandbox:
        """For the user's own code, which may reach any server."""
        # An overlay would hide a socket that lies beneath it.
        hidden = tuple(f"{UNIX}{folder}/" for folder in self._base.overlaid)
        return self._base._replace(servers=[address for address in self.listening if address.startswith(hidden)])

    @property
    def beside(self) -> Sandbox:
        return self._base._replace(access=BESIDE, commands=self.commands)

    @property
    def alone(self) -> Sandbox:
        servers = sorted(self.footprint.servers)
        box = self.beside._replace(access=ALONE, servers=servers, is_unwatched=self._misses_connections)
        if self.level == PRIVATE:
            return box
        folders = [path for path in self.footprint.created if os.path.isdir(path)]
        # Landlock cannot allow one new file without allowing its whole folder.
        loose = [path for path in self.footprint.created if self.level == CONFINED and not _within(path, folders)]
        writable = [*box.writable, *self.inherited, *folders]
        return box._replace(writable=writable, copied=sorted({*self.footprint.altered, *loose}))


def allowed_levels() -> Sequence[str]:
    best = os.environ.get(VARIABLE) or PRIVATE
    if best not in LEVELS:
        raise UsageError(f"{VARIABLE} must be private, confined or none, not {best!r}.")
    return LEVELS[LEVELS.index(best) :]


def best_sandboxes(launcher: Launcher, levels: Sequence[str], git_dir: Path, common: Sequence[str]) -> Sandboxes:
    """Try each level with a job that must fail to alter a file."""
    overlaid = _overlaid(launcher, git_dir)
    reasons = [] if PRIVATE in levels else [f"{VARIABLE} or the tests rule out a better level"]
    for level in (level for level in levels if level != NONE):
        sandboxes = Sandboxes(level, "; ".join(reasons), True, overlaid, common=common)
        is_hopeless = level == PRIVATE and str(launcher.repository) not in overlaid
        answer = "something is mounted in the work tree" if is_hopeless else _try_canary(launcher, sandboxes.beside)
        if isinstance(answer, messages.Isolated):
            return replace(sandboxes, supervised=answer.supervised)
        reasons.append(f"`{level}` does not work here: {answer}")
    return Sandboxes(NONE, "; ".join(reasons), common=common)


def _try_canary(launcher: Launcher, sandbox: Sandbox) -> messages.Isolated | str:
    canary = launcher.scratch.folder / "canary"
    canary.write_bytes(b"")
    answer: messages.Isolated | str = "its trial did not end"
    deadline = time.monotonic() + CANARY_SECONDS
    job = launcher.job(sandbox=sandbox, canary=str(canary))
    with closing(launcher.start(StartMode.FRESH, job, Selection())) as running:
        for event in running.events():
            if isinstance(event, messages.Isolated | messages.Unable) or time.monotonic() > deadline:
                answer = event if isinstance(event, messages.Isolated) else getattr(event, "reason", answer)
                break
    return "a write that had to be refused went through" if canary.read_bytes() else answer


def _overlaid(launcher: Launcher, git_dir: Path) -> list[str]:
    """The folders that tests commonly write to, outermost first. All else is read-only in a view."""
    usual = (os.path.expanduser("~"), tempfile.gettempdir(), "/tmp", "/var/tmp", launcher.scratch.folder, git_dir)
    mounts = _mount_points()
    chosen = _outermost({os.path.realpath(each) for each in usual if os.path.isdir(each)}, mounts)
    # These get one each: a write through an overlay further out fails if a folder on the way is another user's.
    own = [
        folder for folder in map(str, (launcher.repository, launcher.scratch.folder)) if not _holds_any(folder, mounts)
    ]
    return sorted({*(folder for folder in chosen if not _within(folder, own)), *own})


def _outermost(folders: set[str], mounts: list[str]) -> list[str]:
    chosen: list[str] = []
    for folder in sorted(folders):
        # An overlay would hide what is mounted beneath it.
        if folder != "/" and not _within(folder, chosen) and not _holds_any(folder, mounts):
            chosen.append(folder)
    return chosen


def _mount_points() -> list[str]:
    with suppress(OSError):
        rows = os.fsdecode(Path("/proc/self/mountinfo").read_bytes()).splitlines()
        return [re.sub(r"\\(\d{3})", lambda code: chr(int(code[1], 8)), row.split()[4]) for row in rows]
    return []


def _within(path: str, folders: Iterable[str]) -> bool:
    return f"{path}/".startswith(tuple(f"{folder}/" for folder in folders))


def _holds_any(folder: str, paths: Iterable[str]) -> bool:
    return any(path.startswith(f"{folder}/") for path in paths)
