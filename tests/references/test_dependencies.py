"""Dependency lists, held against the packages that are really installed here."""

import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pytest

from tracegate_validation.references.comparison import Comparison
from tracegate_validation.references.dependencies import Dependencies
from tracegate_validation.references.environment import Environment
from workbench import codes

PYDANTIC = version("pydantic")
TXT, TOML = "requirements.txt", "pyproject.toml"
CODE = {"post/item.py": "import pydantic\n\n\ndef load():\n    import yaml\n"}


@cache
def environment():
    return Environment.of(Path(sys.executable), Path("/nowhere"))


def dependencies(project, base, change):
    return Dependencies(Comparison(project.commit(CODE, base).write(change).checkout()), environment())


def metadata(*required, extras=()):
    return f"[project]\ndependencies = {list(required)}\noptional-dependencies.more = {list(extras)}"


def lock(name, *versions):
    return "".join(f'[[package]]\nname = "{name}"\nversion = "{each}"\n' for each in versions)


def test_lists_that_ask_for_something_else(project):
    differing = {
        TXT: "-r base.txt\nPydantic[email]==1.10.15 \\\n  --hash=sha256:00  # pinned",
        "requirements/prod.txt": "never-installed".encode("utf-16"),
        "requirements-dev.txt": "pytest<3",
        "constraints.txt": "pydantic-core==0.1",
        TOML: '[project]\nrequires-python = ">=4"',
        "a/pyproject.toml": '[tool.poetry.dependencies]\npydantic = "^1.10"',
        "setup.cfg": "[options]\ninstall_requires =\n  pydantic<2",
        "setup.py": "NEEDS = ['pydantic<2']\nsetup(install_requires=NEEDS)",
        "Pipfile": '[packages]\npydantic = {version = "==1.10"}',
        "Pipfile.lock": '{"default": {"pydantic": {"version": "==1.10"}}}',
        "uv.lock": lock("pydantic", "1.10"),
    }
    gaps = {gap.path: gap for gap in dependencies(project, {}, differing).gaps()}
    assert {path: gap.code for path, gap in gaps.items()} == dict.fromkeys(differing, "dependencies-differ")
    assert gaps["setup.cfg"].evidence == f"pydantic<2 is listed, and the tests ran on {PYDANTIC}."


def test_lists_that_make_no_difference_to_the_tests(project):
    base = {TXT: "pydantic<2\nproduction-server==1"}
    agreeing = {
        TXT: "pydantic<2\nproduction-server==2\npyyaml>=5\nbackport; python_version < '3'\n-e .",
        "requirements-dev.txt": "ruff==0.0.1\nnever-installed",
        "requirements/docs.txt": "pydantic==1.10",
        "a/pyproject.toml": 'dependency-groups.lint = ["pydantic<2"]',
        TOML: f'[tool.poetry.dependencies]\npython = "^3.8"\npydantic = "~{PYDANTIC}"\npyyaml = "^5 || ^6"',
        "uv.lock": lock("pydantic", "1.10", PYDANTIC) + lock("never-installed", "1"),
    }
    assert list(dependencies(project, base, agreeing).gaps()) == []


def test_a_list_that_cannot_be_read(project):
    assert [gap.code for gap in dependencies(project, {}, {"uv.lock": "[["}).gaps()] == ["dependencies-unreadable"]


@pytest.mark.parametrize(
    ("base", "change", "modules"),
    [
        ({TXT: "pydantic\nPyYAML\nrich"}, {TXT: ""}, ["pydantic", "yaml"]),
        ({TXT: "pydantic"}, {TXT: None, "requirements-dev.txt": "pydantic"}, ["pydantic"]),
        ({TXT: "pydantic"}, {TXT: None, TOML: metadata("pydantic")}, []),
        ({TXT: "typing", "post/typed.py": "import typing"}, {TXT: ""}, []),
        ({TXT: "pyyaml\npre-commit"}, {TXT: "pre-commit"}, []),
        ({TOML: metadata("pydantic", "rich"), TXT: "pydantic"}, {TOML: metadata("rich")}, ["pydantic"]),
        ({TOML: metadata("pydantic", "pyyaml")}, {TOML: metadata(extras=["pydantic", "pyyaml"])}, ["pydantic"]),
    ],
)
def test_dropping_what_the_product_imports(project, base, change, modules):
    assert [use.name for use in dependencies(project, base, change).dropped()] == modules


def test_neither_is_a_pass(project):
    report = project.commit(CODE, {TXT: "pydantic\npyyaml"}).write({TXT: "pydantic<2"}).check()
    assert (report.verdict, codes(report)) == ("FAIL", ["broken-reference", "dependencies-differ"])
