"""The change does not edit what judges it, unless a person has seen the edit."""

from collections.abc import Iterator

from tracegate_contracts.evidence import Evidence, HarnessEdit
from tracegate_contracts.model import short_id
from tracegate_contracts.policy import Policy
from tracegate_contracts.verdict import Finding, Verdict
from tracegate_envelope.invariants.unmeasured import not_measured


def findings(evidence: Evidence, policy: Policy) -> Iterator[Finding]:
    if evidence.harness_edits is None:
        yield not_measured("integrity")
    else:
        yield from map(_edited, evidence.harness_edits)


def _edited(edit: HarnessEdit) -> Finding:
    shown = [*(f"- {line}" for line in edit.before.splitlines()), *(f"+ {line}" for line in edit.after.splitlines())]
    return Finding(
        id=short_id("integrity", edit.code, edit.path, edit.subject),
        invariant="integrity",
        verdict=Verdict.FAIL if edit.code == "invalid-policy" else Verdict.UNDETERMINED,
        code=edit.code,
        path=edit.path,
        line=edit.line,
        reason=edit.summary,
        evidence="\n".join([*shown, edit.note]).strip() or edit.subject,
        remedy="Undo this edit, or have a reviewer confirm that it is meant.",
    )
