"""Finds the code that may only run on another operating system, or with another version of Python or a library."""

import ast
import os
import platform
import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from tracegate_validation.source.parsing import Source
from tracegate_validation.source.scopes import Scopes, scopes_of
from tracegate_validation.source.syntax import is_constant, last_name

# The tests run on the gate's own system, but perhaps under another Python.
KNOWN_HERE = {"sys.platform": sys.platform, "os.name": os.name, "platform.system": platform.system()}
FACT = re.compile(r"sys\.(version_info|platform|implementation|hexversion)\b.*|os\.name|platform\.\w+")
# Flags from another file, where there is only the name to go by.
FLAG = re.compile(
    r"_*((IS|ON)_)?(WIN|WIN32|WINDOWS|MACOS|OSX|DARWIN|LINUX|POSIX|CYGWIN|PYPY"
    r"|(PY_?[23]|(DJANGO|PYDANTIC|SQLALCHEMY|NUMPY|PANDAS)_?V?\d)[\d_]*(_PLUS)?)"
)
LIBRARY_VERSION = re.compile(r"\w+(\.version)?\.(VERSION|__version(_info)?__|version_info)")
IMPORT_ERRORS = frozenset({"ImportError", "ModuleNotFoundError"})
PLAIN = (ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Slice, ast.Subscript, ast.Compare, ast.BoolOp, ast.UnaryOp)
MAX_DEPTH = 20
EITHER = frozenset({True, False})


@lru_cache(maxsize=16)
def platform_blocks(source: Source) -> list[range]:
    """Return the lines of each block that a platform check may keep from running here."""
    scopes = scopes_of(source)
    branches = (node for node in scopes.parent if isinstance(node, ast.If))
    blocks = (block for node in branches for block in _blocks_ruled_out(scopes, node) if block)
    return [range(_first_line(block[0]), (block[-1].end_lineno or 0) + 1) for block in blocks]


@lru_cache(maxsize=16)
def platform_test_lines(source: Source) -> frozenset[int]:
    """Return the lines of the `if` statements that go only one way in a run, since the platform decides them."""
    scopes = scopes_of(source)
    branches = (node for node in scopes.parent if isinstance(node, ast.If))
    return frozenset(node.lineno for node in branches if is_platform_test(scopes, node.test))


def is_skipped_here(scopes: Scopes, node: ast.AST) -> bool:
    """Tell whether a platform check in the same expression may keep the node from being evaluated."""
    return any(_may_skip(scopes, parent, part) for part, parent in pairwise((node, *scopes.ancestors(node))))


def _may_skip(scopes: Scopes, parent: ast.AST, part: ast.AST) -> bool:
    if isinstance(parent, ast.IfExp) and part is not parent.test:
        return (part is parent.orelse) in _forced(scopes, parent.test)
    if isinstance(parent, ast.BoolOp) and not is_platform_test(scopes, part):
        others = (value for value in parent.values if value is not part)
        return any(_forced(scopes, value) == {isinstance(parent.op, ast.Or)} for value in others)
    return False


def is_platform_test(scopes: Scopes, node: ast.AST) -> bool:
    """Tell whether the platform alone decides the expression's value."""
    leaves = list(_leaves(scopes, node, 0))
    return bool(leaves) and all(leaves)


def _leaves(scopes: Scopes, node: ast.AST, depth: int) -> Iterator[bool]:
    """For each part of the expression that is no literal, tell whether it is a fact about the platform."""
    if depth > MAX_DEPTH:
        yield False
    elif _is_fact(scopes, node):
        yield True
    elif (parts := _parts(scopes, node)) is None:
        yield False
    else:
        yield from (leaf for part in parts for leaf in _leaves(scopes, part, depth + 1))


def _is_fact(scopes: Scopes, node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="hasattr"), args=[module, ast.Constant()]):
            return scopes.dotted(module) in sys.stdlib_module_names - {"sys"}
        case ast.Name() if scopes.bindings(node):
            return _tells_what_is_installed(scopes, node)
    dotted = scopes.dotted(node)
    is_version = LIBRARY_VERSION.fullmatch(dotted) and scopes.is_library(node)
    return bool(dotted and (is_version or FACT.fullmatch(dotted) or FLAG.fullmatch(last_name(node))))


