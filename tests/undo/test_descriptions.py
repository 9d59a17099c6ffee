"""What each edit to a function is said to be, where it is, and the code that takes it back."""

from textwrap import indent

import pytest

from tracegate_validation.undo.edit import described

# The old body and the new, and for each smallest undo its line in the body, its words, and the body that it gives.
# An undo that gives the whole old body leaves that out.
ROWS = [
    # Arguments and rows.
    ("g(a, 1)", "g(a, 2)", [(1, "`1` becomes `2`")]),
    ("g(a, k=1)", "g(a, j=1)", [(1, "`k=1` becomes `j=1`")]),
    ("g(a)", "g(a, b)", [(1, "`b` is added")]),
    ("g(a, b)", "g(a)", [(1, "`b` is removed")]),
    ("g(b)", "g(a, b)", [(1, "`g(b)` becomes `g(a, b)`")]),
    ("g(a, b)", "g(b)", [(1, "`g(a, b)` becomes `g(b)`")]),
    ("g(k=1)", "g(a, k=1)", [(1, "`a` is added")]),
    ("g(a, k=1)", "g(k=1)", [(1, "`a` is removed")]),
    ("g()", "g(a)", [(1, "`g()` becomes `g(a)`")]),
    ("g(a, 1)", "g(a, k=2, j=3)", [(1, "`1` becomes `k=2, j=3`")]),
    ("g(a, 1)", "h(a, 1)", [(1, "`g(a, 1)` becomes `h(a, 1)`")]),
    ("a.g(1)", "b.g(1)", [(1, "`a.g(1)` becomes `b.g(1)`")]),
    ("a.g(1)", "a.h(1)", [(1, "`a.g(1)` becomes `a.h(1)`")]),
    ("g(1).h(2)", "g(3).h(4)", [(1, "`1` becomes `3`", "g(1).h(4)"), (1, "`2` becomes `4`", "g(3).h(2)")]),
    ("g(\n    a,\n    1,\n)", "g(\n    a,\n    2,\n)", [(3, "`1` becomes `2`")]),
    ("return [1, 2]", "return [0, 1, 2]", [(1, "`0` is added")]),
    ("return [1]", "return [1, 2, 3]", [(1, "`2` is added", "return [1, 3]"), (1, "`3` is added", "return [1, 2]")]),
    (
        "return [1, 2, 3]",
        "return [3]",
        [(1, "`1` is removed", "return [1, 3]"), (1, "`2` is removed", "return [2, 3]")],
    ),
    ("return (1, 2)", "return (1,)", [(1, "`(1, 2)` becomes `(1,)`")]),
    ("return (1, 2, 3)", "return (1, 2)", [(1, "`3` is removed")]),
    ("return {1, 2, 3}", "return {1, 2, 4}", [(1, "`3` becomes `4`")]),
    ("return {'a': 1}", "return {'a': 1, 'b': 2}", [(1, "`'b': 2` is added")]),
    ("return {'a': 1, 'b': 2}", "return {'a': 1, 'c': 2}", [(1, "`'b': 2` becomes `'c': 2`")]),
    ("return {**a, 'b': 1}", "return {**a, 'b': 2}", [(1, "`1` becomes `2`")]),
    ("return a and b", "return a and b and g()", [(1, "`g()` is added")]),
    ("return a or b or g() > 1", "return a or b", [(1, "`g() > 1` is removed")]),
    ("return a and (b or g()) and h()", "return a and h()", [(1, "`b or g()` is removed")]),
    ("return a and b", "return a or b", [(1, "`a and b` becomes `a or b`")]),
    ("g(x for x in a)", "g((x for x in a), k=1)", [(1, "`k=1` is added", "g((x for x in a))")]),
    ("return [(1), 2]", "return [(1), 2, 3]", [(1, "`3` is added")]),
    ("return [(a or b), 2]", "return [(a or b)]", [(1, "`[(a or b), 2]` becomes `[(a or b)]`")]),
    ("return [0, (a or b), 2]", "return [(a or b), 2]", [(1, "`[0, (a or b), 2]` becomes `[(a or b), 2]`")]),
    ("g((a or b), 2)", "g((a or b))", [(1, "`g((a or b), 2)` becomes `g((a or b))`")]),
    ("return {1: (a), 2: b}", "return {1: (a)}", [(1, "`{1: (a), 2: b}` becomes `{1: (a)}`")]),
    ("g((x for x in a), 0)", "g(x for x in a)", [(1, "`g((x for x in a), 0)` becomes `g(x for x in a)`")]),
    ("return a and (b or c) and d", "return a and (b or c)", [(1, "`a and (b or c) and d` becomes `a and (b or c)`")]),
    ("g(a,  # (\n  b, 2)", "g(a,  # (\n  b)", [(2, "`2` is removed")]),
    ("return a and b and not g()", "return a and b", [(1, "`not g()` is removed")]),
    ("return {1, 2}", "return {1}", [(1, "`{1, 2}` becomes `{1}`")]),
    ("g(*a, 1)", "g(*b, 1)", [(1, "`a` becomes `b`")]),
    # Parts that mean nothing apart, and brackets.
    ("g(b := a)", "g(a)", [(1, "`b := a` becomes `a`", "g((b := a))")]),
    ("return (a or b) if g() else 1", "return a if g() else 1", [(1, "`a or b` becomes `a`")]),
    ("return [x for x in (a or b)]", "return [x for x in a]", [(1, "`a or b` becomes `a`")]),
    ("return a < 1", "return a <= 2", [(1, "`a < 1` becomes `a <= 2`")]),
    ("return a + 1", "return b + 2", [(1, "`a + 1` becomes `b + 2`")]),
    ("return f'{a}1'", "return f'{b}2'", [(1, "`f'{a}1'` becomes `f'{b}2'`")]),
    ("return lambda: 1", "return lambda: 2", [(1, "`lambda: 1` becomes `lambda: 2`")]),
    ("return a[1:2]", "return a[3:4]", [(1, "`1:2` becomes `3:4`")]),
    ("return (a or b).x", "return a.x", [(1, "`a or b` becomes `a`")]),
    ("return (a or b)[0]", "return a[0]", [(1, "`a or b` becomes `a`")]),
    ("return a[a or b]", "return a[a]", [(1, "`a or b` becomes `a`")]),
    ("return -(a + b)", "return -a", [(1, "`a + b` becomes `a`")]),
    ("return g((yield))", "return g(a)", [(1, "`yield` becomes `a`")]),
    ("return (a +\n    b)", "return a", [(1, "`a + b` becomes `a`")]),
    ("return [g(x) for x in a]", "return [g(x) for x in b]", [(1, "`a` becomes `b`")]),
    ("a.old = 1", "a.new = 1", [(1, "`a.old` becomes `a.new`")]),
    ("a += b", "a -= b", [(1, "`a += b` becomes `a -= b`")]),
    ("return a", "raise a", [(1, "`return a` becomes `raise a`")]),
    ("g(a, k=1, j=2)", "g(a, j=2, k=h())", [(1, "`g(a, k=1, j=2)` becomes `g(a, j=2, k=h())`")]),
    ("return [g(), h(), 1]", "return [h(), g(), 1]", [(1, "`[g(), h(), 1]` becomes `[h(), g(), 1]`")]),
    ("g(k=1,\n  j=2)", "g(k=1,\n  j=2, i=3)", [(2, "`i=3` is added")]),
    ("g(k=1, *a)", "g(k=2, *a)", [(1, "`1` becomes `2`")]),
    ("g(k=1,\n*a)", "g(k=1,\n*a, j=2)", [(2, "`j=2` is added")]),
    ("g(a, 1, k=2)", "g(a, k=2)", [(1, "`1` is removed")]),
    ("g(k=1, *a)", "g(*a)", [(1, "`k=1` is removed")]),
    ("g(1, 2)\nh()", "g(\n    1,\n)\nh()", [(2, "`2` is removed", "g(\n    1, 2,\n)\nh()")]),
    ("return {1: a, (2): b}", "return {1: a}", [(1, "`{1: a, (2): b}` becomes `{1: a}`")]),
    ("return {1: a, 2: (b)}", "return {1: a}", [(1, "`{1: a, 2: (b)}` becomes `{1: a}`")]),
    ("return [1, 2]", "return [1, 3, (4)]", [(1, "`[1, 2]` becomes `[1, 3, (4)]`")]),
    ("return (a or b)(1)[0]", "return (a or b)(2)[0]", [(1, "`1` becomes `2`")]),
    ("return (a or b)[0]", "return b[0]", [(1, "`a or b` becomes `b`")]),
    ("return [a +\n    b]", "return [a]", [(1, "`a + b` becomes `a`", "return [(a +\n    b)]")]),
    ("g('''\n''')", "g(a)", [(1, "`''' '''` becomes `a`")]),
    ("return -(x for x in a)", "return -a", [(1, "`(x for x in a)` becomes `a`")]),
    ("return a and b > 1", "return a and b", [(1, "`b > 1` becomes `b`")]),
    ("return a and (b or g())", "return a and b", [(1, "`b or g()` becomes `b`")]),
    ("return (1).real", "return a.real", [(1, "`return (1).real` becomes `return a.real`")]),
    ("a.x: int = 1", "a.x: str = 2", [(1, "`1` becomes `2`", "a.x: str = 1")]),
    ("a.x: int = 1", "a.x = 2", [(1, "`a.x: int = 1` becomes `a.x = 2`")]),
    ("g(a.x.h(1))", "g(a.x.h(2))", [(1, "`1` becomes `2`")]),
    ("g(u'a', 1)", "g('a', 2)", [(1, "`1` becomes `2`", "g('a', 1)")]),
    (
        "a.add_argument('-x', 1, help='A size.')",
        "a.add_argument('-x', 2)",
        [(1, "`1` becomes `2`", "a.add_argument('-x', 1)")],
    ),
    # Heads and clauses.
    ("if (a,\n    b):\n    g()", "if a:\n    g()", [(1, "`(a, b)` becomes `a`")]),
    ("g()\nwith a:\n    h()", "g()\nwith (a,\n    b):\n    h()", [(2, "`with a` becomes `with (a, b)`")]),
    ("while a:\n    g(1)", "while bool(a):\n    g(2)", [(2, "`1` becomes `2`", "while bool(a):\n    g(1)")]),
    (
        "for x in a:\n    g(x, 1)",
        "for x in b:\n    g(x, 2)",
        [(1, "`a` becomes `b`", "for x in a:\n    g(x, 2)"), (2, "`1` becomes `2`", "for x in b:\n    g(x, 1)")],
    ),
    ("if a:\n    g(1)\nelse:\n    pass", "if a:\n    g(2)", [(2, "`1` becomes `2`", "if a:\n    g(1)")]),
    ("if a:\n    g()\nelif b():\n    pass", "if a:\n    g()", [(3, "`elif b(): …` is removed")]),
    (
        "try:\n    g(1)\nexcept A:\n    h()\nfinally:\n    pass",
        "try:\n    g(2)\nexcept A:\n    h()",
        [(2, "`1` becomes `2`", "try:\n    g(1)\nexcept A:\n    h()")],
    ),
    (
        "try:\n    g()\nexcept A:\n    h()\nelse:\n    k()",
        "try:\n    g()\nexcept B:\n    h()",
        [
            (3, "`A` becomes `B`", "try:\n    g()\nexcept A:\n    h()"),
            (5, "`else: …` is removed", "try:\n    g()\nexcept B:\n    h()\nelse:\n    k()"),
        ],
    ),
    (
        "match a:\n    case (\n        1\n    ):\n        g()\n    case 2:\n        h()",
        "match a:\n    case 2:\n        h()",
        [(2, "`case ( …` is removed")],
    ),
    (
        "if a:  # a: b\n    g()",
        "if (a  # c: d\n  ) > 1:\n    g()",
        [(1, "`a` becomes `(a # c: d ) > 1`", "if a:\n    g()")],
    ),
    ("with (a  # c: d\n  ):\n    g()", "with a, b:\n    g()", [(1, "`with (a # c: d )` becomes `with a, b`")]),
    ("if (1).real:\n    g()", "if a.real:\n    g()", [(1, "`if (1).real` becomes `if a.real`")]),
    (
        "if a:\n    g()\nelif (1).real:\n    h()",
        "if a:\n    g()\nelif b.real:\n    h()",
        [(3, "`elif (1).real` becomes `elif b.real`")],
    ),
    ("while a > 1:\n    g()", "while a > 2:\n    g()", [(1, "`a > 1` becomes `a > 2`")]),
    ("for x in a:  # each: one\n    g(x)", "for x in b:  # each: one\n    g(x)", [(1, "`a` becomes `b`")]),
    ("with a:\n    g()", "with a, b:\n    g()", [(1, "`with a` becomes `with a, b`")]),
    ("if a:\n    g()\nelif b:\n    h()", "if a:\n    g()\nelif b.x:\n    h()", [(3, "`b` becomes `b.x`")]),
    ("if a:\n    g()", "if a:\n    g()\nelif b:\n    h()", [(3, "`elif b: …` is added")]),
    ("if a:\n    g()", "if a:\n    g()\nelse:\n    h()", [(3, "`else: …` is added")]),
    ("if a:\n    g()\nelse:\n    h()\nk()", "if a:\n    g()\nk()", [(3, "`else: …` is removed")]),
    (
        "if a:\n    g()\nelif b:\n    h()\nelse:\n    k()",
        "if a:\n    g()\nelse:\n    k()",
        [(3, "`elif b: …` is removed")],
    ),
    (
        "if a:\n    g()",
        "if a:\n    g()\nelif b:\n    h()\nelse:\n    k()",
        [
            (3, "`elif b: …` is added", "if a:\n    g()\nelse:\n    k()"),
            (5, "`else: …` is added", "if a:\n    g()\nelif b:\n    h()"),
        ],
    ),
    ("if a:\n    g()\nelif b:\n    h()", "if a:\n    g()\nelse:\n    k()", [(3, "`elif b: …` becomes `else: …`")]),
    (
        "if a:\n    g()\nelse:\n    h()",
        "if a:\n    h()\nelse:\n    g()",
        [(1, "`if a: g() else: h()` becomes `if a: h() else: g()`")],
    ),
    ("try:\n    g()\nexcept A:\n    h()", "try:\n    g()\nexcept B:\n    h()", [(3, "`A` becomes `B`")]),
    ("try:\n    g()\nexcept A:\n    h()", "try:\n    g()\nexcept:\n    h()", [(3, "`except A` becomes `except`")]),
    (
        "try:\n    g()\nexcept A:\n    h()",
        "try:\n    g()\nexcept A:\n    h()\nfinally:\n    # Always.\n    k()",
        [(5, "`finally: …` is added")],
    ),
    (
        "try:\n    g()\nexcept A:\n    h()\nexcept B:\n    k()",
        "try:\n    g()\nexcept B:\n    k()",
        [(3, "`except A: …` is removed")],
    ),
    ("match a:\n    case 1:\n        g()", "match b:\n    case 1:\n        g()", [(1, "`a` becomes `b`")]),
    ("match a:\n    case 1:\n        g()", "match a:\n    case 2:\n        g()", [(2, "`case 1` becomes `case 2`")]),
    ("match a:\n    case x if b:\n        g(x)", "match a:\n    case x if x:\n        g(x)", [(2, "`b` becomes `x`")]),
    (
        "match a:\n    case 2:\n        h()",
        "match a:\n    case 1:\n        g()\n    case 2:\n        h()",
        [(2, "`case 1: …` is added")],
    ),
    # Statements.
    ("g(a)", "g(a)\nh(b)", [(2, "`h(b)` is added")]),
    ("g(a)\nh(b)\nk()", "g(a)\nk()", [(2, "`h(b)` is removed")]),
    ("pass", "g(a)", [(1, "`g(a)` is added")]),
    ("g(a)\nh(b)\nk()", "h(b)\nk()\ng(a)", [(1, "`g(a)` is moved")]),
    ("g(a)\nh(b)", "if a:\n    g(a)\n    h(b)", [(1, "`if a: g(a) h(b)` is added")]),
    ("try:\n    g(a)\nexcept E:\n    h()", "g(a)", [(1, "`try: g(a) except E: h()` is removed")]),
    (
        "if a:\n    if b:\n        g(a, b)",
        "if b > a:\n    if b:\n        g(a, a)\nelif a:\n    if b:\n        g(a, b)",
        [(1, "`if b > a: …` is added")],
    ),
    ("for x in a:\n    g(a)", "g(a)", [(1, "`for x in a: g(a)` is removed")]),
    ("with a:\n    g('''\n''')", "g('''\n''')", [(1, "`with a: g(''' ''')` becomes `g(''' ''')`")]),
    ("g(a); h(1)", "g(a); h(2)", [(1, "`g(a); h(1)` becomes `g(a); h(2)`", "g(a)\nh(1)")]),
    ("g(1); h()\nif a:\n    k()", "g(2)", [(1, "`g(1); h() if a: k()` becomes `g(2)`", "g(1)\nh()\nif a:\n    k()")]),
    ("g(1)\nh()", "g(2); h()", [(1, "`g(1) h()` becomes `g(2); h()`")]),
    (
        "with a:\n    g(b)\n    h(1)\nk()",
        "g(b)\nh(2)\nk()",
        [
            (1, "`with a: g(b) h(1)` is removed", "with a:\n    g(b)\n    h(2)\nk()"),
            (2, "`1` becomes `2`", "g(b)\nh(1)\nk()"),
        ],
    ),
    ("if a:\n    g(b)\nelse:\n    h()\nk()", "g(b)\nk()", [(1, "`if a: g(b) else: h()` is removed")]),
    ("if a: g(1)", "if a: g(2)", [(1, "`g(1)` becomes `g(2)`", "if a: \n    g(1)")]),
    (
        "assert a\ndel b.x\ng()",
        "b.y = 1\ng()",
        [(1, "`del b.x` becomes `b.y = 1`", "del b.x\ng()"), (1, "`assert a` is removed", "assert a\nb.y = 1\ng()")],
    ),
    (
        "g(a, 1)\nh(b, 2)",
        "k()\ng(a, 3)\nh(b, 4)",
        [
            (1, "`k()` is added", "g(a, 3)\nh(b, 4)"),
            (2, "`1` becomes `3`", "k()\ng(a, 1)\nh(b, 4)"),
            (3, "`2` becomes `4`", "k()\ng(a, 3)\nh(b, 2)"),
        ],
    ),
]


