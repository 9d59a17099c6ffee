"""Everything that the gate measures about a change, in the order in which it can be had."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.evidence import (
    STOPPED_EARLY,
    BrokenReference,
    Evidence,
    Gap,
    Isolation,
    Mutant,
    Status,
    Symbol,
    UnmeasuredFile,
)
from tracegate_contracts.policy import INVARIANTS
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.change.tree_watch import TreeWatch
from tracegate_validation.engine.baseline import CleanRun
from tracegate_validation.engine.engine import Engine, start_engine
from tracegate_validation.engine.interpreter import find_interpreter
from tracegate_validation.engine.mutant_batch import MOST_WITNESSES, NOT_MADE, Batch, as_evidence, mutants_of
from tracegate_validation.engine.previous_run import PreviousRun
from tracegate_validation.engine.suite_summary import summarise
from tracegate_validation.engine.targets import targets
from tracegate_validation.mutation.candidate import Candidate
from tracegate_validation.options import Options
from tracegate_validation.source.changed_code import read_changed_code
from tracegate_validation.source.checks import only_runs_code
from tracegate_validation.source.migrations import is_migration
from tracegate_validation.source.symbols import ChangedSymbol

if TYPE_CHECKING:
    from tracegate_validation.coverage.measurement import CoverageMeter, Figures
    from tracegate_validation.integrity import HarnessReview
    from tracegate_validation.references import ReferenceSearch
    from tracegate_validation.undo.runner import UndoRunner

# Pairs this alike are kept as evidence, so that a stricter policy can be tried on it later.
DUPLICATE_FLOOR = 0.7
SUITE_FAILS = Gap(
    invariants=("discrimination",),
    code="suite-fails",
    reason="No mutant was run, since the suite fails without one.",
    evidence="A failing test would seem to kill every mutant.",
    remedy="Make the suite pass, and check again.",
)


def measure(checkout: Checkout, options: Options, previous: PreviousRun) -> Generator[Evidence, None, None]:
    """The evidence so far, after each step. Closing the generator stops the work."""
    with ExitStack() as stack:
        yield from Measurement(checkout, options, previous, stack).steps()


class Measurement:
    """The heavy libraries are imported where they are needed, by when the suite is already running."""

    def __init__(self, checkout: Checkout, options: Options, previous: PreviousRun, stack: ExitStack) -> None:
        self.checkout = checkout
        self.options = options
        self.stack = stack
        self.watch = TreeWatch(checkout)
        self.code = read_changed_code(checkout)
        self.evidence = Evidence(change=checkout.change, gaps=tuple(self.code.gaps))
        self.engine: Engine | None = None
        self.previous = previous
        self._has_enough = False
        try:
            self.engine = stack.enter_context(
                start_engine(checkout, targets(self.code.symbols, checkout), options, previous)
            )
        except UnmeasurableError as error:
            self._add_suite_gap(error)

    def steps(self) -> Iterator[Evidence]:
        references = self._start_references()
        self._find_edits()
        self._static()
        yield self.evidence
        from tracegate_validation.coverage.measurement import CoverageMeter

        meter = CoverageMeter(self.checkout, self.code.symbols, self.edits.paths)
        self._add_omitted(meter.omitted)
        if self.options.coverage_report and self.code.symbols:
            self._add_coverage(meter.supplied(self.options.coverage_report))
            yield self.evidence
        batch = self._batch(meter.excluded)
        undos = self._start_mutants(batch, meter.excluded)
        from tracegate_validation.integrity import HarnessReview

        review = HarnessReview(self.checkout, self.edits.code, batch.suppressed)
        gaps, broken = self._references(references) if references else ((), ())
        if clean := self._suite(meter):
            self._add(*gaps, broken_references=broken)
        yield self.evidence
        self._integrity(clean, review)
        yield self.evidence
        if clean:
            if not clean.blames_author and batch.is_known:
                yield from self._discrimination(batch, undos)
            self._finish()
        self._verify_tree()
        yield self.evidence

    def _discrimination(self, batch: Batch, undos: "UndoRunner | None") -> Iterator[Evidence]:
        yield from self._mutants(batch)
        if undos and not self._has_enough:
            self._undos(undos, batch)
        self._witnesses(batch)

    def _add(self, *gaps: Gap, **measured: object) -> None:
        self.evidence = self.evidence.adding(*gaps, **measured)

    def _update_symbols(self, field: str, values: Mapping[str, object]) -> None:
        symbols = self.evidence.symbols or ()
        self._add(symbols=tuple(each.model_copy(update={field: values.get(each.id)}) for each in symbols))

    def _find_edits(self) -> None:
        """Split the change into edits. A symbol with no edit that could matter is no longer among the changed ones."""
        from tracegate_validation.undo.change_edits import ChangeEdits

        self.edits = ChangeEdits(self.checkout, self.code)
        self._add(*self.edits.gaps)
        self.code = replace(self.code, symbols=self.edits.symbols())

    def _static(self) -> None:
        from tracegate_validation.duplication import find_duplicates
        from tracegate_validation.source.complexity import base_complexity, complexity

        symbols = tuple(
            Symbol(
                id=symbol.id,
                path=symbol.source.path,
                line=symbol.line,
                changed_lines=tuple(sorted(symbol.changed_lines)),
                complexity=complexity(symbol),
                base_complexity=base_complexity(symbol),
                in_migration=is_migration(symbol.source),
            )
            for symbol in self.code.symbols
        )
        floor = min(DUPLICATE_FLOOR, self.checkout.policy.duplication.limit)
        duplicates = find_duplicates(self.checkout, self.code, floor, self.options.use_cache)
        self._add(symbols=symbols, duplicates=tuple(duplicates))

    def _batch(self, excluded: Mapping[str, frozenset[int]]) -> Batch:
        if self.checkout.policy.discrimination.min == 0:
            return NOT_MADE
        shard = self.options.shard or (1, 1)
        try:
            candidates = mutants_of(self.code.symbols, excluded, self.checkout.policy.legacy, shards=shard[1])
        except UnmeasurableError as error:
            self._add(Gap.of(error, ["discrimination"]))
            return NOT_MADE
        return Batch.dealt(candidates, shard, self.checkout.repository.hash_name)

    def _start_mutants(self, batch: Batch, excluded: Mapping[str, frozenset[int]]) -> "UndoRunner | None":
        from tracegate_validation.undo.runner import UndoRunner

        if self.engine is None:
            return None
        undos = None
        # One undo's result decides which others run, so they are not dealt out to shards.
        if batch.is_known and (self.options.shard or (1, 1))[0] == 1:
            with self._gap_in("discrimination"):
                symbols, progress = self.code.symbols, self.options.progress
                undos = UndoRunner(self.checkout, self.engine, self.edits, symbols, excluded, progress)
        self.engine.start_mutants(batch.to_run, *(undos.first_patches() if undos else ((), ())))
        return undos

    def _suite(self, meter: "CoverageMeter") -> CleanRun | None:
        """The clean run, if it came to its end."""
        if self.engine is None:
            return None
        clean = self.engine.run_suite()
        self.options.progress("Reading the results", 0, 0)
        self._add(suite=summarise(clean, self.checkout, self.code), isolation=Isolation(self.engine.sandboxes.level))
        if clean.baseline:
            footprint = clean.baseline.sandboxes.footprint
            self.watch.excuse(footprint.altered, ran_programs=bool(footprint.programs))
        if clean.problem:
            self._add_suite_gap(clean.problem)
            return None
        if clean.blames_author and self.code.symbols:
            self._add(SUITE_FAILS)
        unseen = {} if clean.blames_author else self.engine.ran_unseen(self.code.symbols)
        if not self.options.coverage_report:
            figures = meter.traced(self.engine.baseline.coverage.arcs, self.engine.paths)
            for symbol, error in unseen.items():
                del figures.coverage[symbol.id]
                figures.gaps.append(Gap.of(error, ("coverage", "crap"), symbol.source.path))
            self._add_coverage(figures)
        return clean

    def _add_suite_gap(self, error: UnmeasurableError) -> None:
        traced = () if self.options.coverage_report else ("coverage", "crap")
        self._add(Gap.of(error, ("tests", *traced, "discrimination") if self.code.symbols else ("tests",)))

    def _add_omitted(self, files: Sequence[UnmeasuredFile]) -> None:
        paths = {file.path for file in files}
        self._update_symbols("omitted", {symbol.id: symbol.source.path in paths for symbol in self.code.symbols})
        self._add(not_measured=(*self.evidence.not_measured, *files))

    def _add_coverage(self, figures: "Figures") -> None:
        self._update_symbols("coverage", figures.coverage)
        self._add(*figures.gaps)

    def _start_references(self) -> "ReferenceSearch | None":
        """Start the type checker, which runs beside the suite."""
        from tracegate_validation.references import ReferenceSearch

        checkout, options = self.checkout, self.options
        if self.engine and ReferenceSearch.is_needed(checkout):
            with self._gap_in("references"):
                python = find_interpreter(options.python, checkout.project_dir, checkout.repository.root)
                return ReferenceSearch(checkout, python, options.use_cache, self.stack)
        return None

    def _references(self, search: "ReferenceSearch") -> tuple[Sequence[Gap], tuple[BrokenReference, ...]]:
        gaps = tuple(search.dependencies.gaps())
        try:
            return gaps, tuple(search.broken_references())
        except UnmeasurableError as error:
            return (*gaps, Gap.of(error, ["references"])), ()

    @contextmanager
    def _gap_in(self, invariant: str) -> Iterator[None]:
        try:
            yield
        except UnmeasurableError as error:
            self._add(Gap.of(error, [invariant]))

    def _integrity(self, clean: CleanRun | None, review: "HarnessReview") -> None:
        engine = self.engine if clean else None
        run, rerunner = (engine.summary(), engine.rerunner()) if engine else (None, None)
        self._add(harness_edits=tuple(review.edits(run, rerunner)))

    def _mutants(self, batch: Batch) -> Iterator[Evidence]:
        assert self.engine is not None
        settled: dict[str, Mutant] = {}
        failing_lines: set[tuple[str, int]] = set()
        total = len(batch.to_run)
        not_crashed: set[ChangedSymbol] = set()
        for candidate, fate in self.engine.run_mutants():
            settled[candidate.id] = as_evidence(candidate, self.checkout.repository.hash_name, fate)
            not_crashed.update([candidate.symbol] * (not fate.crashed and fate.status is not Status.TIMEOUT))
            self.options.progress("Running mutants", len(settled), total)
            if not self._fails_the_check(candidate, fate.status):
                continue
            if self.options.fail_fast:
                yield self.evidence.adding(mutants=batch.in_order({candidate.id: settled[candidate.id]}))
            if fate.status is Status.SURVIVED:
                failing_lines.add((candidate.symbol.id, candidate.line))
            if len(failing_lines) == self.options.enough_survivors and len(settled) < total:
                self._stop_mutants(batch.in_order(settled), total - len(settled))
                return
        self._add(mutants=batch.in_order(settled))
        self._mark_mutated(batch, not_crashed)

    def _fails_the_check(self, candidate: Candidate, status: Status) -> bool:
        """A symbol's share of kills is known only when all its mutants are, unless every one must be killed."""
        is_alive = status is Status.UNCOVERED or (status is Status.SURVIVED and candidate.must_be_killed)
        return is_alive and self.checkout.policy.discrimination.min == 100

    def _mark_mutated(self, batch: Batch, not_crashed: set[ChangedSymbol]) -> None:
        self._update_symbols("mutated", {symbol.id: True for symbol in self.code.symbols})
        crashed = {candidate.symbol for candidate in batch.to_run} - not_crashed
        unchecked = {symbol.id: self._tests_without_checks(symbol) for symbol in crashed}
        self._update_symbols("only_run_by", {symbol.id: unchecked.get(symbol.id, ()) for symbol in self.code.symbols})

    def _stop_mutants(self, settled: tuple[Mutant, ...], left: int) -> None:
        assert self.engine is not None
        self.engine.scheduler.cancel()
        self._has_enough = True
        gap = Gap(
            invariants=("discrimination",),
            code=STOPPED_EARLY,
            reason=f"The check stopped with {left:,} of its mutants, and the undos, still to run.",
            evidence="It had found as many survivors as there is room to show.",
            remedy="Fix those and check again, or run `tracegate check` to see everything.",
        )
        self._add(gap, mutants=settled)

    def _tests_without_checks(self, symbol: ChangedSymbol) -> tuple[str, ...]:
        """Return the first few tests that call the function, if none of those that do checks anything."""
        assert self.engine is not None
        tests = sorted({test.function for group in self.engine.tests_running(symbol) for test in group})
        is_hollow = all(only_runs_code(self.edits.work.project.modules, test) for test in tests)
        return tuple(map(str, tests[:MOST_WITNESSES])) if is_hollow else ()

    def _witnesses(self, batch: Batch) -> None:
        from tracegate_validation.witness.in_check import WitnessSearch, needs_search

        if self.engine and needs_search(self.evidence, self.checkout):
            self.options.progress("Searching for inputs", 0, 0)
            search = WitnessSearch(self.checkout, self.options, self.engine, self.code.symbols, batch.to_run)
            self.evidence = search.added_to(self.evidence)

    def _finish(self) -> None:
        assert self.engine is not None
        self.options.progress("Finishing", 0, 0)
        objection = self.engine.finish()
        self._add(*([Gap.of(objection, ["tests"])] if objection else []), reused_mutants=self.previous.reused)

    def _undos(self, runner: "UndoRunner", batch: Batch) -> None:
        with self._gap_in("discrimination"):
            handed_over = self.evidence.harness_edits or ()
            undos = [runner.evidence(undo, result, batch.everything, handed_over) for undo, result in runner.run()]
            self._add(mutants=(*self.evidence.mutants, *undos))

    def _verify_tree(self) -> None:
        try:
            self.watch.verify()
        except UnmeasurableError as error:
            # Nothing that ran can be trusted to be about one version of the files, a FAIL included.
            change = self.checkout.change.model_copy(update={"known": False})
            self.evidence = Evidence(change=change, gaps=(Gap.of(error, INVARIANTS),))
