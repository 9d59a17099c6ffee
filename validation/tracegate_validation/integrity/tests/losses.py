"""Finds what the base's tests checked and the work tree's tests no longer do."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from functools import cache, partial, reduce
from itertools import chain
from operator import or_
from typing import NamedTuple

from tracegate_validation.integrity.product_names import Product
from tracegate_validation.integrity.tests.cases import ParsedTest
from tracegate_validation.integrity.tests.follow_ups import EXPLAINED, REWRITTEN, Follower, FollowUp, together
from tracegate_validation.integrity.tests.patches import replaces_any
from tracegate_validation.integrity.tests.terms import NONE, Term, within
from tracegate_validation.integrity.tests.tightening import implied
from tracegate_validation.integrity.tests.trace import NEVER, CheckedClaim, State
from tracegate_validation.source.statements import form
from tracegate_validation.source.syntax import is_prose, nodes_in

NAME_OR_KEYWORD = re.compile(r"\w+=?")
LIFE_CYCLE = frozenset(
    "open close aclose connect disconnect start stop shutdown acquire release cleanup dispose".split()  # noqa: SIM905
)
# A test of the work tree, a state and a claim in it, and how that claim differs from the base's.
Candidate = tuple[ParsedTest, State, Term, FollowUp]
# A place in the new tests, and the old claim and conditions that it stands for.
Slot = tuple[ParsedTest, State, Term, frozenset[Term], frozenset[Term]]


class CheckStatus(IntEnum):
    """What became of a check, from best to worst."""

    KEPT = 0
    SKIPPED = 1
    MOCKED = 2
    DISABLED = 3
    LOST = 4


class ComparedTest(NamedTuple):
    """What became of one test of the base."""

    old: ParsedTest
    # The tests that now make its checks. The one with its id comes first.
    successors: list[ParsedTest]
    # The worst that became of any check.
    status: CheckStatus
    # Its checks stand, but what leads up to them is not as it was.
    has_other_set_up: bool
    # Its checks stand only if the base's version still passes.
    needs_run: bool


class Match(NamedTuple):
    """What became of one check."""

    status: CheckStatus
    successor: ParsedTest | None = None
    # How the check differs, and how what leads up to it does.
    edit: FollowUp = EXPLAINED
    set_up: FollowUp = EXPLAINED


class Successors:
    """Finds the checks of the base's tests among the work tree's. One counts for another test only if it is new."""

    def __init__(
        self, old: Iterable[ParsedTest], new: Iterable[ParsedTest], product: Product, has_run: Callable[[str], bool]
    ) -> None:
        self._product = product
        self._has_run = has_run
        self._by_id = {test.id: test for test in new}
        earlier = {test.id: _by_claim(test).keys() for test in old}
        self._added = [test for test in self._by_id.values() if test.id not in earlier]
        self._claims = {test: _by_claim(test) for test in self._by_id.values()}
        self._gainers: dict[Term, list[ParsedTest]] = defaultdict(list)
        self._gained = {test: claims.keys() - earlier.get(test.id, set()) for test, claims in self._claims.items()}
        for test, gained in self._gained.items():
            for claim in gained:
                self._gainers[claim].append(test)
        self._scenario = cache(partial(_scenario, product=product))
        self._form = cache(form)
        self._by_state = cache(_by_state)

    def compare(self, old: ParsedTest) -> ComparedTest:
        """Look for each of the old test's checks among the new tests, and sum up what became of them."""
        taken: set[Slot] = set()
        matches = {check: self._best(old, check, taken) for check in _binding_checks(old)}
        excused = self._gone_with_code(matches)
        kept = [match for check, match in matches.items() if check not in excused]
        edits = reduce(or_, (match.edit for match in kept), EXPLAINED)
        set_up = reduce(or_, (match.set_up for match in kept), FollowUp(outputs=edits.outputs))
        return ComparedTest(
            old,
            successors=list(dict.fromkeys(filter(None, (self._by_id.get(old.id), *(each.successor for each in kept))))),
            status=max((match.status for match in kept), default=CheckStatus.KEPT),
            has_other_set_up=not excused and set_up.needs_run,
            needs_run=edits.needs_run,
        )

    def _gone_with_code(self, matches: dict[CheckedClaim, Match]) -> set[CheckedClaim]:
        """Return the checks of removed code, and with them those of its effects, such as what it printed."""
        lost = [check for check, match in matches.items() if match.status is not CheckStatus.KEPT]
        direct = {check for check in lost if self._product.removed_among(_names(check))}
        return direct | {check for check in lost if direct and not check.claim.is_product}

    def _best(self, old: ParsedTest, check: CheckedClaim, taken: set[Slot]) -> Match:
        """Find the new check that best keeps this one.

        What a test asserted both before and after some step, it must still assert twice.
        """
        best = Match(CheckStatus.LOST)
        for test, state, claim, edit in chain(self._as_strict(old, check), self._followed(old, check)):
            slot = test, state, claim, check.state.conditions, check.state.stops
            if slot not in taken and (status := self._status_in(check, state, test)) < best.status:
                best = Match(status, test, edit, self._set_up_edit(old, check.state, test, state))
            if best.status is CheckStatus.KEPT:
                taken.add(slot)
                break
        return best

    def _as_strict(self, old: ParsedTest, check: CheckedClaim) -> Iterator[Candidate]:
        """Yield the places where the same is claimed, then those where more is."""
        for test in self._near(old, self._gainers.get(check.claim, ())):
            states = sorted(self._claims[test].get(check.claim, []), key=lambda state: state != check.state)
            yield from ((test, state, check.claim, EXPLAINED) for state in states)
        for test in self._near(old, filter(self._gained.get, self._gained)):
            yield from ((test, state, check.claim, EXPLAINED) for state in self._implying(check.claim, test))

    def _followed(self, old: ParsedTest, check: CheckedClaim) -> Iterator[Candidate]:
        """Yield the places where the claim was edited in a way that keeps all its expected values."""
        if self._product.removed_among(_names(check)):
            return
        renamed = (test for test in self._added if test.module.path == old.module.path and old.id not in self._by_id)
        for test in self._near(old, renamed):
            if (managed := _managed_object(check.claim)) in test.trace.entered.keys() - old.trace.entered.keys():
                yield test, test.trace.entered[managed], check.claim, EXPLAINED
            yield from self._edited_in(test, check, old.trace.checks[check][1])

    def _edited_in(self, test: ParsedTest, check: CheckedClaim, statement: ast.stmt) -> Iterator[Candidate]:
        for other, (_, place) in test.trace.checks.items():
            if other.claim.kind == check.claim.kind and other.claim in self._gained[test]:
                follower = Follower(
                    self._product,
                    check,
                    is_same_statement=self._form(place) == self._form(statement),
                    is_same_set_up=other.state.history == check.state.history,
                )
                if edit := follower.to(other.claim):
                    yield test, other.state, other.claim, edit

    def _set_up_edit(self, old: ParsedTest, before: State, new: ParsedTest, after: State) -> FollowUp:
        """Compare the steps that lead up to a check. Those that only prepare a new argument do not count."""
        if not self._same_scenario(old, new):
            return REWRITTEN
        if before.history == after.history:
            return EXPLAINED
        was, now = before.steps, _less_preparations(old, before, new, after)
        edits = (
            Follower(self._product, CheckedClaim(step, before)).to(other) for step, other in zip(was, now, strict=True)
        )
        return (together(edits) if len(was) == len(now) else None) or REWRITTEN

    def _near(self, old: ParsedTest, others: Iterable[ParsedTest]) -> Iterator[ParsedTest]:
        """Yield the test with the same id, then those of the others that hand the product the same fakes."""
        if same := self._by_id.get(old.id):
            yield same
        yield from (test for test in others if test is not same and self._same_scenario(old, test))

    def _implying(self, claim: Term, test: ParsedTest) -> Iterator[State]:
        for state, (claims, parts) in self._by_state(test).items():
            if claim.parts[0] in parts if claim.kind == "runs" else implied(claim, claims, self._product):
                yield state

    def _same_scenario(self, old: ParsedTest, new: ParsedTest) -> bool:
        return self._scenario(old) <= self._scenario(new)

    def _status_in(self, check: CheckedClaim, state: State, test: ParsedTest) -> CheckStatus:
        if not state.conditions <= check.state.conditions:
            return CheckStatus.DISABLED
        patches = state.patches - check.state.patches
        if patches and any(replaces_any(patch, list(within(check.claim))) for patch in patches):
            return CheckStatus.MOCKED
        stops = state.stops - check.state.stops
        # A skip that depends on the machine, and does not apply on this one, has stopped nothing.
        if stops and not (all(map(_is_circumstantial, stops)) and self._has_run(test.id)):
            return CheckStatus.SKIPPED
        return CheckStatus.KEPT


