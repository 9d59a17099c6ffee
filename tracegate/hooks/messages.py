"""Puts a report into a hook's words: what the agent should do, and what the user must know."""

from collections.abc import Iterator, Mapping, Sequence

from tracegate.formats.mutants import witness_sentence
from tracegate.formats.summary import as_one, counted, grouped, headline, listed, place_of
from tracegate.hooks.events import truncated
from tracegate_contracts.decision import Decision
from tracegate_contracts.evidence import STOPPED_EARLY, Mutant, Status
from tracegate_contracts.report import Report
from tracegate_contracts.verdict import Finding, Verdict

MOST_ITEMS = 8
MOST_MUTANTS = 3
MOST_EVIDENCE_LINES = 8
MOST_LINE_BYTES = 400
ROOM_FOR_THE_REST = 800
INDENT = "\n   "


def for_the_agent(report: Report, left: int, ended: bool, limit: int) -> str:
    """List what the agent must fix, in `limit` bytes. `ended` says that its mandate has no attempts left."""
    if ended:
        instruction = "The mandate has no attempts left. Stop editing, and tell the user the work is not authorised."
    elif report.verdict is Verdict.FAIL:
        instruction = f"Fix these in order, and stop again. {_attempts(left)}"
    else:
        instruction = "Fix the cause if you can. If you cannot, or it is intended, say so and stop: a person decides."
    items = _items(_worth_telling(report), {mutant.id: mutant for mutant in report.mutants}, limit)
    left_out = [f"{each.reason} {each.remedy}" for each in report.findings if each.code == STOPPED_EARLY][:1]
    return "\n".join([f"tracegate: {report.verdict}. {_headline(report)}", instruction, "", *items, *left_out])


def for_the_subagent(findings: Sequence[Finding], limit: int) -> str:
    instruction = "tracegate: the work does not meet its mandate. Fix what is part of your task, and report the rest."
    return "\n".join([instruction, "", *_items(findings, {}, limit)])


def sent_back(report: Report, left: int) -> str:
    """Tell the user in one line why the agent goes on."""
    return f"tracegate: {report.verdict}, so the agent was sent back. {_headline(report)} {_attempts(left)}"


def for_the_user(report: Report) -> str:
    """Tell the user that the agent has stopped with work that is not allowed, and how to review it."""
    is_out_of_attempts = report.decision is Decision.RETRY
    why = "The agent has no attempts left." if is_out_of_attempts else "A person must decide."
    if report.decision is Decision.STOP:
        why = "A reviewer rejected it."
    lines = [f"tracegate: the work is not authorised. {why}", f"{report.verdict}: {_headline(report)}", *report.notes]
    command = f"`tracegate review show {report.case}`"
    if not any(command in note for note in report.notes):
        lines.append(f"Case {report.case}: {command}")
    return "\n".join(lines)


def in_passing(report: Report) -> str:
    """Write the user's notice for a stop that is not blocked. It is empty for a plain PASS."""
    if report.decision is not Decision.ALLOW:
        return f"tracegate is only observing: {report.verdict}. {_headline(report)} Case {report.case}."
    if outside := report.change.not_judged:
        return f"tracegate did not judge {listed(outside)}, outside the project's folder."
    return ""


def still_unapproved(files: str, case: str | None) -> str:
    look = f"`tracegate review show {case}`" if case else "`tracegate check`"
    return f"tracegate: nothing was changed, but an earlier session's work on {files} is not authorised. See {look}."


def _headline(report: Report) -> str:
    return truncated(headline(report).replace(" below.)", ".)"), MOST_LINE_BYTES)


def _attempts(left: int) -> str:
    return (
        f"{counted(left, 'attempt is', 'attempts are')} left after this one." if left else "This is the last attempt."
    )


def _worth_telling(report: Report) -> list[Finding]:
    """Leave out what follows from other findings: most that a FAIL kept from being measured, and uncovered mutants."""
    uncovered = {finding.symbol for finding in report.findings if finding.code == "coverage-low"}
    undos = {mutant.id for mutant in report.mutants if mutant.operator == "undo" and mutant.status is Status.SURVIVED}

    def stands_alone(finding: Finding) -> bool:
        if finding.code == "mutant-uncovered" and finding.symbol in uncovered:
            return False
        return finding.verdict is report.verdict or finding.invariant == "integrity" or finding.id in undos

    return list(filter(stands_alone, report.findings))


def _items(findings: Sequence[Finding], mutants: Mapping[str, Mutant], limit: int) -> list[str]:
    groups = grouped(findings)
    items: list[str] = []
    room = limit - ROOM_FOR_THE_REST
    for number, group in enumerate(groups[:MOST_ITEMS], 1):
        item = f"{number}. {_item(group, mutants)}"
        room -= len(item.encode()) + 1
        if room < 0 and items:
            break
        items.append(item)
    rest = len(groups) - len(items)
    return [*items, f"And {rest} more. `tracegate check` shows all."] if rest else items


def _item(group: list[Finding], mutants: Mapping[str, Mutant]) -> str:
    finding = as_one(group, mutants, MOST_MUTANTS)
    evidence = finding.evidence.strip("\n").splitlines()[: MOST_EVIDENCE_LINES * len(group[:MOST_MUTANTS])]
    lines = [_placed(finding), *evidence, *_witnesses(group, mutants, evidence), f"Do: {finding.remedy}"]
    return INDENT.join(truncated(line, MOST_LINE_BYTES) for line in lines)


def _witnesses(group: list[Finding], mutants: Mapping[str, Mutant], evidence: list[str]) -> Iterator[str]:
    """Give the input that tells each shown mutant from the real code, unless the evidence has it already."""
    for mutant in (mutants[finding.id] for finding in group[:MOST_MUTANTS] if finding.id in mutants):
        witness = mutant.witness
        if witness and not any(witness.call in line and witness.mutant in line for line in evidence):
            yield f"For {mutant.id}: {witness_sentence(mutant)}"


def _placed(finding: Finding) -> str:
    place = place_of(finding)
    return finding.reason if place in finding.reason else f"{place}: {finding.reason}"
