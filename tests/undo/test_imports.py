"""Which changes to imports are edits, and where an import goes back."""

import pytest

F = "def f(a):\n    return {}\n".format
ACTS = "def rate(a): ...\nregistry.add(rate)\n"
PROJECT = {"post/hooks.py": ACTS, "post/plain.py": "def rate(a): ...\n"}
LOADED = PROJECT | {"post/app.py": "from post import hooks\n"}


@pytest.mark.parametrize(
    ("line", "files", "matters"),
    [
        ("from . import hooks", PROJECT, True),
        ("from .hooks import rate", PROJECT, True),
        ("from post.hooks import rate", PROJECT, True),
        ("import post.hooks", PROJECT, True),
        ("from . import plain", PROJECT, False),
        ("from .plain import rate", PROJECT, False),
        # The other file may not be loaded when this one is. But nobody loads a module by asking it for one name.
        ("from . import hooks", LOADED, True),
        ("from .hooks import rate", LOADED, False),
        ("import rlcompleter", {}, True),
        ("import xml.etree.ElementTree", {}, False),
        ("from __future__ import annotations", {"__future__.py": ACTS}, False),
    ],
)
def test_an_unused_import_is_an_edit_both_ways_if_it_is_there_for_its_effect(split, line, files, matters):
    without, with_it = "A = 1\n", f"{line}\nA = 1\n"
    assert split(files | {"post/m.py": with_it}, without).said == [("<module>", 1, f"`{line}` is removed")] * matters
    assert split(files | {"post/m.py": without}, with_it).said == [("<module>", 1, f"`{line}` is added")] * matters


@pytest.mark.parametrize(
    ("line", "matters"), [("from post import hooks", True), ("from post.hooks import rate", False)]
)
def test_a_new_module_that_acts_is_an_edit_to_the_file_that_only_loads_it(split, line, matters):
    found = split("A = 1\n", {"post/m.py": f"{line}\nA = 1\n", "post/hooks.py": ACTS})
    assert found.said == [("<module>", 1, f"`{line}` is added")] * matters


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import a.b\nA = 1\n", "import a.b as c\nA = 1\n"),
        ("import a.b as c\nA = 1\n", "import a.b\nA = 1\n"),
        ("import os\n" + F("os.path.join(a)"), "import os.path\n" + F("os.path.join(a)")),
        ("import os.path\n" + F("os.stat(a)"), "import os\n" + F("os.stat(a)")),
        ("from a import *\nfrom b import *\n" + F("g(a)"), "from a import *\n" + F("g(a)")),
        *((f"from {home} import range\n" + F("range(a)"), F("range(a)")) for home in ("builtins", "future.builtins")),
        ("from math import pow\nA = 1\n", "A = 1\n"),
        ("def f(pow):\n    return pow\n", "from math import pow\ndef f(pow):\n    return pow\n"),
        ("def f(a):\n    import os\n    return os.stat(a)\n", "import os\n" + F("os.stat(a)")),
        ("def old():\n    import a.b\n" + F("a"), F("a")),
    ],
)
def test_these_changes_to_imports_ask_for_nothing(split, before, after):
    assert split(before, after).said == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (F("a"), "import b.c\n" + F("b.c.g(a)")),
        ("from a import g\n" + F("g(a, 1)"), "from b import g\n" + F("g(a, 2)")),
    ],
)
def test_where_every_use_is_edited_those_are_judged_and_not_the_import(split, before, after):
    assert [symbol for symbol, _, _ in split(before, after).said] == ["f"]