def module(bodies):
    return "".join(f"def f{n}(a, b):\n{indent(body, '    ')}\n\n" for n, body in enumerate(bodies))


@pytest.mark.parametrize("part", range(3))
def test_each_edit_has_its_line_its_words_and_its_old_code(split, part):
    rows = ROWS[part::3]
    before, after = (module(row[side] for row in rows) for side in (0, 1))
    found = [[] for _ in rows]
    for undo in split(before, after).smallest:
        number = int(undo.symbol.rpartition("::f")[2])
        line = undo.line - after.partition(f"def f{number}(")[0].count("\n") - 1
        found[number].append((line, undo.description, undo.files["post/m.py"][1].decode().split("\n\n")[number]))
    wrong = [
        (old, new, got)
        for number, ((old, new, wanted), got) in enumerate(zip(rows, found, strict=True))
        if sorted(got)
        != sorted(
            (line, words, f"def f{number}(a, b):\n{indent([*body, old][0], '    ')}") for line, words, *body in wanted
        )
    ]
    assert wrong == []


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ("g(1)\n    h(2)", "g(3)\n    h(2)", "`1` becomes `3`"),
        ("g(1)\n    h(2)", "g(3)\n    h(4)", "`1` becomes `3`, with 1 more edit"),
        ("g(1)\n    h(2, 5)", "g(3)\n    h(4, 6)", "`1` becomes `3`, with 2 more edits"),
    ],
)
def test_a_whole_undo_counts_its_edits(split, before, after, said):
    (undo,) = split(f"def f():\n    {before}\n", f"def f():\n    {after}\n").wholes
    assert (undo.symbol, undo.line, undo.description) == ("post/m.py::f", 2, said)


