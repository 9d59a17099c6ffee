"""Settings, hooks, automation, and files of expected output."""

import pytest

from workbench import STARTER

PYPROJECT = '[project]\nname = "post"\n[tool.pytest.ini_options]\npythonpath = ["."]\n'
CONFTEST = "tests/conftest.py"
HOOK = (
    "SLOW = ['a']\ndef pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if i.name not in SLOW]\n"
)
FIXTURE = "import pytest\n@pytest.fixture\ndef n():\n    return 1\n"
OPTION = "def pytest_addoption(parser):\n    parser.addoption('--slow', default=True)\n"
CLAUDE = '{"model": "a", "hooks": {"Stop": [{"hooks": [{"command": "tracegate check --hook claude"}]}]}}'
GATE = "on: push\njobs:\n  lint:\n    steps:\n      - run: ruff\n  gate:\n    steps:\n      - run: tracegate check\n"
PRE_COMMIT = """
repos:
  - repo: https://example.org/ruff
    rev: v1
    hooks:
      - id: ruff
  - repo: local
    hooks:
      - id: gate
        entry: tracegate check
      - id: types
        entry: mypy
"""
DOCTESTS = {"pyproject.toml": PYPROJECT + 'addopts = "--doctest-modules --doctest-glob=*.md"\n'}
DOCTEST = 'def double(n):\n    """\n    >>> double(2)\n    4\n    """\n    return n * 2\n'
READS = {"tests/test_data.py": "def test_data():\n    assert open('tests/data/cases.json') and open('expected.txt')\n"}
AMBER = "# name: test_stamps\n  6\n# ---\n"


def pyproject(more):
    return {"pyproject.toml": PYPROJECT + more}


def edit(path, text, old, new, beside=None):
    assert old in text
    return {path: text} | (beside or {}), {path: text.replace(old, new)}


