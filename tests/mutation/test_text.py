"""The mutants inside strings and tables, new and edited."""

import ast
import re
import tokenize

import pytest

from tracegate_validation.mutation.edit import TEXT_OPERATORS


@pytest.fixture
def texts(mutants):
    """What the statement `x = …` becomes under each operator for strings."""

    def of(new, old=None, operators=TEXT_OPERATORS):
        found = mutants(f"import re\nx = {new}".encode(), f"import re\nx = {old or 0}".encode())
        return [each.text.partition("x = ")[2] for each in found if each.operator in operators]

    return of


@pytest.mark.parametrize(
    ("code", "mutated"),
    [
        (r"'Dear %s,\nit is {0} late' ' now'", [r"'XX %s,\nXX XX {0} XX' ' XX'"]),
        ("'''Two\n  short lines'''", ["'''XX\n  XX XX'''"]),
        ("""f'{a["b c"]} is {{late}} now'""", ["""f'{a["b c"]} XX {{late}} XX'"""]),
        ("f'{a}/users/{b}:{c:.2f}'", ["f'{a}XX/users/{b}:{c:.2f}'", "f'{a}/users/{b}:{c}'"]),
        ("f'{a[1:]}{b:d}'", []),
        (
            '"SELECT a FROM b WHERE c >= ? AND d IS NULL ORDER BY a DESC"',
            [
                '"SELECT a FROM b WHERE (c >= ? OR 1 = 1) AND d IS NULL ORDER BY a DESC"',
                '"SELECT a FROM b WHERE c > ? AND d IS NULL ORDER BY a DESC"',
                '"SELECT a FROM b WHERE c >= ? AND (d IS NULL OR 1 = 1) ORDER BY a DESC"',
                '"SELECT a FROM b WHERE c >= ? AND d IS NULL ORDER BY a ASC"',
            ],
        ),
        ("db.execute(f'delete from a where b = {c}')", ["db.execute(f'delete from a where (b = {c} OR 1 = 1)')"]),
        (
            "'SELECT DISTINCT a FROM b LEFT JOIN c HAVING d < 1 OR e <= :f'",
            [
                "'SELECT ALL a FROM b LEFT JOIN c HAVING d < 1 OR e <= :f'",
                "'SELECT DISTINCT a FROM b INNER JOIN c HAVING d < 1 OR e <= :f'",
                "'SELECT DISTINCT a FROM b LEFT JOIN c HAVING (d < 1 OR 1 = 1) OR e <= :f'",
                "'SELECT DISTINCT a FROM b LEFT JOIN c HAVING d <= 1 OR e <= :f'",
                "'SELECT DISTINCT a FROM b LEFT JOIN c HAVING d < 1 OR (e <= :f OR 1 = 1)'",
                "'SELECT DISTINCT a FROM b LEFT JOIN c HAVING d < 1 OR e < :f'",
            ],
        ),
        ("'SELECT DISTINCT ON (a) b->c, d @> e FROM f WHERE 1 = 1'", []),
        (
            "re.fullmatch(r'a\\s+b*c{2,3}', d)",
            ["re.fullmatch(r'a\\s+b{0}c{2,3}', d)", "re.fullmatch(r'a\\s+b*c{2,}', d)"],
        ),
        ("re.fullmatch(f'{a}b?c$', d)", ["re.fullmatch(f'{a}bc$', d)"]),
        ("re.match('a.*b$', d)", ["re.match('a.{0}b$', d)"]),
        ("re.fullmatch('(?x)a # why?', b)", []),
        ("f'{a}-{b}'", []),
        ("\"UPDATE a SET b = '>', c = 1\"", []),
        (r"re.match(r'a\d{4}$', b)", [r"re.match(r'a\d{4,}$', b)", r"re.match(r'a\d{4}', b)"]),
        (r"re.fullmatch('[+|]\\+?', b)", [r"re.fullmatch('[+|]\\+', b)", r"re.fullmatch('[+|]\\+{0}', b)"]),
        ("re.search('(?:a|b)', c)", ["re.search('(?:a(?!)|b)', c)", "re.search('(?:a|(?!)b)', c)"]),
        (r"re.search(r'\d+', a)", []),
        ("re.fullmatch('a # why? or|', b, re.X)", []),
    ],
)
def test_new_text(texts, code, mutated):
    assert texts(code) == mutated


