"""Makes new inputs for a script from those that it has run with, and simpler ones from an input that matters."""

import ast
import enum
import inspect
import keyword
import re
import sys
from collections.abc import Callable, Iterator
from itertools import product
from random import Random
from types import FunctionType
from typing import Any

from .scripts import Input, Passing, Script
from .switching import Heap
from .tracing import Trail
from .values import SAMPLES, Values, matching

NUMBERS = (0, 1, -1, 2, 3, 10, 100)
TEXTS = ("", " ", "a", "A", "\n", "1", "0", "-", "_", ".", ",", "é", "\t", "\r\n", "'", '"', "\\", "/", "=", "ab")
EMPTIES: tuple[Any, ...] = (None, None, 0, "", [], {}, (), True, False, 1, "a", b"a")
TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
CONTAINERS = (list, tuple, set, dict)
LARGEST = 10**12
LONGEST = 300


class Variation:
    """With `keeps_types`, a value stays of the type that the tests gave it. `texts` are those of the test's file."""

    def __init__(
        self, script: Script, values: Values, random: Random, keeps_types: bool, test: Script, texts: list[str]
    ) -> None:
        self._script = script
        self._values = values
        self._random = random
        self._keeps_types = keeps_types
        own = [leaf for value in (*script.values, *test.values) for _, leaf in _leaves(value)]
        self._numbers = [*values.of_type(int, float) * 2, *[each for each in own if type(each) is int][:10], *NUMBERS]
        self._words = [each for each in values.of_type(str) if each] or list(filter(None, TEXTS))
        self._texts = [each for each in own if type(each) is str] or list(TEXTS)
        self._other_texts = texts or self._texts
        # The keyword arguments that can be set: the call, the name, and a value to start from.
        self._options: list[tuple[int, str, Any]] = []
        self._compared: list[tuple[Any, Any]] = []

    def learn_options(self, callees: dict[int, Any], heap: Heap) -> None:
        values = self._values
        for site, callee in sorted(callees.items()):
            for name, start in _options(callee, self._script.calls[site], values, heap):
                weight = 8 if name in values.near_names else 3 if name in values.names else 1
                if isinstance(start, Passing):
                    weight = 12 if values.passes_keywords_on else 1
                # A parameter may get a better name, as long as no caller uses the old one.
                self._options += (
                    [(site, name, start)] * weight * (start is not Passing.BY_NAME or not self._keeps_types)
                )

    def _slots(self, given: Input) -> list[int]:
        script = self._script
        running = (slot for slot, home in enumerate(script.slot_homes) if home not in given.off)
        return [slot for slot in running if slot not in script.class_slots]

    def _last_leaves(self, given: Input) -> list[tuple[int, tuple[Any, ...], Any]]:
        return [(slot, *each) for slot in reversed(self._slots(given)) for each in _leaves(given.values[slot])][:12]

    def with_other_classes(self, given: Input) -> Iterator[Input]:
        """Yield the input with a class that has the altered attribute in the place of one of its relatives."""
        script = self._script
        for slot in (each for each in script.class_slots if script.slot_homes[each] not in given.off):
            for other in self._values.stand_ins(given.values[slot]):
                yield (swapped := with_value(given, slot, other))
                # Its relative's data may not suit it.
                yield from (
                    with_value(swapped, each, None) for each in self._slots(given)[: 2 * (not self._keeps_types)]
                )

    def with_other_settings(self, given: Input) -> Iterator[Input]:
        for slot, setting in enumerate(self._script.settings):
            for value in [not setting.value] if type(setting.value) is bool else [-1, 0]:
                yield with_value(given._replace(off=given.off - {slot}), slot, value)

    def substituted(self, given: Input, trail: Trail) -> Iterator[Input]:
        """Yield the input with the edit's text in the place of a word that the edited statement compared."""
        met = sorted(trail.near, key=lambda pair: not _is_met(*pair))
        words = list(dict.fromkeys(left for left, _ in met if type(left) is str and left.strip()))[:3]
        for constant, word, (slot, path, leaf) in product(self._values.telling[:1], words, self._last_leaves(given)):
            if type(constant) is type(leaf) is str and (text := _swapped(leaf, word, constant)) != leaf:
                yield with_value(given, slot, _replaced(given.values[slot], path, text))

    def on_the_boundary(self, given: Input, trail: Trail) -> Iterator[Input]:
        """Yield the input with a number moved so that the edited statement may compare two equal ones."""
        gaps = [pair for pair in trail.near if {*map(type, pair)} <= {int, float} and pair[0] != pair[1]]
        leaves = [each for each in self._last_leaves(given) if type(each[2]) in (int, float)]
        for (now, wanted), (slot, path, leaf) in product(gaps[:1], leaves[:2]):
            for moved in _moves(leaf, now, wanted)[:3]:
                yield with_value(given, slot, _replaced(given.values[slot], path, moved))

    def small(self, given: Input) -> Input:
        """Return the input with a few of its values made afresh, and small. Most faults show on some small input."""
        slots = self._slots(given)
        for slot in slots if len(slots) <= 3 else self._random.sample(slots, self._random.randint(1, 3)):
            given = with_value(given, slot, self._small(given.values[slot]))
        return given

    def _small(self, value: Any) -> Any:
        random = self._random
        if type(value) is int:
            return random.randint(0, 8)
        if type(value) in (list, tuple) and value:
            return type(value)(self._small(random.choice(value)) for _ in range(random.randint(1, 3)))
        if type(value) is not str:
            return value
        own = [each for each in TOKEN.findall(value) if not each.isspace()] or ["a"]
        if random.random() < (0.7 if any(each.isalpha() and each[1:] for each in self._words) else 0.15):
            return " ".join(random.choice(random.choice([self._words, own])) for _ in range(random.randint(1, 7)))
        return "".join(random.choices(self._letters(), k=random.randint(1, 10)))

    def _letters(self) -> list[str]:
        return ["a", "1", " ", *(self._random.choice(self._random.choice(self._words)) for _ in "12")]

    def obvious(self, given: Input) -> Iterator[Input]:
        """Yield the inputs that a person would try first: a constant from the edit, in the place of each literal."""
        leaves = self._last_leaves(given)
        flags = [each for each in self._values.telling if type(each) is bool and not self._keeps_types]
        for flag, (slot, path, _) in product(flags, leaves[:2]):
            yield with_value(given, slot, _replaced(given.values[slot], path, flag))
        for way, constant, (slot, path, leaf) in product(range(3), self._values.telling, leaves):
            if (placed := _placed(constant, leaf)[way:]) and type(placed[0]) is type(leaf):
                yield with_value(given, slot, _replaced(given.values[slot], path, placed[0]))

    def varied(self, given: Input, trail: Trail, optional: list[int]) -> Input:
        """Return the input with a few things altered. `trail` is what the code did when it ran with it."""
        self._compared = [*trail.compared, *trail.near * 3]
        random, script = self._random, self._script
        for _ in range(random.choice((1, 1, 1, 2, 2, 3))):
            slots = self._slots(given)
            options = [option for option in self._options if script.call_homes[option[0]] not in given.off]
            draw = random.random()
            if optional and draw < 0.15:
                given = self._with_statement(given, random.choice(optional))
            elif draw > 0.95:
                given = self._with_fewer_statements(given)
            elif options and (draw < 0.15 + min(len(options), 10) * 0.03 or not slots):
                given = self._with_keyword(given, *random.choice(options))
            elif slots:
                given = self._with_other_value(given, random.choice(slots))
        return given

    def _with_other_value(self, given: Input, slot: int) -> Input:
        return with_value(given, slot, self._value(given.values[slot]))

    def _with_statement(self, given: Input, number: int) -> Input:
        given = given._replace(off=given.off - {number})
        slots = [slot for slot in self._slots(given) if self._script.slot_homes[slot] == number]
        return (
            self._with_other_value(given, self._random.choice(slots))
            if slots and self._random.random() < 0.6
            else given
        )

    def _with_fewer_statements(self, given: Input) -> Input:
        running = [number for number in range(len(self._script.statements)) if number not in given.off][:-1]
        return given._replace(off=given.off | {self._random.choice(running)}) if running else given

    def _with_keyword(self, given: Input, site: int, name: str, start: Any) -> Input:
        others = tuple(each for each in given.keywords if each[:2] != (site, name))
        value = next((value for *key, value in given.keywords if key == [site, name]), start)
        if isinstance(start, Passing) or isinstance(value, Passing):
            value = start
        else:
            value = self._any() if value is None and not self._keeps_types else self._value(value)
        return given._replace(keywords=(*others, (site, name, value)))

    def _value(self, value: Any) -> Any:
        random = self._random
        if self._compared and random.random() < 0.3 and (steered := self._steered(value)) is not value:
            return steered
        if random.random() < 0.1 and (not self._keeps_types or self._values.mentions_none):
            return None if self._keeps_types else random.choice([*EMPTIES, [value], self._any()])
        return self._same_type(value)

    def _same_type(self, value: Any) -> Any:
        if isinstance(value, enum.Enum):
            return self._random.choice(list(type(value)))
        if value is None:
            return None if self._keeps_types else self._any()
        ways: dict[type, Callable[[Any], Any]] = {
            bool: lambda value: not value,
            int: lambda value: int(self._number(value)),
            float: lambda value: float(self._number(value) + self._random.choice((0, 0, 0.5, -0.5, 0.01, -0.01))),
            str: self._text,
            bytes: lambda value: self._text(value.decode("latin-1")).encode("latin-1", "replace"),
            dict: self._mapping,
            FunctionType: lambda value: self._random.choice(_siblings(value)),
        }
        return (self._collection if type(value) in (list, tuple, set) else ways.get(type(value), lambda same: same))(
            value
        )

    def _any(self) -> Any:
        return self._random.choice(
            self._random.choice([EMPTIES, self._values.all or TEXTS, self._numbers, self._texts])
        )

    def _steered(self, value: Any) -> Any:
        """Alter the value so that the two sides of some comparison may come out equal, or nearly."""
        random = self._random
        left, right = random.sample(random.choice(self._compared), 2)
        right = random.choice(right) if type(right) is tuple and right else right
        path, leaf = random.choice(list(_leaves(value)))
        if type(left) in (int, float) and type(right) in (int, float):
            return _replaced(value, path, self._moved(leaf, left, right + random.choice((0, 0, 0, 1, -1))))
        if type(leaf) is str and type(left) is str and type(right) is str:
            text = _swapped(leaf, left, random.choice([right, right, f"{left} {right}", f"{right} {left}"]))
            return _replaced(value, path, right if text == leaf else text)
        return _replaced(value, path, right) if type(leaf) is type(right) else value

    def _moved(self, leaf: Any, now: float, wanted: float) -> Any:
        """Return the leaf altered as it would have to be, were `now` its value, its length or a multiple of it."""
        if type(leaf) in (int, float):
            return self._random.choice(_moves(leaf, now, wanted) or [leaf])
        if type(leaf) in (str, bytes, list, tuple) and abs(wanted - now) < LARGEST:
            return _resized(leaf or ("a" if leaf == "" else leaf), len(leaf) + int(wanted - now))
        return leaf

    def _number(self, value: float) -> float:
        random = self._random
        near = random.choice(self._numbers) + random.choice((0, 0, 1, -1))
        number = random.choice(
            [
                near,
                near,
                near,
                value + 1,
                value - 1,
                -value,
                value * 2,
                value // 2,
                value + near,
                random.randint(0, 40),
                value * near,
            ]
        )
        return number if abs(number) < LARGEST else 0

    def _word(self) -> str:
        random, patterns = self._random, self._values.patterns
        if patterns and random.random() < 0.35:
            return matching(random.choice(patterns), random)
        tokens = TOKEN.findall(random.choice(self._texts)) or [""]
        return str(random.choice(random.choice([self._words, self._words, TEXTS, tokens])))

    def _text(self, text: str) -> str:
        random, word = self._random, self._word()
        if len(text) < 12 and random.random() < 0.3:
            place = random.randint(0, len(text))
            return text[:place] + random.choice(self._letters()) + text[place + random.randint(0, 1) :]
        if len(text) > 8 and random.random() < 0.2:
            return self._crossed(text)
        tokens = TOKEN.findall(text) if random.random() < 0.7 else list(text)
        start = random.randint(0, len(tokens))
        end = min(start + random.choice((1, 1, 1, 2, 3, 6)), len(tokens))
        head, middle, tail = map("".join, (tokens[:start], tokens[start:end], tokens[end:]))
        varied = random.choice([
            word, word, text + word, word + text, head + word + middle + tail, head + word + tail, head + word + tail,
            f"{head} {word} {middle}{tail}", head + tail, head + middle + middle + tail, head, middle + tail,
            head + middle.swapcase() + tail, text.swapcase(), text + text, random.choice(self._texts),
            _resized(text or "a", int(self._number(len(text)))),
        ])  # fmt: skip
        return str(varied if len(varied) <= max(LONGEST, len(text) + 40) else word)

    def _crossed(self, text: str) -> str:
        """Mix the text with one that another test of its file uses, and that has some of its signs."""
        random, signs = self._random, set(TOKEN.findall(text))
        other = max(random.choices(self._other_texts, k=4), key=lambda each: len(signs & set(TOKEN.findall(each))))
        ours, theirs = (each.splitlines(keepends=True) or [""] for each in (text, other))
        head, tail = ours[: random.randint(0, len(ours))], theirs[random.randrange(len(theirs)) :]
        return random.choice([other, text + other, other + text, "".join(head + tail)])

    def _collection(self, value: Any) -> Any:
        random = self._random
        items = sorted(value, key=repr) if type(value) is set else list(value)
        if not items:
            return value if self._keeps_types else type(value)([random.choice([1, "a", self._word()])])
        place, item = random.randrange(len(items)), random.choice(items)
        head, tail = items[:place], items[place + 1 :]
        draw = random.random()
        if draw < 0.5:
            items = [*head, self._value(items[place]), *tail]
        elif draw < 0.65:
            items = [*head, self._same_type(item), items[place], *tail]
        else:
            items = random.choice(
                [head + tail, [item], [], [*items, item], items[::-1], _resized(items, int(self._number(len(items))))]
            )
        return type(value)(each for each in items if type(value) is not set or type(each) not in CONTAINERS)

    def _mapping(self, value: dict[Any, Any]) -> dict[Any, Any]:
        random, draw = self._random, self._random.random()
        if not value:
            return value if self._keeps_types else {self._word(): self._any()}
        key = random.choice(list(value))
        rest = {other: item for other, item in value.items() if other != key}
        if draw < 0.55:
            return value | {key: self._value(value[key])}
        if draw < 0.7 or key is None or type(key) is tuple:
            return random.choice([rest, rest, {}])
        return random.choice([value, rest]) | {self._same_type(key): value[key]}


