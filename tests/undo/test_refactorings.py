"""Which rewrites act as the old code did."""

from textwrap import indent

from tracegate_validation.undo.refactoring import likeness

HELPERS = (
    "\ndef _checked(n):\n    if n < 0:\n        raise ValueError(n)\n    return n\n\ndef _loose(n):\n    return n\n"
)
GUARDED = "if a < 0:\n    raise ValueError(a)\nreturn g(a)"
ROWS = [
    ("same", "return h(g(a), a.y)", "x = g(a)\ny = a.y\nif x:\n    return h(x, y)\nreturn h(x, y)"),
    ("same", GUARDED, "return g(_checked(a))"),
    ("same", "x = 0\nif a:\n    x = g(b)\nreturn x", "if not a:\n    return 0\nreturn g(b)"),
    ("same", "if a:\n    g(a)\n    h(b)\nelse:\n    h(b)", "if a:\n    g(a)\nh(b)"),
    ("same", "x = g(a)\nif x:\n    h(x)", "if x := g(a):\n    h(x)"),
    ("same", "return a >= 1 and a < b", "return 1 <= a < b"),
    ("same", "out = []\nfor x in a:\n    y = x\n    out.append(g(y, y))\nreturn out", "return [g(x, x) for x in a]"),
    ("pure parts differ", "n = 0\nfor x in a:\n    n += x.size\nreturn n", "return sum(x.size for x in a)"),
    ("pure parts differ", "if a > b:\n    return a\nreturn b", "return max(a, b)"),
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
]


def test_how_alike_each_rewrite_is(split):
    before, after = (
        "".join(f"def f{n}(a, b):\n{indent(row[side], '    ')}\n" for n, row in enumerate(ROWS)) for side in (1, 2)
    )
    found = split(before, after + HELPERS)
    alike = {undo.symbol.rpartition("::f")[2]: likeness(undo, found.edits) for undo in found.wholes}
    got = [(alike.get(str(n), "no edit"), *row[1:]) for n, row in enumerate(ROWS)]
    assert [row for row in got if row not in ROWS] == []
