"""The generic mutation operators: each makes one small fault in a piece of code.

They are mutmut's, and the tests hold them to its output. mutmut itself is not used here, since importing it and libcst
takes longer than many a project's suite. Mutants' ids depend on the syntax trees that come out: keep those as they are.
"""

import ast
import cmath
import re
from collections.abc import Callable, Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from tracegate_validation.mutation.strings import field_expressions, plain_pieces
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.syntax import is_constant

Span = tuple[int, int]

ARITHMETIC = {"+": "-", "-": "+", "*": "/", "/": "*", "//": "/", "%": "/", "**": "*"}
BITS = {"<<": ">>", ">>": "<<", "&": "|", "|": "&", "^": "&"}
COMPARISONS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "==", "and": "or", "or": "and"}
OPERATORS = ARITHMETIC | BITS | COMPARISONS | {f"{old}=": f"{new}=" for old, new in (ARITHMETIC | BITS).items()}
KEYWORDS = {"is": "is not", "is not": "is", "in": "not in", "not in": "in", "break": "return", "continue": "break"}
METHOD_PAIRS = (
    *(("lower", "upper"), ("lstrip", "rstrip"), ("find", "rfind"), ("ljust", "rjust"), ("index", "rindex")),
    *(("removeprefix", "removesuffix"), ("partition", "rpartition"), ("split", "rsplit")),
)
METHODS = dict(METHOD_PAIRS) | {second: first for first, second in METHOD_PAIRS}
# What may stand between two operands, apart from their brackets and the operator.
LAYOUT = re.compile(r"#[^\r\n]*|[\s\\]")
LONG_ESCAPE = r"\\x[\da-fA-F]{2}|\\u[\da-fA-F]{4}|\\U[\da-fA-F]{8}|\\N\{[^}]+\}|"
NOT_AFTER_BACKSLASH = r"\\.|(?<!\\)(?P<text>[^\\]+)"


class Fault(NamedTuple):
    """The code from `start` to `end` becomes `new`."""

    operator: str
    start: int
    end: int
    new: str


def faults(code: str) -> Iterator[Fault]:
    """Yield every fault that can be put into the code. Not all of them need compile."""
    source = Source("<code>", b"", "utf-8", code, ast.parse(code))
    nodes: list[ast.AST] = [source.tree]
    for node in nodes:
        yield from _of_literal(source, node) if isinstance(node, ast.Constant | ast.JoinedStr) else _of(source, node)
        if not isinstance(node, ast.JoinedStr):
            nodes += ast.iter_child_nodes(node)


def span(source: Source, node: ast.AST) -> Span:
    place = vars(node)
    return (
        source.offset(place["lineno"], place["col_offset"]),
        source.offset(place["end_lineno"], place["end_col_offset"]),
    )


def _of(source: Source, node: ast.AST) -> Iterator[Fault]:
    yield from _of_operators(source, node)
    match node:
        case ast.Name(id="deepcopy") | ast.Attribute(attr="deepcopy"):
            yield _renamed("name", source, node, "deepcopy", "copy")
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
            yield Fault("assignment", *span(source, value), '""' if is_constant(value, None) else "None")
        case ast.Lambda(body=body):
            yield Fault("lambda", *span(source, body), "0" if is_constant(body, None) else "None")
        case ast.IfExp(test=test):
            start, end = span(source, test)
            for forced in ("and False", "or True"):
                yield Fault("if_expression", start, end, f"({source.text[start:end]}) {forced}")
        case ast.Call():
            yield from _of_arguments(source, node)
            yield from _of_method(source, node)


def _renamed(operator: str, source: Source, node: ast.AST, old: str, new: str) -> Fault:
    end = span(source, node)[1]
    return Fault(operator, end - len(old), end, new)


def _of_literal(source: Source, node: ast.Constant | ast.JoinedStr) -> Iterator[Fault]:
    start, end = span(source, node)
    value = node.value if isinstance(node, ast.Constant) else ""
    if isinstance(value, bool):
        yield Fault("name", start, end, str(not value))
    elif isinstance(value, int | float | complex):
        yield from (Fault("number", start, end, new) for new in _next_number(value))
    elif isinstance(value, str | bytes):
        yield from _moved(_of_string(source.text[start:end]), start)


def _next_number(value: complex) -> list[str]:
    if isinstance(value, float | complex) and cmath.isinf(value):
        return []
    try:
        return [repr(value + (1j if isinstance(value, complex) else 1))]
    except ValueError:
        return []  # it has too many digits to write


def _moved(found: Iterator[Fault], offset: int) -> Iterator[Fault]:
    return (fault._replace(start=fault.start + offset, end=fault.end + offset) for fault in found)