def _managed_object(claim: Term) -> Term:
    """Return the `x` of a bare `x.close()` or the like, which `with x` would do instead."""
    method = claim.parts[0].parts[0] if claim.kind == "runs" and len(claim.parts[0].parts) == 1 else NONE
    return method.parts[0] if method.kind == "attr" and method.label in LIFE_CYCLE else NONE


def _prepares(step: Term, objects: set[Term]) -> bool:
    """Tell whether the step makes one of the objects, or is a call to one."""
    receiver = step
    while receiver.kind in {"call", "attr"} and receiver not in objects:
        receiver = receiver.parts[0]
    return receiver in objects and receiver.kind not in {"outer", "product", "module", "fixture"}


def _by_claim(case: ParsedTest) -> dict[Term, list[State]]:
    found = defaultdict(list)
    for check in case.trace.checks:
        found[check.claim].append(check.state)
    return dict(found)


def _by_state(case: ParsedTest) -> dict[State, tuple[list[Term], set[Term]]]:
    """Return the claims that are made in each state, and all that they are made of."""
    found = defaultdict(list)
    for check in case.trace.checks:
        found[check.state].append(check.claim)
    return {state: (claims, set(within(*claims))) for state, claims in found.items()}


def _binding_checks(case: ParsedTest) -> list[CheckedClaim]:
    """Return the checks that could fail the test.

    A bare call counts if it is the test's own act, or if nothing else does.
    """
    live = [check for check in case.trace.checks if _could_fail(check.state) and not _asks_for_program(check.claim)]
    return [check for check in live if _is_assertion_or_act(check, case)] or live


