"""What the base's tests checked and the work tree's tests no longer do."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache

from tracegate_validation.integrity.cases import Case
from tracegate_validation.integrity.patches import replaces_any
from tracegate_validation.integrity.product import Product
from tracegate_validation.integrity.terms import Term, touches_product, within
from tracegate_validation.integrity.tightening import implied
from tracegate_validation.integrity.trace import NEVER, Check, State
from tracegate_validation.statements import form

NAME_OR_KEYWORD = re.compile(r"\w+=?")


class Fate(IntEnum):
    """What became of a check, from best to worst."""

    KEPT = 0
    SKIPPED = 1
    MOCKED = 2
    DISABLED = 3
    LOST = 4


@dataclass
class Comparison:
    old: Case
    # The tests that now make its checks, its namesake first.
    heirs: list[Case] = field(default_factory=list)
    faults: dict[Check, Fate] = field(default_factory=dict)
    # Its checks stand, but what leads up to them is not as it was.
    is_rearranged: bool = False
    uses_removed_code: bool = False


class Successors:
    """The work tree's checks. One counts for another test only if it is new to its own."""

    def __init__(
        self, old: Iterable[Case], new: Iterable[Case], product: Product, has_run: Callable[[str], bool]
    ) -> None:
        self._product = product
        self._has_run = has_run
        self._by_id = {case.id: case for case in new}
        earlier = {case.id: {check.claim for check in case.trace.checks} for case in old}
        self._claims = {case: _by_claim(case) for case in self._by_id.values()}
        self._gainers: dict[Term, list[Case]] = defaultdict(list)
        self._grown: list[Case] = []
        for case, claims in self._claims.items():
            gained = claims.keys() - earlier.get(case.id, set())
            self._grown += [case] if gained else []
            for claim in gained:
                self._gainers[claim].append(case)
        self._scenario = cache(_scenario)

    def compare(self, old: Case) -> Comparison:
        namesake = self._by_id.get(old.id)
        found = Comparison(old, [namesake] if namesake else [])
        for check in _binding_checks(old):
            fate, heir, state = self._fate(old, check, namesake)
            if fate is not Fate.KEPT and self._product.removed_among(_names(check)):
                found.uses_removed_code = True
                continue
            if fate is not Fate.KEPT:
                found.faults[check] = fate
            if heir and state:
                found.heirs += [] if heir in found.heirs else [heir]
                found.is_rearranged |= state.history != check.state.history or not self._same_scenario(old, heir)
        return found

    def _fate(self, old: Case, check: Check, namesake: Case | None) -> tuple[Fate, Case | None, State | None]:
        best: tuple[Fate, Case | None, State | None] = (Fate.LOST, None, None)
        for heir, state in self._candidates(old, check, namesake):
            fate = self._fate_in(check, state, heir)
            if fate is Fate.KEPT:
                return fate, heir, state
            best = (fate, heir, state) if fate < best[0] else best
        return best

    def _candidates(self, old: Case, check: Check, namesake: Case | None) -> Iterator[tuple[Case, State]]:
        """Where the same is claimed, then where more is."""
        own = [namesake] if namesake else []
        others = (case for case in self._gainers.get(check.claim, ()) if self._same_scenario(old, case))
        for case in (*own, *others):
            states = self._claims[case].get(check.claim, [])
            yield from ((case, state) for state in sorted(states, key=lambda state: state != check.state))
        for case in (*own, *(case for case in self._grown if self._same_scenario(old, case))):
            yield from ((case, state) for state in self._implying(check.claim, case))

    def _implying(self, claim: Term, case: Case) -> Iterator[State]:
        groups: dict[State, list[Term]] = defaultdict(list)
        for check in case.trace.checks:
            groups[check.state].append(check.claim)
        for state, claims in groups.items():
            is_used = claim.kind == "runs" and claim.parts[0] in within(*claims)
            if is_used or implied(claim, claims, self._product):
                yield state

    def _same_scenario(self, old: Case, new: Case) -> bool:
        return self._scenario(old) <= self._scenario(new)

    def _fate_in(self, check: Check, state: State, heir: Case) -> Fate:
        if not state.conditions <= check.state.conditions:
            return Fate.DISABLED
        patches = state.patches - check.state.patches
        if patches and any(replaces_any(patch, list(within(check.claim))) for patch in patches):
            return Fate.MOCKED
        stops = state.stops - check.state.stops
        # A skip that depends on the machine, and does not apply on this one, has stopped nothing.
        if stops and not (all(map(_is_circumstantial, stops)) and self._has_run(heir.id)):
            return Fate.SKIPPED
        return Fate.KEPT


def _by_claim(case: Case) -> dict[Term, list[State]]:
    found = defaultdict(list)
    for check in case.trace.checks:
        found[check.claim].append(check.state)
    return dict(found)


def _binding_checks(case: Case) -> list[Check]:
    """The checks that could fail the test. A bare call counts only in a test that asserts nothing."""
    live = [check for check in case.trace.checks if _could_fail(check.state)]
    return [check for check in live if check.claim.kind != "runs"] or live


def _could_fail(state: State) -> bool:
    is_past_return = any(not way.parts[0].parts for way in state.exits)
    return NEVER not in state.guards and not is_past_return and all(stop.parts for stop in state.stops)


def _is_circumstantial(stop: Term) -> bool:
    """Whether its condition is about the machine. One that looks at the product would apply just when that breaks."""
    is_about_failure = any(part.kind in {"caught", "catching"} for part in within(stop))
    return bool(stop.parts) and not touches_product(stop) and not is_about_failure


def _scenario(case: Case) -> frozenset[str]:
    """The statements of the fakes, callbacks and sample classes that the test hands to the product."""
    handed = (node for node in case.trace.defined if node not in case.trace.called)
    parts = (part for node in handed for part in ast.walk(node) if isinstance(part, ast.stmt))
    return frozenset(form(part) for part in parts if not _is_inert(part))


def _is_inert(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass | ast.Assert) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )


def _names(check: Check) -> set[str]:
    """All that the check names. A keyword has `=` after it."""
    found = set()
    for term in within(check.claim, check.state.history, *check.state.guards):
        found.add(f"{term.label}=" if term.kind == "keyword" else term.name)
        if term.kind in {"function", "class"}:
            found.update(NAME_OR_KEYWORD.findall(ast.unparse(term.payload.node)))
        elif "import " in term.text:
            found.update(NAME_OR_KEYWORD.findall(term.text))
    return found
