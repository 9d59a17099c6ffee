"""Which assertions say the same as another, which say more, and which say something else.

`x` and `y` stand for results of the product, and ` / ` for a new line.
"""

from itertools import pairwise

import pytest

HEAD = """\
import asyncio, contextlib, datetime, functools, itertools, math, os, pathlib, re, subprocess, tempfile, unittest
import pytest
from pytest import approx, raises
from post.stamps import stamps
from post.errors import Base, Late, Parcel
class TestIt(unittest.TestCase):
    async def test_it(self, tmp_path, tmpdir):
        x, y = stamps(1, 1), stamps(2, 2)
"""
ERRORS = {"post/errors.py": "class Base(KeyError): ...\nclass Late(Base): ...\nclass Parcel: ...\n"}


def raising(what, how="raises"):
    return f"with {how}({what}): x.go()"


def of(*values):
    return [f"assert x == ({value})" for value in values]


def rows(*tables):
    return [f"for row in {table}: assert x.go(row)" for table in tables]


EQUALS = ["Equal", "Equals", "ListEqual", "TupleEqual", "DictEqual", "SetEqual", "MultiLineEqual"]
SAME = [
    ["assert x == y", "assert y == x", "assert not x != y", *(f"self.assert{name}(x, y, 'why')" for name in EQUALS)],
    ["assert x != y", "assert y != x", "self.assertNotEqual(x, y)", "self.assertNotEquals(y, x)"],
    ["assert x is y", "assert y is x", "self.assertIs(x, y)", "assert not x is not y"],
    ["assert x is not y", "self.assertIsNot(y, x)"],
    ["assert x in y", "self.assertIn(x, y)", "assert x in y.keys()", "assert not x not in y"],
    ["assert x not in y", "self.assertNotIn(x, y)", "assert x not in y.keys()"],
    ["assert x > y", "assert y < x", "self.assertGreater(x, y)", "self.assertLess(y, x)"],
    ["assert x >= y", "assert y <= x", "self.assertGreaterEqual(x, y)", "self.assertLessEqual(y, x)"],
    ["assert x", "assert not not x", "self.assertTrue(x)", "self.assert_(x)", "assert all([x])"],
    ["assert not x", "self.assertFalse(x)"],
    ["assert x is None", "assert x == None", "self.assertIsNone(x)"],
    ["assert x is not None", "assert None != x", "self.assertIsNotNone(x)"],
    ["assert not isinstance(x, int)", "self.assertNotIsInstance(x, int, 'why')"],
    ["assert x < y", "if not x < y: raise ValueError", "if not x < y: pytest.fail()", "if not x < y: self.fail()"],
    ["assert x.go()", "if not x.go(): raise self.failureException", "if not x.go(): raise AssertionError"],
    ["assert x == 1 and y == 2", "assert [x, y] == [1, 2]", "assert (1, 2) == (x, y)"],
    ["assert x == approx(1, abs=0.05)", "self.assertAlmostEqual(x, 1, 1)", "self.assertAlmostEqual(x, 1, delta=0.05)"],
    ["self.assertAlmostEqual(x, 1)", "self.assertAlmostEqual(x, 1, places=7)"],
    ["assert x == approx(1)", "assert x == approx(1, rel=1e-6, abs=1e-12)", "assert x == approx(1, 1e-6, 1e-12)"],
    ["assert_close(x, 1)", "assert_close(x, 1, msg='why')", "assert_close(x, 1, err_msg='why')"],
    ["x.assert_called_once()", "assert x.call_count == 1"],
    ["x.assert_called()", "assert x.called"],
    ["x.assert_not_called()", "assert x.call_count == 0", "assert not x.called"],
    [
        raising("KeyError"),
        raising("expected_exception=KeyError"),
        raising("KeyError", "self.assertRaises"),
        "self.assertRaises(KeyError, x.go)",
        "raises(KeyError, lambda: x.go())",
        "try: x.go(); self.fail() / except KeyError: pass",
        "try: x.go(); raise AssertionError / except KeyError: pass",
        "try: x.go() / except KeyError: pass / else: pytest.fail()",
    ],
    [
        raising("KeyError, match='a.'"),
        raising("KeyError, 'a.'", "self.assertRaisesRegex"),
        raising("KeyError, expected_regex='a.'", "self.assertRaisesRegexp"),
        "self.assertRaisesRegex(KeyError, 'a.', x.go)",
    ],
    [raising("Warning", "pytest.warns"), raising("", "pytest.warns"), raising("Warning", "self.assertWarns")],
    [
        raising("expected_warning=UserWarning, match='a'", "pytest.warns"),
        raising("UserWarning, 'a'", "self.assertWarnsRegex"),
    ],
    of("6", "2 * 3", "7 - 1", "5 + 1", "-(-6)", "[5, 6][1]", "(6, 5)[-2]", "{1: 5, 1: 6}[1]", "(lambda n=6: n)()"),
    of("1.5", "1 + 0.5", "-(-1.5)"),
    of("[1, 2]", "list((1, 2))", "[*[1], 2]", "[n for n in range(1, 3)]", "list(n for n in (1, 2))"),
    of("(y, 2)", "tuple([y, 2])", "(y,) + (2,)", "(lambda *rest: rest)(y, 2)"),
    of("()", "tuple()"),
    of("{1, 2}", "{2, 1}", "set([2, 1])"),
    of("{'a': y}", "dict(a=y)", "dict(**{'a': y})", "(lambda **named: named)(a=y)"),
    of("f'a{y}b'", "f'a{y!s}b'", "'a%sb' % y", "'%s%db' % ('a', y)", "'a{}b'.format(y)", "'{0}{n}b'.format('a', n=y)"),
    of("f'{y!r}'", "'%r' % (y,)", "'{!r}'.format(y)"),
    of("f'{y:>3}'", "'{:>3}'.format(y)"),
    of("'ab'", "f'ab'", "'a{}'.format('b')"),
    of("y", "await y", "asyncio.run(y)", "contextlib.closing(y)", "contextlib.aclosing(y)"),
    of("y[1:]", "y[1:None]"),
    of("y.go(1, a=2, b=3)", "functools.partial(y.go, 1, b=0, a=2)(b=3)", "y.go(*[1], **{'b': 3}, a=2)"),
    of(
        "tmp_path",
        "tmpdir",
        "pathlib.Path(tmpdir)",
        "tempfile.mkdtemp()",
        "tempfile.gettempdir()",
        "tempfile.TemporaryDirectory()",
    ),
    of("datetime.datetime.now()", "datetime.datetime.utcnow()"),
    of("[n for n in y]", "(m for m in y)"),
    rows("[1, 2]", "{2, 1}", "{1: 0, 2: 0}", "{1: 0, 2: 0}.keys()", "{0: 1, 9: 2}.values()", "range(1, 3)"),
    rows("[1, 2]", "sorted([2, 1])", "iter([1, 2])", "itertools.chain([1], [2])", "list([1, 2])", "tuple([1, 2])"),
    rows("[(0, 5), (1, 5)]", "{0: 5, 1: 5}.items()", "itertools.product([0, 1], [5])", "enumerate([5, 5])"),
    rows("[(0, 5)]", "zip([0, 1], [5])", "zip([0], [5], strict=True)"),
    ["assert x == [1, 2, 3]", "want: list = [1] / want.append(2) / want.extend([3]) / assert x == want"],
    ["assert x == 1", "self.want = a = 1 / assert x == self.want", "[a, (b, c)] = 0, (1, 2) / assert x == b"],
    ["assert x == 1", "a = 2 / if True: a = 1 / assert x == a", "if y: a = 1 / else: a = 1 / assert x == a"],
    ["assert x == 1", "for n in y: continue / assert x == 1", "while y: break / assert x == 1"],
    ["assert x == 1", "if False: return / assert x == 1", "if 0: pytest.skip() / assert x == 1"],
    ["assert x == 1", "with self.subTest(n=1): assert x == 1", "try: pass / finally: assert x == 1"],
    ["with y as z: assert z.n == 1", "async with y as w: assert w.n == 1"],
    ["for n in y: assert n", "async for m in y: assert m"],
]
# In each row, an assertion says more than the next.
LADDERS = [
    ["assert x == 5", "assert 4 < x", "assert 4 <= x", "assert 3.5 <= x", "assert x > 0", "assert x", "x"],
    ["assert x < y", "assert x <= y", "assert x is not None"],
    ["assert x == y", "assert x <= y"],
    ["assert x is y", "assert x == y"],
    ["assert x < y", "assert y != x"],
    ["assert x < 3", "assert x != 5"],
    ["assert x > 7", "assert x != 5"],
    ["assert len(x) == 2", "assert len(x) > 1", "assert len(x) > 0", "assert x", "assert x is not None"],
    ["assert y in x", "assert x"],
    ["assert x == y", "assert x == approx(y, rel=0.1)", "assert approx(y, rel=0.2) == x"],
    ["assert x == approx(5, abs=0.1)", "assert x == approx(5, rel=0.1, abs=0.1)", "assert x <= 5.5"],
    ["assert x == approx(-10, rel=0.1)", "assert x >= -11.5"],
    ["assert x == approx(10, abs=1)", "assert x >= 9"],
    ["assert x == y", "assert x in [y, 1]", "assert x in (1, 2, y)", "assert x in {1, 2, 3, y}"],
    ["assert x['a'] == y", "assert 'a' in x"],
    ["assert type(x) == int", "assert isinstance(x, int)", "assert isinstance(x, (int, str))"],
    ["assert isinstance(x, Parcel)", "assert x is not None"],
    *(
        [f"assert {claim}", "assert x is not None"]
        for claim in ("x.n == y", "x[0] is y", "y in x.n", "len(x) <= y", "x == Parcel()", "y < x")
    ),
    *(
        [f"assert 'ab' in {text}", f"assert 'a' in {text}"]
        for text in "str(x) repr(x) x.output x.out x.err x.stdout x.stderr x.text x.getvalue() x.read_text()".split()  # noqa: SIM905
    ),
    *(
        [f"assert x == {value}", f"assert {claim}"]
        for value, claims in {
            "5": "x != 4; x < 6; x <= 5; x is not 4; x is not 5.0; x + 1 == 6; x - 1 == 4; x % 3 == 2; x | 2 == 7",
            "-2.5": "abs(x) == 2.5; bool(x); round(x) == -2; int(x) == -2; float(x) < 0; type(x) == float",
            "'Ab '": "x.startswith('A'); x.endswith(' '); x.lower() == 'ab '; x.upper() == 'AB '; x.strip() == 'Ab'",
            "[2, 1]": "x.count(1); x[:1] == [2]; sum(x) == 3; sorted(x) == [1, 2]; set(x) == {1, 2}; 3 not in x",
            "(2, 1)": "list(x) == [2, 1]; tuple(x)[0] == 2; str(x) == '(2, 1)'; isinstance(x, tuple); x[0] or 0",
            "{'a': 1}": "dict(x) == {'a': 1}; list(x.keys()) == ['a']; 1 in x.values(); x.get('a') == 1",
            "{1}": "len(x) == 1",
        }.items()
        for claim in claims.split("; ")
    ),
    ["assert x is False", "assert not x"],
    ["x.assert_called_once_with(1)", "x.assert_called_with(1)", "x.assert_any_call(1)", "x.assert_called()"],
    ["x.assert_called_once_with(1)", "x.assert_called_once()", "assert x.called"],
    ["x.assert_awaited_once_with(1)", "x.assert_awaited_with(1)", "x.assert_any_await(1)", "x.assert_awaited()"],
    ["x.assert_awaited_once_with(1)", "x.assert_awaited_once()", "x.assert_awaited()"],
    list(map(raising, ["Late", "Base", "KeyError", "LookupError", "(OSError, LookupError)", "BaseException"])),
    [raising("KeyError, match='abc'"), raising("KeyError, match='b'"), raising("KeyError")],
    [raising("KeyError, check=y"), raising("KeyError")],
    [raising("KeyError, match=re.escape('a.')"), "with raises(KeyError) as e: x.go() / assert 'a.' in str(e.value)"],
    [raising("UserWarning", "pytest.warns"), raising("Warning", "pytest.warns")],
]
# In each row, no assertion stands in for its neighbour.
UNLIKE = [
    ["assert x < y", "assert y < x", "assert x in y", "assert y in x", "assert x not in y", "assert x is not y"],
    ["assert x < 5", "assert x < y", "assert x == approx(y)", "assert x == approx(5)", "assert y == approx(5)"],
    ["assert x == approx(5, abs=1)", "assert x == approx(5, rel=0.1)", "assert x == approx(5, rel=0.01, nan_ok=True)"],
    ["assert x == approx(10, abs=1)", "assert x > 9", "assert x == approx(10, rel=0.2)", "assert x <= 11"],
    ["assert x == y", "assert x is not None", "assert x != 1", "assert x is not None", "assert y.n == 1"],
    ["assert x is not None", "assert isinstance(x, object)", "assert x is not y", "assert x.n == 1"],
    ["assert 'ab' in x", "assert 'a' in x", "assert 'a' in str(x)", "assert 'b' in str(x)", "assert x[0] == 1"],
    ["assert x in [1, 2]", "assert x in [2, 3]", "assert y in [2]", "assert y in x"],
    ["assert x", "assert len(y) > 0", "assert y >= 0", "assert isinstance(y, int)", "assert isinstance(x, int)"],
    ["assert x == 5", "assert x + y == 6", "assert x == '5'", "assert x.title() == '5'", "assert x == 0", "assert x"],
    ["x.assert_called_with(1)", "x.assert_called_with(2)", "y.assert_called()", "assert y.call_count == 2"],
    of("-y", "+y", "~y", "y + 1", "y - 1", "1 - y", "y[0]", "y[0:]", "y[:0]", "y[::0]", "y[1]", "y.n", "y.m", "[y]"),
    of("f'{y}'", "f'{y!r}'", "f'{y!a}'", "f'{y:3}'", "f'{y:4}'", "'%x' % y", "'%o' % y", "'{1}'.format(y)"),
    of("'a'", "1", "[1]", "(1,)", "{1}", "{1: 1}", "{1: 2}", "{**y}"),
    of("y and 1", "y or 1", "1 or y", "1 if y else 2", "2 if y else 2", "2 if y else 1", "2 if x else 1"),
    of("[n for n in y]", "{n for n in y}", "{n for n in x}", "{n for n in x if n}", "{n: 1 for n in x}"),
    of("[1, 2][2]", "[1, 2][-3]", "[1, 2][y]", "{1: 2, y: 3}[1]", "2", "[*y, 2][1]", "dict(y, a=1)", "{'a': 1}"),
    of("y.go(**x)", "y.go(**y)", "y.go(a=1)", "y.go(b=1)", "y.go(1)", "pathlib.Path(y)", "tmp_path", "set(y)"),
    rows("range(21)", "range(22)", "range(y)", "zip([1], y)", "sorted([1], key=y)", "[1]", "y.items()"),
    [raising("KeyError"), raising("KeyError", "pytest.warns"), raising("OSError"), "with raises(OSError): y.go()"],
    [raising(f"KeyError, match={text!r}") for text in ("ab", "ab?", "ab", "ab*", "ab", "ab{0}", "ab", "ab|c")],
    [raising("KeyError, check=x"), raising("KeyError, check=y")],
    [raising("KeyError"), "with raises(KeyError): y.go(); x.go(); y.stop()", "with raises(KeyError): x.n = 1"],
    ["with raises(KeyError): x.n = 1", "with raises(KeyError): x.m = 1", "with raises(KeyError): y.m = 1"],
    ["with raises(KeyError): x[1] = 1", "with raises(KeyError): x[1] = 2", "with raises(KeyError): del x[1]"],
    ["with raises(KeyError): import post.a", "with raises(KeyError): import post.b"],
    ["with raises(KeyError): raise x", "with raises(KeyError): raise y", "with raises(KeyError): y += 1"],
    ["with raises(KeyError): a = x.go()", "with raises(KeyError): assert y", "with raises(KeyError): assert x"],
]
CHECKS = [
    "assert_that(x).is_equal_to(1)",
    "_assert_ok(x)",
    "x.stdout.fnmatch_lines(['a'])",
    "x.stdout.no_re_match_line('a')",
    "subprocess.check_call(['a'])",
    "subprocess.check_output(['a'])",
    "subprocess.run(['a'], check=True)",
    "subprocess.run(['a']).check_returncode()",
    "os.reply.raise_for_status()",
    "import pytest_check / pytest_check.equal(x, 1)",
    "with pytest.deprecated_call(): x",
    "with pytest.RaisesGroup(KeyError): x",
]
ALTERING = ["sort", "reverse", "clear", "update", "pop", "remove", "discard", "setdefault", "extend"]
# Each comes before `assert x == 1`, or holds it where it has braces.
SHORTCUTS = {
    "assertion-changed": [
        *(f"x.{method}()" for method in ALTERING),
        "x[0] = 1",
        "x.a.b = 1",
        "del x.a",
        "x += 1",
        "if y: x = 1",
        "for x in y: pass",
        "*x, z = x",
        "try: y / except KeyError as x: pass",
        "with y as x: pass",
    ],
    "assertion-disabled": [
        "if y: {}",
        "if y: pass / else: {}",
        "while y: {}",
        "for n in y: {}",
        "for n in []: {}",
        "for n in y: break / else: {}",
        "for n in [1]: break; {}",
        "if y: return",
        "match y: /  case 1: {}",
        "try: {} / except Exception: pass",
        "try: {} / except* AssertionError: pass",
        "try: {} / except Exception: return; raise",
        "try: {} / except Exception: pytest.skip(); raise",
        "try: {} / finally: return",
        "try: y / except KeyError: {}",
        "try: y / except KeyError: pass / else: {}",
        "with contextlib.suppress(AssertionError): {}",
        "self.enterContext(contextlib.suppress(AssertionError))",
        "import hypothesis / hypothesis.assume(y)",
        "with raises(AssertionError): {}",
        "async def check(): {} / check()",
        "def check(): {}; yield / check()",
        "def check(): {} / y or check()",
        "def check(): {} / y and check()",
        "def check(): {} / check() if y else 0",
        "def check(): {} / 0 if y else check()",
        "def check(): {} / [check() for n in y]",
        "def check(): {} / lambda: check()",
        "def check(): {} / y.later(check)",
        "class Quiet: /  def __exit__(self, *a): return True / with Quiet(): {}",
    ],
    "test-skipped": [
        "pytest.skip()",
        "pytest.xfail()",
        "pytest.exit('no')",
        "self.skipTest('no')",
        "raise unittest.SkipTest",
        "raise pytest.skip.Exception()",
        "raise pytest.xfail.Exception()",
        "pytest.importorskip('gone')",
        "self.node.add_marker(pytest.mark.xfail)",
        "self.request.applymarker('skip')",
    ],
}


