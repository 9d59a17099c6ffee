"""Two functions are alike if dry runs of them always do the same things, in the same order."""

import ast
from textwrap import indent

import pytest

from tracegate_validation.undo.refactoring import _do_the_same

HELPERS = """
def twice(x, y=2, *, z=3):
    g(x, y)
    return g(z)
def nothing(x):
    g(x)
def refuses(x):
    raise x
def spread(*x):
    return x
def forever(x):
    return forever(x)
def method(self, x):
    return self.send(x)
@staticmethod
def static(x):
    return g(x)
async def later(x):
    await g(x)
def keywords(**x):
    return x
def outer(x):
    return nothing(x)
"""
ALIKE = [
    ("x = a.n\ny = b.n\ng(x, y)", "y = b.n\nx = a.n\ng(x, y)"),
    ("x = len(a)\ny = a.lower()\ng(x, y)", "y = a.lower()\nx = len(a)\ng(x, y)"),
    ("x = ValueError(a)\ny = a.n\ng(x, y)", "y = a.n\nx = ValueError(a)\ng(x, y)"),
    ("x = Exception(a)\ny = a.n\ng(x, y)", "y = a.n\nx = Exception(a)\ng(x, y)"),
    ("x = y = g(a)\nh(x, y)", "x = g(a)\nh(x, x)"),
    ("x, y = a, b\ng(x, y)", "g(a, b)"),
    ("[x, y] = a\ng(x, y)", "p, q = a\ng(p, q)"),
    ("x, *y = a\ng(y)", "p, *q = a\ng(q)"),
    ("z = {}\nz[a] = b\nreturn z", "return {a: b}"),
    ("z = []\nz.append(a)\nreturn z", "return [a]"),
    ("z = set()\nz.add(a)\nreturn z", "return {a}"),
    ("return z.append(a) if (z := []) else None", "return None"),
    ("z = []\nreturn z.append(a)", "return None"),
    ("z = [a]\nreturn g() if z else h()", "return g()"),
    ("for x in (a, b):\n    g(x)", "g(a)\ng(b)"),
    ("for x in [a, b]:\n    g(x)", "g(a)\ng(b)"),
    ("for x in a:\n    if x:\n        continue\n    g(x)", "for x in a:\n    if not x:\n        g(x)"),
    ("for x in a:\n    g(x)\nelse:\n    h()", "for x in a:\n    g(x)\nh()"),
    ("for x in a:\n    if x:\n        break\nelse:\n    h()", "for x in a:\n    if x:\n        return\nh()"),
    ("while a.more():\n    g()", "while True:\n    if not a.more():\n        break\n    g()"),
    ("z = set()\nfor x in a:\n    z.add(g(x))\nreturn z", "return {g(x) for x in a}"),
    ("z = {}\nfor x in a:\n    z[x] = b\nreturn z", "return {x: b for x in a}"),
    (
        "z = []\nfor x in a:\n    for y in x:\n        if y:\n            z.append(y)\nreturn z",
        "return [y for x in a for y in x if y]",
    ),
    ("x = b\ng([x for x in a])\nh(x)", "g([y for y in a])\nh(b)"),
    ("return a > b", "return b < a"),
    ("return a <= b", "return not a > b"),
    ("return a >= b", "return not a < b"),
    ("return a != b, a is not b, a not in b", "return not a == b, not a is b, not a in b"),
    ("return a is a, None is False", "return True, False"),
    ("x = a is None\ng()\nreturn x", "g()\nreturn a is None"),
    ("return bool(a)", "return not not a"),
    ("return a or b", "return a if a else b"),
    ("return a and b", "return b if a else a"),
    ("x = None\nreturn x or b", "return b"),
    ("x = True\nreturn x and b", "return b"),
    ("return", "return None"),
    ("with a, b:\n    g()", "with a, b:\n    x = g()"),
    ("with a as x:\n    return g(x)", "with a as y:\n    z = g(y)\nreturn z"),
    ("try:\n    x = g()\nexcept E:\n    x = 1\nreturn x", "try:\n    return g()\nexcept E:\n    return 1"),
    ("try:\n    g()\nexcept E:\n    return 1\nelse:\n    h()", "try:\n    g()\nexcept E:\n    return 1\nh()"),
    ("try:\n    g()\nexcept E as e:\n    raise e", "try:\n    g()\nexcept E:\n    raise"),
    ("try:\n    g()\nfinally:\n    h()", "try:\n    g()\nexcept:\n    h()\n    raise\nelse:\n    h()"),
    (
        "try:\n    g()\nexcept E:\n    k()\nfinally:\n    h()",
        "try:\n    try:\n        g()\n    except E:\n        k()\nfinally:\n    h()",
    ),
    (
        "match a:\n    case [x]:\n        return x\n    case _:\n        g()",
        "match a:\n    case [x]:\n        return x\ng()",
    ),
    ("match a:\n    case {**r}:\n        x = r\n        g(x)", "match a:\n    case {**r}:\n        g(r)"),
    ("x = a\ng(lambda: x)", "y = a\nx = y\ng(lambda: x)"),
    ("return twice(a)", "g(a, 2)\nreturn g(3)"),
    ("return twice(a, b, z=1)", "g(a, b)\nreturn g(1)"),
    ("x = b\nreturn nothing(a), x", "g(a)\nreturn None, b"),
    ("refuses(a)", "raise a"),
    ("return self.method(a)", "return self.send(a)"),
    ("return cls.static(a)", "return g(a)"),
    ("await later(a)", "await g(a)"),
    ("\n".join(["nothing(a)"] * 8), "\n".join(["g(a)"] * 8)),
    ("\n".join(["outer(a)"] * 4), "\n".join(["g(a)"] * 4)),
    *(
        (f"x = collections.{empty}\ny = a.n\ng(x, y)", f"y = a.n\nx = collections.{empty}\ng(x, y)")
        for empty in (
            "Counter()",
            "OrderedDict()",
            "deque()",
            *map("defaultdict({})".format, ("dict", "int", "list", "set")),
        )
    ),
    ("a.n\ng()\na.n\nh()", "a.n\ng()\nx = a.n\nh()"),
    ("return a or b or g()", "return a if a else b if b else g()"),
    ("async for x in a:\n    z = g(x)", "async for y in a:\n    g(y)"),
    ("z = []\nasync for x in a:\n    z.append(x)\nreturn z", "return [x async for x in a]"),
    ("async with a:\n    return g()", "async with a:\n    x = g()\nreturn x"),
    ("x = b\ntry:\n    g()\nexcept E:\n    h(x)", "try:\n    g()\nexcept E:\n    h(b)"),
    ("y = b\nmatch a:\n    case [x]:\n        g(y)", "match a:\n    case [x]:\n        g(b)"),
    ("match a:\n    case x if b:\n        g()", "if b:\n    g()"),
    ("x = a.n\nwith b:\n    g()\ny = a.m\nz = a.k", "x = a.n\nwith b:\n    g()\nz = a.k\ny = a.m"),
    ("if a and b:\n    g()", "if a:\n    if b:\n        g()"),
    # Code that both have need not be reached.
    ("if a:\n    if None:\n        h()\ng(a)", "if a:\n    if None:\n        h()\nx = g(a)"),
    ("def inner():\n    return 1\ng(inner)", "def inner():\n    return 1\nx = g(inner)"),
]
UNLIKE = [
    ("g(a.n)", "g(a.m)"),
    ("g(a, k=b)", "g(a, j=b)"),
    ("g(a, k=b)", "g(a, k=a)"),
    ("a.one()", "a.two()"),
    ("a.one()", "b.one()"),
    ("return a + b", "return a - b"),
    ("return -a", "return +a"),
    ("return a[1:]", "return a[:1]"),
    ("return f'{a}{b}'", "return f'{b}{a}'"),
    ("a.n\ng()", "g()"),
    ("x = len(a)\ng()\nreturn x", "g()\nreturn len(a)"),
    ("g()\ng()", "g()"),
    ("x = g()\ny = g()\nreturn x", "x = g()\ny = g()\nreturn y"),
    ("return a", "raise a"),
    ("raise", "raise a"),
    ("a += b\nreturn a", "a -= b\nreturn a"),
    ("a += b\nreturn a", "a += 1\nreturn a"),
    ("a += b\nreturn a", "b += a\nreturn b"),
    ("a += b\nreturn a", "a + b\nreturn a"),
    ("a.x = b", "a.y = b"),
    ("a.x = b", "b.x = b"),
    ("a.x = b", "a.x = a"),
    ("a[0] = b", "a[1] = b"),
    ("a[0] = b", "b[0] = b"),
    ("a[0] = b", "a[0] = a"),
    ("del a[0]", "del a[1]"),
    ("assert a", "assert b"),
    ("x = a\nassert x", "x = b\nassert x"),
    ("x, y = a\nreturn x", "x, y = a\nreturn y"),
    ("x, y = a\nreturn x", "x, *y = a\nreturn x"),
    ("x, y = a\nreturn x", "x, y = b\nreturn x"),
    ("x, *y = a, b\nreturn y", "return b"),
    ("global N\nN = a", "N = a"),
    ("global N\nx = N\ng()\nreturn x", "global N\ng()\nreturn N"),
    ("return [a]", "return (a,)"),
    ("return [*a]", "return [a]"),
    ("return {**a}", "return {None: a}"),
    ("z = []\ng(z)\nz.append(a)", "g([])"),
    ("z = {}\ng(z)\nz[a] = b", "g({})"),
    ("z = []\nz[a] = b\nreturn z", "return [a, b]"),
    ("z = []\nz.add(a)\nreturn z", "return [a]"),
    ("z = []\ng(z)\nreturn 1 if z else 2", "g([])\nreturn 2"),
    ("z = []\ng(z)\nfor x in z:\n    h(x)", "g([])"),
    ("for x in {a, b}:\n    g(x)", "g(a)\ng(b)"),
    ("for x in a:\n    g(x)", "for x in b:\n    g(x)"),
    ("for x in a:\n    g(x)", "async for x in a:\n    g(x)"),
    ("return [x for x in a]", "return [x async for x in a]"),
    ("return [x for x in a]", "return (x for x in a)"),
    ("return [x for x in a if x]", "return [x for x in a]"),
    ("return {x: b for x in a}", "return {b: x for x in a}"),
    ("y = b\nfor x in a:\n    g(y)\n    y = x", "for x in a:\n    g(b)"),
    ("y = None\nfor x in a:\n    g(y or x)\n    y = y or x", "for x in a:\n    g(x)"),
    ("for x in a:\n    if x:\n        break\nelse:\n    h()", "for x in a:\n    if x:\n        break\nh()"),
    ("for x in a:\n    return x\ng()", "for x in a:\n    break\ng()"),
    ("while True:\n    a = a.next", "while True:\n    a = b.next"),
    ("x = a\ng()\nreturn 1 if x else 2", "x = 1 if a else 2\ng()\nreturn x"),
    ("x = a < b\ng()\nreturn x", "g()\nreturn a < b"),
    ("return a < b", "return a <= b"),
    ("return a < b", "return b < a"),
    ("return a == b", "return a is b"),
    ("return a is None", "return False"),
    ("return a < b < 3", "return a < b and a < 3"),
    ("return a or b", "return a and b"),
    ("return bool(a)", "return a"),
    ("yield a\nyield b", "yield b\nyield a"),
    ("await a\nawait b", "await b\nawait a"),
    ("yield from a\nyield from b", "yield from b\nyield from a"),
    ("with a:\n    g()", "with b:\n    g()"),
    ("with a:\n    g()", "async with a:\n    g()"),
    ("with a as x:\n    g(x)", "with a as x:\n    g(a)"),
    ("with a:\n    return b\ng()", "with a:\n    b\ng()"),
    ("x = 1\nwith suppress(E):\n    g()\n    x = 2\nreturn x", "with suppress(E):\n    g()\nreturn 2"),
    ("try:\n    g()\nexcept A:\n    h()", "try:\n    g()\nexcept B:\n    h()"),
    ("try:\n    g()\nexcept A:\n    h()", "try:\n    g()\nexcept:\n    h()"),
    ("try:\n    a.n\nexcept A:\n    h()", "a.n"),
    ("try:\n    g()\nexcept A as e:\n    h(e)", "try:\n    g()\nexcept A:\n    h(e)"),
    ("try:\n    g()\nexcept A:\n    h()", "try:\n    g()\nexcept A:\n    h()\n    raise"),
    ("try:\n    g()\nexcept A:\n    k()\nelse:\n    h()", "try:\n    g()\nexcept A:\n    k()\nh()"),
    ("try:\n    g()\nfinally:\n    h()", "g()\nh()"),
    ("try:\n    g()\nexcept A:\n    k()\nfinally:\n    h()", "try:\n    g()\nexcept A:\n    k()\nh()"),
    ("match a:\n    case 1:\n        g()", "match a:\n    case 2:\n        g()"),
    ("match a:\n    case 1:\n        g()", "match b:\n    case 1:\n        g()"),
    ("match a:\n    case 1 as x:\n        g()", "g()"),
    ("match a:\n    case [x, y]:\n        g(x)", "match a:\n    case [x, y]:\n        g(y)"),
    ("match a:\n    case 1:\n        g()\n    case _:\n        h()", "match a:\n    case 1:\n        g()\nh()"),
    ("def inner():\n    return 1\ng(inner)", "def inner():\n    return 2\ng(inner)"),
    ("class Inner:\n    n = 1\ng(Inner)", "class Inner:\n    n = 2\ng(Inner)"),
    ("return twice(a)", "g(a, 3)\nreturn g(2)"),
    ("return b.method(a)", "return b.send(a)"),
    ("later(a)", "await g(a)"),
    ("x = a.__len__()\ny = a.n\ng(x, y)", "y = a.n\nx = a.__len__()\ng(x, y)"),
    ("x = a.pop()\ny = a.n\ng(x, y)", "y = a.n\nx = a.pop()\ng(x, y)"),
    ("return collections.Counter()", "return collections.deque()"),
    ("x = y = collections.deque()\nreturn x, y", "return collections.deque(), collections.deque()"),
    ("a.n\ng()\nh()", "a.n\ng()\na.n\nh()"),
    ("g(k=a)", "g(j=a)"),
    ("a += b", "c = b\nc += b"),
    ("c = a\nc += 1\nreturn c", "c = b\nc += 1\nreturn c"),
    ("for x in a:\n    for y in b:\n        g(x)", "for x in a:\n    for y in b:\n        g(y)"),
    ("with a, b:\n    g()", "with b, a:\n    g()"),
    ("x, y = a\np, q = b\nreturn x", "x, y = a\np, q = b\nreturn p"),
    ("x = [*a]\nreturn 1 if x else 2", "x = [*a]\nreturn 1"),
    ("return 1 if a else 2", "return 1 if b else 2"),
    ("return a < b", "return a < c"),
    ("x = a is b\nreturn x", "x = a is c\nreturn x"),
    ("x = a == b\ng()\nreturn x == (a == b)", "x = a == b\ng()\nreturn x == x"),
    ("return a or b or c", "return a or b"),
    ("return a or b or c", "return a or c"),
    ("x = yield a", "x = await a"),
    ("return a[0]", "return -a"),
    ("global N\nN = a\ng()\nreturn N", "global N\ng()\nreturn a"),
    ("for x in a:\n    for y in b:\n        g(x)", "for x in a:\n    for y in b:\n        g(y)"),
    ("for x in a:\n    g(x)", "for x in a:\n    g(x)\n    break"),
    ("for x in a:\n    return 1\nreturn 2", "for x in a:\n    return 1\nreturn 3"),
    ("x = 1\nfor y in a:\n    x = 2\nfor y in b:\n    return x", "for y in a:\n    x = 2\nfor y in b:\n    return 2"),
    ("x = 1\nwhile a:\n    x = x + 1\nreturn 0", "x = 1\nwhile a:\n    x = x + 2\nreturn 0"),
    ("x = y = z = a\nwhile True:\n    x = b", "x = y = z = a\nwhile True:\n    x = c"),
    ("with a as x, b as y:\n    g(x)", "with a as x, b as y:\n    g(y)"),
    ("with a:\n    raise b", "with a:\n    b\nraise b"),
    ("with a:\n    return g()", "with a:\n    x = g()\n    h\nraise x"),
    (
        "x = 1\ntry:\n    g()\n    x = 2\n    h()\nexcept:\n    return x",
        "try:\n    g()\n    h()\nexcept:\n    return 1",
    ),
    (
        "x = 1\ntry:\n    a.n\n    x = 2\n    a.m\nexcept:\n    return x",
        "try:\n    a.n\n    a.m\nexcept:\n    return 1",
    ),
    (
        "try:\n    with a:\n        g()\n    h()\nexcept:\n    k()",
        "try:\n    with a:\n        g()\nexcept:\n    k()\nelse:\n    h()",
    ),
    (
        "try:\n    g()\nexcept E as x:\n    try:\n        h()\n    except E as y:\n        return x",
        "try:\n    g()\nexcept E as x:\n    try:\n        h()\n    except E as y:\n        return y",
    ),
    (
        "try:\n    g()\nexcept E:\n    try:\n        h()\n    except E:\n        return 1",
        "try:\n    g()\nexcept E:\n    try:\n        h()\n    except:\n        return 1",
    ),
    ("match a:\n    case x if b:\n        g()", "match a:\n    case x if c:\n        g()"),
    ("x = b\nmatch a:\n    case [x]:\n        g(x)", "match a:\n    case [x]:\n        g(b)"),
    ("x = b\nmatch a:\n    case {**x}:\n        g(x)", "match a:\n    case {**x}:\n        g(b)"),
    (
        "match a:\n    case [x]:\n        y = x\n        match b:\n            case [x]:\n                g(x)",
        "match a:\n    case [x]:\n        y = x\n        match b:\n            case [x]:\n                g(y)",
    ),
    # What a dry run cannot follow, or never reaches, is not shown to be alike.
    ("return spread(a)", "return (a,)"),
    ("return nothing(*a)", "g(*a)"),
    ("return forever(a)", "x = forever(a)\nreturn x"),
    ("import os\ng(a)", "import os\nx = g(a)"),
    ("if None:\n    g()", "if None:\n    h()"),
    ("if None and a:\n    g()", "if None and b:\n    g()"),
    ("if True or a:\n    g()", "if True or b:\n    g()"),
    ("return keywords(x=a)", "return a"),
]


