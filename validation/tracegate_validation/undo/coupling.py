"""Finds the edits that only work together, since a failure from half an undo would be no kill."""

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache

from tracegate_validation.source.lineage import NAME
from tracegate_validation.source.modules import Import, bound_by, flattened, module_name, parameter_names
from tracegate_validation.source.namespace import imported_from
from tracegate_validation.source.scopes import defaults
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import is_spread, last_name, nodes_in
from tracegate_validation.undo.edit import Edit
from tracegate_validation.undo.lint_fixes import dump
from tracegate_validation.undo.sides import Side, defined_name, identifiers

# These alter how a function is called.
CALL_STYLES = frozenset({"property", "cached_property", "classmethod", "staticmethod", "contextmanager"})


class Coupling:
    """Knows, for each edit, the others that must be undone with it."""

    def __init__(self, edits: Sequence[Edit], base: Side, work: Side) -> None:
        self._edits = edits
        self._asking = [edit for edit in edits if edit.asks]
        self._acting = dict.fromkeys(edit for edit in edits if edit.asks or edit.functions)
        self._base, self._work = base, work
        self._needs: defaultdict[Edit, set[Edit]] = defaultdict(set)
        self._bound_in = cache(lambda tree: {name for _, name in _bindings([tree], deep=True)})
        self._link_old_names()
        self._link_new_names()
        self._link_moves()
        self._link_assignments()
        self._link_signatures()

    def with_needed(self, edits: Iterable[Edit]) -> frozenset[Edit]:
        """Return the edits, and all that they cannot be undone without."""
        found, waiting = set(edits), list(edits)
        while waiting:
            more = self._needs[waiting.pop()] - found
            found |= more
            waiting += more
        return frozenset(found)

    def _link_old_names(self) -> None:
        """Old code needs back the names that it used."""
        providers = defaultdict(list)
        for edit in self._edits:
            for key in self._only_bound_by(edit, edit.old, 1):
                providers[key].append(edit)
        for edit in self._edits:
            self._needs[edit].update(
                each
                for key in _uses(edit.source.path, self._outermost(edit), edit.old)
                for each in providers.get(key, ())
            )

    def _link_new_names(self) -> None:
        """New code cannot stay where a name that it uses is taken away."""
        users = defaultdict(list)
        for edit in self._acting:
            for key in _uses(edit.source.path, self._outermost(edit), edit.new):
                users[key].append(edit)
        for edit in self._asking:
            self._needs[edit].update(
                each for key in self._only_bound_by(edit, edit.new, 0) for each in users.get(key, ())
            )

    def _outermost(self, edit: Edit) -> ast.AST | None:
        """Return the outermost function around the edit, in which all its local names are bound."""
        if not edit.functions:
            return None
        around = (edit.functions[1], *self._work.form(edit.source).scopes.ancestors(edit.functions[1]))
        return [each for each in around if isinstance(each, Function)][-1]

    def _only_bound_by(self, edit: Edit, nodes: Sequence[ast.AST], other: int) -> Iterator[Hashable]:
        """Yield a key for each name that the nodes bind, and that the base (0) or the work tree (1) does not."""
        path = edit.source.path
        for is_attribute, name in _bindings(nodes, deep=edit.functions is not None):
            if edit.functions and not is_attribute:
                if name not in self._bound_in(edit.functions[other]):
                    yield name, self._outermost(edit)
            elif edit not in self._acting or not self._is_bound_on(other, name):
                yield from (name, (path, name))
        if nodes and not edit.source.text:
            yield "module", module_name(path)

    def _is_bound_on(self, side: int, name: str) -> bool:
        return any(name in self._bound_in(each.tree) for each in (self._base, self._work)[side].sources.values())

    def _join(self, one: Edit, other: Edit) -> None:
        self._needs[one].add(other)
        self._needs[other].add(one)

    def _link_moves(self) -> None:
        """A statement that left one place and came to another is one edit."""
        come = defaultdict(list)
        for edit in self._asking:
            for node in edit.new:
                come[_look(node)].append((edit, node))
        for edit in self._asking:
            for node in edit.old:
                for other, same in come.get(_look(node), ()):
                    if _is_move(edit, node, other, same):
                        self._join(edit, other)

    def _link_assignments(self) -> None:
        """An assignment that left one place, and one to the same variable that came to another, are one edit."""
        come = defaultdict(list)
        for edit in self._asking:
            for variable in () if edit.old else _variables(edit, edit.new):
                come[variable].append(edit)
        for edit in self._asking:
            for variable in () if edit.new else _variables(edit, edit.old):
                for other in come[variable]:
                    self._join(edit, other)

    def _link_signatures(self) -> None:
        """A function's callers follow its signature. They may keep an old call that the new signature accepts."""
        mentions = defaultdict(list)
        for edit in self._acting:
            for name in set(map(last_name, nodes_in([*self._with_calls(edit, 0), *self._with_calls(edit, 1)]))):
                mentions[name].append(edit)
        for edit in filter(_alters_calls, self._edits):
            old, new = edit.functions or (None, None)
            assert isinstance(old, Function) and isinstance(new, Function)
            names = self._called_as(edit, new)
            for caller in (each for name in names for each in mentions.get(name, ())):
                self._link_caller(edit, caller, names, old, new)

    def _called_as(self, edit: Edit, function: Function) -> set[str]:
        owner = self._work.form(edit.source).scopes.owner(function)
        return {function.name, owner.name, "cls"} if owner and function.name == "__init__" else {function.name}

    def _link_caller(self, edit: Edit, caller: Edit, names: set[str], old: Function, new: Function) -> None:
        was, now = self._calls_in(caller, 0, names), self._calls_in(caller, 1, names)
        has_followed = _has_other_arguments(caller, was, now) or _style(old) != _style(new)
        if has_followed or not all(_fits(call, old) for call in now):
            self._needs[edit].add(caller)
        if (has_followed and not _accepts_old_calls(old, new)) or not all(_fits(call, new) for call in was):
            self._needs[caller].add(edit)

    def _calls_in(self, edit: Edit, side: int, names: set[str]) -> list[ast.Call]:
        nodes = nodes_in(self._with_calls(edit, side))
        return [each for each in nodes if isinstance(each, ast.Call) and last_name(each.func) in names]

    def _with_calls(self, edit: Edit, side: int) -> list[ast.AST]:
        """Return what went (0) or came (1), and for an argument the whole call."""
        source, nodes = ((edit.old_source, edit.old), (edit.source, edit.new))[side]
        assert source
        scopes = (self._base, self._work)[side].form(source).scopes
        return [place[0] if node in scopes.parent and (place := scopes.call_of(node)) else node for node in nodes]


