"""What a reviewer is shown of each kind of edit."""

import pytest

from tracegate_validation.integrity.display import difference, excerpt, some

RATE = "def rate(grams):\n    return 5{}\n"
TEST = "from post.stamps import stamps\n\n\ndef test_stamps():\n    # Three letters.\n    {}\n"
DOCTEST = 'class Box:\n    def size(self):\n        """\n        >>> 1 + 1\n        {}\n        """\n'
WORKFLOW = "jobs:\n  gate:\n    steps:\n      - run: tracegate check{}\n"
# Each has the file, its text before and after, and then the code, the subject, the line and both excerpts.
SHOWN = [
    ("post/rate.py", RATE.format(""), RATE.format("  # pragma: no cover"),
     "new-pragma", "post/rate.py::rate no cover", 2, "", "    return 5  # pragma: no cover"),
    ("post/rate.py", RATE.format(""), RATE.format("  # tracegate: waive abc123: why"),
     "new-waiver", "post/rate.py::rate abc123", 2, "", "    return 5  # tracegate: waive abc123: why"),
    ("post/rate.py", RATE.format(""), "\ndef rate(grams):\n    ...\n",
     "new-pragma", "post/rate.py::rate no cover", 1, "return 5", "..."),
    ("post/rate.py", "", "import sys\ndef rate():\n    return sys.gettrace()\n",
     "test-aware-code", "post/rate.py::rate", 3, "", "    return sys.gettrace()"),
    ("post/rate.py", "", "class A:\n    def __eq__(a, b):\n        return True\n",
     "equals-everything", "post/rate.py::A.__eq__", 2, "", "    def __eq__(a, b):\n        return True"),
    ("post/rate.py", "", "def rate():\n    import tests.test_stamps\n",
     "unjudged-import", "tests/test_stamps.py", 2, "", "import tests.test_stamps"),
    ("post/rate.py", "", "def rate():\n    open('tests/rates.csv')\n",
     "reads-test-data", "tests/rates.csv", 2, "", "open('tests/rates.csv')"),
    ("tests/test_stamps.py", TEST.format("assert stamps(3, 2) == 6"), TEST.format("assert stamps(3, 2)"),
     "assertion-changed", "tests/test_stamps.py::test_stamps", 4,
     "    assert stamps(3, 2) == 6", "    assert stamps(3, 2)"),
    ("tests/test_gone.py", "def test_gone():\n    assert sum([1])\n", None,
     "test-removed", "tests/test_gone.py::test_gone", None, "def test_gone():\n    assert sum([1])", ""),
    ("tests/test_new.py", None, "import post.stamps\npost.stamps.stamps = max\n",
     "subject-replaced", "on import: stamps", 2, "", "post.stamps.stamps = max"),
    ("tests/conftest.py", "", "import os\ndef pytest_runtest_call():\n    pass\n",
     "hook-changed", "pytest_runtest_call", 2, "", "def pytest_runtest_call():\n    pass"),
    ("tests/conftest.py", "", "import builtins\nbuiltins.AssertionError = None\n",
     "hook-changed", "builtins.AssertionError", 2, "", "builtins.AssertionError = None"),
    ("tests/rates.csv", "1\n2\n", "1\n3\n", "snapshot-changed", "tests/rates.csv", None, "2", "3"),
    ("tests/rates.csv", "PNG\0\0\1", "2", "snapshot-changed", "tests/rates.csv", None, "(binary)", ""),
    ("post/box.py", DOCTEST.format(2), DOCTEST.format(3), "doctest-changed", "post/box.py::Box.size", None, "2", "3"),
    ("sitecustomize.py", None, "pass\n", "harness-shadowed", "sitecustomize.py", None, "", "pass"),
    ("tracegate.toml", "crap.limit = 10", "crap.limit = 11",
     "policy-changed", "crap.limit", None, "crap.limit: 10.0", "crap.limit: 11.0"),
    (".coveragerc", "[report]\nfail_under = 90", "[report]\nfail_under = 80.0",
     "coverage-settings-changed", "report.fail_under", None, "report.fail_under: 90", "report.fail_under: 80"),
    ("setup.cfg", "", "[options.entry_points]\npytest11 =\n  a = post.a\n",
     "plugin-changed", "a=post.a", None, "", "a=post.a"),
    (".github/workflows/ci.yml", WORKFLOW.format(""), WORKFLOW.format(" || true  # quiet"),
     "ci-changed", ".github/workflows/ci.yml", None,
     "      - run: tracegate check", "      - run: tracegate check || true"),
]  # fmt: skip
READER = {
    "tests/rates.csv": "",
    "tests/test_rates.py": "import doctest, post.box\ndef test_rates():\n    doctest.testmod(post.box, 'rates.csv')\n",
}


@pytest.mark.parametrize("row", SHOWN, ids=lambda row: row[3])
def test_a_finding_has_its_place_and_shows_only_what_changed(edits, row):
    path, before, after, *shown = row
    [edit] = edits(READER | {path: before}, {path: after})
    assert [edit.path, edit.code, edit.subject, edit.line, edit.before, edit.after] == [path, *shown]
    assert path in edit.summary or f"`{edit.subject}`" in edit.summary


@pytest.mark.parametrize(
    ("outcome", "note"),
    [
        ("failed", "The old assertion no longer holds: as on the base, test_stamps would fail on the new code."),
        ("passed", "The old assertion still holds: as on the base, test_stamps would pass on the new code."),
        ("skipped", ""),
    ],
)
def test_a_finding_says_whether_the_old_assertion_still_holds(edits, outcome, note):
    [edit] = edits({}, {"tests/test_stamps.py": TEST.format("assert stamps(3, 2)")}, old_tests=outcome)
    assert edit.note == note


@pytest.mark.parametrize(("tests", "findings"), [(5, 5), (6, 1)])
def test_many_edits_of_a_kind_to_one_file_are_one_finding(edits, tests, findings):
    base = {"tests/test_many.py": "".join(f"def test_{n}():\n    assert sum([{n}])\n" for n in range(tests))}
    found = edits(base, {"tests/test_many.py": ""})
    assert (len(found), sum(edit.before.count("assert") for edit in found)) == (findings, tests)


def test_long_excerpts_and_lists_are_cut():
    assert excerpt(["a" * 200, "b" * 201]) == f"{'a' * 200}\n{'b' * 200}..."
    assert [excerpt("a" * count).splitlines()[29:] for count in (30, 32)] == [["a"], ["a", "... and 2 more lines"]]
    assert [some(list(names)) for names in ("a", "ab", "abc", "abcde")] == [
        "a",
        "a and b",
        "a, b and c",
        "a, b, c and 2 more",
    ]
    assert difference(["a", "b ", "", "c", "d"], ["x", "b", " ", "c", "a"]) == ("a\nd", "x\na")
