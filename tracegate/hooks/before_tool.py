"""Before a tool runs: deny it, or say nothing."""

import os

from tracegate.hooks.agents.common import patched_files
from tracegate.hooks.call import Call
from tracegate.hooks.events import Answer
from tracegate.hooks.place import Place
from tracegate.hooks.protected import Protected
from tracegate.hooks.rules import Rules, fresh_rules
from tracegate_contracts.errors import UsageError

POLICY_FILES = ("tracegate.toml", "pyproject.toml")


def answer(call: Call) -> Answer:
    action = call.event.action
    if not (action.edits or action.command):
        return Answer()
    folder = os.path.join(call.event.cwd, action.folder)
    edits = action.edits or (patched_files(action.command) if "*** Begin Patch" in action.command else ())
    paths = [os.path.join(folder, os.path.expanduser(path)) for path in edits]
    if refusal := _never(call, folder, paths) or _not_now(call, [path for path in paths if not _is_note(call, path)]):
        return Answer(block=f"tracegate: {refusal}")
    return Answer()


def _never(call: Call, folder: str, paths: list[str]) -> str | None:
    protected = Protected(Place.around(call.event.cwd, ""))
    if refusal := next(filter(None, map(protected.refusal, paths)), None):
        return refusal
    if not call.event.action.command:
        return None
    from tracegate.hooks.shell_rules import shell_refusal

    return shell_refusal(call.event.action.command, folder, protected)


def _not_now(call: Call, paths: list[str]) -> str | None:
    """Whatever is broken, the shell and the policy's files stay open, so that it can be mended."""
    try:
        places = call.places
        for place in places:
            if paths or not place.has("session"):
                rules = _rules(call, place)
                # A mandate follows the agent into a linked work tree.
                if refusal := _refusal(rules, places[0].root, paths):
                    return refusal
            _note_activity(place)
    except Exception as error:
        is_repair = isinstance(error, UsageError) and "the policy" in str(error).lower()
        if any(not (is_repair and os.path.basename(path) in POLICY_FILES) for path in paths):
            raise
    return None


def _rules(call: Call, place: Place) -> Rules:
    if rules := fresh_rules(place, call.mandate):
        return rules
    from tracegate.hooks.settings import start_the_clock

    start_the_clock(call)
    from tracegate.hooks.context import Context

    return Context(call, place).compile_rules()


def _note_activity(place: Place) -> None:
    """If no stop follows, the next session learns from this that what has changed is an agent's work."""
    if not place.has("acted"):
        place.write("acted", True)


def _refusal(rules: Rules, root: str, paths: list[str]) -> str | None:
    if not paths or not rules.enforcing:
        return None
    if rules.refusal or rules.scope is None:
        return rules.refusal
    from tracegate_contracts.scope import covers

    for name in (os.path.relpath(reading, root) for path in paths for reading in _readings(path)):
        if name.split("/")[0] == ".." or not covers(rules.scope, name):
            return (
                f"{name} is outside the scope of mandate {rules.mandate}, which covers {', '.join(rules.scope)}. "
                "Keep to those files. If the work needs this one, stop and ask the user for a new mandate."
            )
    return None


def _readings(path: str) -> list[str]:
    """A tool may write through a link or replace it, and may fold `..` away before it follows links or after."""
    folder, name = os.path.split(os.path.normpath(path))
    last_link = os.path.join(os.path.realpath(folder), name)
    return [os.path.realpath(path), os.path.realpath(last_link), last_link]


def _is_note(call: Call, path: str) -> bool:
    folders = tuple(os.path.realpath(os.path.expanduser(folder)) + "/" for folder in call.agent.notes)
    return all(reading.startswith(folders) for reading in _readings(path))
