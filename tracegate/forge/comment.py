"""Writes the pull request's comment: first the question, and who can answer it; then what they need to see."""

from collections.abc import Iterator
from urllib.parse import quote

from tracegate.forge.approvers import Approvers
from tracegate.forge.pull_request import Forge
from tracegate.formats import markdown
from tracegate.formats.ci import is_green
from tracegate.formats.markup import code
from tracegate.formats.summary import counted, headline, listed
from tracegate.review.case_view import question
from tracegate_contracts.decision import Decision
from tracegate_contracts.policy import Policy
from tracegate_contracts.report import Report
from tracegate_contracts.verdict import Verdict
from tracegate_envelope.review.review_count import beyond_review, quorum_of

MOST_GROUPS = 10
TITLES = {
    Decision.ALLOW: "allowed by a review",
    Decision.RETRY: "fix the findings",
    Decision.STOP: "changes were requested",
    Decision.DEFER: "a person must decide",
    Decision.ESCALATE: "a person must decide",
}


def marker(report: Report) -> str:
    """Return the first line, by which a job finds its earlier comment. Each project in a repository has its own."""
    folder = report.change.folder
    return f"<!-- tracegate {quote(folder, safe='/')}/ -->" if folder else markdown.MARKER


def comment(report: Report, policy: Policy, forge: Forge, approvers: Approvers, problem: str | None) -> str:
    """Return the comment's Markdown. `problem` says why no review was weighed, if none was."""
    is_open = report.decision not in {Decision.ALLOW, Decision.STOP} and not problem
    can_ask = is_open and not beyond_review(report, policy)
    parts = [
        f"{marker(report)}\n### {_title(report, is_undecided=bool(problem) or (is_open and not can_ask))}",
        *_opening(report, asks=can_ask and report.verdict is not Verdict.FAIL),
        *(_who_decides(report, policy, forge, approvers) if can_ask else ()),
        *markdown.findings(report),
        *markdown.differences(report),
        *markdown.details(report),
        f"Case {report.case}, {counted(len(report.change.files), 'file')} changed since {report.change.base[:8]}.",
    ]
    return markdown.fitted(parts)


def _title(report: Report, is_undecided: bool) -> str:
    name = f"tracegate in {code(report.change.folder)}" if report.change.folder else "tracegate"
    if is_green(report):
        return f"✅ {name}: PASS"
    sign = {Decision.ALLOW: "☑️", Decision.RETRY: "❌", Decision.STOP: "❌"}.get(report.decision, "⚠️")
    step = "it could not be decided" if is_undecided and sign == "⚠️" else TITLES[report.decision]
    return f"{sign} {name}: {report.verdict}, {step}"


def _opening(report: Report, asks: bool) -> Iterator[str]:
    yield f"**{question(report)}**" if asks else markdown.sentence(headline(report))
    yield from (f"> {markdown.sentence(note)}" for note in report.notes)


def _who_decides(report: Report, policy: Policy, forge: Forge, approvers: Approvers) -> Iterator[str]:
    fails = report.verdict is Verdict.FAIL
    if not policy.review.approvers:
        yield from ["No approval here can allow it, since the base's policy has no `review.approvers`."] * (not fails)
        return
    needed = counted(quorum_of(report, policy), "reviewer")
    how = forge.how_to_override if fails else forge.how_to_approve
    yield f"{'To let it through anyway' if fails else 'If so'}, {needed} other than the author must {how}."
    yield from _who_can_approve(forge, approvers)


def _who_can_approve(forge: Forge, approvers: Approvers) -> Iterator[str]:
    by_path, groups = approvers.by_path(), dict[str, list[str]]()
    for path, names in by_path.items():
        groups.setdefault(", ".join(map(code, names)) or "nobody, since it has no owner", []).append(code(path))
    for who, paths in list(groups.items())[:MOST_GROUPS]:
        yield f"Who can approve{f' {listed(paths)}' * (len(groups) > 1)}: {who}."
    if forge.why_no_teams and any("/" in name for names in by_path.values() for name in names):
        yield forge.why_no_teams