def _is_assertion_or_act(check: CheckedClaim, case: ParsedTest) -> bool:
    return check.claim.kind != "runs" or (check.claim.parts[0].calls_product and check not in case.trace.set_up)


def _asks_for_program(claim: Term) -> bool:
    """Tell whether the claim is that a program is installed, which says nothing of the product."""
    subjects = claim.parts if claim.kind == "IsNot" else (claim,)
    return not claim.is_product and any(subject.dotted == "shutil.which" for subject in subjects)


def _could_fail(state: State) -> bool:
    is_past_return = any(not way.parts[0].parts for way in state.exits)
    return NEVER not in state.guards and not is_past_return and all(stop.parts for stop in state.stops)


def _is_circumstantial(stop: Term) -> bool:
    """Tell whether a skip's condition is about the machine.

    One that tries the product would apply just when that breaks.
    """
    is_trial = any(
        part.kind in {"caught", "catching"} or (part.kind == "call" and part.is_product) for part in within(stop)
    )
    return bool(stop.parts) and not is_trial


def _scenario(case: ParsedTest, product: Product) -> frozenset[str]:
    """Return the statements of the fakes, callbacks and sample classes that the test hands to the product.

    A fake's method may follow the signature of the method that it stands in for.
    """
    handed = (node for node in case.trace.defined if node not in case.trace.called)
    parts = (part for part in nodes_in(handed) if isinstance(part, ast.stmt) and _acts(part))
    return frozenset(form(part) for part in parts if getattr(part, "name", "") not in product.signature_changes)


def _acts(statement: ast.stmt) -> bool:
    return not isinstance(statement, ast.Pass | ast.Assert) and not is_prose(statement)


def _names(check: CheckedClaim) -> set[str]:
    """Return all that the check names. A keyword has `=` after it."""
    found = set()
    for term in within(check.claim, check.state.history, *check.state.guards):
        found.add(f"{term.label}=" if term.kind == "keyword" else term.name)
        if term.kind in {"function", "class"}:
            found.update(NAME_OR_KEYWORD.findall(ast.unparse(term.payload.node)))
        elif "import " in term.text:
            found.update(NAME_OR_KEYWORD.findall(term.text))
    return found


def _less_preparations(old: ParsedTest, before: State, new: ParsedTest, after: State) -> list[Term]:
    was = before.steps
    prepared = set(within(*new.trace.supplied)) - set(within(*was, *(check.claim for check in old.trace.checks)))
    return [step for step in after.steps if step in was or not _prepares(step, prepared)]
