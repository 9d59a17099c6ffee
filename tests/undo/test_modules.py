"""Which changes to a module's own statements ask for a test, and the code that takes each back."""

from itertools import permutations

import pytest

F = "def f(a):\n    return {}\n".format
BODY = "def f(a):\n    {}\n".format
MODEL = "from pydantic import BaseModel\nfrom typing import *\nclass Box(BaseModel):\n    size: {}\n".format
RECORD = "from dataclasses import dataclass\n@dataclass\nclass Box:\n    size: {}\n".format
BASE = "class A:\n    def fee(self):\n        return 1\nclass B(A):\n    size = 1\n"
COUNTER = (
    "class A:\n    def __init__(self):\n        self.{0} = g()\n    def n(self):\n        return self.{0}\n".format
)
USER = "from post.{} import rate\ndef bill(a):\n    return rate(a)\n".format
RATE = "def rate(a):\n    return a * 3\n"
PROPERTY = "class A:\n    @property\n    def n(self):\n        return 1\n"
ROUTE = "@app.get('/')\ndef home():\n    return 1\n"

NO_CHANGE = {
    "a type's spelling": (MODEL("Optional[List[int]]"), MODEL("None | List[int]")),
    "a union's spelling": (MODEL("Union[int, 'Bag', int]"), MODEL("int | Bag")),
    "a dataclass's type": (RECORD("int"), RECORD("float")),
    "a column's type": (
        "import sqlalchemy\nclass A(Base):\n    n: int = Column()\n",
        "import sqlalchemy\nclass A(Base):\n    n: str = Column()\n",
    ),
    "a plain class's declaration": ("class A:\n    n = 1\n", "class A:\n    m: int\n    n: int = 1\n"),
    "a generic base": ("class A(B):\n    n = 1\n", "class A(B[T], Generic[T]):\n    n = 1\n"),
    "decorators for checkers": (F("a"), "@final\n@override\n@no_type_check\n@dataclass_transform()\n" + F("a")),
    "an overload": (F("a"), "from typing import overload\n@overload\ndef f(a: int): ...\n" + F("a")),
    "super in a class method": (
        "class A(B):\n    def f(cls):\n        return super(A, cls).f()\n",
        "class A(B):\n    def f(cls):\n        return super().f()\n",
    ),
    "an import's alias": ("import os.path as p\n" + F("p.join(a)"), "import os\n" + F("os.path.join(a)")),
    "a deleted import": ("import os\ndel os\nA = 1\n", "A = 1\n"),
    "a future import": ("from __future__ import annotations\nA = 1\n", "A = 1\n"),
    "an import for types": ("A = 1\n", "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import a.b\nA = 1\n"),
    "a submodule of the standard library": ("import os.path\nA = 1\n", "A = 1\n"),
    "an unused name from a library": ("from a.b import c  # noqa\nA = 1\n", "A = 1\n"),
    "a built-in from six": ("from six.moves import range\n" + F("range(a)"), F("range(a)")),
    "a built-in from io": ("from io import open\n" + F("open(a)"), F("open(a)")),
    "an import that moves into its function": (
        "import os\n" + F("os.stat(a)"),
        "def f(a):\n    import os\n    return os.stat(a)\n",
    ),
    "a copy of an inherited method": (BASE + '    def fee(self):\n        "Costs."\n        return 1\n', BASE),
    "a method that moves to a base": (
        "class A(View):\n    n = 1\nclass B:\n    def _fee(self):\n        return 1\n    m = 1\n",
        "class A(View):\n    n = 1\n    def _fee(self):\n        return 1\nclass B:\n    m = 1\n",
    ),
    "a new helper of a view": ("class A(View):\n    n = 1\n", "class A(View):\n    n = 1\n    def g(self): self.g()\n"),
    "a new route": ("A = 1\n", "A = 1\n" + ROUTE),
    "new definitions under a condition": (F("a"), F("a") + "if B:\n    import os\n    C = 1\nelse:\n    pass\n"),
    "a private attribute's name": (COUNTER("_n"), COUNTER("_count")),
    "a constant's name": ("OLD = g(1)\n" + F("OLD"), "NEW = g(1)\n" + F("NEW")),
    "a class's name": ("class Old:\n    n = g()\n" + F("Old()"), "class New:\n    n = g()\n" + F("New()")),
    "a method's name": (
        "class A:\n    def old(self):\n        return g()\n" + F("a.old()"),
        "class A:\n    def new(self):\n        return g()\n" + F("a.new()"),
    ),
    "two functions' names": (
        "def one(a): return g(a)\ndef two(a): return a.h(1, 2)\n" + F("one(a) - two(a)"),
        "def zz(a): return g(a)\ndef yy(a): return a.h(1, 2)\n" + F("zz(a) - yy(a)"),
    ),
    "a keyword-only parameter's name": ("def f(*, a):\n    return g(a)\n", "def f(*, b):\n    return g(b)\n"),
    "a literal in a class's constant": (
        "class A:\n    def f(cls):\n        return g(4, A.x)\n" + F("(-1, 4)"),
        "class A:\n    SIZE = 4\n    def f(cls):\n        return g(cls.SIZE, A.x)\n" + F("(-1, A.SIZE)"),
    ),
    "a literal in another module": (
        F("a * 3600"),
        {"post/n.py": "HOUR: int = 60 * 60\n", "post/m.py": "from post import n\n" + F("a * n.HOUR")},
    ),
    "an inlined constant": ("BOX = 6\n" + F("a // BOX"), F("a // 6")),
    "an inlined function": ('def half(n):\n    "Halves."\n    return n // 2\n' + F("half(a)"), F("a // 2")),
    "an extracted function of an attribute": (
        F("len(a.x) + 1"),
        "def more(n):\n    return len(n) + 1\n" + F("more(a.x)"),
    ),
    "a deleted file of dead code": (
        {"post/n.py": RATE + "if __name__ == '__main__':\n    rate(1)\n"},
        {"post/n.py": None},
    ),
    "a route that moves to a module that is imported": (
        {"post/m.py": ROUTE, "post/n.py": "A = 1\n", "post/app.py": "import post.m, post.n\n"},
        {"post/m.py": "", "post/n.py": "A = 1\n" + ROUTE},
    ),
    "a relative import": (
        {"post/rates.py": RATE, "post/m.py": USER("rates")},
        {"post/m.py": USER("rates").replace("post.", ".")},
    ),
    "a type's spelling from a library": (MODEL("Union[int]"), MODEL("int")),
    "a quoted class of the project's": (
        "from post.n import Bag\n" + MODEL("List['Bag']"),
        "from post.n import Bag\n" + MODEL("List[Bag]"),
    ),
    "a type's argument's spelling": (MODEL("List[Optional[int]]"), MODEL("List[int | None]")),
    "a library type's spelling": (
        "import decimal\n" + MODEL("decimal.Decimal"),
        "from decimal import Decimal\n" + MODEL("Decimal"),
    ),
    "a type from typing_extensions": (
        "from typing import Text\n" + F("Text(a)"),
        "from typing_extensions import Text\n" + F("Text(a)"),
    ),
    "a relationship's type": (
        "import sqlalchemy\nclass A(Base):\n    n: B = relationship()\n",
        "import sqlalchemy\nclass A(Base):\n    n: C = relationship()\n",
    ),
    "a protocol's member": (
        "import pydantic\nclass A(Base, Protocol):\n    n: int\n",
        "import pydantic\nclass A(Base, Protocol):\n    n: str\n",
    ),
    "a final class's declaration": ("@final\nclass A:\n    n: int\n", "@final\nclass A:\n    n: int\n    m: str\n"),
    "a plain class's type beside a framework": (
        "import pydantic\nclass A:\n    n: int\n",
        "import pydantic\nclass A:\n    n: str\n",
    ),
    "a cached function's type beside a framework": (
        "import pydantic\n@cache\ndef f(n: int): ...\n",
        "import pydantic\n@cache\ndef f(n: str): ...\n",
    ),
    "an alias of a type": ("from typing import Union\nSize = Union[int, str]\n", "from typing import Union\n"),
    "a literal in a tuple constant": (F("g((-1, 2 * 3))"), "SIZES = (-1, 2 * 3)\n" + F("g(SIZES)")),
    "a definition under a condition goes": (F("a") + "if B:\n    def g(): ...\n", F("a")),
    "a function named as an unused built-in goes": (F("a") + "def len(a): return 0\n", F("a")),
    "a function named as a variable comes": (
        "def f(len):\n    return len\n",
        "def f(len):\n    return len\ndef len(a): return 0\n",
    ),
    "a new method that the class calls, with a reflective name": (
        "class A:\n    def g(self): getattr(self, 'on_' + a), self.on_x()\n",
        "class A:\n    def g(self): getattr(self, 'on_' + a), self.on_x()\n    def on_x(self): ...\n",
    ),
    "a new action of a view": (
        "class A(View):\n    n = 1\n",
        "class A(View):\n    n = 1\n    @action\n    def g(self): ...\n",
    ),
    "a second registered function without a name": (
        "@a.register\ndef _(): ...\n",
        "@a.register\ndef _(): ...\n@b.register\ndef _(n): ...\n",
    ),
    "a namesake in another class": (
        BASE + "class C:\n    n = 1\n",
        BASE + "class C:\n    n = 1\n    def fee(self): ...\n",
    ),
    "a method named as a function": (
        F("a") + "class C:\n    n = 1\n",
        F("a") + "class C:\n    n = 1\n    def f(self): ...\n",
    ),
    "a static method's keyword": (
        "class A:\n    @staticmethod\n    def rate(n): return n\n    def f(self): return self.rate(1)\n",
        "class A:\n    @staticmethod\n    def rate(n): return n\n    def f(self): return self.rate(n=1)\n",
    ),
}
# The last item is what the undo says.
EDITS = {
    "a model's type": (MODEL("int"), MODEL("str"), "`int` becomes `str`"),
    "the order of a union": (MODEL("int | str"), MODEL("str | int"), "`int | str` becomes `str | int`"),
    "an optional type": (MODEL("int"), MODEL("Optional[int]"), "`int` becomes `Optional[int]`"),
    "a literal type": (MODEL("Literal['a']"), MODEL("Literal['b']"), "`Literal['a']` becomes `Literal['b']`"),
    "a type's argument": (MODEL("List[int]"), MODEL("List[str]"), "`List[int]` becomes `List[str]`"),
    "a field turned class variable": (RECORD("int = 1"), RECORD("ClassVar[int] = 1"), None),
    "a named tuple's field": (
        "class A(NamedTuple):\n    n: int\n",
        "class A(NamedTuple):\n    n: int\n    m: int\n",
        None,
    ),
    "a type that a base's framework reads": (
        {
            "post/n.py": "import pydantic\nclass Base(pydantic.BaseModel): ...\n",
            "post/m.py": "class A(Base):\n    n: int\n",
        },
        {"post/m.py": "class A(Base):\n    n: str\n"},
        "`int` becomes `str`",
    ),
    "a route's result": (
        "@app.post('/')\ndef f() -> A:\n    return 1\n",
        "@app.post('/')\ndef f() -> B:\n    return 1\n",
        "`A` becomes `B`",
    ),
    "a type that a decorator reads": (
        "import typer\n@app.command()\ndef f(n: int):\n    return n\n",
        "import typer\n@app.command()\ndef f(n: str):\n    return n\n",
        "`def f(n: int)` becomes `def f(n: str)`",
    ),
    "slots": ("class A:\n    __slots__ = ('a',)\n", "class A:\n    __slots__ = ('b',)\n", None),
    "a base": ("class A(B, C):\n    n = 1\n", "class A(B):\n    n = 1\n", "`C` is removed"),
    "a metaclass": ("class A(B):\n    n = 1\n", "class A(B, metaclass=C):\n    n = 1\n", "`metaclass=C` is added"),
    "super of another class": (
        "class A(B):\n    def f(self):\n        return super(B, self).f()\n",
        "class A(B):\n    def f(self):\n        return super().f()\n",
        None,
    ),
    "a default": ("def f(a, b=1):\n    return b\n", "def f(a, b=2):\n    return b\n", "`1` becomes `2`"),
    "a parameter": ("def f(a):\n    return a\n", "def f(a, b=2):\n    return a\n", "`b=2` is added"),
    "a parameter for the rest": (F("a"), "def f(a, *b):\n    return a\n", "`def f(a)` becomes `def f(a, *b)`"),
    "a keyword-only parameter": (F("a"), "def f(*, a):\n    return a\n", "`def f(a)` becomes `def f(*, a)`"),
    "a positional-only parameter": (F("a"), "def f(a, /):\n    return a\n", "`def f(a)` becomes `def f(a, /)`"),
    "another decorator": ("@a\n" + F("a"), "@b\n" + F("a"), "`a` becomes `b`"),
    "a first decorator": ("@b\n" + F("a"), "@a\n@b\n" + F("a"), "`@a` is added"),
    "a setter": (
        PROPERTY + "    @n.setter\n    def n(self, v):\n        g(v)\n",
        PROPERTY,
        None,
    ),
    "a choice": (
        "class A(TextChoices):\n    B = 1\n    def g(self): A.C\n",
        "class A(TextChoices):\n    B = 1\n    C = 2\n    def g(self): A.C\n",
        "`C = 2` is added",
    ),
    "an override that differs": (BASE + "    def fee(self):\n        return 2\n", BASE, None),
    "an override that calls its base": (
        "class A(View):\n    def g(self): self.h()\n",
        "class A(View):\n    def g(self): self.h()\n    def h(self): super().h()\n",
        "`def h(self): super().h()` is added",
    ),
    "a function over a built-in": (
        F("len(a)"),
        F("len(a)") + "def len(a): return 0\n",
        "`def len(a): return 0` is added",
    ),
    "a built-in laid bare": (F("len(a)") + "def len(a): return 0\n", F("len(a)"), "`def len(a): return 0` is removed"),
    "an import from elsewhere": (
        "from json import loads\n" + F("loads(a)"),
        "from pickle import loads\n" + F("loads(a)"),
        "`from json import loads` becomes `from pickle import loads`",
    ),
    "an import in a function": (
        "def f(a):\n    from json import loads\n    return loads(a)\n",
        "def f(a):\n    from pickle import loads\n    return loads(a)\n",
        "`from json import loads` becomes `from pickle import loads`",
    ),
    "a name that a module offers": (
        "from a import x\n",
        "from b import x\n",
        "`from a import x` becomes `from b import x`",
    ),
    "an import turned function": (
        "from shlex import quote\n" + F("quote(a)"),
        "def quote(a): return a\n" + F("quote(a)"),
        "`from shlex import quote` becomes `def quote(a): return a …`",
    ),
    "a first name over a built-in": (
        "from math import e\n" + F("pow(a, e)"),
        "from math import pow, e\n" + F("pow(a, e)"),
        "`from math import pow` is added",
    ),
    "a last name over a built-in": (
        "from math import e\n" + F("pow(a, e)"),
        "from math import e, pow\n" + F("pow(a, e)"),
        "`from math import pow` is added",
    ),
    "an import for its effect": (
        '"Doc."\nfrom __future__ import annotations\nimport readline\nA = 1\n',
        '"Doc."\nfrom __future__ import annotations\nA = 1\n',
        "`import readline` is removed",
    ),
    "a new import for its effect": ("A = 1\n", "import a.b\nA = 1\n", "`import a.b` is added"),
    "such an import after code": ("A = g()\nimport a.b\nB = 1\n", "A = g()\nB = 1\n", "`import a.b` is removed"),
    "such an import in a function": (
        "def f():\n    g()\n    import a.b\n    h()\n",
        "def f():\n    g()\n    h()\n",
        "`import a.b` is removed",
    ),
    "a statement moves down": ("g()\nh()\nk()\n", "h()\nk()\ng()\n", "`g()` moves down"),
    "a statement moves up": ("g()\nh()\nA = k()\n", "A = k()\ng()\nh()\n", "`A` moves up"),
    "a statement in an emptied file": ("g()\n", "", "`g()` is removed"),
    "a constant that changes with its name": ("OLD = 1\n" + F("OLD"), "NEW = 2\n" + F("NEW"), None),
    "a constant that is set twice": (
        F("a // 6"),
        "BOX = 6\ndef g():\n    global BOX\n    BOX = 7\n" + F("a // BOX"),
        None,
    ),
    "a constant that can be altered": (F("[6]"), "BOX = [6]\n" + F("BOX"), None),
    "a public attribute's name": (COUNTER("n_"), COUNTER("count"), None),
    "a private attribute that other code reads": (
        {"post/m.py": COUNTER("_old"), "post/n.py": F("a._old")},
        {"post/m.py": COUNTER("_new")},
        None,
    ),
    "a local that the function can see": (
        "def f(a):\n    x = g(a)\n    return locals()\n",
        "def f(a):\n    y = g(a)\n    return locals()\n",
        None,
    ),
    "a global's name": (
        "def f(a):\n    global x\n    x = a\n    x.g(x)\n",
        "def f(a):\n    global y\n    y = a\n    y.g(y)\n",
        None,
    ),
    "a parameter of a registered class": (
        "@register\nclass A:\n    def __init__(self, a):\n        g(a)\n",
        "@register\nclass A:\n    def __init__(self, b):\n        g(b)\n",
        None,
    ),
    "a keyword of a wrapped function": (
        "@wrap\ndef rate(n): return n\n" + F("rate(1)"),
        "@wrap\ndef rate(n): return n\n" + F("rate(n=1)"),
        "`1` becomes `n=1`",
    ),
    "a keyword of a library's namesake": (
        {"post/rates.py": RATE, "post/m.py": "from tax import rate\n" + F("rate(1)")},
        {"post/m.py": "from tax import rate\n" + F("rate(a=1)")},
        "`1` becomes `a=1`",
    ),
    "a keyword after a spread": (
        "def rate(n, m): return n\n" + F("rate(*a, 1)"),
        "def rate(n, m): return n\n" + F("rate(*a, m=1)"),
        "`1` becomes `m=1`",
    ),
    "a default of a function that a string names": (
        "def _rate(n=1): return n\n" + F("_rate(2), '_rate'"),
        "def _rate(n): return n\n" + F("_rate(2), '_rate'"),
        None,
    ),
    "a default that acts": (
        "def _rate(n=g()): return n\n" + F("_rate(2)"),
        "def _rate(n): return n\n" + F("_rate(2)"),
        None,
    ),
    "an extracted function with a decorator": (F("a.x"), "@cache\ndef x(n):\n    return n.x\n" + F("x(a)"), None),
    "an extracted lazy expression": (
        F("(x for x in a)"),
        "def each(n):\n    return (x for x in n)\n" + F("each(a)"),
        None,
    ),
    "an extracted lambda": (F("lambda: a"), "def late(n):\n    return lambda: n\n" + F("late(a)"), None),
    "an extracted look at the variables": (F("globals()"), "def names():\n    return globals()\n" + F("names()"), None),
    "a route that moves to a module that nothing imports": (
        {"post/m.py": ROUTE + "A = 1\n", "post/n.py": "B = 1\n"},
        {"post/m.py": "A = 1\n", "post/n.py": "B = 1\n" + ROUTE},
        None,
    ),
    "a container's type": (MODEL("List[int]"), MODEL("Set[int]"), "`List[int]` becomes `Set[int]`"),
    "a literal type's quotes": (MODEL("Literal['a']"), MODEL("Literal[a]"), "`Literal['a']` becomes `Literal[a]`"),
    "a field's name": (RECORD("int") + "    a: int\n", RECORD("int") + "    b: int\n", None),
    "a field's default": (RECORD("int = 1"), RECORD("int = 2"), "`1` becomes `2`"),
    "a type from another library": (
        "from a import Id\n" + MODEL("Id"),
        "from b import Id as Key\n" + MODEL("Key"),
        None,
    ),
    "a route's first result type": (
        "@app.post('/')\ndef f():\n    g()\n",
        "@app.post('/')\ndef f() -> B:\n    g()\n",
        "`def f()` becomes `def f() -> B`",
    ),
    "a type for a library that a function imports": (
        "def g():\n    import cattr\n@wrap\ndef f(n: int): ...\n",
        "def g():\n    import cattr\n@wrap\ndef f(n: str): ...\n",
        None,
    ),
    "a parameter for other keywords": (
        "def f(a=1):\n    return a\n",
        "def f(a=2, **k):\n    return a\n",
        "`def f(a=1)` becomes `def f(a=2, **k)`",
    ),
    "a default turned keyword-only": (
        "def f(a, b=1):\n    return a\n",
        "def f(a, *, b=2):\n    return a\n",
        "`def f(a, b=1)` becomes `def f(a, *, b=2)`",
    ),
    "a default of a decorated function": (
        "@a\ndef f(b=1):\n    return b\n",
        "@a\ndef f(b=2):\n    return b\n",
        "`1` becomes `2`",
    ),
    "a new setter": (PROPERTY, PROPERTY + "    @n.setter\n    def n(self, v):\n        g(v)\n", None),
    "a flag": ("class A(Flag):\n    B = 1\n", "class A(Flag):\n    B = 1\n    C = 2\n", "`C = 2` is added"),
    "a deleter": (PROPERTY + "    @n.deleter\n    def n(self):\n        g()\n", PROPERTY, None),
    "an override with another signature": (BASE + "    def fee(self, n=1):\n        return 1\n", BASE, None),
    "an override with a decorator": (BASE + "    @cache\n    def fee(self):\n        return 1\n", BASE, None),
    "a value over an inherited method": (BASE + "    fee = 1\n", BASE, "`fee = 1` is removed"),
    "an override that the class calls": (
        BASE + "    def g(self): self.fee()\n",
        BASE + "    def g(self): self.fee()\n    def fee(self): return 2\n",
        "`def fee(self): return 2` is added",
    ),
    "a route under a condition": ("A = 1\nif B:\n    @app.get('/')\n    def home(): ...\n", "A = 1\n", None),
    "a statement under a condition": ("A = 1\n", "A = 1\nif B:\n    g()\n", "`if B: g()` is added"),
    "a second value of a class's": ("class A:\n    n = 1\n", "class A:\n    n = 1\n    n = 2\n", "`n = 2` is added"),
    "a variable turned function": ("n = 1\n" + F("n"), "def n(): ...\n" + F("n"), "`n = 1` becomes `def n(): ...`"),
    "a function turned class": (
        "def n(): ...\n" + F("n"),
        "class n: ...\n" + F("n"),
        "`def n(): ...` becomes `class n: ...`",
    ),
    "a deleted file that acts": ({"post/m.py": "g()\n"}, {"post/m.py": None}, "the file is deleted"),
}


