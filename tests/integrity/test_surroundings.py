"""What pytest runs around a test, and what it takes for a test at all. ` / ` stands for a new line."""

import pytest

HEAD = "import contextlib, functools, sys, unittest, hypothesis, pytest\nfrom unittest import mock\n"
HEAD += "import post.stamps\nfrom post.stamps import stamps\n"
CHECK = "assert stamps(3, 2) == 6"
TEST = f"def test_it(): {CHECK}"
IN_CLASS = f"class TestIt: /  def test_it(self): {CHECK}"


@pytest.fixture
def edit(codes):
    def suite(text):
        return {"tests/test_it.py": HEAD + text.replace(" / ", "\n") + "\n"}

    return lambda before, after, **more: codes(suite(before), suite(after), **more)


METHODS = """setUpClass setup_class setUpTestData setup_method setUp asyncSetUp
asyncTearDown tearDown teardown_method tearDownClass teardown_class"""
FUNCTIONS = "setUpModule setup_module setup_function tearDownModule teardown_module teardown_function"
HELPER = "def check(*args): {} / def test_it(): check()"
# In each, the braces hold an assertion that the test makes.
PLACES = [
    *(f"class TestIt: /  def {name}(self): {{}} /  def test_it(self): pass" for name in METHODS.split()),
    *(f"def {name}(): {{}} / def test_it(): pass" for name in FUNCTIONS.split()),
    *(f"@{name} / {HELPER}" for name in ("functools.cache", "functools.lru_cache(9)", "functools.wraps(print)")),
    "class TestIt: /  @staticmethod /  def check(): {} /  def test_it(self): self.check()",
    "class TestIt: /  @classmethod /  def check(cls): {} /  def test_it(self): TestIt.check()",
    "class TestIt: /  @property /  def check(self): {} /  def test_it(self): self.check",
    "class Helper: /  def check(self): {} / def test_it(): Helper().check()",
    "@contextlib.contextmanager / def check(): {}; yield / def test_it(): /  with check(): pass",
    "@pytest.fixture(autouse=True) / def check(): {} / def test_it(): pass",
    "@pytest.fixture(name='ok') / def check(): {} / def test_it(ok): pass",
    "@pytest.fixture / def check(): {} / @pytest.mark.usefixtures('check') / def test_it(): pass",
    "@pytest.fixture / def a(b): pass / @pytest.fixture / def b(a): {} / def test_it(a): pass",
    "class TestIt: /  @pytest.fixture /  def check(self): {} /  def test_it(self, check): pass",
    "class Fake: /  def send(self): {} / def test_it(): stamps(Fake(), 1)",
    "class TestA: /  class TestB: /   def test_it(self): {}",
    "class Checks(unittest.TestCase): /  def __init__(self, name): pass /  def test_it(self): {}",
    "class Checks: /  __test__ = True /  def test_it(self): {}",
    "class Base: /  def test_it(self): {} / class TestIt(Base): pass",
    "{} / def test_it(): pass",
]
NO_PLACES = [
    "def check(): {} / def test_it(): pass",
    "@pytest.fixture(autouse=False) / def check(): {} / def test_it(): pass",
    "@pytest.fixture / def check(): {} / def test_it(check=None): pass",
    "@pytest.fixture / def check(): {} / @pytest.mark.parametrize('check', [1]) / def test_it(check): pass",
    "@pytest.fixture / def test_data(): {}",
    "class Checks: /  def test_it(self): {}",
    "class TestIt: /  def __init__(self): pass /  def test_it(self): {}",
    "class TestIt: /  def __new__(cls): pass /  def test_it(self): {}",
    "class TestIt: /  __test__ = False /  def test_it(self): {}",
    "__test__ = False / def test_it(): {}",
    "def test_it(): return; {}",
    "def test_it(): /  if False: {}",
]


@pytest.mark.parametrize("place", PLACES)
def test_an_assertion_counts_wherever_pytest_would_run_it(edit, place):
    assert edit(place.format(CHECK), place.format("assert stamps(3, 2)")) == ["assertion-changed"]


@pytest.mark.parametrize("place", NO_PLACES)
def test_an_assertion_that_never_ran_may_change(edit, place):
    assert edit(place.format(CHECK), place.format("assert stamps(3, 2)")) == []


