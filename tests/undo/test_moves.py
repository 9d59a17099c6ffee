"""Code that goes to another file, and files that come or go."""

import pytest

F = "def f(a):\n    return {}\n".format
ROUTE = "@app.get('/')\ndef home():\n    return 1\n"
HOME = "import html\nfrom . import rates\nfrom post.tax import vat\nLIMIT = 3\n" + ROUTE


def moved_and_edited(split, old, path, head=""):
    """The function leaves post/m.py, and now returns its argument."""
    return split({"post/m.py": HOME + F(old)}, {"post/m.py": HOME, path: head + F("a")})


@pytest.mark.parametrize(
    ("old", "path", "brought"),
    [
        ("html.escape(a)", "post/sub/n.py", "import html\n"),
        ("rates.cost(a)", "post/n.py", "from . import rates\n"),
        ("vat(a)", "post/sub/n.py", "from post.tax import vat\n"),
        ("vat(LIMIT, html)", "post/n.py", "import html\nfrom post.tax import vat\nLIMIT = 3\n"),
    ],
)
def test_old_code_takes_what_it_used_along_to_its_new_file(split, old, path, brought):
    found = moved_and_edited(split, old, path)
    assert found.undone(path) == brought + F(old)
    assert (found.said, found.edits.paths) == ([("f", 2, f"`{old}` becomes `a`")], [path])


def test_it_leaves_behind_what_the_new_file_has_too(split):
    found = moved_and_edited(split, "html.escape(a)", "post/n.py", "import html\n")
    assert found.undone("post/n.py") == "import html\n" + F("html.escape(a)")


@pytest.mark.parametrize(("old", "lacking"), [("rates.cost(a)", "rates"), ("rates.cost(home)", "home, rates")])
def test_a_relative_import_and_a_route_cannot_come_along_to_another_package(split, old, lacking):
    (undo,) = moved_and_edited(split, old, "post/sub/n.py").wholes
    assert (
        undo.problem == f"The old code does not fit into the new post/sub/n.py: it uses {lacking}, which is not there."
    )


def test_a_star_import_may_supply_what_old_code_lacks(split):
    (undo,) = moved_and_edited(split, "rates.cost(a)", "post/sub/n.py", "from post.m import *\n").wholes
    assert undo.problem is None


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (F("g(a)"), F("g(a)"), []),
        (F("g(a, 1)"), F("g(a, 2)"), [("f", 4, "`1` becomes `2`")]),
        ("def f(a):\n    x = g(a)\n    return x, x\n", "def f(a):\n    y = g(a)\n    return y, y\n", []),
        ("LIMIT = 1\n", "LIMIT = 2\n", [("<module>", 3, "`1` becomes `2`")]),
    ],
)
def test_what_moves_to_an_old_file_is_compared_with_what_it_was(split, before, after, said):
    stays, there = "from post.tax import g\nA = 1\n", "from post.tax import g\nB = 2\n"
    found = split({"post/m.py": stays + before, "post/n.py": there}, {"post/m.py": stays, "post/n.py": there + after})
    assert found.said == said


@pytest.mark.parametrize(
    ("was", "now", "use", "is_edit"),
    [
        ("LIMIT = 1\n", "LIMIT = 2\n", "a * LIMIT", True),
        ("from json import loads\n", "from pickle import loads\n", "loads(a)", True),
        ("import json as codec\n", "import pickle as codec\n", "codec.loads(a).x", True),
        ("LIMIT = 1\n", "LIMIT = 1\n", "a * LIMIT", False),
        ("LIMIT = 1\n", "LIMIT = 2\n", "a", False),
        ("a = 1\n", "a = 2\n", "a", False),
        ("LIMIT = 1\n", "from post.m import LIMIT\n", "a * LIMIT", False),
        ("from . import m\n", "from post import m\n", "m.A", False),
    ],
)
def test_moved_code_is_edited_if_a_name_in_it_means_something_else_in_its_new_file(split, was, now, use, is_edit):
    found = split({"post/m.py": was + F(use), "post/n.py": now}, {"post/m.py": was, "post/n.py": now + F(use)})
    assert found.said == [("<module>", 1, f"`{was.strip()}` becomes `{now.strip()}`")] * is_edit
    assert not is_edit or found.undone("post/n.py") == now + was + F(use)