@pytest.mark.parametrize(
    ("old", "new", "mutated"),
    [
        ("'/api/old/users'", "'/api/new/users'", ["'/api/XX/users'"]),
        ("'usd'", "'eur'", ["'XXeurXX'", "'EUR'"]),
        ("'Give your name'", "'Give your full name'", ["'Give your XX name'"]),
        (
            "'SELECT a FROM b WHERE c > ?'",
            "'SELECT a FROM b WHERE c > ? AND d = 0'",
            ["'SELECT a FROM b WHERE c > ? AND (d = 0 OR 1 = 1)'"],
        ),
        ("'SELECT a FROM b WHERE c > ? AND d = 0'", "'SELECT a FROM b WHERE c > ?'", []),
        (r"re.fullmatch('a?b{4}', c)", r"re.fullmatch('a?b+', c)", [r"re.fullmatch('a?b', c)"]),
        (r"re.fullmatch('abc?d+', c)", r"re.fullmatch('abc?d{4}', c)", []),
    ],
)
def test_only_the_edited_part_of_a_string_is_mutated(texts, old, new, mutated):
    assert texts(new, old, {*TEXT_OPERATORS, "string.wrap", "string.lower", "string.upper"}) == mutated


def test_prose_has_one_mutant_under_the_id_that_waivers_know(mutants):
    [found] = [each for each in mutants("x = 'It is late'") if each.operator.startswith("string")]
    assert found.id == "df9cede8c0"


@pytest.mark.parametrize("pattern", [tokenize.Number, tokenize.ContStr], ids=["number", "string"])
def test_every_mutant_of_a_real_pattern_is_another_pattern(mutants, pattern):
    found = [each for each in mutants(f"import re\nre.fullmatch({pattern!r}, a)") if each.operator == "pattern"]
    values = {ast.parse(each.text).body[1].value.args[0].value for each in found}
    assert len({re.compile(value) for value in values - {pattern}}) == len(found) > 1


@pytest.mark.parametrize(
    ("old", "new", "numbers"),
    [
        ("T = {'a': 10, 'b': 20}", "T = {'a': 10, 'b': 25}", [26]),
        ("T = [(10, 20), (30, 40)]", "T = [(10, 20), (30, 45), (10, 20)]", [31, 46, 11, 21]),
        ("T = frozenset({10, 20})", "T = frozenset({10, 30, 20})", [31]),
        ("T = {A: [10, 20, 30, 40, 50], B: 60}", "T = {A: [10, 20, 35, 40, 50], B: 60}", [36]),
        ("T = [10]", "T = [10]\nU = [10]", [11]),
        ("def f(): return [10, 20]", "def f(): return [10, 25]", [11, 26]),
        ("def f(): return [10, 20, 30, 40, 50]", "def f(): return [10, 25, 30, 40, 50]", [26]),
    ],
)
def test_only_the_edited_rows_of_a_table_are_mutated(mutants, old, new, numbers):
    assert [int(each.replacement) for each in mutants(new, old) if each.operator == "number"] == numbers


def test_conditions_and_handlers_are_described_in_words(mutants):
    found = mutants("try:\n    f(a if not b else c)\nexcept OSError:\n    pass\n")
    assert {each.description for each in found} >= {
        "the condition `not b` is always true",
        "the condition `not b` is always false",
        "the condition `not b` is inverted",
        "`except OSError` lets the error through",
    }


@pytest.mark.parametrize(
    "condition",
    [
        *("a != ?", "a <> %s", "lower(a) LIKE %(b)s", "a.b ILIKE $1", "a = @b", "a = ''"),
        *("a IS NOT NULL", "a IN (1, 2)", "a NOT IN (?)"),
    ],
)
def test_each_kind_of_condition_is_made_always_true(texts, condition):
    for end in ("", ")", ";", " GROUP BY a", " LIMIT 1", " RETURNING a", " UNION b"):
        assert texts(f'"WHERE ({condition}{end}"') == [f'"WHERE (({condition} OR 1 = 1){end}"']


