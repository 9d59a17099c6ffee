"""Recognises values that only tune a library, such as a timeout, a buffer's size or a column's index."""

import ast
import re
from collections.abc import Callable

from tracegate_validation.mutation.edit import Edit
from tracegate_validation.source.scopes import Scopes, defaults, targets
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import is_constant, last_name

SETTING = re.compile(
    r"(\w+_)?(timeout|backoff(_factor)?|jitter|workers|concurrency|(poll|ping|retry|check)_(interval|delay))(_m?s|_seconds)?"
    r"|(\w+_)?(buf|buffer|chunk|batch|pool|block)_?size|buffering|compresslevel|pool_\w+|max_overflow|backlog"
    r"|indent|flush|daemon|echo|thread_name_prefix"
)
# The positions of settings that are seldom passed by keyword, by the callee's last name.
POSITIONS = {
    **dict.fromkeys(("wait", "settimeout", "listen", "ThreadPoolExecutor", "ProcessPoolExecutor", "Pool"), 0),
    **dict.fromkeys(("token_bytes", "token_hex", "token_urlsafe", "iter_content", "recv", "timeout", "Timeout"), 0),
    "wait_for": 1,
}
# Switches that only tune these callees.
SWITCHES = frozenset({("field", "repr"), ("ib", "repr"), ("Field", "repr"), ("zip", "strict")})
# They only say when a query loads its data.
LOADS_ROWS = re.compile(r"defer|(select|prefetch)_related|(joined|selectin|subquery|lazy)load")
READS_CHUNK = frozenset({"read", "fetchmany"})
PAUSES = re.compile(r"(time|asyncio|anyio|trio|gevent)\.sleep")
COLUMN = re.compile(r"Column|mapped_column|relationship|Index|\w+Constraint")
COLUMN_SETTING = re.compile(
    r"(db_)?index|lazy|name|back_populates|related_(query_)?name|db_column|max_length|max_digits|autoincrement"
)
COLUMN_TYPE = re.compile(r"String|Unicode|(Unicode)?Text|(VAR)?CHAR|(Small|Big)?Integer|Boolean|Float|Date(Time)?")
TABLE_NAMES = frozenset({"__tablename__", "db_table"})
LIFETIME = re.compile(r"(?i)(\w+_)?(exp|expiry|expires(_in)?|ttl|max_age|lifetime|timeout|interval)(_seconds)?")
CACHE_SIZE = re.compile(r"(?i)\w*(max_cache|cache_(max_?)?size)")
MAX_STEPS = 3

Use = Callable[[Scopes, ast.AST], bool]


def alters_setting(scopes: Scopes, edit: Edit) -> bool:
    """Tell whether the edit alters or drops a fixed value that only ever reaches a setting."""
    if edit.operator == "assignment" and _only_restates_annotation(scopes, edit.subject):
        return True
    if _names_temporary_file(scopes, edit.subject) or (edit.operator == "number" and _is_round(scopes, edit.subject)):
        return True
    return _is_fixed(scopes, edit.subject) and _reaches_only(scopes, edit.subject, _is_setting, 0)


def _names_temporary_file(scopes: Scopes, node: ast.AST) -> bool:
    places = filter(None, map(scopes.call_of, (node, *scopes.ancestors(node))))
    return any(
        scopes.dotted(call.func).startswith("tempfile.") and slot in {"prefix", "suffix"} for call, slot in places
    )


def _is_round(scopes: Scopes, number: ast.AST) -> bool:
    """Tell whether it is a cache's size, or a lifetime that no code compares with, and large."""
    statement, value = scopes.parent[number], getattr(number, "value", None)
    if not isinstance(value, int) or value < 60 or isinstance(scopes.scope(statement), Function):
        return False
    is_size = any(CACHE_SIZE.fullmatch(last_name(each)) for each in targets(statement))
    return is_size or (value % 60 == 0 and _sets_lifetime(scopes, statement))


def _sets_lifetime(scopes: Scopes, statement: ast.AST) -> bool:
    lifetimes = [each for each in targets(statement) if LIFETIME.fullmatch(last_name(each))]
    is_compared = any(isinstance(scopes.parent[read], ast.Compare) for name in lifetimes for read in scopes.reads(name))
    return bool(lifetimes) and not is_compared


def alters_pause(scopes: Scopes, edit: Edit) -> bool:
    """Tell whether the edit alters how long a fixed pause lasts, or drops one between two tries."""
    if edit.operator != "call.removal":
        return _is_fixed(scopes, edit.subject) and _reaches_only(scopes, edit.subject, _is_duration, 0)
    call = next(node for node in ast.walk(edit.node) if isinstance(node, ast.Call))
    is_repeated = any(isinstance(node, ast.For | ast.While) for node in scopes.ancestors(call))
    return _is_pause(scopes, call) and is_repeated and all(_is_fixed(scopes, each) for each in call.args)


def is_declaration(scopes: Scopes, call: ast.Call) -> bool:
    """Tell whether the call is part of a decorator, or of a field in a class's body."""
    statement = scopes.statement(call)
    return isinstance(statement, Function | ast.ClassDef) or isinstance(scopes.scope(statement), ast.ClassDef)


