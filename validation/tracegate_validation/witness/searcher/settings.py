"""Finds the settings that the differing statement reads, such as `settings.DEBUG`. Tests seldom try a second value."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from types import ModuleType
from typing import Any

from .scripts import Setting
from .spelling import Names
from .switching import Switch

MOST = 2


def settings_read(switch: Switch, names: Names) -> list[Setting]:
    """Return the switches and numbers that are attributes of a global object, or of one of the project's modules."""
    found = {}
    for module, name, attribute in _attributes_of_globals(switch) if not switch.needs_import else ():
        with suppress(Exception):
            owner = vars(module)[name]
            if _is_configuration(owner, switch) and type(value := getattr(owner, attribute)) in (bool, int, float):
                spelling = names.resolve(f"\0{module.__name__}:{name}\0.{attribute}")
                found[spelling] = Setting(owner, attribute, value, spelling)
    return list(found.values())[:MOST]


def _attributes_of_globals(switch: Switch) -> Iterator[tuple[ModuleType, str, str]]:
    for function in switch.altered:
        for node in ast.walk(function.node):
            match node:
                case ast.Attribute(value=ast.Name(id=name), attr=attribute) if node.lineno in switch.lines:
                    yield from [(switch.heap.modules[function.path], name, attribute)] * (attribute[0] != "_")


def _is_configuration(owner: Any, switch: Switch) -> bool:
    if type(owner) is ModuleType:
        return owner in switch.heap.modules.values()
    return not isinstance(owner, type)
