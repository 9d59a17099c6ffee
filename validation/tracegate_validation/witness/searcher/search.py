"""Searches, from one test, for inputs on which one version differs from the work tree."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from random import Random

from .comparison import MOST_COST, Comparison, Mode, Sighting, has_same_values
from .messages import Found, Result, Version
from .running import Outcome, Run
from .scripts import Input, Script
from .seeds import Seed, made_up_calls, seeds_from, whole_test
from .shrinking import Shrinking
from .spelling import UnwritableError
from .switching import parsed
from .tracing import Tracer, Trail
from .values import Values
from .varying import Variation
from .wording import Wording

BEST = 2
# What a try costs before its script calls anything, and what a fork does, in calls.
TRY_COST, FORK_COST = 60, 8000
# How many times dearer a run is that asks objects about themselves.
VIEWS_COST = 4
LEAST_TRIES = 2
# About how many tries it is worth to compare a test as it is.
RECORDED_RUNS = 5
LEAST_SHRINKS, MOST_SHRINKS, SHRINKING_EFFORT = 6, 100, 20_000
LEAST_ROUNDS, MOST_ROUNDS = 2, 6
# So many differences may turn out no better than the best one before a seed is given up.
PATIENCE = 2
LONG_RUN, DEAREST_TEST = 40_000, 150_000


class Pool:
    """The inputs to vary further: those that made the code do something new or with less, or came nearer a boundary."""

    def __init__(self, seed: Seed) -> None:
        self._inputs = [(seed.given, seed.outcome.trail)]
        # For each thing that the code did, the size of the smallest input that made it.
        self._features = dict.fromkeys(seed.outcome.trail.features, _size(seed.given))
        self._nearest = seed.outcome.trail.distance

    def draw(self, random: Random) -> tuple[Input, Trail]:
        draw = random.random()
        return self._inputs[0] if draw < 0.15 else self._inputs[-1] if draw < 0.4 else random.choice(self._inputs)

    def offer(self, given: Input, ours: Outcome, theirs: Outcome | None) -> None:
        trail = ours.trail
        if ours.crashes or not ours.steps:
            return
        # The version took another way and still came to the same end, so a small step may part them.
        parted = {("parted", len(trail.features))} if theirs and theirs.trail.path != trail.path else set()
        size = _size(given)
        new = [each for each in trail.features | parted if size < 0.7 * self._features.get(each, math.inf)]
        if new or trail.distance < self._nearest:
            self._inputs += [(given, trail)] * (1 + 2 * bool(theirs) + 3 * len(parted))
            self._features |= dict.fromkeys(new, size)
            self._nearest = min(self._nearest, trail.distance)


def _size(given: Input) -> int:
    return len(repr(given.values))


class Search:
    def __init__(self, version: Version, comparison: Comparison, known: list[Found]) -> None:
        self._version = version
        self._comparison = comparison
        self._found = list(known)
        self._texts = parsed(comparison.test.names.values["__file__"]).texts
        self._may_vary = False
        self._may_run_long = True
        # How many hidden differences may still be looked at through the objects' public interface.
        self._views_left = 0

    def run(self, effort: int) -> Result:
        """Compare the test's own calls, and then varied ones that cost `effort` in all. At 0 only the test is run."""
        comparison, self._may_vary = self._comparison, effort > 0
        self._views_left = (3 + effort // 10_000) * self._may_vary
        # A test of the code's speed would take all the time there is. An application's tests are all dear.
        comparison.limit = MOST_COST if comparison.test.objects else max(DEAREST_TEST, 3 * self._version.effort)
        whole = whole_test(comparison)
        if (defaults := whole.outcome.trail.defaults) and all(defaults) and not comparison.is_old:
            return Result(self._found, spent=self._price(whole), repeats_default=True)
        if whole.outcome.steps and comparison.reaches(whole.outcome):
            seeds = seeds_from(whole, comparison, min(self._version.most, 3)) if effort else []
            self._try_recorded(whole, seeds, is_thorough=effort > 4 * VIEWS_COST * self._price(whole))
        elif not (seeds := list(made_up_calls(comparison)) if effort and not comparison.strict else []):
            return Result(self._found)
        varied = [seed for seed in seeds if self._could_do_better(seed) and (seed.is_public or not comparison.strict)]
        values = Values(comparison.switch) if varied else None
        # A direct call is far cheaper than the test that makes it, and can do the same with fewer literals.
        shares = [3 if seed.is_direct and not seed.needs_objects else 1 for seed in varied]
        tries = [
            self._vary(seed, values, effort * share // sum(shares))
            for seed, share in zip(varied, shares, strict=True)
            if values
        ]
        spent = RECORDED_RUNS * self._price(whole) + effort
        return Result(self._found, 0 if comparison.limits.timeouts else sum(tries), spent)

    def _could_do_better(self, seed: Seed, mode: Mode = Mode()) -> bool:  # noqa: B008 - it is a tuple
        if is_done(self._version, self._found) or self._comparison.limits.timeouts > 1:
            return False
        if mode.inner:
            return not self._found and not seed.is_direct and not self._comparison.second_import
        return self._version.most > 1 or not (seed.needs_objects and self._found and self._found[0].rank)

    def _try_recorded(self, whole: Seed, seeds: list[Seed], is_thorough: bool) -> None:
        """Compare the calls that the test makes. Its parts can differ only if the whole does."""
        comparison, mode = self._comparison, Mode(inner=bool(whole.outcome.trail.outcomes))
        comparison.limit = whole.outcome.trail.cost * 20 + 20_000
        in_whole = comparison.sighting(whole.script, whole.given, mode, whole.outcome)
        for seed in (seed for seed in seeds if self._could_do_better(seed) and (in_whole or seed.is_direct)):
            if sighting := comparison.sighting(seed.script, seed.given, Mode(), seed.outcome):
                self._report(seed, sighting)
        if not in_whole and is_thorough and self._could_do_better(whole):
            in_whole = comparison.sighting(whole.script, whole.given, Mode(views=True))
        if in_whole and self._could_do_better(whole):
            self._report(whole, in_whole)

    def _vary(self, seed: Seed, values: Values, effort: int) -> int:
        """Try varied inputs, and return how many of them ran."""
        comparison, script = self._comparison, seed.script
        comparison.limit = seed.outcome.trail.cost * 10 + 3000
        random = Random(f"{script.test} {len(script.values)} {sorted(seed.given.off)} {seed.outcome.trail.path}")
        variation = Variation(script, values, random, comparison.strict, comparison.test, self._texts)
        variation.learn_options(self._callees(seed), comparison.switch.heap)
        pool, tried, patience = Pool(seed), {repr(seed.given)}, PATIENCE * self._version.most
        for count, given in enumerate(_inputs(seed, variation, pool, random)):
            if patience <= 0 or not self._could_do_better(seed) or (effort <= 0 and count >= LEAST_TRIES):
                break
            effort -= TRY_COST
            if (text := repr(given)) not in tried:
                tried.add(text)
                mode = Mode(inner=self._could_do_better(seed, Mode(inner=True)))
                ours = self._ours(script, given, mode)
                effort -= self._price(seed, ours)
                patience -= self._try_varied(seed, given, mode, ours, pool)
        return len(tried) - 1

    def _ours(self, script: Script, given: Input, mode: Mode) -> Outcome:
        """Run an input on our side. One run may go far past the limit, as a logged error or a late import does."""
        comparison, limit = self._comparison, self._comparison.limit
        ours = comparison.ours(script, given, mode, steers=True)
        if ours.trail.cost > limit and limit < LONG_RUN and self._may_run_long:
            comparison.limit, self._may_run_long = LONG_RUN, False
            ours = comparison.ours(script, given, mode, steers=True)
            comparison.limit = limit if ours.trail.cost > LONG_RUN else max(limit, 2 * ours.trail.cost)
        return ours

    def _callees(self, seed: Seed) -> dict[int, object]:
        comparison = self._comparison
        run = Run(seed.script, seed.given, comparison.switch.heap, Tracer(comparison.watched, comparison.limit))
        if not comparison.needs_fork(seed.script):
            run.go(comparison.limits, guarded=True)
        return run.callees

    def _price(self, seed: Seed, run: Outcome | None = None) -> int:
        """Return what a try counts for. It is a power of two, so that a few calls more or less alter nothing."""
        cost = (run or seed.outcome).trail.cost * (3 if seed.script.copied else 1)
        cost += FORK_COST * self._comparison.needs_fork(seed.script)
        return 1 << (cost * 3 // 4).bit_length()

    def _try_varied(self, seed: Seed, given: Input, mode: Mode, ours: Outcome, pool: Pool) -> bool:
        """Compare our run of an input with theirs, and tell whether a difference was worth writing down."""
        comparison, script = self._comparison, seed.script
        is_hopeless = not comparison.is_old and all(step.has_crashed for step in ours.steps if step.reached is not None)
        if not comparison.reaches(ours) or (is_hopeless and not comparison.watched.is_everywhere):
            pool.offer(given, ours, None)
            return False
        theirs = comparison.theirs(script, given, mode)
        pool.offer(given, ours, theirs)
        sighting = comparison.sighting(script, given, mode, ours, theirs)
        return bool(sighting and self._report(seed, sighting))

    def _report(self, seed: Seed, sighting: Sighting) -> bool:
        """Shrink the input and keep it if it is better than what is known. Tell whether that was worth trying."""
        comparison, script = self._comparison, seed.script
        if sighting.difference.is_hidden and self._views_left > 0 and not sighting.mode.views:
            self._views_left -= 1
            seen = comparison.sighting(script, sighting.given, Mode(views=True))
            sighting = seen if seen and not seen.difference.is_hidden else sighting
        if sighting.difference.is_hidden and (self._found or (comparison.strict and sighting.difference.is_private)):
            return False
        price = self._price(seed) * (VIEWS_COST if sighting.mode.views else 1)
        tries = min(max(SHRINKING_EFFORT // price, LEAST_SHRINKS * (price < DEAREST_TEST)), MOST_SHRINKS)
        smallest = Shrinking(comparison, sighting, tries * self._may_vary).smallest()
        rounds = min(max(tries // 4, LEAST_ROUNDS), MOST_ROUNDS) * (2 if comparison.strict else 1)
        if not (sure := next((each for each in (smallest, sighting) if comparison.holds(each, rounds)), None)):
            return True
        sighting = sure
        is_recorded = (
            not seed.is_made_up
            and has_same_values(sighting.given, seed.given)
            and script.optional <= sighting.given.off
        )
        with suppress(UnwritableError):
            found = Wording(sighting, comparison.switch).found(script.test if is_recorded else None)
            if self._version.most > 1:
                self._found += [found] * all(found.call != each.call for each in self._found)
            elif not self._found or found.rank > self._found[0].rank:
                self._found = [found]
        return True


def _inputs(seed: Seed, variation: Variation, pool: Pool, random: Random) -> Iterator[Input]:
    """Yield inputs without end: the obvious ones, small ones made afresh, and those of the pool with few changes."""
    yield from variation.with_other_settings(seed.given)
    yield from variation.with_other_classes(seed.given)
    yield from variation.substituted(seed.given, seed.outcome.trail)
    yield from variation.on_the_boundary(seed.given, seed.outcome.trail)
    obvious = variation.obvious(seed.given)
    while True:
        yield from islice(obvious, 1)
        yield variation.small(seed.given)
        for _ in range(2):
            yield variation.varied(*pool.draw(random), seed.optional)


def is_done(version: Version, found: list[Found]) -> bool:
    return len(found) >= version.most and (version.most > 1 or found[0].rank == BEST)
