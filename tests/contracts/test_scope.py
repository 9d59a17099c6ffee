from itertools import product

import pytest

from tracegate_contracts.scope import covers, overlap


@pytest.mark.parametrize(
    ("glob", "inside", "outside"),
    [
        ("shop", "shop/a/b.py", "docs/shop/b.py"),
        ("Makefile", "Makefile", "makefile"),
        ("shop/**", "shop/a/b.py", "shopping/b.py"),
        ("shop/*.py", "shop/a.py", "shop/a/b.py"),
        ("shop/a/b.py", "shop/a/b.py", "shop/a"),
        ("**/*.md", "README.md", "a.md/b.py"),
        ("shop/**/b.py", "shop/x/y/b.py", "shop/x/y"),
        ("shop/**/b.py", "shop/x/b.py", "docs/x/b.py"),
        ("tests/test_[ab]?.py", "tests/test_a1.py", "tests/test_c1.py"),
        ("my.pkg/", "my.pkg/a.py", "my.pkg2/a.py"),
        (".github", ".github/ci.yml", "github/ci.yml"),
        ("line\nbreak.py", "line\nbreak.py", "line\nbreak.py/a"),
    ],
)
def test_a_scope_is_anchored_at_the_root(glob, inside, outside):
    assert (covers(["other", glob], inside), covers(["other", glob], outside)) == (True, False)


@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        ("shop/**", "shop/new/file.py", True),
        ("shop/**", "**/*.py", True),
        ("shop/a*.py", "shop/*z.py", True),
        ("a*b.py", "ab.py", True),
        ("[a-m]*", "[k-z]*", True),
        ("[!a]", "[!b]", True),
        ("é.py", "?.py", True),
        ("[]a].py", "a.py", True),
        ("[!]].py", "a.py", True),
        ("shop", "docs", False),
        ("**/*.py", "**/*.md", False),
        ("README.md", "**/*.py", False),
        ("shop/*.py", "shop/sub/**/*.py", False),
        ("[a-j]*", "[k-z]*", False),
        ("[!a].py", "a.py", False),
        ("a\n.py", "a.py", False),
    ],
)
def test_scopes_overlap_if_any_path_could_be_in_both(one, other, shared):
    assert bool(overlap([one], [other])) == bool(overlap([other], [one])) == shared


def test_an_overlap_names_the_two_globs():
    assert overlap(["docs", "shop"], ["tests", "shop/a.py"]) == ("shop", "shop/a.py")


def test_no_path_is_in_two_scopes_that_are_said_not_to_overlap():
    paths = ["/".join(names) for depth in (1, 2, 3) for names in product(["a", "ab", "b.x"], repeat=depth)]
    globs = ["/".join(parts) for depth in (1, 2) for parts in product(["a", "a*", "**", "*.x"], repeat=depth)]
    inside = {glob: {path for path in paths if covers([glob], path)} for glob in globs}
    sharing = [(one, other) for one, other in product(globs, globs) if inside[one] & inside[other]]
    assert all(overlap([one], [other]) for one, other in sharing)
