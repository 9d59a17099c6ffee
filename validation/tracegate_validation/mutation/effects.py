"""Whether evaluating an expression does anything but give a value."""

import ast
import re

from tracegate_validation.mutation.outline import Outline, last_name
from tracegate_validation.statements import Function

PURE_BUILTINS = frozenset(
    """abs all any ascii bin bool bytes callable chr dict dir divmod enumerate filter float format frozenset getattr
    hasattr hash hex id int isinstance issubclass len list map max min oct ord range repr reversed round set sorted
    str sum super tuple type vars zip""".split()  # noqa: SIM905
)
PURE_METHODS = frozenset(
    """as_posix capitalize casefold center copy count decode encode endswith exists find format format_map get hex
    hexdigest index isoformat items join keys ljust lower lstrip partition qsize removeprefix removesuffix replace
    rjust rpartition rsplit rstrip split splitlines startswith strftime strip title total_seconds upper values zfill
    isEnabledFor getEffectiveLevel""".split()  # noqa: SIM905
)
PURE_LIBRARY = re.compile(
    r"(math|textwrap|os\.path|reprlib|difflib|inspect|shlex|datetime|platform|gettext|typing|operator\.\w+getter)\b.*"
    r"|time\.(time|monotonic|perf_counter|process_time)(_ns)?|json\.dumps|pprint\.pformat|traceback\.format_\w+"
    r"|os\.(getpid|getcwd|fspath|fsdecode|strerror)|sys\.exc_info|re\.(sub|escape)|threading\.current_thread"
)
TRANSLATIONS = frozenset({"_", "gettext", "ngettext", "pgettext", "gettext_lazy", "ugettext"})
# For code in other files there is only the name to go by.
READS_ONLY = re.compile(r"_*((is|has|to|as|format|describe|repr)(_\w+)?|\w+_(name|repr|str|hint|message))")


class Effects:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self._pure: dict[Function, bool] = {}

    def within(self, node: ast.AST) -> bool:
        return any(map(self._acts, ast.walk(node)))

    def _acts(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            return not self.is_pure(node)
        return isinstance(node, ast.Await | ast.Yield | ast.YieldFrom | ast.NamedExpr)

    def is_pure(self, call: ast.Call) -> bool:
        """Whether the call itself only gives a value. Its arguments may still do more."""
        name, dotted = last_name(call.func), self.outline.dotted(call.func)
        if function := self.outline.callee(call):
            return self._is_pure_function(function)
        if dotted in {"map", "filter"} and call.args and not isinstance(call.args[0], ast.Lambda):
            return self.is_pure(ast.Call(call.args[0], [], []))
        if dotted in PURE_BUILTINS or name in TRANSLATIONS or PURE_LIBRARY.fullmatch(dotted):
            return True
        if isinstance(call.func, ast.Name):
            return bool(READS_ONLY.fullmatch(name))
        return self._is_pure_method(name, dotted)

    def _is_pure_method(self, name: str, dotted: str) -> bool:
        if methods := self.outline.functions.get(name):
            return all(map(self._is_pure_function, methods)) or name in {"format", "join"}
        return bool(READS_ONLY.fullmatch(name)) or (name in PURE_METHODS and dotted.count(".") != 1)

    def _is_pure_function(self, function: Function) -> bool:
        if function not in self._pure:
            self._pure[function] = False  # what a recursive call finds
            nodes = (node for statement in function.body for node in ast.walk(statement))
            self._pure[function] = not any(_writes(node) or self._acts(node) for node in nodes)
        return self._pure[function]


def _writes(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript):
        return not isinstance(node.ctx, ast.Load)
    return isinstance(node, ast.Global | ast.Nonlocal | ast.Raise | ast.Assert | ast.With)
