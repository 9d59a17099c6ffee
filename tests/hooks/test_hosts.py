"""Each host's settings, events and answers, as its documentation has them."""

import json

import pytest

from hooks.host import Host
from office import GOOD, marked
from tracegate.hooks.agents import ADAPTERS
from tracegate.hooks.call import action_in, decoded, event_in
from tracegate.hooks.events import Action, HookAnswer
from tracegate.hooks.wiring import wired
from tracegate_contracts.errors import UsageError
from tracegate_envelope.check import evidence

PATCH = "*** Begin Patch\n*** Add File: a\n  *** Update File:  b c \n*** Move to: d\n"
EDITS = {
    "claude": "Edit Write MultiEdit NotebookEdit Delete",
    "codex": "Edit Write",
    "gemini": "write_file replace",
    "cursor": "Write Delete",
    "copilot": "Edit Write create edit str_replace_editor create_file replace_string_in_file insert_edit_into_file "
    "edit_notebook_file",
}
SHELLS = {
    "claude": "Bash PowerShell Shell Monitor",
    "codex": "Bash shell exec_command",
    "gemini": "run_shell_command",
    "cursor": "Shell",
    "copilot": "Bash bash powershell run_in_terminal",
}


def action(agent, tool, tool_input):
    return action_in(ADAPTERS[agent], {"tool_name": tool, "tool_input": tool_input})


def event(named, **fields):
    sender, fields = decoded(json.dumps(fields).encode("utf-8-sig"), ADAPTERS[named])
    return sender.name, event_in(sender, fields)


@pytest.mark.parametrize("name", ADAPTERS)
def test_settings_and_answers(name, monkeypatch, expect):
    agent, answers = ADAPTERS[name], [HookAnswer("B", "", "N"), HookAnswer("", "C", "N"), HookAnswer(notice="N")]
    monkeypatch.setenv("HOME", "/home")
    places = agent.settings_in("/repo")
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME", "CURSOR_CONFIG_DIR"):
        monkeypatch.setenv(variable, f"/{variable.lower()}")
    rendered = [
        f"{kind}: {json.dumps(agent.render(kind, answer))}"
        for kind, answer in zip(
            ("tool", "stop", "subagent-stop", "start", "stop"), answers[:1] * 2 + answers, strict=True
        )
    ]
    facts = f"signs: {agent.signs}; a message has room for {agent.limit} bytes"
    expect("\n".join([json.dumps(json.loads(wired(name, None))), *places, agent.user_folder, facts, *rendered, ""]))


@pytest.mark.parametrize("agent", ADAPTERS)
def test_every_tool_that_edits_or_runs_is_read(agent):
    for tool in EDITS[agent].split():
        for key in ("file_path", "notebook_path", "path", "filePath"):
            assert action(agent, tool, {key: "a"}) == Action(edits=("a",))
        assert action(agent, tool, {"input": PATCH}) == action(agent, tool, PATCH) == Action(edits=("a", "b c", "d"))
    for tool in SHELLS[agent].split():
        for key in ("workdir", "dir_path", "working_directory", "cwd"):
            assert action(agent, tool, {"command": ["ls", "a b"], key: "sub"}) == Action((), "ls 'a b'", "sub")


def test_tools_with_inputs_of_their_own():
    assert action("codex", "exec_command", {"cmd": f"apply_patch <<E\n{PATCH}"}).edits == ("a", "b c", "d")
    assert action("codex", "exec_command", {"cmd": f"cat <<E\n{PATCH}"}).edits == ()
    assert action("copilot", "apply_patch", {"patch": PATCH}).edits == ("a", "b c", "d")
    assert action("claude", "Monitor", {"url": "a"}) == action("copilot", "edit", {"command": "view"}) == Action()


@pytest.mark.parametrize(
    ("field", "kind"),
    [
        ("toolResult", "other"),
        ("toolName", "tool"),
        ("agentId", "subagent-stop"),
        ("stopReason", "stop"),
        ("source", "start"),
        ("prompt", "other"),
    ],
)
def test_copilots_events_are_known_by_their_fields(field, kind):
    sender, read = event("claude", sessionId="s", timestamp=1, **{field: "x"})
    assert (sender, read.kind, read.session, read.subagent) == ("copilot", kind, "s", "x" * (field == "agentId"))


def test_cursors_events_get_the_common_names():
    fields = {"hook_event_name": "subagentStop", "session_id": "s", "subagent_type": "explore"}
    for sign in ("cursor_version", "workspace_roots"):
        sender, read = event("claude", **fields, **{sign: ""})
        assert (sender, read.session, read.subagent, read.continued) == ("cursor", "s", "explore", False)
    sender, read = event("claude", **fields, conversation_id="c", subagent_id="7", loop_count=2, status="error")
    assert (sender, read.session, read.subagent, read.continued, read.aborted) == ("cursor", "c", "7", True, True)
    assert event("claude", **fields, timestamp=1, permission_mode="plan")[0] == "claude"


@pytest.mark.parametrize("field", ["timestamp", "generation_id", "loop_count", "agent_id"])
def test_two_events_of_a_kind_are_told_apart(field):
    first, second = (event("codex", hook_event_name="Stop", **{field: value})[1].id for value in (1, 2))
    assert first != second


@pytest.mark.parametrize(
    ("agent", "note", "seconds"),
    [
        ("claude", ".claude/projects/p/memory/a", 585),
        ("claude", ".claude/plans/a", 585),
        ("copilot", ".copilot/session-state/a", 20),
        ("cursor", ".cursor/plans/a", 20),
        ("gemini", ".gemini/tmp/a", 45),
        ("codex", None, 585),
    ],
)
def test_a_hosts_notes_need_no_mandate_and_its_default_timeout_is_kept(found, home, agent, note, seconds):
    host = Host(found("mandates.required = true"), agent).started()
    assert host.deadline == seconds
    assert host.edit(home / f".{agent}/other/a")
    assert not (note and host.edit(home / note))


def test_a_hook_takes_the_options_of_a_check(office, monkeypatch):
    def options(line):
        Host(office, session=line, flags=line.split()).stop(GOOD)
        return seen.pop()

    seen = []
    monkeypatch.setattr(evidence, "cached_or_measured", lambda *args: seen.append(args[1]) or marked(*args))
    given = options("--python=py --jobs 3 --coverage-report c.json --fail-fast --cache --format json")
    assert (str(given.python), given.jobs, str(given.coverage_report)) == ("py", 3, "c.json")
    assert (given.fail_fast, given.cache, options("--no-cache").cache) == (True, True, False)
    usual = options("")
    assert (usual.jobs, usual.cache, usual.fail_fast) == (None, None, False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[]", '.cursor/hooks.json must hold a JSON object, and so must its "hooks".'),
        ('{"hooks": {"stop": {}}}', 'In .cursor/hooks.json, "hooks.stop" must be a list.'),
        (
            '{"b": 0, "a": 1, "a": 2}',
            ".cursor/hooks.json is not plain JSON, with no comments: the key 'a' is there twice.",
        ),
    ],
)
def test_settings_that_cannot_be_added_to_are_left_alone(text, cause):
    with pytest.raises(UsageError) as raised:
        wired("cursor", text)
    assert str(raised.value) == f"{cause} It was left as it is. Fix it, and run the command again."
