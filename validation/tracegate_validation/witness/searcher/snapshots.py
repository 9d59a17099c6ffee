"""Takes snapshots of values without running any of the project's code, and finds where two differ."""

import io
import math
import re
import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from types import MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

from .atoms import LITERALS, MOMENTS, atom, named, readable, speller, without_addresses

# A value's type, its text if it has no parts, and its parts, each with the expression that leads to it.
Snapshot = tuple[str, str, tuple[tuple[str, Any], ...]]
Part = tuple[str, Any]
# Stands for the whole value in such an expression.
IT = "\1"
SEQUENCES = (list, tuple, deque)
BRACKETS = {"list": "[]", "tuple": "()", "set": "{}", "dict": "{}"}
LONGEST_TEXT = 20_000
DEEPEST = 7
UNSEEN: Snapshot = ("", "...", ())
HOLDERS = (BaseException, io.StringIO, io.BytesIO, str, bytes, bytearray, int, float, re.Match, *MOMENTS)
# Their insides belong to the machinery that runs the tests, or change with each use.
MACHINERY = (
    "_pytest",
    "pluggy",
    "logging",
    "threading",
    "asyncio",
    "unittest.case",
    "weakref",
    "sqlalchemy",
    "_tracegate",
)
# It is as unique as `id`, which raises an audit event and so is slow where hooks listen.
identity: Callable[[Any], int] = object.__hash__


class Layout(NamedTuple):
    """How the values of one type are taken apart. A search spends most of its time on that."""

    name: str
    spell: Callable[[Any], str] | None
    readers: tuple[Callable[[Any, type], Iterable[Part]], ...]
    # It may be met twice without being part of a cycle.
    is_plain: bool


@cache
def _layout(kind: type) -> Layout:
    if spell := speller(kind):
        return Layout(kind.__name__ if kind in LITERALS else "atom", spell, (), is_plain=True)
    module = str(kind.__module__)
    readers: list[Callable[[Any, type], Iterable[Part]]] = []
    if kind not in (ModuleType, MethodType) and not module.startswith(MACHINERY):
        if issubclass(kind, (dict, *SEQUENCES)):
            readers.append(_entries if issubclass(kind, dict) else _elements)
        elif kind in (set, frozenset):
            readers.append(_members)
        elif issubclass(kind, HOLDERS) or module == "numpy":
            readers.append(_other_contents)
        if module != "builtins":
            readers.append(_mock_calls if module == "unittest.mock" else _attribute_parts)
    return Layout(named(kind), None, tuple(readers), kind in (list, tuple, dict, set, frozenset))


class Camera:
    """Takes one snapshot of at most `size` values. `views` gives more parts of an object, by running its code."""

    def __init__(self, size: int, views: Callable[[Any], Iterable[Part]] | None = None) -> None:
        self.left = size
        self._views = views
        self._seen: dict[int, Any] = {}

    def take(self, value: Any, depth: int = 0) -> Snapshot:
        self.left -= 1
        kind: type = type(value)
        if kind is str:
            return "str", repr(without_addresses(value[:LONGEST_TEXT])), ()
        name, spell, readers, is_plain = _layout(kind)
        if spell:
            return name, spell(value), ()
        if self.left < 0 or depth > DEEPEST or (key := identity(value)) in self._seen:
            return UNSEEN
        # Holding the value keeps its address from being given to another.
        self._seen[key] = value
        parts = [*islice(self._views(value), self.left + 1)] if self._views and readers and depth < 3 else []
        for read in readers:
            parts += islice(read(value, kind), self.left + 1 - len(parts))
        taken = tuple([(way, self.take(part, depth + 1)) for way, part in parts])
        if is_plain:
            del self._seen[key]
        return name, "", taken


def _storage(kind: type) -> str:
    """A subclass may answer otherwise than its storage, so a test cannot be sure to reach that."""
    return IT if kind.__module__ in ("builtins", "collections") or issubclass(kind, tuple) else f"{IT}._storage"


