from contextlib import closing
from functools import cache
from itertools import count
from pathlib import Path

import pytest

from simulated_probe import TESTS, SimulatedProbe
from tracegate_validation.engine import job_monitor, running_job, scratch
from tracegate_validation.engine.baseline import Baseline, Collection, StartState
from tracegate_validation.engine.coverage_map import CoverageMap
from tracegate_validation.engine.exclusive_lock import ExclusiveLock
from tracegate_validation.engine.isolation import Sandboxes
from tracegate_validation.engine.launcher import StartMode
from tracegate_validation.engine.mutant_runner import MutantRunner
from tracegate_validation.engine.runs import Usage
from tracegate_validation.engine.warm_up import WarmUp
from tracegate_validation.mutation.generate import candidates
from tracegate_validation.probe.job import Target
from tracegate_validation.probe.messages import Ended
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.symbols import changed_symbols
from workbench import Project

LEVELS = ["private", "confined", "none"]


@pytest.fixture(scope="session")
def levels_that_work():
    return {}


@pytest.fixture
def isolate(monkeypatch, levels_that_work, tmp_path):
    """Set the level of isolation, or skip the test if this machine does not offer it."""

    def at(level):
        monkeypatch.setenv("TRACEGATE_ISOLATION", level)
        if level not in levels_that_work:
            trial = Project(tmp_path / "trial").commit({"test_it.py": "def test_it(): pass"})
            levels_that_work[level] = trial.write({"README.md": "Hi."}).check().isolation == level
        if not levels_that_work[level]:
            pytest.skip(f"This machine does not offer `{level}`.")
        return level

    return at


@pytest.fixture(params=LEVELS)
def level(request, isolate):
    return isolate(request.param)


@pytest.fixture(params=["private", "confined"])
def sandboxed(request, isolate):
    """A sandbox with a private view of the files, and one without."""
    return isolate(request.param)


@pytest.fixture
def probe(tmp_path, monkeypatch):
    """A simulated probe, with a clock on which a job that hangs soon uses its time up."""
    seconds = count(step=20)
    monkeypatch.setattr(job_monitor, "_usage", lambda pid: (next(seconds), 0))
    monkeypatch.setattr(job_monitor, "TICK", 0.004)
    monkeypatch.setattr(running_job, "TICK", 0.005)
    monkeypatch.setattr(scratch, "_kill_marked", lambda folder: None)
    root = tmp_path.resolve()
    with closing(scratch.Scratch()) as folders:
        made = SimulatedProbe(Path("python"), root, root, {}, [], [Target(f"{root}/fee.py", [], [])], folders)
        yield made
        for channel in made.left_open:
            channel.close()


@pytest.fixture
def runner_for(probe):
    """Make the runner of mutants, after a clean run in which `reaching` ran line 2 of fee.py."""

    def make(reaching=TESTS, level="private", seconds=0.001, ends=None, **baseline):
        coverage = CoverageMap(positions={test: place for place, test in enumerate(probe.tests)})
        for test in probe.tests:
            arcs = frozenset({(0, 0, 1), (0, 1, 2)} if test in reaching else ())
            coverage.add_test(Ended(test, "passed", seconds, None)._replace(**(ends or {}).get(test, {})), arcs)
        loaded = StartState(used_files=frozenset({probe.real_path("fee.py")}))
        modes = {
            StartMode.AFTER_COLLECTION: loaded,
            StartMode.BEFORE_IMPORT: StartState(),
            StartMode.FRESH: StartState(),
        }
        collection = Collection(probe.tests, 0.1, baseline.pop("modes", modes), None, 1)
        usual = {"usage": Usage(loaded=loaded.used_files), "plain": False}
        made = Baseline(collection, Sandboxes(level, supervised=level == "private"), coverage, **usual | baseline)
        return MutantRunner(probe, made, ExclusiveLock(), WarmUp(probe))

    return make


@pytest.fixture(scope="session")
def candidates_of():
    """The mutants of a new fee.py, by their descriptions."""

    def of(code):
        symbols = changed_symbols({}, {"fee.py": Source.parse("fee.py", code.encode())})
        return {each.description: each for each in candidates(symbols, {}, False)}

    return cache(of)
