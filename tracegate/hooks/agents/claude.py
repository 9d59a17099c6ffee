"""Claude Code."""

from tracegate.hooks.agents.common import edit, render, set_to, shell
from tracegate.hooks.events import Action, Agent, Hook, Json


def monitor(tool_input: Json) -> Action:
    """It watches a command's output, or else something that is no command."""
    return shell(tool_input) if "command" in tool_input else Action()


TOOLS = {"Edit": edit, "Write": edit, "MultiEdit": edit, "NotebookEdit": edit, "Bash": shell, "Monitor": monitor}

AGENT = Agent(
    name="claude",
    settings=".claude/settings.json",
    other_settings=(".claude/settings.local.json",),
    moved_home="$CLAUDE_CONFIG_DIR",
    hooks={
        "SessionStart": Hook("start"),
        # Without `onFailure`, a gate that is not installed would let every tool through.
        "PreToolUse": Hook("tool", {"matcher": "|".join(TOOLS)}, {"onFailure": "block"}),
        "Stop": Hook("stop"),
        "SubagentStop": Hook("subagent-stop"),
        "ConfigChange": Hook("settings", {"matcher": "user_settings|project_settings|local_settings"}),
    },
    tools=TOOLS,
    render=render,
    switched_off=lambda settings: set_to(settings, "disableAllHooks", True),
    trust="An interactive session runs them once the folder is trusted.",
    limit=9000,
    default_seconds=600,
    notes="plans/|projects/[^/]+/memory/",
)