def _alters_calls(edit: Edit) -> bool:
    if not edit.functions or edit.in_body:
        return False
    is_parameter = any(isinstance(node, ast.arg | ast.arguments) for node in (*edit.old, *edit.new))
    old, new = map(_interface, edit.functions)
    return old != new and (is_parameter or not CALL_STYLES.isdisjoint(map(last_name, (*edit.old, *edit.new))))


def _arguments(call: ast.Call) -> str:
    return dump([call.args, call.keywords])


def _fits(call: ast.Call, function: Function) -> bool:
    """Tell whether the function takes the call's arguments, with or without an object before them."""
    if is_spread(call):
        return True
    names, keywords = parameter_names(function), {each.arg for each in call.keywords}
    counts = (len(call.args) + bound for bound in range(1 + (names[:1] in (["self"], ["cls"]))))
    takes_keywords = bool(function.args.kwarg) or keywords <= set(names)
    return takes_keywords and any(_is_satisfied(function, count, keywords) for count in counts)


def _is_satisfied(function: Function, count: int, keywords: set[str | None]) -> bool:
    """Tell whether the function takes this many values by position, and with the keywords has all that it needs."""
    signature = function.args
    positional = [each.arg for each in (*signature.posonlyargs, *signature.args)]
    required = set(parameter_names(function)) - {each.arg for each in defaults(signature)}
    return bool(signature.vararg or count <= len(positional)) and required <= {*positional[:count], *keywords}


