"""Runs a job's tests, and reports each result as it comes."""

import resource
import sys
import time
from collections.abc import Generator, Sequence
from typing import Any

import pytest

from . import descriptors, messages, notes, pytest_patches, results
from .child_coverage import ChildCoverage
from .claims import claimed_parts
from .inputs import module_files
from .session import ProbeSession
from .tracing import Arc
from .unpatched import os

Wrapper = Generator[None, Any, None]


class Run:
    _clock = staticmethod(time.perf_counter)
    _usage = staticmethod(resource.getrusage)

    def __init__(self, session: ProbeSession, pytest_session: Any, items: dict[str, Any]) -> None:
        self._session = session
        self._pytest = pytest_session
        self._items = items
        self._order: list[str] = []
        self._done = 0
        self._reports: list[Any] = []
        self._cause: messages.Cause | None = None
        self._traces: dict[frozenset[Arc], int] = {frozenset(): 0}
        # The running test's arcs so far, and those of them whose results may reach later tests.
        self._arcs: set[Arc] = set()
        self._shared: set[Arc] = set()
        self._fixture_seconds = 0.0
        pytest_session.config.pluginmanager.register(self, "tracegate-run")

    def begin(self, whole_files: bool = False) -> None:
        job, request = self._session.job, self._session.request
        wanted, left_out = self._items if request.tests is None else request.tests, set(request.left_out)
        rows = (row for test in wanted for row in ([test] if test in self._items else self._rows_of(test)))
        chosen = [test for test in rows if test not in left_out][: job.limit]
        self._parts = claimed_parts(chosen, job.claims, whole_files) if job.claims else iter([chosen * (1 + job.twice)])
        self._order, self._done, self._pytest.items = [], 0, []
        self._plan_ahead()
        self._children = ChildCoverage(job.folder)
        self._modules = len(sys.modules)
        pytest_patches.prepare_run(self._pytest.config, job)
        self._session.channel.send(messages.Beginning(self._next()))

    def _rows_of(self, function: str) -> list[str]:
        return [] if function.endswith("]") else [test for test in self._items if test.startswith(f"{function}[")]

    def _plan_ahead(self) -> None:
        # pytest must know the next test before it runs one, to tell which fixtures to keep.
        while len(self._order) < self._done + 2 and (part := next(self._parts, None)):
            self._order += part
            self._pytest.items += [self._items[test] for test in part]

    def warm_up(self, only_set_up: Sequence[str]) -> None:
        """Run the job's tests, and keep the session's fixtures for the forks to come."""
        self.begin()
        # Fixtures may look at the whole suite, as pytest-django's do to see which databases it needs.
        self._pytest.items = list(self._items.values())
        for test in self._order:
            item = self._items[test]
            vars(item).update({"runtest": lambda: None} if test in only_set_up else {})
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=self._pytest)
            vars(item).pop("runtest", None)

    def _next(self) -> str | None:
        return self._order[self._done] if self._done < len(self._order) else None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        if fixturedef.scope == "function" or not self._session.job.trace:
            yield
            return
        self._gather()
        started = self._clock()
        yield
        self._fixture_seconds += self._clock() - started
        self._shared |= self._session.process.tracer.take(lasting=True) | self._children.take()[0]

    def _gather(self) -> None:
        in_children, lasting = self._children.take()
        self._arcs |= self._session.process.tracer.take() | in_children
        self._shared |= in_children if lasting else set()

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_teardown(self, item: Any, nextitem: Any) -> None:
        if nextitem is item:
            # pytest would keep the test set up, and then run it again without its arguments.
            item.session._setupstate.teardown_exact(item.parent)

    def pytest_exception_interact(self, call: Any) -> None:
        self._cause = self._cause or results.cause_of(call.excinfo)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)
        if report.when == "call":
            # The test's fixtures still hold their connections.
            self._session.process.guard.note_connections()
        if report.failed and self._session.job.trial:
            self._pytest.shouldfail = "the first failure settles it"

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        started = self._clock()
        protocol = yield
        if protocol.excinfo:
            return
        test, reports, cause = self._next(), self._reports, self._cause
        self._reports, self._cause = [], None
        self._done += 1
        self._plan_ahead()
        if failure := next((report for report in reports if report.failed), None):
            self._session.channel.send(messages.Failed(results.message(failure), item.location[1], cause or "check"))
        ended = messages.Ended(test or "", results.outcome(reports), self._clock() - started, self._next())
        self._session.channel.send(self._with_trace(ended) if self._session.job.trace else ended)

    def _with_trace(self, ended: messages.Ended) -> messages.Ended:
        self._gather()
        arcs = frozenset(self._arcs | self._shared)
        is_new = arcs not in self._traces
        traced = ended._replace(
            trace=self._traces.setdefault(arcs, len(self._traces)),
            arcs=list(arcs) if is_new else None,
            shared=list(self._shared),
            fixture_seconds=self._fixture_seconds,
            imported=len(sys.modules) - self._modules,
            touched=list(self._children.touched),
        )
        self._arcs, self._shared, self._fixture_seconds, self._children.touched = set(), set(), 0.0, set()
        self._modules = len(sys.modules)
        return traced

    def finish(self, excinfo: Any) -> None:
        session, job = self._session, self._session.job
        error = excinfo[1] if excinfo else None
        finished = messages.Finished(
            error=None if error is None else results.shortened(f"{type(error).__name__}: {error}"),
            broken=error is not None and self._is_not_the_codes_doing(error),
            peak_bytes=self._usage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024),
        )
        session.channel.send(finished if job.trial else self._with_inputs(finished))
        if session.forked and (job.trial or not job.trace):
            # pytest's last steps would tear down what every fork shares.
            os._exit(0)
        if job.waits:
            descriptors.hang_up([session.channel.socket.fileno()])
            session.channel.receive()

    def _with_inputs(self, finished: messages.Finished) -> messages.Finished:
        process, files = self._session.process, module_files()
        for name, file in files.items():
            if file.endswith(".so") and f"{os.path.basename(file).partition('.')[0]}.py" in process.targets.names:
                process.loading.notes.add(notes.NAMESAKE, name, file)
        inputs = process.inputs
        return finished._replace(modules=list(files.values()), reads=inputs.reads(), variables=inputs.variables())

    def _is_not_the_codes_doing(self, error: BaseException) -> bool:
        # A plugin that stops a session in which nothing failed, as a time limit does, has judged no test.
        was_stopped = (self._pytest.shouldfail or self._pytest.shouldstop) and not self._pytest.testsfailed
        is_probes = results.innermost_file(error).startswith(os.path.dirname(__file__))
        return bool(was_stopped) or is_probes or results.is_out_of_resources(error)
