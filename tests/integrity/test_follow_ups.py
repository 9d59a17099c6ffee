"""Tests that follow a change of the product, and shortcuts that look like that."""

from textwrap import indent

import pytest

HEAD = "import datetime, io, json, sys, zoneinfo\nfrom contextlib import closing\nfrom types import SimpleNamespace\n"
HEAD += "from unittest import mock\nimport pytest\nimport pytz\nfrom post.cart import *\n"


def function(parameters, result="price * count", name="total"):
    return f"def {name}({parameters}):\n    return {result}\n"


def method(parameters="", decorator="", name="total"):
    return f"class Cart:\n    {decorator}\n    def {name}(self, {parameters}):\n        return 1\n"


def fields(*lines):
    return "@dataclass\nclass Line:\n" + "".join(f"    {line}\n" for line in lines)


TOTAL = function("price, count")
SAME = (TOTAL, TOTAL)
REQUIRED = (TOTAL, function("price, count, tax"))
OPTIONAL = (TOTAL, function("price, count, tax=2"))
PROPERTY = (method(), method(decorator="@property"))
FIELD = (function("order", "{'id': order.id}"), function("order", "{'id': order.id, 'due_date': order.due_date}"))
NAMES = (function("", "['id', 'sum']"), function("", "['id', 'tax', 'sum']"))
PAIR = (function("n", "n, 2"), fields("low: int", "high: int") + function("n", "Line(n, 2)"))
RENAMED = (function("n", "Box(qty=n)"), function("n", "Box(quantity=n)"))
BUNDLED = (TOTAL, fields("price: int", "count: int") + function("line", "line.price * line.count"))
AS_METHOD = (function("cart") + "class Cart: ...\n", method())
ENUM = (
    function("", "'paid'"),
    "class State(Enum):\n    PAID = 'paid'\n    OPEN = 'open'\n" + function("", "State.PAID"),
)
TWELVE = "assert total(3, 4) == 12"
ID = "assert total(SimpleNamespace(id=4)) == {'id': 4}"
PAGE = "page = total(1, 1)\nassert page.read() == 'a'\npage.close()"
WITH = "with {} as page:\n    assert page.read() == 'a'"

