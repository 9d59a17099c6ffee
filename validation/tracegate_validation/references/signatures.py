"""Tells whether a call fits a method's signature, without running either."""

import ast
from collections.abc import Iterable
from inspect import Parameter, Signature

from tracegate_validation.source.namespace import Namespace
from tracegate_validation.source.scopes import defaults
from tracegate_validation.source.statements import Function, form
from tracegate_validation.source.syntax import is_spread


def methods(files: Iterable[Namespace | None]) -> dict[tuple[str, str], Function]:
    """Return the methods by class and name. A decorator may alter a signature, so those with one are left out."""
    classes = (node for file in filter(None, files) for node in file.nodes if isinstance(node, ast.ClassDef))
    return {(owner.name, node.name): node for owner in classes for node in _plain_methods(owner)}


def _plain_methods(owner: ast.ClassDef) -> list[Function]:
    functions = (node for node in owner.body if isinstance(node, Function))
    return [node for node in functions if not (node.decorator_list or node.name.startswith("__"))]


def is_called_differently(old: Function, new: Function) -> bool:
    return type(old) is not type(new) or form(old.args) != form(new.args)


def misfit(call: ast.Call, method: Function, is_discarded: bool) -> str | None:
    """Say what is wrong with a call of the method on an instance, if anything surely is."""
    if is_discarded and isinstance(method, ast.AsyncFunctionDef):
        return "is now a coroutine, and this call does not await it"
    if is_spread(call):
        return None
    try:
        _signature(method.args).bind("self", *call.args, **{str(each.arg): each for each in call.keywords})
    except TypeError as error:
        return f"no longer takes these arguments: {error}"
    return None


def _signature(arguments: ast.arguments) -> Signature:
    by_kind = {
        Parameter.POSITIONAL_ONLY: arguments.posonlyargs,
        Parameter.POSITIONAL_OR_KEYWORD: arguments.args,
        Parameter.VAR_POSITIONAL: [arguments.vararg] if arguments.vararg else [],
        Parameter.KEYWORD_ONLY: arguments.kwonlyargs,
        Parameter.VAR_KEYWORD: [arguments.kwarg] if arguments.kwarg else [],
    }
    given = defaults(arguments)
    return Signature(
        [
            Parameter(each.arg, kind, default=given.get(each, Parameter.empty))
            for kind in by_kind
            for each in by_kind[kind]
        ]
    )
