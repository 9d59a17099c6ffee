"""Hooks into pytest, and searches from each test in place of running it. PYTEST_DONT_REWRITE"""

import gc
import inspect
import os
import sys
import threading
import unittest
from collections import Counter
from collections.abc import Generator
from contextlib import nullcontext, suppress
from functools import partial
from importlib import import_module
from types import FrameType
from typing import Any

import pytest

from . import messages
from .comparison import Comparison, Mode
from .forks import can_fork, in_fork
from .fresh_run import Offer, Trial, tried
from .from_tests import COMPARING, script_of_test
from .importing import SecondImport
from .limits import Limits, dying_after
from .messages import Found, Result, Version
from .scripts import Script
from .search import Search, is_done
from .settings import settings_read
from .spelling import Names
from .switching import Heap, Switch
from .tracing import OtherThreads

masking = import_module("_tracegate_probe.masking")
PROVEN = Trial(passes=True, passes_on_version=False)
# For one version from one test. Only a search that hangs meets it.
SECONDS = 60
TEARDOWN_SECONDS = 5
# How far the tests' own calls may take a search beyond its effort.
OVERRUN, LEAST_EFFORT = 2, 30_000
COLLECT_AFTER = 100_000
Wrapper = Generator[None, Any, None]
_open = open


class Plugin:
    def __init__(self, session: Any, folder: str) -> None:
        with open(os.path.join(folder, "request"), "rb") as file:
            self._request = messages.decode_request(file.read())
        self._answer = os.path.join(folder, "answer")
        self._session = session
        self._cwd = os.getcwd()
        self._heap = Heap(self._request.repository)
        self._limits = Limits()
        self._secrets: frozenset[str] = frozenset()
        self._results = {version.id: Result([]) for version in self._request.versions}
        self._unfinished: set[str] = set()
        # By version: whether swapping functions is as good as importing it, and how often it had to be imported.
        self._exact: dict[str, bool] = {}
        self._imports: Counter[str] = Counter()
        self._switches: dict[tuple[str, int, int], Switch] = {}
        # Syntax trees and snapshots are many small objects, which the collector would go through again and again.
        gc.set_threshold(COLLECT_AFTER)
        threading.settrace(OtherThreads.on_call)

    def _id_of(self, item: Any) -> str:
        path = os.path.relpath(os.path.realpath(item.fspath), self._request.repository)
        return f"{path}::{item.nodeid.partition('::')[2]}"

    def _waiting_for(self, item: Any) -> list[Version]:
        test = self._id_of(item)
        return [each for each in self._request.versions if test in each.tests and self._goes_on(each)]

    def _goes_on(self, version: Version) -> bool:
        """Tell whether another test is worth a search. Tests that are dear to run use the effort up sooner."""
        result = self._results[version.id]
        return not is_done(version, result.found) and result.spent < max(version.effort, LEAST_EFFORT) * OVERRUN

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        if not self._waiting_for(item):
            pytest.skip("no search needs it")

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Wrapper:
        """Catch the test as its own code begins, by when its fixtures and its decorators' patches are in place."""
        function = getattr(item, "function", None)
        function = getattr(getattr(function, "hypothesis", None), "inner_test", function)
        code = getattr(inspect.unwrap(function), "__code__", None) if function else None

        def on_call(frame: FrameType, event: str, argument: object) -> None:
            if frame.f_code is code:
                sys.settrace(None)
                sys.call_tracing(self._search_from, (frame, item))
                raise unittest.SkipTest("searched")

        sys.settrace(on_call)
        yield
        sys.settrace(None)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self) -> Wrapper:
        """A fixture may wait for ever for a thread of its own that a varied call has stopped or left spinning."""
        with nullcontext() if can_fork() else dying_after(TEARDOWN_SECONDS):
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> Wrapper:
        yield
        if nextitem is None:
            self._write(self._with_trials(self._trials()))

    def _search_from(self, frame: FrameType, item: Any) -> None:
        self._heap.scan()
        # The tests may have loaded some that the gate never sees.
        self._secrets |= masking.secrets_in(dict(os.environ))
        scripts: dict[bool, tuple[Script | None, bool]] = {}
        for version in self._waiting_for(item):
            switch = self._switch_to(version)
            compares = any(each.node.name in COMPARING for each in switch.altered)
            if compares not in scripts:
                scripts[compares] = self._script(frame, self._id_of(item), compares)
            script, forks = scripts[compares]
            if script:
                script = script if version.strict else script.with_settings(settings_read(switch, script.names))
                self._search(version, Comparison(script, switch, self._limits, version, forks))
        # In case the job ends early.
        self._write({name: each._replace(tries=0) for name, each in self._with_trials({}).items()})

    def _switch_to(self, version: Version) -> Switch:
        """Return the version's switch, made anew if it holds values that a fixture may patch, or lacks new code."""
        key = version.id, len(self._heap.modules), sum(map(len, self._heap.functions.values()))
        switch = self._switches.get(key) or Switch(self._heap, version.files)
        if switch.is_exact or switch.needs_import:
            self._switches[key] = switch
        return switch

    def _script(self, frame: FrameType, test: str, compares: bool) -> tuple[Script | None, bool]:
        """Return the test's script, and whether each run of it needs a fork."""
        private = [*self._secrets, self._request.repository + os.sep]
        names = Names(frame.f_globals, private, self._limits if self._request.is_confined else None)
        try:
            script = script_of_test(frame, test, names, compares)
        except Exception:
            return None, False
        if script is None or not script.objects or not can_fork():
            return script, False
        return script, not in_fork(partial(self._is_repeatable, script), SECONDS)

    def _is_repeatable(self, script: Script) -> bool:
        comparison = Comparison(script, Switch(self._heap, {}), self._limits, Version("", {}, [], 0), forks=False)
        first, second = (comparison.ours(script, script.as_written, Mode()).steps for _ in range(2))
        return first == second

    def _search(self, version: Version, comparison: Comparison) -> None:
        known, switch = self._results[version.id], comparison.switch
        self._exact[version.id] = switch.is_exact
        effort = version.effort // len(version.tests)
        if switch.needs_import:
            # A fixture's objects belong to the first import, and only a test that is tried afresh proves anything.
            if comparison.test.objects or not (can_fork() and self._request.offers_tests):
                return
            self._imports[version.id] += 1
            if self._imports[version.id] > len(version.tests) // 3 + 1:
                return
            effort *= min(len(version.tests), 3)

        def run(search: Search, is_fork: bool) -> Result:
            if is_fork:
                self._limits.bound_memory()
            if switch.needs_import:
                comparison.second_import = SecondImport(
                    version.files, self._heap, comparison.test.names.values["__name__"]
                )
            return search.run(effort)

        result = None
        with suppress(Exception):
            search = Search(version, comparison, known.found)
            result = in_fork(partial(run, search, True), SECONDS) if can_fork() else run(search, False)
        if result is None:
            self._unfinished.add(version.id)
        else:
            repeats = (
                result.repeats_default and (known.repeats_default or not known.spent)
                if result.spent
                else known.repeats_default
            )
            self._results[version.id] = Result(
                result.found, known.tries + result.tries, known.spent + result.spent, repeats
            )

    def _trials(self) -> dict[tuple[str, str | None], Trial]:
        """Try the tests that are to be offered, and those that must prove a difference."""
        offers = {
            (version.id, found.test): Offer(found.test, version.files, self._exact[version.id])
            for version in self._request.versions
            for found in self._results[version.id].found
            if found.test and self._request.offers_tests and (version.most == 1 or version.id in self._imports)
        }
        os.chdir(self._cwd)
        trials = tried(list(offers.values()), self._request.repository, self._import_path()) if offers else []
        return dict(zip(offers, trials, strict=True))

    def _with_trials(self, trials: dict[tuple[str, str | None], Trial]) -> dict[str, Result]:
        results = {}
        for name, result in self._results.items():
            kept = []
            for found in result.found:
                trial = trials.get((name, found.test))
                # Otherwise the difference may come from how the version was brought in.
                is_real = name not in self._imports and (self._exact[name] or trial != Trial(True, True))
                kept += [found] if trial == PROVEN else [found._replace(test=None)] * is_real
            is_whole = name not in self._unfinished and len(kept) == len(result.found)
            results[name] = result._replace(found=[*map(self._masked, kept)], tries=result.tries * is_whole)
        return results

    def _masked(self, found: Found) -> Found:
        call, original, other, test = (masking.mask(text or "", self._secrets) for text in (*found[:3], found.test))
        return found._replace(call=call, original=original, other=other, test=test if test == found.test else None)

    def _import_path(self) -> list[str]:
        """Return the path without the tests' own folders, which pytest adds only for the files in them."""
        folders = {os.path.dirname(str(item.fspath)) for item in self._session.items}
        return [
            entry
            for entry in sys.path
            if entry == self._cwd or not (entry in folders or os.path.exists(f"{entry}/conftest.py"))
        ]

    def _write(self, results: dict[str, Result]) -> None:
        with _open(self._answer, "wb") as file:
            file.write(messages.encode(results))
