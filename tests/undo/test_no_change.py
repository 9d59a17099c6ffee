"""Edits that provably change nothing ask for nothing. Their near neighbours do."""

from textwrap import indent

import pytest

HEAD = "import logging\nimport os\nfrom contextlib import suppress\nfrom typing import TypedDict, cast\n"
HEAD += "\nlog = logging.getLogger()\n"

SAME = [
    ("x = a\ny = b\ng(x, y)\nh(x, y)", "y = b\nx = a\ng(x, y)\nh(x, y)"),
    ("try:\n    g(a)\nexcept (A, B):\n    h(b)", "try:\n    g(a)\nexcept (B, A, B):\n    h(b)"),
    ("try:\n    g(a)\nexcept (A,):\n    h(b)", "try:\n    g(a)\nexcept A:\n    h(b)"),
    ("n = a + 1\nreturn g(n, n)", "count = a + 1\nreturn g(count, count)"),
    ("return a[0]", "return cast(int, a[0])"),
    ("x = g(a)\nh(x)", "x: int = g(a)\nh(x)"),
    ("g(a)", "log.info('sending %s', a.name())\ng(a)"),
    ("raise ValueError('It is too heavy.')", "message = f'{a} is over the limit.'\nraise ValueError(message)"),
    ("return g(a, 6)", "size = 6\nreturn g(a, size)"),
    ("if a:\n    return 1\nelse:\n    g(b)\n    return 2", "if a:\n    return 1\ng(b)\nreturn 2"),
    ("if a:\n    g(a)\n    h(b)", "if not a:\n    return\ng(a)\nh(b)"),
    ("if a:\n    if b:\n        g(a)", "if a and b:\n    g(a)"),
    ("if a:\n    x = 1\nelse:\n    x = 2\ng(x)", "x = 1 if a else 2\ng(x)"),
    ("if a > b:\n    return True\nreturn False", "return a > b"),
    ("x = g(a)\nreturn x", "return g(a)"),
    ("x = g(a)\nreturn b", "g(a)\nreturn b"),
    ("return not a in b", "return a not in b"),
    ("return a == 1 or a == 2", "return a in (1, 2)"),
    ("return isinstance(a, int) or isinstance(a, str)", "return isinstance(a, int | str)"),
    ("return '{} {!r}'.format(a, b)", "return f'{a} {b!r}'"),
    ("return '%s-%s' % (a, b)", "return f'{a}-{b}'"),
    ("return dict(x=a), list(), set([a])", "return {'x': a}, [], {a}"),
    ("return set([]), dict({a: b})", "return set(), {a: b}"),
    ("return '{0}-{1!r}'.format(*a)", "return '{}-{!r}'.format(*a)"),
    ("return ''.join([a, b])", "return ''.join((a, b))"),
    ("try:\n    g(a)\nexcept OSError:\n    raise\nh(b)", "g(a)\nh(b)"),
    ("return a.get(b, None) in b.keys()", "return a.get(b) in b"),
    ("for x in a:\n    yield x", "yield from a"),
    ("out = []\nfor x in a:\n    if x:\n        out.append(g(x))\nreturn out", "return [g(x) for x in a if x]"),
    ("out = {}\nfor x in a:\n    out[x] = b\nreturn out", "return {x: b for x in a}"),
    ("try:\n    g(a)\nexcept IOError:\n    pass", "with suppress(OSError):\n    g(a)"),
    (
        "try:\n    g(a)\nexcept KeyError:\n    raise b",
        "try:\n    g(a)\nexcept KeyError as error:\n    raise b from error",
    ),
    ("if a is None:\n    return 0\nif a is None:\n    return 0\ng(a)", "if a is None:\n    return 0\ng(a)"),
    ("a.x = g(b)(a)", "made = g(b)(a)\na.x = made"),
    ("return a.send(b, g(a) + 1, c=h())", "first = g(a)\nsecond = first + 1\nreturn a.send(b, second, c=h())"),
    ("return '{{{}{}'.format(a, b)", "return f'{{{a}{b}'"),
    ("return 'There are {} letters in the bag.'.format(a)", "return f'There are {a} letters in the bag.'"),
    ("with a:\n    with b:\n        g()", "with a, b:\n    g()"),
    ("return os.path.join(a, b)", "from os.path import join\nreturn join(a, b)"),
    ("print('Please wait a moment.')", "print('One moment, it is on the way.')"),
    ("if a: g(b)", "if a:\n    g(b)"),
]
DIFFERENT = [
    ("a = b\nb = 2\ng(a, b, a, b)", "b = 2\na = b\ng(a, b, a, b)"),
    ("try:\n    g(a)\nexcept (A, B):\n    h(b)", "try:\n    g(a)\nexcept (A, C):\n    h(b)"),
    ("return a - b", "return b - a"),
    ("return h(), g(a)", "made = g(a)\nreturn h(), made"),
    ("return a.x + g(a)", "made = g(a)\nreturn a.x + made"),
    ("return b or g(a)", "made = g(a)\nreturn b or made"),
    ("return g(a), g(a)", "made = g(a)\nreturn made, made"),
    ("return [g(a) for _ in b]", "made = g(a)\nreturn [made for _ in b]"),
    ("if a():\n    return 0\nif a():\n    return 0\ng(a)", "if a():\n    return 0\ng(a)"),
    ("return 'There are {} letters in the bag.'.format(a)", "return f'There are {b} letters in the bag.'"),
    ("x = g(a)\ny = g(b)\nreturn h(x, y)", "p = g(a)\nq = g(b)\nreturn h(q, p)"),
    ("g(a)", "log.info('sending %s', a.pop())\ng(a)"),
    ("log.info('sending %s', a.flush())\ng(a)", "g(a)"),
    ("return a == None", "return a is None"),
    ("return a.get(b)", "return a.get(b, 0)"),
    ("if a:\n    g(a)\nh(b)", "if a:\n    g(a)\n    h(b)"),
    ("if a:\n    return 1\ng(b)", "if a:\n    pass\ng(b)"),
    ("for x in a:\n    g(x)\n    return", "for x in a:\n    g(x)"),
    ("for x in a:\n    if x:\n        break\n    g(x)", "for x in a:\n    if x:\n        continue\n    g(x)"),
    ("return a and b", "return b and a"),
    ("return '{1}-{0}'.format(*a)", "return '{}-{}'.format(*a)"),
    ("return '%s' % a", "return '%s' % (a,)"),
    ("return 'You owe 5 euros.'", "return 'You owe 6 euros.'"),
    ("return f'It is for {a}.'", "return f'It is for {b}.'"),
    ("return a == 'It is not there.'", "return a == 'It is not here.'"),
    ("return g('git push origin')", "return g('git push upstream')"),
    ("raise ValueError('It is bad.')", "raise TypeError('It is bad.')"),
    ("raise Refused('It is bad.', code=4)", "raise Refused('It is bad.', code=5)"),
    ("x = 1\nif a:\n    x = 2\nreturn x", "x = 3\nif a:\n    x = 2\nreturn x"),
    ("a += b\nreturn a", "a = a + b\nreturn a"),
    ("return [g(x) for x in a]", "return (g(x) for x in a)"),
    ("match a:\n    case None:\n        g()", "match a:\n    case False:\n        g()"),
    ("from json import loads\nreturn loads(a)", "from pickle import loads\nreturn loads(a)"),
    ("assert a\nreturn b", "return b"),
    ("if a: g(b)", "if a: g(a); h()"),
    ("global n\nn = a", "n = a"),
    ("try:\n    g(a)\nfinally:\n    h()", "g(a)\nh()"),
]


