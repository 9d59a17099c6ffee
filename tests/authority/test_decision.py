from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracegate_contracts.attestation import signed_bytes
from tracegate_contracts.decision import Situation, decide
from tracegate_contracts.scope import covers, overlap
from tracegate_contracts.verdict import Verdict


@pytest.mark.parametrize(
    ("verdict", "facts", "decision"),
    [
        ("PASS", "", "allow"),
        ("FAIL", "", "retry"),
        ("UNDETERMINED", "", "escalate"),
        ("PASS", "rejected unauthorised reviewed", "stop"),
        ("PASS", "unauthorised reviewed", "escalate"),
        ("FAIL", "unauthorised", "escalate"),
        ("UNDETERMINED", "unauthorised waiting", "escalate"),
        ("FAIL", "reviewed", "allow"),
        ("UNDETERMINED", "reviewed waiting", "allow"),
        ("FAIL", "waiting", "retry"),
        ("UNDETERMINED", "waiting", "defer"),
        ("PASS", "held waiting", "defer"),
        ("PASS", "held", "escalate"),
        ("PASS", "held reviewed", "allow"),
    ],
)
def test_the_decision_is_the_first_row_that_fits(verdict, facts, decision):
    assert decide(Verdict(verdict), Situation(**dict.fromkeys(facts.split(), True))) == decision


def test_only_a_review_allows_what_did_not_pass():
    situations = [Situation(*facts) for facts in product([False, True], repeat=len(Situation._fields))]
    allowing = [s for s in situations for v in (Verdict.FAIL, Verdict.UNDETERMINED) if decide(v, s) == "allow"]
    assert {(s.reviewed, s.rejected, s.unauthorised) for s in allowing} == {(True, False, False)}


def test_the_signed_bytes_are_those_of_the_dsse_specification():
    expected = b"DSSEv1 29 http://example.com/HelloWorld 11 hello world"
    assert signed_bytes(b"hello world", b"http://example.com/HelloWorld") == expected


@pytest.mark.parametrize(
    ("glob", "inside", "outside"),
    [
        ("shop", "shop/a/b.py", "docs/shop/b.py"),
        ("shop/**", "shop/a/b.py", "shopping/b.py"),
        ("shop/*.py", "shop/a.py", "shop/a/b.py"),
        ("**/*.md", "README.md", "a.md/b.py"),
        ("tests/test_[ab]?.py", "tests/test_a1.py", "tests/test_c1.py"),
        ("my.pkg/", "my.pkg/a.py", "my.pkg2/a.py"),
    ],
)
def test_a_scope_is_anchored_at_the_root(glob, inside, outside):
    assert (covers([glob], inside), covers([glob], outside)) == (True, False)


@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        ("shop/**", "shop/new/file.py", True),
        ("shop/**", "**/*.py", True),
        ("shop/a*.py", "shop/*z.py", True),
        ("[a-m]*", "[k-z]*", True),
        ("shop", "docs", False),
        ("**/*.py", "**/*.md", False),
        ("README.md", "**/*.py", False),
        ("shop/*.py", "shop/sub/**/*.py", False),
        ("[a-j]*", "[k-z]*", False),
    ],
)
def test_scopes_overlap_if_any_path_could_be_in_both(one, other, shared):
    assert bool(overlap([one], [other])) == bool(overlap([other], [one])) == shared


PATHS = ["/".join(names) for depth in (1, 2, 3) for names in product(["a", "ab", "b.x", "a.y"], repeat=depth)]
GLOBS = st.lists(st.sampled_from(["a", "a*", "*", "**", "*.x", "?.y", "[ab]*"]), min_size=1, max_size=3).map("/".join)


@given(GLOBS, GLOBS)
def test_no_path_is_in_two_scopes_that_are_said_not_to_overlap(one, other):
    assert overlap([one], [other]) or not any(covers([one], path) and covers([other], path) for path in PATHS)