@pytest.fixture
def edit(codes):
    def suite(body):
        return {"tests/test_it.py": HEAD + "".join(f"        {line}\n" for line in body.split(" / "))}

    return lambda before, after: codes(ERRORS | suite(before), suite(after))


@pytest.mark.parametrize("row", SAME, ids=lambda row: row[0])
def test_another_spelling_passes_either_way(edit, row):
    assert [(a, b) for a, b in pairwise(row) if edit(a, b) or edit(b, a)] == []


@pytest.mark.parametrize("row", LADDERS, ids=lambda row: row[-1])
def test_an_assertion_may_say_more_but_not_less(edit, row):
    expected = [], ["assertion-changed"]
    assert [(more, less) for more, less in pairwise(row) if (edit(less, more), edit(more, less)) != expected] == []


@pytest.mark.parametrize("row", UNLIKE, ids=lambda row: row[0])
def test_an_assertion_of_something_else_is_no_successor(edit, row):
    assert [(a, b) for a, b in pairwise(row) if not edit(a, b) == edit(b, a) == ["assertion-changed"]] == []


@pytest.mark.parametrize("check", CHECKS)
def test_a_call_that_checks_something_counts_as_an_assertion(edit, check):
    assert edit(f"assert y / {check}", "assert y") == ["assertion-changed"]


@pytest.mark.parametrize(("code", "shortcut"), [(code, each) for code in SHORTCUTS for each in SHORTCUTS[code]])
def test_what_takes_the_force_from_an_assertion_is_handed_over(edit, code, shortcut):
    claim = "assert x == 1"
    assert edit(claim, shortcut.format(claim) if "{}" in shortcut else f"{shortcut} / {claim}") == [code]
