"""Turns findings into what a page shows: a card for each, and marks on the lines of the diff."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from textwrap import dedent
from typing import NamedTuple

from markupsafe import Markup

from tracegate.formats.mutants import detail_of, is_undo, path_of, undone_edits, witness_sentence
from tracegate.formats.summary import grouped, place_of
from tracegate.pages.highlight import coloured, paired
from tracegate.review import case_view
from tracegate_contracts.evidence import Evidence, Mutant, Status
from tracegate_contracts.report import Report
from tracegate_contracts.verdict import Finding

NOT_RUN = "not run"
PARTLY_RUN = "branch not taken"


class EditLines(NamedTuple):
    """The lines of an edit, before and after, as HTML."""

    before: list[Markup]
    after: list[Markup]
    # Set where one card shows edits to several files.
    path: str = ""


class Card(NamedTuple):
    """A group of findings that have one cause."""

    # The first of the group.
    finding: Finding
    invariants: list[str]
    question: str | None
    place: str
    edits: list[EditLines]
    witness: str | None
    # The evidence that the edits do not show.
    rest: str


@dataclass
class Marks:
    """What is marked on one line of the new file."""

    coverage: str = ""
    findings: list[Finding] = field(default_factory=list)
    mutants: list[tuple[Mutant, EditLines]] = field(default_factory=list)


def cards(report: Report) -> tuple[list[Card], dict[str, list[Finding]]]:
    """Return the cards and, by symbol, the surviving mutants. Those are too many for cards, and go on their lines."""
    mutants = {mutant.id: mutant for mutant in report.mutants}
    others, living = [], defaultdict(list)
    for finding in report.findings:
        mutant = mutants.get(finding.id)
        if mutant and mutant.status in {Status.SURVIVED, Status.UNCOVERED} and not is_undo(mutant):
            living[finding.symbol or ""].append(finding)
        else:
            others.append(finding)
    return [_card(group, mutants.get(group[0].id)) for group in grouped(others)], dict(living)


def _card(group: Sequence[Finding], mutant: Mutant | None) -> Card:
    first, invariants = group[0], list(dict.fromkeys(finding.invariant for finding in group))
    edits, rest = _edits(first, mutant)
    witness = witness_sentence(mutant) if mutant else None
    return Card(first, invariants, case_view.question_of(first), place_of(first), edits, witness, rest)


def _edits(finding: Finding, mutant: Mutant | None) -> tuple[list[EditLines], str]:
    if mutant and is_undo(mutant) and (edits := _undone(mutant)):
        return edits, detail_of(finding, mutant)
    if finding.invariant not in {"integrity", "discrimination"}:
        return [], finding.evidence
    sides, rest = _split(finding.path or "", finding.evidence)
    return [sides] if sides.before or sides.after else [], rest


def _undone(undo: Mutant) -> list[EditLines]:
    undone = list(undone_edits(undo))
    return [_sides(*edit)._replace(path=edit.path if undone[1:] else "") for edit in undone]


def _split(path: str, evidence: str) -> tuple[EditLines, str]:
    """Split evidence that has the old lines, then the new, and then whatever else there is to say."""
    lines = evidence.split("\n")
    before = [line[2:] for line in takewhile(lambda line: line[:2] in {"-", "- "}, lines)]
    after = [line[2:] for line in takewhile(lambda line: line[:2] in {"+", "+ "}, lines[len(before) :])]
    return _sides(path, before, after), "\n".join(lines[len(before) + len(after) :])


def _sides(path: str, before: list[str], after: list[str]) -> EditLines:
    code = dedent("\n".join(before + after)).split("\n")
    old, new = coloured(path, code[: len(before)]), coloured(path, code[len(before) :][: len(after)])
    return EditLines(paired(old, new), paired(new, old))


def marks(report: Report, evidence: Evidence | None) -> dict[str, dict[int, Marks]]:
    """Return the marks by path and line. Without evidence, only a mutant shows that a line did not run."""
    found: dict[str, dict[int, Marks]] = defaultdict(lambda: defaultdict(Marks))
    if evidence:
        _mark_coverage(found, evidence)
    mutants = _blocking_mutants(report)
    _mark_mutants(found, mutants.values())
    for finding, *_ in grouped(report.findings):
        if finding.path and finding.line and finding.id not in mutants:
            found[finding.path][finding.line].findings.append(finding)
    return {path: dict(lines) for path, lines in found.items()}


def _blocking_mutants(report: Report) -> dict[str, Mutant]:
    return {mutant.id: mutant for mutant in report.mutants if not (mutant.advisory or is_undo(mutant))}


def _mark_mutants(found: dict[str, dict[int, Marks]], mutants: Iterable[Mutant]) -> None:
    for mutant in mutants:
        path = path_of(mutant)
        if mutant.status is Status.UNCOVERED:
            found[path][mutant.line].coverage = NOT_RUN
        elif mutant.status in {Status.SURVIVED, Status.UNDETERMINED}:
            found[path][mutant.line].mutants.append((mutant, _split(path, mutant.excerpt.rstrip())[0]))


def _mark_coverage(found: dict[str, dict[int, Marks]], evidence: Evidence) -> None:
    for symbol in evidence.symbols or ():
        if symbol.coverage:
            for line, _ in symbol.coverage.missing_branches:
                found[symbol.path][line].coverage = PARTLY_RUN
            for line in symbol.coverage.missing_statements:
                found[symbol.path][line].coverage = NOT_RUN