def _tells_what_is_installed(scopes: Scopes, name: ast.Name) -> bool:
    """Tell whether the name is a flag that a module sets by trying an import, as in `HAS_YAML = False`."""
    bindings, values = scopes.bindings(name), scopes.values(name)
    if len(values) != len(bindings) or not all(is_constant(value, True, False, None) for value in values):
        return False
    if any(scopes.scope(each) is not scopes.source.tree for each in bindings):
        return False
    tries = (node for each in bindings for node in scopes.ancestors(each) if isinstance(node, ast.Try))
    return any(map(expects_import_error, tries))


def expects_import_error(node: ast.Try) -> bool:
    """Tell whether the `try` catches failed imports, and nothing else."""
    caught = [{last_name(part) for part in ast.walk(each.type or ast.Pass())} - {""} for each in node.handlers]
    return bool(caught) and all(names and names <= IMPORT_ERRORS for names in caught)


def _parts(scopes: Scopes, node: ast.AST) -> list[ast.expr] | None:
    match node:
        case ast.Call(func=function, keywords=[]):
            return [function, *node.args]
        case ast.Attribute(value=value, attr="startswith" | "lower"):
            return [value]
        case ast.Name():
            return [assigned] if (assigned := scopes.only_value(node)) else None
    children = ast.iter_child_nodes(node)
    return [child for child in children if isinstance(child, ast.expr)] if isinstance(node, PLAIN) else None


def _forced(scopes: Scopes, test: ast.expr) -> frozenset[bool]:
    """Return the outcomes that the platform may force on a condition: both if it decides, and we cannot tell how."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return frozenset(not outcome for outcome in _forced(scopes, operand))
        case ast.BoolOp(op=operator, values=values):
            return _forced_together([_forced(scopes, value) for value in values], isinstance(operator, ast.Or))
    if not is_platform_test(scopes, test):
        return frozenset()
    if not _is_fact(scopes, test) and (value := scopes.only_value(test)):
        return _forced(scopes, value)
    outcome = _outcome(scopes, test)
    return EITHER if outcome is None else frozenset({outcome})


def _forced_together(operands: list[frozenset[bool]], deciding: bool) -> frozenset[bool]:
    """One operand is enough to force the `deciding` outcome of `and` or `or`. The other takes them all."""
    is_forced = {deciding: any, not deciding: all}
    return frozenset(outcome for outcome in EITHER if is_forced[outcome](outcome in each for each in operands))


def _outcome(scopes: Scopes, test: ast.expr) -> bool | None:
    match test:
        case ast.Compare(left=left, ops=[operator], comparators=[right]) if here := _name_here(scopes, left):
            if isinstance(operator, ast.Eq | ast.NotEq | ast.In | ast.NotIn) and (names := _strings(right)):
                return (here in names) == isinstance(operator, ast.Eq | ast.In)
        case ast.Call(func=ast.Attribute(value=left, attr="startswith"), args=[right]):
            if (here := _name_here(scopes, left)) and (names := _strings(right)):
                return here.startswith(names)
    return None


def _name_here(scopes: Scopes, node: ast.expr) -> str | None:
    return KNOWN_HERE.get(scopes.dotted(node.func if isinstance(node, ast.Call) else node))


def _strings(node: ast.expr) -> tuple[str, ...]:
    return tuple(str(each.value) for each in ast.walk(node) if isinstance(each, ast.Constant))


def _blocks_ruled_out(scopes: Scopes, node: ast.If) -> Iterator[list[ast.stmt]]:
    forced = _forced(scopes, node.test)
    if False in forced and node.body[0].lineno > node.lineno:
        yield node.body
    if True in forced:
        yield node.orelse
        if isinstance(node.body[-1], ast.Return | ast.Raise):
            yield scopes.following(node)


def _first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
