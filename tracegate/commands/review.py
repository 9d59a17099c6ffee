"""`tracegate review`."""

import shlex
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tracegate.commands import acts, flags

if TYPE_CHECKING:
    from tracegate_envelope.desk import Decided, Desk, Opened, Waiting

case_name = click.argument("name", metavar="CASE")


@click.group("review", invoke_without_command=True)
@flags.text_or_json
@click.pass_context
def command(context: click.Context, format_name: str) -> None:
    """Decide the cases that the gate could not. Alone, it lists them."""
    if context.invoked_subcommand is None:
        context.invoke(list_, format_name=format_name)
    else:
        context.default_map = {context.invoked_subcommand: {"format_name": format_name}}


@command.command("list")
@flags.text_or_json
def list_(format_name: str) -> None:
    """List the cases that wait for a reviewer, oldest first."""
    waiting = _desk().waiting()
    if format_name == "json":
        acts.print_json(list(map(_as_json, waiting)))
    elif waiting:
        acts.print_table(("CASE", "BRANCH", "DUE", "CAUSE"), map(_row, waiting))
        acts.say("", f"See one with `tracegate review show {waiting[0].record.case}`.")
    else:
        acts.say("No case waits for a reviewer.")


@command.command()
@case_name
@click.option("--full", is_flag=True, help="Cut nothing short.")
@click.option("--key", type=flags.FILE, help="Say who is looking.  [default: git's user.email]")
@flags.text_or_json
def show(name: str, full: bool, key: Path | None, format_name: str) -> None:
    """Show what could not be decided, the diff, what passed, and how to resolve it."""
    from tracegate import case_screen
    from tracegate_envelope.humans import local_name, owner_of

    desk = _desk()
    opened = desk.open(name)
    viewer = owner_of(key, opened.case.policy) if key else local_name(desk.repository)
    desk.note_look(opened, viewer)
    if format_name == "json":
        acts.print_json(case_screen.as_json(opened, viewer))
    else:
        case_screen.write(opened, viewer, full, sys.stdout)


@command.command("import")
@click.argument("file", metavar="REPORT", type=flags.FILE)
@flags.base
@flags.policy
@flags.text_or_json
def import_(file: Path, base: str | None, policy_file: Path | None, format_name: str) -> None:
    """Open a case from the JSON report of a check that ran elsewhere. None of its code is run."""
    from tracegate_envelope.importing import import_report, read_report

    case = import_report(*acts.here(), read_report(file), base, policy_file)
    if format_name == "json":
        acts.print_json({"case": case})
    else:
        acts.say(f"Case {case} is open, and its diff matches its digest. See it with `tracegate review show {case}`.")


def _act(function: Callable[..., None]) -> click.Command:
    for option in (flags.text_or_json, flags.policy, flags.base, acts.key, acts.reason, case_name):
        function = option(function)
    return command.command()(function)


@_act
def approve(**given: Any) -> None:
    """Resolve a case's UNDETERMINED findings. A person's act."""
    _decide("approved", **given)


@_act
def override(**given: Any) -> None:
    """Lift a case's FAILs too, but for those of a hard invariant or a mandate. A person's act."""
    _decide("overridden", **given)


@_act
@click.option("--unless", metavar="TEXT", callback=acts.not_blank, help="What would lift the rejection.")
def reject(**given: Any) -> None:
    """Stop a change, whatever its verdict and whoever else approves. A person's act."""
    _decide("rejected", **given)


@_act
def withdraw(**given: Any) -> None:
    """Take back your own rejection. A person's act."""
    _decide("withdrawn", **given)


def _decide(
    outcome: str,
    name: str,
    reason: str,
    key: Path | None,
    base: str | None,
    policy_file: Path | None,
    format_name: str,
    unless: str | None = None,
) -> None:
    from tracegate_contracts.review import Outcome
    from tracegate_envelope.humans import Human

    desk = _desk()
    opened = desk.open(name)
    human = Human.identify(desk.repository, desk.policy_for(opened, base, policy_file), key, acts.confirm)
    if opened.record.after == "superseded":
        acts.say("Warning: the branch has moved on since this case. A review counts for this change alone.", err=True)
    decided = desk.decide(opened, human, Outcome(outcome), reason, unless)
    if format_name == "json":
        facts = {"state": decided.state, "file": decided.file and str(decided.file)}
        acts.print_json(decided.review.model_dump(mode="json") | facts)
    else:
        acts.say(*_what_now(opened, decided))


def _what_now(opened: "Opened", decided: "Decided") -> Iterator[str]:
    from tracegate_envelope import clock

    review, tally = decided.review, decided.tally
    until = f", until {clock.shown(review.expires)}" if review.outcome.permits else ""
    yield f"Case {review.case}: {'rejection ' * bool(review.withdraws)}{review.outcome} by {review.reviewer}{until}."
    if tally.rejecting and review.outcome != "rejected":
        names = ", ".join(given.review.reviewer for given in tally.rejecting)
        yield f"It stays stopped until {names} runs `tracegate review withdraw {review.case}`."
    elif review.outcome.permits and not tally.reviewed:
        yield f"It has {len(tally.supporting)} of the {tally.quorum} reviews that it needs."
    if decided.file is None:
        yield "The review is not signed, so it counts in this clone only."
        return
    file = decided.file.relative_to(opened.home.root).as_posix()
    force = "-f " if opened.home.ignored([file]) else ""
    git = "git" if Path.cwd().is_relative_to(opened.home.root) else f"git -C {shlex.quote(str(opened.home.root))}"
    yield "Commit the signed review on the change's branch, so that CI sees it:"
    yield f"  {git} add {force}{shlex.quote(acts.near(decided.file))} && {git} commit -m 'Review case {review.case}'"


def _desk() -> "Desk":
    from tracegate_envelope.desk import Desk

    return Desk(*acts.here())


def _as_json(waiting: "Waiting") -> dict[str, Any]:
    facts = waiting.record.model_dump(include={"case", "branch", "verdict", "mandate", "reviews_needed"})
    times = {"since": waiting.since.isoformat(), "deadline": waiting.deadline.isoformat()}
    return {**facts, "cause": waiting.record.details["cause"], **times, "overdue": waiting.overdue}


def _row(waiting: "Waiting") -> tuple[object, ...]:
    from tracegate_envelope import clock

    due = "overdue" if waiting.overdue else clock.shown(waiting.deadline)
    return waiting.record.case, waiting.record.branch or "(imported)", due, waiting.record.details["cause"]
