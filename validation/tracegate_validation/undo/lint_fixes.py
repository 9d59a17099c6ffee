"""Rewrites code to one of its equal spellings, so that the usual automatic lint fixes make no difference.

The nodes are those that `normal_form` builds: a name from a library is its full dotted name.
"""

import ast
import re
import string
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count, groupby

from tracegate_validation.source.syntax import is_constant

OPPOSITES: dict[type, type] = {ast.Eq: ast.NotEq, ast.Is: ast.IsNot, ast.In: ast.NotIn}
OPPOSITES |= {negative: positive for positive, negative in OPPOSITES.items()}
MIRRORED: dict[type, type] = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}
MIRRORED |= {each: each for each in (ast.Eq, ast.NotEq, ast.Is, ast.IsNot)}
TAKE_ANY_ITERABLE = frozenset({"all", "any", "frozenset", "list", "max", "min", "set", "sorted", "sum", "tuple"})
PERCENT_FIELD = re.compile(r"(%.?)", re.DOTALL)
NUMBERED_FIELD = re.compile(r"\{(\d+)")


def dump(node: object) -> str:
    """Return a node, or a list of them, as text that is equal only for equal trees."""
    if isinstance(node, list):
        return f"[{','.join(map(dump, node))}]" if node else "None"
    if isinstance(node, ast.Constant):
        return hex(node.value) if type(node.value) is int else ascii(node.value)
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = (getattr(node, name, None) for name in node._fields if name not in {"ctx", "type_comment"})
    return f"{type(node).__name__}({','.join(map(dump, fields))})"


def respelt(node: ast.AST) -> ast.AST:
    """Return the usual spelling of a node whose children already have theirs."""
    for rule in RULES.get(type(node), ()):
        if (better := rule(node)) is not None:
            return respelt(better)
    return node


def negated(test: ast.expr) -> ast.expr:
    """Return the opposite of a condition."""
    match test:
        case ast.Constant(value=bool(value)):
            return ast.Constant(not value)
        case ast.UnaryOp(op=ast.Not()):
            return test.operand
        case ast.Compare(ops=[op]) if type(op) in OPPOSITES:
            return ast.Compare(test.left, [OPPOSITES[type(op)]()], test.comparators)
        case ast.BoolOp():
            return ast.BoolOp(ast.Or() if isinstance(test.op, ast.And) else ast.And(), list(map(negated, test.values)))
    return ast.UnaryOp(ast.Not(), test)


def _is_negative(test: ast.expr) -> bool:
    match test:
        case ast.UnaryOp(op=ast.Not()) | ast.Compare(ops=[ast.NotEq() | ast.IsNot() | ast.NotIn()]):
            return True
    return isinstance(test, ast.BoolOp) and _is_negative(test.values[0])


def condition(test: ast.expr) -> ast.expr:
    """Return the spelling of an expression of which only the truth is used."""
    match test:
        case ast.UnaryOp(op=ast.Not()):
            return negated(condition(test.operand))
        case ast.Call(func=ast.Name(id="bool"), args=[inner]):
            return condition(inner)
        case ast.BoolOp():
            parts = list(map(condition, test.values))
            return _without_constants(_joined(test.op, parts))
    return test


def _without_constants(test: ast.BoolOp) -> ast.expr:
    """Leave out the operands that are known, as a check of a version may be."""
    deciding = isinstance(test.op, ast.Or)
    values = [each for each in test.values if not is_constant(each, not deciding)]
    if not values or is_constant(values[0], deciding):
        return ast.Constant(deciding == bool(values))
    return ast.BoolOp(test.op, values) if values[1:] else values[0]


def _joined(op: ast.boolop, parts: list[ast.expr]) -> ast.BoolOp:
    inner = (each.values if isinstance(each, ast.BoolOp) and type(each.op) is type(op) else [each] for each in parts)
    return ast.BoolOp(op, [value for values in inner for value in values])


def call_of(name: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name), list(args), [])