@pytest.mark.parametrize("name", NO_CHANGE)
def test_it_asks_for_nothing(split, name):
    assert [undo.description for undo in split(*NO_CHANGE[name]).wholes] == []


@pytest.mark.parametrize("name", EDITS)
def test_it_is_an_edit_whose_undo_gives_the_old_code(split, name):
    before, after, said = EDITS[name]
    found = split(before, after)
    undo = found.undos.together(found.wholes)
    old = before if isinstance(before, str) else before["post/m.py"]
    assert undo.problem is None
    assert undo.description == said or said is None
    # What the change only added may stay.
    undone = iter(undo.files["post/m.py"][1].decode().splitlines())
    assert [line for line in old.splitlines() if line not in undone] == []


CALLED = "def rate({}):\n    return 1\n\n\ndef bill(a):\n    return {}\n".format


@pytest.mark.parametrize(
    ("before", "after", "together"),
    [
        # Whether the signature's undo takes the call back too, and whether the call's takes the signature.
        (CALLED("n", "rate(a)"), CALLED("n, m", "rate(a, 2)"), (True, True)),
        (CALLED("n", "rate(a)"), CALLED("n, m=1", "rate(a, 2)"), (True, False)),
        (CALLED("n", "rate(a)"), CALLED("m=1, n=2", "rate(3, a)"), (True, True)),
        (CALLED("n=1", "rate(a)"), CALLED("n, m=1", "rate(a, 2)"), (True, True)),
        (CALLED("n, m", "rate(a, 2)"), CALLED("n", "rate(a)"), (True, True)),
        (CALLED("n", "rate(a)"), CALLED("n, m=1", "rate(a) + 1"), (False, False)),
        (CALLED("*n", "0"), CALLED("*n, m=1", "rate(a, 2, 3)"), (False, False)),
        (CALLED("**n", "0"), CALLED("m=1, **n", "rate(k=a)"), (False, False)),
        (CALLED("n, m", "0"), CALLED("n, m=1", "rate(a)"), (True, False)),
        (CALLED("n, m=1", "rate(a)"), CALLED("n, m", "0"), (False, True)),
        (CALLED("self, n", "0"), CALLED("self, n, m=1", "a.rate(a)"), (False, False)),
        (CALLED("cls, n", "0"), CALLED("cls, n, m=1", "a.rate(a)"), (False, False)),
        (CALLED("n=1", "rate(a)"), CALLED("n=1, m=2", "rate(a, 2)"), (True, False)),
        (CALLED("n=1", "rate(a)"), CALLED("n=2", "rate(a + 1)"), (False, False)),
        (CALLED("self", "a.rate()"), "@property\n" + CALLED("self", "a.rate"), (True, True)),
        (CALLED("n", "rate(a)"), "@retry\n" + CALLED("n", "rate(a + 1)"), (False, False)),
    ],
)
def test_when_a_signature_and_a_call_go_back_together(split, before, after, together):
    undos = {undo.symbol.rpartition("::")[2]: undo for undo in split(before, after).wholes}
    assert tuple(undos[name].files["post/m.py"][1].decode() == before for name in ("rate", "bill")) == together


