"""Decides whether a new assertion demands all that an old one did, and differs only in following the product.

Every expected value must still be there. A difference is then allowed on one of two grounds. Either the product's own
change explains it, as a new key explains a longer dictionary. Or a run vouches for it: the base's version of the test
still passes, so the edit hides no change of behaviour.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, cached_property

from tracegate_validation.integrity.product_names import Product
from tracegate_validation.integrity.tests.claims import SYMMETRIC
from tracegate_validation.integrity.tests.literals import PURE_BUILTINS
from tracegate_validation.integrity.tests.spellings import TEMPORARY
from tracegate_validation.integrity.tests.terms import CONTAINERS, SEQUENCES, Term, within
from tracegate_validation.integrity.tests.trace import CheckedClaim
from tracegate_validation.source.modules import words

MADE_OUTSIDE = frozenset({"call", "outer", "attr", "fixture", "temporary", "now", "Div"})
# What these give compares by value, and cannot depend on what the product did.
VALUE_SOURCES = (PURE_BUILTINS - {"type"}) | {"datetime", "zoneinfo", "decimal", "fractions", "math", "uuid", "http"}
VALUE_NAMES = frozenset({"sys.version_info", "sys.platform", "os.name", "os.sep", "os.linesep", "textwrap.dedent"})
OPAQUE = frozenset({"fixture", "function", "class", "Lambda", "self", "parameter", "temporary", "error", "each"})


class Position(Enum):
    """Where a part of an assertion stands."""

    SUBJECT = auto()
    INPUT = auto()
    EXPECTED = auto()


@dataclass(frozen=True)
class FollowUp:
    """How a test differs from the base's: the fields that its inputs and its expected values gained, and the rest."""

    inputs: frozenset[str] = frozenset()
    outputs: frozenset[str] = frozenset()
    # Something is made another way, and the product's change does not explain it.
    is_rewritten: bool = False

    def __or__(self, other: "FollowUp") -> "FollowUp":
        is_rewritten = self.is_rewritten or other.is_rewritten
        return FollowUp(self.inputs | other.inputs, self.outputs | other.outputs, is_rewritten)

    @property
    def needs_run(self) -> bool:
        """Whether the base's version of the test must be run to vouch for the edit.

        A new optional input could be a way back to the old behaviour, unless it only shows up in the result.
        """
        return self.is_rewritten or not self.inputs <= self.outputs


EXPLAINED = FollowUp()
REWRITTEN = FollowUp(is_rewritten=True)


def together(parts: Iterable[FollowUp | None]) -> FollowUp | None:
    """Join the differences of several parts. None stands for a difference that is not allowed."""
    total = EXPLAINED
    for part in parts:
        if part is None:
            return None
        total |= part
    return total


