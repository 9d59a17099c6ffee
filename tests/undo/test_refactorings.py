"""Which rewrites act as the old code did."""

from textwrap import indent

import pytest

from tracegate_validation.undo.refactoring import likeness

HELPERS = (
    "\nfrom collections import Counter, defaultdict, deque\n"
    "\ndef _checked(n):\n    if n < 0:\n        raise ValueError(n)\n    return n\n\ndef _loose(n):\n    return n\n"
)
HELPERS += "\n@retry\ndef _wrapped(n):\n    if n < 0:\n        raise ValueError(n)\n    return n\n"
HELPERS += "\ndef _each(a):\n    for x in a:\n        yield g(x)\n"
HELPERS += "\ndef _larger(m, n):\n    x = max(m, n)\n    return x\n\ndef _again(n):\n    g(n)\n    return _again(n)\n"
HELPERS += "\ndef _each_of(a):\n    g(a)\n    return a\n    yield\n"
GUARDED = "if a < 0:\n    raise ValueError(a)\nreturn g(a)"


def with_a_detour(code):
    """Return two versions that share this code, and after it do the same by two ways."""
    return f"{code}\nif a:\n    g(a)\n    h(b)\nelse:\n    h(b)", f"{code}\nif a:\n    g(a)\nh(b)"


