"""Writes live values as source text, and keeps the imports that the text needs."""

import builtins
import inspect
import io
import os
import sys
import tempfile
from collections import Counter, OrderedDict, defaultdict, deque
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, Generic

from .atoms import NAME, atom, named
from .limits import Abandoned, Limits
from .snapshots import MACHINERY, Camera, attributes, differences

LONGEST = 1500
DEEPEST = 4
HEAP_TYPE, IMMUTABLE_TYPE = 1 << 9, 1 << 8
SEEN_THROUGH = (object, dict, list, tuple, str, bytes, int, float, Generic, SimpleNamespace, io.StringIO, io.BytesIO)


class UnwritableError(Exception):
    """The value cannot be written as source text."""


class Names:
    """The names that a script can use: those of its test's module, and the imports that were added to them."""

    def __init__(self, known: dict[str, Any], secrets: list[str], limits: Limits | None) -> None:
        # Without them, no constructor is run to see whether it builds an equal object.
        self._limits = limits
        self.values = dict(known)
        self.imports: dict[str, str] = {}
        # Text that belongs to this run or this machine, and so must never be varied or written into a test.
        self._private = [*secrets, tempfile.gettempdir() + os.sep]

    def resolve(self, source: str) -> str:
        """Return the source with each marked name made usable."""
        return NAME.sub(lambda found: self._name_for(found[1], found[2]), source)

    def _name_for(self, module: str, path: str) -> str:
        if not path:
            return self._module_name(module)
        first, dot, rest = path.partition(".")
        value = vars(sys.modules[module]).get(first) if module in sys.modules else None
        if value is None:
            raise UnwritableError(path)
        name = first
        while self.values.get(name, vars(builtins).get(name, value)) is not value:
            name += "_"
        if name not in self.values:
            self.values[name] = value
            self.imports[name] = f"from {_shortest(module, first)} import {first}" + f" as {name}" * (name != first)
        return name + dot + rest

    def _module_name(self, module: str) -> str:
        name = module.rpartition(".")[2]
        while self.values.get(name, sys.modules[module]) is not sys.modules[module]:
            name += "_"
        if name not in self.values:
            self.values[name] = sys.modules[module]
            self.imports[name] = f"import {module}" + f" as {name}" * (name != module)
        return name

    def add_imports(self, imports: dict[str, str]) -> None:
        """Take over the imports that a fork added."""
        for line in imports.values():
            exec(line, self.values)
        self.imports |= imports

    def is_private(self, text: str | bytes) -> bool:
        return any(part in os.fsdecode(text) for part in self._private)

    def written(self, value: Any) -> str | None:
        """Return source text that builds an equal value, if there is any. This may run the project's constructors."""
        try:
            source = self._write(value, 0)
        except Exception:
            return None
        return source if len(source) <= LONGEST and not self.is_private(source.encode(errors="replace")) else None

    def _write(self, value: Any, depth: int) -> str:
        if (text := atom(value)) is not None:
            source = self.resolve(text)
            if callable(value) and eval(source, self.values) is not value:
                raise UnwritableError(text)
            return source
        if depth > DEEPEST:
            raise UnwritableError
        return self._container(value, depth + 1) or self._object(value, depth + 1)

    def _container(self, value: Any, depth: int) -> str | None:
        kind = type(value)
        if kind not in (dict, OrderedDict, Counter, defaultdict, list, tuple, set, frozenset, deque):
            return None
        if len(value) > 60:
            raise UnwritableError
        if isinstance(value, dict):
            pairs = (f"{self._write(key, depth)}: {self._write(item, depth)}" for key, item in value.items())
            text = f"{{{', '.join(pairs)}}}"
            factory = f"{self._write(value.default_factory, depth)}, " if isinstance(value, defaultdict) else ""
            return text if kind is dict else f"{self.resolve(named(kind))}({factory}{text})"
        items = [self._write(item, depth) for item in value]
        if kind in (set, frozenset):
            text = f"{{{', '.join(sorted(items))}}}" if items else ""
            return text if kind is set and text else f"{kind.__name__}({text})"
        text = f"({', '.join(items)}{',' * (len(items) == 1)})" if kind is tuple else f"[{', '.join(items)}]"
        return f"{self.resolve(named(deque))}({text}, {value.maxlen})" if kind is deque else text

    def _object(self, value: Any, depth: int) -> str:
        """Guess at a call of its class, and keep the guess only if it builds the same state."""
        if self._limits is None or not _shows_its_state(type(value)):
            raise UnwritableError
        name, camera = self._write(type(value), depth), Camera(3000)
        state = camera.take(value)
        if camera.left < 0:
            raise UnwritableError
        for guess in (self._no_arguments, self._by_attributes, self._by_contents):
            with suppress(Exception, Abandoned), self._limits.guarding():
                source = f"{name}({guess(value, depth)})"
                if not next(differences(state, Camera(3000).take(eval(source, self.values))), None):
                    return source
        raise UnwritableError

    def _no_arguments(self, value: Any, depth: int) -> str:
        return ""

    def _by_attributes(self, value: Any, depth: int) -> str:
        stored = attributes(value) | (value._asdict() if isinstance(value, tuple) else {})  # type: ignore[attr-defined]
        stored = {name.rpartition("__")[2].lstrip("_"): item for name, item in stored.items()} | stored
        arguments = []
        for name, parameter in inspect.signature(type(value)).parameters.items():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) or name not in stored:
                continue
            if parameter.default is parameter.empty and parameter.kind is not parameter.KEYWORD_ONLY:
                arguments.append(self._write(stored[name], depth))
            elif not is_same(stored[name], parameter.default):
                arguments.append(f"{name}={self._write(stored[name], depth)}")
        return ", ".join(arguments)

    def _by_contents(self, value: Any, depth: int) -> str:
        if hasattr(value, "getvalue"):
            return self._write(value.getvalue(), depth) if value.tell() == 0 else "None, None, None"
        base: Any = next(
            each for each in (dict, list, tuple, set, bytes, int, float, str, object) if isinstance(value, each)
        )
        if base is object and not any("__str__" in vars(each) for each in type(value).__mro__[:-1]):
            raise UnwritableError
        return self._write(str(value) if base is object else base(value), depth)


def _shows_its_state(kind: type) -> bool:
    """Tell whether a snapshot has all of such an object. Nothing else would show that a copy is like it."""
    if kind in SEEN_THROUGH:
        return True
    native = (base for base in kind.__mro__ if base.__flags__ & (HEAP_TYPE | IMMUTABLE_TYPE) != HEAP_TYPE)
    is_machinery = str(kind.__module__).startswith((*MACHINERY, "unittest"))
    return not is_machinery and all(base in SEEN_THROUGH or issubclass(base, BaseException) for base in native)


def is_same(value: Any, other: Any) -> bool:
    return value is other or (atom(value) is not None and atom(value) == atom(other))


def _shortest(module: str, name: str) -> str:
    """Return the outermost package that offers the module's `name`."""
    parts, value = module.split("."), vars(sys.modules[module])[name]
    packages = (".".join(parts[:count]) for count in range(1, len(parts) + 1))
    return next(each for each in packages if getattr(sys.modules.get(each), "__dict__", {}).get(name) is value)
