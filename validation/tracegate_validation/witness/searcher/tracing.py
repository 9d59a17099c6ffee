"""Watches the altered functions while a script runs: the ways taken, the values compared, and each call's outcome."""

import ast
import dis
from collections import Counter
from collections.abc import Callable, Iterator
from threading import get_ident
from types import CodeType, FrameType
from typing import Any, NamedTuple

from .atoms import LITERALS, atom, named
from .defaults import dropped_argument
from .limits import Abandoned
from .snapshots import IT, Camera, Snapshot, attributes, identity
from .switching import Altered, Function, Switch, first_line, last_line, names_in, real_path

MOST_COMPARISONS = 60
MOST_INNER_CALLS = 40
# Of those, so many may come the same way with the same plain arguments.
MOST_ALIKE = 2
ENDINGS = {dis.opmap.get(name) for name in ("RETURN_VALUE", "RETURN_CONST", "YIELD_VALUE", "RESUME")}
STATE_SIZE = 60
YIELDING = 0x20
PURE = (
    ast.Name,
    ast.Attribute,
    ast.Constant,
    ast.Subscript,
    ast.Slice,
    ast.BinOp,
    ast.UnaryOp,
    ast.Tuple,
    ast.List,
    ast.Set,
    ast.Compare,
)
PURE_CALLS = ("len", "abs", "isinstance", "min", "max")
Trace = Callable[[FrameType, str, Any], Any]


class Condition(NamedTuple):
    """An expression without effects that steers the function: the two sides of a comparison, or a truth value."""

    code: CodeType
    is_pair: bool
    # It is in the statement that differs.
    is_near: bool


class Watched:
    """The functions that a version alters, with their conditions by line."""

    def __init__(self, switch: Switch) -> None:
        self.switch = switch
        self.modules = {switch.heap.modules[each.path].__name__ for each in switch.altered}
        nodes = (
            node for node in (*switch.nodes, *(each.node for each in switch.altered)) if isinstance(node, Function)
        )
        self.lines = {line for node in nodes for line in range(first_line(node), last_line(node) + 1)}
        # It is not known which code depends on what differs.
        self.is_everywhere = switch.needs_import or not switch.altered
        self.conditions = [self._conditions(each) for each in switch.altered]
        self.dropped = dropped_argument(switch)
        self.names = [names_in(each.node) for each in switch.altered]

    def index_of(self, code: CodeType) -> int | None:
        for index, each in enumerate(self.switch.altered):
            is_it = code.co_firstlineno == first_line(each.node) or identity(code) in self.switch.codes
            if is_it and each.node.name == code.co_name and each.path == real_path(code.co_filename):
                return index
        return None

    def _conditions(self, function: Altered) -> dict[int, list[Condition]]:
        found: dict[int, list[Condition]] = {}
        for statement in (node for node in ast.walk(function.node) if isinstance(node, ast.stmt)):
            is_near = statement.lineno in self.switch.lines
            heads = [each for each in ast.iter_child_nodes(statement) if isinstance(each, ast.expr)]
            for node, is_pair in (each for head in heads for each in _steering(head, is_near)):
                code = compile(ast.fix_missing_locations(ast.Expression(node)), "<condition>", "eval")
                found.setdefault(statement.lineno, []).append(Condition(code, is_pair, is_near))
        return found


def _steering(expression: ast.expr, is_near: bool) -> Iterator[tuple[ast.expr, bool]]:
    for node in ast.walk(expression):
        if isinstance(node, ast.Compare):
            pairs = zip([node.left, *node.comparators], node.comparators, strict=False)
            yield from ((ast.Tuple(list(pair), ast.Load()), True) for pair in pairs if all(map(_is_pure, pair)))
        if is_near and isinstance(node, ast.BoolOp | ast.Call | ast.BinOp):
            parts = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
            yield from ((each, False) for each in parts if _is_pure(each) and each is not getattr(node, "func", None))


def _is_pure(expression: ast.expr) -> bool:
    nodes = (node for node in ast.walk(expression) if isinstance(node, ast.expr))
    return all(
        getattr(node.func, "id", "") in PURE_CALLS if isinstance(node, ast.Call) else isinstance(node, PURE)
        for node in nodes
    )


