"""The real clients drive the hooks. docs/agents.md says how to install them and run this."""

import json
import os
from pathlib import Path

import pytest

from hooks.clients.real import CLIENTS
from hooks.clients.story import play

# Read now, since each test starts without the gate's variables.
PROGRAMS = os.environ.get("TRACEGATE_TEST_CLIENTS")
RECORD = os.environ.get("TRACEGATE_TEST_RECORD")


@pytest.mark.skipif(not PROGRAMS, reason="TRACEGATE_TEST_CLIENTS does not name the folder of the clients' programs")
@pytest.mark.parametrize("name", CLIENTS)
def test_a_real_client_is_blocked_released_and_stopped_by_a_new_policy(name, project, tmp_path):
    client = CLIENTS[name](project, Path(PROGRAMS).absolute(), tmp_path)
    play(project, client)
    if RECORD:
        lines = (json.dumps({"run": number, **call}) for number, run in enumerate(client.runs) for call in run)
        Path(__file__).with_name("recordings").joinpath(f"{name}.jsonl").write_text("\n".join([*lines, ""]))
