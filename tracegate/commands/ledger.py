"""Implements `tracegate ledger`."""

import json
import sys
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from textwrap import shorten
from typing import Any

import click

from tracegate import terminal
from tracegate.commands import flags, prompts
from tracegate_contracts.record import Entry
from tracegate_contracts.refusal import DamagedLedgerError, RefusedError
from tracegate_envelope.ledger import Ledger
from tracegate_envelope.ledger.chain import Head, verify_export
from tracegate_envelope.review.identity import Human
from tracegate_validation.change.checkout import Checkout

DAMAGED = 1
SHOWN_AS_TEXT = 40
COLUMNS = ("SEQ", "TIME (UTC)", "SUBJECT", "WHAT", "BY", "WHY")


def _head(context: click.Context, parameter: click.Parameter, value: str | None) -> Head | None:
    return None if value is None else Head.parse(value)


checkpoint_option = click.option(
    "--checkpoint", metavar="VALUE", callback=_head, help="A value that `ledger checkpoint` printed earlier."
)


@click.group("ledger")
def command() -> None:
    """Read and verify the record of decisions."""


@command.command()
@click.option("--case", metavar="CASE")
@click.option("--mandate", metavar="ID")
@click.option("--decision", type=click.Choice(["allow", "retry", "stop", "defer", "escalate"]))
@click.option("--transition", metavar="NAME", help="Such as checked, approved, granted or policy-changed.")
@click.option("--actor", metavar="NAME")
@click.option("--since", metavar="WHEN", callback=flags.moment, help="A duration back from now, or a date in UTC.")
@click.option(
    "--limit", type=click.IntRange(min=1), metavar="N", help=f"The last N.  [default: {SHOWN_AS_TEXT} as text]"
)
@flags.text_or_json
def show(since: str | None, limit: int | None, format_name: str, **starts: str | None) -> None:
    """Show the records that match every filter, oldest first."""
    _, ledger = prompts.here()
    matching = (record for record in ledger.records() if _matches(record, starts, since or ""))
    if format_name == "json":
        prompts.print_json(list(deque(matching, maxlen=limit)))
    else:
        _print_last(matching, limit or SHOWN_AS_TEXT)
    _raise_if_damaged(ledger)


@command.command()
@checkpoint_option
@click.option("--file", type=click.File("rb"), help="Verify this export instead. It needs no repository.")
@flags.text_or_json
def verify(checkpoint: Head | None, file: Any, format_name: str) -> None:
    """Verify the whole chain. Exits 1, and names the first bad record, if it is damaged."""
    try:
        head, anchored = _verified(checkpoint, file)
    except DamagedLedgerError as error:
        if format_name == "json":
            prompts.print_json({"intact": False, "first_bad": error.seq, "fault": error.fault})
        else:
            prompts.say(f"The export is damaged: {error.fault}." if file else str(error))
        sys.exit(DAMAGED)
    if format_name == "json":
        prompts.print_json({"intact": True, "records": head.seq, "checkpoint": str(head), "anchored": anchored})
        return
    prompts.say(f"The {'export' if file else 'ledger'} is intact. Records: {head.seq}.")
    if head.seq and not anchored:
        prompts.say("There was no checkpoint to compare with, so lost last records or a full rewrite would not show.")


@command.command("checkpoint")
@flags.text_or_json
def checkpoint_(format_name: str) -> None:
    """Print a value to keep elsewhere. `verify --checkpoint` then finds any rewrite of what it covers."""
    head = prompts.here()[1].verify()
    if format_name == "json":
        prompts.print_json({"checkpoint": str(head), "records": head.seq})
    else:
        prompts.say(str(head))


@command.command()
@click.option("--format", type=click.Choice(["json"]), hidden=True, expose_value=False)
def export() -> None:
    """Print every record as JSON Lines, which `verify --file` checks anywhere."""
    _, ledger = prompts.here()
    for record in ledger.records():
        click.echo(json.dumps(record, sort_keys=True, separators=(",", ":")))
    _raise_if_damaged(ledger)


@command.command("set-aside")
@prompts.reason
@prompts.key
@checkpoint_option
@flags.base
@flags.text_or_json
def set_aside(reason: str, key: Path | None, checkpoint: Head | None, base: str | None, format_name: str) -> None:
    """Keep a damaged ledger under another name, and start a new one that says so. Only for a person."""
    repository, ledger = prompts.here()
    human = Human.identify(repository, Checkout.open(Path.cwd(), base).policy, key, prompts.confirm)
    fault = _damage(ledger, checkpoint)
    question = f"The ledger is damaged: {fault}. Set it aside, with its mandates, queue and unsigned reviews?"
    details = human.attest(question, "set-aside", "ledger", reason) | {"fault": fault}
    moved = ledger.set_aside(
        Entry(
            subject="ledger",
            transition="set-aside",
            after="restarted",
            reason=reason,
            actor=human.name,
            details=details,
        )
    )
    if format_name == "json":
        prompts.print_json({"moved_to": moved and str(moved), "fault": fault})
    else:
        prompts.say("A new ledger has begun, with a record of this. Grant again any mandate that should go on.")
        prompts.say(*([f"The damaged one is kept as {prompts.near(moved)}."] if moved else []))


def _verified(checkpoint: Head | None, file: Any) -> tuple[Head, bool]:
    """Verify the chain. Return its head, and whether there was a checkpoint to compare it with."""
    if file:
        return verify_export(file, checkpoint), checkpoint is not None
    _, ledger = prompts.here()
    return ledger.verify(checkpoint), bool(checkpoint or ledger.checkpoint.load())


def _damage(ledger: Ledger, checkpoint: Head | None) -> str:
    try:
        ledger.verify(checkpoint)
    except DamagedLedgerError as error:
        return error.fault
    raise RefusedError("The ledger is intact, so it stays.")


def _raise_if_damaged(ledger: Ledger) -> None:
    """Raise if the ledger is damaged. This comes after the output, since a damaged one is still worth reading."""
    with ledger.reading():
        pass


def _print_last(records: Iterable[dict[str, Any]], limit: int) -> None:
    numbered = deque(enumerate(records), maxlen=limit)
    if not numbered:
        prompts.say("There is no such record.")
        return
    terminal.print_table(COLUMNS, (_row(record) for _, record in numbered))
    if earlier := numbered[0][0]:
        prompts.say(f"Earlier records not shown: {earlier}. Use --limit N.")


def _matches(record: dict[str, Any], starts: dict[str, str | None], since: str) -> bool:
    fits = all(str(record.get(field) or "").startswith(start or "") for field, start in starts.items())
    return fits and str(record.get("time", "")) >= since


def _row(record: dict[str, Any]) -> tuple[object, ...]:
    what = f"{record.get('verdict')} -> {record['decision']}" if record.get("decision") else record.get("transition")
    details = record.get("details")
    changes = "; ".join(map(str, details.get("differences") or ())) if isinstance(details, dict) else ""
    why = str(record.get("reason", "(unreadable)")).partition("\n")[0] + (
        f" [{shorten(changes, 80, placeholder=' ...')}]" if changes else ""
    )
    time = str(record.get("time", ""))[:19].replace("T", " ")
    return record.get("seq"), time, str(record.get("subject", "-")).rstrip(":"), what, record.get("actor"), why
