"""Picks out the type checker's errors that are sure to fail at run time, and that concern the project's own names."""

import ast
import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import product

from tracegate_validation.references.comparison import BrokenUse, Comparison
from tracegate_validation.references.signatures import methods, misfit
from tracegate_validation.references.type_checker import Diagnostic
from tracegate_validation.source.classes import common_attributes, declared, members
from tracegate_validation.source.modules import module_name
from tracegate_validation.source.namespace import Namespace, dotted_name, imported_from
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import is_spread, last_name, nodes_in

WRONG_CALLS = frozenset(
    {
        *("missing-argument", "bad-argument-count", "unexpected-keyword"),
        *("bad-keyword-argument", "unexpected-positional-argument"),
    }
)
# A value is used as the kind of thing that it no longer is. The type may be one of several, so each of these counts
# only on an untouched line that names a function whose shape the change altered.
WRONG_USES = {
    "not-async": r"Type `.*` is not awaitable",
    "not-callable": r"Expected a callable, got `(?!None)",
    "bad-unpacking": r"Cannot unpack .* \(of size",
    "bad-index": r"Cannot index into `(Coroutine|(Async)?Generator|\()",
    "not-iterable": r"Type `(Coroutine|(Async)?Generator|\()",
    "missing-attribute": r"Object of class `(Coroutine|(Async)?Generator|FunctionType|MethodType)`",
    "unsupported-operation": r"`.*` is not supported between .*`(Coroutine\[|\(.*\) -> )",
    "redundant-condition": r"Function object ",
}
# An object lacks what a statement needs of it. Each pattern captures its class, or the attribute that cannot be set.
LOST_ABILITIES = {
    "bad-context-manager": r"Cannot use `(\w+)` as a context manager\n.* has no attribute `(\w+)`",
    "not-iterable": r"Type `(\w+)` is not (?:an )?(?:async )?iterable()",
    "bad-unpacking": r"Cannot unpack ([A-Z]\w*) \(of size()",
}
READ_ONLY = re.compile(r"(?:Cannot set field|Attribute) `(\w+)`.*(?:frozen|read-only property)", re.S)
ITERATION = frozenset({"__iter__", "__aiter__", "__getitem__"})
KINDS = {
    *(*WRONG_CALLS, *WRONG_USES, *LOST_ABILITIES, "read-only"),
    *("missing-import", "missing-module-attribute", "unknown-name", "unused-coroutine", "bad-instantiation"),
}
NO_ATTRIBUTE = re.compile(r"(?:Object of class|Class) `(?:[\w.]+\.)?(\w+)` has no (?:class )?attribute `(\w+)`")
KEEP_THE_SIGNATURE = frozenset({"staticmethod", "classmethod", "abstractmethod", "override", "final"})


def may_be_sure(error: Diagnostic) -> bool:
    """Say whether the error is of a kind that can be sure. A value that may be None is not."""
    return error.kind in KINDS and not error.message.startswith("Object of class `NoneType`")


