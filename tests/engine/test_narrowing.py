"""A mutant meets only the tests in which its expression can come out otherwise."""

import builtins
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracegate_validation.engine import reach
from tracegate_validation.engine.coverage_map import points
from tracegate_validation.mutation.generate import candidates
from tracegate_validation.probe import markers, parts
from tracegate_validation.probe.job import Target
from tracegate_validation.probe.targets import Targets
from tracegate_validation.probe.tracing import Tracer
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.symbols import changed_symbols

pytestmark = pytest.mark.usefixtures("no_witnesses")
ATOMS = ["n > 2", "n <= 0.5", "n == 4", "n in (1, 5)", "w == 'Ab'", "w not in ('x', 'ab')", "w", "not n", "n + 1", "7"]
EXPRESSIONS = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["{} and {}", "{} or {}", "({} or {}) and {}", "({} if {} else {})", "max({}, {})"]),
        inner,
        inner,
        inner,
    ),
    max_leaves=7,
)
INPUTS = list(product([-1, 0, 1, 1.5, 2, 3, 4, 5, 6, 9, None], ["", "ab", "AB", "Ab", "XXAbXX", "X", "q", 0]))


def answers(code):
    names = {}
    exec(code, names)
    for arguments in INPUTS:
        try:
            yield repr(names["f"](*arguments))
        except TypeError as error:
            yield str(error)


@pytest.fixture(autouse=True)
def own_markers(monkeypatch):
    for name in (markers.MARKER, parts.NEAR):
        monkeypatch.setattr(builtins, name, getattr(builtins, name, None), raising=False)


@given(EXPRESSIONS)
def test_an_input_that_misses_a_mutants_part_gets_the_same_answer(expression):
    source = Source.parse("/m.py", f"def f(n, w):\n    return {expression}\n".encode())
    tracer = Tracer(Targets([Target("/m.py", [(1, "f", 1)], [])]))
    tracer.start()
    marked = compile(tracer.prepare(source.content, "/m.py"), "/m.py", "exec")
    seen = [(answer, points(tracer.take())) for answer in answers(marked)]
    assert [answer for answer, _ in seen] == list(answers(source.text))
    for mutant in candidates(changed_symbols({}, {"/m.py": source}), {}, False):
        held = reach.of_mutant(mutant, {"/m.py": 0}).parts
        for (answer, reached), other in zip(seen, answers(mutant.text), strict=True) if held else ():
            assert answer == other or held[-1] in reached, mutant.description


def checked(project, code, cases):
    """`test_far` notes the strings in each version that it meets, in a folder that every job may write to."""
    tests = f"""
        import os
        import pytest
        from post import fee

        @pytest.mark.parametrize("n", range(30))
        def test_far(n):
            with open(os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] + "/met", "a") as file:
                print(fee.fee.__code__.co_consts, file=file)
            assert fee.fee(100 + n, False) == 3

        @pytest.mark.parametrize("grams, express, price", {cases})
        def test_near(grams, express, price):
            assert fee.fee(grams, express) == price
    """
    return project.write({"post/fee.py": code, "tests/test_fee.py": tests}).check()


def test_a_test_that_runs_past_an_operand_does_not_meet_its_mutants(project):
    code = "def fee(grams, express):\n    return 9 if express and express != 'later' else 3\n"
    report = checked(project, code, [(1, True, 9)])
    assert {each.description: each.status for each in report.mutants}["`'later'` becomes `'XXlaterXX'`"] == "survived"
    met = (project.root / ".git/tracegate/cache/.hypothesis/met").read_text()
    assert ("'later'" in met, "XXlaterXX" in met) == (True, False)


def test_the_tests_at_a_boundary_still_kill(project):
    code = "def fee(grams, express):\n    return 3 if grams > 20 else 1\n"
    assert checked(project, code, [(20, False, 1), (21, False, 3)]).verdict == "PASS"


def test_a_cached_operand_can_be_seen_by_a_test_that_runs_past_it(project):
    code = "KEPT = {}\n\n\ndef fee(grams):\n    return KEPT.get(grams) or KEPT.setdefault(grams, grams + 5)\n"
    tests = """
        import pytest
        from post.fee import fee

        def test_fills():
            fee(1)

        @pytest.mark.parametrize("n", range(30))
        def test_reads(n):
            assert fee(1) == 6
    """
    report = project.write({"post/fee.py": code, "tests/test_fee.py": tests}).check()
    assert {each.description: each.status for each in report.mutants}["`5` becomes `6`"] == "killed"
