"""Follows a value to see whether it ends up only in logs and messages."""

import ast
from collections.abc import Iterable

from tracegate_validation.mutation.suppress import messages
from tracegate_validation.mutation.suppress.effects import Effects
from tracegate_validation.mutation.suppress.loggers import is_log_call, makes_logger
from tracegate_validation.source.scopes import Scopes, defaults, targets
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import is_private, last_name

LOGGING = "logging"
# What a variable's own update (`text = text + more`) gives: it counts neither way.
CIRCULAR = "circular"
MAX_STEPS = 60
PASSES_ON = (
    *(ast.BinOp, ast.UnaryOp, ast.JoinedStr, ast.FormattedValue, ast.Attribute, ast.Subscript, ast.Slice, ast.Starred),
    *(ast.Tuple, ast.List, ast.Set, ast.Dict, ast.Compare, ast.keyword, ast.Lambda),
)
# These decide whether their other parts run at all.
CHOOSES = (ast.IfExp, ast.BoolOp, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.comprehension)


class Flow:
    """Follows values through one file's variables, formatting and helpers."""

    def __init__(self, scopes: Scopes) -> None:
        self.scopes = scopes
        self.effects = Effects(scopes)
        self._open: set[ast.AST] = set()
        # Answers that hold only as long as none of the open questions is answered with None.
        self._assumed: dict[ast.AST, str] = {}
        self._known: dict[ast.AST, str | None] = {}

    def rule_for(self, node: ast.AST) -> str | None:
        """Name the rule that covers every use of the expression's value, or all that the statement does."""
        if node not in self._known:
            self._known[node] = self.of_all([node])
        return self._known[node]

    def of_all(self, nodes: Iterable[ast.AST]) -> str | None:
        """Name a rule that covers the nodes, if each of them is covered by one."""
        self._assumed.clear()
        found = self._all(nodes)
        return None if found == CIRCULAR else found

    def _follow(self, node: ast.AST) -> str | None:
        if node in self._open:
            return CIRCULAR
        if len(self._open) > MAX_STEPS or self._known.get(node, "") is None:
            return None
        if node in self._assumed:
            return self._assumed[node]
        self._open.add(node)
        found = self._statement(node) if isinstance(node, ast.stmt) else self._value(node)
        self._open.remove(node)
        if found is None:
            self._known[node] = None
            self._assumed.clear()
        else:
            self._assumed[node] = found
        return found

    def _all(self, nodes: Iterable[ast.AST]) -> str | None:
        rules = set()
        for node in nodes:
            if (rule := self._follow(node)) is None:
                return None
            rules.add(rule)
        return min(rules - {CIRCULAR} or rules, default=None)

    def _value(self, node: ast.AST) -> str | None:
        parent = self.scopes.parent[node]
        if is_log_call(self.scopes, node) or makes_logger(self.scopes, node):
            return LOGGING
        if place := self.scopes.call_of(node):
            return self._argument(node, *place)
        if isinstance(parent, ast.Call):
            return self._receiver(parent)
        if isinstance(parent, CHOOSES):
            return None if self._decides_effects(node, parent) else self._follow(parent)
        if isinstance(parent, PASSES_ON):
            return self._follow(parent) if isinstance(getattr(parent, "ctx", ast.Load()), ast.Load) else None
        return self._consumed(node, parent)

    def _decides_effects(self, node: ast.AST, parent: ast.AST) -> bool:
        if isinstance(parent, ast.IfExp) and node is not parent.test:
            return False
        return any(self.effects.within(part) for part in ast.iter_child_nodes(parent) if part is not node)

    def _consumed(self, node: ast.AST, parent: ast.AST) -> str | None:
        match parent:
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign() if node is parent.value:
                return self._assigned(parent)
            case ast.Assert() if node is parent.msg:
                return messages.WORDING
            case ast.If() | ast.For():
                return self._follow(parent)
            case ast.Return():
                return self._returned(self.scopes.scope(parent))
            case ast.arguments():
                parameter = next(each for each, default in defaults(parent).items() if default is node)
                return self._all(self.scopes.reads(parameter))
        return None

    def _argument(self, node: ast.AST, call: ast.Call, slot: str | int) -> str | None:
        if is_log_call(self.scopes, call) or makes_logger(self.scopes, call):
            return LOGGING
        if role := messages.role(self.scopes, call, slot, node):
            return role
        if (parameter := self.scopes.parameter(call, slot)) and (rule := self._all(self.scopes.reads(parameter))):
            return rule
        if collection := self.effects.own_collection(call):
            return self._variable(collection)
        return self._follow(call) if self.effects.is_pure(call) else None

    def _receiver(self, call: ast.Call) -> str | None:
        if self.effects.own_collection(call):
            return CIRCULAR
        return self._follow(call) if self.effects.is_pure(call) else None

    def _assigned(self, statement: ast.AST) -> str | None:
        rules = [self._variable(target) for target in targets(statement)]
        return None if None in rules or self._updates_shared(statement) else rules[0]

    def _variable(self, target: ast.AST) -> str | None:
        if isinstance(self.scopes.variable(target).home, Function):
            return self._all(self.scopes.reads(target))
        name = last_name(target)
        if messages.MESSAGE_NAME.fullmatch(name) and messages.is_exception_class(
            self.scopes, self.scopes.owner(target)
        ):
            return messages.WORDING
        # Other files can read the rest, so only sentences are taken to be for this file's messages alone.
        if not (rule := self._all(self.scopes.reads(target))):
            return None
        return rule if all(messages.is_prose(self.scopes, value) for value in self.scopes.values(target)) else None

    def _returned(self, function: ast.AST) -> str | None:
        if not isinstance(function, Function):
            return None
        if function.name == "__str__" and messages.is_exception_class(self.scopes, self.scopes.owner(function)):
            return messages.WORDING
        calls = [self.scopes.parent[reference] for reference in self.scopes.references(function)]
        ours = all(isinstance(call, ast.Call) and self.scopes.callee(call) is function for call in calls)
        return self._all(calls) if ours and self._is_private(function) else None

    def _is_private(self, function: Function) -> bool:
        is_nested = isinstance(self.scopes.scope(function), Function)
        return is_nested or is_private(function.name)

    def _statement(self, node: ast.stmt) -> str | None:
        match node:
            case ast.Expr(value=ast.Call() as call) | ast.Expr(value=ast.Await(value=ast.Call() as call)):
                return self._call_statement(call)
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign() | ast.Return():
                return self._handed_on(node.value)
            case ast.If(test=head) | ast.For(iter=head):
                return None if self.acts(head) or self._leaks(node) else self._all([*node.body, *node.orelse])
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return self._all(node.body)
            case ast.Pass() | ast.Expr(value=ast.Constant()):
                return CIRCULAR
        return None

    def _handed_on(self, value: ast.expr | None) -> str | None:
        return None if value is None or self.acts(value) else self._follow(value)

    def _updates_shared(self, node: ast.AST) -> bool:
        """`items += more` alters the list itself, which may be the caller's."""
        if not isinstance(node, ast.AugAssign) or isinstance(node.value, ast.Constant | ast.JoinedStr):
            return False
        values = self.scopes.values(node.target)
        is_given = len(values) < len(self.scopes.bindings(node.target))
        is_borrowed = any(
            isinstance(each, ast.Name | ast.Attribute | ast.Subscript) for each in values if each is not node.value
        )
        return (is_given or is_borrowed) and not messages.is_prose(self.scopes, node.value)

    def _leaks(self, node: ast.If | ast.For) -> bool:
        """Whether a loop's variable is read after it, or a `return` inside can skip more than words."""
        if any(isinstance(each, ast.Return) for each in ast.walk(node)):
            return not self._returned(self.scopes.scope(node)) or not self._follow(self.scopes.scope(node))
        names = ast.walk(node.target) if isinstance(node, ast.For) else ()
        reads = (read for name in names for read in self.scopes.reads(name))
        return any(node not in self.scopes.ancestors(read) for read in reads)

    def _call_statement(self, call: ast.Call) -> str | None:
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        if any(map(self.acts, arguments)):
            return None
        if is_log_call(self.scopes, call):
            return LOGGING
        if collection := self.effects.own_collection(call):
            return self._variable(collection)
        if last_name(call.func) in {"__init__", "add_note"} and messages.makes_exception(self.scopes, call):
            return self._all(arguments)
        function = self.scopes.callee(call)
        return LOGGING if function and self._follow(function) == LOGGING else None

    def acts(self, node: ast.AST) -> bool:
        """Tell whether leaving the expression out would lose more than its value."""
        if isinstance(node, ast.Call) and (makes_logger(self.scopes, node) or self._is_handler(node)):
            return any(map(self.acts, [*node.args, *node.keywords]))
        return self.effects.within(node)

    def _is_handler(self, call: ast.Call) -> bool:
        return self.scopes.dotted(call.func) in {"logging.NullHandler", "logging.StreamHandler"}