ROWS = [
    ("same", "return h(g(a), a.y)", "x = g(a)\ny = a.y\nif x:\n    return h(x, y)\nreturn h(x, y)"),
    (
        "same",
        "z = defaultdict(list)\nx = a.x\nz[x].append(b)\nreturn z",
        "x = a.x\nz = defaultdict(list)\nz[x].append(b)\nreturn z",
    ),
    (
        None,
        "y = Counter()\nz = Counter()\ny.update(a)\nreturn y",
        "y = Counter()\nz = Counter()\ny.update(a)\nreturn z",
    ),
    (None, "z = deque(g(a))\nx = a.x\nreturn z, x", "x = a.x\nz = deque(g(a))\nreturn z, x"),
    ("same", GUARDED, "return g(_checked(a))"),
    ("same", "x = 0\nif a:\n    x = g(b)\nreturn x", "if not a:\n    return 0\nreturn g(b)"),
    ("same", "if a:\n    g(a)\n    h(b)\nelse:\n    h(b)", "if a:\n    g(a)\nh(b)"),
    ("same", "x = g(a)\nif x:\n    h(x)", "if x := g(a):\n    h(x)"),
    ("same", "return a >= 1 and a < b", "return 1 <= a < b"),
    ("same", "out = []\nfor x in a:\n    y = x\n    out.append(g(y, y))\nreturn out", "return [g(x, x) for x in a]"),
    ("same", *with_a_detour("match a:\n    case [x] if x:\n        g(x)\n    case _:\n        g(a)")),
    ("same", *with_a_detour("while g(a):\n    if a.done:\n        break\n    del a[0]")),
    ("same", *with_a_detour("global N\nN = g(a)\nassert N")),
    ("same", *with_a_detour("def inner():\n    return a\ng(inner, lambda: b)")),
    ("same", *with_a_detour("x, *y = a\nz = {}\nz[x] = y\na[x] = z\na.y = y")),
    ("same", *with_a_detour("with a as x, b:\n    g(x)")),
    (None, "match a:\n    case [x]:\n        g(x)", "match a:\n    case [x] if x:\n        g(x)"),
    (None, "while g(a):\n    h(b)", "if g(a):\n    h(b)"),
    (None, "global N\nN = g(a)\nh(N)", "N = g(a)\nh(N, b)"),
    (None, "z = {}\nz[a] = b\ng(z)", "z = {}\nz[b] = a\ng(z)"),
    (None, "a[0] = b\ng(a)", "g(a)\na[0] = b"),
    (None, "x = a\ng(lambda: x)", "x = b\ng(lambda: x)"),
    ("pure parts differ", "n = 0\nfor x in a:\n    n += x.size\nreturn n", "return sum(x.size for x in a)"),
    ("pure parts differ", "if a > b:\n    return a\nreturn b", "return max(a, b)"),
    ("pure parts differ", "return len(a) > 0 and b", "return bool(a) and b"),
    (
        "pure parts differ",
        "for x in a:\n    if x.ok:\n        return True\nreturn False",
        "return any(x.ok for x in a)",
    ),
    ("pure parts differ", "z = {}\nfor k, v in a.items():\n    z[k] = v\nb.z = z", "b.z = dict(a)"),
    *(
        ("pure parts differ", f"z = {empty}\nfor x in a:\n    z.{fill}(x)\nreturn z", f"return {built}")
        for empty, fill, built in (("{0}", "add", "set(a)"), ("[]", "extend", "sum(a, [])"))
    ),
    *(
        ("pure parts differ", f"n = 0\nfor x in a.{view}():\n    n += x\nreturn n", f"return sum(a.{view}())")
        for view in ("keys", "values")
    ),
    (
        "pure parts differ",
        "try:\n    g(a if a > b else b)\nexcept A:\n    h()",
        "try:\n    g(max(a, b))\nexcept A:\n    h()",
    ),
    *((None, f"x = a if a > b else b\n{act}", "x = max(a, b)\nx") for act in ("del x[0]", "assert x", "raise x")),
    (None, "if a > b:\n    return a.x\nreturn b", "return max(a, b)"),
    (None, "if a > 5:\n    return a\nreturn 5", "return max(a, 6)"),
    (None, "if a > LIMIT:\n    return a\nreturn LIMIT", "return max(a, OTHER)"),
    (None, "g(a if a > b else b, 1)", "g(1, max(a, b))"),
    (None, "g(x=a if a > b else b)", "g(y=max(a, b))"),
    (None, "a.x = a if a > b else b", "a.x\nreturn max(a, b)"),
    (None, "b.append(a if a > b else b)", "return max(a, b)"),
    (None, "yield a if a > b else b", "return max(a, b)"),
    (None, "try:\n    g(a if a > b else b)\nexcept A:\n    h()", "try:\n    g(max(a, b))\nexcept B:\n    h()"),
    (None, GUARDED, "return g(_wrapped(a))"),
    (None, "for x in a:\n    yield g(x)", "yield _each(a)"),
    (None, GUARDED, "return g(_loose(a))"),
    (None, "x = g(a)\ny = h(b)\nreturn x, y", "y = h(b)\nx = g(a)\nreturn x, y"),
    (None, "g(a)\nb.add(a)", "b.add(a)\ng(a)"),
    (None, "return a.lower()", "return a.strip().lower()"),
    (None, "return all(a)", "return any(a)"),
    (None, "return a == b", "return a in b"),
    (None, "return g(a, b)", "return g(b, a)"),
    (None, "return g(a, b)", "x, y = b, a\nreturn g(x, y)"),
    (None, "return g(a, timeout=5)", "x = g(a)\nreturn x"),
    (None, "if a:\n    g(a)\nh(b)", "if a:\n    g(a)\n    h(b)"),
    (None, "with a:\n    g(a)\n    h(b)", "with a:\n    g(a)\nh(b)"),
    (None, "try:\n    g(a)\nexcept E:\n    return 1\nh(b)", "try:\n    g(a)\n    h(b)\nexcept E:\n    return 1"),
    (None, "for x in a:\n    g(x)\nh(b)", "for x in a:\n    g(x)\n    h(b)"),
    (None, "for x in a:\n    g(x)", "for x in a:\n    g(x)\n    break"),
    (None, "x = a.n\ng(a)\nreturn x", "g(a)\nreturn a.n"),
    (None, "return b if a is None else a", "return a or b"),
    # Spare conversions and comparisons may come and go. Other additions are no rewrite.
    *(
        ("pure parts differ", f"if {test}:\n    return b", "if a:\n    return b")
        for test in ("len(a) > 0", "len(a) != 0", "list(a)", "tuple(a)")
    ),
    ("pure parts differ", "return a", "return bool(a)"),
    (None, "return a", "return sorted(a)"),
    (None, "return len(a)", "return len(a) > len(b)"),
    (None, "return len(a) < b", "return len(a) <= b"),
    ("pure parts differ", "z = ''\nfor x in a:\n    z += x\nreturn z", "return ''.join(a)"),
    ("pure parts differ", "z = ''\nfor x in a:\n    z += x\nreturn z", "return sum(a)"),
    ("pure parts differ", "z = []\nfor x in a:\n    z.append(x)\n    b = x\nreturn z", "return sorted(a)"),
    ("pure parts differ", "z = 0\nfor x in a.values():\n    z += x\nreturn z", "return sum(a)"),
    ("pure parts differ", "g(min(a, b))", "g(max(a) if b else a)"),
    ("pure parts differ", "a.x = g(a if a > b else b)", "y = g(max(a, b))\na.x = y\ny"),
    ("pure parts differ", "z = 0\nfor x in h(a):\n    z += g(x)\nreturn z", "return sum(g(x) for x in h(a))"),
    ("pure parts differ", "return _loose(a if a > b else b)", "return _larger(a, b)"),
    (None, "a.x = a if a > b else b", "a.y = max(a, b)"),
    (None, "g(a if a > b else b, 1, 2)", "g(max(a, b), 2, 1)"),
    (None, "g(a if a > b else b)\nh(a)", "h(max(a, b))\ng(a)"),
    (None, "k(g(a), h(a if a > b else b))", "k(h(max(a, b)), g(a))"),
    (None, "if a > b:\n    g(a)\nelse:\n    h(a)", "x = a < b\nif x:\n    g(a)\nelse:\n    h(a)"),
    (None, "return a if a > b else b", "return _again(max(a, b))"),
    (None, "g(a)\nreturn a", "return _each_of(a)"),
]


