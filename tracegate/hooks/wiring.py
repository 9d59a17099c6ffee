"""The gate's entries in an agent's settings: adding them, and finding them again."""

import json
import re

from tracegate.hooks.agents import ADAPTERS
from tracegate.hooks.events import Agent, Hook, Json
from tracegate_contracts.errors import UsageError

# How long the host waits. The hook reads this back from the settings, and answers before it is up.
STOP_SECONDS = 1800
OTHER_SECONDS = 60


def settings_path(agent: str) -> str:
    """Relative to the repository's root."""
    return ADAPTERS[agent].settings


def wired(agent: str, text: str | None) -> str:
    """The settings file's new text. It is the present text if that already calls the gate on every event."""
    adapter = ADAPTERS[agent]
    settings = _parsed(adapter, text or "")
    missing = {name: hook for name, hook in adapter.hooks.items() if not handlers(adapter, settings, name)}
    if text and not missing:
        return text
    for name, hook in missing.items():
        settings.setdefault("hooks", {}).setdefault(name, []).append(_group(adapter, hook))
    return _laid_out_like(text or "", settings)


def handlers(agent: Agent, settings: Json, event: str) -> list[Json]:
    """Those that call the gate on this event, however the user has since spelt the command."""
    calls = re.compile(rf"tracegate\b.*\bcheck\b.*--hook[= ]+{agent.name}\b")
    hooks = settings.get("hooks")
    groups = _objects(hooks.get(event) if isinstance(hooks, dict) else None)
    found = (handler for group in groups for handler in _objects(group.get("hooks")))
    return [handler for handler in found if calls.search(_command_line(handler))]


def _objects(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _command_line(handler: Json) -> str:
    args = handler.get("args")
    return " ".join(map(str, [handler.get("command"), *(args if isinstance(args, list) else ())]))


def _group(agent: Agent, hook: Hook) -> Json:
    timeout = (STOP_SECONDS if hook.kind == "stop" else OTHER_SECONDS) * agent.units_per_second
    handler = {"type": "command", "command": f"tracegate check --hook {agent.name}", "timeout": timeout}
    return {**hook.group, "hooks": [{**handler, **hook.handler}]}


def _parsed(agent: Agent, text: str) -> Json:
    cure = "It was left as it is. Mend it, and run the command again."
    try:
        settings = json.loads(text.removeprefix("\ufeff").strip() or "{}", object_pairs_hook=_without_repeats)
    except ValueError as error:
        raise UsageError(f"{agent.settings} is not plain JSON, with no comments: {error}. {cure}") from None
    if not isinstance(settings, dict) or not isinstance(hooks := settings.get("hooks", {}), dict):
        raise UsageError(f'{agent.settings} must hold a JSON object, and so must its "hooks". {cure}')
    for name in agent.hooks:
        if not isinstance(hooks.get(name, []), list):
            raise UsageError(f'In {agent.settings}, "hooks.{name}" must be a list. {cure}')
    return settings


def _without_repeats(pairs: list[tuple[str, object]]) -> Json:
    """Writing the file back would lose the first of two equal keys."""
    keys = [key for key, _ in pairs]
    if len(set(keys)) < len(keys):
        raise ValueError(f"the key {max(keys, key=keys.count)!r} is there twice")
    return dict(pairs)


def _laid_out_like(text: str, settings: Json) -> str:
    indent = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    written = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    return written.replace("\n", "\r\n") if "\r\n" in text else written
