"""Writes to a terminal or a pipe: users' text stays text, and colour goes only where it is wanted.

Rich is imported only where it is used, since a cached check that prints JSON does without it.
"""

import io
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TextIO

from tracegate_validation.options import Progress, quiet

if TYPE_CHECKING:
    from rich.console import Console

# Control characters but for line feed and tab, the marks that reorder text, and undecodable bytes.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
UNWRAPPED = 100_000


class GuardedFile(io.FileIO):
    """An output file that notes its first failed write and drops the rest, so that the command can finish."""

    def __init__(self, descriptor: int, failures: list[OSError]) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self.failures = failures

    def write(self, data: Any) -> int:
        try:
            return len(data) if self.failures else super().write(data)
        except OSError as error:
            self.failures.append(error)
            return len(data)


def guarded(stream: TextIO | None, failures: list[OSError]) -> TextIO:
    """Return a standard stream that never raises. A closed pipe or a full disk is added to `failures` instead."""
    if stream is None:
        return io.StringIO()
    if not isinstance(stream, io.TextIOWrapper) or stream.name not in {"<stdout>", "<stderr>"}:
        return stream
    file = io.BufferedWriter(GuardedFile(stream.fileno(), failures))
    return io.TextIOWrapper(file, stream.encoding, "backslashreplace", line_buffering=True)


def printable(text: str) -> str:
    """Escape the characters that could steer a terminal."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def is_fancy(stream: TextIO) -> bool:
    """Tell whether a stream should get colour and a progress line."""
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def console(stream: TextIO) -> "Console":
    """Make a Rich console. In a pipe it wraps nothing, so that a path or a command can be searched for and copied."""
    from rich.console import Console

    return Console(
        file=stream,
        force_terminal=is_fancy(stream),
        width=None if stream.isatty() else UNWRAPPED,
        markup=False,
        emoji=False,
        highlight=False,
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns. No cell is cut or wrapped, so that an id can be copied."""
    from rich.table import Table

    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(one_line("-" if cell is None else str(cell)) for cell in row))
    screen = console(sys.stdout)
    screen.width = UNWRAPPED
    with screen.capture() as captured:
        screen.print(table)
    print(*map(str.rstrip, captured.get().splitlines()), sep="\n")


@contextmanager
def progress() -> Iterator[Progress]:
    """Show how far the check is, in a line on standard error that is gone afterwards."""
    if os.environ.get("TRACEGATE_DEBUG"):
        yield from _timed_stages()
        return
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


def _timed_stages() -> Iterator[Progress]:
    """Note when each stage begins, and at the end print how long it was until the next."""
    began = {"Reading the change": time.monotonic()}

    def note(stage: str, done: int, total: int) -> None:
        began.setdefault(stage, time.monotonic())

    yield note
    for stage, (start, end) in zip(began, pairwise([*began.values(), time.monotonic()]), strict=True):
        print(f"tracegate: {end - start:.2f} s: {stage}", file=sys.stderr)
