"""Codex."""

from tracegate.hooks.agents.common import edit, patched_files, render, set_to, shell, text_in
from tracegate.hooks.events import Action, Agent, BadEventError, Hook, Json


def patch(tool_input: Json) -> Action:
    if files := patched_files(text_in(tool_input, "command", "input", "patch")):
        return Action(edits=files)
    raise BadEventError("its patch names no file")


AGENT = Agent(
    name="codex",
    settings=".codex/hooks.json",
    other_settings=(".codex/config.toml",),
    moved_home="$CODEX_HOME",
    hooks={
        "SessionStart": Hook("start"),
        "PreToolUse": Hook("tool", {"matcher": "apply_patch|Edit|Write|Bash"}),
        "Stop": Hook("stop"),
        "SubagentStop": Hook("subagent-stop"),
    },
    tools={"apply_patch": patch, "Edit": edit, "Write": edit, "Bash": shell, "shell": shell, "exec_command": shell},
    render=render,
    switched_off=lambda settings: set_to(settings, "features.hooks", False),
    trust="Codex skips new or edited hooks until you trust them in /hooks.",
    # It cuts feedback at about 2,500 tokens, and code takes more of them than prose.
    limit=6000,
    default_seconds=600,
)