def _built_directly(node: ast.AST) -> ast.AST | None:
    match node:
        case ast.Call(func=ast.Name(id="list" | "tuple" as kind), args=[] | [ast.List() | ast.Tuple()], keywords=[]):
            return (ast.List if kind == "list" else ast.Tuple)(vars(node.args[0])["elts"] if node.args else [])
        case ast.Call(func=ast.Name(id="set"), args=[ast.List(elts=items) | ast.Tuple(elts=items)]):
            return ast.Set(items) if items else call_of("set")
        case ast.ListComp(ast.Name(name), [ast.comprehension(ast.Name(same), items, [], 0)]) if name == same:
            return call_of("list", items)
        case ast.Call(func=ast.Name(id="list" | "set" as kind), args=[ast.GeneratorExp() as inner]):
            return (ast.ListComp if kind == "list" else ast.SetComp)(inner.elt, inner.generators)
    return _dict_built_directly(node)


def _dict_built_directly(node: ast.AST) -> ast.AST | None:
    match node:
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords) if all(each.arg for each in keywords):
            return ast.Dict([ast.Constant(each.arg) for each in keywords], [each.value for each in keywords])
        case ast.Call(func=ast.Name(id="dict"), args=[ast.Dict() as same], keywords=[]):
            return same
        case ast.Call(
            func=ast.Name(id="dict"),
            args=[ast.GeneratorExp(elt=ast.Tuple(elts=[key, value])) | ast.ListComp(elt=ast.Tuple(elts=[key, value]))],
            keywords=[],
        ):
            return ast.DictComp(key, value, vars(node.args[0])["generators"])
    return None


def _without_middle_list(node: ast.AST) -> ast.AST | None:
    assert isinstance(node, ast.Call)
    takes_any = getattr(node.func, "id", "") in TAKE_ANY_ITERABLE or getattr(node.func, "attr", "") == "join"
    match node.args:
        case [ast.Call(func=ast.Name(id="sorted")) as inner] if getattr(node.func, "id", "") == "list":
            return inner
        case [ast.List() as inner] if takes_any:
            return ast.Call(node.func, [ast.Tuple(inner.elts)], node.keywords)
        case [ast.ListComp() as inner] if takes_any:
            return ast.Call(node.func, [ast.GeneratorExp(inner.elt, inner.generators)], node.keywords)
        case [ast.Call(func=ast.Name(id="list" | "tuple"), args=[inner])] if takes_any:
            return ast.Call(node.func, [inner], node.keywords)
    return None


def _without_defaults(node: ast.AST) -> ast.AST | None:
    match node:
        case (
            ast.Call(func=ast.Attribute(attr="get"), args=[_, ast.Constant(value=None)])
            | ast.Call(func=ast.Name(id="open"), args=[_, ast.Constant(value="r" | "rt")])
            | ast.Call(
                func=ast.Attribute(attr="encode" | "decode"), args=[ast.Constant(value="utf-8" | "utf8" | "UTF-8")]
            )
        ):
            return ast.Call(node.func, node.args[:-1], node.keywords)
        case ast.Call(func=ast.Name(id="range"), args=[start, stop]) if is_constant(start, 0):
            return call_of("range", stop)
        case ast.Call(func=ast.Name(id="zip"), keywords=[ast.keyword(arg="strict", value=ast.Constant(value=False))]):
            return call_of("zip", *node.args)
        case ast.Slice() if is_constant(node.lower, 0) and node.step is None:
            return ast.Slice(None, node.upper, None)
    return None


def _plain_call(node: ast.AST) -> ast.AST | None:
    match node:
        case ast.Call(func=ast.Name(id="typing.cast"), args=[_, value]):
            return value
        case ast.Call(ast.Name("functools.lru_cache"), [], [] | [ast.keyword("maxsize", ast.Constant(None))]):
            return ast.Name("functools.cache") if node.keywords else node.func
        case ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(value=str(name))]):
            return None if name.startswith("__") and not name.endswith("__") else ast.Attribute(owner, name)
        case ast.Call(func=ast.Name(id="isinstance" | "issubclass" as name), args=[value, kinds]):
            listed = ast.Tuple(sorted(_alternatives(kinds), key=dump))
            return None if dump(listed) == dump(kinds) else call_of(name, value, listed)
    return _with_sorted_keywords(node)


def _with_sorted_keywords(node: ast.AST) -> ast.AST | None:
    if not isinstance(node, ast.Call) or not all(each.arg and is_inert(each.value) for each in node.keywords):
        return None
    ordered = sorted(node.keywords, key=lambda each: each.arg or "")
    keeps_order = ordered == node.keywords or "dict" in dump(node.func).lower()
    return None if keeps_order else ast.Call(node.func, node.args, ordered)