@pytest.mark.parametrize(
    ("before", "after", "said", "undone"),
    [
        (
            "from a import x, y\n" + F("x + y"),
            "from b import (\n    z,\n    x,\n)\nfrom a import y\n" + F("x + y"),
            ("<module>", 3, "`from a import x` becomes `from b import x`"),
            "from b import (\n    z,\n    x,\n); from a import x\nfrom a import y\n" + F("x + y"),
        ),
        (
            "def f(a):\n    from a import x\n    return x\n",
            "from b import x\n" + F("x"),
            ("<module>", 1, "`from a import x` becomes `from b import x`"),
            "from a import x\n" + F("x"),
        ),
        (
            "import a\n" + F("a"),
            "import b as a\n" + F("a"),
            ("<module>", 1, "`import a` becomes `import b as a`"),
            "import a\n" + F("a"),
        ),
        (
            "def f(a):\n    if a:\n        from a import x\n        return x\n",
            "def f(a):\n    if a:\n        from b import x\n        return x\n",
            ("f", 3, "`from a import x` becomes `from b import x`"),
            "def f(a):\n    if a:\n        from a import x\n        return x\n",
        ),
        (
            "from a import pow\n" + F("pow(a)"),
            F("pow(a)"),
            ("<module>", 1, "`from a import pow` is removed"),
            "from a import pow\n" + F("pow(a)"),
        ),
    ],
)
def test_a_name_that_means_something_else_gets_its_old_meaning_back(split, before, after, said, undone):
    found = split(before, after)
    assert [each for each in found.said if "import" in each[2]] == [said]
    assert found.undone() == undone


JSON, PICKLE, OWN = "from json import loads\n", "from pickle import loads\n", "def loads(a): ...\n"
USER, LOCAL = F("loads(a)"), f"def f(a):\n    {PICKLE}    return loads(a)\n"
STARS = {"post/base.py": "A = 1\n", "post/live.py": "A = 2\n"}


@pytest.mark.parametrize(
    ("before", "after", "said", "undone"),
    [
        (JSON + USER, JSON + PICKLE + USER, "`from pickle import loads` is added", JSON + "pass\n" + USER),
        (OWN + USER, OWN + PICKLE + USER, "`from pickle import loads` is added", OWN + "pass\n" + USER),
        (JSON + USER, JSON + LOCAL, "`from pickle import loads` is added", JSON + LOCAL.replace(PICKLE, "pass\n")),
        (PICKLE + JSON + USER, JSON + PICKLE + USER, "`from pickle import loads` is added", JSON + "pass\n" + USER),
        (JSON + USER, JSON + OWN + USER, "`def loads(a): ...` is added", JSON + USER),
        (
            STARS | {"post/m.py": "from .base import *\n"},
            "from .live import *\n",
            "`from .base import *` becomes `from .live import *`",
            "from .base import *\n",
        ),
    ],
)
def test_hiding_the_meaning_that_old_code_relied_on_is_an_edit(split, before, after, said, undone):
    found = split(before, after)
    assert ([words for _, _, words in found.said], found.undone()) == ([said], undone)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (JSON + USER, PICKLE + JSON + USER),
        (JSON + USER, JSON + JSON + USER),
        (JSON + PICKLE + USER, JSON + PICKLE + USER + "A = 1\n"),
        (JSON + USER, JSON + USER + LOCAL.replace("def f", "def g")),
        (JSON + USER + "def g(a):\n    h(a)\n", JSON + USER + f"def g(a):\n    {PICKLE}    h(a)\n"),
        (JSON + USER, f"try:\n    {JSON}except ImportError:\n    {PICKLE}" + USER),
        (LOCAL, OWN + LOCAL),
        (STARS | {"post/m.py": "from .base import *\n"}, "from post.base import *\n"),
        (
            {"post/base.py": OWN, "post/m.py": "from .base import *\n" + USER},
            {"post/base.py": None, "post/live.py": OWN, "post/m.py": "from .live import *\n" + USER},
        ),
    ],
)
def test_a_second_binding_that_old_code_never_gets_is_none(split, before, after):
    assert split(before, after).said == []


def test_a_function_that_comes_home_from_the_module_that_it_was_imported_from_is_no_edit(split):
    rate, user = "def rate(a):\n    return a * 3\n", F("rate(a)")
    before = {"post/rates.py": "A = 1\n" + rate, "post/m.py": "from post.rates import rate\n" + user}
    assert split(before, {"post/rates.py": "A = 1\n", "post/m.py": rate + user}).said == []