def test_a_coroutines_callers_go_back_with_it(split):
    before = "def rate(n):\n    return 1\nasync def bill(a):\n    return rate(a)\n"
    found = split(before, "async " + before.replace("rate(a)", "await rate(a)"))
    assert {undo.files["post/m.py"][1].decode() for undo in found.smallest} == {before}


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (
            PROPERTY + "    def __len__(self): return 1\n",
            PROPERTY,
            [("A.__len__", 4, "`def __len__(self): return 1` is removed")],
        ),
        (
            PROPERTY,
            PROPERTY + "    def __len__(self): return 1\n",
            [("A.__len__", 5, "`def __len__(self): return 1` is added")],
        ),
        (RECORD("int") + "    n: int\n", RECORD("int"), [("<module>", 4, "`n: int` is removed")]),
        (RECORD("int"), RECORD("int") + "    n: int\n", [("<module>", 5, "`n: int` is added")]),
        ("g()\nh()\nk()\n", "h()\nk()\ng()\n", [("<module>", 3, "`g()` moves down")]),
        ("g()\nh()\nk()\nm()\n", "g()\nh()\nm()\n", [("<module>", 3, "`k()` is removed")]),
        ("g()\nh()\n", "h()\n", [("<module>", 1, "`g()` is removed")]),
        ("A = 1\n@a\n" + F("a"), "A = 1\n" + F("a"), [("f", 2, "`@a` is removed")]),
        ("A = 1\n@a\n@b\n" + F("a"), "A = 1\n@b\n@a\n" + F("a"), [("f", 2, "`a @b` becomes `b @a`")]),
        ("A = 1\n@a\n" + F("a"), "A = 1\n@a\ndef f(*a):\n    return a\n", [("f", 3, "`def f(a)` becomes `def f(*a)`")]),
        (
            "def f(a):\n    def g(): return 1\n    h()\n",
            "def f(a):\n    h()\n",
            [("f", 2, "`def g(): return 1` is removed")],
        ),
        (
            PROPERTY + "    @n.setter\n    def n(self, v): g(1)\n    @n.deleter\n    def n(self): h(1)\n",
            PROPERTY + "    @n.deleter\n    def n(self): h(1)\n",
            [("<module>", 5, "`def n(self, v): g(1)` is removed")],
        ),
    ],
)
def test_whose_edit_it_is_and_where(split, before, after, said):
    found = split(before, after)
    assert (found.said, found.undone()) == (said, before)