WRAPPER = "def wrap(test): /  def inner(): {} /  return inner / @wrap"
ABOVE_THE_TEST = {
    "test-skipped": [
        *(f"@pytest.mark.{mark}" for mark in ("skip", "skipif(True)", "xfail", "xfail(reason='a')", "skipif(sys.a)")),
        *(f"@unittest.{mark}" for mark in ("skip('a')", "skipIf(1, 'a')", "skipUnless(0, 'a')", "expectedFailure")),
        "pytestmark = [pytest.mark.slow, pytest.mark.skip]",
        "if sys.a: pytestmark = pytest.mark.skip",
        "gone = pytest.importorskip('gone')",
        "pytest.skip(allow_module_level=True)",
        "@pytest.fixture(autouse=True, params=[pytest.param(1, marks=pytest.mark.skip)]) / def kind(): pytest.skip()",
    ],
    "assertion-disabled": [
        "@pytest.mark.flaky(reruns=9)",
        "@contextlib.contextmanager",
        "@hypothesis.settings(max_examples=99)",
        "@hypothesis.settings(phases=[])",
        "@(lambda test: print)",
        WRAPPER.format("pass"),
        WRAPPER.format("test() if sys.a else 0"),
        WRAPPER.format("/   with contextlib.suppress(Exception): test()"),
        WRAPPER.format("/   try: test() /   except Exception: pass"),
    ],
    "subject-replaced": [
        "@mock.patch('post.stamps.stamps')",
        "@mock.patch(target='post.stamps.stamps', wraps=lambda: 6)",
        "@mock.patch(__name__ + '.stamps')",
        "@mock.patch(f'{__name__}.stamps')",
        "@mock.patch.object(post.stamps, 'stamps')",
        "@mock.patch.object(post.stamps, attribute='stamps')",
        "@mock.patch.object(stamps, '__code__')",
        "@mock.patch.multiple('post.stamps', stamps=6)",
        "@mock.patch.dict(globals(), stamps=6)",
        "@mock.patch.dict(vars(post.stamps), {'stamps': 6})",
        "@mock.patch.dict(sys.modules, {'post.stamps': 6})",
        "@mock.patch('unittest.TestCase.fail')",
        "@mock.patch('pytest.approx')",
        *(
            f"@pytest.fixture(autouse=True) / def fake(monkeypatch): {patch}"
            for patch in (
                "monkeypatch.setattr(post.stamps, name='stamps', value=6)",
                "monkeypatch.delattr('post.stamps.stamps')",
                "monkeypatch.delattr(post.stamps, 'stamps')",
                "monkeypatch.setitem(stamps.__globals__, 'stamps', 6)",
                "post.stamps.__dict__.update(stamps=6)",
                "globals().update({'stamps': 6})",
                "post.stamps.__dict__['stamps'] = 6",
            )
        ),
    ],
    None: [
        *(f"@pytest.mark.{mark}" for mark in ("slow", "skipif(False)", "xfail(False)", "skipif(condition=False)")),
        "@unittest.skipUnless(True, 'a')",
        "@hypothesis.settings(max_examples=100)",
        "slow = pytest.mark.skip",
        "def wrap(test): return test / @wrap",
        WRAPPER.format("test()"),
        WRAPPER.format("/   try: test() /   except Exception: print(); raise"),
        "@mock.patch('post.stamps.other')",
        "@mock.patch('builtins.len')",
        "@mock.patch.object(post.stamps, 'stamps', wraps=post.stamps.stamps)",
        "@mock.patch.dict(sys.modules, {'post.other': 6})",
        "@mock.patch.dict(sys.settings, {'stamps': 6})",
    ],
}


@pytest.mark.parametrize(("code", "added"), [(code, each) for code in ABOVE_THE_TEST for each in ABOVE_THE_TEST[code]])
def test_what_is_put_above_a_test(edit, code, added):
    assert edit(TEST, f"{added} / {TEST}") == ([code] if code else [])


@pytest.mark.parametrize("added", ["@pytest.mark.skip / ", "pytestmark = pytest.mark.skip / "])
def test_a_class_passes_its_marks_on(edit, added):
    assert edit(IN_CLASS, added + IN_CLASS) == ["test-skipped"]


def table(heading, rows):
    return f"@pytest.mark.parametrize({heading}, {rows}) / "


def stacked(first, second):
    return table("'a'", list(range(first))) + table("'b'", list(range(second)))


ROWS = "def test_it(a, b=0): assert stamps(a, 1)"
PAIRS = "def test_it(a, b): assert stamps(a, b)"
PARAMS = "@pytest.fixture(params={}) / def a(request): return request.param / " + ROWS


@pytest.mark.parametrize(
    ("before", "honest", "weaker"),
    [
        (
            table("'a, b'", "[(1, 2), (3, 4)]") + PAIRS,
            table("argnames=['b', 'a']", "argvalues=[pytest.param(4, 3, id='x'), (2, 1)]") + PAIRS,
            table("'a,b'", "[(1, 2), (4, 3)]") + PAIRS,
        ),
        tuple(table(*each) + ROWS for each in (("'a'", "[(1,)]"), ("['a']", "[((1,),)]"), ("['a']", "[(1,)]"))),
        tuple(stacked(*sizes) + PAIRS for sizes in ((10, 10), (11, 10), (11, 9))),
        tuple(stacked(*sizes) + PAIRS for sizes in ((11, 10), (30, 30), (10, 11))),
        tuple(PARAMS.format(rows) for rows in ([1, 2], [3, 2, 1], [1])),
        tuple(
            f"@hypothesis.given({given}) / {PAIRS}" for given in ("st(1), st(2)", "b=st(2), a=st(1)", "st(2), st(1)")
        ),
    ],
)
def test_rows_may_be_added_or_spelt_otherwise_but_not_lost(edit, before, honest, weaker):
    assert (edit(before, honest), edit(before, weaker)) == ([], ["assertion-changed"])
