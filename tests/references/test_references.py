"""Code that a change breaks without touching it, found with the real type checker."""

import re
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from textwrap import dedent

import pytest

from tracegate_contracts.errors import UnmeasurableError
from tracegate_validation.references import ReferenceSearch, type_checker
from tracegate_validation.references.environment import Environment
from workbench import STARTER, Project, codes

RATES, USER, PACKAGE = "post/rates.py", "post/label.py", "post/__init__.py"
RATE = "def rate():\n    return 3\n"
RENAMED = {RATES: RATE.replace("rate", "price")}
USES_FLOOR = "def whole(x):\n    return floor(x)\n"
HAS_FLOOR = "from math import pi as floor\n"
CART = "class Cart:\n    def total(self, tax=0):\n        return 3\n"
NO_TOTAL = CART.replace("total", "amount")
MIXIN = (
    "import threading\ndef make():\n    class Thread(Cart, threading.Thread): pass\n"
    "class Cart:\n    def f(self): return self._name\n"
)
MODEL = "from pydantic import BaseModel\nclass Cart(BaseModel):\n    total: int\n"
FIELDS = "from dataclasses import dataclass\n@dataclass\nclass Cart:\n    total: int\n"
ROW = "from typing import NamedTuple\nclass Cart(NamedTuple):\n    total: int\n"
OPENS = "    def __enter__(self): ...\n    def __exit__(self, *error): ...\n"
OTHER = "class Bill:\n    total = 1\n"


def renamed(use, *found):
    return {RATES: RATE, USER: use}, RENAMED, [(USER, *each) for each in found]


def altered(before, after, use, *found):
    """`use` is the second line of a file that imports all that the module has."""
    names = ", ".join(re.findall(r"^(?:class|def|async def) (Cart|rate)", after, re.M))
    base = {RATES: before, USER: f"from post.rates import {names}\n{use}\n"}
    return base, {RATES: after}, [(USER, *each) for each in found]


def written(module, use, *found):
    return {RATES: module}, {USER: f"from post.rates import *\n{use}\n"}, [(USER, *each) for each in found]


def own_global(now, *lines):
    return {RATES: HAS_FLOOR + USES_FLOOR}, {RATES: now}, [(RATES, "floor", *lines)] * bool(lines)


