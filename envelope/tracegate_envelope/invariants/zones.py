"""A change in a red zone needs people, however well it is tested."""

from collections.abc import Iterator, Sequence

from pathspec import GitIgnoreSpec

from tracegate_contracts.change import Kind
from tracegate_contracts.evidence import Evidence
from tracegate_contracts.model import short_id
from tracegate_contracts.policy import Policy
from tracegate_contracts.verdict import Finding, Verdict

RED_ZONE = "red-zone"


def in_force(evidence: Evidence, policy: Policy) -> bool:
    return bool(policy.zones.red or policy.zones.yellow)


def findings(evidence: Evidence, policy: Policy) -> Iterator[Finding]:
    if paths := paths_in(policy.zones.red, evidence):
        quorum = policy.zones.quorum
        yield Finding(
            id=short_id("zones", RED_ZONE, paths),
            invariant="zones",
            verdict=Verdict.UNDETERMINED,
            code=RED_ZONE,
            path=paths[0],
            reason=f"The change is in a red zone, which needs {quorum} reviewer{'s' * (quorum > 1)}.",
            evidence="\n".join([f"zones.red ({', '.join(policy.zones.red)}) matches:", *paths]),
            remedy="Have it reviewed, or leave those files as they are on the base.",
        )


def paths_in(zone: Sequence[str], evidence: Evidence) -> list[str]:
    """Excluded files count too: `exclude` says what is not measured, and a zone says what people must see."""
    if not zone:
        return []
    patterns, prefix = GitIgnoreSpec.from_lines(zone), f"{evidence.folder}/" if evidence.folder else ""
    inside = (file.path for file in evidence.change.files if file.kind is not Kind.OUTSIDE)
    return [path for path in inside if patterns.match_file(path.removeprefix(prefix))]
