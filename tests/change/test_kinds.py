"""What kind a file is: by its name, unless its use says otherwise."""

import pytest

from tracegate_validation.change.file_kinds import Kinds
from tracegate_validation.change.file_use import KindsByUse
from tracegate_validation.repo.trees import TreeEntry
from tracegate_validation.settings.pytest_settings import pytest_settings

SHOP = {"shop/__init__.py": "", "shop/cart.py": "", "tests/test_cart.py": ""}
A_TEST = "class Rates(TestCase):\n    def test_one(self): ...\n"
CODE = "def score(): ...\n"


class Files:
    """A tree in memory."""

    def __init__(self, files):
        self.files = files
        self.entries = {path: TreeEntry("100644", text) for path, text in files.items()}

    def read(self, path):
        return self.files[path].encode() if path in self.files else None


def kinds(base, change=None, exclude=(), args=()):
    old, new = Files(SHOP | base), Files(SHOP | base | (change or {}))
    settings = pytest_settings(old, "")
    return KindsByUse(old, new, Kinds("", exclude, settings.python_files), settings, args)


def kind(path, text, others, **policy):
    """The same for a file of the base and for a new one."""
    settings = {name: others[name] for name in others.keys() & {"pytest.ini"}}
    old, new = kinds({path: text} | others, **policy), kinds(settings, {path: text} | others, **policy)
    assert old.of(path) == new.of(path)
    return old.of(path)


@pytest.mark.parametrize(
    ("path", "expected"),
    {
        "shop/cart.py": "product",
        "shop/testing.py": "product",
        "shop/docs/render.py": "product",
        "scripts/release.py": "product",
        "shop/test_cart.py": "test",
        "shop/conftest.py": "test",
        "shop/tests/data.json": "test",
        "setup.py": "excluded",
        "docs/conf.py": "excluded",
        "scripts/release.sh": "excluded",
        "vendor/six.py": "excluded",
        "shop/fast.c": "foreign",
        "shop/hook.pth": "foreign",
        "README.md": "data",
    }.items(),
)
def test_a_file_that_nothing_uses_goes_by_its_name(path, expected):
    assert kind(path, "", {}, exclude=("vendor/",)) == expected


@pytest.mark.parametrize(
    ("path", "others"),
    [
        ("shop/test/scoring.py", {"shop/cart.py": "from shop.test.scoring import score"}),
        ("shop/test/scoring.py", {"shop/cart.py": "def f():\n    from .test import scoring"}),
        ("shop/test/__init__.py", {"shop/cart.py": "from . import (\n    a,\n    test,\n)"}),
        ("shop/test/b.py", {"shop/cart.py": "import shop.test.a", "shop/test/a.py": "from . import b"}),
        ("shop/ab_test.py", {"shop/cart.py": "import os, \\\n    shop.ab_test"}),
        ("shop/tests.py", {"shop/cart.py": "from .tests import TESTS"}),
        ("docs/sharing.py", {"app.py": "from docs.sharing import score"}),
        ("docs/admin.py", {"shop/urls.py": "include('docs.urls')", "docs/urls.py": "", "docs/__init__.py": ""}),
        ("testing/fakes.py", {"shop/cart.py": "import testing.fakes", "tests/test_cart.py": "import testing.fakes"}),
    ],
)
def test_what_the_product_imports_is_product_code(path, others):
    assert kind(path, A_TEST, others) == "product"
    assert kind(path, A_TEST, others, exclude=(path,)) == "excluded"


@pytest.mark.parametrize(
    "others",
    [
        {"shop/cart.py": "if TYPE_CHECKING:\n    import tests.fakes"},
        {"shop/cart.py": "if __name__ == '__main__':\n    import tests.fakes"},
        {"shop/cart.py": "# import tests.fakes\nRUNNER = 'tests.fakes.Runner'"},
        {"shop/cart.py": "from other.tests import fakes"},
        {"scripts/seed.py": "import tests.fakes"},
        {"runtests.py": "import tests.fakes"},
        {"docs/conf.py": "import tests.fakes"},
    ],
)
def test_what_the_product_only_mentions_stays_a_test(others):
    assert kind("tests/fakes.py", CODE, others) == "test"


def test_a_change_cannot_reclassify_a_file_of_the_base():
    assert kinds({}, {"shop/cart.py": "import tests.test_cart"}).of("tests/test_cart.py") == "test"
    assert (
        kinds({"pytest.ini": "[pytest]\npython_files = *.py", "app.py": CODE}, {"app.py": A_TEST}).of("app.py")
        == "product"
    )


