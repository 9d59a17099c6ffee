"""Rewrites the base's files with the names that the change gave things, so that renaming is no difference."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher

from tracegate_contracts.errors import UnmeasurableError
from tracegate_validation.source.definitions import Definition, definitions
from tracegate_validation.source.modules import flattened
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.statements import Function, form
from tracegate_validation.source.syntax import is_private, is_prose, last_name, nodes_in
from tracegate_validation.undo.normal_form import SEES_LOCALS
from tracegate_validation.undo.sides import Side, defined_name, identifiers
from tracegate_validation.undo.usage import is_registered

LEAST_ALIKE = 0.75
# Past this many pairs of a definition that went and one that came, only equal ones are matched.
MOST_PAIRS = 400

# The name, the kind and the tokens of a definition.
Defined = tuple[str, str, tuple[str, ...]]
# Where a name stands in a file's text, and what it becomes.
Renaming = tuple[int, str, str]


def with_new_names(old: Side, new: Side) -> dict[str, Source]:
    """Return the base's changed files, with each thing that the change renamed under its new name."""
    shared = _renamed_definitions(old, new) | _renamed_attributes(old, new)
    sources = {path: _rewritten(source, _shared_names(source, shared, new)) for path, source in old.sources.items()}
    pairs = list(_edited_functions(sources, new.sources))
    renamings: defaultdict[str, list[Renaming]] = defaultdict(list)
    keywords: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for before, after in pairs:
        names = _renamed_locals(before, after, old)
        renamings[before.source.path] += _local_names(before, names)
        keywords[_called_as(before)] |= {was: now for was, now in names.items() if was in _parameters(before.node)}
    return {
        path: _rewritten(each, [*renamings[path], *_keywords(each, keywords, new)]) for path, each in sources.items()
    }


def _rewritten(source: Source, renamings: Iterable[Renaming]) -> Source:
    pieces, position = [], 0
    for start, was, now in sorted(set(renamings)):
        if not source.text.startswith(was, start):
            # Before Python 3.12, the places of names in some f-strings are wrong.
            return source
        if start >= position:
            pieces += [source.text[position:start], now]
            position = start + len(was)
    with suppress(UnmeasurableError, UnicodeError):
        if pieces:
            return Source.parse(source.path, "".join([*pieces, source.text[position:]]).encode(source.encoding))
    return source


def _named_nodes(source: Source) -> Iterator[tuple[ast.stmt, str, ast.AST]]:
    """Yield what the module and its classes define, with its name and its owner."""
    owners: list[ast.Module | ast.ClassDef] = [source.tree]
    for owner in owners:
        for node in flattened(owner.body):
            if isinstance(node, ast.stmt) and (name := defined_name(node)):
                yield node, name, owner
                owners += [node] if isinstance(node, ast.ClassDef) else []


def _renamed_definitions(old: Side, new: Side) -> dict[str, str]:
    scored = _scored(list(_one_sided(old, new)), list(_one_sided(new, old)))
    likely = sorted((each for each in scored if each[0] >= (1 if each[3] == "variable" else LEAST_ALIKE)), reverse=True)
    return _one_to_one((name, other) for _, name, other, _ in likely)


def _scored(gone: list[Defined], come: list[Defined]) -> Iterator[tuple[float, str, str, str]]:
    """Yield the likeness, the two names and the kind of each pair. Among very many, only equal ones are paired."""
    is_small = len(gone) * len(come) <= MOST_PAIRS
    by_kind = defaultdict(list)
    for name, kind, tokens in come:
        by_kind[kind, () if is_small else tokens].append((name, tokens))
    for name, kind, tokens in gone:
        for other, others in by_kind[kind, () if is_small else tokens]:
            yield SequenceMatcher(None, tokens, others, autojunk=False).ratio(), name, other, kind


def _one_sided(side: Side, other: Side) -> Iterator[Defined]:
    """Yield each definition that the other side lacks, if it is used by name alone."""
    known = {name for source in other.sources.values() for _, name, _ in _named_nodes(source)}
    for path, source in side.sources.items():
        imported = other.form(other.sources[path]).scopes.imports if path in other.sources else {}
        for node, name, owner in _named_nodes(source):
            if name not in known and name not in imported and _is_used_by_name(side, node, name, owner, path):
                yield _defined(node, name, owner)


