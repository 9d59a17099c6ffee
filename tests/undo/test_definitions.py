"""Edits outside function bodies: order, decorators, signatures, imports for their effects, and aliases of types."""

from textwrap import indent

import pytest

FORM = "from django import forms\nclass Order(forms.Form):\n"
CONSTANTS = ("A = 1\n", "B = 2\n")
METHODS = ("def a(self):\n        return 1\n", "def b(self):\n        return 2\n")


def descriptions(found):
    assert [undo.problem for undo in found.smallest if undo.problem] == []
    return [undo.description for undo in found.smallest]


@pytest.mark.parametrize(
    ("head", "pair", "matters"),
    [
        ("", CONSTANTS, False),
        ("", ("A = make()\n", "B = make()\n"), False),
        ("", ("app.use(a)\n", "app.use(b)\n"), True),
        ("", ("A = make()\n", "app.use(b)\n"), True),
        ("", ("A = 1\n", "app.use(b)\n"), False),
        ("", ("@app.get('/a')\ndef a(): return 1\n", "@app.get('/b')\ndef b(): return 2\n"), True),
        ("class Rates:\n", CONSTANTS, False),
        ("class Rates:\n", METHODS, False),
        ("import enum\nclass Kind(enum.Enum):\n", CONSTANTS, True),
        ("from dataclasses import dataclass\n@dataclass\nclass Box:\n", ("a: int\n", "b: int\n"), True),
        ("class Kind(IntFlag):\n", CONSTANTS, True),
        ("class Row(NamedTuple):\n", ("a: int\n", "b: int\n"), True),
        ("class Rates:\n", ("A = 1\n", "g()\n"), False),
        ("", ("A = 1\n", "A = 2\n"), True),
        ("", ("def a(): return g()\n", "app.use(b)\n"), False),
        (FORM, ("a = forms.CharField()\n", "b = forms.CharField()\n"), True),
    ],
)
def test_the_order_of_two_statements_is_behaviour_only_where_something_can_tell(split, head, pair, matters):
    one, other = ("    " * bool(head) + each for each in pair)
    found = split(head + one + other, head + other + one)
    assert [undo.files["post/m.py"][1].decode() for undo in found.wholes] == [head + one + other] * matters


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ("@a\n@b\n", "", ["`@a` is removed", "`@b` is removed"]),
        ("@a\n", "@a\n@b\n", ["`@b` is added"]),
        ("@a\n@b\n", "@b\n", ["`@a` is removed"]),
        ("@a\n@b\n", "@c\n", ["`a @b` becomes `c`"]),
        ("@limit(5, per=60)\n", "@limit(6, per=30)\n", ["`5` becomes `6`", "`60` becomes `30`"]),
    ],
)
def test_each_decorator_and_each_of_its_arguments_is_undone_alone(split, before, after, said):
    before, after = ("class A:\n" + indent(f"{each}def f():\n    return 1\n", "    ") for each in (before, after))
    found = split(before, after)
    assert (descriptions(found), found.undone()) == (said, before)
    assert not any(edit.in_body for edit in found.edits.edits)


@pytest.mark.parametrize(
    ("call", "is_coupled"),
    [("rate(a, 2)", True), ("rate(a, zone=2)", True), ("rate(a + 1)", False), ("rate(*a)", False)],
)
def test_a_new_call_goes_back_with_a_signature_only_if_the_old_one_cannot_take_it(split, call, is_coupled):
    code = "def rate({}):\n    return grams\n\n\ndef bill(a):\n    g(a)\n{}"
    found = split(code.format("grams", ""), code.format("grams, zone=1", f"    {call}\n"))
    (undo,) = (each for each in found.wholes if each.symbol.endswith("::rate"))
    assert (call not in undo.files["post/m.py"][1].decode()) == is_coupled


@pytest.mark.parametrize(
    ("module", "acts"),
    [
        ("def helper():\n    return 1\n\n\nclass Plain:\n    pass\n\n\nLIMIT = 3\n", False),
        ("if __name__ == '__main__':\n    main()\n", False),
        ("@receiver(saved)\ndef notify():\n    return 1\n", True),
        ("registry.add(1)\n", True),
        ("registry['a'] = 1\n", True),
        ("settings.count += 1\n", True),
        ("from sqlalchemy.orm import DeclarativeBase\nclass Row(DeclarativeBase):\n    pass\n", True),
        ("class Base:\n    def __init_subclass__(cls):\n        pass\n\n\nclass Part(Base):\n    pass\n", True),
    ],
)
@pytest.mark.parametrize("through_a_package", [False, True])
def test_an_unused_import_may_go_unless_loading_its_module_does_something(split, module, acts, through_a_package):
    package = {"post/extra/__init__.py": "from . import part\n", "post/extra/part.py": module}
    before = {"post/m.py": "import post.extra\nA = 1\n"} | (package if through_a_package else {"post/extra.py": module})
    assert descriptions(split(before, {"post/m.py": "A = 1\n"})) == ["`import post.extra` is removed"] * acts


