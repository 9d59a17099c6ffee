"""Runs the probe's main process: it starts pytest, and turns into whichever job the gate asks of a fork."""

import gc
import io
import socket
import sys
import tempfile
from types import FunctionType
from typing import NoReturn

from . import descriptors, forking, messages, overlay, sandbox
from .job import PRIVATE, Job, load_job
from .process import Process
from .swapping import CannotSwapError, live_functions, swap
from .unpatched import os

# Bound here, since a conftest.py may replace it to block the network.
_Socket = socket.socket
_send_message = vars(socket.SocketType)["sendmsg"]


def _socket_of(descriptor: int) -> socket.socket:
    os.set_inheritable(descriptor, False)
    # With its kind spelt out, since agents' sandboxes refuse the calls that would find it.
    return _Socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, descriptor)


class Channel:
    """Carries messages to and from the gate."""

    def __init__(self, descriptor: int) -> None:
        self.socket = _socket_of(descriptor)
        # Not through the socket's own methods, which plugins that block the network replace.
        self._writer = io.BufferedWriter(io.FileIO(descriptor, "w", closefd=False))
        self._reader = io.BufferedReader(io.FileIO(descriptor, "r", closefd=False))
        self._pid = os.getpid()

    def send(self, event: messages.Event) -> None:
        if os.getpid() != self._pid:
            # A test forked, and its child has run on into pytest.
            os._exit(0)
        self._writer.write(messages.encode(event))
        self._writer.flush()

    def hand_over(self, event: messages.Event, descriptor: int) -> None:
        rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, descriptor.to_bytes(4, sys.byteorder))
        _send_message(self.socket, [messages.encode(event)], [rights])
        os.close(descriptor)

    def receive(self) -> bytes:
        """The gate's next line. The process ends if the gate has hung up."""
        return self._reader.readline() or os._exit(0)


