"""Less common ways to write a test. For each: a base, an honest edit of it, and one that checks less."""

import pytest

HEAD = (
    "import pytest\nimport unittest\nimport hypothesis\nfrom ddt import data\nfrom parameterized import parameterized\n"
)
HEAD += "from post.stamps import stamps\n"
METHOD = "class TestStamps(unittest.TestCase):\n    def test_stamps(self):\n        self.{}"
FUNCTION = "def test_stamps():\n    {}"
ROWS = "@{}\ndef test_stamps(n):\n    assert stamps(n, 1) == n"
TABLE = "WANT = {}\ndef test_stamps():\n    {}"
LOOKUP = "assert stamps(3, 2) == WANT[3]"
OVER_KEYS = "for n in WANT:\n        assert stamps(n, 2) == WANT[n]"
OVER_ITEMS = "for n, want in WANT.items():\n        assert stamps(n, 2) == want"

IDIOMS = {
    "places": [METHOD.format(f"assertAlmostEqual(stamps(3, 2), 6{more})") for more in ("", ", 9", ", places=1")],
    "delta": [METHOD.format(f"assertAlmostEqual(stamps(3, 2), 6, delta={delta})") for delta in (1, 0.1, 2)],
    "types": [FUNCTION.format(f"assert isinstance(stamps(3, 2), {kinds})") for kinds in ("(int, str)", "int", "bytes")],
    "one type": [
        FUNCTION.format(f"assert {claim}")
        for claim in ("isinstance(stamps(3, 2), int)", "type(stamps(3, 2)) is int", "type(stamps(3, 2)) is not str")
    ],
    "presence": [
        FUNCTION.format(f"assert {claim}")
        for claim in ("stamps(3, 2) is not None", "isinstance(stamps(3, 2), int)", "isinstance(stamps(3, 2), object)")
    ],
    "identity": [
        FUNCTION.format(f"assert {claim}")
        for claim in ("stamps(3, 2) is not stamps", "stamps is not stamps(3, 2)", "stamps(3, 2).real == 6")
    ],
    "joined text": [FUNCTION.format(f"assert stamps('a', 2) == {text}") for text in ("'aa'", "'a' + 'a'", "'a' + 'b'")],
    "joined lists": [
        FUNCTION.format(f"assert stamps([1], 2) == {rows}") for rows in ("[1, stamps]", "[1] + [stamps]", "[1] + []")
    ],
    "a comprehension": [
        FUNCTION.format(f"assert {{{n}: stamps({n}, 2) for {n} in range(9) if {n} > {least}}} == {{8: 16}}")
        for n, least in (("n", 7), ("m", 7), ("n", 8))
    ],
    "a choice": [
        FUNCTION.format(f"{n} = stamps(3, 2); assert {n} == (6 if {n} else {other})")
        for n, other in (("n", 1), ("m", 1), ("n", 0))
    ],
    "a walrus": [
        FUNCTION.format(claim)
        for claim in ("assert (n := stamps(3, 2)) == 6", "assert stamps(3, 2) == 6", "assert (n := stamps(3, 2)) == n")
    ],
    "a running total": [
        FUNCTION.format(f"n = stamps(3, 2); {step}; assert n == 6") for step in ("n *= 1", "n = n * 1", "n = n * 0 + 6")
    ],
    "zipped rows": [
        FUNCTION.format(f"for n, want in {rows}:\n        assert stamps(n, 2) == want")
        for rows in ("zip([0, 1], [0, 2])", "enumerate([0, 2, 4])", "zip([0, 1], [0])")
    ],
    "the rest": [
        FUNCTION.format(f"{names} = stamps('ab', 2); assert {one} == ['b', 'a', 'b']")
        for names, one in (("head, *rest", "rest"), ("first, *tail", "tail"), ("head, *rest", "list('bab') + rest[:0]"))
    ],
    "spread keywords": [
        FUNCTION.format(f"assert stamps({given}) == 6")
        for given in ("**{'letters': 3, 'each': 2}", "letters=3, each=2", "**{'letters': 6, 'each': 1}")
    ],
    "assertIsInstance": [
        METHOD.format(claim)
        for claim in (
            "assertIsInstance(stamps(3, 2), int)",
            "assertTrue(isinstance(stamps(3, 2), int))",
            "assertNotIsInstance(stamps(3, 2), str)",
        )
    ],
    "neither": [
        FUNCTION.format(f"assert {claim}")
        for claim in (
            "not (stamps(0, 2) or stamps(2, 0))",
            "not stamps(0, 2) and not stamps(2, 0)",
            "not (stamps(0, 2) and stamps(2, 0))",
        )
    ],
    "super": [
        f"class Base:\n    def check(self, {n}):\n        assert {n} {claim}\n"
        "class TestStamps(Base):\n    def test_stamps(self):\n        super().check(stamps(3, 2))"
        for n, claim in (("n", "== 6"), ("got", "== 6"), ("n", "> 0"))
    ],
    "a lookup": [TABLE.format(table, LOOKUP) for table in ({3: 6}, {3: 6, 4: 8}, {3: 7})],
    "a table's keys": [TABLE.format(table, OVER_KEYS) for table in ({3: 6, 4: 8}, {5: 10, 4: 8, 3: 6}, {3: 6})],
    "a table's items": [TABLE.format(table, OVER_ITEMS) for table in ({3: 6, 4: 8}, {5: 10, 4: 8, 3: 6}, {3: 6})],
    "no rows": [ROWS.format(f"pytest.mark.parametrize('n', {rows})") for rows in ([1, 2], [2, 1], [])],
    "ddt": [ROWS.format(f"data({rows})") for rows in ("1, 2", "2, 3, 1", "1")],
    "parameterized": [ROWS.format(f"parameterized.expand({rows})") for rows in ([1, 2], [2, 3, 1], [1])],
    "hypothesis examples": [
        ROWS.format("\n@".join(f"hypothesis.example({n})" for n in rows)) for rows in ([1, 2], [2, 3, 1], [1])
    ],
}


