"""Finds what became of the product's names: which were moved, renamed or removed."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property

from tracegate_validation.integrity.sides import Sides
from tracegate_validation.integrity.signatures import Signature, SignatureChange, signature_of
from tracegate_validation.integrity.vocabulary import Vocabulary
from tracegate_validation.source.changed_code import ChangedCode
from tracegate_validation.source.modules import Definition, bound_by, flattened, parameter_names
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.statements import Function, form
from tracegate_validation.source.syntax import is_prose, last_name

# The file, the class if it is a member, and the name.
Place = tuple[str, str, str]
EVERYDAY_ATTRIBUTES = frozenset(name for kind in (str, bytes, list, dict, set, int) for name in dir(kind))
ENUMS = frozenset({"Enum", "StrEnum", "IntEnum"})


class Product:
    """Compares the product's definitions before and after the change."""

    def __init__(self, sides: Sides, code: ChangedCode) -> None:
        self._sides = sides
        self._code = code
        self._before = _defined(code.before)
        self._after = _defined(code.after)
        self._departed = {place: node for place, node in self._before.items() if place not in self._after}
        self._arrived = {place: node for place, node in self._after.items() if place not in self._before}
        self.changed = bool(code.symbols or self._departed)
        self.vocabulary = Vocabulary(code)
        self.home_of = cache(self._home_of)

    @cached_property
    def changed_functions(self) -> set[str]:
        return {symbol.definition.node.name for symbol in self._code.symbols if symbol.definition}

    @cached_property
    def changed_names(self) -> set[str]:
        """The names that now have another value, or none."""
        statements = (each for symbol in self._code.symbols if not symbol.definition for each in symbol.changed)
        rebound = {name for statement in statements for name in bound_by(statement.node)}
        return self.changed_functions | rebound | {name for _, _, name in self._departed}

    @cached_property
    def renamed(self) -> dict[str, str]:
        """The new name of each definition that is otherwise unaltered, or that another plainly stands in for."""
        kept = {name for _, _, name in self._after}
        found = {place[2]: self._new_name(place) for place in self._departed if place[2] not in kept}
        return {old: new for old, new in found.items() if new}

    def _new_name(self, place: Place) -> str | None:
        return self._arrivals_by_shape.get(_shape(self._departed[place], place[2])) or self._stand_in(place)

    @cached_property
    def _arrivals_by_shape(self) -> dict[str, str]:
        return {_shape(node, name): name for (_, _, name), node in self._arrived.items()}

    def _stand_in(self, place: Place) -> str | None:
        """Return the one new function in the same scope with the same parameters."""
        signature = _parameters(self._departed[place])
        beside = ((other, node) for other, node in self._arrived.items() if other[:2] == place[:2])
        names = [other[2] for other, node in beside if signature and _parameters(node) == signature]
        return names[0] if len(names) == 1 else None

    def removed_among(self, names: set[str]) -> bool:
        """Tell whether the names, all from one assertion, speak of code that the change removed."""
        if any(needed <= names for needed in self._removed_parameters):
            return True
        return any(name in names and self._is_gone(owner, name, names) for _, owner, name in self._departed)

    def _is_gone(self, owner: str, name: str, names: set[str]) -> bool:
        if name in self.renamed or any(name == arrived for _, _, arrived in self._arrived):
            return False
        if owner and (name in EVERYDAY_ATTRIBUTES or name.startswith("__")) and owner not in names:
            return False
        return name not in self._still_defined

    @cached_property
    def _still_defined(self) -> set[str]:
        """The departed names that the product has elsewhere, or still gets from an import."""
        names = "|".join({re.escape(name) for _, _, name in self._departed})
        pattern = re.compile(rf"(?:\b(?:def|class|import|as) +({names})\b|(?:^|\bself\.)({names}) *(?::.*)?=)", re.M)
        matches = (match for text in self._sides.product_texts() for match in pattern.finditer(text))
        return {match[1] or match[2] for match in matches}

    @cached_property
    def _removed_parameters(self) -> list[set[str]]:
        """The parameters that the change removed, each as the callable's name and `parameter=`."""
        changes = self.signature_changes.items()
        return [
            {callee, f"{name}="}
            for callee, each in changes
            for change in each
            if not (change.added or change.new.takes_any_keyword)
            for name in change.removed
        ]

    def _home_of(self, path: str, name: str) -> tuple[str, str] | None:
        """Return where the work tree defines what `path` offers, or offered, under that name."""
        if found := self._sides.new.definition(path, name):
            return found
        name = self.renamed.get(name, name)
        return next(((home, name) for home, owner, arrived in self._arrived if (owner, arrived) == ("", name)), None)

    def parameters_of(self, path: str, name: str) -> Sequence[str]:
        """Return the parameters of a function that has no decorator, which could change them."""
        module = self._sides.new.get(path)
        match module.bindings.get(name) if module else None:
            case [ast.FunctionDef(decorator_list=[], args=ast.arguments(posonlyargs=[], args=parameters))]:
                return [parameter.arg for parameter in parameters]
        return ()

    @cached_property
    def signature_changes(self) -> dict[str, list[SignatureChange]]:
        """The functions, methods and classes whose parameters changed, by their own names."""
        before, after = (_signatures(side) for side in (self._before, self._after))
        found = defaultdict(list)
        for (path, owner, name), new in after.items():
            # One that is not where it was may have come from another file.
            earlier = [(path, owner, name), *(place for place in self._departed if place[1:] == (owner, name))]
            old = next(filter(None, map(before.get, earlier)), new)
            if (change := SignatureChange(old, new)).is_change:
                found[name].append(change)
        return dict(found)

    @cached_property
    def moved_or_reshaped(self) -> set[str]:
        """The callables that moved into or out of a class, or that take new parameters in place of old ones."""
        moved = {
            name
            for _, owner, name in self._departed
            for _, other, new in self._arrived
            if name == new and owner != other
        }
        changes = self.signature_changes.items()
        return moved | {name for name, each in changes if any(one.added and one.removed for one in each)}

    @cached_property
    def switched(self) -> set[str]:
        """The names that were called and are now only read, as a method turned property is, or the reverse."""
        (called, read), (now_called, now_read) = _called_and_read(self._before), _called_and_read(self._after)
        return {name for _, _, name in ((called - now_called) & now_read) | ((now_called - called) & read)}

    @cached_property
    def new_enum_values(self) -> dict[tuple[str, str], object]:
        """The literal that each member of a new enum stands for, by the names of the enum and the member."""
        enums = {name for (_, _, name), node in self._arrived.items() if _base_names(node) & ENUMS}
        members = ((owner, name, node) for (_, owner, name), node in self._arrived.items() if owner in enums)
        return {
            (owner, name): node.value.value if isinstance(node.value, ast.Constant) else name.lower()
            for owner, name, node in members
            if isinstance(node, ast.Assign)
        }

    def bases_of(self, path: str, name: str) -> set[str]:
        """Return the names of a class's ancestors, as far as its own file tells."""
        module = self._sides.new.get(path)
        found: set[str] = set()
        waiting = [name]
        while module and waiting:
            for node in module.bindings.get(waiting.pop(), []):
                bases = _base_names(node)
                waiting += bases - found
                found |= bases
        return found


