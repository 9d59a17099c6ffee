import pytest

PRAGMA = "no-mutate pragma"
CODE = """
def postage(grams):{}
    if grams > 20:{}
        return 3{}
    {}
    price = [
        4,{}
        5,
    ]{}
    {}
    return price * 6
"""
SLOTS = {"def": 0, "if": 1, "return": 2, "above": 3, "item": 4, "bracket": 5, "below": 6}


def with_comments(**comments):
    return CODE.format(*(f"  {comments[slot]}" if slot in comments else "" for slot in SLOTS)).replace(
        "      #", "    #"
    )


def lines_under(found, note):
    return {each.line for each in found if each.suppressed == note}


@pytest.mark.parametrize(
    ("comments", "lines"),
    [
        ({"if": "# pragma: no mutate"}, {2}),
        ({"return": "# noqa # pragma: no cover, no mutate"}, {3}),
        ({"item": "# pragma: no mutate"}, {6}),
        ({"bracket": "# pragma: no mutate"}, {5, 6, 7}),
        ({"def": "# pragma: no mutate"}, {1}),
        ({"def": "# pragma: no mutate block"}, {1, 2, 3, 5, 6, 7, 10}),
        ({"if": "# pragma: no mutate: block"}, {2, 3}),
        ({"above": "# pragma: no mutate block"}, {5, 6, 7, 10}),
        ({"above": "# pragma: no mutate start", "below": "# pragma: no mutate end"}, {5, 6, 7}),
        ({"above": "# pragma: no mutate start"}, set()),
        ({"if": "# no mutate"}, set()),
        ({"return": ", '# pragma: no mutate'"}, set()),
    ],
)
def test_a_pragma_exempts_its_lines(mutants, comments, lines):
    assert lines_under(mutants(with_comments(**comments)), PRAGMA) == lines


def test_coverage_excludes_whole_statements(mutants):
    assert lines_under(mutants(with_comments(), excluded={3, 5}), "excluded from coverage") == {3, 5, 6, 7}


def test_a_body_whose_every_statement_is_exempt_need_not_be_missed(mutants):
    assert {each.suppressed for each in mutants("def f():\n    return 1  # pragma: no mutate\n")} == {PRAGMA}


def test_an_ordinary_rule_wins_over_a_pragma_and_a_waiver(mutants):
    name = mutants("__all__ = []")[0].id
    found = mutants(f"__all__ = []  # pragma: no mutate # tracegate: waive {name}: why", excluded={1})
    assert [each.suppressed for each in found] == ["metadata"]


@pytest.mark.parametrize(
    ("template", "note"),
    [
        ("def f():\n    return 1  # tracegate: waive {}: any number will do \n", "waived: any number will do"),
        ("def f():\n    # tracegate: waive 0: no # tracegate: waive {}: see #4\n    return 1\n", "waived: see #4"),
        ("def f():\r\n    return 1\r\n    # tracegate: waive {}: below\r\n", "waived: below"),
        ("def f():\n    return 1  # tracegate: waive {}:  \n", None),
        ("def f():\n    '# tracegate: waive {}: a string'\n    return 1\n", None),
        ("def f():\n    return 1\n# tracegate: waive {}: outside\n", None),
        ("X = 1\n# tracegate: waive {}: anywhere\n", "waived: anywhere"),
        ("X = 1\ndef g():\n    ...  # tracegate: waive {}: inside a function\n", None),
    ],
)
def test_a_waiver_with_a_reason_inside_the_symbol_lifts_one_mutant(mutants, template, note):
    name = next(each.id for each in mutants(template.format("none").encode()) if each.operator == "number")
    found = {each.id: each.suppressed for each in mutants(template.format(name).encode())}
    assert found.pop(name) == note
    assert set(found.values()) <= {None, "trivial body"}