# Each is a base, a change, and the (path, name, lines) that it breaks. The names are those in waivers' ids.
CASES = [
    # Modules and their names
    renamed("from post.rates import rate", ("post.rates.rate", 1)),
    renamed("from .rates import (\n    rate as r,\n)", (".rates.rate", 2)),
    renamed("def f():\n    from post.rates import rate", ("post.rates.rate", 2)),
    renamed("import post.rates\ndef f():\n    return post.rates.rate().real", ("post.rates.rate", 3)),
    renamed("import post.rates as r\nf = lambda: r.rate", ("post.rates.rate", 2)),
    renamed("from . import rates\nclass C:\n    r = rates.rate", (".rates.rate", 3)),
    renamed("try:\n    from post.rates import rate\nexcept KeyError:\n    pass", ("post.rates.rate", 2)),
    renamed("from post.rates import rate  # type: ignore  # pyrefly: ignore", ("post.rates.rate", 1)),
    renamed("from post.rates import *\nrate()", ("rate", 2)),
    renamed("try:\n    from post.rates import rate\nexcept (OSError, ImportError):\n    rate = None"),
    renamed("from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from post.rates import rate"),
    renamed("from post import rates\ndef f(a: rates.rate) -> rates.rate:\n    b: rates.rate = 1"),
    renamed("from post import rates\nif hasattr(rates, 'rate'):\n    rates.rate()"),
    renamed("from post import rates\ndef f(rates):\n    return rates.rate"),
    renamed("from post import rates\nrates.rate = 4"),
    renamed("from post.rates import never_there"),
    renamed("from other.rates import rate"),
    renamed("from post.rates import rate, ("),
    *(
        ({RATES: RATE, USER: "from post.rates import rate"}, {RATES: now}, [])
        for now in [
            "from elsewhere import price as rate",
            "from elsewhere import *",
            "def __getattr__(name):\n    return 3",
            "globals().update(rate=3)",
            "def start():\n    global rate\n    rate = 3",
            "def rate(",
        ]
    ),
    own_global(USES_FLOOR + "half = lambda x: floor(x / 2)\n", 2, 3),
    own_global(f"from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    {HAS_FLOOR}{USES_FLOOR}", 5),
    own_global(f"def other():\n    {HAS_FLOOR}{USES_FLOOR}", 4),
    own_global("def whole(x: floor): ...\n"),
    own_global("try:\n    floor\nexcept NameError:\n    pass\n"),
    ({RATES: USES_FLOOR}, {RATES: "a = 1\n" + USES_FLOOR, USER: "floor(1)"}, []),
    ({RATES: HAS_FLOOR + USES_FLOOR}, {RATES: None, USER: USES_FLOOR}, [(USER, "floor", 2)]),
    (
        {RATES: RATE, USER: "from .rates import rate"},
        {USER: None, "post/print/label.py": "from .rates import rate"},
        [("post/print/label.py", ".rates", 1)],
    ),
    *(
        ({path: "", USER: use}, {path: None}, [(USER, "post.rates", 1)])
        for path in [RATES, "post/rates/__init__.py", "post/rates/tables/heavy.py"]
        for use in ["import post.rates", "from post.rates import *", "from post import rates"]
    ),
    *(
        ({RATES: RATE, USER: "from post.rates import rate"}, {RATES: None, successor: RATE}, [])
        for successor in ["post/rates/__init__.py", "post/rates.pyx", "post/rates.py.in"]
    ),
    ({}, {USER: "import post.version", "post/.gitignore": "version.py"}, []),
    ({}, {USER: "def f():\n    import post.nowhere\n    import optional"}, [(USER, "post.nowhere", 2)]),
    (
        {RATES: RATE, PACKAGE: "from .rates import rate", USER: "from . import rate"},
        {PACKAGE: ""},
        [(USER, ".rate", 1)],
    ),
    (
        {RATES: f"__all__ = ['rate']\n{RATE}", PACKAGE: "from .rates import *", USER: "from post import rate"},
        {RATES: f"__all__ = []\n{RATE}"},
        [(USER, "post.rate", 1)],
    ),
    ({RATES: RATE, "post/rates.pyi": RATE, USER: "from .rates import rate"}, RENAMED, [(USER, ".rates.rate", 1)]),
    ({RATES: RATE, "post/tests/helper.py": "from post.rates import rate"}, RENAMED, []),
    # Attributes
    altered(CART + OTHER, NO_TOTAL + OTHER, "Cart().total()", ("Cart.total", 2)),
    altered(CART + OTHER, NO_TOTAL + OTHER, "def f(a: Cart | None): a.total()", ("Cart.total", 2)),
    altered(MODEL + OTHER, MODEL.replace("total", "amount") + OTHER, "def f(a: Cart): a.total", ("Cart.total", 2)),
    altered(OTHER + "class Cart(Bill): pass", OTHER + "class Cart: pass", "Cart().total", ("Cart.total", 2)),
    altered(CART, NO_TOTAL + "class Big(Cart):\n    total = 1", "def f(a: Cart): a.total"),
    altered(CART, NO_TOTAL + "Cart.total = Cart.amount", "Cart().total()"),
    altered(CART, NO_TOTAL + "    def __getattr__(self, name): ...", "def f(cart): cart.total()"),
    altered(CART, NO_TOTAL, "def f(cart): cart.total()", ("Cart.total", 2)),
    altered(CART, NO_TOTAL, "def f(cart): getattr(cart, 'total')", ("Cart.total", 2)),
    altered(CART + OTHER, NO_TOTAL + OTHER, "def f(cart): cart.total"),
    altered(CART.replace("total", "strip"), NO_TOTAL, "def f(text): text.strip()"),
    altered(CART.replace("total", "model_dump"), NO_TOTAL, "import pydantic\ndef f(a): a.model_dump()"),
    (
        {RATES: CART, "post/templates/a.html": "cart.total\n{{ cart.total }}"},
        {RATES: NO_TOTAL},
        [("post/templates/a.html", "Cart.total", 2)],
    ),
    written(CART, "Cart().refund()", ("Cart.refund", 2)),
    written(CART, "def f(a: Cart | None): a.total()"),
    written(CART + "class Bill:\n    due = 1", "def f(a: Cart | Bill): a.due"),
    written(CART, "class Mixin:\n    def f(self): self.given"),
    written("from django.db import models\nclass Cart(models.Model): pass", "Cart.objects.all(); Cart().line_set"),
    altered(MIXIN + "    def g(self): self._name = 1\n", MIXIN, "pass"),
    # Calls
    altered(RATE, RATE.replace("()", "(zone)"), "rate()", ("rate()", 2)),
    altered(CART, CART.replace("tax", "vat"), "Cart().total(tax=1)", ("total()", 2)),
    altered(CART, CART.replace("tax", "*, tax"), "Cart().total(1)", ("total()", 2)),
    altered(MODEL, MODEL + "    owner: str\n", "Cart(total=1)", ("Cart()", 2)),
    altered(RATE, f"async {RATE}", "a = 1 if rate() else 2", ("rate()", 2)),
    altered(RATE, f"async {RATE}", "def f():\n    a = rate()\n    return a.real", ("rate", 4)),
    altered(f"async {RATE}", RATE, "async def f(): await rate()", ("rate", 2)),
    altered(CART, CART.replace("    def", "    @property\n    def"), "Cart().total()", ("total", 2)),
    altered(CART.replace("    def", "    @property\n    def"), CART, "Cart().total + 1", ("total", 2)),
    altered(RATE.replace("3", "1, 2"), RATE.replace("3", "1, 2, 3"), "a, b = rate()", ("rate", 2)),
    altered(
        "import abc\nclass Cart(abc.ABC): pass",
        "import abc\nclass Cart(abc.ABC):\n    @abc.abstractmethod\n    def f(self): ...",
        "Cart()",
        ("Cart()", 2),
    ),
    altered(CART, CART.replace("tax=0", "zone"), "def f(cart): cart.total()", ("total()", 2)),
    altered(CART, CART.replace("tax", "vat"), "def f(cart): cart.total(tax=1)", ("total()", 2)),
    altered(CART, CART.replace("def", "async def"), "def f(cart): cart.total()", ("total()", 2)),
    altered(CART, CART.replace("def", "async def"), "def f(cart): return cart.total()"),
    altered(CART, CART.replace("tax=0", "tax=0, zone=1"), "def f(cart): cart.total(2)"),
    altered(CART, CART.replace("tax=0", "zone"), "def f(cart, given): cart.total(**given)"),
    altered(CART, CART.replace("tax=0", "zone") + CART.replace("Cart", "Bill"), "def f(cart): cart.total()"),
    altered(CART.replace("total", "strip"), CART.replace("total(self, tax=0", "strip(self, a"), "def f(a): a.strip()"),
    altered(CART, NO_TOTAL, "class Bill(Cart):\n    def total(self): super().total()", ("Cart.total", 3)),
    altered(CART, NO_TOTAL, "class Bill(Cart):\n    def total(self): super().total()\nclass All(Bill, dict): ..."),
    altered(FIELDS, FIELDS.replace("@dataclass", "@dataclass(frozen=True)"), "Cart(1).total = 2", ("total", 2)),
    altered(CART.replace("total", "__iter__").replace("return", "yield"), CART, "for a in Cart(): ...", ("Cart", 2)),
    altered(CART + OPENS, CART, "with Cart(): ...", ("Cart", 2)),
    altered(CART + OPENS, CART + "class Bill(Cart):\n" + OPENS, "def f(a: Cart):\n    with a: ..."),
    altered(ROW, ROW + "    more: int = 0\n", "def f(row: Cart): (a,) = row", ("Cart", 2)),
    altered(RATE, RATE.replace("3", "4"), "rate(1)"),
    written(RATE, "rate(1)", ("rate()", 2)),
    written(RATE, "len(); ''.nothing"),
    written(CART + "def rate() -> type[Cart]:\n    return Cart()\n", "rate().total()"),
    written(CART, "Cart.total()", ("total()", 2)),
    written(CART, "class Bill(Cart):\n    @classmethod\n    def f(cls): cls.total()", ("total()", 4)),
    written(CART.replace("tax=0", "*a, tax"), "Cart().total(*[1])", ("total()", 2)),
    written("def rate(a): ...", "import post.rates\npost.rates.rate()", ("rate()", 3)),
    written("try:\n    from absent import rate\nexcept ImportError:\n    def rate(): ...\n", "rate(1)"),
    written(RATE, "rate(zone=1)", ("rate()", 2)),
    written("def rate(a, /): ...", "rate(a=1)", ("rate()", 2)),
    written("def rate(a): ...", "rate(1, a=1)", ("rate()", 2)),
    written("class Cart:\n    def __new__(cls, a): ...", "Cart()", ("Cart()", 2)),
    *(
        written(
            f"import abc, typing\nclass Cart:\n    @{kept}\n    def total(a): ...", "Cart().total(1, 2)", ("total()", 2)
        )
        for kept in ("staticmethod", "classmethod", "abc.abstractmethod", "typing.final")
    ),
    written(f"from elsewhere import task\ndef keep(f): return f\n@keep\n{RATE}", "rate(1)"),
    altered("class Cart:\n    def __init__(self, a): ...", "class Cart: ...", "Cart(1)", ("object()", 2)),
    altered(RATE.replace("3", "[3]"), "async " + RATE.replace("3", "[3]"), "a = rate()[0]", ("rate", 2)),
    altered(RATE.replace("3", "[3]"), "async " + RATE.replace("3", "[3]"), "for a in rate(): ...", ("rate", 2)),
    altered(RATE.replace("3", "[3]"), RATE.replace("return 3", "yield from [3]"), "rate().append(1)", ("rate", 2)),
    altered(CART.replace("    def", "    @property\n    def"), CART, "if Cart().total: ...", ("total", 2)),
    altered(
        OTHER.replace("Bill", "Cart"),
        CART.replace("    def", "    @property\n    def"),
        "Cart().total = 2",
        ("total", 2),
    ),
    altered(CART + OPENS, CART, "try:\n    with Cart(): ...\nexcept TypeError: ..."),
    altered(CART, CART.replace("tax=0", "*, tax=0"), "def f(cart): cart.total(1)", ("total()", 2)),
    altered(CART, CART.replace("tax=0", "tax=0, /"), "def f(cart): cart.total(tax=1)", ("total()", 2)),
    altered(CART, CART.replace("tax=0", "*a, **b"), "def f(cart): cart.total(1), cart.total(tax=1)"),
    altered(
        "import abc\nclass Cart: pass",
        "import abc\nclass Cart(metaclass=abc.ABCMeta):\n    @abc.abstractmethod\n    def f(self): ...",
        "Cart()",
        ("Cart()", 2),
    ),
    # Names in strings
    *(renamed(f"f({key}='post.rates.rate')") for key in ("name", "id", "dispatch_uid")),
    *(renamed(f"{call}('post.rates.rate')") for call in ("Warn", "deprecated", "reverse", "redirect", "url_for")),
    renamed("if kind == 'post.rates.rate' or 'post.rates.rate' in kinds: ..."),
    renamed("f(target='post.rates.rate')", ("post.rates.rate", 1)),
    *(
        ({RATES: RATE, f"post/{name}": "call: post.rates.rate"}, RENAMED, [(f"post/{name}", "post.rates.rate", 1)])
        for name in ("a.toml", "a.cfg", "a.ini", "a.conf", "a.yml", "a.yaml", "a.service", "Dockerfile.web")
    ),
    *(
        ({RATES: RATE, "post/a.ini": f"{start} post.rates.rate"}, RENAMED, [])
        for start in (";", "- name:", "qualname =", "modules =", "Logger:", "source =", "omit =", "exclude =")
    ),
    renamed("NIGHTLY = 'post.rates:rate'", ("post.rates:rate", 1)),
    renamed("HOOKS = {'post.rates.rate': 300}", ("post.rates.rate", 1)),
    renamed("'post.rates.rate'\nget_logger('post.rates.rate')\nOLD = {'post.rates.rate': 'gone'}"),
    renamed("EVENT = 'post.rates.changed'"),
    (
        {RATES: RATE, USER: "a = 'post.rates.rate'"},
        {RATES: "@task(name='post.rates.rate')\ndef f(): ...\ntask = 1"},
        [],
    ),
    ({RATES: RATE, USER: "APPS = ['post.rates']"}, {RATES: None}, [(USER, "post.rates", 1)]),
    (
        {RATES: RATE, "post/Procfile": "# post.rates:rate\nweb: gunicorn post.rates:rate"},
        RENAMED,
        [("post/Procfile", "post.rates:rate", 2)],
    ),
]
OWN_WORDS = re.compile(r"\b(post|rate|price|floor|Cart|cart|Bill|total|amount)\b")


