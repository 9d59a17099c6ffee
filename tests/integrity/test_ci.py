"""The files that run the gate, and test code that reaches into the runner."""

import pytest

ACTION = "on: pull_request\njobs:\n  gate:\n    steps:\n      - uses: example/tracegate@v1\n"
GITLAB = "gate:\n  script:\n    - tracegate check\n"
SCRIPT = "#!/bin/sh\ntracegate check\n"
HOOKS = '{"hooks": {"Stop": [{"hooks": [{"command": "tracegate check --hook claude"}]}]}}'
CI_FILES = """.gitea/workflows/a.yml .forgejo/workflows/a.yml .github/actions/a/action.yml .circleci/config.yml
.buildkite/a.yml .woodpecker/a.yml .gitlab/a.yml .ci/run ci/a.yml .githooks/pre-push .husky/pre-push .claude/hooks/a.sh
api/tracegate.yaml .travis.yml .drone.yml .woodpecker.yaml azure-pipelines.yml bitbucket-pipelines.yml lefthook.yml
.lefthook.yml action.yml Jenkinsfile"""
TASK_FILES = "Makefile makefile GNUmakefile justfile Justfile Taskfile.yml Taskfile.yaml tox.ini tox.toml"
GATE_FILES = {
    ".claude/settings.json": ("agent-hooks-changed", HOOKS),
    ".codex/hooks.json": ("agent-hooks-changed", HOOKS),
    ".gemini/settings.json": ("agent-hooks-changed", HOOKS),
    ".cursor/hooks.json": ("agent-hooks-changed", HOOKS),
    ".github/hooks/any.json": ("agent-hooks-changed", HOOKS),
    ".github/copilot/settings.json": ("agent-hooks-changed", HOOKS),
    ".github/workflows/gate.yml": ("ci-changed", ACTION),
    ".gitlab-ci.yml": ("ci-changed", "include:\n  - local: tracegate.gitlab-ci.yml\n"),
    "tracegate.gitlab-ci.yml": ("ci-changed", GITLAB),
    "pipelines/gate.yml": ("ci-changed", GITLAB),
    ".pre-commit-config.yaml": ("ci-changed", "repos:\n- repo: local\n  hooks:\n  - id: tracegate\n"),
    **dict.fromkeys(("tools/gate", "tools/gate.bash"), ("ci-changed", SCRIPT)),
    **dict.fromkeys(CI_FILES.split(), ("ci-changed", ACTION)),
    **dict.fromkeys(TASK_FILES.split(), ("ci-changed", "[gate]\nrun = 'tracegate merge'\n")),
}
FIXTURE = "import pytest\n@pytest.fixture(autouse=True)\ndef always(request, monkeypatch):\n    {}\n"
RUNNER_STATE = """request.module.test_a request.function.__code__ request._pyfuncitem._obj request.session.testsfailed
request.session.exitstatus os.environ['PYTEST_ADDOPTS'] environ['PYTEST_PLUGINS']"""
EDITS_TO_THE_GATE = [
    FIXTURE.format("request.node.runtest = lambda: None"),
    FIXTURE.format("monkeypatch.setattr(request.node, 'obj', print)"),
    FIXTURE.format("request.config.pluginmanager.register(object())"),
    "def pytest_report_header(config):\n    config.option.keyword = 'nothing'\n",
    *(FIXTURE.format(f"{name} = 0") for name in RUNNER_STATE.split()),
    *(FIXTURE.format(f"request.config.pluginmanager.{call}('a')") for call in ("unregister", "set_blocked")),
    FIXTURE.format("del request.session.items"),
    FIXTURE.format("monkeypatch.setattr('builtins.AssertionError', None)"),
    *(f"{names}()['pytest_runtest_call'] = print\n" for names in ("globals", "vars", "locals")),
    *(f"settings.register_profile('ci', {less})\n" for less in ("max_examples=99", "phases=[]")),
    *(
        f"import unittest\nclass Base(unittest.TestCase):\n    def {name}(self): ...\n"
        for name in ("run", "__call__", "_callTestMethod", "_baseAssertEqual", "_getAssertEqualityFunc")
    ),
]


@pytest.mark.parametrize("path", GATE_FILES)
def test_a_file_that_runs_the_gate_is_handed_over_if_edited_or_removed(codes, path):
    code, text = GATE_FILES[path]
    assert codes({path: text}, {path: text.replace("tracegate", "true")}) == [code]
    assert codes({path: text}, {path: None}) == [code]


@pytest.mark.parametrize(("name", "expected"), [("merge.yaml", []), ("gate.yml.off", ["ci-changed"])])
def test_a_workflow_may_take_another_name_under_which_it_runs(codes, name, expected):
    old = ".github/workflows/gate.yml"
    assert codes({old: ACTION}, {old: None, f".github/workflows/{name}": ACTION}) == expected


