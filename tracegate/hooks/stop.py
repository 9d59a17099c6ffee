"""Answers the agent's stop: judges the work tree, however it was edited, and sends the agent back if it must."""

from dataclasses import replace

from tracegate.formats.summary import listed
from tracegate.hooks import messages
from tracegate.hooks.call import Call
from tracegate.hooks.events import HookAnswer
from tracegate.hooks.session import HookSession
from tracegate.hooks.settings import set_deadline
from tracegate_contracts.decision import Decision
from tracegate_contracts.refusal import LedgerError
from tracegate_contracts.report import Report
from tracegate_contracts.verdict import Verdict
from tracegate_envelope.check.pipeline import Check
from tracegate_envelope.mandates.attempts import Attempts, SessionAttempts
from tracegate_envelope.mandates.sessions import UnapprovedWork
from tracegate_validation.change.mandated_work import lacking
from tracegate_validation.repo.session_snapshot import fingerprint

# Stands among the ids of the findings that the agent has seen, once it has been told that it has no mandate.
NO_MANDATE = "no-mandate"


def answer(call: Call) -> HookAnswer:
    set_deadline(call)
    answers = []
    for state in call.work_trees:
        # This stays until the work is accounted for, so that after a check that never ends it is still the agent's.
        state.write("acted", True)
        answers.append(_answer(HookSession(call, state)))
        state.write("stopped", True)
        state.write("faults", None)
        HookSession(call, state).compile_rules()
    return HookAnswer(*("\n\n".join(filter(None, texts)) for texts in zip(*answers, strict=True)))


def _answer(session: HookSession) -> HookAnswer:
    if session.policy.mode == "off":
        session.leave(None)
        return HookAnswer()
    if _is_idle(session):
        return _idle(session)
    if session.refusal and not session.standing and session.enforcing and session.checkout.change.files:
        return _without_mandate(session)
    stored, state = session.stored, session.state
    attempts = Attempts(SessionAttempts(state.key, state.root, session.attempts_left, frozenset(stored.shown)))
    report = _check(session, attempts)
    return _on_report(session, report, attempts.left_after)


def _check(session: HookSession, attempts: Attempts) -> Report:
    mandate = session.standing.mandate if session.standing else None
    policy_file = session.file_after("--policy")
    options = session.options
    # A reviewer needs the whole of a check, and only one that uses up the attempts can come to that.
    if session.enforcing and (session.standing.attempts_left if session.standing else session.attempts_left) > 1:
        options = replace(options, enough_survivors=messages.MOST_ITEMS)
    report = Check(session.checkout, options, session.ledger, policy_file, mandate, attempts).run()
    if report.authority and not report.authority.recorded:
        raise LedgerError(report.authority.reason)
    return report


def _on_report(session: HookSession, report: Report, left: int | None) -> HookAnswer:
    """Release the agent, or send it back if the check has spent an attempt and so `left` is known."""
    if report.decision is Decision.ALLOW or report.mode != "auto":
        session.leave(None)
        session.update(blocks=0, shown=(), inherited=None)
        return HookAnswer(notice=messages.in_passing(report))
    session.leave(UnapprovedWork.of(session.checkout, session.stored.upstream_moves, report.case))
    if left is None:
        return HookAnswer(notice=messages.for_the_user(report))
    return _send_back(session, report, left)


def _send_back(session: HookSession, report: Report, left: int) -> HookAnswer:
    stored = session.stored
    shown = [] if report.verdict is Verdict.FAIL else [finding.id for finding in report.findings]
    session.update(blocks=stored.blocks + (session.standing is None), shown=(*stored.shown, *shown))
    ended = bool(session.standing) and not left
    return HookAnswer(
        block=messages.for_the_agent(report, left, ended, session.call.agent.limit),
        notice=messages.for_the_user(report) if ended else messages.sent_back(report, left),
    )


def _is_idle(session: HookSession) -> bool:
    """Tell whether there is nothing to judge: nothing has changed, and the mandate expects no file that is missing."""
    standing = session.standing
    lacks_files = standing and standing.live and any(lacking(session.repository.root, standing.mandate))
    return not lacks_files and session.stored.start == fingerprint(session.work)


def _idle(session: HookSession) -> HookAnswer:
    inherited = session.stored.inherited
    session.leave(unapproved := inherited and inherited.unless_allowed(session.ledger))
    if unapproved:
        return HookAnswer(notice=messages.still_unapproved(listed(list(unapproved.before)), unapproved.case))
    lapsed = session.standing and session.refusal and session.enforcing
    return HookAnswer(notice=f"tracegate: nothing was changed, and {session.refusal}" if lapsed else "")


def _without_mandate(session: HookSession) -> HookAnswer:
    session.leave(UnapprovedWork.of(session.checkout, session.stored.upstream_moves))
    files = listed([file.path for file in session.checkout.change.files])
    notice = f"tracegate: the work on {files} is not authorised, since {session.refusal}"
    if NO_MANDATE in session.stored.shown:
        return HookAnswer(notice=notice)
    session.update(shown=(*session.stored.shown, NO_MANDATE))
    return HookAnswer(block=f"{notice}\nUndo your changes or leave them for the user, say so, and stop.", notice=notice)
