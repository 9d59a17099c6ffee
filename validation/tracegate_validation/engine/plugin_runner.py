"""Runs some tests on the code as it is, under a plugin of the gate's that answers a question about them."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from tracegate_validation.engine.exclusive_lock import ExclusiveLock
from tracegate_validation.engine.isolation import Sandboxes
from tracegate_validation.engine.launcher import Launcher, Selection, StartMode
from tracegate_validation.engine.running_job import RunningJob
from tracegate_validation.engine.runs import NodeId
from tracegate_validation.probe import messages, notes
from tracegate_validation.probe.job import PRIVATE


@dataclass(frozen=True)
class PluginRunner:
    """Such a plugin may run altered code, and so each job gets the sandbox that a mutant gets."""

    launcher: Launcher
    sandboxes: Sandboxes
    turns: ExclusiveLock
    mode: StartMode
    # Whether a test is known to need the machine to itself.
    contends: Callable[[NodeId], bool]
    plain: bool = False

    def run(self, plugin: Path, request: bytes, tests: Sequence[str], alone: bool, seconds: float) -> bytes | None:
        """Return what the plugin leaves in the file `answer` of the job's folder, or None if it must run alone.

        The probe calls the plugin's `start(session, folder)` before the first test. The folder has the `request`.
        """
        sandbox = self.sandboxes.alone if alone else self.sandboxes.beside
        job = self.launcher.job(sandbox=sandbox, plain=self.plain, plugin=str(plugin))
        Path(job.folder, "request").write_bytes(request)
        turn = nullcontext() if self.sandboxes.level == PRIVATE and not alone else self.turns.take(alone)
        with turn, closing(self.launcher.start(self.mode, job, Selection([*map(NodeId, tests)]))) as running:
            _wait_for(running, seconds)
            if alone and running.finished and running.process:
                running.let_finish()
            running.kill()
            if notes.CONTENDS in running.kinds_noted():
                return None
            with suppress(OSError):
                return Path(job.folder, "answer").read_bytes()
        return b""


def _wait_for(running: RunningJob, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for event in running.events():
        if isinstance(event, messages.Finished) or time.monotonic() > deadline:
            break