def test_statements_that_shared_the_only_line_go_back_on_one_each(split):
    assert split("g(); h()\n", "").undone() == "g()\nh()\n"


def test_a_function_that_a_package_offers_may_not_be_swapped_for_an_import(split):
    found = split({"post/__init__.py": RATE}, {"post/__init__.py": "from tax import rate\n"})
    assert [words for _, _, words in found.said] == ["`def rate(a): return a * 3` is removed"]


def test_a_constructor_goes_back_with_those_who_call_its_class(split):
    code = "class A:\n    def __init__(self{0}):\n        g()\n    def copy(cls):\n        return cls({1})\n" + F(
        "A({1})"
    )
    undos = {undo.symbol: undo for undo in split(code.format("", ""), code.format(", n", "1")).wholes}
    assert undos["post/m.py::A.__init__"].files["post/m.py"][1].decode() == code.format("", "")


def test_an_attribute_that_went_comes_back_with_the_code_that_read_it(split):
    code = "class A:\n    def __init__(self):\n        g()\n{}    def n(self):\n        return {}\n"
    before = code.format("        self.size = h()\n", "self.size")
    undos = {undo.symbol: undo for undo in split(before, code.format("", "k()")).wholes}
    assert undos["post/m.py::A.n"].files["post/m.py"][1].decode() == before