@pytest.mark.parametrize(
    ("line", "acts"), [("import yaml", False), ("import yaml  # noqa", True), ("import a.b", True)]
)
def test_an_unused_library_may_go_unless_it_looks_loaded_for_an_effect(split, line, acts):
    assert bool(split(f"{line}\nA = 1\n", "A = 1\n").wholes) == acts


@pytest.mark.parametrize(
    ("user", "is_read"),
    [
        ("def f(a: Size):\n    return a\n", False),
        ("class Box:\n    size: Size\n", False),
        ("class Box(Protocol):\n    size: Size\n", False),
        ("from pydantic import BaseModel\nclass Box(BaseModel):\n    size: Size\n", True),
        ("from fastapi import app\n@app.get('/')\ndef f(a: Size):\n    return a\n", True),
    ],
)
def test_an_alias_of_a_type_is_behaviour_where_a_framework_reads_it(split, user, is_read):
    code = "from typing import Protocol, Union\nSize = Union[int, {}]\n" + user
    assert bool(split(code.format("str"), code.format("float")).wholes) == is_read


@pytest.mark.parametrize(("origin", "is_same"), [("post.rates", True), ("post.old_rates", False)])
@pytest.mark.parametrize("offer", ["from post.rates import rate\n", "from post.rates import *\n"])
def test_a_name_may_be_imported_from_where_it_is_defined(split, offer, origin, is_same):
    user = "from {} import rate\n\n\ndef bill(a):\n    return rate(a)\n"
    rates = dict.fromkeys(["post/rates.py", "post/old_rates.py"], "def rate(a):\n    return a\n")
    before = rates | {"post/api.py": offer, "post/m.py": user.format("post.api")}
    assert (split(before, {"post/m.py": user.format(origin)}).wholes == []) == is_same


@pytest.mark.parametrize(
    ("definition", "call", "is_same"),
    [
        ("def rate({0}):\n    return {0} * 3\n", "rate", True),
        ("class Rate:\n    def __init__(self, {0}):\n        self.size = {0}\n", "Rate", True),
        ("@app.get('/')\ndef rate({0}):\n    return {0} * 3\n", "rate", False),
    ],
)
def test_a_parameter_may_be_renamed_with_its_callers_unless_a_framework_fills_it(split, definition, call, is_same):
    code = definition + f"\n\ndef bill(a):\n    return {call}({{0}}=a)\n"
    assert (split(code.format("grams"), code.format("weight")).wholes == []) == is_same


PARCEL = "class _Parcel:\n    def __init__(self, grams, zone{}):\n        self.size = grams * zone\n"
PARCEL += "\n    def rate(self, fast, far):\n        return fast > far\n"
CHILD = "\n\nclass Box(_Parcel):\n    def __init__(self, a):\n        {}\n"


@pytest.mark.parametrize(
    ("before", "after", "is_same"),
    [
        ("super().__init__(a, 2)", "super().__init__(a, zone=2)", True),
        ("super().__init__(a, 2)", "super().__init__(2, zone=a)", False),
        ("_Parcel.__init__(self, a, 2)", "_Parcel.__init__(self, grams=a, zone=2)", True),
        ("g(_Parcel(a, 2))", "g(_Parcel(grams=a, zone=2))", True),
        ("self.rate(a, 2)", "self.rate(a, far=2)", True),
        ("a.rate(a, 2)", "a.rate(a, far=2)", False),
    ],
)
def test_a_constructor_or_an_own_method_may_get_its_arguments_by_name(split, before, after, is_same):
    code = PARCEL.format("") + CHILD
    assert (split(code.format(before), code.format(after)).wholes == []) == is_same


@pytest.mark.parametrize(
    ("child", "is_same"),
    [
        (CHILD.format("super().__init__(a, 2)"), True),
        (CHILD.format("super().__init__(a)"), False),
        ("\n\nclass Box(_Parcel):\n    pass\n", False),
    ],
)
def test_a_private_classs_default_may_go_if_no_subclass_relies_on_it(split, child, is_same):
    assert (split(PARCEL.format("=5") + child, PARCEL.format("") + child).wholes == []) == is_same