def test_an_undos_id_outlasts_moved_lines_and_tells_edits_apart(split):
    def ids(head, value):
        code = "def f():\n    g({0})\n    h()\n    g({0})\n"
        return [undo.id for undo in split(code.format(1), head + code.format(value)).smallest]

    first = ids("", 2)
    assert len(set(first)) == 2
    assert ids("# A note.\n\n", 2) == first
    assert set(ids("", 3)).isdisjoint(first)


def test_edits_that_read_alike_have_ids_of_their_own(split):
    def ids(name, old, new):
        return {undo.id for undo in split(*(f"def {name}():\n    g({'a' * 70}{end})\n" for end in (old, new))).wholes}

    assert len(ids("f", "b", "c") | ids("h", "b", "c") | ids("f", "d", "c") | ids("f", "b", "d")) == 4


def test_the_ids_that_waivers_name_stay_as_they_are(split):
    found = split("def f():\n    g(1)\n    h()\n    g(1)\n", "def f():\n    g(2)\n    h()\n    g(2)\n")
    assert [undo.id for undo in (*found.wholes, *found.smallest)] == ["5f3352b86d", "293de35a9c", "66f91cc46c"]


@pytest.mark.parametrize(
    ("was", "now", "said"),
    [
        ("a" * 60, "", f"`{'a' * 60}` is removed"),
        ("a" * 61, "", f"`{'a' * 59}…` is removed"),
        ("a" * 59 + "b", "a" * 59 + "c", f"`{'a' * 59}b` becomes `{'a' * 59}c`"),
        ("a" * 70 + "b", "a" * 70 + "c", f"`…{'a' * 20}b` becomes `…{'a' * 20}c`"),
        ("a" * 30 + "b" * 40, "a" * 30, f"`{'a' * 30}{'b' * 29}…` becomes `{'a' * 30}`"),
        ("a" * 31 + "b" * 40, "a" * 31, f"`…{'a' * 20}{'b' * 38}…` becomes `…{'a' * 20}`"),
        (f"a {'a' * 70}b", f"a {'a' * 70}c", f"`…{'a' * 20}b` becomes `…{'a' * 20}c`"),
        (f"{'a' * 50} {'d' * 25}b", f"{'a' * 50} {'d' * 25}c", f"`…{'d' * 25}b` becomes `…{'d' * 25}c`"),
    ],
)
def test_a_text_is_cut_to_sixty_characters(was, now, said):
    assert described(was, now) == said


def test_long_texts_are_shown_from_just_before_where_they_part():
    start = "total = price * count + postage * weight + packing * size + insurance * value + "
    was, now = described(start + "tax", start + "duty").split(" becomes ")
    assert (was, now) == ("`…value + tax`", "`…value + duty`")
    assert described("a" * 200, "b").partition(" becomes")[0].endswith("aaa…`")
    assert described("'a b'", "'a  b'") == "the white space in `'a b'` changes"
