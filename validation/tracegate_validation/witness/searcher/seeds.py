"""Finds the starting points in a test: the parts of it that reach a difference, and the calls that it makes."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from types import FrameType
from typing import NamedTuple

from .atoms import LITERALS
from .comparison import MOST_COST, Comparison, Mode
from .forks import in_fork
from .from_calls import CallWriter, sample_call
from .limits import SECONDS
from .running import Outcome
from .scripts import Input, Script
from .tracing import Tracer

MOST_PARTS = 3
MOST_CALLS = 3
UNALTERABLE = {"atom", *(kind.__name__ for kind in LITERALS)}


class Seed(NamedTuple):
    """A script with the values that a test runs it with."""

    script: Script
    given: Input
    outcome: Outcome
    # The statements that a search may put in.
    optional: list[int]
    # It makes one call of an altered function, and is not the test's own code.
    is_direct: bool = False
    # It goes through the project's public interface.
    is_public: bool = True
    # No test makes this call.
    is_made_up: bool = False

    @property
    def needs_objects(self) -> bool:
        script = self.script
        reaching = (step.number for step in self.outcome.steps if step.reached is not None)
        return any(name in script.objects for number in reaching for name in script.mentioned[number])


def whole_test(comparison: Comparison) -> Seed:
    test = comparison.test
    outcome = comparison.ours(test, test.as_written, Mode(inner=comparison.second_import is None), steers=True)
    comparison.expected = {(step.number, step.raised.kind) for step in outcome.steps if step.raised}
    return Seed(test, test.as_written, outcome, sorted(test.optional))


def seeds_from(whole: Seed, comparison: Comparison, many: int) -> list[Seed]:
    """Return the seeds, those first that a maintainer would rather have as a test. `many` multiplies their number."""
    seeds = [
        *_calls(whole, comparison, MOST_CALLS * many),
        *(list(_parts(whole, comparison, MOST_PARTS * many)) or [whole]),
    ]
    return sorted(seeds, key=lambda seed: seed.is_direct and (seed.needs_objects or not seed.is_public))


def made_up_calls(comparison: Comparison) -> Iterator[Seed]:
    """Yield a call of each altered function that takes plain values. It is for those that only an import runs."""
    test, switch = comparison.test, comparison.switch
    for function in switch.altered if not comparison.second_import else ():
        with suppress(Exception):
            script = sample_call(function, switch.heap.modules[function.path].__name__, test.names, test.test)
            outcome = comparison.ours(script, script.as_written, Mode(), steers=True)
            if outcome.steps and not outcome.crashes:
                yield Seed(script, script.as_written, outcome, [], True, function.is_public, is_made_up=True)


def _parts(whole: Seed, comparison: Comparison, most: int) -> Iterator[Seed]:
    script, steps = whole.script, whole.outcome.steps
    reaching = dict.fromkeys(
        step.number for step in steps if step.reached is not None or comparison.watched.is_everywhere
    )
    states = [(name, snapshot[0] in UNALTERABLE) for step in steps for name, snapshot in step.state]
    constants = {name for name, _ in states} - {name for name, is_fixed in states if not is_fixed}
    parts = list(dict.fromkeys(frozenset(script.needed_for(number, constants)) for number in list(reaching)[:40]))
    for part in parts[:: len(parts) // most + 1]:
        given = whole.given._replace(off=frozenset(range(len(script.statements))) - (part - script.optional))
        outcome = comparison.ours(script, given, Mode(), steers=True)
        if outcome.steps and comparison.reaches(outcome) and outcome.crashes <= comparison.expected:
            yield Seed(script, given, outcome, sorted(part & script.optional))


def _calls(whole: Seed, comparison: Comparison, most: int) -> Iterator[Seed]:
    """Yield a script for each of a few calls that the test makes of an altered function."""
    if not (places := _telling_places(whole, comparison, most)):
        return
    write = _written_apart if comparison.forks else _written
    for call, is_public in write(whole, comparison, places):
        script = call.with_settings(whole.script.settings)
        # Objects from our run may hold the old value of a name that the version assigns anew.
        if not script.objects or comparison.switch.is_exact:
            outcome = comparison.ours(script, script.as_written, Mode(), steers=True)
            if outcome.steps and comparison.reaches(outcome) and not outcome.crashes:
                yield Seed(script, script.as_written, outcome, sorted(script.optional), True, is_public)


def _telling_places(whole: Seed, comparison: Comparison, most: int) -> set[int]:
    """Choose calls that take different ways: one that goes on to the line after the difference, and long ones."""
    calls = (each for each in reversed(whole.outcome.trail.calls) if comparison.may_look_into(each[1]))
    ways = {(index, lines): place for place, index, lines in calls}
    longest = sorted(ways, key=lambda way: (-len(way[1]), ways[way]))
    after = comparison.switch.lines.stop
    entering = [way for way in longest if after in way[1]][:1]
    return {ways[way] for way in list(dict.fromkeys(entering + longest))[:most]}


def _written(whole: Seed, comparison: Comparison, places: set[int]) -> list[tuple[Script, bool]]:
    """Run the test, and return the calls at these places as scripts, each with whether its function is public."""
    made: list[tuple[Script, bool]] = []

    def on_call(place: int, index: int, frame: FrameType) -> None:
        if place in places:
            function = comparison.switch.altered[index]
            with suppress(Exception):
                writer = CallWriter(function, frame, whole.script.names, may_set=not comparison.strict)
                made.append((writer.script(whole.script.test), function.is_public))

    tracer = Tracer(comparison.watched, MOST_COST)
    tracer.on_call = on_call
    comparison.run(whole.script, whole.given, Mode(), tracer)
    return made


def _written_apart(whole: Seed, comparison: Comparison, places: set[int]) -> list[tuple[Script, bool]]:
    """Do the same in a fork, from which only the calls that need no live object can come back."""
    names = whole.script.names

    def write() -> tuple[list[tuple[str, bool]], dict[str, str]]:
        made = [each for each in _written(whole, comparison, places) if not each[0].objects]
        return [(ast.unparse(ast.Module(script.body, [])), is_public) for script, is_public in made], names.imports

    sources, imports = in_fork(write, SECONDS * 2) or ([], {})
    names.add_imports(imports)
    return [(Script(ast.parse(source).body, names, {}, whole.script.test), is_public) for source, is_public in sources]
