"""Turns one call of a function, as it begins, into a script that makes that call alone."""

import ast
import copy
import keyword
import re
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from .atoms import LITERALS, atom
from .scripts import Script, as_optional
from .snapshots import Camera, attributes
from .spelling import Names, UnwritableError
from .switching import Altered, names_in
from .values import SAMPLES

LARGEST_COPY = 1500
# How special methods are called, with the receiver first.
OPERATORS = {
    "__len__": "len({})", "__str__": "str({})", "__repr__": "repr({})", "__bool__": "bool({})", "__next__": "next({})",
    "__iter__": "list({})", "__reversed__": "list(reversed({}))", "__getitem__": "{}[{}]", "__setitem__": "{}[{}] = {}",
    "__delitem__": "del {}[{}]", "__contains__": "{1} in {0}", "__getattr__": "getattr({}, {})", "__eq__": "{} == {}",
    "__ne__": "{} != {}", "__lt__": "{} < {}", "__le__": "{} <= {}", "__gt__": "{} > {}", "__ge__": "{} >= {}",
    "__add__": "{} + {}", "__sub__": "{} - {}", "__mul__": "{} * {}", "__or__": "{} | {}", "__and__": "{} & {}",
}  # fmt: skip


class CallWriter:
    """Writes the call down before the function can alter its arguments."""

    def __init__(self, function: Altered, frame: FrameType, names: Names, may_set: bool) -> None:
        self._may_set = may_set
        self._function = function
        self._module = frame.f_globals["__name__"]
        self._arguments = dict(frame.f_locals)
        self._names = names
        self._lines: list[str] = []
        self._objects: dict[str, Any] = {}
        # Lines that set an attribute to the value that it has, so that a search can try another.
        self._settings: list[str] = []

    def script(self, test: str) -> Script:
        call = self._call()
        if isinstance(self._function.node, ast.AsyncFunctionDef):
            yields = any(isinstance(node, ast.Yield) for node in ast.walk(self._function.node))
            call = f"[item async for item in {call}]" if yields else f"await {call}"
        camera = Camera(LARGEST_COPY)
        camera.take(list(self._objects.values()))
        copies = _copied(self._objects) if camera.left > 0 else None
        settings = as_optional(ast.parse("\n".join(self._settings)).body) if copies and self._may_set else []
        body = [*ast.parse("\n".join(self._lines)).body, *settings, *ast.parse(call).body]
        script = Script(body, self._names, copies or self._objects, test)
        script.copied = list(copies or ())
        return script

    def _call(self) -> str:
        node, parents = self._function.node, self._function.parents
        decorators = {name for decorator in node.decorator_list for name in names_in(decorator)}
        if not parents and node.name == "__getattr__":
            return self._names.resolve(_lookup_in(self._module)).format(self._passed(0))
        if not all(isinstance(scope, ast.ClassDef) for scope in parents) or re.fullmatch(r"__.*[^_]_?", node.name):
            raise UnwritableError(node.name)
        if not parents or "staticmethod" in decorators:
            return (
                f"{self._names.resolve(chr(0) + f'{self._module}:{self._function.name}' + chr(0))}({self._passed(0)})"
            )
        first = self._arguments[[*node.args.posonlyargs, *node.args.args][0].arg]
        if node.name in ("__init__", "__new__"):
            return f"{self._written(first if isinstance(first, type) else type(first))}({self._passed(1)})"
        receiver = self._name(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", parents[-1].name).lower().strip("_"), first)
        if receiver in self._objects:
            self._settings = list(self._setting_lines(receiver, first))
        return self._method_call(receiver, decorators)

    def _method_call(self, receiver: str, decorators: set[str]) -> str:
        name = self._function.node.name
        if "setter" in decorators:
            return f"{receiver}.{name} = {self._passed(1)}"
        if any("property" in decorator.lower() for decorator in decorators):
            return f"{receiver}.{name}"
        if name in OPERATORS:
            return OPERATORS[name].format(receiver, *self._each_passed(1))
        return f"{receiver}{'' if name == '__call__' else f'.{name}'}({self._passed(1)})"

    def _setting_lines(self, receiver: str, value: Any) -> Iterator[str]:
        read = names_in(self._function.node)
        for name, item in attributes(value).items():
            if name in read and not name.startswith("_") and type(item) in LITERALS:
                yield from (f"{receiver}.{name} = {source}" for source in filter(None, [self._names.written(item)]))

    def _passed(self, skipped: int) -> str:
        return ", ".join(self._each_passed(skipped))

    def _each_passed(self, skipped: int) -> Iterator[str]:
        """Yield the arguments. One that has its literal default is left out."""
        signature, given = self._function.node.args, self._arguments
        positional = [*signature.posonlyargs, *signature.args]
        defaults = [*[None] * (len(positional) - len(signature.defaults)), *signature.defaults]
        rest = given[signature.vararg.arg] if signature.vararg else ()
        pairs = [
            *zip(positional, defaults, strict=True),
            *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
        ]
        named = []
        for parameter, default in pairs[skipped:]:
            name = parameter.arg
            if parameter in positional and (default is None or rest or parameter in signature.posonlyargs):
                yield self._name(name, given[name])
            elif default is None or not self._is_default(default, given[name]):
                named.append(f"{name}={self._name(name, given[name])}")
        yield from (self._name("item", value) for value in rest)
        yield from named
        options = given[signature.kwarg.arg] if signature.kwarg else {}
        yield from (f"{name}={self._name(name, value)}" for name, value in options.items())

    def _is_default(self, default: ast.expr, value: Any) -> bool:
        if isinstance(default, ast.Name):
            return vars(sys.modules[self._module]).get(default.id, default) is value
        return ast.unparse(default) == ("()" if type(value) is tuple and not value else atom(value))

    def _written(self, value: Any) -> str:
        if (source := self._names.written(value)) is None:
            raise UnwritableError
        return source

    def _name(self, name: str, value: Any) -> str:
        """Return the text for an argument. One that can be altered gets a name, so that its later state is seen."""
        source = self._names.written(value)
        if source and (atom(value) or type(value) is tuple):
            return source
        while name in self._names.values or name in self._objects or keyword.iskeyword(name) or self._is_bound(name):
            name += "_"
        if source:
            self._lines.append(f"{name} = {source}")
        else:
            self._objects[name] = value
        return name

    def _is_bound(self, name: str) -> bool:
        return any(line.startswith(f"{name} = ") for line in self._lines) or name in (
            "list",
            "len",
            "str",
            "set",
            "type",
        )


def _lookup_in(module: str) -> str:
    return f"getattr(\0{module}:\0, {{}})"


def sample_call(function: Altered, module: str, names: Names, test: str) -> Script:
    """Write a call of a module's function, with a sample of its annotated type for each parameter that needs one."""
    signature = function.node.args
    required = [*signature.posonlyargs, *signature.args][: -len(signature.defaults) or None]
    if function.parents or isinstance(function.node, ast.AsyncFunctionDef):
        raise UnwritableError(function.name)
    passed = ", ".join(repr(SAMPLES[getattr(each.annotation, "id", "")]) for each in required)
    if function.name == "__getattr__":
        call = _lookup_in(module).format(passed)
    else:
        call = f"\0{module}:{function.name}\0({passed})"
    return Script(ast.parse(names.resolve(call)).body, names, {}, test)


def _copied(objects: dict[str, Any]) -> dict[str, Any] | None:
    try:
        return copy.deepcopy(objects)
    except Exception:
        return None
