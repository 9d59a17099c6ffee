"""Runs the suite and the mutants for one check. It owns every thread and process of that check, and ends them all."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial

from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.evidence import Status
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.engine import problems, reach, variants
from tracegate_validation.engine.background import in_background
from tracegate_validation.engine.baseline import Baseline, CleanRun
from tracegate_validation.engine.edited_tests import EditedTests
from tracegate_validation.engine.exclusive_lock import ExclusiveLock
from tracegate_validation.engine.interpreter import environment_for, find_interpreter
from tracegate_validation.engine.isolation import Sandboxes, allowed_levels, best_sandboxes
from tracegate_validation.engine.launcher import Launcher, StartMode
from tracegate_validation.engine.mutant_runner import MutantRunner
from tracegate_validation.engine.mutant_search import MutantSearch
from tracegate_validation.engine.plugin_runner import PluginRunner
from tracegate_validation.engine.previous_run import PreviousRun
from tracegate_validation.engine.rerunner import JobRerunner
from tracegate_validation.engine.runs import FilePatch, MutantResult, NodeId, SuiteRun
from tracegate_validation.engine.scheduler import IDLE_SECONDS, Scheduler, all_cores
from tracegate_validation.engine.scratch import Scratch
from tracegate_validation.engine.suite_runner import SuiteRunner
from tracegate_validation.engine.warm_up import WarmUp
from tracegate_validation.mutation.candidate import Candidate
from tracegate_validation.options import Options
from tracegate_validation.paths import make_private
from tracegate_validation.probe import notes
from tracegate_validation.probe.job import NONE, PRIVATE, Target
from tracegate_validation.source.symbols import ChangedSymbol

HYPOTHESIS_STORAGE = "HYPOTHESIS_STORAGE_DIRECTORY"


class Engine:
    """`run_suite` comes first. The rest needs a clean run that had no problem."""

    def __init__(
        self, checkout: Checkout, launcher: Launcher, paths: Sequence[str], options: Options, previous: PreviousRun
    ) -> None:
        self.launcher = launcher
        # The traced files, in the order of their indexes in arcs.
        self.paths = paths
        self._checkout = checkout
        self._indexes = {path: index for index, path in enumerate(paths)}
        self._previous = previous
        self._jobs = options.jobs or all_cores()
        self._pool = ThreadPoolExecutor(self._jobs)
        self._turns = ExclusiveLock()
        self._early: Future[None] | None = None
        self._warm_ups = ExitStack()
        self._scheduler: Scheduler | None = None
        self._candidates: Sequence[Candidate] = ()
        self.edited_tests = EditedTests(frozenset(), frozenset())
        self._searches: list[MutantSearch] = []
        # The patches that are sure to be asked for, and those that may be. Their searches are by id.
        self._patches: tuple[Sequence[FilePatch], Sequence[FilePatch]] = (), ()
        self._patch_searches: dict[str, MutantSearch] = {}
        self._unseen: dict[ChangedSymbol, UnmeasurableError] = {}
        isolate = partial(_best_sandboxes, launcher, checkout)
        self._suite = SuiteRunner(
            launcher, allowed_levels(), isolate, checkout.policy.tests.timeout, options.progress, self._jobs
        )

    @property
    def scheduler(self) -> Scheduler:
        assert self._scheduler is not None
        return self._scheduler

    @property
    def baseline(self) -> Baseline:
        return self.scheduler.runner.baseline

    @property
    def sandboxes(self) -> Sandboxes:
        return self._suite.sandboxes.result()

    def start_mutants(
        self, candidates: Sequence[Candidate], patches: Sequence[FilePatch], likely: Sequence[FilePatch]
    ) -> None:
        """Start on the mutants and patches in the background, beside the suite. The `likely` ones get idle time."""
        self._candidates, self._patches = candidates, (patches, likely)
        self.edited_tests = EditedTests.of(self._checkout)
        self._early = in_background(self._start_early)

    def run_suite(self) -> CleanRun:
        """Wait for the suite."""
        self._end_early_work()
        clean = self._suite.confirmed(self._base_files)
        if (baseline := clean.baseline) is None or baseline.usage is None or clean.problem:
            return clean
        self._go_by(baseline)
        unloaded = [path for path in self.paths if self.launcher.real_path(path) not in baseline.usage.loaded]
        problem = problems.other_copy(self.launcher.repository, unloaded, baseline.usage.namesakes)
        if not (problem or clean.blames_author):
            self.scheduler.begin(self._sure_searches)
        return replace(clean, problem=problem)

    def _end_early_work(self) -> None:
        """Wait for the first run of the suite, and stop what was started beside it."""
        if self._early:
            self._early.result()
        first = self._suite.first.result()
        if self._scheduler:
            is_plain_sailing = not (first.failures or first.problem) and self.sandboxes.level == PRIVATE
            self._scheduler.end_early(wholly=not is_plain_sailing)

    def _go_by(self, baseline: Baseline) -> None:
        if self._scheduler is None or self.baseline.coverage is not baseline.coverage:
            self._schedule(baseline)
        self.scheduler.go_by(baseline, [*self._searches, *self._patch_searches.values()])
        self._previous.usage = baseline.usage
        self._previous.passed = [test for test, each in baseline.coverage.records.items() if each.outcome == "passed"]

    @property
    def _sure_searches(self) -> list[MutantSearch]:
        """The patches go first, since others wait for their results."""
        return [*map(self._search_for, self._patches[0]), *self._searches]

    def _search_for(self, patch: FilePatch) -> MutantSearch:
        if patch.id not in self._patch_searches:
            variant = variants.patched(patch.files, patch.near)
            self._patch_searches[patch.id] = self.scheduler.for_variant(patch.id, variant)
        return self._patch_searches[patch.id]

    def _start_early(self) -> None:
        runner, first = self._suite.runner, self._suite.first
        while runner.baseline is None and not first.done():
            wait([first], IDLE_SECONDS)
        if runner.baseline and runner.baseline.sandboxes.level != NONE:
            self._schedule(runner.baseline)
            searches = dict.fromkeys([*self._sure_searches, *map(self._search_for, self._patches[1])])
            self.scheduler.start_early(
                [*searches], self._jobs - runner.processes, lambda: not (first.done() or runner.failures)
            )

    def _schedule(self, baseline: Baseline) -> None:
        runner = MutantRunner(
            self.launcher, baseline, self._turns, self._warm_ups.enter_context(closing(WarmUp(self.launcher)))
        )
        self._scheduler = Scheduler(runner, self._indexes, self._pool, self._previous, self.edited_tests)
        self._patch_searches = {}
        self._searches = [self._scheduler.for_mutant(candidate) for candidate in self._candidates]

    def _base_files(self) -> Mapping[str, bytes | None]:
        checkout = self._checkout
        return {
            file.path: checkout.base.read(file.path)
            for file in checkout.change.files
            # Links and submodules stay as they are.
            if all(side.mode.startswith("100") for side in (file.before, file.after) if side)
        }

    def run_mutants(self) -> Iterator[tuple[Candidate, MutantResult]]:
        for position, result in self.scheduler.settle(self._searches):
            candidate = self._candidates[position]
            yield candidate, self._unless_unseen(result, [candidate.symbol])

    def run_patches(self, patches: Sequence[FilePatch]) -> Iterator[tuple[FilePatch, MutantResult]]:
        alike = defaultdict(list)
        for patch in patches:
            alike[self._search_for(patch)].append(patch)
        groups = list(alike.values())
        for position, result in self.scheduler.settle([*alike]):
            yield from ((patch, self._unless_unseen(result, patch.near)) for patch in groups[position])

    def _unless_unseen(self, result: MutantResult, symbols: Sequence[ChangedSymbol]) -> MutantResult:
        if result.status is Status.UNCOVERED and not self._unseen.keys().isdisjoint(symbols):
            return MutantResult(Status.UNDETERMINED, note="Its function runs where the gate cannot trace it.")
        return result

    def tests_running(self, symbol: ChangedSymbol) -> list[list[NodeId]]:
        """The tests that call a changed function, grouped by their way through the changed code."""
        entries = {reach.entry_of(symbol.definition, self._indexes)} if symbol.definition else set()
        return self.baseline.coverage.reaching(entries)

    def tests_reaching(self, candidate: Candidate) -> list[list[NodeId]]:
        """The tests that come closest to a mutant of a function, grouped in the same way."""
        coverage = self.baseline.coverage
        ways = reach.of_mutant(candidate, self._indexes).narrowing(coverage) if candidate.symbol.definition else []
        return next(filter(None, map(coverage.reaching, reversed(ways))), [])

    def ran_unseen(self, symbols: Sequence[ChangedSymbol]) -> dict[ChangedSymbol, UnmeasurableError]:
        """Find the functions that the tests run although no trace shows it, as when a library compiles them."""
        suspects = list(filter(self._may_run_unseen, symbols))
        # One run clears them all, as it nearly always does.
        if not suspects or (len(suspects) > 1 and not self._trips(suspects)):
            return {}
        tripped = {symbol: self._trips([symbol]) for symbol in suspects}
        self._unseen = {each: problems.ran_unseen(each.id, kill.killed_by) for each, kill in tripped.items() if kill}
        return self._unseen

    def _may_run_unseen(self, symbol: ChangedSymbol) -> bool:
        baseline = self.baseline
        assert baseline.usage is not None
        if not symbol.definition or self.tests_running(symbol):
            return False
        if reach.entry_of(symbol.definition, self._indexes) in baseline.coverage.at_import:
            return False
        return bool(baseline.sandboxes.footprint.programs) or self._real_path(symbol) in baseline.usage.inspected

    def _real_path(self, symbol: ChangedSymbol) -> str:
        return self.launcher.real_path(symbol.source.path)

    def _trips(self, symbols: Sequence[ChangedSymbol]) -> MutantResult | None:
        coverage, usage = self.baseline.coverage, self.baseline.usage
        starters = [test for test, record in coverage.records.items() if notes.PROGRAM in record.touched]
        is_inspected = usage is not None and not usage.inspected.isdisjoint(map(self._real_path, symbols))
        search = self.scheduler.for_variant("", variants.tripwire(symbols))
        result = search.try_afresh() if is_inspected else search.try_with(starters)
        return result if result and result.status in {Status.KILLED, Status.TIMEOUT} else None

    def summary(self) -> SuiteRun:
        baseline, root = self.baseline, f"{self.launcher.repository}/"
        assert baseline.usage is not None
        return SuiteRun(
            outcomes={test: record.outcome for test, record in baseline.coverage.records.items() if record.outcome},
            loaded=frozenset(file.removeprefix(root) for file in baseline.usage.modules if file.startswith(root)),
        )

    def rerunner(self) -> JobRerunner:
        baseline, timeout = self.baseline, self._checkout.policy.tests.timeout
        return JobRerunner(self.launcher, baseline.sandboxes, self._turns, timeout, baseline.collection.modes)

    def plugin_runner(self) -> PluginRunner:
        baseline, contends = self.baseline, self.scheduler.runner.contends
        is_warm = self.scheduler.runner.state_at(StartMode.AFTER_WARM_UP) is not None
        mode = StartMode.AFTER_WARM_UP if is_warm else min(baseline.collection.modes)
        return PluginRunner(self.launcher, baseline.sandboxes, self._turns, mode, contends, baseline.plain)

    def finish(self) -> UnmeasurableError | None:
        """Let pytest take its last steps, after which no job can start. Returns what they object to."""
        return self._suite.exit_problem()

    def close(self) -> None:
        self.launcher.stopped.set()
        if self._early:
            self._early.exception()
        self._pool.shutdown(cancel_futures=True)
        if self._scheduler:
            self._scheduler.close()
        self._warm_ups.close()
        self._suite.close()


@contextmanager
def start_engine(
    checkout: Checkout, traced: Mapping[str, Target], options: Options, previous: PreviousRun
) -> Iterator[Engine]:
    """The suite starts at once, in the background. No process of the engine's outlives the block."""
    with (
        _launching(checkout, [*traced.values()], options) as launcher,
        closing(Engine(checkout, launcher, [*traced], options, previous)) as engine,
    ):
        yield engine