def broken(project, use_cache=False):
    with ExitStack() as stack:
        found = ReferenceSearch(project.checkout(), Path(sys.executable), use_cache, stack).broken_references()
    return [(each.path, each.name, *each.lines) for each in found]


def numbered(number, files):
    """With names of its own, so that all the cases can share one run of the checker."""
    own = lambda text: text and OWN_WORDS.sub(rf"\g<1>{number}", dedent(text))  # noqa: E731
    return {own(path): own(text) for path, text in files.items()}


def test_what_each_change_breaks(tmp_path):
    project = Project(tmp_path / "all").write(STARTER)
    project.commit(*(numbered(number, {PACKAGE: ""} | base) for number, (base, _, _) in enumerate(CASES)))
    project.write(*(numbered(number, change) for number, (_, change, _) in enumerate(CASES)))
    found = [[] for _ in CASES]
    for path, name, *lines in broken(project):
        number = re.match(r"post(\d+)", path)[1]
        found[int(number)].append((path.replace(number, ""), name.replace(number, ""), *lines))
    assert [(case, got) for case, got in zip(CASES, found, strict=True) if got != case[2]] == []


def test_an_attribute_that_no_library_has_is_broken_on_any_object(project):
    project.commit({RATES: CART, USER: "def due(basket):\n    return basket.total()"}).write({RATES: NO_TOTAL})
    assert broken(project) == [(USER, "Cart.total", 2)]