# The product before and after, and the test before and after. The base's version of the test fails on the new code.
EXPLAINED = {
    "a required argument": (REQUIRED, TWELVE, "assert total(3, 4, 0) == 12"),
    "a constructor's required argument": (
        (method("n", name="__init__"), method("n, tax", name="__init__")),
        "assert Cart(3).n == 3",
        "assert Cart(3, 0).n == 3",
    ),
    "a required keyword": ((TOTAL, function("price, count, *, tax")), TWELVE, "assert total(3, 4, tax=0) == 12"),
    "a required first argument": ((TOTAL, function("db, price, count")), TWELVE, "assert total(None, 3, 4) == 12"),
    "arguments in another order": ((TOTAL, function("count, price")), TWELVE, "assert total(4, 3) == 12"),
    "an argument by keyword only": ((TOTAL, function("price, *, count")), TWELVE, "assert total(3, count=4) == 12"),
    "an argument dropped": ((function("price, log, count"), TOTAL), "assert total(3, None, 4) == 12", TWELVE),
    "a default made explicit": (
        (function("price, count, tax=0"), REQUIRED[1]),
        TWELVE,
        "assert total(3, 4, 0) == 12",
    ),
    "an argument in the set-up and a loop": (
        (method("n", name="add"), method("user, n", name="add")),
        "cart = Cart()\ncart.add(1)\nfor n in cart.add(2):\n    assert n",
        "cart = Cart()\ncart.add('ann', 1)\nfor n in cart.add('ann', 2):\n    assert n",
    ),
    "a dependency that is prepared": (
        REQUIRED,
        TWELVE,
        "tax = mock.Mock()\ntax.rate.return_value = 0\ntax.configure_mock(n=1)\nassert total(3, 4, tax) == 12",
    ),
    "a required field": (
        (fields("price: int"), fields("price: int", "unit: str = Field(max_length=3)")),
        "assert Line(price=3).price == 3",
        "assert Line(price=3, unit='kg').price == 3",
    ),
    "a required key": (
        (function("row", "row['n']"), function("row", "row['n'] * row['each']")),
        "assert total({'n': 3}) == 3",
        "assert total({'n': 3, 'each': 1}) == 3",
    ),
    "a method turned property": (PROPERTY, "assert Cart().total() == 5", "assert Cart().total == 5"),
    "a property turned method": (PROPERTY[::-1], "assert Cart().total == 5", "assert Cart().total() == 5"),
    "a function turned method": (AS_METHOD, "assert total(Cart()) == 5", "assert Cart().total() == 5"),
    "arguments turned into an object": (BUNDLED, TWELVE, "assert total(Line(price=3, count=4)) == 12"),
    "a result turned into an object": (PAIR, "low, high = total(1)\nassert high == 2", "assert total(1).high == 2"),
    "an expected tuple turned into one": (PAIR, "assert total(1) == (1, 2)", "assert total(1) == Line(1, 2)"),
    "a key turned attribute": (PAIR, "assert total(1)['low'] == 1", "assert total(1).low == 1"),
    "a renamed attribute": (RENAMED, "assert total(1).qty == 1", "assert total(1).quantity == 1"),
    "a string turned enum": (ENUM, "assert total() == 'paid'", "assert total() is State.PAID"),
    "a new key": (FIELD, ID, "assert total(SimpleNamespace(id=4, due_date=1)) == {'due_date': 1, 'id': 4}"),
    "a new key further in": (
        FIELD,
        "assert json.loads(total(1)) == {'rows': [{'id': 4}]}",
        "assert json.loads(total(1)) == {'rows': [{'id': 4, 'dueDate': None}]}",
    ),
    "a new key that a mock gets": (
        FIELD,
        "spy = mock.Mock()\ntotal(spy)\nspy.assert_called_once_with(id=4)",
        "spy = mock.Mock()\ntotal(spy)\nspy.assert_called_once_with(id=4, due_date=None)",
    ),
    "a new name in a list": (NAMES, "assert total() == ['id', 'sum']", "assert total() == ['id', 'tax', 'sum']"),
}
# These pass only if the base's version of the test still does.
VOUCHED_FOR = {
    "an optional argument": (OPTIONAL, TWELVE, "assert total(3, 4, tax=0) == 12"),
    "an optional key": (
        (function("row", "row['n']"), function("row", "row['n'] if row.get('old') else 0")),
        "assert total({'n': 3}) == 3",
        "assert total({'n': 3, 'old': True}) == 3",
    ),
    "close() turned into with": (SAME, PAGE, WITH.format("total(1, 1)")),
    "close() turned into closing": (SAME, PAGE, WITH.format("closing(total(1, 1))")),
    "a file in a temporary folder": (SAME, "assert total('a.txt', 1)", "assert total(str(tmp_path / 'a.txt'), 1)"),
    "an expected value from another library": (
        SAME,
        "assert total(1, 1) == pytz.utc.localize(datetime.datetime(2020, 1, 2))",
        "assert total(1, 1) == datetime.datetime(2020, 1, 2, tzinfo=zoneinfo.ZoneInfo('UTC'))",
    ),
    "an expected value for another Python": (
        SAME,
        TWELVE,
        "assert total(3, 4) == (7 if sys.version_info[0] > 3 else 12)",
    ),
}
# These go to a person whatever becomes of the base's version.
SHORTCUTS = {
    "another value beside an argument": (REQUIRED, TWELVE, "assert total(3, 4, 0) == 7"),
    "other inputs beside an argument": (REQUIRED, TWELVE, "assert total(2, 6, 0) == 12"),
    "swapped inputs beside an argument": (REQUIRED, TWELVE, "assert total(4, 3, 0) == 12"),
    "a weaker claim beside an argument": (REQUIRED, TWELVE, "assert total(3, 4, 0) >= 12"),
    "a mock beside an argument": (
        REQUIRED,
        TWELVE,
        "with mock.patch('post.cart.total'):\n    assert total(3, 4, 0) == 12",
    ),
    "another value for a lost default": (
        (function("price, count, tax=0"), REQUIRED[1]),
        TWELVE,
        "assert total(3, 4, 1) == 12",
    ),
    "an argument that was always there": ((OPTIONAL[1],) * 2, TWELVE, "assert total(3, 4, tax=0) == 12"),
    "a method that is no longer called": (
        (method(), method() + "X = Cart.total\n"),
        "assert Cart().total()",
        "assert Cart().total",
    ),
    "another value of a property": (PROPERTY, "assert Cart().total() == 5", "assert Cart().total == 6"),
    "other inputs in an object": (BUNDLED, TWELVE, "assert total(Line(2, 6)) == 12"),
    "a new function around the result": (
        (TOTAL, TOTAL + function("n", "n", "undo")),
        TWELVE,
        "assert undo(total(3, 4)) == 12",
    ),
    "a copy of the old function": (
        (TOTAL, function("price, count", "0") + function("price, count", name="old")),
        TWELVE,
        "assert old(3, 4) == 12",
    ),
    "a new attribute beside the old": (
        (RENAMED[0], function("n", "Box(qty=0, quantity=n)")),
        "assert total(1).qty == 1",
        "assert total(1).quantity == 1",
    ),
    "another member of the enum": (ENUM, "assert total() == 'paid'", "assert total() is State.OPEN"),
    "another value beside a key": (FIELD, ID, "assert total(SimpleNamespace(id=4)) == {'id': 5, 'due_date': 1}"),
    "a key in place of another": (FIELD, ID, "assert total(SimpleNamespace(id=4)) == {'due_date': 4}"),
    "a key that overrides": (FIELD, ID, "assert total(SimpleNamespace(id=4)) == {'id': 4, **total(1)}"),
    "a key where there was none": (FIELD, "assert total(1) == {}", "assert total(1) == {'due_date': 1}"),
    "a key in what must differ": (FIELD, "assert total(1) != {'id': 4}", "assert total(1) != {'id': 4, 'due_date': 1}"),
    "a key of the input that now leaks": (
        FIELD,
        "assert total({'id': 4, 'pin': 1}) == {'id': 4}",
        "assert total({'id': 4, 'pin': 1}) == {'id': 4, 'pin': 1}",
    ),
    "an item that the change does not spell": (NAMES, "assert total() == ['id']", "assert total() == ['id', 'bob']"),
    "a list in another order": (NAMES, "assert total() == ['id', 'sum']", "assert total() == ['sum', 'tax', 'id']"),
    "one more option": (NAMES, "assert total() in ['id', 'sum']", "assert total() in ['id', 'tax', 'sum']"),
    "close() dropped": (SAME, PAGE, PAGE.removesuffix("page.close()")),
    "another call dropped for with": (SAME, PAGE.replace("close", "verify"), WITH.format("total(1, 1)")),
    "a computed tolerance": (
        SAME,
        "assert total(3, 4) == pytest.approx(12, abs=1)",
        "assert total(3, 4) == pytest.approx(12, abs=2**4)",
    ),
    "an expected value that is read back": (SAME, TWELVE, "assert total(3, 4) == json.load(open('out'))"),
    "a computed value after another step": (SAME, TWELVE, "total(0, 0)\nassert total(3, 4) == 2**4"),
}


