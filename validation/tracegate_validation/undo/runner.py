"""Runs a change's undos against the tests, and finds out what else is known about each that survives."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from tracegate_contracts.change import Kind
from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.evidence import HarnessEdit, Mutant, Rewrite, Status
from tracegate_contracts.model import short_id
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.engine.engine import Engine
from tracegate_validation.engine.mutant_batch import MOST_WITNESSES
from tracegate_validation.engine.runs import FilePatch, MutantResult, NodeId
from tracegate_validation.mutation.candidate import Candidate
from tracegate_validation.mutation.generate import candidates
from tracegate_validation.mutation.patch import file_patch, patch_excerpt
from tracegate_validation.options import Progress
from tracegate_validation.source.symbols import ChangedSymbol, changed_symbols
from tracegate_validation.undo.change_edits import ChangeEdits
from tracegate_validation.undo.data_files import data_files
from tracegate_validation.undo.refactoring import likeness
from tracegate_validation.undo.undos import CodeUndos, Undo

MAX_EDITS = 2000
# With no more than these, every undo is built while the suite runs.
FEW_EDITS = 12
DETECTED = (Status.KILLED, Status.TIMEOUT)
# `integrity` hands these over with the base's version of a test.
HANDS_OVER_A_TEST = frozenset(
    {"assertion-changed", "assertion-disabled", "subject-replaced", "test-removed", "test-adapted", "test-skipped"}
)


class UndoRunner:
    """Settles the undos of one change."""

    def __init__(
        self,
        checkout: Checkout,
        engine: Engine,
        change: ChangeEdits,
        symbols: Sequence[ChangedSymbol],
        excluded: Mapping[str, frozenset[int]],
        progress: Progress,
    ) -> None:
        """Raises UnmeasurableError if there are too many edits. `excluded` are the lines that need no test, by path."""
        self._checkout, self._engine, self._change = checkout, engine, change
        self._code = CodeUndos(change, excluded)
        if self._code.count > MAX_EDITS:
            raise _too_many(self._code.count)
        self._wholes = list(self._code.wholes())
        self._files = {file: file.whole() for file in data_files(checkout) if not file.is_unaltered}
        self._pieces: dict[str, list[Undo]] = {}
        self._symbols = {symbol.id: symbol for symbol in symbols}
        self._progress = progress
        self._results: dict[frozenset[object], tuple[Undo, MutantResult]] = {}
        self._known_to_fail: dict[tuple[str, ...], list[str]] = {}

    def first_patches(self) -> tuple[list[FilePatch], list[FilePatch]]:
        """Return the patches that `run` begins with, and those that it is likely to go on to."""
        later = (
            [piece for whole in self._wholes for piece in self._pieces_of(whole)]
            if self._code.count <= FEW_EDITS
            else []
        )
        first, likely = (
            [self._patch(undo) for undo in undos if not undo.problem]
            for undos in ([*self._wholes, *self._files.values()], later)
        )
        return first, likely

    def _pieces_of(self, whole: Undo) -> list[Undo]:
        if whole.symbol not in self._pieces:
            self._pieces[whole.symbol] = list(self._code.pieces(whole))
        return self._pieces[whole.symbol]

    def run(self) -> list[tuple[Undo, MutantResult]]:
        """Return each undo with its result, less those that a larger undo which survived speaks for."""
        self._settle([*self._wholes, *self._files.values()])
        killed = list(filter(self._is_killed, self._wholes))
        # The tests may fail only because the other symbols stayed as they are.
        if len(killed) > 1 and not self._survives(together := self._code.together(killed)):
            del self._results[together.parts]
        self._settle(piece for piece in self._all_pieces(killed) if not self._is_within_survivor(piece))
        return [(undo, result) for undo, result in self._results.values() if not self._is_within_survivor(undo)]

    def _all_pieces(self, killed: list[Undo]) -> list[Undo]:
        pieces = [piece for whole in killed for piece in self._pieces_of(whole)]
        pieces += (piece for file, whole in self._files.items() if self._is_killed(whole) for piece in file.pieces())
        return pieces

    def _settle(self, undos: Iterable[Undo]) -> None:
        waiting: dict[FilePatch, Undo] = {}
        for undo in undos:
            if undo.parts not in self._results:
                self._results[undo.parts] = undo, MutantResult(Status.UNDETERMINED, note=undo.problem)
                waiting |= {} if undo.problem else {self._patch(undo): undo}
        for done, (patch, result) in enumerate(self._engine.run_patches([*waiting]), 1):
            self._results[waiting[patch].parts] = waiting[patch], result
            self._progress("Undoing edits", done, len(waiting))

    def _survives(self, undo: Undo) -> bool:
        is_known = undo.parts in self._results
        self._settle([undo])
        return is_known or self._results[undo.parts][1].status is Status.SURVIVED

    def _is_killed(self, undo: Undo) -> bool:
        return self._results[undo.parts][1].status in DETECTED

    def _is_within_survivor(self, undo: Undo) -> bool:
        return any(
            undo.parts < parts and result.status is Status.SURVIVED for parts, (_, result) in self._results.items()
        )

    def _patch(self, undo: Undo, mutant: Candidate | None = None) -> FilePatch:
        files = {path: content for path, (_, content) in undo.files.items()}
        if mutant:
            files[mutant.symbol.source.path] = mutant.text.encode(mutant.symbol.source.encoding)
        # The engine keeps results by this name, so it stands for the code and not for its comments.
        data = [content.hex() for path, content in files.items() if not path.endswith(".py")]
        return FilePatch(short_id(undo.id, len(undo.parts), data, mutant and mutant.id), files, self._near(undo))

    def _near(self, undo: Undo) -> tuple[ChangedSymbol, ...]:
        """Return the functions in whose bodies the whole undo lies, or none if it reaches further."""
        if not all(edit.in_body and edit.symbol in self._symbols for edit in undo.edits):
            return ()
        return tuple(self._symbols[name] for name in dict.fromkeys(edit.symbol for edit in undo.edits))

    def evidence(
        self, undo: Undo, result: MutantResult, others: Sequence[Candidate], handed_over: Sequence[HarnessEdit]
    ) -> Mutant:
        """Return the undo as a mutant. `others` are the change's other mutants."""
        hash_name = self._checkout.repository.hash_name
        patch = "".join(file_patch(path, now, was, hash_name) for path, (now, was) in undo.files.items())
        is_alive = result.status in {Status.SURVIVED, Status.UNCOVERED}
        pinned_by = self._revived_test(undo, handed_over) if is_alive else None
        return Mutant(
            id=undo.id,
            symbol=undo.symbol,
            line=undo.line,
            status=result.status,
            killed_by=result.killed_by,
            patch=patch,
            operator="undo",
            description=undo.description,
            excerpt=patch_excerpt(patch) or undo.description,
            on_changed_line=True,
            note=result.note,
            ran_by=result.ran_by[:MOST_WITNESSES],
            ran_by_count=len(result.ran_by),
            pinned_by=pinned_by,
            rewrite=self._rewrite(undo, others) if result.status is Status.SURVIVED and not pinned_by else None,
        )

    def _revived_test(self, undo: Undo, handed_over: Sequence[HarnessEdit]) -> str | None:
        """Return a test of the base's that fails on the new code and passes with the undo, if `integrity` shows one."""
        if not (failing := self._failing(self._old_tests_among(handed_over))):
            return None
        undone = {path: content for path, (_, content) in undo.files.items()}
        outcomes = self._engine.rerunner().run_with({**self._old_tests, **undone}, failing) or {}
        return next((test for test in failing if outcomes.get(test) == "passed"), None)

    def _old_tests_among(self, handed_over: Sequence[HarnessEdit]) -> tuple[str, ...]:
        tests = [edit.subject for edit in handed_over if edit.code in HANDS_OVER_A_TEST]
        return tuple(test for test in tests if NodeId(test).file in self._checkout.work.entries)

    def _failing(self, tests: tuple[str, ...]) -> list[str]:
        if tests not in self._known_to_fail:
            rows = [row for row in self._engine.summary().outcomes if NodeId(row).function in tests]
            outcomes = (
                self._engine.rerunner().run_with(self._old_tests, list(dict.fromkeys([*rows, *tests]))) if tests else {}
            )
            self._known_to_fail[tests] = [test for test, outcome in (outcomes or {}).items() if outcome == "failed"]
        return self._known_to_fail[tests]

    @cached_property
    def _old_tests(self) -> Mapping[str, bytes]:
        paths = (path for path in self._checkout.change.paths(Kind.TEST) if path.endswith(".py"))
        return {path: self._checkout.base.read(path) or b"" for path in paths}

    def _rewrite(self, undo: Undo, others: Sequence[Candidate]) -> Rewrite | None:
        """Return what shows the undo to be a refactoring, if both versions act alike and the old one was tested."""
        new = self._mutants_of_new_code(undo, others)
        if new and (alike := likeness(undo, self._change)) and self._was_tested(undo):
            return Rewrite(mutants=tuple(each.id for each in new), pure_parts_differ=alike != "same")
        return None

    def _mutants_of_new_code(self, undo: Undo, others: Sequence[Candidate]) -> list[Candidate]:
        written = {(edit.source.path, line) for edit in undo.edits for line in edit.lines}
        symbols = {edit.symbol for edit in undo.edits}
        return [each for each in others if not each.suppressed and _is_in(each, written, symbols, self._change.helpers)]

    def _was_tested(self, undo: Undo) -> bool:
        """Tell whether the tests kill every mutant of the old code that the undo puts back."""
        now = {path: source for path, source in self._change.work.sources.items() if path in undo.sources}
        mutants = candidates(changed_symbols(now, undo.sources), {}, True)
        patches = [self._patch(undo, each) for each in mutants if not (each.suppressed or each.advisory_class)]
        results = self._engine.run_patches(patches)
        return bool(patches) and all(result.status in DETECTED for _, result in results)


def _is_in(mutant: Candidate, written: set[tuple[str, int]], symbols: set[str], helpers: frozenset[str]) -> bool:
    """Tell whether the mutant is of the code that came."""
    definition = mutant.symbol.definition
    if definition and definition.node.name in helpers:
        return mutant.on_changed_line
    is_written = any((mutant.symbol.source.path, line) in written for line in mutant.statement_lines)
    return mutant.symbol.id in symbols and (is_written or mutant.on_changed_line)


def _too_many(count: int) -> UnmeasurableError:
    return UnmeasurableError(
        "past-limit",
        "The change has too many edits to undo.",
        f"It makes {count:,} edits to old code; the limit is {MAX_EDITS:,}.",
        "Split the change. If it is generated code or a table, have `exclude` in the base's policy name it.",
    )
