"""What a change's edits are, and which of them are undone together."""

import ast
import random
import re
from itertools import permutations
from textwrap import dedent, indent

import pytest

from tracegate_validation.mutation.patch import file_patch


def function(body):
    return f"def f(a, b):\n{indent(body, '    ')}\n"


def text(undo, path="post/m.py"):
    assert undo.problem is None
    return undo.files[path][1].decode()


@pytest.mark.parametrize(
    ("before", "after", "undone"),
    [
        ("g(a, x=1, y=2)", "g(a, x=3)", ["g(a, x=1)", "g(a, x=3, y=2)"]),
        ("return [1, 2, 3, 4]", "return [2, 3, 4, 5]", ["return [1, 2, 3, 4, 5]", "return [2, 3, 4]"]),
        ("return {'a': 1, 'b': 2}", "return {'a': 3, 'b': 4}", ["return {'a': 1, 'b': 4}", "return {'a': 3, 'b': 2}"]),
        ("return g(a, b)", "return g(b, a)", ["return g(a, b)"]),
        ("g(a)\nh(b)\nreturn a", "return a", ["g(a)\nreturn a", "h(b)\nreturn a"]),
        ("g(a)\nh(b)", "h(b)\ng(a)", ["g(a)\nh(b)"]),
        ("if a:\n    raise b\ng(a)", "h(b)\ng(a)", ["if a:\n    raise b\nh(b)\ng(a)", "g(a)"]),
        ("with a:\n    g(b, 1)", "g(b, 2)", ["with a:\n    g(b, 2)", "g(b, 1)"]),
        ("g(b, 1)", "if a:\n    g(b, 2)", ["g(b, 2)", "if a:\n    g(b, 1)"]),
        ("if a:\n    g()", "if b:\n    h()\nelif a:\n    g()", ["if a:\n    g()"]),
        ("if b:\n    h()\nelif a:\n    g()", "if a:\n    g()", ["if b:\n    h()\nelif a:\n    g()"]),
        ("h(b)\nx = g(a)\nreturn x + b", "x = g(a & 7)\nh(b)\nreturn x + b", ["h(b)\nx = g(a)\nreturn x + b"]),
        ("x = g(a)\nh(b)\nreturn x", "h(b)\nreturn a", ["x = g(a)\nh(b)\nreturn a"]),
        ("g(a)\nreturn b", "b.x = g(a)\nreturn b", ["g(a)\nreturn b"]),
        ("h(b)\nx = a\nreturn x", "x, y = a\nreturn x", ["h(b)\nx, y = a\nreturn x", "x = a\nreturn x"]),
        ("del a[0]\nh(b)\nreturn a", "a = a[1:]\nreturn a", ["a = a[1:]\nh(b)\nreturn a", "del a[0]\nreturn a"]),
        (
            "del a[0]\nh(b)\ndel b[0]\nreturn a",
            "a = b = a[1:]\nreturn a",
            ["del a[0]\ndel b[0]\nreturn a", "h(b)\na = b = a[1:]\nreturn a"],
        ),
        ("return g(b, (x for x in a))", "return g(x for x in a)", ["return g(b, (x for x in a))"]),
        ("return a[1, 2]", "return a[1,]", ["return a[1, 2]"]),
    ],
)
def test_the_smallest_edits_of_a_function(split, before, after, undone):
    assert sorted(map(text, split(function(before), function(after)).smallest)) == sorted(map(function, undone))


def test_a_signature_goes_back_with_its_callers_and_other_edits_stay(split):
    code = "def rate({}):\n    return {} * {}\n\n\ndef bill(x):\n    return rate({})\n"
    found = split(code.format("grams", "grams", 3, "x"), code.format("zone, grams", "grams", 4, "1, x"))
    assert set(map(text, found.smallest)) == {
        code.format("grams", "grams", 4, "x"),
        code.format("zone, grams", "grams", 3, "1, x"),
    }


def test_an_edit_whose_undo_would_not_compile_goes_back_with_the_one_that_it_needs(split):
    code = "{}def f(a, b):\n    g(b, {})\n    return {}h(a)\n"
    found = split(code.format("async ", 1, "await "), code.format("", 2, ""))
    assert {code.format("async ", 2, "await "), code.format("", 1, "")} <= set(map(text, found.smallest))


def test_a_method_that_is_added_under_a_condition_is_an_edit_like_any_other(split):
    before = "import sys\n\n\nclass Bag:\n    size = 1\n"
    added = "    if sys.maxsize > 1:\n        def __len__(self):\n            return 0\n"
    assert list(map(text, split(before, before + added).wholes)) == [before]


