"""Finds where the runs of one script on two versions differ."""

import os
from collections.abc import Iterator
from typing import Literal, NamedTuple

from .running import Outcome, Step
from .snapshots import IT, Snapshot, differences, is_private

Aspect = Literal["raises", "message", "result", "state", "printed", "warns", "files", "inner"]
NOTHING: Snapshot = ("", "nothing", ())


class Difference(NamedTuple):
    aspect: Aspect
    # The place of the step in the run; for `inner`, the call's key.
    place: object
    # The expression that shows it, from the statement's value or from a name.
    way: str
    ours: Snapshot
    theirs: Snapshot
    # Its statement has run before, in a loop, so one assertion in that place could not pin it.
    is_repeat: bool = False

    @property
    def kind(self) -> tuple[Aspect, bool, bool]:
        return self.aspect, self.is_private, self.is_repeat

    @property
    def is_private(self) -> bool:
        return self.aspect != "files" and is_private(self.way)

    @property
    def is_hidden(self) -> bool:
        """Tell whether only code inside the project can see it."""
        return self.aspect == "inner" or self.is_private


def between(
    ours: Outcome, theirs: Outcome, either_may_fail: bool, expected: set[tuple[int, str]]
) -> Iterator[Difference]:
    """Yield the differences, up to the first statement that crashes on our side, unless that is `expected`."""
    for place, (one, other) in enumerate(zip(ours.steps, theirs.steps, strict=False)):
        crashed = [step.has_crashed for step in (one, other)]
        if one.number != other.number:
            break
        is_expected = one.raised and (one.number, one.raised.kind) in expected
        if crashed[0] and not is_expected and (crashed[1] or not either_may_fail):
            return
        if one != other:
            is_repeat = any(step.number == one.number for step in ours.steps[:place])
            found = _of_step(place, one, other, with_message=not any(crashed))
            yield from (each._replace(is_repeat=is_repeat) for each in found)
        if bool(one.raised) != bool(other.raised):
            return
    for key, outcome in ours.trail.outcomes.items():
        if key in theirs.trail.outcomes:
            yield from _of_call(key, dict(outcome[2]), dict(theirs.trail.outcomes[key][2]))


def _of_step(place: int, one: Step, other: Step, with_message: bool) -> Iterator[Difference]:
    kinds = [("atom", step.raised.kind, ()) if step.raised else NOTHING for step in (one, other)]
    if kinds[0] != kinds[1]:
        yield Difference("raises", place, "", kinds[0], kinds[1])
        return
    if one.result and other.result:
        yield from (Difference("result", place, *each) for each in differences(one.result, other.result, one.way))
    for (name, ours), (_, theirs) in zip(one.state, other.state, strict=False):
        yield from (Difference("state", place, *each) for each in differences(ours, theirs, name))
    yield from _of_effects(place, one, other)
    if with_message and one.raised and other.raised and one.raised.message != other.raised.message:
        yield Difference("message", place, "", _text(one.raised.message), _text(other.raised.message))


def _of_effects(place: int, one: Step, other: Step) -> Iterator[Difference]:
    for way, *texts in zip(("out", "err"), one.printed, other.printed, strict=True):
        if texts[0] != texts[1]:
            yield Difference("printed", place, way, _text(texts[0]), _text(texts[1]))
    if one.warned != other.warned:
        yield Difference("warns", place, "", _text(one.warned), _text(other.warned))
    ours, theirs = dict(one.files), dict(other.files)
    for path in sorted(path for path in {*ours, *theirs} if ours.get(path, ...) != theirs.get(path, ...)):
        left, right = (_text(side[path]) if path in side else NOTHING for side in (ours, theirs))
        yield Difference("files", place, os.path.basename(path), left, right)


def _of_call(key: object, ours: dict[str, Snapshot], theirs: dict[str, Snapshot]) -> Iterator[Difference]:
    if ours.get("raises") != theirs.get("raises"):
        one, other = (side.get("raises") or side.get(IT, NOTHING) for side in (ours, theirs))
        yield Difference("inner", key, "raises", one, other)
    for name in ours:
        if name in theirs and name != "raises":
            yield from (Difference("inner", key, *each) for each in differences(ours[name], theirs[name], name))


def _text(value: object) -> Snapshot:
    return "str", repr(value), ()
