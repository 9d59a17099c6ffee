"""The report as GitLab's Code Quality artifact."""

import json
from typing import TextIO

from tracegate.formats.ci import fingerprint, objections, place
from tracegate.terminal import one_line
from tracegate_contracts.report import Report
from tracegate_contracts.verdict import Finding, Verdict

SEVERITIES = {Verdict.FAIL: "critical", Verdict.UNDETERMINED: "major"}


def write(report: Report, stream: TextIO) -> None:
    stream.write(json.dumps([_issue(finding, report) for finding in objections(report)], indent=2) + "\n")


def _issue(finding: Finding, report: Report) -> dict[str, object]:
    path, line = place(finding, report)
    return {
        "description": one_line(f"{finding.verdict} {finding.invariant}: {finding.reason} {finding.remedy}"),
        "check_name": f"tracegate/{finding.invariant}/{finding.code}",
        "fingerprint": fingerprint(finding),
        "severity": SEVERITIES[finding.verdict],
        "location": {"path": one_line(path), "lines": {"begin": line}},
    }