class Trail:
    """What one run did in the altered functions. It can be sent from a fork."""

    def __init__(self) -> None:
        # The calls of any function, and the lines run in the altered ones.
        self.cost = 0
        # A digest of those lines, in order.
        self.path = 0
        self.features: set[tuple[Any, ...]] = set()
        # Plain values that were compared, those of them in the statement that differs, and how near those came.
        self.compared: list[tuple[Any, Any]] = []
        self.near: list[tuple[Any, Any]] = []
        self.distance = float("inf")
        # For each call that reached the difference: its place among the calls, its function, and its lines.
        self.calls: list[tuple[int, int, frozenset[int]]] = []
        # For the first calls: whether the argument that the version drops only repeated a default.
        self.defaults: list[bool] = []
        # By function, arguments and repeat: the call's outcome.
        self.outcomes: dict[tuple[int, Snapshot, int], Snapshot] = {}


class Tracer:
    """`steers` and `records` each cost time. `on_call` gets each call of an altered function, and its place."""

    def __init__(self, watched: Watched, limit: int, steers: bool = False, records: bool = False) -> None:
        self.watched = watched
        self.limit = limit
        self.steers = steers
        self.records = records
        self.on_call: Callable[[int, int, FrameType], None] | None = None
        self.trail = Trail()
        # The altered function that the running statement reached first.
        self.reached: int | None = None
        self.count = 0
        self.repeats: Counter[tuple[Any, ...]] = Counter()
        self._modules = watched.modules
        self._lines = watched.lines
        self._thread = get_ident()

    def give_up(self) -> None:
        """End the run, but only from its own thread. Another may be a server's loop, which later runs need."""
        if get_ident() == self._thread:
            raise Abandoned

    def __call__(self, frame: FrameType, event: str, argument: Any) -> Trace | None:
        self.trail.cost += 1
        if self.trail.cost > self.limit:
            self.give_up()
            return None
        # Reading a frame's code raises an audit event, which is slow. Its line and its globals are free.
        if frame.f_lineno not in self._lines or frame.f_globals.get("__name__") not in self._modules:
            return None
        if (index := self.watched.index_of(frame.f_code)) is None:
            return None
        # A generator that is resumed still has its watcher.
        return frame.f_trace or _Call(self, index, frame)


class OtherThreads:
    """Hands the calls in other threads to the tracer of the current run. A server's threads outlast each run."""

    tracer: Tracer | None = None

    @classmethod
    def on_call(cls, frame: FrameType, event: str, argument: Any) -> Trace | None:
        tracer = cls.tracer
        return tracer(frame, event, argument) if tracer else None


