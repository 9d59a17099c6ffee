"""Runs a script on both versions, and believes a difference only when a second run of each bears it out."""

from functools import cache
from typing import Any, NamedTuple

from .differences import Difference, between
from .forks import in_fork
from .importing import SecondImport
from .limits import SECONDS, Limits
from .messages import Version
from .running import Outcome, Run
from .scripts import Input, Script
from .switching import Switch
from .tracing import Tracer, Trail, Watched

MOST_COST = 3_000_000
_watched = cache(Watched)


class Mode(NamedTuple):
    """What a run looks at, beyond the statements' own values."""

    # What objects tell through their public interface.
    views: bool = False
    # Each call of an altered function.
    inner: bool = False


class Sighting(NamedTuple):
    """An input, and the runs that show a difference on it."""

    script: Script
    given: Input
    mode: Mode
    difference: Difference
    ours: Outcome
    theirs: Outcome


class Comparison:
    """`forks` gives each run a process of its own, for fixtures that remember."""

    def __init__(self, test: Script, switch: Switch, limits: Limits, version: Version, forks: bool) -> None:
        self.test = test
        self.switch = switch
        self.limits = limits
        self.strict = version.strict
        self.is_old = version.is_old
        self.forks = forks
        self.watched = _watched(switch)
        self.second_import: SecondImport | None = None
        # The errors that the test itself meets: each one's statement and type.
        self.expected: set[tuple[int, str]] = set()
        # The cost at which a run is given up.
        self.limit = MOST_COST

    def ours(self, script: Script, given: Input, mode: Mode, steers: bool = False) -> Outcome:
        return self._apart(script, given, mode, Tracer(self.watched, self.limit, steers, mode.inner), other=False)

    def theirs(self, script: Script, given: Input, mode: Mode) -> Outcome:
        return self._apart(script, given, mode, Tracer(self.watched, self.limit, records=mode.inner), other=True)

    def needs_fork(self, script: Script) -> bool:
        return self.forks and bool(script.objects)

    def _apart(self, script: Script, given: Input, mode: Mode, tracer: Tracer, other: bool) -> Outcome:
        if self.needs_fork(script):
            return in_fork(lambda: self.run(script, given, mode, tracer, other), SECONDS * 2) or Outcome([], Trail())
        return self.run(script, given, mode, tracer, other)

    def run(self, script: Script, given: Input, mode: Mode, tracer: Tracer, other: bool = False) -> Outcome:
        """Run the script in this process. Only the test as it was written may act outside it."""
        guarded = mode.views or self.second_import is not None or not self.is_the_test(script, given)
        turn = (self.second_import or self.switch).turn
        names: dict[str, Any] | None = None
        turn(other)
        try:
            if other and self.second_import:
                names = self.second_import.names(script.names)
                given = self.second_import.counterpart_of(given)
            return Run(script, given, self.switch.heap, tracer, mode.views).go(self.limits, guarded, names)
        finally:
            turn(False)

    def is_the_test(self, script: Script, given: Input) -> bool:
        return script is self.test and given.off == script.optional and has_same_values(given, script.as_written)

    def reaches(self, outcome: Outcome) -> bool:
        return self.watched.is_everywhere or any(step.reached is not None for step in outcome.steps)

    def may_look_into(self, index: int) -> bool:
        """Tell whether a call of this function counts.

        One that is private, or has other parameters, may have changed along with its callers.
        """
        altered = self.switch.altered
        return not self.strict or (altered[index].is_public and not altered[index].is_reshaped) or len(altered) == 1

    def sighting(self, script: Script, given: Input, mode: Mode, *runs: Outcome) -> Sighting | None:
        """Return the plainest difference on this input. `runs` are ours and then theirs, as far as they are made."""
        ours = runs[0] if runs else self.ours(script, given, mode)
        theirs = runs[1] if runs[1:] else self.theirs(script, given, mode)
        first = self._between(script, given, ours, theirs)
        again = self._again(script, given, mode) if first else set()
        difference = min((each for each in first if each in again), key=_plainness, default=None)
        return difference and Sighting(script, given, mode, difference, ours, theirs)

    def like(self, known: Sighting, given: Input) -> Sighting | None:
        """Return the same kind of difference on another input. It rests on one run of each side."""
        script, mode, way = known.script, known.mode, known.difference.way
        ours = self.ours(script, given, mode)
        if not self.reaches(ours):
            return None
        theirs = self.theirs(script, given, mode)
        alike = [each for each in self._between(script, given, ours, theirs) if each.kind == known.difference.kind]
        difference = min(alike, key=lambda each: each.way != way, default=None)
        return difference and Sighting(script, given, mode, difference, ours, theirs)

    def holds(self, sighting: Sighting, rounds: int) -> bool:
        """Tell whether the difference shows every time. A toss of a coin passes a single round once in four."""
        script, given, mode, difference, *_ = sighting
        return all(difference in self._again(script, given, mode) for _ in range(rounds))

    def _again(self, script: Script, given: Input, mode: Mode) -> set[Difference]:
        # In this order, state that grows from run to run cannot pass for a difference.
        theirs = self.theirs(script, given, mode)
        return set(self._between(script, given, self.ours(script, given, mode), theirs))

    def _between(self, script: Script, given: Input, ours: Outcome, theirs: Outcome) -> list[Difference]:
        is_tests_own = (
            script is self.test and has_same_values(given, script.as_written) and script.optional <= given.off
        )
        found = between(ours, theirs, either_may_fail=self.is_old, expected=self.expected if is_tests_own else set())
        return [each for each in found if self._counts(each)]

    def _counts(self, difference: Difference) -> bool:
        if not self.strict:
            return True
        key: Any = difference.place
        is_callers = difference.aspect != "inner" or self.may_look_into(key[0])
        return is_callers and "hasattr(" not in difference.way


def _plainness(difference: Difference) -> tuple[bool, ...]:
    return difference.is_hidden, difference.is_private, difference.aspect == "files", difference.is_repeat


def has_same_values(one: Input, other: Input) -> bool:
    return not one.keywords and all(value is same for value, same in zip(one.values, other.values, strict=True))