@pytest.mark.parametrize(
    ("before", "after", "undone"),
    [
        ("import a.b\nA = 1\n", '"Doc."\nA = 1\n', '"Doc."\nimport a.b\nA = 1\n'),
        (
            "import a.b\nA = 1\n",
            "from __future__ import annotations\nimport os\nA = 1\n",
            "from __future__ import annotations\nimport a.b\nimport os\nA = 1\n",
        ),
        ("import a.b\nA = 1\n", "A = 1\n'A note.'\n", "import a.b\nA = 1\n'A note.'\n"),
        ("import os\nimport c.d\nimport a.b\nA = 1\n", "import os\nA = 1\n", None),
        ("g()\nA = h()\nimport a.b\nB = 1\n", "g()\nA = h()\nB = 1\n", None),
        ("A = 1\nimport a.b", "A = 1", "A = 1\nimport a.b\n"),
        ("import a.b\n", "", None),
        ("import a.b\n", "# Empty.", "# Empty.\nimport a.b\n"),
        ("import a.b\n", "# Empty.\n", "# Empty.\nimport a.b\n"),
        ("def f():\n    import a.b\n    g()\n", "def f():\n    g()\n", None),
    ],
)
def test_an_import_goes_back_after_what_must_come_before_it(split, before, after, undone):
    assert split(before, after).undone() == (undone or before)


def test_an_import_that_a_function_loses_is_that_functions_edit(split):
    found = split("def f():\n    g()\n    import a.b\n    h()\n", "def f():\n    g()\n    h()\n")
    assert found.said == [("f", 3, "`import a.b` is removed")]


@pytest.mark.parametrize(
    ("offer", "origin", "is_same"),
    [
        ("from .rates import rate\n", ".rates", True),
        ("from post.more import rate\n", "post.rates", True),
        ("from post.rates import cost as rate\n", "post.rates", False),
        ("from post.rates import rate\nrate = wrap(rate)\n", "post.rates", False),
        ("from post.api import rate\n", "post.rates", False),
        ("from json import loads as rate\n", "post.rates", False),
        ("from post.gone import rate\n", "post.rates", False),
        ("def broken(\n", "post.rates", False),
    ],
)
def test_a_name_is_followed_through_the_modules_that_pass_it_on(split, offer, origin, is_same):
    user = "from {} import rate\n" + F("rate(a)")
    files = {"post/rates.py": "def rate(a): ...\ndef cost(a): ...\n", "post/more.py": "from .rates import rate\n"}
    found = split(files | {"post/api.py": offer, "post/m.py": user.format("post.api")}, user.format(origin))
    assert (found.said == []) == is_same


SQRT, MATH, CMATH = F("sqrt(a)"), "from math import *\n", "from cmath import *\n"
OWN_SQRT, BASE, LIVE = "def sqrt(a): ...\n", "from .base import *\n", "from .live import *\n"
ROOTS = {"post/base.py": OWN_SQRT, "post/live.py": "def sqrt(a):\n    return 0\n"}


@pytest.mark.parametrize(
    ("files", "before", "after", "said", "undone"),
    [
        (
            {},
            MATH + SQRT,
            MATH + "from cmath import sqrt\n" + SQRT,
            (2, "`sqrt` now comes from `from cmath import sqrt`"),
            MATH + "from cmath import sqrt; from math import sqrt\n" + SQRT,
        ),
        (
            {},
            MATH + SQRT,
            "from cmath import sqrt\n" + SQRT,
            (1, "`sqrt` now comes from `from cmath import sqrt`"),
            "from cmath import sqrt; from math import sqrt\n" + SQRT,
        ),
        ({}, MATH + SQRT, MATH + CMATH + SQRT, (2, "`from cmath import *` is added"), MATH + "pass\n" + SQRT),
        ({}, F("pow(a)"), MATH + F("pow(a)"), (1, "`from math import *` is added"), "pass\n" + F("pow(a)")),
        (
            {},
            CMATH + MATH + SQRT,
            MATH + CMATH + SQRT,
            (2, "`sqrt` now comes from `from cmath import *`"),
            f"{MATH}from cmath import *; from cmath import *; {MATH}{SQRT}",
        ),
        ({}, MATH + SQRT, MATH + OWN_SQRT + SQRT, (2, "`def sqrt(a): ...` is added"), MATH + SQRT),
        ({}, MATH + OWN_SQRT + SQRT, MATH + SQRT, (2, "`def sqrt(a): ...` is removed"), MATH + OWN_SQRT + SQRT),
        ({}, MATH + SQRT, CMATH + SQRT, (1, "`from math import *` becomes `from cmath import *`"), MATH + SQRT),
        (
            ROOTS,
            LIVE + OWN_SQRT + SQRT,
            OWN_SQRT + LIVE + SQRT,
            (2, "`from .live import *` is added"),
            OWN_SQRT + "pass\n" + SQRT,
        ),
        (
            ROOTS,
            "from math import sqrt\n" + SQRT,
            "from math import sqrt\n" + LIVE + SQRT,
            (2, "`sqrt` now comes from `from .live import *`"),
            "from math import sqrt\nfrom .live import *; from math import sqrt\n" + SQRT,
        ),
        (
            ROOTS,
            BASE + LIVE,
            BASE,
            (1, "`sqrt` now comes from `from .base import *`"),
            "from .base import *; from .live import sqrt\n",
        ),
        (
            {"post/base.py": "A = B = 1\nC = 1\nD = 1\n", "post/live.py": "from .more import *\n"}
            | {"post/more.py": "C = 2\nD = 2\n"},
            BASE,
            BASE + LIVE,
            (2, "`C` now comes from `from .live import *`"),
            BASE + "from .live import *; from .base import C; from .base import D\n",
        ),
    ],
)
def test_a_name_that_a_star_gives_or_takes_is_an_edit(split, files, before, after, said, undone):
    found = split(files | {"post/m.py": before}, after)
    assert ([each[1:] for each in found.said], found.undone()) == ([said], undone)