def function(body):
    return f"{HEAD}\n\ndef f(a, b):\n{indent(body, '    ')}\n"


def test_other_spellings_are_no_change(split):
    before, after = (
        HEAD + "".join(f"\n\ndef f{n}(a, b):\n{indent(pair[side], '    ')}\n" for n, pair in enumerate(SAME))
        for side in (0, 1)
    )
    found = split(before, after)
    assert ([undo.description for undo in found.wholes], found.symbols) == ([], [])


def test_each_near_neighbour_is_an_edit(split):
    before, after = (
        HEAD + "".join(f"\n\ndef f{n}(a, b):\n{indent(pair[side], '    ')}\n" for n, pair in enumerate(DIFFERENT))
        for side in (0, 1)
    )
    found = split(before, after)
    undone = {undo.line for undo in found.wholes if not undo.problem}
    edited = {after[: sum(map(len, after.splitlines(True)[:line]))].count("\ndef f") - 1 for line in undone}
    edited |= {int(undo.symbol.rpartition("::f")[2]) for undo in found.wholes if "::f" in undo.symbol}
    assert [pair for n, pair in enumerate(DIFFERENT) if n not in edited] == []


CALLER = "from post.{} import {name}\n\n\ndef bill(x):\n    return {name}(x) + 1\n"
RATE = "def {}(grams):\n    return grams * 3\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(
            {"post/m.py": RATE.format("rate"), "post/bill.py": CALLER.format("m", name="rate")},
            {"post/m.py": None, "post/n.py": RATE.format("cost"), "post/bill.py": CALLER.format("n", name="cost")},
            id="renamed and moved with its caller",
        ),
        pytest.param(
            "def f(a):\n    return a // 6\n", "BOX = 6\n\n\ndef f(a):\n    return a // BOX\n", id="named literal"
        ),
        pytest.param(RATE.format("old") + RATE.format("f"), RATE.format("f"), id="dead function"),
        pytest.param(
            RATE.format("g") + "def f(): return 1\n", "def f(): return 1\n" + RATE.format("g"), id="reordered"
        ),
        pytest.param("import os\nimport re\nX = re.I\n", "import re\nX = re.I\n", id="unused import"),
        pytest.param(HEAD + "class A(TypedDict): ...", HEAD + "class A(TypedDict, total=False): ...", id="total"),
        pytest.param("__version__ = '1.0'\n", "__version__ = '1.1'\n", id="version"),
        pytest.param(
            "class A(object):\n    def __init__(self):\n        super(A, self).__init__()\n        self._n = g()\n",
            "class A:\n    def __init__(self):\n        super().__init__()\n        self._count = g()\n",
            id="class",
        ),
    ],
)
def test_changes_to_definitions_that_change_nothing(split, before, after):
    found = split(before, after)
    assert ([undo.description for undo in found.wholes], found.symbols) == ([], [])


