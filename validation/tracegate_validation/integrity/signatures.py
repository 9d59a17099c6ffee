"""Compares a callable's parameters before and after a change, and spells calls to either version alike."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import TypeVar

from tracegate_validation.source import scopes
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import is_constant, last_name

Value = TypeVar("Value")
# A field of a dataclass or a model that has one of these options may be left out.
OPTIONAL_FIELD = frozenset({"default", "default_factory", "db_default", "server_default", "null", "nullable"})


@dataclass(frozen=True)
class Signature:
    """The parameters that a caller fills in, so without `self`."""

    positional: tuple[str, ...]
    keyword_only: tuple[str, ...]
    defaults: Mapping[str, ast.expr]
    takes_any_keyword: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.positional, *self.keyword_only)

    @property
    def required(self) -> set[str]:
        return set(self.names) - self.defaults.keys()

    def bind(self, args: Sequence[Value], keywords: Mapping[str, Value]) -> dict[str, Value] | None:
        """Return the arguments by name, or None if the call does not fit."""
        bound = dict(zip(self.positional, args, strict=False)) | dict(keywords)
        return bound if len(bound) == len(args) + len(keywords) and self.required <= bound.keys() else None


def signature_of(node: ast.AST, is_member: bool = False) -> Signature | None:
    """Return the signature of a function, or of a class by its `__init__` or else its annotated fields."""
    if isinstance(node, Function):
        takes_self = is_member and "staticmethod" not in map(last_name, node.decorator_list)
        positional = [parameter.arg for parameter in (*node.args.posonlyargs, *node.args.args)][takes_self:]
        keyword_only = tuple(parameter.arg for parameter in node.args.kwonlyargs)
        return Signature(tuple(positional), keyword_only, defaults(node.args), node.args.kwarg is not None)
    return _of_class(node) if isinstance(node, ast.ClassDef) else None


def _of_class(node: ast.ClassDef) -> Signature | None:
    if constructor := next((part for part in node.body if getattr(part, "name", "") == "__init__"), None):
        return signature_of(constructor, is_member=True)
    fields = {last_name(part.target): part.value for part in node.body if isinstance(part, ast.AnnAssign)}
    return Signature(tuple(fields), (), {name: value for name, value in fields.items() if value and is_default(value)})


def defaults(node: ast.arguments) -> dict[str, ast.expr]:
    """Return each parameter's default, by name."""
    return {parameter.arg: default for parameter, default in scopes.defaults(node).items()}


def is_default(value: ast.expr) -> bool:
    """Tell whether what a class assigns to a field is a default, and not only a description such as `Field(gt=0)`."""
    if not isinstance(value, ast.Call):
        return True
    options = (keyword.arg for keyword in value.keywords if not is_constant(keyword.value, False))
    has_literal = any(isinstance(arg, ast.Constant) and arg.value is not ... for arg in value.args)
    return has_literal or not OPTIONAL_FIELD.isdisjoint(options)


@dataclass(frozen=True)
class SignatureChange:
    """One callable's signature on the base, and in the work tree."""

    old: Signature
    new: Signature

    @property
    def is_change(self) -> bool:
        old, new = ((each.positional, each.keyword_only, each.required) for each in (self.old, self.new))
        return old != new

    @cached_property
    def old_names(self) -> dict[str, str]:
        """The earlier name of each parameter that was renamed where it stands."""
        pairs = zip(self.old.names, self.new.names, strict=True) if len(self.old.names) == len(self.new.names) else ()
        return {now: was for was, now in pairs if was not in self.new.names and now not in self.old.names}

    @cached_property
    def added(self) -> set[str]:
        """The new parameters that every call must now fill."""
        return self.new.required - set(self.old.names) - self.old_names.keys()

    @cached_property
    def removed(self) -> set[str]:
        return set(self.old.names) - set(self.new.names) - set(self.old_names.values())

    @property
    def shared(self) -> list[str]:
        """The positional parameters that both versions have, with the names and the order of the base."""
        return [name for name in self.old.positional if name not in self.removed]

    def lost_default(self, name: str) -> ast.expr | None:
        """Return the base's default for a parameter that is now required."""
        return self.old.defaults.get(name) if name in self.new.required else None


def by_position(
    names: Sequence[str], args: list[Value], keywords: dict[str, Value]
) -> tuple[list[Value], dict[str, Value]]:
    """Return the arguments for parameters of these names, with as few keywords as can be."""
    moved = list(takewhile(keywords.__contains__, names[len(args) :]))
    return args + [keywords[name] for name in moved], {name: keywords[name] for name in keywords.keys() - moved}
