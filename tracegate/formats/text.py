"""The report for a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TextIO

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from tracegate.formats.summary import counted, grouped, headline, kill_count, most_telling, next_step, notes, of_mutants
from tracegate.terminal import console, one_line, printable
from tracegate_contracts.evidence import Mutant
from tracegate_contracts.report import Report, SymbolSummary
from tracegate_contracts.units import percent
from tracegate_contracts.verdict import Finding, Verdict

COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red", Verdict.UNDETERMINED: "yellow"}
DIFF_COLOURS = {"-": "red", "+": "green"}
MOST_SYMBOLS = 15
MOST_GROUPS = 12
MOST_MUTANTS = 6
MOST_EVIDENCE_LINES = 24
INDENT = 4

# Each line with its indent, which a wrapped line keeps.
Lines = Iterator[tuple[int, Text]]


def write(report: Report, stream: TextIO) -> None:
    screen = console(stream)
    page = Text()
    for indent, text in _lines(report):
        fits = text.cell_len + indent <= screen.width
        for part in [text] if fits else text.wrap(screen, screen.width - indent):
            part.rstrip()
            page.append(" " * indent).append_text(part).append("\n")
    screen.print(page, end="", soft_wrap=True)


def _lines(report: Report) -> Lines:
    yield from _opening(report)
    yield from _symbols(report)
    yield from _findings(report)
    for note in notes(report):
        yield 0, Text()
        yield 0, Text.assemble(("Note: ", "bold"), one_line(note))


def _opening(report: Report) -> Lines:
    verdict = (report.verdict.value, f"bold {COLOURS[report.verdict]}")
    yield 0, Text.assemble(verdict, "  ", (one_line(headline(report)), "bold"))
    files = counted(len(report.change.files), "file")
    decision = f"{report.decision.value}: {next_step(report)}"
    yield 0, Text(f"Decision {decision}. Case {report.case}, {files} changed since {report.change.base[:8]}.", "dim")
    yield 0, Text()
    for verdict_kind in (Verdict.FAIL, Verdict.UNDETERMINED, Verdict.PASS):
        if names := [name for name, verdict in report.invariants.items() if verdict is verdict_kind]:
            yield 2, Text.assemble((f"{verdict_kind.value:14}", COLOURS[verdict_kind]), one_line(", ".join(names)))


def _symbols(report: Report) -> Lines:
    if not report.symbols:
        return
    faults, mutants = defaultdict(dict), defaultdict(list)  # type: ignore[var-annotated]
    for finding in reversed(report.findings):
        faults[finding.symbol][finding.invariant] = COLOURS[finding.verdict]
    for mutant in report.mutants:
        mutants[mutant.symbol].append(mutant)
    shown = sorted(report.symbols, key=lambda symbol: symbol.id not in faults)[:MOST_SYMBOLS]
    width = max(cell_len(one_line(symbol.id)) for symbol in shown)
    yield 0, Text()
    yield 2, Text(f"{'symbol':{width}}  complexity  coverage    CRAP   killed", "dim")
    for symbol in shown:
        yield 2, _row(symbol, width, mutants[symbol.id], faults.get(symbol.id, {}))
    yield from _more(2, len(report.symbols) - len(shown), "symbol")


def _row(symbol: SymbolSummary, width: int, mutants: list[Mutant], colours: dict[str, str]) -> Text:
    detected, demanded = kill_count(mutants)
    return Text.assemble(
        set_cell_size(one_line(symbol.id), width),
        f"{'-' if symbol.complexity is None else symbol.complexity:>12}",
        (f"{'-' if symbol.coverage is None else percent(symbol.coverage):>10}", colours.get("coverage", "")),
        (f"{'-' if symbol.crap is None else format(symbol.crap, '.1f'):>8}", colours.get("crap", "")),
        (f"{f'{detected}/{demanded}' if demanded else '-':>9}", colours.get("discrimination", "")),
    )


def _findings(report: Report) -> Lines:
    groups = grouped(report.findings)
    shown = most_telling(groups, MOST_GROUPS)
    mutants = {mutant.id: mutant for mutant in report.mutants}
    for group in shown:
        yield 0, Text()
        yield 0, _title(group)
        several_mutants = len(group) > 1 and group[0].id in mutants
        yield from _mutant_group(group, mutants) if several_mutants else _finding(group[0])
    if hidden := len(report.findings) - sum(map(len, shown)):
        yield 0, Text()
        yield from _more(0, hidden, "finding")


def _title(group: list[Finding]) -> Text:
    first = group[0]
    invariants = ", ".join(dict.fromkeys(finding.invariant for finding in group))
    place = ":".join(str(part) for part in (first.path, first.line) if part)
    return Text.assemble(
        (f"{first.verdict.value} {one_line(invariants)}", f"bold {COLOURS[first.verdict]}"),
        (f"  {one_line(place)}" if place else "", "bold"),
        (f"  [{first.id}]" if len(group) == 1 else "", "dim"),
        ("  (old debt)" if first.old_debt else "", "dim"),
    )


def _finding(finding: Finding) -> Lines:
    yield INDENT, Text(one_line(finding.reason))
    yield from _evidence(finding.evidence.split("\n"))
    yield INDENT, Text.assemble(("Remedy: ", "cyan"), one_line(finding.remedy))


def _mutant_group(group: list[Finding], mutants: dict[str, Mutant]) -> Lines:
    first = group[0]
    lines = ", ".join(map(str, sorted({finding.line or 0 for finding in group})))
    yield INDENT, Text(f"{one_line(of_mutants(group))}, at line{'s' * (',' in lines)} {lines}.")
    last_removed: list[str] = []
    for finding in group[:MOST_MUTANTS]:
        excerpt = mutants[finding.id].excerpt.rstrip().split("\n")
        removed = [line for line in excerpt if line.startswith("-")]
        # The original is shown once above the mutants that differ in what replaces it.
        yield from _evidence(excerpt[len(removed) :] or excerpt if removed == last_removed else excerpt, finding.id)
        last_removed = removed
    yield from _more(INDENT + 2, len(group) - MOST_MUTANTS, "mutant")
    yield from _evidence([first.evidence.removeprefix(mutants[first.id].excerpt.rstrip()).strip()])
    remedy = first.remedy.replace(first.id, "ID").replace("this edit", "each edit").replace("this line", "each line")
    yield INDENT, Text.assemble(("Remedy: ", "cyan"), one_line(remedy))


def _evidence(lines: Sequence[str], label: str = "") -> Lines:
    shown = lines[:MOST_EVIDENCE_LINES]
    for number, line in enumerate(shown, 1):
        text = Text.assemble((printable(line).expandtabs(4), DIFF_COLOURS.get(line[:1], "dim")))
        yield INDENT + 2, text.append(f"  [{label}]", "dim") if label and number == len(shown) else text
    yield from _more(INDENT + 2, len(lines) - len(shown), "line")


def _more(indent: int, count: int, noun: str) -> Lines:
    if count > 0:
        yield indent, Text(f"... and {counted(count, f'more {noun}')} (--format json has all)", "dim")