def test_a_function_goes_back_whole_where_only_a_message_uses_its_new_variable(split):
    before = function("if a:\n    raise ValueError(a)\nreturn b")
    after = function("if a:\n    said = b.pop()\n    raise ValueError(said)\nreturn b")
    assert list(map(text, split(before, after).wholes)) == [before]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "gone", ["    k()", "    else:\n        k()", "    with b:\n        k('''\n  a\n''')\n\n        m()"]
)
def test_what_ended_a_file_goes_back_on_a_line_of_its_own(split, gone, end):
    kept = "def f(a, b):\n    if a:\n        g()"
    before, after = (code.replace("\n", end).encode() for code in (f"{kept}\n{gone}\n", kept))
    assert [undo.files["post/m.py"][1] for undo in split(before, after).wholes] == [before]


def test_old_code_takes_the_new_files_depth_but_its_strings_stay_as_they_were(split):
    before = "def f(a):\n  g()\n  h('''\n  a\n  b''',\n  a)\n"
    assert split(before, "def f(a):\n    g()\n").undone() == "def f(a):\n    g()\n    h('''\n  a\n  b''',\n    a)\n"


def test_a_character_that_the_new_encoding_lacks_goes_back_as_an_escape(split):
    found = split(function("g('λ')"), f"# coding: ascii\n{function('g(1)')}")
    assert found.undone().endswith(function(r"g('\u03bb')"))


def test_among_very_many_statements_those_in_one_place_are_paired(split, monkeypatch):
    monkeypatch.setattr("tracegate_validation.undo.pairing.MOST_PAIRS", 1)
    found = split(function("g(1)\nh(2)\nk(3)"), function("g(4)\nh(5)\nk(6)\nm()"))
    assert [words for _, _, words in found.said] == [*(f"`{n}` becomes `{n + 3}`" for n in (1, 2, 3)), "`m()` is added"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "class A:\n    def __init__(self):\n        g()\n    def n(self):\n        return 1\n",
            "class A:\n    def __init__(self):\n        g()\n        self.size = h()\n"
            "    def n(self):\n        return self.size\n",
        ),
        (
            "class A(Enum):\n    B = 1\ndef f():\n    return A.B\n",
            "class A(Enum):\n    B = 1\n    C = 2\ndef f():\n    return A.C\n",
        ),
        (
            "@dataclass\nclass A:\n    b: int\ndef f():\n    return A(1)\n",
            "@dataclass\nclass A:\n    b: int\n    c: int\ndef f():\n    return A(1, c=2)\n",
        ),
    ],
    ids=["attribute", "member", "field"],
)
def test_what_came_cannot_be_taken_away_from_under_the_code_that_uses_it(split, before, after):
    came, user = split(before, after).wholes
    assert text(came) == before != text(user)


def test_a_guard_that_moved_to_the_function_that_it_calls_is_one_edit(split):
    guard, code = (
        "    if {} < 0:\n        raise ValueError\n",
        "def f(a):\n{}    return g(a)\n\n\ndef g(n):\n{}    return n\n",
    )
    before = code.format(guard.format("a"), "")
    assert set(map(text, split(before, code.format("", guard.format("n"))).smallest)) == {before}


def test_old_code_gets_back_the_helpers_and_imports_that_it_used(split):
    helper = "import html\n\n\ndef clean(x):\n    return html.escape(x)\n"
    before = {"post/h.py": helper, "post/m.py": "from post.h import clean\ndef f(a):\n    return clean(a)\n"}
    (undo,) = split(before, {"post/h.py": None, "post/m.py": "def f(a):\n    return a\n"}).wholes
    assert {path: text(undo, path) for path in undo.files} == before


def test_a_moved_function_is_undone_where_it_is_now(split):
    before = {"post/m.py": "import html\ndef f(a):\n    return html.escape(a)\n"}
    (undo,) = split(before, {"post/m.py": "", "post/n.py": "def f(a):\n    return a\n"}).wholes
    assert {path: text(undo, path) for path in undo.files} == {"post/n.py": before["post/m.py"]}


VIEW = "from web import View, app\n\n\nclass Page(View):\n    title = 'a'\n"
PLAIN = "class A:\n    def fee(self):\n        return 1\n\n\nclass B(A):\n    size = 1\n"
VISITOR = "class A:\n    def visit(self, kind):\n        return getattr(self, f'visit_{kind}', None)\n"


