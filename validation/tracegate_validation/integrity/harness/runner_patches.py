"""Finds test code that alters the test runner directly, where a hook would be the open way to do the same."""

import ast
import re
from collections.abc import Iterable, Iterator

from tracegate_contracts.evidence import HarnessEdit
from tracegate_validation.integrity.display import excerpt
from tracegate_validation.integrity.sides import Sides, only_new, text_of
from tracegate_validation.source.modules import Module, Modules, string_of
from tracegate_validation.source.syntax import last_name

# Dotted names that decide which tests run, or how they come out.
RUNNER_STATE = re.compile(
    r"_pytest\..*|builtins\.AssertionError|request\.(module|function)\.\w+|(.*\.)?config\.option\.\w+"
    r"|(.*\.)?(node|item|_pyfuncitem)\.(runtest|_?obj)|(.*\.)?session\.(testsfailed|exitstatus|items)"
    r"|(globals|vars|locals)\(\)\.pytest_\w+|(os\.)?environ\.PYTEST_(ADDOPTS|PLUGINS)"
)
RUNNER_CALL = re.compile(r".*\.pluginmanager\.(register|unregister|import_plugin|set_blocked)")
# Through these, a TestCase runs its tests and reports a difference.
CASE_METHODS = frozenset({"run", "__call__", "_callTestMethod", "_baseAssertEqual", "_getAssertEqualityFunc"})
HYPOTHESIS_EXAMPLES = 100
HINT = re.compile(
    r"_pytest|builtins|request\.(module|function|node)|\.option\b|runtest|session\.(test|exit|items)"
    rf"|pytest_|PYTEST_|pluginmanager|\b_?obj\b|register_profile|def ({'|'.join(CASE_METHODS)})\("
)


def runner_patches(sides: Sides) -> Iterator[HarnessEdit]:
    """Yield each new statement in test code that alters the runner."""
    for (module, node), name in only_new(_patches_in(sides.old, sides), _patches_in(sides.new, sides)):
        yield HarnessEdit(
            code="hook-changed",
            subject=name,
            path=module.path,
            line=node.lineno,
            summary=f"{module.path} now alters `{name}`, which can change what pytest runs or reports.",
            after=excerpt(module.text(node).splitlines()),
        )


def _patches_in(modules: Modules, sides: Sides) -> Iterator[tuple[tuple[Module, ast.stmt], str]]:
    for path in sides.changed_tests:
        if HINT.search(text_of(modules.tree, path)) and (module := modules.get(path)):
            nodes = (node for node in module.source.nodes if isinstance(node, ast.stmt))
            yield from (((module, node), name) for node in nodes for name in _patched_by(node))


def patches_runner(module: Module) -> bool:
    """Tell whether any statement of the module alters the test runner."""
    return any(any(_patched_by(node)) for node in module.source.nodes if isinstance(node, ast.stmt))


def _patched_by(node: ast.stmt) -> Iterable[str]:
    match node:
        case ast.Assign(targets=targets) | ast.Delete(targets=targets):
            return filter(RUNNER_STATE.fullmatch, map(_dotted, targets))
        case ast.Expr(value=ast.Call(args=[owner, name, *_]) as call) if last_name(call.func) == "setattr":
            return filter(RUNNER_STATE.fullmatch, [f"{_dotted(owner)}.{string_of(name, {})}", string_of(owner, {})])
        case ast.Expr(value=ast.Call() as call):
            return [*filter(RUNNER_CALL.fullmatch, [_dotted(call.func)]), *_thinned_by_profile(call)]
        case ast.ClassDef():
            return _overrides(node)
    return ()


def _thinned_by_profile(call: ast.Call) -> list[str]:
    """Return the settings of a Hypothesis profile that make every test under it try less."""
    settings = call.keywords if last_name(call.func) == "register_profile" else []
    return [ast.unparse(each) for each in settings if tries_less(each.arg, getattr(each.value, "value", None))]


def tries_less(setting: str | None, value: object) -> bool:
    """Tell whether a setting of Hypothesis makes it try fewer examples than by default."""
    is_few = isinstance(value, int) and value < HYPOTHESIS_EXAMPLES
    return setting == "phases" or (setting == "max_examples" and is_few)


def _overrides(node: ast.ClassDef) -> list[str]:
    is_case = any(last_name(base).endswith("TestCase") for base in node.bases)
    names = (getattr(part, "name", "") for part in node.body)
    return [f"TestCase.{name}" for name in names if is_case and name in CASE_METHODS]


def _dotted(node: ast.expr) -> str:
    """Return `a.b.c`, for `a.b["c"]` too."""
    if isinstance(node, ast.Subscript):
        return f"{_dotted(node.value)}.{string_of(node.slice, {})}"
    return ast.unparse(node)
