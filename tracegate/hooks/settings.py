"""An agent's settings as they are on disk, and the deadline that follows from them."""

import json
import os
import re
import signal
import tomllib
from pathlib import Path

from tracegate.hooks.call import Call
from tracegate.hooks.events import Agent, Json
from tracegate.hooks.wiring import handlers
from tracegate_contracts.errors import UsageError

DEADLINE = "TRACEGATE_HOOK_DEADLINE"
# The hook's start-up and its clearing away both fall outside its own clock.
MOST_MARGIN = 15.0
STRING_OR_COMMENT = r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*[\s\S]*?\*/'


def settings_files(agent: Agent, *folders: str) -> list[Path]:
    """Those that exist, in these folders and in the user's."""
    return [Path(file) for file in dict.fromkeys(agent.files_in(*folders)) if os.path.isfile(file)]


def settings_of(agent: Agent, *folders: str) -> dict[Path, Json]:
    """A file that cannot be read counts as empty."""
    return {file: _read(file) for file in settings_files(agent, *folders)}


def _read(file: Path) -> Json:
    try:
        text = file.read_text(encoding="utf-8-sig")
        found = tomllib.loads(text) if file.suffix == ".toml" else json.loads(re.sub(STRING_OR_COMMENT, r"\1", text))
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def host_seconds(agent: Agent, event: str, files: dict[Path, Json]) -> float:
    """How long the host waits for the gate on this event."""
    timeouts = [handler.get("timeout") for settings in files.values() for handler in handlers(agent, settings, event)]
    given = [timeout / agent.units_per_second for timeout in timeouts if isinstance(timeout, int | float)]
    return min((seconds for seconds in given if seconds > 0), default=agent.default_seconds)


def start_the_clock(call: Call) -> None:
    event = next(name for name, hook in call.agent.hooks.items() if hook.kind == call.event.kind)
    folders = [folder for place in call.places for folder in (place.start, place.root)]
    seconds = host_seconds(call.agent, event, settings_of(call.agent, *folders))
    signal.setitimer(signal.ITIMER_REAL, _asked_seconds() or seconds - min(seconds / 3, MOST_MARGIN))


def _asked_seconds() -> float | None:
    if not (asked := os.environ.get(DEADLINE)):
        return None
    if not re.fullmatch(r"[0-9]{1,7}(\.[0-9]+)?", asked):
        raise UsageError(f"{DEADLINE} is {asked!r}. Set it to a number of seconds, or unset it.")
    return float(asked)
