"""Reads a test far enough to tell whether it looks at anything, or only runs code."""

import ast
import re
from collections.abc import Sequence

from tracegate_validation.source.definitions import Definition, definitions
from tracegate_validation.source.modules import Modules, parameter_names
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import last_name, nodes_in

CHECKING = re.compile(r"(?i)assert|raise|warns|deprecated_call|fail|check|verify|expect|should|compare|snapshot|match")


def only_runs_code(modules: Modules, test_id: str) -> bool:
    """Tell whether neither the test nor a helper in its file checks anything. One that cannot be read may."""
    path, *names = test_id.partition("[")[0].split("::")
    module = modules.get(path) if path.endswith(".py") else None
    if module is None:
        return False
    found = _with_helpers(".".join(names), definitions(module.source))
    return bool(found) and not any(map(_checks, nodes_in(found)))


def _with_helpers(name: str, functions: Sequence[Definition]) -> list[Function]:
    """Return the function of this name, and the functions and fixtures that it reaches among the others."""
    found = [each.node for each in functions if each.qualified_name == name]
    for function in found:
        named = {last_name(node) for node in ast.walk(function)} | set(parameter_names(function))
        found += [each.node for each in functions if each.node.name in named and each.node not in found]
    return found


def _checks(node: ast.AST) -> bool:
    match node:
        case ast.Assert(test=ast.Constant(value=value)):
            return not value
        case ast.Call():
            return bool(CHECKING.search(last_name(node.func)))
    return isinstance(node, ast.Assert | ast.Raise)