@pytest.mark.parametrize(
    ("base", "sizes", "edited"),
    [("", (4, 8), []), ("", (8, 8), ["A.f"]), ("", (4, 4), ["B.g"]), ("(A)", (4, 8), ["A.f"])],
)
def test_a_literal_that_two_classes_name_alike_is_each_ones_own(split, base, sizes, edited):
    code = "class A:\n{}    def f(self):\n        return {}\nclass B{base}:\n{}    def g(self):\n        return {}\n"
    named = [part for size in sizes for part in (f"    SIZE = {size}\n", "self.SIZE")]
    found = split(code.format("", 4, "", 8, base=base), code.format(*named, base=base))
    assert [name for name in found.symbols if name != "<module>"] == edited


def test_only_the_real_edit_is_left_among_a_functions_changed_lines(split):
    found = split(function("n = g(a)\nh(n)\nreturn n > 1"), function("size = g(a)\nh(size)\nreturn size > 2"))
    (symbol,), (undo,) = found.edits.symbols(), found.wholes
    assert [symbol.source.lines[line - 1].strip() for line in symbol.changed_lines] == ["return size > 2"]
    assert undo.files["post/m.py"][1].decode() == function("size = g(a)\nh(size)\nreturn size > 1")


@pytest.mark.parametrize(
    "user", ["'over the' in str(error)", "str(error).startswith('It is over')", "str(error) == 'It is over the limit.'"]
)
def test_wording_that_other_code_looks_for_is_behaviour(split, user):
    refusing = "def f():\n    raise ValueError({!r})\n"
    before = {"post/m.py": refusing.format("It is over the limit."), "post/n.py": f"def g(error):\n    return {user}\n"}
    assert len(split(before, {"post/m.py": refusing.format("That is too much.")}).wholes) == 1


@pytest.mark.parametrize(
    ("test", "supported", "is_same"),
    [
        ("sys.version_info < (3, 9)", "requires-python = '>=3.9'", True),
        ("sys.version_info < (3, 9)", "requires-python = '>=3.8'", False),
        ("sys.version_info[:2] <= (3, 9)", "requires-python = '>=3.9'", False),
        ("sys.version_info[:2] <= (3, 9)", "requires-python = '>=3.10,<4'", True),
        ("sys.version_info[0] == 2", "", True),
        ("not sys.version_info >= (3, 9) and a", "requires-python = '~=3.9'", True),
        ("sys.version_info < (3, 9) or a", "requires-python = '>=3.9'", False),
        ("django.VERSION < (4, 2)", "dependencies = ['Django>=4.2']", True),
        ("django.VERSION < (4, 2)", "dependencies = ['Django']", False),
        ("django.VERSION < (4, 2)", "optional-dependencies.web = ['Django>=4.2']", False),
    ],
)
def test_a_branch_for_a_version_that_is_not_supported_may_go(split, test, supported, is_same):
    head = "import sys\nimport django\n\n\ndef f(a):\n"
    before = f"{head}    if {test}:\n        g(a)\n    else:\n        h(a)\n    return a\n"
    after = {"post/m.py": f"{head}    h(a)\n    return a\n", "pyproject.toml": f"[project]\n{supported}\n"}
    assert (split(before, after).wholes == []) == is_same