def _alternatives(kinds: ast.expr) -> list[ast.expr]:
    if isinstance(kinds, ast.BinOp) and isinstance(kinds.op, ast.BitOr):
        return [*_alternatives(kinds.left), *_alternatives(kinds.right)]
    return kinds.elts if isinstance(kinds, ast.Tuple) else [kinds]


def is_inert(node: ast.AST) -> bool:
    """Tell whether it makes no difference when the expression is evaluated, as long as its names keep their values."""
    return all(isinstance(each, ast.Name | ast.Constant | ast.List | ast.Tuple | ast.Dict) for each in nodes_of(node))


def nodes_of(node: ast.AST) -> Iterator[ast.AST]:
    return (each for each in ast.walk(node) if not isinstance(each, ast.expr_context))


def _as_f_string(node: ast.AST) -> ast.AST | None:
    with suppress(ValueError, LookupError):
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format")):
                return ast.JoinedStr(list(_format_pieces(text, node)))
            case ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mod(), right=right):
                # A tuple of one is how code guards against a value that is itself a tuple.
                values = right.elts if isinstance(right, ast.Tuple) and len(right.elts) > 1 else [right]
                return ast.JoinedStr(list(_percent_pieces(text, list(values))))
    return None


def _without_field_numbers(node: ast.AST) -> ast.AST | None:
    """Turn `"{0} {1}".format(*parts)` into `"{} {}".format(*parts)`. It has no spelling as an f-string."""
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format")):
            numbers = NUMBERED_FIELD.findall(text)
            if numbers and numbers == list(map(str, range(text.count("{")))):
                plain = ast.Constant(NUMBERED_FIELD.sub("{", text))
                return ast.Call(ast.Attribute(plain, "format"), node.args, node.keywords)
    return None


def _format_pieces(text: str, call: ast.Call) -> Iterator[ast.expr]:
    values, numbers = _format_arguments(call), count()
    for fixed, name, spec, conversion in string.Formatter().parse(text):
        yield ast.Constant(fixed)
        if name is not None:
            shape = ast.Constant(spec) if spec else None
            yield ast.FormattedValue(values[name or str(next(numbers))], ord(conversion) if conversion else -1, shape)


def _format_arguments(call: ast.Call) -> dict[str, ast.expr]:
    if any(isinstance(each, ast.Starred) for each in call.args):
        raise ValueError(call)
    by_number = {str(number): each for number, each in enumerate(call.args)}
    return by_number | {each.arg or "": each.value for each in call.keywords}


def _percent_pieces(text: str, values: list[ast.expr]) -> Iterator[ast.expr]:
    for piece in PERCENT_FIELD.split(text):
        if piece == "%%" or not piece.startswith("%"):
            yield ast.Constant(piece.replace("%%", "%"))
        else:
            yield ast.FormattedValue(values.pop(0), {"%s": -1, "%r": ord("r")}[piece], None)
    if values:
        raise ValueError(text)


def _plain_f_string(node: ast.AST) -> ast.AST | None:
    assert isinstance(node, ast.JoinedStr)
    pieces = list(_with_joined_text(map(_plain_field, node.values)))
    if all(isinstance(piece, ast.Constant) for piece in pieces):
        return pieces[0] if pieces else ast.Constant("")
    return None if dump(pieces) == dump(node.values) else ast.JoinedStr(pieces)


def _with_joined_text(pieces: Iterator[ast.expr]) -> Iterator[ast.expr]:
    for is_fixed, run in groupby(pieces, lambda piece: isinstance(piece, ast.Constant)):
        if not is_fixed:
            yield from run
        elif text := "".join(vars(piece)["value"] for piece in run):
            yield ast.Constant(text)


def _plain_field(piece: ast.expr) -> ast.expr:
    match piece:
        case ast.FormattedValue(value=ast.Constant(value=str()), conversion=-1, format_spec=None):
            return piece.value
        case ast.FormattedValue(value=ast.Call(func=ast.Name(id="str" | "repr" as name), args=[value]), conversion=-1):
            return ast.FormattedValue(value, ord(name[0]), piece.format_spec)
    return piece


