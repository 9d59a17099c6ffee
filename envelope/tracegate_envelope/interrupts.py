"""Turns a signal into an exception that unwinds a check, and that cannot get lost on the way.

An exception from a signal handler appears in whatever code is running. That code may wrap it in another error, as
Python does while it creates a class, or drop it, as in `__del__`. So the signal is also remembered, and raised again.
"""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import NoReturn


class Interrupted(BaseException):
    """A signal has ended the work."""

    def __init__(self, number: int) -> None:
        self.number = number

    @property
    def is_alarm(self) -> bool:
        return self.number == signal.SIGALRM


_received: list[Interrupted] = []


def endings() -> tuple[int, ...]:
    """Return the signals by which a user or another program asks this one to end."""
    return signal.SIGINT, signal.SIGTERM, signal.SIGHUP


@contextmanager
def raised_on(*numbers: int, then: Callable[[Interrupted], None] | None = None) -> Iterator[None]:
    """End the block with `Interrupted` if one of these signals arrives in it. `then` is called when one does."""

    def interrupt(number: int, frame: FrameType | None) -> NoReturn:
        _received.append(Interrupted(number))
        if then:
            then(_received[0])
        raise _received[0]

    report = sys.unraisablehook

    def dropped(unraisable: "sys.UnraisableHookArgs") -> None:
        if isinstance(unraisable.exc_value, Interrupted):
            # It would be dropped here too, so it waits for the next call or return in other code.
            here = sys._getframe()
            sys.setprofile(lambda frame, event, argument: None if frame is here else check())
        else:
            report(unraisable)

    try:
        sys.unraisablehook = dropped
        for number in numbers:
            signal.signal(number, interrupt)
        yield
    finally:
        # An exception would now only print a traceback while the process exits.
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        sys.unraisablehook = report
        if _received:
            first = _received[0]
            _received.clear()
            raise first


def check() -> None:
    """Raise `Interrupted` if a signal has arrived. Call it before an error is reported or a result is stored."""
    if _received:
        raise _received[0]
