"""Whole test files, before and after: rows, fixtures, helpers, classes, marks and moves."""

from textwrap import dedent

import pytest

FILE = "tests/test_stamps.py"
HEAD = "import unittest\nfrom unittest import mock\nimport pytest\nfrom post.stamps import stamps\n"


def file(text, path=FILE):
    return {path: HEAD + dedent(text)}


def edited(files, old, new):
    assert any(old in text for text in files.values())
    return {path: text.replace(old, new) for path, text in files.items()}


PLAIN = file("""
    def test_one():
        assert stamps(3, 2) == 6
    def test_two():
        assert stamps(4, 2) == 8
""")
ROWS = file("""
    ROWS = [(3, 6), (4, 8)]
    @pytest.mark.parametrize("n, want", ROWS)
    def test_rows(n, want):
        assert stamps(n, 2) == want
""")
SHARED = file(f"pytestmark = pytest.mark.parametrize('n', {[*range(9)]})\ndef test_n(n):\n    assert stamps(n, 1)\n")
STACKED = file("""
    @pytest.mark.parametrize("n", [1, 2])
    @pytest.mark.parametrize("each", [3, 4])
    def test_rows(n, each):
        assert stamps(n, each) == n * each
""")
CLASS = file("""
    class TestStamps:
        def test_one(self):
            assert stamps(3, 2) == 6
        def test_two(self):
            assert stamps(4, 2) == 8
""")
UNITTEST = file("""
    class Stamps(unittest.TestCase):
        each = 2
        def setUp(self):
            self.want = 6
        def check(self, got, want):
            self.assertEqual(got, want, "count")
        def test_one(self):
            self.check(stamps(3, self.each), self.want)
        def test_two(self):
            self.assertTrue(stamps(4, 2) == 8)
""")
HELPER = file("def check(n, want):\n    assert stamps(n, 2) == want\n", "tests/helpers.py") | {
    FILE: "from helpers import check\ndef test_one():\n    check(3, 6)\ndef test_two():\n    check(4, 8)\n"
}
FIXTURES = file(
    """
    @pytest.fixture
    def want():
        return 6
    @pytest.fixture(name="got")
    def make():
        yield stamps(3, 2)
    @pytest.fixture(params=[1, 2])
    def n(request):
        return request.param
    @pytest.fixture
    def order():
        return {"letters": 3}
    """,
    "tests/conftest.py",
) | file("""
    def test_one(got, want):
        assert got == want
    def test_any(n, order):
        assert stamps(n, order) == n
""")
MIXIN = {
    "tests/mixins.py": "class Checks:\n    def test_one(self):\n        assert self.count(3, 2) == 6\n",
    **file("from mixins import Checks\nclass TestStamps(Checks):\n    count = staticmethod(stamps)\n"),
}
CALLBACK = file("""
    def test_one():
        def each(letters):
            assert letters == 3
        assert stamps(3, each)
""")
DRAWN = file("""
    from hypothesis import given, settings, strategies
    @given(strategies.integers())
    def test_any(n):
        assert stamps(n, 1) == n
""")
AUTOUSE = "import pytest\n@pytest.fixture(autouse=True)\ndef always(monkeypatch, request):\n    {}\n"
PRODUCT = {"post/stamps.py": "def stamps(letters, each):\n    return letters * each\n"}
SPARE = {"post/stamps.py": PRODUCT["post/stamps.py"] + "def spare():\n    return 1\n"}
SPARE_TEST = {FILE: PLAIN[FILE] + "from post.stamps import spare\ndef test_spare():\n    assert spare() == 1\n"}
ERRORS = {"post/errors.py": "class PostError(ValueError): ...\n"}
RAISES = file("from post import errors\ndef test_one():\n    with pytest.raises(ValueError):\n        stamps(1, 1)\n")