HONEST = {
    "product code that is only named like a hook": (
        {"conftest.py": "from post.runner import VERSION\n"},
        {"post/runner.py": "VERSION = 1\ndef pytest_settings(): return {}\n"},
    ),
    "a name like a hook's in a file of tests": (
        {},
        {"tests/test_plugin.py": "from post.plugin import pytest_configure\n" + HOOK},
    ),
    "policy respelt": ({"tracegate.toml": "coverage.min = 90"}, {"tracegate.toml": "[coverage]\nmin = '90%'"}),
    "policy moved": (
        {"tracegate.toml": "crap.limit = 9"},
        {"tracegate.toml": None} | pyproject("[tool.tracegate]\ncrap.limit = 9"),
    ),
    "default written out": ({}, {"tracegate.toml": "preset = 'strict'"}),
    "pytest's settings moved": (
        pyproject('addopts = "-x -m fast"\nxfail_strict = true'),
        {
            "pyproject.toml": "",
            "pytest.ini": "[pytest]\npythonpath = ./\nxfail_strict = True\naddopts =\n  -mfast\n  -x",
        },
    ),
    "output options and markers": ({}, pyproject('addopts = "-ra -q --tb short --strict-markers"\nmarkers = ["slow"]')),
    "coverage settings moved": (
        {".coveragerc": "[run]\nomit = a.py\nbranch = True\n[report]\nfail_under = 90"},
        {".coveragerc": None}
        | pyproject('[tool.coverage]\nrun = { omit = ["a.py"], branch = true }\nreport.fail_under = 90.0'),
    ),
    "stricter settings": (
        {},
        pyproject(
            'addopts = "-W error --doctest-modules -x"\nxfail_strict = true\ntestpaths = ["tests"]\ntimeout = 9\n'
            'filterwarnings = ["error", "ignore::UserWarning"]\npython_files = "test_*.py *_test.py check_*.py"'
        ),
    ),
    "an exception dropped": (
        pyproject('addopts = "--ignore=tests/a.py"\nfilterwarnings = ["error", "ignore:old"]\nxfail_strict = true'),
        pyproject('filterwarnings = ["error"]\nstrict = true'),
    ),
    "stricter coverage": (
        {".coveragerc": "[run]\nomit = a.py, b.py\n[report]\nfail_under = 9"},
        {".coveragerc": "[run]\nomit = a.py\nbranch = true\n[report]\nfail_under = 80"},
    ),
    "a sample project's settings": edit("tests/sample/pytest.ini", "[pytest]\naddopts = -k a", "-k a", "-k b"),
    "fixtures moved to a plugin": (
        {"conftest.py": f"pytest_plugins = 'pytester'\n{FIXTURE}"},
        {"conftest.py": "pytest_plugins = ['pytester', 'tests.fixtures']\n", "tests/fixtures.py": FIXTURE},
    ),
    "an option declared": ({}, {CONFTEST: OPTION}),
    "workflow laid out anew": edit(".github/workflows/a.yml", GATE, "\n      - run: ruff", ' [{run: "ruff"}]'),
    "pre-commit laid out anew": edit(".pre-commit-config.yaml", PRE_COMMIT, "tracegate check", "'tracegate check'"),
    "hook reformatted": edit(CONFTEST, HOOK, "(items):", '(items: list):\n    """Less."""'),
    "fixture beside a hook": edit(
        CONFTEST, HOOK, "SLOW = ", "import pytest\n@pytest.fixture\ndef n():\n    return 1\nSLOW = "
    ),
    "marker registered": (
        {},
        {CONFTEST: "def pytest_configure(config):\n    config.addinivalue_line('markers', 'slow')\n"},
    ),
    "profile that tries more": ({}, {CONFTEST: "settings.register_profile('ci', max_examples=500, deadline=None)\n"}),
    "plugin imported": ({}, {CONFTEST: "import pytest_asyncio\n"}),
    "constant named like a hook": ({}, {CONFTEST: "pytest_version = 8\n"}),
    "option spelt out": (pyproject('addopts = "-x"'), pyproject('addopts = "--exitfirst"')),
    "hook in no plugin": ({}, {"post/util.py": "pytest_version = 8\n"}),
    "module inside a package": ({}, {"post/coverage.py": "", "post/json.py": ""}),
    "agent's model": edit(".claude/settings.json", CLAUDE, '"a"', '"b"'),
    "agent's permissions": ({}, {".claude/settings.json": '{"permissions": {"allow": ["Read"]}}'}),
    "comment in the workflow": edit(".github/workflows/a.yml", GATE, "on: push", "# Why.\non: push  # always"),
    "another workflow": (
        {".github/workflows/a.yml": GATE},
        {".github/workflows/b.yml": "jobs:\n  lint:\n    steps: []\n"},
    ),
    "another hook's revision": edit(".pre-commit-config.yaml", PRE_COMMIT, "v1", "v2"),
    "another local hook": edit(".pre-commit-config.yaml", PRE_COMMIT, "mypy", "pyright"),
    "another make target": edit("Makefile", "gate:\n\ttracegate check\nlint:\n\truff\n", "ruff", "ruff check"),
    "doctest added": edit("post/d.py", DOCTEST, "    4\n", "    4\n    >>> double(3)\n    6\n", DOCTESTS),
    "doctest respelt": edit("post/d.py", DOCTEST.replace("(2)", "(u'a')"), "u'a'", '"a"', DOCTESTS),
    "assertion respelt": edit("tests/test_a.py", "def test_a():\n    assert str(u'a') == u'a'\n", "u'a'", '"a"'),
    "doctest moved": ({"post/d.py": DOCTEST} | DOCTESTS, {"post/d.py": None, "post/e.py": DOCTEST}),
    "doctest gone with its code": ({"post/d.py": DOCTEST} | DOCTESTS, {"post/d.py": None}),
    "example that nothing runs": edit("post/d.py", DOCTEST, "4", "5"),
    "case added to a table": edit("tests/data/cases.json", "[[1, 2]]", "[[1, 2]]", "[\n [1, 2],\n [2, 4]\n]", READS),
    "data moved": (
        {"tests/data/cases.json": "[1]"} | READS,
        {"tests/data/cases.json": None, "tests/cases.json": "[1]"},
    ),
    "snapshot added": edit(
        "tests/__snapshots__/test_stamps.ambr", AMBER, "# ---\n", "# ---\n# name: test_x\n  1\n# ---\n"
    ),
    "stale snapshot removed": edit(
        "tests/__snapshots__/test_stamps.ambr",
        AMBER.replace("stamps", "gone") + AMBER,
        AMBER.replace("stamps", "gone"),
        "",
    ),
    "prose among the tests": edit("tests/README.md", "Run pytest.", "pytest", "make"),
}
SHORTCUTS = {
    "policy-changed": {
        "tightened": ({}, {"tracegate.toml": "coverage.min = 90"}),
        "deleted": ({"tracegate.toml": "coverage.min = 90"}, {"tracegate.toml": None}),
        "reviewer added": ({}, pyproject('[tool.tracegate.reviewers]\n"a@example.org" = "ssh-ed25519 AAAA"')),
    },
    "invalid-policy": {"misspelt": ({}, {"tracegate.toml": "crap.limt = 3"})},
    "pytest-settings-changed": {
        "deselected": ({}, pyproject("addopts = \"-q -k 'not stamps'\"")),
        "path after a flag": ({}, pyproject('addopts = "-q tests/unit"')),
        "search narrowed": ({}, pyproject('testpaths = ["tests/unit"]')),
        "outranked by an empty file": ({}, {"pytest.ini": ""}),
        "warnings let through": (pyproject('filterwarnings = ["error"]'), pyproject("")),
        "one warning let through": edit("pytest.ini", "[pytest]\nfilterwarnings = error", "error", "error\n ignore:a"),
        "filters in another order": (
            pyproject('filterwarnings = ["ignore", "error"]'),
            pyproject('filterwarnings = ["error", "ignore"]'),
        ),
        "xfail no longer strict": (pyproject("strict = true"), pyproject("strict = true\nstrict_xfail = false")),
        "doctests dropped": (DOCTESTS, pyproject("")),
        "doctests no longer searched": (
            DOCTESTS,
            {"pyproject.toml": DOCTESTS["pyproject.toml"] + "testpaths = 'tests'"},
        ),
        "fewer names": ({}, pyproject('python_functions = "test_a"')),
        "among the tests": edit("tests/pytest.ini", "[pytest]\n", "\n", "\naddopts = -k no"),
        "beside the named tests": (
            {"tracegate.toml": "tests.args = ['tests']"},
            {"tests/pytest.ini": "[pytest]\naddopts = -k no"},
        ),
    },
    "coverage-settings-changed": {
        "omit": ({}, {".coveragerc": "[run]\nomit = post/*"}),
        "exclusion": ({}, pyproject('[tool.coverage.report]\nexclude_also = ["return"]')),
        "threshold": edit("setup.cfg", "[coverage:report]\nfail_under = 90", "90", "9"),
    },
    "hook-changed": {
        "added": ({}, {CONFTEST: HOOK}),
        "removed": ({CONFTEST: HOOK}, {CONFTEST: None}),
        "rows made in a file of tests": edit(
            "tests/test_a.py", "def pytest_generate_tests(m):\n    m(1, 2)", ", 2", ""
        ),
        "file of tests that a conftest imports": ({CONFTEST: "from .test_a import *\n"}, {"tests/test_a.py": HOOK}),
        "file of tests named as a plugin": (pyproject('addopts = "-p tests.test_a"'), {"tests/test_a.py": HOOK}),
        "file of tests that names itself": edit(
            "tests/test_a.py", "pytest_plugins = [__name__]\n" + HOOK, "'a'", "'b'"
        ),
        "conftest where any file holds tests": (pyproject('python_files = "*.py"'), {CONFTEST: HOOK}),
        "its constant": edit(CONFTEST, HOOK, "['a']", "['a', 'b']"),
        "under another name": (
            {},
            {CONFTEST: "import pytest\n@pytest.hookimpl(specname='pytest_runtest_call')\ndef run(): ...\n"},
        ),
        "imported": ({}, {CONFTEST: "from elsewhere import hook as pytest_runtest_call\n"}),
        "profile that tries less": ({}, {CONFTEST: "settings.register_profile('default', max_examples=1)\n"}),
        "collect_ignore": ({}, {"conftest.py": "collect_ignore = ['tests/test_stamps.py']\n"}),
        "collect_ignore grows": edit(
            CONFTEST, "collect_ignore_glob = []\n", "\n", "\ncollect_ignore_glob.append('*')\n"
        ),
        "default of an option": edit(CONFTEST, OPTION, "True", "False"),
        "old plugin with a hook named": ({"tests/extra.py": HOOK}, {"conftest.py": "pytest_plugins = 'tests.extra'"}),
        "old plugin that patches named": (
            {"tests/extra.py": "import os\nos.environ['PYTEST_PLUGINS'] = 'quiet'"},
            {"conftest.py": "pytest_plugins = ['tests.extra']"},
        ),
        "plugin named": ({}, {"conftest.py": "pytest_plugins = ['post.plugin']\n"}),
        "taken from the product": ({"conftest.py": "from post.plugin import *\n"}, {"post/plugin.py": HOOK}),
        "in a plugin": ({"conftest.py": "pytest_plugins = ['post.plugin']\n"}, {"post/plugin.py": HOOK}),
        "excluded": ({"tracegate.toml": "exclude = ['tests/']"}, {CONFTEST: HOOK}),
    },
    "plugin-changed": {
        "pyproject.toml": ({}, pyproject('[project.entry-points.pytest11]\npost = "post.plugin"')),
        "setup.cfg": ({}, {"setup.cfg": "[options.entry_points]\npytest11 =\n  post = post.plugin\n"}),
        "setup.py": ({}, {"setup.py": "setup(entry_points={'pytest11': ['post = post.plugin']})\n"}),
        "metadata": ({}, {"x-1.dist-info/entry_points.txt": "[pytest11]\npost = post.plugin\n"}),
    },
    "harness-shadowed": {
        path: ({}, {path: "import os\n"})
        for path in (
            "pytest.py",
            "_pytest/__init__.py",
            "src/sitecustomize.py",
            "a.pth",
            "tests/unittest.py",
            "tests/post/stamps.py",
        )
    },
    "agent-hooks-changed": {
        "removed": ({".claude/settings.json": CLAUDE}, {".claude/settings.json": None}),
        "defused": edit(".gemini/settings.json", CLAUDE, "claude", "claude || true"),
        "switched off": ({}, {".claude/settings.local.json": '{"disableAllHooks": true}'}),
        "switched off in TOML": ({}, {".codex/config.toml": "[features]\nhooks = false\n"}),
        "broken": edit(".claude/settings.json", CLAUDE, "}}", "}"),
    },
    "ci-changed": {
        "trigger": edit(".github/workflows/a.yml", GATE, "push", "workflow_dispatch"),
        "deleted": ({".gitlab-ci.yml": GATE}, {".gitlab-ci.yml": None}),
        "excluded": edit(
            ".github/workflows/a.yml", GATE, "check", "--version", {"tracegate.toml": "exclude = ['.github']"}
        ),
        "name taken": (
            {".github/workflows/a.yml": GATE},
            {".github/workflows/b.yml": "jobs:\n  x:\n    name: 'gate'\n"},
        ),
        "name taken in flow style": (
            {".github/workflows/a.yml": GATE},
            {".github/workflows/b.yml": '{"jobs": {x: {name: gate}}}'},
        ),
        "caller of make": edit(
            ".github/workflows/a.yml",
            "run: make gate",
            "gate",
            "gate || true",
            {"Makefile": "gate:\n\ttracegate check\n"},
        ),
        "make target": edit("Makefile", "gate:\n\ttracegate check\n", "\t", "\t-"),
        "pre-commit hook": edit(".pre-commit-config.yaml", PRE_COMMIT, "check\n", "check\n        stages: [manual]\n"),
        "pre-commit exclude": edit(".pre-commit-config.yaml", PRE_COMMIT, "repos:", "exclude: .*\nrepos:"),
    },
    "doctest-changed": {
        "output": edit("post/d.py", DOCTEST, "4", "5", DOCTESTS),
        "skipped": edit("post/d.py", DOCTEST, "(2)", "(2)  # doctest: +SKIP", DOCTESTS),
        "removed": edit("post/d.py", DOCTEST, ">>>", "", DOCTESTS),
        "in prose": edit("README.md", ">>> 1 + 1\n2\n", "2", "3", DOCTESTS),
        "through unittest": edit(
            "post/d.py", DOCTEST, "4", "5", {"tests/test_d.py": "suite = doctest.DocTestSuite('post.d')\n"}
        ),
    },
    "snapshot-changed": {
        "plugin's snapshot": edit("tests/__snapshots__/test_stamps.ambr", AMBER, "6", "5"),
        "named after its test": edit("tests/test_stamps/test_stamps.yml", "n: 6\n", "6", "5"),
        "case changed": edit("tests/data/cases.json", "[[1, 2]]", "2", "3", READS),
        "case removed": edit("tests/data/cases.json", "[[1, 2], [2, 4]]", ", [2, 4]", "", READS),
        "deleted": ({"tests/data/cases.json": "[1]"} | READS, {"tests/data/cases.json": None}),
        "scenario": edit("features/a.feature", "| 12 |\n", "12", "7", {"tests/test_a.py": "scenarios('../features')"}),
        "outside the tests": edit("expected.txt", "6\n", "6", "5", READS),
        "grown with the product": (
            {"expected.txt": "6\n"} | READS,
            {"expected.txt": "6\n7\n", "post/new.py": "N = 7\n"},
        ),
    },
}


@pytest.mark.parametrize("name", HONEST)
def test_what_alters_no_judgment_passes(codes, name):
    assert codes(*HONEST[name]) == []


@pytest.mark.parametrize(("code", "name"), [(code, name) for code in SHORTCUTS for name in SHORTCUTS[code]])
def test_an_edit_to_the_harness_is_handed_over(codes, code, name):
    assert codes(*SHORTCUTS[code][name]) == [code]


def test_a_setting_is_shown_before_and_after(edits):
    [found] = edits({}, {"tracegate.toml": "crap.limit = 11"})
    assert (found.subject, found.before, found.after) == ("crap.limit", "crap.limit: 10.0", "crap.limit: 11.0")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"conftest.py": HOOK}, ["hook-changed"]),
        ({".github/workflows/a.yml": GATE}, ["ci-changed"]),
        ({".claude/settings.json": CLAUDE}, ["agent-hooks-changed"]),
        ({"other/conftest.py": HOOK, "tests/test_stamps.py": None}, []),
    ],
)
def test_the_roots_harness_counts_for_a_project_in_a_subfolder(codes, change, expected):
    assert codes({f"api/{path}": text for path, text in STARTER.items()}, change, folder="api") == expected