def _style(function: Function) -> object:
    return type(function), CALL_STYLES.intersection(map(last_name, function.decorator_list))


def _interface(function: ast.AST) -> object:
    assert isinstance(function, Function)
    return _style(function), parameter_names(function), {each.arg for each in defaults(function.args)}


def _accepts_old_calls(old: Function, new: Function) -> bool:
    was, now = parameter_names(old), parameter_names(new)
    optional = {each.arg for each in defaults(new.args)}
    same_style = _style(old) == _style(new)
    kept_optional = optional >= {each.arg for each in defaults(old.args)}
    return same_style and kept_optional and now[: len(was)] == was and optional.issuperset(now[len(was) :])


def _bindings(nodes: Sequence[ast.AST], deep: bool) -> Iterator[tuple[bool, str]]:
    """Yield each name that the nodes bind, and whether it is an attribute. Unless `deep`, locals are left out."""
    for node in nodes_in(nodes):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield True, node.attr
        elif deep:
            yield from ((False, name) for name in _names_bound(node))
    if not deep:
        yield from ((False, name) for name in _names_defined(nodes))


def _names_bound(node: ast.AST) -> Iterable[str]:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return [node.id]
    if isinstance(node, ast.arg | ast.ExceptHandler | ast.MatchAs):
        return [getattr(node, "arg", None) or vars(node)["name"] or ""]
    return bound_by(node) if isinstance(node, Function | ast.ClassDef | Import) else []


def _names_defined(nodes: Sequence[ast.AST]) -> Iterator[str]:
    for each in flattened([node for node in nodes if isinstance(node, ast.stmt)]):
        if defined_name(each) or isinstance(each, Import):
            yield from bound_by(each)


def _uses(path: str, function: ast.AST | None, nodes: Sequence[ast.AST]) -> Iterator[Hashable]:
    """Yield the keys of the names that the nodes mention: as a local, as a global, or as something else's member."""
    for node in nodes_in(nodes):
        if isinstance(node, ast.Name):
            yield from ((path, node.id), (node.id, function))
        elif isinstance(node, ast.Attribute | ast.keyword):
            yield last_name(node) or getattr(node, "arg", None)
        elif isinstance(node, Import):
            names = [alias.name for alias in node.names]
            yield from (("module", part) for part in ".".join([imported_from(node), *names]).split("."))
            yield from names if isinstance(node, ast.ImportFrom) else ()


def _look(node: ast.AST) -> str:
    return NAME.sub("", dump(node))


def _variables(edit: Edit, nodes: Sequence[ast.AST]) -> list[tuple[str, str]]:
    """Return each variable that the statements assign, with the edit's symbol."""
    names = (defined_name(node) for node in nodes if isinstance(node, ast.Assign | ast.AnnAssign))
    return [(edit.symbol, name) for name in names if name]


def _is_move(edit: Edit, node: ast.AST, other: Edit, same: ast.AST) -> bool:
    """Tell whether like code moved within a function, or between a function and one that it calls."""
    if edit.symbol == other.symbol:
        return dump(node) == dump(same) and not isinstance(node, ast.Constant | ast.Name)
    if not (edit.functions and other.functions and isinstance(node, ast.stmt)):
        return False
    one, another = edit.functions[1], other.functions[1]
    is_related = vars(one)["name"] in identifiers(another) or vars(another)["name"] in identifiers(one)
    return is_related and vars(one)["name"] != vars(another)["name"]


def _has_other_arguments(edit: Edit, was: list[ast.Call], now: list[ast.Call]) -> bool:
    """Tell whether the edit lies inside one of the calls, or replaces them by calls with other arguments."""
    if not set(nodes_in([*edit.old, *edit.new])).issuperset([*was, *now]):
        return True
    return bool(was and now and list(map(_arguments, was)) != list(map(_arguments, now)))