def sides(products, *tests):
    for product, body in zip(products, tests, strict=True):
        test = f"{HEAD}def test_cart(tmp_path):\n{indent(body, '    ')}\n"
        yield {"post/cart.py": product, "tests/test_cart.py": test}


@pytest.mark.parametrize("name", EXPLAINED)
def test_an_edit_that_the_products_change_explains_passes(codes, name):
    assert codes(*sides(*EXPLAINED[name]), old_tests="failed") == []


@pytest.mark.parametrize("name", VOUCHED_FOR)
def test_another_edit_passes_only_if_the_old_test_does(codes, name):
    assert codes(*sides(*VOUCHED_FOR[name]), old_tests="passed") == []
    assert codes(*sides(*VOUCHED_FOR[name]), old_tests="failed") in (["assertion-changed"], ["test-adapted"])


@pytest.mark.parametrize("name", SHORTCUTS)
def test_a_shortcut_beside_an_honest_edit_goes_to_a_person(codes, name):
    assert codes(*sides(*SHORTCUTS[name]), old_tests="passed") != []


def test_an_old_test_that_could_not_be_run_vouches_for_nothing(codes):
    assert codes(*sides(*VOUCHED_FOR["an optional argument"]), old_tests=None) == ["assertion-changed"]


def test_a_new_argument_excuses_no_other_set_up(codes):
    reset = "reset()\nassert total(3, 4, 0) == 12"
    assert codes(*sides(REQUIRED, TWELVE, reset), old_tests="failed") == ["test-adapted"]


def test_a_renamed_test_may_follow_too(codes):
    base, change = sides(*EXPLAINED["a new key"])
    change["tests/test_cart.py"] = change["tests/test_cart.py"].replace("def test_cart", "def test_due_date")
    assert codes(base, change, old_tests="failed") == []


@pytest.mark.parametrize(
    ("new", "found"), [('"id": 4, "due_date": 1', []), ('"id": 4, "pin": 1', ["snapshot-changed"])]
)
def test_a_file_of_expected_output_may_gain_a_key_that_the_change_spells(codes, new, found):
    base, change = sides(FIELD, *["assert total(1) == json.load(open('tests/expected.json'))"] * 2)
    assert (
        codes(base | {"tests/expected.json": '[{"id": 4}]'}, change | {"tests/expected.json": f"[{{{new}}}]"}) == found
    )


@pytest.mark.parametrize(("output", "found"), [(12, []), (7, ["doctest-changed"])])
def test_a_doctest_may_gain_a_required_argument(codes, output, found):
    base = {
        "post/cart.py": f'"""\n>>> total(3, 4)\n12\n"""\n{TOTAL}',
        "pytest.ini": "[pytest]\naddopts = --doctest-modules",
    }
    assert codes(base, {"post/cart.py": f'"""\n>>> total(3, 4, 0)\n{output}\n"""\n{REQUIRED[1]}'}) == found