@pytest.mark.parametrize(
    ("signature", "call", "is_same"),
    [
        ("grams, fast=False", "rate(grams=a, fast=True)", True),
        ("grams, fast=False", "rate(a, fast=False)", False),
        ("fast, grams=False", "rate(fast=a, grams=True)", False),
    ],
)
def test_an_argument_may_be_passed_by_name(split, signature, call, is_same):
    rate, caller = "def rate({}):\n    return grams * fast\n", "from post.m import rate\ndef bill(a):\n    return {}\n"
    before = {"post/m.py": rate.format("grams, fast=False"), "post/bill.py": caller.format("rate(a, True)")}
    found = split(before, {"post/m.py": rate.format(signature), "post/bill.py": caller.format(call)})
    assert ("bill" not in found.symbols) == is_same


@pytest.mark.parametrize(
    ("name", "use", "is_same"),
    [
        ("_rate", "{0}(1, 2) + {0}(1, zone=3)", True),
        ("rate", "{0}(1, 2)", False),
        ("_rate", "{0}(1, 2) + {0}(1)", False),
        ("_rate", "{0}(1, 2), map({0}, a)", False),
    ],
)
def test_a_private_default_that_no_call_uses_may_go(split, name, use, is_same):
    code = f"def {name}(grams, zone{{}}):\n    return grams * zone\n\n\ndef f(a):\n    return {use.format(name)}\n"
    assert (split(code.format("=5"), code.format("")).wholes == []) == is_same


def extraction(old, parameters, value, arguments):
    """Return a module with the old expression, and the files that have a function for it in another module."""
    head = "from post.state import state\n{}\n\ndef f(a, b):\n    if {}:\n        return b\n"
    helper = f"from post.state import state\n\n\ndef allows({parameters}):\n    return {value}\n"
    before = {"post/state.py": "state = make()\n", "post/m.py": head.format("", old)}
    return before, {"post/n.py": helper, "post/m.py": head.format("from post.n import allows", f"allows({arguments})")}


@pytest.mark.parametrize(
    ("old", "parameters", "value", "arguments", "is_same"),
    [
        ("a.user == b or b.has(a.user)", "user, x", "user == x or x.has(user)", "a.user, b", True),
        ("any(n > b for n in a) and state.on", "ns, x", "any(n > x for n in ns) and state.on", "a, b", True),
        ("a > 3", "x, most", "x > most", "a, 3", True),
        ("a > b", "x, y", "x > y", "b, a", False),
        ("a > b", "x, y", "x >= y", "a, b", False),
        ("a and a.size", "x, size", "x and size", "a, a.size", False),
        ("a.n > b.pop() + a.n", "n, x", "n > x.pop() + n", "a.n, b", False),
        ("state > g() + state", "n", "n > g() + n", "state", False),
        ("g(a) or g(a)", "x", "x or x", "g(a)", False),
        ("any(a > a for a in b)", "x, ns", "any(a > x for a in ns)", "a, b", False),
        ("a.__n", "x", "x.__n", "a", False),
    ],
)
def test_an_extracted_expression_is_no_edit_to_its_caller(split, old, parameters, value, arguments, is_same):
    found = split(*extraction(old, parameters, value, arguments))
    assert (found.wholes == [], "f" in found.symbols) == (is_same, not is_same)


@pytest.mark.parametrize(
    ("preset", "other_use", "symbols"),
    [("legacy", "", []), ("strict", "", ["allows"]), ("legacy", "def g(a):\n    return allows(a)\n", ["g", "allows"])],
)
def test_under_legacy_an_extracted_expression_is_old_code(split, project, preset, other_use, symbols):
    project.write({"tracegate.toml": f"preset = '{preset}'\n"})
    before, after = extraction("a > 3", "x", "x > 3", "a")
    after["post/m.py"] += other_use
    assert [name for name in split(before, after).symbols if name != "<module>"] == symbols


@pytest.mark.parametrize(("named", "is_same"), [("over the", False), ("the postman", True)])
def test_wording_that_other_code_names_in_a_constant_is_behaviour(split, named, is_same):
    refusing = "def f():\n    raise ValueError({!r})\n"
    before = {"post/m.py": refusing.format("It is over the limit."), "post/n.py": f"SOUGHT = {named!r}\n"}
    assert (split(before, {"post/m.py": refusing.format("It is too heavy.")}).wholes == []) == is_same
