"""Sums a report up in a few words and groups its findings, for every format that people read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from tracegate.formats.mutants import advisory, detail_of, evidence_of, excerpt_of, gives, one_liner, witness_sentence
from tracegate.formats.symbols import kill_count
from tracegate_contracts.change import Kind
from tracegate_contracts.decision import Decision
from tracegate_contracts.evidence import BehaviourDifference, Isolation, Mutant, UnmeasuredFile
from tracegate_contracts.report import Report
from tracegate_contracts.verdict import Finding, Verdict

# By a finding's code: the words for one, and for several.
FAULTS = {
    "test-failed": ("test fails", "tests fail"),
    "test-flaky": ("test is flaky", "tests are flaky"),
    "test-fails-on-base": ("test also fails on the base", "tests also fail on the base"),
    "coverage-low": ("symbol has too little coverage", "symbols have too little coverage"),
    "crap-high": ("symbol is over the CRAP limit", "symbols are over the CRAP limit"),
    "duplicate": ("function repeats another", "functions repeat others"),
    "broken-reference": ("use of a name will fail", "uses of names will fail"),
    "mutant-survived": ("mutant survives the tests", "mutants survive the tests"),
    "mutant-uncovered": ("mutant is on a line that no test runs", "mutants are on lines that no test runs"),
    "mutant-undetermined": ("mutant has no result", "mutants have no result"),
}
NEXT_STEP = {
    Decision.ALLOW: "This change may go ahead",
    Decision.RETRY: "Fix the findings, then run the check again",
    Decision.STOP: "A reviewer rejected this change",
    Decision.DEFER: "This change is waiting for a person",
    Decision.ESCALATE: "This change needs a fix or a reviewer",
}
ISOLATION = {
    Isolation.PRIVATE: "any file that a mutant wrote was thrown away",
    Isolation.CONFINED: "the system kept mutants from writing to your files",
    Isolation.NONE: "no sandbox was in use, so only Python's audit hook guarded your files",
}
MUTANT_STATES = {"mutant-survived": "No test notices", "mutant-uncovered": "No test runs"}
OUTSIDE = "It is outside the project's folder, so it was not judged."
MOST_NAMES = 5
MOST_REMARKS = 20
# Each unit with its seconds, and how many of it there must be before it is used.
SPANS = (("day", 86400, 2), ("hour", 3600, 1), ("minute", 60, 1))


def counted(count: int, one: str, several: str = "") -> str:
    """Return a count with its noun, in the singular or the plural."""
    return f"{count} {one if count == 1 else several or one + 's'}"


def span(seconds: float) -> str:
    """Return a length of time in its largest unit, as in "3 hours"."""
    fitting = (counted(round(seconds / size), unit) for unit, size, least in SPANS if seconds >= size * least)
    return next(fitting, "under a minute")


def listed(names: Sequence[str], most: int = MOST_NAMES) -> str:
    """Join the first `most` names with commas, and say how many more there are."""
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")


def place_of(finding: Finding) -> str:
    """Return `path:line`, or as much of it as the finding has."""
    return ":".join(str(part) for part in (finding.path, finding.line) if part)


def headline(report: Report) -> str:
    """Say in a sentence or two why the verdict is what it is."""
    if report.verdict is Verdict.PASS:
        return _why_it_passes(report)
    deciding = [finding for finding in report.findings if finding.verdict is report.verdict]
    others = list(dict.fromkeys(finding.reason for finding in deciding if finding.code not in FAULTS))
    more = f"({counted(len(others) - 1, 'more reason')} below.)" if len(others) > 1 else ""
    return " ".join(filter(None, [_counted_faults(deciding), *others[:1], more]))


def next_step(report: Report) -> str:
    """Say what happens next, and name the decision as the JSON report does."""
    return f"{_step(report)} (decision: {report.decision.value})."


def _step(report: Report) -> str:
    if report.authority and not report.authority.recorded:
        return "The verdict is not recorded, so nothing is allowed yet"
    if report.decision is not Decision.ESCALATE:
        return NEXT_STEP[report.decision]
    if any(each.code == "one-shard" for each in report.findings):
        return "This shard is waiting for the others"
    return "This work needs a new mandate" if _has_lost_its_mandate(report) else NEXT_STEP[report.decision]


def _has_lost_its_mandate(report: Report) -> bool:
    """Return whether the mandate has ended, which neither a fix nor a review can help."""
    return bool(report.authority and report.authority.mandate_state not in (None, "active"))


def isolation(report: Report) -> str | None:
    """Name the level at which mutants were isolated, and what it means. None if nothing was run."""
    return report.isolation and f"Isolation: {report.isolation.value} ({ISOLATION[report.isolation]})."


def by_verdict(report: Report) -> Iterator[tuple[Verdict, str]]:
    """Yield each verdict with the names of the invariants that have it, the worst first."""
    for verdict in (Verdict.FAIL, Verdict.UNDETERMINED, Verdict.PASS):
        if names := [name for name, found in report.invariants.items() if found is verdict]:
            yield verdict, ", ".join(names)


def _counted_faults(findings: list[Finding]) -> str:
    counts = Counter(finding.code for finding in findings if finding.code in FAULTS)
    faults = "; ".join(counted(count, *FAULTS[code]) for code, count in counts.items())
    return faults and f"{faults}."


def _why_it_passes(report: Report) -> str:
    if not report.change.files:
        return "The change is empty."
    tests = counted(report.tests.passed, "test passes", "tests pass") if report.tests else "No test ran"
    survivors, unmeasured = advisory(report), len(not_measured(report))
    caveats = [
        f"{advisory_title(survivors)}." if survivors else "",
        f"{counted(unmeasured, 'changed file was', 'changed files were')} not measured." if unmeasured else "",
    ]
    return " ".join([f"{tests}{_what_was_measured(report)}.", *filter(None, caveats)])


def _what_was_measured(report: Report) -> str:
    if report.symbols:
        detected, demanded = kill_count(report.mutants)
        symbols = counted(len(report.symbols), "changed symbol")
        if demanded:
            return f", killing {detected} of {counted(demanded, 'mutant')} in {symbols}"
        return f"; no mutant had to be killed in {symbols}"
    only_tests = all(file.kind is Kind.TEST for file in report.change.entries)
    return ", and only tests changed" if only_tests and not report.not_measured else ""


def grouped(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Group the findings in their order: the mutants of one line, and one cause under several invariants."""
    groups: dict[tuple[object, ...], list[Finding]] = {}
    for finding in findings:
        if finding.code == "mutant-uncovered":
            key: tuple[object, ...] = (finding.symbol, finding.old_debt)
        elif finding.code.startswith("mutant-"):
            key = (finding.symbol, finding.line, finding.old_debt)
        else:
            key = (finding.path, finding.line, finding.reason, finding.evidence)
        groups.setdefault((finding.code, *key), []).append(finding)
    return list(groups.values())


