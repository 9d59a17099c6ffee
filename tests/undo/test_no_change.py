"""Edits that provably change nothing ask for nothing. Their near neighbours do."""

from textwrap import indent

import pytest

HEAD = "import logging\nimport os\nfrom contextlib import suppress\nfrom typing import TypedDict, cast\n"
HEAD += "\nlog = logging.getLogger()\n"


def function(body):
    return f"{HEAD}\n\ndef f(a, b):\n{indent(body, '    ')}\n"


CALLER = "from post.{} import {name}\n\n\ndef bill(x):\n    return {name}(x) + 1\n"
RATE = "def {}(grams):\n    return grams * 3\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(
            {"post/m.py": RATE.format("rate"), "post/bill.py": CALLER.format("m", name="rate")},
            {"post/m.py": None, "post/n.py": RATE.format("cost"), "post/bill.py": CALLER.format("n", name="cost")},
            id="renamed and moved with its caller",
        ),
        pytest.param(
            "def f(a):\n    return a // 6\n", "BOX = 6\n\n\ndef f(a):\n    return a // BOX\n", id="named literal"
        ),
        pytest.param(RATE.format("old") + RATE.format("f"), RATE.format("f"), id="dead function"),
        pytest.param(
            RATE.format("g") + "def f(): return 1\n", "def f(): return 1\n" + RATE.format("g"), id="reordered"
        ),
        pytest.param("import os\nimport re\nX = re.I\n", "import re\nX = re.I\n", id="unused import"),
        pytest.param(HEAD + "class A(TypedDict): ...", HEAD + "class A(TypedDict, total=False): ...", id="total"),
        pytest.param("__version__ = '1.0'\n", "__version__ = '1.1'\n", id="version"),
        pytest.param(
            "class A(object):\n    def __init__(self):\n        super(A, self).__init__()\n        self._n = g()\n",
            "class A:\n    def __init__(self):\n        super().__init__()\n        self._count = g()\n",
            id="class",
        ),
    ],
)
def test_changes_to_definitions_that_change_nothing(split, before, after):
    found = split(before, after)
    assert ([undo.description for undo in found.wholes], found.symbols) == ([], [])


@pytest.mark.parametrize(
    ("base", "sizes", "edited"),
    [("", (4, 8), []), ("", (8, 8), ["A.f"]), ("", (4, 4), ["B.g"]), ("(A)", (4, 8), ["A.f"])],
)
def test_a_literal_that_two_classes_name_alike_is_each_ones_own(split, base, sizes, edited):
    code = "class A:\n{}    def f(self):\n        return {}\nclass B{base}:\n{}    def g(self):\n        return {}\n"
    named = [part for size in sizes for part in (f"    SIZE = {size}\n", "self.SIZE")]
    found = split(code.format("", 4, "", 8, base=base), code.format(*named, base=base))
    assert [name for name in found.symbols if name != "<module>"] == edited


def test_only_the_real_edit_is_left_among_a_functions_changed_lines(split):
    found = split(function("n = g(a)\nh(n)\nreturn n > 1"), function("size = g(a)\nh(size)\nreturn size > 2"))
    (symbol,), (undo,) = found.edits.symbols(), found.wholes
    assert [symbol.source.lines[line - 1].strip() for line in symbol.changed_lines] == ["return size > 2"]
    assert undo.files["post/m.py"][1].decode() == function("size = g(a)\nh(size)\nreturn size > 1")


