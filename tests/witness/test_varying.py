"""Varying an input never fails, whatever the test's values and the function's constants are."""

import ast
from random import Random
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from tracegate_validation.witness.searcher.scripts import Script
from tracegate_validation.witness.searcher.spelling import Names
from tracegate_validation.witness.searcher.tracing import Trail
from tracegate_validation.witness.searcher.values import Values
from tracegate_validation.witness.searcher.varying import Variation

ATOMS = st.none() | st.booleans() | st.integers(-9, 99) | st.floats(-9, 9) | st.text("ab \n1.", max_size=14)
VALUES = st.recursive(ATOMS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(ATOMS, inner), max_leaves=4)


@given(st.lists(VALUES, max_size=4), st.lists(ATOMS, max_size=2), st.lists(st.tuples(ATOMS, ATOMS)), st.booleans())
def test_a_varied_input_has_a_value_for_each_literal(arguments, constants, compared, keeps_types):
    script = Script(ast.parse(f"f({repr(arguments)[1:-1]})").body, Names({"__file__": __file__}, [], None), {}, "test")
    nodes = [ast.parse(repr(constants)).body[0].value]
    values = Values(SimpleNamespace(nodes=nodes, altered=[], lines=range(1, 2), classes=set()))
    variation, trail, start = Variation(script, values, Random(0), keeps_types, script, []), Trail(), script.as_written
    trail.near = compared
    inputs = [*variation.substituted(start, trail), *variation.on_the_boundary(start, trail), *variation.obvious(start)]
    inputs += (each for _ in range(20) for each in (variation.small(start), variation.varied(start, trail, [])))
    assert {len(each.values) for each in inputs} == {len(arguments)}


def test_a_term_or_a_factor_is_moved_so_that_both_sides_meet():
    script = Script(ast.parse("f('a', 100, 0.5)").body, Names({"__file__": __file__}, [], None), {}, "test")
    values = Values(SimpleNamespace(nodes=[], altered=[], lines=range(0), classes=set()))
    trail = Trail()
    trail.near = [("a", "b"), (3, 3), (50.0, 40)]
    inputs = Variation(script, values, Random(0), False, script, []).on_the_boundary(script.as_written, trail)
    moved = [(100, -9.5), (100, 0.4), (100, 10.5), (90, 0.5), (80, 0.5), (110, 0.5)]
    assert [tuple(each.values[1:]) for each in inputs] == moved
