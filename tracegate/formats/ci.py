"""What the formats for CI share. Hosts paint whatever has no finding green, so every objection must be one."""

from tracegate.formats.summary import as_one, grouped, headline, next_step
from tracegate_contracts.decision import Decision
from tracegate_contracts.model import short_id
from tracegate_contracts.report import Report
from tracegate_contracts.verdict import Finding, Verdict


def is_green(report: Report) -> bool:
    return report.verdict is Verdict.PASS and report.decision is Decision.ALLOW


def decision_line(report: Report) -> str:
    return f"Decision {report.decision.value}: {next_step(report)}. Case {report.case}."


def objections(report: Report) -> tuple[Finding, ...]:
    """The findings. Where there are none and the change is still not allowed, one that says why."""
    if report.findings or is_green(report):
        return report.findings
    why = report.authority.reason if report.authority else headline(report)
    return (
        Finding(
            id=short_id("decision", report.case),
            invariant="decision",
            verdict=Verdict.FAIL if report.decision is Decision.STOP else Verdict.UNDETERMINED,
            code=f"decision-{report.decision.value}",
            reason=f"The change is not allowed. {why}",
            evidence="\n".join([decision_line(report), *report.notes]),
            remedy=f"See `tracegate review show {report.case}`.",
        ),
    )


def condensed(report: Report) -> list[Finding]:
    """One for each group, with the first of every kind ahead of the rest, so that a cut loses no kind of fault."""
    mutants = {mutant.id: mutant for mutant in report.mutants}
    merged = [as_one(group, mutants) for group in grouped(objections(report))]
    first_of_kind = {finding.code: finding for finding in reversed(merged)}
    return sorted(merged, key=lambda finding: first_of_kind[finding.code] is not finding)


def told(finding: Finding) -> str:
    return f"{finding.reason}\n{finding.evidence}\nRemedy: {finding.remedy}"


def place(finding: Finding, report: Report) -> tuple[str, int]:
    """For hosts that drop a finding with no file and line: one about the whole change stands at its start."""
    if finding.path:
        return finding.path, finding.line or 1
    if report.symbols:
        return report.symbols[0].id.rpartition("::")[0], report.symbols[0].line
    remaining = (file.path for file in report.change.entries if file.after)
    return next(remaining, "tracegate.toml"), 1


def fingerprint(finding: Finding) -> str:
    return short_id(finding.invariant, finding.id, length=32)