def test_new_code_goes_back_with_the_variable_that_it_reads(split):
    before = "def f(a):\n    g()\n    h(1)\n    k(1)\n"
    found = split(before, "def f(a):\n    x = a.pop()\n    g()\n    h(x)\n    k(2)\n")
    assert {undo.description: undo.files["post/m.py"][1].decode().count("x") for undo in found.smallest} == {
        "`x = a.pop()` is added, with 1 more edit": 0,
        "`1` becomes `x`": 1,
        "`1` becomes `2`": 2,
    }


def test_lines_that_need_no_test_need_no_undo(split):
    found = split("def f():\n    g(1)\n    h(1)\n", "def f():\n    g(2)\n    h(3)\n")
    undos = type(found.undos)(found.edits, {"post/m.py": frozenset({2})})
    assert (undos.count, [undo.description for undo in undos.wholes()]) == (1, ["`1` becomes `3`"])


@pytest.mark.parametrize(
    ("before", "after", "changed"),
    [
        (F("a // 6"), "BOX = 6\n" + F("a // BOX + 1"), {"<module>": [1], "f": [3]}),
        (F("a"), "import os\n" + F("os.stat(a)"), {"<module>": [1], "f": [3]}),
        (F("a"), "import os\n" + F("a"), {}),
        ("A = 1\nB = 2\n", "import os\nA: int = 1\nB = 3\n", {"<module>": [1, 3]}),
        ("def f(a):\n    g()\n    h()\n    k()\n", "def f(a):\n    g()\n    k()\n", {"f": [2, 3]}),
        # A line that only has another spelling does not count, wherever the edit beside it lies.
        (BODY("g(list())\n    h(a, 1)\n    k(list())"), BODY("g([])\n    h(a)\n    k([])"), {"f": [3]}),
        (BODY("g(list())\n    with a:\n        k(list())"), BODY("g([])\n    with a, b:\n        k([])"), {"f": [3]}),
        (
            BODY("g(list())\n    if a:\n        h()"),
            BODY("g([])\n    if a:\n        h()\n    else:\n        k()"),
            {"f": [6]},
        ),
        (BODY("g(list())\n    with a:\n        h(a)"), BODY("g([])\n    h(a)"), {"f": [3]}),
        (BODY("g(list())\n    h(a)"), BODY("g([])\n    with a:\n        h(a)"), {"f": [3, 4]}),
        ("A = list()\n@a\n" + F("list()"), "A = []\n" + F("[]"), {"f": [2]}),
        ("A = list()\n" + F("list()"), "A = []\n@a\n" + F("[]"), {"f": [2, 3]}),
        ("A = list()\n" + F("a"), "import os\nA = []\n" + F("os.stat(a)"), {"<module>": [1], "f": [4]}),
        (
            "class A:\n    def f(self):\n        return 4\n",
            "class A:\n    N = 4\n    def f(self):\n        return self.N\n",
            {},
        ),
        (F("a"), "BOX = 6\n" + F("a"), {"<module>": [1]}),
    ],
)
def test_which_lines_count_as_changed(split, before, after, changed):
    symbols = split(before, after).edits.symbols()
    assert {each.id.rpartition("::")[2]: sorted(each.changed_lines) for each in symbols} == changed


@pytest.mark.parametrize(
    ("reader", "matters"),
    [("B = A + 1", True), ("B: int = g(A)", True), ("B = lambda: A", False), ("B: A = 1", False), ("B = C", False)],
)
@pytest.mark.parametrize("definition", ["A = 5", "def A(): ..."])
def test_the_order_of_a_definition_and_a_statement_that_reads_it_at_once_counts(split, definition, reader, matters):
    one, other = (f"from x import A\n{first}\n{second}\n" for first, second in permutations([definition, reader]))
    for before, after in ((one, other), (other, one)):
        assert [undo.files["post/m.py"][1].decode() for undo in split(before, after).wholes] == [before] * matters
