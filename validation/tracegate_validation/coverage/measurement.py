"""Measures each changed symbol's coverage, from the gate's own trace or from a supplied report."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.evidence import Coverage, Gap, UnmeasuredFile
from tracegate_validation.change.checkout import Checkout
from tracegate_validation.change.local_folder import leave_coverage
from tracegate_validation.coverage.figures import coverage_of
from tracegate_validation.coverage.file_analysis import Executed, FileAnalysis
from tracegate_validation.coverage.reports import SuppliedReport, as_report
from tracegate_validation.probe.tracing import Arc
from tracegate_validation.settings.coverage_settings import coverage_settings
from tracegate_validation.source.definitions import first_line
from tracegate_validation.source.symbols import ChangedSymbol

NEED_COVERAGE = ("coverage", "crap")
NEVER_RAN = Executed(frozenset(), frozenset())


@dataclass(frozen=True)
class Figures:
    """The coverage that could be measured, and why the rest could not."""

    # By symbol id.
    coverage: dict[str, Coverage | None] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)


class CoverageMeter:
    """Turns executed lines into figures for the changed symbols, under the base's coverage settings."""

    def __init__(self, checkout: Checkout, symbols: Sequence[ChangedSymbol], edited: Iterable[str] = ()) -> None:
        """`edited` are the paths of files that may have edits and no changed symbol."""
        self._checkout = checkout
        settings = coverage_settings(checkout.base, checkout.folder)
        self._analyses = {
            path: FileAnalysis(checkout.repository.root / path, settings, checkout.project_dir)
            for path in dict.fromkeys([*(symbol.source.path for symbol in symbols), *edited])
        }
        self._symbols = [symbol for symbol in symbols if not self._analyses[symbol.source.path].is_omitted]

    @property
    def omitted(self) -> list[UnmeasuredFile]:
        """The changed files that the base's coverage settings leave out."""
        reason = "The base's coverage settings omit it."
        return [UnmeasuredFile(path=path, reason=reason) for path, each in self._analyses.items() if each.is_omitted]

    @property
    def excluded(self) -> dict[str, frozenset[int]]:
        """The lines that coverage.py excludes, by path."""
        return {path: analysis.excluded for path, analysis in self._analyses.items()}

    def traced(self, arcs: Collection[Arc], paths: Sequence[str]) -> Figures:
        """Return the figures for a trace. `paths` are the files that the arcs' indexes stand for."""
        executed = {
            path: self._analyses[path].executed(_arcs_of(index, arcs))
            for index, path in enumerate(paths)
            if path in self._analyses
        }
        leave_coverage(self._checkout, as_report({path: (self._analyses[path], executed[path]) for path in executed}))
        figures = Figures()
        for symbol in self._symbols:
            path, definition = symbol.source.path, symbol.definition
            ran = definition is None or (paths.index(path), 0, first_line(definition.node)) in arcs
            figures.coverage[symbol.id] = coverage_of(
                symbol, self._analyses[path], executed[path] if ran else NEVER_RAN
            )
        return figures

    def supplied(self, file: Path) -> Figures:
        """Return the figures from a coverage report that the caller made."""
        try:
            report = SuppliedReport(file, self._checkout.folder)
        except UnmeasurableError as error:
            return Figures(gaps=[Gap.of(error, NEED_COVERAGE)])
        figures = Figures()
        for path in dict.fromkeys(symbol.source.path for symbol in self._symbols):
            try:
                figures.coverage.update(self._from_report(report, path))
            except UnmeasurableError as error:
                figures.gaps.append(Gap.of(error, NEED_COVERAGE, path))
        return figures

    def _from_report(self, report: SuppliedReport, path: str) -> dict[str, Coverage | None]:
        symbols = [symbol for symbol in self._symbols if symbol.source.path == path]
        analysis = self._analyses[path]
        executed = report.executed(symbols[0].source, analysis) if analysis.statements else NEVER_RAN
        found = {symbol.id: coverage_of(symbol, analysis, executed) for symbol in symbols}
        if None in found.values():
            raise report.fault("no-branches", "has no branch coverage", f"{path} has branches, and they count.")
        return found


def _arcs_of(file: int, arcs: Collection[Arc]) -> list[tuple[int, int]]:
    return [(start, end) for index, start, end in arcs if index == file and start]