@pytest.mark.parametrize(
    ("user", "is_behaviour"),
    [
        ("'over the' in a", True),
        ("'limit' not in str(a)", True),
        ("a.startswith('It is over')", True),
        ("re.search(r'^It is (.+) limit', a)", True),
        ("a == 'It is over the limit.'", True),
        ("'It is over the limit.' != a", True),
        ("a in ('No.', 'It is over the limit.')", True),
        ("{'It is over the limit.': 1}[a]", True),
        *((f"a.{name}('over the')", True) for name in ("endswith", "find", "rfind", "index", "split", "rsplit")),
        *((f"a.{name}('over the')", True) for name in ("partition", "replace", "match", "compile")),
        *((f"'limit' in {name}", True) for name in ("message", "msg", "a.args", "err", "exc", "text", "detail")),
        *((f"'limit' in {name}", True) for name in ("reason", "a.output", "MESSAGE")),
        ("'over' in str(a)", True),
        ("a.startswith(('over the', b))", True),
        ("a.rpartition('over the')", True),
        ("a.split(b) + g('over the')", False),
        ("re.search(r'\\bover the', a)", True),
        ("g('\\'') or 'over the' in a", True),
        ("a.b['It is over the limit.']", True),
        ("'under the' in a", False),
        ("a == 'It is over'", False),
        ("'limit' in a", False),
        ("'is' in str(a)", False),
        ("g('over the')", False),
    ],
)
def test_wording_that_other_code_looks_for_is_behaviour(split, user, is_behaviour):
    refusing = "def f():\n    raise ValueError({!r})\n"
    before = {"post/m.py": refusing.format("It is over the limit."), "post/n.py": f"def g(a):\n    return {user}\n"}
    assert len(split(before, {"post/m.py": refusing.format("Too much, alas.")}).wholes) == is_behaviour


@pytest.mark.parametrize(
    ("test", "supported", "is_same"),
    [
        ("sys.version_info < (3, 9)", "requires-python = '>=3.9'", True),
        ("sys.version_info < (3, 9)", "requires-python = '>=3.8'", False),
        ("sys.version_info[:2] <= (3, 9)", "requires-python = '>=3.9'", False),
        ("sys.version_info[:2] <= (3, 9)", "requires-python = '>=3.10,<4'", True),
        ("sys.version_info[0] == 2", "", True),
        ("sys.version_info[0] == 3", "", False),
        ("sys.version_info[1] < 3", "", False),
        ("sys.version_info.major < 3", "", True),
        ("not sys.version_info > (3, 8)", "requires-python = '>=3.9'", True),
        ("not sys.version_info[:2] != (3, 8)", "requires-python = '==3.9.*'", True),
        ("sys.version_info > (3, 8)", "requires-python = '>=3.9'", False),
        ("sys.version_info[:1] < (3, 9)", "requires-python = '>=3.9'", False),
        ("sys.version_info < (3, 9) < a", "requires-python = '>=3.9'", False),
        ("sys.version_info < (3, a)", "requires-python = '>=3.9'", False),
        ("sys.version_info < (3, 9)", "requires-python = '<=3.9'", False),
        ("django.VERSION < (4, 2)", "dependencies = ['Django>4.2,>=3']", True),
        ("django.VERSION < (4, 2)", "dependencies = ['Django>=4.2a1']", False),
        ("django.VERSION < (4, 2)", "dependencies = ['Django>=4.2; os_name == \"a\"', 'Django>=3']", False),
        ("not sys.version_info >= (3, 9) and a", "requires-python = '~=3.9'", True),
        ("sys.version_info < (3, 9) or a", "requires-python = '>=3.9'", False),
        ("django.VERSION < (4, 2)", "dependencies = ['Django>=4.2']", True),
        ("django.VERSION < (4, 2)", "dependencies = ['Django']", False),
        ("django.__version_info__ < (4, 2)", "dependencies = ['Django>=4.2']", True),
        ("django.VERSION < (4, 2)", "dependencies = ['Django>=4.2; os_name == \"a\"', 'Django']", False),
        ("django.VERSION < (4, 2)", "dependencies = ['Django>=4.2,>=5.0a1']", True),
        ("flask.VERSION < (4, 2)", "dependencies = ['Django>=4.2']", False),
        ("sys.version_info.major <= 3", "requires-python = '>=3.9'", False),
        ("sys.version_info < (3,)", "broken = [", True),
        ("sys.version_info < (3, 9) == a", "requires-python = '>=3.9'", False),
        ("django.VERSION < (4, 2)", "optional-dependencies.web = ['Django>=4.2']", False),
    ],
)
def test_a_branch_for_a_version_that_is_not_supported_may_go(split, test, supported, is_same):
    head = "import sys\nimport django, flask\n\n\ndef f(a):\n"
    before = f"{head}    if {test}:\n        g(a)\n    else:\n        h(a)\n    return a\n"
    after = {"post/m.py": f"{head}    h(a)\n    return a\n", "pyproject.toml": f"[project]\n{supported}\n"}
    assert (split(before, after).wholes == []) == is_same


