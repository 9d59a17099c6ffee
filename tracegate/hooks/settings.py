"""Reads a host's settings: the deadline that follows from them, and whether an edit to them drops the gate."""

import json
import os
import re
import signal
import tomllib
from pathlib import Path

from tracegate.hooks.call import Call
from tracegate.hooks.events import Agent, HookAnswer, Json
from tracegate.hooks.wiring import handlers
from tracegate_contracts.errors import UsageError

DEADLINE = "TRACEGATE_HOOK_DEADLINE"
# The hook's start-up and clean-up are not on its own clock.
MOST_MARGIN = 15.0
STRING_OR_COMMENT = r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*[\s\S]*?\*/'


def settings_files(agent: Agent, *folders: str) -> list[Path]:
    """List the host's settings files that exist, in these folders and in the user's."""
    patterns = (Path(pattern) for pattern in dict.fromkeys(agent.settings_in(*folders)))
    return [file for pattern in patterns for file in sorted(pattern.parent.glob(pattern.name)) if file.is_file()]


def settings_of(agent: Agent, *folders: str) -> dict[Path, Json]:
    """Read the host's settings files. One that cannot be read counts as empty."""
    return {file: _read(file) for file in settings_files(agent, *folders)}


def _read(file: Path) -> Json:
    try:
        text = file.read_text(encoding="utf-8-sig")
        found = tomllib.loads(text) if file.suffix == ".toml" else json.loads(re.sub(STRING_OR_COMMENT, r"\1", text))
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def set_deadline(call: Call) -> None:
    """Set the alarm to ring shortly before the host would stop waiting for the hook."""
    seconds = _host_timeout(call)
    signal.setitimer(signal.ITIMER_REAL, _asked_seconds() or seconds - min(seconds / 3, MOST_MARGIN))


def _host_timeout(call: Call) -> float:
    given = [each / call.named.units_per_second for each in _timeouts(call) if isinstance(each, int | float)]
    return min((seconds for seconds in given if seconds > 0), default=call.agent.default_seconds)


def _timeouts(call: Call) -> list[object]:
    """Return what the host's settings give as the timeout of each of its handlers for this event."""
    named = call.named
    event = next(name for name, hook in named.hooks.items() if hook.kind == call.event.kind)
    folders = [folder for state in call.work_trees for folder in (state.start, state.root)]
    found = (each for settings in settings_of(named, *folders).values() for each in handlers(named, settings, event))
    return [handler.get("timeoutSec", handler.get("timeout")) for handler in found]


def _asked_seconds() -> float | None:
    if not (asked := os.environ.get(DEADLINE)):
        return None
    if not re.fullmatch(r"[0-9]{1,7}(\.[0-9]+)?", asked):
        raise UsageError(f"{DEADLINE} is {asked!r}. Set it to a number of seconds, or unset it.")
    return float(asked)


def wired_events(call: Call, root: str) -> list[str]:
    """List the events on which the settings would run the gate, if they were loaded now."""
    agent = call.named
    files = settings_of(agent, root).values()
    if any(map(agent.switched_off, files)):
        return []
    return [event for event in agent.hooks if any(handlers(agent, settings, event) for settings in files)]


def answer(call: Call) -> HookAnswer:
    """Answer a change of settings: a host that reloads them must not drop the gate in the middle of a session."""
    state = call.work_trees[-1]
    files = settings_of(call.agent, state.start, state.root).values()
    lost = set(state.read("wired") or ()) - set(wired_events(call, state.root))
    if not lost and not any(map(call.agent.switched_off, files)):
        return HookAnswer()
    text = "tracegate: the new settings would switch the gate's hooks off, so they apply from the next session only."
    return HookAnswer(block=text, notice=text)