@pytest.mark.parametrize(
    ("files", "before", "after"),
    [
        ({}, CMATH + MATH + SQRT, "from math import sqrt\n" + SQRT),
        ({}, "from math import sqrt\n" + SQRT, MATH + SQRT),
        ({}, MATH + SQRT, MATH + "import os\n" + SQRT + "def g():\n    return os.sep\n"),
        ({}, MATH + OWN_SQRT, MATH),
        ({}, "import _a\n" + F("_a"), "import _a\n" + MATH + F("_a")),
        (ROOTS, BASE + SQRT, "from post.base import sqrt\n" + SQRT),
        (ROOTS, BASE, BASE + MATH),
        (ROOTS, BASE + LIVE + OWN_SQRT + SQRT, LIVE + BASE + OWN_SQRT + SQRT),
        (ROOTS | {"post/live.py": "A = 1\n"}, BASE + SQRT, BASE + LIVE + SQRT),
        (ROOTS | {"post/live.py": "__all__ = ['A']\nA = 1\n" + OWN_SQRT}, BASE + SQRT, BASE + LIVE + SQRT),
        (ROOTS | {"post/live.py": BASE}, BASE + LIVE + SQRT, LIVE + BASE + SQRT),
        ({"post/base.py": "log = 1\n", "post/live.py": "log = 2\n"}, BASE + LIVE, LIVE + BASE),
    ],
)
def test_a_star_that_leaves_every_name_its_meaning_is_none(split, files, before, after):
    assert split(files | {"post/m.py": before}, after).said == []


TRY, IF = "try:\n    {}except ImportError:\n    {}".format, "if {}:\n    {}else:\n    {}".format


@pytest.mark.parametrize(
    ("before", "after", "undone"),
    [
        (TRY(JSON, PICKLE), TRY(PICKLE, JSON), TRY(JSON, PICKLE)),
        (IF("A", JSON, PICKLE), IF("A", PICKLE, JSON), IF("A", JSON, PICKLE)),
        (IF("A == 1", JSON, PICKLE), IF("A != 1", JSON, PICKLE), IF("A != 1", PICKLE, JSON)),
    ],
)
def test_two_imports_that_trade_cases_are_one_edit(split, before, after, undone):
    found = split(before + USER, after + USER)
    assert [words for _, _, words in found.said] == ["`from json import loads` becomes `from pickle import loads`"]
    assert found.undone().endswith(undone + USER)


@pytest.mark.parametrize("after", [IF("not A", PICKLE, JSON), TRY(JSON, PICKLE)])
def test_another_way_to_make_the_same_choice_of_import_is_none(split, after):
    assert split(IF("A", JSON, PICKLE) + USER, after + USER).said == []
