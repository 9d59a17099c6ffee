"""What a file's name says of it, and which paths a piece of code spells."""

import ast

import pytest

from change.test_kinds import Files, kind
from tracegate_validation.change.file_kinds import Kinds, data_role
from tracegate_validation.change.imports import ModuleFinder, imported_by, project_roots
from tracegate_validation.change.named_paths import NamedPath, named_paths
from tracegate_validation.settings.pytest_settings import pytest_settings

ROLES = {
    "tooling": """.env a/.github/b.yml pyproject.toml tracegate.toml pytest.toml ruff.toml uv.toml poetry.toml pixi.toml
        pylock.a.toml setup.cfg a/py.typed tox.ini pytest.ini mypy.ini MANIFEST.in Pipfile Makefile Dockerfile.dev
        package.json package-lock.json a.lock a.pyi dev-requirements.txt requirements/a.in constraints-3.txt PKG-INFO
        a.egg-info/b a.dist-info/RECORD""",
    "prose": """README a/LICENSE.txt Licence COPYING NOTICE AUTHORS CONTRIBUTORS CHANGES.txt ChangeLog HISTORY NEWS a.MD
        a.rst a.adoc""",
    "media": "a.PNG a.jpg a.jpeg a.gif a.webp a.ico a.svg a.pdf a.mp3 a.mp4 a.woff a.woff2 a.otf a.ttf a.eot "
    "a.css a.scss a.less a.map a.po a.pot a.mo",
    "data": "a.txt news.json a.toml a.ini requirements/a/b.txt a.dist-info/a/b",
}


@pytest.mark.parametrize("role", ROLES)
def test_a_name_says_what_a_file_is_for(role):
    assert [name for name in ROLES[role].split() if data_role(name) != role] == []


@pytest.mark.parametrize(
    ("path", "mode", "expected"),
    [
        ("app/bin/run", "100755", "foreign"),
        ("app/bin/run", "100644", "data"),
        ("app/bin/run.txt", "100755", "data"),
        ("app/.ci/run", "100755", "data"),
        ("app/a.SH", "100644", "foreign"),
        ("app/lib", "160000", "foreign"),
        ("app/vendor", "160000", "excluded"),
        ("app/vendor", "100644", "data"),
        ("app/scripts/a.sh", "100755", "excluded"),
        ("app/test/a.txt", "100644", "test"),
        ("app/checks/a.py", "100644", "test"),
        ("app/checks/a.txt", "100644", "data"),
        ("app/a.py", "100644", "product"),
        ("apple/a.py", "100644", "outside"),
    ],
)
def test_a_mode_and_a_folder_count_too(path, mode, expected):
    assert Kinds("app", ("vendor/",), ("checks/*", "*.py", "**/*")).of(path, mode) == expected


def test_what_a_chore_imports_from_the_tests_stays_a_test():
    chores = "scripts/a tools/a bin/a ci/a .hidden/a runtests run_test tasks fabfile dodo manage"
    helper = {"tests/__init__.py": ""}
    for chore in chores.split():
        assert kind("tests/help.py", "", helper | {f"{chore}.py": "import tests.help"}) == "test", chore
    assert kind("tests/help.py", "", helper | {"main.py": "import tests.help"}) == "product"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("from tests import (\n    help)", "product"),
        ("import os, \\\n    tests.help", "product"),
        ("if typing.TYPE_CHECKING:\n    import tests.help", "test"),
        ("if TYPE_CHECKING:\n    pass\nelse:\n    import tests.help", "product"),
        ("if __name__ == '__main__':\n    import tests.help", "test"),
    ],
)
def test_only_an_import_that_runs_makes_product_code(code, expected):
    assert kind("tests/help.py", "", {"tests/__init__.py": "", "shop/a.py": code}) == expected


