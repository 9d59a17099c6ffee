"""`tracegate check`."""

import sys
from pathlib import Path

import click

from tracegate import formats, terminal
from tracegate.commands import flags
from tracegate_contracts.errors import UsageError
from tracegate_validation.options import Options


def _outputs(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[tuple[str, Path]]:
    outputs = []
    for value in values:
        name, _, file = value.partition(":")
        if name not in formats.FORMATS or not file:
            known = ", ".join(formats.FORMATS)
            raise click.BadParameter(f"{value!r} is not FORMAT:FILE, as in json:report.json. The formats: {known}.")
        if Path(file).is_dir():
            raise click.BadParameter(f"{file} is a folder. Name a file in it.")
        outputs.append((name, Path(file)))
    return outputs


@click.command("check")
@flags.base
@flags.policy
@flags.python
@click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="Mutants run at once.  [default: every core]")
@click.option("--cache/--no-cache", default=None, help="Use what earlier checks stored.  [default: yes, except in CI]")
@click.option("--fail-fast", is_flag=True, help="Stop at the first FAIL.")
@click.option("--coverage-report", type=flags.FILE, help="Take coverage from this coverage.py JSON report.")
@click.option("--mandate", metavar="ID", help="Judge the work under this mandate. A FAIL spends one of its attempts.")
@click.option("--format", "format_name", type=click.Choice(list(formats.FORMATS)), default="text", show_default=True)
@click.option("--output", "outputs", multiple=True, metavar="FORMAT:FILE", callback=_outputs, help="Also write a file.")
def command(
    base: str | None,
    policy_file: Path | None,
    python: Path | None,
    jobs: int | None,
    cache: bool | None,
    fail_fast: bool,
    coverage_report: Path | None,
    mandate: str | None,
    format_name: str,
    outputs: list[tuple[str, Path]],
) -> None:
    """Judge the change from the base to the work tree.

    Exits 0 for allow, 1 for retry or stop, 2 for a wrong call or policy, and 3 for escalate or defer.
    """
    from tracegate_envelope.gate import run_gate

    for _, file in outputs:
        _make_way(file)
    with terminal.progress() as progress:
        options = Options(python, jobs, coverage_report, cache, fail_fast, progress)
        report = run_gate(Path.cwd(), base, policy_file, options, mandate)
    formats.write(format_name, report, sys.stdout)
    for name, file in outputs:
        with file.open("w", encoding="utf-8") as stream:
            formats.write(name, report, stream)
    sys.stdout.flush()
    sys.exit(report.exit_status)


def _make_way(file: Path) -> None:
    """Find out before the check, not after it, that its report has nowhere to go."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"{file} cannot be written: {error.strerror}. Name another file after --output.") from None