@pytest.mark.parametrize(
    ("kept", "part"),
    [
        (VIEW, "    permission_classes = [1]\n"),
        (VIEW, "    def get_queryset(self):\n        return 1\n"),
        (VIEW, "    class Meta:\n        ordering = ['a']\n"),
        (VIEW, "app.use(Page)\n"),
        (PLAIN, "    def fee(self):\n        return 2\n"),
        (PLAIN, "    def __eq__(self, other):\n        return True\n"),
        (VISITOR, "    def visit_name(self):\n        return 2\n"),
        ("import enum\nclass Kind(enum.Enum):\n    A = 1\n", "    B = 2\n"),
        ("from dataclasses import dataclass\n@dataclass\nclass A:\n    x: int\n", "    y: int = 0\n"),
        ("def f(a):\n    return pow(a, 2)\n", "from math import pow\n"),
        ("LIMIT = 1\n", "LIMIT = 2\n"),
    ],
)
def test_adding_or_removing_what_acts_unseen_is_an_edit(split, kept, part):
    for before, after in ((kept, kept + part), (kept + part, kept)):
        (undo,) = split(before, after).wholes
        assert sorted(map(ast.dump, ast.parse(text(undo).replace("\npass", "")).body)) == sorted(
            map(ast.dump, ast.parse(before).body)
        )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (VIEW + "@app.route('/')\ndef home():\n    return 1\n", VIEW),
        (VIEW, VIEW.replace("(View)", "(dict)")),
        ({"post/settings.py": "DEBUG = False\nSECURE = True\n"}, {"post/settings.py": "DEBUG = False\n"}),
        ({"post/m.py": VIEW + "app.use(Page)\n"}, {"post/m.py": None}),
        (
            "from fastapi import app\n@app.get('/')\ndef f(n: int): return n\n",
            "from fastapi import app\n@app.get('/')\ndef f(n: str): return n\n",
        ),
        ("@a\n@b\ndef f(): return 1\n", "@b\n@a\ndef f(): return 1\n"),
        ("@app.route('/')\ndef home(): return 1\n", "@app.route('/')\ndef index(): return 1\n"),
        (
            "from json import loads, dumps\ndef f(a): return loads(a)\n",
            "from json import dumps\nfrom ujson import loads\ndef f(a): return loads(a)\n",
        ),
        ("def quote(a): return a\ndef f(a): return quote(a)\n", "from shlex import quote\ndef f(a): return quote(a)\n"),
    ],
)
def test_other_edits_outside_function_bodies(split, before, after):
    (undo,) = split(before, after).wholes
    assert undo.problem is None


@pytest.mark.parametrize(
    "added",
    [
        "def g():\n    return 1\n",
        "LIMIT = 3\n",
        "if __name__ == '__main__':\n    main()\n",
        "    def other(self):\n        return 1\n",
    ],
)
def test_new_definitions_and_boilerplate_get_no_undo(split, added):
    assert split(PLAIN, PLAIN + added).wholes == []


@pytest.mark.parametrize(
    "saved",
    [
        lambda code: code.replace("\n", "\r\n").encode(),
        lambda code: code.replace("    ", "\t").encode("utf-8-sig"),
        lambda code: f"# coding: latin-1\n{code}".encode("latin-1"),
        lambda code: code.rstrip().encode(),
    ],
    ids=["crlf", "tabs and bom", "latin-1", "no last line end"],
)
def test_a_patch_gives_back_the_file_however_it_is_saved(split, project, saved):
    before = saved(function("g('é', a, 1)\nif a:\n    h('''é\n é''')\nh(b)"))
    after = saved(function("g('é', a, 2)"))
    (undo,) = split(before, after).wholes
    (project.root.parent / "patch").write_bytes(file_patch("post/m.py", *undo.files["post/m.py"], "sha1").encode())
    project.write({"post/m.py": after}).shell("git apply ../patch")
    assert (project.root / "post/m.py").read_bytes().replace(b"\n\n", b"\n").rstrip() == before.rstrip()


SIMPLE = ["g(a, {})", "h(b, k={}, j=2)", "a.x = [{}, 7, 8]", "b = a.y + {}", "del a[{}]", "assert b != {}"]
COMPOUND = [
    "if a > {}:\n@",
    "if b and a[{}]:\n@\nelse:\n@",
    "if a.z({}):\n@\nelif b:\n@",
    "for x in a[{}]:\n@",
    "with h({}):\n@",
    "try:\n@\nexcept E{}:\n@",
]


def block(shape, noise, chance, depth=0):
    """Write random code. Two blocks of one shape differ where their noise does."""
    lines = []
    for _ in range(shape.randint(1, 3)):
        own = random.Random(shape.random())
        draw = noise if noise.random() < chance else own
        first, *rest = (
            draw.choice(SIMPLE + COMPOUND * (depth < 2))
            .format(noise.randint(0, 9) if noise.random() < chance else 1)
            .split("@")
        )
        lines += [first + "".join(indent(block(own, noise, chance, depth + 1), "    ") + each for each in rest)] * (
            noise.random() > chance
        )
    return "\n".join(lines) or "a.w()"


