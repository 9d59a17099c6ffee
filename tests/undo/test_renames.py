"""Giving something another name is no edit, unless code that is not seen may know the old one."""

import pytest

F = "def f(a):\n    return {}\n".format
BODY = "def f(a):\n    {}\n".format
RATE = "def {}(a):\n    return g(a, 1), h(a.size, a.weight, 2), k(a.zone, {})\n".format
FIELD = "class A:\n    {0} = g()\n    def n(self):\n        return self.{0}\n".format
KEYWORD = "def rate({0}, {1}):\n    return {0} - {1}\n".format

# Each is a module, or a set of files, in which `@` is first `old` and then `new`.
RENAMED = [
    "def @(a):\n    return g(a)\n" + F("@(a)").rstrip(),
    "class @:\n    def @x(self): ...\n" + F("@()"),
    "def @(a):\n    class Inner: ...\n    return @(Inner)\n" + F("@(a)"),
    "@ = g(1)\ndef h(old):\n    return old + 1\n" + F("@"),
    "@ = g(1)\ndef h(a):\n    old = a.pop()\n    return old, old\n" + F("@"),
    FIELD("_@"),
    "def @(a):\n    return g(a)\ndef h(a):\n    return a.old\n" + F("@(a)"),
    "def h(a):\n    a.old()\ndef @(a):\n    return g(a)\n" + F("@(a)"),
    BODY("@ = g(a)\n    return a.old(@, old=@)"),
    BODY("try:\n        g()\n    except E as @:\n        h(@)"),
    BODY("def @(): return a\n    return @, @"),
    BODY("def h(@): return @\n    return h, h"),
    BODY("with a as @:\n        g(@)"),
    BODY("return [g(@) for @ in a], lambda @: @"),
    "def rate(@):\n    return @\n" + F("rate(@=a), g(old=a)"),
    "def rate(@):\n    return @\nclass A:\n    def rate(self, n):\n        return n\n" + F("rate(@=a)"),
    {"post/m.py": "def rate(@):\n    return @\n", "post/n.py": "from post.m import rate\n" + F("rate(@=a)")},
    "class A:\n    def __init__(self):\n        self._@ = g()\n        self._same = h()\n" + F("a._@"),
]
EDITED = [
    FIELD("@"),
    BODY("@ = g(a)\n    return eval('old'), @, @"),
    BODY("@ = g(a)\n    exec('old')\n    return @, @"),
    BODY("@ = g(a)\n    return vars(), @, @"),
    BODY("class Row:\n        @ = 1\n    return Row"),
    "def f(a=@):\n    @ = g(a)\n    return @, @\n",
    "def f(*, a=@):\n    @ = g(a)\n    return @, @\n",
    "def f(@):\n    return @.@\n",
]


def named(files, name):
    return {
        path: text.replace("@", name)
        for path, text in ({"post/m.py": files} if isinstance(files, str) else files).items()
    }


@pytest.mark.parametrize("files", RENAMED, ids=range(len(RENAMED)))
def test_a_new_name_is_no_edit(split, files):
    found = split(named(files, "old"), named(files, "new"))
    assert (found.said, found.symbols) == ([], [])


@pytest.mark.parametrize("files", EDITED)
def test_a_new_name_that_something_can_see_is_one(split, files):
    assert split(named(files, "old"), named(files, "new")).wholes


def test_a_function_that_is_renamed_and_edited_is_undone_under_its_new_name(split):
    found = split(RATE("old", 3) + F("old(a)"), RATE("new", 4) + F("new(a)"))
    assert (found.said, found.undone()) == ([("new", 2, "`3` becomes `4`")], RATE("new", 3) + F("new(a)"))


def test_the_likest_of_two_new_functions_is_the_renamed_one(split):
    found = split(RATE("old", 3) + F("old(a)"), RATE("copy", 4) + RATE("new", 3) + F("new(a)"))
    assert (found.said, found.symbols) == ([], ["copy"])


def test_two_functions_that_become_one_are_not_both_renamed(split):
    found = split(RATE("one", 3) + RATE("two", 4) + F("one(a), two(a)"), RATE("new", 3) + F("new(a), new(a)"))
    assert found.said == [("f", 4, "`two(a)` becomes `new(a)`")]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("old = g(1, 2, 3, 4, 5, 6, 7, 8)\n", "new = g(1, 2, 3, 4, 5, 6, 7, 9)\n"),
        ("def old(a):\n    return g(a)\n", "def new(a):\n    yield a.x + 1, 2\n"),
        ("class A:\n    def old(a): return g(a, 1, 2, 3)\n", "class A: ...\ndef new(a): return g(a, 1, 2, 3)\n"),
        ("def old(a): return g(a, 1, 2, 3)\n", "async def new(a): return g(a, 1, 2, 3)\n"),
    ],
)
def test_another_value_or_another_kind_of_thing_is_not_the_old_one(split, before, after):
    assert split(before + F("a.old"), after + F("a.new")).undone().endswith(F("a.old"))


def test_a_function_that_is_imported_now_was_not_renamed_to_its_like(split):
    found = split(RATE("old", 3) + F("old(a)"), "from tax import old\n" + RATE("new", 3) + F("new(a)"))
    assert ("f", 5, "`old(a)` becomes `new(a)`") in found.said


def test_among_very_many_definitions_only_equal_ones_are_renamed(split, monkeypatch):
    monkeypatch.setattr("tracegate_validation.undo.renames.MOST_PAIRS", 3)
    same = "def {}(a):\n    return a.x\n".format
    found = split(
        RATE("one", 3) + same("two") + F("one(a), two(a)"), RATE("uno", 4) + same("dos") + F("uno(a), dos(a)")
    )
    assert found.said == [("f", 6, "`one(a)` becomes `uno(a)`")]


def test_two_parameters_may_be_renamed_at_once(split):
    assert split(KEYWORD("a", "b") + F("rate(b=1, a=g())"), KEYWORD("x", "y") + F("rate(y=1, x=g())")).said == []


def test_a_call_that_keeps_the_old_keyword_has_not_changed(split):
    user = F("a.rate(n=1)")
    found = split(KEYWORD("n", "m") + user, KEYWORD("x", "m") + user)
    assert (found.said, found.symbols) == ([], [])


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        # The two stand in one place once, and apart more often.
        (
            "x = g(a)\n    h(x, x, x)",
            "y = g(a)\n    a.k = y\n    return [y]",
            ["`x` becomes `y`, with 2 more edits", "`a.k = y` is added", "`return [y]` is added"],
        ),
        (
            "x = g(a)\n    h(x)\n    k(x, 1)",
            "y = g(a)\n    h(y)\n    k(y, 2)\n    m(y)",
            ["`1` becomes `2`", "`m(y)` is added"],
        ),
        ("x = g(a)\n    return x, x, b", "b = g(a)\n    return b, b, b", None),
        ("import m as y\n    x = g(a)\n    return x, x", "import m as y\n    y = g(a)\n    return y, y", None),
    ],
)
def test_a_local_is_renamed_only_to_a_free_name_that_takes_most_of_its_places(split, before, after, said):
    found = [words for _, _, words in split(BODY(before), BODY(after)).said]
    assert found == said if said else found


def test_a_name_that_the_old_encoding_lacks_is_an_edit(split):
    code = "def f(a):\n    {0} = g(a)\n    return {0}, {0}\n"
    before = f"# coding: latin-1\n{code.format('x')}".encode("latin-1")
    assert split(before, code.format("λ")).undone() == code.format("x")
