"""Runs a script on the work tree's code or on a version's, and notes what each statement does."""

import copy
import dis
import functools
import inspect
import io
import random
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from types import TracebackType
from typing import Any, NamedTuple

from .atoms import named, without_addresses
from .files import Contents
from .limits import Abandoned, Limits
from .scripts import RUN, Input, Passing, Script
from .snapshots import IT, Camera, Snapshot
from .switching import Heap
from .tracing import OtherThreads, Tracer, Trail

MOST_STEPS = 300
MOST_ITEMS = 25
# What it costs to note a statement, in calls.
STEP_COST = 25
RAISE = dis.opmap["RAISE_VARARGS"]
# Methods that by their names only tell something about an object.
TELLING = ("as_", "to_", "get_", "is_", "has_", "keys", "values", "items", "dump", "format", "render", "unwrap")


class Raised(NamedTuple):
    kind: str
    message: str
    # The project raised it with a `raise` of its own.
    on_purpose: bool


class Step(NamedTuple):
    """What one statement did."""

    number: int
    # The altered function that it reached, if any.
    reached: int | None
    raised: Raised | None
    # For an expression: its value, and what had to be done to see that, as in `list(…)`.
    result: Snapshot | None
    way: str
    # The values of the names that it mentions, afterwards.
    state: tuple[tuple[str, Snapshot], ...]
    printed: tuple[str, str]
    warned: tuple[tuple[str, str], ...]
    files: Contents

    @property
    def has_crashed(self) -> bool:
        return self.raised is not None and not self.raised.on_purpose


class Outcome(NamedTuple):
    steps: list[Step]
    trail: Trail

    @property
    def crashes(self) -> set[tuple[int, str]]:
        return {(step.number, step.raised.kind) for step in self.steps if step.raised and not step.raised.on_purpose}


class Run:
    """One run of a script. The instrumented code calls `value`, `callee`, `step` and `see`."""

    def __init__(self, script: Script, given: Input, heap: Heap, tracer: Tracer, with_views: bool = False) -> None:
        self.off = given.off
        # What each of the script's calls turned out to call.
        self.callees: dict[int, Any] = {}
        self._script = script
        self._given = given
        self._heap = heap
        self._tracer = tracer
        self._views = self._views_of if with_views else None
        self._steps: list[Step] = []
        self._streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", write_through=True) for _ in "12"]
        self._warnings: list[warnings.WarningMessage] = []

    def go(self, limits: Limits, guarded: bool, names: dict[str, Any] | None = None) -> Outcome:
        script, self._journal = self._script, limits.journal
        self._names = (names or script.names.values) | script.objects | {RUN: self}
        for cache in self._heap.caches:
            cache.cache_clear()
        random.seed(0)
        streams = sys.stdin, sys.stdout, sys.stderr
        sys.stdin, (sys.stdout, sys.stderr) = io.StringIO(), self._streams
        try:
            with warnings.catch_warnings(record=True) as self._warnings, suppress(BaseException):
                warnings.simplefilter("always")
                self._names |= copy.deepcopy({name: script.objects[name] for name in script.copied})
                limits.begin(guarded)
                self._execute()
        finally:
            sys.settrace(None)
            OtherThreads.tracer = None
            limits.end()
            sys.stdin, sys.stdout, sys.stderr = streams
            for setting in script.assigned_settings(self._given):
                with suppress(Exception):
                    setattr(setting.owner, setting.attribute, setting.value)
        return Outcome(self._steps, self._tracer.trail)

    def _execute(self) -> None:
        OtherThreads.tracer = self._tracer
        sys.settrace(self._tracer)
        if coroutine := eval(self._script.code, self._names):
            _run_coroutine(coroutine)

    def value(self, slot: int) -> Any:
        value = self._given.values[slot]
        return _fresh(value) if type(value) in (list, dict, set, tuple) else value

    def callee(self, site: int, function: Any) -> Any:
        self.callees[site] = function
        edits = [(name, value) for call, name, value in self._given.keywords if call == site]
        return functools.partial(_call_with, function, edits) if edits else function

    def stop(self) -> None:
        raise Abandoned

    def see(self, value: Any, is_new: bool) -> None:
        """Note an expression's value. An iterator or a coroutine is run only if a call has just made it."""
        if is_new and inspect.iscoroutine(value):
            self._way = f"\0asyncio:run\0({IT})"
            value = _run_coroutine(value)
        elif is_new and hasattr(type(value), "__next__") and not hasattr(type(value), "read"):
            self._way = f"list({IT})"
            value = list(islice(value, MOST_ITEMS))
            self._way = self._way if len(value) < MOST_ITEMS else f"list(\0itertools:islice\0({IT}, {MOST_ITEMS}))"
        self._seen = [value]

    def step(self, number: int) -> "Run":
        self._number, self._seen, self._way = number, [], IT
        return self

    def __enter__(self) -> None:
        self._tracer.trail.cost += STEP_COST

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        is_traced = sys.gettrace() is self._tracer
        sys.settrace(None)
        # The project may have caught what was meant to end the run.
        if (
            isinstance(error, Abandoned | MemoryError | RecursionError)
            or len(self._steps) > MOST_STEPS
            or not is_traced
        ):
            raise Abandoned
        self._steps.append(self._step(None if error is None else self._raised(error, traceback)))
        self._tracer.reached = None
        sys.settrace(self._tracer)
        return True

    def _step(self, raised: Raised | None) -> Step:
        script, names = self._script, self._names
        result = self._snapshot(self._seen[0], 400) if self._seen else None
        # A fixture lives on from run to run, so its state says little.
        seen = (name for name in script.mentioned[self._number] if name not in script.objects or name in script.copied)
        state = [(name, self._snapshot(names[name], 150)) for name in seen if name in names]
        warned = tuple(
            (named(each.category), str(each.message)) for each in self._warnings if each.category is not ResourceWarning
        )
        self._warnings.clear()
        out, err = map(taken, self._streams)
        reached, files = self._tracer.reached, self._journal.altered()
        return Step(self._number, reached, raised, result, self._way, tuple(state), (out, err), warned, files)

    def _snapshot(self, value: Any, size: int) -> Snapshot:
        camera = Camera(size * (3 if self._views else 1), self._views)
        snapshot = camera.take(value)
        self._tracer.trail.cost += (size - camera.left) * 2 * (not self._views)
        return snapshot

    def _raised(self, error: BaseException, traceback: TracebackType | None) -> Raised:
        while traceback and traceback.tb_next:
            traceback = traceback.tb_next
        code = traceback.tb_frame.f_code if traceback else None
        is_raise = bool(code and traceback and code.co_code[traceback.tb_lasti] == RAISE)
        on_purpose = (
            is_raise and bool(code and self._heap.owns(code.co_filename)) and not isinstance(error, AssertionError)
        )
        try:
            message = without_addresses(str(error))
        except Exception:
            message = ""
        return Raised(named(type(error)), message, on_purpose)

    def _views_of(self, value: Any) -> Iterator[tuple[str, Any]]:
        """Yield what the object tells through its public interface, if its class is the project's."""
        kind: Any = type(value)
        if not self._heap.owns(getattr(sys.modules.get(kind.__module__), "__file__", None) or "<>"):
            return
        for way in _public_ways(kind):
            try:
                seen = eval(way.replace(IT, "it"), {"it": value})
            except Exception:
                continue
            yield way, seen