def test_undoing_a_whole_function_gives_its_old_code_and_each_part_compiles(split):
    sides = (
        "".join(
            f"def f{n}(a, b):\n{indent(block(random.Random(n), random.Random(n + side), 0.12), '    ')}\n"
            for n in range(20)
        )
        for side in (1000, 2000)
    )
    before, after = sides
    found = split(before, after)
    assert len(found.wholes) > 10
    (old,), whole = found.edits.base.sources.values(), found.undos.together(found.wholes)
    assert whole.problem is None
    undone = whole.sources["post/m.py"]
    for was, now in zip(old.tree.body, undone.tree.body, strict=True):
        assert found.edits.work.form(undone).key(now) == found.edits.base.form(old).key(was), dedent(ast.unparse(was))
    assert [undo.description for undo in found.smallest if undo.problem] == []


def expression(shape, noise, depth=0):
    """Return an expression from `shape`, in which `noise` drops and swaps parts, and adds needless brackets."""
    parts = [
        expression(random.Random(shape.random()), noise, depth + 1) if depth < 2 else shape.choice("abcd")
        for _ in range(shape.randint(2, 3))
    ]
    parts = [noise.choice(["e", "e or f"]) if noise.random() < 0.06 else part for part in parts]
    parts = [part for part in parts if noise.random() > 0.08] or ["z"]
    parts = [f"({part})" if noise.random() < 0.3 or re.search(" (and|or|if) ", part) else part for part in parts]
    listed, keyed = ", ".join(parts), ", ".join(f"{part}: ({part})" for part in parts)
    forms = [f"g({listed})", f"g({listed}, k=1)", f"[{listed}]", f"({listed},)", f"{{{keyed}}}", f"a[{listed},]"]
    return shape.choice([*forms, " and ".join(parts), " or ".join(parts), f"h(x for x in ({listed},))"])


def test_undoing_an_expression_gives_the_old_one_whatever_its_brackets(split):
    before, after = (
        "".join(
            f"def f{n}(a, b):\n    return {expression(random.Random(n), random.Random(n + side))}\n"
            for n in range(100, 140)
        )
        for side in (1000, 2000)
    )
    found = split(before, after)
    whole = found.undos.together(found.wholes)
    (old,), undone = found.edits.base.sources.values(), whole.sources["post/m.py"]
    was, now = found.edits.base.form(old), found.edits.work.form(undone)
    pairs = zip(old.tree.body, undone.tree.body, strict=True)
    wrong = [f"{ast.unparse(a)}\n{ast.unparse(b)}" for a, b in pairs if was.key(a) != now.key(b)]
    assert not wrong, "\n".join(wrong)
    assert len(found.wholes) > 25


NESTED = ["a += b", "a -= b", "with a:\n    a *= b", "with a:\n    if b:\n        a += b", "if b:\n    a -= b"]
NESTED += [
    "while b:\n    if a:\n        if b:\n            a /= b",
    "if a:\n    if b:\n        a //= b\nelse:\n    b()",
    "with a:\n    if a > b:\n        a %= b\n    elif b:\n        a -= b",
    "if b:\n    a -= b\n    a = b",
]


def test_a_statement_that_is_edited_as_it_gains_or_loses_a_head_goes_back_whole(split):
    pairs = list(permutations(NESTED, 2))
    before, after = (
        "".join(function(pair[side]).replace("f(", f"f{n}(", 1) for n, pair in enumerate(pairs)) for side in (0, 1)
    )
    found = split(before, after)
    assert text(found.undos.together(found.wholes)).split("def ") == before.split("def ")


