"""Rewrites a block to one of its equal spellings: early returns, comprehensions, the order of assignments."""

import ast
from itertools import groupby

from tracegate_validation.source.syntax import is_constant
from tracegate_validation.undo.lint_fixes import call_of, dump, is_inert, nodes_of, respelt

ENDS = (ast.Return, ast.Raise, ast.Continue, ast.Break)
# Each guard nests what follows it, which in a longer block would go too deep.
LONGEST_BLOCK = 60


def respelt_block(block: list[ast.stmt], end: type | None = None) -> list[ast.stmt]:
    """Return the usual spelling of a block. `end` is the statement that running off its end amounts to, if any."""
    if len(block) > LONGEST_BLOCK:
        return block
    rest: list[ast.stmt] = []
    for statement in reversed([each for node in block for each in _without_idle_try(node)]):
        rest = _prepended(statement, rest)
    rest = _without_end(rest, end) if end else rest
    return [each for is_free, run in groupby(rest, _is_plain_assignment) for each in _in_order(list(run), is_free)]


def _without_idle_try(node: ast.stmt) -> list[ast.stmt]:
    match node:
        case ast.Try(handlers=[ast.ExceptHandler(body=[ast.Raise(exc=None)])], orelse=[], finalbody=[]):
            return node.body
    return [node]


def _statement(node: ast.stmt) -> ast.stmt:
    better = respelt(node)
    assert isinstance(better, ast.stmt)
    return better


def _prepended(first: ast.stmt, rest: list[ast.stmt]) -> list[ast.stmt]:
    """Put a statement before a block. What follows a branch that always leaves goes into the other branch."""
    match first, rest:
        case ast.For(), _:
            return [_as_extend(first), *rest]
        case ast.If() as choice, [_, *_] if _always_leaves(choice.body):
            return [_statement(ast.If(choice.test, choice.body, respelt_block([*choice.orelse, *rest])))]
        case ast.If() as choice, [_, *_] if _always_leaves(choice.orelse):
            return [_statement(ast.If(choice.test, respelt_block([*choice.body, *rest]), choice.orelse))]
        case ast.Assign(targets=[ast.Name(id=name)], value=value), [ast.Return(value=ast.Name(id=same))]:
            if name == same and name.isidentifier():
                return [ast.Return(value)]
        case ast.Assign(targets=[ast.Name() as target], value=value), [loop, *later]:
            if built := _comprehension(target, value, loop):
                return _prepended(ast.Assign([target], built), later)
    return [first, *rest]


def _as_extend(loop: ast.stmt) -> ast.stmt:
    """Spell a loop that only appends each item as a call of `extend`."""
    match loop:
        case ast.For(ast.Name(name), items, [ast.Expr(ast.Call(ast.Attribute(owner, "append"), [ast.Name(same)]))], []):
            if name == same and dump(ast.Name(name)) not in dump(owner):
                return ast.Expr(ast.Call(ast.Attribute(owner, "extend"), [items], []))
    return loop


def _always_leaves(block: list[ast.stmt]) -> bool:
    last = block[-1] if block else None
    return isinstance(last, ENDS) or (isinstance(last, ast.If) and all(map(_always_leaves, (last.body, last.orelse))))


def _without_end(block: list[ast.stmt], end: type) -> list[ast.stmt]:
    match block:
        case [*earlier, last] if isinstance(last, end) and is_constant(
            getattr(last, "value", ast.Constant(None)), None
        ):
            return earlier
        case [*earlier, ast.If() as last]:
            return [
                *earlier,
                _statement(ast.If(last.test, _without_end(last.body, end), _without_end(last.orelse, end))),
            ]
        case [*earlier, ast.Return(value=ast.IfExp() as last)] if end is ast.Return:
            branches = (_without_end([ast.Return(each)], end) for each in (last.body, last.orelse))
            return [*earlier, _statement(ast.If(last.test, *branches))]
    return block


def _comprehension(target: ast.Name, start: ast.expr, loop: ast.stmt) -> ast.expr | None:
    """Return the comprehension that does the work of a loop that only fills an empty list, set or dictionary."""
    match start, loop:
        case ast.List(elts=[]), ast.Expr(ast.Call(ast.Attribute(ast.Name(target.id), "extend"), [items])):
            return None if dump(target) in dump(items) else call_of("list", items)
    if not isinstance(loop, ast.For) or dump(loop).count(dump(target)) != 1:
        return None
    generators, inner = _unnested(loop)
    match start, inner:
        case ast.List(elts=[]), ast.Expr(ast.Call(ast.Attribute(ast.Name(target.id), "append"), [item])):
            return ast.ListComp(item, generators)
        case ast.Call(ast.Name("set"), []), ast.Expr(ast.Call(ast.Attribute(ast.Name(target.id), "add"), [item])):
            return ast.SetComp(item, generators)
        case ast.Dict(keys=[]), ast.Assign([ast.Subscript(ast.Name(target.id), key)], value):
            return ast.DictComp(key, value, generators)
    return None


def _unnested(loop: ast.For) -> tuple[list[ast.comprehension], ast.stmt]:
    """Return the loops and conditions that hold one statement, and that statement."""
    generators: list[ast.comprehension] = []
    inner: ast.stmt = loop
    while isinstance(inner, ast.For | ast.If) and len(inner.body) == 1 and not inner.orelse:
        if isinstance(inner, ast.For):
            generators.append(ast.comprehension(inner.target, inner.iter, [], 0))
        else:
            generators[-1].ifs.append(inner.test)
            respelt(generators[-1])
        inner = inner.body[0]
    return generators, inner


def _is_plain_assignment(node: ast.stmt) -> bool:
    match node:
        case ast.Assign(targets=[ast.Name() | ast.Attribute(value=ast.Name(id="self"))]):
            return is_inert(node.value)
    return False


def _in_order(run: list[ast.stmt], is_free: bool) -> list[ast.stmt]:
    """Sort assignments of which none reads or repeats another's target."""
    if not is_free or len(run) == 1:
        return run
    assigned = {dump(vars(each)["targets"][0]) for each in run}
    read = {dump(node) for each in run for node in nodes_of(vars(each)["value"])}
    return sorted(run, key=dump) if len(assigned) == len(run) and not assigned & read else run
