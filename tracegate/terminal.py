"""Writing to a terminal: users' text stays text, and colour goes only where it is wanted."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from tracegate_validation.options import Progress, quiet

if TYPE_CHECKING:
    from rich.console import Console

# Control characters but for line feed and tab, the marks that reorder text, and undecodable bytes.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
UNWRAPPED = 100_000


def printable(text: str) -> str:
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def is_fancy(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def console(stream: TextIO) -> "Console":
    """In a pipe nothing is wrapped, so that a path or a command can be searched for and copied."""
    from rich.console import Console

    return Console(
        file=stream,
        force_terminal=is_fancy(stream),
        width=None if stream.isatty() else UNWRAPPED,
        markup=False,
        emoji=False,
        highlight=False,
    )


@contextmanager
def progress() -> Iterator[Progress]:
    """A line on standard error that shows how far the check is, and is gone afterwards."""
    if not is_fancy(sys.stderr):
        yield quiet
        return
    from rich import progress as bars

    columns = bars.SpinnerColumn(), "{task.description}", bars.BarColumn(24), "{task.fields[count]}"
    with bars.Progress(*columns, bars.TimeElapsedColumn(), console=console(sys.stderr), transient=True) as line:
        task = line.add_task("Reading the change", total=None, count="")

        def show(stage: str, done: int, total: int) -> None:
            count = f"{done}/{total}" if total else ""
            # One step more than there are, or the clock would stop at the end of each stage.
            line.update(task, description=stage, completed=done, total=total + 1, count=count)

        yield show