class Follower:
    """Compares one assertion or step of a test of the base with what may have taken its place."""

    def __init__(
        self, product: Product, old: CheckedClaim, *, is_same_statement: bool = False, is_same_set_up: bool = False
    ) -> None:
        self._product = product
        self._vocabulary = product.vocabulary
        self._old, self._state = old
        # If so, the edit is to a fixture or a variable that the assertion uses.
        self._is_same_statement = is_same_statement
        self._is_same_set_up = is_same_set_up
        # Terms share their parts, so without a cache this could take exponential time.
        self._compare = cache(self._uncached)

    def to(self, new: Term) -> FollowUp | None:
        """Return how `new` differs from the old assertion, or None if that is not allowed."""
        old = self._old
        if old.kind != new.kind:
            return None
        if old.kind == "call" and old.name.startswith("assert_"):
            return self._compare(old, new, Position.EXPECTED)
        if old.kind not in SYMMETRIC:
            return self._compare(old, new, Position.SUBJECT)
        positions = [_side_position(side, old.kind) for side in old.parts]
        ways = (together(map(self._compare, old.parts, sides, positions)) for sides in (new.parts, new.parts[::-1]))
        return next(filter(None, ways), None)

    def _uncached(self, old: Term, new: Term, position: Position) -> FollowUp | None:
        if old == new:
            return EXPLAINED
        found = self._by_parts(old, new, position) if (old.kind, old.label) == (new.kind, new.label) else None
        if found is None and (old.kind, old.label, len(old.parts)) != (new.kind, new.label, len(new.parts)):
            found = REWRITTEN if self._is_made_another_way(old, new, position) else None
        return found or (EXPLAINED if new.is_product and _is_reshaped(old, new, self._product) else None)

    def _by_parts(self, old: Term, new: Term, position: Position) -> FollowUp | None:
        if old.kind == "Dict":
            return self._dictionary(old, new, position)
        if old.kind == "call":
            return self._call(old, new, position)
        if old.kind in SEQUENCES and position is Position.EXPECTED and len(old.parts) < len(new.parts):
            return self._longer(old.parts, new.parts)
        return self._each(old.parts, new.parts, position if old.kind in SEQUENCES else _inside(position))

    def _each(self, old: Sequence[Term], new: Sequence[Term], position: Position) -> FollowUp | None:
        if len(old) != len(new):
            return None
        return together(self._compare(was, now, position) for was, now in zip(old, new, strict=True))

    def _dictionary(self, old: Term, new: Term, position: Position) -> FollowUp | None:
        before, after = _by_key(old), _by_key(new)
        if not all(key.kind == "const" for key in before.keys() ^ after.keys()) or Term("spread") in after:
            return self._each(old.parts, new.parts, _inside(position))
        # An empty dictionary asserts that there is nothing, such as no errors.
        if position is Position.SUBJECT or (position is Position.EXPECTED and not before):
            return self._each(old.parts, new.parts, position)
        allowed = self._fields(after) if position is Position.EXPECTED else set()
        return self._entries(_by_name(before), _by_name(after), position=position, allowed=allowed)

    def _fields(self, entries: dict[Term, Term]) -> set[str]:
        return {key.text for key in entries if key.text and key.text not in self._own_texts}

    def _call(self, old: Term, new: Term, position: Position) -> FollowUp | None:
        inner = _argument_position(old, position)
        function = self._compare(old.parts[0], new.parts[0], _inside(position))
        if function is None or (inner is Position.SUBJECT and old.keywords.keys() != new.keywords.keys()):
            return None
        keywords = self._entries(old.keywords, new.keywords, position=inner, allowed=set())
        return together([function, self._each(old.args, new.args, inner), keywords])

    def _entries(
        self, old: Mapping[str, Term], new: Mapping[str, Term], *, position: Position, allowed: set[str]
    ) -> FollowUp | None:
        """Compare keys or keywords. A new one must be `allowed`, or be one that the product's change spells."""
        gained = frozenset(new.keys() - old.keys())
        is_free = position is Position.INPUT and self._is_same_statement
        if not old.keys() <= new.keys() or not (is_free or all(map(self._vocabulary.is_introduced, gained - allowed))):
            return None
        growth = (
            FollowUp(outputs=gained) if position is Position.EXPECTED else FollowUp(gained - self._vocabulary.required)
        )
        return together([growth, *(self._compare(value, new[key], position) for key, value in old.items())])

    def _longer(self, old: Sequence[Term], new: Sequence[Term]) -> FollowUp | None:
        """Compare an expected list with a longer one.

        A list asserts that there is no more, so it may gain only names that the product's change spells.
        """
        remaining = iter(new)
        is_spelt = all(map(self._is_new_name, Counter(new) - Counter(old)))
        return EXPLAINED if old and is_spelt and all(each in remaining for each in old) else None

    def _is_new_name(self, item: Term) -> bool:
        name = item.text or (item.name if item.is_product and item.kind != "call" else "")
        return self._vocabulary.is_introduced(name) and name not in self._own_texts

    @cached_property
    def _own_texts(self) -> set[str]:
        """The strings in the old test. If one turns up in the result, something that was left out no longer is."""
        return {term.text for term in within(self._old, self._state.history)}

    def _is_made_another_way(self, old: Term, new: Term, position: Position) -> bool:
        if old.is_product or new.is_product or old.dotted.startswith("hypothesis."):
            return False
        if position is Position.EXPECTED:
            # If the same subject equals both, in runs of the two versions, then they are the same value.
            is_literal = {old.kind, new.kind} <= CONTAINERS | {"const"}
            return self._old.kind == "Eq" and self._is_same_set_up and not is_literal and _is_plain_value(new)
        return position is Position.INPUT and self._is_same_input(old, new)

    def _is_same_input(self, old: Term, new: Term) -> bool:
        is_in_temporary = TEMPORARY in within(new) and _words_in(old) <= _words_in(new)
        return is_in_temporary or (self._is_same_statement and new.kind in MADE_OUTSIDE)


def _side_position(side: Term, comparison: str) -> Position:
    is_built = side.kind in CONTAINERS or (side.calls_product and side.name[:1].isupper())
    is_constant = not side.is_product and OPAQUE.isdisjoint(term.kind for term in within(side))
    return Position.EXPECTED if comparison == "Eq" and (is_built or is_constant) else Position.SUBJECT