@functools.cache
def _public_ways(kind: type) -> list[str]:
    members = {name: member for base in reversed(kind.__mro__[:-1]) for name, member in vars(base).items()}
    special = {"__str__": "str", "__len__": "len", "__iter__": "list", "__repr__": "repr"}
    # Going through an iterator uses it up, and one without a length may never end.
    has_end = "__len__" in members and "__next__" not in members
    ways = [f"{call}({IT})" for name, call in special.items() if name in members and (call != "list" or has_end)]
    for name, member in members.items():
        if isinstance(member, property | functools.cached_property) and not name.startswith("_"):
            ways.append(f"{IT}.{name}")
        elif name.startswith(TELLING) and inspect.isfunction(member):
            ways.append(f"list({IT}.{name}())" if name in ("keys", "values", "items") else f"{IT}.{name}()")
    return ways


def taken(stream: Any) -> str:
    buffer = stream.buffer
    if stream.closed or not buffer.tell():
        return ""
    buffer.seek(0)
    text = buffer.read(20_000).decode(errors="replace")
    buffer.seek(0)
    buffer.truncate()
    return without_addresses(text)


def _call_with(function: Any, edits: list[tuple[str, Any]], /, *arguments: Any, **keywords: Any) -> Any:
    for name, value in edits:
        if value is Passing.BY_NAME:
            arguments, keywords[name] = arguments[:-1], arguments[-1]
        elif value is Passing.DROPPED:
            del keywords[name]
        else:
            keywords[name] = _fresh(value)
    return function(*arguments, **keywords)


def _fresh(value: Any) -> Any:
    if type(value) is dict:
        return {key: _fresh(item) for key, item in value.items()}
    return type(value)(map(_fresh, value)) if type(value) in (list, set, tuple) else value


def _run_coroutine(coroutine: Any) -> Any:
    import asyncio

    # The test itself may be a coroutine, whose loop is waiting for this search.
    running = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(coroutine)
    finally:
        loop.close()
        asyncio._set_running_loop(running)