class _Call:
    """Watches one call of an altered function."""

    def __init__(self, tracer: Tracer, index: int, frame: FrameType) -> None:
        self._tracer = tracer
        self._index = index
        self._place = tracer.count = tracer.count + 1
        self._line = 0
        self._lines: set[int] = set()
        self._has_reached = False
        self._error: BaseException | None = None
        self._yielded: list[tuple[str, Snapshot]] = []
        self._key: tuple[int, Snapshot, int] | None = None
        if tracer.on_call:
            tracer.on_call(self._place, index, frame)
        self._arguments: dict[str, Any] | None = None
        if tracer.records and len(tracer.trail.outcomes) < MOST_INNER_CALLS:
            free = frame.f_code.co_freevars
            self._arguments = {name: value for name, value in frame.f_locals.items() if name not in free}

    def _on_reaching(self, frame: FrameType) -> None:
        tracer, self._has_reached = self._tracer, True
        if self._arguments is not None:
            self._record(self._arguments)
        if tracer.steers and tracer.watched.dropped and len(tracer.trail.defaults) < MOST_ALIKE:
            tracer.trail.defaults.append(tracer.watched.dropped.repeats_default(frame))

    def _record(self, arguments: dict[str, Any]) -> None:
        """Begin to record the call, now that it comes to the difference, unless enough like it have been."""
        repeats = self._tracer.repeats
        repeats[way := (self._index, frozenset(self._lines), *map(atom, arguments.values()))] += 1
        if repeats[way] <= MOST_ALIKE:
            repeats[call := (self._index, self._state())] += 1
            self._key = *call, repeats[call]

    def _state(self) -> Snapshot:
        """The arguments, and by themselves the attributes that the function names, which a large object would hide."""
        values, names = dict(self._arguments or {}), self._tracer.watched.names[self._index]
        for name, value in list(values.items()):
            stored = attributes(value) if atom(value) is None else {}
            values |= {f"{name}.{each}": stored[each] for each in stored if each in names}
        cameras = {name: Camera(STATE_SIZE) for name in values}
        state = tuple((name, cameras[name].take(value)) for name, value in values.items())
        self._tracer.trail.cost += sum(STATE_SIZE - camera.left for camera in cameras.values())
        return "", "", state

    def __call__(self, frame: FrameType, event: str, argument: Any) -> Trace:
        if event == "line":
            self._on_line(frame)
        elif event == "exception":
            self._error = argument[1]
        elif event == "return":
            self._on_return(frame, argument)
        return self

    def _on_line(self, frame: FrameType) -> None:
        tracer, line = self._tracer, frame.f_lineno
        trail, lines = tracer.trail, tracer.watched.switch.lines
        trail.cost += 1
        if trail.cost > tracer.limit:
            tracer.give_up()
        trail.features.add((self._index, self._line, line))
        trail.path = (trail.path * 31 + line) & 0xFFFFFFFF
        self._lines.add(line)
        self._line = line
        if not lines or line in lines:
            if not self._has_reached:
                self._on_reaching(frame)
            tracer.reached = self._index if tracer.reached is None else tracer.reached
        if tracer.steers and trail.cost < tracer.limit // 4:
            for number, condition in enumerate(tracer.watched.conditions[self._index].get(line, ())):
                if len(trail.near if condition.is_near else trail.compared) < MOST_COMPARISONS:
                    self._look_at(condition, (self._index, line, number), frame)

    def _look_at(self, condition: Condition, place: tuple[int, ...], frame: FrameType) -> None:
        trail = self._tracer.trail
        trail.cost += 3
        try:
            value = eval(condition.code, frame.f_globals, frame.f_locals)
        except Exception:
            return
        if not condition.is_pair:
            trail.features.add(
                (*place, type(value).__name__, type(value) in (*LITERALS, list, tuple, dict) and bool(value))
            )
            trail.near.append((_plain(value), _plain(value)))
            return
        left, right = map(_plain, value)
        (trail.near if condition.is_near else trail.compared).append((left, right))
        if type(left) in (int, float) and type(right) in (int, float):
            gap = left - right
            trail.features.add((*place, "gap", gap if gap in (-1, 0, 1) else 2 if gap > 0 else -2))
            trail.distance = min(trail.distance, abs(gap)) if condition.is_near and gap else trail.distance
        else:
            trail.features.add((*place, type(left).__name__, left == right))

    def _on_return(self, frame: FrameType, value: Any) -> None:
        trail = self._tracer.trail
        if self._has_reached and len(trail.calls) < 500:
            trail.calls.append((self._place, self._index, frozenset(self._lines)))
        if self._key is None or isinstance(self._error, Abandoned | MemoryError | RecursionError):
            return
        code = frame.f_code
        result: list[tuple[str, Snapshot]]
        if self._error and value is None and code.co_code[frame.f_lasti] not in ENDINGS:
            result = [("raises", ("atom", named(type(self._error)), ()))]
        elif code.co_flags & YIELDING:
            self._yielded += [(f"yield {len(self._yielded)}", Camera(100).take(value))] * (len(self._yielded) < 20)
            result = self._yielded
        else:
            result = [(IT, Camera(300).take(value))]
        trail.outcomes[self._key] = "", "", (*result, *self._state()[2])


def _plain(value: Any) -> Any:
    """Return the value if it is a short literal or a collection of such, and otherwise None."""
    if type(value) in (list, tuple, set, frozenset, dict) and len(value) < 50:
        items = [each for each in value if type(each) in LITERALS]
        return tuple(sorted(items, key=repr) if isinstance(value, set | frozenset) else items)
    return value if type(value) in LITERALS and len(value if isinstance(value, str | bytes) else "") < 200 else None
