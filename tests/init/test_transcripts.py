"""What `init` prints and writes, for each kind of project."""

import os
import sys

import pytest

from tracegate.init import gitlab_file, origin
from tracegate.init.environment import Environment
from tracegate.init.gitlab_rules import admit_merge_requests

SOURCE = "--source https://github.com/shop/gate@v1"
ALEMBIC = {
    "db/env.py": "import alembic\n",
    "db/versions/a.py": "op.add_column(Column('a'))\n",
    "conf/alembic.ini": "",
    "post/models.py": "a = Column()\n",
    "post/tables.py": "a = mapped_column()\n",
}
PROJECTS = {
    "django": {"site/manage.py": "import django\n", "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = site.test\n"},
    "alembic": ALEMBIC,
    "flask": ALEMBIC | {"db/env.py": "import alembic, current_app\n", "post/web.py": "def make_app(): pass\n"},
    "server": ALEMBIC | {"db/versions/a.py": "op.alter_column('a')\n"},
}


@pytest.fixture
def bare(found, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    office = found(reviewers=()).write({"tracegate.toml": None, ".python-version": "3.12\n"})
    office.shell("git config user.email dev@example.org")
    return office


def test_questions_and_answers(bare, screen, home, keys, expect):
    bare.write({home / ".ssh/id_rsa.pub": (keys / "ana.pub").read_bytes(), "CLAUDE.md": "", ".gitignore": ".claude"})
    bare.write({"post/a.py": "def f():\n    return 1\n"})
    screen.run(bare, f"init {SOURCE}", typed="\n\nn\nn\nn\nn\ngithub\ny\nana, @bo nobody\n")
    screen.note(bare.shell("cat tracegate.toml .github/workflows/tracegate.yml"))
    screen.run(bare, f"init {SOURCE} --yes --preset strict --approver @eve --dry-run")
    screen.run(bare, f"init {SOURCE} --agent none --ci none --format json")
    expect(str(screen))


def test_gitlab(bare, screen, monkeypatch, expect):
    monkeypatch.setattr("tracegate.commands.init.installed_origin", lambda: None)
    pipeline = "stages: [.pre, build]\njob:\n  script: make\n"
    tangled = "def f(a):\n    return " + " or ".join(["a"] * 10) + "\n"
    bare.write({".gitlab-ci.yml": pipeline, "post/a.py": tangled, "pyproject.toml": "project.requires-python = '<3.9'"})
    screen.run(bare, "init")
    screen.note(bare.shell("sed -n '/^.tracegate-variables/,$p' .gitlab/tracegate.yml"))
    shut = "include: {local: a.yml}\nworkflow:\n  rules: [{when: never}]\n"
    screen.run(bare.write({".gitlab-ci.yml": shut, ".gitlab/tracegate.yml": "tracegate"}), "init")
    expect(str(screen))


@pytest.mark.parametrize("kind", PROJECTS)
def test_the_check_of_migrations(bare, screen, kind, expect):
    note = bare.write(PROJECTS[kind]).data("init", "--preset", "strict", *SOURCE.split())["notes"][0]
    screen.note(note, bare.shell("sed -n '/validators]]/,$p' tracegate.toml"))
    expect(str(screen))


def test_errors(bare, screen, keys, expect):
    def fails(flags, files=None):
        screen.run(bare.write(files or {}), f"init {SOURCE} {flags}".strip())

    fails("--source gate")
    fails("--key missing")
    fails("--key ana --email '\t'")
    fails(f"--key {bare.root}/bad.pub", {"bad.pub": "ssh-rsa A"})
    fails("--ci github", {".github/workflows/tracegate.yml": "on: push\n"})
    fails("--ci gitlab", {".gitlab-ci.yml": b"\xff"})
    fails("--ci none --agent claude", {".claude/settings.json/a": ""})
    bare.shell("rm -r .github .gitlab-ci.yml .claude; ln -s ../home .codex")
    fails("--agent codex")
    bare.commit().write({".gitignore": "tracegate.toml", "tracegate.toml": ""})
    fails("--agent none")
    bare.write({".gitignore": None, "tracegate.toml": bare.policy("review = { capacity = 3 }", ["ana"])})
    fails("--agent none --key bo --email ana@example.org")
    fails("--agent none --approver @bo")
    expect(str(screen))


def test_install_commands(tmp_path_factory, expect):
    project = '[project]\nname = "Po.st"\noptional-dependencies = {test = [], docs = []}\n'
    groups = "[dependency-groups]\ntesting = []\ntests = []\n"
    requirements = ("requirements-dev.txt", "requirements_test.txt", "test-requirements.txt", "requirements/tests.txt")
    layouts = [
        dict.fromkeys(("requirements.txt", "setup.py", *requirements), ""),
        {"pyproject.toml": project + groups},
        {"pyproject.toml": project, "src/a": ""},
        {"pyproject.toml": "[build-system]", ".python-version": "pypy-3.10"},
        {"pyproject.toml": project + "[build-system]\nbuild-backend = 'flit'"},
        {"pyproject.toml": project, "pdm.lock": ""},
        {"pyproject.toml": project, "poetry.lock": "", "src/po_st.py": ""},
        {"pyproject.toml": "[tool.poetry]\nname = 'a-b'\nextras.dev = []", "a_b/c": ""},
        {"pyproject.toml": "[tool.poetry]\npackages = []"},
        {"pyproject.toml": "[tool.poetry]\ndependencies.python = '~3.13.1'"},
        {"pyproject.toml": project + groups, "uv.lock": ""},
        {"pyproject.toml": project, "../uv.lock": "", "../pyproject.toml": f"[tool.uv.workspace]\n{groups}"},
        {"pyproject.toml": "nonsense", "../uv.lock": ""},
    ]
    lines = []
    for files in layouts:
        folder = tmp_path_factory.mktemp("layout") / "app"
        for name, text in ({"../.python-version": "3.12"} | files).items():
            (folder / name).resolve().parent.mkdir(parents=True, exist_ok=True)
            (folder / name).resolve().write_text(text)
        environment = Environment(folder, folder.parent)
        lines += [f"# {', '.join(files)}: Python {environment.python}", *environment.install_commands, ""]
    expect("\n".join(lines))


@pytest.mark.parametrize(
    "condition",
    [
        '$CI_MERGE_REQUEST_ID && $CI_MERGE_REQUEST_IID && $CI_MERGE_REQUEST_EVENT_TYPE == "detached"',
        "$CI_MERGE_REQUEST_SOURCE_BRANCH_NAME == $CI_COMMIT_REF_NAME && $CI_COMMIT_REF_NAME",
        "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME == $CI_DEFAULT_BRANCH && $CI_DEFAULT_BRANCH == 'main'",
        "$CI_OPEN_MERGE_REQUESTS && $CI_COMMIT_REF_PROTECTED == 'false'",
        "$CI_COMMIT_TAG == null && $CI_COMMIT_REF_NAME != $CI_DEFAULT_BRANCH",
        "$CI_PIPELINE_SOURCE =~ /^MERGE/i && $CI_PIPELINE_SOURCE !~ /^MERGE/ && $UNSET =~ /^$/",
        "$UNSET && $UNSET || $CI_DEFAULT_BRANCH || $CI_DEFAULT_BRANCH",
        "!($UNSET || $UNSET) && ($CI_DEFAULT_BRANCH)",
    ],
)
def test_gitlabs_conditions_are_evaluated_as_for_a_merge_request(condition):
    assert admit_merge_requests(["no rule", {"if": "$A =="}, {"if": "$A =~ /(/"}, {"if": condition}])
    assert not admit_merge_requests([{"if": f"!({condition})"}, {"if": f"({condition}) && $UNSET"}])


@pytest.mark.parametrize(
    ("pipeline", "all_run"),
    [
        ("a: {script: x, only: [merge_requests]}\n.b: {script: x}\nvariables: {A: b}", True),
        ("a: {extends: x, rules: [{when: always}]}", True),
        ("a: {trigger: x, only: [merge_requests]}\nb: {trigger: x}", False),
        ("a: {script: x, only: [merge_requests]}\nb: {extends: x}", False),
    ],
)
def test_jobs_that_would_miss_the_merge_request_pipeline_are_found(pipeline, all_run):
    assert gitlab_file.all_jobs_run_on_merge_requests(pipeline) is all_run


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("git+https://me:pw@a.test:8443/b/c.git/", "a.test:8443"),
        ("ssh://git@a.test:22/b/c", "a.test"),
        ("git@a.test:b/c.git", "a.test"),
    ],
)
def test_any_spelling_of_the_gates_address_gives_one_that_ci_can_fetch(url, host):
    found = origin.named_origin(f"{url}@v1")
    assert (found.requirement, found.action) == (f"git+https://{host}/b/c.git@v1", None)