def is_column(scopes: Scopes, call: ast.AST) -> bool:
    """Tell whether the call declares a column, an index or a relation of SQLAlchemy or of a Django model."""
    if not isinstance(call, ast.Call):
        return False
    dotted = scopes.dotted(call.func)
    is_sqlalchemy = dotted.startswith("sqlalchemy.") or is_declaration(scopes, call)
    if is_sqlalchemy and COLUMN.fullmatch(last_name(call.func)):
        return True
    return bool(re.fullmatch(r"django\.db\.models\.(\w+Field|ForeignKey)", dotted))


def _is_fixed(scopes: Scopes, node: ast.AST) -> bool:
    """Tell whether the value is the same on every call: literals, constants, column types, and sums of those."""
    match node:
        case ast.BinOp(left=left, right=right):
            return _is_fixed(scopes, left) and _is_fixed(scopes, right)
        case ast.Tuple(elts=parts):
            return all(_is_fixed(scopes, part) for part in parts)
        case ast.Call(func=function):
            return bool(COLUMN_TYPE.fullmatch(last_name(function))) or last_name(function) in {"false", "true", "text"}
    return isinstance(node, ast.Constant) or last_name(node).isupper() or bool(COLUMN_TYPE.fullmatch(last_name(node)))


def _reaches_only(scopes: Scopes, node: ast.AST, is_use: Use, steps: int) -> bool:
    """Follow a value through arithmetic, names and parameters, and tell whether all its uses are of one kind."""
    if is_use(scopes, node):
        return True
    parent = scopes.parent[node]
    if isinstance(parent, ast.BinOp | ast.Tuple):
        return _reaches_only(scopes, parent, is_use, steps)
    reads = [read for variable in _receivers(scopes, node) for read in scopes.reads(variable)]
    return bool(reads) and steps < MAX_STEPS and all(_reaches_only(scopes, each, is_use, steps + 1) for each in reads)


def _receivers(scopes: Scopes, node: ast.AST) -> list[ast.expr] | list[ast.arg]:
    """Return the variables or the parameter that the value is given to."""
    parent = scopes.parent[node]
    if isinstance(parent, ast.arguments):
        return [parameter for parameter, default in defaults(parent).items() if default is node]
    if (place := scopes.call_of(node)) and (parameter := scopes.parameter(*place)):
        return [parameter]
    return targets(parent)


def _is_pause(scopes: Scopes, call: ast.Call) -> bool:
    return bool(PAUSES.fullmatch(scopes.dotted(call.func)))


def _is_duration(scopes: Scopes, node: ast.AST) -> bool:
    place = scopes.call_of(node)
    return place is not None and _is_pause(scopes, place[0])


def _is_setting(scopes: Scopes, node: ast.AST) -> bool:
    if not (place := scopes.call_of(node)):
        return any(last_name(target) in TABLE_NAMES for target in targets(scopes.parent[node]))
    call, slot = place
    if scopes.callee(call) or last_name(call.func) == "dict":
        return False
    if is_column(scopes, call):
        return _is_column_setting(call, slot, node)
    if COLUMN_TYPE.fullmatch(last_name(call.func)):
        return is_column(scopes, scopes.parent[call])
    return _tunes(scopes, call, slot)


def _tunes(scopes: Scopes, call: ast.Call, slot: str | int) -> bool:
    name = last_name(call.func)
    if isinstance(slot, str):
        return bool(SETTING.fullmatch(slot)) or (name, slot) in SWITCHES
    return POSITIONS.get(name) == slot or bool(LOADS_ROWS.fullmatch(name)) or _sizes_chunks(scopes, call)


def _sizes_chunks(scopes: Scopes, call: ast.Call) -> bool:
    """Tell whether it is `while chunk := file.read(4096)` or its like, with a size too large to be a record's."""
    size = call.args[0]
    is_small = isinstance(size, ast.Constant) and isinstance(size.value, int) and size.value < 512
    is_repeated = any(isinstance(node, ast.While | ast.Lambda) for node in scopes.ancestors(call))
    return last_name(call.func) in READS_CHUNK and is_repeated and not is_small


def _is_column_setting(call: ast.Call, slot: str | int, value: ast.AST) -> bool:
    if slot == "server_default":  # beside `default`, it only fills the rows that are there at the migration
        return any(each.arg == "default" for each in call.keywords)
    if isinstance(slot, str):
        return bool(COLUMN_SETTING.fullmatch(slot))
    is_name = slot == 0 and last_name(call.func) == "Index"
    return is_name or bool(COLUMN_TYPE.fullmatch(last_name(getattr(value, "func", value))))


def _only_restates_annotation(scopes: Scopes, call: ast.AST) -> bool:
    """Tell whether it is a `mapped_column(…)` or a `field(…)` with nothing but settings. The annotation makes it."""
    if not isinstance(call, ast.Call) or last_name(call.func) not in {"mapped_column", "field"}:
        return False
    values = [*call.args, *(each.value for each in call.keywords if each.arg != "nullable")]
    return all(_is_setting(scopes, value) or is_constant(value, None) for value in values)
