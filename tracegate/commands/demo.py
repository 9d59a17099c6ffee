"""`tracegate demo`."""

import json
import os
import sys
import tempfile
from pathlib import Path

import click

from tracegate import example, formats, terminal
from tracegate.commands import flags
from tracegate_contracts.report import Report
from tracegate_validation.options import Options


@click.command("demo")
@flags.text_or_json
def command(format_name: str) -> None:
    """Build a small project in a temporary folder, and run the real gate on three changes to it."""
    reports = []
    with tempfile.TemporaryDirectory(prefix="tracegate-demo-") as folder:
        # The example's ledger is thrown away with it, and so is its checkpoint.
        os.environ["XDG_STATE_HOME"] = str(Path(folder, "state"))
        root = example.create(Path(folder, "parcels"))
        for number, scene in enumerate(example.SCENES, 1):
            example.write(root, scene.files)
            if format_name == "text":
                _introduce(number, scene)
            reports.append(_check(root))
            if format_name == "text":
                formats.write("text", reports[-1], sys.stdout)
    if format_name == "json":
        click.echo(json.dumps([report.model_dump() for report in reports], indent=2))
    else:
        click.echo("\nNow go to a project of your own, change something, and run: tracegate check")
    if [report.verdict for report in reports] != [scene.verdict for scene in example.SCENES]:
        raise click.ClickException("The demo's verdicts are not the expected ones. The findings above say why.")


def _check(root: Path) -> Report:
    from tracegate_envelope.gate import run_gate

    with terminal.progress() as progress:
        return run_gate(root, "main", None, Options(python=Path(sys.executable), progress=progress))


def _introduce(number: int, scene: example.Scene) -> None:
    screen = terminal.console(sys.stdout)
    screen.print(
        f"{'' if number == 1 else chr(10) * 2}{number} of {len(example.SCENES)}: {scene.title}", style="bold cyan"
    )
    screen.print(f"{scene.story}\n")
    screen.print("".join(f"    {line}\n" for line in scene.shown.splitlines()), style="dim")
    screen.print("$ tracegate check", style="bold")