def test_a_folder_that_is_named_for_testing_holds_support():
    names = "testing _testing unit_tests test_a tests_a testing_a testutil testutils testhelpers testsupport testlib"
    for name in f"{names} testdata testsuite testapp testproject testkit e2e spec specs fixtures contest".split():
        found = kind(f"{name}/help.py", "", {"tests/test_a.py": f"import {name}.help"})
        assert found == ("product" if name == "contest" else "test"), name


@pytest.mark.parametrize(
    ("others", "path"),
    [
        ({"pyproject.toml": "project.name = 'Test-Kit'"}, "test_kit/help.py"),
        ({}, "src/test_kit/help.py"),
        ({}, "lib/test_kit/help.py"),
    ],
)
def test_unless_it_is_what_the_project_ships(others, path):
    assert kind(path, "", others | {"tests/test_a.py": "import test_kit.help"}) == "product"


@pytest.mark.parametrize(
    ("code", "patterns"),
    [
        ("HERE / 'spec' / name / 'a.json'", ["spec/*/a.json"]),
        (
            "os.path.join(HERE, '..', 'a'); join('b', c); Path('d', 'e'); x.joinpath('f', 'g')",
            ["a", "b/*", "d/e", "f/g"],
        ),
        ("open('a'); listdir('b'); x.glob('c'); walk('d'); FileLoader('e'); scenarios('f'); g('g')", [*"abcdef"]),
        ("resource('a'); in_folder('b'); abspath('c'); read_file('d'); open('e', 'w')", [*"abcd"]),
        ("f'cases/{name}.txt'; './a.csv'; 'word'; 'b/c'", ["a.csv", "b/c", "cases/*.txt"]),
        ("tmp_path / 'a.txt'; self.temp / 'a'; pytester / 'a'; testdir / 'a'; TEMPLATES / 'b'", ["b"]),
        ("'/api/a.json'; 'see: a.txt'; 'a@b+c d-e.txt'", ["a@b+c d-e.txt"]),
        ("find('a.txt').joinpath('b') / where('c.txt')", ["a.txt", "b/*", "c.txt"]),
        (f"'{'a' * 199}.b'", []),
    ],
    ids=range(9),
)
def test_the_paths_that_code_spells(code, patterns):
    assert sorted(named.pattern for named in named_paths(ast.parse(code))) == patterns


@pytest.mark.parametrize(
    ("pattern", "path", "is_file", "folder"),
    [
        ("spec/*.json", "tests/spec/a.json", True, "tests/spec"),
        ("spec/*.json", "spec/b/a.txt", False, "spec"),
        ("spec", "spec/a.json", False, "spec"),
        ("spec", "other/spec/a.json", False, None),
        ("*.json", "a.json", False, None),
        ("b/a.json", "a.json", False, None),
    ],
)
def test_a_path_names_a_file_or_its_folder(pattern, path, is_file, folder):
    named = NamedPath(pattern, 1)
    assert (named.is_file(path), named.folder_of(path, "tests/test_a.py")) == (is_file, folder)
    assert named.covers(path, "tests/test_a.py") == bool(is_file or folder)


def test_an_import_is_resolved_as_python_would():
    names = "src/a/__init__.py src/a/b.py src/a/c/d.py lib/e.py more/f.py src/json.py"
    tree = Files(dict.fromkeys(names.split(), "") | {"pytest.ini": "[pytest]\npythonpath = . more"})
    finder = ModuleFinder(tree, project_roots(pytest_settings(tree, ""), ""))

    def loaded(code):
        imports = imported_by(ast.parse(code).body[0])
        return {path for each in imports for path in finder.files_loaded(each.dotted, "src/a/c/d.py", each.level)}

    assert finder.roots == ["", "more", "", "src", "lib"]
    assert loaded("import e, f, json") == {"lib/e.py", "more/f.py"}
    assert loaded("from .. import b") == loaded("from a import b") == {"src/a/__init__.py", "src/a/b.py"}
    assert loaded("from . import d") == loaded("import d") == {"src/a/c/d.py"}
    assert [finder.has(place) for place in ("src/a/c", "lib/e", "src/a/x")] == [True, True, False]