def test_how_alike_each_rewrite_is(split):
    before, after = (
        "".join(f"def f{n}(a, b):\n{indent(row[side], '    ')}\n" for n, row in enumerate(ROWS)) for side in (1, 2)
    )
    found = split(before, after + HELPERS)
    alike = {undo.symbol.rpartition("::f")[2]: likeness(undo, found.edits) for undo in found.wholes}
    got = [(alike.get(str(n), "no edit"), *row[1:]) for n, row in enumerate(ROWS)]
    assert [row for row in got if row not in ROWS] == []


@pytest.mark.parametrize(
    ("body", "alike"), [("await g(a)\n    await h(a)", "same"), ("await h(a)\n    await g(a)", None)]
)
def test_an_extracted_coroutine_is_followed_where_it_is_awaited(split, body, alike):
    before = "async def f(a):\n    await g(a)\n    await h(a)\n    return a\n"
    found = split(before, f"async def f(a):\n    await _send(a)\n    return a\n\n\nasync def _send(a):\n    {body}\n")
    assert [likeness(undo, found.edits) for undo in found.wholes] == [alike]


@pytest.mark.parametrize(("name", "alike"), [("_send", "same"), ("send", None)])
def test_a_private_function_with_another_signature_is_judged_through_its_callers(split, name, alike):
    code = "def {0}({1}):\n    g(to)\n    h(text)\n\n\ndef f(a, b):\n    {0}({2})\n    k()\n"
    found = split(code.format(name, "to, text", "a, b"), code.format(name, "text, to", "b, a"))
    assert likeness(found.undos.together(found.wholes), found.edits) == alike


def test_an_edit_outside_the_functions_is_no_rewrite(split):
    found = split("g(h())\n", "x = h()\ng(x)\n")
    assert [likeness(undo, found.edits) for undo in found.wholes] == [None]


@pytest.mark.parametrize(
    ("helper", "alike"),
    [
        ("    def _send(self, a):", "same"),
        ("    @staticmethod\n    def _send(a):", "same"),
        ("    @classmethod\n    def _send(cls, a):", "same"),
        ("    @cache\n    def _send(self, a):", None),
        ("def make():\n    def _send(self, a):", None),
        ("    def _send(self, a): ...\nclass B:\n    def _send(self, a):", None),
    ],
)
def test_an_extracted_method_is_followed_if_calling_it_just_runs_its_body(split, helper, alike):
    head, body = "class A:\n    def f(self, a):\n", "        g(a)\n        h(a)\n"
    found = split(head + body, f"{head}        self._send(a)\n{helper}\n{body}")
    assert [likeness(undo, found.edits) for undo in found.wholes] == [alike]


@pytest.mark.parametrize(("decorator", "alike"), [("", "same"), ("    @retry\n", None)])
def test_so_is_a_private_method_with_another_signature(split, decorator, alike):
    code = f"class A:\n{decorator}    def _send(self, {{}}):\n        g(to, text)\n"
    code += "    def f(self, a, b):\n        self._send({})\n"
    found = split(code.format("to, text", "a, b"), code.format("text, to", "b, a"))
    assert likeness(found.undos.together(found.wholes), found.edits) == alike


def test_a_rewrite_that_drops_an_import_which_acts_is_none(split):
    before, after = with_a_detour("k()")
    found = split(
        f"def f(a, b):\n    import c.d\n{indent(before, '    ')}\n", f"def f(a, b):\n{indent(after, '    ')}\n"
    )
    assert [likeness(undo, found.edits) for undo in found.wholes] == [None]