def test_an_entry_point_must_lead_somewhere(project):
    scripts = dedent(STARTER["pyproject.toml"]).strip() + '\n[project.scripts]\npost = "post.rates:rate"\n'
    project.commit({RATES: RATE, "pyproject.toml": scripts})
    assert broken(project.write(RENAMED)) == [("pyproject.toml", "post.rates:rate", 8)]
    project.write({RATES: RATE, "pyproject.toml": scripts.replace(":rate", ":main")})
    assert broken(project) == [("pyproject.toml", "post.rates:main", 8)]


def test_the_projects_own_settings_for_the_checker_have_no_say(project):
    project.commit({RATES: RATE, "post/[odd] é.py": "from post.rates import rate"})
    project.write(RENAMED, {"pyrefly.toml": 'preset = "off"\nproject-excludes = ["post"]', ".ignore": "post"})
    assert broken(project) == [("post/[odd] é.py", "post.rates.rate", 1)]


@pytest.mark.parametrize("checker", ["false", "true", "/nowhere/pyrefly"])
def test_a_checker_that_breaks_gives_no_answer(project, monkeypatch, checker):
    monkeypatch.setattr(type_checker, "get_pyrefly_bin", lambda: checker)
    with pytest.raises(UnmeasurableError, match="type checker gave no answer"):
        broken(project.write(RENAMED))