def test_which_strings_are_queries(texts):
    starts = ["WITH a AS b", "INSERT INTO a", "REPLACE INTO a", "INSERT OR IGNORE INTO a", "CREATE UNIQUE INDEX a"]
    starts += ["DROP VIEW a", "ALTER TABLE a", "PRAGMA a", "AND a", "ORDER BY a"]
    queries = [f"'{start} DESC'" for start in starts]
    queries += [f"a.{run}('order by a DESC')" for run in ("executemany", "executescript", "text", "raw", "read_sql")]
    assert [texts(each) for each in queries] == [[each.replace("DESC", "ASC")] for each in queries]
    assert texts("a.show('order by a DESC')") == ["a.show('XX XX XX XX')"]


def test_which_strings_are_patterns(texts):
    calls = [f"re.{name}('a|b', c)" for name in ("compile", "sub", "subn", "split", "findall", "finditer")]
    calls += ["re.compile(pattern='a|b')", "Field(regex='a|b')", "'a|b'; re.match(x, c)"]
    assert [each for each in calls if len(texts(each)) != 2] == []
    assert texts("re.match(c, 'a|b')") == texts("match('a|b')") == []


@pytest.mark.parametrize(
    ("text", "is_prose"),
    [
        *((each, True) for each in ("Hello, dear friend", "- Hello - dear", "stop now!", "stop now… ")),
        *((f"go {word} box", True) for word in ("the", "a", "an", "is", "are", "was", "not", "no", "of", "to", "be")),
        *((f"go {word} box", True) for word in ("for", "you", "your", "must")),
        *((each, False) for each in ("git push origin", "Content-Type: text", "Bearer X", "bathe box")),
    ],
)
def test_only_a_sentence_is_wording(mutants, text, is_prose):
    (found,) = (each for each in mutants(f"x = {text!r}".encode()) if each.operator == "string.reword")
    assert found.advisory_class == ("wording" if is_prose else None)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("f'{a:>3}'", ["the format `:>3` is dropped"]),
        (
            "'SELECT a FROM b WHERE c > 1'",
            ["the query's condition `c > 1` is always true", "`>` becomes `>=` in the query"],
        ),
        (
            "re.match('ab?(c|d)+e{2}f$', g)",
            [
                "`b?` in the pattern matches exactly once",
                "`b?` in the pattern is left out",
                "alternative 1 in the pattern never matches",
                "alternative 2 in the pattern never matches",
                "the group before `+` in the pattern matches exactly once",
                "`e{2}` in the pattern has no upper limit",
                "the pattern's closing `$` is dropped",
            ],
        ),
    ],
)
def test_edits_to_text_are_described_in_words(mutants, code, said):
    found = mutants(f"import re\nx = {code}".encode())
    assert [each.description for each in found if each.operator in TEXT_OPERATORS] == said


def test_an_edited_statement_is_compared_with_the_old_one_that_is_most_like_it(mutants):
    code = "g([10, 20, 30, 40, {}])\ng(['a', 'b', 'c', {}])\n"
    old, new = code.format(50, 60), "".join(reversed(code.format(55, 65).splitlines(True)))
    assert [each.replacement for each in mutants(new, old) if each.operator in {"number", "string.wrap"}] == [
        "66",
        "56",
    ]


def test_a_handler_that_carries_on_gives_way_to_raise_as_a_whole(mutants):
    code = "try:\n    f()\nexcept{}:\n    g()\n    {}\n"
    (found,) = (each for each in mutants(code.format("", "h()")) if each.operator == "except.raise")
    assert (found.description, found.text) == ("`except` lets the error through", "try:\n    f()\nexcept:\n    raise\n")
    for last in ("raise b", "if a: h()", "global a"):
        assert "except.raise" not in {each.operator for each in mutants(code.format(" E", last))}
