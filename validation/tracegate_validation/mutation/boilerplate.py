"""Finds the code that no maintainer would want a test for, such as a `__main__` guard or a `__repr__`."""

import ast
import posixpath
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

from tracegate_validation.mutation.platforms import expects_import_error, is_platform_test
from tracegate_validation.mutation.suppress.declarations import is_interface, is_typing
from tracegate_validation.mutation.suppress.effects import writes
from tracegate_validation.mutation.suppress.flow import LOGGING, Flow
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.scopes import Scopes, scopes_of, targets
from tracegate_validation.source.statements import Clause, Function, form, head_lines, statements
from tracegate_validation.source.syntax import is_constant, is_prose, is_unimplemented, last_name

IMPORTS = (ast.Import, ast.ImportFrom)
MAIN_TESTS = frozenset({"__name__ == '__main__'", "'__main__' == __name__"})
# They run the call that they are given, or exit with its result.
RUNNERS = frozenset({"sys.exit", "exit", "SystemExit", "asyncio.run", "anyio.run", "trio.run"})
STARTING_METHODS = frozenset({"main", "cli", "run"})
PLAIN_ARGUMENT = (ast.Name, ast.Attribute, ast.Subscript, ast.Starred)
UNKNOWN_KIND_ERRORS = frozenset({"ValueError", "TypeError", "RuntimeError", "NotImplementedError"})
CANNOT_HAPPEN = re.compile(r"unreachable|impossible|(should|can) ?(not|never|n?'t) (happen|get here|be reached)", re.I)


@lru_cache(maxsize=16)
def boilerplate(source: Source) -> Mapping[int, str]:
    """Return the kind of boilerplate on each line that holds nothing else."""
    finder = _Finder(scopes_of(source))
    found: dict[int, str] = {}
    shared: set[int] = set()
    for node, kind in finder.classified(source.tree, None):
        if kind:
            found.update(dict.fromkeys(head_lines(node), kind))
        elif not isinstance(node, Function):
            shared.update(head_lines(node))
    return {line: kind for line, kind in found.items() if line not in shared}


class _Finder:
    def __init__(self, scopes: Scopes) -> None:
        self.scopes = scopes
        self.flow = Flow(scopes)
        self.may_log = "log" in scopes.source.text.lower()
        self.kinds: dict[str, Callable[[Clause], bool]] = {
            "entry point": self._is_entry_point,
            "stub": self._is_stub,
            "repr": _is_repr,
            "defensive raise": self._is_defensive,
            "import fallback": self._is_import_fallback,
            "unsupported platform": self._refuses_platform,
            LOGGING: self._only_logs,
        }

    def classified(self, parent: ast.AST, inherited: str | None) -> Iterator[tuple[Clause, str | None]]:
        """Yield every statement under `parent` with its kind. What a decorator does is never boilerplate."""
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, Clause):
                kind = inherited or next((kind for kind, fits in self.kinds.items() if fits(node)), None)
                yield node, None if getattr(node, "decorator_list", None) else kind
                yield from self.classified(node, kind)

    def _is_entry_point(self, node: Clause) -> bool:
        tree = self.scopes.source.tree
        if self.scopes.parent[node] is not tree:
            return False
        if isinstance(node, ast.If):
            return ast.unparse(node.test) in MAIN_TESTS and not node.orelse and self._only_starts(node.body)
        if posixpath.basename(self.scopes.source.path) != "__main__.py":
            return False
        return isinstance(node, IMPORTS) or (node is tree.body[-1] and self._only_starts([node]))

    def _only_starts(self, block: Sequence[Clause]) -> bool:
        match [node for node in block if not isinstance(node, IMPORTS) and not self._only_logs(node)]:
            case [ast.Expr(value=call) | ast.Raise(exc=ast.expr() as call)]:
                return self._is_start(call)
        return False

    def _is_start(self, node: ast.expr) -> bool:
        """Tell whether it calls the program's own function, with nothing worked out on the way."""
        if not isinstance(node, ast.Call):
            return False
        dotted = self.scopes.dotted(node.func)
        if dotted in RUNNERS:
            return len(node.args) == 1 and (isinstance(node.args[0], ast.Name) or self._is_start(node.args[0]))
        if dotted.partition(".")[0] in sys.stdlib_module_names or (dotted and "." not in dotted):
            return False
        return _starts_plainly(node)

    def _is_stub(self, node: Clause) -> bool:
        if not isinstance(node, Function):
            return False
        body = [each.node for each in statements(node)]
        if not body:
            return is_interface(self.scopes, node) and not any(isinstance(each, Function) for each in node.body)
        return is_unimplemented(body[-1]) and all(map(self._is_message, body[:-1]))

    def _is_message(self, node: Clause) -> bool:
        return isinstance(node, ast.Assign) and self.flow.rule_for(node) is not None

    def _is_defensive(self, node: Clause) -> bool:
        """Tell whether it raises for a case that the code before it leaves no room for."""
        if isinstance(node, ast.match_case):
            return node.guard is None and all(map(self._is_defensive, node.body))
        if not isinstance(node, ast.Raise | ast.Assert | ast.Expr) or not (error := _raised(node)):
            return False
        if (tests := self._tests_before(node)) is None:
            return False
        if error == "AssertionError" or CANNOT_HAPPEN.search(ast.unparse(node)):
            return True
        return error in UNKNOWN_KIND_ERRORS and _chooses_by_kind(tests)

    def _tests_before(self, node: ast.stmt) -> list[ast.AST] | None:
        """Return the conditions that must all fail for a statement to run, or None if it is not in last place."""
        match parent := self.scopes.parent[node]:
            case ast.match_case(pattern=ast.MatchAs(pattern=None), guard=None):
                return list(vars(self.scopes.parent[parent])["cases"][:-1])
            case ast.If(orelse=orelse) if node in orelse:
                return list(self._chain_above(parent))
            case ast.FunctionDef(body=[*before, last]) | ast.AsyncFunctionDef(body=[*before, last]) if node is last:
                earlier = [each for each in before if not is_prose(each) and not self._is_message(each)]
                return list(_returning_tests(earlier)) if earlier else None
        return None

    def _chain_above(self, node: ast.If) -> Iterator[ast.expr]:
        yield node.test
        if isinstance(parent := self.scopes.parent[node], ast.If) and parent.orelse == [node]:
            yield from self._chain_above(parent)

    def _is_import_fallback(self, node: Clause) -> bool:
        if isinstance(node, ast.ExceptHandler):  # the version of a package that is not installed
            return all([last_name(name) for name in targets(each)] == ["__version__"] for each in node.body)
        inside = self._alternatives(node)
        return any(map(self._brings_name, inside)) and all(map(self._binds_name, inside))

    def _alternatives(self, node: Clause) -> list[ast.stmt]:
        """Return the statements in a `try` that expects an import to fail, or in an `if` on the platform."""
        if isinstance(node, ast.Try) and expects_import_error(node):
            handling = (each for handler in node.handlers for each in handler.body)
            return [*node.body, *node.orelse, *node.finalbody, *handling]
        if isinstance(node, ast.If) and is_platform_test(self.scopes, node.test):
            return [*node.body, *node.orelse]
        return []

    def _refuses_platform(self, node: Clause) -> bool:
        """Tell whether it is a `raise` that stands alone behind a check of the platform or of what is installed."""
        parent = self.scopes.parent[node]
        if not isinstance(node, ast.Raise) or not isinstance(parent, ast.If):
            return False
        return [node] in (parent.body, parent.orelse) and is_platform_test(self.scopes, parent.test)

    def _brings_name(self, node: ast.stmt) -> bool:
        """Tell whether it is an import, or defines a name that only type checkers read."""
        return isinstance(node, IMPORTS) or (
            bool(targets(node)) and is_typing(self.scopes, vars(node)["value"] or node)
        )

    def _binds_name(self, node: ast.stmt) -> bool:
        """Tell whether it is one of the things that a fallback does: import, set a name or a flag, or give up."""
        if self._brings_name(node):
            return True
        if targets(node) and not isinstance(node, ast.AugAssign):
            value = vars(node)["value"]
            is_name = isinstance(value, ast.Name | ast.Attribute) or is_constant(value, None, True, False)
            return is_name and all(isinstance(target, ast.Name) for target in targets(node))
        return isinstance(node, ast.Pass | ast.Raise) or self._only_logs(node) or self._is_import_fallback(node)

    def _only_logs(self, node: Clause) -> bool:
        if not self.may_log or isinstance(node, Function | ast.match_case):
            return False
        if not isinstance(node, ast.ExceptHandler):
            return self.flow.rule_for(node) == LOGGING
        *logged, last = node.body
        # Above another handler, raising again keeps that one from running.
        is_last = node is vars(self.scopes.parent[node])["handlers"][-1]
        return is_last and isinstance(last, ast.Raise) and last.exc is None and all(map(self._only_logs, logged))


