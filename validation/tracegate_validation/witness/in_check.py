"""Finds witnesses for a check's survivors, and the calls that the base answers otherwise."""

from collections import Counter
from collections.abc import Mapping, Sequence

from tracegate_contracts.change import Kind
from tracegate_contracts.evidence import ALIVE, BehaviourDifference, Evidence, Mutant, Status
from tracegate_contracts.patterns import paths_in
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.engine.engine import Engine
from tracegate_validation.engine.runs import NodeId
from tracegate_validation.engine.scheduler import all_cores
from tracegate_validation.mutation.candidate import Candidate
from tracegate_validation.options import Options
from tracegate_validation.source.symbols import ChangedSymbol
from tracegate_validation.witness.choice import chosen_tests
from tracegate_validation.witness.jobs import (
    FOR_AN_UNDO,
    IN_A_CHECK,
    IN_EXPLAIN,
    IN_PASSING,
    Searches,
    as_text,
    version_of,
    with_result,
)
from tracegate_validation.witness.patches import patched_files
from tracegate_validation.witness.searcher.messages import Result, Version
from tracegate_validation.witness.stored_tests import keep_tests

# For the table of differences: how many changed symbols are compared with the base, and how many calls of each.
MOST_SYMBOLS = 8
MOST_CALLS = 3


def needs_search(evidence: Evidence, checkout: Checkout) -> bool:
    return bool(_survivors(evidence)) or _may_go_to_a_reviewer(evidence, checkout)


def _survivors(evidence: Evidence) -> list[Mutant]:
    return [mutant for mutant in evidence.mutants if mutant.status is Status.SURVIVED and not mutant.pinned_by]


def _blocks(mutant: Mutant) -> bool:
    is_demanded = mutant.on_changed_line and not (mutant.advisory_class or mutant.other_platform)
    return is_demanded and mutant.status in ALIVE and mutant.operator != "undo"


def _searched_as_undos(evidence: Evidence) -> set[str]:
    """Return the symbols whose only undo survives. The search for that compares them with the base already."""
    undos = Counter(mutant.symbol for mutant in evidence.mutants if mutant.operator == "undo")
    return {each.symbol for each in _survivors(evidence) if each.operator == "undo" and undos[each.symbol] == 1}


def _may_go_to_a_reviewer(evidence: Evidence, checkout: Checkout) -> bool:
    zones = checkout.policy.zones
    is_in_zone = paths_in([*zones.red, *zones.yellow], evidence.adding(folder=checkout.folder))
    return bool(evidence.harness_edits or is_in_zone or any(each.operator == "undo" for each in _survivors(evidence)))


