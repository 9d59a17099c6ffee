"""Print a self-check's report, and fail unless every invariant but `integrity` passed."""

import sys
from collections import Counter
from pathlib import Path

from tracegate import Report

report = Report.model_validate_json(Path(sys.argv[1]).read_bytes())
# Against a base without the source, every waiver is new and the gate itself is a new harness.
findings = [finding for finding in report.findings if finding.invariant != "integrity"]
for finding in findings:
    print(
        f"{finding.verdict} {finding.path}:{finding.line}", finding.reason, finding.evidence, finding.remedy, sep="\n  "
    )
mutants = Counter(mutant.status.value for mutant in report.mutants)
print(f"{sys.argv[1]}: {len(report.symbols)} symbols, {len(findings)} findings, mutants: {dict(mutants) or 'not run'}")
sys.exit(bool(findings) or not report.symbols)