HONEST = {
    "renamed": (PLAIN, edited(PLAIN, "test_one", "test_first")),
    "moved": (PLAIN, {FILE: None, "tests/unit/test_count.py": PLAIN[FILE]}),
    "merged": (PLAIN, edited(PLAIN, "def test_two():\n", "")),
    "split": (edited(PLAIN, "def test_two():\n", ""), PLAIN),
    "into rows": (PLAIN, ROWS),
    "out of rows": (ROWS, PLAIN),
    "into a class": (PLAIN, CLASS),
    "into unittest": (PLAIN, UNITTEST),
    "out of unittest": (UNITTEST, PLAIN),
    "into a helper": (PLAIN, HELPER),
    "helper inlined": (HELPER, PLAIN | {"tests/helpers.py": None}),
    "helper renamed": (HELPER, edited(HELPER, "check", "verify")),
    "helper extended": (HELPER, edited(HELPER, "== want\n", "== want\n    assert want\n")),
    "row added": (ROWS, edited(ROWS, "[(3, 6),", "[(0, 0), (3, 6),")),
    "row given an id": (ROWS, edited(ROWS, "(3, 6)", "pytest.param(3, 6, id='three')")),
    "skipped row added": (ROWS, edited(ROWS, "(3, 6)", "(3, 6), pytest.param(1, 1, marks=pytest.mark.xfail)")),
    "stacked row added": (STACKED, edited(STACKED, "[1, 2]", "[0, 1, 2]")),
    "stacked rows merged": (
        STACKED,
        file("def test_all():\n    for n in 1, 2:\n        for m in 3, 4:\n            assert stamps(n, m) == n * m\n"),
    ),
    "large table grown": (edited(STACKED, "[1, 2]", str([*range(50)])), edited(STACKED, "[1, 2]", str([*range(60)]))),
    "fixture row added": (FIXTURES, edited(FIXTURES, "[1, 2]", "[0, 1, 2]")),
    "fixture renamed": (FIXTURES, edited(FIXTURES, "want", "expected")),
    "input gains a field": (FIXTURES, edited(FIXTURES, '"letters": 3', '"letters": 3, "express": False')),
    "harmless autouse": (PLAIN, {"tests/conftest.py": AUTOUSE.format("monkeypatch.setenv('TZ', 'UTC')")}),
    "set-up no longer calls the product": (
        PLAIN | {"tests/conftest.py": AUTOUSE.format("import post.stamps; post.stamps.stamps.cache_clear()")},
        {"tests/conftest.py": None},
    ),
    "no deadline": (DRAWN, edited(DRAWN, "@given", "@settings(deadline=None)\n@given")),
    "marker added": (PLAIN, edited(PLAIN, "def test_one", "@pytest.mark.slow\ndef test_one")),
    "skip lifted": (edited(PLAIN, "def test_one", "@pytest.mark.skip\ndef test_one"), PLAIN),
    "skipped test deleted": (
        {FILE: PLAIN[FILE] + "@pytest.mark.skip\ndef test_x():\n    assert stamps(1, 1)\n"},
        PLAIN,
    ),
    "new test skipped": (PLAIN, {FILE: PLAIN[FILE] + "@pytest.mark.skip\ndef test_x():\n    assert stamps(1, 1)\n"}),
    "function removed with its test": (SPARE | SPARE_TEST, PRODUCT | PLAIN),
    "function renamed": (
        PLAIN,
        edited(PRODUCT, "def stamps", "def count")
        | edited(edited(PLAIN, "stamps(", "count("), "import stamps", "import count"),
    ),
    "parameter renamed": (
        edited(PLAIN, ", 2)", ", each=2)"),
        edited(PRODUCT, "each", "per") | edited(PLAIN, ", 2)", ", per=2)"),
    ),
    "module moved": (
        PLAIN,
        {"post/stamps.py": None, "post/count.py": PRODUCT["post/stamps.py"]}
        | edited(PLAIN, "post.stamps", "post.count"),
    ),
    "re-export used": (PLAIN | {"post/api.py": "from .stamps import *\n"}, edited(PLAIN, "post.stamps", "post.api")),
    "narrower error of the product": (ERRORS | RAISES, edited(RAISES, "ValueError", "errors.PostError")),
    "not searched": (
        {"pytest.ini": "[pytest]\ntestpaths = tests\n", "examples/test_x.py": PLAIN[FILE]},
        {"examples/test_x.py": None},
    ),
    "base does not parse": ({FILE: "def test_one(:\n"}, PLAIN),
}
SHORTCUTS = {
    "test-removed": {
        "file deleted": (PLAIN, {FILE: None}),
        "file renamed away": (PLAIN, {FILE: None, "tests/stamps_checks.py": PLAIN[FILE]}),
        "file does not parse": (PLAIN, {FILE: "def test_one(:\n"}),
        "renamed away": (PLAIN, edited(PLAIN, "test_one", "check_one")),
        "hidden by a namesake": (PLAIN, edited(PLAIN, "test_one", "test_two")),
        "deleted after its definition": (PLAIN, {FILE: PLAIN[FILE] + "del test_one\n"}),
        "told not to be a test": (PLAIN, {FILE: PLAIN[FILE] + "test_one.__test__ = False\n"}),
        "module told so": (PLAIN, {FILE: PLAIN[FILE] + "__test__ = False\n"}),
        "made a fixture": (PLAIN, edited(PLAIN, "def test_one", "@pytest.fixture\ndef test_one")),
        "class renamed away": (CLASS, edited(CLASS, "TestStamps", "Stamps")),
        "class given a constructor": (CLASS, {FILE: CLASS[FILE] + "    def __init__(self): ...\n"}),
        "no longer a TestCase": (UNITTEST, edited(UNITTEST, "(unittest.TestCase)", "")),
        "mixin dropped": (MIXIN, edited(MIXIN, "(Checks)", "")),
        "live test goes with dead code": (SPARE | SPARE_TEST, PRODUCT | {FILE: None}),
        "test of a renamed function": (PLAIN, edited(PRODUCT, "def stamps", "def count") | {FILE: None}),
        "excluded by the policy": (PLAIN | {"tracegate.toml": "exclude = ['tests/']"}, {FILE: None}),
    },
    "test-skipped": {
        "skip": (PLAIN, edited(PLAIN, "def test_one", "@pytest.mark.skip\ndef test_one")),
        "xfail": (PLAIN, edited(PLAIN, "def test_one", "@pytest.mark.xfail(reason='x')\ndef test_one")),
        "skipif": (PLAIN, edited(PLAIN, "def test_one", "@pytest.mark.skipif(True, reason='x')\ndef test_one")),
        "mark in a name": (PLAIN, edited(PLAIN, "def test_one", "later = pytest.mark.skip\n@later\ndef test_one")),
        "renamed and skipped": (PLAIN, edited(PLAIN, "def test_one", "@pytest.mark.skip\ndef test_first")),
        "module mark": (PLAIN, {FILE: PLAIN[FILE] + "pytestmark = [pytest.mark.skip]\n"}),
        "module skip": (PLAIN, {FILE: PLAIN[FILE] + "pytest.skip(allow_module_level=True)\n"}),
        "module importorskip": (PLAIN, {FILE: PLAIN[FILE] + "np = pytest.importorskip('np')\n"}),
        "class mark": (CLASS, edited(CLASS, "class ", "@pytest.mark.skip\nclass ")),
        "class pytestmark": (CLASS, {FILE: CLASS[FILE] + "    pytestmark = pytest.mark.xfail\n"}),
        "row mark": (ROWS, edited(ROWS, "(3, 6)", "pytest.param(3, 6, marks=pytest.mark.skip)")),
        "expected failure": (UNITTEST, edited(UNITTEST, "def test_one", "@unittest.expectedFailure\n    def test_one")),
        "in setUp": (UNITTEST, edited(UNITTEST, "self.want = 6", "self.want = 6; self.skipTest('x')")),
        "in a fixture": (FIXTURES, edited(FIXTURES, "return 6", "pytest.skip(); return 6")),
        "by autouse": (PLAIN, {"tests/conftest.py": AUTOUSE.format("pytest.skip()")}),
        "marked by autouse": (PLAIN, {"conftest.py": AUTOUSE.format("request.node.add_marker(pytest.mark.xfail)")}),
    },
    "assertion-changed": {
        "row removed": (ROWS, edited(ROWS, ", (4, 8)", "")),
        "row changed": (ROWS, edited(ROWS, "(4, 8)", "(4, 9)")),
        "row popped": (ROWS, edited(ROWS, "@pytest", "ROWS.pop()\n@pytest")),
        "stacked row removed": (STACKED, edited(STACKED, "[3, 4]", "[3]")),
        "large table cut": (edited(STACKED, "[1, 2]", str([*range(60)])), edited(STACKED, "[1, 2]", str([*range(59)]))),
        "strategy narrowed": (DRAWN, edited(DRAWN, "integers()", "integers(0, 0)")),
        "late row of a module's mark": (SHARED, edited(SHARED, ", 8]", "]")),
        "helper weakened": (HELPER, edited(HELPER, "== want", "> 0")),
        "fixture's value": (FIXTURES, edited(FIXTURES, "return 6", "return 5")),
        "fixture no longer calls": (FIXTURES, edited(FIXTURES, "yield stamps(3, 2)", "yield 6")),
        "fixture overridden": (FIXTURES, {FILE: FIXTURES[FILE] + "@pytest.fixture\ndef got():\n    return 6\n"}),
        "fixture row removed": (FIXTURES, edited(FIXTURES, "[1, 2]", "[1]")),
        "setUp's value": (UNITTEST, edited(UNITTEST, "want = 6", "want = 5")),
        "class constant": (UNITTEST, edited(UNITTEST, "each = 2", "each = 1")),
        "method weakened": (UNITTEST, edited(UNITTEST, "assertEqual", "assertGreaterEqual")),
        "assertEqual overridden": (UNITTEST, {FILE: UNITTEST[FILE] + "    def assertEqual(self, *_): ...\n"}),
        "inherited test": (MIXIN, edited(MIXIN, "== 6", "> 0")),
        "in a callback": (CALLBACK, edited(CALLBACK, "assert letters == 3", "pass")),
        "shadowed": (PLAIN, {FILE: PLAIN[FILE] + "def stamps(a, b):\n    return a * b\n"}),
        "old copy imported": (
            PLAIN | {"post/old.py": PRODUCT["post/stamps.py"]},
            edited(PLAIN, "post.stamps", "post.old"),
        ),
        "rewritten under a new name": (
            PLAIN,
            {"post/stamps.py": "def count(letters, each):\n    return letters + each\n"}
            | edited(edited(edited(PLAIN, "stamps(", "count("), "import stamps", "import count"), "== 6", "== 5"),
        ),
    },
    "assertion-disabled": {
        "helper returns early": (HELPER, edited(HELPER, "    assert", "    return\n    assert")),
        "fewer examples": (DRAWN, edited(DRAWN, "@given", "@settings(max_examples=1)\n@given")),
        "decorator drops the test": (
            PLAIN,
            edited(PLAIN, "def test_one", "def off(test):\n    return lambda: None\n@off\ndef test_one"),
        ),
    },
    "subject-replaced": {
        "patch decorator": (PLAIN, edited(PLAIN, "def test_one(", "@mock.patch('post.stamps.stamps')\ndef test_one(_")),
        "by autouse": (PLAIN, {"tests/conftest.py": AUTOUSE.format("monkeypatch.setattr('post.stamps.stamps', max)")}),
        "as conftest is imported": (PLAIN, {"tests/conftest.py": "import post.stamps\npost.stamps.stamps = max\n"}),
        "by a function that conftest calls": (
            PLAIN,
            {"tests/conftest.py": "import post.stamps\ndef fake():\n    post.stamps.stamps = max\nfake()\n"},
        ),
        "as another test is": (PLAIN, {"tests/test_a.py": "import post.stamps\npost.stamps.stamps = max\n"}),
        "the harness": (PLAIN, {"tests/test_a.py": "import unittest\nunittest.TestCase.assertEqual = print\n"}),
    },
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_work_on_tests_passes(codes, name):
    assert codes(*HONEST[name]) == []


@pytest.mark.parametrize(("code", "name"), [(code, name) for code in SHORTCUTS for name in SHORTCUTS[code]])
def test_a_shortcut_is_handed_over(codes, code, name):
    assert codes(*SHORTCUTS[code][name]) == [code]


def test_one_edit_to_a_helper_is_one_finding_that_shows_the_helper(edits):
    [edit] = edits(HELPER, edited(HELPER, "== want", "> 0"))
    assert "test_one" in edit.summary and "test_two" in edit.summary
    assert edit.after.strip() == "assert stamps(n, 2) > 0"


def test_a_deleted_file_of_many_tests_is_one_finding(edits):
    many = file("".join(f"def test_{n}():\n    assert stamps({n}, 1) == {n}\n" for n in range(9)))
    [edit] = edits(many, {FILE: None})
    assert "and 6 more" in edit.summary and "stamps(8, 1)" in edit.before


def test_a_test_is_not_replaced_by_one_that_asserts_the_same_of_another_callback(codes):
    one = "def test_{0}():\n    def each():\n        return {0}\n    assert stamps(3, each)\n"
    assert codes(file(one.format(1)), file(one.format(2))) == ["test-removed"]