class WitnessSearch:
    def __init__(
        self,
        checkout: Checkout,
        options: Options,
        engine: Engine,
        symbols: Sequence[ChangedSymbol],
        candidates: Sequence[Candidate],
    ) -> None:
        self._checkout = checkout
        self._options = options
        self._engine = engine
        self._symbols = symbols
        self._candidates = {candidate.id: candidate for candidate in candidates}
        self._runner = engine.plugin_runner()
        self._edited = set(engine.edited_tests.among(engine.baseline.coverage.records))
        # By mutant id, for `explain`.
        self._tests: dict[str, list[str]] = {}

    def added_to(self, evidence: Evidence) -> Evidence:
        """Return the evidence with what the search finds. It alters no mutant's status."""
        versions = list(filter(None, map(self._version_of, _survivors(evidence))))
        bases = self._bases_for(evidence)
        results = Searches(self._runner, self._in_order, self._options.jobs or all_cores()).run(versions + bases)
        if self._options.use_cache and self._tests:
            keep_tests(self._checkout, self._tests)
        mutants = tuple(with_result(mutant, results.get(mutant.id)) for mutant in evidence.mutants)
        return evidence.adding(mutants=mutants, differences=_differences(bases, results))

    def _bases_for(self, evidence: Evidence) -> list[Version]:
        is_first_shard = (self._options.shard or (1, 1))[0] == 1
        if not (is_first_shard and _may_go_to_a_reviewer(evidence, self._checkout)):
            return []
        # A change with such mutants goes back to its author first, so the tests' own calls will do for the table.
        goes_back, searched = any(map(_blocks, evidence.mutants)), _searched_as_undos(evidence)
        return [base._replace(effort=0) if goes_back or base.id in searched else base for base in self._bases()]

    def _in_order(self, tests: set[NodeId]) -> list[NodeId]:
        """Put the change's own tests first, before others have used the effort up."""
        return sorted(self._engine.baseline.coverage.in_suite_order(tests), key=lambda test: test not in self._edited)

    def _version_of(self, mutant: Mutant) -> Version | None:
        files: Mapping[str, bytes | None] | None
        if candidate := self._candidates.get(mutant.id):
            source = candidate.symbol.source
            files = {source.path: candidate.text.encode(source.encoding)}
            groups = self._engine.tests_reaching(candidate)
        else:
            files = patched_files(mutant.patch, self._checkout.repository.root) or {}
            groups = [group for symbol in self._near(mutant, files) for group in self._engine.tests_running(symbol)]
        if not self._can_switch(files):
            return None
        tests = self._tests[mutant.id] = self._chosen(groups, f"{mutant.symbol} {mutant.excerpt}")
        depth = FOR_AN_UNDO if mutant.operator == "undo" else IN_A_CHECK
        return version_of(mutant, files, tests, IN_PASSING if mutant.advisory_class else depth)

    def _near(self, undo: Mutant, files: Mapping[str, object]) -> list[ChangedSymbol]:
        named = [symbol for symbol in self._symbols if symbol.id == undo.symbol]
        return named or [symbol for symbol in self._symbols if symbol.source.path in files]

    def _can_switch(self, files: Mapping[str, bytes | None]) -> bool:
        """Tell whether the files' code is as Python compiles it. A library's own compiler would make a difference."""
        foreign = {path for state in self._engine.baseline.collection.modes.values() for path in state.foreign}
        return bool(files) and foreign.isdisjoint(map(self._engine.launcher.real_path, files))

    def _chosen(self, groups: Sequence[Sequence[NodeId]], about: str) -> list[str]:
        """Choose among the tests that run the code, or among all where no trace shows which do."""
        records = self._engine.baseline.coverage.records
        passed = [[test for test in group if records[test].outcome == "passed"] for group in groups or [list(records)]]
        # These can run side by side, and with no server within reach.
        free = [[test for test in group if not self._runner.contends(test)] for group in passed]
        return chosen_tests(free if any(free) else passed, about, IN_EXPLAIN.tests, self._edited)

    def _bases(self) -> list[Version]:
        """Return the base's whole product once for each edited symbol, with tests that run that symbol."""
        checkout, used = self._checkout, self._engine.baseline.files_used
        changed = checkout.change.paths(Kind.PRODUCT) + checkout.change.paths(Kind.DATA)
        files = {path: checkout.base.read(path) for path in changed if self._engine.launcher.real_path(path) in used}
        if not self._can_switch(files):
            return []
        subjects = self._tests_of_edited(files)
        subjects |= {f"{path}::<file>": [] for path in checkout.change.paths(Kind.DATA) if files.get(path)}
        base = Version("", as_text(files), [], IN_PASSING.effort, strict=True, most=MOST_CALLS, is_old=True)
        return [
            base._replace(id=name, tests=self._chosen(groups, name)[: IN_PASSING.tests])
            for name, groups in list(subjects.items())[:MOST_SYMBOLS]
        ]

    def _tests_of_edited(self, files: Mapping[str, bytes | None]) -> dict[str, list[list[NodeId]]]:
        """Return the tests that run each old symbol that was edited in these files."""
        edited = [symbol for symbol in self._symbols if not symbol.is_new and files.get(symbol.source.path)]
        subjects = {each.id: self._engine.tests_running(each) for each in edited}
        # No trace shows which tests depend on a module's own statements.
        return {name: groups for name, groups in subjects.items() if groups or name.endswith("::<module>")}


def _differences(bases: Sequence[Version], results: Mapping[str, Result]) -> tuple[BehaviourDifference, ...]:
    """List each call once, those first that the tests make."""
    found = [(base.id, each) for base in bases if base.id in results for each in results[base.id].found]
    rows: dict[str, BehaviourDifference] = {}
    for name, each in sorted(found, key=lambda pair: (pair[1].seen_in is None, -pair[1].rank)):
        row = BehaviourDifference(symbol=each.symbol or name, call=each.call, before=each.other, after=each.original)
        rows.setdefault(each.call, row)
    return tuple(rows.values())