@contextmanager
def start_plugin_runner(checkout: Checkout, options: Options) -> Iterator[PluginRunner]:
    """With no clean run to go by, its jobs start afresh and may reach no server."""
    with _launching(checkout, [], options) as launcher:
        sandboxes = _best_sandboxes(launcher, checkout, allowed_levels())
        try:
            yield PluginRunner(launcher, sandboxes, ExclusiveLock(), StartMode.FRESH, contends=lambda test: False)
        finally:
            launcher.stopped.set()


def _best_sandboxes(launcher: Launcher, checkout: Checkout, levels: Sequence[str]) -> Sandboxes:
    return best_sandboxes(launcher, levels, checkout.repository.state_dir.parent, [launcher.env[HYPOTHESIS_STORAGE]])


@contextmanager
def _launching(checkout: Checkout, traced: list[Target], options: Options) -> Iterator[Launcher]:
    repository = checkout.repository
    python = find_interpreter(options.python, checkout.project_dir, repository.root)
    env = environment_for(python, repository, checkout.folder)
    with closing(Scratch()) as scratch:
        env[HYPOTHESIS_STORAGE] = _hypothesis_storage(checkout, options, scratch)
        args = checkout.policy.tests.args
        yield Launcher(python, checkout.project_dir, repository.root, env, args, traced, scratch)


def _hypothesis_storage(checkout: Checkout, options: Options, scratch: Scratch) -> str:
    """Not in the work tree, and kept if it can be: Hypothesis takes a second to build its Unicode tables."""
    kept = checkout.repository.state_dir / "cache" / ".hypothesis"
    with suppress(OSError):
        if options.use_cache:
            make_private(checkout.repository.state_dir)
            kept.mkdir(parents=True, exist_ok=True)
            if os.access(kept, os.W_OK):
                return os.path.realpath(kept)
    (scratch.folder / ".hypothesis").mkdir()
    return str(scratch.folder / ".hypothesis")