def _is_used_by_name(side: Side, node: ast.stmt, name: str, owner: ast.AST, path: str) -> bool:
    is_field = isinstance(owner, ast.ClassDef) and not isinstance(node, Function) and not name.startswith("_")
    return not (is_field or side.usage.is_used_unseen(node, name, owner, path))


def _defined(node: ast.stmt, name: str, owner: ast.AST) -> Defined:
    kind = type(node).__name__ + type(owner).__name__ if hasattr(node, "body") else "variable"
    return name, kind, tuple(token for token in _tokens(node) if token != name)


def _tokens(node: ast.AST) -> list[str]:
    parts = [each for each in ast.walk(node) if isinstance(each, ast.stmt | ast.ExceptHandler) and not is_prose(each)]
    texts = (form(each) for each in sorted(parts, key=lambda each: (each.lineno, each.col_offset)))
    return [token for text in texts for token in re.findall(r"\w+", text) if token not in {"Name", "None"}]


def _one_to_one(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    chosen: dict[str, str] = {}
    for was, now in pairs:
        if was not in chosen and now not in chosen.values():
            chosen[was] = now
    return chosen


def _renamed_attributes(old: Side, new: Side) -> dict[str, str]:
    """Return the new names of private attributes, which no other code may know by their old ones."""
    stored, storing = map(_private_attributes, (old, new))
    if stored <= storing or stored >= storing:
        return {}
    gone, come = stored - new.identifiers, storing - old.identifiers
    votes: Counter[tuple[str, str]] = Counter()
    for before, after in _edited_functions(old.sources, new.sources):
        votes.update(_votes(before.node, after.node, gone, come))
    trees = [[source.tree for source in side.sources.values()] for side in (old, new)]
    likely = _well_supported(votes, *trees)
    return _one_to_one(
        (was, now)
        for was, now in likely
        if next(new.project.mentioning(was), None) is None and next(old.project.mentioning(now), None) is None
    )


def _well_supported(
    votes: Counter[tuple[str, str]], old: Sequence[ast.AST], new: Sequence[ast.AST]
) -> Iterator[tuple[str, str]]:
    """Yield the pairs that stand in the same place most of the time. The others are different variables."""
    was, now = (Counter(name for tree in side for name in identifiers(tree)) for side in (old, new))
    return (
        pair
        for pair, count in votes.most_common()
        if 2 * count > min(was[pair[0]], now[pair[1]]) and 3 * count > max(was[pair[0]], now[pair[1]])
    )


def _private_attributes(side: Side) -> set[str]:
    nodes = (node for source in side.sources.values() for node in source.nodes)
    stored = (node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store))
    return {name for name in stored if is_private(name)}


def _votes(old: ast.AST, new: ast.AST, gone: set[str], come: set[str]) -> Iterator[tuple[str, str]]:
    """Yield a name that went and one that came, each time that they stand in the same place."""
    was, now = _tokens(old), _tokens(new)
    before, after = (["" if token in names else token for token in side] for side, names in ((was, gone), (now, come)))
    for first, second, size in SequenceMatcher(None, before, after, autojunk=len(was) > 2000).get_matching_blocks():
        pairs = zip(was[first : first + size], now[second : second + size], strict=True)
        yield from ((one, other) for one, other in pairs if one in gone and other in come and size > 1)


def _shared_names(source: Source, names: Mapping[str, str], new: Side) -> Iterator[Renaming]:
    """Yield the mentions of renamed definitions. On a line that the change kept, the name is something else's."""
    if not names:
        return
    kept = set(map(str.strip, new.sources[source.path].lines)) if source.path in new.sources else set()
    scopes = new.form(source).scopes
    for node in source.nodes:
        is_local = isinstance(node, ast.Name) and isinstance(scopes.variable(node).home, Function | ast.Lambda)
        if not (is_local or isinstance(node, ast.arg | ast.keyword)):
            for renaming in _mention(source, node, names):
                if _line_at(source, renaming[0]) not in kept:
                    yield renaming


def _line_at(source: Source, offset: int) -> str:
    end = source.text.find("\n", offset)
    return source.text[source.text.rfind("\n", 0, offset) + 1 : None if end < 0 else end].strip()


