"""Writes the source text of values that have no parts to look at, without running any of the project's code.

A name that needs an import is written as `\\0module:name\\0`.
"""

import datetime
import enum
import math
import re
from collections.abc import Callable
from functools import cache
from types import BuiltinFunctionType, FunctionType
from typing import Any

NAME = re.compile(r"\0([^:\0]*):([^\0]*)\0")
ADDRESS = re.compile(r"(?<= at )0x[0-9a-f]{6,}|(?<= id=')\d+")
LITERALS = frozenset({type(None), bool, int, float, complex, str, bytes})
# Types of the standard library whose `repr` is source text, by module.
SELF_SPELLING = {"decimal": {"Decimal"}, "fractions": {"Fraction"}, "uuid": {"UUID"}, "builtins": {"range", "slice"}}
MOMENTS = (datetime.datetime, datetime.date, datetime.time, datetime.timedelta, datetime.timezone)


def named(thing: Any) -> str:
    """Return the source text for a class or a function."""
    module, name = (
        type.__getattribute__(thing, "__module__") if isinstance(thing, type) else thing.__module__,
        thing.__qualname__,
    )
    if module == "builtins":
        return "type(None)" if name == "NoneType" else str(name)
    return f"\0{module}:{name.rpartition('<locals>.')[2]}\0"


def readable(source: str) -> str:
    return NAME.sub(r"\2", source)


def without_addresses(text: str) -> str:
    return ADDRESS.sub("...", text) if " at 0x" in text or " id='" in text else text


def atom(value: Any) -> str | None:
    """Return the source text of a value that has no parts to look at, or None if it is no such value."""
    kind: type = type(value)
    spell = speller(kind)
    return spell(value) if spell else None


@cache
def speller(kind: type) -> Callable[[Any], str] | None:
    if kind in LITERALS:
        return _integer if kind is int else _float if kind is float else repr
    if issubclass(kind, enum.Enum):
        return _member
    if issubclass(kind, type) or kind in (FunctionType, BuiltinFunctionType):
        return named
    module = str(kind.__module__)
    if kind.__name__ in SELF_SPELLING.get(module, ()):
        return lambda value: repr(value).replace(kind.__name__, named(kind), 1)
    if module.startswith("pathlib") and "Path" in kind.__name__:
        return lambda value: f"\0pathlib:{'Path' if kind.__name__ == 'PosixPath' else kind.__name__}\0({str(value)!r})"
    return _moment if kind in MOMENTS else _pattern if kind is re.Pattern else None


def _integer(value: int) -> str:
    return hex(value) if value.bit_length() > 4000 else repr(value)


def _float(value: float) -> str:
    return repr(value) if math.isfinite(value) else f"float('{value}')"


def _member(value: enum.Enum) -> str:
    name, kind = vars(value).get("_name_"), named(type(value))
    return f"{kind}.{name}" if name and name.isidentifier() else f"{kind}({value._value_!r})"


def _moment(value: object) -> str:
    return re.sub(r"\b(datetime|zoneinfo)\.(\w+)", "\0\\1:\\2\0", repr(value))


def _pattern(value: re.Pattern[Any]) -> str:
    return f"\0re:compile\0({value.pattern!r}{f', {value.flags}' if value.flags & ~re.UNICODE else ''})"
