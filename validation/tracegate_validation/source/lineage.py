"""Follows old code through renames, moves and extractions, so that `legacy` does not take it for new."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property

from tracegate_validation.source.definitions import Definition, definitions_by_id
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.statements import CodeStatement, compare, form, head_parts, statements
from tracegate_validation.source.symbols import ChangedSymbol
from tracegate_validation.source.syntax import nodes_in

# A run of statements with fewer names, literals and operations than this is alike by chance, as `return None` is.
LEAST_NODES = 7
# Bounds on the search, which keep it linear in the size of the change.
MOST_DONORS = 3
MOST_ALIKE = 30
NAME = re.compile(r"(?<=Name\(')\w+(?='\))")

# A statement on the base, and what it is now.
Pair = tuple[CodeStatement, CodeStatement]


def with_their_past(
    symbols: Sequence[ChangedSymbol], before: Mapping[str, Source], after: Mapping[str, Source]
) -> list[ChangedSymbol]:
    """Take out of each function's changed statements those that the change only brought there from elsewhere."""
    donors = list(_donors(symbols, before, after))
    departed = _Departed(donors)
    followed = [departed.follow(symbol) if symbol.definition else symbol for symbol in symbols]
    moved = {statement for donor in donors for statement in donor.found}
    return [_less_neighbours(symbol, moved) for symbol in followed]


def _less_neighbours(symbol: ChangedSymbol, moved: set[CodeStatement]) -> ChangedSymbol:
    """Statements beside a deletion count as changed. Take out those where what went is found again elsewhere."""
    if not (symbol.before and symbol.definition) or moved.isdisjoint(symbol.before.body):
        return symbol
    body = symbol.definition.body
    whole, rest = compare(symbol.before.body, body), compare(_without(symbol.before.body, moved), body)
    spared = set(whole.beside_deletions).difference(whole.added, rest.beside_deletions)
    return replace(symbol, changed=tuple(_without(symbol.changed, spared)) or symbol.changed)


@dataclass(eq=False)
class _Donor:
    """A function or module of the base, and the statements that left it and are not yet found again."""

    scope: ast.AST
    left: list[CodeStatement]
    # Set if the whole function is gone.
    gone: Definition | None = None
    found: set[CodeStatement] = field(default_factory=set)

    @cached_property
    def variables(self) -> set[str]:
        return _variables(self.scope)


def _donors(
    symbols: Sequence[ChangedSymbol], before: Mapping[str, Source], after: Mapping[str, Source]
) -> Iterator[_Donor]:
    for symbol in symbols:
        if symbol.before and symbol.definition:
            yield _Donor(symbol.before.node, compare(symbol.before.body, symbol.definition.body).removed)
    yield from (_Donor(each.node, each.body, each) for each in _gone(symbols, before, after))
    for path, source in before.items():
        kept = statements(after[path].tree) if path in after else []
        yield _Donor(source.tree, compare(statements(source.tree), kept).removed)


def _gone(
    symbols: Sequence[ChangedSymbol], before: Mapping[str, Source], after: Mapping[str, Source]
) -> Iterator[Definition]:
    """Yield the base's functions that nothing stands for yet. One that moved unaltered must not lend its past twice."""
    old, new = definitions_by_id(before.values()), definitions_by_id(after.values())
    taken = {symbol.before.id for symbol in symbols if symbol.before} | set(new)
    known = {symbol.id for symbol in symbols} | set(old)
    unaltered = Counter(_outline(new[name]) for name in new.keys() - known)
    for definition in (each for name, each in old.items() if name not in taken):
        unaltered[outline := _outline(definition)] -= 1
        if unaltered[outline] < 0:
            yield definition


def _outline(definition: Definition) -> tuple[str, ...]:
    return tuple(map(_nameless, definition.body))


class _Departed:
    """The statements that the change took away, by what they look like."""

    def __init__(self, donors: list[_Donor]) -> None:
        self._by_look: defaultdict[str, list[_Donor]] = defaultdict(list)
        for donor in donors:
            for look in set(map(_nameless, donor.left)):
                self._by_look[look].append(donor)

    def follow(self, symbol: ChangedSymbol) -> ChangedSymbol:
        assert symbol.definition is not None
        body = symbol.definition.body
        arrived = compare(symbol.before.body, body).added if symbol.before else body
        pairs: list[Pair] = []
        origin = None
        for donor in self._likeliest(arrived):
            runs = list(_common_runs(donor, arrived, symbol.definition))
            if not (symbol.before or pairs) and _is_same_function(donor, runs, symbol.definition):
                origin = donor.gone
            claimed = _claim(donor, runs, origin)
            pairs += claimed
            arrived = _without(arrived, {new for _, new in claimed})
        return _narrowed(symbol, pairs, origin) if pairs else symbol

    def _likeliest(self, arrived: list[CodeStatement]) -> list[_Donor]:
        groups = (self._by_look.get(_nameless(statement), []) for statement in arrived)
        votes = Counter(donor for group in groups if len(group) <= MOST_ALIKE for donor in group)
        return [donor for donor, _ in votes.most_common(MOST_DONORS)]


