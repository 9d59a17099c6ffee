"""Tells whether evaluating an expression does anything but give a value."""

import ast
import re
from collections.abc import Iterator

from tracegate_validation.source.scopes import Scopes
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import last_name, nodes_in

# Methods that by their names do something, and do not just tell.
ALTERS = re.compile(
    r"pop|next|read|recv|fetch|write|send|remove|delete|save|update|create|commit|rollback|flush|clear|reset|refresh"
    r"|close|open|run|start|stop|cancel|acquire|release|wait|join|execute|process|charge|incr|decr"
)
PURE_BUILTINS = frozenset(
    """abs all any ascii bin bool bytes callable chr dict dir divmod enumerate filter float format frozenset getattr
    hasattr hash hex id int isinstance issubclass len list map max min oct ord range repr reversed round set sorted
    str sum super tuple type vars zip""".split()  # noqa: SIM905
)
PURE_METHODS = frozenset(
    """as_posix capitalize casefold center copy count decode encode endswith exists find format format_map get hex
    hexdigest index isoformat items join keys ljust lower lstrip partition qsize removeprefix removesuffix replace
    rjust rpartition rsplit rstrip split splitlines startswith strftime strip title total_seconds upper values zfill
    isEnabledFor getEffectiveLevel quantize relative_to most_common""".split()  # noqa: SIM905
)
PURE_LIBRARY = re.compile(
    r"(math|decimal|fractions|statistics|textwrap|os\.path|reprlib|difflib|inspect|shlex|datetime|platform|gettext|typing|operator\.\w+getter)\b.*"
    r"|time\.(time|monotonic|perf_counter|process_time)(_ns)?|json\.dumps|pprint\.pformat|traceback\.format_\w+"
    r"|os\.(getpid|getcwd|fspath|fsdecode|strerror)|sys\.exc_info|re\.(sub|escape)|threading\.current_thread"
    r"|pathlib\.(Pure)?Path|collections\.Counter|dataclasses\.asdict"
)
# How deep a chain of calls is followed.
MAX_CALLS = 10
COLLECTING = frozenset({"append", "extend", "add", "insert", "sort"})
TRANSLATIONS = frozenset({"_", "gettext", "ngettext", "pgettext", "gettext_lazy", "ugettext"})
# For code in other files there is only the name to go by.
READS_ONLY = re.compile(r"_*((is|has|to|as|format|describe|repr)(_\w+)?|\w+_(name|repr|str|hint|message))")


class Effects:
    """Finds side effects in one file. A call counts as one unless it is known to be pure."""

    def __init__(self, scopes: Scopes) -> None:
        self.scopes = scopes
        self._pure: dict[Function, bool] = {}
        self._depth = 0

    def within(self, node: ast.AST) -> bool:
        """Tell whether anything in the node has an effect."""
        return any(self.sources(node))

    def sources(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield the parts of the node that have an effect."""
        return filter(self._acts, ast.walk(node))

    def own_collection(self, call: ast.AST) -> ast.Name | None:
        """Return the list or set that the call adds to, if the same function made it."""
        match call:
            case ast.Call(func=ast.Attribute(value=ast.Name() as name, attr=method)) if method in COLLECTING:
                return name if self._is_fresh(name) else None
        return None

    def _is_fresh(self, name: ast.Name) -> bool:
        values = self.scopes.values(name)
        if self.scopes.variable(name).home is not self.scopes.scope(name) or len(values) != len(
            self.scopes.bindings(name)
        ):
            return False
        return bool(values) and all(
            isinstance(each, ast.List | ast.ListComp | ast.Set | ast.SetComp) for each in values
        )

    def _acts(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            return not self.is_pure(node)
        return isinstance(node, ast.Await | ast.Yield | ast.YieldFrom | ast.NamedExpr)

    def is_pure(self, call: ast.Call) -> bool:
        """Tell whether the call itself only gives a value. Its arguments may still do more."""
        name, dotted = last_name(call.func), self.scopes.dotted(call.func)
        if function := self.scopes.callee(call):
            return self._is_pure_function(function)
        if dotted in {"map", "filter"}:
            return all(self._is_pure_callback(callback) for callback in call.args[:1])
        if dotted in PURE_BUILTINS or name in TRANSLATIONS or PURE_LIBRARY.fullmatch(dotted):
            return True
        return bool(READS_ONLY.fullmatch(name)) if isinstance(call.func, ast.Name) else self._is_pure_method(call)

    def _is_pure_callback(self, node: ast.expr) -> bool:
        # What a lambda does is seen where its body is walked.
        return isinstance(node, ast.Lambda | ast.Constant) or self.is_pure(ast.Call(node, [], []))

    def _is_pure_method(self, call: ast.Call) -> bool:
        name = last_name(call.func)
        if name in {"get", "join"} and not call.args:  # they take from a queue and wait for a thread
            return False
        if name not in {"format", "join"} and (methods := self.scopes.functions.get(name)):
            return all(map(self._is_pure_function, methods))
        is_known = name in PURE_METHODS and not _is_function_of_module(self.scopes.dotted(call.func))
        return is_known or bool(READS_ONLY.fullmatch(name))

    def _is_pure_function(self, function: Function) -> bool:
        if function not in self._pure and self._depth < MAX_CALLS:
            self._pure[function] = False  # what a recursive call finds
            self._depth += 1
            self._pure[function] = not any(self._escapes(node) for node in nodes_in(function.body))
            self._depth -= 1
        return self._pure.get(function, False)

    def _escapes(self, node: ast.AST) -> bool:
        """Whether a function's caller could notice it."""
        return writes(node) or (self._acts(node) and not self.own_collection(node))


def _is_function_of_module(dotted: str) -> bool:
    """`shutil.copy` and `requests.get` only share their names with methods."""
    return dotted.count(".") == 1 and dotted.partition(".")[0] not in {"str", "dict", "copy"}


def writes(node: ast.AST) -> bool:
    """Tell whether the node itself stores into an object, raises or enters a context."""
    if isinstance(node, ast.Attribute | ast.Subscript):
        return not isinstance(node.ctx, ast.Load)
    return isinstance(node, ast.Global | ast.Nonlocal | ast.Raise | ast.Assert | ast.With)
