"""An argument may be passed by name, and a default may go, only where it is sure which function a call goes to."""

import pytest

RATE = "def rate(n):\n    return n\n"
PARCEL = "class Parcel:\n    size = 1\n    def weigh(self, m): ...\n    {}def __init__(self, n): ...\n".format
CHILD = "class Box({}):\n    def __init__(self):\n        super().__init__($)\n".format
CALLER = "def f(a):\n    return {}($)\n".format
# Each is a module in which `$` is first `1`, then `n=1`. post/rates.py has RATE, unless the module does.
SURE = [
    RATE + CALLER("rate"),
    "from post import rates\n" + CALLER("rates.rate"),
    "import post.rates\n" + CALLER("post.rates.rate"),
    "from .rates import rate\n" + CALLER("rate"),
    "class A:\n    @classmethod\n    def cost(cls, n): ...\n    @classmethod\n    def f(cls): return cls.cost($)\n",
    PARCEL("") + CALLER("Parcel"),
    PARCEL("") + CHILD("Parcel"),
]
UNSURE = [
    RATE + CALLER("a.rate"),
    RATE + "def f(rate):\n    return rate($)\n",
    RATE + "class A:\n    def rate(self, m): ...\n" + CALLER("rate"),
    "import tax.rates\n" + CALLER("tax.rates.rate"),
    "class A:\n    def cost(self, n): ...\n" + CALLER("cost"),
    "class Parcel:\n    def weigh(self, n): ...\n" + CALLER("Parcel"),
    PARCEL("@wrap\n    ") + CALLER("Parcel"),
    PARCEL("") + CHILD("Parcel, Other"),
    CHILD("Library"),
    "def f(a):\n    super().__init__($)\n",
]


@pytest.mark.parametrize("module", SURE + UNSURE)
def test_an_argument_may_be_named_where_the_function_is_known(split, module):
    before, after = (module.replace("$", argument) for argument in ("1", "n=1"))
    others = {} if RATE in module else {"post/rates.py": RATE}
    assert (split(others | {"post/m.py": before}, after).wholes == []) == (module in SURE)


PRIVATE = "def _rate(n, zone{}):\n    return n * zone\n"
PRIVATE += "class _Box:\n    SIZE = 1\n    def __init__(self, n, zone{}): ...\n    def weigh(self, n, zone{}): ...\n"
PRIVATE += "class Bag:\n    def _cost(self, n, zone{}): ...\n    def f(self): return self._cost(1, 2)\n"
DEFAULTS = ["_rate", "_Box.__init__", "_Box.weigh", "Bag._cost"]


@pytest.mark.parametrize(
    ("function", "user", "may_go"),
    [
        ("_rate", "from post.m import _rate\n_rate(1, 2)", True),
        ("_rate", "from post import m as mm\nmm._rate(1, 2)", True),
        ("_rate", "", False),
        ("_rate", "from post.m import _rate\n_rate(1, *a)", False),
        ("_rate", "from post.m import _rate, _rate as r\n_rate(1, 2), r(1)", False),
        ("_rate", "from post.m import _rate\n_rate(_rate, 2)", False),
        ("_Box.__init__", "from post.m import _Box\n_Box(_Box.SIZE, 2)", True),
        ("_Box.__init__", "from post.m import _Box\n_Box.__init__(a, 1, 2)", True),
        ("_Box.__init__", "from post.m import _Box\n_Box(1, 2), _Box.__init__(a, 1)", False),
        ("_Box.weigh", "from post.m import _Box\n_Box(1, 2)", False),
        ("Bag._cost", "", True),
    ],
)
def test_a_default_may_go_only_if_every_call_in_the_product_gives_the_argument(split, function, user, may_go):
    before, after = (PRIVATE.format(*("" if name == gone else "=5" for name in DEFAULTS)) for gone in (None, function))
    assert (split({"post/m.py": before, "post/n.py": user}, after).wholes == []) == may_go


@pytest.mark.parametrize("default", ["5", "ZONE", "zones.FIRST"])
def test_such_a_default_may_be_a_literal_or_a_name(split, default):
    code = "def _rate(n, *, zone{}):\n    return n * zone\n_rate(1, zone=2)\n"
    assert split(code.format(f"={default}"), code.format("")).wholes == []


def test_two_parameters_may_not_swap_a_default(split):
    code = "def f(*, a{}, b{}):\n    return a - b\n"
    assert split(code.format("=1", ""), code.format("", "=1")).undone() == code.format("=1", "")