TOGETHER = {
    "a new local and its reader": ("g(a)\nh(b)\nreturn 1", "x = g(a)\nh(b)\nk(x, x)\nreturn 2"),
    "a list and the loop that fills it": (
        "x = g(a)\nreturn h(x, 1)",
        "x = g(b)\nfor y in a:\n    x.add(y, 1)\nreturn h(x, 2)",
    ),
    "a table and the loop that fills it": ("x = g(a)\nh(x)", "x = g(b)\nwhile a:\n    x[1] = a.pop()\nh(x)"),
    "a handler's name": ("try:\n    g(a)\nexcept E:\n    h(1)", "try:\n    g(b)\nexcept E as e:\n    h(1)\n    k(e)"),
    "a pattern's name": ("match a:\n    case 1:\n        g(a)", "match b:\n    case [x]:\n        g(a)\n        h(x)"),
    "a local import": ("g(a)\nh(1)", "from m import k\ng(a)\nh(2)\nk(b)"),
    "a guard that becomes a condition": ("if not a:\n    return 0\nreturn g(a)", "return g(a, 1) if a else b"),
    "an assertion that becomes a guard": ("assert a\ng(a)", "if not a:\n    raise b\ng(b)"),
    "a call that becomes a block": ("g(a)\nreturn 1", "with a:\n    b += 1\nreturn 2"),
    "a loop around old code": ("g(a)\nh(b)", "for _ in b:\n    g(a)\n    h(b, 1)"),
    "a try around old code": ("g(a)\nh(b)", "try:\n    g(a, 1)\n    h(b)\nfinally:\n    k()"),
    "a while around old code": ("g(a)", "while b:\n    g(a, 1)"),
    "an else that comes with a statement": ("if a:\n    g(a)", "k(b)\nif a:\n    g(b)\nelse:\n    h(b)"),
    "a variable that goes with its reader": ("x = a.pop()\ng()\nh(x, 1)", "g()\nh(b, 2)"),
    "an inner function and its caller": ("g()\nh(1)", "def inner():\n    return a\ng()\nh(inner)"),
    "a variable that an inner function reads": (
        "def inner():\n    k(1)\ng(inner)",
        "x = a.pop()\ndef inner():\n    k(x)\ng(inner, 2)",
    ),
    "a variable that is assigned once more": ("x = g()\nh(x, 1)\nk(x)", "x = g()\nx = m(x)\nh(x, 2)\nk(x)"),
    "two assignments that are both edited": ("x = g(1)\nh(x)\nx = g(2)\nk(x)", "x = g(3)\nh(x)\nx = g(4)\nk(x)"),
    "an assignment that comes beside an edited one": ("x = g(1)\nh(x)\nk(x)", "x = g(3)\nh(x)\nx = m()\nk(x)"),
    "an assignment that goes beside an edited one": ("x = g(3)\nh(x)\nx = m()\nk(x)", "x = g(1)\nh(x)\nk(x)"),
    "a value that goes from one call to another": ("g(a, 1)\nh(b)", "g(a)\nh(b, 1)"),
    "like statements that are not the same": ("g(a)\nk()\nm()", "k()\nm()\ng(b)"),
    "a first statement where there was none": ("pass", "g(a)\nh(b)"),
    "a statement that takes the place of a comment's": ("if a:\n    'Nothing.'\ng(1)", "if a:\n    h()\ng(2)"),
    "the likest of two": ("g(a, b, 1)", "h(c)\ng(a, b, 2)"),
    "the same variable": ("x = g(a)\nreturn x, x", "b.y = g(a)\nx = h(c, d, e)\nreturn x, x"),
    "the same head": ("while a:\n    g(b, c, d, e)", "while b:\n    k()\nwhile a:\n    h(p, q, r, s)"),
    "calls that have nothing in common": ("g(a, b)\nk(c, d)", "a.x = h(e, p)\nm(q, r)"),
    "a guard after a rewritten statement": ("del a[0]\nassert b\nreturn a", "a = a[1:]\nreturn a"),
    "a new call beside a rewritten statement": ("del a[0]\nreturn a", "a = a[1:]\nh(b)\nreturn a"),
    "a call that goes after an edited one": ("g(a, 1)\nassert b\nreturn a", "g(a, 2)\nreturn a"),
    "a head over other code": ("g(a, b)", "with a:\n    h(c, d)"),
    "a head over half the same code": ("g(a, b)", "with a:\n    g(a, c)"),
    "two returns": ("g(1)\nreturn a", "h(2)\nk(3)\nreturn b.c(d)"),
}


def test_which_edits_go_back_together(split, expect):
    lines = []
    for name, sides in TOGETHER.items():
        lines += [f"# {name}", *(f"{label}: {side!r}" for label, side in zip(("old", "new"), sides, strict=True))]
        for undo in split(*map(function, sides)).smallest:
            lines.append(f"  {undo.description}: {dedent(text(undo).partition(chr(10))[2]).strip()!r}")
    expect("\n".join([*lines, ""]))


@pytest.mark.parametrize("style", ["property", "cached_property", "classmethod", "staticmethod", "contextmanager"])
def test_a_decorator_that_alters_calls_goes_back_with_the_callers(split, style):
    code = "class A:\n{}    def rate(self):\n        return 1\n\n    def bill(self):\n        return self.rate{}\n"
    before = code.format("", "()")
    assert set(map(text, split(before, code.format(f"    @{style}\n", "")).smallest)) == {before}