def _mention(source: Source, node: ast.AST, names: Mapping[str, str]) -> Iterator[Renaming]:
    name = last_name(node) or getattr(node, "arg", None) or getattr(node, "name", None)
    if not isinstance(name, str) or name not in names:
        return
    start, end = source.span(node)  # type: ignore[arg-type]
    if isinstance(node, ast.Attribute):
        start = end - len(name)
    elif found := re.compile(rf"\b(?:def|class|as)\s+({name})\b").search(source.text, start, end):
        start = found.start(1) if isinstance(node, Function | ast.ClassDef | ast.ExceptHandler) else start
    yield start, name, names[name]


def _edited_functions(old: Mapping[str, Source], new: Mapping[str, Source]) -> Iterator[tuple[Definition, Definition]]:
    """Yield each outermost function whose text changed, as it was and as it is."""
    before, after = _outermost_by_id(old), _outermost_by_id(new)
    departed = {each.qualified_name: each for name, each in before.items() if name not in after}
    for name, definition in after.items():
        earlier = before.get(name) or departed.get(definition.qualified_name)
        if earlier and _text(earlier) != _text(definition):
            yield earlier, definition


def _outermost_by_id(sources: Mapping[str, Source]) -> dict[str, Definition]:
    return {each.id: each for source in sources.values() for each in _outermost(source)}


def _outermost(source: Source) -> list[Definition]:
    return [each for each in definitions(source) if not any(isinstance(scope, Function) for scope in each.parents)]


def _text(definition: Definition) -> str:
    return definition.source.text[slice(*definition.source.span(definition.node))]


def _parameters(function: Function) -> set[str]:
    return {each.arg for each in (*function.args.args, *function.args.kwonlyargs)}


def _renamed_locals(before: Definition, after: Definition, old: Side) -> dict[str, str]:
    if SEES_LOCALS.search(_text(before)):
        return {}
    gone, come = (_locals(one.node) - set(_variables(other.node)) for one, other in ((before, after), (after, before)))
    if gone & _parameters(before.node) and not _may_rename_parameters(before, old):
        gone -= _parameters(before.node)
    votes = Counter(_votes(before.node, after.node, gone, come)) if gone and come else Counter()
    return _one_to_one(_well_supported(votes, [before.node], [after.node]))


def _may_rename_parameters(function: Definition, old: Side) -> bool:
    """Tell whether all that can call the function with keywords is code that a type checker sees."""
    owner = function.parents[-1] if function.parents else function.source.tree
    name = function.node.name
    if name == "__init__":
        return not is_registered(owner)
    return not old.usage.is_used_unseen(function.node, name, owner, function.source.path)


def _variables(function: ast.AST) -> Iterator[str]:
    for node in ast.walk(function):
        if not isinstance(node, ast.Attribute | ast.keyword):
            fields = (getattr(node, field, None) for field in ("id", "name", "arg", "asname"))
            yield from (name for name in fields if isinstance(name, str))


def _locals(function: Function) -> set[str]:
    """Return the names that the function binds, if each mention of them in it is of its own variable."""
    inside = list(nodes_in(function.body))
    bound = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}.union(_bound_names(inside))
    shared = (node.names for node in inside if isinstance(node, ast.Global | ast.Nonlocal))
    head = (*function.decorator_list, *function.args.defaults, *filter(None, function.args.kw_defaults))
    fields = (map(defined_name, node.body) for node in inside if isinstance(node, ast.ClassDef))
    return bound.difference(*shared, *map(identifiers, head), *fields)


def _bound_names(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, Function | ast.ExceptHandler) and node.name:
            yield node.name


def _local_names(function: Definition, names: Mapping[str, str]) -> Iterator[Renaming]:
    for node in ast.walk(function.node) if names else ():
        if node is not function.node and not isinstance(node, ast.Attribute | ast.keyword):
            yield from _mention(function.source, node, names)


def _called_as(function: Definition) -> str:
    return function.parents[-1].name if function.node.name == "__init__" and function.parents else function.node.name


def _keywords(source: Source, renamed: Mapping[str, Mapping[str, str]], new: Side) -> Iterator[Renaming]:
    """Yield the keywords by which calls pass a renamed parameter, where the change altered the line."""
    if not any(renamed.values()):
        return
    kept = set(map(str.strip, new.sources[source.path].lines)) if source.path in new.sources else set()
    for call in source.nodes:
        if isinstance(call, ast.Call):
            for word in call.keywords:
                found = _mention(source, word, renamed.get(last_name(call.func), {}))
                yield from (each for each in found if _line_at(source, each[0]) not in kept)
