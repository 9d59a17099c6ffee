"""Sets up what every process of a job carries: the import hook, the tracer and the guard, behind one audit hook."""

import os
import sys
from _thread import get_ident
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

from . import notes
from .children import Children
from .guard import WRITING, Guard
from .inputs import Inputs
from .job import PRIVATE, Job, load_job
from .loading import Loading
from .overlay import Redirects
from .targets import Targets
from .tracing import Arc, Tracer


class NotedArcs(set[Arc]):
    """Writes each arc down as it is first seen, since a child process may end without warning."""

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
        self.inputs = Inputs(job)
        self.children = Children()
        # The threads in which the probe itself is at work. What it opens must not set the guard off.
        self.busy: set[int] = set()
        self.use(job)
        self._listen()
        os.register_at_fork(after_in_child=self.become_child)

    def use(self, job: Job) -> None:
        self.job = job
        for part in (self.loading, self.guard, self.inputs, self.children):
            part.use(job)
        if job.sandbox.level != PRIVATE and (job.overlay or job.sandbox.copied):
            Redirects(job).install()
        self.tracer.start_over(set())
        self.tracer.wants_branches = not job.trial
        sys.dont_write_bytecode |= job.trial or bool(job.overlay)
        if job.trace:
            self.tracer.start()
        else:
            self.tracer.stop()

    @contextmanager
    def at_work(self) -> Iterator[None]:
        """Keep what this thread does in the block from counting as the project's doing."""
        self.busy.add(get_ident())
        try:
            yield
        finally:
            self.busy.discard(get_ident())

    def become_child(self) -> None:
        self.tracer.start_over(NotedArcs(self.job.folder))
        self.inputs.in_child = True

    def _listen(self) -> None:
        about_files: dict[str, Callable[..., None]] = {
            "open": self._on_open,
            "os.listdir": self.inputs.on_read,
            "os.scandir": self.inputs.on_read,
        }
        handlers: dict[str, Callable[..., None]] = {
            **{event: _quietly(each, self.busy) for event, each in (self.guard.handlers | about_files).items()},
            "exec": self.loading.on_exec,
            "code.__new__": self.loading.on_new_code,
            "function.__new__": self.loading.on_new_function,
            "cpython.run_file": self.loading.on_run_file,
            "object.__getattr__": self._on_attribute,
            "object.__setattr__": self.loading.on_set_attribute,
        }

        def hook(event: str, args: tuple[Any, ...]) -> None:
            if event in handlers:
                handlers[event](*args)

        sys.addaudithook(hook)

    def _on_open(self, path: Any, mode: object, flags: int) -> None:
        if flags & WRITING:
            self.guard.on_write(path, flags)
        elif not isinstance(path, int):
            self.inputs.on_read(path)
            self.loading.on_read(path)

    def _on_attribute(self, owner: object, name: str) -> None:
        if type(owner) is not FunctionType or not self.tracer.on or get_ident() in self.busy:
            return
        self.busy.add(get_ident())
        try:
            code = owner.__code__
            if (scope := self.targets.traced(code)) is not None:
                self._on_inspection(scope.target, scope.first_line, name)
        finally:
            self.busy.discard(get_ident())

    def _on_inspection(self, index: int, first_line: int, name: str) -> None:
        if name.endswith("defaults__"):
            # Reading a function's defaults, as `inspect.signature` does, uses them as much as calling it.
            self.tracer.arcs.add((index, 0, -first_line))
        elif "-packages/" in sys._getframe(3).f_code.co_filename:
            self.loading.note_inspected(index)


def _quietly(handler: Callable[..., None], busy: set[int]) -> Callable[..., None]:
    """Wrap a handler so that it neither sets itself off nor trips over a test's mocks."""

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