def _entries(value: Any, kind: type) -> Iterator[Part]:
    """Yield what a dictionary holds, past any methods that a subclass puts in the way."""
    own = _storage(kind)
    yield f"len({own})", dict.__len__(value)
    if issubclass(kind, OrderedDict):
        yield f"list({own})", list(OrderedDict.keys(value))
    for number, (key, item) in enumerate(list(dict.items(value))):
        source = key_source(key)
        yield f"{own}[{source}]" if source else f"list({own}.values())[{number}]", item


def _elements(value: Any, kind: type) -> Iterator[Part]:
    own = _storage(kind)
    base: Any = list if issubclass(kind, list) else tuple if issubclass(kind, tuple) else deque
    yield f"len({own})", base.__len__(value)
    for number, item in enumerate(base.__iter__(value)):
        yield f"{own}[{number}]", item


def _attribute_parts(value: Any, kind: type) -> list[Part]:
    stored = _stored(value, kind)
    return [(way, stored[name]) for way, name in _public_first(tuple(stored))]


def _members(value: Any, kind: type) -> Iterator[Part]:
    yield f"len({IT})", len(value)
    yield from ((f"({text} in {IT})", True) for text in sorted(filter(None, map(key_source, value))))


def _other_contents(value: Any, kind: type) -> Iterator[Part]:
    if issubclass(kind, BaseException):
        yield f"{IT}.args", value.args
    elif kind in (io.StringIO, io.BytesIO):
        yield (f"{IT}.closed", True) if value.closed else (f"{IT}.getvalue()", value.getvalue())
    elif issubclass(kind, str):
        yield f"str({IT})", str.__str__(value)
    elif issubclass(kind, (bytes, bytearray)):
        yield f"bytes({IT})", bytes(memoryview(value))
    elif issubclass(kind, (int, float)):
        yield f"{IT}.real", (int if issubclass(kind, int) else float).real.__get__(value)
    elif base := next((each for each in MOMENTS[:3] if issubclass(kind, each)), None):
        yield f"{IT}.isoformat()", base.isoformat(value)
    elif kind is re.Match:
        yield f"{IT}.group()", value.group()
    elif kind.__name__ == "ndarray" and kind.__module__ == "numpy" and value.size < 1000:
        yield f"{IT}.tolist()", value.tolist()


def _mock_calls(value: Any, kind: type) -> Iterator[Part]:
    if calls := _stored(value, kind).get("_mock_mock_calls"):
        yield f"[tuple(call) for call in {IT}.mock_calls]", [tuple(call) for call in calls]


def key_source(key: Any) -> str | None:
    if type(key) is not tuple:
        return atom(key)
    texts = [key_source(each) for each in key]
    return f"({', '.join(map(str, texts))}{',' * (len(texts) == 1)})" if all(texts) else None


def attributes(value: Any) -> dict[str, Any]:
    """Return what the object stores, the public names first."""
    stored = _stored(value, type(value))
    return {name: stored[name] for _, name in _public_first(tuple(stored))}


def _stored(value: Any, kind: type) -> dict[str, Any]:
    try:
        found = dict(object.__getattribute__(value, "__dict__"))
    except (AttributeError, TypeError):
        found = {}
    for name, member in _slots(kind):
        try:
            found[name] = member.__get__(value)
        except AttributeError:
            continue
    return found


@cache
def _slots(kind: type) -> list[tuple[str, MemberDescriptorType]]:
    members = (each for base in kind.__mro__ if "__slots__" in vars(base) for each in vars(base).items())
    return [(name, member) for name, member in members if type(member) is MemberDescriptorType]


@cache
def _public_first(names: tuple[str, ...]) -> list[tuple[str, str]]:
    """Return each attribute's name, after the expression that leads to it."""
    return [(f"{IT}.{name}", name) for name in sorted(names, key=lambda name: str(name).startswith("_"))]