def _is_plain(argument: ast.expr) -> bool:
    return isinstance(argument, PLAIN_ARGUMENT) or (isinstance(argument, ast.Call) and not argument.args)


def _is_repr(node: Clause) -> bool:
    return isinstance(node, Function) and node.name == "__repr__" and not any(map(writes, ast.walk(node)))


def _raised(node: ast.stmt) -> str:
    """Return the name of the exception that the statement always raises, if it does."""
    match node:
        case ast.Raise(exc=ast.Call(func=error) | error):
            return last_name(error)
        case ast.Assert(test=test) if is_constant(test, False, 0):
            return "AssertionError"
        case ast.Expr(value=ast.Call(func=function, args=[ast.Name() | ast.Attribute()])):
            return "AssertionError" if last_name(function) == "assert_never" else ""
    return ""


def _returning_tests(block: Sequence[ast.stmt]) -> Iterator[ast.AST]:
    """Yield the conditions of the `if … return` statements, or the cases of the `match`, that end the block."""
    for node in reversed(block):
        if isinstance(node, ast.Match):
            yield from node.cases
        if not isinstance(node, ast.If) or not isinstance(node.body[-1], ast.Return):
            return
        yield node.test
        yield from _returning_tests(node.orelse)


def _chooses_by_kind(tests: list[ast.AST]) -> bool:
    """Tell whether two or more conditions all ask which constant or type one value is."""
    subjects = set(map(_subject, tests))
    return len(tests) > 1 and len(subjects) == 1 and None not in subjects


def _subject(test: ast.AST) -> str | None:
    match test:
        case ast.match_case(guard=None):
            return "the subject of the match"
        case (
            ast.Compare(left=left, ops=[ast.Eq() | ast.Is()]) | ast.Call(func=ast.Name(id="isinstance"), args=[left, _])
        ):
            return form(left)
        case ast.Compare(left=left, ops=[ast.In()], comparators=[ast.Tuple() | ast.List() | ast.Set()]):
            return form(left)
    return None


def _starts_plainly(call: ast.Call) -> bool:
    method = call.func.attr if isinstance(call.func, ast.Attribute) else None
    if method and method not in STARTING_METHODS:
        return False
    # A server's `run` is given its address, and a command its name.
    values = [*call.args, *(each.value for each in call.keywords if each.arg not in {"prog", "prog_name"})]
    return all(_is_plain(each) or (method == "run" and isinstance(each, ast.Constant)) for each in values)
