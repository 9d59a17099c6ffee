"""What each kind of file says that a project needs, and why."""

from types import SimpleNamespace

import pytest

from tracegate_validation.settings.dependency_lists import dependencies_in, is_dependency_list

PYPROJECT = """
[project]
requires-python = ">=3.11"
dependencies = ["a>1"]
optional-dependencies.fast = ["b"]
[dependency-groups]
test = ["c", { include-group = "docs" }]
docs = ["sphinx"]
[tool.poetry]
dependencies = { d = "^1.2", e = { version = "*", optional = true } }
group.dev.dependencies.f = "2"
"""
SETUP_CFG = """
[options]
python_requires = >=3.11
install_requires =
    a>1  # why
    c
[options.extras_require]
fast = b
"""
SETUP_PY = """
NEEDS = ["a>1", NAME]
setup(python_requires=">=3.11", install_requires=NEEDS, extras_require={"fast": ["b"]}, keywords=["c"])
"""
LOCKED = """
[[{0}]]
name = "a"
version = "1"
[[{0}]]
name = "post"
version = "2"
source.{1} = "."
[[{0}]]
name = "unversioned"
"""


def listed(path, text, folder=""):
    found = dependencies_in(SimpleNamespace(read={path: text.encode()}.get), path, folder)
    return ", ".join(f"{each.role.name.lower()} {each.requirement}" for each in found)


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (
            "pyproject.toml",
            PYPROJECT,
            "required a>1, required python>=3.11, extra b, development c, required d==1.*,>=1.2, extra e, "
            "development f==2",
        ),
        ("setup.cfg", SETUP_CFG, "required a>1, required c, required python>=3.11, extra b"),
        ("setup.cfg", "[metadata]\nname = 100%", ""),
        ("setup.py", SETUP_PY, "required python>=3.11, required a>1, extra b"),
        ("plugin/setup.py", "setup(install_requires=['a'])", "development a"),
        ("Pipfile", "packages.a = '*'\ndev-packages.b = '>1'", "required a, development b>1"),
        ("Pipfile.lock", '{"default": {"a": "==1"}, "develop": {"a": "==2", "b": "==3"}}', "pin a==1, pin b==3"),
        *(
            (name, LOCKED.format("package", "editable"), "pin a==1")
            for name in ("uv.lock", "poetry.lock", "x/pdm.lock")
        ),
        *((name, LOCKED.format("packages", "virtual"), "pin a==1") for name in ("pylock.toml", "pylock.dev.toml")),
        ("requirements.txt", "# b\n-r c.txt\na==1 \\\n  --hash=sha256:0\nd  # why", "required a==1, required d"),
    ],
)
def test_each_format_is_read(path, text, expected):
    assert (is_dependency_list(path), listed(path, text)) == (True, expected)


@pytest.mark.parametrize(
    ("path", "role"),
    [
        *((f"requirements{name}.txt", "required") for name in ("-base", "_common", ".main", "/prod", "-production")),
        ("requirements/runtime.in", "required"),
        *((f"{name}-requirements.txt", "development") for name in ("dev", "test-docs", "tests_lint", "dev.mypy")),
        ("ci/constraints.txt", "pin"),
        *((f"requirements/{tool}.txt", None) for tool in ("doc", "Docs", "lint", "style", "typing", "mypy", "release")),
    ],
)
@pytest.mark.parametrize("folder", ["", "docs/api"])
def test_a_requirements_file_says_by_its_name_what_it_is_for(folder, path, role):
    assert listed(f"{folder}/{path}".lstrip("/"), "a", folder) == (f"{role} a" if role else "")


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ('"^0.2.3"', "a==0.2.*,>=0.2.3"),
        ('"^0.0"', "a==0.0.*,>=0.0"),
        ('"~ 1.2.3"', "a==1.2.*,>=1.2.3"),
        ('"1 || 2"', "a"),
        ('{ version = "1", extras = ["x", "y"], markers = "os_name == \'nt\'" }', 'a[x,y]==1; os_name == "nt"'),
        ('{ version = "1", python = "<3.12" }', "a"),
        ('{ git = "../a" }', "a"),
    ],
)
def test_poetrys_constraints_become_standard_ones(wanted, expected):
    assert listed("pyproject.toml", f"tool.poetry.dependencies.a = {wanted}") == f"required python, required {expected}"


@pytest.mark.parametrize(
    ("path", "text"),
    [("setup.py", "("), ("setup.cfg", "a"), ("Pipfile.lock", "[]"), ("uv.lock", "package = [{ version = 1 }]")],
)
def test_a_malformed_file_is_a_value_error(path, text):
    with pytest.raises(ValueError):
        listed(path, text)


def test_other_files_list_nothing():
    assert (is_dependency_list("notes.txt"), listed("notes.txt", "a")) == (False, "")
