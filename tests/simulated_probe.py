"""A launcher whose jobs answer as the probe does, from a script, so that the engine's rules can meet rare events.

The events go over a real socket and the notes into a real file. No process starts.
"""

import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from tracegate_validation.engine.launcher import Launcher, StartMode
from tracegate_validation.engine.running_job import RunningJob
from tracegate_validation.engine.runs import NodeId
from tracegate_validation.probe import messages as said
from tracegate_validation.probe.job import ALONE, Job
from tracegate_validation.probe.notes import Notes

A, B, C = TESTS = [NodeId(f"tests/test_{name}.py::test_{name}") for name in "abc"]
CAUSES = {"fails": "check", "raises": "crash", "fills the disk": "resources"}


class Run(NamedTuple):
    """One job. `tests` is None for the whole suite."""

    mode: StartMode
    job: Job
    tests: list | None
    left_out: list
    version: str

    @property
    def alone(self):
        return self.job.sandbox.access == ALONE

    @property
    def brief(self):
        """Such as `mutant ab`, or `control all`."""
        return f"{self.version} {'all' if self.tests is None else ''.join(test[-1] for test in self.tests)}"


@dataclass
class SimulatedProbe(Launcher):
    """`script(run, test)` says what a test does, or the start of a job where `test` is None.

    It gives a word from CAUSES, `dies`, `hangs`, `skips`, an event, a note as a plain tuple, a list of these, or None.
    """

    script: Callable = lambda run, test: None
    tests: list = field(default_factory=lambda: list(TESTS))
    # By test: more fields of the event that ends it. And the same for the end of collection.
    ends: dict = field(default_factory=dict)
    collected: dict = field(default_factory=dict)
    finished: said.Finished = field(default=said.Finished(None, False, 0))
    runs: list = field(default_factory=list)
    left_open: list = field(default_factory=list)

    @property
    def briefs(self):
        return [run.brief for run in self.runs]

    def count(self, version):
        return sum(run.version == version for run in self.runs)

    def start(self, mode, job, selection, serve=False):
        # Only a control is told how many tests to run.
        version = "control" if job.trial and job.limit is not None else "mutant" if job.overlay else "original"
        tests = None if selection.tests is None else list(selection.tests)
        self.runs.append(run := Run(mode, job, tests, list(selection.left_out), version))
        ours, theirs = socket.socketpair()
        for step in self._steps(run, serve):
            if step in ("dies", "hangs"):
                break
            if type(step) is tuple:
                Notes(job.folder).add(*step)
            else:
                theirs.sendall(said.encode(step))
        self.left_open.append(theirs) if step == "hangs" else theirs.close()
        return RunningJob(job, ours, self.stopped)

    def _acts(self, run, test):
        acts = self.script(run, test)
        return acts if type(acts) is list else [acts] if acts else []

    def _steps(self, run, serve):
        yield said.Isolated(supervised=False)
        yield from self._acts(run, None)
        usual = {"tests": self.tests, "fork_obstacle": None, "foreign": [], "arcs": [], "used_files": []}
        if not run.mode.is_collected:
            yield said.Collected(**usual | self.collected)
        if not serve:
            yield from self._run_tests(run)
        if run.job.warms_up is not None:
            yield said.Collected(**usual | self.collected)
        yield said.Exited(0)

    def _run_tests(self, run):
        chosen = self.tests if run.tests is None else run.tests
        tests = [test for test in chosen if test not in run.left_out][: run.job.limit] * (1 + run.job.twice)
        yield said.Beginning([*tests, None][0])
        for test, following in zip(tests, [*tests[1:], None], strict=False):
            outcome = "passed"
            for act in self._acts(run, test):
                if act == "skips":
                    outcome = "skipped"
                elif isinstance(act, str) and act in CAUSES:
                    outcome = "failed"
                    yield said.Failed(f"it {act}", 4, CAUSES[act])
                else:
                    yield act
            more = self.ends.get(test, {})
            more = more(run) if callable(more) else more
            yield said.Ended(**{"id": test, "outcome": outcome, "seconds": 0.001, "next": following} | more)
            if outcome == "failed" and run.job.trial:
                break
        yield self.finished


def when(act, version=None, test=A, only=lambda run: True):
    """Return a script in which one test acts so, in one version of the code or in all."""
    return lambda run, running: act if running == test and version in (None, run.version) and only(run) else None


def in_turn(*acts, version=None, test=A):
    """Return a script in which one test acts in these ways, run by run, and then passes."""
    left = list(acts)
    return lambda run, running: left.pop(0) if left and running == test and version in (None, run.version) else None


def both(*scripts):
    def script(run, test):
        acts = [each(run, test) for each in scripts]
        return [one for act in acts if act for one in (act if type(act) is list else [act])]

    return script
