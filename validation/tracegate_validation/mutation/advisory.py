"""Sorts out the classes of mutants whose survivors are seldom worth a test. They are run, and block nothing."""

import ast
import re
from collections.abc import Callable, Container
from itertools import takewhile

from tracegate_contracts.evidence import DEFAULT_ARGUMENT, FALSE_VALUE, LOGGING, NAME, PAUSE, SETTING
from tracegate_validation.mutation.edit import REWORD, TEXT_OPERATORS, Edit
from tracegate_validation.mutation.empty_values import TAKES_DATA, alters_placeholder, stays_false
from tracegate_validation.mutation.strings import StringLiteral, is_string
from tracegate_validation.mutation.suppress.effects import Effects
from tracegate_validation.mutation.suppress.equivalence import ORDERINGS
from tracegate_validation.mutation.suppress.loggers import is_log_call
from tracegate_validation.mutation.suppress.messages import is_exception_class, is_prose
from tracegate_validation.mutation.tuning import alters_pause, alters_setting, is_column, is_declaration
from tracegate_validation.source.scopes import Scopes, defaults, parameters, targets
from tracegate_validation.source.statements import Function, form
from tracegate_validation.source.syntax import is_constant, last_name

TAKES_FLAGS = frozenset(
    {"add_argument", "mkdir", "touch", "unlink", "resolve", "sort", "splitlines", "to_bytes", "from_bytes"}
)
# What web frameworks, argparse and the csv module do anyway.
USUAL_DEFAULTS = frozenset(
    {"status_code=200", "status=200", "methods=['GET']", "type=str", "action='store'", "newline=''", "delimiter=','"}
)
LABELS = re.compile(r"description|summary|label|placeholder|(error_)?messages?|detail")
MAKES_CLASS = frozenset({"type", "namedtuple", "NamedTuple", "Enum", "make_dataclass"})
DEPRECATES = re.compile(r"_*(warn_)?deprecat(ed?|ion)(_\w+)?")
SHOWS_TEXT = frozenset({"print", "echo", "secho"})
CLOCK = re.compile(
    r"time\.(time|monotonic|perf_counter)(_ns)?|datetime\.datetime\.(utc)?now|django\.utils\.timezone\.now"
)
GETTER = re.compile(r"_*(get|count|total|size|summar|len|num)\w*")
ACTION = re.compile(
    r"_*(pop|next|read|recv|save|send|delete|remove|write|commit|flush|close|clear|run|start|stop|sync|execute|process"
    r"|update|create|charge|pay|apply|refresh|reset|purge|clean|fetch|load|submit|cancel|acquire|release)\w*"
)


