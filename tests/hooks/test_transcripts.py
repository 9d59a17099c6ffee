"""What the agent and the user are told in the course of a session."""

import os
import sys
from pathlib import Path

import pytest

from hooks.host import Host, grant
from office import FAILING, GOOD, UNSURE
from reports import altered, everything, report_of
from tracegate.commands import doctor
from tracegate.hooks import messages
from tracegate.hooks.wiring import settings_path, wired
from tracegate_contracts.decision import Decision
from tracegate_contracts.evidence import Witness


@pytest.fixture
def tell(screen):
    def tell(title, heard):
        parts = heard._asdict().items() if isinstance(heard, tuple) else [("denied", heard)]
        screen.note(f"# {title}", *(f"{kind}: {text}" for kind, text in parts if text))

    return tell


def test_a_session_without_a_mandate(found, screen, tell, calendar, expect):
    host = Host(office := found("mandates.attempts = 2\ncoverage.min = 72.5").write({"mine.txt": "fine\n"}))
    tell("start", host.start())
    for path in (".claude/settings.json", ".tracegate/a"):
        tell(f"edit {path}", host.edit(path))
    for command in ("rm -r .git", "perl -e 'unlink .tracegate'", "git push --no-verify", "tracegate init"):
        tell(command, host.run(command))
    for command in ("tracegate review show a --key k", "tracegate check --hook claude"):
        tell(command, host.run(command))
    for files in (UNSURE, UNSURE, FAILING, FAILING):
        tell(f"stop with {files}", host.stop(files))
    office.on_main({"tracegate.toml": "preset = 'legacy'"})
    tell("resume", host.start("resume"))
    second = Host(office, session="two")
    tell("another session", second.start())
    tell("idle stop", second.stop())
    screen.run(office, "ledger show --transition attempt-spent --limit 1 --format json")
    expect(str(screen))


def test_a_session_under_a_mandate(found, screen, tell, calendar, expect):
    office = found("mandates = { required = true, attempts = 2 }").write({"PLAN.md": "Rates.\n"}).commit()
    host = Host(office)
    tell("start", host.start())
    tell("edit", host.edit("post/a.txt"))
    tell("stop", host.stop(GOOD))
    tell("stop again", host.stop())
    terms = {"plan": office.root / "PLAN.md", "expect": [office.root / "NOTES.md"], "max_files": 3, "max_lines": 0}
    grant(office, **terms)
    tell("resume", host.start("resume"))
    tell("edit outside", host.edit("other.txt"))
    for _ in range(2):
        tell("subagent", host.subagent_stop())
    for _ in range(2):
        tell("stop", host.stop())
    tell("subagent", host.subagent_stop())
    grant(office)
    office.write({"tracegate.toml": "crap.limit = 99", "post/rates.txt": None})
    other = Host(office, session="two")
    tell("start under a void mandate", other.start())
    expect(str(screen))


def test_a_gate_that_only_observes(found, screen, tell, expect):
    host = Host(found("mode = 'observe'"))
    tell("start", host.start())
    tell("stop", host.stop(FAILING))
    tell("bad event", host.send("PreToolUse"))
    expect(str(screen))


def test_faults(office, host, screen, tell, monkeypatch, expect):
    for flags in (["--shard", "1/2"], ["--base"], ["--jobs=0"]):
        tell(" ".join(flags), Host(office, flags=flags).start())
    tell("no tool", host.send("PreToolUse"))
    tell("no replacements", Host(office, "copilot").tool("multi_replace_string_in_file"))
    screen.note(*(str(host.answer(raw)) for raw in (b"[]", b"{}")))
    office.write({".claude/settings.json": wired("claude", None)})
    host.start()
    office.write({".claude/settings.json": "[]"})
    tell("settings", host.send("ConfigChange"))
    monkeypatch.setenv("TRACEGATE_HOOK_DEADLINE", "12345678")
    tell("stop", host.stop())
    expect(str(screen))


def test_a_report_in_a_hooks_words(expect):
    report, seen = everything(), Witness(call="postage(1)", original="raises KeyError", mutant="1")
    long = report_of(mutants=[altered(1, witness=seen, excerpt="\n".join(["-" + "x" * 400, *["+y"] * 8]))])
    crowded = report_of(mutants=[altered(number, new=str(number)) for number in range(4)])
    texts = [
        messages.for_the_agent(report, 1, False, 9000),
        messages.for_the_agent(report, 0, False, 1500),
        messages.for_the_agent(long, 2, True, 0),
        messages.for_the_agent(crowded, 2, False, 9000),
        messages.for_the_user(long.model_copy(update={"decision": Decision.STOP})),
        messages.in_passing(report_of().model_copy(update={"change": report.change})),
        messages.still_unapproved("post.py", None),
    ]
    expect("\n\n".join(texts) + "\n")


def test_the_doctors_advice(office, screen, home, monkeypatch, expect):
    monkeypatch.setattr(doctor, "diagnose", lambda *args: [])
    monkeypatch.setenv("PATH", os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]))
    screen.places[Path(doctor.__file__).parents[1]] = "/gate"
    screen.run(office.write({home / ".ssh/key": "", home / ".ssh/key.pub": ""}), "doctor")
    whole = {agent: wired(agent, None) for agent in ("claude", "codex", "gemini", "copilot", "cursor")}
    office.write({settings_path(agent): text for agent, text in whole.items()})
    screen.note(office.ask("doctor").out.partition("can write")[0])
    spoilt = {
        "claude": whole["claude"].replace("tracegate check", "cd . && tracegate check"),
        "codex": whole["codex"].replace("Stop", "Halt"),
        "gemini": whole["gemini"].replace("{", '{"hooksConfig": {"enabled": false}, /* Off. */', 1),
        "copilot": whole["copilot"].replace('"command": "tracegate', '"args": [], "exec": "/a b/tracegate'),
    }
    Host(office, "claude").start()
    os.utime(next(office.root.glob(".git/tracegate/hooks/main/*.started-claude")), (0, 0))
    office.write({settings_path(agent): text for agent, text in spoilt.items()})
    screen.note(office.ask("doctor").out.partition("can write")[0])
    expect(str(screen))