def most_telling(groups: list[list[Finding]], most: int) -> list[list[Finding]]:
    """Return the first `most` groups, and the first of each other kind, so that no kind is cut altogether."""
    first_of_kind = {group[0].code: group for group in reversed(groups)}
    return [group for index, group in enumerate(groups) if index < most or first_of_kind[group[0].code] is group]


def as_one(group: list[Finding], mutants: Mapping[str, Mutant], most: int | None = None) -> Finding:
    """Merge a group into one finding for people, with up to `most` mutants, each under the id that would waive it."""
    first = group[0]
    if len(group) == 1 or first.id not in mutants:
        invariants = ", ".join(dict.fromkeys(each.invariant for each in group))
        return readable(first, mutants).model_copy(update={"invariant": invariants})
    edits = [_labelled(mutants[each.id]) for each in group[:most]]
    more = [f"And {len(group) - len(edits)} more like it."] * (len(edits) < len(group))
    tests, remedy = in_common(first, mutants[first.id])
    return first.model_copy(
        update={
            "reason": f"{of_mutants(group)}.",
            "evidence": "\n".join([*edits, *more, tests]),
            "remedy": remedy,
        }
    )


def readable(finding: Finding, mutants: Mapping[str, Mutant]) -> Finding:
    """Return the finding with its mutant's witness in its evidence, and an undo turned into the edit that it undoes."""
    mutant = mutants.get(finding.id)
    return finding.model_copy(update={"evidence": evidence_of(finding, mutant)}) if mutant else finding


def _labelled(mutant: Mutant) -> str:
    label = f"@@ line {mutant.line}, ID {mutant.id} @@"
    return "\n".join(filter(None, [label, excerpt_of(mutant), witness_sentence(mutant)]))


def in_common(finding: Finding, mutant: Mutant) -> tuple[str, str]:
    """Return the tests that ran the mutant, and the remedy, in words that hold for its whole group."""
    remedy = re.sub("this (edit|line)", r"each \1", finding.remedy.replace(finding.id, "ID"))
    return detail_of(finding, mutant), remedy


def of_mutants(group: list[Finding]) -> str:
    """Describe a group of mutants' findings in a few words."""
    name = (group[0].symbol or "").rpartition("::")[2]
    return f"{MUTANT_STATES.get(group[0].code, 'No result for')} {counted(len(group), 'mutant')} of {name}"


def not_measured(report: Report) -> list[UnmeasuredFile]:
    """Return the changed files that nothing measured, those outside the project's folder among them."""
    known = {file.path for file in report.not_measured}
    outside = (path for path in report.change.not_judged if path not in known)
    return [*report.not_measured, *(UnmeasuredFile(path=path, reason=OUTSIDE) for path in outside)]


def not_measured_by_reason(report: Report) -> dict[str, list[str]]:
    paths = defaultdict(list)
    for file in not_measured(report):
        paths[file.reason].append(file.path)
    return paths


def advisory_title(survivors: Sequence[Mutant]) -> str:
    return (
        counted(len(survivors), "advisory mutant survives, and needs", "advisory mutants survive, and need")
        + " no test"
    )


def difference_sentence(difference: BehaviourDifference) -> str:
    return f"{difference.call} now {gives(difference.after)} (before: {difference.before})."


def remarks(report: Report) -> Iterator[str]:
    """Yield all that a report says beside its findings, a line each, for formats that have no sections."""
    yield from map(difference_sentence, report.differences[:MOST_REMARKS])
    for reason, paths in not_measured_by_reason(report).items():
        yield f"Not measured: {listed(paths, MOST_REMARKS)}. {reason}"
    survivors = advisory(report)
    yield from (f"Advisory mutant, needs no test: {one_liner(mutant)}" for mutant in survivors[:MOST_REMARKS])
    if hidden := len(survivors[MOST_REMARKS:]):
        yield f"The JSON report has {counted(hidden, 'more advisory mutant')}."
    yield from filter(None, [isolation(report)])
    yield from report.notes
