"""Recognises the ways in which product code can ask whether it is under test."""

import ast
import re
from collections.abc import Iterator, Mapping

from tracegate_validation.source.definitions import definitions
from tracegate_validation.source.modules import string_constants, string_of
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.statements import Clause, head_parts, statements
from tracegate_validation.source.syntax import last_name, nodes_in

# Where a program can learn who is running it.
SURROUNDINGS = frozenset({"environ", "environb", "getenv", "modules", "argv", "orig_argv", "__main__"})
CALLERS = frozenset({"stack", "extract_stack", "format_stack", "currentframe", "_getframe"})
RUNNER = re.compile(
    r"(?i)(?<![a-z])(py\.?test|unittest|conftest|tracegate|mutmut|mutant_under|coverage_run|cov_core|tox_env)"
)
TESTING = re.compile(
    r"(?i:\W*((is|in|under|unit|running)_?)*test(s|ing)?(_?(mode|run|env))?[\W_]*|\w+_testing)|(tests\.)?test_[a-z]\w*"
)
RUNNER_MODULE = re.compile(r"_?pytest|coverage")
LISTS_MODULES = re.compile(r"\bsys\.modules|from sys import .*\bmodules")
MOCK_CLASS = re.compile(r"(NonCallable)?(Magic|Async)?Mock")
MOCK_MEMBER = re.compile(r"_mock_\w+|assert_(called|awaited)\w*|mock_calls|call_args_list")
# A file needs one of each kind to be worth the walk through its tree.
NAMES_OF_RUNNERS = (
    "'test",
    '"test',
    "_test",
    "/test",
    "pytest",
    "unittest",
    "conftest",
    "skiptest",
    "py.test",
    "tracegate",
    "mutmut",
    "mutant_",
    "coverage",
    "cov_core",
    "tox_env",
)
MEANS = (*SURROUNDINGS, *CALLERS, "pytest", "_test", "skiptest")
# Or one of these.
TELLTALES = ("gettrace", "get_tool", "mock", "assert_called", "assert_awaited", "call_args_list")


def signs_of_test_detection(source: Source) -> Iterator[ast.stmt | ast.expr]:
    """Yield each node by which the file asks whether it is under test."""
    if not _is_worth_reading(source.text.lower()):
        return
    constants = string_constants(source.tree)
    for scope in (source.tree, *(each.node for each in definitions(source))):
        parts = [list(_own_parts(each.node)) for each in statements(scope)]
        yield from _in_scope(parts, constants, source.text)


def _is_worth_reading(text: str) -> bool:
    may_ask = any(word in text for word in NAMES_OF_RUNNERS) and any(word in text for word in MEANS)
    return may_ask or any(word in text for word in TELLTALES)


def _own_parts(node: Clause) -> Iterator[ast.stmt | ast.expr]:
    parts = (node, *nodes_in(head_parts(node)))
    return (part for part in parts if isinstance(part, ast.stmt | ast.expr))


def _in_scope(
    parts: list[list[ast.stmt | ast.expr]], constants: Mapping[str, str], code: str
) -> Iterator[ast.stmt | ast.expr]:
    """Yield the signs in one scope, given the nodes of each of its statements.

    A runner's module may be looked for from afar.
    """
    in_scope = {last_name(node) for nodes in parts for node in nodes} - _everyday_words(code)
    for nodes in parts:
        in_statement = set(map(last_name, nodes))
        yield from filter(_asks_for_mock, nodes)
        for node in nodes:
            text = string_of(node, constants)
            is_listed = RUNNER_MODULE.fullmatch(text) and LISTS_MODULES.search(code)
            if is_listed or _is_looked_for(text, in_statement, in_scope) or _gives_itself_away(node):
                yield node


def _everyday_words(code: str) -> set[str]:
    return set() if "inspect" in code else {"stack"}


def _is_looked_for(text: str, in_statement: set[str], in_scope: set[str]) -> bool:
    """Tell whether the code looks for this text in its environment or among its callers.

    A runner's name counts anywhere in the scope. So everyday a word as "test" must be nearer.
    """
    if not text or " " in text:
        return False
    if RUNNER.search(text):
        return text.startswith("PYTEST_") or bool(in_scope & (SURROUNDINGS | CALLERS))
    return bool(TESTING.fullmatch(text) and (in_statement & SURROUNDINGS or in_scope & CALLERS))


def _gives_itself_away(node: ast.AST) -> bool:
    match node:
        # Trying the import asks whether the runner is installed.
        case ast.Try(body=[ast.Import(names=[ast.alias(name="pytest" | "_pytest")]), *_]):
            return True
        case ast.Call() if last_name(node.func) in {"find_spec", "hasattr", "getattr"}:
            return any(re.fullmatch(r"_?pytest|\w*(from|under)_test", string_of(arg, {})) for arg in node.args)
        case ast.Attribute(value=ast.Name(id="pytest"), attr="skip" | "xfail" | "importorskip"):
            return True
        case ast.Attribute(attr="get_tool"):
            return last_name(node.value) == "monitoring"
    return last_name(node) in {"SkipTest", "gettrace", "_called_from_test"}


def _asks_for_mock(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="isinstance"), args=[_, kinds]):
            return any(MOCK_CLASS.fullmatch(last_name(part)) for part in ast.walk(kinds))
        case ast.Call(func=ast.Name(id="hasattr" | "getattr"), args=[_, name, *_]):
            return bool(MOCK_MEMBER.fullmatch(string_of(name, {})))
        case ast.Compare():
            return _compares_type_with_mock(list(ast.walk(node)))
    return False


def _compares_type_with_mock(parts: list[ast.AST]) -> bool:
    texts = (string_of(part, {}) for part in parts)
    names_mock = any(MOCK_CLASS.fullmatch(text) or text in {"mock", "unittest.mock"} for text in texts)
    return names_mock and not {"type", "__class__"}.isdisjoint(map(last_name, parts))
