"""Every command's help, and what a wrong call is told."""

from importlib.metadata import version

import click

from tracegate.cli import cli


def helps(command, context):
    yield command.get_help(context)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        part = command.get_command(context, name)
        yield from helps(part, click.Context(part, context, info_name=name))


def test_the_help(expect):
    context = click.Context(cli, info_name="tracegate", terminal_width=200, **cli.context_settings)
    expect("\n\n".join(helps(cli, context)) + "\n")


def test_wrong_calls(office, screen, expect):
    for command in (
        "check --shard 0/2",
        "check --shard 1/10000",
        "check --shard 1/1 --mandate m",
        "check --cluster here --coverage-report c.json",
        "check --output json",
        "check --output pdf:a.pdf",
        "check --output json:post",
        "check --output json:post/stamps.txt/a.json",
        "check --policy post",
        "explain abcd",
        "demo --keep post",
        "demo --keep post/stamps.txt/here",
        "init --email me@example.org --source https://example.org/gate@main",
    ):
        said = office.ask(*command.split())
        screen.note(f"$ tracegate {command}", said.err.splitlines()[-1], f"[exit {said.status}]")
    expect(str(screen))


def test_the_version(office):
    assert office.ask("--version").out == f"tracegate {version('tracegate')}\n"
