"""Tells whether the argument that a mutant drops only repeats the default of what is called."""

import ast
import inspect
from types import FrameType
from typing import NamedTuple

from .spelling import is_same
from .switching import Switch


class DroppedArgument(NamedTuple):
    call: ast.Call
    # Its keyword, or its place if it is the last positional one.
    slot: str | int
    value: ast.expr

    def repeats_default(self, frame: FrameType) -> bool:
        """Look at the callee as the call is about to be made. A value that may differ from call to call never does."""
        if not (_is_dotted(self.call.func) and _is_fixed(self.value, frame)):
            return False
        try:
            callee, value = (
                eval(compile(ast.Expression(each), "<argument>", "eval"), frame.f_globals, frame.f_locals)
                for each in (self.call.func, self.value)
            )
            parameters = inspect.signature(callee, follow_wrapped=False).parameters
            parameter = parameters[self.slot] if isinstance(self.slot, str) else list(parameters.values())[self.slot]
        except Exception:
            return False
        is_its_place = isinstance(self.slot, str) or parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        return is_its_place and is_same(value, parameter.default)


def dropped_argument(switch: Switch) -> DroppedArgument | None:
    """Return the one argument that the version lacks, if it differs in nothing else."""
    if len(switch.nodes) != 2 or not switch.lines:
        return None
    for ours, theirs in zip(*map(ast.walk, switch.nodes), strict=False):
        if isinstance(ours, ast.Call) and isinstance(theirs, ast.Call) and _count(ours) == _count(theirs) + 1:
            kept = {each.arg for each in theirs.keywords}
            lost = [
                DroppedArgument(ours, each.arg, each.value)
                for each in ours.keywords
                if each.arg and each.arg not in kept
            ]
            is_last = len(ours.args) > len(theirs.args) and _dumps(ours.args[:-1]) == _dumps(theirs.args)
            is_last = is_last and not any(isinstance(each, ast.Starred) for each in ours.args)
            return DroppedArgument(ours, len(theirs.args), ours.args[-1]) if is_last else next(iter(lost), None)
    return None


def _count(call: ast.Call) -> int:
    return len(call.args) + len(call.keywords)


def _dumps(nodes: list[ast.expr]) -> list[str]:
    return list(map(ast.dump, nodes))


def _is_dotted(node: ast.expr) -> bool:
    return _is_dotted(node.value) if isinstance(node, ast.Attribute) else isinstance(node, ast.Name)


def _is_fixed(node: ast.expr, frame: FrameType) -> bool:
    """Tell whether it is a literal, a built-in, or a constant by its name."""
    if isinstance(node, ast.Name | ast.Attribute) and _is_dotted(node):
        name = ast.unparse(node)
        is_built_in = name in frame.f_builtins and name not in frame.f_globals
        return name.partition(".")[0] not in frame.f_locals and (is_built_in or name.rpartition(".")[2].isupper())
    return isinstance(getattr(node, "operand", node), ast.Constant)