def differences(one: Snapshot, other: Snapshot, way: str = IT) -> Iterator[tuple[str, Snapshot, Snapshot]]:
    """Yield each place where the two differ: the expression that leads there, and what each has."""
    if one == other or UNSEEN in (one, other):
        return
    if one[0] != other[0] or one[1] or other[1]:
        if not (one[0] == other[0] == "float" and _are_close(one[1], other[1])):
            yield way, one, other
        return
    theirs = dict(other[2])
    inner = (
        found
        for step, part in one[2]
        if step in theirs
        for found in differences(part, theirs[step], step.replace(IT, way))
    )
    sources = source_of(one), source_of(other)
    if None in sources or max(len(text or "") for text in sources) > 100:
        yield from inner
        yield from _lacking(one, other, way)
    elif next(inner, None) or dict(one[2]).keys() != theirs.keys():
        yield way, one, other


def _lacking(one: Snapshot, other: Snapshot, way: str) -> Iterator[tuple[str, Snapshot, Snapshot]]:
    """Yield the attributes and keys that only one of the two has."""
    ours, theirs = dict(one[2]), dict(other[2])
    if UNSEEN in (*ours.values(), *theirs.values()):
        return
    for step in sorted(ours.keys() ^ theirs.keys()):
        if step.startswith(f"{IT}.") and step[2:].isidentifier():
            test = f"hasattr({way}, {step[2:]!r})"
        elif one[0] == "dict" and step.startswith(f"{IT}["):
            test = f"({step[2:-1]} in {way})"
        else:
            continue
        yield test, ("bool", str(step in ours), ()), ("bool", str(step in theirs), ())


def _are_close(one: str, other: str) -> bool:
    """Tell whether two floats differ by no more than another order of the same arithmetic makes them."""
    return "(" not in one + other and math.isclose(float(one), float(other), rel_tol=1e-9, abs_tol=1e-12)


def is_private(way: str) -> bool:
    return "._" in way or ", '_" in way


def source_of(snapshot: Snapshot) -> str | None:
    """Return source text for an equal value, if the snapshot is whole and of plain data."""
    if snapshot[1]:
        return None if snapshot == UNSEEN else snapshot[1]
    if snapshot[0] not in BRACKETS or not snapshot[2] or snapshot[2][0][1][1] != str(len(snapshot[2]) - 1):
        return None
    items = [_item(snapshot[0], step, source_of(part)) for step, part in snapshot[2][1:]]
    return None if None in items else _bracketed(snapshot[0], [*map(str, items)])


def _item(kind: str, step: str, text: str | None) -> str | None:
    if kind == "set":
        return step[1:].removesuffix(f" in {IT})")
    if kind == "dict":
        return f"{step[2:-1]}: {text}" if text and step.startswith(IT) else None
    return text


def _bracketed(kind: str, items: list[str]) -> str:
    if kind == "set" and not items:
        return "set()"
    return BRACKETS[kind][0] + ", ".join(items) + "," * (kind == "tuple" and len(items) == 1) + BRACKETS[kind][1]


def described(snapshot: Snapshot, depth: int = 0) -> str:
    """Return the value as people read it. What cannot be written down is named by its type."""
    kind, text, parts = snapshot
    if source := source_of(snapshot):
        return readable(source)
    if kind in BRACKETS and depth < 2:
        return _bracketed(
            kind,
            [readable(_item(kind, step, described(part, depth + 1)) or "...") for step, part in parts[1:6]]
            + ["..."] * (len(parts) > 6),
        )
    if held := next((part[1] for way, part in parts if way in (f"bytes({IT})", f"str({IT})")), None):
        return f"{readable(kind)}({held})"
    return text or f"<{readable(kind)}>"


def is_project_file(path: str, repository: str) -> bool:
    return path.startswith(f"{repository}/") and "-packages/" not in path and not path.startswith(f"{sys.prefix}/lib")