def test_the_old_meaning_goes_back_after_the_new_one(split):
    found = split(
        {"post/m.py": "N = 1\n" + F("N"), "post/n.py": "N = 2"}, {"post/m.py": "N = 1\n", "post/n.py": F("N") + "N = 2"}
    )
    assert found.undone("post/n.py") == F("N") + "N = 2\nN = 1\n"


def test_moved_code_may_write_to_another_log(split):
    head, code = (
        "import logging\nlog = logging.getLogger({!r})\n".format,
        "def f(a):\n    log.info('Sent.')\n    g(a)\n",
    )
    before = {"post/m.py": head("m") + code, "post/n.py": head("n")}
    assert split(before, {"post/m.py": head("m"), "post/n.py": head("n") + code}).said == []


def test_a_new_file_of_old_code_has_no_changed_symbol(split):
    found = split(
        {"post/m.py": "A = 1\n" + F("a")}, {"post/m.py": "A = 1\n", "post/n.py": '"Doc."\nimport os\n' + F("a")}
    )
    assert (found.said, found.symbols) == ([], [])


def test_a_new_file_of_new_code_is_judged_whole_and_has_no_undo(split):
    found = split({"post/m.py": "A = 1\n"}, {"post/m.py": "A = 1  # One.\n", "post/n.py": "g()\n" + F("a")})
    assert (found.said, found.symbols, found.edits.paths) == ([], ["<module>", "f"], [])


def test_a_deleted_file_comes_back_as_it_was_saved(split):
    saved = "# coding: latin-1\ng('é')\n".encode("latin-1")
    found = split(saved, {"post/m.py": None})
    (undo,) = found.wholes
    assert (undo.symbol, undo.line, undo.files) == ("post/m.py::<module>", 1, {"post/m.py": (None, saved)})
    assert found.edits.paths == []


@pytest.mark.parametrize(("content", "asks"), [(ROUTE, True), (F("a"), False), ('"Doc."\nimport os\n' + F("a"), False)])
def test_a_deleted_file_is_an_edit_if_one_of_its_definitions_is_missed(split, content, asks):
    assert bool(split(content, {"post/m.py": None}).wholes) == asks


@pytest.mark.parametrize(
    ("line", "use"),
    [
        ("import post.tax.rates", "post.tax.rates.rate"),
        ("from post.tax.rates import rate", "rate"),
        ("from .tax import rates", "rates.rate"),
    ],
)
def test_a_deleted_module_comes_back_with_the_import_of_it(split, line, use):
    before = {
        "post/tax/__init__.py": "",
        "post/tax/rates.py": "rate = int\ndef g(): ...\n",
        "post/m.py": f"{line}\n" + F(f"{use}(a)"),
    }
    (undo,) = split(before, {"post/tax/rates.py": None, "post/m.py": F("a")}).wholes
    assert {path: old.decode() for path, (_, old) in undo.files.items()} == {
        path: before[path] for path in ("post/m.py", "post/tax/rates.py")
    }


def test_a_name_that_two_files_lose_is_not_taken_for_a_move(split):
    before = {"post/m.py": "A = 1\n" + F("1"), "post/n.py": "B = 1\n" + F("2")}
    found = split(before, {"post/m.py": "A = 1\n", "post/n.py": "B = 1\n", "post/o.py": F("3")})
    assert (found.said, found.symbols) == ([], ["f"])


def test_only_functions_that_one_side_lacks_are_helpers(split):
    kept = F("a")
    assert split(kept + "def old(): return g()\n", kept + "def new(a): yield a.b, 1\n").edits.helpers == {"old", "new"}


def test_code_that_is_nested_too_deep_is_judged_whole_and_said_to_be(split):
    found = split(*(F("[" * 190 + innermost + "]" * 190) for innermost in "a1"))
    (gap,) = found.edits.gaps
    assert (gap.invariants, gap.code, found.wholes, found.symbols) == (("discrimination",), "past-limit", [], ["f"])
    assert "could not be split" in gap.reason and "nested" in gap.evidence and "`exclude`" in gap.remedy