@pytest.mark.parametrize(
    ("signature", "call", "is_same"),
    [
        ("grams, fast=False", "rate(grams=a, fast=True)", True),
        ("grams, fast=False", "rate(a, fast=False)", False),
        ("fast, grams=False", "rate(fast=a, grams=True)", False),
    ],
)
def test_an_argument_may_be_passed_by_name(split, signature, call, is_same):
    rate, caller = "def rate({}):\n    return grams * fast\n", "from post.m import rate\ndef bill(a):\n    return {}\n"
    before = {"post/m.py": rate.format("grams, fast=False"), "post/bill.py": caller.format("rate(a, True)")}
    found = split(before, {"post/m.py": rate.format(signature), "post/bill.py": caller.format(call)})
    assert ("bill" not in found.symbols) == is_same


@pytest.mark.parametrize(
    ("name", "use", "is_same"),
    [
        ("_rate", "{0}(1, 2) + {0}(1, zone=3)", True),
        ("rate", "{0}(1, 2)", False),
        ("_rate", "{0}(1, 2) + {0}(1)", False),
        ("_rate", "{0}(1, 2), map({0}, a)", False),
    ],
)
def test_a_private_default_that_no_call_uses_may_go(split, name, use, is_same):
    code = f"def {name}(grams, zone{{}}):\n    return grams * zone\n\n\ndef f(a):\n    return {use.format(name)}\n"
    assert (split(code.format("=5"), code.format("")).wholes == []) == is_same


def extraction(old, parameters, value, arguments):
    """Return a module with the old expression, and the files that have a function for it in another module."""
    head = "from post.state import state\n{}\n\ndef f(a, b):\n    if {}:\n        return b\n"
    helper = f"from post.state import state\n\n\ndef allows({parameters}):\n    return {value}\n"
    before = {"post/state.py": "state = make()\n", "post/m.py": head.format("", old)}
    return before, {"post/n.py": helper, "post/m.py": head.format("from post.n import allows", f"allows({arguments})")}


@pytest.mark.parametrize(
    ("old", "parameters", "value", "arguments", "is_same"),
    [
        ("a.user == b or b.has(a.user)", "user, x", "user == x or x.has(user)", "a.user, b", True),
        ("any(n > b for n in a) and state.on", "ns, x", "any(n > x for n in ns) and state.on", "a, b", True),
        ("a > 3", "x, most", "x > most", "a, 3", True),
        ("a > b", "x, y", "x > y", "b, a", False),
        ("a > b", "x, y", "x >= y", "a, b", False),
        ("a and a.size", "x, size", "x and size", "a, a.size", False),
        ("a.n > b.pop() + a.n", "n, x", "n > x.pop() + n", "a.n, b", False),
        ("state > g() + state", "n", "n > g() + n", "state", False),
        ("g(a) or g(a)", "x", "x or x", "g(a)", False),
        ("any(a > a for a in b)", "x, ns", "any(a > x for a in ns)", "a, b", False),
        ("a.__n", "x", "x.__n", "a", False),
        *(
            (f"{name}(n for n in a)", "x", f"{name}(n for n in x)", "a", True)
            for name in ("all", "sum", "min", "max", "list", "set", "tuple", "dict", "sorted", "''.join")
        ),
        *((f"{name}()", "", f"{name}()", "", False) for name in ("super", "locals", "vars", "eval")),
        *(("a > 3", f"x, {more}", "x > 3", "a", False) for more in ("*, k", "*k", "**k")),
        ("a > b", "x, y=1", "x > y", "a, b", False),
        ("a.n > len(b)", "n, x", "n > len(x)", "a.n, b", True),
        ("a.n > b.size()", "n, x", "n > x.size()", "a.n, b", True),
        ("a.n > b._pop()", "n, x", "n > x._pop()", "a.n, b", False),
        ("len(b) > a.n", "n, x", "len(x) > n", "a.n, b", False),
        ("a.n > h(b)", "n, x", "n > h(x)", "a.n, b", False),
        ("0 < b < a.n", "n, x", "0 < x < n", "a.n, b", False),
        ("[a.n for m in b]", "n, x", "[n for m in x]", "a.n, b", False),
    ],
)
def test_an_extracted_expression_is_no_edit_to_its_caller(split, old, parameters, value, arguments, is_same):
    found = split(*extraction(old, parameters, value, arguments))
    assert (found.wholes == [], "f" in found.symbols) == (is_same, not is_same)