class SureErrors:
    def __init__(self, comparison: Comparison) -> None:
        self._sides = comparison
        self._new, self._old = comparison.new, comparison.old

    def of(self, error: Diagnostic) -> Iterator[BrokenUse]:
        """Yield the use that the error shows to be broken, if it is sure to be."""
        if namespace := self._new.namespace(error.path):
            yield from self._reader(error)(error, namespace)

    def _reader(self, error: Diagnostic) -> Callable[[Diagnostic, Namespace], Iterator[BrokenUse]]:
        if error.kind in LOST_ABILITIES and re.match(LOST_ABILITIES[error.kind], error.message):
            return self._lost_ability
        if error.kind in WRONG_USES and re.match(WRONG_USES[error.kind], error.message):
            return self._wrong_use
        if error.kind == "missing-attribute":
            return self._module_attribute if " in module `" in error.message else self._attribute
        return {
            "missing-import": self._module,
            "missing-module-attribute": self._imported_name,
            "unknown-name": self._global_name,
            "read-only": self._read_only,
            "unused-coroutine": self._coroutine,
            "bad-instantiation": self._abstract_class,
            **dict.fromkeys(WRONG_CALLS, self._call),
        }.get(error.kind, lambda *_: iter(()))

    # Modules and their names

    def _module(self, error: Diagnostic, namespace: Namespace) -> Iterator[BrokenUse]:
        for node in _imports_at(namespace, error.line):
            for spelt in [imported_from(node)] if imported_from(node) else _quoted(error)[:1]:
                if missing := self._missing_part(spelt, error.path):
                    yield BrokenUse(error.path, error.line, missing)

    def _missing_part(self, spelt: str, importer: str) -> str | None:
        """As much of the module's name as it takes to reach what is missing, if that is the project's to provide."""
        parts = spelt.lstrip(".").split(".")
        level = len(spelt) - len(spelt.lstrip("."))
        place = self._new.modules.find("", importer, level) if level else None
        for count, part in enumerate(parts, 1):
            dotted = ".".join(parts[:count])
            if (inner := self._new.modules.find(dotted, importer, level)) is None:
                was = self._old.modules.find(dotted, importer, level)
                return "." * level + dotted if self._lacks_module(place, part, was, bool(level)) else None
            place = inner
        return None

    def _lacks_module(self, package: str | None, name: str, was: str | None, is_relative: bool) -> bool:
        namespace = self._new.namespace(self._new.modules.file_at(package or "") or "")
        # Only a regular package is wholly the project's. Anything else may be installed in production.
        if package is None or not (namespace or is_relative):
            return was is not None and not self._new.is_built(was)
        return not (namespace and namespace.makes_names) and not self._new.is_built(posixpath.join(package, name))

    def _imported_name(self, error: Diagnostic, namespace: Namespace) -> Iterator[BrokenUse]:
        name, module, *_ = (*_quoted(error), "", "")
        for node in _imports_at(namespace, error.line):
            if self._lacks(module, name, error.path):
                yield BrokenUse(error.path, error.line, dotted_name(imported_from(node), name))

    def _module_attribute(self, error: Diagnostic, namespace: Namespace) -> Iterator[BrokenUse]:
        name, module, *_ = _quoted(error)
        for node in _attributes_at(namespace, error, name):
            if self._lacks(module, name, error.path):
                yield BrokenUse(error.path, node.lineno, namespace.spelling(node) or f"{module}.{name}")

    def _lacks(self, module: str, name: str, importer: str) -> bool:
        place = self._new.place(module, importer)
        if place is None or self._new.may_have(place, name) or self._sides.new_classes.is_set_from_outside(name):
            return False
        path = self._new.modules.file_at(place)
        if path is None:
            return self._old.modules.has(posixpath.join(place, name))
        return self._sees_star_imports(path)

    def _sees_star_imports(self, path: str) -> bool:
        """Whether each `import *` in the file leads to a module of the project's whose names can be listed."""
        module = self._new.modules.get(path)
        stars = module.star_imports if module else []
        return all(self._lists_its_names(self._new.modules.find(each.module or "", path, each.level)) for each in stars)

    def _lists_its_names(self, place: str | None) -> bool:
        file = self._new.namespace(self._new.modules.file_at(place or "") or "")
        return file is not None and not file.makes_names and not file.computes_exports

    def _global_name(self, error: Diagnostic, namespace: Namespace) -> Iterator[BrokenUse]:
        name = _quoted(error)[0]
        is_used = any((node.id, node.lineno) == (name, error.line) for node in namespace.unbound())
        if is_used and self._sees_star_imports(error.path) and not self._is_injected(name):
            yield BrokenUse(error.path, error.line, name)

    def _is_injected(self, name: str) -> bool:
        """A framework may put a name among the built-ins, as gettext does. Then the base uses it unbound too."""
        in_use = any(
            node.id == name for each in self._old.mentioning(name) if "*" not in each.bound for node in each.unbound()
        )
        return in_use or self._sides.new_classes.is_set_from_outside(name)

    # Attributes of objects

    def _attribute(self, error: Diagnostic, namespace: Namespace) -> Iterator[BrokenUse]:
        for owner, name in NO_ATTRIBUTE.findall(error.message):
            for node in _attributes_at(namespace, error, name):
                is_absent = self._is_absent(owner, name) or self._is_absent_above(owner, node)
                if is_absent and (self._was_removed(owner, name) or self._never_was(owner, node)):
                    yield BrokenUse(error.path, node.end_lineno or error.line, f"{owner}.{name}", _first_line(error))

    def _is_absent(self, owner: str, name: str) -> bool:
        """Whether no instance can have it, be it of a subclass, or given the attribute by other code."""
        classes = self._sides.new_classes
        family = classes.family(owner)
        is_protocol = any(last_name(base) == "Protocol" for node in classes.named(owner) for base in node.bases)
        has_it = name in members(family) or classes.make_attributes(family) or classes.is_set_from_outside(name)
        return bool(classes.named(owner)) and not has_it and not is_protocol

    def _is_absent_above(self, owner: str, node: ast.Attribute) -> bool:
        """Whether it is asked of `super()`, and no second base can come next and supply it."""
        family = self._sides.new_classes.family(owner)
        is_super = isinstance(node.value, ast.Call) and last_name(node.value.func) == "super"
        return is_super and all(len(each.bases) < 2 for each in family)

    def _lost_ability(self, error: Diagnostic, namespace: Namespace) -> Iterator[BrokenUse]:
        """Yield an untouched `with`, loop or unpacking that a class of the project's no longer supports."""
        [(owner, method)] = re.findall(LOST_ABILITIES[error.kind], error.message)[:1]
        needed = ITERATION if error.kind == "not-iterable" else {method}
        family = self._sides.new_classes.family(owner)
        is_lost = family and self._sides.old_classes.named(owner) and needed.isdisjoint(members(family))
        if is_lost and self._is_old_code(error, namespace) and not self._is_guarded(error, namespace):
            yield BrokenUse(error.path, error.line, owner, _first_line(error))

    def _read_only(self, error: Diagnostic, namespace: Namespace) -> Iterator[BrokenUse]:
        """Yield an untouched assignment to what became a frozen field, or a property with no setter."""
        found = READ_ONLY.match(error.message)
        if found and self._is_old_code(error, namespace) and not self._is_guarded(error, namespace):
            has_setter = any(self._new.mentioning(f"@{found[1]}.setter"))
            if not has_setter and found[1] in members(self._sides.new_classes.near(found[1])):
                yield BrokenUse(error.path, error.line, found[1], _first_line(error))

    def _is_old_code(self, error: Diagnostic, namespace: Namespace) -> bool:
        is_old = self._sides.is_old(error.path, namespace.source.lines[error.line - 1])
        return is_old and bool(namespace.needed_at(ast.expr, error.line))

    def _is_guarded(self, error: Diagnostic, namespace: Namespace) -> bool:
        """Whether it stands in a `try` that may be there to find out what the object can do."""
        handlers = (each for node in namespace.needed_at(ast.Try, error.line) for each in node.handlers)
        return any("TypeError" in ast.dump(each) for each in handlers)

    def _was_removed(self, owner: str, name: str) -> bool:
        classes = self._sides.new_classes
        before = self._sides.old_classes.lineage(owner)
        if classes.is_plain(classes.family(owner)):
            return name in members(before)
        # The checker does not see what a mixin is combined with, and a library's class may assign the same attribute.
        is_mixin = classes.is_plain(classes.lineage(owner))
        return name in (declared if is_mixin else members)(before) and not self._sides.newly_quotes(name)

    def _never_was(self, owner: str, node: ast.Attribute) -> bool:
        """The checker names only the members of a union that lack it, so no other type may have it either."""
        classes = self._sides.new_classes
        if last_name(node.value) in {"self", "cls"} or not classes.is_plain(classes.family(owner)):
            return False
        is_exact = last_name(getattr(node.value, "func", node.value)) == owner
        return is_exact or node.attr not in common_attributes() | members(classes.near(node.attr))

    # Calls

    def _call(self, error: Diagnostic, namespace: Namespace) -> Iterator[BrokenUse]:
        callee = re.search(r"in function `([\w.]+)`", error.message)
        calls = namespace.needed_at(ast.Call, error.line)
        if callee and calls and self._has_that_signature(callee[1], calls, namespace):
            is_misread = error.kind == "missing-argument" and self._fits_an_instance(callee[1], calls)
            if not is_misread:
                yield BrokenUse(error.path, error.line, f"{_short_name(callee[1])}()", _first_line(error))

    def _fits_an_instance(self, callee: str, calls: list[ast.Call]) -> bool:
        """Tell whether a method's calls would be right on an instance, which a wrong annotation may call a class."""
        *_, owner, name = ("", *callee.split("."))
        found = filter(None, (methods([file]).get((owner, name)) for file in self._new.mentioning(f"def {name}")))
        pairs = list(product(found, (call for call in calls if last_name(call.func) == name)))
        return bool(pairs) and all(
            self._may_be_on_instance(call) and not misfit(call, each, False) for each, call in pairs
        )

    def _may_be_on_instance(self, call: ast.Call) -> bool:
        receiver = last_name(getattr(call.func, "value", call.func))
        return not (is_spread(call) or receiver == "cls" or self._sides.new_classes.named(receiver))

    def _has_that_signature(self, callee: str, calls: list[ast.Call], namespace: Namespace) -> bool:
        """A decorator or a framework may alter a signature, so then only an old call counts."""
        *_, owner, name = ("", *callee.split("."))
        source = namespace.source
        is_old = all(self._sides.is_old(source.path, source.lines[call.lineno - 1]) for call in calls)
        if owner == "object":
            return is_old and any(self._sides.new_classes.named(last_name(call.func)) for call in calls)
        if name in {"__init__", "__new__"}:
            return self._has_that_constructor(owner, is_old)
        functions = self._own_functions(callee, source.path)
        return bool(functions) and (is_old or all(map(_is_undecorated, functions)))

    def _has_that_constructor(self, owner: str, is_old_call: bool) -> bool:
        classes = self._sides.new_classes
        return bool(classes.named(owner)) and (is_old_call or classes.is_plain(classes.lineage(owner)))

    def _own_functions(self, callee: str, caller: str) -> list[Function]:
        """The checker gives a function's full name, or leaves out the module where that is the caller's own."""
        first, name = callee.partition(".")[0], callee.rpartition(".")[2]
        # A function beside an import of its name stands in for a library that may be missing only here.
        homes = (each for each in self._homes(first, name, caller) if not each.spelling(ast.Name(name)))
        return [node for each in homes for node in each.nodes if isinstance(node, Function) and node.name == name]

    def _homes(self, first: str, name: str, caller: str) -> list[Namespace]:
        near = self._new.mentioning(f"def {name}")
        if self._new.place(first, caller) is not None or first == module_name(caller):
            return list(near)
        return [each for each in near if first in each.bound and each.source.path == caller]

    def _coroutine(self, error: Diagnostic, namespace: Namespace) -> Iterator[BrokenUse]:
        for call in namespace.needed_at(ast.Call, error.line):
            name = last_name(call.func)
            if any(True for _ in self._new.mentioning(f"async def {name}")):
                yield BrokenUse(error.path, error.line, f"{name}()", _first_line(error))

    def _abstract_class(self, error: Diagnostic, namespace: Namespace) -> Iterator[BrokenUse]:
        name = _quoted(error)[0].rpartition(".")[2]
        lineage = self._sides.new_classes.lineage(name)
        # Without that metaclass, Python does not enforce `abstractmethod`.
        is_enforced = any(last_name(part) in {"ABC", "ABCMeta"} for part in nodes_in(lineage))
        if is_enforced and name in {last_name(call.func) for call in namespace.needed_at(ast.Call, error.line)}:
            yield BrokenUse(error.path, error.line, f"{name}()", _first_line(error))

    def _wrong_use(self, error: Diagnostic, namespace: Namespace) -> Iterator[BrokenUse]:
        if self._is_old_code(error, namespace):
            scopes: list[ast.stmt] = [*namespace.needed_at(ast.FunctionDef, error.line)]
            scopes += namespace.needed_at(ast.AsyncFunctionDef, error.line)
            around = scopes or namespace.needed_at(ast.stmt, error.line)
            names = {last_name(node) for node in nodes_in(around)} & self._reshaped
            if names:
                yield BrokenUse(error.path, error.line, min(names), _first_line(error))

    @cached_property
    def _reshaped(self) -> set[str]:
        """The functions that became or stopped being a coroutine, a generator or a property, or return other tuples."""
        old, new = (
            {_shape(node) for each in map(side.namespace, self._sides.changed) if each for node in each.nodes}
            for side in (self._old, self._new)
        )
        return {shape[0] for shape in old - new if shape}