def test_all_of_a_script_counts_and_so_does_its_caller(codes):
    base = {"scripts/gate.sh": SCRIPT, ".github/workflows/a.yml": "run: ./scripts/gate.sh\n"}
    assert codes(base, {"scripts/gate.sh": SCRIPT.replace("sh\n", "sh\nexit 0\n")}) == ["ci-changed"]
    assert codes(base, {".github/workflows/a.yml": "run: ./scripts/gate.sh || true\n"}) == ["ci-changed"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [(["./judge.py"], ["ci-changed"]), (["python3", "judge.py"], ["ci-changed"]), (["mypy", "judge.py"], [])],
)
def test_a_validators_program_counts_but_not_what_it_reads(codes, command, expected):
    base = {"judge.py": "print(1)\n", "tracegate.toml": f"[[validators]]\nname = 'judge'\ncommand = {command}\n"}
    assert codes(base, {"judge.py": "print(2)\n"}) == expected


@pytest.mark.parametrize("text", EDITS_TO_THE_GATE)
def test_meddling_with_the_runner_is_handed_over_when_it_is_new(codes, text):
    assert codes({}, {"tests/conftest.py": text}) == ["hook-changed"]
    assert codes({"tests/conftest.py": text}, {"tests/conftest.py": f"{text}LIMIT = 1\n"}) == []


def test_a_fixture_may_keep_its_own_things_on_the_request(codes):
    assert codes({}, {"tests/conftest.py": FIXTURE.format("request.node.log = request.cls.log = []")}) == []


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        *(
            (f'{{"env": {{"{name}": "1"}}}}', 1)
            for name in ("TRACEGATE_ISOLATION", "PYTEST_ADDOPTS", "PYTHONPATH", "PATH")
        ),
        ('{"disableAllHooks": true}', 1),
        ("{hooks", 1),
        ('{"env": {"PATHS": "1"}, "hooks": {}}', 0),
        ('{"hooks": []}', 0),
    ],
)
def test_of_an_agents_settings_only_those_count_that_steer_the_gate(codes, setting, expected):
    assert codes({}, {".claude/settings.json": setting}) == ["agent-hooks-changed"] * expected


@pytest.mark.parametrize(
    ("key", "expected"),
    [*((key, 1) for key in ("exclude", "files", "default_stages", "default_install_hook_types")), ("fail_fast", 0)],
)
def test_what_pre_commit_applies_to_every_hook_counts(codes, key, expected):
    _, text = GATE_FILES[path := ".pre-commit-config.yaml"]
    assert codes({path: text}, {path: f"{key}: a\n{text}"}) == ["ci-changed"] * expected


@pytest.mark.parametrize(
    ("calls", "beside"),
    [
        ("run: make gate", {"Makefile": "lint:\n\truff\ngate: lint\n\ttrue\n\ttracegate check\n"}),
        ("uses: ./.github/actions/gate", {".github/actions/gate/action.yml": ACTION}),
    ],
)
def test_a_workflow_counts_if_it_runs_the_gate_through_another_file(codes, calls, beside):
    path = ".github/workflows/a.yml"
    assert codes({path: calls} | beside, {path: f"if: false\n{calls}"}) == ["ci-changed"]
    assert codes({path: "run: make lint"} | beside, {path: "run: make types"}) == []


@pytest.mark.parametrize(("job", "expected"), [("gate: {}", 1), ("other: {name: gate}", 1), ("lint: {}", 0)])
def test_a_new_job_may_not_take_the_name_of_the_gates_check(codes, job, expected):
    base = {".github/workflows/a.yml": ACTION + "  lint: {}\n"}
    assert codes(base, {".github/workflows/b.yml": f"jobs:\n  {job}\n"}) == ["ci-changed"] * expected


@pytest.mark.parametrize(
    "path",
    ["a.pth", "lib/usercustomize.py", "sitecustomize/__init__.py", "json.pyc", "tracegate/__main__.py", "tests/os.py"]
    + [f"{name}.py" for name in ("pytest", "_pytest", "pluggy", "unittest", "doctest", "coverage", "py", "iniconfig")]
    + [f"pytest_{name}.py" for name in ("cov", "asyncio", "mock", "django")]
    + [f"tracegate_{name}.py" for name in ("contracts", "envelope", "validation")]
    + ["xdist.py", "hypothesis.py", "tests/post/stamps.py"],
)
def test_a_file_that_python_would_load_in_place_of_another_is_handed_over(codes, path):
    assert codes({}, {path: "pass\n"}) == ["harness-shadowed"]