def are_alike(*bodies):
    helpers = {each.name: each for each in ast.parse(HELPERS).body}
    old, new = (ast.parse(f"def f(a, b):\n{indent(body, '    ')}").body[0] for body in bodies)
    return _do_the_same(old, new, helpers, helpers)


@pytest.mark.parametrize(("one", "other"), ALIKE)
def test_two_ways_to_do_one_thing_are_alike(one, other):
    assert are_alike(one, other)


@pytest.mark.parametrize(("one", "other"), UNLIKE)
def test_functions_that_can_do_different_things_are_not(one, other):
    assert not are_alike(one, other)
    assert not are_alike(other, one)


@pytest.mark.parametrize(
    ("limit", "most", "alike"), [("STEPS", 3, True), ("STEPS", 2, False), ("DEPTH", 2, True), ("DEPTH", 1, False)]
)
def test_a_run_gives_up_past_its_limits(monkeypatch, limit, most, alike):
    monkeypatch.setattr(f"tracegate_validation.undo.dry_run.MOST_{limit}", most)
    assert are_alike("outer(a)", "g(a)") == alike


@pytest.mark.parametrize(("head", "step"), [("elif", ""), ("if", " ")])
def test_some_run_reaches_the_end_of_a_long_chain_of_conditions(head, step):
    lines = [f"{step * n}{head if n else 'if'} a.q{n}:\n{step * n} g({n})\n" for n in range(10)]
    assert are_alike("".join(lines), "".join(lines).replace("g(9)", "x = g(9)"))
