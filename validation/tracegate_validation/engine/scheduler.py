"""Spreads the mutants over the cores, beside the clean run and after it."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextlib import ExitStack, nullcontext
from functools import partial

from tracegate_validation.engine import reach, variants
from tracegate_validation.engine.background import in_background
from tracegate_validation.engine.baseline import Baseline
from tracegate_validation.engine.edited_tests import EditedTests
from tracegate_validation.engine.kill_history import KillHistory
from tracegate_validation.engine.memoized import Memoized
from tracegate_validation.engine.mutant_runner import MutantRunner
from tracegate_validation.engine.mutant_search import MutantSearch
from tracegate_validation.engine.previous_run import PreviousRun
from tracegate_validation.engine.runs import MutantResult, NodeId
from tracegate_validation.engine.scout import Scout
from tracegate_validation.mutation.candidate import Candidate
from tracegate_validation.probe.job import PRIVATE

IDLE_SECONDS = 0.02


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Scheduler:
    def __init__(
        self,
        runner: MutantRunner,
        indexes: Mapping[str, int],
        pool: ThreadPoolExecutor,
        previous: PreviousRun,
        edited: EditedTests,
    ) -> None:
        self.runner = runner
        self._indexes = indexes
        self._pool = pool
        self._memoized = Memoized(runner)
        self._previous = previous
        self._edited = edited
        self._edited_tests = edited.among(runner.baseline.collection.tests)
        self._histories: dict[tuple[str, ...], KillHistory] = {}
        self._begun: dict[MutantSearch, Future[MutantResult]] = {}
        # Each early worker, and the lock that it holds except while a mutant faces the whole suite.
        self._early: dict[Future[None], threading.Lock] = {}
        self._outside_pool: list[Future[MutantResult]] = []

    def for_mutant(self, candidate: Candidate) -> MutantSearch:
        where = reach.of_mutant(candidate, self._indexes)
        return self._search(candidate.id, partial(variants.mutant, candidate), where, (candidate.symbol.id,))

    def for_variant(self, name: str, variant: variants.Variant) -> MutantSearch:
        subjects = tuple(symbol.id for symbol in variant.symbols) or tuple(variant.files)
        return self._search(name, lambda: variant, reach.of_patch(variant, self._indexes), subjects)

    def _search(
        self, name: str, variant: Callable[[], variants.Variant], where: reach.Reach, subjects: tuple[str, ...]
    ) -> MutantSearch:
        if subjects not in self._histories:
            killers = (NodeId(test) for subject in subjects for test in self._previous.killers.get(subject, ()))
            self._histories[subjects] = KillHistory(list(killers))
        history, earlier = self._histories[subjects], self._previous.earlier
        return MutantSearch(
            name, variant, where, self._indexes, history, self.runner, self._memoized, self._edited_tests, earlier
        )

    def start_early(self, searches: Sequence[MutantSearch], workers: int, is_worth_it: Callable[[], bool]) -> None:
        """Use the cores that the clean run leaves idle, for as long as that is worth it."""
        scout = Scout(self.runner, self._edited, self._indexes)
        for start in range(workers):
            busy = threading.Lock()
            self._early[self._pool.submit(_work_early, searches[start::workers], scout, is_worth_it, busy)] = busy

    def end_early(self, wholly: bool) -> None:
        """Wait for the early work, once it is no longer worth it. Unless `wholly`, runs of the whole suite go on."""
        for work, busy in self._early.items():
            with busy:
                pass
            if wholly or work.done():
                work.result()
        self.runner.baseline.coverage.scouted = None

    def go_by(self, complete: Baseline, searches: Sequence[MutantSearch]) -> None:
        """Take the clean run's result. Below `private`, a failure beside it may have been a collision with it."""
        self.runner.baseline = complete
        footprint = complete.sandboxes.footprint
        if complete.sandboxes.level != PRIVATE and (footprint.created or footprint.altered or footprint.programs):
            self.runner.forget_controls()
            for search in searches:
                search.early_result = None
        if self.runner.warm_up.renew(complete, sum(search.is_open for search in searches)):
            self.runner.forget_controls()

    def begin(self, searches: Sequence[MutantSearch]) -> None:
        """Set the searches going in the background. The clean run must have ended."""
        for search in (search for search in searches if search not in self._begun):
            if search.turn.locked():
                # It still faces the suite, and to wait for that in the pool would leave a core idle.
                self._outside_pool.append(in_background(search.settle))
                self._begun[search] = self._outside_pool[-1]
            else:
                self._begun[search] = self._pool.submit(search.settle)

    def cancel(self) -> None:
        """Drop the searches that have not begun."""
        for future in self._begun.values():
            future.cancel()

    def close(self) -> None:
        """The launcher must have been stopped."""
        wait(self._outside_pool)

    def settle(self, searches: Sequence[MutantSearch]) -> Iterator[tuple[int, MutantResult]]:
        """Yield each search's position and result, as they come."""
        self.begin(searches)
        futures = {self._begun[search]: position for position, search in enumerate(searches)}
        for future in as_completed(futures):
            search = searches[futures[future]]
            self._previous.results[search.id] = future.result()
            self._previous.reused += search.is_reused
            yield futures[future], future.result()


def _work_early(
    searches: Sequence[MutantSearch], scout: Scout, is_worth_it: Callable[[], bool], busy: threading.Lock
) -> None:
    with busy:
        # Without the edited tests, a mutant would meet many others in vain.
        if searches and scout.has_edited_tests and is_worth_it():
            scout.look(is_worth_it)
    while searches := [search for search in searches if search.can_start_early]:
        if not _take_early_turn(searches, scout, is_worth_it, busy):
            return


def _take_early_turn(
    searches: Sequence[MutantSearch], scout: Scout, is_worth_it: Callable[[], bool], busy: threading.Lock
) -> bool:
    """Do some work beside the clean run, or wait a moment for some. Tell whether to go on."""
    with ExitStack() as turn:
        with busy:
            if not is_worth_it():
                return False
            if _tried_early(searches, is_worth_it) or scout.look(is_worth_it):
                return True
            facing = next((search for search in searches if search.can_face_the_suite_early), None)
            turn.enter_context(facing.turn if facing else nullcontext())
        if facing:
            facing.face_the_suite_early()
        else:
            time.sleep(IDLE_SECONDS)
    return True


def _tried_early(searches: Sequence[MutantSearch], is_worth_it: Callable[[], bool]) -> bool:
    """Give every search its turn, and tell whether any had work to do."""
    return sum(search.try_early() for search in searches if is_worth_it()) > 0