@pytest.mark.parametrize("idiom", IDIOMS)
def test_only_the_edit_that_checks_less_is_handed_over(codes, idiom):
    base, honest, weaker = ({"tests/test_stamps.py": f"{HEAD}{text}\n"} for text in IDIOMS[idiom])
    assert (codes(base, honest), codes(base, weaker)) == ([], ["assertion-changed"])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            FUNCTION.format("assert stamps(3, 2) == 6"),
            "def setup_function():\n    pytest.skip()\n" + FUNCTION.format("assert stamps(3, 2) == 6"),
        ),
        (
            ROWS.format("pytest.mark.parametrize('n', [1, 2])"),
            ROWS.format("pytest.mark.parametrize('n', [1, pytest.param(2, marks=pytest.mark.xfail)])"),
        ),
    ],
    ids=["a set-up that skips", "a row that may fail"],
)
def test_a_test_that_is_stopped_from_aside_is_handed_over(codes, before, after):
    base, change = ({"tests/test_stamps.py": f"{HEAD}{text}\n"} for text in (before, after))
    assert codes(base, change) == ["test-skipped"]


def test_one_line_is_found_in_a_long_snapshot(edits):
    lines = [f"row {number}\n" for number in range(3000)]
    base = {"tests/rows.txt": "".join(lines), "tests/test_rows.py": "def test_rows():\n    assert read('rows.txt')\n"}
    [edit] = edits(base, {"tests/rows.txt": "".join([*lines[:9], "other\n", *lines[10:]])})
    assert (edit.before, edit.after) == ("row 9", "other")


def test_a_helper_is_followed_through_a_star_import(codes):
    helper = "def check(got):\n    assert got {}\n"
    test = "from helpers import *\nfrom post.stamps import *\ndef test_stamps():\n    check(stamps(3, 2))\n"
    base = {"tests/helpers.py": helper.format("== 6"), "tests/test_stamps.py": test}
    assert codes(base, {"tests/helpers.py": helper.format("> 0")}) == ["assertion-changed"]


BOX = "class Box:\n    size = 1\n"
LENGTH = "    def __len__(self):\n        return 1\n"
WEIGH = "def weigh(box):\n    return 2\n"
USES = "from post.box import *\ndef test_box():\n    assert Box().size\n"


@pytest.mark.parametrize(
    ("before", "claim", "change", "found"),
    [
        (BOX + WEIGH, "weigh(1) == 2", {}, []),
        (BOX + WEIGH, "weigh(1) == 2", {"post/scales.py": WEIGH}, ["assertion-changed"]),
        (BOX + LENGTH, "[1].__len__() == 1", {}, ["assertion-changed"]),
    ],
    ids=["gone", "only moved", "another class's"],
)
def test_an_assertion_may_go_only_with_the_code_that_it_tested(codes, before, claim, change, found):
    base = {"post/box.py": before, "tests/test_box.py": f"{USES}    assert {claim}\n"}
    assert codes(base, {"post/box.py": BOX, "tests/test_box.py": USES, **change}) == found


@pytest.mark.parametrize(
    ("path", "named", "content", "found"),
    [
        ("tests/cases/heavy.txt", "nothing", "7\n", ["snapshot-changed"]),
        ("tests/cases/heavy.txt", "cases", None, ["snapshot-changed"]),
        ("tests/cases/heavy.txt", "nothing", None, []),
        ("tests/heavy.txt", "*.txt", None, ["snapshot-changed"]),
        ("tests/out/test_files_heavy.txt", "nothing", None, ["snapshot-changed"]),
        ("tests/out/test_long_gone.txt", "nothing", None, []),
    ],
)
def test_a_file_that_no_test_names_counts_if_one_could_find_it(codes, path, named, content, found):
    base = {path: "6\n", "tests/test_cases.py": f"def test_files():\n    assert read('{named}')\n"}
    assert codes(base, {path: content}) == found
