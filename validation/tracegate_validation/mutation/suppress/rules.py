"""Lists the rules under which no test has to kill a mutant."""

import ast
from collections.abc import Callable

from tracegate_validation.mutation.edit import TEXT_OPERATORS, Edit
from tracegate_validation.mutation.suppress import arguments, comparisons, declarations, equivalence, messages
from tracegate_validation.mutation.suppress.flow import Flow
from tracegate_validation.source.scopes import Scopes
from tracegate_validation.source.statements import Function, statements
from tracegate_validation.source.syntax import is_constant, is_unimplemented

RULES: tuple[tuple[str, Callable[[Scopes, Edit], bool]], ...] = (
    ("annotation", declarations.is_only_annotation),
    ("typing", lambda scopes, edit: declarations.is_typing(scopes, edit.subject)),
    ("metadata", lambda scopes, edit: declarations.is_metadata(scopes, edit.node)),
    ("platform check", declarations.is_platform_check),
    ("same code", equivalence.compiles_the_same),
    ("same truth", equivalence.keeps_truth),
    ("same result", equivalence.is_tie),
    ("same result", equivalence.scales_by_one),
    ("same result", equivalence.leaves_function_anyway),
    ("same result", equivalence.is_first_addition),
    ("same result", equivalence.removes_nothing),
    ("same result", equivalence.restates_declaration),
    ("same result", comparisons.keeps_switch),
    ("same result", comparisons.finds_from_either_end),
    ("same result", comparisons.widens_characters),
    ("same result", arguments.is_moot),
    ("same result", arguments.means_none),
    ("default argument", arguments.drops_default),
    ("default argument", arguments.falls_back_on_locale),
)


class SuppressionRules:
    """Applies the rules to the edits of one file."""

    def __init__(self, scopes: Scopes) -> None:
        self.scopes = scopes
        self.flow = Flow(scopes)

    def of(self, edit: Edit) -> str | None:
        """Name the first rule that covers the edit."""
        if name := next((name for name, covers in RULES if covers(self.scopes, edit)), None):
            return name
        if isinstance(edit.subject, Function):
            return self._emptied(edit.subject)
        return "trivial body" if self._is_default_of_declaration(edit.node) else self._words(edit)

    def _emptied(self, function: Function) -> str | None:
        return "trivial body" if self._is_trivial(function) else self.flow.of_all(self._substance(function))

    def _substance(self, function: Function) -> list[ast.stmt]:
        return [statement for statement in function.body if not self._is_filler(function, statement)]

    def _is_trivial(self, function: Function) -> bool:
        body = self._substance(function)
        return not body or (len(statements(function)) == 1 and is_unimplemented(body[0]))

    def _is_default_of_declaration(self, node: ast.AST) -> bool:
        """An implementation has defaults of its own, so those of a protocol or an abstract method reach no code."""
        function = self.scopes.statement(node)
        if not isinstance(function, Function) or function.args not in self.scopes.ancestors(node):
            return False
        return declarations.is_interface(self.scopes, function) and self._is_trivial(function)

    def _is_filler(self, function: Function, statement: ast.stmt) -> bool:
        """Whether the emptied body does as much."""
        match statement:
            case (
                ast.Pass() | ast.Global() | ast.Nonlocal() | ast.Expr(value=ast.Constant()) | ast.AnnAssign(value=None)
            ):
                return True
            case ast.Expr(value=ast.YieldFrom(value=ast.Tuple(elts=[]) | ast.List(elts=[]))):
                return True
            case ast.Expr(value=ast.Yield()):
                return any(map(equivalence.returns_nothing, function.body[: function.body.index(statement)]))
            case ast.Return(value=value) if function.name in {"__exit__", "__aexit__"} and is_constant(value, False):
                return True
        return equivalence.returns_nothing(statement) or equivalence.initialises_object(self.scopes, statement)

    def _words(self, edit: Edit) -> str | None:
        subject = edit.subject
        place = self.scopes.call_of(subject) if edit.discards else None
        if place and self.scopes.dotted(place[0].func) in messages.EXITS:
            return None  # without its message, the program exits with 0
        if place and messages.is_forwarded(self.scopes, *place, subject):
            return "forwarded to an error"
        rule = self.flow.rule_for(subject)
        return rule if rule and not self._loses_effect(edit, rule) else None

    def _loses_effect(self, edit: Edit, rule: str) -> bool:
        """Whether the edit skips or alters something that the expression does besides giving its value."""
        in_field = isinstance(edit.node, ast.JoinedStr) and edit.operator not in TEXT_OPERATORS
        steers = in_field or isinstance(edit.node, ast.IfExp | ast.BoolOp)
        if not isinstance(edit.subject, ast.expr) or not (edit.discards or steers) or not self.flow.acts(edit.subject):
            return False
        # A call inside a message nearly always formats it. If it does more, the mutants of its arguments show that.
        is_message = rule == messages.WORDING and edit.operator == "argument.removal"
        return not (is_message and all(map(_has_arguments, self.flow.effects.sources(edit.subject))))


def _has_arguments(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and bool(node.args or node.keywords)