def _defined(sources: Mapping[str, Source]) -> dict[Place, ast.AST]:
    return {place: node for path, source in sources.items() for place, node in _members(path, "", source.tree.body)}


def _members(path: str, owner: str, body: Sequence[ast.stmt]) -> Iterable[tuple[Place, ast.AST]]:
    for node in flattened(body):
        if isinstance(node, Definition | ast.Assign | ast.AnnAssign):
            yield from (((path, owner, name), node) for name in bound_by(node))
        if isinstance(node, ast.ClassDef):
            yield from _members(path, node.name, node.body)


def _base_names(node: ast.AST) -> set[str]:
    return {ast.unparse(base).rpartition(".")[2] for base in getattr(node, "bases", [])}


def _shape(node: ast.AST, name: str) -> str:
    """Return the definition with its own name erased."""
    parts = (part for part in ast.walk(node) if isinstance(part, ast.stmt) and not is_prose(part))
    return "".join(map(form, parts)).replace(repr(name), "")


def _signatures(defined: Mapping[Place, ast.AST]) -> dict[Place, Signature]:
    found = {place: signature_of(node, is_member=bool(place[1])) for place, node in defined.items()}
    return {place: signature for place, signature in found.items() if signature}


def _called_and_read(defined: Mapping[Place, ast.AST]) -> tuple[set[Place], set[Place]]:
    """Split the definitions into functions, and properties, fields and constants. `self.x = ...` makes a field."""
    functions = {place: node for place, node in defined.items() if isinstance(node, Function)}
    called = {place for place, node in functions.items() if not any(map(_makes_property, node.decorator_list))}
    stored = {(path, owner, name) for (path, owner, _), node in functions.items() if owner for name in _stored(node)}
    return called, (defined.keys() | stored) - called


def _stored(method: Function) -> list[str]:
    attributes = (part for part in ast.walk(method) if isinstance(part, ast.Attribute))
    return [part.attr for part in attributes if isinstance(part.ctx, ast.Store)]


def _makes_property(decorator: ast.expr) -> bool:
    return last_name(decorator).endswith(("property", "setter", "deleter"))


def _parameters(node: ast.AST) -> set[str]:
    return set(parameter_names(node)) - {"self", "cls"} if isinstance(node, Function) else set()
