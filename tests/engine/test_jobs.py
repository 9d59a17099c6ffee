"""Starting a job, hearing from it and ending it."""

import ctypes
import errno
import os
import signal
import socket
import struct
import sys
from contextlib import closing, nullcontext
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import pytest

from simulated_probe import A, B, when
from tracegate_contracts.errors import UnmeasurableError
from tracegate_validation.engine import isolation, supervisor
from tracegate_validation.engine.exclusive_lock import ExclusiveLock
from tracegate_validation.engine.isolation import Sandboxes
from tracegate_validation.engine.job_monitor import _usage
from tracegate_validation.engine.launcher import Launcher, Selection, StartMode
from tracegate_validation.engine.listening import listening_addresses
from tracegate_validation.engine.plugin_runner import PluginRunner
from tracegate_validation.engine.rerunner import JobRerunner
from tracegate_validation.engine.running_job import RunningJob, StoppedError
from tracegate_validation.engine.scheduler import all_cores
from tracegate_validation.probe import messages, network, notes
from tracegate_validation.probe.job import Sandbox
from tracegate_validation.probe.sandbox.machines import MACHINES


@pytest.fixture
def start(probe, tmp_path):
    """Start a job whose Python is a shell script."""

    def with_script(script):
        (python := tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
        python.chmod(0o755)
        launcher = Launcher(python, tmp_path, tmp_path, {"PATH": os.defpath, "RATE": "7"}, [], [], probe.scratch)
        return closing(launcher.start(StartMode.FRESH, launcher.job(), Selection()))

    return with_script


@pytest.fixture
def talk(probe):
    """A job that has no process, and the other end of its channel."""
    ours, theirs = socket.socketpair()
    with theirs, closing(RunningJob(probe.job(waits=True), ours, probe.stopped)) as running:
        yield running, theirs


def heard(running):
    return list(filter(None, running.events()))


def test_a_job_runs_in_the_project_with_no_input_and_all_that_it_prints_is_logged(start, tmp_path):
    with start("cat; pwd -P; echo $RATE >&2") as running:
        assert (heard(running), running.finished) == ([], False)
        assert running.log() == f"{tmp_path.resolve()}\n7"
    assert not any(map(os.path.exists, (running.job.folder, running.job.temp)))


def test_only_the_end_of_a_long_log_is_kept(start):
    with start("printf '%05000d\\377' 1") as running:
        heard(running)
        assert running.log() == "0" * 3998 + "1\ufffd"


def test_a_job_ends_though_its_child_holds_the_channel_and_takes_that_child_along(start, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with start("sleep 60 > pipe &") as running, pipe.open() as held:
        assert heard(running) == []
        running.kill()
        assert held.read() == ""


def test_closing_kills_a_job_that_hangs(start):
    with start("sleep 60") as running:
        assert running.let_finish(seconds=0) is None
    assert running.process.returncode == -signal.SIGKILL


def test_a_python_that_does_not_start_is_named(probe, tmp_path):
    launcher = Launcher(tmp_path / "gone", tmp_path, tmp_path, {}, [], [], probe.scratch)
    with pytest.raises(UnmeasurableError, match="gone, does not start") as raised:
        launcher.start(StartMode.FRESH, launcher.job(), Selection())
    assert (raised.value.code, "No such file" in raised.value.evidence) == ("no-interpreter", True)


def test_a_fork_is_asked_of_its_server_and_ends_at_once_without_one(probe, tmp_path):
    launcher = Launcher(Path(sys.executable), tmp_path, tmp_path, {}, ["-q"], [], probe.scratch)
    launcher.servers[StartMode.BEFORE_IMPORT], server = socket.socketpair()
    with server, closing(launcher.start(StartMode.BEFORE_IMPORT, job := launcher.job(), Selection([A], {B}))):
        with open(socket.recv_fds(server, 1, 1)[1][0], "rb") as channel:
            assert channel.readline() == messages.encode(messages.Request(job.folder, ["-q"], [A], [B]))
        launcher.retire(StartMode.AFTER_WARM_UP, StartMode.BEFORE_IMPORT)
        assert server.recv(1) == b""
    with closing(launcher.start(StartMode.BEFORE_IMPORT, launcher.job(), Selection())) as running:
        assert heard(running) == []


def test_events_come_whole_however_the_bytes_are_cut(talk):
    running, theirs = talk
    said = [messages.Beginning(A), messages.Exited(3)]
    data, events = b"".join(map(messages.encode, said)), running.events()
    theirs.sendall(data[:5])
    assert next(events) is None
    theirs.sendall(data[5:-5])
    assert (next(events), running.finished) == (said[0], False)
    theirs.sendall(data[-5:])
    assert (next(events), running.finished) == (said[1], True)


def test_a_job_that_waits_is_told_to_finish_even_after_the_check_was_stopped(talk, probe):
    running, theirs = talk
    probe.stopped.set()
    with pytest.raises(StoppedError):
        next(running.events())
    theirs.sendall(messages.encode(messages.Exited(3)) + messages.encode(messages.Beginning(A)))
    theirs.shutdown(socket.SHUT_WR)
    assert running.let_finish() == 3
    assert theirs.recv(999) == messages.encode(messages.Request("", (), None, ()))


def test_a_fork_that_died_unheard_ends_its_job(talk, start):
    running, theirs = talk
    with start("") as other:
        theirs.sendall(messages.encode(started := messages.Started(other.process.pid)))
        assert heard(running) == [started]
        running.pid = None


def test_a_file_that_takes_the_name_of_a_removed_leftover_is_not_the_jobs(talk, tmp_path):
    running, _ = talk
    (file := tmp_path / "lock").touch()
    notes.Notes(running.job.folder).add(notes.CREATED, str(file))
    (folder := tmp_path / "made").mkdir()
    notes.Notes(running.job.folder).add(notes.CREATED, str(folder))
    running.remove_leftovers()
    assert (file.exists(), folder.exists()) == (False, False)
    file.touch()
    running.close()
    assert file.exists()


@pytest.mark.parametrize(
    ("level", "alone", "turns"),
    [("private", False, []), ("private", True, [True]), ("confined", False, [False]), ("confined", True, [True])],
)
def test_a_plugin_gets_its_request_and_a_mutants_sandbox(probe, level, alone, turns):
    def echo(run, test):
        Path(run.job.folder, "answer").write_bytes(Path(run.job.folder, "request").read_bytes() + b"!")

    taken, probe.script = [], echo
    lock = SimpleNamespace(take=lambda alone: nullcontext(taken.append(alone)))
    runner = PluginRunner(probe, Sandboxes(level), lock, StartMode.FRESH, lambda test: False)
    assert runner.run(Path("plugin.py"), b"why", [B], alone, 60) == b"why!"
    [run] = probe.runs
    assert (run.mode, run.tests, run.job.plugin, run.job.plain) == (StartMode.FRESH, [B], "plugin.py", False)
    assert (run.job.sandbox.access, taken) == ("alone" if alone else "beside", turns)


@pytest.mark.parametrize(("act", "answer"), [("hangs", b""), ("dies", b""), ((notes.CONTENDS, "port"), None)])
def test_a_plugin_without_an_answer_runs_again_only_if_it_contends(probe, act, answer):
    probe.script = when(act)
    runner = PluginRunner(probe, Sandboxes("private"), ExclusiveLock(), StartMode.FRESH, lambda test: False)
    assert runner.run(Path("plugin.py"), b"", [A], False, 0.05) == answer


@pytest.mark.parametrize(
    ("said", "writes", "reason"),
    [
        (messages.Isolated(supervised=True), False, ""),
        (messages.Isolated(supervised=True), True, "a write that had to be refused went through"),
        (messages.Unable("no Landlock"), False, "no Landlock"),
        ("hangs", False, "its trial did not end"),
        ("dies", False, "its trial did not end"),
    ],
)
def test_a_level_counts_only_if_its_trial_could_not_write(probe, monkeypatch, tmp_path, said, writes, reason):
    def trial(run, serve):
        assert (run.mode, run.job.sandbox.level, run.job.sandbox.access) == (StartMode.FRESH, "confined", "beside")
        Path(run.job.canary).write_text("x" * writes)
        yield said

    monkeypatch.setattr(probe, "_steps", trial)
    monkeypatch.setattr(isolation, "CANARY_SECONDS", 0.05)
    found = isolation.best_sandboxes(probe, ["confined", "none"], tmp_path, [])
    assert (found.level, found.supervised) == (("none", False) if reason else ("confined", True))
    assert found.reason.partition("does not work here: ")[2] == reason


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
@pytest.mark.parametrize(("family", "host"), [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")])
def test_a_server_that_waits_on_this_machine_is_found(family, host, kind):
    try:
        server = socket.socket(family, kind)
        server.bind((host, 0))
    except OSError:
        pytest.skip(f"This machine has no {host}.")
    with server:
        if kind == socket.SOCK_STREAM:
            server.listen()
        assert f"{network.LOCALHOST}:{server.getsockname()[1]}" in listening_addresses()


@pytest.mark.parametrize(("alone", "finished"), [(True, True), (True, False), (False, True)])
def test_only_a_plugins_job_that_ran_alone_to_its_end_may_take_its_last_steps(probe, monkeypatch, alone, finished):
    let, start = [], probe.start

    def as_process(*arguments):
        running = start(*arguments)
        running.process = SimpleNamespace(pid=0, wait=int, poll=int)
        return running

    monkeypatch.setattr(probe, "start", as_process)
    monkeypatch.setattr(RunningJob, "let_finish", lambda running: let.append(running))
    probe.script = when(None if finished else "dies")
    PluginRunner(probe, Sandboxes("private"), ExclusiveLock(), StartMode.FRESH, bool).run(Path(), b"", [A], alone, 9)
    assert len(let) == (alone and finished)


@pytest.mark.parametrize(("finished", "keeps_folders"), [(True, False), (False, True)])
def test_what_a_job_leaves_depends_on_whether_it_finished(talk, tmp_path, finished, keeps_folders):
    running, _ = talk
    running.finished = finished
    folder, file = tmp_path / "made", tmp_path / "litter"
    folder.mkdir()
    file.touch()
    for kind, path in ((notes.CREATED, folder), (notes.CREATED, file), (notes.ALTERED, tmp_path / "database")):
        notes.Notes(running.job.folder).add(kind, str(path))
    running.remove_leftovers(keeps_folders)
    assert (folder.exists(), file.exists()) == (keeps_folders, not finished)


def test_an_address_is_read_from_its_callers_memory():
    if not os.path.exists("/proc/self/mem"):
        pytest.skip("Only Linux has calls supervised.")
    address = sockaddr("10.0.0.7", 80)
    assert supervisor._read_address(os.getpid(), ctypes.addressof(address), 8) == "10.0.0.7:80"
    assert supervisor._read_address(os.getpid(), 0, 8) == network.UNREADABLE


def sockaddr(host, port):
    return ctypes.create_string_buffer(
        struct.pack("H", socket.AF_INET) + port.to_bytes(2) + socket.inet_aton(host), 256
    )


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has calls supervised.")
@pytest.mark.parametrize(
    ("call", "access", "host", "length", "note", "is_refused"),
    [
        ("connect", "free", "10.0.0.7", 8, ["server", "10.0.0.7:80"], False),
        ("connect", "beside", "10.0.0.7", 2**40, ["contends", "10.0.0.7:80"], True),
        ("connect", "alone", "10.0.0.7", 8, ["refused", "connect to 10.0.0.7:80, which the tests never reach"], True),
        ("connect", "alone", "127.0.0.1", 8, None, False),
        ("connect", "alone", "10.0.0.7", 2, None, False),
        ("bind", "alone", "127.0.0.1", 8, ["bound", "localhost:80"], False),
    ],
)
def test_a_held_call_is_answered_as_the_kernel_expects(
    probe, monkeypatch, call, access, host, length, note, is_refused
):
    """A stand-in for the kernel, with the layouts of `linux/seccomp.h`: a supervised process cannot supervise."""

    def ioctl(descriptor, command, buffer):
        exchanged.append((descriptor, command, bytes(buffer)))
        if len(exchanged) > 1:
            raise OSError("The caller is gone.")
        number = getattr(MACHINES[os.uname().machine], call)
        arguments = 5, ctypes.addressof(address), length, 0, 0, 0
        buffer[:] = struct.pack("=QIIiIQ6Q", 2**63 + 9, os.getpid(), 0, number, 0, 0, *arguments)

    address, exchanged, job = sockaddr(host, 80), [], probe.job(sandbox=Sandbox("confined", access))
    monkeypatch.setattr(supervisor.fcntl, "ioctl", ioctl)
    assert supervisor.answer(7, job) == (note and note[0])
    answer = struct.pack("=QqiI", 2**63 + 9, 0, *((-errno.EACCES, 0) if is_refused else (0, 1)))
    assert exchanged == [(7, 0xC0502100, bytes(80)), (7, 0xC0182101, answer)]
    assert (supervisor.answer(7, job), notes.Notes(job.folder).fresh()) == (None, [note] * bool(note))


@pytest.mark.parametrize(("kind", "goes_on"), [(notes.SERVER, True), (notes.CONTENDS, False)])
def test_a_jobs_calls_are_supervised_until_it_contends_or_has_no_more(talk, monkeypatch, kind, goes_on):
    (running, theirs), (reading, writing), answered = talk, os.pipe(), []

    def answer(descriptor, job):
        answered.append((os.read(descriptor, 1), os.get_inheritable(descriptor), job))
        return kind

    monkeypatch.setattr(supervisor, "answer", answer)
    socket.send_fds(theirs, [messages.encode(isolated := messages.Isolated(supervised=True))], [reading])
    os.close(reading)
    os.write(writing, b"!")
    os.close(writing)
    assert list(islice(running.events(), 4)) == [isolated, None, *[None, None] * goes_on]
    assert answered == [(b"!", False, running.job)]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has abstract sockets.")
def test_sockets_that_wait_under_a_name_are_found(tmp_path_factory):
    path, name = str(tmp_path_factory.mktemp("s").resolve() / "s"), f"tracegate-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX) as file, socket.socket(socket.AF_UNIX) as abstract:
        file.bind(path)
        abstract.bind(f"\0{name}\0")
        assert {f"unix:{path}", f"unix:@{name}"} <= set(listening_addresses())


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lists its mounts there.")
def test_the_machines_mounts_and_cores_are_known():
    assert ({"/", "/proc"} <= set(isolation._mount_points()), all_cores()) == (True, len(os.sched_getaffinity(0)))


def test_a_jobs_memory_is_that_of_its_largest_descendant(start):
    grandchild = f"{sys.executable} -c 'import time; held = b\"x\" * 2**26; print(1, flush=True); time.sleep(60)'"
    with start(f"({grandchild}; true); true") as running:
        next(event for event in running.events() if running.log())
        assert 2**26 < _usage(running.process.pid)[1] < 2**27


def test_a_rerun_has_the_machine_to_itself_and_a_copy_imports_its_own_sources(probe, tmp_path, monkeypatch):
    taken, paths, usual = [], [], type(probe).start
    monkeypatch.setattr(type(probe), "start", lambda self, *job: paths.append(self.env) or usual(self, *job))
    lock = SimpleNamespace(take=lambda alone: nullcontext(taken.append(alone)))
    rerunner, probe.env = JobRerunner(probe, Sandboxes("private"), lock, 60), {"PYTHONPATH": "/own", "A": "b"}
    rerunner.run_with({}, None)
    rerunner.collect_in(tmp_path)
    assert (taken, paths[1]) == ([True, True], {"PYTHONPATH": f"{tmp_path.resolve()}/src:/own", "A": "b"})
