"""The report as a comment on a pull request."""

from collections.abc import Iterator
from textwrap import shorten
from typing import TextIO

from tracegate.formats.ci import condensed, decision_line, is_green
from tracegate.formats.markup import block, code, prose
from tracegate.formats.summary import by_verdict, counted, headline, notes, place_of
from tracegate.formats.symbols import rows
from tracegate_contracts.report import Report
from tracegate_contracts.verdict import Finding, Verdict

# Lets a job find its earlier comment, and replace it.
MARKER = "<!-- tracegate -->"
SIGNS = {Verdict.PASS: "✅", Verdict.FAIL: "❌", Verdict.UNDETERMINED: "⚠️"}
# GitHub refuses a comment of more than 65,536 characters.
MOST_CHARACTERS = 60_000
MOST_FINDINGS = 25
MOST_SYMBOLS = 50
MOST_EVIDENCE = 2000
MOST_PROSE = 1000


def write(report: Report, stream: TextIO) -> None:
    room = MOST_CHARACTERS
    for part in _parts(report):
        room -= len(part) + 2
        if room < 0:
            stream.write("The rest does not fit here. The JSON report has it all.\n")
            return
        stream.write(f"{part}\n\n")


def _parts(report: Report) -> Iterator[str]:
    yield f"{MARKER}\n### {_title(report)}"
    yield _sentence(headline(report))
    yield f"{decision_line(report)} {counted(len(report.change.files), 'file')} changed since {report.change.base[:8]}."
    yield "\n".join(f"- **{verdict}**: {prose(names)}" for verdict, names in by_verdict(report))
    yield from (f"> {_sentence(note)}" for note in notes(report))
    findings = condensed(report)
    yield from map(_finding, findings[:MOST_FINDINGS])
    if len(findings) > MOST_FINDINGS:
        yield f"The JSON report has the findings in {counted(len(findings) - MOST_FINDINGS, 'more place')}."
    if report.symbols:
        yield "\n".join(_symbols(report))


def _title(report: Report) -> str:
    if report.verdict is Verdict.PASS and not is_green(report):
        return "⚠️ tracegate: PASS, but not allowed"
    return f"{SIGNS[report.verdict]} tracegate: {report.verdict}"


def _sentence(text: str) -> str:
    return prose(text if len(text) <= MOST_PROSE else shorten(text, MOST_PROSE, placeholder=" …"))


def _finding(finding: Finding) -> str:
    place = place_of(finding)
    title = f"#### {SIGNS[finding.verdict]} {finding.verdict} {prose(finding.invariant)}"
    evidence = finding.evidence[:MOST_EVIDENCE] + " …" * (len(finding.evidence) > MOST_EVIDENCE)
    return "\n\n".join(
        [
            title + (f" in {code(place)}" if place else "") + " (old debt)" * finding.old_debt,
            _sentence(finding.reason),
            block(evidence, "diff"),
            f"**Remedy:** {_sentence(finding.remedy)}",
        ]
    )


def _symbols(report: Report) -> Iterator[str]:
    shown = rows(report, MOST_SYMBOLS)
    some = f"{len(shown)} of " * (len(shown) < len(report.symbols))
    yield f"<details><summary>{some}{counted(len(report.symbols), 'changed symbol')}</summary>\n"
    yield "| symbol | complexity | coverage | CRAP | mutants killed |\n|---|--:|--:|--:|--:|"
    for symbol, *figures in shown:
        cells = [code(symbol).replace("|", "\\|"), *figures]
        yield f"| {' | '.join(cells)} |"
    yield "\n</details>"