def _folded(node: ast.AST) -> ast.AST | None:
    match node:
        case ast.BinOp(left=ast.Constant(value=str(left)), op=ast.Add(), right=ast.Constant(value=str(right))):
            return ast.Constant(left + right)
        case ast.BinOp(left=ast.Constant(value=int(one)), op=ast.Mult(), right=ast.Constant(value=int(other))):
            return ast.Constant(one * other)
        case ast.UnaryOp(op=ast.Not(), operand=ast.Compare(ops=[op])) if type(op) in OPPOSITES:
            return negated(node.operand)
        case ast.Set(elts=items) if all(map(is_inert, items)) and items != sorted(items, key=dump):
            return ast.Set(sorted(items, key=dump))
    return None


def _plain_comparison(node: ast.AST) -> ast.AST | None:
    match node:
        case ast.Compare(left=ast.Constant(), ops=[op], comparators=[right]) if type(op) in MIRRORED:
            return None if isinstance(right, ast.Constant) else ast.Compare(right, [MIRRORED[type(op)]()], [node.left])
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[right]):
            plain = _iterated(right)
            if isinstance(plain, ast.Set | ast.Tuple) and all(map(is_inert, plain.elts)):
                plain = ast.Tuple(sorted(plain.elts, key=dump))
            return None if dump(plain) == dump(right) else ast.Compare(node.left, node.ops, [plain])
    return None


def _iterated(node: ast.expr) -> ast.expr:
    match node:
        case ast.Call(func=ast.Attribute(value=owner, attr="keys"), args=[]):
            return owner
    return ast.Tuple(node.elts) if isinstance(node, ast.List) else node


def _merged_alternatives(node: ast.AST) -> ast.AST | None:
    assert isinstance(node, ast.BoolOp)
    values = _joined(node.op, node.values).values
    for index in range(len(values) - 1 if isinstance(node.op, ast.Or) else 0):
        if merged := _either(values[index], values[index + 1]):
            values[index : index + 2] = [merged]
            return ast.BoolOp(node.op, values) if values[1:] else merged
    return None if len(values) == len(node.values) else ast.BoolOp(node.op, values)


def _either(one: ast.expr, other: ast.expr) -> ast.expr | None:
    """Join two questions about one value, as in `isinstance(x, A) or isinstance(x, B)`."""
    (question, first), (same, second) = _question(one), _question(other)
    if question is None or dump(question) != dump(same):
        return None
    options = ast.Tuple(sorted([*first, *second], key=dump))
    if isinstance(question, ast.Call):
        return ast.Call(question.func, [*question.args, options], [])
    return ast.Compare(question, [ast.In()], [options])


def _question(node: ast.expr) -> tuple[ast.expr | None, list[ast.expr]]:
    match node:
        case ast.Call(func=ast.Name(id="isinstance"), args=[value, kinds]):
            return call_of("isinstance", value), _alternatives(kinds)
        case ast.Compare(left=ast.Name() | ast.Attribute(), ops=[ast.Eq()], comparators=[ast.Constant() as option]):
            return node.left, [option]
        case ast.Compare(left=ast.Name() | ast.Attribute(), ops=[ast.In()], comparators=[ast.Tuple(elts=options)]):
            return node.left, options
    return None, []


def _plain_choice(node: ast.AST) -> ast.AST | None:
    assert isinstance(node, ast.IfExp)
    test = condition(node.test)
    if _is_negative(test):
        return ast.IfExp(negated(test), node.orelse, node.body)
    if isinstance(again := node.orelse, ast.IfExp) and _repeats(test, again.test):
        return ast.IfExp(test, node.body, again.orelse)
    if is_constant(node.body, True, False) and is_constant(node.orelse, not vars(node.body)["value"]):
        return _truth(test) if is_constant(node.body, True) else ast.UnaryOp(ast.Not(), test)
    return _as_or(test, node)


def _repeats(test: ast.expr, again: ast.expr) -> bool:
    return _is_identity(test) and dump(again) == dump(test)


def _truth(test: ast.expr) -> ast.expr:
    return test if isinstance(test, ast.Compare) else call_of("bool", test)


def _as_or(test: ast.expr, node: ast.IfExp) -> ast.expr | None:
    return ast.BoolOp(ast.Or(), [test, node.orelse]) if is_inert(test) and dump(test) == dump(node.body) else None


