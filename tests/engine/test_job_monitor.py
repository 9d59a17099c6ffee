"""How a job ended, from its events, its notes and what it used."""

import os
import subprocess
import sys
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from simulated_probe import A, B, C, when
from tracegate_validation.engine import job_monitor
from tracegate_validation.engine.job_monitor import End, Limits, Meter, follow
from tracegate_validation.engine.launcher import Selection, StartMode
from tracegate_validation.engine.running_job import StoppedError
from tracegate_validation.probe import notes
from tracegate_validation.probe.job import Sandbox
from tracegate_validation.probe.messages import CollectionFailed, Exited, Failed, Finished, Unable

LIMITS = Limits(lambda test: 0.0, 1.0, 100)


def start(probe, script, **settings):
    probe.script = script
    return probe.start(StartMode.AFTER_COLLECTION, probe.job(trial=True, **settings), Selection())


@pytest.mark.parametrize(
    ("act", "test", "end", "detail"),
    [
        ("fails", B, End.FAILED, "it fails"),
        ("raises", B, End.FAILED, "it raises"),
        ("fills the disk", B, End.BROKEN, "it fills the disk"),
        (Failed("no mount", None, "sandbox"), B, End.BROKEN, "no mount"),
        ("dies", B, End.CRASHED, "the test process crashed"),
        ("hangs", B, End.TIMED_OUT, "it did not end"),
        (["fails", "hangs"], B, End.FAILED, "it fails"),
        (Exited(0), B, End.CRASHED, "the test process crashed"),
        (Finished(None, False, 0), B, End.CRASHED, "pytest stopped early"),
        (["fails", Finished("no room", True, 0)], B, End.BROKEN, "no room"),
        ([(notes.CONTENDS, "port 80"), (notes.REFUSED, "x"), "dies"], B, End.CONTENDED, "port 80"),
        ([(notes.REFUSED, "run rm"), "fails"], B, End.REFUSED, "run rm"),
        ([(notes.BYPASSED, 0), "fails"], B, End.FAILED, "it fails"),
        (Finished("Exit: enough", False, 0), None, End.CRASHED, "Exit: enough"),
        (CollectionFailed([]), None, End.FAILED, "the tests could not be collected"),
        (Exited(4), None, End.FAILED, "the tests could not be collected"),
        (Unable("no swap"), None, End.BROKEN, "no swap"),
    ],
)
def test_how_a_job_can_end(probe, act, test, end, detail):
    result = follow(start(probe, when(act, test=test)), LIMITS)
    assert (result.end, result.detail, result.culprit) == (end, detail, test)
    assert (result.passed, result.start_seconds > 0) == (({A: 0.001}, True) if test else ({}, False))
    assert result.by_check == ("fails" in (act if type(act) is list else [act]))


@pytest.mark.parametrize(("act", "end"), [(None, End.PASSED), ((notes.BYPASSED, 0), End.BYPASSED)])
def test_a_job_that_gets_through_its_tests_passes_and_leaves_nothing(probe, tmp_path, act, end):
    (litter := tmp_path / "litter").touch()
    running = start(probe, when([(notes.CREATED, str(litter)), *filter(None, [act])]))
    result = follow(running, LIMITS)
    assert (result.end, result.culprit, list(result.passed)) == (end, None, [A, B, C])
    assert [each.id for each in result.traced] == [A, B, C]
    assert 0 < result.start_seconds < 5
    assert not any(map(os.path.exists, (litter, running.job.folder, running.job.temp)))


def test_a_crash_on_a_full_disk_is_not_the_mutants(probe):
    running = start(probe, when("dies"))
    Path(running.job.folder, "log").write_bytes(b"x" * 5000 + b"\xff No space left on device\n")
    assert len(running.log()) == 3999
    result = follow(running, LIMITS)
    assert (result.end, result.detail) == (End.BROKEN, "the disk is full")


@pytest.mark.parametrize(
    ("level", "access", "kind", "is_shared"),
    [
        ("private", "alone", notes.SERVER, True),
        ("private", "alone", notes.PROGRAM, False),
        ("private", "beside", notes.SERVER, False),
        *(("confined", "alone", kind, True) for kind in (notes.SERVER, notes.ALTERED, notes.PROGRAM)),
        ("confined", "alone", notes.BOUND, False),
    ],
)
def test_which_jobs_may_leave_state_behind(probe, level, access, kind, is_shared):
    assert follow(start(probe, when((kind, "/it")), sandbox=Sandbox(level, access)), LIMITS).shared == is_shared


def test_a_job_is_abandoned_when_the_check_is_over(probe):
    running = start(probe, when("hangs"))
    probe.stopped.set()
    with pytest.raises(StoppedError):
        follow(running, LIMITS)
    assert not os.path.exists(running.job.folder)


@pytest.mark.parametrize(
    ("samples", "ending"),
    [
        # For each sample: the seconds since the last, the seconds on a core so far, and the memory.
        ([(1, 50, 100), (1, 53, 100)], None),
        ([(1, 50, 0), (1, 53.1, 0)], End.TIMED_OUT),
        ([(1, 50, 0), "progress", (1, 53.1, 0), (1, 56, 0)], None),
        ([(1, 0, 101)], End.CRASHED),
        ([(0.04, 0, 101)], None),
        ([(1, 0, 0)] * 12, None),
        ([(1, 0, 0)] * 12 + [(0.5, 0, 0)], End.TIMED_OUT),
        ([(1, 0, 0)] * 11 + ["progress"] + [(1, 0, 0)] * 12, None),
        ([(600, 0, 0)] * 12, None),
    ],
)
def test_a_test_may_take_ten_times_its_usual_time_and_a_margin(monkeypatch, samples, ending):
    now = SimpleNamespace(time=0.0, usage=None)
    monkeypatch.setattr(job_monitor, "time", SimpleNamespace(monotonic=lambda: now.time))
    monkeypatch.setattr(job_monitor, "_usage", lambda pid: {7: now.usage}[pid])
    meter, over = Meter(SimpleNamespace(pid=7), Limits({A: 0.2}.__getitem__, 1.0, 100)), None
    for sample in samples:
        assert over is None
        if sample == "progress":
            meter.reset()
        else:
            now.time, now.usage = now.time + sample[0], sample[1:]
            over = meter.exceeded(A)
    assert (over and over[0]) == ending


def test_each_test_of_a_job_gets_its_own_time(probe, monkeypatch):
    seconds = count(step=0.6)
    monkeypatch.setattr(job_monitor, "TICK", 0)
    monkeypatch.setattr(job_monitor, "_usage", lambda pid: (next(seconds), 0))
    assert follow(start(probe, when(None)), LIMITS).end is End.PASSED


def test_what_a_jobs_children_use_counts_too():
    child = (
        "import sys, time\nkept = b'x' * 60_000_000\nwhile time.process_time() < 0.1: pass\nprint(flush=True); input()"
    )
    command = ["sh", "-c", '"$0" -c "$1"; true', sys.executable, child]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        seconds, memory = job_monitor._usage(job.pid)
        job.communicate(b"\n")
    assert (0.08 < seconds < 1, 60_000_000 < memory < 100_000_000) == (True, True)
    assert job_monitor._usage(job.pid) == job_monitor._usage(None) == (0, 0)
