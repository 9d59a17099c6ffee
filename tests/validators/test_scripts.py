import os
import shlex

import pytest

from tracegate_validation.validators.scripts import Scripts

FILES = {
    "judge": "",
    "app.js": "",
    "notes.txt": "",
    "shop.py": "",
    "check.py": "import shop",
    "tools/check.py": "import json, shop\nfrom rules import strict",
    "tools/rules/strict.py": "from . import words",
    "tools/rules/words.py": "",
    "tools/release.py": "",
}
TOOLS = {"tools/check.py", "tools/rules/strict.py", "tools/rules/words.py"}


@pytest.fixture
def own(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "link").symlink_to("judge")
    scripts = Scripts(tmp_path, os.environ["PATH"])
    return lambda command: {os.path.relpath(path, tmp_path) for path in scripts.of(shlex.split(command))}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("./judge notes.txt", {"judge"}),
        ("./link", {"judge"}),
        ("sh -e judge notes.txt", {"judge"}),
        ("python3 -W error tools/check.py shop.py", TOOLS),
        ("python -m tools.check shop.py", TOOLS),
        ("python check.py", {"check.py"}),
        ("env A=1 timeout 5 python tools/check.py", TOOLS),
        ("uv run check.py shop.py", {"check.py"}),
        ("sh -ec '! grep -q x notes.txt && A=1 ./judge; node app.js'", {"judge", "app.js"}),
        ("python -m mypy shop.py", set()),
        ("python -c 'print(1)' shop.py", set()),
        ("node --check app.js", set()),
        ("bash -n judge", set()),
        ("grep -q x notes.txt", set()),
        ("sh", set()),
    ],
)
def test_what_a_command_runs_is_told_from_what_it_reads(own, command, expected):
    assert own(command) & set(FILES) == expected


def test_files_that_would_take_its_place_or_are_gone_count_too(own):
    assert {"mypy.py", "mypy/__main__.py"} <= own("python -m mypy")
    assert "tools/json.py" in own("python tools/check.py")
    assert "gone" in own("sh gone") & own("timeout 5 ./gone")


@pytest.mark.parametrize(
    ("command", "runs", "words"),
    [
        ("{} judge", True, "python3.12 pypy3 bash dash ksh zsh node deno bun tsx ruby perl php lua Rscript source ."),
        ("{} sh judge", True, "env exec command nice nohup time timeout xargs uv uvx poetry pdm hatch pipenv pipx npx"),
        ("{} sh judge", True, "if then else do ! A=1"),
        ("sh -ec 'cat a {} sh judge'", True, "; && || | &"),
        ("{} judge", False, "node_--check node_-c ruby_-c perl_-c php_-l deno_check deno_lint deno_fmt sh_-n cat"),
    ],
)
def test_each_interpreter_and_wrapper_is_followed(own, command, runs, words):
    assert [word for word in words.split() if ("judge" in own(command.format(word.replace("_", " ")))) != runs] == []