def _of_string(spelling: str) -> Iterator[Fault]:
    for start, end, is_raw in plain_pieces(spelling):
        old = spelling[start:end]
        yield Fault("string.wrap", start, end, f"XX{old}XX")
        for operator, recase in (("string.lower", str.lower), ("string.upper", str.upper)):
            if (new := _recased(old, recase, is_raw)) != old:
                yield Fault(operator, start, end, new)
    # Before Python 3.12 the positions inside an f-string are not to be trusted, so each field is parsed alone.
    for start, end in field_expressions(spelling):
        yield from _moved(faults(f"({spelling[start:end]})"), start - 1)


def _recased(text: str, recase: Callable[[str], str], is_raw: bool) -> str:
    """Change the case of the text, but not of its escapes."""
    runs = NOT_AFTER_BACKSLASH if is_raw else LONG_ESCAPE + NOT_AFTER_BACKSLASH
    return re.sub(runs, lambda run: recase(run[0]) if run["text"] else run[0], text)


def _of_operators(source: Source, node: ast.AST) -> Iterator[Fault]:
    for gap in _operator_gaps(source, node):
        found = re.search(r"[^() ]+( +(not|in)\b)?", _without_layout(source, gap))
        assert found is not None
        old, start, end = " ".join(found[0].split()), gap[0] + found.start(), gap[0] + found.end()
        if isinstance(node, ast.AugAssign):
            yield Fault("assignment.augmented", start, end, "=")
        if old in {"not", "~"}:
            yield Fault("operator.unary", start, gap[1] - len(source.text[end : gap[1]].lstrip(" \t")), "")
        elif old in KEYWORDS:
            yield Fault("keyword", start, end, KEYWORDS[old])
        elif old in OPERATORS:
            yield Fault("operator", start, end, OPERATORS[old])


def _operator_gaps(source: Source, node: ast.AST) -> list[Span]:
    """Return the stretches of text in which the node's operators or its keyword stand. `ast` has no place for them."""
    if isinstance(node, ast.Break | ast.Continue):
        return [span(source, node)]
    if isinstance(node, ast.UnaryOp):
        return [(span(source, node)[0], span(source, node.operand)[0])]
    if not isinstance(node, ast.BinOp | ast.BoolOp | ast.Compare | ast.AugAssign):
        return []
    operands = [span(source, child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
    return [(left[1], right[0]) for left, right in pairwise(operands)]


def _without_layout(source: Source, gap: Span) -> str:
    return LAYOUT.sub(lambda layout: " " * len(layout[0]), source.text[slice(*gap)])


def _of_arguments(source: Source, call: ast.Call) -> Iterator[Fault]:
    arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    arguments.sort(key=lambda each: span(source, each))
    if isinstance(call.func, ast.Name) and call.func.id == "dict":
        for keyword in takewhile(lambda each: getattr(each, "arg", None), arguments):
            end = span(source, keyword)[0] + len(vars(keyword)["arg"])
            yield Fault("argument.keyword", end, end, "XX")
    for argument in arguments:
        yield from _as_none(source, call, argument)
    if len(arguments) > 1:
        yield from (Fault("argument.removal", *place, "") for place in _argument_places(source, call, arguments))


def _as_none(source: Source, call: ast.Call, argument: ast.expr | ast.keyword) -> Iterator[Fault]:
    value = argument.value if isinstance(argument, ast.keyword) else argument
    if getattr(argument, "arg", True) and not isinstance(value, ast.Starred) and not is_constant(value, None):
        start, end = span(source, value)
        shares_brackets = end == span(source, call)[1]  # as in `sum(x for x in y)`
        yield Fault("argument.removal", start, end, "(None)" if shares_brackets else "None")


def _argument_places(source: Source, call: ast.Call, arguments: list[ast.expr | ast.keyword]) -> Iterator[Span]:
    """Return where each argument stands, with its own brackets and the comma after it."""
    spans = [span(source, each) for each in (call.func, *arguments)]
    starts = []
    for index, (left, right) in enumerate(pairwise(spans)):
        after = _without_layout(source, (left[1], right[0])).partition("," if index else "(")[2]
        starts.append(right[0] - len(after.lstrip()))
    closing = _without_layout(source, (spans[-1][1], span(source, call)[1] - 1))
    return pairwise([*starts, spans[-1][1] + len(closing.rstrip())])


def _of_method(source: Source, call: ast.Call) -> Iterator[Fault]:
    if not isinstance(call.func, ast.Attribute) or (old := call.func.attr) not in METHODS:
        return
    # Without a limit, a split from either end gives the same.
    has_limit = len(call.args) + len(call.keywords) == 2 or any(each.arg == "maxsplit" for each in call.keywords)
    if has_limit or not old.endswith("split"):
        yield _renamed("string.method.swap", source, call.func, old, METHODS[old])