class AdvisoryClasses:
    """Names the advisory class of an edit to one file."""

    def __init__(self, scopes: Scopes, effects: Effects) -> None:
        self.scopes = scopes
        self.effects = effects
        self.classes: dict[str, Callable[[Edit], bool]] = {
            "letter case": self._changes_case,
            NAME: lambda edit: self._alters_name(edit) or self._alters_named_route(edit),
            PAUSE: lambda edit: alters_pause(scopes, edit),
            SETTING: lambda edit: alters_setting(scopes, edit),
            FALSE_VALUE: lambda edit: stays_false(scopes, edit),
            "placeholder": lambda edit: alters_placeholder(scopes, edit),
            "instant": self._ties_with_clock,
            "dropped flag": self._drops_flag,
            DEFAULT_ARGUMENT: self._leaves_default,
            "unused argument": self._is_never_read,
            "wording": lambda edit: self._alters_wording(edit) or self._drops_error_message(edit),
            LOGGING: self._alters_log_line,
        }

    def of(self, edit: Edit, edited_strings: Container[ast.AST]) -> str | None:
        if edit.operator == REWORD and edit.node in edited_strings and self._is_prose(edit.node):
            return "wording"  # a test of the sentence need not quote the words that were edited
        return next((name for name, fits in self.classes.items() if fits(edit)), None)

    def _changes_case(self, edit: Edit) -> bool:
        """The same string's `string.wrap` still shows whether it is tested at all."""
        if {edit.old, edit.new} != {"lower", "upper"}:
            return edit.operator in {"string.lower", "string.upper"}
        match self.scopes.call_of(self.scopes.parent[edit.node]):
            case ast.Call(func=function), "key":
                return last_name(function) in {"sorted", "sort", "min", "max"}
        return False

    def _alters_name(self, edit: Edit) -> bool:
        """Tell whether the edit is to a string that only names what it is assigned to, as `RED = "red"` does."""
        statement = self.scopes.statement(edit.subject)
        names = {last_name(each).casefold() for each in targets(statement)} - {""}
        if not isinstance(edit.subject, ast.Constant) or str(edit.subject.value).casefold() not in names:
            return False
        scope, place = self.scopes.scope(statement), self.scopes.call_of(edit.subject)
        if isinstance(scope, Function):
            return place is not None and last_name(place[0].func) in MAKES_CLASS and edit.operator.startswith("string.")
        return edit.operator.startswith("string.") or (_is_enum(scope) and edit.operator == "assignment")

    def _alters_named_route(self, edit: Edit) -> bool:
        """Tell whether it is the path of a Django route. That survives only where the tests go by the route's name."""
        match self.scopes.call_of(edit.subject):
            case call, 0 if self.scopes.dotted(call.func) == "django.urls.path" and edit.operator.startswith("string."):
                return any(each.arg == "name" for each in call.keywords)
        return False

    def _ties_with_clock(self, edit: Edit) -> bool:
        """Tell whether `<` and `<=` swap where one side is the clock's reading, to the microsecond."""
        if not isinstance(edit.node, ast.Compare) or edit.old not in ORDERINGS:
            return False
        return any(map(self._reads_clock, (edit.node.left, *edit.node.comparators)))

    def _reads_clock(self, node: ast.AST) -> bool:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            return self._reads_clock(node.left) or self._reads_clock(node.right)
        return isinstance(node, ast.Call) and bool(CLOCK.fullmatch(self.scopes.dotted(node.func)))

    def _drops_flag(self, edit: Edit) -> bool:
        """Tell whether a library's flag is left out. The mutant that turns it over blocks, and says the same.

        Where tests notice that mutant and not this one, the flag only repeats the default.
        """
        place = self._lost_keyword(edit)
        return place is not None and is_constant(edit.subject, True, False) and self._takes_flags(place[0])

    def _leaves_default(self, edit: Edit) -> bool:
        place = self._lost_keyword(edit)
        return place is not None and self._repeats_default(*place, edit.subject)

    def _lost_keyword(self, edit: Edit) -> tuple[ast.Call, str] | None:
        """Return the call to another file that the edit takes a keyword argument from, and the keyword."""
        match self.scopes.call_of(edit.subject):
            case call, str(keyword) if edit.operator == "argument.removal" and not self.scopes.callee(call):
                return call, keyword
        return None

    def _repeats_default(self, call: ast.Call, keyword: str, value: ast.AST) -> bool:
        if keyword == "response_model":
            return form(value) == form(getattr(self.scopes.parent[call], "returns", None))
        if keyword == "default":
            is_optional = is_column(self.scopes, call) or last_name(call.func) == "add_argument"
            return is_optional and is_constant(value, None, "")
        if is_constant(value, None):
            return self._takes_flags(call)
        is_lookup = TAKES_DATA.fullmatch(last_name(call.func)) and not is_declaration(self.scopes, call)
        return f"{keyword}={ast.unparse(value)}" in USUAL_DEFAULTS and not is_lookup

    def _takes_flags(self, call: ast.Call) -> bool:
        if call in getattr(self.scopes.parent[call], "decorator_list", ()) or last_name(call.func) in TAKES_FLAGS:
            return True
        is_foreign = self.scopes.is_library(call.func) or is_declaration(self.scopes, call)
        return is_foreign and not TAKES_DATA.fullmatch(last_name(call.func))

    def _is_never_read(self, edit: Edit) -> bool:
        if isinstance(signature := self.scopes.parent[edit.subject], ast.arguments):
            return any(
                value is edit.subject and not self.scopes.reads(name) for name, value in defaults(signature).items()
            )
        return self._callee_ignores(edit.subject) and not self.effects.within(edit.subject)

    def _callee_ignores(self, argument: ast.AST) -> bool:
        place = self.scopes.call_of(argument)
        if not place or not (parameter := self.scopes.parameter(*place)) or self.scopes.reads(parameter):
            return False
        # A decorator may read it, and so may the override of a method that does next to nothing.
        function = self.scopes.scope(parameter)
        if not isinstance(function, Function) or function.decorator_list:
            return False
        return isinstance(place[0].func, ast.Name) or any(map(self.scopes.reads, parameters(function)[1:]))

    def _alters_wording(self, edit: Edit) -> bool:
        if edit.operator in TEXT_OPERATORS and is_string(edit.node) and self._is_shown(edit.node):
            return StringLiteral(self.scopes, edit.node).is_worded
        if edit.operator == REWORD and self._is_prose(edit.node):
            return not self._is_answer(edit.node)
        around = takewhile(
            lambda node: not isinstance(node, ast.stmt), (edit.subject, *self.scopes.ancestors(edit.subject))
        )
        return any(self._is_label(node) or self._documents_statuses(node) for node in around)

    def _drops_error_message(self, edit: Edit) -> bool:
        """Tell whether an exception no longer hands its text to its base class."""
        match edit.node:
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr="__init__"), args=[text], keywords=[])):
                is_text = is_prose(self.scopes, text) or last_name(getattr(text, "func", None)) in {"str", "repr"}
                return is_text and is_exception_class(self.scopes, self.scopes.owner(edit.node))
        return False

    def _is_prose(self, node: ast.AST) -> bool:
        return is_string(node) and StringLiteral(self.scopes, node).is_prose

    def _is_shown(self, node: ast.AST) -> bool:
        place = self.scopes.call_of(node)
        return place is not None and last_name(place[0].func) in SHOWS_TEXT

    def _is_answer(self, node: ast.AST) -> bool:
        """Tell whether the text is all that a function returns, or is something that the code looks for."""
        parent = self.scopes.parent[node]
        if isinstance(parent, ast.IfExp | ast.BoolOp | ast.BinOp):
            return self._is_answer(parent)
        if isinstance(parent, ast.Call):
            return last_name(parent.func) in {"startswith", "endswith", "find", "index", "replace", "get"}
        return isinstance(parent, ast.Return | ast.Yield | ast.Compare | ast.Subscript | ast.MatchValue)

    def _is_label(self, node: ast.AST) -> bool:
        match self.scopes.call_of(node):
            case ast.Call(func=function), _ if DEPRECATES.fullmatch(last_name(function)):
                return is_string(node)
            case call, str(keyword) if LABELS.fullmatch(keyword) and is_declaration(self.scopes, call):
                return is_string(node) or isinstance(node, ast.Dict)
        return False

    def _documents_statuses(self, node: ast.AST) -> bool:
        """Tell whether it is a decorator's table of HTTP statuses and their descriptions, for the API's pages."""
        place = self.scopes.call_of(node)
        if not isinstance(node, ast.Dict) or not place or not is_declaration(self.scopes, place[0]):
            return False
        are_statuses = bool(node.keys) and all(is_constant(key, *range(200, 600)) for key in node.keys)
        return are_statuses and all(is_string(value) or isinstance(value, ast.Dict) for value in node.values)

    def _alters_log_line(self, edit: Edit) -> bool:
        """Tell whether the edit is to a log line whose calls look as if they only fetch a value."""
        call = getattr(self.scopes.statement(edit.node), "value", None)
        if not isinstance(call, ast.Call) or not is_log_call(self.scopes, call):
            return False
        return all(node is call or _only_fetches(node) for node in self.effects.sources(call))


def _only_fetches(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call) or ACTION.fullmatch(name := last_name(node.func)):
        return False
    return bool(GETTER.fullmatch(name)) or (isinstance(node.func, ast.Attribute) and not (node.args or node.keywords))


def _is_enum(scope: ast.AST) -> bool:
    return any(last_name(each).endswith(("Enum", "Choices")) for each in getattr(scope, "bases", ()))