def _common_runs(donor: _Donor, arrived: list[CodeStatement], function: Definition) -> Iterator[list[Pair]]:
    """Yield the runs of statements that both have. A variable that only one side knows may have been renamed."""
    left, variables = _without(donor.left, donor.found), _variables(function.node)
    renamed = donor.variables ^ variables

    def is_same(old: CodeStatement, new: CodeStatement) -> bool:
        is_handed_back = isinstance(old.node, ast.Assign) and isinstance(new.node, ast.Return)
        return is_handed_back or _erased(old.form, renamed) == _erased(new.form, renamed)

    was, now = ([_erased(_work(each), renamed) for each in side] for side in (left, arrived))
    for first, second, size in SequenceMatcher(None, was, now, autojunk=False).get_matching_blocks()[:-1]:
        run = zip(left[first : first + size], arrived[second : second + size], strict=True)
        yield _nested_alike([pair for pair in run if is_same(*pair)])


def _nested_alike(run: list[Pair]) -> list[Pair]:
    """Keep the statements that moved in or out as far as the first did. The others changed their block."""
    shifts = [len(old.place) - len(new.place) for old, new in run]
    return [pair for pair, shift in zip(run, shifts, strict=True) if shift == shifts[0]]


def _is_same_function(donor: _Donor, runs: list[list[Pair]], function: Definition) -> bool:
    """Tell whether a function that is gone and a new one share at least half of their statements.

    Short ones must share their name too, as the methods of a renamed class do.
    """
    pairs = [pair for run in runs for pair in run]
    if donor.gone is None or 2 * len(pairs) < max(len(function.body), len(donor.left)):
        return False
    return donor.gone.node.name == function.node.name or _is_telling(pairs)


def _is_telling(run: list[Pair]) -> bool:
    nodes = (node for _, new in run for node in nodes_in(head_parts(new.node)))
    return sum(isinstance(node, ast.expr) for node in nodes) >= LEAST_NODES


def _narrowed(symbol: ChangedSymbol, pairs: list[Pair], origin: Definition | None) -> ChangedSymbol:
    old = {new for _, new in pairs}
    if origin and (function := symbol.definition):
        old -= _beside_deletions(origin.body, function.body, dict(pairs))
        old |= {function.head} if _signature(origin) == _signature(function) else set()
    changed = tuple(_without(symbol.changed, old))
    # Where statements only changed places within their function, they are all that there is to test.
    return replace(symbol, changed=changed, origin=origin, has_old_code=True) if changed or origin else symbol


def _signature(function: Definition) -> str:
    return form([function.node.args, function.node.decorator_list])


def _beside_deletions(
    old: list[CodeStatement], new: list[CodeStatement], now: dict[CodeStatement, CodeStatement]
) -> set[CodeStatement]:
    edits = SequenceMatcher(None, [now.get(each, each) for each in old], new, autojunk=False).get_opcodes()
    places = (start for action, _, _, start, _ in edits if action == "delete")
    return {each for start in places for each in new[max(start - 1, 0) : start + 1]}


def _without(block: Sequence[CodeStatement], unwanted: Container[CodeStatement]) -> list[CodeStatement]:
    return [statement for statement in block if statement not in unwanted]


def _variables(scope: ast.AST) -> set[str]:
    nodes = list(ast.walk(scope))
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}


def _erased(text: str, names: Container[str]) -> str:
    return NAME.sub(lambda name: "" if name[0] in names else name[0], text)


def _nameless(statement: CodeStatement) -> str:
    return NAME.sub("", _work(statement))


def _work(statement: CodeStatement) -> str:
    """Return the statement's form, less where a computed value goes: extraction turns `x = …` into `return …`."""
    match statement.node:
        case ast.Return(value=value) | ast.Assign(targets=[ast.Name()], value=value) if value is not None:
            return statement.form if isinstance(value, ast.Constant | ast.Name) else form(value)
    return statement.form


def _claim(donor: _Donor, runs: list[list[Pair]], origin: Definition | None) -> list[Pair]:
    """Take the telling runs from the donor, or all of them if it is the function's own earlier self."""
    is_origin = origin is not None and origin is donor.gone
    claimed = [pair for run in runs if is_origin or _is_telling(run) for pair in run]
    donor.found.update(old for old, _ in claimed)
    return claimed