class ProbeSession:
    # pytest loads the plugin by its name, so this is how the plugin finds its session.
    current: "ProbeSession"

    def __init__(self, channel: int, servers: list[int]) -> None:
        self.log = os.fstat(2)
        self.forked = False
        self._functions: list[FunctionType] = []
        job = self._open(channel)
        os.environ["TMPDIR"] = tempfile.tempdir = job.temp
        self._isolate(job)
        self.process = Process(job)
        self._servers = [_socket_of(descriptor) for descriptor in servers]
        if self._servers:
            sandbox.preload()
            self.process.loading.before_first = self._serve_before_import

    @property
    def job(self) -> Job:
        return self.process.job

    @property
    def serves(self) -> bool:
        return bool(self._servers)

    def _open(self, descriptor: int) -> Job:
        self.channel = Channel(descriptor)
        self.channel.send(messages.Started(os.getpid()))
        self.request = messages.decode_request(self.channel.receive())
        return load_job(self.request.folder)

    def _isolate(self, job: Job) -> None:
        try:
            supervisor = sandbox.enter(job)
            if job.sandbox.level == PRIVATE:
                overlay.lay_on_disk(job)
            if job.canary:
                sandbox.try_canary(job)
        except sandbox.UNAVAILABLE as error:
            self._give_up(f"its sandbox could not be set up ({error})")
        if supervisor is None:
            self.channel.send(messages.Isolated(supervised=False))
        else:
            self.channel.hand_over(messages.Isolated(supervised=True), supervisor)
        if job.canary:
            os._exit(0)

    def _give_up(self, reason: str) -> NoReturn:
        self.channel.send(messages.Unable(reason))
        os._exit(0)

    def _become(self, descriptor: int) -> None:
        """Turn this fork into the job that the gate describes on `descriptor`."""
        self.forked = True
        self._servers = []
        with self.process.at_work():
            job = self._open(descriptor)
            # Unless the project has chosen a temporary folder of its own.
            if os.environ.get("TMPDIR") == self.job.temp:
                os.environ["TMPDIR"] = job.temp
            if tempfile.tempdir in {None, self.job.temp}:
                tempfile.tempdir = os.environ.get("TMPDIR")
            self._isolate(job)
            descriptors.make_own(job, self.log)
            self.process.use(job)

    def fork_obstacle(self) -> str | None:
        # At `none` a C function is refused as it is looked up, so each job must look it up again.
        return "a C function" if self.process.guard.calls_native_code else forking.obstacle(self.log)

    def _serve_before_import(self) -> None:
        before_import, after_collection = self._servers
        if not self.fork_obstacle():
            others = [after_collection, self.channel.socket]
            descriptor = forking.serve_aside(before_import, others, self.job, self.log)
            if descriptor is not None:
                self._become(descriptor)
                return
            self.channel.send(messages.Serving(self.process.inputs.used_in_repository()))
        before_import.close()

    def report_collection(self, tests: list[str], obstacle: str | None = None, workers: int = 1) -> None:
        process = self.process
        process.guard.note_connections()
        arcs, foreign = list(process.tracer.take(lasting=True)), sorted(process.loading.foreign)
        used = process.inputs.used_in_repository()
        self.channel.send(messages.Collected(tests, obstacle, foreign, arcs, used, workers))

    def serve_after_collection(self, tests: list[str], workers: int) -> bool:
        """Serve forks. Returns True in each, to run its job, and False here once there is nothing left to do."""
        self.process.loading.before_first = None
        obstacle = self.fork_obstacle()
        self.report_collection(tests, obstacle, workers)
        before_import, after_collection = self._servers
        before_import.close()
        return self._serve(after_collection, can_fork=not obstacle)

    def serve_after_warm_up(self) -> None:
        """Serve forks on the job's own channel. It returns only in those."""
        obstacle = self.fork_obstacle()
        self.report_collection([], obstacle)
        if obstacle or not self._serve(self.channel.socket, can_fork=True):
            os._exit(0)

    def _serve(self, requests: socket.socket, can_fork: bool) -> bool:
        if can_fork:
            modules = [code for codes in self.process.loading.codes.values() for code in codes]
            # It reads every function's code, which would count as a library's look at the changed ones.
            with self.process.at_work():
                self._functions = live_functions(modules)
        descriptor = forking.serve(requests, can_fork)
        if descriptor is not None:
            self.channel.socket.close()
            self._become(descriptor)
            self._swap()
        return descriptor is not None

    def _swap(self) -> None:
        codes, paths = self.process.loading.codes, self.process.targets.paths
        try:
            swap([(spec, codes.get(paths.index(spec.path), [])) for spec in self.job.swaps], self._functions)
        except CannotSwapError:
            self._give_up("the mutant could not be swapped in")


def main() -> None:
    """Do as `python -m pytest` does, with the probe in place before anything is imported."""
    channel, *servers = map(int, sys.argv[2:])
    session = ProbeSession.current = ProbeSession(channel, servers)
    # Before the project's folder is on the path, where a `pytest.py` could stand in for the real one.
    sys.path.remove(sys.argv[1])
    # The import makes many objects, and next to no garbage.
    gc.disable()
    __import__("pytest")
    if not session.job.plain:
        # Searching them for cycles, as pytest does several times at its end, is a fifth of a short run.
        gc.freeze()
    gc.enable()
    plugin = f"{__package__}.plugin"
    __import__(plugin)
    if not getattr(sys.flags, "safe_path", False):
        sys.path.insert(0, os.getcwd())
    sys.argv[1:] = ["-p", plugin, *session.request.args]
    import runpy

    try:
        runpy.run_module("pytest", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        session.channel.send(messages.Exited(ending.code if isinstance(ending.code, int) else int(bool(ending.code))))
        raise
    finally:
        if session.forked:
            # What `atexit` holds belongs to the process that this one was forked from.
            sys.stdout.flush()
            os._exit(0)