def _inside(position: Position) -> Position:
    """Return the position of a term's parts.

    An expected value that is worked on, as by `approx`, is no longer compared as it stands.
    """
    return Position.SUBJECT if position is Position.EXPECTED else position


def _argument_position(call: Term, position: Position) -> Position:
    if position is Position.EXPECTED and (
        call.name[:1].isupper() if call.calls_product else call.name.startswith("assert_")
    ):
        return Position.EXPECTED
    # A test client, for one, is a fixture that leads to the product.
    is_tested = call.calls_product or any(term.kind in {"fixture", "self"} for term in within(call.parts[0]))
    return Position.INPUT if is_tested and not call.name.startswith("assert") else _inside(position)


def _is_plain_value(term: Term) -> bool:
    parts = list(within(term))
    names = (part.label for part in parts if part.kind == "outer")
    is_known = all(name in VALUE_NAMES or name.partition(".")[0] in VALUE_SOURCES for name in names)
    return is_known and OPAQUE.isdisjoint(part.kind for part in parts)


def _words_in(term: Term) -> set[str]:
    return words(" ".join(part.text or part.label for part in within(term) if part.kind == "const"))


@dataclass
class Route:
    """How an expression reaches its value: the product's names that it goes through, and the test's own inputs."""

    names: set[str] = field(default_factory=set)
    called: set[str] = field(default_factory=set)
    keys: set[str] = field(default_factory=set)
    keywords: set[str] = field(default_factory=set)
    indexes: set[Term] = field(default_factory=set)
    inputs: Counter[Term] = field(default_factory=Counter)

    def add(self, term: Term) -> "Route":
        """Add all that the term goes through, and return this route."""
        for part in self._note(term):
            self.add(part)
        return self

    def _note(self, term: Term) -> Sequence[Term]:
        """Record the term's own share, and return the parts that remain."""
        if term.is_product and term.kind in {"product", "attr", "call"}:
            (self.called if term.kind == "call" else self.names).add(term.name)
        elif (values := self._note_keys(term)) is not None:
            return values
        elif term.kind == "keyword":
            self.keywords.add(term.label)
        elif term.kind != "Tuple":
            self.inputs[term] += 1
            return ()
        return term.parts

    def _note_keys(self, term: Term) -> Sequence[Term] | None:
        """Record the fixed keys of a lookup or a dictionary, and return its other parts. None for any other term."""
        if term.is_product and term.kind == "item" and term.parts[1].kind == "const":
            self._note_key(term.parts[1])
            return term.parts[:1]
        if not _has_only_named_keys(term):
            return None
        for pair in term.parts:
            self._note_key(pair.parts[0])
        return [pair.parts[1] for pair in term.parts]

    def _note_key(self, key: Term) -> None:
        if key.text:
            self.names.add(key.text)
            self.keys.add(key.text)
        else:
            self.indexes.add(key)


def _is_reshaped(old: Term, new: Term, product: Product) -> bool:
    """Tell whether the same inputs take another route through the product, which the product's change has opened.

    So it is when a function becomes a method, a result or the arguments become an object, or a field is renamed.
    """
    was, now = Route().add(old), Route().add(new)
    if was.inputs != now.inputs or not now.indexes <= was.indexes or not was.called & now.names <= now.called:
        return False
    return _is_new_route(was, now, product)


def _is_new_route(was: "Route", now: "Route", product: Product) -> bool:
    vocabulary = product.vocabulary
    dropped, gained = was.names - now.names - now.keywords, now.names - was.names
    is_forced = bool(dropped or was.called & product.moved_or_reshaped)
    # Otherwise any new function could turn a wrong result back into the old one.
    if not is_forced and not gained & now.called <= vocabulary.new_classes:
        return False
    is_other = is_forced or bool(gained) or was.keys != now.keys
    return is_other and dropped <= vocabulary.withdrawn and all(map(vocabulary.is_introduced, gained))


def _by_key(dictionary: Term) -> dict[Term, Term]:
    return {pair.parts[0]: pair.parts[1] for pair in dictionary.parts}


def _by_name(entries: dict[Term, Term]) -> dict[str, Term]:
    return {key.text or str(key.key): value for key, value in entries.items()}


def _has_only_named_keys(term: Term) -> bool:
    return term.kind == "Dict" and bool(term.parts) and all(pair.parts[0].text for pair in term.parts)
