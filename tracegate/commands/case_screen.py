"""Prints one case for a reviewer: the question, the diff that matters, what passed, and the commands."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import chain
from typing import Any, TextIO

from rich.text import Text

from tracegate.formats.summary import counted, grouped, most_telling, place_of, readable
from tracegate.formats.text import COLOURS, Lines, caveats, differences
from tracegate.review import case_view
from tracegate.terminal import console, one_line, printable
from tracegate_contracts.change import ChangedFile
from tracegate_contracts.decision import Decision
from tracegate_contracts.report import Report
from tracegate_contracts.verdict import Finding, Verdict
from tracegate_envelope import clock
from tracegate_envelope.review.actions import Opened
from tracegate_envelope.review.cases import CaseState
from tracegate_envelope.review.review_count import beyond_review
from tracegate_validation.repo.contents import hunks

DIFF_COLOURS = {"-": "red", "+": "green", "@": "cyan"}
HUNK = re.compile(r"@@ -\S+ \+(\d+)")
MOST_DIFFERENCES = 5
MOST_FINDINGS = 4
MOST_EVIDENCE_LINES = 8
MOST_DIFF_LINES = 30
LEAST_DIFF_LINES = 10
LINES_ABOVE = 4
MOST_FILES = 12


def as_json(opened: Opened, viewer: str, full: bool) -> dict[str, Any]:
    hidden, report = opened.hides_reviews_from(viewer), opened.case.report
    return {
        **report.model_dump(exclude={"schema_", "decision", "authority", "notes", "mutants", "evidence"}),
        "question": case_view.question(report),
        "cautions": case_view.cautions(opened),
        "state": None if hidden else opened.record.after,
        "branch": opened.record.branch,
        "mandate": opened.record.mandate,
        "reviews_needed": opened.reviews.quorum,
        "reviews": None if hidden else [review.model_dump() for review in opened.reviews.summaries],
        "diff": {file.path: None if lines is None else "\n".join(lines) for file, lines in _diffs(opened, full)},
        "commands": case_view.commands(opened, viewer),
    }


def write(opened: Opened, viewer: str, full: bool, stream: TextIO) -> None:
    hidden, report = opened.hides_reviews_from(viewer), opened.case.report
    sections = (
        _heading(opened, hidden),
        _indented(differences(report, None if full else MOST_DIFFERENCES)),
        _findings(report, full),
        _whole_diff(opened) if full else _diff_that_matters(opened),
        chain(_passed(report), _indented(caveats(report, full))),
        (Text(one_line(line)) for line in case_view.reviews(opened, viewer)),
        _resolution(opened, viewer),
    )
    page = Text("\n\n").join(Text("\n").join(lines) for lines in map(list, sections) if lines)
    console(stream).print(page, soft_wrap=True)


def _indented(lines: Lines) -> Iterator[Text]:
    return (Text(" " * indent) + text for indent, text in lines)


def _heading(opened: Opened, hidden: bool) -> Iterator[Text]:
    report, record = opened.case.report, opened.record
    state = f"needs {opened.reviews.quorum} reviewers" if hidden else record.after
    verdict = (report.verdict.value, f"bold {COLOURS[report.verdict]}")
    yield Text.assemble((f"Case {report.case}  ", "bold"), verdict, f"  {state}")
    where = ", ".join(
        filter(None, [record.branch and f"on {record.branch}", "from an imported report" * opened.imported])
    )
    under = f", under mandate {record.mandate}" if record.mandate else ""
    yield Text(one_line(f"{counted(len(report.change.files), 'file')} {where}, since {report.change.base[:8]}{under}."))
    if record.after == CaseState.HELD and opened.window_end:
        yield Text(f"Its waiting period ends at {clock.shown(opened.window_end)}.")
    yield from (Text(one_line(caution), "yellow") for caution in case_view.cautions(opened))
    yield Text(case_view.question(report), "bold")


def _findings(report: Report, full: bool) -> Iterator[Text]:
    mutants = {mutant.id: mutant for mutant in report.mutants}
    groups = grouped(readable(finding, mutants) for finding in report.findings)
    shown = groups if full else most_telling(groups, MOST_FINDINGS)
    for group in shown:
        yield _title(group)
        yield from _group(group, full)
    yield from _more(len(report.findings) - sum(map(len, shown)), "finding")


def _title(group: Sequence[Finding]) -> Text:
    first, invariants = group[0], ", ".join(dict.fromkeys(finding.invariant for finding in group))
    place = place_of(first)
    return Text(one_line(f"{first.verdict} {invariants}  {place}").rstrip(), f"bold {COLOURS[first.verdict]}")


def _group(group: Sequence[Finding], full: bool) -> Iterator[Text]:
    distinct = list(dict.fromkeys((finding.reason, finding.evidence) for finding in group))
    for reason, evidence in (shown := distinct if full else distinct[:1]):
        yield Text(f"  {one_line(reason)}")
        yield from _excerpt(evidence.split("\n"), None if full else MOST_EVIDENCE_LINES, "    ")
    yield from _more(len(distinct) - len(shown), "finding", "  ")


def _whole_diff(opened: Opened) -> Iterator[Text]:
    for file, lines in _diffs(opened, full=True):
        yield _file_title(file, lines, withheld=False)
        yield from _excerpt(lines or (), None, "  ")


def _diff_that_matters(opened: Opened) -> Iterator[Text]:
    report, files, is_cut = opened.case.report, _diffs(opened, full=False), False
    withheld, flagged = case_view.withheld(opened), defaultdict(list)
    for finding in report.findings:
        flagged[finding.path].append(finding)
    for file, lines, room in _with_room(files[:MOST_FILES], set(flagged)):
        yield _file_title(file, lines, file.path in withheld)
        if lines and room:
            yield from _excerpt(_flagged_first(lines, flagged[file.path], room), room, "  ")
        is_cut |= len(lines or ()) > room or file.path in withheld
    yield from _more(len(files) - MOST_FILES, "file")
    if is_cut:
        yield Text(f"This is part of the diff. `tracegate review show {report.case} --full` has all.", "yellow")


def _with_room(
    files: Sequence[tuple[ChangedFile, list[str] | None]], flagged: Container[str | None]
) -> Iterator[tuple[ChangedFile, list[str] | None, int]]:
    """Give each file its share of the screen, so that a long diff leaves some for the next flagged files."""
    room = MOST_DIFF_LINES
    for number, (file, lines) in enumerate(files, 1):
        following = files[number : MOST_DIFF_LINES // LEAST_DIFF_LINES]
        share = room - sum(len((later or ())[:LEAST_DIFF_LINES]) for other, later in following if other.path in flagged)
        yield file, lines, share
        room -= min(share, len(lines or ()))


def _diffs(opened: Opened, full: bool) -> list[tuple[ChangedFile, list[str] | None]]:
    versions = opened.versions() | dict.fromkeys(() if full else case_view.withheld(opened))
    files = case_view.in_reading_order(opened.case.report)
    return [(file, hunks(*both) if (both := versions[file.path]) else None) for file in files]


def _file_title(file: ChangedFile, lines: Sequence[str] | None, withheld: bool) -> Text:
    added, removed = (sum(line.startswith(sign) for line in lines or ()) for sign in "+-")
    why_not = case_view.PRIVATE if withheld else case_view.NO_DIFF
    summary = why_not if lines is None else f"{case_view.status_of(file)}, +{added} -{removed}"
    return Text.assemble((one_line(file.path), "bold"), (f"  {summary}", "dim"))


def _flagged_first(lines: Sequence[str], findings: Sequence[Finding], room: int) -> list[str]:
    """Put first the hunks that a finding points into, since the rest may be cut."""
    parts: list[list[str]] = []
    for line in lines:
        if line.startswith("@@") or not parts:
            parts.append([])
        parts[-1].append(line)
    pointed_at = {finding.line for finding in findings}
    places = [(_first_of(pointed_at, hunk), hunk) for hunk in parts]
    places.sort(key=lambda place: not place[0])
    return [line for index, hunk in places for line in _from(index, hunk, room)]


def _first_of(numbers: Container[int | None], hunk: Sequence[str]) -> int:
    """Return where in the hunk the first of these lines of the new file is, or 0 if it has none."""
    found = HUNK.match(hunk[0])
    new = (index for index, line in enumerate(hunk) if line.startswith((" ", "+")))
    return next((index for number, index in enumerate(new, int(found[1]) if found else 0) if number in numbers), 0)


def _from(index: int, hunk: Sequence[str], room: int) -> Sequence[str]:
    start = index - LINES_ABOVE
    if len(hunk) <= room or start <= LINES_ABOVE:
        return hunk
    return [hunk[0], f"... {start - 1} lines above (--full shows all)", *hunk[start:]]


def _excerpt(lines: Sequence[str], most: int | None, indent: str) -> Iterator[Text]:
    for line in (shown := lines[:most]):
        yield Text(indent + printable(line.removesuffix("\r")).expandtabs(4), DIFF_COLOURS.get(line[:1], ""))
    yield from _more(len(lines) - len(shown), "line", indent)


def _more(count: int, noun: str, indent: str = "") -> Iterator[Text]:
    if count > 0:
        yield Text(f"{indent}... and {counted(count, f'more {noun}')} (--full shows all)", "dim")


def _passed(report: Report) -> Iterator[Text]:
    if passed := [name for name, verdict in report.invariants.items() if verdict is Verdict.PASS]:
        tests = f" ({counted(report.tests.passed, 'test passes', 'tests pass')})" if report.tests else ""
        yield Text.assemble(("PASS ", "bold green"), one_line(", ".join(passed)), tests)


def _resolution(opened: Opened, viewer: str) -> Iterator[Text]:
    why = beyond_review(opened.case.report, opened.case.policy)
    yield Text(one_line(f"No review can allow this: {why}.") if why else "To decide:", "bold")
    yield from (Text(f"  {command}") for command in case_view.commands(opened, viewer))
    if opened.case.report.decision is Decision.ALLOW:
        yield Text.assemble(("To record how it turned out:", "bold"), f"\n  {case_view.audit_command(opened)}")
