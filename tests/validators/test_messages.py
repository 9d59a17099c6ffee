"""What a finding says when a validator goes wrong."""

import json
import re
import tempfile

from office import GOOD


def test_each_trouble(found, screen, tmp_path, monkeypatch, expect):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    scripts = {
        "silent": "exit 2",
        "killed": "echo dying >&2; kill -9 $$",
        "prose": "echo fine",
        "list": "echo []",
        "late": """echo '{"verdict": "PASS"}'; exit 1""",
        "slow": "sleep 9",
        "adds": "touch new.py",
        "edits": "echo more >> post/rates.txt",
        "next": "true",
    }
    commands = {"missing": ["no-such-program"], "own": ["sh", "own.sh"]}
    commands |= {name: ["sh", "-c", script] for name, script in scripts.items()}
    tables = (
        f"[[validators]]\nname = '{name}'\ncommand = {json.dumps(command)}\n" + "timeout = '1s'\n" * (name == "slow")
        for name, command in commands.items()
    )
    report = found("".join(tables), reviewers=()).write(GOOD, {"own.sh": ""}).check()
    for finding in report.findings:
        evidence = re.sub(r"tracegate-rescued-\w+", "rescued", finding.evidence)
        screen.note(f"{finding.code} {finding.path}", finding.reason, evidence, finding.remedy)
    expect(str(screen))