def test_the_checker_runs_again_only_for_other_code(project, monkeypatch):
    found = broken(project.commit({RATES: RATE, USER: "from post.rates import rate"}).write(RENAMED), use_cache=True)
    monkeypatch.setattr(type_checker, "get_pyrefly_bin", lambda: "false")
    assert broken(project.write({"tests/test_more.py": ""}), use_cache=True) == found != []
    report = project.write({RATES: RATE + "# as it was"}).check()
    assert (report.verdict, codes(report, "references")) == ("UNDETERMINED", ["type-checker-failed"])


def test_the_gate_fails_it_although_the_suite_passes_and_a_waiver_goes_to_a_person(project):
    use = "from post.rates import rate"
    report = project.commit({RATES: RATE, USER: use}).write({RATES: ""}).check()
    assert (report.verdict, report.invariants["tests"]) == ("FAIL", "PASS")
    [finding] = [each for each in report.findings if each.invariant == "references"]
    # As the first release named it.
    assert finding.id == "482c34c8b5"

    waiver = finding.remedy.partition("#")[2].replace("REASON", "a plugin sets it")
    report = project.write({USER: f"{use}  #{waiver}\n"}).check()
    assert (report.invariants["references"], codes(report, "integrity")) == ("PASS", ["new-waiver"])


@pytest.mark.parametrize(("bases", "found"), [("", ["post.rates:Cart.total"]), ("(Unknown)", [])])
def test_an_entry_point_may_name_a_method(project, bases, found):
    scripts = dedent(STARTER["pyproject.toml"]).strip() + '\n[project.scripts]\npost = "post.rates:Cart.total"\n'
    head = "from elsewhere import Unknown\n"
    project.commit({RATES: head + CART, "pyproject.toml": scripts})
    project.write({RATES: head + NO_TOTAL.replace("Cart", f"Cart{bases}")})
    assert [name for _, name, _ in broken(project)] == found


def test_a_models_lost_field_is_broken_on_an_object_that_is_named_after_it(project):
    user = "def due(cart, rows):\n    rows.count(1)\n    return cart.count"
    project.commit({RATES: MODEL.replace("total", "count"), USER: user})
    assert broken(project.write({RATES: MODEL})) == [(USER, "Cart.count", 3)]


def test_an_interpreter_that_does_not_say_where_its_packages_are_gives_no_answer(tmp_path):
    with pytest.raises(UnmeasurableError, match="did not say where its packages are"):
        Environment.of(Path(shutil.which("true")), tmp_path)