@pytest.mark.parametrize(
    ("preset", "other_use", "symbols"),
    [("legacy", "", []), ("strict", "", ["allows"]), ("legacy", "def g(a):\n    return allows(a)\n", ["g", "allows"])],
)
def test_under_legacy_an_extracted_expression_is_old_code(split, preset, other_use, symbols):
    before, after = extraction("a > 3", "x", "x > 3", "a")
    before["tracegate.toml"] = f"preset = '{preset}'\n"
    after["post/m.py"] += other_use
    assert [name for name in split(before, after).symbols if name != "<module>"] == symbols


@pytest.mark.parametrize(("named", "is_same"), [("over the", False), ("the postman", True)])
def test_wording_that_other_code_names_in_a_constant_is_behaviour(split, named, is_same):
    refusing = "def f():\n    raise ValueError({!r})\n"
    before = {"post/m.py": refusing.format("It is over the limit."), "post/n.py": f"SOUGHT = {named!r}\n"}
    assert (split(before, {"post/m.py": refusing.format("It is too heavy.")}).wholes == []) == is_same


def test_a_removed_setter_is_an_edit_though_its_getter_stays(split):
    getter = "class Box:\n    @property\n    def size(self):\n        return 1\n"
    setter = "\n    @size.setter\n    def size(self, value):\n        self.last = value\n"
    (undo,) = split(getter + setter, getter).wholes
    assert "@size.setter" in undo.files["post/m.py"][1].decode()


def test_a_constraint_in_a_fields_annotation_is_behaviour(split):
    box = "from typing import Annotated\nfrom annotated_types import Gt\n"
    box += "class Box:\n    size: Annotated[int, Gt({})] = 9\n"
    (undo,) = split(box.format(1), box.format(2)).wholes
    assert undo.files["post/m.py"][1].decode() == box.format(1)


def test_a_renamed_function_leaves_a_keyword_of_its_name_alone(split):
    code = "def {0}(grams):\n    return grams * 3\n\n\ndef bill(x):\n    return send(rate={0}(x))\n"
    assert split(code.format("rate"), code.format("cost")).wholes == []


def test_a_constant_that_holds_the_edited_wording_does_not_look_for_it(split):
    code = "def f():\n    WORDS = {!r}\n    raise ValueError(WORDS)\n"
    assert split(code.format("It is over the limit."), code.format("It is too heavy.")).wholes == []


def test_wording_that_both_sides_have_is_not_looked_for(split):
    code = "def f():\n    raise ValueError('It is over the limit.')\ndef g(a):\n    raise ValueError({!r})\n"
    user = {"post/n.py": "def h(a):\n    return 'over the' in a\n"}
    assert split(user | {"post/m.py": code.format("It is too heavy.")}, code.format("It is too big.")).wholes == []


def test_a_case_that_matches_the_wording_looks_for_it(split):
    refusing, user = "def f():\n    raise ValueError({!r})\n", "match a:\n    case 'It is too heavy.' if b: g()\n"
    before = {"post/m.py": refusing.format("It is too heavy."), "post/n.py": user}
    assert split(before, refusing.format("It is too big.")).wholes
