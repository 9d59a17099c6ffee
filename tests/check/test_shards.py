"""A check in parts, on one machine and on a real Dask cluster."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tracegate import Report
from tracegate_envelope.check.pipeline import run_gate
from tracegate_validation.engine import mutant_batch
from tracegate_validation.options import Options
from workbench import POSTAGE, STRONG_TESTS, WEAK_TESTS, codes, essence


def shard(project, part, *args):
    file = project.root.parent / f"{len(list(project.root.parent.glob('*.json')))}.json"
    return project.ask("check", "--shard", part, "--output", f"json:{file}", *args).status, str(file)


def merged(project, *files):
    said = project.ask("merge", *files, "--format", "json")
    return said.status, Report.model_validate_json(said.out)


def test_merged_shards_are_the_whole_check(project):
    project.write(POSTAGE, WEAK_TESTS)
    files = [shard(project, f"{index}/2")[1] for index in (2, 1)]
    status, report = merged(project, *files)
    assert (status, essence(report)) == (1, essence(project.check()))


def test_only_all_the_shards_of_this_change_and_policy_allow(project):
    project.write(POSTAGE, STRONG_TESTS, {"../policy.toml": "coverage.min = 90"})
    statuses, (one, two) = zip(*(shard(project, f"{index}/2") for index in (1, 2)), strict=True)
    assert (statuses, merged(project, one, two)[0]) == ((3, 3), 0)
    other_policy = shard(project, "2/2", "--policy", "../policy.toml")[1]
    for files, words in {
        (one,): "There is no shard 2 of 2",
        (one, one, two): None,
        (one, other_policy): "another policy",
        (one, "gone.json"): "gone.json cannot be read",
        (one, two, "pyproject.toml"): "not a whole JSON report",
    }.items():
        status, report = merged(project, *files)
        assert status == (3 if words else 0)
        assert not words or words in report.findings[0].evidence
    # In the work tree, where a CI job puts what it downloads.
    assert merged(project, project.shell(f"cp {one} one.json; printf one.json"), two)[0] == 0
    project.write({"one.json": None, "post/postage.py": "def postage(grams):\n    return 0\n"})
    status, report = merged(project, one, two)
    assert (status, report.verdict, codes(report)) == (3, "UNDETERMINED", ["shards-incomplete"])
    assert "another change than the one here (post/postage.py)" in report.findings[0].evidence


def test_one_shards_survivors_do_not_break_a_minimum_that_the_whole_meets(project):
    tests = "from post.postage import postage\n\ndef test_it():\n    assert (postage(1), postage(99)) == (1, 3)\n"
    project.commit({"tracegate.toml": "discrimination.min = 60"}).write(POSTAGE, {"tests/test_postage.py": tests})
    statuses, files = zip(*(shard(project, f"{index}/3") for index in (1, 2, 3)), strict=True)
    assert (statuses, merged(project, *files)[0]) == ((3, 3, 3), 0)


def test_the_limit_on_mutants_holds_for_each_shard(project, monkeypatch):
    monkeypatch.setattr(mutant_batch, "MAX_MUTANTS", 2)
    project.write(POSTAGE)
    half, third = (run_gate(project.root, None, None, Options(shard=(1, count))) for count in (2, 3))
    assert ("past-limit" in codes(half), "past-limit" in codes(third), len(third.mutants)) == (True, False, 2)


@pytest.mark.parametrize("value", ["0/2", "3/2", "2", "a/b"])
def test_a_wrong_shard_is_a_wrong_call(project, value):
    said = project.ask("check", "--shard", value)
    assert (said.status, "as in 2/4" in said.err) == (2, True)


@pytest.fixture
def dask(tmp_path):
    """Starts a scheduler on loopback. Gives its address, and a way to start workers."""
    started = []
    file = tmp_path / "scheduler.json"

    def start(module, *args, **env):
        command = [sys.executable, "-m", f"distributed.cli.{module}", "--host", "127.0.0.1", "--no-dashboard", *args]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        started.append(subprocess.Popen([*command, "--scheduler-file", file], env=os.environ | env, **quiet))
        return started[-1]

    def workers(*roots):
        from distributed import Client

        options = ("--no-nanny", "--nthreads", "1", "--local-directory", tmp_path)
        new = [start("dask_worker", *options, TRACEGATE_REPOSITORY=str(root)) for root in roots]
        with Client(scheduler_file=file) as client:
            client.wait_for_workers(len(roots), timeout=120)
        return json.loads(file.read_text())["address"], new

    start("dask_scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")
    yield workers
    for process in started:
        process.kill()
        process.wait()


def test_a_cluster_gives_the_same_report_though_a_worker_is_killed(project, dask):
    project.write(POSTAGE, WEAK_TESTS).shell("cp -r . ../copy")
    address, (doomed, _) = dask(project.root, project.root.parent / "copy")
    command = [sys.executable, "-P", "-m", "tracegate", "check", "--cluster", address, "--format", "json"]
    check = subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE)
    while check.poll() is None and not any("_tracegate_probe" in line for line in child_commands(doomed)):
        time.sleep(0.01)
    assert check.poll() is None
    doomed.send_signal(signal.SIGKILL)
    assert essence(Report.model_validate_json(check.communicate(timeout=200)[0])) == essence(project.check())

    report = Report.model_validate(project.write(STRONG_TESTS).json("check", "--cluster", address))
    assert (report.verdict, "holds another change" in report.findings[0].evidence) == ("UNDETERMINED", True)


def child_commands(process):
    try:
        return [" ".join(child.cmdline()) for child in psutil.Process(process.pid).children()]
    except psutil.Error:
        return []