def _shape(node: ast.AST) -> tuple[str, type, frozenset[object]] | None:
    if not isinstance(node, Function):
        return None
    traits: set[object] = {"property" for each in node.decorator_list if last_name(each).endswith("property")}
    for inner in ast.walk(node):
        if isinstance(inner, ast.Yield | ast.YieldFrom):
            traits.add("generator")
        elif isinstance(inner, ast.Return) and isinstance(inner.value, ast.Tuple):
            traits.add(len(inner.value.elts))
    return node.name, type(node), frozenset(traits)


def _is_undecorated(node: Function) -> bool:
    return KEEP_THE_SIGNATURE.issuperset(map(last_name, node.decorator_list))


def _short_name(callee: str) -> str:
    """A function's own name, or for a constructor that of its class."""
    *_, owner, name = ("", *callee.split("."))
    return owner if name in {"__init__", "__new__"} else name


def _imports_at(namespace: Namespace, line: int) -> list[ast.Import | ast.ImportFrom]:
    return [*namespace.needed_at(ast.Import, line), *namespace.needed_at(ast.ImportFrom, line)]


def _attributes_at(namespace: Namespace, error: Diagnostic, name: str) -> list[ast.Attribute]:
    nodes = namespace.needed_at(ast.Attribute, error.last_line)
    return [node for node in nodes if node.attr == name and isinstance(node.ctx, ast.Load)]


def _quoted(error: Diagnostic) -> list[str]:
    return re.findall(r"`([^`]*)`", _first_line(error)) or [""]


def _first_line(error: Diagnostic) -> str:
    return error.message.partition("\n")[0]