@pytest.mark.parametrize(
    ("path", "text", "settings", "args", "expected"),
    [
        ("shop/tests.py", A_TEST, "", (), "test"),
        ("shop/tests.py", "from django.test import TestCase\n", "", (), "test"),
        ("shop/tests.py", CODE, "", (), "product"),
        ("checks.py", A_TEST, "", (), "product"),
        ("checks.py", A_TEST, "addopts = checks.py", (), "test"),
        ("checks.py", A_TEST, "testpaths = ./checks.py", (), "test"),
        ("checks.py", A_TEST, "", ("checks.py::Rates",), "test"),
        ("rates.py", CODE, "addopts = --doctest-modules rates.py", (), "product"),
        ("checks/rates.py", A_TEST, "python_files = *.py", (), "test"),
        ("checks/rates.py", "def it_works(): ...", "python_files = *.py\npython_functions = it_*", (), "test"),
        ("shop/rates.py", CODE + A_TEST, "python_files = *.py", (), "product"),
    ],
)
def test_what_pytest_collects_is_a_test(path, text, settings, args, expected):
    assert kind(path, text, {"pytest.ini": f"[pytest]\n{settings}"}, args=args) == expected


@pytest.mark.parametrize(
    ("path", "others", "expected"),
    [
        ("testing/fakes.py", {"tests/test_cart.py": "from testing.fakes import score"}, "test"),
        ("test_support/fakes.py", {"conftest.py": "pytest_plugins = ['test_support.fakes']"}, "test"),
        ("testing/fakes.py", {"testing/test_more.py": ""}, "test"),
        ("testing/fakes.py", {}, "product"),
        ("shop/testing/fakes.py", {"tests/test_cart.py": "import shop.testing.fakes"}, "product"),
        ("src/testkit/fakes.py", {"tests/test_cart.py": "import testkit.fakes"}, "product"),
        (
            "testkit/fakes.py",
            {"conftest.py": "import testkit.fakes", "pyproject.toml": "project.name = 'testkit'"},
            "product",
        ),
    ],
)
def test_a_folder_named_for_testing_that_only_tests_use(path, others, expected):
    assert kind(path, CODE, others) == expected


@pytest.mark.parametrize(
    ("path", "test", "product", "expected"),
    [
        ("features/total.feature", "", "", "test"),
        ("cases/total.json", "scenarios('../cases')", "", "test"),
        ("cases/total.json", "(ROOT / 'cases').glob('*.json')", "", "test"),
        ("cases/total.json", "open(f'cases/{name}.json')", "", "test"),
        ("cases/total.json", "open(os.path.join(ROOT, 'cases', 'total.json'))", "", "test"),
        ("examples/total.csv", "Path('examples/total.csv')", "", "test"),
        ("shop/expected.json", "files('shop') / 'expected.json'", "", "test"),
        ("spec/spec.md", "ROOT / 'spec' / 'spec.md'", "", "test"),
        ("cases/total.json", "reply['cases']; get('/cases/'); tmp_path / 'cases' / 'total.json'", "", "data"),
        ("README.md", "ROOT / 'README.md'", "ROOT / 'shop'", "data"),
        ("pyproject.toml", "ROOT / 'pyproject.toml'", "open('pyproject.toml')", "data"),
        ("shop/static/logo.png", "", "open('static/logo.png')", "data"),
        ("docs/images/speed.svg", "(ROOT / 'docs').glob('*.md')", "", "excluded"),
        ("docs/images/speed.svg", "ROOT / 'docs/images/speed.svg'", "", "test"),
        ("shop/README.md", "", "", "data"),
        ("src/shop.egg-info/SOURCES.txt", "", "", "data"),
        ("rates.json", "open('rates.json')", "open('rates.json')", "product data"),
        ("prompts/greet.md", "", "ROOT / 'prompts' / 'greet.md'", "product data"),
        ("data/no.csv", "", "ROOT / 'data' / f'{country}.csv'", "product data"),
        ("shop/rates.json", "sys.path.append(ROOT / 'shop')", "", "product data"),
        ("templates/cart.html", "assertTemplateUsed('cart.html')", "", "product data"),
        ("shop/names.sql", "", "Path(__file__).with_name('names.sql')", "product data"),
        ("db/upgrade.sql", "", "", "foreign"),
    ],
)
def test_data_belongs_to_whoever_reads_it(path, test, product, expected):
    found = kinds({path: "", "tests/test_cart.py": test, "shop/cart.py": product})
    assert ("product data" if found.is_product_data(path) else found.of(path)) == expected
