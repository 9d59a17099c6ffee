"""The `tracegate` command: its subcommands, and the one place where errors become exit statuses."""

import io
import os
import signal
import sys
from importlib import import_module
from types import FrameType
from typing import NoReturn

import click

from tracegate_contracts.errors import UnmeasurableError, UsageError
from tracegate_contracts.refusal import DamagedLedgerError, LedgerError, RefusedError

# Each is `command` in the module of its name under `tracegate.commands`.
COMMANDS = ("check", "demo", "doctor", "init", "ledger", "mandate", "merge", "metrics", "policy", "review")
REFUSED = 1
WRONG_CALL = 2
COULD_NOT_JUDGE = 3
STATUSES = {RefusedError: REFUSED, DamagedLedgerError: REFUSED, UsageError: WRONG_CALL, LedgerError: COULD_NOT_JUDGE}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"tracegate.commands.{cmd_name}").command if cmd_name in COMMANDS else None


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="tracegate", message="tracegate %(version)s")
def cli() -> None:
    """Measure the Python that a change touched, and answer PASS, FAIL or UNDETERMINED."""


class Interrupted(BaseException):
    """A signal, as an exception that unwinds the check and that nothing on the way mistakes for a fault."""


def main() -> NoReturn:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _interrupt)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        cli(prog_name="tracegate")
    except Interrupted as interruption:
        _stop("Interrupted; nothing was judged.", 128 + interruption.args[0])
    except Exception as error:
        _stop(*_explained(error))
    raise AssertionError("click exits by itself")


def _explained(error: Exception) -> tuple[str, int]:
    for kind, status in STATUSES.items():
        if isinstance(error, kind):
            return str(error), status
    if isinstance(error, UnmeasurableError):
        return f"{error.reason}\n{error.evidence}\n{error.remedy}", COULD_NOT_JUDGE
    if os.environ.get("TRACEGATE_DEBUG"):
        raise error
    hint = "" if isinstance(error, OSError) else "\nThis is a fault in tracegate; TRACEGATE_DEBUG=1 shows where."
    return f"{type(error).__name__}: {error}{hint}", COULD_NOT_JUDGE


def _interrupt(number: int, frame: FrameType | None) -> NoReturn:
    raise Interrupted(number)


def _stop(message: str, status: int) -> NoReturn:
    from tracegate.terminal import printable

    print(f"tracegate: {printable(message)}", file=sys.stderr)
    sys.exit(status)