def _moves(number: float, now: float, wanted: float) -> list[float]:
    """Return what the number would have to be for `now` to become `wanted`: as a term, a factor, or all of it."""
    if not all(abs(each) < LARGEST for each in (number, now, wanted)):
        return []
    moves = [number + wanted - now, number * wanted / (now or 1), number - wanted + now, wanted]
    return [round(each) if type(number) is int else float(each) for each in moves if abs(each) < LARGEST]


def _is_met(left: Any, right: Any) -> bool:
    return bool(left in right if type(right) is tuple else left == right)


def _swapped(text: str, word: str, other: str) -> str:
    """Replace the word's first mention, in whatever case it is written."""
    return re.sub(re.escape(word), lambda _: other, text, count=1, flags=re.IGNORECASE) if word else text


def _placed(constant: Any, leaf: Any) -> list[Any]:
    """Return some ways to bring the constant into a value."""
    if type(constant) is type(leaf) and type(leaf) in (str, bytes):
        return [constant, leaf + constant, leaf[: len(leaf) // 2] + constant + leaf[len(leaf) // 2 :]]
    if type(constant) in (int, float) and type(leaf) in (int, float) and abs(constant) < LARGEST:
        return [type(leaf)(constant + step) for step in (0, 1, -1)]
    if type(constant) is int and type(leaf) in (str, bytes, list, tuple):
        return [_resized(leaf, constant + step) for step in (0, 1, -1)]
    return []


def _siblings(function: FunctionType) -> list[FunctionType]:
    """Return the public functions of its module, which are the likeliest to fit where it does."""
    others = (each for name, each in function.__globals__.items() if type(each) is FunctionType and name[0] != "_")
    return [each for each in others if each.__module__ == function.__module__] or [function]


def _resized(value: Any, length: int) -> Any:
    return (value * (length // len(value) + 1))[:length] if value and 0 <= length <= LONGEST else value


def _leaves(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Yield the value and all that it holds, each with the keys that lead to it."""
    yield path, value
    if type(value) in (list, tuple, dict):
        for key, item in value.items() if type(value) is dict else enumerate(value):
            yield from _leaves(item, (*path, key))


def _replaced(value: Any, path: tuple[Any, ...], leaf: Any) -> Any:
    if not path:
        return leaf
    key, inner = path[0], _replaced(value[path[0]], path[1:], leaf)
    return value | {key: inner} if type(value) is dict else type(value)([*value[:key], inner, *value[key + 1 :]])


def with_value(given: Input, slot: int, value: Any) -> Input:
    return given._replace(values=_replaced(given.values, (slot,), value))


def _options(callee: Any, call: ast.Call, values: Values, heap: Heap) -> Iterator[tuple[str, Any]]:
    """Yield the other ways to pass keywords to one of the project's functions or classes: a name and a first value."""
    parameters = list(_parameters(callee, heap))
    # A descriptor that wraps a method may tell of the function's own signature.
    parameters = parameters[1:] if parameters and parameters[0].name == "self" else parameters
    passed = [each.arg for each in call.keywords]
    if not parameters or None in passed or any(isinstance(each, ast.Starred) for each in call.args):
        return
    yield from ((str(name), Passing.DROPPED) for name in passed)
    by_place = [each for each in parameters if each.kind <= each.VAR_POSITIONAL][: len(call.args)]
    if by_place and all(each.kind is not each.VAR_POSITIONAL for each in by_place) and by_place[-1].kind:
        yield by_place[-1].name, Passing.BY_NAME
    taken = {*passed, *(each.name for each in by_place)}
    optional = (each for each in parameters if each.default is not each.empty and each.kind and each.name[0] != "_")
    yield from ((each.name, _start_for(each)) for each in optional if each.name not in taken)
    if parameters[-1].kind is inspect.Parameter.VAR_KEYWORD:
        words = sorted({*values.near_names, *values.of_type(str)} - taken)
        yield from (
            (word, None) for word in words if re.fullmatch("[a-z][a-z_]+", word) and not keyword.iskeyword(word)
        )


def _parameters(callee: Any, heap: Heap) -> Iterator[inspect.Parameter]:
    """Yield its parameters, and for a class those of the base classes to which it hands its other keywords."""
    is_class = isinstance(callee, type)
    bases = [vars(base)["__init__"] for base in callee.__mro__ if "__init__" in vars(base)] if is_class else []
    for number, target in enumerate([callee, *bases[1:]]):
        module = sys.modules.get(getattr(target, "__module__", None) or "")
        if not heap.owns(getattr(module, "__file__", None) or "<>"):
            return
        try:
            parameters = list(inspect.signature(target).parameters.values())
        except (TypeError, ValueError):
            return
        yield from (each.replace(kind=max(each.kind, each.KEYWORD_ONLY)) if number else each for each in parameters)
        if not parameters or parameters[-1].kind is not inspect.Parameter.VAR_KEYWORD:
            return


def _start_for(parameter: inspect.Parameter) -> Any:
    default = parameter.default
    if type(default) in (bool, int, float, str, bytes, FunctionType) or isinstance(default, enum.Enum):
        return default
    kinds = re.findall(r"\w+", str(parameter.annotation))
    return next((SAMPLES[kind] for kind in kinds if kind in SAMPLES), None)


def simpler(value: Any) -> Iterator[Any]:
    """Yield values of the same type that are easier to read, the simplest first."""
    if type(value) in (int, float) and not -3 < value < 3 and abs(value) < LARGEST:
        steps = (1, 2, 3, 10, int(value / 2), int(float(f"{value:.1g}")), int(value) - (1 if value > 0 else -1))
        yield from (type(value)(each) for each in steps if abs(each) < abs(value))
    elif type(value) in (str, bytes, list, tuple):
        yield from _shorter(value)
    elif type(value) is dict:
        yield from ({other: item for other, item in value.items() if other != key} for key in value)
    if type(value) in (list, tuple, dict):
        for key, item in value.items() if type(value) is dict else enumerate(value):
            yield from (_replaced(value, (key,), each) for each in simpler(item))


def _shorter(value: Any) -> Iterator[Any]:
    """Yield the value without a half, then without a quarter, and so on. Text loses whole words."""
    parts = TOKEN.findall(value) if type(value) is str else value
    size = len(parts) // 2
    while size:
        for start in range(0, len(parts), size):
            rest = parts[:start] + parts[start + size :]
            yield "".join(rest) if type(value) is str else rest
        size //= 2
