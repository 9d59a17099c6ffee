"""Answers the start of a session: tells the agent what is required, and the user what they would not expect."""

from collections.abc import Iterator

from tracegate.formats.summary import counted, listed
from tracegate.hooks.call import Call
from tracegate.hooks.events import HookAnswer
from tracegate.hooks.session import CONTINUATIONS, HookSession
from tracegate.hooks.settings import set_deadline, wired_events
from tracegate_contracts.mandate import Standing
from tracegate_contracts.policy import Policy
from tracegate_envelope import clock
from tracegate_envelope.mandates import lifecycle


def answer(call: Call) -> HookAnswer:
    set_deadline(call)
    state = call.work_trees[0]
    is_new = not state.has("session") and call.event.source not in CONTINUATIONS
    # For `doctor`: settings alone cannot show that the host trusts them.
    state.write(f"started-{call.agent.name}", True)
    session = HookSession(call, state)
    if not state.has("wired"):
        state.write("wired", wired_events(call, state.root))
    if session.standing and session.standing.live and not is_new:
        lifecycle.resume(session.ledger, session.standing.mandate.id, session.repository)
        session = HookSession(call, state)
    session.compile_rules()
    if session.policy.mode == "off":
        return HookAnswer()
    notices = [*_on_authority(session), *(_on_earlier_work(session) if is_new else _on_policy(session))]
    return HookAnswer(context="\n".join(_briefing(session)), notice="\n".join(f"tracegate: {line}" for line in notices))


def _briefing(session: HookSession) -> Iterator[str]:
    if session.policy.mode == "observe":
        yield "tracegate measures your work when you stop, and records the result. It blocks nothing for that."
        return
    yield "tracegate judges your work when you stop, committed or not. `tracegate check` shows where you stand."
    yield _requirements(session.policy)
    yield "Weakening tests, or editing the policy, the test settings or the hooks, sends the change to a person."
    if session.refusal:
        yield f"Make no edits, since {session.refusal} Tell the user."
    elif session.standing:
        yield from _terms(session.standing)
    else:
        yield _attempts(session.attempts_left)
    if users := session.stored.users_files:
        yield f"The user had uncommitted work in {listed(users)}. It is not held against you; do not undo it."
    if inherited := session.stored.inherited:
        yield f"An earlier session's work on {listed(list(inherited.before))} never passed, and is judged with yours."


def _attempts(left: int) -> str:
    if not left:
        return "No attempts are left, so a failure goes to the user."
    return f"A failure sends you back, {counted(left, 'more time')} at most."


def _requirements(policy: Policy) -> str:
    subject = "the lines that you change" if policy.legacy else "each function that you change"
    return (
        f"The test suite must pass. For {subject}: coverage of {policy.coverage.min:g}% or more, "
        f"a CRAP score (complexity, weighted by missing coverage) below {policy.crap.limit:g}, "
        f"no near-copy of another function, and tests that catch {policy.discrimination.min:g}% of the mutants "
        "(small bugs that the gate puts in, such as `>=` for `>`). "
        "For each change of behaviour, some test must fail if it is undone."
    )


def _terms(standing: Standing) -> Iterator[str]:
    mandate = standing.mandate
    yield (
        f"Mandate {mandate.id} lets you change only {', '.join((*mandate.scope, *mandate.expect))}, "
        f"until {clock.shown(mandate.expires_at)}. {standing.attempts_left} of {mandate.attempts} attempts are left."
    )
    if mandate.plan:
        yield f"Follow the plan in {mandate.plan}. Editing it voids the mandate."
    if mandate.expect:
        yield f"You must produce {', '.join(mandate.expect)}."
    for unit, cap in (("files", mandate.max_files), ("lines", mandate.max_lines)):
        if cap is not None:
            yield f"Change at most {cap} {unit}."


def _on_authority(session: HookSession) -> Iterator[str]:
    if session.refusal and session.enforcing:
        yield f"the agent's edits will be denied, since {session.refusal}"


def _on_earlier_work(session: HookSession) -> Iterator[str]:
    if users := session.stored.users_files:
        yield f"the hooks will not judge your uncommitted work in {listed(users)}. `tracegate check` does."
    if inherited := session.stored.inherited:
        yield f"an earlier session's work on {listed(list(inherited.before))} is not authorised, and is still judged."


def _on_policy(session: HookSession) -> Iterator[str]:
    stored = session.stored
    pinned = stored.policy.loaded.policy
    if (
        not session.standing
        and "--policy" not in session.call.flags
        and stored.policy_now(session.repository) != pinned
    ):
        yield f"the policy on {stored.base_name} has changed. This session keeps the one that it started with."
