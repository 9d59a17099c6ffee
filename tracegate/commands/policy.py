"""`tracegate policy`."""

import json
from pathlib import Path

import click

from tracegate.commands import flags
from tracegate.terminal import one_line


@click.group("policy")
def command() -> None:
    """Look at the policy."""


@command.command()
@flags.base
@flags.policy
@flags.text_or_json
def show(base: str | None, policy_file: Path | None, format_name: str) -> None:
    """Show each value of the policy that a check would apply, and where it came from."""
    from tracegate_validation.checkout import Checkout

    checkout = Checkout.open(Path.cwd(), base, policy_file)
    loaded = checkout.loaded_policy
    rows = {
        key: {"value": _tidy(value), "source": loaded.origin if key in loaded.written else "default"}
        for key, value in loaded.policy.values().items()
    }
    if format_name == "json":
        click.echo(json.dumps({"version": loaded.policy.version, "origin": loaded.origin, "values": rows}, indent=2))
        return
    click.echo(one_line(f"Policy:  {loaded.origin or f'none on {checkout.base_name}, so the defaults apply'}"))
    click.echo(f"Version: {loaded.policy.version}\n")
    for key, row in rows.items():
        setting = f"{key} = {json.dumps(row['value'], ensure_ascii=False)}"
        click.echo(one_line(f"{setting:40} # {row['source']}"))
    if policy_file is None and checkout.policy_edited:
        click.echo(one_line(f"\nThe work tree's policy differs. It applies once it is on {checkout.base_name}."))


def _tidy(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value
