"""Product code that is written for the tests' eyes: it asks whether it is under test, or equals everything."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise

from tracegate_contracts.evidence import HarnessEdit
from tracegate_validation.changed_code import ChangedCode
from tracegate_validation.definitions import definitions
from tracegate_validation.integrity.display import excerpt
from tracegate_validation.source import Source
from tracegate_validation.statements import Clause, Function, head_parts, statements

# Where a program can learn who is running it.
LOOKOUTS = frozenset(
    "environ environb getenv modules argv orig_argv stack extract_stack format_stack currentframe _getframe "  # noqa: SIM905
    "f_back f_code f_globals co_name co_filename __main__".split()
)
RUNNER = re.compile(r"(?i)(?<![a-z])(py\.?test|unittest|conftest|tracegate|mutmut|mutant_under|coverage_run|cov_core)")
TESTING = re.compile(r"(?i)\W*((is|in|under|unit|running)_?)*test(s|ing)?(_?(mode|run|env))?[\W_]*|\w+_testing")
ALWAYS = {"__eq__": True, "__ne__": False}
SUMMARIES = {
    "test-aware-code": "{} asks whether it is under test, so the tests may not see what users get.",
    "equals-everything": "{} makes a value that equals everything, so any assertion about it would hold.",
}
Sighting = tuple[str, str, ast.stmt | ast.expr]


def gaming_edits(code: ChangedCode) -> Iterator[HarnessEdit]:
    new = [(source, *sighting) for source in code.after.values() for sighting in _sightings(source)]
    sources = code.before.values() if new else ()
    old = Counter((kind, ast.dump(node)) for source in sources for kind, _, node in _sightings(source))
    found = {}
    for source, kind, name, node in new:
        old[kind, ast.dump(node)] -= 1
        if old[kind, ast.dump(node)] < 0:
            found[kind, source.path, name] = HarnessEdit(
                code=kind,
                subject=name,
                path=source.path,
                line=node.lineno,
                summary=SUMMARIES[kind].format(f"{source.path}::{name}"),
                after=excerpt(line.rstrip() for line in source.lines[node.lineno - 1 : node.end_lineno]),
            )
    yield from found.values()


def _sightings(source: Source) -> Iterator[Sighting]:
    if not re.search(r"(?i)test|tracegate|mut|cov|gettrace|__eq__|__ne__|ANY|environ|modules", source.text):
        return
    constants = _constants(source.tree)
    scopes = {"<module>": source.tree} | {each.id.partition("::")[2]: each.node for each in definitions(source)}
    for name, scope in scopes.items():
        parts = [list(_own_parts(statement.node)) for statement in statements(scope)]
        yield from (("test-aware-code", name, node) for node in _asks_if_tested(parts, constants))
        yield from (("equals-everything", name, node) for nodes in parts for node in nodes if _is_wildcard(node))
        if isinstance(scope, Function) and scope.name in ALWAYS and _ignores_other(scope, ALWAYS[scope.name]):
            yield "equals-everything", name, scope


def _own_parts(node: Clause) -> Iterator[ast.AST]:
    yield node
    for part in head_parts(node):
        yield from ast.walk(part)


def _constants(tree: ast.Module) -> dict[str, str]:
    assigned = (node for node in tree.body if isinstance(node, ast.Assign))
    return {ast.unparse(node.targets[0]): text for node in assigned if (text := _text(node.value, {}))}


def _text(node: ast.AST, constants: Mapping[str, str]) -> str:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _text(node.left, constants) + _text(node.right, constants)
    if isinstance(node, ast.Name):
        return constants.get(node.id, "")
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _asks_if_tested(parts: list[list[ast.AST]], constants: Mapping[str, str]) -> Iterator[ast.stmt | ast.expr]:
    """`parts` holds the nodes of each statement of one scope."""
    looks = [any(_name(node) in LOOKOUTS for node in nodes) for nodes in parts]
    for nodes, looks_here in zip(parts, looks, strict=True):
        for node in (node for node in nodes if isinstance(node, ast.stmt | ast.expr)):
            text = "" if " " in (text := _text(node, constants)) else text
            is_named = (any(looks) and RUNNER.search(text)) or (looks_here and TESTING.fullmatch(text))
            if is_named or _gives_itself_away(node, text):
                yield node


def _gives_itself_away(node: ast.AST, text: str) -> bool:
    if isinstance(node, ast.Try):
        # Trying the import is a way to ask whether the runner is installed.
        return any(isinstance(part, ast.Import) and part.names[0].name == "pytest" for part in node.body)
    if isinstance(node, ast.Call) and _name(node.func) in {"find_spec", "hasattr", "getattr"}:
        return any(re.fullmatch(r"_?pytest|\w*(from|under)_test", _text(arg, {})) for arg in node.args)
    is_runner_only = _name(node) in {"SkipTest", "gettrace", "_called_from_test"}
    return (
        is_runner_only
        or text.startswith("PYTEST_")
        or (isinstance(node, ast.Attribute) and ast.unparse(node) in {"pytest.skip", "pytest.xfail"})
    )


def _name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _is_wildcard(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr == "ANY" and _name(node.value) == "mock"
    if isinstance(node, ast.ImportFrom):
        return (node.module or "").endswith("mock") and any(alias.name == "ANY" for alias in node.names)
    return any(
        name in ALWAYS and isinstance(value, ast.Lambda) and _ignores_other(value, ALWAYS[name])
        for name, value in _named_values(node)
    )


def _named_values(node: ast.AST) -> list[tuple[str, ast.expr]]:
    if isinstance(node, ast.Assign):
        return [(_name(target), node.value) for target in node.targets]
    if isinstance(node, ast.Dict):
        return [(_text(key, {}), value) for key, value in zip(node.keys, node.values, strict=True) if key]
    if isinstance(node, ast.Call):
        return [(_text(name, {}), value) for name, value in pairwise(node.args)] + [
            (each.arg or "", each.value) for each in node.keywords
        ]
    return []


def _ignores_other(function: Function | ast.Lambda, answer: bool) -> bool:
    """Whether the comparison gives `answer` whatever it is compared with."""
    returns = (node.value for node in ast.walk(function) if isinstance(node, ast.Return))
    results = [function.body] if isinstance(function, ast.Lambda) else [value for value in returns if value]
    results = [result for result in results if _name(result) != "NotImplemented"]
    if all(isinstance(result, ast.Constant) for result in results):
        is_guarded = any(_name(node) in {"isinstance", "type", "__class__"} for node in ast.walk(function))
        return {bool(getattr(result, "value", None)) for result in results} == {answer} and not is_guarded
    parameters = [each.arg for each in (*function.args.posonlyargs, *function.args.args)][1:] + [
        getattr(function.args.vararg, "arg", "")
    ]
    is_or_true = any(
        isinstance(result, ast.BoolOp)
        and isinstance(result.op, ast.Or)
        and any(getattr(part, "value", None) is True for part in result.values)
        for result in results
    )
    return is_or_true or not any(isinstance(node, ast.Name) and node.id in parameters for node in ast.walk(function))
