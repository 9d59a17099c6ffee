"""Implements `tracegate init`."""

import sys
from pathlib import Path

import click

from tracegate.commands import flags, prompts
from tracegate.init.origin import installed_origin, named_origin
from tracegate.init.plan import FileEdit, Plan
from tracegate.init.planning import Choices, make_plan
from tracegate.init.policy import People, Reviewer
from tracegate.init.survey import Survey
from tracegate.terminal import is_fancy, one_line
from tracegate_validation.paths import AGENTS

PRESETS = click.Choice(["strict", "legacy"])
HOSTS = click.Choice(["github", "gitlab", "none"])
USUAL_KEYS = ("id_ed25519_sk.pub", "id_ed25519.pub", "id_ecdsa.pub", "id_rsa.pub")
DIFF_COLOURS = {"-": "red", "+": "green"}


@click.command("init")
@click.option("--preset", type=PRESETS, help="For a new policy.  [default: legacy if the code has debt, else strict]")
@click.option(
    "--agent",
    "agents",
    type=click.Choice([*AGENTS, "none"]),
    multiple=True,
    help="Add the gate's hooks to its settings.  [default: those that have files in the repository]",
)
@click.option("--ci", type=HOSTS, help="Write a workflow for it.  [default: the one that the repository uses]")
@click.option(
    "--approver",
    "approvers",
    multiple=True,
    metavar="@LOGIN|CODEOWNERS",
    help="Count their approval of a pull request.  [default: for a new policy, CODEOWNERS if there is such a file]",
)
@click.option("--key", type=flags.FILE, help="List this SSH key as a reviewer's. Only its .pub file is read.")
@click.option("--email", help="The reviewer's address.  [default: git's user.email]")
@click.option("--source", metavar="URL@COMMIT", help="Where CI gets the gate.  [default: where this one came from]")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing, as when there is no terminal.")
@click.option("--dry-run", is_flag=True, help="Show the edits, and make none.")
@flags.text_or_json
def command(
    preset: str | None,
    agents: tuple[str, ...],
    ci: str | None,
    approvers: tuple[str, ...],
    key: Path | None,
    email: str | None,
    source: str | None,
    yes: bool,
    dry_run: bool,
    format_name: str,
) -> None:
    """Write a policy, and put the gate in front of agents and merges. It only adds, so it is safe to run again."""
    origin = named_origin(source) if source else installed_origin()
    survey = Survey(Path.cwd())
    if _is_attended(yes, format_name):
        preset, agents, ci, key = _ask(survey, preset, agents, ci, key, email)
        approvers = approvers or _ask_approvers(survey, ci)
    forge = ci or survey.ci
    people = People(_reviewer(survey, key, email), approvers or survey.approvers(forge))
    plan = make_plan(survey, Choices(preset, _named(agents or survey.agents), forge, people, origin))
    if not dry_run:
        plan.carry_out()
    (_print_json if format_name == "json" else _show)(plan, dry_run)


def _reviewer(survey: Survey, key: Path | None, email: str | None) -> Reviewer | None:
    if email and not key:
        raise click.UsageError("--email names the owner of a key. Give the key with --key.")
    return Reviewer.of(email or survey.email, key) if key else None


def _named(agents: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(agent for agent in AGENTS if agent in agents)


def _is_attended(yes: bool, format_name: str) -> bool:
    return not yes and format_name == "text" and sys.stdin is not None and sys.stdin.isatty()


def _ask(
    survey: Survey, preset: str | None, agents: tuple[str, ...], ci: str | None, key: Path | None, email: str | None
) -> tuple[str | None, tuple[str, ...], str, Path | None]:
    """Ask for each choice that no option has made."""
    if preset is None and survey.loaded_policy.origin is None:
        preset = _ask_preset(survey.debt)
    agents = agents or _ask_agents(survey.agents)
    ci = ci or click.prompt("CI", type=HOSTS, default=survey.ci)
    key = key or _ask_key(survey, email or survey.email)
    click.echo()
    return preset, agents, ci, key


def _ask_preset(debt: str | None) -> str:
    if debt:
        prompts.say(f'{debt}. "legacy" judges only the lines that a change edits; "strict", whole functions.')
    return str(click.prompt("Preset", type=PRESETS, default="legacy" if debt else "strict"))


def _ask_agents(found: tuple[str, ...]) -> tuple[str, ...]:
    return ("none", *(agent for agent in AGENTS if click.confirm(f"Add hooks for {agent}?", default=agent in found)))


def _ask_approvers(survey: Survey, ci: str) -> tuple[str, ...]:
    if ci == "none" or survey.loaded_policy.origin or survey.approvers(ci):
        return ()
    question = "Whose approval of a pull request counts? (as in @login @other, or nobody)"
    answer = click.prompt(question, default="", show_default=False).replace(",", " ")
    click.echo()
    return tuple(f"@{name.removeprefix('@')}" for name in answer.split() if name != "nobody")


def _ask_key(survey: Survey, email: str | None) -> Path | None:
    key = next(filter(Path.is_file, (Path.home() / ".ssh" / name for name in USUAL_KEYS)), None)
    if not (key and email) or email in survey.loaded_policy.policy.reviewers:
        return None
    return key if click.confirm(one_line(f"List {email} as a reviewer, with {key}?")) else None


def _print_json(plan: Plan, dry_run: bool) -> None:
    files = [{"path": edit.path, "action": edit.action, "diff": "\n".join(edit.diff)} for edit in plan.edits]
    written = bool(plan.changes) and not dry_run
    prompts.print_json({"written": written, "files": files, "notes": plan.notes, "next": plan.steps})


def _show(plan: Plan, dry_run: bool) -> None:
    for edit in plan.edits:
        _show_edit(edit, dry_run)
    if not plan.changes:
        click.echo("\nNothing was changed.")
    elif dry_run:
        click.echo("\nThis was a dry run, so nothing was written.")
    for note in plan.notes:
        prompts.say("", f"Note: {note}")
    if plan.steps:
        prompts.say("", "Next:", *(f"  {number}. {step}" for number, step in enumerate(plan.steps, 1)))


def _show_edit(edit: FileEdit, dry_run: bool) -> None:
    """Name a new file, and show in full what was done to one of the user's own."""
    fancy = is_fancy(sys.stdout)
    click.echo(click.style(f"{edit.action:11}", bold=True) + one_line(edit.path), color=fancy)
    for line in edit.diff if dry_run or edit.before is not None else ():
        click.echo(click.style(f"    {one_line(line)}", fg=DIFF_COLOURS.get(line[:1])), color=fancy)
