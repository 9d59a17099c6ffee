"""Finds the project's function that a call goes to, where its name leaves no doubt."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from tracegate_validation.source.parsing import Source
from tracegate_validation.source.project import Project
from tracegate_validation.source.scopes import Scopes, scopes_of
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import is_private, last_name, nodes_in
from tracegate_validation.undo.usage import is_registered


class Callee(NamedTuple):
    function: Function
    # Whether the call leaves out the first parameter, which takes the object.
    is_bound: bool

    @property
    def positional(self) -> list[str]:
        """The parameters that the call's own positional arguments fill."""
        signature = self.function.args
        return [each.arg for each in (*signature.posonlyargs, *signature.args)][self.is_bound :]

    def is_given(self, name: str, call: ast.Call) -> bool:
        plain = [each for each in call.args if not isinstance(each, ast.Starred)]
        return name in self.positional[: len(plain)] or any(each.arg == name for each in call.keywords)


class Callees:
    """Answers for one side of the change. `sources` stand in for the project's files at their paths."""

    def __init__(self, project: Project, sources: Mapping[str, Source]) -> None:
        self._project = project
        self._sources = sources
        self._named = cache(self._definition)

    def _near(self, word: str) -> Iterator[Source]:
        yield from (source for source in self._sources.values() if word in source.text)
        yield from (each.source for each in self._project.mentioning(word) if each.source.path not in self._sources)

    def _definition(self, name: str) -> tuple[Function | ast.ClassDef, bool] | None:
        """Return the one function or class of this name, and whether it is a class's member."""
        found = [
            (node, isinstance(scopes.scope(node), ast.ClassDef))
            for source in {*self._near(f"def {name}"), *self._near(f"class {name}")}
            for scopes in [scopes_of(source)]
            for node in source.nodes
            if isinstance(node, Function | ast.ClassDef) and node.name == name
        ]
        return found[0] if len(found) == 1 and not is_registered(found[0][0]) else None

    def of(self, scopes: Scopes, call: ast.Call) -> Callee | None:
        match call.func:
            case ast.Attribute(value=ast.Call(func=ast.Name(id="super")), attr="__init__"):
                bases = getattr(scopes.owner(call), "bases", [])
                return self._constructor(last_name(bases[0]), is_bound=True) if len(bases) == 1 else None
            case ast.Attribute(value=owner, attr="__init__"):
                return self._constructor(last_name(owner), is_bound=False)
        function, is_member = self._named(last_name(call.func)) or (None, False)
        if function is None or not self._can_mean(scopes, call.func, is_member):
            return None
        if isinstance(function, ast.ClassDef):
            return self._constructor(function.name, is_bound=True)
        return Callee(function, is_member and "staticmethod" not in map(last_name, function.decorator_list))

    def _can_mean(self, scopes: Scopes, named: ast.expr, is_member: bool) -> bool:
        if is_member:
            return isinstance(named, ast.Attribute) and last_name(named.value) in {"self", "cls"}
        is_own = isinstance(named, ast.Name) and not scopes.bindings(named) and named.id not in scopes.imports
        top = scopes.dotted(named).partition(".")[0]
        is_imported = bool(scopes.dotted(named)) and (
            not top or self._project.place(top, scopes.source.path) is not None
        )
        return is_imported or (is_own and not scopes.dotted(named))

    def _constructor(self, name: str, is_bound: bool) -> Callee | None:
        owner, _ = self._named(name) or (None, False)
        found = (each for each in getattr(owner, "body", ()) if isinstance(each, Function) and each.name == "__init__")
        return next((Callee(each, is_bound) for each in found if not each.decorator_list), None)

    def is_always_given(self, scopes: Scopes, function: Function, parameter: str) -> bool:
        """Tell whether the function is private, and the product only ever calls it with this argument."""
        owner = scopes.scope(function)
        name = owner.name if isinstance(owner, ast.ClassDef) and function.name == "__init__" else function.name
        if not is_private(name) or self._named(name) is None:
            return False
        calls = [(scopes_of(each), call) for each in self._near(name) for call in _calls_of(scopes_of(each), name)]
        return bool(calls) and all(self._gives(home, call, parameter) for home, call in calls)

    def _gives(self, scopes: Scopes, call: ast.Call | None, parameter: str) -> bool:
        return bool(call and (callee := self.of(scopes, call)) and callee.is_given(parameter, call))


def _calls_of(scopes: Scopes, name: str) -> Iterator[ast.Call | None]:
    """Yield each call of the function or class, and None for each other use through which it may get called."""
    for node in scopes.source.nodes:
        if name in (getattr(node, "value", None), getattr(node, "asname", None) and getattr(node, "name", None)):
            yield None
        elif last_name(node) == name:
            yield from _calls_through(scopes, node)


def _calls_through(scopes: Scopes, mention: ast.AST) -> Iterator[ast.Call | None]:
    parent = scopes.parent.get(mention)
    if isinstance(parent, ast.ClassDef):
        yield from _calls_of_base(parent)
    elif not isinstance(parent, ast.Attribute) or parent.attr == "__init__":
        named = parent if isinstance(parent, ast.Attribute) else mention
        call = scopes.parent[named]
        yield call if isinstance(call, ast.Call) and call.func is named else None


def _calls_of_base(subclass: ast.ClassDef) -> Sequence[ast.Call | None]:
    """Without a constructor of its own, a subclass offers its base's to everyone."""
    own = [each for each in subclass.body if isinstance(each, Function) and each.name == "__init__"]
    if not own:
        return [None]
    return [node for node in nodes_in(own) if isinstance(node, ast.Call) and last_name(node.func) == "__init__"]