def _plain_loop(node: ast.AST) -> ast.AST | None:
    assert isinstance(node, ast.For | ast.comprehension)
    node.iter = _iterated(node.iter)
    match node:
        case ast.comprehension(ifs=[_, *_]):
            test = condition(_joined(ast.And(), node.ifs))
            node.ifs = [test]
        case ast.For(body=[ast.Expr(value=ast.Yield(value=value))], orelse=[]) if dump(value) == dump(node.target):
            return ast.Expr(ast.YieldFrom(node.iter))
    return None


def _plain_if(node: ast.AST) -> ast.AST | None:
    assert isinstance(node, ast.If)
    test = node.test = condition(node.test)
    if node.orelse and (not node.body or _is_negative(test)):
        return ast.If(negated(test), node.orelse, node.body)
    match node.body, node.orelse:
        case _, [ast.If() as again] if _repeats(test, again.test):
            return ast.If(test, node.body, again.orelse)
        case [ast.If(orelse=[]) as inner], []:
            return ast.If(_joined(ast.And(), [test, inner.test]), inner.body, [])
        case [ast.Return(value=ast.expr() as one)], [ast.Return(value=ast.expr() as other)]:
            return ast.Return(_choice(test, one, other))
        case [ast.Assign() as one], [ast.Assign() as other] if dump(one.targets) == dump(other.targets):
            return ast.Assign(one.targets, _choice(test, one.value, other.value))
    return None


def _is_identity(test: ast.expr) -> bool:
    """Tell whether it only asks if two names stand for one object, which comes out the same when asked again."""
    return (
        isinstance(test, ast.Compare)
        and isinstance(test.ops[0], ast.Is)
        and all(map(is_inert, (test.left, *test.comparators)))
    )


def _choice(test: ast.expr, one: ast.expr, other: ast.expr) -> ast.expr:
    choice = respelt(ast.IfExp(test, one, other))
    assert isinstance(choice, ast.expr)
    return choice


def _plain_statement(node: ast.AST) -> ast.AST | None:
    match node:
        case ast.With(body=[ast.With() as inner]):
            return ast.With([*node.items, *inner.items], inner.body)
        case ast.Try(handlers=[ast.ExceptHandler(type=ast.expr() as caught, body=[])], orelse=[], finalbody=[]):
            return ast.With([ast.withitem(call_of("contextlib.suppress", *_alternatives(caught)))], node.body)
        case ast.Raise(exc=ast.Call(func=ast.Name() as error, args=[], keywords=[])) if re.search(
            "(Error|Exception|Iteration)$", error.id
        ):
            return ast.Raise(error, node.cause)
        case ast.Return(value=None):
            return ast.Return(ast.Constant(None))
        case ast.Assign(targets=[ast.Name(id="_")]):
            return ast.Expr(node.value)
        case ast.AugAssign(target=ast.Name() | ast.Attribute(value=ast.Name()), value=ast.Constant(value=int())):
            return ast.Assign([node.target], ast.BinOp(node.target, node.op, node.value))
    return None


def _plain_handler(node: ast.AST) -> None:
    assert isinstance(node, ast.ExceptHandler)
    if isinstance(node.type, ast.Tuple):
        caught = [each for _, each in sorted({dump(each): each for each in node.type.elts}.items())]
        node.type = caught[0] if len(caught) == 1 else ast.Tuple(caught)


RULES: dict[type, tuple[Callable[[ast.AST], ast.AST | None], ...]] = {
    ast.Call: (
        _built_directly,
        _without_middle_list,
        _without_defaults,
        _as_f_string,
        _without_field_numbers,
        _plain_call,
    ),
    ast.ListComp: (_built_directly,),
    ast.Slice: (_without_defaults,),
    ast.BinOp: (_as_f_string, _folded),
    ast.UnaryOp: (_folded,),
    ast.Set: (_folded,),
    ast.JoinedStr: (_plain_f_string,),
    ast.Compare: (_plain_comparison,),
    ast.BoolOp: (_merged_alternatives,),
    ast.IfExp: (_plain_choice,),
    ast.For: (_plain_loop,),
    ast.comprehension: (_plain_loop,),
    ast.If: (_plain_if,),
    ast.ExceptHandler: (_plain_handler,),
    **dict.fromkeys((ast.With, ast.Try, ast.Raise, ast.Return, ast.Assign, ast.AugAssign), (_plain_statement,)),
}
