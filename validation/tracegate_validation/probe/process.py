"""What every process of a job carries: the import hook, the tracer and the guard, behind one audit hook."""

import os
import sys
from _thread import get_ident
from collections.abc import Callable
from types import FunctionType
from typing import Any

from . import notes
from .guard import Guard
from .job import Job, load_job
from .loading import Loading
from .targets import Targets
from .tracing import Arc, Tracer


class NotedArcs(set[Arc]):
    """A child process may end without warning, so it writes each arc down as it first sees it."""

    def __init__(self, folder: str) -> None:
        self._notes = notes.Notes(folder)

    def add(self, arc: Arc, _pid: Callable[[], int] = os.getpid) -> None:
        if not self:
            self._notes.add(notes.CHILD, _pid())
        if arc not in self:
            super().add(arc)
            self._notes.add(notes.ARC, *arc)


class Process:
    def __init__(self, job: Job) -> None:
        self.targets = Targets(job.targets)
        self.tracer = _tracer(self.targets)
        self.loading = Loading(job, self.targets, self.tracer)
        self.guard = Guard(job)
        self.use(job)
        self._listen()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.become_child)

    def use(self, job: Job) -> None:
        self.job = job
        self.loading.use(job)
        self.guard.use(job)
        self.tracer.arcs = set()
        sys.dont_write_bytecode |= job.trial
        if job.trace:
            self.tracer.start()
        else:
            self.tracer.stop()

    def become_child(self) -> None:
        self.tracer.arcs = NotedArcs(self.job.folder)
        self.guard.notes_reads = True

    def _listen(self) -> None:
        busy: set[int] = set()
        handlers: dict[str, Callable[..., None]] = {
            **{event: _once_at_a_time(handler, busy) for event, handler in self.guard.handlers.items()},
            "exec": self.loading.on_exec,
            "code.__new__": self.loading.on_new_code,
            "cpython.run_file": self.loading.on_run_file,
            "object.__getattr__": self._on_attribute,
        }

        def hook(event: str, args: tuple[Any, ...]) -> None:
            if event in handlers:
                handlers[event](*args)

        sys.addaudithook(hook)

    def _on_attribute(self, owner: object, name: str) -> None:
        """Reading a function's defaults, as `inspect.signature` does, uses them as much as calling it."""
        if name.endswith("defaults__") and self.tracer.on and type(owner) is FunctionType:
            code = owner.__code__
            if (index := self.targets.traced(code)) is not None:
                self.tracer.arcs.add((index, 0, -code.co_firstlineno))


def _once_at_a_time(handler: Callable[..., None], busy: set[int]) -> Callable[..., None]:
    """The guard opens files itself, and must not set itself off. Nor may it trip over a test's mocks."""

    def handle(*args: object) -> None:
        thread = get_ident()
        if thread in busy:
            return
        busy.add(thread)
        try:
            handler(*args)
        except PermissionError as error:
            if error.errno is None:
                raise
        except Exception:
            # Bad arguments are for the call itself to refuse, in its own words.
            return
        finally:
            busy.discard(thread)

    return handle


def _tracer(targets: Targets) -> Tracer:
    if hasattr(sys, "monitoring"):
        from .monitoring import MonitoringTracer

        return MonitoringTracer(targets)
    from .settrace import SettraceTracer

    return SettraceTracer(targets)


def attach_child(folder: str) -> None:
    Process(load_job(folder)).become_child()
